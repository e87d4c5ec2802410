//! Rules 4 and 5: weak or stale evidence only warns.

use jiff::Timestamp;

use super::{Case, Comparison, going_back};
use crate::{
    api::{Change, Doubt, Effect, Record, Symptom, Target, Text},
    change::{MISSING_KEY, is_missing_config_map},
    history::{FAILURES_HOLD_FOR, Position, RECENT, blamed, direction, is_respelt},
    settings::{Amount, UNBALANCED, image, path},
};

/// Why a repeat of this failure should not be held, as it completes "this change failed before, but ...".
pub fn find(case: Case<'_>, repeat: &Comparison<'_>) -> Option<&'static str> {
    let of_proposal = [
        resources_elsewhere,
        has_more_memory,
        written_otherwise,
        newer_image_may_understand,
        workload_may_follow,
        may_not_be_missing,
        list_has_shifted,
        retry_may_be_the_fix,
    ];
    of_record(repeat.record, case.now)
        .or_else(|| of_proposal.iter().find_map(|test| test(case, repeat)))
}

/// The part of [`find`] that holds whatever is proposed.
pub fn of_record(record: &Record, now: Timestamp) -> Option<&'static str> {
    let tests = [
        no_symptom,
        doubted,
        full_cluster,
        may_have_changed_since,
        incomplete,
        only_punctuation,
    ];
    tests
        .iter()
        .find_map(|test| test(record))
        .or_else(|| over_a_year_old(record, now))
        .or_else(|| only_undone_by_us(record, now))
}

fn no_symptom(record: &Record) -> Option<&'static str> {
    let was_rolled_back = record.spec.outcome.undone_at.is_some()
        || record
            .spec
            .fixes
            .iter()
            .any(|fix| fix.effect == Effect::Worked && fix.record.is_none());
    match record.symptom() {
        None => Some("no symptom was seen"),
        Some(Symptom::Alerted) if !was_rolled_back => Some("nobody rolled it back after the alert"),
        Some(Symptom::Degraded) if !was_rolled_back => {
            Some("nobody rolled it back after its metrics got worse")
        }
        Some(Symptom::Other) => Some("this version does not know its symptom"),
        Some(_) => None,
    }
}

fn only_undone_by_us(record: &Record, now: Timestamp) -> Option<&'static str> {
    let has_lapsed = record.symptom() == Some(Symptom::Degraded)
        && now > record.spec.rollback.as_ref()?.holds_until?;
    has_lapsed.then_some("only Precedent rolled it back, and no person has confirmed the failure")
}

fn doubted(record: &Record) -> Option<&'static str> {
    let never_ran = record.rollout().is_some_and(|rollout| rollout.never_ran);
    record
        .spec
        .outcome
        .doubt
        .or(never_ran.then_some(Doubt::NeverRan))
        .map(Doubt::explain)
}

fn full_cluster(record: &Record) -> Option<&'static str> {
    record
        .symptom()?
        .is_full_cluster()
        .then_some("the cluster may have room now")
}

fn may_have_changed_since(record: &Record) -> Option<&'static str> {
    if record.symptom() == Some(Symptom::ImagePull) {
        return Some("the image may have been pushed since");
    }
    blamed(record)
        .into_iter()
        .find_map(|blamed| match blamed.to.as_deref()? {
            to if blamed.setting == "image" && image::is_moving(to) => {
                Some("its tag may name other code now")
            }
            to if to == MISSING_KEY || is_missing_config_map(&blamed.setting) => {
                Some("what was missing may be about to arrive")
            }
            to if record.symptom() == Some(Symptom::ConfigError)
                && refers_to_secret(&blamed.setting, to) =>
            {
                Some("the Secret may exist by now")
            }
            _ => None,
        })
}

fn refers_to_secret(setting: &str, value: &str) -> bool {
    value.starts_with("(secretKeyRef")
        || setting.starts_with("envFrom[")
        || setting.ends_with(".secretName")
}

fn incomplete(record: &Record) -> Option<&'static str> {
    record
        .spec
        .truncated
        .then_some("its record has only part of that change")
}

