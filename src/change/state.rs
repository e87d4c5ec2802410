//! What a workload's pods really get.

use std::sync::Arc;

use super::{
    ConfigMap, Reference, Template, Usage, base_name, path,
    settings::{Settings, Value},
};
use crate::api::{Change, Digest, Fingerprint, Text};

/// The value of a setting whose required key is gone. It is not a removal: the pods cannot start.
pub const MISSING_KEY: &str = "(missing key)";

/// Whether the setting stands for a whole ConfigMap that could not be found.
pub fn is_missing_config_map(setting: &str) -> bool {
    setting.starts_with("missingConfigMap[")
}

#[derive(Debug, Default)]
pub struct State {
    settings: Settings,
    pub fingerprint: Fingerprint,
    /// Each container's name and image.
    pub containers: Vec<(Text, Text)>,
}

impl State {
    pub fn resolve(template: &Template, find: impl Fn(&Text) -> Option<Arc<ConfigMap>>) -> Self {
        let mut state = Self { containers: template.containers.clone(), ..Self::default() };
        let mut references: Vec<&Reference> = template.references.iter().collect();
        // Which of two files of one name keeps the plain spelling must not hang on the volumes' order.
        references.sort_by_key(|reference| match &reference.usage {
            Usage::Files { volume, .. } => Some(volume),
            _ => None,
        });
        for reference in references {
            let found = find(&reference.config_map);
            state.add(reference, found.as_deref());
            let part = (base_name(&reference.config_map).into(), found.map(|found| found.digest()).unwrap_or_default());
            state.fingerprint.config_maps.push(part);
        }
        state.fingerprint.config_maps.sort_unstable();
        state.fingerprint.config_maps.dedup_by(|one, other| one.0 == other.0);
        // What the template says itself outranks any ConfigMap.
        let from_config_maps = std::mem::replace(&mut state.settings, template.settings.clone());
        state.settings.fill_from(from_config_maps);
        state.fingerprint.settings =
            if template.references.is_empty() { template.settings_digest } else { state.settings.digest() };
        state.fingerprint.template = Some(Digest::of_set([template.settings_digest, template.references_digest()]));
        state
    }

    /// A ConfigMap as a workload of its own.
    pub fn of_config_map(config_map: &ConfigMap) -> Self {
        let mut state = Self::default();
        config_map.files().for_each(|file| state.settings.extend(file));
        state.fingerprint.settings = config_map.digest();
        state
    }

    fn add(&mut self, reference: &Reference, found: Option<&ConfigMap>) {
        let source = Text::from(base_name(&reference.config_map));
        let Some(config_map) = found else {
            if !reference.optional {
                let name = format!("missingConfigMap[{source}]");
                self.put(None, &name, Value::public(&reference.config_map), &source);
            }
            return;
        };
        match &reference.usage {
            Usage::Variable { container, name, key } => match config_map.variable(key) {
                // A secret stays one under a variable with an innocent name.
                Some(text) if super::secret::is_secret(&format!("env.{key}"), text) && !text.starts_with('-') => {
                    self.put(Some(container), &format!("env.{name}"), Value::secret(text), &source);
                }
                Some(text) => self.put_variable(container, name, text, &source),
                None if reference.optional => {}
                None => self.put(Some(container), &format!("env.{name}"), Value::public(MISSING_KEY), &source),
            },
            Usage::Variables { container, prefix } => {
                for (key, text) in config_map.keys().filter_map(|key| Some((key, config_map.variable(key)?))) {
                    self.put_variable(container, &format!("{prefix}{key}"), text, &source);
                }
            }
            Usage::Files { volume, keys, sub_path } => {
                let keys = if keys.is_empty() { config_map.keys().collect() } else { keys.iter().collect::<Vec<_>>() };
                for key in keys {
                    match config_map.file(key) {
                        Some(file) => self.put_file(volume, key, file, &source),
                        None if reference.optional || *sub_path => {}
                        None => self.put(None, &format!("config.{key}"), Value::public(MISSING_KEY), &source),
                    }
                }
            }
        }
    }

