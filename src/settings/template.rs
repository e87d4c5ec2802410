//! A pod template and strategy as settings, with its references to ConfigMaps left open.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{PodSpec, PodTemplateSpec};
use serde_json::{Value as Json, value::RawValue};

use super::{
    command, defaults, path, stamp, v1,
    values::{Settings, Value},
};
use crate::{
    api::{Digest, Reading, Text},
    json::{Nested, scalar_text},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    source: Source,
    pub reading: Reading,
    /// Of the order of the containers and of their variables and arguments.
    pub order: Digest,
    pub settings: Settings,
    pub settings_digest: Digest,
    /// In rising precedence: a later variable replaces an earlier one.
    pub references: Vec<Reference>,
    /// Each container's name and image, init containers last.
    pub containers: Vec<(Text, Text)>,
    /// All of the pod's labels, stamps included, as a Service sees them.
    pub labels: Vec<(Text, Text)>,
    /// The names and numbers of the containers' ports.
    pub ports: Vec<Text>,
    /// Of the restart and checksum stamps. They may be digests of Secrets, so this is never stored.
    pub stamps: Digest,
    /// Of those stamps that say that a ConfigMap was just written.
    pub checksums: Digest,
    /// Of those checksums that are of Secrets.
    pub secret_checksums: Digest,
}

/// The manifest's own text, so that it can be read again as an earlier release read it.
#[derive(Clone, Debug, Default)]
struct Source {
    template: Option<Arc<RawValue>>,
    strategy: Strategy,
}

/// The settings that a kind has beside its pod template.
#[derive(Clone, Debug, Default)]
pub struct Strategy {
    /// What their names begin with.
    pub name: &'static str,
    pub written: Option<Arc<RawValue>>,
    pub defaults: &'static [(&'static str, &'static str)],
}

/// Two templates that read the same are the same, whatever defaults one of them spells out.
impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub config_map: Text,
    pub optional: bool,
    pub usage: ReadAs,
}

#[derive(Clone, Debug, PartialEq)]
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

const MOST_LOOKED_AHEAD: usize = 500;

fn items(list: &Json) -> impl Iterator<Item = &Json> + Clone {
    list.as_array().into_iter().flatten()
}

fn fields(object: &Json) -> impl Iterator<Item = (&str, &Json)> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str(), value))
}

fn text(value: &Json) -> Text {
    scalar_text(value).unwrap_or_default()
}

impl Template {
    /// The pod's whole spec, which is read only when a check needs it.
    pub fn pod(&self) -> Option<PodSpec> {
        serde_json::from_str::<PodTemplateSpec>(self.source()?.get())
            .ok()?
            .spec
    }

    pub fn source(&self) -> Option<&RawValue> {
        self.source.template.as_deref()
    }

    pub fn new(template: Option<Arc<RawValue>>, strategy: Strategy) -> serde_json::Result<Self> {
        Self::read(Source { template, strategy }, Reading::CURRENT)
    }

    /// A template that has been read once can be read again.
    pub fn as_read(&self, reading: Reading) -> Self {
        Self::read(self.source.clone(), reading).unwrap_or_default()
    }

    fn read(source: Source, reading: Reading) -> serde_json::Result<Self> {
        let parse = |raw: &Option<Arc<RawValue>>| {
            raw.as_ref()
                .map_or(Ok(Json::Null), |it| serde_json::from_str(it.get()))
        };
        let (template, strategy) = (&parse(&source.template)?, &parse(&source.strategy.written)?);
        let Strategy {
            name,
            defaults: of_strategy,
            ..
        } = source.strategy;
        let mut this = Self {
            source,
            reading,
            ..Self::default()
        };
        let spec = &template["spec"];
        let is_rolling = strategy["type"] != "Recreate" && strategy["type"] != "OnDelete";
        let of_strategy = of_strategy
            .iter()
            .filter(|(setting, _)| is_rolling || !setting.contains(".rollingUpdate."));
        for (setting, value) in defaults::OF_POD.iter().chain(of_strategy) {
            this.settings.insert(None, setting, Value::public(value));
        }
        this.flatten(None, &mut name.into(), strategy);
        this.read_metadata(&template["metadata"]);
        let containers = items(&spec["containers"]).chain(items(&spec["initContainers"]));
        for container in containers.clone() {
            this.read_container(container);
        }
        this.note_init_containers(&spec["initContainers"]);
        for (field, value) in fields(spec) {
            match field {
                "containers" | "initContainers" => {}
                "restartPolicy" if value == "Always" => {}
                "serviceAccount" if spec.get("serviceAccountName").is_some() => {}
                "serviceAccount" => this.flatten(None, &mut "serviceAccountName".into(), value),
                "volumes" => {
                    items(value).for_each(|volume| this.read_volume(volume, containers.clone()));
                }
                _ => this.flatten(None, &mut field.into(), value),
            }
        }
        this.settings_digest = if this.reading == Reading::V1 {
            this.settings.digest()
        } else {
            this.settings.additive_digest()
        };
        Ok(this)
    }

