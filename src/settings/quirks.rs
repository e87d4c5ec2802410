//! What a program may refuse in a file whose settings are right. Mending it is a fix, and must not look like a repeat.

use super::formats;
use crate::{model::Value, redact};

/// What is particular about how the whole file is written.
pub fn of(key: &str, text: &str, has_lines: bool) -> Vec<&'static str> {
    let mut quirks = Vec::new();
    if text.starts_with('\u{feff}') {
        quirks.push("after a byte order mark");
    }
    if has_lines && !text.ends_with('\n') {
        quirks.push("with no last line break");
    }
    let is_for_shell = key.ends_with("env");
    if is_for_shell && text.contains("\r\n") {
        quirks.push("with CRLF");
    }
    if is_for_shell && text.lines().any(is_spaced_assignment) {
        quirks.push("with spaces around =");
    }
    quirks
}

fn is_spaced_assignment(line: &str) -> bool {
    let Some((name, value)) = line.split_once('=') else {
        return false;
    };
    formats::is_meaningful(line) && (name.ends_with(' ') || value.starts_with(' '))
}

/// What is plainly wrong with a file that is read by line.
pub fn fault(key: &str, text: &str) -> Option<Value> {
    if let Some(format) = formats::promised(key) {
        return Some(Value::unparsed(format));
    }
    let is_paired = |text: &str| {
        let bytes = formats::code_lines(text).flat_map(str::bytes);
        bytes
            .map(|byte| i64::from(byte == b'{') - i64::from(byte == b'}'))
            .sum::<i64>()
            == 0
    };
    // A brace in a password says nothing of the file, and must not show.
    (!is_paired(text) && !is_paired(&redact::mask(text))).then_some(Value::Unbalanced)
}
