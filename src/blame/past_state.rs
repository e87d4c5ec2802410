//! Whether a state is one that a record remembers.
//!
//! A record remembers a state by its digests. If another release made those, the same objects may have other digests
//! today. The changes on record still lead from that state to the live one, so a state that takes all of them back,
//! and does nothing else, is that state again.

use std::sync::Arc;

use super::{RECENT, own_changes};
use crate::{
    api::{Change, Fingerprint, Record, Rollout, Text},
    change::State,
    model::Value,
};

pub struct PastState<'a> {
    digests: &'a Fingerprint,
    /// Only of a state that another release read, and only if no change since is missing from the records.
    chain: Option<Chain<'a>>,
}

/// What leads from a past state to the live one.
struct Chain<'a> {
    live: &'a State,
    /// The first change to each setting, whose `from` is what the past state had.
    first_moves: Vec<&'a Change>,
}

impl<'a> PastState<'a> {
    /// `rollouts` are the workload's, newest first.
    pub fn new(
        digests: &'a Fingerprint,
        live: Option<&'a State>,
        rollouts: impl Iterator<Item = &'a Arc<Record>>,
    ) -> Self {
        let chain = match live {
            Some(live) if !digests.is_read_as_today() => Chain::back_to(digests, live, rollouts),
            _ => None,
        };
        Self { digests, chain }
    }

    pub fn is(&self, state: &State) -> bool {
        state.is(self.digests) || self.is_retraced_by(state, |_| true)
    }

    /// Whether the workload's own part is the same, whatever its ConfigMaps say.
    pub fn has_template_of(&self, state: &State) -> bool {
        state.has_template_of(self.digests)
            || self.is_retraced_by(state, |config_map| config_map.is_none())
    }

    /// Whether the whole state returns, or each object that changes returns to its part of it.
    pub fn is_returned_to(&self, before: Option<&State>, after: &State) -> bool {
        let Some(before) = before else {
            return self.is(after);
        };
        // Only a secret changed, and no digest can tell where it went.
        if before.digest() == after.digest() {
            return false;
        }
        if self.has_returning_digests(
            before.digests_like(self.digests),
            after.digests_like(self.digests),
        ) {
            return true;
        }
        let Some(chain) = &self.chain else {
            return false;
        };
        let changes = before.changes_to(after);
        chain.is_retraced_by(after, |object| {
            changes
                .iter()
                .any(|change| change.config_map.as_ref() == object)
        })
    }

    fn has_returning_digests(&self, before: &Fingerprint, after: &Fingerprint) -> bool {
        let past = self.digests;
        if before.settings == after.settings {
            return false;
        }
        if after.settings == past.settings {
            return true;
        }
        let mut parts_return = Vec::new();
        if before.template != after.template {
            parts_return.push(after.template == past.template);
        }
        for config_map in &after.config_maps {
            if !before.config_maps.contains(config_map) {
                parts_return.push(past.config_maps.contains(config_map));
            }
        }
        !parts_return.is_empty() && !parts_return.contains(&false)
    }

    fn is_retraced_by(&self, state: &State, is_counted: impl Fn(Option<&Text>) -> bool) -> bool {
        self.chain
            .as_ref()
            .is_some_and(|chain| chain.is_retraced_by(state, is_counted))
    }
}

impl<'a> Chain<'a> {
    fn back_to(
        past: &Fingerprint,
        live: &'a State,
        rollouts: impl Iterator<Item = &'a Arc<Record>>,
    ) -> Option<Self> {
        let mut first_moves: Vec<&Change> = Vec::new();
        let mut newer: Option<&Rollout> = None;
        for record in rollouts.take(RECENT) {
            let rollout = record.rollout()?;
            let is_unbroken = match newer {
                Some(newer) => follows(newer, rollout),
                None => !rollout.after.is_read_as_today() || live.is(&rollout.after),
            };
            if !is_unbroken {
                return None;
            }
            if rollout.after.is_same(past) {
                return Some(Self { live, first_moves });
            }
            if record.spec.truncated {
                return None;
            }
            for change in own_changes(record) {
                first_moves.retain(|later| !later.same_setting(change));
                first_moves.push(change);
            }
            if rollout
                .before
                .as_ref()
                .is_some_and(|before| before.is_same(past))
            {
                return Some(Self { live, first_moves });
            }
            newer = Some(rollout);
        }
        None
    }

    /// Whether `state` takes every change back and makes no other, in the objects that count.
    ///
    /// An object is a ConfigMap's base name, or `None` for the workload itself.
    fn is_retraced_by(&self, state: &State, is_counted: impl Fn(Option<&Text>) -> bool) -> bool {
        let counts = |change: &Change| is_counted(change.config_map.as_ref());
        let is_on_record = |change: &Change| {
            self.first_moves
                .iter()
                .any(|first| first.same_setting(change))
        };
        let mut first_moves = self.first_moves.iter().filter(|first| counts(first));
        first_moves.all(|first| is_taken_back(first, state))
            && self
                .live
                .changes_to(state)
                .iter()
                .filter(|change| counts(change))
                .all(is_on_record)
    }
}

/// Whether one rollout began where the other ended. Digests of two releases cannot show that it did not.
fn follows(newer: &Rollout, older: &Rollout) -> bool {
    let began = newer.before.as_ref().unwrap_or(&newer.after);
    began.reading != older.after.reading || began.settings == older.after.settings
}

fn is_taken_back(change: &Change, state: &State) -> bool {
    let value = state.recognise(change, change.container.as_ref());
    match change.from {
        // A secret is no part of a state.
        Some(Value::Masked(_)) => value.is_some(),
        _ => change.began_at(value),
    }
}
