//! What else had just moved when a change failed, and may have been the cause.
//!
//! Precedent reads no Secret. But a chart's checksum of one moves with it, and so does the name that Kustomize gives it.

use std::collections::BTreeSet;

use super::{is_named_by_person, named_in_error};
use crate::{
    api::{Change, Circumstance, MovedChecksum, Record, Symptom},
    settings::{base_name, stamp::ChecksumOf},
};

/// The checksums that could explain the failure as well as its settings do.
pub fn circumstances(failure: &Record) -> Vec<&MovedChecksum> {
    let changes = failure.spec.changes.iter().chain(failure.untested());
    let mut edited = config_maps_of(changes);
    let keys = failure
        .rollout()
        .into_iter()
        .flat_map(|rollout| &rollout.edited_keys);
    edited.extend(keys.map(|key| base_name(&key.config_map)));

    let mut moved = unaccounted(failure.checksums(), edited.len());
    moved.retain(|checksum| !checksum.always_moves);
    if moved.is_empty() || speaks_for_itself(failure) {
        return Vec::new();
    }
    moved
}

/// What its workload depends on, and could explain the failure as well as its settings do.
pub fn dependencies_in_doubt(failure: &Record) -> &[Circumstance] {
    let kept = &failure.spec.circumstances;
    if kept.is_empty() || speaks_for_itself(failure) {
        return &[];
    }
    kept
}

/// Nothing outside explains a memory kill, a spec that Kubernetes refuses, or an error that names a changed setting.
fn speaks_for_itself(failure: &Record) -> bool {
    matches!(
        failure.symptom(),
        Some(Symptom::OutOfMemory | Symptom::ConfigError)
    ) || is_named_by_person(failure)
        || !named_in_error(failure).is_empty()
}

/// The ConfigMaps that these changes are edits of.
pub fn config_maps_of<'a>(changes: impl Iterator<Item = &'a Change>) -> BTreeSet<&'a str> {
    changes
        .filter_map(|change| change.config_map.as_deref())
        .collect()
}

/// The moved checksums that this many edited ConfigMaps do not account for.
///
/// Each ConfigMap accounts for one, but never for a Secret's. Where it is not clear for which, it accounts for none.
pub fn unaccounted(moved: &[MovedChecksum], config_maps: usize) -> Vec<&MovedChecksum> {
    let of = |checksum: &MovedChecksum| ChecksumOf::name(&checksum.name);
    let count = |kind| moved.iter().filter(|checksum| of(checksum) == kind).count();
    let is_accounted = |checksum: &MovedChecksum| match of(checksum) {
        ChecksumOf::Secret => false,
        ChecksumOf::ConfigMap => count(ChecksumOf::ConfigMap) <= config_maps,
        ChecksumOf::Either => {
            count(ChecksumOf::ConfigMap) + count(ChecksumOf::Either) <= config_maps
        }
    };
    moved
        .iter()
        .filter(|checksum| !is_accounted(checksum))
        .collect()
}