fn only_punctuation(record: &Record) -> Option<&'static str> {
    let is_punctuation = |change: &Change| {
        change
            .to
            .as_ref()
            .or(change.from.as_ref())
            .is_some_and(|it| it == UNBALANCED)
    };
    (record.spec.changes.iter().any(is_punctuation)
        && blamed(record).into_iter().all(is_punctuation))
    .then_some("punctuation alone is no evidence")
}

fn over_a_year_old(record: &Record, now: Timestamp) -> Option<&'static str> {
    (now.duration_since(record.spec.changed_at) > FAILURES_HOLD_FOR)
        .then_some("that was over a year ago")
}

fn resources_elsewhere(_: Case<'_>, repeat: &Comparison<'_>) -> Option<&'static str> {
    (!repeat.is_here()
        && repeat
            .blamed()
            .any(|blamed| blamed.setting.starts_with("resources.")))
    .then_some("the load there may differ")
}

fn has_more_memory(case: Case<'_>, repeat: &Comparison<'_>) -> Option<&'static str> {
    let setting = Text::new_static("resources.limits.memory");
    let then = Amount::of(&setting, repeat.record.spec.outcome.memory_limit.as_ref()?)?;
    let after = &case.transition.after;
    let container = repeat
        .blamed()
        .find_map(|blamed| blamed.container.as_ref())
        .filter(|name| after.has_container(name));
    let limits: Vec<_> = after
        .values(&setting, container)
        .filter_map(|limit| Amount::of(&setting, limit))
        .collect();
    let has_more =
        !limits.contains(&then) && (limits.is_empty() || limits.iter().any(|now| *now > then));
    has_more.then_some("it had less memory then")
}

fn written_otherwise(case: Case<'_>, repeat: &Comparison<'_>) -> Option<&'static str> {
    let is_other = repeat
        .blamed()
        .any(|blamed| is_respelt(repeat.record, blamed, &case.transition.after));
    is_other.then_some("it is now in another spelling, order or place, which may be the fix")
}

fn retry_may_be_the_fix(case: Case<'_>, repeat: &Comparison<'_>) -> Option<&'static str> {
    let spec = &repeat.record.spec;
    let has_known_fix = spec
        .cleared
        .as_ref()
        .is_some_and(|cleared| !cleared.fix.is_empty());
    let is_only_amounts = repeat.blamed().all(|blamed| direction(blamed).is_some());
    if !repeat.record.symptom().is_some_and(Symptom::is_from_pods)
        || is_only_amounts
        || has_known_fix
    {
        return None;
    }
    let is_new = |change: &Change| {
        let mut then = spec
            .changes
            .iter()
            .filter(|then| then.setting == change.setting);
        !then.any(|then| {
            (change.to.is_some() || then.item() == change.item())
                && Position::of(repeat.record, then, change.to.as_deref()).is_reached()
        })
    };
    if case.transition.changes.iter().any(is_new) || case.stored_edits().iter().any(is_new) {
        return Some("this also changes something else, which may be the fix");
    }
    case.transition
        .changes_secret()
        .then_some("this also changes a Secret, which may be the fix")
}

/// Pods failed on something that newer code might accept: a new flag, a removed key, another mode.
pub fn newer_image_may_fix(record: &Record) -> bool {
    let is_meaning = |blamed: &Change| {
        let is_limit = blamed.setting.starts_with("resources.");
        blamed.setting != "image"
            && (direction(blamed).is_none() || (blamed.from.is_none() && !is_limit))
    };
    record.symptom().is_some_and(Symptom::is_from_pods)
        && blamed(record).into_iter().any(is_meaning)
}