    fn put(&mut self, container: Option<&Text>, setting: &str, mut value: Value, source: &Text) {
        value.config_map = Some(source.clone());
        self.settings.insert(container, setting, value);
    }

    fn put_variable(&mut self, container: &Text, name: &str, text: &str, source: &Text) {
        for (setting, value) in Settings::of_variable(name, text) {
            self.put(Some(container), &setting, value, source);
        }
    }

    fn put_file(&mut self, volume: &Text, key: &Text, file: &Settings, source: &Text) {
        let name = smol_str::format_smolstr!("config.{key}");
        let mut same_name = self.settings.starting_with(&name).filter(|(key, _)| path::is_within(&key.setting, &name));
        let is_taken = same_name.next().is_some_and(|(_, value)| value.config_map.as_ref() != Some(source));
        drop(same_name);
        for (key, value) in file.iter() {
            if is_taken {
                self.put(
                    None,
                    &key.setting.replacen("config.", &format!("config.{volume}/"), 1),
                    value.clone(),
                    source,
                );
            } else {
                self.put(None, &key.setting, value.clone(), source);
            }
        }
    }

    pub fn digest(&self) -> Digest {
        self.fingerprint.settings
    }

    pub fn images(&self) -> impl Iterator<Item = &Text> {
        self.containers.iter().map(|(_, image)| image).filter(|image| !image.is_empty())
    }

    pub fn has_container(&self, name: &str) -> bool {
        self.containers.iter().any(|(container, _)| container == name)
    }

    /// The setting's value in `container`, or with none named, in every container that has it.
    pub fn values<'a>(&'a self, setting: &'a Text, container: Option<&'a Text>) -> impl Iterator<Item = &'a str> {
        (self.settings.starting_with(setting).take_while(move |(key, _)| key.setting == *setting))
            .filter(move |(key, _)| {
                container.is_none() || key.container.is_none() || key.container.as_ref() == container
            })
            .map(|(_, value)| value.text.as_str())
    }

    /// The value of the setting that `change` is about.
    pub fn value_of<'a>(&'a self, change: &'a Change) -> Option<&'a str> {
        self.values(&change.setting, change.container.as_ref()).next()
    }

    /// Whether a ConfigMap or a key that the pods cannot start without is missing.
    pub fn lacks_config(&self) -> bool {
        self.settings.iter().any(|(key, value)| value.text == MISSING_KEY || is_missing_config_map(&key.setting))
    }

    pub fn reads(&self, config_map: &Text) -> bool {
        self.fingerprint.config_maps.iter().any(|(name, _)| name == config_map)
    }

    /// How long the probes let a container take to start.
    pub fn startup_allowance(&self) -> jiff::SignedDuration {
        let most = |setting: &str| {
            self.values(&setting.into(), None).filter_map(|it| it.parse::<i32>().ok()).max().map_or(0, i64::from)
        };
        let delays = most("startupProbe.initialDelaySeconds") + most("readinessProbe.initialDelaySeconds");
        jiff::SignedDuration::from_secs(
            delays + most("startupProbe.periodSeconds") * most("startupProbe.failureThreshold"),
        )
    }

    pub fn has_within(&self, parent: &Text) -> bool {
        self.settings.starting_with(parent).any(|(key, _)| path::is_within(&key.setting, parent))
    }

    pub fn changes_to(&self, after: &Self) -> Vec<Change> {
        let mut changes = self.settings.changes_to(&after.settings);
        // The server keeps the pull policy that it chose for the old tag, which may not be the new tag's default.
        let retagged: Vec<_> = changes.iter().filter(|c| c.setting == "image").map(|c| c.container.clone()).collect();
        let is_leftover = |change: &Change| {
            let policy = |state: &Self, set: &Option<Text>| {
                let image =
                    state.values(&"image".into(), change.container.as_ref()).next().map(super::defaults::pull_policy);
                set.clone().or(image.map(Text::from))
            };
            policy(self, &change.from) == policy(after, &change.to)
        };
        changes.retain(|c| !(c.setting == "imagePullPolicy" && retagged.contains(&c.container) && is_leftover(c)));
        changes
    }
}
