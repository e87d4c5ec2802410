//! The secrets that were rotated apart from any other change. A rollback leaves them rotated.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::GoodState;
use crate::{
    api::{Change, Text},
    blame::own_changes,
    json::Nested,
    model::{Path, Value},
    settings::{Template, base_name},
};

/// A setting, and the ConfigMap that it comes from, if any.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sourced {
    setting: Path,
    config_map: Option<Text>,
}

impl Sourced {
    pub fn of(change: &Change) -> Self {
        Self {
            setting: change.setting.clone(),
            config_map: change.config_map.clone(),
        }
    }

    /// As people are told of it.
    pub fn name(&self) -> String {
        match &self.config_map {
            Some(config_map) => format!("{} (in configmap/{config_map})", self.setting),
            None => self.setting.to_string(),
        }
    }
}

/// Only a whole variable or a whole key can stay rotated, since a secret is never spliced into an older value.
#[derive(Debug, Default)]
pub(super) struct Rotated {
    /// By container and name.
    variables: BTreeSet<(Text, Text)>,
    /// By the ConfigMap's base name.
    keys: BTreeMap<Text, BTreeSet<Text>>,
    settings: BTreeSet<Sourced>,
}

impl Rotated {
    pub fn since(good: &GoodState, live: &Template) -> Self {
        let (rotations, others): (Vec<_>, Vec<_>) = good
            .since
            .iter()
            .partition(|record| good.is_separate_rotation(record));
        let moved: BTreeSet<_> = others
            .iter()
            .flat_map(|record| own_changes(record))
            .map(Sourced::of)
            .collect();
        let rollouts = others.iter().filter_map(|record| record.rollout());
        let edited_keys: BTreeSet<(&str, &str)> = rollouts
            .flat_map(|rollout| &rollout.edited_keys)
            .map(|edited| (base_name(&edited.config_map), edited.key.as_str()))
            .collect();

        let mut rotated = Self::default();
        for change in rotations.iter().flat_map(|record| own_changes(record)) {
            if !sets_whole_secret(change) || moved.contains(&Sourced::of(change)) {
                continue;
            }
            match (&change.config_map, live.key_of(change), variable_of(change)) {
                (Some(name), Some(key), _) if !edited_keys.contains(&(name, key)) => {
                    let keys = rotated.keys.entry(name.clone()).or_default();
                    keys.insert(key.into());
                }
                (None, _, Some(variable)) => {
                    rotated.variables.insert(variable);
                }
                _ => continue,
            }
            rotated.settings.insert(Sourced::of(change));
        }
        rotated
    }

    /// Names those that a plan with these changes keeps. An older generated ConfigMap brings its own secrets back.
    pub fn untouched_by(&self, changes: &[Change]) -> Vec<String> {
        let written: BTreeSet<_> = changes.iter().map(Sourced::of).collect();
        self.settings
            .difference(&written)
            .map(Sourced::name)
            .collect()
    }

    pub fn has_setting_of(&self, change: &Change) -> bool {
        self.settings.contains(&Sourced::of(change))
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

fn sets_whole_secret(change: &Change) -> bool {
    change.to == Some(Value::SECRET)
}

/// The container and the name, if the setting is all of a variable and not one flag in it.
fn variable_of(change: &Change) -> Option<(Text, Text)> {
    let name = change.setting.whole_variable()?;
    Some((change.container.clone()?, name.into()))
}

/// Where a pod template has the variable's value, as a JSON pointer.
fn place_of(template: &Json, container: &str, variable: &str) -> Option<String> {
    let in_list = |field: &str| {
        let containers = template.at(&["spec", field]);
        let container = position_of(containers, container)?;
        let variable = position_of(&containers.get(container)?["env"], variable)?;
        Some(format!("/spec/{field}/{container}/env/{variable}/value"))
    };
    in_list("containers").or_else(|| in_list("initContainers"))
}

/// A name that is given twice has no one position.
fn position_of(list: &Json, name: &str) -> Option<usize> {
    let items = list.as_array()?;
    let is_named = |item: &Json| item["name"] == name;
    let first = items.iter().position(is_named)?;
    (items.iter().rposition(is_named) == Some(first)).then_some(first)
}
