//! The lines that are shown under a record.

use crate::{api::Record, text};

/// What people wrote on a record, and what was tried.
pub fn notes(record: &Record) -> Vec<String> {
    let spec = &record.spec;
    let title = record.title();
    let mut notes = Vec::new();
    for (label, written) in [
        ("seen", &spec.outcome.detail),
        ("cause", &spec.root_cause),
        ("lesson", &spec.lesson),
        ("dismissed", &spec.dismissed),
    ] {
        if let Some(written) = written
            && *written.text() != title
        {
            notes.push(format!("{label}: {written}"));
        }
    }
    notes.extend(of_neighbours(record));
    notes.extend(spec.last_words().iter().map(|line| format!("log: {line}")));
    notes.extend(spec.rollback.iter().map(|rollback| rollback.sentence()));
    notes.extend(spec.usage.iter().map(|usage| format!("usage: {usage}")));
    notes.extend(
        spec.fixes
            .iter()
            .map(|fix| format!("fix: {}", fix.sentence())),
    );
    notes.iter().map(|note| text::clipped(note, 400)).collect()
}

/// Whom it harmed, and what may have harmed it.
fn of_neighbours(record: &Record) -> Vec<String> {
    let (spec, namespace) = (&record.spec, &record.namespace);
    let mut lines = Vec::new();
    for concern in &spec.concerns {
        let sentence = concern.sentence(namespace);
        match (&concern.errors, &spec.outcome.detail) {
            (None, _) => lines.push(format!("concern: {sentence} ({})", concern.record)),
            // Once it is confirmed, the outcome says the same.
            (Some(_), Some(detail)) if detail.starts_with(&sentence) => {}
            (Some(_), _) => lines.push(format!("concern: {sentence}")),
        }
    }
    for cause in record.possible_causes() {
        lines.push(format!(
            "after: a change to {} ({})",
            cause.target.as_seen_from(namespace),
            cause.record
        ));
    }
    for circumstance in &spec.circumstances {
        lines.push(format!("meanwhile: {}", circumstance.sentence(namespace)));
    }
    lines
}
