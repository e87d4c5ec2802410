//! A failure is measured from where the workload last ran well, which may be several changes back.
//!
//! After 30 -> 8 has failed, 8 -> 10 failing too means that 30 -> 10 did. It does not mean that raising the value did.

use crate::{
    api::{Change, Record},
    redact::is_masked,
    settings::same_value,
};

/// What a record keeps as `untested`: the earlier changes that `own` leaves alone and, with `rebase`, those that it
/// moves on, from their earlier start. One that it puts back has the same value on both sides.
pub fn carried<'a>(
    earlier: &'a [Change],
    own: &'a [Change],
    rebase: bool,
) -> impl Iterator<Item = Change> + 'a {
    earlier.iter().filter_map(
        move |then| match own.iter().find(|now| now.same_setting(then)) {
            None => Some(then.clone()),
            Some(_) if !rebase => None,
            // One secret reads like another, so the record's own change says as much, and shows that it moved again.
            Some(now) if now.from == then.from && now.from.as_deref().is_some_and(is_masked) => {
                None
            }
            Some(now) if now.item && then.item => Some(Change {
                from: now.item().cloned(),
                to: now.item().cloned(),
                ..now.clone()
            }),
            Some(now) if now.item || then.item => None,
            Some(now) => Some(Change {
                from: then.from.clone(),
                ..now.clone()
            }),
        },
    )
}

pub fn is_put_back(change: &Change) -> bool {
    same_value(
        &change.setting,
        change.from.as_deref(),
        change.to.as_deref(),
    )
}

/// All that differs between the record's state and the last one that ran well.
pub fn changes(record: &Record) -> Vec<Change> {
    let untested = record
        .rollout()
        .map_or(&[][..], |rollout| &rollout.untested);
    let own = record
        .spec
        .changes
        .iter()
        .filter(|own| !untested.iter().any(|it| it.same_setting(own)));
    own.chain(untested.iter().filter(|change| !is_put_back(change)))
        .cloned()
        .collect()
}

/// What the record's own rollout changed. A failure also lists the earlier changes that share its blame.
pub fn own_changes(record: &Record) -> impl Iterator<Item = &Change> {
    let shares_blame = record.symptom().is_some() && !super::is_excused(record);
    let earlier = record
        .rollout()
        .filter(|_| shares_blame)
        .map_or(&[][..], |rollout| &rollout.untested);
    record
        .spec
        .changes
        .iter()
        .filter(|change| !earlier.iter().any(|other| other.same_setting(change)))
}

/// Whether the record's change is a rollback and nothing more.
pub fn is_back_where_it_ran(record: &Record) -> bool {
    let has_earlier = record
        .rollout()
        .is_some_and(|rollout| !rollout.untested.is_empty());
    if has_earlier {
        changes(record).is_empty()
    } else {
        record.is_undo()
    }
}
