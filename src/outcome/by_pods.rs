//! The outcome that the health of its pods gives a change.
//!
//! Stronger evidence replaces weaker: pods outrank an alert or a metric, and a person outranks pods.

use jiff::Timestamp;
use smol_str::format_smolstr;

use super::{Conclusion, Health, OUTAGE_SPREAD, Timing, Trouble};
use crate::{
    api::{Doubt, Outcome, OutcomeResult, Record, Symptom, Trigger},
    time::Saturating,
};

pub fn conclude(record: &Record, health: &Health, timing: Timing, now: Timestamp) -> Conclusion {
    use OutcomeResult::{Failed, Pending, Succeeded};
    let weighing = Weighing {
        record,
        timing,
        now,
    };
    let failed_by_pods = record.has_failed_pods();
    let failed_by_monitoring = matches!(
        record.spec.outcome.symptom,
        Some(Symptom::Alerted | Symptom::Degraded)
    );
    match (record.result(), health) {
        // The record of harm from outside outlasts it, and its recovery has a record of its own.
        _ if record.spec.harm.is_some() && record.trigger() == Some(Trigger::Restarted) => {
            Conclusion::default()
        }
        (Pending, Health::Healthy { since }) => weighing.soak(*since),
        (Pending, Health::Troubled(trouble)) => weighing.fail_once_certain(trouble, None),
        (Succeeded, Health::Troubled(trouble)) => weighing.overturn(trouble),
        (Failed, Health::Troubled(trouble)) if failed_by_monitoring => weighing.overturn(trouble),
        (Failed, Health::Healthy { since }) if failed_by_pods => weighing.recover(*since),
        (Failed, Health::Troubled(trouble)) if failed_by_pods => weighing.revise(trouble),
        _ => Conclusion::default(),
    }
}

/// A record whose pods are being weighed, and when.
struct Weighing<'a> {
    record: &'a Record,
    timing: Timing,
    now: Timestamp,
}

impl Weighing<'_> {
    /// The workload was running before Precedent saw it, so there is no change to judge.
    fn is_found(&self) -> bool {
        self.record.trigger() == Some(Trigger::Found)
    }

    fn is_recent(&self) -> bool {
        self.record.age(self.now) <= self.timing.rollback_window
    }

    fn soak(&self, healthy_since: Timestamp) -> Conclusion {
        let success = Outcome::new(OutcomeResult::Succeeded, self.now);
        if self.is_found() {
            return Conclusion::reached(success);
        }
        Conclusion::at(healthy_since.plus(self.timing.soak), self.now, success)
    }

    fn fail_once_certain(&self, trouble: &Trouble, known_doubt: Option<Doubt>) -> Conclusion {
        let Some(certain_at) = trouble.certain_at else {
            return Conclusion::default();
        };
        let failure = Outcome {
            doubt: trouble.doubt.or(known_doubt),
            ..trouble.outcome(self.now)
        };
        Conclusion::at(certain_at, self.now, failure)
    }

    /// Replaces a success, or a failure that only monitoring showed.
    fn overturn(&self, trouble: &Trouble) -> Conclusion {
        let is_stronger = if self.record.passed_soak() {
            trouble.overturns()
        } else {
            trouble.symptom.is_from_containers()
        };
        let is_change = !self.is_found() && self.record.trigger() != Some(Trigger::Restarted);
        if is_stronger && self.is_recent() && is_change {
            return self.fail_once_certain(trouble, None);
        }
        Conclusion::default()
    }

    /// A change has recovered unaided once it has run for longer than it took to fail.
    fn recover(&self, healthy_since: Timestamp) -> Conclusion {
        let known = &self.record.spec.outcome;
        let since = healthy_since.max(known.at.unwrap_or(healthy_since));
        // How long it ran before an outage struck says nothing of the change.
        let lasted = known
            .failed_after()
            .filter(|_| !known.doubt.is_some_and(Doubt::is_outage));
        let needed = self.timing.soak.max(lasted.unwrap_or_default().0);
        let detail = format_smolstr!("Recovered unaided after it {}.", self.record.past_tense());
        let success = Outcome {
            detail: Some(detail.into()),
            ..Outcome::new(OutcomeResult::Succeeded, self.now)
        };
        Conclusion::at(since.plus(needed), self.now, success)
    }

    /// Gives a failure a more telling symptom, or a doubt that has only just come to light.
    fn revise(&self, trouble: &Trouble) -> Conclusion {
        let known = &self.record.spec.outcome;
        if self.is_recent() && says_more(trouble, known) {
            let outage = known.doubt.filter(|doubt| doubt.is_outage());
            return self.fail_once_certain(trouble, outage);
        }
        let has_outside_cause = trouble
            .doubt
            .is_some_and(|doubt| doubt.is_outage() || doubt == Doubt::NodeFailed);
        if has_outside_cause && known.doubt.is_none() && self.record.age(self.now) <= OUTAGE_SPREAD
        {
            return Conclusion::reached(Outcome {
                doubt: trouble.doubt,
                ..known.clone()
            });
        }
        Conclusion::default()
    }
}

/// Whether the pods have since got further and failed there, or have failed more widely.
fn says_more(trouble: &Trouble, known: &Outcome) -> bool {
    // A node that has recovered says nothing of the pods that are still backing off on it.
    if known.doubt == Some(Doubt::NodeFailed) && trouble.spread.nodes.len() < 2 {
        return false;
    }
    Stage::of(Some(trouble.symptom), trouble.doubt) > Stage::of(known.symptom, known.doubt)
}

/// How far pods got before they failed. A later stage says more about the change.
#[derive(PartialEq, PartialOrd)]
enum Stage {
    Unexplained,
    NotStarted,
    /// A container that is about to crash is not ready either.
    NotReady,
    Ran,
}

impl Stage {
    fn of(symptom: Option<Symptom>, doubt: Option<Doubt>) -> Self {
        use Doubt::{FewPodsFailed, InitContainerFailed, NeverStarted, NodeFailed, UnknownCause};
        match (symptom, doubt) {
            (
                _,
                Some(
                    NeverStarted | UnknownCause | NodeFailed | FewPodsFailed | InitContainerFailed,
                ),
            ) => Self::Unexplained,
            (Some(Symptom::QuotaExceeded | Symptom::Unschedulable | Symptom::ImagePull), _)
            | (_, Some(Doubt::MissingSecret | Doubt::MissingObject)) => Self::NotStarted,
            (Some(Symptom::NotReady), _) => Self::NotReady,
            _ => Self::Ran,
        }
    }
}
