//! A postmortem drafted from a record, and the edited draft taken back onto it.

use std::fmt::Write;

use jiff::Timestamp;

use crate::{
    api::{ExperienceSpec, Record, Text},
    history::History,
    text::{self, markdown},
};

pub fn draft(history: &History, record: &Record) -> String {
    let spec = &record.spec;
    let quoted = |text: Option<&str>| serde_json::Value::from(text::line(text.unwrap_or_default())).to_string();
    let severity = spec.severity.map(|severity| format!("{severity:?}"));
    let (id, severity, class) =
        (quoted(Some(&record.id())), quoted(severity.as_deref()), quoted(spec.root_cause_class.as_deref()));
    let mut page = format!("---\nrecord: {id}\nseverity: {severity}\nclass: {class}\n---\n\n");
    let _ = writeln!(
        page,
        "# Postmortem: {} in {}, {}",
        markdown(&spec.target_ref.name),
        markdown(&record.place()),
        record.date()
    );

    let prose = |text: &Option<Text>, prompt: &str| {
        text.as_ref().map_or_else(
            || format!("<!-- {prompt} -->"),
            |text| text.lines().map(markdown).collect::<Vec<_>>().join("\n\n"),
        )
    };
    let list =
        |items: Vec<String>| items.iter().map(|item| format!("- {}", markdown(item))).collect::<Vec<_>>().join("\n");
    let fixes = list(spec.fixes.iter().map(crate::api::Fix::tagged).collect());
    let sections = [
        ("Summary", prose(&spec.outcome.detail, "What did people see?")),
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
                list(spec.changes.iter().map(ToString::to_string).collect())
            },
        ),
        ("Root cause", prose(&spec.root_cause, "Why did it fail?")),
        ("Fixes", format!("<!-- One a line, ending in (worked), (failed) or (temporary, 9d). -->\n\n{fixes}")),
        ("Lesson", prose(&spec.lesson, "What should the next person know? A denial quotes this.")),
    ];
    for (heading, body) in sections {
        let _ = writeln!(page, "\n## {heading}\n\n{}", body.trim_end());
    }
    page
}

fn timeline(history: &History, record: &Record) -> Vec<(Timestamp, String)> {
    let spec = &record.spec;
    let by = spec.changed_by.as_ref().map(|user| format!(" by {user}")).unwrap_or_default();
    let judged = spec.assessment.as_ref().map(|it| format!(", judged {}", it.verdict)).unwrap_or_default();
    let mut events = vec![(spec.changed_at, format!("Changed{by}{judged}."))];
    events.extend(spec.outcome.at.map(|at| (at, format!("Recorded as {}.", spec.outcome))));
    let attempts =
        spec.fixes.iter().filter_map(|fix| Some((history.get(&record.namespace, fix.record.as_ref()?)?, fix)));
    events.extend(attempts.map(|(attempt, fix)| (attempt.spec.changed_at, format!("Tried {}.", fix.action))));
    events.extend(spec.outcome.undone_at.map(|at| (at, "Undone.".into())));
    events.extend(spec.cleared.as_ref().map(|cleared| (cleared.at, "Cleared.".into())));
    events.sort_by_key(|(at, _)| *at);
    events
}

/// The record with what the draft says. What the draft leaves empty, and what Precedent observed, stays.
pub fn take_back(record: &Record, notes: ExperienceSpec) -> Record {
    let mut amended = record.clone();
    let spec = &mut amended.spec;
    for (field, text) in [
        (&mut spec.outcome.detail, notes.outcome.detail),
        (&mut spec.root_cause, notes.root_cause),
        (&mut spec.root_cause_class, notes.root_cause_class),
        (&mut spec.lesson, notes.lesson),
    ] {
        *field = text.filter(|new| field.as_deref().map(text::line) != Some(text::line(new))).or(field.take());
    }
    spec.severity = notes.severity.or(spec.severity);
    for fix in notes.fixes {
        match spec.fixes.iter_mut().find(|known| text::line(&known.action) == text::line(&fix.action)) {
            Some(known) if known.record.is_none() => (known.effect, known.lasted) = (fix.effect, fix.lasted),
            Some(_) => {}
            None => spec.fixes.push(fix),
        }
    }
    amended
}
