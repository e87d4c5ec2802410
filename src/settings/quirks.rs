//! What a program may refuse in a file whose settings are right. Mending it is a fix, and must not look like a repeat.

use super::formats;
use crate::redact;

/// A file's own value when more blocks open in it than close, or fewer.
pub const UNBALANCED: &str = "(its braces do not pair up)";

/// What is particular about how the whole file is written.
pub fn of(key: &str, text: &str, is_by_line: bool) -> impl Iterator<Item = &'static str> {
    let is_for_shell = key.ends_with("env");
    let is_spaced = |line: &str| {
        let assignment = line
            .split_once('=')
            .filter(|_| formats::is_meaningful(line));
        assignment.is_some_and(|(name, value)| name.ends_with(' ') || value.starts_with(' '))
    };
    [
        (text.starts_with('\u{feff}'), "after a byte order mark"),
        (
            is_by_line && !text.ends_with('\n'),
            "with no last line break",
        ),
        (is_for_shell && text.contains("\r\n"), "with CRLF"),
        (
            is_for_shell && text.lines().any(is_spaced),
            "with spaces around =",
        ),
    ]
    .into_iter()
    .filter_map(|(is_so, quirk)| is_so.then_some(quirk))
}

/// What is plainly wrong with a file that is read by line.
pub fn fault(key: &str, text: &str) -> Option<String> {
    if let Some(format) = formats::promised(key) {
        return Some(format!("(not read as {format})"));
    }
    let is_paired = |text: &str| {
        let bytes = formats::meaningful_lines(text).flat_map(str::bytes);
        bytes
            .map(|byte| i64::from(byte == b'{') - i64::from(byte == b'}'))
            .sum::<i64>()
            == 0
    };
    // A brace in a password says nothing of the file, and must not show.
    (!is_paired(text) && !is_paired(&redact::mask(text))).then(|| UNBALANCED.into())
}
