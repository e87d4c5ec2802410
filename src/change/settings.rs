//! Named values. Every value enters through [`Value::new`], which is where secrets stop.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Amount, arguments,
    secret::{self, REDACTED},
};
use crate::api::{Change, Digest, Digester, SettingRef, Text};

const LONGEST_VALUE: usize = 200;
const LONGEST_NAME: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub text: Text,
    pub config_map: Option<Text>,
    /// Tells one secret from another. It is never stored, shown or made part of a digest.
    hidden: Option<Digest>,
}

impl Value {
    pub fn new(setting: &str, text: &str) -> Self {
        let text = text.trim_end_matches(['\r', '\n']);
        if secret::is_secret(setting, text) { Self::secret(text) } else { Self::public(text) }
    }

    pub fn secret(text: &str) -> Self {
        Self { text: REDACTED.into(), config_map: None, hidden: Some(Digest::of([text])) }
    }

    /// For what cannot be a secret: an image, or the name of a Secret.
    pub fn public(text: &str) -> Self {
        Self { text: shortened(text, LONGEST_VALUE), config_map: None, hidden: None }
    }
}

/// Long text keeps its start and a digest, so that it still equals only itself.
fn shortened(text: &str, most: usize) -> Text {
    if text.len() <= most {
        return text.into();
    }
    smol_str::format_smolstr!("{}… ({})", &text[..text.floor_char_boundary(most - 40)], Digest::of([text]))
}

/// Whether two values of a setting mean the same. A secret matches nothing.
pub fn same_value(setting: &str, one: Option<&str>, other: Option<&str>) -> bool {
    match (one, other) {
        (Some(REDACTED), _) => false,
        (Some(one), Some(other)) if one != other => {
            Amount::of(setting, one).is_some_and(|amount| Some(amount) == Amount::of(setting, other))
        }
        _ => one == other,
    }
}

/// A copy shares its values until it is written to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings(Arc<BTreeMap<SettingRef, Value>>);

impl Settings {
    pub fn insert(&mut self, container: Option<&Text>, setting: &str, value: Value) {
        Arc::make_mut(&mut self.0)
            .insert(SettingRef { setting: shortened(setting, LONGEST_NAME), container: container.cloned() }, value);
    }

    pub fn set(&mut self, container: Option<&Text>, setting: &str, text: &str) {
        self.insert(container, setting, Value::new(setting, text));
    }

    /// One setting for a variable, or one for each flag in the likes of `JAVA_OPTS`.
    pub fn of_variable(name: &str, text: &str) -> Vec<(Text, Value)> {
        let entry = |setting: Text, text: &str| {
            let value = Value::new(&setting, text);
            (setting, value)
        };
        let Some(words) = arguments::options_in(name, text) else {
            return vec![entry(smol_str::format_smolstr!("env.{name}"), text)];
        };
        let named =
            |flag: &str| smol_str::format_smolstr!("env.{name}{}{flag}", if flag.is_empty() { "" } else { ":" });
        let flags = arguments::by_flag(words.iter().map(String::as_str), name.contains("MYSQL"));
        flags.into_iter().map(|(flag, text)| entry(named(flag), &text)).collect()
    }

    pub fn remove_within(&mut self, parent: &str) {
        Arc::make_mut(&mut self.0).retain(|key, _| !super::path::is_within(&key.setting, parent));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&SettingRef, &Value)> {
        self.0.iter()
    }

    /// Takes those of `other`'s settings that it does not have.
    pub fn fill_from(&mut self, other: Self) {
        for (key, value) in Arc::unwrap_or_clone(other.0) {
            Arc::make_mut(&mut self.0).entry(key).or_insert(value);
        }
    }

    pub fn extend(&mut self, other: &Self) {
        if self.0.is_empty() {
            return self.clone_from(other);
        }
        Arc::make_mut(&mut self.0).extend(other.0.iter().map(|(key, value)| (key.clone(), value.clone())));
    }

    /// The settings whose names start with `prefix`, in every container.
    pub fn starting_with<'a>(&'a self, prefix: &Text) -> impl Iterator<Item = (&'a SettingRef, &'a Value)> + use<'a> {
        let prefix = prefix.clone();
        let first = SettingRef { setting: prefix.clone(), container: None };
        self.0.range(first..).take_while(move |(key, _)| key.setting.starts_with(prefix.as_str()))
    }

    pub fn digest(&self) -> Digest {
        let mut digest = Digester::default();
        for (SettingRef { setting, container }, value) in self.iter() {
            digest.add(setting);
            digest.add(container.as_deref().unwrap_or_default());
            digest.add(&*Amount::canonical(setting, &value.text));
        }
        digest.finish()
    }

    /// What differs in `after`, in the order of the settings' names.
    pub fn changes_to(&self, after: &Self) -> Vec<Change> {
        let change = |key: &SettingRef, from: Option<&Value>, to: Option<&Value>| Change {
            setting: key.setting.clone(),
            container: key.container.clone(),
            from: from.map(|value| value.text.clone()),
            to: to.map(|value| value.text.clone()),
            config_map: to.or(from).and_then(|value| value.config_map.clone()),
        };
        let same = |key: &SettingRef, from: &Value, to: &Value| {
            from.hidden == to.hidden
                && (from.text == to.text || same_value(&key.setting, Some(&from.text), Some(&to.text)))
        };
        let mut changes = Vec::new();
        let mut before = self.0.iter().peekable();
        for (key, to) in after.0.iter() {
            while let Some((gone, from)) = before.next_if(|(old, _)| *old < key) {
                changes.push(change(gone, Some(from), None));
            }
            let from = before.next_if(|(old, _)| *old == key).map(|(_, from)| from);
            if !from.is_some_and(|from| same(key, from, to)) {
                changes.push(change(key, from, Some(to)));
            }
        }
        changes.extend(before.map(|(gone, from)| change(gone, Some(from), None)));
        changes
    }
}
