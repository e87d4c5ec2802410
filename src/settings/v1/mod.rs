//! The rules of [`Reading::V1`](crate::api::Reading) that the current reading has replaced.
//!
//! Stored records were made with these, and are compared with a proposal as these read it. So they never change.

pub mod secret;

use super::values::Value;
use crate::{words, words::among};

/// A line with a secret anywhere in it was one secret.
pub fn lines(lines: impl Iterator<Item = String>) -> Vec<Value> {
    let mut opens_secret = false;
    let value = |line: String| {
        let value = if opens_secret || secret::holds_secret(&line) {
            Value::secret(&line)
        } else {
            Value::public(&line)
        };
        // As in `password: |`, where the value is on the next line.
        let opening = line.trim_end_matches(['|', '-', '\\', ' ']);
        opens_secret = opening.ends_with([':', '=', '>'])
            && !opening.contains("</")
            && secret::names_secret(opening.trim_end_matches([':', '=', '>', ' ']));
        value
    };
    lines.map(value).collect()
}

pub fn is_stamp(key: &str) -> bool {
    const WORDS: &str = "restarted restart redeploy reloaded rollme timestamp date version revision commit chart build";
    let name = key.rsplit('/').next().unwrap_or(key);
    let ends_in = |name, words| {
        words::words(name)
            .last()
            .is_some_and(|word| among(word, words))
    };
    key.starts_with("checksum")
        || key.contains("reloader.stakater.com")
        || ends_in(key, &["checksum", "hash", "sha", "sha256", "digest"])
        || ends_in(name, &["at", "time"])
        || words::words(name).any(|word| words::listed(word, WORDS))
}
