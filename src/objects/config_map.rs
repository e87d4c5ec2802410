use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use serde::Deserialize;
use serde_json::Value as Json;

use super::Meta;
use crate::{
    api::{Digest, Kind, Target, Text},
    json::{Nested, or_default, text_of},
    model::{Path, address::services_named},
    settings::{Entry, File, base_name, variables},
};

#[derive(Debug, Default, Deserialize)]
#[serde(from = "ConfigMapManifest")]
pub struct ConfigMap {
    pub meta: Meta,
    pub is_immutable: bool,
    entries: BTreeMap<Text, KeyEntry>,
    digest: OnceLock<Digest>,
    variables: OnceLock<Box<[(Path, Entry)]>>,
    named_services: OnceLock<Box<[(Text, Target)]>>,
}

const COPY_MARK: &str = ".precedent-";

/// One key's value, as it is stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    pub text: Text,
    pub is_binary: bool,
}

impl Content {
    /// Sets a key in a ConfigMap's manifest, or with `None` removes it.
    pub fn write(content: Option<&Self>, key: &str, manifest: &mut Json) {
        for field in ["data", "binaryData"] {
            if let Some(Json::Object(data)) = manifest.get_mut(field) {
                data.remove(key);
            }
        }
        if let Some(Self { text, is_binary }) = content {
            let field = if *is_binary { "binaryData" } else { "data" };
            manifest.put(&[field, key], text.as_str());
        }
    }
}

pub type Edits = BTreeMap<Text, Option<Content>>;

/// A file is parsed when first needed, and once however many workloads mount it.
#[derive(Debug)]
struct KeyEntry {
    text: Text,
    is_binary: bool,
    file: OnceLock<Arc<File>>,
}

impl KeyEntry {
    fn new(Content { text, is_binary }: Content) -> Self {
        Self {
            text,
            is_binary,
            file: OnceLock::new(),
        }
    }

