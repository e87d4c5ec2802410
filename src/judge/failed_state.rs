//! A state that failed is never said to have run well, even where no setting of it can be blamed.

use std::sync::Arc;

use super::{Case, Finding, Rule};
use crate::{
    api::{Cleared, Record, Rollout, Symptom, Trigger, Verdict},
    blame::{net, rotates_secret},
    history::Relation,
};

/// Warns of a return to the very settings that pods last failed with here.
pub fn find(case: Case<'_>) -> Option<Finding> {
    let transition = case.transition;
    let mut faults = case.rollouts().filter(|record| shows_fault(record));
    if !faults.any(|fault| case.ends_in_state_of(fault)) {
        return None;
    }
    if transition.changes.is_empty() && !transition.only_respells() {
        return None;
    }
    let last = last_visit(case)?;
    if last.ran_well() {
        return None;
    }
    let headline = if last.spec.changes.is_empty() {
        "these settings failed before in this very order and spelling"
    } else {
        "this returns to a state that failed here"
    };
    Some(
        Finding::new(Rule::Resemblance, Verdict::Canary, headline)
            .citing(last, Relation::SameWorkload),
    )
}

/// The record that best says how the proposed state fared: the newest with a clear outcome and the same spelling.
///
/// One with other comments comes next. One with another spelling counts only if these settings have never run well in any.
fn last_visit(case: Case<'_>) -> Option<&Arc<Record>> {
    let transition = case.transition;
    let is_visit = |record: &&'_ Arc<Record>| record.ran_well() || shows_fault(record);
    let visits: Vec<_> = case
        .rollouts()
        .filter(is_visit)
        .filter(|record| case.ends_in_state_of(record))
        .collect();
    let after = &transition.after;
    let newest = |is_alike: &dyn Fn(&Rollout) -> bool| {
        visits
            .iter()
            .copied()
            .find(|record| record.rollout().is_some_and(is_alike))
    };
    // A failure that followed nothing but a comment says nothing of the same settings with other comments.
    let is_spelt_alike =
        |rollout: &Rollout| !after.is_respelt(&rollout.after) && !rollout.changes_only_comments();
    if let Some(alike) =
        newest(&|rollout| !after.is_retyped(&rollout.after)).or_else(|| newest(&is_spelt_alike))
    {
        return Some(alike);
    }
    if transition.changes.is_empty() || visits.iter().any(|record| record.ran_well()) {
        return None;
    }
    visits.first().copied()
}

/// Whether the record's failure is surely that of its own state.
fn shows_fault(record: &Record) -> bool {
    let spec = &record.spec;
    let is_of_program = record
        .symptom()
        .is_some_and(|symptom| symptom.is_from_containers() || symptom == Symptom::Reported);
    let is_disputed = spec.outcome.doubt.is_some()
        || spec.dismissed.is_some()
        || spec.cleared.as_deref().is_some_and(Cleared::is_by_person);
    let is_rollback = || {
        record
            .rollout()
            .is_some_and(|rollout| rollout.mends.is_some())
            && net::is_back_where_it_ran(record)
    };
    // No digest covers a secret, so the state before such a failure, and its undo, look just like it.
    let is_of_secrets = !spec.changes.is_empty() && spec.changes.iter().all(rotates_secret);
    is_of_program
        && !is_disputed
        && !is_of_secrets
        && record.trigger() != Some(Trigger::Restarted)
        && !is_rollback()
}
