//! Flagger copies the workload that people edit, its target, to a primary. The target rests at no replicas.

use super::{Recording, live::Live};
use crate::{
    api::{Change, Record, Trigger},
    change::State,
    model::Field,
    objects::Trial,
};

impl Recording<'_> {
    pub(super) fn is_flaggers_target(&self) -> bool {
        self.world.inventory.flagger_primary(self.target).is_some()
    }

    /// How the record's change stands, for a workload that is Flagger's target.
    pub(super) fn flaggers_trial(&self, live: &Live<'_>, record: &Record) -> Trial {
        match live.canary {
            // What the primary runs already is not on trial, whatever an analysis makes of it.
            _ if self.is_on_primary(live, record) => Trial::Promoted,
            Some(canary) => canary.trial_of_change(record.spec.changed_at),
            None => Trial::Running,
        }
    }

    /// Whether the primary has the record's change. Its own settings show that, unless Flagger rewrites them as it copies.
    pub(super) fn is_on_primary(&self, live: &Live<'_>, record: &Record) -> bool {
        let inventory = &self.world.inventory;
        let Some(primary) = inventory.flagger_primary(self.target) else {
            return false;
        };
        let Some(state) = State::of_live(inventory, &primary) else {
            return false;
        };
        let own = &live.transition.after;
        let changes = record.spec.changes.iter().chain(record.untested());
        let copied: Vec<_> = changes
            .map(|change| is_copied(change, own, &state))
            .collect();
        if copied.contains(&Some(false)) || !state.images().eq(own.images()) {
            return false;
        }
        let is_shown = !copied.is_empty() && !copied.contains(&None);
        is_shown
            || self.was_copied(
                live,
                record,
                self.world.history.latest(&primary).map(AsRef::as_ref),
            )
    }

    /// The same by the order of events. `copy` is the primary's latest record.
    fn was_copied(&self, live: &Live<'_>, record: &Record, copy: Option<&Record>) -> bool {
        let Some(copy) = copy else { return false };
        // Flagger makes no run for a return to what it last promoted, and leaves its status as it was.
        if let Some(success) = self.success_returned_to(record)
            && (is_first(copy) || Some(copy.spec.changed_at) <= success.spec.outcome.at)
        {
            return true;
        }
        let changed_at = record.spec.changed_at;
        let is_copied_since =
            copy.spec.changed_at >= changed_at && copy.trigger() != Some(Trigger::Restarted);
        match live.canary {
            // A success stays one through the trial of a restart, which has no record.
            _ if record.passed_soak() => true,
            Some(canary) if canary.has_failed() => false,
            Some(canary) if canary.has_succeeded_since(changed_at) => true,
            _ => is_first(record) || is_copied_since,
        }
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

/// Whether the primary has the target's value of a changed setting, if that can be told. Flagger adds `-primary` to labels and to the names
/// of ConfigMaps and Secrets.
fn is_copied(change: &Change, target: &State, primary: &State) -> Option<bool> {
    let field = change.setting.field();
    let is_kept = field.is_read_by_program()
        || matches!(field, Field::Image | Field::Resources | Field::Probe(_));
    let value = primary.value_of(change);
    let is_renamed = value.is_some_and(|value| value.text().contains("-primary"));
    (is_kept && !is_renamed && !change.is_masked()).then(|| value == target.value_of(change))
}
