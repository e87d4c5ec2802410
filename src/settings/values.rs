//! Named values.

use std::{collections::BTreeMap, sync::Arc};

use smol_str::format_smolstr;

use super::{Amount, arguments};
use crate::{
    api::{Change, Digest, Digester, Reading, SettingRef, Text},
    redact::{
        REDACTED, {self},
    },
    text::first_bytes,
};

const LONGEST_VALUE: usize = 200;
const LONGEST_NAME: usize = 300;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    pub text: Text,
    pub config_map: Option<Text>,
    /// What is particular about its spelling, order or place.
    pub written: Option<Text>,
    /// The values of a list or a repeated flag, in their own order.
    items: Option<Arc<[Text]>>,
    /// Tells one secret from another. It is never stored, shown or made part of a digest.
    hidden: Option<Digest>,
}

impl Value {
    /// A line, and the same with its secrets masked.
    pub fn masked(line: &str, masked: &str) -> Self {
        if line == masked {
            return Self::public(line);
        }
        // It must still say that it is masked once it is cut short.
        let shown = shortened(masked, LONGEST_VALUE);
        let text = if redact::is_masked(&shown) {
            shown
        } else {
            format_smolstr!("{shown} {REDACTED}")
        };
        Self {
            text,
            ..Self::secret(line)
        }
    }

    pub fn secret(text: &str) -> Self {
        Self {
            text: REDACTED.into(),
            hidden: Some(Digest::of([text])),
            ..Self::default()
        }
    }

    /// For what cannot be a secret: an image, or the name of a Secret.
    pub fn public(text: &str) -> Self {
        Self {
            text: shortened(text, LONGEST_VALUE),
            ..Self::default()
        }
    }

    pub fn is_secret(&self) -> bool {
        self.hidden.is_some()
    }

    /// Makes it a list of these values.
    pub fn listing<'a>(self, items: impl IntoIterator<Item = &'a str>) -> Self {
        let items = (!self.is_secret()).then(|| {
            items
                .into_iter()
                .map(|it| shortened(it, LONGEST_VALUE))
                .collect()
        });
        Self { items, ..self }
    }

    /// Adds to what is known of how it is written.
    pub fn written(self, how: &str) -> Self {
        let written = match &self.written {
            _ if self.is_secret() || how.is_empty() => return self,
            Some(known) => shortened(&format!("{known}, {how}"), LONGEST_VALUE),
            None => shortened(how, LONGEST_VALUE),
        };
        Self {
            written: Some(written),
            ..self
        }
    }

    pub fn written_if(self, is_so: bool, how: &str) -> Self {
        if is_so { self.written(how) } else { self }
    }

    /// A list's values, or the one value.
    pub fn items(&self) -> &[Text] {
        self.items
            .as_deref()
            .unwrap_or(std::slice::from_ref(&self.text))
    }

    /// How the value at this position of [`Value::items`] is written. One at the end has no place to speak of.
    pub fn written_at(&self, position: usize) -> Option<Text> {
        let place = self
            .items()
            .get(position + 1)
            .map(|next| format_smolstr!("before {next}"));
        place.or_else(|| self.written.clone())
    }

    fn is_same(&self, setting: &str, other: &Self) -> bool {
        self.hidden == other.hidden
            && (self.text == other.text || same_value(setting, Some(&self.text), Some(&other.text)))
    }
}

/// Long text keeps its start and a digest, so that it still equals only itself.
fn shortened(text: &str, most: usize) -> Text {
    if text.len() <= most {
        return text.into();
    }
    format_smolstr!("{}… ({})", first_bytes(text, most - 40), Digest::of([text]))
}

/// Whether two values of a setting mean the same. A secret matches nothing.
pub fn same_value(setting: &str, one: Option<&str>, other: Option<&str>) -> bool {
    match (one, other) {
        (Some(one), _) if redact::is_masked(one) => false,
        (Some(one), Some(other)) if one != other => Amount::of(setting, one)
            .is_some_and(|amount| Some(amount) == Amount::of(setting, other)),
        _ => one == other,
    }
}

/// A copy shares its values until it is written to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings(Arc<BTreeMap<SettingRef, Value>>);

