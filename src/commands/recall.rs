//! Asks Hindsight, where there is one. A recall that fails is an error, and never an empty history.

use std::sync::Arc;

use anyhow::Result;

use super::check::Proposal;
use crate::{
    Map,
    api::{Record, Target, Verdict},
    history::History,
    integrations::hindsight::{Hindsight, Query, change_in_words},
    objects::Inventory,
};

/// For a question asked in `namespace`.
pub async fn for_question(
    hindsight: Option<&Hindsight>,
    history: &History,
    namespace: &str,
    question: &str,
) -> Result<Vec<Arc<Record>>> {
    let Some(hindsight) = hindsight else {
        return Ok(Vec::new());
    };
    Ok(history.resolve(
        hindsight
            .recall(
                Query::Question(question),
                history.scopes().tenant(namespace),
            )
            .await?,
    ))
}

/// For each workload that the proposal changes, unless it is going back.
pub async fn for_changes(
    hindsight: Option<&Hindsight>,
    live: &Inventory,
    history: &History,
    proposal: &mut Proposal,
    now: jiff::Timestamp,
) -> Result<()> {
    let Some(hindsight) = hindsight else {
        return Ok(());
    };
    let first = proposal.judge(live, history, now);
    let mut recalled: Map<Target, Vec<Arc<Record>>> = Map::default();
    let judgements = first
        .objects
        .iter()
        .filter(|it| it.verdict != Verdict::Proceed)
        .flat_map(|it| &it.assessment.judgements);
    for transition in judgements.map(|it| &it.transition) {
        let changed = || {
            if transition.before.is_some() {
                change_in_words(&transition.changes)
            } else {
                String::new()
            }
        };
        let words = transition
            .description
            .as_ref()
            .map_or_else(changed, ToString::to_string);
        if !recalled.contains_key(&transition.target) {
            let records = hindsight
                .recall(
                    Query::Change(&words),
                    history.scopes().tenant(&transition.target.namespace),
                )
                .await?;
            recalled.insert(transition.target.clone(), history.resolve(records));
        }
    }
    proposal.recalled = recalled;
    Ok(())
}
