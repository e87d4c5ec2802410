//! A pod template and strategy as settings, with its references to ConfigMaps left open.

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::api::core::v1::{PodSpec, PodTemplateSpec};
use serde_json::{Value as Json, value::RawValue};

use super::{Settings, base_name, command::Command};
use crate::api::{Change, Digest, Text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    read_from: ReadFrom,
    /// Of the order of the containers and of their variables and arguments.
    pub order: Digest,
    pub settings: Settings,
    pub settings_digest: Digest,
    pub references_digest: Digest,
    /// In rising precedence: a later variable replaces an earlier one.
    pub references: Vec<Reference>,
    /// Each container's name and image, init containers last.
    pub containers: Vec<(Text, Text)>,
    /// All of the pod's labels, stamps included, as a Service sees them.
    pub labels: Vec<(Text, Text)>,
    /// The names and numbers of the containers' ports.
    pub ports: Vec<Text>,
    /// The restart and checksum stamps, masked. They may be digests of Secrets, so these are never stored.
    pub stamps: Settings,
    /// What shows that a ConfigMap or a Secret was just written: each checksum's name, and a digest of its value.
    pub checksums: Vec<(Text, Digest)>,
}

/// The manifest's own text, from which alone a template is read.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub template: Option<Arc<RawValue>>,
    pub strategy: Strategy,
}

impl Source {
    fn text(&self) -> (Option<&str>, &str, Option<&str>) {
        let Strategy { name, written, .. } = &self.strategy;
        let template = self.template.as_deref().map(RawValue::get);
        (template, name, written.as_deref().map(RawValue::get))
    }
}

/// For the checks that need more than settings, and so that the next version need not read the same text again.
#[derive(Clone, Debug, Default)]
struct ReadFrom {
    source: Source,
    commands: Vec<Arc<Command>>,
}

/// Two templates that read the same are the same, whatever defaults one of them spells out.
impl PartialEq for ReadFrom {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The settings that a kind has beside its pod template.
#[derive(Clone, Debug, Default)]
pub struct Strategy {
    /// What their names begin with.
    pub name: &'static str,
    pub written: Option<Arc<RawValue>>,
    pub defaults: &'static [(&'static str, &'static str)],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub config_map: Text,
    pub optional: bool,
    pub usage: ReadAs,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ReadAs {
    Variable {
        container: Text,
        name: Text,
        key: Text,
    },
    Variables {
        container: Text,
        prefix: Text,
    },
    /// With no `keys`, all of them. A `subPath` mount never updates, and is empty if its key is gone.
    Files {
        volume: Text,
        keys: Vec<Text>,
        sub_path: bool,
    },
}

impl Reference {
    fn digest(&self) -> Digest {
        let config_map = &self.config_map;
        match &self.usage {
            ReadAs::Variable {
                container,
                name,
                key,
            } => Digest::of([config_map, container, name, key]),
            ReadAs::Variables { container, prefix } => Digest::of([config_map, container, prefix]),
            ReadAs::Files { keys, .. } => Digest::of([config_map].into_iter().chain(keys)),
        }
    }

    /// The key that gives all of the setting through this reference, if one does.
    fn key_of<'a>(&'a self, change: &'a Change) -> Option<&'a str> {
        if change.item || change.config_map.as_deref() != Some(base_name(&self.config_map)) {
            return None;
        }
        match &self.usage {
            ReadAs::Variable { name, key, .. } => {
                (change.setting.whole_variable()? == name).then_some(key)
            }
            ReadAs::Variables { prefix, .. } => change
                .setting
                .whole_variable()?
                .strip_prefix(prefix.as_str()),
            ReadAs::Files { .. } => change.setting.whole_file(),
        }
    }
}

impl Template {
    /// `earlier` is another version of the same workload. It only saves work, and never alters the result.
    pub fn read(source: Source, earlier: Option<&Arc<Self>>) -> serde_json::Result<Arc<Self>> {
        if let Some(earlier) = earlier
            && earlier.read_from.source.text() == source.text()
        {
            return Ok(earlier.clone());
        }
        let mut this = Self::default();
        this.read_strategy(
            &source.strategy,
            &parse(source.strategy.written.as_deref())?,
        );
        let known = earlier.map_or(&[][..], |earlier| &earlier.read_from.commands);
        let commands = this.read_pod(&parse(source.template.as_deref())?, known);
        this.settings_digest = this.settings.additive_digest();
        this.references_digest = Digest::of_set(this.references.iter().map(Reference::digest));
        this.read_from = ReadFrom { source, commands };
        Ok(Arc::new(this))
    }

    /// A revision's pods under this rollout strategy, which a revision does not keep.
    pub fn with_pods(self: &Arc<Self>, template: Option<Arc<RawValue>>) -> Arc<Self> {
        let strategy = self.read_from.source.strategy.clone();
        Self::read(Source { template, strategy }, Some(self)).unwrap_or_default()
    }

    pub fn source(&self) -> Option<&RawValue> {
        self.read_from.source.template.as_deref()
    }

    /// The pod template as it was written, or null.
    pub fn json(&self) -> Json {
        parse(self.source()).unwrap_or_default()
    }

    /// The pod's whole spec, which is read only when a check needs it.
    pub fn pod(&self) -> Option<PodSpec> {
        serde_json::from_str::<PodTemplateSpec>(self.source()?.get())
            .ok()?
            .spec
    }

    /// Whether a container has the file's folder from a volume whose contents are no settings, such as a Secret.
    pub fn mounts_unseen(&self, file: &std::path::Path) -> bool {
        let Some(pod) = self.pod() else { return false };
        let is_unseen = |name: &String| {
            let mut volumes = pod.volumes.iter().flatten();
            volumes.any(|volume| {
                volume.name == *name && volume.config_map.is_none() && volume.empty_dir.is_none()
            })
        };
        let mut mounts = pod
            .containers
            .iter()
            .flat_map(|container| container.volume_mounts.iter().flatten());
        mounts.any(|mount| file.starts_with(&mount.mount_path) && is_unseen(&mount.name))
    }

    pub fn checksum(&self, name: &str) -> Option<Digest> {
        let (_, value) = self.checksums.iter().find(|(known, _)| known == name)?;
        Some(*value)
    }

    pub fn config_maps(&self) -> BTreeSet<&Text> {
        self.references
            .iter()
            .map(|reference| &reference.config_map)
            .collect()
    }

    pub fn refers_to(&self, config_map: &str) -> bool {
        self.references
            .iter()
            .any(|reference| reference.config_map == config_map)
    }

    /// The key of its ConfigMap that the setting is the whole of, if it is.
    pub fn key_of<'a>(&'a self, change: &'a Change) -> Option<&'a str> {
        self.references
            .iter()
            .find_map(|reference| reference.key_of(change))
    }

    /// Whether the two differ in nothing but their stamps.
    pub fn has_settings_of(&self, other: &Self) -> bool {
        self.settings == other.settings
            && self.references == other.references
            && self.order == other.order
    }
}

fn parse(raw: Option<&RawValue>) -> serde_json::Result<Json> {
    raw.map_or(Ok(Json::Null), |raw| serde_json::from_str(raw.get()))
}
