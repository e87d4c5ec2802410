//! A parsed file as one setting for each value in it.

use std::borrow::Borrow;

use serde_json::Value as Json;

use super::{Entry, Settings};
use crate::{
    api::Text,
    json::{self, Nested, scalar_text},
    model::{Amount, Path, path},
    redact::{self, Label, Labels},
    text::split_before,
};

/// With a longer path than this, a file is compared by line: its paths would outgrow it.
const LONGEST_PATH: usize = 1024;
/// Older YAML parsers take these for booleans.
const BOOLEANS: [&str; 4] = ["yes", "no", "on", "off"];
/// The fields that may name the items of a list.
const NAMING: [&str; 13] = [
    "name", "id", "job_name", "alert", "record", "key", "path", "prefix", "match", "pattern",
    "route", "topic", "queue",
];
/// An Ingress's rules and certificates are named by these.
const NAMING_IN_OBJECTS: [&str; 2] = ["host", "secretName"];

pub fn settings(file: &Path, tree: &Json, text: &str) -> Option<Settings> {
    let booleans = BOOLEANS.into_iter().filter(|word| is_quoted_in(text, word));
    let quoted = booleans
        .chain(text.lines().filter_map(tellingly_quoted))
        .collect();
    let mut walk = Walk {
        path: format!("{file}:"),
        unstored: "",
        settings: Settings::default(),
        quoted,
        naming: &NAMING,
        order: Order::Ignored,
    };
    walk.flatten(tree, "", Label::default())?;
    Some(walk.settings)
}

/// Whether the order of each list is a setting of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Read,
    Ignored,
}

/// The same for the content of a Kubernetes object, whose paths begin with its own fields.
pub fn of_object(content: &Json, order: Order) -> Option<Settings> {
    // Its keys are the user's own, so they are screened as a file's are.
    const AS_FILE: &str = "config.object:";
    let mut walk = Walk {
        path: AS_FILE.into(),
        unstored: AS_FILE,
        settings: Settings::default(),
        quoted: foldhash::HashSet::default(),
        naming: &[NAMING.as_slice(), &NAMING_IN_OBJECTS].concat(),
        order,
    };
    walk.flatten(content, "", Label::default())?;
    Some(walk.settings)
}

fn is_quoted_in(text: &str, word: &str) -> bool {
    ['"', '\'']
        .iter()
        .any(|quote| text.contains(&format!("{quote}{word}{quote}")))
}

/// The line's value, if it is in quotes and some parser would read it otherwise without them.
fn tellingly_quoted(line: &str) -> Option<&str> {
    let (key, rest) = split_before(line, |c| matches!(c, '=' | ':'));
    let value = rest.strip_prefix(['=', ':'])?.trim_start();
    let quote = value.chars().next()?;
    if !matches!(quote, '"' | '\'') || key.ends_with('"') {
        return None;
    }
    let value = value.strip_prefix(quote)?.split(quote).next()?;
    let is_odd = !value.starts_with(|c: char| c.is_alphabetic() || c == '/')
        && Amount::of(&Path::default(), value).is_none();
    (rest.starts_with('=') || is_odd).then_some(value)
}

struct Walk<'a> {
    path: String,
    /// The start of the path that is no part of a setting's name.
    unstored: &'static str,
    settings: Settings,
    /// The values whose quotes may matter.
    quoted: foldhash::HashSet<&'a str>,
    naming: &'a [&'a str],
    order: Order,
}

