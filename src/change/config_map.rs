use std::{collections::BTreeMap, sync::OnceLock};

use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    Meta, file, or_default, scalar_text, secret,
    settings::{Settings, Value},
};
use crate::api::{Digest, Kind, Target, Text};

#[derive(Debug, Default, Deserialize)]
#[serde(from = "Manifest")]
pub struct ConfigMap {
    pub meta: Meta,
    entries: BTreeMap<Text, Entry>,
    digest: OnceLock<Digest>,
}

/// A file is parsed when first needed, and once however many workloads mount it.
#[derive(Debug)]
struct Entry {
    text: Text,
    is_binary: bool,
    settings: OnceLock<Settings>,
}

impl Entry {
    fn parse(&self, key: &str) -> Settings {
        if !self.is_binary {
            return file::settings(key, &self.text);
        }
        let name = format!("config.{key}");
        let is_keystore = [".jks", ".p12", ".pfx", ".keytab", ".der"].iter().any(|ending| key.ends_with(ending));
        let value = if is_keystore || secret::names_secret(&name) {
            Value::secret(&self.text)
        } else {
            Value::public(&format!("(binary {})", Digest::of([self.text.as_bytes()])))
        };
        let mut settings = Settings::default();
        settings.insert(None, &name, value);
        settings
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    metadata: Meta,
    #[serde(deserialize_with = "or_default")]
    data: BTreeMap<Text, Json>,
    #[serde(deserialize_with = "or_default")]
    binary_data: BTreeMap<Text, Json>,
}

impl From<Manifest> for ConfigMap {
    fn from(manifest: Manifest) -> Self {
        let entries = |data: BTreeMap<Text, Json>, is_binary| {
            data.into_iter().map(move |(key, value)| {
                (key, Entry { text: scalar_text(&value).unwrap_or_default(), is_binary, settings: OnceLock::new() })
            })
        };
        let entries = entries(manifest.data, false).chain(entries(manifest.binary_data, true)).collect();
        Self { meta: manifest.metadata, entries, digest: OnceLock::new() }
    }
}

impl ConfigMap {
    pub fn empty(meta: Meta) -> Self {
        Self { meta, ..Self::default() }
    }

    pub fn target(&self) -> Target {
        Target::new(Kind::ConfigMap, self.meta.namespace.clone(), self.meta.name.clone())
    }

    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.entries.keys()
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    /// Whether every byte of the data is the same.
    pub fn same_data(&self, other: &Self) -> bool {
        self.keys().eq(other.keys()) && self.entries.values().zip(other.entries.values()).all(|(a, b)| a.text == b.text)
    }

    /// The key's value as a variable gets it.
    pub(super) fn variable(&self, key: &str) -> Option<&Text> {
        self.entries.get(key).filter(|entry| !entry.is_binary).map(|entry| &entry.text)
    }

    /// The key's settings as a mounted file has them.
    pub(super) fn file(&self, key: &str) -> Option<&Settings> {
        let entry = self.entries.get(key)?;
        Some(entry.settings.get_or_init(|| entry.parse(key)))
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Settings> {
        self.keys().filter_map(|key| self.file(key))
    }

    pub fn digest(&self) -> Digest {
        // A key that nothing mounts is not kept parsed, which would take fifty times the room of a short value.
        let digest = |(key, entry): (&Text, &Entry)| {
            entry.settings.get().map_or_else(|| entry.parse(key).digest(), Settings::digest)
        };
        *self.digest.get_or_init(|| Digest::of_set(self.entries.iter().map(digest)))
    }
}

/// The name without the hash that Kustomize appends.
pub fn base_name(name: &str) -> &str {
    let is_hash = |suffix: &str| suffix.len() == 10 && suffix.bytes().all(|byte| b"bcdfghkmt2456789".contains(&byte));
    name.rsplit_once('-').filter(|(_, suffix)| is_hash(suffix)).map_or(name, |(base, _)| base)
}
