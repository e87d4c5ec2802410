//! Rule 4: a repeat only warns where it differs from the failure in a way that may be the fix.

use super::{Case, Caveat, Comparison, going_back, other_reading};
use crate::{
    api::{Change, Record, Text},
    blame::{Position, RECENT, direction, is_respelt, newer_image_may_fix},
    model::{Amount, Field, Path, ProbeTiming, Value, image},
};

type Test = fn(Case<'_>, &Comparison<'_>) -> Option<Caveat>;

/// The first that applies is the one that people are told.
const TESTS: [Test; 8] = [
    other_load,
    more_memory,
    respelt,
    newer_image,
    workload_may_follow,
    removal_is_replaced,
    list_has_shifted,
    something_else_changes,
];

pub fn find(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    TESTS.iter().find_map(|test| test(case, repeat))
}

fn other_load(_: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let blames_resources = repeat
        .blamed()
        .any(|blamed| blamed.setting.field() == Field::Resources);
    (blames_resources && !repeat.is_here()).then_some(Caveat::OtherLoad)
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

fn respelt(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let after = &case.transition.after;
    repeat
        .blamed()
        .any(|blamed| is_respelt(repeat.record, blamed, after))
        .then_some(Caveat::Respelt)
}

fn newer_image(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    if !newer_image_may_fix(repeat.record) {
        return None;
    }
    let known = images_known_at(case, repeat.record);
    let is_newer = |image: &Text| !known.contains(&image::without_registry(image));
    case.transition
        .after
        .images()
        .any(is_newer)
        .then_some(Caveat::NewerImage)
}

/// The images that this workload or the failed one had run by the time of the failure, without their registries.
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
    known.into_iter().map(image::without_registry).collect()
}

/// A ConfigMap arrives ahead of its workload, which may bring what makes it safe.
fn workload_may_follow(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    if !case.transition.is_config_map_alone() {
        return None;
    }
    let is_in_release = case.transition.release.is_some();
    if is_in_release && going_back::awaits_good_template(case) {
        return Some(Caveat::ReleaseMayBeGoingBack);
    }
    // A sync would otherwise store the value again at once, and the rollback would not last.
    if was_just_rolled_back(case, repeat) {
        return None;
    }
    if repeat
        .record
        .fix()
        .iter()
        .any(|fix| fix.config_map.is_none())
    {
        return Some(Caveat::FixMayFollow);
    }
    (is_in_release && newer_image_may_fix(repeat.record)).then_some(Caveat::ImageMayFollow)
}

/// Whether Precedent has lately rolled this workload back from a failure that blames only ConfigMaps.
fn was_just_rolled_back(case: Case<'_>, repeat: &Comparison<'_>) -> bool {
    let rollback = repeat.record.spec.rollback.as_ref();
    let holds_until = rollback.and_then(|rollback| rollback.holds_until);
    repeat.is_here()
        && holds_until.is_some_and(|until| case.now <= until)
        && repeat.blamed().all(|blamed| blamed.config_map.is_some())
}

/// A removal failed, and the proposal only seems to repeat it.
fn removal_is_replaced(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let is_untried = |change: &&Change| {
        let mut failed = repeat.record.spec.changes.iter();
        !failed.any(|failed| failed.setting == change.setting && failed.to == change.to)
    };
    for removed in repeat.blamed().filter(|blamed| blamed.to.is_none()) {
        let mut new_changes = case.transition.changes.iter().filter(is_untried);
        if let Some(caveat) = new_changes.find_map(|change| replaces(change, &removed.setting)) {
            return Some(caveat);
        }
    }
    None
}

/// How `change` may make up for a setting that is removed.
fn replaces(change: &Change, removed: &Path) -> Option<Caveat> {
    match (removed.field(), change.setting.field(), &change.to) {
        (Field::Variable | Field::File, Field::MissingConfigMap, Some(_)) => {
            Some(Caveat::MayBeInConfigMap)
        }
        (Field::Variable, Field::SecretVariables, Some(_)) => Some(Caveat::MayBeInSecret),
        (Field::Probe(probe), _, None)
            if change.setting == Path::probe(probe, ProbeTiming::Period) =>
        {
            Some(Caveat::ProbeIsGone)
        }
        _ => None,
    }
}

/// An item with no name is known by its position, at which another may stand now.
fn list_has_shifted(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let is_untouched_then = |change: &Change| {
        !repeat
            .record
            .spec
            .changes
            .iter()
            .any(|failed| failed.setting == change.setting)
    };
    let has_shifted = |list: Path| {
        case.transition
            .changes
            .iter()
            .any(|change| change.setting.is_within(&list) && is_untouched_then(change))
    };
    let mut lists = repeat
        .blamed()
        .filter_map(|blamed| blamed.setting.positional_list());
    lists.any(has_shifted).then_some(Caveat::ListHasShifted)
}

/// A person who tries again after pods failed usually brings the fix along.
///
/// That is not assumed where only amounts failed, since too little stays too little whatever else changes. Nor is it
/// where the fix is on record, since `clearing` has then looked for that very fix.
fn something_else_changes(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let failure = repeat.record;
    let is_only_amounts = repeat.blamed().all(|blamed| direction(blamed).is_some());
    if !failure.has_failed_pods() || is_only_amounts || !failure.fix().is_empty() {
        return None;
    }
    let is_new = |change: &Change| {
        !was_part_of(failure, change)
            && !other_reading::is_recorded_otherwise(case.transition, failure, change)
    };
    if case.transition.changes.iter().any(is_new) || case.stored_edits().iter().any(is_new) {
        return Some(Caveat::OtherChange);
    }
    case.transition
        .changes_secret()
        .then_some(Caveat::SecretChange)
}

/// Whether the failure made this change too, or one that this goes beyond. Two removals must be of the same item.
fn was_part_of(failure: &Record, change: &Change) -> bool {
    failure.spec.changes.iter().any(|failed| {
        failed.setting == change.setting
            && (change.to.is_some() || failed.item() == change.item())
            && Position::of(failure, failed, change.to.as_ref()).is_reached()
    })
}
