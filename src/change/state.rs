//! What a workload's pods really get.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use crate::{
    api::{Change, Digest, Fingerprint, SettingRef, Text},
    model::{Field, Path, Value},
    objects::ConfigMap,
    settings::{Entry, File, Settings, Template, base_name, defaults},
};

#[derive(Debug, Default)]
pub struct State {
    /// The template's own, which stay shared with it.
    pub(super) settings: Settings,
    /// What ConfigMaps add to those, but for their files.
    pub(super) from_config_maps: Settings,
    /// These stay shared with every other workload that mounts them.
    pub(super) files: BTreeMap<Path, Arc<File>>,
    /// All but the spelling, which a review seldom needs.
    pub digests: Fingerprint,
    /// Each container's name and image.
    pub containers: Vec<(Text, Text)>,
    /// A ConfigMap that is a workload of its own has none.
    pub template: Option<Arc<Template>>,
    pub config_maps: Vec<Arc<ConfigMap>>,
    pub(super) first_release: OnceLock<Box<FirstRelease>>,
    pub(super) without_directives: OnceLock<Box<Fingerprint>>,
}

/// A state as the first release would have stored it.
#[derive(Debug, Default)]
pub(super) struct FirstRelease {
    pub digests: Fingerprint,
    /// Each container's `args` and flags.
    pub commands: Settings,
    /// The labels and annotations that it took for stamps.
    pub stamps: Vec<Path>,
}

impl State {
    pub fn digest(&self) -> Digest {
        self.digests.settings
    }

    /// The digest of the whole, from those of all but its files.
    pub(super) fn digest_with(&self, others: impl IntoIterator<Item = Digest>) -> Digest {
        let files = self.files.values().map(|file| file.digest());
        Digest::of_set(files.chain(others))
    }

    /// Of the order and the spelling of the settings, which the other digests leave out.
    pub fn spelling(&self) -> Digest {
        let files = self.files.values().map(|file| file.spelling());
        let order = self.template.iter().map(|template| template.order);
        Digest::of_set(files.chain(order).chain([self.merged().spelling()]))
    }

    /// Of that, and of all the text of its files.
    pub fn text_digest(&self) -> Digest {
        let files = self.files.values().map(|file| file.text_digest());
        Digest::of_set(files.chain([self.spelling()]))
    }

