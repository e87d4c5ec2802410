//! Walks a pod template's JSON, and fills a [`Template`] from it.

use std::sync::Arc;

use serde_json::Value as Json;

use super::{
    Entry, ReadAs, Reference, Settings, Template, base_name, command::Command, defaults, stamp,
    template::Strategy, variables,
};
use crate::{
    api::{Digest, Text},
    json::{Nested, fields, items, scalar_text, text_of},
    model::{Path, path},
};

/// How many later variables are searched for one that a value names too early.
const MOST_LOOKED_AHEAD: usize = 500;

/// One item of a container's `env`.
struct Variable<'a> {
    name: Text,
    value: Text,
    value_from: &'a Json,
}

impl Template {
    pub(super) fn read_strategy(&mut self, strategy: &Strategy, written: &Json) {
        let is_rolling = written["type"] != "Recreate" && written["type"] != "OnDelete";
        for (setting, default) in strategy.defaults {
            if is_rolling || !setting.contains(".rollingUpdate.") {
                self.settings.insert(None, *setting, Entry::public(default));
            }
        }
        self.flatten(None, strategy.name, written);
    }

    /// Returns the containers' commands, some of which may be among the `known` ones.
    pub(super) fn read_pod(
        &mut self,
        template: &Json,
        known: &[Arc<Command>],
    ) -> Vec<Arc<Command>> {
        for (setting, default) in defaults::OF_POD {
            self.settings.insert(None, *setting, Entry::public(default));
        }
        self.read_metadata(&template["metadata"]);
        let spec = &template["spec"];
        let containers: Vec<&Json> = items(&spec["containers"])
            .chain(items(&spec["initContainers"]))
            .collect();
        let mut commands = Vec::with_capacity(containers.len());
        for container in &containers {
            let words = |field| items(&container[field]).map(text_of).collect();
            let command = Command::read(["command", "args"].map(words), known);
            self.read_container(container, &command);
            commands.push(command);
        }
        self.note_init_containers(&spec["initContainers"]);
        for (field, value) in fields(spec) {
            match field {
                "containers" | "initContainers" => {}
                "restartPolicy" if value == "Always" => {}
                "serviceAccount" if spec.get("serviceAccountName").is_some() => {}
                "serviceAccount" => self.flatten(None, "serviceAccountName", value),
                "nodeSelector" => self.read_node_selector(value),
                "volumes" => items(value).for_each(|volume| self.read_volume(volume, &containers)),
                _ => self.flatten(None, field, value),
            }
        }
        commands
    }

    /// Flagger stops and starts a DaemonSet with a selector that no node has, which is nobody's change.
    fn read_node_selector(&mut self, selector: &Json) {
        const SWITCH: &str = "flagger.app/scale-to-zero";
        let mut selector = selector.clone();
        if let Some(switch) = selector
            .as_object_mut()
            .and_then(|keys| keys.remove(SWITCH))
        {
            self.add_stamp(None, "nodeSelector".into(), SWITCH, &text_of(&switch));
        }
        self.flatten(None, "nodeSelector", &selector);
    }

    /// Init containers run one after another, and before the rest.
    fn note_init_containers(&mut self, containers: &Json) {
        let mut how = "in the first init container".to_owned();
        for container in items(containers) {
            let name = text_of(&container["name"]);
            for (key, entry) in self.settings.iter_mut() {
                if key.container.as_ref() == Some(&name) {
                    entry.note(&how);
                }
            }
            how = format!("in the init container after {name}");
        }
    }

