//! Asks Hindsight which records are like a proposal's changes.

use std::sync::Arc;

use anyhow::Result;

use super::report::Report;
use crate::{
    Map,
    api::{Record, Target, Verdict},
    change::Transition,
    history::History,
    integrations::hindsight::{Hindsight, Query, change_in_words},
};

/// For each workload that the report finds changed, unless it is going back.
pub(super) async fn for_changes(
    hindsight: &Hindsight,
    history: &History,
    report: &Report,
) -> Result<Map<Target, Vec<Arc<Record>>>> {
    let mut recalled = Map::default();
    let doubtful = report
        .objects
        .iter()
        .filter(|judged| judged.verdict != Verdict::Proceed);
    for judgement in doubtful.flat_map(|judged| &judged.assessment.judgements) {
        let target = &judgement.transition.target;
        if recalled.contains_key(target) {
            continue;
        }
        let words = in_words(&judgement.transition);
        let tenant = history.scopes().tenant(&target.namespace);
        let records = hindsight.recall(Query::Change(&words), tenant).await?;
        recalled.insert(target.clone(), history.resolve(records));
    }
    Ok(recalled)
}

fn in_words(transition: &Transition) -> String {
    match &transition.description {
        Some(description) => description.to_string(),
        None if transition.before.is_some() => change_in_words(&transition.changes),
        None => String::new(),
    }
}
