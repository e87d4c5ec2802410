//! Rule 1: going back always works.

use std::sync::Arc;

use super::{Case, Comparison, Finding, Rule};
use crate::{
    api::{Change, Doubt, Fingerprint, OutcomeResult, Record, Symptom, Target, Text, Verdict},
    change::same_value,
    history::{GOOD_STATES, History, Position, RECENT, Relation, blamed, is_reverse},
};

/// A `Proceed` that no other rule of history may overturn.
pub fn always_works(case: Case<'_>, comparisons: &[Comparison<'_>]) -> Option<Finding> {
    let Case { transition, history, .. } = case;
    if transition.changes.is_empty() {
        // A change that is only described is still a change.
        return (!transition.is_only_described)
            .then(|| Finding::new(Rule::NoChange, Verdict::Proceed, "no setting changes"));
    }
    let repeats: Vec<_> =
        comparisons.iter().filter(|it| it.is_here() && it.is_repeat() && it.record.spec.cleared.is_none()).collect();
    let proceed = |record, headline| {
        Finding::new(Rule::GoingBack, Verdict::Proceed, headline).citing(record, Relation::SameWorkload)
    };

    let is_good = |success: &Record| !repeats.iter().any(|repeat| unmakes(repeat, success));
    let returned = good_candidates(history, &transition.target)
        .find(|(success, state)| returns_to(case, state) && is_good(success));
    if let Some((success, _)) = returned {
        return Some(proceed(success, "this returns to a state that ran well here"));
    }
    let latest = history.latest(&transition.target).filter(|latest| is_reverse(transition, latest))?;
    let is_retry = latest.is_undo() || !repeats.is_empty() || is_failed_state(case);
    (!is_retry).then(|| proceed(latest, "this undoes the latest change"))
}

fn good_candidates<'a>(
    history: &'a History,
    target: &Target,
) -> impl Iterator<Item = (&'a Arc<Record>, &'a Fingerprint)> + use<'a> {
    history.successes(target).take(GOOD_STATES)
}

/// The whole state returns, or each object that changes returns to its part of it.
fn returns_to(case: Case<'_>, state: &Fingerprint) -> bool {
    let after = &case.transition.after.fingerprint;
    let Some(before) = case.transition.before.as_ref().map(|before| &before.fingerprint) else {
        return after.settings == state.settings;
    };
    // Only a secret changed, and no digest can tell where it went.
    if before.settings == after.settings {
        return false;
    }
    let template_moved = before.template != after.template;
    let mut moved = after.config_maps.iter().filter(|part| !before.config_maps.contains(part)).peekable();
    let has_parts = template_moved || moved.peek().is_some();
    after.settings == state.settings
        || (has_parts
            && (!template_moved || after.template == state.template)
            && moved.all(|part| state.config_maps.contains(part)))
}

/// A state is no longer good once a later or a reported failure here blames it.
fn unmakes(repeat: &Comparison<'_>, success: &Record) -> bool {
    let failure = repeat.record;
    let is_later = failure.spec.changed_at > success.spec.changed_at;
    let is_exact = repeat.parts.iter().all(|part| part.position == Position::At);
    match failure.symptom() {
        Some(Symptom::Reported) => true,
        Some(symptom) => {
            is_later
                && is_exact
                && !symptom.is_full_cluster()
                && !failure.spec.outcome.doubt.is_some_and(Doubt::is_outage)
        }
        None => false,
    }
}

fn is_failed_state(case: Case<'_>) -> bool {
    let previous = case.history.rollouts(&case.transition.target).nth(1);
    previous.is_some_and(|record| {
        record.result() == OutcomeResult::Failed
            && record.rollout().is_some_and(|it| it.after.settings == case.transition.after.digest())
    })
}

/// While a workload is failing, nothing that it ran before is held.
pub fn is_escape_from_failure(case: Case<'_>) -> bool {
    let Case { transition, history, .. } = case;
    let Some(latest) = history.latest(&transition.target) else { return false };
    let is_failing = match latest.result() {
        OutcomeResult::Failed => true,
        // An attempt to mend is still part of the failure, unless it went back to where things were well.
        OutcomeResult::Pending => {
            let is_well = |state: &Fingerprint| latest.rollout().is_some_and(|it| it.after.settings == state.settings);
            let went_back =
                latest.is_undo() || good_candidates(history, &transition.target).any(|(_, state)| is_well(state));
            !went_back && latest.rollout().is_some_and(|it| it.mends.is_some() || it.already_failing)
        }
        _ => false,
    };
    let rollouts = history.rollouts(&transition.target).take(RECENT).filter_map(|record| record.rollout());
    let mut states = rollouts.flat_map(|it| it.before.iter().chain([&it.after]).chain(&it.earlier));
    (is_failing || transition.is_failing)
        && (states.any(|state| returns_to(case, state)) || transition.changes.iter().all(|it| ran_well_here(case, it)))
}

/// As when `kubectl set image` takes the image back, and leaves the rest.
fn ran_well_here(case: Case<'_>, change: &Change) -> bool {
    let rollouts = case.history.rollouts(&case.transition.target).take(RECENT);
    rollouts.filter(|it| it.result() == OutcomeResult::Succeeded).any(|success| {
        let is_same = |value: Option<&Text>| same_value(&change.setting, value.map(Text::as_str), change.to.as_deref());
        (change.setting == "image" && success.spec.images.iter().any(|image| is_same(Some(image))))
            || success.spec.changes.iter().any(|ran| ran.same_setting(change) && is_same(ran.to.as_ref()))
    })
}

/// The newest state that succeeded and that no later or reported failure blames, as far as its record shows.
pub fn last_good<'a>(history: &'a History, target: &Target) -> Option<&'a Arc<Record>> {
    let failures = history.timeline(target).iter().filter(|it| it.spec.cleared.is_none() && it.symptom().is_some());
    let is_blamed = |success: &Record, state: &Fingerprint| {
        let counts =
            |it: &&Arc<Record>| it.spec.changed_at > success.spec.changed_at || it.symptom() == Some(Symptom::Reported);
        let mut later = failures.clone().filter(counts);
        later.any(|it| it.rollout().is_some_and(|it| it.after.settings == state.settings) && !blamed(it).is_empty())
    };
    let mut succeeded =
        good_candidates(history, target).filter(|(record, _)| record.result() == OutcomeResult::Succeeded);
    succeeded.find(|(success, state)| !is_blamed(success, state)).map(|(success, _)| success)
}
