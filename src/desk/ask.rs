//! Answers from the records, with no model.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    api::{Record, Text, Trigger},
    history::prose::{self, Corpus, Hit},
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

/// The records that have enough of the question to be about it, best first.
pub fn relevant<'a>(corpus: &'a Corpus, is_wanted: impl Fn(&Record) -> bool, question: &str) -> Vec<&'a Arc<Record>> {
    let mut hits = corpus.search(question, is_wanted);
    let words = prose::stems(question).into_iter().collect::<BTreeSet<Text>>().len();
    let best = hits.first().map_or(0.0, |hit| hit.score);
    hits.retain(|hit| hit.score >= best / 2.0 && (hit.coverage >= 0.5 || (hit.shared >= 3 && words >= 8)));
    // What went wrong, or was explained, answers more than a routine success.
    let weight = |hit: &Hit<'_>| {
        hit.score * if hit.record.symptom().is_some() || hit.record.spec.lesson.is_some() { 1.5 } else { 1.0 }
    };
    hits.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    hits.into_iter().map(|hit| hit.record).collect()
}

/// Takes from two rankings in turn.
pub fn interleave<'a>(local: &[&'a Arc<Record>], recalled: &'a [Arc<Record>]) -> Vec<Arc<Record>> {
    let turns =
        (0..local.len().max(recalled.len())).flat_map(|at| local.get(at).copied().into_iter().chain(recalled.get(at)));
    let mut seen = BTreeSet::new();
    turns.filter(|record| seen.insert(record.id())).take(MOST_CITED).cloned().collect()
}

/// `recalled` are those that a search by meaning has found.
pub fn ask(corpus: &Corpus, is_wanted: impl Fn(&Record) -> bool, question: &str, recalled: &[Arc<Record>]) -> Answer {
    let records = interleave(&relevant(corpus, is_wanted, question), recalled);
    let sentences: Vec<_> = records.iter().map(|record| format!("{} [{}]", story(record), record.id())).collect();
    Answer {
        question: question.into(),
        answer: if records.is_empty() { NOTHING.into() } else { sentences.join("\n") },
        records,
    }
}

/// A record in plain sentences.
pub fn story(record: &Record) -> String {
    let spec = &record.spec;
    let title = if record.trigger() == Some(Trigger::Created) { "its creation".into() } else { record.title() };
    let opening = format!(
        "On {}, {} in {}: {} {}",
        record.date(),
        spec.target_ref.name,
        record.place(),
        title.trim_end_matches('.'),
        record.past_tense().trim_end_matches(',')
    );
    let labelled = [
        ("", &spec.description),
        ("", &spec.outcome.detail),
        ("Cause: ", &spec.root_cause),
        ("Lesson: ", &spec.lesson),
        ("Dismissed: ", &spec.dismissed),
    ];
    let notes = labelled
        .into_iter()
        .filter_map(|(label, text)| Some(format!("{label}{}", text.as_ref().filter(|text| **text != title)?)));
    let fixes = (!spec.fixes.is_empty())
        .then(|| format!("Tried: {}", spec.fixes.iter().map(crate::api::Fix::sentence).collect::<Vec<_>>().join("; ")));
    let sentences = [opening]
        .into_iter()
        .chain(notes)
        .chain(fixes)
        .map(|sentence| crate::text::line(sentence.trim_end_matches('.')) + ".");
    sentences.collect::<Vec<_>>().join(" ")
}
