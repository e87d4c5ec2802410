//! What happened while nobody was recording. Old revisions tell part of it, and the rest is not guessed.

use jiff::Timestamp;

use super::{
    Recording, Wanted, is_in_effect,
    live::{Live, Revision},
    memory::PodsSinceChange,
};
use crate::{
    api::{Fingerprint, Record, Rollout},
    change::{Snapshot, State},
    history::Draft,
    outcome::Pod,
};

/// The time between a workload's latest record and the present look.
struct Gap<'a> {
    live: &'a Live<'a>,
    latest: Option<&'a Record>,
    /// The second in which the gap began: that of the latest record's change, or else of the recorder's start.
    start: i64,
}

impl Gap<'_> {
    fn recorded(&self) -> Option<&Rollout> {
        self.latest?.rollout()
    }

    /// Whether this is the state that the latest record's change made.
    fn is_recorded(&self, state: &State) -> bool {
        self.recorded()
            .is_some_and(|rollout| state.is(&rollout.after))
    }

    fn latest_is_in_effect(&self) -> bool {
        self.latest.is_some_and(is_in_effect)
    }

    fn contains(&self, time: Timestamp) -> bool {
        time.as_second() >= self.start
    }

    /// Whether the workload was created in the gap. One from the very second of its record is the one recorded.
    fn saw_creation(&self) -> bool {
        let first_second = self.start + i64::from(self.latest.is_some());
        let created = self.live.snapshot.workload.meta.creation_timestamp;
        created.is_some_and(|at| at.as_second() >= first_second)
    }

    fn is_before_current(&self, revision: u32) -> bool {
        self.live
            .current_number()
            .is_some_and(|current| revision < current)
    }

    /// Whether this revision came after the recorded one, and has been replaced already.
    fn is_missed(&self, revision: u32) -> bool {
        let recorded = self.recorded().and_then(|rollout| rollout.revision);
        recorded.is_some_and(|recorded| revision > recorded) && self.is_before_current(revision)
    }

    fn has_missed_revisions(&self) -> bool {
        let mut revisions = self.live.kept().iter();
        revisions.any(|revision| self.is_missed(revision.version.number))
    }

    /// Whether the latest record still tells the whole story. A recreated workload numbers its revisions afresh.
    fn is_uneventful(&self) -> bool {
        self.latest_is_in_effect()
            && self.is_recorded(&self.live.transition.after)
            && (!self.has_missed_revisions() || self.saw_creation())
    }

    /// When the live template's first pod was made, if that dates the change from `known`.
    fn first_new_pod(&self, known: Option<&Snapshot>) -> Option<Timestamp> {
        // An edit of a ConfigMap starts no pod, so the pods cannot date it.
        let template = &self.live.snapshot.workload.template;
        if known.is_some_and(|known| known.workload.template == *template) {
            return None;
        }
        let current = self.live.current()?;
        let first_pod = current.pods().map(Pod::created).min();
        let first = first_pod.or_else(|| self.start_of_trial(current))?;
        self.contains(first).then_some(first)
    }

    /// An abort leaves no pod to date its change by, and is not believed of a change that seems to come after it.
    fn start_of_trial(&self, current: &Revision) -> Option<Timestamp> {
        let live = self.live;
        let is_tried = live.snapshot.workload.progress.staging.is_some()
            || live.stand_in.is_some()
            || live.canary.is_some();
        let made = current.version.created;
        (is_tried && made.as_second() > self.start).then_some(made)
    }

    /// The recorded state's objects, if an old revision has them.
    fn find_recorded(&self, earlier: &[(u32, Snapshot)]) -> Option<Snapshot> {
        let mut snapshots = earlier.iter().map(|(_, snapshot)| snapshot);
        snapshots
            .find(|snapshot| self.is_recorded(&snapshot.state()))
            .cloned()
    }

    /// The revision below which the old ones are taken to have run well.
    ///
    /// That is all of them for a workload with no records. Those that another release took for good are derived again,
    /// since today's digests differ, unless a ConfigMap has been edited since.
    fn presumed_good_below(&self, draft: &Draft) -> Option<u32> {
        let Some(latest) = self.latest else {
            return self.live.current_number();
        };
        let edits_config_map = |record: &Record| {
            record
                .spec
                .changes
                .iter()
                .any(|change| change.config_map.is_some())
        };
        if latest.is_read_as_today() || draft.rollouts().any(|record| edits_config_map(record)) {
            return None;
        }
        let mut rollouts = draft.rollouts().filter_map(|record| record.rollout());
        rollouts
            .find(|rollout| !rollout.earlier.is_empty())?
            .revision
    }
}