impl Settings {
    pub fn insert(&mut self, container: Option<&Text>, setting: &str, value: Value) {
        Arc::make_mut(&mut self.0).insert(
            SettingRef {
                setting: shortened(setting, LONGEST_NAME),
                container: container.cloned(),
            },
            value,
        );
    }

    /// One setting for a variable, or one for each flag in the likes of `JAVA_OPTS`.
    pub fn of_variable(name: &str, text: &str, reading: Reading) -> Vec<(Text, Value)> {
        let Some(words) = arguments::options_in(name, text) else {
            let setting = format_smolstr!("env.{name}");
            let value = reading.value(&setting, text);
            return vec![(setting, value)];
        };
        let flags = arguments::by_flag(
            words.iter().map(String::as_str),
            name.contains("MYSQL"),
            reading.holds_secret(),
        );
        let secrets = reading.secrets_in(text);
        let entry = |(flag, given): (&str, arguments::Flag<'_>)| {
            let setting =
                format_smolstr!("env.{name}{}{flag}", if flag.is_empty() { "" } else { ":" });
            let value = Value::of_flag(&setting, &given, &secrets, reading);
            (setting, value)
        };
        flags.into_iter().map(entry).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&SettingRef, &Value)> {
        self.0.iter()
    }

    /// Makes the change, and says in which container. One that a person wrote may name none.
    pub fn suppose(&mut self, change: &Change) -> Option<Text> {
        let same = || {
            self.starting_with(&change.setting)
                .filter(|(key, _)| key.setting == change.setting)
        };
        let found = same()
            .find(|(key, _)| key.container == change.container)
            .or_else(|| same().next());
        let (key, old) = found
            .map(|(key, value)| (key.clone(), value.clone()))
            .unzip();
        let key = key.unwrap_or(SettingRef {
            setting: change.setting.clone(),
            container: change.container.clone(),
        });
        let value = if change.item {
            let kept = old
                .iter()
                .flat_map(Value::items)
                .filter(|it| Some(*it) != change.item());
            let items: Vec<&str> = kept.chain(&change.to).map(Text::as_str).collect();
            Some(Value::public(&items.join(" ")).listing(items))
        } else {
            change.to.as_deref().map(Value::public)
        };
        let container = key.container.clone();
        let settings = Arc::make_mut(&mut self.0);
        match value {
            Some(value) => settings.insert(
                key,
                Value {
                    config_map: change.config_map.clone(),
                    written: change.written.clone(),
                    ..value
                },
            ),
            None => settings.remove(&key),
        };
        container
    }

    /// Rewrites the values that `is_wanted` picks.
    pub fn revise(
        &mut self,
        is_wanted: impl Fn(&SettingRef) -> bool,
        revised: impl Fn(Value) -> Value,
    ) {
        for (_, value) in Arc::make_mut(&mut self.0)
            .iter_mut()
            .filter(|(key, _)| is_wanted(key))
        {
            *value = revised(std::mem::take(value));
        }
    }

    /// Takes those of `other`'s settings that it does not have.
    pub fn fill_from(&mut self, other: Self) {
        for (key, value) in Arc::unwrap_or_clone(other.0) {
            Arc::make_mut(&mut self.0).entry(key).or_insert(value);
        }
    }