    /// All of its digests, for a record.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint {
            spelling: Some(self.spelling()),
            text: Some(self.text_digest()),
            ..self.digests.clone()
        }
    }

    /// All but the files' settings.
    pub(super) fn merged(&self) -> Settings {
        let mut merged = self.settings.clone();
        merged.fill_from(self.from_config_maps.clone());
        merged
    }

    /// The state as it would be with these changes made, for asking about a manifest that nobody has written.
    pub fn supposing(&self, changes: &[Change]) -> Self {
        let mut state = Self {
            settings: self.merged(),
            files: self.files.clone(),
            digests: self.digests.clone(),
            containers: self.containers.clone(),
            template: self.template.clone(),
            config_maps: self.config_maps.clone(),
            ..Self::default()
        };
        for change in changes {
            // A file is shared, so its settings are copied out before one is changed.
            if let Some(file) = state.files.remove(&change.setting.origin()) {
                state.settings.fill_from(file.settings.clone());
            }
            let container = state.settings.suppose(change);
            for (name, image) in &mut state.containers {
                if change.setting.is_image() && container.as_ref() == Some(name) {
                    *image = change.to.as_ref().map_or("", Value::text).into();
                }
            }
        }
        state.digests.settings = state.digest_with([state.settings.additive_digest()]);
        state
    }

    /// By its name, or by that of the generation that it stands in for.
    pub fn config_map(&self, name: &str) -> Option<&Arc<ConfigMap>> {
        let all = || self.config_maps.iter();
        all()
            .find(|config_map| config_map.meta.name == name)
            .or_else(|| {
                all().find(|config_map| base_name(&config_map.meta.name) == base_name(name))
            })
    }

    /// Whether it refers to a ConfigMap of this base name.
    pub fn reads(&self, config_map: &Text) -> bool {
        self.digests
            .config_maps
            .iter()
            .any(|(name, _)| name == config_map)
    }

    pub fn images(&self) -> impl Iterator<Item = &Text> {
        let images = self.containers.iter().map(|(_, image)| image);
        images.filter(|image| !image.is_empty())
    }

    pub fn has_container(&self, name: &str) -> bool {
        self.containers
            .iter()
            .any(|(container, _)| container == name)
    }

    /// The mounted file that the setting is in.
    pub(super) fn file_of(&self, setting: &Path) -> Option<&Arc<File>> {
        match setting.field() {
            Field::File => self.files.get(&setting.origin()),
            _ => None,
        }
    }

    /// The base name of the ConfigMap that has the setting's file.
    pub fn source_of_file(&self, setting: &Path) -> Option<&Text> {
        self.file_of(setting).map(|file| &file.source)
    }

    /// The setting under the name that its file has here, if the file that it names is gone and another has it.
    pub fn in_renamed_file(&self, setting: &Path) -> Option<Path> {
        if setting.within_file().is_none() || self.file_of(setting).is_some() {
            return None;
        }
        let mut candidates = self.files.keys().filter_map(|file| setting.moved_to(file));
        candidates.find(|moved| self.entries(moved, None).next().is_some())
    }

    /// Whether one of its files has the same settings in `after`, in another order or spelling.
    pub fn has_file_respelt_in(&self, after: &Self) -> bool {
        self.files.iter().any(|(name, old)| {
            let new = after.files.get(name).filter(|new| !Arc::ptr_eq(old, new));
            new.is_some_and(|new| old.digest() == new.digest() && old.spelling() != new.spelling())
        })
    }

    /// The places in which the setting may be.
    fn tables_for<'a>(&'a self, setting: &Path) -> impl Iterator<Item = &'a Settings> + use<'a> {
        let of_file = self.file_of(setting).map(|file| file.settings_for(setting));
        [&self.settings, &self.from_config_maps]
            .into_iter()
            .chain(of_file)
    }

    pub(super) fn entries<'a>(
        &'a self,
        setting: &'a Path,
        container: Option<&'a Text>,
    ) -> impl Iterator<Item = &'a Entry> {
        self.tables_for(setting)
            .flat_map(move |table| entries_in(table, setting, container))
    }

    /// The setting's value in `container`, or with none named, in every container that has it.
    pub fn values<'a>(
        &'a self,
        setting: &'a Path,
        container: Option<&'a Text>,
    ) -> impl Iterator<Item = &'a Value> {
        self.entries(setting, container).map(|entry| &entry.value)
    }

    /// As [`State::values`], for what `change` is about, and with how each is written. A list gives only that value.
    pub fn values_for<'a>(
        &'a self,
        change: &'a Change,
        container: Option<&'a Text>,
    ) -> impl Iterator<Item = (&'a Value, Option<Text>)> {
        let wanted = change.item().or(change.to.as_ref());
        self.entries(&change.setting, container)
            .filter_map(move |entry| {
                let mut items = entry.items().iter().enumerate();
                match items.find(|(_, item)| Some(*item) == wanted) {
                    Some((position, item)) => Some((item, entry.written_at(position))),
                    None if change.item => None,
                    None => Some((&entry.value, entry.written.clone())),
                }
            })
    }

    /// The value of the setting that `change` is about.
    pub fn value_of<'a>(&'a self, change: &'a Change) -> Option<&'a Value> {
        let (value, _) = self.values_for(change, change.container.as_ref()).next()?;
        Some(value)
    }

    /// Whether it has the setting, or one below it.
    pub fn has_within(&self, parent: &Path) -> bool {
        self.tables_for(parent)
            .any(|table| table.has_within(parent))
    }

    /// What its programs are told: each variable, argument and value in a file.
    pub fn program_settings(&self) -> impl Iterator<Item = (&Path, &Value)> {
        let files = self.files.values().map(|file| &file.settings);
        [&self.settings, &self.from_config_maps]
            .into_iter()
            .chain(files)
            .flat_map(Settings::iter)
            .filter(|(key, _)| key.setting.field().is_read_by_program())
            .map(|(key, entry)| (&key.setting, &entry.value))
    }

    /// Whether a ConfigMap or a key that the pods cannot start without is missing.
    pub fn lacks_config(&self) -> bool {
        self.from_config_maps.iter().any(|(key, entry)| {
            entry.value == Value::Missing || key.setting.field() == Field::MissingConfigMap
        })
    }

    /// Whether any of the settings that it gets from this ConfigMap is a secret.
    pub fn has_secret_from(&self, config_map: &Text) -> bool {
        let is_from_there =
            |(_, entry): &(&SettingRef, &Entry)| entry.config_map.as_ref() == Some(config_map);
        let variables = self.from_config_maps.iter().filter(is_from_there);
        let files = self
            .files
            .values()
            .filter(|file| file.source == *config_map);
        variables
            .chain(files.flat_map(|file| file.settings.iter()))
            .any(|(_, entry)| entry.is_secret())
    }

    /// In the order of the settings' names. The changes of one file alone are that file's own, shared list.
    pub fn changes_to(&self, after: &Self) -> Arc<[Change]> {
        let of_files = self.file_changes_to(after);
        let mut changes = self.own_changes_to(after);
        if let ([], [only]) = (changes.as_slice(), of_files.as_slice()) {
            return self.hide_secret_keys(after, only.clone());
        }
        changes.extend(of_files.iter().flat_map(|of_file| of_file.iter().cloned()));
        changes.sort_by(|one, other| one.setting.cmp(&other.setting));
        self.hide_secret_keys(after, changes.into())
    }

    /// A list for each file that differs.
    fn file_changes_to(&self, after: &Self) -> Vec<Arc<[Change]>> {
        let mut lists = Vec::new();
        for (name, file) in &after.files {
            let old = self.files.get(name);
            if old.is_none_or(|old| !Arc::ptr_eq(old, file)) {
                lists.push(file.changes_from(old));
            }
        }
        for (name, file) in &self.files {
            if !after.files.contains_key(name) {
                lists.push(file.removal());
            }
        }
        lists.retain(|changes| !changes.is_empty());
        lists
    }

    fn own_changes_to(&self, after: &Self) -> Vec<Change> {
        if self.settings.is_shared_with(&after.settings) {
            return self.from_config_maps.changes_to(&after.from_config_maps);
        }
        // Where both parts differ, a setting may only have moved from one to the other.
        let mut changes = if self.from_config_maps == after.from_config_maps {
            self.settings.changes_to(&after.settings)
        } else {
            self.merged().changes_to(&after.merged())
        };
        let new_images = changes.iter().filter(|change| change.setting.is_image());
        let retagged: Vec<_> = new_images.map(|change| change.container.clone()).collect();
        // The server keeps the pull policy that it chose for the old tag, which may not be the new tag's default.
        let is_leftover = |change: &Change| {
            let container = change.container.as_ref();
            change.setting == Path::PULL_POLICY
                && retagged.contains(&change.container)
                && self.pull_policy(container) == after.pull_policy(container)
        };
        changes.retain(|change| !is_leftover(change));
        changes
    }

    fn pull_policy(&self, container: Option<&Text>) -> Option<Text> {
        let value =
            |setting: Path| Some(Text::from(self.values(&setting, container).next()?.text()));
        value(Path::PULL_POLICY)
            .or_else(|| Some(defaults::pull_policy(&value(Path::IMAGE)?).into()))
    }
}

/// A setting of the whole pod counts for every container.
pub(super) fn entries_in<'a>(
    table: &'a Settings,
    setting: &Path,
    container: Option<&'a Text>,
) -> impl Iterator<Item = &'a Entry> + use<'a> {
    table
        .named(setting)
        .filter(move |(key, _)| key.is_in(container))
        .map(|(_, entry)| entry)
}
