//! What one line of a log says of itself: its level, or the status of the request that it tells of.

use std::borrow::Cow;

use serde_json::Value as Json;

use crate::words::listed;

/// A level stands in a line's header. Later on, the same word is part of the message.
const WORDS_IN_HEADER: usize = 12;
const MOST_WORDS: usize = 60;

const LEVEL_KEYS: &str = "level lvl severity loglevel levelname severitytext l s";
const MESSAGE_KEYS: &str = "msg message event mt m";
const TRACE_KEYS: &str = "stack stacktrace exception excinfo errorstacktrace x";
const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const UNITS: &str = "ms msec msecs us µs s b bytes rows items";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

impl Level {
    pub fn named(word: &str) -> Option<Self> {
        const NAMES: [(Level, &str); 4] = [
            (
                Level::Error,
                "error fatal panic dpanic severe err erro eror ftl fata crit critical alert emerg emergency fail",
            ),
            (Level::Warning, "warn warning wrn"),
            (Level::Info, "info information inf notice log"),
            (
                Level::Debug,
                "debug trace dbg dbug debu trce verbose fine finer finest",
            ),
        ];
        let (level, _) = NAMES.iter().find(|(_, names)| listed(word, names))?;
        Some(*level)
    }

    fn of_letter(letter: &str) -> Option<Self> {
        match letter {
            "E" | "F" => Some(Self::Error),
            "W" => Some(Self::Warning),
            "I" => Some(Self::Info),
            "D" | "V" => Some(Self::Debug),
            _ => None,
        }
    }

    /// The value of a field such as `level`. pino and bunyan number theirs.
    fn of_field(value: &str) -> Option<Self> {
        match value.parse::<u8>() {
            Ok(10..30) => Some(Self::Debug),
            Ok(30..40) => Some(Self::Info),
            Ok(40..50) => Some(Self::Warning),
            Ok(50..=60) => Some(Self::Error),
            _ => Self::named(value).or_else(|| Self::of_letter(value)),
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Line<'a> {
    /// A request that was answered with a 5xx is an error, whatever level it is logged at.
    pub level: Option<Level>,
    /// What is left without the header.
    pub message: Cow<'a, str>,
}

impl<'a> Line<'a> {
    pub fn read(text: &'a str) -> Self {
        match serde_json::from_str(text) {
            Ok(entry @ Json::Object(_)) => Self::of_json(&entry),
            _ => Self::of_text(text),
        }
    }

    fn of_json(entry: &Json) -> Self {
        let mut fields = Vec::new();
        flatten("", entry, &mut fields);
        let values = |keys| {
            let named = fields.iter().filter(move |(key, _)| listed(key, keys));
            named.map(|(_, value)| value.as_ref())
        };
        let mut level = values(LEVEL_KEYS).find_map(Level::of_field);
        let has_trace = values(TRACE_KEYS).any(|trace| trace.trim().contains('\n'));
        if has_trace && level != Some(Level::Debug) {
            level = Some(Level::Error);
        }
        let message = values(MESSAGE_KEYS).next().unwrap_or_default();
        let status = fields
            .iter()
            .find_map(|(key, value)| status_field(key, value));
        Self::new(level, message.to_owned().into(), status)
    }

    fn of_text(text: &'a str) -> Self {
        let words: Vec<_> = words(text).take(MOST_WORDS).collect();
        let fields = || words.iter().filter_map(|word| field(word.text));
        let stated = fields().find_map(|(key, value)| {
            (key.len() > 1 && listed(&key, LEVEL_KEYS)).then(|| Level::of_field(value))?
        });
        let (level, rest) = match level_in_header(&words) {
            Some((level, word)) => (Some(level), word.rest),
            None => (stated, text),
        };
        let message = fields().find(|(key, _)| key == "msg" || key == "message");
        let status = fields()
            .find_map(|(key, value)| status_field(&key, value))
            .or_else(|| status_of_request(&words, level.is_some()));
        Self::new(level, message.map_or(rest, |(_, text)| text).into(), status)
    }

    fn new(level: Option<Level>, message: Cow<'a, str>, status: Option<u16>) -> Self {
        match status {
            Some(500..) if level != Some(Level::Error) => Self {
                level: Some(Level::Error),
                message: "a request failed".into(),
            },
            Some(_) => Self {
                level: level.or(Some(Level::Info)),
                message,
            },
            None => Self { level, message },
        }
    }
}

/// What stands between spaces, with all that is in quotation marks.
struct Word<'a> {
    text: &'a str,
    /// The line from this word on.
    rest: &'a str,
}

fn words(line: &str) -> impl Iterator<Item = Word<'_>> {
    let mut remaining = line;
    std::iter::from_fn(move || {
        let rest = remaining.trim_start();
        let (mut is_quoted, mut is_escaped) = (false, false);
        let ends_word = |c: char| {
            is_quoted ^= c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            c.is_whitespace() && !is_quoted
        };
        let (text, after) = rest.split_at_checked(rest.find(ends_word).unwrap_or(rest.len()))?;
        remaining = after;
        (!text.is_empty()).then_some(Word { text, rest })
    })
}