    /// The settings whose names start with `prefix`, in every container.
    pub fn starting_with<'a>(
        &'a self,
        prefix: &Text,
    ) -> impl Iterator<Item = (&'a SettingRef, &'a Value)> + use<'a> {
        let prefix = prefix.clone();
        let first = SettingRef {
            setting: prefix.clone(),
            container: None,
        };
        self.0
            .range(first..)
            .take_while(move |(key, _)| key.setting.starts_with(prefix.as_str()))
    }

    pub fn digest(&self) -> Digest {
        digest_of(self.iter())
    }

    /// Each variable counts by itself, so that a template's digest and its ConfigMaps' add up to that of the whole.
    pub fn additive_digest(&self) -> Digest {
        let is_variable = |(key, _): &(&SettingRef, &Value)| key.setting.starts_with("env.");
        let mut others = self.iter().filter(|it| !is_variable(it)).peekable();
        let together = others.peek().is_some().then(|| digest_of(others));
        Digest::of_set(
            self.iter()
                .filter(is_variable)
                .map(|it| digest_of([it].into_iter()))
                .chain(together),
        )
    }

    /// Drops the settings that `other` has.
    pub fn without(mut self, other: &Self) -> Self {
        if !self.0.is_empty() {
            Arc::make_mut(&mut self.0).retain(|key, _| !other.0.contains_key(key));
        }
        self
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Of how the values are written, which [`Settings::digest`] leaves out.
    pub fn spelling(&self) -> Digest {
        let mut digest = Digester::default();
        for (_, value) in self
            .iter()
            .filter(|(key, _)| !Amount::is_quantity(&key.setting))
        {
            value
                .items()
                .iter()
                .chain(&value.written)
                .for_each(|text| digest.add(text));
        }
        digest.finish()
    }

    /// What differs in `after`, in the order of the settings' names.
    pub fn changes_to(&self, after: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        if self.is_shared_with(after) {
            return changes;
        }
        let mut before = self.0.iter().peekable();
        for (key, to) in after.0.iter() {
            while let Some((gone, from)) = before.next_if(|(old, _)| *old < key) {
                compare(gone, Some(from), None, &mut changes);
            }
            compare(
                key,
                before.next_if(|(old, _)| *old == key).map(|(_, from)| from),
                Some(to),
                &mut changes,
            );
        }
        for (gone, from) in before {
            compare(gone, Some(from), None, &mut changes);
        }
        changes
    }
}

fn digest_of<'a>(entries: impl Iterator<Item = (&'a SettingRef, &'a Value)>) -> Digest {
    let mut digest = Digester::default();
    for (SettingRef { setting, container }, value) in entries {
        digest.add(setting);
        digest.add(container.as_deref().unwrap_or_default());
        digest.add(&*Amount::canonical(setting, &value.text));
    }
    digest.finish()
}

impl Value {
    pub fn of_flag(
        setting: &str,
        flag: &arguments::Flag<'_>,
        secrets: &[&str],
        reading: Reading,
    ) -> Self {
        let text = flag.text();
        let value = if secrets.iter().any(|it| text.contains(it)) {
            Self::secret(&text)
        } else {
            reading.value(setting, &text)
        };
        let value = value.written(&flag.written());
        if flag.is_repeated() && reading != Reading::V1 {
            value.listing(flag.values.iter().copied())
        } else {
            value
        }
    }
}

/// Adds how one setting differs: as a whole, or for a list, by each value that it gains or loses.
fn compare(key: &SettingRef, from: Option<&Value>, to: Option<&Value>, changes: &mut Vec<Change>) {
    if from
        .zip(to)
        .is_some_and(|(from, to)| from.is_same(&key.setting, to))
    {
        return;
    }
    let whole = Change {
        setting: key.setting.clone(),
        container: key.container.clone(),
        from: from.map(|value| value.text.clone()),
        to: to.map(|value| value.text.clone()),
        config_map: to.or(from).and_then(|value| value.config_map.clone()),
        item: false,
        written: to.and_then(|value| value.written.clone()),
        respelt: from
            .zip(to)
            .is_some_and(|(from, to)| from.written != to.written),
    };
    let sides = || from.into_iter().chain(to);
    let count = changes.len();
    if sides().any(|value| value.items.is_some()) && !sides().any(Value::is_secret) {
        let [old, new] = [from, to].map(|value| value.map_or(&[][..], Value::items));
        let [in_old, in_new] =
            [old, new].map(|items| items.iter().collect::<foldhash::HashSet<_>>());
        let item = Change {
            from: None,
            to: None,
            item: true,
            written: None,
            respelt: false,
            ..whole.clone()
        };
        let lost = old.iter().filter(|it| !in_new.contains(it));
        changes.extend(lost.map(|it| Change {
            from: Some(it.clone()),
            ..item.clone()
        }));
        for (position, gained) in new
            .iter()
            .enumerate()
            .filter(|(_, it)| !in_old.contains(it))
        {
            let written = to.and_then(|list| list.written_at(position));
            changes.push(Change {
                to: Some(gained.clone()),
                written,
                ..item.clone()
            });
        }
    }
    if changes.len() == count {
        changes.push(whole);
    }
}
