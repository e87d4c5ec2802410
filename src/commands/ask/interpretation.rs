//! How a question was read: its filters and its topic.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Memory,
    happening::Happening,
    names::{Sort, namespace_of, objects_of, people_of},
    parse::{Piece, Sense},
    vocabulary::{Meaning, speaks_of},
};
use crate::api::{Kind, OutcomeResult, Record, Symptom, Text};

/// A record must fit one entry of each list that has any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Interpretation {
    pub records: Vec<Text>,
    pub namespaces: Vec<Text>,
    pub workloads: Vec<Text>,
    pub kinds: Vec<Text>,
    pub results: Vec<Happening>,
    pub symptoms: Vec<Symptom>,
    pub people: Vec<Text>,
    /// The namespaces, workloads and people whose records are left out.
    pub except: Vec<Text>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// The words that were searched for.
    pub topic: Vec<String>,
    /// The words that no record has, and that the answer does without.
    pub ignored: Vec<String>,
}

fn add<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

impl Interpretation {
    pub(super) fn of(pieces: &[Piece], asker: Option<&Text>) -> Self {
        let mut read = Self::default();
        let (mut implied, mut last) = (Vec::new(), &Sense::Word);
        for piece in pieces {
            let is_negated = *last == Sense::Meaning(Meaning::Not);
            match &piece.sense {
                Sense::Name(_, names) if *last == Sense::Meaning(Meaning::Except) => {
                    add(&mut read.except, names.iter().cloned());
                }
                Sense::Name(sort, names) => add(read.names_mut(*sort), names.iter().cloned()),
                Sense::Record(name) => add(&mut read.records, [name.clone()]),
                Sense::Period(period) => read.add_period(period.since, period.until),
                Sense::Word => read.topic.push(piece.typed.clone()),
                Sense::Meaning(meaning) => match *meaning {
                    Meaning::Result(result) if is_negated => {
                        add(&mut read.results, result.opposite());
                    }
                    Meaning::Result(result) => add(&mut read.results, [result]),
                    Meaning::Implies(result) => add(&mut implied, [result]),
                    Meaning::Symptoms(_) if is_negated => {}
                    Meaning::Symptoms(symptoms) => {
                        add(&mut read.symptoms, symptoms.iter().copied());
                    }
                    Meaning::Kind(kind) => add(&mut read.kinds, [kind.name().into()]),
                    Meaning::Asker => add(&mut read.people, asker.cloned()),
                    Meaning::Topic(word) => read.topic.push(word.into()),
                    Meaning::Filler if piece.is("be been get yet ever the for in of") => continue,
                    Meaning::Filler
                    | Meaning::Anything
                    | Meaning::Now
                    | Meaning::Not
                    | Meaning::Except => {}
                },
            }
            last = &piece.sense;
        }
        if read.results.is_empty()
            && read.symptoms.is_empty()
            && read.topic.is_empty()
            && read.records.is_empty()
        {
            // "Which change caused it" asks for less than every change.
            let narrowest = implied.iter().find(|result| **result != Happening::Applied);
            read.results.extend(narrowest.or(implied.first()));
        }
        // "Who overrode a hold" asks for one thing.
        if read.results.contains(&Happening::Overridden) {
            read.results.retain(|result| *result != Happening::Held);
        }
        let says = |words| pieces.iter().any(|piece| piece.is(words));
        let is_present_tense =
            says("is are what's whats") && says("failing broken") && read.since.is_none();
        if read.is_about_trouble() && (has(pieces, Meaning::Now) || is_present_tense) {
            read.results = vec![Happening::FailingNow];
        }
        read
    }

    fn names_mut(&mut self, sort: Sort) -> &mut Vec<Text> {
        match sort {
            Sort::Namespace => &mut self.namespaces,
            Sort::Workload => &mut self.workloads,
            Sort::Person => &mut self.people,
        }
    }

    /// Two times that overlap narrow each other, as in "since Monday, before today". Others add up.
    fn add_period(&mut self, since: Option<Timestamp>, until: Option<Timestamp>) {
        let latest_start = self.since.max(since);
        let earliest_end = self.until.into_iter().chain(until).min();
        (self.since, self.until) = match latest_start.zip(earliest_end) {
            Some((start, end)) if start >= end => (
                self.since.min(since),
                self.until.zip(until).map(|(one, other)| one.max(other)),
            ),
            _ => (latest_start, earliest_end),
        };
    }

