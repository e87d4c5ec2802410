//! The keys to restore in each ConfigMap. A key comes back whole, or not at all.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value as Json;

use super::{Asker, GoodState, Obstacle, Rotated, copy, last_applied};
use crate::{
    api::{Digest, EditedKey, Text},
    change::{KeysRead, Snapshot},
    objects::{ConfigMap, Content, Edits},
    settings::base_name,
};

#[derive(Debug)]
pub struct ConfigMapWrite {
    /// The version to write on. There is none of a ConfigMap that is to be made again.
    pub stored: Option<Arc<ConfigMap>>,
    pub edits: Edits,
    pub(super) result: Arc<ConfigMap>,
    /// It is from a copy that differs from the good state's ConfigMap, though perhaps only in keys that nobody reads.
    pub(super) is_from_altered_copy: bool,
}

impl ConfigMapWrite {
    pub fn name(&self) -> &Text {
        &self.result.meta.name
    }

    /// Whether the ConfigMap is as the plan found it, or as another reader's rollback has restored it meanwhile.
    pub fn fits(&self, stored: &ConfigMap) -> bool {
        self.stored
            .iter()
            .chain([&self.result])
            .any(|expected| stored.same_data(expected))
    }

    /// Makes its write on the stored ConfigMap.
    pub fn edit(&self, manifest: &mut Json) {
        let stored = manifest.clone();
        for (key, content) in &self.edits {
            Content::write(content.as_ref(), key, manifest);
        }
        last_applied::follow(&stored, manifest);
    }

    /// The manifest of a ConfigMap that is to be made again.
    pub fn recreated(&self) -> Json {
        copy::original(&self.result)
    }
}

#[derive(Debug, Default)]
pub(super) struct Restored {
    pub writes: Vec<ConfigMapWrite>,
    pub obstacles: Vec<Obstacle>,
    /// What stands in the way only if the digests differ, such as a key that was edited twice and may be as it was.
    pub unsure: Vec<Obstacle>,
    /// The base names of the ConfigMaps that have a copy.
    pub copied: BTreeSet<Text>,
}

/// What the records say of one key since the good state.
struct KeyHistory<'a> {
    first: &'a EditedKey,
    edits: usize,
}

type KeyHistories<'a> = BTreeMap<&'a Text, KeyHistory<'a>>;

/// `then` is the good template, with its ConfigMaps as they are now.
pub(super) fn restore(
    then: &Snapshot,
    good: &GoodState,
    copies: &[Arc<ConfigMap>],
    rotated: &Rotated,
    asker: Asker,
) -> Restored {
    let mut restored = Restored::default();
    let (mut histories, names) = (key_histories(good), then.workload.template.config_maps());
    for (name, read) in then.workload.template.keys_read() {
        let digest = good
            .digests
            .config_maps
            .iter()
            .find(|(base, _)| base == base_name(name));
        // An optional ConfigMap that did not exist has no digest.
        let Some(&(_, digest)) = digest.filter(|(_, digest)| *digest != Digest::default()) else {
            restored
                .unsure
                .extend(then.find(name).map(|_| Obstacle::New {
                    config_map: name.clone(),
                }));
            continue;
        };
        // A record knows a ConfigMap by its base name, and cannot tell two apart that share one.
        let has_namesake = names
            .iter()
            .any(|other| *other != name && base_name(other) == base_name(name));
        let stored = then.find(name);
        let unhashed = || {
            copy::find_unhashed(copies, &then.workload.template, name, digest)
                .filter(|_| stored.is_none())
        };
        let copy = copy::find(copies, name, digest)
            .or_else(unhashed)
            .filter(|_| !has_namesake)
            .map(Arc::as_ref);
        restored.copied.extend(copy.map(|_| base_name(name).into()));
        let is_from_altered_copy =
            copy.is_some_and(|copy| copy.digest(good.digests.reading) != digest);
        let Some(stored) = stored else {
            restored.recreate(name, copy.filter(|_| !is_from_altered_copy));
            continue;
        };
        let is_wanted = |key: &Text| read.includes(key) && !rotated.has_key(name, key);
        let mut history = histories.remove(name).unwrap_or_default();
        history.retain(|key, _| is_wanted(key));
        let edits = match copy {
            Some(copy) => {
                let differing = copy
                    .keys_differing_from(&stored)
                    .filter(|key| is_wanted(key));
                let keys = differing.filter(|key| matters(key, copy, &stored, &read, &history));
                keys.map(|key| (key.clone(), copy.content(key))).collect()
            }
            None => restored.take_from_records(&stored, &history, asker),
        };
        if !edits.is_empty() {
            let result = Arc::new(stored.with(&edits));
            restored.writes.push(ConfigMapWrite {
                stored: Some(stored),
                edits,
                result,
                is_from_altered_copy,
            });
        }
    }
    restored
}

/// By the ConfigMap's name.
fn key_histories(good: &GoodState) -> BTreeMap<&Text, KeyHistories<'_>> {
    let mut histories: BTreeMap<_, KeyHistories<'_>> = BTreeMap::new();
    for edited in good.edited_keys() {
        let of_config_map = histories.entry(&edited.config_map).or_default();
        of_config_map
            .entry(&edited.key)
            .or_insert(KeyHistory {
                first: edited,
                edits: 0,
            })
            .edits += 1;
    }
    histories
}

/// A comment that someone added to a file, apart from any change, is theirs to keep.
fn matters(
    key: &Text,
    copy: &ConfigMap,
    stored: &ConfigMap,
    read: &KeysRead<'_>,
    history: &KeyHistories<'_>,
) -> bool {
    history.contains_key(key) || read.is_variable(key) || !stored.has_file_like(key, copy)
}

impl Restored {
    fn recreate(&mut self, name: &Text, copy: Option<&ConfigMap>) {
        let Some(copy) = copy else {
            return self.obstacles.push(Obstacle::Gone {
                config_map: name.clone(),
            });
        };
        let mut result = copy.with(&Edits::new());
        result.meta.name = name.clone();
        let edits = copy
            .keys()
            .map(|key| (key.clone(), copy.content(key)))
            .collect();
        self.writes.push(ConfigMapWrite {
            stored: None,
            edits,
            result: Arc::new(result),
            is_from_altered_copy: false,
        });
    }

    fn take_from_records(
        &mut self,
        stored: &ConfigMap,
        history: &KeyHistories<'_>,
        asker: Asker,
    ) -> Edits {
        let mut edits = Edits::new();
        for (
            &key,
            KeyHistory {
                first,
                edits: count,
            },
        ) in history
        {
            let is_on_record = asker != Asker::Operator && (first.is_new || first.was.is_some());
            if is_on_record {
                let content = first.was.clone().map(|text| Content {
                    text,
                    is_binary: false,
                });
                edits.extend((content != stored.content(key)).then(|| (key.clone(), content)));
                continue;
            }
            let obstacles = if *count == 1 {
                &mut self.obstacles
            } else {
                &mut self.unsure
            };
            obstacles.push(Obstacle::Key {
                config_map: stored.meta.name.clone(),
                key: key.clone(),
            });
        }
        edits
    }
}
