//! A failure keeps what its workload depends on, and was failing or had changed at the time.

use jiff::{SignedDuration, Timestamp};

use super::{
    Recording,
    causes::{HARM_WINDOW, SLACK},
};
use crate::{
    api::{Circumstance, Record, Symptom, Text, Trigger, Was},
    neighbours::{NearbyChange, Neighbours},
    time::Saturating,
};

/// A dependency may be seen to be failing a little after the workload is.
const NOTED_FOR: SignedDuration = SignedDuration::from_mins(2);
const MOST_CIRCUMSTANCES: usize = 12;

impl Recording<'_> {
    /// Adds to those of the named record, if it has only just failed.
    pub(super) fn note_circumstances(&mut self, name: &Text) {
        let Some(failure) = self.draft.get(name).cloned() else {
            return;
        };
        let spec = &failure.spec;
        let may_be_explained = failure
            .symptom()
            .is_some_and(Symptom::may_come_from_dependency);
        if !may_be_explained || spec.changes.is_empty() || failure.age(self.now) > NOTED_FOR {
            return;
        }
        let down = self.dependencies_down().into_iter();
        let down = down.map(|(dependency, _)| dependency);
        let failing = down
            .chain(self.dependencies_stopped())
            .map(|dependency| Circumstance {
                dependency,
                was: Was::Failing,
                record: None,
                settings: None,
            });
        let mut all = spec.circumstances.to_vec();
        for new in failing.chain(self.changes_before(&failure)) {
            if !all.contains(&new) && all.len() < MOST_CIRCUMSTANCES {
                all.push(new);
            }
        }
        self.draft
            .update(name, |spec| spec.circumstances = all.into());
    }

    /// A dependency's change explains nothing once it is undone, and the pods have started again and still crashed.
    pub(super) fn rule_out_circumstances(&mut self, name: &Text) {
        let Some(failure) = self.draft.get(name) else {
            return;
        };
        let is_ruled_out = |circumstance: &Circumstance| {
            let latest = self.world.history.changes(&circumstance.dependency).next();
            latest.is_some_and(|latest| {
                let undoes = latest.rollout().and_then(|rollout| rollout.undoes.as_ref());
                undoes.is_some_and(|undone| circumstance.record.as_ref() == Some(undone.text()))
                    && self.has_crashed_in_spite_of(latest)
            })
        };
        if failure.spec.circumstances.iter().any(is_ruled_out) {
            let mut left = failure.spec.circumstances.to_vec();
            left.retain(|circumstance| !is_ruled_out(circumstance));
            self.draft
                .update(name, |spec| spec.circumstances = left.into());
        }
    }

    /// Newest first.
    fn changes_before(&self, failure: &Record) -> Vec<Circumstance> {
        let began = failure.spec.changed_at;
        let onset = self
            .onset()
            .min(failure.spec.outcome.at.unwrap_or(self.now));
        // Metrics and alerts show trouble only a while after it began, which may have been with the change itself.
        let recent_since = if failure.has_failed_pods() {
            onset.minus(HARM_WINDOW)
        } else {
            onset.min(began).minus(HARM_WINDOW)
        };
        let untried_since = self.last_good_start(began);
        let neighbours = Neighbours::of(self.world);
        let mut changes = neighbours.changes_around(self.target, recent_since.min(untried_since));
        changes.sort_by_key(|change| std::cmp::Reverse(change.record.spec.changed_at));

        let mut circumstances = Vec::new();
        let mut settled = Vec::new();
        for NearbyChange { record, link } in changes {
            let at = record.spec.changed_at;
            let has_started_well =
                record.trigger() == Some(Trigger::Created) && record.passed_soak();
            if at > onset.plus(SLACK) || has_started_well || settled.contains(&link.target) {
                continue;
            }
            // The workload never met the states that a dependency had left by the time of its own change.
            if at <= began {
                settled.push(link.target.clone());
            }
            circumstances.push(Circumstance {
                dependency: link.target,
                was: if at >= recent_since {
                    Was::Changed
                } else {
                    Was::ChangedEarlier
                },
                record: Some(record.name.clone()),
                settings: record.rollout().map(|rollout| rollout.after.settings),
            });
        }
        circumstances
    }

    /// When the workload's pods last started well, no further back than the rollback window.
    fn last_good_start(&self, changed_at: Timestamp) -> Timestamp {
        let mut rollouts = self.draft.rollouts();
        let last_success = rollouts.find(|record| record.passed_soak());
        let known = last_success.map(|record| record.spec.changed_at);
        let earliest = changed_at.minus(self.recorder.timing.rollback_window);
        let started = known.max(self.memory.started_well_at).unwrap_or(changed_at);
        started.max(earliest)
    }
}
