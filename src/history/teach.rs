//! What a success teaches the failures before it: narrower blame, a fix, or that they are cleared.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{Draft, MOST_CHANGES};
use crate::{
    api::{Blame, Change, Cleared, Record, Symptom},
    blame::{Position, blamed, direction, is_named_by_person, is_respelt, net, value_in},
    change::State,
    model::Value,
    time::Saturating,
};

impl Draft {
    /// Applies a success, which has run in `state` from `since` until `now`, to the workload's earlier failures. It may
    /// be called again as the success grows longer, and returns when that would next teach something.
    pub fn teach(
        &mut self,
        success: &Record,
        state: &State,
        since: Timestamp,
        now: Timestamp,
    ) -> Option<Timestamp> {
        if success.has_open_concern() {
            return None;
        }
        let failures: Vec<Arc<Record>> = self
            .records()
            .skip_while(|record| record.spec.changed_at >= success.spec.changed_at)
            .filter(|record| record.went_badly() && record.spec.cleared.is_none())
            .cloned()
            .collect();
        let mut due = Vec::new();
        for failure in failures {
            let suspects = blamed(&failure);
            let is_running =
                |suspect: &&Change| Position::in_state(&failure, suspect, state).is_reached();
            let (running, gone): (Vec<&Change>, Vec<&Change>) =
                suspects.iter().copied().partition(is_running);
            // Healthy pods cannot clear what a person reported.
            if suspects.is_empty()
                || (gone.is_empty() && failure.symptom() == Some(Symptom::Reported))
            {
                continue;
            }
            // A value is acquitted only once it has run for longer than it took to fail.
            let outlasts = since.plus(failure.spec.outcome.failed_after().unwrap_or_default().0);
            if !running.is_empty() && now < outlasts {
                due.push(outlasts);
            } else if gone.is_empty() {
                self.clear(&failure, success, state, now);
            } else {
                self.narrow_blame(&failure, gone, success, state);
            }
        }
        due.into_iter().min()
    }

    /// Every blamed value has run well. Whatever else the workload changed on the way there is the fix.
    fn clear(&mut self, failure: &Record, success: &Record, state: &State, now: Timestamp) {
        let suspects = blamed(failure);
        let mut fix = Vec::new();
        for first in self.first_moves(failure, success) {
            let change = Change {
                to: state.value_of(first).cloned(),
                ..first.clone()
            };
            let is_suspect = suspects.iter().any(|suspect| suspect.same_setting(first));
            if !is_suspect && !net::is_put_back(&change) {
                fix.push(change);
            }
        }
        fix.truncate(MOST_CHANGES / 2);
        let cleared = Cleared {
            at: now,
            record: Some(success.name.clone()),
            reason: None,
            everywhere: fix.is_empty(),
            respelt: suspects
                .iter()
                .any(|suspect| is_respelt(failure, suspect, state)),
            fix,
        };
        self.update(&failure.name, |spec| spec.cleared = Some(Box::new(cleared)));
    }

    /// The earliest change to each setting after the failure, up to the success.
    fn first_moves(&self, failure: &Record, success: &Record) -> Vec<&Change> {
        let between = self
            .rollouts()
            .skip_while(|record| record.spec.changed_at > success.spec.changed_at)
            .take_while(|record| record.spec.changed_at > failure.spec.changed_at);
        let mut earliest = BTreeMap::new();
        for change in between.flat_map(|record| &record.spec.changes) {
            earliest.insert((&change.setting, &change.container, change.item()), change);
        }
        earliest.into_values().collect()
    }

    /// The suspects that are `gone` from the success keep the blame, and those that ran well in it are acquitted.
    fn narrow_blame(
        &mut self,
        failure: &Record,
        mut gone: Vec<&Change>,
        success: &Record,
        state: &State,
    ) {
        let Some(rollout) = success.rollout() else {
            return;
        };
        let was_put_back = |suspect: &&Change| {
            let value = value_in(failure, suspect, state);
            // An amount need only have moved back, and nothing can show where a secret went.
            suspect.began_at(value)
                || direction(suspect).is_some()
                || value.is_some_and(Value::is_masked)
        };
        // What a working fix put back is a likelier cause than what it merely moved on from.
        if rollout.mends.as_deref() == Some(&failure.name) && gone.iter().any(was_put_back) {
            gone.retain(was_put_back);
        }
        if gone.len() < blamed(failure).len() && !is_named_by_person(failure) {
            let settings = gone.into_iter().map(Change::setting_ref).collect();
            let blame = Blame {
                settings,
                by: Some(success.name.clone()),
            };
            self.update(&failure.name, |spec| spec.blame = Some(Box::new(blame)));
        }
    }
}
