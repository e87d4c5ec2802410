//! Evidence, and the outcome that it gives a change. Every outcome is reached through [`decide`].
//!
//! ```text
//! Pod --symptoms--> Trouble --+
//!                             +--> Health --+
//! all pods, or Jobs ----------+             +--> Evidence --decide--> Outcome
//! metrics, alerts, people ------------------+
//! ```

mod by_metrics;
mod by_pods;
mod cause;
mod container;
mod health;
mod jobs;
mod last_words;
pub mod log;
mod log_tail;
mod observation;
mod pod;
pub mod signal;
mod symptoms;
mod trouble;

pub use health::Health;
use jiff::{SignedDuration, Timestamp};
pub use jobs::Job;
pub use last_words::{error_lines, last_words, was_turned_away};
pub use log_tail::LogTail;
pub use observation::Observation;
pub use pod::{Exits, Pod};
use smol_str::format_smolstr;
pub use trouble::Trouble;

use crate::api::{Concern, Doubt, Elapsed, Outcome, OutcomeResult, Record, Symptom, Text};

/// Workloads that fall into trouble this close together share a cause.
pub const OUTAGE_SPREAD: SignedDuration = SignedDuration::from_mins(10);
/// Whoever undoes a change sooner may only be impatient.
const LEAST_WAIT: SignedDuration = SignedDuration::from_mins(3);

#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// How long pods must stay healthy.
    pub soak: SignedDuration,
    /// How long a success may still turn out to be a rollback or a crash.
    pub rollback_window: SignedDuration,
}

