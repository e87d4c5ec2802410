//! The secrets that a workload is given, for taking them out of what its program prints.
//!
//! A program may print one with no name beside it, where nothing but the value itself shows what it is.

use std::{collections::BTreeSet, ops::Range};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value as Json;

use super::State;
use crate::{
    json::{Nested, items, scalar_text, text_of},
    model::path,
    objects::ConfigMap,
    redact,
    settings::{ReadAs, arguments, formats},
    text,
};

/// Masking a shorter value would take ordinary words and numbers out of every line.
const SHORTEST: usize = 4;
/// Only the end of a long path says what its value is, and reading all of it for each value would be slow.
const LONGEST_PATH: usize = 1024;

/// It has no `Debug`, so that it cannot be logged.
#[derive(Default)]
pub struct GivenSecrets {
    /// Each way in which a line of a secret may be printed, as [`text::line`] would leave it.
    spellings: BTreeSet<String>,
}

impl GivenSecrets {
    /// This reads every file again, so it is not to be called under a lock.
    pub fn add_state(&mut self, state: &State) {
        for config_map in &state.config_maps {
            self.add_config_map(config_map);
        }
        let Some(template) = &state.template else {
            return;
        };
        if let Some(pod) = template
            .source()
            .and_then(|source| serde_json::from_str(source.get()).ok())
        {
            self.add_pod(&pod);
        }
        // A key with an innocent name may fill a variable with a telling one.
        for reference in &template.references {
            let Some(config_map) = state.config_map(&reference.config_map) else {
                continue;
            };
            match &reference.usage {
                ReadAs::Variable { name, key, .. } => self.add_key_as(name, config_map, key),
                ReadAs::Variables { prefix, .. } => {
                    config_map.keys().for_each(|key| {
                        self.add_key_as(&format!("{prefix}{key}"), config_map, key);
                    });
                }
                ReadAs::Files { .. } => {}
            }
        }
    }

    /// From a pod, or a pod template.
    pub fn add_pod(&mut self, pod: &Json) {
        for container in ["containers", "initContainers"]
            .into_iter()
            .flat_map(|list| items(pod.at(&["spec", list])))
        {
            for (name, value) in items(container.at(&["env"])).filter_map(name_and_value) {
                self.add_variable(name, &value);
            }
            let words = ["command", "args"]
                .into_iter()
                .flat_map(|field| items(container.at(&[field])));
            self.add_command(&words.filter_map(scalar_text).collect::<Vec<_>>());
            for field in [
                "livenessProbe",
                "readinessProbe",
                "startupProbe",
                "lifecycle",
            ] {
                self.add_tree(field, container.at(&[field]));
            }
        }
    }

    fn add_config_map(&mut self, config_map: &ConfigMap) {
        for (key, file) in config_map
            .keys()
            .filter_map(|key| Some((key, config_map.variable(key)?)))
        {
            let (name, file) = (format!("config.{key}"), file.trim_start_matches('\u{feff}'));
            if let Some(tree) = formats::parse(key, file) {
                self.add_tree(&format!("{name}:"), &tree);
            } else if !file.trim().contains('\n') || redact::names_secret(&name) {
                self.add_value(&name, file);
            }
            self.add_parts(file);
        }
    }

    fn add_key_as(&mut self, variable: &str, config_map: &ConfigMap, key: &str) {
        if let Some(value) = config_map.variable(key) {
            self.add_variable(variable, value);
        }
    }

    fn add_variable(&mut self, name: &str, value: &str) {
        match arguments::options_in(name, value) {
            Some(words) => self.add_command(&words),
            None => self.add_value(&format!("env.{name}"), value),
        }
    }

    fn add_command(&mut self, words: &[impl AsRef<str>]) {
        let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
        // Some programs take a password after a flag that says nothing, as in `redis-cli -a`.
        let line = words.join(" ");
        let by_place = redact::secrets_in(&line);
        for (flag, given) in arguments::by_flag(words.iter().copied(), false, |_| false) {
            for value in given.values {
                self.add_value(&format!("args.{flag}"), value);
                // Read as a line, a passphrase seems to end at its first space.
                if !flag.is_empty()
                    && value
                        .split_once(' ')
                        .is_some_and(|(first, _)| by_place.contains(&first))
                {
                    self.add(value);
                }
            }
        }
        for secret in by_place {
            self.add(secret);
        }
    }

    fn add_tree(&mut self, setting: &str, tree: &Json) {
        let below = |key: &str| {
            let mut below = if setting.len() > LONGEST_PATH {
                "config.:".to_owned()
            } else {
                setting.to_owned()
            };
            path::push_key(&mut below, key);
            below
        };
        match tree {
            Json::Object(fields) => {
                if let Some((name, value)) = name_and_value(tree) {
                    self.add_variable(name, &value);
                }
                fields
                    .iter()
                    .for_each(|(key, value)| self.add_tree(&below(key), value));
            }
            Json::Array(items) => {
                self.add_command(&items.iter().filter_map(scalar_text).collect::<Vec<_>>());
                for item in items {
                    self.add_tree(setting, item);
                }
            }
            scalar => self.add_value(setting, &text_of(scalar)),
        }
    }

