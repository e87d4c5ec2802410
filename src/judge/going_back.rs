//! Rule 1: going back always works.
//!
//! | The change | Its verdict |
//! |---|---|
//! | Returns each object that it edits to its part of a good state | `Proceed`, from [`find`] |
//! | Only undoes the latest change, and repeats no failure here | `Proceed`, from [`find`] |
//! | Takes a failing workload to anything that it ran before | At most a warning, from `exemption` |
//! | Only undoes the latest change, to a state that had soaked | At most a warning, from `exemption` |
//!
//! A way back that starts pods may still deliver a bad edit that is stored in a ConfigMap. `stored` judges that apart,
//! unless [`is_whole_return`] says that the edit is part of the way back.

use std::sync::Arc;

use super::{Case, Comparison, Finding, Rule};
use crate::{
    api::{Record, Verdict},
    blame::{Success, invalidates_good_state, is_reverse},
    change::Intent,
    history::Relation,
};

/// A `Proceed` for a change that sets nothing or goes back. No failure on record is then held against it.
pub fn find(case: Case<'_>, comparisons: &[Comparison<'_>]) -> Option<Finding> {
    if case.transition.changes.is_empty() {
        // `check --description` asks about a change in words alone, which has no settings and is still a change.
        let is_no_change = case.transition.intent != Intent::Describe;
        return is_no_change
            .then(|| Finding::new(Rule::NoChange, Verdict::Proceed, "no setting changes"));
    }
    let proceed = |record, headline| {
        Finding::new(Rule::GoingBack, Verdict::Proceed, headline)
            .citing(record, Relation::SameWorkload)
    };
    let is_own_repeat = |comparison: &&Comparison<'_>| {
        comparison.is_here() && comparison.is_repeat() && comparison.record.spec.cleared.is_none()
    };
    let repeats: Vec<_> = comparisons.iter().filter(is_own_repeat).collect();

    for Success { record, state } in case.successes() {
        let invalidates = |repeat: &&Comparison<'_>| {
            invalidates_good_state(repeat.record, record, repeat.position())
        };
        if case.returns_to(state) && !repeats.iter().any(invalidates) {
            return Some(proceed(
                record,
                "this returns to a state that ran well here",
            ));
        }
    }
    let latest = purely_undone_change(case)?;
    // To undo an undo, or to go back to what failed, is to try again.
    let is_retry = latest.is_undo() || !repeats.is_empty();
    (!is_retry).then(|| proceed(latest, "this undoes the latest change"))
}

/// Whether all that the pods will get is a way back, and not just the part that one object brings.
pub fn is_whole_return(case: Case<'_>, comparisons: &[Comparison<'_>]) -> bool {
    let ran_well = case
        .successes()
        .iter()
        .any(|success| case.ends_in(success.state));
    (ran_well || undone_change(case).is_some()) && find(case, comparisons).is_some()
}

/// Stamps are no part of a template's digest, so a template that differs only in them returns nowhere.
pub fn returns_to_good_template(case: Case<'_>) -> bool {
    let Some(before) = &case.transition.before else {
        return false;
    };
    case.successes().iter().any(|success| {
        let good = case.past(success.state);
        good.has_template_of(&case.transition.after) && !good.has_template_of(before)
    })
}

/// Whether the ConfigMaps return to a good state that had another template, as the first half of `helm rollback` does.
pub fn awaits_good_template(case: Case<'_>) -> bool {
    case.successes().iter().any(|success| {
        case.returns_to(success.state)
            && !case
                .past(success.state)
                .has_template_of(&case.transition.after)
    })
}

/// The latest change, if the proposal takes all of it back.
pub fn undone_change(case: Case<'_>) -> Option<&Arc<Record>> {
    let latest = case.history.changes(&case.transition.target).next()?;
    is_reverse(case.transition, latest).then_some(latest)
}

/// The latest change, if taking it back is all that the proposal does. An undo excuses nothing that comes with it.
pub fn purely_undone_change(case: Case<'_>) -> Option<&Arc<Record>> {
    let latest = undone_change(case)?;
    let start = latest.rollout().and_then(|rollout| rollout.before.as_ref());
    let is_no_more = start.is_some_and(|start| case.ends_in(start))
        || case
            .transition
            .changes
            .iter()
            .all(|change| latest.touches(change));
    is_no_more.then_some(latest)
}
