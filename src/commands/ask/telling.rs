//! A record in sentences.

use std::collections::BTreeSet;

use super::ranking::topic;
use crate::{
    api::{Change, Fix, Record, Trigger},
    history::prose,
    redact,
};

/// The line of a record's document that has most of the question's words.
pub fn excerpt(record: &Record, question: &str) -> Option<String> {
    let (words, told) = (prose::stems(&topic(question)), story(record));
    let shared = |line: &str| {
        prose::stems(line)
            .iter()
            .filter(|stem| words.contains(stem))
            .collect::<BTreeSet<_>>()
            .len()
    };
    let best = record
        .spec
        .document
        .as_ref()?
        .lines()
        .rev()
        .max_by_key(|line| shared(line))?;
    (shared(best) > shared(&told)).then(|| redact::excerpt(best.trim(), 400))
}

/// The change that the question is about, if the record's title has only counted it.
pub fn unnamed_change<'a>(record: &'a Record, question: &str) -> Option<&'a Change> {
    let (words, title) = (prose::stems(&topic(question)), record.title());
    record.spec.changes.iter().find(|change| {
        let setting = change.setting.as_str();
        let is_asked_about = prose::stems(setting)
            .iter()
            .any(|stem| words.contains(stem));
        is_asked_about && !title.contains(setting)
    })
}

/// A record in plain sentences.
pub fn story(record: &Record) -> String {
    let spec = &record.spec;
    let title = if record.trigger() == Some(Trigger::Created) {
        "its creation".into()
    } else {
        record.title()
    };
    // A title that a person wrote may be a sentence of its own.
    let is_written = spec.rollout.is_none()
        && spec.summary.is_some()
        && title != crate::history::summarise_by(spec, |_| true);
    let subject = if is_written {
        format!("“{}”", title.trim_end_matches('.'))
    } else {
        title.trim_end_matches('.').into()
    };
    let opening = format!(
        "On {}, {} in {}: {} {}",
        record.date(),
        spec.target_ref.name,
        record.place(),
        subject,
        record.past_tense().trim_end_matches(',')
    );
    let labelled = [
        ("", &spec.description),
        ("", &spec.outcome.detail),
        ("Cause: ", &spec.root_cause),
        ("Lesson: ", &spec.lesson),
        ("Dismissed: ", &spec.dismissed),
    ];
    let mut sentences = vec![opening];
    for (label, text) in labelled {
        if let Some(text) = text
            && *text.text() != title
        {
            sentences.push(format!("{label}{text}"));
        }
    }
    sentences.extend(
        spec.changed_by
            .iter()
            .map(|user| format!("It was made by {user}")),
    );
    if let Some(decision) = spec.decision.as_ref().filter(|_| record.is_overridden()) {
        let user = decision.by.as_deref().unwrap_or("someone");
        let reason = decision.reason.as_deref().unwrap_or("no reason was given");
        sentences.push(format!("Its hold was overridden by {user}: {reason}"));
    }
    for line in &spec.outcome.logs {
        sentences.push(format!("Its log said: {line}"));
    }
    if !spec.fixes.is_empty() {
        let fixes: Vec<_> = spec.fixes.iter().map(Fix::sentence).collect();
        sentences.push(format!("Tried: {}", fixes.join("; ")));
    }
    for sentence in &mut sentences {
        *sentence = crate::text::line(sentence.trim_end_matches('.')) + ".";
    }
    sentences.join(" ")
}
