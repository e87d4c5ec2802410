//! Whole keys of ConfigMaps: which of them a workload reads, and which of those an edit touched.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{MISSING_KEY, State};
use crate::{
    api::{Change, EditedKey, Text},
    redact::REDACTED,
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
                ReadAs::Variable { key, .. } => drop(read.variables.insert(key)),
                ReadAs::Variables { .. } => read.all_as_variables = true,
                ReadAs::Files { keys, .. } if keys.is_empty() => read.all_as_files = true,
                ReadAs::Files { keys, .. } => read.files.extend(keys.iter().map(Text::as_str)),
            }
        }
        all
    }
}

impl State {
    /// Masks the changes to a key that either state gives to a secret variable, under whatever other name it is read.
    pub(super) fn hide_secret_keys(
        &self,
        after: &Self,
        mut changes: Arc<[Change]>,
    ) -> Arc<[Change]> {
        let secret: BTreeSet<_> = self.secret_keys().chain(after.secret_keys()).collect();
        let is_secret = |change: &Change| {
            let templates = self.template.iter().chain(&after.template);
            let mut keys =
                templates.filter_map(|it| change.config_map.as_deref().zip(it.key_of(change)));
            keys.any(|key| secret.contains(&key))
        };
        // A file's changes are shared by all that mount it, and editing them copies them.
        if secret.is_empty() || !changes.iter().any(is_secret) {
            return changes;
        }
        for change in Arc::make_mut(&mut changes)
            .iter_mut()
            .filter(|change| is_secret(change))
        {
            let values = [&mut change.from, &mut change.to].into_iter().flatten();
            values
                .filter(|value| *value != MISSING_KEY)
                .for_each(|value| *value = REDACTED.into());
            change.written = None;
        }
        changes
    }

    /// Each with its ConfigMap's base name.
    fn secret_keys(&self) -> impl Iterator<Item = (&str, &str)> {
        self.template
            .iter()
            .flat_map(|template| &template.references)
            .filter_map(|reference| {
                let ReadAs::Variable {
                    container,
                    name,
                    key,
                } = &reference.usage
                else {
                    return None;
                };
                let is_secret = self
                    .values(&format!("env.{name}").into(), Some(container))
                    .any(|it| it == REDACTED);
                is_secret.then(|| (base_name(&reference.config_map), key.as_str()))
            })
    }

    /// The keys that it reads and that differ, by any byte, in `after`.
    ///
    /// An old value is kept only where one of `shown` has all of it already. So nothing more reaches a record than the
    /// white space around that value, and the fact that it is whole.
    pub fn edited_keys(&self, after: &Self, shown: &[Change]) -> Vec<EditedKey> {
        let Some(template) = &self.template else {
            return Vec::new();
        };
        let whole_value = |change| {
            Some((
                template.key_of(change)?,
                change.config_map.as_deref()?,
                change.from.as_deref()?,
            ))
        };
        let shown: BTreeSet<(&str, &str, &str)> = shown
            .iter()
            .filter_map(|change: &Change| whole_value(change))
            .collect();

        let mut edited = Vec::new();
        for (name, read) in template.keys_read() {
            let [old, new] = [self, after]
                .map(|state| state.config_maps.iter().find(|it| it.meta.name == *name));
            let Some((old, new)) = old.zip(new).filter(|(old, new)| !Arc::ptr_eq(old, new)) else {
                continue;
            };
            for key in old
                .keys_differing_from(new)
                .filter(|key| read.includes(key))
            {
                let is_shown = |value: &&Text| {
                    let spellings = [
                        value.as_str(),
                        value.trim_end_matches(['\r', '\n']),
                        value.trim(),
                    ];
                    value.len() <= LONGEST_KEPT
                        && spellings
                            .iter()
                            .any(|it| shown.contains(&(key, base_name(name), it)))
                };
                let was = old.variable(key).filter(is_shown).cloned();
                edited.push(EditedKey {
                    config_map: name.clone(),
                    key: key.clone(),
                    was,
                    is_new: !old.has(key),
                });
            }
        }
        edited
    }
}
