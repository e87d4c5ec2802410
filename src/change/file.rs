//! Files inside a ConfigMap: by key where the format has keys, and otherwise by line.

use serde_json::{Map, Value as Json};

use super::{
    Map as HashMap, path, scalar_text, secret,
    settings::{Settings, Value},
};
use crate::api::Digest;

/// Deeper than this, or with longer paths, a file is compared by line: paths would outgrow the file.
const DEEPEST: usize = 48;
const LONGEST_PATH: usize = 1024;

/// The settings of one ConfigMap key: `config.KEY`, or `config.KEY:path` for each value in a file.
pub fn settings(key: &str, text: &str) -> Settings {
    let name = format!("config.{key}");
    let text = text.trim_start_matches('\u{feff}');
    if let Some(by_key) = parse(key, text).and_then(|tree| by_key(&name, &tree)) {
        return by_key;
    }
    let mut settings = Settings::default();
    if text.contains("PRIVATE KEY") || (text.trim().contains('\n') && secret::names_secret(&name)) {
        settings.insert(None, &name, Value::secret(text));
    } else if text.trim().contains('\n') && !text.contains("BEGIN CERTIFICATE") {
        by_line(&name, text, &mut settings);
    } else {
        settings.set(None, &name, text.trim());
    }
    settings
}

fn parse(key: &str, text: &str) -> Option<Json> {
    let extension = key.rsplit('.').next().unwrap_or(key).to_ascii_lowercase();
    let tree = match extension.as_str() {
        "json" => serde_json::from_str(text).ok(),
        "yaml" | "yml" => yaml(text),
        "toml" => toml::from_str(text).ok(),
        "ini" | "cnf" => ini(&with_switches_set(text)),
        "properties" => properties(text),
        "env" => assignments(text),
        _ if text.trim_start().starts_with('{') => serde_json::from_str(text).ok(),
        // With no telling name, a format must fit the whole text.
        _ if !text.trim().contains('\n') => None,
        extension if key.contains('.') && !matches!(extension, "conf" | "cfg" | "config") => None,
        _ => assignments(text).or_else(|| yaml(text).filter(Json::is_object)).or_else(|| ini(text)),
    };
    tree.filter(|tree| tree.is_object() || tree.is_array())
}

fn yaml(text: &str) -> Option<Json> {
    // Aliases may repeat a file's parts a few times over, and no more.
    let room = text.len() * 4 + 1_000;
    let options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! { max_depth: DEEPEST, max_nodes: room, max_events: room, max_total_scalar_bytes: room },
    };
    let mut documents: Vec<Json> = serde_saphyr::from_multiple_with_options(text, options).ok()?;
    if documents.len() == 1 { documents.pop() } else { Some(Json::Array(documents)) }
}

fn ini(text: &str) -> Option<Json> {
    let options = ini::ParseOption { enabled_escape: false, ..ini::ParseOption::default() };
    let mut tree = Map::new();
    for (section, entries) in &ini::Ini::load_from_str_opt(text, options).ok()? {
        let table = match section {
            Some(name) => tree.entry(name).or_insert_with(|| Map::new().into()).as_object_mut()?,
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

/// Gives a value to the lines that have none, such as MySQL's `skip-name-resolve`.
fn with_switches_set(text: &str) -> String {
    let is_switch = |line: &str| {
        let is_name = !line.is_empty() && line.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte));
        is_name || line.starts_with("!include")
    };
    text.lines().map(str::trim_end).flat_map(|line| [line, if is_switch(line) { "=true\n" } else { "\n" }]).collect()
}

fn properties(text: &str) -> Option<Json> {
    let mut tree = Map::new();
    let mut reader = java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8);
    reader.read_into(|key, value| drop(tree.insert(key, value.trim_end().into()))).ok()?;
    Some(tree.into())
}

/// Dotenv, with no variable expanded.
fn assignments(text: &str) -> Option<Json> {
    let assignment = |line: &str| {
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
        let (name, value) = (name.trim(), value.trim());
        let value = match value.chars().next() {
            Some(quote @ ('"' | '\'')) => value[1..].rsplit_once(quote)?.0,
            _ => value.split(" #").next()?.trim_end(),
        };
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
        is_name.then(|| (name.to_owned(), Json::from(value)))
    };
    meaningful_lines(text).map(assignment).collect::<Option<Map<_, _>>>().map(Json::Object)
}

fn meaningful_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(['#', ';']) && !line.starts_with("//"))
}

fn by_key(name: &str, tree: &Json) -> Option<Settings> {
    let mut settings = Settings::default();
    flatten(&mut format!("{name}:"), tree, &mut settings)?;
    Some(settings)
}

