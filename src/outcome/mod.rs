//! Evidence, and the outcome that it gives a change. Every outcome is reached through [`decide`].

mod cause;
mod jobs;
mod last_words;
mod log_tail;
mod observation;
mod pod;
pub mod signal;
mod trouble;

use jiff::{SignedDuration, Timestamp};
pub use jobs::Job;
pub use last_words::last_words;
pub use log_tail::LogTail;
pub use observation::{Health, Observation};
pub use pod::{Exits, Pod};
pub use trouble::Trouble;

use crate::{
    api::{Doubt, Elapsed, Outcome, OutcomeResult, Record, Symptom, Text, Trigger},
    time::Saturating,
};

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
    /// It was undone, none of its pods had become ready, and they usually take this long.
    GivenUp {
        health: &'a Health,
        usual_startup: SignedDuration,
    },
    /// Its rollout cannot go on until someone does this.
    Blocked(Option<Text>),
    /// Its pods have passed their soak, and this is what Prometheus showed meanwhile.
    Metrics(&'a signal::Measurement, SignedDuration),
    /// An alert began while it was in effect.
    Alert {
        detail: Text,
        after: SignedDuration,
        doubt: Option<Doubt>,
    },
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
    fn at(due: Timestamp, now: Timestamp, outcome: Outcome) -> Self {
        if now >= due {
            Self {
                outcome: Some(outcome),
                recheck: None,
            }
        } else {
            Self {
                outcome: None,
                recheck: Some(due),
            }
        }
    }
}

/// The outcome that `evidence` gives a record, if it is a new one.
pub fn decide(record: &Record, evidence: Evidence<'_>, now: Timestamp) -> Conclusion {
    use OutcomeResult::{Failed, Pending, RolledBack, Succeeded, Superseded};
    let known = &record.spec.outcome;
    let failure = |symptom| Outcome {
        symptom: Some(symptom),
        ..Outcome::new(Failed, now)
    };
    let at_once = |outcome| Conclusion {
        outcome: Some(outcome),
        recheck: None,
    };
    let mut decision = match (evidence, record.result()) {
        (Evidence::Pods(health, timing), _) => by_pods(record, health, timing, now),
        // Whoever replaces a change whose pods are visibly failing has seen it fail, even before the third crash.
        (Evidence::LastLook(Health::Troubled(trouble)), Pending) if trouble.is_evident => {
            at_once(trouble.outcome(now))
        }
        (
            Evidence::GivenUp {
                health: Health::Troubled(trouble),
                usual_startup,
            },
            Pending,
        ) if trouble.symptom == Symptom::NotReady
            && trouble.is_running
            && now.duration_since(trouble.since)
                >= LEAST_WAIT.max(usual_startup.saturating_mul(3)) =>
        {
            let waited = Elapsed(now.duration_since(trouble.since)).roughly();
            let detail = smol_str::format_smolstr!(
                "None of its pods had become ready when it was undone after {waited}."
            );
            at_once(Outcome {
                detail: Some(detail),
                ..trouble.outcome(now)
            })
        }
        (Evidence::Metrics(measurement, soak), Pending) => {
            at_once(by_metrics(measurement, soak, now))
        }
        (Evidence::Blocked(detail), Pending) => at_once(Outcome {
            detail,
            ..known.clone()
        }),
        (
            Evidence::Alert {
                detail,
                after,
                doubt,
            },
            result,
        ) if result != Failed => {
            let failed_after = Some(Elapsed::whole_seconds(after));
            at_once(Outcome {
                detail: Some(detail),
                failed_after,
                doubt,
                ..failure(Symptom::Alerted)
            })
        }
        (Evidence::Reported, result) => {
            let detail = known.detail.clone().filter(|_| result == Failed);
            at_once(Outcome {
                detail,
                logs: known.logs.clone(),
                signal: known.signal.clone(),
                ..failure(Symptom::Reported)
            })
        }
        (Evidence::RanWell, result) if result != Failed => at_once(Outcome::new(Succeeded, now)),
        (Evidence::Stated(outcome), _) => at_once(outcome),
        (Evidence::Undone, Pending | Succeeded | Superseded) if !record.is_undo() => {
            at_once(Outcome::new(RolledBack, now))
        }
        (Evidence::Replaced, Pending) => at_once(Outcome::new(Superseded, now)),
        _ => Conclusion::default(),
    };
    if let Some(outcome) = &mut decision.outcome {
        let soaked_at = known
            .soaked_at
            .or(known.at.filter(|_| known.result == Succeeded));
        (outcome.undone_at, outcome.soaked_at) = (
            known.undone_at,
            soaked_at.filter(|_| outcome.result != Succeeded),
        );
        let is_half_release = record
            .rollout()
            .is_some_and(|it| it.follows_denial.is_some())
            && soaked_at.is_none();
        if is_half_release
            && outcome
                .symptom
                .is_some_and(|symptom| symptom != Symptom::Reported)
        {
            outcome.doubt = Some(Doubt::ConfigMapDenied);
        }
    }
    decision
}

