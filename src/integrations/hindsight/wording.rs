//! Changes and records in plain words, for a search by meaning.

use std::cmp::Ordering;

use crate::{
    api::{Change, ExperienceSpec, Fix},
    blame::direction,
    text,
    words::words,
};

const MOST_CHANGES: usize = 6;

/// As in "gateway retry timeout decreased".
pub fn change_in_words(changes: &[Change]) -> String {
    let telling = changes.iter().filter(|change| can_be_put_in_words(change));
    let phrases: Vec<_> = telling.take(MOST_CHANGES).map(phrase).collect();
    phrases.join(", ")
}

/// A new tag says nothing in words, and nor does a line of a file.
fn can_be_put_in_words(change: &Change) -> bool {
    !change.setting.is_image() && !change.setting.is_line()
}

fn phrase(change: &Change) -> String {
    let verb = match (&change.from, &change.to, direction(change)) {
        (None, ..) => "added",
        (_, None, _) => "removed",
        (.., Some(Ordering::Less)) => "decreased",
        (.., Some(_)) => "increased",
        (.., None) => "changed",
    };
    let name = change.setting.own_name().unwrap_or(change.setting.as_str());
    let mut phrase: Vec<_> = words(name).map(str::to_lowercase).collect();
    phrase.push(verb.into());
    phrase.join(" ")
}

/// A record's text has little that every record would share, since boilerplate drowns the meaning.
pub(super) fn prose(spec: &ExperienceSpec, result: &str) -> String {
    let decision = spec.decision.as_ref();
    let written = [
        spec.description.as_deref(),
        spec.outcome.detail.as_deref(),
        spec.root_cause.as_deref(),
        spec.lesson.as_deref(),
        decision.and_then(|decision| decision.reason.as_deref()),
    ];
    let mut sentences = vec![opening(spec, result)];
    sentences.extend(written.into_iter().flatten().map(ToString::to_string));
    for concern in &spec.concerns {
        sentences.push(concern.sentence(&concern.dependent.namespace));
    }
    sentences.extend(spec.outcome.logs.iter().map(ToString::to_string));
    sentences.extend(spec.document.iter().map(ToString::to_string));
    sentences.extend(spec.fixes.iter().map(Fix::sentence));
    for sentence in &mut sentences {
        *sentence = format!("{}.", sentence.trim_end_matches('.'));
    }
    text::clipped(&sentences.join(" "), 2_500)
}

fn opening(spec: &ExperienceSpec, result: &str) -> String {
    let workload = &spec.target_ref.name;
    let what = match &spec.summary {
        // An incident that names no change has a title instead.
        Some(title) if spec.rollout.is_none() && spec.changes.is_empty() => title.to_string(),
        _ => change_in_words(&spec.changes),
    };
    if what.is_empty() {
        workload.to_string()
    } else {
        format!("{workload}: {what} {result}")
    }
}
