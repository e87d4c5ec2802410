//! The formats that are read by key. A parser must account for all of a file's text, or the file is read by line.

use serde_json::{Map, Value as Json};

use super::shallow_toml;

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

pub fn parse(key: &str, text: &str) -> Option<Json> {
    let tree = match extension(key).as_str() {
        "json" => json(text),
        "yaml" | "yml" => yaml(text),
        "toml" => shallow_toml::parse(text),
        "ini" | "cnf" => ini(&with_switches_set(text), &['=', ':']),
        "properties" => properties(text),
        "env" => assignments(text),
        _ if text.trim_start().starts_with('{') => json(text),
        // With no telling name, a format must fit the whole text.
        _ if !text.trim().contains('\n') => None,
        extension if key.contains('.') && !matches!(extension, "conf" | "cfg" | "config") => None,
        _ => assignments(text)
            .or_else(|| yaml(text).filter(Json::is_object))
            .or_else(|| ini(text, &['='])),
    };
    tree.filter(|tree| tree.is_object() || tree.is_array())
}

/// A repeated key would hide the one before it, so such text is not read as JSON.
fn json(text: &str) -> Option<Json> {
    serde_json::from_str(text)
        .ok()
        .filter(|tree| members(tree) == colons(text))
}

fn yaml(text: &str) -> Option<Json> {
    use serde_saphyr::DuplicateKeyPolicy;
    // Aliases may repeat a file's parts a few times over, and no more.
    let room = text.len() * 4 + 1_000;
    let options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        duplicate_keys: DuplicateKeyPolicy::Error,
        budget: serde_saphyr::budget! {
            max_depth: DEEPEST,
            max_nodes: room,
            max_events: room,
            max_total_scalar_bytes: room,
            enforce_alias_anchor_ratio: false,
        },
    };
    let mut documents: Vec<Json> = serde_saphyr::from_multiple_with_options(text, options).ok()?;
    if documents.len() == 1 {
        documents.pop()
    } else {
        Some(Json::Array(documents))
    }
}

fn ini(text: &str, separators: &[char]) -> Option<Json> {
    let is_section = |line: &str| line.starts_with('[') && line.ends_with(']');
    let is_entry = |line: &str| {
        line.split_once(separators)
            .is_some_and(|(key, _)| !key.contains(['{', '(', '"']))
    };
    if !meaningful_lines(text).all(|line| is_section(line) || is_entry(line)) {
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
                None => {
                    table.insert(key.into(), value.into());
                }
            }
        }
    }
    Some(tree.into())
}

fn properties(text: &str) -> Option<Json> {
    let mut entries = Vec::new();
    let mut reader =
        java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8);
    reader
        .read_into(|key, value| entries.push((key, value.into())))
        .ok()?;
    table(entries)
}

/// Dotenv, with no variable expanded.
fn assignments(text: &str) -> Option<Json> {
    let assignment = |line: &str| {
        let (name, value) = line
            .strip_prefix("export ")
            .unwrap_or(line)
            .split_once('=')?;
        let (name, value) = (name.trim(), value.trim());
        let value = match value.chars().next() {
            Some(quote @ ('"' | '\'')) => {
                let (value, rest) = value.strip_prefix(quote)?.rsplit_once(quote)?;
                (rest.is_empty() || rest.trim().starts_with('#')).then_some(value)?
            }
            _ => value.split(" #").next()?.trim_end(),
        };
        let is_name = !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "_.-".contains(c));
        is_name.then(|| (name.to_owned(), Json::from(value)))
    };
    table(
        meaningful_lines(text)
            .map(assignment)
            .collect::<Option<_>>()?,
    )
}

/// `None` if a key is repeated.
fn table(entries: Vec<(String, Json)>) -> Option<Json> {
    let count = entries.len();
    let table: Map<_, _> = entries.into_iter().collect();
    (table.len() == count).then(|| table.into())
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
    !line.is_empty() && !line.starts_with(['#', ';'])
}

/// Whether `//` begins a comment in a file of this name. To any other program such a line is a setting, or a mistake.
pub fn has_slash_comments(key: &str) -> bool {
    const LANGUAGES: &str = "js mjs cjs ts json jsonc json5 jsonnet libsonnet java groovy scala kt go php cs rs hcl tf \
        river alloy vcl";
    crate::words::listed(&extension(key), LANGUAGES)
}

/// The lines that are no comment in any format.
pub fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    meaningful_lines(text).filter(|line| !line.starts_with("//"))
}

fn meaningful_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter(|line| is_meaningful(line))
        .map(str::trim)
}

/// The value on the last line that sets `name`, for a file that no parser accepts.
pub fn last_assigned<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let assigned = |line: &'a str| {
        let (key, value) = line.split_once(['=', ':'])?;
        let value = value.trim().trim_end_matches(',').trim_matches(['"', '\'']);
        (crate::words::leaf(key.trim()) == name).then_some(value)
    };
    code_lines(text).filter_map(assigned).last()
}
