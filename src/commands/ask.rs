//! Answers from the records, with no model.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    api::{Fix, Record, Text, Trigger},
    history::{
        History,
        prose::{
            Corpus, Hit, {self},
        },
    },
    redact, words,
};

pub const NOTHING: &str = "Nothing relevant is remembered.";
const MOST_CITED: usize = 5;

#[derive(Debug, Serialize, JsonSchema)]
#[expect(clippy::struct_field_names, reason = "they name the JSON fields")]
pub struct Answer {
    pub question: String,
    /// A sentence for each record, which it cites.
    pub answer: String,
    /// Best first.
    pub records: Vec<Arc<Record>>,
}

/// The words that say what kind of answer is wanted, and not what it is about.
const ASKING: &str = "safe safely good best right correct value values number cause caused causes reason root outage outages \
    incident incidents problem problems issue issues know known tell show explain remember learn learned lesson lessons record \
    much many long high low ok okay recent recently latest";

fn topic(question: &str) -> String {
    let is_topic =
        |word: &&str| !words::listed(word.trim_matches(|c: char| !c.is_alphanumeric()), ASKING);
    question
        .split_whitespace()
        .filter(is_topic)
        .collect::<Vec<_>>()
        .join(" ")
}

/// The records that the question names or, if it has no topic, the newest failures.
fn pointed_at<'a>(
    corpus: &'a Corpus,
    is_wanted: impl Fn(&Record) -> bool,
    question: &str,
) -> Vec<&'a Arc<Record>> {
    let words: BTreeSet<_> = question
        .split(|c: char| !c.is_alphanumeric() && c != '-')
        .collect();
    let is_general =
        prose::stems(&topic(question)).is_empty() && !prose::stems(question).is_empty();
    let is_failure =
        |record: &Record| record.symptom().is_some() && record.spec.dismissed.is_none();
    let fits = |record: &&Arc<Record>| {
        (words.contains(record.name.as_str()) || (is_general && is_failure(record)))
            && is_wanted(record)
    };
    corpus.records().filter(fits).take(MOST_CITED).collect()
}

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

/// The namespace whose tenant a question is put to. Files of a single tenant need none.
pub fn home<'a>(
    backend: &'a super::Backend,
    history: &History,
    given: Option<&'a Text>,
) -> Option<&'a Text> {
    let tenants: BTreeSet<_> = history
        .records()
        .map(|record| history.scopes().tenant_of(record))
        .collect();
    let needs_one = !backend.is_offline() || tenants.len() > 1;
    given.or(needs_one.then_some(&backend.namespace))
}

/// The records that have enough of the question to be about it, best first.
pub fn relevant<'a>(
    corpus: &'a Corpus,
    is_wanted: impl Fn(&Record) -> bool,
    question: &str,
) -> Vec<&'a Arc<Record>> {
    let question = &topic(question);
    let mut hits = corpus.search(question, is_wanted);
    let words = prose::stems(question)
        .into_iter()
        .collect::<BTreeSet<Text>>()
        .len();
    let best = hits.first().map_or(0.0, |hit| hit.score);
    hits.retain(|hit| {
        hit.score >= best / 2.0 && (hit.coverage >= 0.5 || (hit.shared >= 3 && words >= 8))
    });
    // What went wrong, or was explained, answers more than a routine success.
    let weight = |hit: &Hit<'_>| {
        hit.score
            * if hit.record.symptom().is_some() || hit.record.spec.lesson.is_some() {
                1.5
            } else {
                1.0
            }
    };
    hits.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    hits.into_iter().map(|hit| hit.record).collect()
}

/// Takes from two rankings in turn.
pub fn interleave<'a>(local: &[&'a Arc<Record>], recalled: &'a [Arc<Record>]) -> Vec<Arc<Record>> {
    let turns = (0..local.len().max(recalled.len()))
        .flat_map(|at| local.get(at).copied().into_iter().chain(recalled.get(at)));
    let mut seen = BTreeSet::new();
    turns
        .filter(|record| seen.insert(record.id()))
        .take(MOST_CITED)
        .cloned()
        .collect()
}

/// The namespace that a question is asked in, unless it is asked of them all.
pub type Asker<'a> = Option<(&'a Text, &'a crate::history::Scopes)>;

/// `recalled` are those that a search by meaning has found.
pub fn ask(corpus: &Corpus, asker: Asker<'_>, question: &str, recalled: &[Arc<Record>]) -> Answer {
    let is_wanted =
        |record: &Record| asker.is_none_or(|(namespace, scopes)| scopes.shares(namespace, record));
    let mut found = pointed_at(corpus, is_wanted, question);
    if found.is_empty() {
        found = relevant(corpus, is_wanted, question);
    }
    let records = interleave(&found, recalled);
    let records: Vec<_> = records
        .iter()
        .map(|record| {
            record.as_seen_from(asker.map_or(&record.namespace, |(namespace, _)| namespace))
        })
        .collect();
    let sentence = |record: &Arc<Record>| {
        let quote = excerpt(record, question)
            .map(|line| format!(" Its text says: “{line}”"))
            .unwrap_or_default();
        format!("{}{quote} [{}]", story(record), record.id())
    };
    let sentences: Vec<_> = records.iter().map(sentence).collect();
    Answer {
        question: question.into(),
        answer: if records.is_empty() {
            NOTHING.into()
        } else {
            sentences.join("\n")
        },
        records,
    }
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
            && *text != title
        {
            sentences.push(format!("{label}{text}"));
        }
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
