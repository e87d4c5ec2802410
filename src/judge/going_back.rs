//! Rule 1: going back always works.

use std::sync::Arc;

use super::{Case, Comparison, Finding, Rule};
use crate::{
    api::{Change, Fingerprint, OutcomeResult, Record, Symptom, Target, Verdict},
    history::{
        GOOD_STATES, History, Position, RECENT, Relation, blamed, blames_only_secrets, has_run,
        is_back_where_it_ran, is_reverse,
    },
};

/// A `Proceed` that no other rule of history may overturn.
pub fn always_works(case: Case<'_>, comparisons: &[Comparison<'_>]) -> Option<Finding> {
    let Case {
        transition,
        history,
        ..
    } = case;
    if transition.changes.is_empty() {
        // A change that is only described is still a change.
        return (!transition.is_only_described)
            .then(|| Finding::new(Rule::NoChange, Verdict::Proceed, "no setting changes"));
    }
    let repeats: Vec<_> = comparisons
        .iter()
        .filter(|it| it.is_here() && it.is_repeat() && it.record.spec.cleared.is_none())
        .collect();
    let proceed = |record, headline| {
        Finding::new(Rule::GoingBack, Verdict::Proceed, headline)
            .citing(record, Relation::SameWorkload)
    };

    let is_good = |success: &Record| {
        !repeats
            .iter()
            .any(|repeat| invalidates_good_state(repeat, success))
    };
    let returned = good_candidates(history, &transition.target)
        .find(|(success, state)| returns_to(case, state) && is_good(success));
    if let Some((success, _)) = returned {
        return Some(proceed(
            success,
            "this returns to a state that ran well here",
        ));
    }
    let latest = undone(case).filter(|latest| is_nothing_more(case, latest))?;
    let is_retry = latest.is_undo() || !repeats.is_empty();
    (!is_retry).then(|| proceed(latest, "this undoes the latest change"))
}

/// Whether all that the pods will get is a way back, and not just the part that one object brings.
pub fn is_whole_return(case: Case<'_>, comparisons: &[Comparison<'_>]) -> bool {
    let Case {
        transition,
        history,
        ..
    } = case;
    let is_good =
        good_candidates(history, &transition.target).any(|(_, state)| transition.after.is(state));
    (is_good || undone(case).is_some()) && always_works(case, comparisons).is_some()
}

/// Stamps are no part of a template's digest, so a template that differs only in them returns nowhere.
pub fn returns_to_good_template(case: Case<'_>) -> bool {
    let Case {
        transition,
        history,
        ..
    } = case;
    let Some(before) = &transition.before else {
        return false;
    };
    good_candidates(history, &transition.target)
        .any(|(_, good)| transition.after.has_template_of(good) && !before.has_template_of(good))
}

/// Whether the ConfigMaps return to a good state that had another template, as the first half of `helm rollback` does.
pub fn awaits_good_template(case: Case<'_>) -> bool {
    good_candidates(case.history, &case.transition.target)
        .any(|(_, good)| returns_to(case, good) && !case.transition.after.has_template_of(good))
}

/// The latest change, if the proposal takes all of it back.
fn undone(case: Case<'_>) -> Option<&Arc<Record>> {
    case.history
        .changes(&case.transition.target)
        .next()
        .filter(|latest| is_reverse(case.transition, latest))
}

/// An undo excuses nothing that comes with it.
fn is_nothing_more(case: Case<'_>, undone: &Record) -> bool {
    let before = undone.rollout().and_then(|rollout| rollout.before.as_ref());
    before.is_some_and(|state| case.transition.after.is(state))
        || case
            .transition
            .changes
            .iter()
            .all(|it| is_part_of(undone, it))
}

fn is_part_of(record: &Record, change: &Change) -> bool {
    record.spec.changes.iter().any(|it| it.same_setting(change))
}

/// Nor is an undo held, for what failed elsewhere, because something else comes with it.
pub fn only_blames_undo(case: Case<'_>, finding: &Finding) -> Option<&'static str> {
    let latest = undone(case).filter(|latest| !latest.is_undo())?;
    let is_elsewhere = finding
        .record
        .as_ref()
        .is_some_and(|(_, relation)| *relation != Relation::SameWorkload);
    let is_undo = finding.matches.iter().all(|it| is_part_of(latest, &it.now));
    (is_elsewhere && is_undo).then_some("that part undoes the latest change")
}

fn good_candidates<'a>(
    history: &'a History,
    target: &Target,
) -> impl Iterator<Item = (&'a Arc<Record>, &'a Fingerprint)> + use<'a> {
    history.successes(target).take(GOOD_STATES)
}

/// The whole state returns, or each object that changes returns to its part of it.
fn returns_to(case: Case<'_>, state: &Fingerprint) -> bool {
    let after = &case.transition.after.as_read(state.reading).digests;
    let Some(before) = case
        .transition
        .before
        .as_ref()
        .map(|before| &before.as_read(state.reading).digests)
    else {
        return after.settings == state.settings;
    };
    // Only a secret changed, or something that was not read then, and no digest can tell where it went.
    if before.settings == after.settings {
        return false;
    }
    let template_moved = before.template != after.template;
    let mut moved = after
        .config_maps
        .iter()
        .filter(|part| !before.config_maps.contains(part))
        .peekable();
    let has_parts = template_moved || moved.peek().is_some();
    after.settings == state.settings
        || (has_parts
            && (!template_moved || after.template == state.template)
            && moved.all(|part| state.config_maps.contains(part)))
}

