//! Rule 3: a repeat only warns where something else differs from the failure, and may be the fix.
//!
//! | The failure | What may be its fix |
//! |---|---|
//! | Only amounts, since too little stays too little | What bears on that amount: more memory, a smaller heap, another probe |
//! | Anything else | Also any new setting, newer code, or a Secret |
//! | One that a neighbour had a part in | That the neighbour is no longer as it was |

use std::cmp::Ordering;

use super::{Case, Caveat, Comparison, concerns, differences};
use crate::{
    api::{Change, Circumstance, Digest, MovedChecksum, Record, Symptom, Text, Was},
    blame::{
        RECENT, circumstances, config_maps_of, dependencies_in_doubt, direction, named_in_error,
        newer_image_may_fix, unaccounted,
    },
    model::{Amount, Field, Path, Value, image},
};

/// The first that applies is the one that people are told.
pub fn find(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let tests = [
        more_memory,
        other_circumstances,
        concerns::dependents_have_changed,
        newer_image,
        other_change,
        other_secret,
    ];
    tests.iter().find_map(|test| test(case, repeat))
}

/// The failure ran out of memory, and the container now has a higher limit or none.
fn more_memory(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let (setting, after) = (Path::MEMORY_LIMIT, &case.transition.after);
    let then = Amount::of(&setting, repeat.record.spec.outcome.memory_limit.as_ref()?)?;
    let named = repeat.blamed().find_map(|blamed| blamed.container.as_ref());
    let container = named.filter(|name| after.has_container(name));
    let limits: Vec<_> = after
        .values(&setting, container)
        .filter_map(|limit| limit.amount(&setting))
        .collect();
    let has_more =
        limits.is_empty() || (!limits.contains(&then) && limits.iter().any(|limit| *limit > then));
    has_more.then_some(Caveat::MoreMemory)
}

/// Something that the workload depends on was failing too, or is no longer as it had just become.
fn other_circumstances(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    const MOST_NAMED: usize = 3;
    let failure = repeat.record;
    let differs = |then: &&Circumstance| match then.was {
        Was::Changed => !repeat.is_here() || !is_as_it_was(case, then),
        Was::ChangedEarlier => was_taken_back(case, then),
        Was::Failing | Was::Other => true,
    };
    let differing = dependencies_in_doubt(failure).iter().filter(differs);
    let mut facts: Vec<_> = differing
        .map(|then| then.sentence(&failure.namespace))
        .collect();
    facts.dedup();
    facts.truncate(MOST_NAMED);
    (!facts.is_empty()).then_some(Caveat::OtherCircumstances(facts))
}

fn is_as_it_was(case: Case<'_>, then: &Circumstance) -> bool {
    let latest = case.history.latest(&then.dependency);
    let settings = latest.and_then(|latest| Some(latest.rollout()?.after.settings));
    settings == then.settings
}

fn was_taken_back(case: Case<'_>, then: &Circumstance) -> bool {
    let mut rollouts = case.history.rollouts(&then.dependency).take(RECENT);
    let change = rollouts.find(|record| Some(&record.name) == then.record.as_ref());
    change.is_some_and(|change| change.spec.outcome.undone_at.is_some())
        && !is_as_it_was(case, then)
}

/// A release's ConfigMap arrives ahead of its workload, and so of any newer image.
fn newer_image(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    if !newer_image_may_fix(repeat.record) {
        return None;
    }
    let (transition, known) = (case.transition, images_known_at(case, repeat.record));
    if transition
        .after
        .images()
        .any(|image| !known.contains(&image::identity(image)))
    {
        return Some(Caveat::NewerImage);
    }
    let may_follow = transition.is_config_map_alone()
        && transition.release.is_some()
        && !repeat.was_just_rolled_back();
    may_follow.then_some(Caveat::ImageMayFollow)
}

