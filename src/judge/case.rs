//! One workload's change, and all that it is judged by.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{
    api::{Change, Fingerprint, OutcomeResult, Record, Rollout, Trigger},
    blame::{PastState, RECENT, Success, net},
    change::{Bundle, Transition},
    history::{History, Relation, citable},
};

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub transition: &'a Transition,
    pub history: &'a History,
    /// The edits that it comes with, and the live objects, where it is proposed and not yet made.
    pub bundle: Option<&'a Bundle<'a>>,
    pub now: Timestamp,
}

impl<'a> Case<'a> {
    /// The workload's recent rollouts, newest first.
    pub fn rollouts(self) -> impl Iterator<Item = &'a Arc<Record>> + Clone {
        self.history.rollouts(&self.transition.target).take(RECENT)
    }

    pub fn latest(self) -> Option<&'a Arc<Record>> {
        self.history.latest(&self.transition.target)
    }

    /// The states that ran well on the workload, newest first.
    pub fn successes(self) -> Vec<Success<'a>> {
        self.history.successes(&self.transition.target)
    }

    pub fn has_open_failure(self) -> bool {
        self.history.open_failure(&self.transition.target).is_some()
    }

    pub fn relation(self, record: &Record) -> Relation {
        History::relation(&self.transition.target, &self.transition.identity, record)
    }

    /// A state that one of the workload's records remembers.
    pub fn past(self, state: &'a Fingerprint) -> PastState<'a> {
        PastState::new(state, self.transition.before.as_deref(), self.rollouts())
    }

    /// Whether the change ends in exactly this state.
    pub fn ends_in(self, state: &'a Fingerprint) -> bool {
        self.past(state).is(&self.transition.after)
    }

    /// Whether the change ends in the state that this record's own change made.
    pub fn ends_in_state_of(self, record: &'a Record) -> bool {
        record
            .rollout()
            .is_some_and(|rollout| self.ends_in(&rollout.after))
    }

    /// Whether each object that the change edits goes back to its part of this state.
    pub fn returns_to(self, state: &'a Fingerprint) -> bool {
        let Transition { after, changes, .. } = self.transition;
        self.past(state).is_returned_to(after, changes)
    }

    /// Whether the workload has failed, and has not yet been put back or mended.
    pub fn is_failing(self) -> bool {
        if self.transition.is_failing {
            return true;
        }
        let Some(latest) = self.latest() else {
            return false;
        };
        match latest.result() {
            OutcomeResult::Failed => true,
            // An attempt to mend is still part of the failure, unless it went back to where things were well.
            OutcomeResult::Pending => {
                latest.rollout().is_some_and(Rollout::is_attempt_to_mend)
                    && !self.went_back(latest)
                    && !self.was_aborted_before(latest)
            }
            _ => false,
        }
    }

    /// Whether a canary's controller had already taken the last failure out of service when this attempt began.
    fn was_aborted_before(self, attempt: &Record) -> bool {
        let failure = self.rollouts().find(|record| record.symptom().is_some());
        let undone_at = failure.and_then(|failure| failure.spec.outcome.undone_at());
        let is_by_change = |at| self.rollouts().any(|record| record.spec.changed_at == at);
        undone_at.is_some_and(|at| at < attempt.spec.changed_at && !is_by_change(at))
    }

    /// How the setting has moved since the workload last ran well, if its live value has not run well.
    pub fn untested_change(self, change: &Change) -> Option<Change> {
        let latest = self.latest()?;
        if latest.ran_well() || latest.is_undo() || latest.trigger() == Some(Trigger::Created) {
            return None;
        }
        let mut untested = net::changes(&citable(latest)).into_iter();
        untested.find(|untested| untested.same_setting(change))
    }

    fn went_back(self, attempt: &Record) -> bool {
        let reached = attempt.rollout().map(|rollout| rollout.after.settings);
        net::is_back_where_it_ran(attempt)
            || self
                .successes()
                .iter()
                .any(|success| Some(success.state.settings) == reached)
    }
}
