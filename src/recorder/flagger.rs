//! Flagger copies the workload that people edit, its target, to a primary. The target rests at no replicas.

use super::{Recording, live::Live};
use crate::{
    api::{OutcomeResult, Record, Trigger},
    objects::{Trial, flagger::Canary},
};

impl Recording<'_> {
    pub(super) fn is_flaggers_target(&self) -> bool {
        self.world.inventory.flagger_primary(self.target).is_some()
    }

    /// How the record's change stands, for a workload that is Flagger's target.
    pub(super) fn flaggers_trial(&self, live: &Live<'_>, record: &Record) -> Trial {
        let is_idle = live.snapshot.workload.progress.replicas == 0;
        if is_idle && self.has_succeeded_on_primary(live.canary, record) {
            return Trial::Promoted;
        }
        match live.canary {
            // What the primary runs already is not on trial, whatever an analysis makes of it.
            Some(canary) if self.success_returned_to(record).is_none() => {
                canary.trial_of_change(record.spec.changed_at)
            }
            _ => Trial::Running,
        }
    }

    fn has_succeeded_on_primary(&self, canary: Option<&Canary>, record: &Record) -> bool {
        let primary = self.world.inventory.flagger_primary(self.target);
        let Some(copy) = primary.and_then(|primary| self.world.history.latest(&primary)) else {
            return false;
        };
        if copy.result() != OutcomeResult::Succeeded || copy.spec.images != record.spec.images {
            return false;
        }
        // Flagger makes no run for a return to what it last promoted, and leaves its status as it was.
        if let Some(success) = self.success_returned_to(record)
            && (is_first(copy) || Some(copy.spec.changed_at) <= success.spec.outcome.at)
        {
            return true;
        }
        if canary.is_some_and(Canary::has_failed) {
            return false;
        }
        let changed_at = record.spec.changed_at;
        let is_copied_since =
            copy.spec.changed_at >= changed_at && copy.trigger() != Some(Trigger::Restarted);
        is_first(record)
            || is_copied_since
            || canary.is_some_and(|canary| canary.has_succeeded_since(changed_at))
    }

    /// The last success before this record, which is the latest, if both are of one state.
    fn success_returned_to(&self, record: &Record) -> Option<&Record> {
        let mut earlier = self.draft.rollouts().skip(1);
        let success = earlier.find(|earlier| earlier.passed_soak())?;
        let is_same = success.rollout()?.after.is_same(&record.rollout()?.after);
        is_same.then_some(success)
    }
}

fn is_first(record: &Record) -> bool {
    matches!(record.trigger(), Some(Trigger::Created | Trigger::Found))
}