/// The images that this workload or the failed one had run by the time of the failure.
fn images_known_at<'a>(case: Case<'a>, failure: &'a Record) -> Vec<&'a str> {
    let mut known: Vec<&str> = Vec::new();
    for target in [&failure.target(), &case.transition.target] {
        let timeline = case.history.timeline(target);
        let count =
            timeline.partition_point(|record| record.spec.changed_at <= failure.spec.changed_at);
        for record in timeline.iter().take(count).rev().take(RECENT) {
            if record.result().was_applied() {
                known.extend(record.spec.images.iter().map(Text::as_str));
            }
        }
    }
    // A record that names no image is taken to be about the ones that run now.
    if failure.spec.images.is_empty() {
        if let Some(before) = &case.transition.before {
            known.extend(before.images().map(Text::as_str));
        }
        let new_images = failure
            .spec
            .changes
            .iter()
            .filter(|change| change.setting.is_image());
        known.extend(
            new_images
                .filter_map(|change| change.to.as_ref())
                .map(Value::text),
        );
    }
    known.into_iter().map(image::identity).collect()
}

fn other_change(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let failure = repeat.record;
    let bears_on_it = |change: &Change| repeat.blamed().any(|blamed| relieves(change, blamed));
    let was_refused = !named_in_error(failure).is_empty();
    let may_mend = |change: &Change| match change.setting.field() {
        // What a person saw go wrong is not put right by newer code alone.
        Field::Image => failure.has_broken_pods(),
        // A program that has refused a setting sees nothing of these.
        Field::Label | Field::Resources | Field::Strategy | Field::Probe(_) => !was_refused,
        _ => true,
    };
    let may_be_fix = differences::any_by_now(case, repeat, bears_on_it)
        || (takes_any_fix(repeat)
            && (differences::any_with_it(case, repeat, may_mend) || respells_config(case, repeat)));
    may_be_fix.then_some(Caveat::OtherChange)
}

/// A person who tries again usually brings the fix along. Where the fix is on record, `clearing` has looked for it.
fn takes_any_fix(repeat: &Comparison<'_>) -> bool {
    let failure = repeat.record;
    let is_only_amounts = repeat.blamed().all(|blamed| direction(blamed).is_some());
    let was_seen = failure.has_broken_pods() || failure.symptom() == Some(Symptom::Reported);
    was_seen && !is_only_amounts && failure.fix().is_empty()
}

/// Whether `change` makes room for an amount that failed: a smaller heap under a memory limit, or more time from a probe.
fn relieves(change: &Change, blamed: &Change) -> bool {
    match (blamed.setting.field(), change.setting.field()) {
        (Field::Probe(failed), Field::Probe(probe)) => {
            probe != failed || direction(change) != Some(Ordering::Less)
        }
        _ if blamed.setting == Path::MEMORY_LIMIT => {
            change.setting.is_memory_budget() && direction(change) != Some(Ordering::Greater)
        }
        _ => false,
    }
}

/// Newer code may be stricter about how its files are written, such as about a last line break.
fn respells_config(case: Case<'_>, repeat: &Comparison<'_>) -> bool {
    let (failure, transition) = (repeat.record, case.transition);
    if !failure.has_failed_pods() || !repeat.blamed().all(|blamed| blamed.setting.is_image()) {
        return false;
    }
    if let Some(rollout) = failure.rollout()
        && failure.is_read_as_today()
        && case.ends_in(&rollout.after)
    {
        return transition.after.is_respelt(&rollout.after);
    }
    let mut earlier = transition.before.iter().chain(&transition.before_edit);
    earlier.any(|state| state.has_file_respelt_in(&transition.after))
}

/// A checksum that moved with the failure is not as it was then, or the retry moves one of its own.
fn other_secret(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let (failure, template) = (repeat.record, case.transition.after.template.as_ref()?);
    let is_as_then = |then: &MovedChecksum| {
        let now = template.checksum(&then.name).map(Digest::sixteen_bits);
        repeat.is_here() && now.is_some() && now == then.bits
    };
    let mut differing = circumstances(failure);
    differing.retain(|then| !is_as_then(then));

    let moved = case.transition.moved_checksums();
    if differing.is_empty() && !moved.is_empty() && takes_any_fix(repeat) {
        let stored = case.stored_edits();
        let edited = config_maps_of(case.transition.changes.iter().chain(&stored));
        differing = unaccounted(&moved, edited.len());
        let is_nothing_new = |now: &MovedChecksum| {
            let mut same = failure
                .checksums()
                .iter()
                .filter(|then| then.name == now.name);
            same.any(|then| then.always_moves || is_as_then(then))
        };
        differing.retain(|now| !is_nothing_new(now));
    }
    let names: Vec<_> = differing
        .iter()
        .map(|checksum| checksum.name.clone())
        .collect();
    (!names.is_empty()).then_some(Caveat::OtherSecret(names))
}
