//! Rule 3: success clears.

use super::{Case, Comparison, Finding, Rule};
use crate::{
    api::{Change, Source, Symptom, Verdict},
    change::State,
    history::{History, Position, RECENT, Relation, blamed, is_respelt, summarise},
    settings::same_value,
};

pub enum Standing {
    Open,
    PartlyFixed,
    Cleared(Box<Finding>),
}

/// Whether a failure still stands against this workload.
pub fn standing(case: Case<'_>, comparison: &Comparison<'_>) -> Standing {
    let cleared = |headline: String| {
        // What ran well was the failed value. Nothing is known of one beyond it.
        let is_known = comparison
            .parts
            .iter()
            .all(|part| part.position == Position::At);
        let verdict = if is_known {
            Verdict::Proceed
        } else {
            Verdict::Unknown
        };
        Standing::Cleared(Box::new(comparison.finding(
            Rule::Cleared,
            verdict,
            headline,
        )))
    };
    if succeeded_here_since(case, comparison) {
        return cleared("these values have run well here since they went wrong".into());
    }
    let Some(clearing) = &comparison.record.spec.cleared else {
        return Standing::Open;
    };
    let after = &case.transition.after;
    let is_made = |fix: &Change| Position::in_state(comparison.record, fix, after).is_reached();
    let is_unmade = |fix: &Change| {
        let unmade = Change {
            to: fix.from.clone(),
            from: fix.to.clone(),
            ..fix.clone()
        };
        Position::in_state(comparison.record, &unmade, after) == Position::At
    };
    if clearing.respelt
        && !comparison
            .blamed()
            .any(|it| is_respelt(comparison.record, it, after))
    {
        Standing::Open
    } else if clearing.record.is_none() {
        cleared("a person cleared the failure of these values".into())
    } else if clearing.everywhere || comparison.is_here() {
        cleared("these values have run well since they went wrong".into())
    } else if clearing.fix.iter().all(is_made) {
        cleared(format!(
            "this comes with the fix that worked: {}",
            summarise(&clearing.fix)
        ))
    } else if clearing.fix.iter().all(is_unmade) {
        Standing::Open
    } else {
        Standing::PartlyFixed
    }
}

/// A success writes only on its own workload's failures, and only on those that were there at the time.
fn succeeded_here_since(case: Case<'_>, comparison: &Comparison<'_>) -> bool {
    let failure = comparison.record;
    if failure.symptom() == Some(Symptom::Reported)
        || (comparison.is_here()
            && failure.spec.source == Source::Observed
            && failure.rollout().is_some())
    {
        return false;
    }
    let timeline = case.history.timeline(&case.transition.target).iter().rev();
    let mut ended = case.now;
    let mut successes = Vec::new();
    for record in timeline
        .take_while(|it| it.spec.changed_at > failure.spec.changed_at)
        .filter(|it| it.result().was_applied())
    {
        let lasted = ended.duration_since(record.spec.changed_at);
        if record.passed_soak()
            && (record.is_good() || record.symptom().is_none())
            && lasted >= failure.spec.outcome.failed_after.unwrap_or_default().0
        {
            successes.extend(&record.spec.changes);
        }
        ended = record.spec.changed_at;
    }
    let ran = |blamed: &Change| {
        successes.iter().any(|it| {
            it.setting == blamed.setting
                && Position::of(failure, blamed, it.to.as_deref()).is_reached()
        })
    };
    comparison.blamed().all(ran)
}

/// Taking a fix away again brings in no blamed setting. It is safe only together with what needed it.
pub fn fix_removed(case: Case<'_>) -> Option<Finding> {
    let transition = case.transition;
    let before = transition.before.as_ref()?;
    case.history
        .rollouts(&transition.target)
        .take(RECENT)
        .find_map(|failure| {
            let fix = &failure
                .spec
                .cleared
                .as_ref()
                .filter(|_| failure.symptom().is_some())?
                .fix;
            let removes = |change: &Change| {
                let mut same = fix.iter().filter(|it| it.same_setting(change));
                same.any(|it| same_value(&it.setting, it.from.as_deref(), change.to.as_deref()))
            };
            let needs_fix = |it: &&Change| {
                Position::in_state(failure, it, before).is_reached()
                    && !is_put_back(it, &transition.after)
            };
            (transition.changes.iter().any(removes) && blamed(failure).iter().all(needs_fix)).then(
                || {
                    let headline = format!(
                        "this removes the fix for an earlier failure: {}",
                        summarise(fix)
                    );
                    Finding::new(Rule::Resemblance, Verdict::Canary, headline)
                        .citing(failure, Relation::SameWorkload)
                },
            )
        })
}

fn is_put_back(change: &Change, state: &State) -> bool {
    same_value(
        &change.setting,
        change.from.as_deref(),
        state.value_of(change),
    )
}

/// The success that cleared a cited failure is evidence too, though it decides nothing.
pub fn later_success(case: Case<'_>, finding: &Finding) -> Option<Finding> {
    let (failure, relation) = finding.record.as_ref()?;
    let cleared = failure
        .spec
        .cleared
        .as_ref()
        .filter(|cleared| !cleared.fix.is_empty())?;
    let success = case
        .history
        .get(&failure.namespace, cleared.record.as_ref()?)?;
    let headline = format!("it ran well there once it had {}", summarise(&cleared.fix));
    Some(Finding::new(Rule::Cleared, Verdict::Unknown, headline).citing(success, *relation))
}

/// `Proceed` when every value that the change brings has run well for this service.
pub fn ran_well(case: Case<'_>) -> Option<Finding> {
    let Case {
        transition,
        history,
        ..
    } = case;
    let mut successes = transition
        .changes
        .iter()
        .map(|change| history.ran_well(transition, change));
    let first = successes.next()??;
    let newest = successes.try_fold(first, |newest, other| {
        Some(std::cmp::max_by_key(newest, other?, |it| {
            it.spec.changed_at
        }))
    })?;
    let relation = History::relation(&transition.target, &transition.identity, newest);
    Some(
        Finding::new(
            Rule::RanWell,
            Verdict::Proceed,
            "these values ran well for this service",
        )
        .citing(newest, relation),
    )
}