    fn content(&self) -> Content {
        Content {
            text: self.text.clone(),
            is_binary: self.is_binary,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ConfigMapManifest {
    metadata: Meta,
    #[serde(deserialize_with = "or_default")]
    data: BTreeMap<Text, Json>,
    #[serde(deserialize_with = "or_default")]
    binary_data: BTreeMap<Text, Json>,
    immutable: Json,
}

impl From<ConfigMapManifest> for ConfigMap {
    fn from(manifest: ConfigMapManifest) -> Self {
        let mut entries = BTreeMap::new();
        for (data, is_binary) in [(manifest.data, false), (manifest.binary_data, true)] {
            for (key, value) in data {
                let text = text_of(&value);
                entries.insert(key, KeyEntry::new(Content { text, is_binary }));
            }
        }
        Self {
            meta: manifest.metadata,
            is_immutable: manifest.immutable == true,
            entries,
            ..Self::default()
        }
    }
}

impl ConfigMap {
    pub fn empty(meta: Meta) -> Self {
        Self {
            meta,
            ..Self::default()
        }
    }

    pub fn target(&self) -> Target {
        Target::new(
            Kind::ConfigMap,
            self.meta.namespace.clone(),
            self.meta.name.clone(),
        )
    }

    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.entries.keys()
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    /// Whether Precedent keeps it for a rollback.
    pub fn is_copy(&self) -> bool {
        self.meta.labels.copy.is_some() && self.meta.name.contains(COPY_MARK)
    }

    /// The name of the copy of a ConfigMap that had this digest in a good state.
    ///
    /// It keeps Kustomize's hash, since two generations with one digest may have different secrets.
    pub fn copy_name(name: &str, digest: Digest) -> Text {
        let base = base_name(name);
        let hash = name.strip_prefix(base).unwrap_or_default();
        let base = crate::text::first_bytes(base, 200).trim_end_matches(['.', '-']);
        smol_str::format_smolstr!("{base}{hash}{COPY_MARK}{digest}")
    }

    /// The name of a copy's original, and the copy's own name without Kustomize's hash.
    pub fn split_copy_name(copy: &str) -> Option<(&str, Text)> {
        let (original, digest) = copy.rsplit_once(COPY_MARK)?;
        Some((
            original,
            smol_str::format_smolstr!("{}{COPY_MARK}{digest}", base_name(original)),
        ))
    }

    pub fn content(&self, key: &str) -> Option<Content> {
        self.entries.get(key).map(KeyEntry::content)
    }

    /// The keys that only one of the two has, or that differ by any byte.
    pub fn keys_differing_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Text> {
        let keys: BTreeSet<&Text> = self.keys().chain(other.keys()).collect();
        keys.into_iter()
            .filter(|key| self.content(key) != other.content(key))
    }

    /// The same with these keys set, or with `None` removed.
    pub fn with(&self, edits: &Edits) -> Self {
        let mut entries = BTreeMap::new();
        for (key, entry) in &self.entries {
            entries.insert(key.clone(), KeyEntry::new(entry.content()));
        }
        for (key, content) in edits {
            match content {
                Some(content) => entries.insert(key.clone(), KeyEntry::new(content.clone())),
                None => entries.remove(key),
            };
        }
        Self {
            meta: self.meta.clone(),
            entries,
            ..Self::default()
        }
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.entries.values().any(|entry| entry.text.contains(text))
    }

    /// Whether every byte of the data is the same.
    pub fn same_data(&self, other: &Self) -> bool {
        let texts = || self.entries.values().zip(other.entries.values());
        std::ptr::eq(self, other)
            || (self.keys().eq(other.keys()) && texts().all(|(a, b)| a.text == b.text))
    }

    /// The key's value as a variable gets it.
    pub fn variable(&self, key: &str) -> Option<&Text> {
        self.entries
            .get(key)
            .filter(|entry| !entry.is_binary)
            .map(|entry| &entry.text)
    }

    /// The settings that `envFrom` with no prefix gives. They are screened once, however many workloads read them.
    pub fn variables(&self) -> &[(Path, Entry)] {
        let of_key = |key: &Text| Some(variables::settings(key, self.variable(key)?));
        self.variables
            .get_or_init(|| self.keys().filter_map(of_key).flatten().collect())
    }

    /// The Services that its values may name, each with its key.
    pub fn named_services(&self) -> &[(Text, Target)] {
        self.named_services.get_or_init(|| {
            let mut named = Vec::new();
            for (key, entry) in self.entries.iter().filter(|(_, entry)| !entry.is_binary) {
                let services = services_named(key, &entry.text, &self.meta.namespace);
                named.extend(services.into_iter().map(|service| (key.clone(), service)));
            }
            named.into()
        })
    }

    fn parse(&self, key: &str, entry: &KeyEntry) -> File {
        let source = base_name(&self.meta.name).into();
        if entry.is_binary {
            File::binary(key, &entry.text, source)
        } else {
            File::new(key, &entry.text, source)
        }
    }

    /// The key as a mounted file.
    pub fn file(&self, key: &str) -> Option<&Arc<File>> {
        let entry = self.entries.get(key)?;
        Some(entry.file.get_or_init(|| Arc::new(self.parse(key, entry))))
    }

    /// Whether the key, as a mounted file, has the same settings and spelling in both. Its comments may differ.
    pub fn has_file_like(&self, key: &str, other: &Self) -> bool {
        let files = self.file(key).zip(other.file(key));
        files.is_some_and(|(ours, theirs)| {
            ours.settings == theirs.settings && ours.spelling() == theirs.spelling()
        })
    }

    pub fn digest(&self) -> Digest {
        // A key that nothing mounts is not kept parsed, which would take fifty times the room of a short value.
        let digest = |(key, entry): (&Text, &KeyEntry)| {
            let parsed = entry.file.get();
            parsed.map_or_else(|| self.parse(key, entry).digest(), |file| file.digest())
        };
        *self
            .digest
            .get_or_init(|| Digest::of_set(self.entries.iter().map(digest)))
    }
}