    fn is_about_trouble(&self) -> bool {
        !self.symptoms.is_empty() || self.results.iter().any(|result| result.is_trouble())
    }

    /// Whether the record passes every filter. The topic is not one.
    pub(super) fn admits(&self, record: &Record, memory: &Memory<'_>) -> bool {
        let has_one = |wanted: &[Text], own: &mut dyn Iterator<Item = &Text>| {
            let own: Vec<_> = own.collect();
            !own.iter().any(|name| self.except.contains(name))
                && (wanted.is_empty() || own.iter().any(|name| wanted.contains(name)))
        };
        // What broke a workload may be a change to another.
        let harmed = record
            .spec
            .concerns
            .iter()
            .filter(|_| self.is_about_trouble());
        let harmed = harmed.map(|concern| &concern.dependent.name);
        has_one(&self.records, &mut [&record.name].into_iter())
            && has_one(&self.namespaces, &mut [namespace_of(record)].into_iter())
            && has_one(&self.workloads, &mut objects_of(record).chain(harmed))
            && has_one(&self.people, &mut people_of(record))
            && self.admits_kind(record)
            && self.admits_time(record)
            && (self.results.is_empty() || self.results_true_of(record, memory) > 0)
            && self.admits_symptom(record)
    }

    pub(super) fn results_true_of(&self, record: &Record, memory: &Memory<'_>) -> usize {
        self.results
            .iter()
            .filter(|result| result.is_true_of(record, memory))
            .count()
    }

    /// An edit of a ConfigMap is recorded on the workloads that read it.
    fn admits_kind(&self, record: &Record) -> bool {
        let is_wanted = |kind: Kind| self.kinds.iter().any(|wanted| wanted == kind.name());
        let mut changes = record.spec.changes.iter();
        self.kinds.is_empty()
            || is_wanted(record.spec.target_ref.kind)
            || (is_wanted(Kind::ConfigMap) && changes.any(|change| change.config_map.is_some()))
    }

    /// Yesterday's change may be today's failure.
    fn admits_time(&self, record: &Record) -> bool {
        let outcome = &record.spec.outcome;
        let is_about_outcome =
            self.results != [Happening::Applied] && record.result() != OutcomeResult::Succeeded;
        let later = [outcome.at, outcome.undone_at()]
            .into_iter()
            .flatten()
            .filter(|_| is_about_outcome);
        later.chain([record.spec.changed_at]).any(|time| {
            self.since.is_none_or(|since| time >= since)
                && self.until.is_none_or(|until| time < until)
        })
    }

    /// A failure that a person reported has its symptom only in their words.
    fn admits_symptom(&self, record: &Record) -> bool {
        let spec = &record.spec;
        let mut written = [
            spec.summary.as_deref(),
            spec.outcome.detail.as_deref(),
            spec.root_cause.as_deref(),
        ]
        .into_iter()
        .flatten();
        self.symptoms.is_empty()
            || record
                .symptom()
                .is_some_and(|symptom| self.symptoms.contains(&symptom))
            || (record.went_badly()
                && !record.has_failed_pods()
                && written.any(|text| speaks_of(text, &self.symptoms)))
    }

    /// For display, as in `("Workload", "redis")`. A question with no filter and no topic has none.
    pub fn pairs(&self) -> Vec<(&'static str, String)> {
        let results: Vec<_> = self
            .results
            .iter()
            .map(|result| result.in_words())
            .collect();
        let symptoms: Vec<_> = self
            .symptoms
            .iter()
            .map(|symptom| format!("{symptom:?}"))
            .collect();
        let time = |time: Option<Timestamp>| {
            time.map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string())
                .unwrap_or_default()
        };
        let mut pairs = vec![
            ("Record", self.records.join(" or ")),
            ("Namespace", self.namespaces.join(" or ")),
            ("Workload", self.workloads.join(" or ")),
            ("Kind", self.kinds.join(" or ")),
            ("Result", results.join(" or ")),
            ("Symptom", symptoms.join(" or ")),
            ("By", self.people.join(" or ")),
            ("Except", self.except.join(" and ")),
            ("Since", time(self.since)),
            ("Before", time(self.until)),
            ("Topic", self.topic.join(" ")),
            ("In no record", self.ignored.join(" ")),
        ];
        pairs.retain(|(_, value)| !value.is_empty());
        pairs
    }
}

pub(super) fn has(pieces: &[Piece], meaning: Meaning) -> bool {
    pieces
        .iter()
        .any(|piece| piece.sense == Sense::Meaning(meaning))
}
