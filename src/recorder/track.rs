//! Follows a workload from one look to the next: has it changed, and how is its latest change doing?

use jiff::{SignedDuration, Timestamp};

use super::{Recording, is_in_effect, live::Live, memory::PodsSinceChange};
use crate::{
    api::{Record, Trigger},
    change::Transition,
    objects::workload::Replacement,
    outcome::Evidence,
    time::Saturating,
};

/// `kubectl replace --force` deletes, and then creates.
pub const REPLACEMENT_TIME: SignedDuration = SignedDuration::from_mins(1);

/// How a live workload stands to its latest record. The first three are the ways in which memory cannot be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing {
    /// There is no record, or the snapshot in memory is not of the state that the record made.
    Unknown,
    /// This replica has only just begun to lead, so rollouts may have come and gone unseen.
    Unwatched,
    /// The record has ended, as it does when the workload is deleted, and yet its settings are live.
    Returned,
    /// The workload has moved on. A restart or a change of spelling gets a record only as an attempt to mend a failure.
    Changed,
    Unchanged,
}

impl Recording<'_> {
    /// One look: records what has changed since the last, and then what the pods show.
    pub(super) fn look_at(&mut self, live: &Live<'_>) {
        // The step before may have been cut off between two writes.
        self.settle();

        match self.standing(live.transition) {
            Standing::Unknown | Standing::Unwatched | Standing::Returned => self.catch_up(live),
            Standing::Changed => self.record_seen_change(live),
            Standing::Unchanged => {}
        }
        if self.output.waits_for.is_some() {
            return;
        }
        self.memory.snapshot = Some(live.snapshot.clone());
        self.memory.changed_at = None;
        self.memory.is_caught_up = true;

        self.note_denied_config_map();
        if live.snapshot.workload.kind.replacement == Replacement::NextJob {
            self.observe_jobs(live);
        } else if let Some((snapshot, revisions)) = &self.with_stand_ins_pods(live) {
            self.observe_running(&Live {
                snapshot,
                revisions,
                ..*live
            });
        } else {
            self.observe_running(live);
        }
        self.record_usage(&live.transition.after);
        // A new outcome may undo, clear or cast doubt on the records before it.
        self.settle();

        if let Some(latest) = self.latest() {
            self.memory.pods.has_soaked |= latest.passed_soak();
            self.note_circumstances(&latest.name);
            self.rule_out_circumstances(&latest.name);
            self.ask_for_logs(&latest.name, live.transition);
        }
        self.consider_rollback(live);
    }

    /// Observes the pods and their log, without the exits that are usual for them.
    fn observe_running(&mut self, live: &Live<'_>) {
        self.begin_log_watch(&live.transition.after);
        let calm = self.without_usual_exits(live);
        let revisions = calm.as_deref().unwrap_or(live.revisions);
        let live = Live { revisions, ..*live };
        self.observe_pods(&live);
        self.watch_log(&live);
    }

    fn standing(&self, transition: &Transition) -> Standing {
        let Some(latest) = self.draft.latest() else {
            return Standing::Unknown;
        };
        if !starts_from(transition, latest) {
            Standing::Unknown
        } else if !self.memory.is_caught_up {
            Standing::Unwatched
        } else if !transition.changes.is_empty() {
            Standing::Changed
        } else if !is_in_effect(latest) {
            Standing::Returned
        } else if transition.changes_template() || transition.only_respells() {
            Standing::Changed
        } else {
            Standing::Unchanged
        }
    }

    fn record_seen_change(&mut self, live: &Live<'_>) {
        self.memory.pods.has_run |= self.first_revision_is_ready(live);
        let at = self.memory.changed_at.unwrap_or(self.now);
        self.record_change(live.transition, &live.snapshot.workload.meta, at);
    }

    /// Someone may change a new workload the moment that its pods are ready, before any look has seen them so.
    fn first_revision_is_ready(&self, live: &Live<'_>) -> bool {
        if self.draft.latest().and_then(|latest| latest.trigger()) != Some(Trigger::Created) {
            return false;
        }
        let last_seen = self.memory.snapshot.as_ref();
        let number = last_seen.and_then(|snapshot| snapshot.workload.progress.revision);
        live.revisions
            .iter()
            .filter(|revision| revision.version.number == number.unwrap_or(1))
            .any(|revision| revision.pods().any(|pod| pod.ready_since().is_some()))
    }

    /// The snapshot outlives its workload by a minute, in which a new workload of that name is a change to it.
    pub(super) fn deleted(&mut self, since: Option<Timestamp>) {
        let was_seen = self.memory.snapshot.is_some();
        let PodsSinceChange { health, .. } = std::mem::take(&mut self.memory.pods);
        self.memory.spell = None;
        self.memory.log_watch = None;
        let forget_at = since
            .map(|since| since.plus(REPLACEMENT_TIME))
            .filter(|at| *at > self.now);
        if forget_at.is_none() {
            self.memory.snapshot = None;
        }

        // A record that was restored from a backup before its workload is still waiting for it.
        if was_seen && let Some(latest) = self.latest() {
            self.conclude(&latest, Evidence::LastLook(&health));
            self.conclude(&latest, Evidence::Replaced);
            self.settle();
            self.look_again(forget_at);
        }
    }
}

/// Whether the transition begins in the state that the record's change made.
fn starts_from(transition: &Transition, record: &Record) -> bool {
    match (&transition.before, record.rollout()) {
        (Some(before), Some(rollout)) => before.is(&rollout.after),
        _ => false,
    }
}
