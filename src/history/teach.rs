//! What a success teaches the failures before it: narrower blame, a fix, or that they are cleared.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{Draft, Position, begin::MOST_CHANGES, blamed, direction, is_respelt};
use crate::{
    api::{Blame, Change, Cleared, OutcomeResult, Reading, Record, SettingRef, Symptom},
    change::State,
    redact::is_masked,
    settings::same_value,
    time::Saturating,
};

impl Draft {
    /// Applies a success, which has run in `state` until `now`, to the workload's earlier failures. It may be called
    /// again as the success grows longer, and returns when that would next clear something.
    pub fn teach(
        &mut self,
        success: &Record,
        state: &State,
        since: Timestamp,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let earlier = self
            .records()
            .skip_while(|it| it.spec.changed_at >= success.spec.changed_at);
        let is_open = |it: &&Arc<Record>| {
            matches!(
                it.result(),
                OutcomeResult::Failed | OutcomeResult::RolledBack
            ) && it.spec.cleared.is_none()
        };
        let mut next = None;
        for failure in earlier.filter(is_open).cloned().collect::<Vec<_>>() {
            let suspects = blamed(&failure);
            let (running, gone): (Vec<_>, Vec<_>) = suspects
                .iter()
                .partition(|it| Position::in_state(&failure, it, state).is_reached());
            let outlasts = since.plus(failure.spec.outcome.failed_after.unwrap_or_default().0);
            if suspects.is_empty()
                || (gone.is_empty() && failure.symptom() == Some(Symptom::Reported))
            {
                continue;
            }
            if !running.is_empty() && now < outlasts {
                next = Some(next.map_or(outlasts, |next: Timestamp| next.min(outlasts)));
            } else if gone.is_empty() {
                let cleared = self.clearing(&failure, success, state, now);
                self.update(&failure.name, |spec| spec.cleared = Some(Box::new(cleared)));
            } else if let Some(blame) = narrower_blame(&failure, gone, success, state)
                .filter(|it| it.settings.len() < suspects.len())
                && failure
                    .spec
                    .blame
                    .as_ref()
                    .is_none_or(|known| known.by.is_some())
            {
                self.update(&failure.name, |spec| spec.blame = Some(Box::new(blame)));
            }
        }
        next
    }

    /// Rule 3: whatever else the workload changed between the failure and the success is the fix.
    fn clearing(
        &self,
        failure: &Record,
        success: &Record,
        state: &State,
        now: Timestamp,
    ) -> Cleared {
        let between = self
            .rollouts()
            .skip_while(|it| it.spec.changed_at > success.spec.changed_at);
        let mut first_moves: BTreeMap<_, &Change> = BTreeMap::new();
        for change in between
            .take_while(|it| it.spec.changed_at > failure.spec.changed_at)
            .flat_map(|it| &it.spec.changes)
        {
            first_moves.insert((&change.setting, &change.container, change.item()), change);
        }
        let suspects = blamed(failure);
        let fix: Vec<Change> = (first_moves.into_values())
            .filter(|change| !suspects.iter().any(|suspect| suspect.same_setting(change)))
            .map(|change| Change {
                to: state.value_of(change).map(Into::into),
                ..change.clone()
            })
            .filter(|change| {
                !same_value(
                    &change.setting,
                    change.from.as_deref(),
                    change.to.as_deref(),
                )
            })
            .take(MOST_CHANGES / 2)
            .collect();
        let respelt = suspects
            .iter()
            .any(|suspect| is_respelt(failure, suspect, state));
        Cleared {
            at: now,
            record: Some(success.name.clone()),
            reason: None,
            everywhere: fix.is_empty(),
            respelt,
            fix,
        }
    }
}

/// The parts that ran well are acquitted. Of the rest, those that a working fix put back are the likelier.
fn narrower_blame(
    failure: &Record,
    mut gone: Vec<&Change>,
    success: &Record,
    state: &State,
) -> Option<Blame> {
    let was_put_back = |change: &&Change| {
        let value = state
            .as_read(failure.reading().unwrap_or(Reading::CURRENT))
            .value_of(change);
        // Nothing can show where a secret went, so none is acquitted.
        same_value(&change.setting, change.from.as_deref(), value)
            || direction(change).is_some()
            || value.is_some_and(is_masked)
    };
    let is_fix = success.rollout()?.mends.as_ref() == Some(&failure.name);
    if is_fix && gone.iter().any(was_put_back) {
        gone.retain(was_put_back);
    }
    let named = |change: &Change| SettingRef {
        setting: change.setting.clone(),
        container: change.container.clone(),
    };
    Some(Blame {
        settings: gone.into_iter().map(named).collect(),
        by: Some(success.name.clone()),
    })
}
