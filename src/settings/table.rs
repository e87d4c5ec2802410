//! Settings by name and container, and their digests.

use std::{collections::BTreeMap, sync::Arc};

use super::{Entry, entry::shortened};
use crate::{
    api::{Change, Digest, Digester, SettingRef, Text},
    model::{Field, Path, Value},
};

const LONGEST_NAME: usize = 300;

type Table = BTreeMap<SettingRef, Entry>;

/// A copy shares its entries until it is written to. Many are empty, and those allocate nothing.
#[derive(Clone, Debug, Default)]
pub struct Settings(Option<Arc<Table>>);

impl PartialEq for Settings {
    fn eq(&self, other: &Self) -> bool {
        self.is_shared_with(other) || self.table() == other.table()
    }
}

impl Settings {
    fn table(&self) -> &Table {
        static EMPTY: Table = Table::new();
        self.0.as_deref().unwrap_or(&EMPTY)
    }

    fn table_mut(&mut self) -> &mut Table {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    pub fn insert(&mut self, container: Option<&Text>, setting: impl Into<Path>, entry: Entry) {
        let mut setting = setting.into();
        if setting.as_str().len() > LONGEST_NAME {
            setting = shortened(setting.as_str(), LONGEST_NAME).into();
        }
        let container = container.cloned();
        self.table_mut()
            .insert(SettingRef { setting, container }, entry);
    }

    /// In the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (&SettingRef, &Entry)> {
        self.table().iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&SettingRef, &mut Entry)> {
        self.table_mut().iter_mut()
    }

    /// The setting, in each container that has it.
    pub fn named<'a>(
        &'a self,
        setting: &Path,
    ) -> impl Iterator<Item = (&'a SettingRef, &'a Entry)> + use<'a> {
        let setting = setting.clone();
        self.starting_at(&setting)
            .take_while(move |(key, _)| key.setting == setting)
    }

    /// Whether it has the setting, or one below it.
    pub fn has_within(&self, parent: &Path) -> bool {
        self.starting_at(parent)
            .take_while(|(key, _)| key.setting.as_str().starts_with(parent.as_str()))
            .any(|(key, _)| key.setting.is_within(parent))
    }

    fn starting_at<'a>(
        &'a self,
        setting: &Path,
    ) -> impl Iterator<Item = (&'a SettingRef, &'a Entry)> + use<'a> {
        self.table().range(
            SettingRef {
                setting: setting.clone(),
                container: None,
            }..,
        )
    }

    /// Makes the change, and says in which container. One that a person wrote may name none.
    pub fn suppose(&mut self, change: &Change) -> Option<Text> {
        let in_container = self
            .named(&change.setting)
            .find(|(key, _)| key.container == change.container);
        let found = in_container.or_else(|| self.named(&change.setting).next());
        let key = found.map_or_else(|| change.setting_ref(), |(key, _)| key.clone());
        let changed = if change.item {
            Some(with_item(found.map(|(_, list)| list), change))
        } else {
            change.to.clone().map(Entry::from)
        };
        let settings = self.table_mut();
        if let Some(mut entry) = changed {
            entry.config_map.clone_from(&change.config_map);
            entry.written.clone_from(&change.written);
            settings.insert(key.clone(), entry);
        } else {
            settings.remove(&key);
        }
        key.container
    }

    /// Takes those of `other`'s settings that it does not have.
    pub fn fill_from(&mut self, other: Self) {
        for (key, entry) in other.0.into_iter().flat_map(Arc::unwrap_or_clone) {
            self.table_mut().entry(key).or_insert(entry);
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&SettingRef) -> bool) {
        if !self.table().keys().all(&is_kept) {
            self.table_mut().retain(|key, _| is_kept(key));
        }
    }

    pub fn contains(&self, key: &SettingRef) -> bool {
        self.table().contains_key(key)
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.table(), other.table())
    }

    pub fn digest(&self) -> Digest {
        digest_of(self.iter())
    }

    /// Each variable counts by itself, so that a template's digest and its ConfigMaps' add up to that of the whole.
    pub fn additive_digest(&self) -> Digest {
        let is_variable = |(key, _): &(&SettingRef, &Entry)| key.setting.field() == Field::Variable;
        let variables = self
            .iter()
            .filter(is_variable)
            .map(|variable| digest_of([variable]));
        let mut others = self
            .iter()
            .filter(|setting| !is_variable(setting))
            .peekable();
        let together = others.peek().is_some().then(|| digest_of(others));
        Digest::of_set(variables.chain(together))
    }

    /// Of how the values are written, which [`Settings::digest`] leaves out.
    pub fn spelling(&self) -> Digest {
        let mut digest = Digester::default();
        for (_, entry) in self.iter().filter(|(key, _)| !key.setting.is_quantity()) {
            for item in entry.items() {
                digest.add(item.text());
            }
            if let Some(written) = &entry.written {
                digest.add(written);
            }
        }
        digest.finish()
    }
}

/// The list once it has gained or lost the item that `change` is about.
fn with_item(list: Option<&Entry>, change: &Change) -> Entry {
    let items = list.map_or(&[][..], Entry::items);
    let kept = items.iter().filter(|item| Some(*item) != change.item());
    let items: Vec<&str> = kept.chain(&change.to).map(Value::text).collect();
    Entry::public(&items.join(" ")).listing(items)
}

fn digest_of<'a>(settings: impl IntoIterator<Item = (&'a SettingRef, &'a Entry)>) -> Digest {
    let mut digest = Digester::default();
    for (SettingRef { setting, container }, entry) in settings {
        digest.add(setting.as_str());
        digest.add(container.as_deref().unwrap_or_default());
        digest.add(&*entry.value.canonical(setting));
    }
    digest.finish()
}
