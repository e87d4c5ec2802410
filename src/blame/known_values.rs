//! What the changes on record say that a past state had.
//!
//! A later change's `from` is a value of that state, and so is an earlier change's `to`. None of this depends on a digest.

use std::sync::Arc;

use super::{RECENT, net, own_changes};
use crate::{
    api::{Change, Fingerprint, Record, Rollout, Trigger},
    change::State,
    model::{Field, Value, same_value},
};

/// A review asks about many past states, and the first value rules out nearly all. So each is worked out when it is asked for.
pub struct KnownValues<'a> {
    /// The records since the state, newest first.
    later: Vec<&'a Record>,
    /// Those that led up to it, newest first.
    earlier: Vec<&'a Record>,
}

struct KnownValue {
    /// A change that ends at the past state's value.
    change: Change,
    /// It was set when the workload was created, and no record shows it moving.
    is_original: bool,
}

/// Where a record's change stands to the past state.
#[derive(Clone, Copy, PartialEq, Eq)]
enum When {
    AtCreation,
    Earlier,
    Later,
}

impl<'a> KnownValues<'a> {
    /// `rollouts` are the workload's, newest first. There is no answer if any change since the state is not on record.
    pub fn of(past: &Fingerprint, rollouts: impl Iterator<Item = &'a Arc<Record>>) -> Option<Self> {
        let mut later = unbroken(rollouts);
        let earlier = later.split_off(count_since(past, &later)?);
        let is_whole = later.iter().all(|record| !record.spec.truncated);
        is_whole.then_some(Self { later, earlier })
    }

    /// The record nearest to the state has the last word on each setting, so it is read first.
    fn values(&self) -> impl Iterator<Item = KnownValue> {
        let earlier = self.earlier.iter().copied();
        let earlier = earlier.take_while(|record| tells_every_value(record));
        let earlier = earlier.flat_map(|record| {
            let when = match record.trigger() {
                Some(Trigger::Created) => When::AtCreation,
                _ => When::Earlier,
            };
            let changes = record.spec.changes.iter().chain(record.untested());
            changes.map(move |change| (change, when))
        });
        let later = self.later_changes().map(|change| (change, When::Later));
        let mut seen: Vec<&Change> = Vec::new();
        earlier.chain(later).filter_map(move |(change, when)| {
            if seen.iter().any(|known| known.same_setting(change)) {
                return None;
            }
            seen.push(change);
            Some(self.value(change, when))
        })
    }

    fn later_changes(&self) -> impl Iterator<Item = &'a Change> {
        self.later.iter().rev().copied().flat_map(own_changes)
    }

    fn value(&self, change: &Change, when: When) -> KnownValue {
        KnownValue {
            change: match when {
                When::AtCreation | When::Earlier => change.clone(),
                When::Later => change.reversed(),
            },
            is_original: when == When::AtCreation
                && !self.later_changes().any(|later| later.same_setting(change)),
        }
    }

    /// Whether `state` has the past value of every setting that has ever moved, among those that count.
    pub fn are_in(&self, state: &State, counts: impl Fn(&Change) -> bool) -> bool {
        self.values()
            .filter(|known| !known.is_original && counts(&known.change))
            .all(|known| known.is_in(state))
    }

    /// Whether every one of them is in `state`, the original ones too.
    pub fn are_all_in(&self, state: &State) -> bool {
        self.values().all(|known| known.is_in(state))
    }

    /// Whether each of these changes, which end in `state`, is known to lead to the past value of its setting.
    pub fn vouch_for<'c>(
        &self,
        mut changes: impl Iterator<Item = &'c Change>,
        state: &State,
    ) -> bool {
        let values: Vec<_> = self.values().collect();
        changes.all(|change| {
            let origin = change.setting.origin();
            let is_related = |known: &&KnownValue| known.change.setting.origin() == origin;
            let related = || values.iter().filter(is_related);
            related().any(|known| known.is_about(change))
                && related().all(|known| known.is_in(state))
        })
    }
}

impl KnownValue {
    fn is_in(&self, state: &State) -> bool {
        let value = state.recognise(&self.change, self.change.container.as_ref());
        match &self.change.to {
            // A secret is no part of a state.
            Some(Value::Masked(_)) => value.is_some(),
            past => same_value(&self.change.setting, past.as_ref(), value),
        }
    }

    /// Whether today's reader could have made `change` of this setting.
    fn is_about(&self, change: &Change) -> bool {
        let own = &self.change;
        if own.same_setting(change) {
            return true;
        }
        match (own.setting.field(), change.setting.field()) {
            (Field::Command, Field::Command) => true,
            (Field::File, Field::File) => {
                let is_directive_of_line = own.setting.is_line()
                    && own
                        .last_value()
                        .is_some_and(|line| line.text().contains(change.setting.leaf()));
                is_directive_of_line || change.last_value().is_some_and(Value::is_derived)
            }
            _ => false,
        }
    }
}

/// A failure lists only its net changes. That an item was put back does not say whether the list has it.
fn tells_every_value(record: &Record) -> bool {
    let is_unclear =
        |change: &Change| change.item && net::is_put_back(change) && !record.touches(change);
    !record.spec.truncated && !record.untested().iter().any(is_unclear)
}

/// The newest records, for as long as each begins where the one before it ended.
fn unbroken<'a>(rollouts: impl Iterator<Item = &'a Arc<Record>>) -> Vec<&'a Record> {
    let mut records: Vec<&Record> = Vec::with_capacity(RECENT);
    for record in rollouts.take(RECENT) {
        let newer = records.last().and_then(|newer| newer.rollout());
        if newer
            .zip(record.rollout())
            .is_some_and(|(newer, older)| !follows(newer, older))
        {
            break;
        }
        records.push(record);
    }
    records
}

fn follows(newer: &Rollout, older: &Rollout) -> bool {
    if newer.trigger == Trigger::Created {
        return false;
    }
    // The digests of two releases cannot show that anything happened in between.
    let began = newer.before.as_ref().unwrap_or(&newer.after);
    began.reading != older.after.reading || began.settings == older.after.settings
}

/// How many of the records, which are newest first, came after the workload was last in this state.
fn count_since(past: &Fingerprint, records: &[&Record]) -> Option<usize> {
    for (count, record) in records.iter().enumerate() {
        let rollout = record.rollout()?;
        if rollout.after.is_same(past) {
            return Some(count);
        }
        if rollout
            .before
            .as_ref()
            .is_some_and(|before| before.is_same(past))
        {
            return Some(count + 1);
        }
    }
    None
}
