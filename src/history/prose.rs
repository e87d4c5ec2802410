//! A small local search over what records say in words.

use std::{collections::BTreeSet, sync::Arc};

use rust_stemmers::{Algorithm, Stemmer};

use crate::{
    Map,
    api::{OutcomeResult, Record, Text, ThinText},
    model::Value,
    words,
};

const FILLER: &[&str] = &[
    "a", "about", "after", "again", "all", "also", "an", "and", "any", "anyone", "are", "as", "at",
    "be", "because", "been", "before", "but", "by", "can", "could", "did", "do", "does", "ever",
    "for", "from", "had", "happen", "happened", "has", "have", "how", "i", "if", "in", "into",
    "is", "it", "its", "last", "me", "more", "ms", "new", "no", "not", "of", "on", "or", "our",
    "out", "over", "should", "so", "than", "that", "the", "their", "then", "there", "these",
    "they", "this", "to", "too", "up", "us", "was", "we", "were", "what", "when", "where", "which",
    "while", "who", "why", "will", "with", "would", "you", "env", "args", "config", "yaml", "yml",
    "json", "line", "change", "changed", "changes", "changing", "update", "updated", "set", "use",
    "add", "added", "went", "wrong",
];

/// Short forms, which a search takes for the whole word.
const SHORT_FORMS: [(&str, &str); 4] = [
    ("cert", "certificate"),
    ("conn", "connection"),
    ("db", "database"),
    ("mem", "memory"),
];

/// What a record that "timed out" is also about.
const TIMEOUT: Text = Text::new_inline("timeout");

pub fn stem(word: &str) -> Text {
    Stemmer::create(Algorithm::English)
        .stem(&word.to_lowercase())
        .into()
}

/// The stems of the words that carry meaning, in order.
pub fn stems(text: &str) -> Vec<Text> {
    let is_word = |word: &&str| {
        (2..40).contains(&word.len())
            && word.contains(char::is_alphabetic)
            && !words::among(word, FILLER)
    };
    words::words(text).filter(is_word).map(stem).collect()
}

/// The versions, amounts and codes in a text, such as `2.6.0`, `512Mi` or `413`.
pub fn numbers(text: &str) -> Vec<Text> {
    let parts = text.split(|c: char| !c.is_alphanumeric() && c != '.');
    parts
        .map(|part| part.trim_matches('.').trim_start_matches('v'))
        .filter(|part| part.len() > 1 && part.starts_with(|c: char| c.is_ascii_digit()))
        // "413s" are several of 413.
        .map(|part| part.trim_end_matches('s').to_lowercase().into())
        .collect()
}

/// The stems by which a corpus knows a text.
fn terms(text: &str) -> Vec<Text> {
    let mut terms = stems(text);
    for term in &mut terms {
        if let Some((_, whole)) = SHORT_FORMS.iter().find(|(short, _)| term == short) {
            *term = stem(whole);
        }
    }
    terms
}

/// Whether a person said something of the change, as opposed to what its pods showed.
pub fn tells_a_story(record: &Record) -> bool {
    let spec = &record.spec;
    let is_incident = spec.changes.is_empty() && spec.rollout.is_none();
    record.result().was_applied()
        && (is_incident
            || spec.description.is_some()
            || spec.root_cause.is_some()
            || spec.lesson.is_some())
}

fn texts(record: &Record) -> impl Iterator<Item = &str> {
    let spec = &record.spec;
    let written = [
        &spec.description,
        &spec.outcome.detail,
        &spec.root_cause,
        &spec.root_cause_class,
        &spec.lesson,
    ];
    let title = spec.summary.iter().filter(|_| spec.rollout.is_none());
    let settings = spec.changes.iter().map(|change| change.setting.as_str());
    written
        .into_iter()
        .flatten()
        .map(ThinText::text)
        .chain(title)
        .chain(spec.fixes.iter().map(|fix| &fix.action))
        .map(Text::as_str)
        .chain(settings)
}

pub fn stems_of(record: &Record) -> BTreeSet<Text> {
    texts(record).flat_map(stems).collect()
}

#[derive(Debug)]
pub struct Hit<'a> {
    pub record: &'a Arc<Record>,
    pub score: f64,
    /// How much of the query it has, counting rare words for more.
    pub coverage: f64,
    /// How many of the query's words it has.
    pub shared: usize,
}

/// Records indexed by every word in them. It is for people's questions: the gate has an index of its own.
#[derive(Debug, Default)]
pub struct Corpus {
    /// Each with its number of words.
    documents: Vec<(Arc<Record>, f64)>,
    /// From a stem to the documents that have it, and how often.
    postings: Map<Text, Vec<(usize, f64)>>,
    words: f64,
}

