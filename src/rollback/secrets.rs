//! No digest covers a secret, and none is ever moved or spliced. It stays as it is, or comes back with its whole key
//! or template.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::{
    GoodState, Obstacle, RollbackPlan,
    rotated::{Rotated, Sourced},
};
use crate::{
    api::{Change, Text},
    model::Value,
    settings::base_name,
};

fn has_secret(change: &Change) -> bool {
    change.from.iter().chain(&change.to).any(Value::is_masked)
}

/// Whether a plan's change puts an old secret back, or an old value in a secret's place.
pub(super) fn brings_back(change: &Change) -> bool {
    change.to.is_some() && has_secret(change)
}

/// Each setting once, as people are told of it.
pub(super) fn named<'a>(
    changes: impl IntoIterator<Item = &'a Change>,
) -> impl Iterator<Item = String> {
    let names = changes.into_iter().map(|change| Sourced::of(change).name());
    names.collect::<BTreeSet<_>>().into_iter()
}

/// The Secrets of an old pod template that the live one has under another of Kustomize's hashes.
///
/// The hash is no part of a setting, and Precedent cannot see whether the old Secret still exists.
pub(super) fn superseded(old: &Json, live: &Json) -> Vec<Text> {
    let (mut old_names, mut live_names) = (BTreeSet::new(), BTreeSet::new());
    collect_secret_names("", old, &mut old_names);
    collect_secret_names("", live, &mut live_names);
    let successors: BTreeSet<_> = live_names
        .difference(&old_names)
        .map(|name| base_name(name))
        .collect();
    let dropped = old_names.difference(&live_names);
    dropped
        .filter(|name| successors.contains(base_name(name)))
        .map(Text::new)
        .collect()
}

/// Finds the Secrets that are referred to anywhere in `value`, which is that of `field`.
fn collect_secret_names<'a>(field: &str, value: &'a Json, names: &mut BTreeSet<&'a str>) {
    match value {
        Json::String(name) if field == "secretName" => {
            names.insert(name);
        }
        Json::Array(items) => {
            for item in items {
                collect_secret_names(field, item, names);
            }
        }
        Json::Object(fields) => {
            if field.to_ascii_lowercase().contains("secret") {
                names.extend(fields.get("name").and_then(Json::as_str));
            }
            for (field, value) in fields {
                collect_secret_names(field, value, names);
            }
        }
        _ => {}
    }
}

/// The secrets that have changed since the good state, and that the plan would leave as they are.
///
/// The digests would call such a plan whole, though it may pair an old host with a new host's password. `copied` are
/// the base names of the ConfigMaps that have a copy.
pub(super) fn not_restored(
    good: &GoodState,
    rotated: &Rotated,
    plan: &RollbackPlan,
    copied: &BTreeSet<Text>,
) -> Vec<Obstacle> {
    let restored = || plan.changes.iter().filter(|change| has_secret(change));
    // What a record has masked may be in the open today, so any write to the setting counts.
    let restored_settings: BTreeSet<_> =
        plan.changes.iter().map(|change| &change.setting).collect();
    let restored_sources: BTreeSet<_> = restored()
        .filter_map(|change| change.config_map.as_ref())
        .collect();

    let mut left = Vec::new();
    for changes in changes_to_each_secret(good, rotated) {
        let [first, later @ ..] = changes.as_slice() else {
            continue;
        };
        let source = first.config_map.as_ref();
        let is_kept = source.is_none_or(|name| copied.contains(name));
        // A file that stops parsing names its settings anew, and its copy restores them all.
        let is_restored = restored_settings.contains(&first.setting)
            || (is_kept && source.is_some_and(|name| restored_sources.contains(name)));
        let is_back_already = first.from.is_none() || (is_kept && !later.is_empty());
        if good.has_newer_copy_of(first) || !(is_restored || is_back_already) {
            left.push(*first);
        }
    }
    let settings = named(left).chain(possibly_unlisted(good, plan, copied));
    settings
        .map(|setting| Obstacle::Secret { setting })
        .collect()
}

/// For each secret that does not stay rotated, its changes since the good state, oldest first.
fn changes_to_each_secret<'a>(good: &'a GoodState, rotated: &Rotated) -> Vec<Vec<&'a Change>> {
    let mut by_setting: BTreeMap<_, Vec<&Change>> = BTreeMap::new();
    for change in good.changes() {
        if has_secret(change) && !rotated.has_setting_of(change) {
            let key = (&change.setting, &change.container);
            by_setting.entry(key).or_default().push(change);
        }
    }
    by_setting.into_values().collect()
}

/// A record that is cut short may not list every secret that changed, so any ConfigMap without a copy may have lost one.
fn possibly_unlisted(
    good: &GoodState,
    plan: &RollbackPlan,
    copied: &BTreeSet<Text>,
) -> Vec<String> {
    if !good.since.iter().any(|record| record.spec.truncated) {
        return Vec::new();
    }
    let names = good.digests.config_maps.iter().map(|(name, _)| name);
    names
        .filter(|name| !copied.contains(*name) && plan.live_state.has_secret_from(name))
        .map(|name| format!("configmap/{name}"))
        .collect()
}