    /// A revision's pods under this rollout strategy, which a revision does not keep.
    pub fn with_pods(&self, template: Option<Arc<RawValue>>) -> Self {
        Self::new(template, self.source.strategy.clone()).unwrap_or_default()
    }

    /// Init containers run one after another, and before the rest.
    fn note_init_containers(&mut self, containers: &Json) {
        let mut how = "in the first init container".to_owned();
        for name in items(containers).map(|container| text(&container["name"])) {
            self.settings.revise(
                |key| key.container.as_ref() == Some(&name),
                |value| value.written(&how),
            );
            how = format!("in the init container after {name}");
        }
    }

    fn note_order<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let earlier = self.order.bytes();
        self.order = Digest::of(
            std::iter::once(earlier.as_slice())
                .chain(names.map(|name| -> &[u8] { name.as_bytes() })),
        );
    }

    pub fn references_digest(&self) -> Digest {
        let reference = |Reference {
                             config_map, usage, ..
                         }: &Reference| match usage {
            ReadAs::Variable {
                container,
                name,
                key,
            } => Digest::of([config_map, container, name, key]),
            ReadAs::Variables { container, prefix } => Digest::of([config_map, container, prefix]),
            ReadAs::Files { keys, .. } => Digest::of([config_map].into_iter().chain(keys)),
        };
        Digest::of_set(self.references.iter().map(reference))
    }

    pub fn config_maps(&self) -> std::collections::BTreeSet<&Text> {
        self.references
            .iter()
            .map(|reference| &reference.config_map)
            .collect()
    }

    /// The key of its ConfigMap that the setting is the whole of, if it is.
    pub fn key_of<'a>(&'a self, change: &'a crate::api::Change) -> Option<&'a str> {
        let (kind, name) = change
            .setting
            .split_once('.')
            .filter(|_| !change.setting.contains(':') && !change.item)?;
        let mut ours = self
            .references
            .iter()
            .filter(|it| change.config_map.as_deref() == Some(super::base_name(&it.config_map)));
        ours.find_map(|reference| match &reference.usage {
            ReadAs::Variable {
                name: variable,
                key,
                ..
            } if kind == "env" && variable == name => Some(key.as_str()),
            ReadAs::Variables { prefix, .. } if kind == "env" => name.strip_prefix(prefix.as_str()),
            // The second of two files with one name has its volume in front.
            ReadAs::Files { .. } if kind == "config" => name.rsplit('/').next(),
            _ => None,
        })
    }

    /// Whether the two differ in nothing but their stamps.
    pub fn has_settings_of(&self, other: &Self) -> bool {
        self.settings == other.settings
            && self.references == other.references
            && self.order == other.order
    }

    pub fn refers_to(&self, config_map: &str) -> bool {
        self.references
            .iter()
            .any(|reference| reference.config_map == config_map)
    }

    fn stamp(&mut self, key: &str, value: &Json) {
        let stamp = Digest::of([key, &text(value)]);
        self.stamps = Digest::of_set([self.stamps, stamp]);
        if stamp::is_checksum(key) {
            self.checksums = Digest::of_set([self.checksums, stamp]);
        }
        if stamp::is_secret_checksum(key) {
            self.secret_checksums = Digest::of_set([self.secret_checksums, stamp]);
        }
    }

    fn read_metadata(&mut self, metadata: &Json) {
        let labels = fields(&metadata["labels"]).filter(|(key, _)| *key != "pod-template-hash");
        self.labels = labels
            .map(|(key, value)| (key.into(), text(value)))
            .collect();
        for group in ["labels", "annotations"] {
            for (key, value) in
                fields(&metadata[group]).filter(|(key, _)| *key != "pod-template-hash")
            {
                if if self.reading == Reading::V1 {
                    v1::is_stamp(key)
                } else {
                    stamp::is_stamp(key, &text(value))
                } {
                    self.stamp(key, value);
                } else {
                    let mut name = group.to_owned();
                    path::push_key(&mut name, key);
                    self.settings
                        .insert(None, &name, self.reading.value(&name, &text(value)));
                }
            }
        }
    }

    fn read_container(&mut self, container: &Json) {
        let name = text(&container["name"]);
        let image = text(&container["image"]);
        self.read_variables(&name, container);
        self.read_command(&name, container);
        for (field, value) in fields(container) {
            match field {
                "name" | "env" | "envFrom" | "command" | "args" => {}
                "image" => self
                    .settings
                    .insert(Some(&name), field, Value::public(&image)),
                "imagePullPolicy" if *value == defaults::pull_policy(&image) => {}
                "livenessProbe" | "readinessProbe" | "startupProbe" if value.is_object() => {
                    for (default, text) in defaults::OF_PROBE {
                        self.settings.insert(
                            Some(&name),
                            &format!("{field}.{default}"),
                            Value::public(text),
                        );
                    }
                    self.flatten(Some(&name), &mut field.into(), value);
                }
                _ => self.flatten(Some(&name), &mut field.into(), value),
            }
        }
        let ports =
            items(&container["ports"]).flat_map(|port| [&port["name"], &port["containerPort"]]);
        self.ports.extend(ports.filter_map(scalar_text));
        self.containers.push((name, image));
    }

    fn read_command(&mut self, container: &Text, spec: &Json) {
        let [command, args] =
            ["command", "args"].map(|field| items(&spec[field]).map(text).collect::<Vec<_>>());
        let settings = command::settings(&command, &args, self.reading);
        self.note_order(
            std::iter::once(container)
                .chain(settings.iter().map(|(name, _)| name))
                .map(Text::as_str),
        );
        for (setting, value) in settings {
            self.settings.insert(Some(container), &setting, value);
        }
    }

    fn read_variables(&mut self, container: &Text, spec: &Json) {
        for source in items(&spec["envFrom"]) {
            let prefix = text(&source["prefix"]);
            if let Some(secret) = source.get("secretRef") {
                let setting = format!("envFrom[{}]", super::base_name(&text(&secret["name"])));
                self.settings.insert(
                    Some(container),
                    &setting,
                    Value::public(format!("Secret {prefix}").trim_end()),
                );
            }
            self.refer(
                &source["configMapRef"],
                ReadAs::Variables {
                    container: container.clone(),
                    prefix,
                },
            );
        }
        let mut variables: Vec<(Text, Text, &Json)> = items(&spec["env"])
            .map(|it| (text(&it["name"]), text(&it["value"]), it))
            .collect();
        variables.retain(|(name, value, variable)| {
            let is_stamp = match self.reading {
                Reading::V1 => name.starts_with("STAKATER_"),
                Reading::V2 => stamp::is_stamp_variable(name, value),
            };
            if is_stamp {
                self.stamp(name, &variable["value"]);
            }
            !is_stamp
        });
        self.note_order(variables.iter().map(|(name, ..)| name.as_str()));
        for (position, (name, value, variable)) in variables.iter().enumerate() {
            match fields(&variable["valueFrom"]).find(|(_, source)| source.is_object()) {
                Some(("configMapKeyRef", source)) => {
                    self.refer(
                        source,
                        ReadAs::Variable {
                            container: container.clone(),
                            name: name.clone(),
                            key: text(&source["key"]),
                        },
                    );
                }
                Some((kind, source)) => {
                    let parts = ["name", "key", "fieldPath", "resource"]
                        .map(|part| scalar_text(&source[part]));
                    let parts: Vec<&str> = parts
                        .iter()
                        .flatten()
                        .map(|part| super::base_name(part))
                        .collect();
                    let value = Value::public(&format!("({kind} {})", parts.join("/")));
                    self.settings
                        .insert(Some(container), &format!("env.{name}"), value);
                }
                None => {
                    // Kubernetes expands `$(NAME)` only from the variables above.
                    let later = variables.iter().skip(position).map(|(later, ..)| later);
                    let unexpanded = value.contains("$(").then_some(later).into_iter().flatten();
                    let unexpanded = unexpanded
                        .take(MOST_LOOKED_AHEAD)
                        .find(|it| value.contains(&format!("$({it})")));
                    let how = unexpanded
                        .map(|later| format!("before {later}"))
                        .unwrap_or_default();
                    for (setting, value) in Settings::of_variable(name, value, self.reading) {
                        self.settings
                            .insert(Some(container), &setting, value.written(&how));
                    }
                }
            }
        }
    }

    fn read_volume<'a>(&mut self, volume: &Json, containers: impl Iterator<Item = &'a Json>) {
        let name = text(&volume["name"]);
        let mounts = containers.flat_map(|container| items(&container["volumeMounts"]));
        let sub_paths: Vec<Text> = mounts
            .filter(|mount| mount["name"] == volume["name"])
            .map(|mount| text(&mount["subPath"]))
            .collect();
        let sub_path = !sub_paths.is_empty() && sub_paths.iter().all(|path| !path.is_empty());
        let projected = items(volume.at(&["projected", "sources"]));
        for source in projected
            .clone()
            .chain([volume])
            .filter_map(|source| source.get("configMap"))
        {
            let mut keys: Vec<Text> = items(&source["items"])
                .map(|item| text(&item["key"]))
                .collect();
            let by_sub_path = keys.is_empty() && sub_path && volume.get("configMap").is_some();
            if by_sub_path {
                keys.clone_from(&sub_paths);
            }
            keys.sort_unstable();
            keys.dedup();
            self.refer(
                source,
                ReadAs::Files {
                    volume: name.clone(),
                    keys,
                    sub_path,
                },
            );
        }
        // A ConfigMap counts by its contents, so its name is left out.
        let mut rest = volume.clone();
        let forget_name =
            |source: &mut Json| source.get_mut("configMap")?.as_object_mut()?.remove("name");
        forget_name(&mut rest);
        if let Some(Json::Array(sources)) = rest.pointer_mut("/projected/sources") {
            for source in sources {
                forget_name(source);
            }
        }
        if self.reading != Reading::V1 {
            defaults::forget_of_volume(&mut rest);
        }
        for (kind, source) in fields(&rest).filter(|(field, _)| *field != "name") {
            let mut setting = format!("volumes[{name}]");
            self.settings.insert(None, &setting, Value::public(kind));
            path::push_key(&mut setting, kind);
            self.flatten(None, &mut setting, source);
        }
    }

    fn refer(&mut self, source: &Json, usage: ReadAs) {
        if let Some(config_map) = scalar_text(&source["name"]) {
            self.references.push(Reference {
                config_map,
                optional: source["optional"] == true,
                usage,
            });
        }
    }

    fn flatten(&mut self, container: Option<&Text>, name: &mut String, value: &Json) {
        let length = name.len();
        match value {
            Json::Null => {}
            Json::Object(_) => {
                for (field, value) in fields(value) {
                    path::push_key(name, field);
                    self.flatten(container, name, value);
                    name.truncate(length);
                }
            }
            Json::Array(list) if list.iter().any(Json::is_object) => {
                let key = merge_key(name, list);
                for item in list {
                    if let Some(key) = key {
                        path::push_item(name, text(&item[key]));
                        self.flatten(container, name, item);
                        name.truncate(length);
                    } else {
                        self.flatten_keyless(container, name, item);
                    }
                }
            }
            Json::Array(list) if list.is_empty() => {}
            Json::Array(list) => {
                let mut texts: Vec<Text> = list.iter().map(text).collect();
                let is_set = !name.ends_with("command");
                if is_set {
                    texts.sort_unstable();
                }
                let value = self.reading.value(name, &texts.join(" "));
                let is_list = is_set && self.reading != Reading::V1;
                let value = if is_list {
                    value.listing(texts.iter().map(Text::as_str))
                } else {
                    value
                };
                self.settings.insert(container, name, value);
            }
            _ => {
                let value = text(value);
                let field = name.rsplit('.').next().unwrap_or(name);
                if !defaults::is_default(field, &value) {
                    let value = if field == "secretName" {
                        super::base_name(&value)
                    } else {
                        &value
                    };
                    self.settings
                        .insert(container, name, self.reading.value(name, value));
                }
            }
        }
    }

    /// An item with no merge key is known by all that it says, so that order does not matter.
    fn flatten_keyless(&mut self, container: Option<&Text>, list: &str, item: &Json) {
        let mut alone = Self {
            reading: self.reading,
            ..Self::default()
        };
        alone.flatten(None, &mut String::new(), item);
        let digest = alone.settings.digest().short();
        for (key, value) in alone.settings.iter() {
            self.settings.insert(
                container,
                &format!("{list}[{digest}].{}", key.setting),
                value.clone(),
            );
        }
    }
}

fn merge_key(list_name: &str, list: &[Json]) -> Option<&'static str> {
    let candidates: &[&'static str] = match list_name {
        "volumeMounts" => &["mountPath"],
        "ports" => &["containerPort", "name"],
        _ => &["name", "key", "ip", "topologyKey", "path"],
    };
    candidates.iter().copied().find(|key| {
        let keys: foldhash::HashSet<Text> = list
            .iter()
            .filter_map(|item| scalar_text(&item[key]))
            .collect();
        keys.len() == list.len()
    })
}
