//! What happened while nobody was recording. Old revisions tell part of it, and the rest is not guessed.

use jiff::Timestamp;

use super::{Live, Recording, Revision, Snapshot, Wanted, live::is_open};
use crate::api::{Fingerprint, Record};

impl Recording<'_> {
    pub(super) fn catch_up(&mut self, live: &Live<'_>) {
        let (now, meta, latest) = (live.snapshot, &live.snapshot.workload.meta, self.latest());
        // At the cap, the workloads that have records keep theirs up to date, and no other gets any.
        if latest.is_none() && live.is_full {
            return;
        }
        let since = latest
            .as_ref()
            .map_or(self.recorder.started, |latest| latest.spec.changed_at)
            .as_second();
        let is_new = meta
            .creation_timestamp
            .is_some_and(|at| at.as_second() >= since + i64::from(latest.is_some()));
        let is_open = latest.as_deref().is_some_and(is_open);
        let recorded = latest.as_deref().and_then(Record::rollout);
        let is_recorded =
            |snapshot: &&Snapshot| recorded.is_some_and(|it| snapshot.state().is(&it.after));
        let current = live.current_number();
        let is_old = |number: u32| Some(number) < current;
        let is_missed = |number: u32| {
            is_old(number)
                && recorded
                    .and_then(|it| it.revision)
                    .is_some_and(|seen| number > seen)
        };
        let has_missed = live.kept().iter().any(|it| is_missed(it.version.number));
        if is_open
            && recorded.is_some_and(|it| live.transition.after.is(&it.after))
            && (!has_missed || is_new)
        {
            return;
        }
        let known = self
            .step
            .memory
            .snapshot
            .as_ref()
            .filter(is_recorded)
            .cloned();
        // An edit of a ConfigMap starts no pod, so the pods cannot date it.
        let has_new_pods = known
            .as_ref()
            .is_none_or(|known| known.workload.template != now.workload.template);
        let began = self
            .step
            .memory
            .changed_at
            .or_else(|| first_pod_since(live.current().filter(|_| has_new_pods)?, since));
        let began = began.unwrap_or(self.now);
        if is_new && (known.is_none() || !is_open) && live.kept().len() <= 1 {
            return self.record_missed(None, now, began);
        }

        let Some(earlier) = live
            .earlier
            .or((known.is_some() && !has_missed).then_some(&[]))
        else {
            self.step.waits_for = Some(Wanted::OldRevisions);
            return;
        };
        let Some(mut before) =
            known.or_else(|| earlier.iter().map(|(_, it)| it).find(is_recorded).cloned())
        else {
            let good = earlier
                .iter()
                .filter(|(number, _)| latest.is_none() && is_old(*number));
            return self.record_found(now, good.map(|(_, it)| it.state().fingerprint()).collect());
        };
        for (_, next) in earlier
            .iter()
            .rev()
            .filter(|(number, _)| is_missed(*number))
        {
            let made = next
                .workload
                .meta
                .creation_timestamp
                .filter(|made| made.as_second() >= since);
            if next.state().digest() != before.state().digest() {
                self.record_missed(Some(&before), next, made.unwrap_or(began));
                before = next.clone();
            }
        }
        if now.state().digest() != before.state().digest() {
            self.record_missed(Some(&before), now, began);
        } else if !is_open {
            self.record_found(now, Vec::new());
        }
    }

    /// Nothing is known of how the change before it ran, so it is not said to have never run.
    fn record_missed(&mut self, before: Option<&Snapshot>, after: &Snapshot, at: Timestamp) {
        self.step.memory.pods.has_run = true;
        self.record(&after.transition_from(before), &after.workload.meta, at);
    }

    fn record_found(&mut self, now: &Snapshot, good: Vec<Fingerprint>) {
        self.draft.found(
            &now.transition_from(None),
            good,
            self.world.history.scopes(),
            self.now,
        );
    }
}

/// When the current revision's first pod was made, if all of them came after the second `since`.
fn first_pod_since(current: &Revision, since: i64) -> Option<Timestamp> {
    current
        .pods
        .iter()
        .map(|pod| pod.created())
        .min()
        .filter(|first| first.as_second() >= since)
}
