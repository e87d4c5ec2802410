//! Rule 5: resemblance to a failed change warns.

use super::{
    Case, Comparison, Finding, Rule,
    clearing::{
        Standing, {self},
    },
    comparison::Part,
};
use crate::{
    api::{Change, Kind, Record, Target, Trigger, Verdict},
    blame::{Position, RECENT},
    history::Relation,
};

pub fn find(case: Case<'_>, comparison: &Comparison<'_>) -> Option<Finding> {
    let failure = comparison.record;
    // A creation blames every setting that a workload has, and nearly anything is part of that.
    let blames_everything =
        failure.trigger() == Some(Trigger::Created) && comparison.parts.len() > 1;
    if failure.symptom()?.is_full_cluster() || blames_everything {
        return None;
    }
    let headline = match comparison.relation {
        Relation::OtherService => across_services(case, comparison)?,
        Relation::SameWorkload | Relation::SameService => within_service(case, comparison)?,
    };
    match clearing::standing(case, comparison) {
        Standing::Cleared(_) => None,
        Standing::Open | Standing::PartlyFixed => {
            Some(comparison.finding(Rule::Resemblance, Verdict::Canary, headline))
        }
    }
}

fn across_services(case: Case<'_>, comparison: &Comparison<'_>) -> Option<&'static str> {
    // A ConfigMap is no other service than the workload that failed on it.
    let target = &case.transition.target;
    let is_its_own = |blamed: &Change| blamed.config_map.as_ref() == Some(&target.name);
    if target.kind == Kind::ConfigMap
        && comparison.record.namespace == target.namespace
        && comparison.blamed().any(is_its_own)
    {
        return None;
    }
    let is_shared_risk = |part: &&Part<'_>| {
        part.is_brought_in() && part.blamed.setting.is_distinctive() && part.blamed.to.is_some()
    };
    let shared = comparison.parts.iter().find(is_shared_risk)?;
    Some(if shared.blamed.setting.is_image() {
        "another service failed on the same image"
    } else {
        "another service failed on the same setting"
    })
}

fn within_service(case: Case<'_>, comparison: &Comparison<'_>) -> Option<&'static str> {
    let (failure, parts) = (comparison.record, &comparison.parts);
    if parts
        .iter()
        .any(|part| part.is_brought_in() && !is_old_line(part.blamed))
    {
        Some("this is part of a change that failed")
    } else if parts
        .iter()
        .any(|part| part.position == Position::Between && part.blamed.setting.is_image())
    {
        Some("this is much like an image that failed")
    } else if parts
        .iter()
        .any(|part| is_untried_amount(case, failure, part))
    {
        Some("this is close to a value that failed")
    } else if parts
        .iter()
        .any(|part| moves_secret_again(case, failure, part))
    {
        Some("a change to this secret value failed before")
    } else {
        None
    }
}

/// Any edit of a line removes it, so that says nothing about what took its place.
fn is_old_line(blamed: &Change) -> bool {
    blamed.setting.is_line() && blamed.to.is_none()
}

/// Whether the new amount lies between the failed value and the nearest one that has run well.
fn is_untried_amount(case: Case<'_>, failure: &Record, part: &Part<'_>) -> bool {
    let (Some(moved), Position::Between) = (&part.moved, part.position) else {
        return false;
    };
    let covers = |ran: &Change| {
        let measured_from_there = || Change {
            from: ran.to.clone(),
            ..part.blamed.clone()
        };
        ran.same_setting(part.blamed)
            && Position::of_value(part.blamed, ran.to.as_ref()) == Position::Between
            && Position::of_value(&measured_from_there(), moved.to.as_ref()) == Position::Clear
    };
    let is_covered_in = |target: &Target| {
        let mut recent = case.history.timeline(target).iter().rev().take(RECENT);
        recent.any(|record| record.ran_well() && record.spec.changes.iter().any(covers))
    };
    let (here, there) = (&case.transition.target, failure.target());
    !is_covered_in(here) && (there == *here || !is_covered_in(&there))
}

/// No two secrets can be compared, so any change to a blamed one is worth a warning.
///
/// That does not hold while the workload is being mended, nor once an ordinary change to that secret has run well.
fn moves_secret_again(case: Case<'_>, failure: &Record, part: &Part<'_>) -> bool {
    // Another release may have masked what is in the open today.
    let is_new_secret =
        |moved: &Change| moved.is_masked() || (moved.to.is_some() && !failure.is_read_as_today());
    if !part.blamed.is_masked()
        || !part.moved.as_ref().is_some_and(is_new_secret)
        || case.has_open_failure()
    {
        return false;
    }
    let rollouts = case.history.rollouts(&case.transition.target);
    let mut later = rollouts.take_while(|record| record.spec.changed_at > failure.spec.changed_at);
    !later.any(|record| {
        let is_ordinary = record
            .rollout()
            .is_some_and(|rollout| rollout.mends.is_none());
        record.ran_well() && is_ordinary && record.touches(part.blamed)
    })
}
