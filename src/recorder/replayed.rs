//! Changes with no pods to watch: a replayed history states their outcomes, or leaves later changes to show them.

use jiff::Timestamp;

use super::Recording;
use crate::{
    api::{Outcome, OutcomeResult, Record, Usage},
    change::Transition,
    history::KnownBy,
    outcome::Evidence,
    time::Saturating,
};

impl Recording<'_> {
    pub(super) fn told(&mut self, transition: &Transition, outcome: Option<Outcome>) {
        let unstated = self.step.memory.unstated.clone();
        let known_by = |record: &Record| match record.result() {
            _ if unstated.iter().any(|(name, _)| *name == record.name) => KnownBy::LaterChanges,
            OutcomeResult::Pending => KnownBy::Pods { ran: false },
            _ => KnownBy::Statement,
        };
        let circumstances = self.circumstances(self.now, &known_by);
        let begun = self.draft.begin(transition, circumstances);
        self.draft.settle(circumstances);
        let Some(outcome) = outcome else {
            self.step
                .memory
                .unstated
                .extend(begun.map(|record| (record.name.clone(), transition.after.clone())));
            return self.outlast_window();
        };
        // A step that changes no setting gives the outcome of the edit that its pods pick up, or else of itself.
        let record = begun.or_else(|| match self.latest()? {
            _ if !transition.replaces_pods && !transition.only_respells() => None,
            latest if latest.result() == OutcomeResult::Pending => Some(latest),
            _ if outcome.result == OutcomeResult::Failed => {
                self.draft
                    .relapse(transition, circumstances.scopes, self.now)
            }
            _ => None,
        });
        let Some(record) = record else { return };
        let has_succeeded = outcome.result == OutcomeResult::Succeeded;
        self.draft
            .conclude(&record.name, Evidence::Stated(outcome), self.now);
        self.draft.settle(circumstances);
        if has_succeeded {
            self.draft
                .teach(&record, &transition.after, self.now, self.now);
        }
    }

    pub(super) fn told_usage(&mut self, transition: &Transition, usage: Option<&Usage>) {
        let Some((usage, latest)) = usage.zip(self.latest()) else {
            return;
        };
        let each = transition.after.containers.iter().map(|(name, _)| Usage {
            container: name.clone(),
            ..usage.clone()
        });
        self.draft
            .update(&latest.name, |spec| spec.usage = each.collect());
    }

    /// A change that has stood for the whole rollback window has succeeded.
    pub(super) fn outlast_window(&mut self) {
        let window = self.recorder.timing.rollback_window;
        for (name, state) in std::mem::take(&mut self.step.memory.unstated) {
            let Some(record) = self.draft.get(&name).cloned() else {
                continue;
            };
            let due: Timestamp = record.spec.changed_at.plus(window);
            if self.now <= due {
                self.step.memory.unstated.push((name, state));
                self.look_again(due);
            } else if record.result() == OutcomeResult::Pending {
                self.draft.conclude(&name, Evidence::RanWell, due);
                self.draft
                    .get(&name)
                    .cloned()
                    .into_iter()
                    .for_each(|it| self.draft.note_attempt(&it));
                self.draft
                    .teach(&record, &state, record.spec.changed_at, due);
            }
        }
    }
}
