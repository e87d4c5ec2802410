//! What a workload's pods really get.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use crate::{
    api::{Change, Digest, Fingerprint, Reading, SettingRef, Text},
    objects::ConfigMap,
    settings::{
        ReadAs, Reference, Template, base_name,
        file::File,
        path,
        values::{Settings, Value},
    },
};

/// The value of a setting whose required key is gone. It is not a removal: the pods cannot start.
pub const MISSING_KEY: &str = "(missing key)";

/// Whether the setting stands for a whole ConfigMap that could not be found.
pub fn is_missing_config_map(setting: &str) -> bool {
    setting.starts_with("missingConfigMap[")
}

#[derive(Debug, Default)]
pub struct State {
    /// The template's own, which stay shared with it.
    settings: Settings,
    /// What ConfigMaps add to those, but for their files.
    from_config_maps: Settings,
    /// These stay shared with every other workload that mounts them.
    files: BTreeMap<Text, Arc<File>>,
    /// All but the spelling, which a review seldom needs.
    pub digests: Fingerprint,
    /// Each container's name and image.
    pub containers: Vec<(Text, Text)>,
    /// A ConfigMap that is a workload of its own has none.
    pub template: Option<Arc<Template>>,
    pub config_maps: Vec<Arc<ConfigMap>>,
    as_first_read: OnceLock<Arc<State>>,
}

impl State {
    pub fn resolve(
        template: &Arc<Template>,
        find: impl Fn(&Text) -> Option<Arc<ConfigMap>>,
    ) -> Self {
        let reading = template.reading;
        let mut state = Self {
            containers: template.containers.clone(),
            template: Some(template.clone()),
            ..Self::default()
        };
        state.digests.reading = reading;
        let mut references: Vec<&Reference> = template.references.iter().collect();
        // Which of two files of one name keeps the plain spelling must not hang on the volumes' order.
        references.sort_by_key(|reference| match &reference.usage {
            ReadAs::Files { volume, .. } => Some(volume),
            _ => None,
        });
        for reference in references {
            let found = find(&reference.config_map);
            state.add(reference, found.as_deref());
            let digest = found
                .as_ref()
                .map(|found| found.digest(reading))
                .unwrap_or_default();
            state
                .digests
                .config_maps
                .push((base_name(&reference.config_map).into(), digest));
            let is_new =
                |found: &Arc<ConfigMap>| !state.config_maps.iter().any(|it| Arc::ptr_eq(it, found));
            state.config_maps.extend(found.filter(is_new));
        }
        state.digests.config_maps.sort_unstable();
        state
            .digests
            .config_maps
            .dedup_by(|one, other| one.0 == other.0);
        // What the template says itself outranks any ConfigMap.
        state.settings = template.settings.clone();
        state.from_config_maps = state.from_config_maps.without(&state.settings);
        state.digests.settings = state.sum(template.settings_digest);
        state.digests.template = Some(Digest::of_set([
            template.settings_digest,
            template.references_digest(),
        ]));
        state
    }

    /// All but the files' settings.
    fn merged(&self) -> Settings {
        let mut merged = self.settings.clone();
        merged.fill_from(self.from_config_maps.clone());
        merged
    }

    fn entries_of_all(&self) -> impl Iterator<Item = (&SettingRef, &Value)> {
        let files = self.files.values().flat_map(|file| file.settings.iter());
        self.settings
            .iter()
            .chain(self.from_config_maps.iter())
            .chain(files)
    }

    fn sum(&self, of_template: Digest) -> Digest {
        if self.digests.reading != Reading::V1 || self.digests.config_maps.is_empty() {
            let files = self.files.values().map(|file| file.digest());
            return Digest::of_set(
                files.chain([of_template, self.from_config_maps.additive_digest()]),
            );
        }
        let mut all = self.merged();
        self.files
            .values()
            .for_each(|file| all.fill_from(file.settings.clone()));
        all.digest()
    }