#[derive(Clone, Debug)]
pub enum Evidence<'a> {
    /// How its pods are now.
    Pods(&'a Health, Timing),
    /// How its pods were when it was replaced or deleted.
    LastLook(&'a Health),
    /// It was undone, none of its pods had become ready, and they may take this long.
    GivenUp {
        health: &'a Health,
        patience: SignedDuration,
    },
    /// Its rollout cannot go on until someone does this.
    Blocked(Option<Text>),
    /// Its pods have passed their soak, and this is what Prometheus showed meanwhile.
    Metrics(&'a signal::Measurement, SignedDuration),
    /// Argo Rollouts or Flagger aborted it at this time, on what an analysis measured.
    FailedAnalysis {
        detail: Text,
        at: Timestamp,
        doubt: Option<Doubt>,
    },
    /// It has been promoted, so what an earlier try of it showed no longer stands.
    Promoted,
    /// An alert began while it was in effect.
    Alert {
        detail: Text,
        after: SignedDuration,
        doubt: Option<Doubt>,
    },
    /// Its undo alone ended this harm. With `None`, there is no such harm after all.
    Confirmed(Option<&'a Concern>),
    /// A person says that it failed.
    Reported,
    /// A person says that it ran well, or something else does that stands in for its pods.
    RanWell,
    /// A replayed history says so.
    Stated(Outcome),
    Undone,
    Replaced,
}

#[derive(Debug, Default, PartialEq)]
pub struct Conclusion {
    pub outcome: Option<Outcome>,
    /// When time alone could change the answer.
    pub recheck: Option<Timestamp>,
}

impl Conclusion {
    fn reached(outcome: Outcome) -> Self {
        Self {
            outcome: Some(outcome),
            recheck: None,
        }
    }

    /// The outcome once it is `due`, and until then the time to look again.
    fn at(due: Timestamp, now: Timestamp, outcome: Outcome) -> Self {
        if now >= due {
            return Self::reached(outcome);
        }
        Self {
            outcome: None,
            recheck: Some(due),
        }
    }
}

/// The outcome that `evidence` gives a record, if it is a new one.
pub fn decide(record: &Record, evidence: Evidence<'_>, now: Timestamp) -> Conclusion {
    let mut conclusion = weigh(record, evidence, now);
    if let Some(outcome) = &mut conclusion.outcome {
        carry_over(record, outcome);
    }
    conclusion
}

fn weigh(record: &Record, evidence: Evidence<'_>, now: Timestamp) -> Conclusion {
    use OutcomeResult::{Failed, Pending, RolledBack, Succeeded, Superseded};
    let known = &record.spec.outcome;
    let outcome = match (evidence, record.result()) {
        (Evidence::Pods(health, timing), _) => {
            return by_pods::conclude(record, health, timing, now);
        }
        // Whoever replaces a change whose pods are visibly failing has seen it fail, even before the third crash.
        (Evidence::LastLook(Health::Troubled(trouble)), Pending) if trouble.is_evident => {
            trouble.outcome(now)
        }
        (
            Evidence::GivenUp {
                health: Health::Troubled(trouble),
                patience,
            },
            Pending,
        ) if had_time_to_start(trouble, patience, now) => never_ready(trouble, now),
        (Evidence::Metrics(measurement, soak), Pending) => {
            by_metrics::outcome(measurement, soak, now)
        }
        (Evidence::FailedAnalysis { detail, at, doubt }, Pending) => {
            let after = at.duration_since(record.spec.changed_at);
            Outcome {
                detail: Some(detail.into()),
                failed_after: Some(Elapsed::whole_seconds(after).into()),
                doubt,
                ..failure(Symptom::Degraded, now)
            }
        }
        (Evidence::Promoted, Failed)
            if record.has_failed_pods() || known.symptom == Some(Symptom::Degraded) =>
        {
            Outcome::default()
        }
        (Evidence::Blocked(detail), Pending) => Outcome {
            detail: detail.map(Into::into),
            ..known.clone()
        },
        (
            Evidence::Alert {
                detail,
                after,
                doubt,
            },
            result,
        ) if result != Failed => Outcome {
            detail: Some(detail.into()),
            failed_after: Some(Elapsed::whole_seconds(after).into()),
            doubt,
            ..failure(Symptom::Alerted, now)
        },
        (Evidence::Confirmed(Some(concern)), RolledBack) => by_concern(record, concern, now),
        (Evidence::Confirmed(None), Failed) if known.symptom == Some(Symptom::BrokeDependent) => {
            Outcome::new(RolledBack, known.undone_at().unwrap_or(now))
        }
        (Evidence::Reported, _) => reported(record, now),
        (Evidence::RanWell, result) if result != Failed => Outcome::new(Succeeded, now),
        (Evidence::Stated(outcome), _) => outcome,
        (Evidence::Undone, Pending | Succeeded | Superseded) if !record.is_undo() => {
            Outcome::new(RolledBack, now)
        }
        (Evidence::Replaced, Pending) => Outcome::new(Superseded, now),
        _ => return Conclusion::default(),
    };
    Conclusion::reached(outcome)
}

fn failure(symptom: Symptom, now: Timestamp) -> Outcome {
    Outcome {
        symptom: Some(symptom),
        ..Outcome::new(OutcomeResult::Failed, now)
    }
}

fn by_concern(record: &Record, concern: &Concern, now: Timestamp) -> Outcome {
    let after = concern.since.duration_since(record.spec.changed_at);
    Outcome {
        detail: Some(format_smolstr!("{}.", concern.sentence(&record.namespace)).into()),
        failed_after: Some(Elapsed::whole_seconds(after).into()),
        ..failure(concern.as_symptom(), now)
    }
}

/// Whether a container has been running, and not ready, for longer than it may take to start.
fn had_time_to_start(trouble: &Trouble, patience: SignedDuration, now: Timestamp) -> bool {
    let long_enough = LEAST_WAIT.max(patience);
    trouble.symptom == Symptom::NotReady
        && trouble.is_running
        && now.duration_since(trouble.since) >= long_enough
}

fn never_ready(trouble: &Trouble, now: Timestamp) -> Outcome {
    let waited = Elapsed(now.duration_since(trouble.since)).roughly();
    let detail =
        format_smolstr!("None of its pods had become ready when it was undone after {waited}.");
    Outcome {
        detail: Some(detail.into()),
        ..trouble.outcome(now)
    }
}

/// A person's word replaces the symptom, and keeps what was seen.
fn reported(record: &Record, now: Timestamp) -> Outcome {
    let known = &record.spec.outcome;
    let had_failed = record.result() == OutcomeResult::Failed;
    Outcome {
        detail: if had_failed {
            known.detail.clone()
        } else {
            None
        },
        logs: known.logs.clone(),
        signal: known.signal.clone(),
        ..failure(Symptom::Reported, now)
    }
}

/// Gives a new outcome what stays true of the record, whatever the evidence.
fn carry_over(record: &Record, outcome: &mut Outcome) {
    let known = &record.spec.outcome;
    let soaked_at = match known.result {
        OutcomeResult::Succeeded => known.soaked_at().or(known.at),
        _ => known.soaked_at(),
    };
    outcome.undone_at.clone_from(&known.undone_at);
    outcome.soaked_at = match outcome.result {
        OutcomeResult::Succeeded => None,
        _ => soaked_at.map(Box::new),
    };

    // A workload whose ConfigMap was denied got half of its release, and may have failed for want of the rest.
    let follows_denial = record
        .rollout()
        .is_some_and(|rollout| rollout.follows_denial.is_some());
    let was_observed = outcome
        .symptom
        .is_some_and(|symptom| symptom != Symptom::Reported);
    if follows_denial && soaked_at.is_none() && was_observed {
        outcome.doubt = Some(Doubt::ConfigMapDenied);
    }
}

#[cfg(test)]
mod tests;
