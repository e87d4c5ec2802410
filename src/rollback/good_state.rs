//! The state to go back to, and what the records say has happened since.

use std::sync::Arc;

use jiff::SignedDuration;

use super::Obstacle;
use crate::{
    api::{Change, EditedKey, Fingerprint, OutcomeResult, Record, Rollout},
    blame::{PastState, blamed, blames_only_secrets, own_changes, rotates_secret},
    change::State,
    settings::base_name,
};

/// The objects of one release arrive within this time of each other.
pub const ONE_RELEASE: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Debug)]
pub struct GoodState {
    pub record: Arc<Record>,
    pub digests: Fingerprint,
    /// The workload's later rollouts, oldest first.
    pub since: Vec<Arc<Record>>,
}

impl GoodState {
    /// `rollouts` are the workload's, newest first. A record that a person wrote has no digests, and is no such state.
    pub fn new<'a>(
        record: &Arc<Record>,
        rollouts: impl Iterator<Item = &'a Arc<Record>>,
    ) -> Option<Self> {
        let mut since: Vec<_> = rollouts
            .take_while(|later| later.name != record.name)
            .cloned()
            .collect();
        since.reverse();
        Some(Self {
            record: record.clone(),
            digests: record.rollout()?.after.clone(),
            since,
        })
    }

    /// For telling whether a state is this one, while the workload is in the `live` state.
    pub fn seen_from<'a>(&'a self, live: &'a State) -> PastState<'a> {
        let rollouts = self.since.iter().rev().chain([&self.record]);
        PastState::new(&self.digests, Some(live), rollouts)
    }

    pub(super) fn revision(&self) -> Option<u32> {
        self.record.rollout()?.revision
    }

    /// Whether this revision has failed, and no pod of it is known to have got the edits that were made since.
    pub(super) fn has_failed_pods(&self, revision: u32) -> bool {
        let is_stored = |record: &Arc<Record>| {
            record
                .rollout()
                .is_some_and(|rollout| !rollout.has_reached_pods)
        };
        let has_failed = |record: &Arc<Record>| {
            record.symptom().is_some()
                && record
                    .rollout()
                    .is_some_and(|rollout| rollout.revision == Some(revision))
        };
        self.since.iter().any(has_failed) && self.since.last().is_some_and(is_stored)
    }

    pub(super) fn rollouts(&self) -> impl Iterator<Item = &Rollout> {
        self.since.iter().filter_map(|record| record.rollout())
    }

    /// Every change since, oldest first.
    pub(super) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.since.iter().flat_map(|record| own_changes(record))
    }

    pub(super) fn edited_keys(&self) -> impl Iterator<Item = &EditedKey> {
        self.rollouts().flat_map(|rollout| &rollout.edited_keys)
    }

    /// Whether a later value of this secret passed a soak in the same ConfigMap, and so replaced the good one in its copy.
    pub(super) fn has_newer_copy_of(&self, secret: &Change) -> bool {
        let Some(part) = self
            .digests
            .config_maps
            .iter()
            .find(|(name, _)| secret.config_map.as_ref() == Some(name))
        else {
            return false;
        };
        let shares_copy = |rollout: &Rollout| {
            rollout.after.config_maps.contains(part)
                && rollout
                    .edited_keys
                    .iter()
                    .any(|edited| base_name(&edited.config_map) == part.0)
        };
        self.since.iter().any(|record| {
            record.passed_soak()
                && record.rollout().is_some_and(shares_copy)
                && own_changes(record).any(|change| change.same_setting(secret))
        })
    }

    /// Whether a secret was rotated apart from whatever else has changed.
    pub fn is_separate_rotation(&self, record: &Record) -> bool {
        let is_ours = |change: &Change| own_changes(record).any(|own| own.same_setting(change));
        let blames_it = |failure: &Arc<Record>| {
            failure.result() == OutcomeResult::Failed
                && (failure.name == record.name || blames_only_secrets(failure))
                && blamed(failure).into_iter().any(is_ours)
        };
        if !is_rotation(record) || self.since.iter().any(blames_it) {
            return false;
        }
        let follows_failure = record
            .rollout()
            .is_some_and(|rollout| rollout.mends.is_some());
        follows_failure
            || self
                .since
                .iter()
                .all(|other| is_rotation(other) || !is_one_release(record, other))
    }

    /// Names the recorded settings that `result` does not have back.
    pub(super) fn still_differing(&self, result: &State) -> Obstacle {
        let mut seen = std::collections::BTreeSet::new();
        let first_moves = self
            .changes()
            .filter(|change| seen.insert((&change.setting, &change.container)));
        let differing =
            first_moves.filter(|change| result.value_of(change) != change.from.as_ref());
        Obstacle::Settings(
            differing
                .take(3)
                .map(|change| change.setting.clone())
                .collect(),
        )
    }
}

/// Whether one person made both changes, within a minute. Where an author is not on record, the time alone decides.
pub fn is_one_release(one: &Record, other: &Record) -> bool {
    let authors = one
        .spec
        .changed_by
        .as_ref()
        .zip(other.spec.changed_by.as_ref());
    let apart = one.spec.changed_at.duration_since(other.spec.changed_at);
    apart.unsigned_abs() <= ONE_RELEASE.unsigned_abs()
        && authors.is_none_or(|(one, other)| one == other)
}

/// Whether the record's change gave secrets new values, and did nothing else.
fn is_rotation(record: &Record) -> bool {
    !record.spec.truncated
        && own_changes(record).next().is_some()
        && own_changes(record).all(rotates_secret)
}