    /// The state as it would be with these changes made, for asking about a manifest that nobody has written.
    pub fn supposing(&self, changes: &[Change]) -> Self {
        let Self {
            files,
            digests,
            containers,
            template,
            config_maps,
            ..
        } = self;
        let (template, config_maps) = (template.clone(), config_maps.clone());
        let mut state = Self {
            settings: self.merged(),
            from_config_maps: Settings::default(),
            files: files.clone(),
            digests: digests.clone(),
            containers: containers.clone(),
            template,
            config_maps,
            as_first_read: OnceLock::new(),
        };
        for change in changes {
            if let Some(file) = change
                .setting
                .split(':')
                .next()
                .and_then(|name| state.files.remove(name))
            {
                state.settings.fill_from(file.settings.clone());
            }
            let container = state.settings.suppose(change);
            let is_retagged =
                |name: &Text| change.setting == "image" && container.as_ref() == Some(name);
            for (_, image) in state
                .containers
                .iter_mut()
                .filter(|(name, _)| is_retagged(name))
            {
                *image = change.to.clone().unwrap_or_default();
            }
        }
        state.digests.settings = state.sum(state.settings.additive_digest());
        let as_first_read = Self {
            settings: state.settings.clone(),
            files: state.files.clone(),
            containers: state.containers.clone(),
            digests: Fingerprint {
                reading: Reading::V1,
                ..state.digests.clone()
            },
            ..Self::default()
        };
        state.as_first_read = Arc::new(as_first_read).into();
        state
    }

    /// A ConfigMap as a workload of its own.
    pub fn of_config_map(config_map: &Arc<ConfigMap>) -> Self {
        Self::of_files(config_map, Reading::CURRENT)
    }

    fn of_files(config_map: &Arc<ConfigMap>, reading: Reading) -> Self {
        let files = config_map
            .keys()
            .filter_map(|key| config_map.file(key, reading));
        Self {
            files: files
                .map(|file| (file.name.clone(), file.clone()))
                .collect(),
            digests: Fingerprint {
                settings: config_map.digest(reading),
                reading,
                ..Fingerprint::default()
            },
            config_maps: vec![config_map.clone()],
            ..Self::default()
        }
    }

    /// The same objects under the rules of `reading`, for comparing with a record that was made under them.
    pub fn as_read(&self, reading: Reading) -> &Self {
        if reading == Reading::V1 && self.digests.reading != reading {
            self.as_first_read()
        } else {
            self
        }
    }

    pub(super) fn as_first_read(&self) -> &Arc<Self> {
        self.as_first_read.get_or_init(|| {
            Arc::new(match (&self.template, self.config_maps.first()) {
                (Some(template), _) => {
                    let template = Arc::new(template.as_read(Reading::V1));
                    Self::resolve(&template, |name| self.config_map(name).cloned())
                }
                (None, Some(config_map)) => Self::of_files(config_map, Reading::V1),
                (None, None) => Self::default(),
            })
        })
    }

    /// By its name, or by that of the generation that it stands in for.
    pub fn config_map(&self, name: &str) -> Option<&Arc<ConfigMap>> {
        let named = self.config_maps.iter().find(|it| it.meta.name == name);
        named.or_else(|| {
            self.config_maps
                .iter()
                .find(|it| base_name(&it.meta.name) == base_name(name))
        })
    }

    /// Whether it has the settings that a record's digests were made of.
    pub fn is(&self, stored: &Fingerprint) -> bool {
        self.digest() == stored.settings || self.as_read(stored.reading).digest() == stored.settings
    }

    /// Whether the workload's own part is as a record's digests have it, whatever its ConfigMaps say.
    pub fn has_template_of(&self, stored: &Fingerprint) -> bool {
        self.as_read(stored.reading).digests.template == stored.template
    }

    /// Whether it is known to differ from those settings in order or spelling.
    pub fn is_respelt(&self, stored: &Fingerprint) -> bool {
        stored
            .spelling
            .is_some_and(|spelling| spelling != self.spelling())
    }

    pub fn spelling(&self) -> Digest {
        let order = self.template.iter().map(|template| template.order);
        Digest::of_set(
            self.files
                .values()
                .map(|file| file.spelling())
                .chain(order)
                .chain([self.merged().spelling()]),
        )
    }

