//! Whole keys of ConfigMaps: which of them a workload reads, and which of those an edit touched.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::State;
use crate::{
    api::{Change, EditedKey, Text},
    model::{Path, Value},
    objects::ConfigMap,
    settings::{ReadAs, Template, base_name},
};

/// A longer value is not on its record, or has more white space than is worth keeping.
const LONGEST_KEPT: usize = 256;

/// The keys of one ConfigMap that a template reads.
#[derive(Debug, Default)]
pub struct KeysRead<'a> {
    all_as_variables: bool,
    all_as_files: bool,
    variables: BTreeSet<&'a str>,
    files: BTreeSet<&'a str>,
}

impl KeysRead<'_> {
    pub fn includes(&self, key: &str) -> bool {
        self.is_variable(key) || self.all_as_files || self.files.contains(key)
    }

    pub fn is_variable(&self, key: &str) -> bool {
        self.all_as_variables || self.variables.contains(key)
    }
}

impl Template {
    /// By the name of each ConfigMap.
    pub fn keys_read(&self) -> BTreeMap<&Text, KeysRead<'_>> {
        let mut all: BTreeMap<_, KeysRead<'_>> = BTreeMap::new();
        for reference in &self.references {
            let read = all.entry(&reference.config_map).or_default();
            match &reference.usage {
                ReadAs::Variable { key, .. } => {
                    read.variables.insert(key);
                }
                ReadAs::Variables { .. } => read.all_as_variables = true,
                ReadAs::Files { keys, .. } if keys.is_empty() => read.all_as_files = true,
                ReadAs::Files { keys, .. } => read.files.extend(keys.iter().map(Text::as_str)),
            }
        }
        all
    }
}

/// One key of the ConfigMaps that have this base name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a> {
    config_map: &'a str,
    name: &'a str,
}

impl<'a> Key<'a> {
    /// The key that the change is about, if it is about all of one.
    fn of(template: &'a Template, change: &'a Change) -> Option<Self> {
        Some(Self {
            config_map: change.config_map.as_deref()?,
            name: template.key_of(change)?,
        })
    }
}

impl State {
    /// Masks the changes to a key that either state gives to a secret variable, under whatever other name it is read.
    pub(super) fn hide_secret_keys(
        &self,
        after: &Self,
        mut changes: Arc<[Change]>,
    ) -> Arc<[Change]> {
        let secret: BTreeSet<_> = self
            .secret_keys()
            .into_iter()
            .chain(after.secret_keys())
            .collect();
        let is_secret = |change: &Change| {
            let templates = self.template.iter().chain(&after.template);
            templates
                .filter_map(|template| Key::of(template, change))
                .any(|key| secret.contains(&key))
        };
        // A file's changes are shared by all that mount it, and editing them copies them.
        if secret.is_empty() || !changes.iter().any(is_secret) {
            return changes;
        }
        for change in Arc::make_mut(&mut changes)
            .iter_mut()
            .filter(|change| is_secret(change))
        {
            for value in change.from.iter_mut().chain(&mut change.to) {
                if *value != Value::Missing {
                    *value = Value::SECRET;
                }
            }
            change.written = None;
            change.excerpt = None;
        }
        changes
    }

    fn secret_keys(&self) -> Vec<Key<'_>> {
        let mut keys = Vec::new();
        for reference in self
            .template
            .iter()
            .flat_map(|template| &template.references)
        {
            if let ReadAs::Variable {
                container,
                name,
                key,
            } = &reference.usage
                && self
                    .values(&Path::variable(name), Some(container))
                    .any(|value| *value == Value::SECRET)
            {
                keys.push(Key {
                    config_map: base_name(&reference.config_map),
                    name: key,
                });
            }
        }
        keys
    }

    /// The keys that it reads and that differ, by any byte, in `after`.
    ///
    /// An old value is kept only where one of `shown` has all of it already. So nothing more reaches a record than the
    /// white space around that value, and the fact that it is whole.
    pub fn edited_keys(&self, after: &Self, shown: &[Change]) -> Vec<EditedKey> {
        let Some(template) = &self.template else {
            return Vec::new();
        };
        let shown = old_values(template, shown);
        let mut edited = Vec::new();
        for (name, read) in template.keys_read() {
            let (Some(old), Some(new)) = (self.exactly(name), after.exactly(name)) else {
                continue;
            };
            if Arc::ptr_eq(old, new) {
                continue;
            }
            for key in old
                .keys_differing_from(new)
                .filter(|key| read.includes(key))
            {
                let whole = Key {
                    config_map: base_name(name),
                    name: key,
                };
                let is_shown = |value: &&Text| {
                    let spellings = [
                        value.as_str(),
                        value.trim_end_matches(['\r', '\n']),
                        value.trim(),
                    ];
                    value.len() <= LONGEST_KEPT
                        && spellings.iter().any(|text| shown.contains(&(whole, text)))
                };
                edited.push(EditedKey {
                    config_map: name.clone(),
                    key: key.clone(),
                    was: old.variable(key).filter(is_shown).cloned(),
                    is_new: !old.has(key),
                });
            }
        }
        edited
    }

    /// The ConfigMap of this very name, and no other generation of it.
    fn exactly(&self, name: &Text) -> Option<&Arc<ConfigMap>> {
        self.config_maps
            .iter()
            .find(|config_map| config_map.meta.name == *name)
    }
}

/// The whole keys whose old values the changes have in the open.
fn old_values<'a>(template: &'a Template, changes: &'a [Change]) -> BTreeSet<(Key<'a>, &'a str)> {
    let old_value = |change: &'a Change| match &change.from {
        Some(Value::Plain(text)) => Some((Key::of(template, change)?, text.as_str())),
        _ => None,
    };
    changes.iter().filter_map(old_value).collect()
}
