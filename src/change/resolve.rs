//! Fills a template's references in from ConfigMaps, as the kubelet does.

use std::{collections::BTreeMap, sync::Arc};

use thin_vec::ThinVec;

use super::State;
use crate::{
    api::{Digest, Fingerprint, Kind, Reading, Target, Text},
    model::{Path, Value},
    objects::{ConfigMap, Inventory, OtherObject},
    redact,
    settings::{Entry, File, ReadAs, Reference, Settings, Template, base_name, variables},
};

/// What ConfigMaps give to any template that has these references.
#[derive(Default)]
pub(super) struct Supplied {
    /// The variables, and a mark for each thing that is missing.
    settings: Settings,
    settings_digest: Digest,
    files: BTreeMap<Path, Arc<File>>,
    config_maps: Vec<Arc<ConfigMap>>,
    /// Of each ConfigMap, by its base name.
    digests: ThinVec<(Text, Digest)>,
}

impl State {
    pub fn resolve(
        template: &Arc<Template>,
        find: impl Fn(&Text) -> Option<Arc<ConfigMap>>,
    ) -> Self {
        Self::of_template(template, &Supplied::to(&template.references, find))
    }

    pub(super) fn of_template(template: &Arc<Template>, supplied: &Supplied) -> Self {
        // What the template says itself outranks any ConfigMap.
        let mut from_config_maps = supplied.settings.clone();
        from_config_maps.retain(|key| !template.settings.contains(key));
        let supplied_digest = if from_config_maps.is_shared_with(&supplied.settings) {
            supplied.settings_digest
        } else {
            from_config_maps.additive_digest()
        };
        let mut state = Self {
            settings: template.settings.clone(),
            from_config_maps,
            files: supplied.files.clone(),
            containers: template.containers.clone(),
            template: Some(template.clone()),
            config_maps: supplied.config_maps.clone(),
            ..Self::default()
        };
        state.digests = Fingerprint {
            settings: state.digest_with([template.settings_digest, supplied_digest]),
            template: Some(Digest::of_set([
                template.settings_digest,
                template.references_digest,
            ])),
            config_maps: supplied.digests.clone(),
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
}

impl Supplied {
    pub fn to(references: &[Reference], find: impl Fn(&Text) -> Option<Arc<ConfigMap>>) -> Self {
        let mut references: Vec<&Reference> = references.iter().collect();
        // Which of two files of one name keeps the plain spelling must not hang on the volumes' order.
        references.sort_by_key(|reference| match &reference.usage {
            ReadAs::Files { volume, .. } => Some(volume),
            _ => None,
        });
        let mut this = Self::default();
        for reference in references {
            let (name, found) = (
                base_name(&reference.config_map),
                find(&reference.config_map),
            );
            let digest = found.as_ref().map(|found| found.digest());
            this.digests.push((name.into(), digest.unwrap_or_default()));
            match found {
                Some(config_map) => this.read(reference, config_map),
                None if reference.optional => {}
                None => {
                    let entry = Entry::public(&reference.config_map);
                    this.put(reference, None, Path::missing_config_map(name), entry);
                }
            }
        }
        this.digests.sort_unstable();
        this.digests.dedup_by(|one, other| one.0 == other.0);
        this.settings_digest = this.settings.additive_digest();
        this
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
        self.settings.insert(container, setting, entry);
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
