//! A pod template and strategy as settings, with its references to ConfigMaps left open.

use serde_json::Value as Json;

use super::{
    arguments, defaults, path, scalar_text,
    settings::{Settings, Value},
};
use crate::api::{Digest, Text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    pub(super) settings: Settings,
    pub(super) settings_digest: Digest,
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
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub config_map: Text,
    pub optional: bool,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Usage {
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

fn items(list: &Json) -> impl Iterator<Item = &Json> + Clone {
    list.as_array().into_iter().flatten()
}

fn fields(object: &Json) -> impl Iterator<Item = (&str, &Json)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn text(value: &Json) -> Text {
    scalar_text(value).unwrap_or_default()
}

impl Template {
    pub fn new(template: &Json, strategy: &Json) -> Self {
        let mut this = Self::default();
        let spec = &template["spec"];
        let rolling = if strategy["type"] == "Recreate" { &[] } else { defaults::OF_ROLLING_UPDATE };
        for (setting, value) in defaults::OF_POD.iter().chain(rolling) {
            this.settings.insert(None, setting, Value::public(value));
        }
        this.flatten(None, &mut "strategy".into(), strategy);
        this.read_metadata(&template["metadata"]);
        let containers = items(&spec["containers"]).chain(items(&spec["initContainers"]));
        for container in containers.clone() {
            this.read_container(container);
        }
        for (field, value) in fields(spec) {
            match field {
                "containers" | "initContainers" | "restartPolicy" => {}
                "serviceAccount" if spec.get("serviceAccountName").is_some() => {}
                "serviceAccount" => this.flatten(None, &mut "serviceAccountName".into(), value),
                "volumes" => items(value).for_each(|volume| this.read_volume(volume, containers.clone())),
                _ => this.flatten(None, &mut field.into(), value),
            }
        }
        this.settings_digest = this.settings.digest();
        this
    }

    /// The same pods under another's rollout strategy, which a ReplicaSet does not keep.
    pub fn with_strategy_of(mut self, other: &Self) -> Self {
        self.settings.remove_within("strategy");
        for (key, value) in other.settings.starting_with(&"strategy.".into()) {
            self.settings.insert(None, &key.setting, value.clone());
        }
        self.settings_digest = self.settings.digest();
        self
    }

    pub(super) fn references_digest(&self) -> Digest {
        let reference = |Reference { config_map, usage, .. }: &Reference| match usage {
            Usage::Variable { container, name, key } => Digest::of([config_map, container, name, key]),
            Usage::Variables { container, prefix } => Digest::of([config_map, container, prefix]),
            Usage::Files { keys, .. } => Digest::of([config_map].into_iter().chain(keys)),
        };
        Digest::of_set(self.references.iter().map(reference))
    }

    pub fn config_maps(&self) -> std::collections::BTreeSet<&Text> {
        self.references.iter().map(|reference| &reference.config_map).collect()
    }

    pub fn refers_to(&self, config_map: &str) -> bool {
        self.references.iter().any(|reference| reference.config_map == config_map)
    }

    fn stamp(&mut self, key: &str, value: &Json) {
        let stamp = Digest::of([key, &text(value)]);
        self.stamps = Digest::of_set([self.stamps, stamp]);
        if defaults::is_checksum(key) {
            self.checksums = Digest::of_set([self.checksums, stamp]);
        }
    }

    fn read_metadata(&mut self, metadata: &Json) {
        let labels = fields(&metadata["labels"]).filter(|(key, _)| *key != "pod-template-hash");
        self.labels = labels.map(|(key, value)| (key.into(), text(value))).collect();
        for group in ["labels", "annotations"] {
            for (key, value) in fields(&metadata[group]).filter(|(key, _)| *key != "pod-template-hash") {
                if defaults::is_stamp(key) {
                    self.stamp(key, value);
                } else {
                    let mut name = group.to_owned();
                    path::push_key(&mut name, key);
                    self.settings.set(None, &name, &text(value));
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
                "image" => self.settings.insert(Some(&name), field, Value::public(&image)),
                "imagePullPolicy" if *value == defaults::pull_policy(&image) => {}
                "livenessProbe" | "readinessProbe" | "startupProbe" if value.is_object() => {
                    for (default, text) in defaults::OF_PROBE {
                        self.settings.insert(Some(&name), &format!("{field}.{default}"), Value::public(text));
                    }
                    self.flatten(Some(&name), &mut field.into(), value);
                }
                _ => self.flatten(Some(&name), &mut field.into(), value),
            }
        }
        let ports = items(&container["ports"]).flat_map(|port| [&port["name"], &port["containerPort"]]);
        self.ports.extend(ports.filter_map(scalar_text));
        self.containers.push((name, image));
    }

    fn read_command(&mut self, container: &Text, spec: &Json) {
        let given: Vec<Text> = items(&spec["command"]).chain(items(&spec["args"])).map(text).collect();
        let mut words: Vec<&str> = given.iter().map(Text::as_str).collect();
        let script = arguments::unwrap_shell(&words);
        if let Some(script) = &script {
            words = script.iter().map(String::as_str).collect();
        }
        let is_mysql = words.iter().any(|word| word.contains("mysql") || word.contains("mariadb"));
        for (flag, value) in arguments::by_flag(words, is_mysql) {
            let setting = if flag.is_empty() { "args".into() } else { format!("args.{flag}") };
            let is_login = (matches!(flag, "-u" | "--user") && value.contains(':')) || (is_mysql && flag == "-p");
            let value = if is_login { Value::secret(&value) } else { Value::new(&setting, &value) };
            self.settings.insert(Some(container), &setting, value);
        }
    }

    fn read_variables(&mut self, container: &Text, spec: &Json) {
        for source in items(&spec["envFrom"]) {
            let prefix = text(&source["prefix"]);
            if let Some(secret) = source.get("secretRef") {
                let setting = format!("envFrom[{}]", super::base_name(&text(&secret["name"])));
                self.settings.insert(Some(container), &setting, Value::public(format!("Secret {prefix}").trim_end()));
            }
            self.refer(&source["configMapRef"], Usage::Variables { container: container.clone(), prefix });
        }
        for variable in items(&spec["env"]) {
            let name = text(&variable["name"]);
            match fields(&variable["valueFrom"]).find(|(_, source)| source.is_object()) {
                _ if defaults::is_stamp_variable(&name) => self.stamp(&name, &variable["value"]),
                Some(("configMapKeyRef", source)) => {
                    self.refer(
                        source,
                        Usage::Variable { container: container.clone(), name, key: text(&source["key"]) },
                    );
                }
                Some((kind, source)) => {
                    let parts = ["name", "key", "fieldPath", "resource"].map(|part| scalar_text(&source[part]));
                    let parts: Vec<&str> = parts.iter().flatten().map(|part| super::base_name(part)).collect();
                    let value = Value::public(&format!("({kind} {})", parts.join("/")));
                    self.settings.insert(Some(container), &format!("env.{name}"), value);
                }
                None => {
                    for (setting, value) in Settings::of_variable(&name, &text(&variable["value"])) {
                        self.settings.insert(Some(container), &setting, value);
                    }
                }
            }
        }
    }

    fn read_volume<'a>(&mut self, volume: &Json, containers: impl Iterator<Item = &'a Json>) {
        let name = text(&volume["name"]);
        let mounts = containers.flat_map(|container| items(&container["volumeMounts"]));
        let sub_paths: Vec<Text> =
            mounts.filter(|mount| mount["name"] == volume["name"]).map(|mount| text(&mount["subPath"])).collect();
        let sub_path = !sub_paths.is_empty() && sub_paths.iter().all(|path| !path.is_empty());
        let projected = items(&volume["projected"]["sources"]);
        for source in projected.clone().chain([volume]).filter_map(|source| source.get("configMap")) {
            let mut keys: Vec<Text> = items(&source["items"]).map(|item| text(&item["key"])).collect();
            let by_sub_path = keys.is_empty() && sub_path && volume.get("configMap").is_some();
            if by_sub_path {
                keys.clone_from(&sub_paths);
            }
            keys.sort_unstable();
            keys.dedup();
            self.refer(source, Usage::Files { volume: name.clone(), keys, sub_path });
        }
        // A ConfigMap counts by its contents, so its name is left out.
        let mut rest = volume.clone();
        let forget_name = |source: &mut Json| source.get_mut("configMap")?.as_object_mut()?.remove("name");
        forget_name(&mut rest);
        if let Some(Json::Array(sources)) = rest.pointer_mut("/projected/sources") {
            for source in sources {
                forget_name(source);
            }
        }
        for (kind, source) in fields(&rest).filter(|(field, _)| *field != "name") {
            let mut setting = format!("volumes[{name}]");
            self.settings.insert(None, &setting, Value::public(kind));
            path::push_key(&mut setting, kind);
            self.flatten(None, &mut setting, source);
        }
    }

    fn refer(&mut self, source: &Json, usage: Usage) {
        if let Some(config_map) = scalar_text(&source["name"]) {
            self.references.push(Reference { config_map, optional: source["optional"] == true, usage });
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
                if !name.ends_with("command") {
                    texts.sort_unstable();
                }
                self.settings.set(container, name, &texts.join(" "));
            }
            _ => {
                let value = text(value);
                let field = name.rsplit('.').next().unwrap_or(name);
                if !defaults::is_default(field, &value) {
                    let value = if field == "secretName" { super::base_name(&value) } else { &value };
                    self.settings.set(container, name, value);
                }
            }
        }
    }

    /// An item with no merge key is known by all that it says, so that order does not matter.
    fn flatten_keyless(&mut self, container: Option<&Text>, list: &str, item: &Json) {
        let mut alone = Self::default();
        alone.flatten(None, &mut String::new(), item);
        let digest = alone.settings.digest().short();
        for (key, value) in alone.settings.iter() {
            self.settings.insert(container, &format!("{list}[{digest}].{}", key.setting), value.clone());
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
        let keys: foldhash::HashSet<Text> = list.iter().filter_map(|item| scalar_text(&item[key])).collect();
        keys.len() == list.len()
    })
}
