//! The formats that are read by key. A parser must account for all of a file's text, or the file is read by line.

use serde_json::{Map, Value as Json};

use super::shallow_toml;
use crate::api::Reading;

/// Deeper than this, a file is compared by line: its paths would outgrow it.
const DEEPEST: usize = 48;

/// The format that the file's name promises.
pub fn promised(key: &str) -> Option<&'static str> {
    match extension(key).as_str() {
        "json" => Some("JSON"),
        "yaml" | "yml" => Some("YAML"),
        "toml" => Some("TOML"),
        _ => None,
    }
}

fn extension(key: &str) -> String {
    key.rsplit('.').next().unwrap_or(key).to_ascii_lowercase()
}

pub fn parse(key: &str, text: &str, reading: Reading) -> Option<Json> {
    let parser = Parser {
        may_lose_text: reading == Reading::V1,
    };
    let tree = match extension(key).as_str() {
        "json" => parser.json(text),
        "yaml" | "yml" => parser.yaml(text),
        "toml" => shallow_toml::parse(text),
        "ini" | "cnf" => parser.ini(&with_switches_set(text), &['=', ':']),
        "properties" => parser.properties(text),
        "env" => parser.assignments(text),
        _ if text.trim_start().starts_with('{') => parser.json(text),
        // With no telling name, a format must fit the whole text.
        _ if !text.trim().contains('\n') => None,
        extension if key.contains('.') && !matches!(extension, "conf" | "cfg" | "config") => None,
        _ => (parser.assignments(text))
            .or_else(|| parser.yaml(text).filter(Json::is_object))
            .or_else(|| parser.ini(text, &['='])),
    };
    tree.filter(|tree| tree.is_object() || tree.is_array())
}

#[derive(Clone, Copy)]
struct Parser {
    /// A repeated key hides the one before it, and INI hides lines that it does not understand.
    may_lose_text: bool,
}

impl Parser {
    fn json(self, text: &str) -> Option<Json> {
        serde_json::from_str(text)
            .ok()
            .filter(|tree| self.may_lose_text || members(tree) == colons(text))
    }

    fn yaml(self, text: &str) -> Option<Json> {
        use serde_saphyr::DuplicateKeyPolicy;
        // Aliases may repeat a file's parts a few times over, and no more.
        let room = text.len() * 4 + 1_000;
        let options = serde_saphyr::options! {
            with_snippet: false,
            strict_booleans: true,
            duplicate_keys: if self.may_lose_text { DuplicateKeyPolicy::LastWins } else { DuplicateKeyPolicy::Error },
            budget: serde_saphyr::budget! {
                max_depth: DEEPEST,
                max_nodes: room,
                max_events: room,
                max_total_scalar_bytes: room,
                enforce_alias_anchor_ratio: self.may_lose_text,
            },
        };
        let mut documents: Vec<Json> =
            serde_saphyr::from_multiple_with_options(text, options).ok()?;
        if documents.len() == 1 {
            documents.pop()
        } else {
            Some(Json::Array(documents))
        }
    }

    fn ini(self, text: &str, separators: &[char]) -> Option<Json> {
        let is_section = |line: &str| line.starts_with('[') && line.ends_with(']');
        let is_entry = |line: &str| {
            line.split_once(separators)
                .is_some_and(|(key, _)| !key.contains(['{', '(', '"']))
        };
        if !self.may_lose_text
            && !meaningful_lines(text).all(|line| is_section(line) || is_entry(line))
        {
            return None;
        }
        let options = ini::ParseOption {
            enabled_escape: false,
            ..ini::ParseOption::default()
        };
        let mut tree = Map::new();
        for (section, entries) in &ini::Ini::load_from_str_opt(text, options).ok()? {
            let table = match section {
                Some(name) => tree
                    .entry(name)
                    .or_insert_with(|| Map::new().into())
                    .as_object_mut()?,
                None => &mut tree,
            };
            for (key, value) in entries {
                // The parser joins a line with no `=` to the next key, so such text is not INI.
                if key.contains('\n') {
                    return None;
                }
                match table.get_mut(key) {
                    Some(Json::Array(values)) => values.push(value.into()),
                    Some(first) => *first = vec![first.take(), value.into()].into(),
                    None => drop(table.insert(key.into(), value.into())),
                }
            }
        }
        Some(tree.into())
    }

    fn properties(self, text: &str) -> Option<Json> {
        let mut entries = Vec::new();
        let mut reader =
            java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8);
        // Java keeps a space at the end of a value.
        let kept = |value: String| {
            if self.may_lose_text {
                value.trim_end().into()
            } else {
                value.into()
            }
        };
        reader
            .read_into(|key, value| entries.push((key, kept(value))))
            .ok()?;
        self.table(entries)
    }

    /// Dotenv, with no variable expanded.
    fn assignments(self, text: &str) -> Option<Json> {
        let assignment = |line: &str| {
            let (name, value) = line
                .strip_prefix("export ")
                .unwrap_or(line)
                .split_once('=')?;
            let (name, value) = (name.trim(), value.trim());
            let value = match value.chars().next() {
                Some(quote @ ('"' | '\'')) => {
                    let (value, rest) = value.strip_prefix(quote)?.rsplit_once(quote)?;
                    (self.may_lose_text || rest.is_empty() || rest.trim().starts_with('#'))
                        .then_some(value)?
                }
                _ => value.split(" #").next()?.trim_end(),
            };
            let is_name = !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_.-".contains(c));
            is_name.then(|| (name.to_owned(), Json::from(value)))
        };
        self.table(
            meaningful_lines(text)
                .map(assignment)
                .collect::<Option<_>>()?,
        )
    }

    fn table(self, entries: Vec<(String, Json)>) -> Option<Json> {
        let count = entries.len();
        let table: Map<_, _> = entries.into_iter().collect();
        (self.may_lose_text || table.len() == count).then(|| table.into())
    }
}

fn members(tree: &Json) -> usize {
    match tree {
        Json::Object(map) => map.len() + map.values().map(members).sum::<usize>(),
        Json::Array(items) => items.iter().map(members).sum(),
        _ => 0,
    }
}

/// Outside its strings, JSON has one colon for each member.
fn colons(json: &str) -> usize {
    let unescaped = json.replace("\\\\", "").replace("\\\"", "");
    unescaped
        .split('"')
        .step_by(2)
        .map(|outside| outside.matches(':').count())
        .sum()
}

/// Gives a value to the lines that have none, such as MySQL's `skip-name-resolve`.
fn with_switches_set(text: &str) -> String {
    let is_switch = |line: &str| {
        let is_name = !line.is_empty()
            && line
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte));
        is_name || line.starts_with("!include")
    };
    text.lines()
        .map(str::trim_end)
        .flat_map(|line| [line, if is_switch(line) { "=true\n" } else { "\n" }])
        .collect()
}

pub fn is_meaningful(line: &str) -> bool {
    let line = line.trim();
    !line.is_empty() && !line.starts_with(['#', ';']) && !line.starts_with("//")
}

pub fn meaningful_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter(|line| is_meaningful(line))
        .map(str::trim)
}