impl Walk<'_> {
    /// `place` is where the nearest named item above stands in its list, and `label` is what a key beside this one says.
    fn flatten(&mut self, tree: &Json, place: &str, label: Label) -> Option<()> {
        let length = self.path.len();
        if length > LONGEST_PATH {
            return None;
        }
        match tree {
            Json::Object(map) if !map.is_empty() => {
                let labels = Labels::among(map.iter().filter_map(|(key, value)| match value {
                    Json::Bool(true) => Some((key.as_str(), "true")),
                    _ => Some((key.as_str(), value.as_str()?)),
                }));
                for (key, value) in map {
                    let label = if key == "args" && has_secret_in_args(tree) {
                        Label::SECRET
                    } else {
                        labels.of(key, label)
                    };
                    // A key is stored in the setting's name, so it is screened as a value is.
                    let key = if redact::holds_secret(key) {
                        redact::REDACTED
                    } else {
                        key
                    };
                    path::push_key(&mut self.path, key);
                    self.flatten(value, place, label)?;
                    self.path.truncate(length);
                }
            }
            Json::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
                let keys = self.merge_keys(items);
                self.put_order(keys.as_deref().unwrap_or_default(), Entry::public);
                for (position, item) in items.iter().enumerate() {
                    match keys.as_ref().and_then(|keys| keys.get(position)) {
                        Some(key) => path::push_item(&mut self.path, key),
                        None => path::push_item(&mut self.path, position),
                    }
                    let next = keys.as_ref().and_then(|keys| keys.get(position + 1));
                    self.flatten(
                        item,
                        &next.map_or_else(|| place.into(), |next| format!("before {next}")),
                        label,
                    )?;
                    self.path.truncate(length);
                }
            }
            Json::Array(items) => {
                let texts: Vec<Text> = items.iter().filter_map(scalar_text).collect();
                let list = self.list(&texts, label);
                if list.is_secret() {
                    self.put_order(&texts, Entry::secret);
                } else {
                    self.put_order(&texts, Entry::public);
                }
                self.put(list.written("in a list").written(place));
            }
            _ => self.put(self.scalar(tree, label).written(place)),
        }
        Some(())
    }

    fn name(&self) -> &str {
        self.path.trim_end_matches(':')
    }

    fn put(&mut self, entry: Entry) {
        let name = self.path.strip_prefix(self.unstored).unwrap_or(&self.path);
        self.settings
            .insert(None, name.trim_end_matches(':'), entry);
    }

    /// The field that names every item, each differently. A name is stored in the setting's, so none may be a secret.
    fn merge_keys<'j>(&self, items: &'j [Json]) -> Option<Vec<&'j str>> {
        self.naming.iter().find_map(|field| {
            let keys: Vec<&str> = items
                .iter()
                .map(|item| item.get(field)?.as_str())
                .collect::<Option<_>>()?;
            let setting = format!("{}[0].{field}", self.path);
            let distinct: foldhash::HashSet<_> = keys
                .iter()
                .filter(|key| !redact::is_secret(&setting, key))
                .collect();
            (distinct.len() == keys.len()).then_some(keys)
        })
    }

    fn put_order(&mut self, items: &[impl Borrow<str>], entry: fn(&str) -> Entry) {
        if self.order == Order::Read && items.len() > 1 {
            let length = self.path.len();
            path::push_item(&mut self.path, "order");
            self.put(entry(&items.join(", ")));
            self.path.truncate(length);
        }
    }

    fn list(&self, texts: &[Text], label: Label) -> Entry {
        let mut sorted = texts.to_vec();
        sorted.sort_unstable();
        let list = format!("[{}]", sorted.join(", "));
        // Screened in their own order, in which a flag comes before its value.
        let is_command = texts.iter().any(|text| text.starts_with('-'));
        let is_pair = matches!(texts, [name, value] if Label::is_secret_pair(name, value));
        if is_pair
            || texts.iter().any(|text| label.covers(text))
            || (is_command && redact::holds_secret(&texts.join(" ")))
        {
            return Entry::secret(&list);
        }
        Entry::screened(self.name(), &list).listing(texts.iter().map(Text::as_str))
    }

    fn scalar(&self, scalar: &Json, label: Label) -> Entry {
        let text = scalar_text(scalar).unwrap_or_else(|| scalar.to_string().into());
        let trimmed = text.trim_end_matches([' ', '\t']);
        if label.covers(trimmed) {
            return Entry::secret(trimmed);
        }
        Entry::screened(self.name(), trimmed)
            .written_if(trimmed != text, "with a space at its end")
            .written_if(!scalar.is_string(), "bare")
            .written_if(self.quoted.contains(trimmed), "in quotes")
    }
}

/// What a container's flag means depends on its command, as `-a` does on `redis-cli`.
fn has_secret_in_args(container: &Json) -> bool {
    let [command, args] = ["command", "args"].map(|field| {
        let words: Vec<_> = json::items(container.at(&[field]))
            .filter_map(scalar_text)
            .collect();
        words.join(" ")
    });
    let line = format!("{command} {args}");
    let mut secrets = redact::secrets_in(&line).into_iter();
    !command.is_empty()
        && secrets.any(|secret| args.contains(secret) && !redact::holds_secret(&args))
}

/// A variable or an annotation can only be text, so programs take whole structures as JSON in one.
pub(super) fn is_json_with_secret(text: &str) -> bool {
    // Its values are screened in turn. Each reading takes off a layer of quotes, which is what ends that.
    if !text.trim_start().starts_with(['{', '[']) || !text.contains('"') {
        return false;
    }
    let tree = serde_json::from_str(text).ok();
    let settings = tree.and_then(|tree| of_object(&tree, Order::Ignored));
    settings.is_some_and(|settings| settings.iter().any(|(_, entry)| entry.is_secret()))
}