    /// All of its digests, for a record.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint {
            spelling: Some(self.spelling()),
            ..self.digests.clone()
        }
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
            ReadAs::Variable {
                container,
                name,
                key,
            } => match config_map.variable(key) {
                // A secret stays one under a variable with an innocent name.
                Some(text)
                    if self.digests.reading.is_secret(&format!("env.{key}"), text)
                        && !text.starts_with('-') =>
                {
                    self.put(
                        Some(container),
                        &format!("env.{name}"),
                        Value::secret(text),
                        &source,
                    );
                }
                Some(text) => self.put_variable(container, name, text, &source),
                None if reference.optional => {}
                None => self.put(
                    Some(container),
                    &format!("env.{name}"),
                    Value::public(MISSING_KEY),
                    &source,
                ),
            },
            ReadAs::Variables { container, prefix } if prefix.is_empty() => {
                for (setting, value) in config_map.variables(self.digests.reading) {
                    self.put(Some(container), setting, value.clone(), &source);
                }
            }
            ReadAs::Variables { container, prefix } => {
                for (key, text) in config_map
                    .keys()
                    .filter_map(|key| Some((key, config_map.variable(key)?)))
                {
                    self.put_variable(container, &format!("{prefix}{key}"), text, &source);
                }
            }
            ReadAs::Files {
                volume,
                keys,
                sub_path,
            } => {
                let keys = if keys.is_empty() {
                    config_map.keys().collect()
                } else {
                    keys.iter().collect::<Vec<_>>()
                };
                for key in keys {
                    match config_map.file(key, self.digests.reading) {
                        Some(file) => self.put_file(volume, file),
                        None if reference.optional || *sub_path => {}
                        None => self.put(
                            None,
                            &format!("config.{key}"),
                            Value::public(MISSING_KEY),
                            &source,
                        ),
                    }
                }
            }
        }
    }

    fn put(&mut self, container: Option<&Text>, setting: &str, mut value: Value, source: &Text) {
        value.config_map = Some(source.clone());
        self.from_config_maps.insert(container, setting, value);
    }

    fn put_variable(&mut self, container: &Text, name: &str, text: &str, source: &Text) {
        for (setting, value) in Settings::of_variable(name, text, self.digests.reading) {
            self.put(Some(container), &setting, value, source);
        }
    }

    fn put_file(&mut self, volume: &Text, file: &Arc<File>) {
        let is_taken = self
            .files
            .get(&file.name)
            .is_some_and(|other| other.source != file.source);
        let file = if is_taken {
            Arc::new(file.within(volume))
        } else {
            file.clone()
        };
        self.files.insert(file.name.clone(), file);
    }

    pub fn digest(&self) -> Digest {
        self.digests.settings
    }

    pub fn images(&self) -> impl Iterator<Item = &Text> {
        self.containers
            .iter()
            .map(|(_, image)| image)
            .filter(|image| !image.is_empty())
    }

    pub fn has_container(&self, name: &str) -> bool {
        self.containers
            .iter()
            .any(|(container, _)| container == name)
    }

    fn starting_with<'a>(
        &'a self,
        prefix: &Text,
    ) -> impl Iterator<Item = (&'a SettingRef, &'a Value)> + use<'a> {
        let file = prefix
            .split(':')
            .next()
            .and_then(|name| self.files.get(name));
        let own = self
            .settings
            .starting_with(prefix)
            .chain(self.from_config_maps.starting_with(prefix));
        own.chain(
            file.map(|file| file.starting_with(prefix))
                .into_iter()
                .flatten(),
        )
    }

    fn entries<'a>(
        &'a self,
        setting: &'a Text,
        container: Option<&'a Text>,
    ) -> impl Iterator<Item = &'a Value> {
        let is_it = move |(key, _): &(&SettingRef, &Value)| key.setting == *setting;
        let file = setting
            .split(':')
            .next()
            .and_then(|name| self.files.get(name));
        let own = [&self.settings, &self.from_config_maps]
            .into_iter()
            .flat_map(move |it| it.starting_with(setting).take_while(is_it));
        own.chain(
            file.into_iter()
                .flat_map(move |it| it.starting_with(setting).take_while(is_it)),
        )
        .filter(move |(key, _)| {
            container.is_none() || key.container.is_none() || key.container.as_ref() == container
        })
        .map(|(_, value)| value)
    }

    /// What its programs are told: each variable, argument and value in a file.
    pub fn told(&self) -> impl Iterator<Item = (&Text, &str)> {
        self.entries_of_all()
            .filter(|(key, _)| path::is_told(&key.setting))
            .map(|(key, value)| (&key.setting, value.text.as_str()))
    }

    /// The setting's value in `container`, or with none named, in every container that has it.
    pub fn values<'a>(
        &'a self,
        setting: &'a Text,
        container: Option<&'a Text>,
    ) -> impl Iterator<Item = &'a str> {
        self.entries(setting, container)
            .map(|value| value.text.as_str())
    }

    /// As [`State::values`], for what `change` is about, and with how each is written. A list gives only that value.
    pub fn values_for<'a>(
        &'a self,
        change: &'a Change,
        container: Option<&'a Text>,
    ) -> impl Iterator<Item = (&'a str, Option<Text>)> {
        self.entries(&change.setting, container)
            .filter_map(|value| {
                let wanted = change.item().or(change.to.as_ref());
                match value
                    .items()
                    .iter()
                    .enumerate()
                    .find(|(_, item)| Some(*item) == wanted)
                {
                    Some((position, item)) => Some((item.as_str(), value.written_at(position))),
                    None => (!change.item).then(|| (value.text.as_str(), value.written.clone())),
                }
            })
    }

    /// The value of the setting that `change` is about.
    pub fn value_of<'a>(&'a self, change: &'a Change) -> Option<&'a str> {
        self.values_for(change, change.container.as_ref())
            .next()
            .map(|(value, _)| value)
    }

    /// Whether a ConfigMap or a key that the pods cannot start without is missing.
    pub fn lacks_config(&self) -> bool {
        self.from_config_maps
            .iter()
            .any(|(key, value)| value.text == MISSING_KEY || is_missing_config_map(&key.setting))
    }

    /// Whether any of the settings that it gets from this ConfigMap is a secret.
    pub fn has_secret_from(&self, config_map: &Text) -> bool {
        let variables = self
            .from_config_maps
            .iter()
            .filter(|(_, value)| value.config_map.as_ref() == Some(config_map));
        let files = self
            .files
            .values()
            .filter(|file| file.source == *config_map);
        variables
            .chain(files.flat_map(|file| file.settings.iter()))
            .any(|(_, value)| value.is_secret())
    }

    pub fn reads(&self, config_map: &Text) -> bool {
        self.digests
            .config_maps
            .iter()
            .any(|(name, _)| name == config_map)
    }

    /// How long the probes let a container take to start.
    pub fn startup_allowance(&self) -> jiff::SignedDuration {
        let most = |setting: &str| {
            self.values(&setting.into(), None)
                .filter_map(|it| it.parse::<i32>().ok())
                .max()
                .map_or(0, i64::from)
        };
        let delays =
            most("startupProbe.initialDelaySeconds") + most("readinessProbe.initialDelaySeconds");
        jiff::SignedDuration::from_secs(
            delays + most("startupProbe.periodSeconds") * most("startupProbe.failureThreshold"),
        )
    }

    pub fn has_within(&self, parent: &Text) -> bool {
        self.starting_with(parent)
            .any(|(key, _)| path::is_within(&key.setting, parent))
    }

    /// In the order of the settings' names. The changes of one file alone are that file's own, shared list.
    pub fn changes_to(&self, after: &Self) -> Arc<[Change]> {
        let is_edited = |file: &&Arc<File>| {
            self.files
                .get(&file.name)
                .is_none_or(|old| !Arc::ptr_eq(old, file))
        };
        let edited = after
            .files
            .values()
            .filter(is_edited)
            .map(|file| file.changes_from(self.files.get(&file.name)));
        let removed = self
            .files
            .values()
            .filter(|file| !after.files.contains_key(&file.name));
        let files: Vec<_> = edited
            .chain(removed.map(|file| file.removal()))
            .filter(|it| !it.is_empty())
            .collect();
        let mut changes = self.own_changes_to(after);
        if let ([], [only]) = (changes.as_slice(), files.as_slice()) {
            return self.hide_secret_keys(after, only.clone());
        }
        changes.extend(files.iter().flat_map(|file| file.iter().cloned()));
        changes.sort_by(|one, other| one.setting.cmp(&other.setting));
        self.hide_secret_keys(after, changes.into())
    }

    fn own_changes_to(&self, after: &Self) -> Vec<Change> {
        if self.settings.is_shared_with(&after.settings) {
            return self.from_config_maps.changes_to(&after.from_config_maps);
        }
        let mut changes = self.merged().changes_to(&after.merged());
        // The server keeps the pull policy that it chose for the old tag, which may not be the new tag's default.
        let retagged: Vec<_> = changes
            .iter()
            .filter(|c| c.setting == "image")
            .map(|c| c.container.clone())
            .collect();
        let is_leftover = |change: &Change| {
            let policy = |state: &Self, set: &Option<Text>| {
                let image = state
                    .values(&"image".into(), change.container.as_ref())
                    .next()
                    .map(crate::settings::defaults::pull_policy);
                set.clone().or(image.map(Text::from))
            };
            policy(self, &change.from) == policy(after, &change.to)
        };
        changes.retain(|c| {
            !(c.setting == "imagePullPolicy" && retagged.contains(&c.container) && is_leftover(c))
        });
        changes
    }
}