    /// The whole value if its name says that it is a secret. Otherwise the rest of it, such as a host, stays readable.
    fn add_value(&mut self, setting: &str, value: &str) {
        if redact::is_secret_by_name(setting, value.trim()) {
            self.add(value);
            // As in `Bearer TOKEN`, of which a program may print the token alone.
            value
                .split_whitespace()
                .filter(|word| !redact::is_plain(word))
                .for_each(|word| self.add(word));
        }
        self.add_parts(value);
    }

    fn add_parts(&mut self, text: &str) {
        for part in redact::secrets_in(text) {
            self.add(part);
        }
    }

    fn add(&mut self, secret: &str) {
        let decoded = percent_decode_str(secret).decode_utf8_lossy();
        for line in secret.lines().chain(decoded.lines()) {
            let spellings = spellings(line).map(|spelling| text::line(&spelling));
            let is_telling = |spelling: &String| {
                spelling.len() >= SHORTEST && spelling.contains(char::is_alphanumeric)
            };
            self.spellings
                .extend(spellings.into_iter().filter(is_telling));
        }
    }

    /// A line, as [`text::line`] leaves it, with each of the secrets masked.
    pub fn mask(&self, line: &str, cut: Cut) -> String {
        let mut spans = Vec::new();
        for secret in &self.spellings {
            let found = line
                .match_indices(secret.as_str())
                .map(|(start, _)| start..start + secret.len());
            spans.extend(found.filter(|span| !is_inside_word(line, span)));
            if cut.at_start {
                let ends = secret.char_indices().filter_map(|(at, _)| secret.get(at..));
                spans.extend(longest_of(ends, |end| line.starts_with(end)).map(|length| 0..length));
            }
            if cut.at_end {
                let starts = secret
                    .char_indices()
                    .rev()
                    .filter_map(|(at, _)| secret.get(..at));
                spans.extend(
                    longest_of(starts, |start| line.ends_with(start))
                        .map(|length| line.len() - length..line.len()),
                );
            }
        }
        spans.sort_by_key(|span| span.start);
        redact::mask_spans(line, spans).into_owned()
    }
}

/// A secret as it is, and as it is written in an address and in JSON.
fn spellings(secret: &str) -> [String; 7] {
    const IN_ADDRESS: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    let in_address = utf8_percent_encode(secret, IN_ADDRESS).to_string();
    let quoted = secret.replace('\\', "\\\\").replace('"', "\\\"");
    let escaping = |is_escaped: fn(char) -> bool| {
        let escape = |c: char| {
            c.encode_utf16(&mut [0; 2])
                .iter()
                .map(|unit| format!("\\u{unit:04x}"))
                .collect::<Vec<_>>()
                .concat()
        };
        quoted
            .chars()
            .map(|c| {
                if is_escaped(c) {
                    escape(c)
                } else {
                    c.to_string()
                }
            })
            .collect()
    };
    // Go escapes what HTML would act on, Python all that is not ASCII, and PHP the slash.
    let (by_go, by_python) = (escaping(|c| "<>&".contains(c)), escaping(|c| !c.is_ascii()));
    let (by_php, in_form) = (quoted.replace('/', "\\/"), in_address.replace("%20", "+"));
    [
        secret.to_owned(),
        in_address,
        in_form,
        by_go,
        by_python,
        by_php,
        quoted,
    ]
}

/// Where a line may have been cut short before it was read, and so may have only part of a secret.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cut {
    pub at_start: bool,
    pub at_end: bool,
}

/// The length of the first of `parts` that is there. They come longest first.
fn longest_of<'a>(
    parts: impl Iterator<Item = &'a str>,
    is_there: impl Fn(&str) -> bool,
) -> Option<usize> {
    parts
        .take_while(|part| part.len() >= SHORTEST)
        .find(|part| is_there(part))
        .map(str::len)
}

/// A password such as `postgres` or `8080` is not what `postgresql` or `18080` says.
fn is_inside_word(line: &str, span: &Range<usize>) -> bool {
    let (Some(before), Some(found), Some(after)) = (
        line.get(..span.start),
        line.get(span.clone()),
        line.get(span.end..),
    ) else {
        return false;
    };
    let runs_on = |is_alike: fn(&char) -> bool| {
        let mut beside = before
            .chars()
            .next_back()
            .into_iter()
            .chain(after.chars().next());
        found.chars().all(|c| is_alike(&c)) && beside.any(|c| is_alike(&c))
    };
    found.len() <= 8 && (runs_on(char::is_ascii_lowercase) || runs_on(char::is_ascii_digit))
}

/// As a variable or a header is written.
fn name_and_value(item: &Json) -> Option<(&str, crate::api::Text)> {
    Some((
        item.get("name")?.as_str()?,
        scalar_text(item.get("value")?)?,
    ))
}

#[cfg(test)]
mod tests;
