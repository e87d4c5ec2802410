//! The answer about a whole proposal.

use std::cmp::Reverse;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::judged::Judged;
use crate::{
    api::{Record, Text, Verdict},
    history::History,
};

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The worst object's.
    pub verdict: Verdict,
    pub score: u8,
    pub risk: &'static str,
    /// Worst first.
    pub objects: Vec<Judged>,
    /// Objects of kinds that Precedent does not judge, as Kind/name.
    pub not_judged: Vec<String>,
    /// Some records could not be read and the gate could not be asked, so the gate's own verdict may be worse.
    pub partial: bool,
    /// What was skipped or could not be read, and what else limits the answer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Some documents were skipped, since they have no kind.
    #[serde(skip)]
    pub(super) has_strays: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub without_memory: Option<Box<Report>>,
}

impl Report {
    /// Puts the worst object first, and takes its verdict.
    pub(super) fn sum_up(&mut self) {
        self.objects.sort_by_key(|judged| {
            Reverse((judged.verdict, judged.shown_with.is_none(), judged.score))
        });
        if let Some(worst) = self.objects.first() {
            self.verdict = worst.verdict;
            self.score = worst.score;
        }
        // What was not judged may be anything.
        if self.has_strays || self.partial || !self.not_judged.is_empty() {
            self.verdict = self.verdict.max(Verdict::Unknown);
        }
        self.risk = self.verdict.risk();
    }

    /// Whether anything is at least as bad as `limit`.
    pub fn reaches(&self, limit: Verdict) -> bool {
        self.objects
            .iter()
            .any(|judged| judged.effective_verdict() >= limit)
    }

    /// The objects in which some setting changes, worst first.
    pub fn changed(&self) -> impl Iterator<Item = &Judged> {
        self.objects.iter().filter(|judged| !judged.is_unchanged())
    }

    /// The assessments as records, which are no outcomes and hold nothing.
    pub fn records(&self, history: &History, user: Option<&Text>, now: Timestamp) -> Vec<Record> {
        self.objects
            .iter()
            .filter_map(|judged| judged.to_record(history, user, now))
            .collect()
    }
}
