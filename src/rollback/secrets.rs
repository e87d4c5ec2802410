//! No digest covers a secret, and none is ever moved or spliced. It stays as it is, or comes back with its whole key
//! or template.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::{GoodState, Obstacle, RollbackPlan};
use crate::{
    api::{Change, Text},
    history::own_changes,
    json::Nested,
    redact::{REDACTED, is_masked},
    settings::{Template, base_name},
};

/// The whole variables and keys that are secrets, and were rotated apart from any other change. They stay rotated.
#[derive(Debug, Default)]
pub(super) struct Rotated {
    /// By container and name.
    variables: BTreeSet<(Text, Text)>,
    /// By the ConfigMap's base name.
    keys: BTreeMap<Text, BTreeSet<Text>>,
    /// Each with its ConfigMap, if it has one.
    settings: BTreeSet<(Text, Option<Text>)>,
}

impl Rotated {
    pub fn since(good: &GoodState, live: &Template) -> Self {
        let (rotations, others): (Vec<_>, Vec<_>) = good
            .since
            .iter()
            .partition(|it| good.is_separate_rotation(it));
        let moved: BTreeSet<_> = others
            .iter()
            .flat_map(|record| own_changes(record))
            .map(setting_of)
            .collect();
        let edited = others
            .iter()
            .filter_map(|record| record.rollout())
            .flat_map(|rollout| &rollout.edited_keys);
        let edited: BTreeSet<(&str, &str)> = edited
            .map(|it| (base_name(&it.config_map), it.key.as_str()))
            .collect();

        let mut rotated = Self::default();
        for change in rotations.iter().flat_map(|record| own_changes(record)) {
            if change.to.as_deref() != Some(REDACTED) || moved.contains(&setting_of(change)) {
                continue;
            }
            match (&change.config_map, live.key_of(change), variable_of(change)) {
                (Some(name), Some(key), _) if !edited.contains(&(name, key)) => {
                    rotated
                        .keys
                        .entry(name.clone())
                        .or_default()
                        .insert(key.into());
                }
                (None, _, Some(variable)) => drop(rotated.variables.insert(variable)),
                _ => continue,
            }
            rotated.settings.insert(setting_of(change));
        }
        rotated
    }

    /// Names those that a plan with these changes keeps. An older generated ConfigMap brings its own secrets back.
    pub fn untouched_by(&self, changes: &[Change]) -> Vec<String> {
        let written: BTreeSet<_> = changes.iter().map(setting_of).collect();
        self.settings
            .difference(&written)
            .map(|(setting, config_map)| name_of(setting, config_map.as_ref()))
            .collect()
    }

    pub fn has_key(&self, config_map: &str, key: &str) -> bool {
        self.keys
            .get(base_name(config_map))
            .is_some_and(|keys| keys.contains(key))
    }

    /// Gives each rotated variable of an old pod template the value that it has in the live one.
    pub fn keep_variables(&self, live: &Json, old: &mut Json) {
        for (container, name) in &self.variables {
            let value = place_of(live, container, name).and_then(|place| live.pointer(&place));
            let slot = place_of(old, container, name).and_then(|place| old.pointer_mut(&place));
            if let Some((slot, value)) = slot.zip(value) {
                slot.clone_from(value);
            }
        }
    }
}

fn setting_of(change: &Change) -> (Text, Option<Text>) {
    (change.setting.clone(), change.config_map.clone())
}

/// The container and the name, if the setting is all of a variable and not one flag in it.
fn variable_of(change: &Change) -> Option<(Text, Text)> {
    let name = change
        .setting
        .strip_prefix("env.")
        .filter(|name| !name.contains(':'))?;
    Some((change.container.clone()?, name.into()))
}

