//! The changes that set a repeat apart from the failure that it repeats.

use super::{Case, Comparison, other_reading};
use crate::{
    api::Change,
    blame::{Position, container_for},
};

/// Whether the retry, or an edit that its pods will get, has such a change that the failure lacked.
pub fn any_with_it(
    case: Case<'_>,
    repeat: &Comparison<'_>,
    is_such: impl Fn(&Change) -> bool,
) -> bool {
    let stored = case.stored_edits();
    let mut changes = case.transition.changes.iter().chain(&stored);
    changes.any(|change| is_such(change) && is_new(case, repeat, change))
}

/// As [`any_with_it`], or the workload has had such a change since the failure, and still has it.
pub fn any_by_now(
    case: Case<'_>,
    repeat: &Comparison<'_>,
    is_such: impl Fn(&Change) -> bool,
) -> bool {
    let failure = repeat.record;
    let later = case
        .rollouts()
        .take_while(|record| record.spec.changed_at > failure.spec.changed_at);
    let is_in_effect = |change: &Change| {
        !failure.touches(change) && case.transition.after.value_of(change) == change.to.as_ref()
    };
    let mut since = later.flat_map(|record| &record.spec.changes);
    since.any(|change| is_such(change) && is_in_effect(change))
        || any_with_it(case, repeat, is_such)
}

/// Whether the failure lacked this change, and any that it goes beyond. Two removals must be of the same item.
/// A secret that the failure had too is taken to be the same, since one that shares the blame keeps a repeat from being held.
fn is_new(case: Case<'_>, repeat: &Comparison<'_>, change: &Change) -> bool {
    let failure = repeat.record;
    let is_same = |failed: &Change| {
        failed.setting == change.setting
            && change
                .setting_ref()
                .is_in(container_for(failure, failed, &case.transition.after))
            && (change.to.is_some() || failed.item() == change.item())
            && (Position::of(failure, failed, change.to.as_ref()).is_reached()
                || (failed.is_masked() && failed.to == change.to))
    };
    let renamed = repeat.parts.iter().filter_map(|part| part.renamed.as_ref());
    !failure.spec.changes.iter().chain(renamed).any(is_same)
        && !other_reading::is_recorded_otherwise(case.transition, failure, change)
}
