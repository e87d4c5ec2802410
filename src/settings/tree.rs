//! A parsed file as one setting for each value in it.

use serde_json::Value as Json;

use super::{
    Amount, path,
    values::{Settings, Value},
};
use crate::{
    api::{Reading, Text},
    json::scalar_text,
    redact,
    text::split_before,
};

/// With a longer path than this, a file is compared by line: its paths would outgrow it.
const LONGEST_PATH: usize = 1024;
/// Older YAML parsers take these for booleans.
const BOOLEANS: [&str; 4] = ["yes", "no", "on", "off"];

pub fn settings(name: &str, tree: &Json, text: &str, reading: Reading) -> Option<Settings> {
    let booleans = BOOLEANS.into_iter().filter(|word| is_quoted_in(text, word));
    let quoted = booleans
        .chain(text.lines().filter_map(tellingly_quoted))
        .collect();
    let mut walk = Walk {
        path: format!("{name}:"),
        settings: Settings::default(),
        quoted,
        reading,
    };
    walk.flatten(tree, "")?;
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
    let quote = value
        .chars()
        .next()
        .filter(|it| matches!(it, '"' | '\'') && !key.ends_with('"'))?;
    let value = value.strip_prefix(quote)?.split(quote).next()?;
    let is_odd = !value.starts_with(|c: char| c.is_alphabetic() || c == '/')
        && Amount::of("", value).is_none();
    (rest.starts_with('=') || is_odd).then_some(value)
}

struct Walk<'a> {
    path: String,
    settings: Settings,
    /// The values whose quotes may matter.
    quoted: foldhash::HashSet<&'a str>,
    reading: Reading,
}

impl Walk<'_> {
    /// `place` is where the nearest named item above stands in its list.
    fn flatten(&mut self, tree: &Json, place: &str) -> Option<()> {
        let length = self.path.len();
        if length > LONGEST_PATH {
            return None;
        }
        match tree {
            Json::Object(map) if !map.is_empty() => {
                for (key, value) in map {
                    // A key is stored in the setting's name, so it is screened as a value is.
                    path::push_key(
                        &mut self.path,
                        if self.reading.holds_secret()(key) {
                            redact::REDACTED
                        } else {
                            key
                        },
                    );
                    self.flatten(value, place)?;
                    self.path.truncate(length);
                }
            }
            Json::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
                let keys = merge_keys(items, self.reading);
                for (position, item) in items.iter().enumerate() {
                    match keys.as_ref().and_then(|keys| keys.get(position)) {
                        Some(key) => path::push_item(&mut self.path, key),
                        None => path::push_item(&mut self.path, position),
                    }
                    let next = keys.as_ref().and_then(|keys| keys.get(position + 1));
                    self.flatten(
                        item,
                        &next.map_or_else(|| place.into(), |next| format!("before {next}")),
                    )?;
                    self.path.truncate(length);
                }
            }
            Json::Array(items) => self.put(self.list(items).written("in a list").written(place)),
            _ => self.put(self.scalar(tree).written(place)),
        }
        Some(())
    }

    fn name(&self) -> &str {
        self.path.trim_end_matches(':')
    }

    fn put(&mut self, value: Value) {
        self.settings
            .insert(None, self.path.trim_end_matches(':'), value);
    }

    fn list(&self, items: &[Json]) -> Value {
        let texts: Vec<Text> = items.iter().filter_map(scalar_text).collect();
        let mut sorted = texts.clone();
        sorted.sort_unstable();
        let list = format!("[{}]", sorted.join(", "));
        // Screened in their own order, in which a flag comes before its value.
        let is_command =
            self.reading == Reading::V1 || texts.iter().any(|text| text.starts_with('-'));
        let value = if is_command && self.reading.holds_secret()(&texts.join(" ")) {
            Value::secret(&list)
        } else {
            self.reading.value(self.name(), &list)
        };
        if self.reading == Reading::V1 {
            value
        } else {
            value.listing(texts.iter().map(Text::as_str))
        }
    }

    fn scalar(&self, scalar: &Json) -> Value {
        let text = scalar_text(scalar).unwrap_or_else(|| scalar.to_string().into());
        let trimmed = if self.reading == Reading::V1 {
            &text
        } else {
            text.trim_end_matches([' ', '\t'])
        };
        self.reading
            .value(self.name(), trimmed)
            .written_if(trimmed != text, "with a space at its end")
            .written_if(!scalar.is_string(), "bare")
            .written_if(self.quoted.contains(trimmed), "in quotes")
    }
}

/// The field that names every item, each differently.
fn merge_keys(items: &[Json], reading: Reading) -> Option<Vec<&str>> {
    const NAMING: &[&str] = &[
        "name", "id", "job_name", "alert", "record", "key", "path", "prefix", "match", "pattern",
        "route", "topic", "queue",
    ];
    NAMING.iter().find_map(|field| {
        let keys: Vec<&str> = items
            .iter()
            .map(|item| item.get(field)?.as_str())
            .collect::<Option<_>>()?;
        let distinct: foldhash::HashSet<_> = keys
            .iter()
            .filter(|key| !reading.holds_secret()(key))
            .collect();
        (distinct.len() == keys.len()).then_some(keys)
    })
}
