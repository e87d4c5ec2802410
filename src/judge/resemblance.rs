//! Rule 6: resemblance to a failed change warns.

use super::{
    Case, Comparison, Finding, Rule,
    clearing::{
        Standing, {self},
    },
    comparison::Part,
};
use crate::{
    api::{Change, Record, Trigger, Verdict},
    history::{Position, RECENT, Relation, is_distinctive},
    redact,
    settings::path,
};

pub fn judge(case: Case<'_>, comparison: &Comparison<'_>) -> Option<Finding> {
    let failure = comparison.record;
    // A creation blames every setting that a workload has, and nearly anything is part of that.
    if failure.symptom()?.is_full_cluster()
        || (failure.trigger() == Some(Trigger::Created) && comparison.parts.len() > 1)
    {
        return None;
    }
    let headline = if comparison.relation == Relation::OtherService {
        let part = comparison
            .parts
            .iter()
            .find(|part| part.is_brought_in() && is_shared_risk(part.blamed))?;
        format!(
            "another service failed on the same {}",
            if part.blamed.setting == "image" {
                "image"
            } else {
                "setting"
            }
        )
    } else if comparison
        .parts
        .iter()
        .any(|part| part.is_brought_in() && !is_old_line(part.blamed))
    {
        "this is part of a change that failed".into()
    } else if comparison
        .parts
        .iter()
        .any(|part| is_untried_ground(case, failure, part))
    {
        "this is close to a value that failed".into()
    } else if comparison
        .parts
        .iter()
        .any(|part| moves_secret_again(case, failure, part))
    {
        "a change to this secret value failed before".into()
    } else {
        return None;
    };
    let is_cleared = matches!(clearing::standing(case, comparison), Standing::Cleared(_));
    (!is_cleared).then(|| comparison.finding(Rule::Resemblance, Verdict::Canary, headline))
}

/// No two secrets can be compared. That is news until the workload is mended, and another change to it has run well.
fn moves_secret_again(case: Case<'_>, failure: &Record, part: &Part<'_>) -> bool {
    let is_masked = |change: &Change| change.to.as_deref().is_some_and(redact::is_masked);
    let later = case
        .history
        .rollouts(&case.transition.target)
        .take_while(|it| it.spec.changed_at > failure.spec.changed_at);
    let mut successes =
        later.filter(|it| it.is_good() && it.rollout().is_some_and(|it| it.mends.is_none()));
    is_masked(part.blamed)
        && part.moved.is_some_and(is_masked)
        && case.history.open_failure(&case.transition.target).is_none()
        && !successes.any(|success| {
            success
                .spec
                .changes
                .iter()
                .any(|it| it.same_setting(part.blamed))
        })
}

fn is_shared_risk(blamed: &Change) -> bool {
    is_distinctive(&blamed.setting) && blamed.to.is_some()
}

/// Any edit of a line removes it, so that says nothing about what took its place.
fn is_old_line(blamed: &Change) -> bool {
    path::is_line(&blamed.setting) && blamed.to.is_none()
}

/// An amount between the failed value and the nearest one that has run well.
fn is_untried_ground(case: Case<'_>, failure: &Record, part: &Part<'_>) -> bool {
    let Some(moved) = part.moved.filter(|_| part.position == Position::Between) else {
        return false;
    };
    let recent = |target| case.history.timeline(&target).iter().rev().take(RECENT);
    let elsewhere = Some(failure.target()).filter(|target| *target != case.transition.target);
    let successes = recent(case.transition.target.clone())
        .chain(elsewhere.into_iter().flat_map(recent))
        .filter(|it| it.is_good());
    let mut ran = successes
        .flat_map(|success| &success.spec.changes)
        .filter(|ran| ran.same_setting(part.blamed));
    !ran.any(|ran| {
        let from_there = Change {
            from: ran.to.clone(),
            ..part.blamed.clone()
        };
        Position::of_value(part.blamed, ran.to.as_deref()) == Position::Between
            && Position::of_value(&from_there, moved.to.as_deref()) == Position::Clear
    })
}
