//! During an incident: what changed, what this is like, and what helped then.

mod graph;
mod live;
mod next_step;
mod presence;
mod present;
mod similar;
mod suspects;
#[cfg(test)]
mod tests;
mod undo;

use std::{collections::BTreeSet, sync::Arc};

pub use graph::{Condition, Graph, Node};
use jiff::Timestamp;
pub use live::{inquire, stopped};
pub use next_step::NextStep;
pub use presence::Presence;
pub use present::{Lately, Trouble, is_failing_now, lately, trouble_began};
use schemars::JsonSchema;
use serde::Serialize;

use self::{
    next_step::next_step,
    similar::{KnownFix, known_fixes, similar},
    suspects::{Inquiry, Suspect},
};
use super::Refusal;
use crate::{
    api::{Record, Target, Text},
    change::State,
    history::{History, prose::Corpus},
    neighbours::Neighbours,
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Incident {
    pub target: Target,
    /// The record of the failure that it has not come out of, with its log lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Arc<Record>>,
    /// Recent changes, to it or to any other object, likeliest first.
    pub suspects: Vec<Suspect>,
    /// Past incidents that this is like.
    pub similar: Vec<Arc<Record>>,
    /// What was tried on them: worked, then temporary, then failed.
    pub fixes: Vec<KnownFix>,
    /// The last good state, unless none is on record.
    #[serde(rename = "lastGood")]
    pub last_good: Option<Arc<Record>>,
    #[serde(flatten)]
    pub next_step: NextStep,
    #[serde(skip)]
    pub graph: Graph,
}

/// What is known of an incident, beyond the records and the objects.
#[derive(Clone, Copy, Default)]
pub struct Clues<'a> {
    /// An alert or a log.
    pub text: &'a str,
    /// What a search by meaning has found for that text.
    pub recalled: &'a [Arc<Record>],
    /// The pods that have outlasted the workload's latest change, and are not ready.
    pub stuck_pods: &'a [Text],
    pub presence: Presence,
}

pub fn investigate(
    neighbours: Neighbours<'_>,
    corpus: &Corpus,
    target: &Target,
    clues: Clues<'_>,
    now: Timestamp,
) -> Incident {
    let history = neighbours.history;
    let inquiry = Inquiry::new(neighbours, target, clues, now);
    let suspects = inquiry.suspects();
    let similar = similar(&inquiry, corpus);
    Incident {
        target: target.clone(),
        failure: inquiry.failure.cloned(),
        next_step: next_step(&inquiry, inquiry.lead(&suspects)),
        graph: Graph::around(&inquiry, &suspects),
        suspects,
        fixes: known_fixes(&similar),
        similar,
        last_good: history.way_back(target).cloned(),
    }
}

fn was_applied_by(record: &Record, now: Timestamp) -> bool {
    record.result().was_applied() && record.spec.changed_at <= now
}

/// The workloads of this kind and name that have records, in any namespace.
pub fn namesakes(history: &History, name: &crate::api::TargetRef) -> Vec<Target> {
    let mut targets = BTreeSet::new();
    for record in history.records() {
        if record.spec.target_ref == *name && record.spec.origin.is_none() {
            targets.insert(record.target());
        }
    }
    targets.into_iter().collect()
}

/// A name that neither the records nor the live objects know is a mistake, and not a workload with no recent change.
pub fn require_known(
    history: &History,
    inventory: &crate::objects::Inventory,
    target: &Target,
) -> Result<(), Refusal> {
    let recorded = history
        .records()
        .filter(|record| record.namespace == target.namespace)
        .map(|record| record.target());
    let known: BTreeSet<_> = recorded
        .chain(
            inventory
                .workloads(&target.namespace)
                .map(|workload| workload.target()),
        )
        .collect();
    if known.contains(target) || State::of_live(inventory, target).is_some() {
        Ok(())
    } else if target.kind.is_other_object() {
        // It may well exist, since only an edit gives it a record.
        let namespace = &target.namespace;
        Err(Refusal::NotFound(format!(
            "no edit of {target} in namespace {namespace} is on record"
        )))
    } else {
        Err(super::not_among(known.into_iter(), target))
    }
}

/// Whether the record had happened by now, and the target's tenant may see it.
fn is_known(history: &History, target: &Target, record: &Record, now: Timestamp) -> bool {
    was_applied_by(record, now) && history.scopes().shares(&target.namespace, record)
}
