//! The evidence for a verdict, as the labelled lines of a denial.

use crate::{
    api::{Effect, ExperienceSpec, Fix, Record, Symptom, ThinText, Trigger},
    history::{as_edits, brief, with_container},
    judge::{Assessment, Finding},
    redact, text,
};

/// The most characters in one line of a denial.
pub const WIDTH: usize = 300;
const MOST_SETTINGS: usize = 3;
const MOST_RECORDS: usize = 3;
const MOST_LOG_LINES: usize = 4;
const MOST_FIXES: usize = 4;
const MOST_CONSUMERS: usize = 5;

/// A label, such as `now` or `lesson`, and its text.
pub type Line = (&'static str, String);

/// The settings that a finding matched, as they are changing now and as they changed that time.
pub struct Comparison {
    pub now: String,
    pub before: String,
}

impl Comparison {
    pub fn of(finding: &Finding) -> Self {
        let was_deletion =
            finding.cited().and_then(|record| record.trigger()) == Some(Trigger::Deleted);
        let removes = finding
            .matches
            .first()
            .is_some_and(|matched| matched.now.to.is_none());
        if was_deletion && removes {
            return Self {
                now: "deleted".into(),
                before: "its deletion".into(),
            };
        }
        let matches = || finding.matches.iter().chain(&finding.stored);
        let now = as_edits(matches().map(|matched| matched.now.clone()).collect());
        let before = as_edits(matches().map(|matched| matched.before.clone()).collect());
        let containers = finding.cited().map_or(1, |record| record.spec.images.len());
        let shown = now
            .iter()
            .take(MOST_SETTINGS)
            .map(|change| with_container(&brief(change), containers));
        let more = match now.len().saturating_sub(MOST_SETTINGS) {
            0 => String::new(),
            count => format!(" (+{count} more)"),
        };
        let moves = before
            .iter()
            .take(MOST_SETTINGS)
            .map(|change| brief(change).movement());
        Self {
            now: shown.collect::<Vec<_>>().join(", ") + &more,
            before: moves.collect::<Vec<_>>().join(", "),
        }
    }
}

/// In the order now, before, also, seen, log, fixes, cause, lesson and consumer.
pub fn evidence(assessment: &Assessment) -> Vec<Line> {
    let namespace = &assessment.object.namespace;
    let mut cited = assessment.findings();
    cited.retain(|finding| {
        finding.verdict == assessment.verdict
            && finding.record.is_some()
            && finding.foreseen.is_none()
    });
    cited.truncate(MOST_RECORDS);
    let records: Vec<&Record> = cited
        .iter()
        .filter_map(|finding| Some(&*finding.record.as_ref()?.0))
        .collect();

    let mut lines = comparisons(&cited, namespace);
    // Someone may have put a secret in a record with kubectl, where nothing screens it.
    for (label, line) in quotations(&records, namespace) {
        lines.push((label, redact::scrub(&line)));
    }
    for consumer in assessment.consumers.iter().take(MOST_CONSUMERS) {
        lines.push(("consumer", consumer.sentence()));
    }
    for (_, line) in &mut lines {
        *line = text::clipped(line, WIDTH);
    }
    lines
}

fn comparisons(cited: &[&Finding], namespace: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    for (position, finding) in cited.iter().enumerate() {
        let Comparison { now, before } = Comparison::of(finding);
        if position == 0 && !now.is_empty() {
            lines.push(("now", now));
        }
        let label = if position == 0 { "before" } else { "also" };
        let precedent = finding.precedent(namespace).unwrap_or_default();
        lines.push((label, format!("{before} {precedent}")));
    }
    lines
}

/// The lines that quote the records' own text.
fn quotations(records: &[&Record], namespace: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(figures) = records.iter().find_map(|record| seen_outside_pods(record)) {
        lines.push(("seen", figures.to_string()));
    }
    // Another namespace's logs are not for this one's users to read.
    let own = records
        .iter()
        .filter(|record| record.namespace == namespace);
    let logs = own
        .map(|record| record.spec.last_words())
        .find(|logs| !logs.is_empty());
    for line in logs.unwrap_or_default().iter().take(MOST_LOG_LINES) {
        lines.push(("log", line.to_string()));
    }
    let fixes = tried_fixes(records);
    if !fixes.is_empty() {
        lines.push(("fixes", fixes));
    }
    if let Some(cause) = first_note(records, namespace, |spec| spec.root_cause.as_ref()) {
        lines.push(("cause", cause));
    }
    if let Some(lesson) = first_note(records, namespace, |spec| spec.lesson.as_ref()) {
        lines.push(("lesson", lesson));
    }
    lines
}

fn seen_outside_pods(record: &Record) -> Option<&ThinText> {
    let outcome = &record.spec.outcome;
    if matches!(
        outcome.symptom,
        Some(Symptom::Degraded | Symptom::BrokeDependent)
    ) {
        outcome.detail.as_ref()
    } else {
        None
    }
}

fn tried_fixes(records: &[&Record]) -> String {
    let mut fixes: Vec<&Fix> = records
        .iter()
        .flat_map(|record| &record.spec.fixes)
        .collect();
    fixes.retain(|fix| fix.effect != Effect::Pending);
    fixes.sort_by_key(|fix| (&fix.effect, &fix.action));
    let mut sentences: Vec<_> = fixes.iter().map(|fix| fix.sentence()).collect();
    sentences.dedup();
    sentences.truncate(MOST_FIXES);
    sentences.join("; ")
}

/// A note that is not the first record's says whose it is.
fn first_note(
    records: &[&Record],
    namespace: &str,
    note_in: fn(&ExperienceSpec) -> Option<&ThinText>,
) -> Option<String> {
    let (first, others) = records.split_first()?;
    if let Some(note) = note_in(&first.spec) {
        return Some(note.to_string());
    }
    others.iter().find_map(|record| {
        let note = note_in(&record.spec)?;
        Some(format!("of {}: {note}", record.name_in(namespace)))
    })
}
