//! Which changes may have ended a workload's harm.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{
    Recording,
    causes::SLACK,
    harm::{RECENT_RECORDS, harm_of},
};
use crate::{
    api::{Harm, Record, RecordRef, Trigger},
    neighbours::Neighbours,
    time::Saturating,
};

/// A Service sends its calls to pods that have become ready within this time.
const ROUTED_WITHIN: SignedDuration = SignedDuration::from_secs(15);
/// The kubelet and other controllers act on an edit within this time.
const SYNCED_WITHIN: SignedDuration = SignedDuration::from_secs(90);
const MOST_FIXES: usize = 20;

impl Recording<'_> {
    /// The changes to the workload, to what it depends on and to its suspects, newest first.
    pub(super) fn changes_between(
        &self,
        harm: &Harm,
        since: Timestamp,
        until: Timestamp,
    ) -> Vec<RecordRef> {
        let history = &self.world.history;
        let neighbours = Neighbours::of(self.world);
        let nearby = neighbours.changes_around(self.target, since);
        let mut changes: Vec<_> = nearby.into_iter().map(|change| change.record).collect();
        let suspects = harm.causes.iter().map(|cause| &cause.change.target);
        for target in suspects.chain([self.target]) {
            let rollouts = history.rollouts(target);
            changes.extend(rollouts.take_while(|record| record.spec.changed_at >= since));
        }
        changes.retain(|record| !self.has_crashed_in_spite_of(record));
        // What brought a dependency back may be further off than this workload can see.
        for dependency in neighbours.dependencies(self.target) {
            let recent = history.rollouts(&dependency.target).take(RECENT_RECORDS);
            let mut harms = recent.filter_map(|record| harm_of(record));
            let ended = harms.find(|harm| harm.ended_at.is_some_and(|at| at >= since));
            let fixes = ended.into_iter().flat_map(|harm| &harm.ended_after);
            changes.extend(fixes.filter_map(|fix| history.find(fix)));
        }
        changes.retain(|record| {
            let is_cause = harm.suspicion_of(&record.reference()).is_some();
            !record.spec.changes.is_empty()
                && self.was_made_by(record, harm.since, until)
                && !is_cause
        });
        changes.sort_by_key(|record| (std::cmp::Reverse(record.spec.changed_at), record.id()));
        changes.dedup_by(|one, other| Arc::ptr_eq(one, other));
        let newest = changes.iter().take(MOST_FIXES);
        newest.map(|record| record.reference()).collect()
    }

    /// A container that started with the change in effect, and still crashed, shows that it did not help.
    pub(super) fn has_crashed_in_spite_of(&self, change: &Record) -> bool {
        let in_effect = self.in_effect_since(change);
        in_effect.is_some_and(|since| self.memory.started_badly_at > Some(since))
    }

    fn in_effect_since(&self, change: &Record) -> Option<Timestamp> {
        let (target, changed_at) = (change.target(), change.spec.changed_at);
        let synced_at = changed_at.plus(SYNCED_WITHIN);
        if !target.kind.is_workload() {
            return Some(synced_at);
        }
        let healthy_since = self.recorder.healthy_since(&target)?;
        let routed_at = healthy_since.max(changed_at).plus(ROUTED_WITHIN);
        Some(match change.trigger() {
            Some(Trigger::ConfigEdit) => routed_at.max(synced_at),
            _ => routed_at,
        })
    }

    /// A change that was made while no replica led is recorded late, and only its pods show when it came.
    fn was_made_by(&self, change: &Record, began: Timestamp, ended: Timestamp) -> bool {
        let healthy_since = self.recorder.healthy_since(&change.target());
        let came_unseen = ended < self.recorder.started
            && healthy_since.is_some_and(|since| (began..=ended.plus(SLACK)).contains(&since));
        change.spec.changed_at <= ended.plus(SLACK) || came_unseen
    }
}
