//! Changes with no pods to watch: a replayed history states their outcomes, or leaves later changes to show them.

use std::sync::Arc;

use jiff::Timestamp;

use super::Recording;
use crate::{
    api::{Outcome, OutcomeResult, Record, Usage},
    change::{State, Transition},
    history::KnownBy,
    outcome::Evidence,
    time::Saturating,
};

impl Recording<'_> {
    pub(super) fn replayed(
        &mut self,
        transition: &Transition,
        outcome: Option<Outcome>,
        usage: Option<&Usage>,
    ) {
        let unstated = self.memory.unstated.clone();
        let known_by = |record: &Record| {
            if unstated.iter().any(|(name, _)| *name == record.name) {
                KnownBy::LaterChanges
            } else if record.result() == OutcomeResult::Pending {
                KnownBy::Pods { ran: false }
            } else {
                KnownBy::Statement
            }
        };
        let context = self.context(self.now, &known_by);
        let begun = self.draft.begin(transition, context);
        self.draft.settle(context);

        if let Some(outcome) = outcome {
            let result = outcome.result;
            if let Some(record) = begun.or_else(|| self.record_for_restart(transition, result)) {
                self.conclude(&record, Evidence::Stated(outcome));
                self.draft.settle(context);
                if result == OutcomeResult::Succeeded {
                    self.draft
                        .teach(&record, &transition.after, self.now, self.now);
                }
            }
        } else {
            if let Some(record) = begun {
                self.memory
                    .unstated
                    .push((record.name.clone(), transition.after.clone()));
            }
            self.conclude_unstated();
        }
        if let Some(usage) = usage {
            self.record_stated_usage(&transition.after, usage);
        }
    }

    /// The record that takes the outcome of a step which changes no setting: that of the edit which the new pods pick
    /// up, or else a new one if they failed.
    fn record_for_restart(
        &mut self,
        transition: &Transition,
        result: OutcomeResult,
    ) -> Option<Arc<Record>> {
        if !transition.changes_template() && !transition.only_respells() {
            return None;
        }
        let latest = self.latest()?;
        if latest.result() == OutcomeResult::Pending {
            Some(latest)
        } else if result == OutcomeResult::Failed {
            self.draft
                .relapse(transition, self.world.history.scopes(), self.now)
        } else {
            None
        }
    }

    /// A history states one usage for all of a workload's containers.
    fn record_stated_usage(&mut self, state: &State, usage: &Usage) {
        let Some(latest) = self.latest() else { return };
        let each = state.containers.iter().map(|(name, _)| Usage {
            container: name.clone(),
            ..usage.clone()
        });
        self.draft
            .update(&latest.name, |spec| spec.usage = each.collect());
    }

    /// A change with no stated outcome has succeeded once it has stood for the whole rollback window.
    pub(super) fn conclude_unstated(&mut self) {
        for (name, state) in std::mem::take(&mut self.memory.unstated) {
            let Some(record) = self.draft.get(&name).cloned() else {
                continue;
            };
            let due = record
                .spec
                .changed_at
                .plus(self.recorder.timing.rollback_window);
            if self.now <= due {
                self.memory.unstated.push((name, state));
                self.look_again(due);
            } else if record.result() == OutcomeResult::Pending {
                self.presume_success(&record, &state, due);
            }
        }
    }

    fn presume_success(&mut self, record: &Record, state: &State, at: Timestamp) {
        self.draft.conclude(&record.name, Evidence::RanWell, at);
        if let Some(success) = self.draft.get(&record.name).cloned() {
            self.draft.note_attempt(&success);
        }
        self.draft.teach(record, state, record.spec.changed_at, at);
    }
}
