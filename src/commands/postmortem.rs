//! A postmortem drafted from a record, and the edited draft taken back onto it.

use std::fmt::Write;

use jiff::Timestamp;

use super::amend::Detail;
use crate::{
    api::{Digest, ExperienceSpec, Record, ThinText},
    history::History,
    import::postmortem::Draft,
    text::{
        markdown, {self},
    },
};

pub fn draft(history: &History, record: &Record) -> String {
    let spec = &record.spec;
    let quoted = |text: Option<&str>| {
        serde_json::Value::from(text::line(text.unwrap_or_default())).to_string()
    };
    let severity = spec.severity.map(|severity| format!("{severity:?}"));
    let (id, severity, class) = (
        quoted(Some(&record.id())),
        quoted(severity.as_deref()),
        quoted(spec.root_cause_class.as_deref()),
    );
    let notes = notes_digest(spec);
    let mut page = format!(
        "---\nrecord: {id}\nnotesWere: \"{notes}\"\nseverity: {severity}\nclass: {class}\n---\n\n"
    );
    let _ = writeln!(
        page,
        "# Postmortem: {} in {}, {}",
        markdown(&spec.target_ref.name),
        markdown(&record.place()),
        record.date()
    );

    let prose = |text: &Option<ThinText>, prompt: &str| {
        text.as_ref().map_or_else(
            || format!("<!-- {prompt} -->"),
            |text| text.lines().map(markdown).collect::<Vec<_>>().join("\n\n"),
        )
    };
    let list = |items: Vec<String>| {
        items
            .iter()
            .map(|item| format!("- {}", markdown(item)))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let fixes = list(spec.fixes.iter().map(crate::api::Fix::tagged).collect());
    let sections = [
        (
            "Summary",
            prose(&spec.outcome.detail, "What did people see?"),
        ),
        (
            "Timeline",
            list(
                timeline(history, record)
                    .iter()
                    .map(|(at, what)| format!("{} {what}", at.strftime("%Y-%m-%d %H:%M UTC")))
                    .collect(),
            ),
        ),
        (
            "Change",
            if spec.changes.is_empty() {
                "No settings are on record.".into()
            } else {
                list(crate::history::in_words(&spec.changes, spec.images.len()))
            },
        ),
        ("Root cause", prose(&spec.root_cause, "Why did it fail?")),
        (
            "Fixes",
            format!(
                "<!-- One a line, ending in (worked), (failed) or (temporary, 9d). -->\n\n{fixes}"
            ),
        ),
        (
            "Lesson",
            prose(
                &spec.lesson,
                "What should the next person know? A denial quotes this.",
            ),
        ),
    ];
    for (heading, body) in sections {
        let _ = writeln!(page, "\n## {heading}\n\n{}", body.trim_end());
    }
    page
}

fn timeline(history: &History, record: &Record) -> Vec<(Timestamp, String)> {
    let spec = &record.spec;
    let by = spec
        .changed_by
        .as_ref()
        .map(|user| format!(" by {user}"))
        .unwrap_or_default();
    let judged = spec
        .assessment
        .as_ref()
        .map(|assessment| format!(", judged {}", assessment.verdict))
        .unwrap_or_default();
    let mut events = vec![(spec.changed_at, format!("Changed{by}{judged}."))];
    events.extend(
        spec.outcome
            .at
            .map(|at| (at, format!("Recorded as {}.", spec.outcome))),
    );
    for concern in &spec.concerns {
        let harm = concern.sentence(&record.namespace);
        events.push((concern.since, format!("From then on, {harm}.")));
    }
    for fix in &spec.fixes {
        if let Some(name) = &fix.record
            && let Some(attempt) = history.get(&record.namespace, name)
        {
            events.push((attempt.spec.changed_at, format!("Tried {}.", fix.action)));
        }
    }
    if let Some(at) = spec.outcome.at {
        for line in spec.last_words() {
            events.push((at, format!("Its log said: {line}")));
        }
    }
    events.extend(
        spec.rollback
            .iter()
            .map(|rollback| (rollback.at, rollback.sentence())),
    );
    events.extend(spec.outcome.undone_at().map(|at| (at, "Undone.".into())));
    events.extend(
        spec.cleared
            .as_ref()
            .map(|cleared| (cleared.at, "Cleared.".into())),
    );
    events.sort_by_key(|(at, _)| *at);
    events
}

/// A digest for each note that a draft can replace, so that an import can tell which were edited meanwhile.
fn notes_digest(spec: &ExperienceSpec) -> String {
    notes_of(spec)
        .map(|(_, text)| {
            Digest::of([text])
                .to_string()
                .chars()
                .take(6)
                .collect::<String>()
        })
        .join("-")
}

fn notes_of(spec: &ExperienceSpec) -> [(&'static str, String); 5] {
    let line = |text: &Option<ThinText>| text::line(text.as_deref().unwrap_or_default());
    [
        ("summary", line(&spec.outcome.detail)),
        ("root cause", line(&spec.root_cause)),
        ("class", line(&spec.root_cause_class)),
        ("lesson", line(&spec.lesson)),
        (
            "severity",
            spec.severity
                .map(|severity| format!("{severity:?}"))
                .unwrap_or_default(),
        ),
    ]
}

/// The note that the draft would overwrite, though someone has edited it since the draft was made.
pub fn conflict(
    record: &Record,
    Draft {
        notes, notes_were, ..
    }: &Draft,
) -> Option<&'static str> {
    let now = notes_digest(&record.spec);
    let digests = notes_were.as_ref()?.split('-').zip(now.split('-'));
    let amended = take_back(record, notes.clone());
    let texts = notes_of(&record.spec)
        .into_iter()
        .zip(notes_of(&amended.spec));
    for (((name, stored), (_, drafted)), (then, now)) in texts.zip(digests) {
        if then != now && drafted != stored {
            return Some(name);
        }
    }
    None
}

/// The record with what the draft says. What the draft leaves empty, and what Precedent observed, stays.
pub fn take_back(record: &Record, notes: ExperienceSpec) -> Record {
    let mut amended = record.clone();
    let spec = &mut amended.spec;
    let summary = notes.outcome.detail;
    let detail = summary.map(|summary| Detail::of(record).with_report(&summary).into());
    for (field, text) in [
        (&mut spec.outcome.detail, detail),
        (&mut spec.root_cause, notes.root_cause),
        (&mut spec.root_cause_class, notes.root_cause_class),
        (&mut spec.lesson, notes.lesson),
    ] {
        *field = text
            .filter(|new| field.as_deref().map(text::line) != Some(text::line(new)))
            .or(field.take());
    }
    spec.severity = notes.severity.or(spec.severity);
    for fix in notes.fixes {
        match spec
            .fixes
            .iter_mut()
            .find(|known| text::line(&known.action) == text::line(&fix.action))
        {
            Some(known) if known.is_by_person() => {
                (known.effect, known.lasted) = (fix.effect, fix.lasted);
            }
            Some(_) => {}
            None => spec.fixes.push(fix),
        }
    }
    amended
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::Symptom,
        testing::{Story, app},
    };

    #[test]
    fn a_drafts_summary_is_added_once_to_what_precedent_saw() {
        let story = Story::new().failed(Symptom::CrashLoop, [app()]);
        let mut record = Record::clone(story.world().history.newest_first()[0]);
        record.spec.outcome.detail = Some("It exited.".into());
        let mut notes = ExperienceSpec::default();
        notes.outcome.detail = Some("Carts hung.".into());
        let twice = take_back(&take_back(&record, notes.clone()), notes);
        assert_eq!(
            twice.spec.outcome.detail.as_deref(),
            Some("It exited. A person reported: Carts hung.")
        );
    }
}
