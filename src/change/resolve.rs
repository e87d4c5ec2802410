//! Fills a template's references in from ConfigMaps, as the kubelet does.

use std::sync::Arc;

use super::State;
use crate::{
    api::{Digest, Fingerprint, Kind, Reading, Target, Text},
    model::{Path, Value},
    objects::{ConfigMap, Inventory, OtherObject},
    redact,
    settings::{Entry, File, ReadAs, Reference, Template, base_name, variables},
};

impl State {
    pub fn resolve(
        template: &Arc<Template>,
        find: impl Fn(&Text) -> Option<Arc<ConfigMap>>,
    ) -> Self {
        let mut state = Self {
            settings: template.settings.clone(),
            containers: template.containers.clone(),
            template: Some(template.clone()),
            ..Self::default()
        };
        let mut references: Vec<&Reference> = template.references.iter().collect();
        // Which of two files of one name keeps the plain spelling must not hang on the volumes' order.
        references.sort_by_key(|reference| match &reference.usage {
            ReadAs::Files { volume, .. } => Some(volume),
            _ => None,
        });
        let mut config_maps = Vec::new();
        for reference in references {
            let found = find(&reference.config_map);
            let digest = found.as_ref().map(|found| found.digest());
            config_maps.push((
                Text::from(base_name(&reference.config_map)),
                digest.unwrap_or_default(),
            ));
            match found {
                Some(config_map) => state.read(reference, config_map),
                None if reference.optional => {}
                None => {
                    let setting = Path::missing_config_map(base_name(&reference.config_map));
                    state.put(
                        reference,
                        None,
                        setting,
                        Entry::public(&reference.config_map),
                    );
                }
            }
        }
        config_maps.sort_unstable();
        config_maps.dedup_by(|one, other| one.0 == other.0);
        // What the template says itself outranks any ConfigMap.
        state
            .from_config_maps
            .retain(|key| !template.settings.contains(key));
        state.digests = Fingerprint {
            settings: state.digest_with(template.settings_digest),
            template: Some(Digest::of_set([
                template.settings_digest,
                template.references_digest,
            ])),
            config_maps: config_maps.into(),
            spelling: None,
            text: None,
            reading: Reading::CURRENT,
        };
        state
    }

    /// A ConfigMap as a workload of its own.
    pub fn of_config_map(config_map: &Arc<ConfigMap>) -> Self {
        let files = config_map.keys().filter_map(|key| config_map.file(key));
        Self {
            files: files
                .map(|file| (file.name.clone(), file.clone()))
                .collect(),
            digests: Fingerprint {
                settings: config_map.digest(),
                reading: Reading::CURRENT,
                ..Fingerprint::default()
            },
            config_maps: vec![config_map.clone()],
            ..Self::default()
        }
    }

    /// An object that has no pods. One that does not exist has no settings.
    pub fn of_other(object: Option<&OtherObject>) -> Self {
        let settings = object.map(OtherObject::settings).unwrap_or_default();
        Self {
            digests: Fingerprint {
                settings: settings.additive_digest(),
                reading: Reading::CURRENT,
                ..Fingerprint::default()
            },
            settings,
            ..Self::default()
        }
    }

    /// The object's own settings, if it exists.
    pub fn of_live(inventory: &Inventory, target: &Target) -> Option<Self> {
        let config_map = |name: &Text| inventory.config_map(&target.namespace, name).cloned();
        Some(match target.kind {
            Kind::ConfigMap => Self::of_config_map(&config_map(&target.name)?),
            Kind::Service | Kind::Other(_) => Self::of_other(Some(inventory.other(target)?)),
            _ => Self::resolve(&inventory.workload(target)?.template, config_map),
        })
    }

    fn read(&mut self, reference: &Reference, config_map: Arc<ConfigMap>) {
        match &reference.usage {
            ReadAs::Variable {
                container,
                name,
                key,
            } => {
                for (setting, entry) in variable_from(&config_map, key, name, reference.optional) {
                    self.put(reference, Some(container), setting, entry);
                }
            }
            ReadAs::Variables { container, prefix } if prefix.is_empty() => {
                for (setting, entry) in config_map.variables() {
                    self.put(reference, Some(container), setting.clone(), entry.clone());
                }
            }
            ReadAs::Variables { container, prefix } => {
                for (setting, entry) in prefixed_variables(&config_map, prefix) {
                    self.put(reference, Some(container), setting, entry);
                }
            }
            ReadAs::Files {
                volume,
                keys,
                sub_path,
            } => {
                let keys: Vec<&Text> = if keys.is_empty() {
                    config_map.keys().collect()
                } else {
                    keys.iter().collect()
                };
                for key in keys {
                    match config_map.file(key) {
                        Some(file) => self.mount(volume, file),
                        None if reference.optional || *sub_path => {}
                        None => self.put(reference, None, Path::file(key), Value::Missing.into()),
                    }
                }
            }
        }
        if !self
            .config_maps
            .iter()
            .any(|known| Arc::ptr_eq(known, &config_map))
        {
            self.config_maps.push(config_map);
        }
    }

    fn put(
        &mut self,
        reference: &Reference,
        container: Option<&Text>,
        setting: Path,
        mut entry: Entry,
    ) {
        entry.config_map = Some(base_name(&reference.config_map).into());
        self.from_config_maps.insert(container, setting, entry);
    }

    fn mount(&mut self, volume: &Text, file: &Arc<File>) {
        let namesake = self.files.get(&file.name);
        let file = if namesake.is_some_and(|other| other.source != file.source) {
            Arc::new(file.within(volume))
        } else {
            file.clone()
        };
        self.files.insert(file.name.clone(), file);
    }
}

/// The settings of a variable that takes one key.
fn variable_from(
    config_map: &ConfigMap,
    key: &str,
    name: &str,
    is_optional: bool,
) -> Vec<(Path, Entry)> {
    // A secret stays one under a variable with an innocent name.
    let is_secret = |text: &str| {
        redact::is_secret(Path::variable(key).as_str(), text) && !text.starts_with('-')
    };
    match config_map.variable(key) {
        Some(text) if is_secret(text) => vec![(Path::variable(name), Entry::secret(text))],
        Some(text) => variables::settings(name, text),
        None if is_optional => Vec::new(),
        None => vec![(Path::variable(name), Value::Missing.into())],
    }
}

fn prefixed_variables(config_map: &ConfigMap, prefix: &str) -> Vec<(Path, Entry)> {
    let mut settings = Vec::new();
    for key in config_map.keys() {
        if let Some(text) = config_map.variable(key) {
            settings.extend(variables::settings(&format!("{prefix}{key}"), text));
        }
    }
    settings
}