impl Recording<'_> {
    /// Brings the records up to the live state, or asks for the old revisions if it cannot without them.
    pub(super) fn catch_up(&mut self, live: &Live<'_>) {
        self.memory.pods = PodsSinceChange::default();
        let latest = self.latest();
        let start = latest
            .as_ref()
            .map_or(self.recorder.started, |latest| latest.spec.changed_at);
        let gap = Gap {
            live,
            latest: latest.as_deref(),
            start: start.as_second(),
        };
        // At the cap, the workloads that have records keep theirs up to date, and no other gets any.
        if (latest.is_none() && live.is_at_record_cap) || gap.is_uneventful() {
            return;
        }

        // The objects of the recorded state, if this replica still has them in memory.
        let in_memory = self.memory.snapshot.clone();
        let in_memory = in_memory.filter(|snapshot| gap.is_recorded(&snapshot.state()));
        let noticed_at = self.memory.changed_at;
        let changed_at = noticed_at
            .or_else(|| gap.first_new_pod(in_memory.as_ref()))
            .unwrap_or(self.now);

        // After `kubectl replace --force` the object is new, and yet it is a change to the one that was recorded.
        let is_replacement = in_memory.is_some() && gap.latest_is_in_effect();
        let has_old_revisions = live.kept().len() > 1;
        if gap.saw_creation() && !is_replacement && !has_old_revisions {
            return self.record_missed(None, live.snapshot, changed_at);
        }

        let needs_revisions = in_memory.is_none() || gap.has_missed_revisions();
        if needs_revisions && live.earlier.is_none() {
            self.output.waits_for = Some(Wanted::OldRevisions);
            return;
        }
        // Each old revision comes with the ConfigMaps as they are now, since Kubernetes keeps no others.
        let earlier = live.earlier.unwrap_or_default();
        if let Some(start) = in_memory.or_else(|| gap.find_recorded(earlier)) {
            return self.record_path(&gap, start, earlier, changed_at);
        }
        let limit = gap.presumed_good_below(&self.draft);
        let good = earlier
            .iter()
            .filter(|(number, _)| limit.is_some_and(|limit| *number < limit));
        let good = good.map(|(_, snapshot)| snapshot.state().fingerprint());
        self.record_found(live.snapshot, good.collect());
    }

    /// Records each change on the way from the recorded state, through the missed revisions, to the live state.
    fn record_path(
        &mut self,
        gap: &Gap<'_>,
        start: Snapshot,
        earlier: &[(u32, Snapshot)],
        changed_at: Timestamp,
    ) {
        let mut before = start;
        for (number, next) in earlier.iter().rev() {
            if gap.is_missed(*number) && settings_differ(&before, next) {
                let made = next.workload.meta.creation_timestamp;
                let at = made
                    .filter(|made| gap.contains(*made))
                    .unwrap_or(changed_at);
                self.record_missed(Some(&before), next, at);
                before = next.clone();
            }
        }
        let live = gap.live.snapshot;
        if settings_differ(&before, live) {
            self.record_missed(Some(&before), live, changed_at);
        } else if !gap.latest_is_in_effect() {
            self.record_found(live, Vec::new());
        }
    }

    /// Records a change that nobody saw being made.
    fn record_missed(&mut self, before: Option<&Snapshot>, after: &Snapshot, at: Timestamp) {
        // Nothing is known of how the change before it ran, so that one is not said to have never run.
        self.memory.pods.has_run = true;
        self.record_change(&after.transition_from(before), &after.workload.meta, at);
    }

    /// Records the live state as one that was already running, with no change to blame.
    fn record_found(&mut self, live: &Snapshot, earlier_good: Vec<Fingerprint>) {
        let scopes = self.world.history.scopes();
        self.draft
            .found(&live.transition_from(None), earlier_good, scopes, self.now);
    }
}

fn settings_differ(one: &Snapshot, other: &Snapshot) -> bool {
    one.state().digest() != other.state().digest()
}