    fn note_order<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        let earlier = self.order.bytes();
        let names = names.into_iter().map(|name| -> &[u8] { name.as_bytes() });
        self.order = Digest::of([earlier.as_slice()].into_iter().chain(names));
    }

    /// `setting` is what it would be called if it were no stamp.
    fn add_stamp(&mut self, container: Option<&Text>, setting: Path, key: &str, value: &str) {
        self.stamps.insert(container, setting, Entry::secret(value));
        if stamp::shows_write(key) {
            self.add_checksum(key, value);
        }
    }

    fn add_checksum(&mut self, name: &str, value: &str) {
        if self.checksum(name).is_none() {
            self.checksums.push((name.into(), Digest::of([value])));
        }
    }

    /// Returns a Secret's name without the hash that Kustomize appends, which is a checksum of it.
    fn note_secret<'a>(&mut self, name: &'a str) -> &'a str {
        let base = base_name(name);
        if base != name {
            self.add_checksum(&format!("secret/{base}"), name);
        }
        base
    }

    fn read_metadata(&mut self, metadata: &Json) {
        for group in ["labels", "annotations"] {
            for (key, value) in
                fields(&metadata[group]).filter(|(key, _)| *key != "pod-template-hash")
            {
                let value = text_of(value);
                let mut setting = group.to_owned();
                path::push_key(&mut setting, key);
                if stamp::is_stamp(key, &value) {
                    self.add_stamp(None, setting.into(), key, &value);
                } else {
                    let entry = Entry::screened(&setting, &value);
                    self.settings.insert(None, setting, entry);
                }
                if group == "labels" {
                    self.labels.push((key.into(), value));
                }
            }
        }
    }

    fn read_container(&mut self, container: &Json, command: &Command) {
        let name = text_of(&container["name"]);
        let image = text_of(&container["image"]);
        self.read_env_from(&name, &container["envFrom"]);
        self.read_env(&name, &container["env"]);
        self.add_command(&name, command);
        for (field, value) in fields(container) {
            match field {
                "name" | "env" | "envFrom" | "command" | "args" => {}
                "image" => self
                    .settings
                    .insert(Some(&name), Path::IMAGE, Entry::public(&image)),
                "imagePullPolicy" if *value == defaults::pull_policy(&image) => {}
                "livenessProbe" | "readinessProbe" | "startupProbe" if value.is_object() => {
                    for (timing, default) in defaults::OF_PROBE {
                        self.settings.insert(
                            Some(&name),
                            format!("{field}.{timing}"),
                            Entry::public(default),
                        );
                    }
                    self.flatten(Some(&name), field, value);
                }
                _ => self.flatten(Some(&name), field, value),
            }
        }
        for port in items(&container["ports"]) {
            self.ports.extend(scalar_text(&port["name"]));
            self.ports.extend(scalar_text(&port["containerPort"]));
        }
        self.containers.push((name, image));
    }

    fn add_command(&mut self, container: &Text, Command { settings, .. }: &Command) {
        let names = settings.iter().map(|(setting, _)| setting.as_str());
        self.note_order([container.as_str()].into_iter().chain(names));
        for (setting, entry) in settings.iter().cloned() {
            self.settings.insert(Some(container), setting, entry);
        }
    }

    fn read_env_from(&mut self, container: &Text, sources: &Json) {
        for source in items(sources) {
            let prefix = text_of(&source["prefix"]);
            if let Some(secret) = source.get("secretRef") {
                let setting = Path::secret_variables(self.note_secret(&text_of(&secret["name"])));
                let entry = Entry::public(format!("Secret {prefix}").trim_end());
                self.settings.insert(Some(container), setting, entry);
            }
            let container = container.clone();
            self.refer(
                &source["configMapRef"],
                ReadAs::Variables { container, prefix },
            );
        }
    }

    fn read_env(&mut self, container: &Text, env: &Json) {
        let mut variables = Vec::new();
        for item in items(env) {
            let (name, value) = (text_of(&item["name"]), text_of(&item["value"]));
            if stamp::is_stamp_variable(&name, &value) {
                self.add_stamp(Some(container), Path::variable(&name), &name, &value);
            } else {
                variables.push(Variable {
                    name,
                    value,
                    value_from: &item["valueFrom"],
                });
            }
        }
        self.note_order(variables.iter().map(|variable| variable.name.as_str()));
        for (position, variable) in variables.iter().enumerate() {
            let from_here = variables.get(position..).unwrap_or_default();
            self.read_variable(container, variable, from_here);
        }
    }

    fn read_variable(
        &mut self,
        container: &Text,
        variable: &Variable<'_>,
        from_here: &[Variable<'_>],
    ) {
        let Variable {
            name,
            value,
            value_from,
        } = variable;
        match fields(value_from).find(|(_, source)| source.is_object()) {
            Some(("configMapKeyRef", source)) => {
                let usage = ReadAs::Variable {
                    container: container.clone(),
                    name: name.clone(),
                    key: text_of(&source["key"]),
                };
                self.refer(source, usage);
            }
            Some((kind, source)) => {
                self.note_secret(&text_of(&source["name"]));
                let parts =
                    ["name", "key", "fieldPath", "resource"].map(|part| scalar_text(&source[part]));
                let parts: Vec<&str> = parts.iter().flatten().map(|part| base_name(part)).collect();
                self.settings.insert(
                    Some(container),
                    Path::variable(name),
                    Entry::reference(kind, &parts),
                );
            }
            None => {
                let unexpanded = named_too_early(value, from_here);
                for (setting, mut entry) in variables::settings(name, value) {
                    if let Some(later) = unexpanded {
                        entry.note(&format!("before {later}"));
                    }
                    self.settings.insert(Some(container), setting, entry);
                }
            }
        }
    }

    fn read_volume(&mut self, volume: &Json, containers: &[&Json]) {
        self.refer_to_files(volume, containers);
        self.note_secret(&text_of(volume.at(&["secret", "secretName"])));
        let name = text_of(&volume["name"]);
        for (kind, source) in fields(&comparable(volume)).filter(|(field, _)| *field != "name") {
            let mut setting = format!("volumes[{name}]");
            self.settings
                .insert(None, setting.as_str(), Entry::public(kind));
            path::push_key(&mut setting, kind);
            self.flatten(None, &setting, source);
        }
    }

    /// Notes each ConfigMap that the volume mounts, and which of its keys.
    fn refer_to_files(&mut self, volume: &Json, containers: &[&Json]) {
        let sub_paths: Vec<Text> = containers
            .iter()
            .flat_map(|container| items(&container["volumeMounts"]))
            .filter(|mount| mount["name"] == volume["name"])
            .map(|mount| text_of(&mount["subPath"]))
            .collect();
        let sub_path = !sub_paths.is_empty() && sub_paths.iter().all(|path| !path.is_empty());
        let sources = items(volume.at(&["projected", "sources"])).chain([volume]);
        for source in sources.filter_map(|source| source.get("configMap")) {
            let mut keys: Vec<Text> = items(&source["items"])
                .map(|item| text_of(&item["key"]))
                .collect();
            if keys.is_empty() && sub_path && volume.get("configMap").is_some() {
                keys.clone_from(&sub_paths);
            }
            keys.sort_unstable();
            keys.dedup();
            let volume = text_of(&volume["name"]);
            self.refer(
                source,
                ReadAs::Files {
                    volume,
                    keys,
                    sub_path,
                },
            );
        }
    }

    fn refer(&mut self, source: &Json, usage: ReadAs) {
        if let Some(config_map) = scalar_text(&source["name"]) {
            let optional = source["optional"] == true;
            self.references.push(Reference {
                config_map,
                optional,
                usage,
            });
        }
    }

    fn flatten(&mut self, container: Option<&Text>, name: &str, value: &Json) {
        // There is room for the fields below it.
        let mut path = String::with_capacity(128);
        path.push_str(name);
        flatten(&mut self.settings, container, &mut path, value);
    }
}

