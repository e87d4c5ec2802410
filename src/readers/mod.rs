//! Every reader of users' text, with what must hold of it whatever it is given. Above all, it must not panic.
//!
//! The property test and the fuzzer both run this table. A new reader belongs in it.

#![allow(
    clippy::arithmetic_side_effects,
    clippy::indexing_slicing,
    clippy::unwrap_used,
    reason = "this is test code, which reports a fault by panicking"
)]

mod imports;
mod objects;
mod records;
mod samples;
#[cfg(test)]
mod tests;
mod values;

pub struct Reader {
    pub name: &'static str,
    /// Panics if the reader does, or if its answer is wrong.
    pub check: fn(&str),
    /// Well-formed inputs to start from, since random text gets past few first lines.
    pub examples: &'static [&'static str],
}

const fn reader(name: &'static str, check: fn(&str), examples: &'static [&'static str]) -> Reader {
    Reader {
        name,
        check,
        examples,
    }
}

pub const READERS: &[Reader] = &[
    reader("maskers", values::maskers, values::SECRETS),
    reader("amounts", values::amounts, values::AMOUNTS),
    reader("quantities", values::quantities, values::QUANTITIES),
    reader(
        "paths",
        values::paths,
        &["db\0pool.size\0maxHTTPPool", "config.a.yaml:ports[0].value"],
    ),
    reader(
        "images",
        values::images,
        &["mirror:5000/library/nginx:1.27-alpine@sha256:ab"],
    ),
    reader(
        "overrides",
        values::overrides,
        &["3f2a9c1b: the gateway is faster now", "3f2a: YOUR REASON"],
    ),
    reader(
        "flags",
        values::flags,
        &["deploy/payments", "1h30m", "enforce", "2026-03-06"],
    ),
    reader(
        "printing",
        values::printing,
        &["1. see www.example.com, @team and a_b\u{202e} <b>"],
    ),
    reader("logs", values::logs, values::LOGS),
    reader("healthy-logs", values::healthy_logs, values::HEALTHY_LOGS),
    reader("arguments", objects::arguments, objects::COMMANDS),
    reader("files", objects::files, objects::FILES),
    reader("templates", objects::templates, objects::EDITS),
    reader("rollouts", objects::rollouts, objects::EDITS),
    reader(
        "canaries",
        objects::canaries,
        &["Halt shop.prod advancement success rate 71.20% < 99%"],
    ),
    reader("reviews", objects::reviews, objects::EDITS),
    reader("replay", records::replay, objects::EDITS),
    reader("records", records::records, objects::EDITS),
    reader(
        "times",
        records::times,
        &[
            "0123456789abcdefghij",
            "aaaaaaaaaaaaaaaaaaaa",
            "bbbbbbbbbbbbbbbbbbbb",
        ],
    ),
    reader(
        "search",
        records::search,
        &["Retries overlapped, and debited twice\0why were we debited?"],
    ),
    reader("dates", imports::dates, imports::DATES),
    reader("postmortems", imports::postmortems, imports::POSTMORTEMS),
    reader("spreadsheets", imports::spreadsheets, imports::SPREADSHEETS),
    reader("git", imports::git, imports::GIT_LOGS),
    reader("manifests", imports::manifests, imports::MANIFESTS),
];

/// What the readers look for, to be mixed into their input.
#[rustfmt::skip]
pub const WORDS: &[&str] = &[
    "\0", "\n", "\r\n", " ", "  ", "\t", "\"", "'", "`", "\\", "=", " = ", ":", ": ", ",", ";", ".", "-", "--", "_", "/", "@", "&", "?",
    "#", "%", "$", "${", "$(", "{", "}", "[", "]", "(", ")", "<", ">", "</", "|", "*", "**", "->", "→", "=>", "://", "---\n", "- ",
    "é", "ß", "İ", "ǅ", "Пароль", "語", "🦀", "…", "“", "\u{a0}", "\u{85}", "\u{301}", "\u{2028}", "\u{202e}", "\u{3000}", "\u{feff}", "\x1b[",
    "0", "1", "-1", "60", "0.5", "1e99", "2147483647", "-2147483648", "4294967295", "9223372036854775807", "18446744073709551615",
    "99999999999999999999999999999", "9999-12-30T21:59:59Z", "-009999-01-02T01:59:59Z", "876000h", "null", "true", "[]", "{}",
    "Mi", "Ei", "m", "ms", "h", "password", "password=\"", "secret", "secrets", "token", "Authorization", "Bearer ", "key", "name", "value",
    "redacted", "-----BEGIN PRIVATE KEY-----", "-----END", "mysql ", "-p", "-u", "-Xmx", "curl ", " is ", " from ", " to ", " and ",
    "env.", "config.", ":line[", "image", "Failed", "Held", "FATAL ", "March", "UTC+", "pm", "## ", "Date: ",
];

/// The input's first parts, which a NUL divides. Those that it lacks are empty.
fn parts<const N: usize>(text: &str) -> [&str; N] {
    let mut parts = text.splitn(N, '\0');
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

/// The example with some of its values replaced, so that what is given reaches every field, however deep.
///
/// The first two characters of each part of `edits` pick a value. The rest takes its place, as JSON if it is that.
fn edited(mut example: serde_json::Value, edits: &str) -> serde_json::Value {
    let mut pointers = Vec::new();
    list_pointers(&example, "", &mut pointers);
    for edit in edits.split('\0') {
        let mut rest = edit.chars();
        let (Some(first), Some(second)) = (rest.next(), rest.next()) else {
            continue;
        };
        let pointer = &pointers[(first as usize * 127 + second as usize) % pointers.len()];
        if let Some(value) = example.pointer_mut(pointer) {
            *value = serde_json::from_str(rest.as_str()).unwrap_or_else(|_| rest.as_str().into());
        }
    }
    example
}

fn list_pointers(json: &serde_json::Value, pointer: &str, pointers: &mut Vec<String>) {
    let fields = json
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.replace('/', "~1"), value));
    let items = json
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(at, item)| (at.to_string(), item));
    for (step, value) in fields.chain(items) {
        let below = format!("{pointer}/{step}");
        list_pointers(value, &below, pointers);
        pointers.push(below);
    }
}
