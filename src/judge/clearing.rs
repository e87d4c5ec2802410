//! Rule 2: success clears.

use std::sync::Arc;

use super::{Case, Comparison, Finding, Rule};
use crate::{
    api::{Change, Record, Source, Symptom, Verdict},
    blame::{Position, blamed, is_respelt},
    change::State,
    history::{Relation, summarise},
};

pub enum Standing {
    Open,
    PartlyFixed,
    Cleared(Box<Finding>),
}

/// Whether a failure still stands against this workload.
pub fn standing(case: Case<'_>, comparison: &Comparison<'_>) -> Standing {
    let (failure, after) = (comparison.record, &case.transition.after);
    if succeeded_here_since(case, comparison) {
        return cleared(
            comparison,
            "these values have run well here since they went wrong",
        );
    }
    let Some(clearing) = &failure.spec.cleared else {
        return Standing::Open;
    };
    // The values ran well only in another spelling, and here they are as they failed.
    if clearing.respelt
        && !comparison
            .blamed()
            .any(|blamed| is_respelt(failure, blamed, after))
    {
        return Standing::Open;
    }
    if clearing.is_by_person() {
        return cleared(comparison, "a person cleared the failure of these values");
    }
    if clearing.everywhere || comparison.is_here() {
        return cleared(
            comparison,
            "these values have run well since they went wrong",
        );
    }
    // Elsewhere, what matters is whether the fix comes too.
    let is_made = |fix: &Change| Position::in_state(failure, fix, after).is_reached();
    let is_unmade =
        |fix: &Change| Position::in_state(failure, &fix.reversed(), after) == Position::At;
    if clearing.fix.iter().all(is_made) {
        cleared(
            comparison,
            &format!(
                "this comes with the fix that worked: {}",
                summarise(&clearing.fix)
            ),
        )
    } else if clearing.fix.iter().all(is_unmade) {
        Standing::Open
    } else {
        Standing::PartlyFixed
    }
}

fn cleared(comparison: &Comparison<'_>, headline: &str) -> Standing {
    // What ran well was the failed value. Nothing is known of one beyond it.
    let verdict = match comparison.position() {
        Position::At => Verdict::Proceed,
        _ => Verdict::Unknown,
    };
    Standing::Cleared(Box::new(comparison.finding(
        Rule::Cleared,
        verdict,
        headline,
    )))
}

/// Whether every blamed value has run well on this workload since a failure that cannot say so itself.
///
/// A success marks as cleared only the failures that Precedent observed on its own workload.
fn succeeded_here_since(case: Case<'_>, comparison: &Comparison<'_>) -> bool {
    let failure = comparison.record;
    let would_be_marked = comparison.is_here()
        && failure.spec.source == Source::Observed
        && failure.rollout().is_some();
    if would_be_marked || failure.symptom() == Some(Symptom::Reported) {
        return false;
    }
    let lasting = lasting_changes_since(case, failure);
    comparison.blamed().all(|blamed| {
        let mut same = lasting
            .iter()
            .filter(|change| change.setting == blamed.setting);
        same.any(|change| Position::of(failure, blamed, change.to.as_ref()).is_reached())
    })
}

/// This workload's changes after the failure that ran well for longer than it had taken to fail.
fn lasting_changes_since<'a>(case: Case<'a>, failure: &Record) -> Vec<&'a Change> {
    let failed_after = failure.spec.outcome.failed_after().unwrap_or_default().0;
    let timeline = case.history.timeline(&case.transition.target).iter().rev();
    let later = timeline.take_while(|record| record.spec.changed_at > failure.spec.changed_at);
    let mut lasting = Vec::new();
    let mut ended = case.now;
    for record in later.filter(|record| record.result().was_applied()) {
        let was_healthy = record.ran_well() || (record.passed_soak() && record.symptom().is_none());
        if was_healthy
            && record.spec.concerns.is_empty()
            && ended.duration_since(record.spec.changed_at) >= failed_after
        {
            lasting.extend(&record.spec.changes);
        }
        ended = record.spec.changed_at;
    }
    lasting
}

/// Taking a fix away again brings in no blamed setting. It is safe only together with what needed it.
pub fn fix_removed(case: Case<'_>) -> Option<Finding> {
    let before = case.transition.before.as_ref()?;
    let failure = case.rollouts().find(|failure| {
        removes_fix(case, failure) && still_needs_fix(failure, before, &case.transition.after)
    })?;
    let headline = format!(
        "this removes the fix for an earlier failure: {}",
        summarise(failure.fix())
    );
    Some(
        Finding::new(Rule::Resemblance, Verdict::Canary, headline)
            .citing(failure, Relation::SameWorkload),
    )
}

fn removes_fix(case: Case<'_>, failure: &Record) -> bool {
    let is_taken_back = |fix: &Change| {
        let mut changes = case.transition.changes.iter();
        changes.any(|change| fix.same_setting(change) && fix.began_at(change.to.as_ref()))
    };
    failure.symptom().is_some() && failure.fix().iter().any(is_taken_back)
}

/// Whether the workload has all that the failure blames, and is to keep it.
fn still_needs_fix(failure: &Record, before: &State, after: &State) -> bool {
    blamed(failure).into_iter().all(|blamed| {
        Position::in_state(failure, blamed, before).is_reached()
            && !blamed.began_at(after.value_of(blamed))
    })
}

/// The success that cleared a cited failure is evidence too, though it decides nothing.
pub fn later_success(case: Case<'_>, finding: &Finding) -> Option<Finding> {
    let (failure, relation) = finding.record.as_ref()?;
    let cleared = failure.spec.cleared.as_ref()?;
    if cleared.fix.is_empty() {
        return None;
    }
    let success = case
        .history
        .get(&failure.namespace, cleared.record.as_ref()?)?;
    let headline = format!("it ran well there once it had {}", summarise(&cleared.fix));
    Some(Finding::new(Rule::Cleared, Verdict::Unknown, headline).citing(success, *relation))
}

/// `Proceed` when every value that the change brings has run well for this service.
pub fn ran_well(case: Case<'_>) -> Option<Finding> {
    let mut successes: Vec<&Arc<Record>> = Vec::new();
    for change in case.transition.changes.iter() {
        successes.push(case.history.success_with(case.transition, change)?);
    }
    let newest = successes
        .into_iter()
        .max_by_key(|success| success.spec.changed_at)?;
    let finding = Finding::new(
        Rule::RanWell,
        Verdict::Proceed,
        "these values ran well for this service",
    );
    Some(finding.citing(newest, case.relation(newest)))
}
