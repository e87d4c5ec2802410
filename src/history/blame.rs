//! Which part of a change a bad outcome is laid on.

use std::cmp::Ordering;

use super::{net, position::direction};
use crate::{
    api::{Change, Doubt, OutcomeResult, Reading, Record, Symptom},
    change::{MISSING_KEY, is_missing_config_map},
    redact::is_masked,
    settings::path,
    words,
};

/// The settings that a failure or a rollback blames. Anything else blames none.
pub fn blamed(record: &Record) -> Vec<&Change> {
    let is_bad = matches!(
        record.result(),
        OutcomeResult::Failed | OutcomeResult::RolledBack
    );
    let is_acquitted =
        record.spec.dismissed.is_some() || record.spec.outcome.doubt.is_some_and(Doubt::acquits);
    let is_named_by_person = record
        .spec
        .blame
        .as_ref()
        .is_some_and(|blame| blame.by.is_none());
    if !is_bad || is_acquitted || (is_excused(record) && !is_named_by_person) {
        return Vec::new();
    }
    let whole = record.spec.changes.iter().collect();
    let suspects = if is_named_by_person {
        whole
    } else {
        by_symptom(record.symptom(), whole)
    };
    let Some(blame) = &record.spec.blame else {
        return suspects;
    };
    let is_named = |change: &Change| {
        blame
            .settings
            .iter()
            .any(|it| it.setting == change.setting && it.container == change.container)
    };
    narrowed(suspects, is_named)
}

/// Whether all that a failure blames is that secrets were given new values.
pub fn blames_only_secrets(record: &Record) -> bool {
    let blamed = blamed(record);
    !blamed.is_empty() && blamed.into_iter().all(rotates_secret)
}

/// One secret reads like another, so its two sides are the same.
pub fn rotates_secret(change: &Change) -> bool {
    change.from == change.to && change.to.as_deref().is_some_and(is_masked)
}

/// Whether what went wrong with a change is the fault that it was trying to mend.
pub fn is_excused(record: &Record) -> bool {
    let Some(rollout) = record.rollout() else {
        return false;
    };
    let is_attempt =
        rollout.mends.is_some() || rollout.inherits.is_some() || rollout.already_failing;
    // The first release kept too little to tell an attempt's own fault from the old one.
    is_attempt
        && (rollout.after.reading == Reading::V1
            || record
                .symptom()
                .is_none_or(|symptom| rollout.inherits == Some(symptom))
            || (!rollout.untested.is_empty() && net::changes(record).is_empty()))
}

/// Blame narrows, but never to nothing.
fn narrowed(suspects: Vec<&Change>, keep: impl Fn(&Change) -> bool) -> Vec<&Change> {
    if suspects.iter().any(|change| keep(change)) {
        suspects.into_iter().filter(|change| keep(change)).collect()
    } else {
        suspects
    }
}

fn by_symptom(symptom: Option<Symptom>, whole: Vec<&Change>) -> Vec<&Change> {
    match symptom {
        Some(Symptom::OutOfMemory) => narrowed(whole, squeezes_memory),
        Some(Symptom::ImagePull) => narrowed(whole, |change| change.setting.starts_with("image")),
        Some(Symptom::ConfigError) => narrowed(whole, breaks_reference),
        // Rule 5: a full cluster is nobody's fault, unless the change asked more of it.
        Some(symptom) if symptom.is_full_cluster() => whole
            .into_iter()
            .filter(|change| asks_more_of_cluster(change))
            .collect(),
        _ => whole,
    }
}

/// A lower limit, or a larger heap.
fn squeezes_memory(change: &Change) -> bool {
    const HEAPS: [&str; 6] = [
        "-Xmx",
        "-Xms",
        "RAMPercentage",
        "max-old-space-size",
        "GOMEMLIMIT",
        "MaxDirectMemorySize",
    ];
    if change.setting == "resources.limits.memory" {
        return direction(change) == Some(Ordering::Less);
    }
    let is_heap = HEAPS.iter().any(|heap| change.setting.ends_with(heap))
        || words::words(words::leaf(&change.setting)).any(|word| words::among(word, &["heap"]));
    is_heap && change.to.is_some() && direction(change) != Some(Ordering::Less)
}

fn breaks_reference(change: &Change) -> bool {
    change
        .to
        .as_ref()
        .is_some_and(|to| to == MISSING_KEY || is_missing_config_map(&change.setting))
}

fn asks_more_of_cluster(change: &Change) -> bool {
    const SCHEDULING: [&str; 8] = [
        "nodeSelector",
        "nodeName",
        "affinity",
        "tolerations",
        "topologySpreadConstraints",
        "priorityClassName",
        "runtimeClassName",
        "schedulerName",
    ];
    let is_raised = change.to.is_some()
        && (change.from.is_none() || direction(change) == Some(Ordering::Greater));
    let is_tied_to_nodes = [".claimName", ".hostPort", "hostNetwork"]
        .iter()
        .any(|end| change.setting.ends_with(end))
        || change.setting.contains(".volumeClaimTemplate");
    (change.setting.starts_with("resources.") && is_raised)
        || (is_tied_to_nodes && change.to.is_some())
        || SCHEDULING
            .iter()
            .any(|field| path::is_within(&change.setting, field))
}
