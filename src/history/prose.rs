//! A small local search over what records say in words.

use std::{collections::BTreeSet, sync::Arc};

use rust_stemmers::{Algorithm, Stemmer};

use crate::{
    api::{Record, Text},
    change::{Map, path},
};

const FILLER: &[&str] = &[
    "a", "about", "after", "again", "all", "also", "an", "and", "any", "anyone", "are", "as", "at", "be", "because",
    "been", "before", "but", "by", "can", "could", "did", "do", "does", "ever", "for", "from", "had", "happen",
    "happened", "has", "have", "how", "i", "if", "in", "into", "is", "it", "its", "last", "me", "more", "ms", "new",
    "no", "not", "of", "on", "or", "our", "out", "over", "should", "so", "than", "that", "the", "their", "then",
    "there", "these", "they", "this", "to", "too", "up", "us", "was", "we", "were", "what", "when", "where", "which",
    "while", "who", "why", "will", "with", "would", "you", "env", "args", "config", "yaml", "yml", "json", "line",
    "change", "changed", "changes", "changing", "update", "updated", "set", "use", "add", "added",
];

/// The stems of the words that carry meaning, in order.
pub fn stems(text: &str) -> Vec<Text> {
    let stemmer = Stemmer::create(Algorithm::English);
    let is_word =
        |word: &&str| (2..40).contains(&word.len()) && word.contains(char::is_alphabetic) && !path::among(word, FILLER);
    path::words(text).filter(is_word).map(|word| Text::from(stemmer.stem(&word.to_lowercase()))).collect()
}

/// Whether a person said something of the change, as opposed to what its pods showed.
pub fn tells_a_story(record: &Record) -> bool {
    let spec = &record.spec;
    let is_incident = spec.changes.is_empty() && spec.rollout.is_none();
    record.result().was_applied()
        && (is_incident || spec.description.is_some() || spec.root_cause.is_some() || spec.lesson.is_some())
}

fn texts(record: &Record) -> impl Iterator<Item = &Text> {
    let spec = &record.spec;
    let written = [&spec.description, &spec.outcome.detail, &spec.root_cause, &spec.root_cause_class, &spec.lesson];
    let title = spec.summary.iter().filter(|_| spec.rollout.is_none());
    let settings = spec.changes.iter().map(|change| &change.setting);
    written.into_iter().flatten().chain(title).chain(spec.fixes.iter().map(|fix| &fix.action)).chain(settings)
}

pub fn stems_of(record: &Record) -> BTreeSet<Text> {
    texts(record).flat_map(|text| stems(text)).collect()
}

#[derive(Debug)]
pub struct Hit<'a> {
    pub record: &'a Arc<Record>,
    pub score: f64,
    /// How much of the query it has, counting rare words for more.
    pub coverage: f64,
    /// The query's stems that the record has.
    pub shared: Vec<Text>,
}

/// Ranks records by BM25, best first. It reads them all, so it is for people's questions and not for the gate.
#[expect(clippy::cast_precision_loss, reason = "counts of words are far below 2^52")]
pub fn search<'a>(records: impl IntoIterator<Item = &'a Arc<Record>>, query: &str) -> Vec<Hit<'a>> {
    const SATURATION: f64 = 1.2;
    const LENGTH_WEIGHT: f64 = 0.75;
    let query: BTreeSet<Text> = stems(query).into_iter().collect();
    let mut documents = Vec::new();
    let mut frequency: Map<Text, f64> = Map::default();
    for record in records {
        let symptom = record.symptom().map(|symptom| format!("{symptom:?} {} failed", symptom.past_tense()));
        let facts = format!("{} {:?} {}", record.spec.target_ref.name, record.result(), symptom.unwrap_or_default());
        let words: Vec<Text> = texts(record).flat_map(|text| stems(text)).chain(stems(&facts)).collect();
        let count = |stem: &Text| (stem.clone(), words.iter().filter(|word| *word == stem).count() as f64);
        let counts: Vec<_> = query.iter().map(count).filter(|(_, count)| *count > 0.0).collect();
        for (stem, _) in &counts {
            *frequency.entry(stem.clone()).or_default() += 1.0;
        }
        documents.push((record, words.len() as f64, counts));
    }
    let total = documents.len() as f64;
    let average = documents.iter().map(|(_, length, _)| length).sum::<f64>() / total;
    let rarity = |stem: &Text| {
        let holders = frequency.get(stem).map_or(1.0, |count| *count);
        ((total - holders + 0.5) / (holders + 0.5)).ln_1p()
    };
    let whole: f64 = query.iter().map(rarity).sum();
    let hit = |(record, length, counts): (&'a Arc<Record>, f64, Vec<(Text, f64)>)| {
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / average);
        let score =
            counts.iter().map(|(stem, count)| rarity(stem) * count * (SATURATION + 1.0) / (count + damping)).sum();
        let coverage = counts.iter().map(|(stem, _)| rarity(stem)).sum::<f64>() / whole;
        Hit { record, score, coverage, shared: counts.into_iter().map(|(stem, _)| stem).collect() }
    };
    let mut hits: Vec<_> = documents.into_iter().filter(|(.., counts)| !counts.is_empty()).map(hit).collect();
    hits.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| super::order(b.record).cmp(&super::order(a.record))));
    hits
}
