//! The edits of a workload's ConfigMaps that are stored, and that no pod is known to have run.

use std::sync::Arc;

use super::Case;
use crate::{
    api::{Change, EditedKey, OutcomeResult, Record, Trigger},
    blame::net,
    change::State,
    model::Field,
};

impl<'a> Case<'a> {
    /// The stored edits that the proposal leaves in place.
    pub(super) fn stored_edits(self) -> Vec<Change> {
        let Some(before) = &self.transition.before else {
            return Vec::new();
        };
        // The newest record carries the earlier ones' changes along.
        let mut edits = self
            .waiting_edits()
            .first()
            .map(|newest| net::changes(newest))
            .unwrap_or_default();
        if let Some(recorded) = self.before_unrecorded_edit() {
            edits.extend_from_slice(&recorded.changes_to(before));
        }
        edits.retain(|edit| {
            edit.config_map.is_some() && self.transition.after.value_of(edit) == edit.to.as_ref()
        });
        edits
    }

    /// The keys that the stored edits touched, oldest edit first.
    pub(super) fn stored_keys(self) -> Vec<EditedKey> {
        let mut keys = Vec::new();
        for rollout in self
            .waiting_edits()
            .iter()
            .rev()
            .filter_map(|record| record.rollout())
        {
            keys.extend_from_slice(&rollout.edited_keys);
        }
        if let (Some(recorded), Some(before)) =
            (self.before_unrecorded_edit(), &self.transition.before)
        {
            keys.extend(recorded.edited_keys(before, &recorded.changes_to(before)));
        }
        keys
    }

    /// The records of the edits that have yet to reach pods, newest first.
    pub(super) fn waiting_edits(self) -> Vec<&'a Arc<Record>> {
        let mut waiting = Vec::new();
        if self
            .latest()
            .is_none_or(|latest| latest.result() != OutcomeResult::Pending)
        {
            return waiting;
        }
        for record in self.rollouts() {
            if !matches!(
                record.result(),
                OutcomeResult::Pending | OutcomeResult::Superseded
            ) {
                break;
            }
            if is_stored_edit(record) {
                waiting.push(record);
            } else if !sets_only_strategy(record) {
                break;
            }
        }
        waiting
    }

    /// The last recorded state, if a ConfigMap has been edited too lately to have a record.
    fn before_unrecorded_edit(self) -> Option<&'a Arc<State>> {
        let state = self.transition.before_edit.as_ref()?;
        let latest = self.latest().and_then(|latest| latest.rollout());
        latest
            .is_none_or(|rollout| state.is(&rollout.after))
            .then_some(state)
    }
}

/// An undo is none, since it restores what the pods have.
fn is_stored_edit(record: &Record) -> bool {
    let Some(rollout) = record.rollout() else {
        return false;
    };
    rollout.trigger == Trigger::ConfigEdit && !rollout.has_reached_pods && !record.is_undo()
}

/// Such a change leaves the pods alone.
fn sets_only_strategy(record: &Record) -> bool {
    let changes = &record.spec.changes;
    !changes.is_empty()
        && changes
            .iter()
            .all(|change| change.setting.field() == Field::Strategy)
}
