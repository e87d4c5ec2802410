//! An outcome, and what it teaches the failures before it: narrower blame, a fix, or that they are cleared.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{History, Position, RECENT, begin::MOST_CHANGES, blamed, direction, summarise};
use crate::{
    api::{Blame, Change, Cleared, Doubt, Outcome, OutcomeResult, Record, SettingRef, Symptom},
    change::{State, same_value, secret::REDACTED},
};

impl History {
    /// Sets or revises a record's outcome. A success teaches nothing until [`History::teach`] is given its state.
    pub fn conclude(&mut self, record: &Record, outcome: Outcome) {
        let Some(record) = self.get(&record.namespace, &record.name).cloned() else { return };
        let has_failed = outcome.result == OutcomeResult::Failed;
        self.update(&record, |spec| {
            spec.outcome = Outcome { undone_at: spec.outcome.undone_at, ..outcome };
            // Earlier changes that met their first pods in this rollout share its blame.
            let untested = spec.rollout.as_mut().filter(|_| has_failed).map(|it| std::mem::take(&mut it.untested));
            if let Some(untested) = untested.filter(|untested| !untested.is_empty()) {
                spec.changes.extend(untested);
                spec.truncated |= spec.changes.len() > MOST_CHANGES;
                spec.changes.truncate(MOST_CHANGES);
                spec.summary = Some(summarise(&spec.changes));
            }
        });
        if has_failed {
            self.withdraw(&record);
            self.doubt_if_rollback_failed(&record);
        }
        self.note_attempt(&record);
    }

    /// What a success taught no longer stands once it has turned out to be a failure.
    fn withdraw(&mut self, success: &Record) {
        let name = Some(&success.name);
        let taught = |it: &&Arc<Record>| it.spec.blame.is_some() || it.spec.cleared.is_some();
        for failure in
            self.timeline(&success.target()).iter().rev().take(2 * RECENT).filter(taught).cloned().collect::<Vec<_>>()
        {
            self.update(&failure, |spec| {
                spec.blame.take_if(|blame| blame.by.as_ref() == name);
                spec.cleared.take_if(|cleared| cleared.record.as_ref() == name);
            });
        }
    }

    /// `attempt` is the record as it was before it failed.
    fn doubt_if_rollback_failed(&mut self, attempt: &Record) {
        let mended =
            attempt.rollout().and_then(|rollout| self.get(&attempt.namespace, rollout.mends.as_ref()?)).cloned();
        let Some(failure) = mended.filter(|failure| failure.spec.outcome.undone_at == Some(attempt.spec.changed_at))
        else {
            return;
        };
        if attempt.result() == OutcomeResult::Pending {
            self.update(&failure, |spec| {
                spec.outcome.doubt = Some(Doubt::RollbackFailed);
                spec.fixes.retain(|fix| fix.record.is_none());
            });
        }
    }

    /// Applies a success, which has run in `state` until `now`, to the workload's earlier failures. It may be called
    /// again as the success grows longer, and returns when that would next clear something.
    pub fn teach(&mut self, success: &Record, state: &State, since: Timestamp, now: Timestamp) -> Option<Timestamp> {
        let timeline = self.timeline(&success.target());
        let earlier = timeline[..timeline.partition_point(|it| it.spec.changed_at < success.spec.changed_at)]
            .iter()
            .rev()
            .take(2 * RECENT);
        let is_open = |it: &&Arc<Record>| {
            matches!(it.result(), OutcomeResult::Failed | OutcomeResult::RolledBack) && it.spec.cleared.is_none()
        };
        let mut next = None;
        for failure in earlier.filter(is_open).cloned().collect::<Vec<_>>() {
            let suspects = blamed(&failure);
            let (running, gone): (Vec<_>, Vec<_>) =
                suspects.iter().partition(|it| Position::in_state(&failure, it, state).is_reached());
            let outlasts = since + failure.spec.outcome.failed_after.unwrap_or_default().0;
            if suspects.is_empty() || (gone.is_empty() && failure.symptom() == Some(Symptom::Reported)) {
                continue;
            }
            if !running.is_empty() && now < outlasts {
                next = Some(next.map_or(outlasts, |next: Timestamp| next.min(outlasts)));
            } else if gone.is_empty() {
                let cleared = self.clearing(&failure, success, state, now);
                self.update(&failure, |spec| spec.cleared = Some(Box::new(cleared)));
            } else if let Some(blame) =
                narrower_blame(&failure, gone, success, state).filter(|it| it.settings.len() < suspects.len())
            {
                self.update(&failure, |spec| spec.blame = Some(Box::new(blame)));
            }
        }
        next
    }

    /// Rule 3: whatever else the workload changed between the failure and the success is the fix.
    fn clearing(&self, failure: &Record, success: &Record, state: &State, now: Timestamp) -> Cleared {
        let between = self.rollouts(&success.target()).skip_while(|it| it.spec.changed_at > success.spec.changed_at);
        let mut first_moves: BTreeMap<_, &Change> = BTreeMap::new();
        for change in
            between.take_while(|it| it.spec.changed_at > failure.spec.changed_at).flat_map(|it| &it.spec.changes)
        {
            first_moves.insert((&change.setting, &change.container), change);
        }
        let suspects = blamed(failure);
        let fix: Vec<Change> = (first_moves.into_values())
            .filter(|change| !suspects.iter().any(|suspect| suspect.same_setting(change)))
            .map(|change| Change { to: state.value_of(change).map(Into::into), ..change.clone() })
            .filter(|change| !same_value(&change.setting, change.from.as_deref(), change.to.as_deref()))
            .take(MOST_CHANGES / 2)
            .collect();
        Cleared { at: now, record: Some(success.name.clone()), reason: None, everywhere: fix.is_empty(), fix }
    }
}

/// The parts that ran well are acquitted. Of the rest, those that a working fix put back are the likelier.
fn narrower_blame(failure: &Record, mut gone: Vec<&Change>, success: &Record, state: &State) -> Option<Blame> {
    let was_put_back = |change: &&Change| {
        let value = state.value_of(change);
        // Nothing can show where a secret went, so none is acquitted.
        same_value(&change.setting, change.from.as_deref(), value)
            || direction(change).is_some()
            || value == Some(REDACTED)
    };
    let is_fix = success.rollout()?.mends.as_ref() == Some(&failure.name);
    if is_fix && gone.iter().any(was_put_back) {
        gone.retain(was_put_back);
    }
    let named = |change: &Change| SettingRef { setting: change.setting.clone(), container: change.container.clone() };
    Some(Blame { settings: gone.into_iter().map(named).collect(), by: Some(success.name.clone()) })
}