/// Kubernetes expands `$(NAME)` only from the variables above, so this one is left as it stands.
fn named_too_early<'a>(value: &str, from_here: &'a [Variable<'_>]) -> Option<&'a Text> {
    if !value.contains("$(") {
        return None;
    }
    let mut names = from_here
        .iter()
        .take(MOST_LOOKED_AHEAD)
        .map(|later| &later.name);
    names.find(|name| value.contains(&format!("$({name})")))
}

/// The volume without its defaults, and without the names of its ConfigMaps, which count by their contents.
fn comparable(volume: &Json) -> Json {
    let forget_name = |source: &mut Json| {
        if let Some(Json::Object(config_map)) = source.get_mut("configMap") {
            config_map.remove("name");
        }
    };
    let mut volume = volume.clone();
    forget_name(&mut volume);
    if let Some(Json::Array(sources)) = volume.pointer_mut("/projected/sources") {
        sources.iter_mut().for_each(forget_name);
    }
    defaults::forget_of_volume(&mut volume);
    volume
}

/// Adds a setting for each value at or below `name`, which is left as it was found.
fn flatten(settings: &mut Settings, container: Option<&Text>, name: &mut String, value: &Json) {
    let length = name.len();
    match value {
        Json::Null => {}
        Json::Object(object) => {
            for (field, value) in object {
                path::push_key(name, field);
                flatten(settings, container, name, value);
                name.truncate(length);
            }
        }
        Json::Array(list) if list.iter().any(Json::is_object) => {
            let key = merge_key(name, list);
            for item in list {
                if let Some(key) = key {
                    path::push_item(name, text_of(&item[key]));
                    flatten(settings, container, name, item);
                    name.truncate(length);
                } else {
                    flatten_keyless(settings, container, name, item);
                }
            }
        }
        Json::Array(list) if list.is_empty() => {}
        Json::Array(list) => settings.insert(container, name.as_str(), list_entry(name, list)),
        scalar => {
            let text = text_of(scalar);
            let field = name.rsplit('.').next().unwrap_or(name);
            if !defaults::is_default(field, &text) {
                let text = if field == "secretName" {
                    base_name(&text)
                } else {
                    &text
                };
                settings.insert(container, name.as_str(), Entry::screened(name, text));
            }
        }
    }
}

/// A command keeps its order, and any other list of plain values is a set.
fn list_entry(name: &str, list: &[Json]) -> Entry {
    let mut texts: Vec<Text> = list.iter().map(text_of).collect();
    if name.ends_with("command") {
        return Entry::screened(name, &texts.join(" "));
    }
    texts.sort_unstable();
    Entry::screened(name, &texts.join(" ")).listing(texts.iter().map(Text::as_str))
}

/// An item with no merge key is known by all that it says, so that order does not matter.
fn flatten_keyless(settings: &mut Settings, container: Option<&Text>, list: &str, item: &Json) {
    let mut alone = Settings::default();
    flatten(&mut alone, None, &mut String::new(), item);
    let digest = alone.digest().short();
    for (key, entry) in alone.iter() {
        settings.insert(
            container,
            format!("{list}[{digest}].{}", key.setting),
            entry.clone(),
        );
    }
}

/// The field that names every item of the list, each differently.
fn merge_key(list_name: &str, list: &[Json]) -> Option<&'static str> {
    let candidates: &[&'static str] = match list_name {
        "volumeMounts" => &["mountPath"],
        "ports" => &["containerPort", "name"],
        _ => &["name", "key", "ip", "topologyKey", "path"],
    };
    candidates.iter().copied().find(|key| {
        let names: foldhash::HashSet<Text> = list
            .iter()
            .filter_map(|item| scalar_text(&item[key]))
            .collect();
        names.len() == list.len()
    })
}
