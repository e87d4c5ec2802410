//! What every format of a `check` report says, as plain lines.

use crate::{
    cli::notes::notes,
    commands::check::{Judged, Report},
    gate::message::named_dependents,
    history::in_words,
    text::{clipped, counted},
};

const MOST_CHANGES: usize = 12;
const MOST_RECORDS: usize = 5;
const PARTIAL: &str = "This verdict is partial. You may not read every record or ask the gate by a dry run, and the gate may still hold this.";

/// With its namespace, if it has one.
pub fn name(judged: &Judged) -> String {
    judged.object.as_seen_from("")
}

/// An object's answer as labelled lines. What happened is kept apart from what is inferred.
pub fn sections(judged: &Judged) -> Vec<(&'static str, Vec<String>)> {
    let way_round = judged.way_round().into_iter().collect();
    if let Some(workload) = &judged.shown_with {
        let change = format!("it is part of the change to {workload}");
        return vec![
            ("change", vec![change]),
            ("foreseen", judged.foreseen()),
            ("override", way_round),
        ];
    }
    let advice = &judged.advice;
    vec![
        ("change", changes(judged)),
        ("foreseen", judged.foreseen()),
        ("evidence", evidence(judged)),
        ("inferred", inferred(judged)),
        ("risk", judged.score_reasons.clone()),
        ("consumers", consumers(judged)),
        (
            "affects",
            named_dependents(&judged.dependents, &judged.object.namespace)
                .into_iter()
                .collect(),
        ),
        ("check", advice.checks.clone()),
        ("avoid", advice.avoid.clone()),
        ("canary", advice.canary_plan.iter().cloned().collect()),
        ("rollback", advice.rollback_plan.iter().cloned().collect()),
        ("override", way_round),
    ]
}

fn and_more(shown: usize, all: usize) -> Option<String> {
    (all > shown).then(|| format!("and {} more", all - shown))
}

fn changes(judged: &Judged) -> Vec<String> {
    let count = judged.changes.len();
    if judged.is_new {
        return vec![format!("a new object, with {}", counted(count, "setting"))];
    }
    let all = in_words(&judged.changes, judged.containers());
    let mut lines: Vec<_> = all
        .iter()
        .take(MOST_CHANGES)
        .map(|line| clipped(line, 300))
        .collect();
    lines.extend(and_more(MOST_CHANGES, all.len()));
    lines
}

fn evidence(judged: &Judged) -> Vec<String> {
    let evidence = judged.evidence();
    let mut lines = Vec::new();
    for (record, line) in evidence.iter().take(MOST_RECORDS) {
        lines.push(line.clone());
        lines.extend(notes(record).iter().map(|note| format!("- {note}")));
    }
    lines.extend(and_more(MOST_RECORDS, evidence.len()));
    lines.extend(
        judged
            .gate
            .iter()
            .map(|line| format!("the gate says: {line}")),
    );
    lines
}

fn inferred(judged: &Judged) -> Vec<String> {
    let mut lines = Vec::new();
    for reason in &judged.reasons {
        if reason.record.is_some() && reason.foreseen.is_none() {
            lines.push(reason.text.clone());
        }
    }
    lines.dedup();
    lines.truncate(MOST_RECORDS);
    lines
}

fn consumers(judged: &Judged) -> Vec<String> {
    let removes =
        judged.assessment.is_deletion || judged.changes.iter().any(|change| change.to.is_none());
    if removes && judged.consumers.is_empty() && judged.dependents.is_empty() {
        return vec![judged.impact.into()];
    }
    judged
        .consumers
        .iter()
        .map(|consumer| format!("potentially breaking: {}", consumer.sentence()))
        .collect()
}

pub fn footer(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    let unchanged = report.objects.len() - report.changed().count();
    if unchanged > 0 {
        let objects = counted(unchanged, "object");
        lines.push(format!(
            "No setting that a workload reads changes in {objects}."
        ));
    }
    if report.partial {
        lines.push(PARTIAL.into());
    }
    if !report.not_judged.is_empty() {
        let names = report.not_judged.join(", ");
        lines.push(clipped(&format!("Not judged: {names}."), 2000));
    }
    lines
}

/// The rows of a table: a label, the answer with memory, and the answer without.
pub fn comparison(with: &Report, without: &Report) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for with in with.changed() {
        let Some(without) = without
            .objects
            .iter()
            .find(|other| other.object == with.object)
        else {
            continue;
        };
        let row = |label: &str, cell: fn(&Judged) -> String| {
            vec![label.into(), cell(with), cell(without)]
        };
        rows.extend([
            row(&with.object.to_string(), |judged| {
                format!("{} {}", judged.verdict, judged.score)
            }),
            row("why", |judged| judged.summary.clone()),
            row("cites", cited),
            row("advice", first_advice),
        ]);
    }
    rows
}

fn cited(judged: &Judged) -> String {
    if judged.records.is_empty() {
        return "nothing".into();
    }
    let names: Vec<_> = judged
        .records
        .iter()
        .map(|record| record.name.as_str())
        .collect();
    names.join(", ")
}

fn first_advice(judged: &Judged) -> String {
    let advice = &judged.advice;
    let first = advice.checks.first().or(advice.canary_plan.as_ref());
    first.cloned().unwrap_or_default()
}
