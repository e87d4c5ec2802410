//! A file that has no keys, as one setting for each line.

use super::{
    formats, v1,
    values::{Settings, Value},
};
use crate::{
    Map,
    api::{Digest, Reading},
    redact,
};

fn tidy(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn values(text: &str, reading: Reading) -> Vec<Value> {
    if reading == Reading::V1 {
        return v1::lines(
            text.lines()
                .filter(|line| formats::is_meaningful(line))
                .map(tidy),
        );
    }
    let value = |(written, masked): (&str, &str)| {
        let line = tidy(written);
        let spacing = Digest::of(
            written
                .split(|c: char| !c.is_whitespace())
                .filter(|gap| !gap.is_empty()),
        );
        Value::masked(&line, &tidy(masked))
            .written_if(written != line, &format!("spaced {}", spacing.short()))
    };
    let masked = redact::mask(text);
    let lines = text.split('\n').zip(masked.split('\n'));
    lines
        .filter(|(line, _)| formats::is_meaningful(line) || line.starts_with("#!"))
        .map(value)
        .collect()
}

/// Each line is named by its own digest, so moving one changes nothing.
pub fn settings(name: &str, text: &str, reading: Reading) -> Settings {
    let mut lines = values(text, reading)
        .into_iter()
        .map(|value| (Digest::of([value.text.as_bytes()]), value))
        .peekable();
    let (mut settings, mut seen) = (Settings::default(), Map::<Digest, usize>::default());
    while let Some((digest, value)) = lines.next() {
        // Punctuation alone, such as a closing brace, is in every block and so is no evidence.
        if reading != Reading::V1 && !value.text.contains(char::is_alphanumeric) {
            continue;
        }
        let count = seen
            .entry(digest)
            .and_modify(|count| *count += 1)
            .or_insert(1);
        let repeat = if *count > 1 {
            format!("#{count}")
        } else {
            String::new()
        };
        let place = lines
            .peek()
            .map(|(next, _)| format!("before line[{}]", next.short()))
            .unwrap_or_default();
        settings.insert(
            None,
            &format!("{name}:line[{}{repeat}]", digest.short()),
            value.written(&place),
        );
    }
    settings
}
