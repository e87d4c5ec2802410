//! The outcome of a change whose pods have passed their soak, by what Prometheus showed meanwhile.

use jiff::{SignedDuration, Timestamp};
use smol_str::format_smolstr;

use super::signal::{Measurement, rounded};
use crate::api::{Doubt, Elapsed, Outcome, OutcomeResult, Symptom, Text};

pub fn outcome(measurement: &Measurement, soak: SignedDuration, now: Timestamp) -> Outcome {
    let Some((series, shift)) = measurement.worst() else {
        return success(why_not_compared(measurement), now);
    };
    let signal = Some(Box::new(series.points()));
    if !shift.is_worse {
        let detail = format_smolstr!(
            "Its metrics were no worse: {}.",
            compared_names(measurement)
        );
        return Outcome {
            signal,
            ..success(detail, now)
        };
    }
    let (name, before, after) = (&series.name, rounded(shift.before), rounded(shift.after));
    let detail = format_smolstr!("{name} went from {before} to {after}, with every pod ready.");
    Outcome {
        symptom: Some(Symptom::Degraded),
        detail: Some(detail.into()),
        signal,
        // A success must have been measured for as long.
        failed_after: Some(Elapsed::whole_seconds(soak).into()),
        doubt: (measurement.others_worse >= 2).then_some(Doubt::OthersFailed),
        ..Outcome::new(OutcomeResult::Failed, now)
    }
}

fn success(detail: Text, now: Timestamp) -> Outcome {
    Outcome {
        detail: Some(detail.into()),
        ..Outcome::new(OutcomeResult::Succeeded, now)
    }
}

fn why_not_compared(measurement: &Measurement) -> Text {
    let mut all = measurement.series.iter();
    match all.find(|series| series.windows.is_scraped_too_seldom()) {
        Some(series) => format_smolstr!(
            "Prometheus scrapes {} every {}, too seldom to compare within the soak, so only its pods vouch for it.",
            series.name,
            Elapsed(series.windows.interval)
        ),
        None => "Prometheus gave too little data to compare, so only its pods vouch for it.".into(),
    }
}

fn compared_names(measurement: &Measurement) -> String {
    let compared = measurement
        .series
        .iter()
        .filter(|series| series.compare().is_some());
    let names: Vec<_> = compared.map(|series| series.name.as_str()).collect();
    names.join(", ")
}
