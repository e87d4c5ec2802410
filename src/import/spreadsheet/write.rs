//! Records as CSV, in the columns that are read back.

use anyhow::Result;
use jiff::Timestamp;

use super::FORMULA_STARTS;
use crate::{
    api::{Change, Fix, Record, ThinText},
    blame::{Strength, strength},
    model::Value,
    text,
};

/// What a sheet cannot carry.
pub const LEFT_OUT: &str = "CSV leaves out good states, narrowed blame, overrides, logs and declared consumers; for a backup, export YAML";

const COLUMNS: [&str; 20] = [
    "record",
    "date",
    "namespace",
    "workload",
    "title",
    "changes",
    "result",
    "symptom",
    "severity",
    "detail",
    "root cause",
    "class",
    "lesson",
    "fixes",
    "verdict",
    "author",
    "dismissed",
    "cleared",
    "only warns because",
    "document",
];

pub fn write<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    now: Timestamp,
    out: impl std::io::Write,
) -> Result<()> {
    let mut sheet = csv::Writer::from_writer(out);
    sheet.write_record(COLUMNS)?;
    for record in records {
        sheet.write_record(cells(record, now).iter().map(|cell| defused(cell)))?;
    }
    Ok(sheet.flush()?)
}

fn cells(record: &Record, now: Timestamp) -> [String; COLUMNS.len()] {
    let spec = &record.spec;
    let text = |text: &Option<ThinText>| text.as_deref().unwrap_or_default().to_owned();
    let changes: Vec<_> = spec.changes.iter().map(as_importable).collect();
    let fixes: Vec<_> = spec.fixes.iter().map(Fix::tagged).collect();
    let symptom = record.symptom().map(|symptom| format!("{symptom:?}"));
    let severity = spec.severity.map(|severity| format!("{severity:?}"));
    let verdict = spec
        .assessment
        .as_ref()
        .map(|assessment| assessment.verdict.to_string());
    let cleared = match &spec.cleared {
        Some(cleared) => cleared.reason.as_deref().unwrap_or("It later ran well"),
        None => "",
    };
    [
        record.name.to_string(),
        spec.changed_at.to_string(),
        record.namespace.to_string(),
        record.target().to_string(),
        spec.summary.as_deref().unwrap_or_default().to_owned(),
        changes.join("\n"),
        format!("{:?}", record.result()),
        symptom.unwrap_or_default(),
        severity.unwrap_or_default(),
        text(&spec.outcome.detail),
        text(&spec.root_cause),
        text(&spec.root_cause_class),
        text(&spec.lesson),
        fixes.join("\n"),
        verdict.unwrap_or_default(),
        text(&spec.changed_by),
        text(&spec.dismissed),
        cleared.into(),
        weakness(record, now).unwrap_or_default(),
        text(&spec.document),
    ]
}

/// A line keeps its stored name, by which an import knows it again.
fn as_importable(change: &Change) -> String {
    if !change.setting.is_line() {
        return change.to_string();
    }
    let [from, to] =
        [&change.from, &change.to].map(|line| line.as_ref().map_or("(unset)", Value::text));
    format!("{} {from} -> {to}", change.setting.as_str())
}

/// A cell that can neither drive a terminal nor run as a formula.
fn defused(cell: &str) -> String {
    let cell = cell.lines().map(text::line).collect::<Vec<_>>().join("\n");
    if cell.trim_start().starts_with(FORMULA_STARTS) {
        format!("'{}", cell.trim_start())
    } else {
        cell
    }
}

fn weakness(record: &Record, now: Timestamp) -> Option<String> {
    if record.symptom().is_none()
        || record.spec.changes.is_empty()
        || record.spec.dismissed.is_some()
    {
        return None;
    }
    match strength(record, now) {
        Strength::Warns(weakness) => Some(weakness.to_string()),
        Strength::Nothing if record.spec.cleared.is_none() => Some("it blames no setting".into()),
        Strength::Nothing | Strength::HoldsElsewhere | Strength::Holds => None,
    }
}