/// As in `status_code=502`.
fn field(word: &str) -> Option<(String, &str)> {
    let (key, value) = word.split_once('=')?;
    let is_key = key
        .chars()
        .all(|c| c.is_alphanumeric() || "._-".contains(c));
    is_key.then(|| (bare(key), value.trim_matches(['"', ','])))
}

/// One spelling for `statusCode`, `status_code` and `status.code`.
fn bare(key: &str) -> String {
    let letters = key.chars().filter(char::is_ascii_alphanumeric);
    letters.map(|c| c.to_ascii_lowercase()).collect()
}

/// The texts and numbers in an entry, each under the keys that lead to it, run together.
fn flatten<'a>(path: &str, value: &'a Json, fields: &mut Vec<(String, Cow<'a, str>)>) {
    const LONGEST_PATH: usize = 32;
    match value {
        Json::String(text) => fields.push((path.into(), text.into())),
        Json::Number(number) => fields.push((path.into(), number.to_string().into())),
        Json::Object(entries) if path.len() < LONGEST_PATH => {
            for (key, inner) in entries {
                flatten(&format!("{path}{}", bare(key)), inner, fields);
            }
        }
        _ => {}
    }
}

/// The first level in the header, and the word that has it. A field or a quotation ends the header.
fn level_in_header<'a, 'b>(words: &'b [Word<'a>]) -> Option<(Level, &'b Word<'a>)> {
    let is_header = |word: &&Word| !word.text.contains(['"', '=']) || word.text.starts_with('[');
    let (mut is_in_sentence, mut has_only_numbers) = (false, true);
    let header = words.iter().take(WORDS_IN_HEADER).take_while(is_header);
    for (position, word) in header.enumerate() {
        let text = word.text;
        let letter = match text.split_at_checked(1) {
            // As in klog's E0102.
            Some((letter, date)) if position == 0 && is_number(date, 4) => Some(letter),
            Some((letter, "" | "!")) if position > 0 && has_only_numbers => Some(letter),
            _ => None,
        };
        let level = letter.and_then(Level::of_letter);
        if let Some(level) = level.or_else(|| level_in_word(text, is_in_sentence)) {
            return Some((level, word));
        }
        has_only_numbers &= text.starts_with(|c: char| c.is_ascii_digit());
        is_in_sentence =
            (is_in_sentence || text.chars().all(char::is_lowercase)) && !text.ends_with([':', ']']);
    }
    None
}

/// As in `ERROR`, `[core:error]`, `production.ERROR:`, `ERROR:root:failed`, and `error:` where a message begins.
fn level_in_word(word: &str, is_in_sentence: bool) -> Option<Level> {
    word.split(|c| "[]<>|:,()".contains(c)).find_map(|piece| {
        let (logger, name) = piece.rsplit_once('.').unwrap_or(("", piece));
        let level = Level::named(name)?;
        let is_capitals = name.chars().all(char::is_uppercase);
        let is_enclosed = word.starts_with(['[', '<', '|']) && logger.is_empty();
        let is_label = word.strip_suffix(':') == Some(name);
        let is_plain_level = word == name && listed(name, "error fatal warn warning info debug");
        let begins_message = !is_in_sentence && (is_label || is_plain_level);
        (is_capitals || is_enclosed || begins_message).then_some(level)
    })
}

/// What an upstream answered may have been put right by another try.
fn status_field(key: &str, value: &str) -> Option<u16> {
    let is_status = ["status", "statuscode", "responsecode"]
        .iter()
        .any(|name| key.ends_with(name));
    let is_upstreams = key.starts_with("upstream") || key.starts_with("origin");
    (is_status && !is_upstreams).then(|| status(value))?
}

/// In most access logs the status follows the request. In HAProxy's and Gin's, which have no levels, it comes first.
fn status_of_request(words: &[Word<'_>], has_level: bool) -> Option<u16> {
    let is_request = |word: &Word| {
        let method = word.text.trim_start_matches('"').split(' ').next();
        method.is_some_and(|method| METHODS.contains(&method))
    };
    let (before, after) = words.split_at_checked(words.iter().position(is_request)?)?;
    first_status(after).or_else(|| first_status(before).filter(|_| !has_level))
}

fn first_status(words: &[Word<'_>]) -> Option<u16> {
    words.iter().enumerate().find_map(|(position, word)| {
        let next = words.get(position + 1);
        let is_amount = next.is_some_and(|next| listed(&bare(next.text), UNITS));
        status(word.text.trim_end_matches([')', ','])).filter(|_| !is_amount)
    })
}

fn status(text: &str) -> Option<u16> {
    let code = text.parse().ok().filter(|_| is_number(text, 3))?;
    (100..530).contains(&code).then_some(code)
}

fn is_number(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_digit())
}
