//! Flagger copies the workload that people edit, its target, to a primary. The target rests at no replicas.

use std::collections::BTreeSet;

use super::{Recording, live::Live};
use crate::{
    api::{Change, Record, Trigger},
    change::{State, Transition},
    model::Value,
    objects::{Meta, Trial},
};

/// Flagger adds this to the primary's labels, and to the names of the ConfigMaps and Secrets that it copies.
const SUFFIX: &str = "-primary";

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

    /// Whether the primary has the record's change. Flagger's status does not say which change it is about.
    pub(super) fn is_on_primary(&self, live: &Live<'_>, record: &Record) -> bool {
        let (inventory, own) = (&self.world.inventory, &live.transition.after);
        let primary = inventory.flagger_primary(self.target);
        let Some(copy) = primary.and_then(|primary| State::of_live(inventory, &primary)) else {
            return false;
        };
        if !copy.images().eq(own.images()) {
            return false;
        }
        // Flagger makes the primary from the first state, with no trial.
        if record.trigger() == Some(Trigger::Created) {
            return true;
        }
        let (target, meta) = (self.target.clone(), Meta::default());
        let to_copy = Transition::new(target, &meta, Some(copy.into()), own.clone());
        if record.trigger() == Some(Trigger::Found) {
            // Nothing says what was last changed, and a primary has labels and annotations of its own.
            let differences = to_copy.changes.iter();
            let mut of_program =
                differences.filter(|change| change.setting.field().is_read_by_program());
            return of_program.all(|change| is_copied(change, &to_copy.changes));
        }
        let mut changes = record.spec.changes.iter().chain(record.untested());
        changes.all(|change| is_copied(change, &to_copy.changes))
    }
}

/// Whether the changed setting is the same on the primary, but for its renaming. `to_copy` has all that differs there.
fn is_copied(change: &Change, to_copy: &[Change]) -> bool {
    let setting = change.setting.as_str().replace(SUFFIX, "");
    let (mut on_primary, mut on_target) = (BTreeSet::new(), BTreeSet::new());
    for difference in to_copy {
        let name = difference.setting.as_str();
        if difference.container != change.container || name.replace(SUFFIX, "") != setting {
            continue;
        }
        // One secret reads like another, and a program's own values are never renamed.
        let is_own_value = difference.setting.field().is_read_by_program()
            && matches!(difference.to, Some(Value::Plain(_)));
        if difference.from == difference.to || is_own_value {
            return false;
        }
        let unrenamed = |value: &Value| value.text().replace(SUFFIX, "");
        on_primary.extend(difference.from.as_ref().map(unrenamed));
        on_target.extend(difference.to.as_ref().map(unrenamed));
    }
    on_primary == on_target
}