fn flatten(name: &mut String, tree: &Json, settings: &mut Settings) -> Option<()> {
    let length = name.len();
    if length > LONGEST_PATH {
        return None;
    }
    match tree {
        Json::Object(map) if !map.is_empty() => {
            for (key, value) in map {
                // A key is stored in the setting's name, so it is screened as a value is.
                path::push_key(name, if secret::holds_secret(key) { secret::REDACTED } else { key });
                flatten(name, value, settings)?;
                name.truncate(length);
            }
        }
        Json::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
            let keys = merge_keys(items);
            for (position, item) in items.iter().enumerate() {
                match &keys {
                    Some(keys) => path::push_item(name, keys[position]),
                    None => path::push_item(name, position),
                }
                flatten(name, item, settings)?;
                name.truncate(length);
            }
        }
        Json::Array(items) => {
            let mut texts: Vec<_> = items.iter().filter_map(scalar_text).collect();
            // Screened in their own order, in which a flag comes before its value.
            let is_secret = secret::holds_secret(&texts.join(" "));
            texts.sort_unstable();
            let (name, list) = (name.trim_end_matches(':'), format!("[{}]", texts.join(", ")));
            settings.insert(None, name, if is_secret { Value::secret(&list) } else { Value::new(name, &list) });
        }
        _ => settings.set(
            None,
            name.trim_end_matches(':'),
            &scalar_text(tree).unwrap_or_else(|| tree.to_string().into()),
        ),
    }
    Some(())
}

/// The field that names every item, each differently.
fn merge_keys(items: &[Json]) -> Option<Vec<&str>> {
    const NAMING: &[&str] = &[
        "name", "id", "job_name", "alert", "record", "key", "path", "prefix", "match", "pattern", "route", "topic",
        "queue",
    ];
    NAMING.iter().find_map(|field| {
        let keys: Vec<&str> = items.iter().map(|item| item.get(field)?.as_str()).collect::<Option<_>>()?;
        let distinct: foldhash::HashSet<_> = keys.iter().filter(|key| !secret::holds_secret(key)).collect();
        (distinct.len() == keys.len()).then_some(keys)
    })
}

/// Each line is a setting named by its own digest, so moving one changes nothing.
fn by_line(name: &str, text: &str, settings: &mut Settings) {
    let mut seen: HashMap<Digest, usize> = HashMap::default();
    let mut opens_secret = false;
    for line in meaningful_lines(text) {
        let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
        let value =
            if opens_secret || secret::holds_secret(&line) { Value::secret(&line) } else { Value::public(&line) };
        // As in `password: |`, where the value is on the next line.
        let opening = line.trim_end_matches(['|', '-', '\\', ' ']);
        opens_secret = opening.ends_with([':', '=', '>'])
            && !opening.contains("</")
            && secret::names_secret(opening.trim_end_matches([':', '=', '>', ' ']));
        let digest = Digest::of([value.text.as_bytes()]);
        let count = seen.entry(digest).and_modify(|count| *count += 1).or_insert(1);
        let repeat = if *count > 1 { format!("#{count}") } else { String::new() };
        settings.insert(None, &format!("{name}:line[{}{repeat}]", digest.short()), value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(key: &str, text: &str) -> Vec<String> {
        settings(key, text).iter().map(|(key, value)| format!("{}={}", key.setting, value.text)).collect()
    }

    #[test]
    fn each_format_is_read_by_key() {
        for (key, text, expected) in [
            ("a.yaml", "# pool\ndb:\n  size: 20\n", "config.a.yaml:db.size=20"),
            ("a.YML", "\u{feff}db:\r\n  size: 20\r\n", "config.a.YML:db.size=20"),
            ("a.json", r#"{"db": {"a.b": 20}}"#, r#"config.a.json:db["a.b"]=20"#),
            ("a.toml", "[db]\nsize = 20\n", "config.a.toml:db.size=20"),
            ("a.ini", "; pool\n[db]\nsize = 20\n", "config.a.ini:db.size=20"),
            ("my.cnf", "[mysqld]\nskip-name-resolve\n", "config.my.cnf:mysqld.skip-name-resolve=true"),
            ("a.properties", "name: Zoë\n", "config.a.properties:name=Zoë"),
            (".env", "export SIZE=\"$HOME\" \n", "config..env:SIZE=$HOME"),
            ("config", "db:\n  size: 20\n", "config.config:db.size=20"),
            ("SIZE", "20\n", "config.SIZE=20"),
        ] {
            assert_eq!(read(key, text), [expected]);
        }
    }

    #[test]
    fn a_named_list_item_keeps_its_name_when_it_moves() {
        let (one, other) = ("- {name: a, size: 1}\n", "- {name: b, size: 2}\n");
        assert_eq!(read("a.yaml", &format!("{one}{other}")), read("a.yaml", &format!("{other}{one}")));
    }

    #[test]
    fn what_cannot_be_read_by_key_is_read_by_line() {
        let bomb =
            (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| format!("{text}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
        let deep = format!("a: 1\nb: {}", "[".repeat(100_000));
        for (key, text) in
            [("a.yaml", "a: [\nb: }"), ("a.yaml", &bomb), ("a.yaml", &deep), ("a.json", &deep), ("a.toml", &deep)]
        {
            let lines = settings(key, text);
            assert_eq!(lines.iter().filter(|(key, _)| path::is_line(&key.setting)).count(), text.lines().count());
        }
    }

    #[test]
    fn a_secret_line_leaves_no_trace() {
        let with = |password: &str| read("redis.conf", &format!("maxmemory 1g\nrequirepass {password}\n"));
        assert_eq!(with("hunter2"), with("swordfish"));
    }
}
