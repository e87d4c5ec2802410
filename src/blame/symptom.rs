//! Which settings could have caused a symptom.

use std::cmp::Ordering;

use super::direction;
use crate::{
    api::{Change, Symptom},
    model::{Field, Path},
};

/// Those of a failed rollout's changes that fit its symptom.
pub fn suspects(symptom: Option<Symptom>, mut changes: Vec<&Change>) -> Vec<&Change> {
    match symptom {
        Some(Symptom::OutOfMemory) => narrowed_if_any_fit(changes, squeezes_memory),
        Some(Symptom::ImagePull) => narrowed_if_any_fit(changes, |change| {
            matches!(change.setting.field(), Field::Image | Field::ImagePull)
        }),
        Some(Symptom::ConfigError) => narrowed_if_any_fit(changes, Change::breaks_reference),
        // A full cluster is nobody's fault, unless the change asked more of it. So this may leave no suspect.
        Some(symptom) if symptom.is_full_cluster() => {
            changes.retain(|change| asks_more_of_cluster(change));
            changes
        }
        _ => changes,
    }
}

/// The suspects that fit, or all of them if none does.
pub fn narrowed_if_any_fit(
    mut suspects: Vec<&Change>,
    fits: impl Fn(&Change) -> bool,
) -> Vec<&Change> {
    if suspects.iter().any(|change| fits(change)) {
        suspects.retain(|change| fits(change));
    }
    suspects
}

/// A lower limit, or a larger heap.
fn squeezes_memory(change: &Change) -> bool {
    let is_lowered = || direction(change) == Some(Ordering::Less);
    if change.setting == Path::MEMORY_LIMIT {
        return is_lowered();
    }
    change.setting.is_heap_size() && change.to.is_some() && !is_lowered()
}

fn asks_more_of_cluster(change: &Change) -> bool {
    let field = change.setting.field();
    if field.is_scheduling() {
        return true;
    }
    if change.to.is_none() {
        return false;
    }
    match field {
        Field::Resources => change.from.is_none() || direction(change) == Some(Ordering::Greater),
        _ => change.setting.ties_pods_to_nodes(),
    }
}
