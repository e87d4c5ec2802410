//! The trail behind a recorded verdict: the change, the ones that it was compared with, and what matched.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    api::Record,
    history::{History, blamed},
    judge::{Advice, Match},
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Trail {
    pub record: Arc<Record>,
    pub precedents: Vec<Precedent>,
    /// Cited at the time, and since pruned or not readable.
    pub missing: Vec<crate::api::Text>,
    pub advice: Advice,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Precedent {
    pub record: Arc<Record>,
    pub matches: Vec<Match>,
}

pub fn of(history: &History, record: &Arc<Record>) -> Trail {
    let mut trail =
        Trail { record: record.clone(), precedents: Vec::new(), missing: Vec::new(), advice: Advice::default() };
    for id in record.spec.assessment.iter().flat_map(|assessment| &assessment.records) {
        let Some(cited) = history.by_id(id).filter(|cited| history.scopes().shares(&record.namespace, cited)) else {
            trail.missing.push(id.clone());
            continue;
        };
        let matched = |before: &crate::api::Change| {
            // A ConfigMap's key is a variable to the workload that reads it.
            let name = |setting: &str| setting.split_once('.').map_or(setting, |(_, name)| name).to_owned();
            let now = record.spec.changes.iter().find(|now| name(&now.setting) == name(&before.setting))?;
            Some(Match { now: now.clone(), before: before.clone() })
        };
        trail.precedents.push(Precedent {
            record: cited.clone(),
            matches: blamed(cited).into_iter().filter_map(matched).collect(),
        });
        trail.advice.learn_from(cited, &record.namespace);
    }
    trail
}
