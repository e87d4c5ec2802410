//! A canary's verdict is evidence. Argo Rollouts or Flagger tries a change, and then promotes or aborts it.
//!
//! Pods may be ready for longer than the soak and still be rejected, so until the promotion they prove nothing.

use jiff::Timestamp;

use super::{Recording, live::Live};
use crate::{
    api::{Doubt, OutcomeResult, Record},
    objects::{Abort, AbortCause, Trial},
    outcome::Evidence,
};

impl Recording<'_> {
    /// How the latest record's change stands, if a controller tries the workload's changes first.
    pub(super) fn trial_of(&self, live: &Live<'_>, record: &Record) -> Option<Trial> {
        match &live.snapshot.workload.progress.staging {
            Some(staging) => Some(staging.trial.clone()),
            None if self.is_flaggers_target() => Some(self.flaggers_trial(live, record)),
            None => None,
        }
    }

    /// Brings the latest record into line with the controller's verdict.
    pub(super) fn hear_verdict(&mut self, trial: &Trial) {
        let Some(record) = self.latest().filter(|latest| !latest.passed_soak()) else {
            return;
        };
        match trial {
            Trial::Aborted(abort) if is_about(abort, &record) => self.note_abort(&record, abort),
            Trial::Promoted => self.note_promotion(&record),
            // This takes the words of an abort off a change that is being tried again.
            Trial::Running => _ = self.conclude(&record, Evidence::Blocked(None)),
            Trial::Aborted(_) => {}
        }
    }

    fn note_abort(&mut self, record: &Record, abort: &Abort) {
        let at = abort.at.unwrap_or(self.now).max(record.spec.changed_at);
        self.conclude_on_withdrawn_pods(record);
        match abort.cause {
            AbortCause::FailedAnalysis => {
                let is_outage = self.is_outage(&self.bystanders_of(record));
                let failed = Evidence::FailedAnalysis {
                    detail: abort.detail.clone(),
                    at,
                    doubt: is_outage.then_some(Doubt::OthersFailed),
                };
                self.conclude(record, failed);
            }
            // The first words stay, since a later leader may find no Event.
            AbortCause::Other if record.spec.outcome.detail.is_none() => {
                self.conclude(record, Evidence::Blocked(Some(abort.detail.clone())));
            }
            AbortCause::Other => {}
        }
        self.count_as_undone(record, at);
        // Its pods are gone, so no healthy one will end their spell of trouble.
        self.memory.spell = None;
    }

    /// An abort takes the pods away as an undo does, and may come before their third crash.
    fn conclude_on_withdrawn_pods(&mut self, record: &Record) {
        let health = std::mem::take(&mut self.memory.pods.last_shown);
        self.conclude(record, Evidence::LastLook(&health));
        if !self.memory.pods.was_ready {
            let given_up = Evidence::GivenUp {
                health: &health,
                patience: self.memory.longest_usual_startup(),
            };
            self.conclude(record, given_up);
        }
    }

    fn count_as_undone(&mut self, record: &Record, at: Timestamp) {
        self.draft.update(&record.name, |spec| {
            if spec.outcome.result == OutcomeResult::Failed {
                spec.outcome.undone_at.get_or_insert(at.into());
            }
        });
    }

    fn note_promotion(&mut self, record: &Record) {
        let was_aborted = record.spec.outcome.undone_at.is_some();
        if record.result() == OutcomeResult::Failed && was_aborted {
            self.reopen(record);
        }
        self.conclude(record, Evidence::Blocked(None));
    }

    /// A retry may pass where the first try failed, with no change to the spec.
    fn reopen(&mut self, failure: &Record) {
        self.conclude(failure, Evidence::Promoted);
        if self.latest_with(OutcomeResult::Pending).is_some() {
            self.draft
                .update(&failure.name, |spec| spec.outcome.undone_at = None);
            self.look_again(self.now);
        }
    }
}

/// An abort stays in the status through a later edit of a ConfigMap. Kubernetes cuts its time to the second.
fn is_about(abort: &Abort, record: &Record) -> bool {
    abort
        .at
        .is_none_or(|at| at.as_second() >= record.spec.changed_at.as_second())
}
