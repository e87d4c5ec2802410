//! The keys to restore in each ConfigMap. A key comes back whole, or not at all.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value as Json;

use super::{GoodState, Obstacle, Requester, copy, last_applied, rotated::Rotated};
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

    pub(super) fn is_on_immutable(&self) -> bool {
        self.stored
            .as_ref()
            .is_some_and(|stored| stored.is_immutable)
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
    requester: Requester,
) -> Restored {
    let mut restored = Restored::default();
    let mut histories = key_histories(good);
    for (name, read) in then.workload.template.keys_read() {
        let stored = then.find(name);
        // An optional ConfigMap that did not exist has no digest.
        let digest = copy::digest_of(&good.digests.config_maps, name).unwrap_or_default();
        if digest == Digest::default() {
            if stored.is_some() {
                restored.unsure.push(Obstacle::New {
                    config_map: name.clone(),
                });
            }
            continue;
        }
        let copy = usable_copy(then, copies, name, digest);
        if copy.is_some() {
            restored.copied.insert(base_name(name).into());
        }
        let is_from_altered_copy = copy.is_some_and(|copy| copy.digest() != digest);
        let Some(stored) = stored else {
            match copy {
                // Another release's digest cannot vouch for a copy, so arriving at the good state must.
                Some(copy) if !is_from_altered_copy || !good.digests.is_read_as_today() => {
                    restored.recreate(name, copy);
                }
                _ => restored.obstacles.push(Obstacle::Gone {
                    config_map: name.clone(),
                }),
            }
            continue;
        };

        let is_wanted = |key: &Text| read.includes(key) && !rotated.has_key(name, key);
        let mut history = histories.remove(name).unwrap_or_default();
        history.retain(|key, _| is_wanted(key));
        let edits = match copy {
            Some(copy) => copy
                .keys_differing_from(&stored)
                .filter(|key| is_wanted(key) && matters(key, copy, &stored, &read, &history))
                .map(|key| (key.clone(), copy.content(key)))
                .collect(),
            None => restored.take_from_records(&stored, &history, requester),
        };
        restored.edit(stored, edits, is_from_altered_copy);
    }
    restored
}

fn usable_copy<'a>(
    then: &Snapshot,
    copies: &'a [Arc<ConfigMap>],
    name: &Text,
    digest: Digest,
) -> Option<&'a ConfigMap> {
    let template = &then.workload.template;
    // A record knows a ConfigMap by its base name, and cannot tell two apart that share one.
    let has_namesake = template
        .config_maps()
        .iter()
        .any(|other| *other != name && base_name(other) == base_name(name));
    if has_namesake {
        return None;
    }
    match copy::find(copies, name, digest) {
        Some(copy) => Some(copy),
        None if then.find(name).is_none() => {
            copy::find_unhashed(copies, template, name, digest).map(Arc::as_ref)
        }
        None => None,
    }
}

/// By the ConfigMap's name.
fn key_histories(good: &GoodState) -> BTreeMap<&Text, KeyHistories<'_>> {
    let mut histories: BTreeMap<_, KeyHistories<'_>> = BTreeMap::new();
    for edited in good.edited_keys() {
        let of_config_map = histories.entry(&edited.config_map).or_default();
        let unedited = KeyHistory {
            first: edited,
            edits: 0,
        };
        of_config_map.entry(&edited.key).or_insert(unedited).edits += 1;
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
    fn edit(&mut self, stored: Arc<ConfigMap>, edits: Edits, is_from_altered_copy: bool) {
        if edits.is_empty() {
            return;
        }
        self.writes.push(ConfigMapWrite {
            result: Arc::new(stored.with(&edits)),
            stored: Some(stored),
            edits,
            is_from_altered_copy,
        });
    }

    fn recreate(&mut self, name: &Text, copy: &ConfigMap) {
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
        requester: Requester,
    ) -> Edits {
        let mut edits = Edits::new();
        for (&key, key_history) in history {
            let EditedKey { is_new, was, .. } = key_history.first;
            let is_on_record = *is_new || was.is_some();
            if is_on_record && requester != Requester::Operator {
                let content = was.clone().map(|text| Content {
                    text,
                    is_binary: false,
                });
                if content != stored.content(key) {
                    edits.insert(key.clone(), content);
                }
                continue;
            }
            let obstacle = Obstacle::Key {
                config_map: stored.meta.name.clone(),
                key: key.clone(),
            };
            match key_history.edits {
                1 => self.obstacles.push(obstacle),
                _ => self.unsure.push(obstacle),
            }
        }
        edits
    }
}
