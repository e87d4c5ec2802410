//! The trail behind a recorded verdict: the change, the ones that it was compared with, and what matched.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    api::{Kind, OutcomeResult, Record, Target},
    blame::blamed,
    history::History,
    judge::{Advice, Match},
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Trail {
    pub record: Arc<Record>,
    pub precedents: Vec<Precedent>,
    /// Cited at the time, and since pruned or not readable.
    pub missing: Vec<crate::api::Text>,
    pub advice: Advice,
    /// How often each kind of warning that it got has come true.
    #[serde(rename = "trackRecord", skip_serializing_if = "Vec::is_empty")]
    pub track_record: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Precedent {
    pub record: Arc<Record>,
    pub matches: Vec<Match>,
}

/// The denials of edits to the ConfigMaps that a workload reads.
pub fn held_edits<'a>(history: &'a History, workload: &Record) -> Vec<&'a Arc<Record>> {
    let read = history
        .latest(&workload.target())
        .and_then(|latest| latest.rollout())
        .into_iter()
        .flat_map(|rollout| &rollout.after.config_maps);
    let edits = read.flat_map(|(name, _)| {
        history.timeline(&Target::new(
            Kind::ConfigMap,
            workload.namespace.clone(),
            name.clone(),
        ))
    });
    edits
        .filter(|edit| edit.result() == OutcomeResult::Held)
        .collect()
}

pub fn of(history: &History, record: &Arc<Record>) -> Trail {
    let foreseen = record
        .spec
        .assessment
        .iter()
        .flat_map(|assessment| &assessment.foreseen);
    let track_record = foreseen
        .filter_map(|kind| history.track_record(&record.namespace, *kind))
        .collect();
    let mut trail = Trail {
        record: record.clone(),
        precedents: Vec::new(),
        missing: Vec::new(),
        advice: Advice::default(),
        track_record,
    };
    for id in record
        .spec
        .assessment
        .iter()
        .flat_map(|assessment| &assessment.records)
    {
        let Some(cited) = history
            .by_id(id)
            .filter(|cited| history.scopes().shares(&record.namespace, cited))
        else {
            trail.missing.push(id.clone());
            continue;
        };
        let matched = |before: &crate::api::Change| {
            // A ConfigMap's key is a variable to the workload that reads it.
            let now = record
                .spec
                .changes
                .iter()
                .find(|now| now.setting.below_field() == before.setting.below_field())?;
            Some(Match::new(now.clone(), cited, before.clone()))
        };
        trail.precedents.push(Precedent {
            record: cited.as_seen_from(&record.namespace),
            matches: blamed(cited).into_iter().filter_map(matched).collect(),
        });
        trail.advice.learn_from(cited, &record.namespace);
    }
    trail
}