fn by_metrics(measurement: &signal::Measurement, soak: SignedDuration, now: Timestamp) -> Outcome {
    let success = |detail: Text| Outcome {
        detail: Some(detail),
        ..Outcome::new(OutcomeResult::Succeeded, now)
    };
    let Some((series, it)) = measurement.worst() else {
        return success(
            "Prometheus gave too little data to compare, so only its pods vouch for it.".into(),
        );
    };
    let signal = Some(Box::new(series.points()));
    if !it.is_worse {
        let names: Vec<_> = measurement
            .series
            .iter()
            .filter(|it| it.compare().is_some())
            .map(|it| it.name.as_str())
            .collect();
        return Outcome {
            signal,
            ..success(format!("Its metrics were no worse: {}.", names.join(", ")).into())
        };
    }
    let [before, after] = [it.before, it.after].map(signal::rounded);
    Outcome {
        symptom: Some(Symptom::Degraded),
        detail: Some(smol_str::format_smolstr!(
            "{} went from {before} to {after}, with every pod ready.",
            series.name
        )),
        signal,
        // A success must have been measured for as long.
        failed_after: Some(Elapsed::whole_seconds(soak)),
        doubt: (measurement.others_worse >= 2).then_some(Doubt::OthersFailed),
        ..Outcome::new(OutcomeResult::Failed, now)
    }
}

fn by_pods(record: &Record, health: &Health, timing: Timing, now: Timestamp) -> Conclusion {
    let (known, is_found) = (
        &record.spec.outcome,
        record.trigger() == Some(Trigger::Found),
    );
    let success = Outcome::new(OutcomeResult::Succeeded, now);
    let is_recent = record.age(now) <= timing.rollback_window;
    let once_certain = |trouble: &Trouble, doubt: Option<Doubt>| {
        let outcome = Outcome {
            doubt: trouble.doubt.or(doubt),
            ..trouble.outcome(now)
        };
        trouble
            .certain_at
            .map(|at| Conclusion::at(at, now, outcome))
            .unwrap_or_default()
    };
    match (record.result(), known.symptom, health) {
        (OutcomeResult::Pending, _, Health::Healthy { .. }) if is_found => {
            Conclusion::at(now, now, success)
        }
        (OutcomeResult::Pending, _, Health::Healthy { since }) => {
            Conclusion::at(since.plus(timing.soak), now, success)
        }
        (OutcomeResult::Pending, _, Health::Troubled(trouble)) => once_certain(trouble, None),
        // Stronger evidence replaces weaker: pods outrank an alert, and a person outranks pods.
        (OutcomeResult::Succeeded, _, Health::Troubled(trouble))
        | (
            OutcomeResult::Failed,
            Some(Symptom::Alerted | Symptom::Degraded),
            Health::Troubled(trouble),
        ) => {
            let is_stronger = if record.passed_soak() {
                trouble.overturns()
            } else {
                trouble.symptom.is_from_containers()
            };
            if is_stronger && is_recent && !is_found {
                once_certain(trouble, None)
            } else {
                Conclusion::default()
            }
        }
        (OutcomeResult::Failed, _, _) if !record.symptom().is_some_and(Symptom::is_from_pods) => {
            Conclusion::default()
        }
        // It has recovered unaided once it has run for longer than it took to fail.
        (OutcomeResult::Failed, _, Health::Healthy { since }) => {
            let since = (*since).max(known.at.unwrap_or(*since));
            let detail = Some(smol_str::format_smolstr!(
                "Recovered unaided after it {}.",
                record.past_tense()
            ));
            let due = since.plus(timing.soak.max(known.failed_after.unwrap_or_default().0));
            Conclusion::at(due, now, Outcome { detail, ..success })
        }
        (OutcomeResult::Failed, _, Health::Troubled(trouble))
            if is_recent && says_more(trouble, known) =>
        {
            once_certain(trouble, known.doubt.filter(|doubt| doubt.is_outage()))
        }
        (
            OutcomeResult::Failed,
            _,
            Health::Troubled(Trouble {
                doubt: Some(doubt), ..
            }),
        ) if known.doubt.is_none()
            && (doubt.is_outage() || *doubt == Doubt::NodeFailed)
            && record.age(now) <= OUTAGE_SPREAD =>
        {
            Conclusion::at(
                now,
                now,
                Outcome {
                    doubt: Some(*doubt),
                    ..known.clone()
                },
            )
        }
        _ => Conclusion::default(),
    }
}

/// Whether the pods have since got further and failed there, or have failed more widely.
fn says_more(trouble: &Trouble, known: &Outcome) -> bool {
    let progress = |symptom, doubt| match (symptom, doubt) {
        (
            _,
            Some(
                Doubt::NeverStarted
                | Doubt::UnknownCause
                | Doubt::NodeFailed
                | Doubt::FewPodsFailed,
            ),
        ) => 0,
        (Some(Symptom::QuotaExceeded | Symptom::Unschedulable | Symptom::ImagePull), _)
        | (_, Some(Doubt::MissingSecret | Doubt::MissingObject)) => 1,
        // A container that is about to crash is not ready either.
        (Some(Symptom::NotReady), _) => 2,
        _ => 3,
    };
    // A node that has recovered says nothing of the pods that are still backing off on it.
    let is_one_node_still =
        known.doubt == Some(Doubt::NodeFailed) && trouble.spread.nodes.len() < 2;
    !is_one_node_still
        && progress(Some(trouble.symptom), trouble.doubt) > progress(known.symptom, known.doubt)
}

#[cfg(test)]
mod tests;
