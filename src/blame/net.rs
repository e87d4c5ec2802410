//! Net changes. A failure is measured from where the workload last ran well, which may be several changes back.
//!
//! After 30 -> 8 has failed, 8 -> 10 failing too means that 30 -> 10 did. It does not mean that raising the value did.
//! So each record carries along, as `untested`, the earlier changes that have not yet run well.

use crate::{
    api::{Change, Record},
    model::Value,
};

/// All that differs between the record's state and the last one that ran well.
pub fn changes(record: &Record) -> Vec<Change> {
    let untested = record.untested();
    let is_carried = |own: &Change| untested.iter().any(|earlier| earlier.same_setting(own));
    let own = record.spec.changes.iter().filter(|own| !is_carried(own));
    let earlier = untested.iter().filter(|earlier| !is_put_back(earlier));
    own.chain(earlier).cloned().collect()
}

/// An untested change that has been put back has the same value on both sides.
pub fn is_put_back(change: &Change) -> bool {
    change.began_at(change.to.as_ref())
}

/// Whether the record's change is a rollback and nothing more.
pub fn is_back_where_it_ran(record: &Record) -> bool {
    cancels_out(record) || (record.untested().is_empty() && record.is_undo())
}

/// Whether the record carries earlier changes, and its own put every one of them back.
pub fn cancels_out(record: &Record) -> bool {
    !record.untested().is_empty() && changes(record).is_empty()
}

/// What a new change is measured from, where it moves a setting that an untested change had moved already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MeasureFrom {
    /// The value before the untested change, since no pod was healthy with the one after it.
    BeforeUntested,
    /// The untested value, since pods were ready with it.
    Untested,
}

/// What a new record with these `own` changes keeps as `untested`.
pub fn carried(earlier: &[Change], own: &[Change], from: MeasureFrom) -> Vec<Change> {
    let mut carried = Vec::new();
    for then in earlier {
        match own.iter().find(|now| now.same_setting(then)) {
            None => carried.push(then.clone()),
            Some(now) if from == MeasureFrom::BeforeUntested => carried.extend(joined(then, now)),
            Some(_) => {}
        }
    }
    carried
}

/// Two moves of one setting as one, unless the later says all that is known.
fn joined(then: &Change, now: &Change) -> Option<Change> {
    // One secret reads like another, so the later change already has the same start.
    if now.from == then.from && now.from.as_ref().is_some_and(Value::is_masked) {
        return None;
    }
    match (then.item, now.item) {
        (false, false) => Some(Change {
            from: then.from.clone(),
            excerpt: None,
            ..now.clone()
        }),
        // A list that gains a value and loses it again is as it was.
        (true, true) => Some(Change {
            from: now.item().cloned(),
            to: now.item().cloned(),
            ..now.clone()
        }),
        _ => None,
    }
}
