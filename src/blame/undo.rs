//! Whether one change takes another back.

use super::{Position, value_in};
use crate::{
    api::{Change, Record, Trigger},
    change::Transition,
};

/// Whether the transition puts back all that `record` changed, which was still in effect until now.
pub fn is_reverse(transition: &Transition, record: &Record) -> bool {
    let (Some(before), Some(rollout)) = (&transition.before, record.rollout()) else {
        return false;
    };
    let after = &transition.after;
    if matches!(rollout.trigger, Trigger::Created | Trigger::Found)
        || before.digest() == after.digest()
    {
        return false;
    }
    let ends_where_it_began = rollout.before.as_ref().is_some_and(|began| after.is(began));
    if ends_where_it_began && before.is(&rollout.after) {
        return true;
    }
    // Other settings have moved meanwhile, so only the record's own changes can tell.
    let is_back = |change: &Change| change.began_at(value_in(record, change, after));
    let was_in_effect = |change: &Change| {
        Position::of_value(change, value_in(record, change, before)) == Position::At
    };
    let changes = &record.spec.changes;
    !record.spec.truncated && changes.iter().all(is_back) && changes.iter().any(was_in_effect)
}
