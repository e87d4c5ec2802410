//! A state that failed is never said to have run well, even where no setting of it can be blamed.

use std::sync::Arc;

use super::{Case, Finding, Rule};
use crate::{
    api::{Record, Symptom, Trigger, Verdict},
    history::{RECENT, Relation, is_back_where_it_ran},
};

/// Warns of a return to the very settings that pods last failed with here, and if they have also run well, to the
/// very order and spelling.
pub fn find(case: Case<'_>) -> Option<Finding> {
    let transition = case.transition;
    let after = &transition.after;
    let rollouts = case.history.rollouts(&transition.target).take(RECENT);
    if !rollouts.clone().any(|record| shows_fault(record))
        || (transition.changes.is_empty() && !transition.only_respells())
    {
        return None;
    }
    let there: Vec<&Arc<Record>> = (rollouts.filter(|it| it.is_good() || shows_fault(it)))
        .filter(|it| it.rollout().is_some_and(|it| after.is(&it.after)))
        .collect();
    let as_spelt = there
        .iter()
        .find(|it| it.rollout().is_some_and(|it| !after.is_respelt(&it.after)));
    let has_never_run = !transition.changes.is_empty() && !there.iter().any(|it| it.is_good());
    let failure = as_spelt
        .or(there.first().filter(|_| has_never_run))
        .filter(|it| !it.is_good())?;
    let headline = if failure.spec.changes.is_empty() {
        "these settings failed before in this very order and spelling"
    } else {
        "this returns to a state that failed here"
    };
    Some(
        Finding::new(Rule::Resemblance, Verdict::Canary, headline)
            .citing(failure, Relation::SameWorkload),
    )
}

fn shows_fault(record: &Record) -> bool {
    let spec = &record.spec;
    record
        .symptom()
        .is_some_and(|it| it.is_from_containers() || it == Symptom::Reported)
        && spec.outcome.doubt.is_none()
        && spec.dismissed.is_none()
        && spec
            .cleared
            .as_ref()
            .is_none_or(|cleared| cleared.record.is_some())
        && record.trigger() != Some(Trigger::Restarted)
        && !(is_back_where_it_ran(record) && record.rollout().is_some_and(|it| it.mends.is_some()))
}
