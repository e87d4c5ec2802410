//! A file that has no keys, as one setting for each line.

use super::{Entry, Settings, formats};
use crate::{Map, api::Digest, model::Path, redact};

pub(super) fn settings(file: &Path, text: &str) -> Settings {
    let masked = redact::mask(text);
    let has_slash_comments = formats::has_slash_comments(file.as_str());
    let is_comment = |line: &str| {
        let is_slashed = has_slash_comments && line.trim_start().starts_with("//");
        is_slashed || !(formats::is_meaningful(line) || line.starts_with("#!"))
    };
    let entries = text
        .split('\n')
        .zip(masked.split('\n'))
        .filter(|(line, _)| !is_comment(line))
        .map(|(line, masked)| entry(line, masked));
    // Punctuation alone, such as a closing brace, is in every block and so is no evidence.
    named(file, entries, |entry| {
        entry.value.text().contains(char::is_alphanumeric)
    })
}

/// Every line that is no comment, punctuation included, as `entry` makes it.
pub fn all(file: &Path, text: &str, entry: impl Fn(&str) -> Entry) -> Settings {
    let entries = formats::code_lines(text).map(|line| entry(&tidy(line)));
    named(file, entries, |_| true)
}

fn tidy(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn entry(written: &str, masked: &str) -> Entry {
    let line = tidy(written);
    let mut entry = Entry::masked(&line, &tidy(masked));
    if written != line {
        let gaps = written
            .split(|c: char| !c.is_whitespace())
            .filter(|gap| !gap.is_empty());
        entry.note(&format!("spaced {}", Digest::of(gaps).short()));
    }
    entry
}

/// Each line is named by its own digest, so moving one changes nothing.
fn named(
    file: &Path,
    entries: impl Iterator<Item = Entry>,
    is_kept: impl Fn(&Entry) -> bool,
) -> Settings {
    let mut lines = entries
        .map(|entry| (Digest::of([entry.value.text()]), entry))
        .peekable();
    let mut settings = Settings::default();
    let mut counts = Map::<Digest, usize>::default();
    while let Some((digest, mut entry)) = lines.next() {
        if !is_kept(&entry) {
            continue;
        }
        if let Some((next, _)) = lines.peek() {
            entry.note(&format!("before line[{}]", next.short()));
        }
        let count = counts.entry(digest).or_default();
        *count += 1;
        let setting = match *count {
            1 => file.line(digest.short()),
            count => file.line(format_args!("{}#{count}", digest.short())),
        };
        settings.insert(None, setting, entry);
    }
    settings
}