/// A state is no longer good once a later or a reported failure here blames it.
fn invalidates_good_state(repeat: &Comparison<'_>, success: &Record) -> bool {
    let failure = repeat.record;
    let is_later = failure.spec.changed_at > success.spec.changed_at;
    let is_exact = repeat
        .parts
        .iter()
        .all(|part| part.position == Position::At);
    match failure.symptom() {
        Some(Symptom::Reported) => true,
        Some(symptom) => {
            is_later
                && is_exact
                && !symptom.is_full_cluster()
                && failure.spec.outcome.doubt.is_none()
        }
        None => false,
    }
}

/// Why this way back may be warned about and never held, whatever it repeats.
pub fn is_never_held(case: Case<'_>) -> Option<&'static str> {
    (is_escape_from_failure(case).then_some("the workload is failing, and ran this before"))
        .or_else(|| {
            is_undo_to_soaked_state(case)
                .then_some("this undoes the latest change, to a state that had passed its soak")
        })
}

fn is_undo_to_soaked_state(case: Case<'_>) -> bool {
    let Case {
        transition,
        history,
        ..
    } = case;
    let Some(latest) = undone(case).filter(|latest| is_nothing_more(case, latest)) else {
        return false;
    };
    let earlier = history.rollouts(&transition.target).take(RECENT);
    let mut there = earlier.filter(|it| {
        it.rollout()
            .is_some_and(|it| transition.after.is(&it.after))
    });
    let is_left_for_cause = |record: &Arc<Record>| {
        let is_rolled_back = latest.rollout().is_some_and(|it| {
            it.reverses
                .iter()
                .chain(&it.undoes)
                .any(|it| *it == record.name)
        });
        is_rolled_back
            || (record.symptom() == Some(Symptom::Reported) && record.spec.cleared.is_none())
    };
    there.clone().any(|record| record.passed_soak()) && !there.any(is_left_for_cause)
}

/// Whether the workload has failed, and has not yet been put back or mended.
pub fn is_failing(case: Case<'_>) -> bool {
    let Case {
        transition,
        history,
        ..
    } = case;
    let has_open_failure =
        history
            .latest(&transition.target)
            .is_some_and(|latest| match latest.result() {
                OutcomeResult::Failed => true,
                // An attempt to mend is still part of the failure, unless it went back to where things were well.
                OutcomeResult::Pending => {
                    let is_well = |state: &Fingerprint| {
                        latest
                            .rollout()
                            .is_some_and(|it| it.after.settings == state.settings)
                    };
                    let went_back = is_back_where_it_ran(latest)
                        || good_candidates(history, &transition.target)
                            .any(|(_, state)| is_well(state));
                    !went_back
                        && latest.rollout().is_some_and(|it| {
                            it.mends.is_some() || it.inherits.is_some() || it.already_failing
                        })
                }
                _ => false,
            });
    has_open_failure || transition.is_failing
}

/// While a workload is failing, nothing that it ran before is held.
fn is_escape_from_failure(case: Case<'_>) -> bool {
    let Case {
        transition,
        history,
        ..
    } = case;
    let Some(latest) = history.latest(&transition.target) else {
        return false;
    };
    let rollouts = history
        .rollouts(&transition.target)
        .take(RECENT)
        .filter_map(|record| record.rollout());
    // The failure itself is no way out of it, though a sync may ask for it before its rollback is on record.
    let failed = latest
        .rollout()
        .filter(|_| latest.result() == OutcomeResult::Failed)
        .map(|it| it.after.settings);
    let states = rollouts.flat_map(|it| it.before.iter().chain([&it.after]).chain(&it.earlier));
    let mut states = states.filter(|state| Some(state.settings) != failed);
    is_failing(case)
        && (states.any(|state| returns_to(case, state))
            || transition.changes.iter().all(|it| ran_well_here(case, it)))
}

/// As when `kubectl set image` takes the image back, and leaves the rest.
pub fn ran_well_here(case: Case<'_>, change: &Change) -> bool {
    case.history
        .rollouts(&case.transition.target)
        .take(RECENT)
        .any(|it| it.passed_soak() && has_run(it, change))
}

/// Whether a later success, such as turning debug logging on, still has all that a person blamed.
fn keeps_reported(history: &History, failure: &Record, success: &Record) -> bool {
    let is_between = |it: &&Arc<Record>| {
        it.spec.changed_at > failure.spec.changed_at
            && it.spec.changed_at <= success.spec.changed_at
    };
    let mut since = history
        .rollouts(&success.target())
        .filter(is_between)
        .flat_map(|it| &it.spec.changes);
    failure.symptom() == Some(Symptom::Reported)
        && failure.rollout().is_some()
        && success.spec.changed_at > failure.spec.changed_at
        && !since.any(|change| blamed(failure).iter().any(|it| it.same_setting(change)))
}

/// The newest state that succeeded and that no later or reported failure blames, as far as its record shows.
pub fn last_good<'a>(history: &'a History, target: &Target) -> Option<&'a Arc<Record>> {
    let failures = history
        .timeline(target)
        .iter()
        .filter(|it| it.spec.cleared.is_none() && it.symptom().is_some());
    let is_blamed = |success: &Record, state: &Fingerprint| {
        let counts = |it: &&Arc<Record>| {
            it.spec.changed_at > success.spec.changed_at || it.symptom() == Some(Symptom::Reported)
        };
        let mut later = failures.clone().filter(counts);
        // No digest covers a secret, so a failure that blames only secrets was of another state with the same digest.
        let is_that_state = |failure: &Arc<Record>| {
            failure
                .rollout()
                .is_some_and(|it| it.after.settings == state.settings)
                && !blames_only_secrets(failure)
        };
        later.any(|it| {
            !blamed(it).is_empty() && (is_that_state(it) || keeps_reported(history, it, success))
        })
    };
    let mut succeeded = good_candidates(history, target).filter(|(record, _)| record.is_good());
    succeeded
        .find(|(success, state)| !is_blamed(success, state))
        .map(|(success, _)| success)
}
