//! What `replay --features` prints: all that fitting the score's weights needs to know of a step.

use std::sync::Arc;

use serde::Serialize;

use crate::{
    api::{OutcomeResult, Record, Text, Trigger},
    history::History,
    judge::{Assessment, Features, Span},
    recorder::replay::Played,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sample {
    line: usize,
    /// A step that says nothing of the score, such as a creation or an undo, has no answer.
    went_badly: Option<bool>,
    /// The step's score is the highest of theirs.
    parts: Vec<Part>,
    #[serde(skip)]
    label: Option<Text>,
    #[serde(skip)]
    records: Vec<Arc<Record>>,
}

/// One workload's change that has the step's verdict.
#[derive(Serialize)]
struct Part {
    #[serde(flatten)]
    span: Span,
    features: Features,
}

impl Sample {
    pub fn new(
        line: usize,
        label: Option<Text>,
        played: &Played,
        worst: Option<&Assessment>,
    ) -> Self {
        let verdict = worst.map(|worst| worst.verdict);
        let assessments = played.assessments.iter();
        let deciding = assessments.filter(|assessment| Some(assessment.verdict) == verdict);
        Self {
            line,
            went_badly: None,
            parts: deciding.flat_map(parts).collect(),
            label,
            records: played.records.clone(),
        }
    }

    /// With how it went, by its label or else by the whole history.
    pub fn settled(self, history: &History) -> Self {
        let went_badly = match self.label.as_deref().map(str::to_lowercase).as_deref() {
            Some("reverted") => Some(true),
            Some("kept") => Some(false),
            Some(_) => None,
            None => (self.records.iter())
                .filter_map(|begun| went_badly(history.get(&begun.namespace, &begun.name)?))
                .max(),
        };
        Self { went_badly, ..self }
    }
}

fn parts(assessment: &Assessment) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut is_scored_by_model = false;
    for judgement in &assessment.judgements {
        if judgement.verdict == assessment.verdict {
            is_scored_by_model |= judgement.score == assessment.score;
            parts.push(Part {
                span: judgement.span(),
                features: judgement.features,
            });
        }
    }
    if !is_scored_by_model {
        parts.push(Part {
            span: Span::new(assessment.score, assessment.score),
            features: Features::default(),
        });
    }
    parts
}

fn went_badly(record: &Record) -> Option<bool> {
    let is_update = record.trigger() != Some(Trigger::Created) && !record.is_undo();
    (is_update && record.result() != OutcomeResult::Pending).then(|| record.went_badly())
}