fn newer_image_may_understand(case: Case<'_>, repeat: &Comparison<'_>) -> Option<&'static str> {
    if !newer_image_may_fix(repeat.record) {
        return None;
    }
    let failure = repeat.record;
    let until_then = |target: &Target| {
        let timeline = case.history.timeline(target);
        let count =
            timeline.partition_point(|record| record.spec.changed_at <= failure.spec.changed_at);
        timeline.iter().take(count).rev().take(RECENT)
    };
    let by_then = until_then(&failure.target())
        .chain(until_then(&case.transition.target))
        .filter(|it| it.result().was_applied());
    let mut known: Vec<&Text> = by_then.flat_map(|record| &record.spec.images).collect();
    // A record that names no image is taken to be about the ones that run now.
    if failure.spec.images.is_empty() {
        known.extend(
            case.transition
                .before
                .iter()
                .flat_map(|before| before.images()),
        );
        known.extend(
            failure
                .spec
                .changes
                .iter()
                .filter(|change| change.setting == "image")
                .filter_map(|change| change.to.as_ref()),
        );
    }
    let is_new = |image: &Text| {
        !known
            .iter()
            .any(|known| image::without_registry(known) == image::without_registry(image))
    };
    case.transition
        .after
        .images()
        .any(is_new)
        .then_some("a newer image may understand it")
}

fn workload_may_follow(case: Case<'_>, repeat: &Comparison<'_>) -> Option<&'static str> {
    if !case.transition.config_alone {
        return None;
    }
    if case.transition.release.is_some() && going_back::awaits_good_template(case) {
        return Some("its release may be going back to a state that ran well here");
    }
    if was_just_rolled_back(case, repeat) {
        return None;
    }
    let mut fix = repeat
        .record
        .spec
        .cleared
        .iter()
        .flat_map(|cleared| &cleared.fix);
    if fix.any(|fix| fix.config_map.is_none()) {
        return Some("the fix lies in the workload, which may be about to follow");
    }
    (case.transition.release.is_some() && newer_image_may_fix(repeat.record))
        .then_some("its release may be about to bring an image that understands it")
}

/// A sync would otherwise store the value again at once, and the rollback would not last.
fn was_just_rolled_back(case: Case<'_>, repeat: &Comparison<'_>) -> bool {
    let holds_until = repeat
        .record
        .spec
        .rollback
        .as_ref()
        .and_then(|rollback| rollback.holds_until);
    repeat.is_here()
        && holds_until.is_some_and(|until| case.now <= until)
        && repeat.blamed().all(|blamed| blamed.config_map.is_some())
}

/// A removal failed, and the proposal only seems to repeat it.
fn may_not_be_missing(case: Case<'_>, repeat: &Comparison<'_>) -> Option<&'static str> {
    let (changes, then) = (&case.transition.changes, &repeat.record.spec.changes);
    let is_new = |change: &&Change| {
        !then
            .iter()
            .any(|it| it.setting == change.setting && it.to == change.to)
    };
    repeat
        .blamed()
        .filter(|blamed| blamed.to.is_none())
        .find_map(|removed| {
            let (group, _) = removed.setting.split_once('.')?;
            changes
                .iter()
                .filter(is_new)
                .find_map(|change| match (group, &change.to) {
                    ("env" | "config", Some(_)) if is_missing_config_map(&change.setting) => {
                        Some("it may be in a ConfigMap that has yet to arrive")
                    }
                    ("env", Some(_)) if change.setting.starts_with("envFrom[") => {
                        Some("it may now come from a Secret")
                    }
                    // Every probe has a period, if only by default.
                    (probe, None)
                        if change.setting.strip_prefix(probe) == Some(".periodSeconds") =>
                    {
                        Some("the whole probe is gone now")
                    }
                    _ => None,
                })
        })
}

/// An item with no name is known by its position, at which another may stand now.
fn list_has_shifted(case: Case<'_>, repeat: &Comparison<'_>) -> Option<&'static str> {
    let is_new = |change: &&Change| {
        !repeat
            .record
            .spec
            .changes
            .iter()
            .any(|then| then.setting == change.setting)
    };
    let mut lists = repeat
        .blamed()
        .filter_map(|blamed| path::positional_list(&blamed.setting));
    let has_shifted = |list| {
        case.transition
            .changes
            .iter()
            .filter(|it| it.setting.starts_with(list))
            .any(|it| is_new(&it))
    };
    lists
        .any(has_shifted)
        .then_some("that may have been another item of the list")
}