/// Where a pod template has the variable's value, as a JSON pointer. A name that is given twice has no one place.
fn place_of(template: &Json, container: &str, variable: &str) -> Option<String> {
    let only = |list: &Json, name: &str| {
        let mut named = list
            .as_array()?
            .iter()
            .enumerate()
            .filter(|(_, item)| item["name"] == name);
        named
            .next()
            .filter(|_| named.next().is_none())
            .map(|(position, _)| position)
    };
    ["containers", "initContainers"]
        .into_iter()
        .find_map(|field| {
            let containers = template.at(&["spec", field]);
            let container = only(containers, container)?;
            let variable = only(&containers.get(container)?["env"], variable)?;
            Some(format!("/spec/{field}/{container}/env/{variable}/value"))
        })
}

fn has_secret(change: &Change) -> bool {
    change
        .from
        .iter()
        .chain(&change.to)
        .any(|value| is_masked(value))
}

/// Whether a plan's change puts an old secret back, or an old value in a secret's place.
pub(super) fn brings_back(change: &Change) -> bool {
    change.to.is_some() && has_secret(change)
}

/// Each setting once, as people are told of it.
pub(super) fn named<'a>(
    changes: impl IntoIterator<Item = &'a Change>,
) -> impl Iterator<Item = String> {
    let names = changes
        .into_iter()
        .map(|change| name_of(&change.setting, change.config_map.as_ref()));
    names.collect::<BTreeSet<_>>().into_iter()
}

fn name_of(setting: &str, config_map: Option<&Text>) -> String {
    config_map.map_or_else(
        || setting.to_owned(),
        |config_map| format!("{setting} (in configmap/{config_map})"),
    )
}

/// The Secrets of an old pod template that the live one has under another of Kustomize's hashes.
///
/// The hash is no part of a setting, and Precedent cannot see whether the old Secret still exists.
pub(super) fn superseded(old: &Json, live: &Json) -> Vec<Text> {
    let [old, live] = [old, live].map(|template| secret_names("", template));
    let has_successor = |name: &&&str| {
        live.difference(&old)
            .any(|newer| base_name(newer) == base_name(name))
    };
    old.difference(&live)
        .filter(has_successor)
        .map(Text::new)
        .collect()
}

/// Of the Secrets that are referred to anywhere in `value`, which is that of `field`.
fn secret_names<'a>(field: &str, value: &'a Json) -> BTreeSet<&'a str> {
    let is_reference = field.to_ascii_lowercase().contains("secret");
    match value {
        Json::String(name) if field == "secretName" => [name.as_str()].into(),
        Json::Array(items) => items
            .iter()
            .flat_map(|item| secret_names(field, item))
            .collect(),
        Json::Object(fields) => {
            let own = fields
                .get("name")
                .and_then(Json::as_str)
                .filter(|_| is_reference);
            fields
                .iter()
                .flat_map(|(field, value)| secret_names(field, value))
                .chain(own)
                .collect()
        }
        _ => BTreeSet::new(),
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
    let restored_settings: BTreeSet<_> = restored().map(|change| &change.setting).collect();
    let restored_sources: BTreeSet<_> = restored()
        .filter_map(|change| change.config_map.as_ref())
        .collect();
    let mut moves: BTreeMap<_, Vec<&Change>> = BTreeMap::new();
    for change in good
        .changes()
        .filter(|change| has_secret(change) && !rotated.settings.contains(&setting_of(change)))
    {
        moves
            .entry((&change.setting, &change.container))
            .or_default()
            .push(change);
    }

    let mut left = Vec::new();
    for changes in moves.values() {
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
    let mut obstacles: Vec<_> = named(left)
        .map(|setting| Obstacle::Secret { setting })
        .collect();

    // A record that is cut short may not list every secret that changed.
    if good.since.iter().any(|record| record.spec.truncated) {
        let uncopied = good
            .digests
            .config_maps
            .iter()
            .map(|(name, _)| name)
            .filter(|name| !copied.contains(*name));
        let unsure = uncopied.filter(|name| plan.live_state.has_secret_from(name));
        obstacles.extend(unsure.map(|name| Obstacle::Secret {
            setting: format!("configmap/{name}"),
        }));
    }
    obstacles
}