#[expect(
    clippy::cast_precision_loss,
    reason = "counts of words are far below 2^52"
)]
impl Corpus {
    pub fn of<'a>(records: impl IntoIterator<Item = &'a Arc<Record>>) -> Self {
        let mut corpus = Self::default();
        for record in records
            .into_iter()
            .filter(|record| record.result() != OutcomeResult::Assessed)
        {
            let symptom = record
                .symptom()
                .map(|symptom| format!("{symptom:?} {} failed", symptom.past_tense()));
            let facts = format!(
                "{} {:?} {}",
                record.spec.target_ref.name,
                record.result(),
                symptom.unwrap_or_default()
            );
            let spec = &record.spec;
            let values = spec
                .changes
                .iter()
                .flat_map(|change| change.from.iter().chain(&change.to));
            let logs = spec
                .concerns
                .iter()
                .flat_map(|concern| &concern.logs)
                .chain(&spec.outcome.logs);
            let all: Vec<_> = texts(record)
                .chain(values.map(Value::text))
                .chain(logs.map(Text::as_str))
                .chain(spec.document.as_deref())
                .chain([facts.as_str()])
                .collect();
            let mut words: Vec<Text> = all.iter().flat_map(|text| terms(text)).collect();
            if all.iter().any(|text| text.contains("timed out")) && !words.contains(&TIMEOUT) {
                words.push(TIMEOUT);
            }
            let length = words.len() as f64;
            words.extend(
                all.into_iter()
                    .chain(spec.images.iter().map(Text::as_str))
                    .flat_map(numbers),
            );
            words.sort_unstable();
            for same in words.chunk_by(PartialEq::eq) {
                let Some(stem) = same.first() else { continue };
                corpus
                    .postings
                    .entry(stem.clone())
                    .or_default()
                    .push((corpus.documents.len(), same.len() as f64));
            }
            corpus.words += length;
            corpus.documents.push((record.clone(), length));
        }
        corpus
    }

    /// In the order that they were given.
    pub fn records(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.documents.iter().map(|(record, _)| record)
    }

    /// Those of the records that have every number in the text or, if it has none, every word.
    pub fn having<'a>(&self, text: &str, among: &[&'a Arc<Record>]) -> Vec<&'a Arc<Record>> {
        let mut wanted = numbers(text);
        if wanted.is_empty() {
            wanted = terms(text);
        }
        let mut records = among.to_vec();
        for term in wanted {
            let postings = self.postings.get(&term).into_iter().flatten();
            let documents = postings.filter_map(|(at, _)| self.documents.get(*at));
            let holders: BTreeSet<_> = documents.map(|(record, _)| Arc::as_ptr(record)).collect();
            records.retain(|record| holders.contains(&Arc::as_ptr(record)));
        }
        records
    }

    /// Ranks by BM25, best first. Of the records with a word, only the first few hundred given are read.
    pub fn search(&self, query: &str, is_wanted: impl Fn(&Record) -> bool) -> Vec<Hit<'_>> {
        const SATURATION: f64 = 1.2;
        const LENGTH_WEIGHT: f64 = 0.75;
        const MOST_READ: usize = 500;
        let query: BTreeSet<Text> = terms(query).into_iter().collect();
        let total = self.documents.len() as f64;
        let holders = |stem: &Text| self.postings.get(stem).map_or(&[][..], Vec::as_slice);
        let rarity = |stem: &Text| {
            let count = holders(stem).len().max(1) as f64;
            // A word that two records of two have is not yet a common one.
            ((total.max(100.0) - count + 0.5) / (count + 0.5)).ln_1p()
        };
        let whole: f64 = query.iter().map(rarity).sum();
        let is_wanted_at = |at: &usize| {
            self.documents
                .get(*at)
                .is_some_and(|(record, _)| is_wanted(record))
        };
        let wanted = |stem| {
            holders(stem)
                .iter()
                .map(|(at, _)| *at)
                .filter(is_wanted_at)
                .take(MOST_READ)
        };
        let hit = |at: usize| {
            let (record, length) = self.documents.get(at)?;
            let damping =
                SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length * total / self.words);
            let count = |stem| {
                let position = holders(stem)
                    .binary_search_by_key(&at, |(at, _)| *at)
                    .ok()?;
                holders(stem)
                    .get(position)
                    .map(|(_, count)| (rarity(stem), *count))
            };
            let shared: Vec<_> = query.iter().filter_map(count).collect();
            let score = shared
                .iter()
                .map(|(rarity, count)| rarity * count * (SATURATION + 1.0) / (count + damping))
                .sum();
            Some(Hit {
                record,
                score,
                coverage: shared.iter().map(|(rarity, _)| rarity).sum::<f64>() / whole,
                shared: shared.len(),
            })
        };
        let mut hits: Vec<_> = query
            .iter()
            .flat_map(wanted)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(hit)
            .collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits
    }
}
