//! One reason for a verdict.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Caveat, MOST_CITED};
use crate::{
    api::{AssessmentSummary, Change, Digest, Foreseen, Record, Text, Verdict},
    history::{Relation, citable, mask_exposed},
    model::Value,
    objects::NeighbourKey,
};

const MOST_STORED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub enum Rule {
    NoChange,
    GoingBack,
    Repeat,
    Cleared,
    RanWell,
    WeakEvidence,
    Resemblance,
    Consumer,
    Prose,
    LiveObjects,
    Usage,
    Concern,
    DryRun,
}

/// The record is what happened, and the rest is inferred from it.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub verdict: Verdict,
    pub score: u8,
    /// As in "this change failed before".
    pub headline: String,
    /// Why a repeat is not held.
    pub caveat: Option<Caveat>,
    pub record: Option<(Arc<Record>, Relation)>,
    pub matches: Vec<Match>,
    /// The blamed settings that an edit of a ConfigMap has already stored.
    pub stored: Vec<Match>,
    /// How to take those edits out again.
    pub restore: Vec<String>,
    pub foreseen: Option<Foreseen>,
    /// It stands only if these other objects really are as the inventory has them, or really are missing.
    pub rests_on: Vec<NeighbourKey>,
}

/// A setting of this change, beside the same setting in the record.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Match {
    pub now: Change,
    pub before: Change,
    /// Of the setting and its new value, for the override token. It is made before anything is masked.
    #[serde(skip)]
    pub(super) digest: Digest,
    /// The value with which the workload last ran well.
    #[serde(skip)]
    pub(super) good: Option<Value>,
}

impl Match {
    /// `before` is one of the record's changes.
    pub fn new(mut now: Change, record: &Record, mut before: Change) -> Self {
        let value = now.to.as_ref().map(|value| value.canonical(&now.setting));
        let digest = Digest::of([now.setting.as_str(), &value.unwrap_or_default()]);
        if !record.is_read_as_today() {
            mask_exposed(&mut now);
            mask_exposed(&mut before);
        }
        Self {
            good: now.from.clone(),
            now,
            before,
            digest,
        }
    }
}

impl Finding {
    pub(super) fn new(rule: Rule, verdict: Verdict, headline: impl Into<String>) -> Self {
        Self {
            rule,
            verdict,
            score: 0,
            headline: headline.into(),
            caveat: None,
            record: None,
            matches: Vec::new(),
            stored: Vec::new(),
            restore: Vec::new(),
            foreseen: None,
            rests_on: Vec::new(),
        }
    }

    pub(super) fn citing(self, record: &Arc<Record>, relation: Relation) -> Self {
        Self {
            record: Some((citable(record), relation)),
            ..self
        }
    }

    /// Turns a hold into a warning.
    pub(super) fn soften(&mut self, caveat: Caveat) {
        self.verdict = Verdict::Canary;
        self.caveat = Some(caveat);
    }

    pub fn cited(&self) -> Option<&Arc<Record>> {
        self.record.as_ref().map(|(record, _)| record)
    }

    pub fn relation(&self) -> Option<Relation> {
        self.record.as_ref().map(|(_, relation)| *relation)
    }

    pub(super) fn cites_same(&self, other: &Self) -> bool {
        self.cited().map(|record| record.id()) == other.cited().map(|record| record.id())
    }

    /// As in "crash-looped here on 2026-03-06 (payments-7c1d9e02)", for a reader in `namespace`.
    pub fn precedent(&self, namespace: &str) -> Option<String> {
        let (record, relation) = self.record.as_ref()?;
        let place = match relation {
            Relation::SameWorkload => "here".into(),
            Relation::SameService => format!("in {}", record.place()),
            Relation::OtherService => format!(
                "for {} in {}",
                record.spec.target_ref.shortest(),
                record.place()
            ),
        };
        let (happened, date, name) = (
            record.past_tense(),
            record.date(),
            record.name_in(namespace),
        );
        Some(format!("{happened} {place} on {date} ({name})"))
    }

    /// What its stored edits will do.
    pub fn stored_sentences(&self) -> impl Iterator<Item = String> {
        self.stored
            .iter()
            .take(MOST_STORED)
            .map(|Match { now: edit, .. }| {
                let source = edit.config_map.as_deref().unwrap_or_default();
                format!(
                    "configmap/{source} already has {edit}, and the next pod to start will get that"
                )
            })
    }

    pub fn sentence(&self) -> String {
        match &self.caveat {
            Some(caveat) => format!("{}, but {caveat}", self.headline),
            None => self.headline.clone(),
        }
    }
}

pub(super) fn cited_ids(findings: &[&Finding]) -> Vec<Text> {
    let cited = findings.iter().filter_map(|finding| finding.cited());
    let mut ids = Vec::new();
    for id in cited.take(MOST_CITED).map(|record| record.id()) {
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    ids
}

/// What a record keeps of a verdict. `findings` are worst first.
pub(super) fn summary(verdict: Verdict, score: u8, findings: &[&Finding]) -> AssessmentSummary {
    let foreseen: BTreeSet<_> = findings
        .iter()
        .filter_map(|finding| finding.foreseen)
        .collect();
    let mut summary = AssessmentSummary {
        verdict,
        score,
        records: cited_ids(findings).into(),
        foreseen: foreseen.into_iter().collect(),
        ..AssessmentSummary::default()
    };
    if verdict.is_risky()
        && let Some(decisive) = findings.first()
    {
        summary.reason = Some(decisive.sentence().into());
        summary.stored = decisive.stored_sentences().map(Text::from).collect();
        summary.restore = decisive.restore.iter().map(Text::from).collect();
    }
    summary
}
