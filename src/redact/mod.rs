//! Tells secrets from settings, by name, by shape and by place. A false alarm costs one match, and a miss leaks.

mod about;
mod amount;
mod assignments;
mod given;
mod labels;
mod links;
mod logins;
mod names;
mod ordinary;
mod password_files;
mod programs;
mod references;
mod secrecy;
mod sentences;
mod separator;
mod shapes;

use std::{borrow::Cow, ops::Range};

use assignments::Assignments;
pub(super) use labels::{Label, Labels};
pub(super) use ordinary::is_plain;
use secrecy::Secrecy;

use crate::text::{clipped, first_bytes};

/// What is stored in place of a secret.
pub const REDACTED: &str = "redacted";
/// A longer line is read in pieces, so that the work stays in step with its length.
const LONGEST_PIECE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    /// A setting's value, a command or a file, in which a word after a name is its value.
    Code,
    /// Sentences, in which it is usually just the next word.
    Prose,
}

/// Whether a setting's value must not be stored.
pub fn is_secret(setting: &str, value: &str) -> bool {
    is_secret_by_name(setting, value) || holds_secret(value)
}

/// Whether the setting's name makes all of this value a secret.
pub(super) fn is_secret_by_name(setting: &str, value: &str) -> bool {
    names::of_setting(setting).covers(value)
}

/// Whether the name leaves little doubt, whatever the value.
pub fn names_secret(setting: &str) -> bool {
    names::of_setting(setting) >= Secrecy::Likely
}

/// Whether a script, an address or a line of a file has a secret anywhere in it.
pub fn holds_secret(text: &str) -> bool {
    !spans(text, Style::Code).is_empty()
}

/// The secrets in a command or a file.
pub fn secrets_in(text: &str) -> Vec<&str> {
    spans(text, Style::Code)
        .into_iter()
        .filter_map(|span| text.get(span))
        .collect()
}

/// Whether a stored value has lost something to masking, and so can match nothing.
///
/// The mark counts wherever it stands. A command's secret is also masked inside longer words, so that the password
/// `postgres` leaves `redactedql://db`, and stored records have such values.
pub fn is_masked(value: &str) -> bool {
    value.contains(REDACTED)
}

/// A command or a file with each secret in it masked. Every line stays a line.
pub fn mask(text: &str) -> Cow<'_, str> {
    masked(text, Style::Code)
}

/// Prose, such as a message or a lesson, with each secret in it masked.
pub fn scrub(text: &str) -> String {
    masked(text, Style::Prose).into_owned()
}

/// The start of some prose, on one line of at most `most` characters. It is masked first, since a secret that has
/// been cut may not be recognised.
pub fn excerpt(prose: &str, most: usize) -> String {
    clipped(&scrub(prose), most)
}

/// A parser's message without the input that it quotes, which may be anything.
pub fn without_quoted(message: &str) -> String {
    if let Some((before, _)) = message.split_once('"')
        && let Some((_, after)) = message.rsplit_once('"')
    {
        return scrub(&format!("{before}(…){after}"));
    }
    // Serde puts numbers and unknown variants in backticks, as it does the names of fields.
    for lead in ["integer", "point", "variant"] {
        if let Some((before, rest)) = message.split_once(&format!("{lead} `"))
            && let Some((_, after)) = rest.split_once('`')
        {
            return scrub(&format!("{before}{lead} (…){after}"));
        }
    }
    scrub(message)
}

fn masked(text: &str, style: Style) -> Cow<'_, str> {
    mask_spans(text, spans(text, style))
}

/// `spans` are in the order of their starts.
pub(super) fn mask_spans(text: &str, spans: Vec<Range<usize>>) -> Cow<'_, str> {
    let (mut out, mut done) = (String::new(), 0);
    for span in spans {
        // Nothing lies between two secrets that overlap, and they share one mask.
        if let Some(between) = text.get(done..span.start) {
            out.extend([between, REDACTED]);
        }
        done = done.max(span.end);
    }
    if done == 0 {
        return text.into();
    }
    out.extend(text.get(done..));
    out.into()
}

/// Where the secrets are, in order. They may overlap.
fn spans(text: &str, style: Style) -> Vec<Range<usize>> {
    if is_one_short_word(text) {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut private_key = PrivateKey::default();
    let mut assignments = Assignments::new(style);
    for line in text.split('\n').flat_map(pieces) {
        found.extend(private_key.part_in(line));
        found.extend(assignments.secrets_in(line));
        let written: Vec<&str> = line.split_whitespace().collect();
        let words: Vec<&str> = written.iter().copied().map(without_punctuation).collect();
        for word in words.iter().filter(|word| shapes::may_hold_secret(word)) {
            found.extend(shapes::secrets_in(word));
        }
        found.extend(programs::secrets_in(&written, &words, style));
        found.extend(password_files::in_words(&words));
        found.extend(password_files::in_user_list(line));
    }
    found.retain(|secret| !secret.is_empty() && *secret != REDACTED);
    let mut spans: Vec<_> = found
        .into_iter()
        .filter_map(|secret| span_of(secret, text))
        .collect();
    spans.sort_by_key(|span| span.start);
    spans
}

/// Most values are, and only a name could make such a value a secret.
fn is_one_short_word(text: &str) -> bool {
    text.len() < 20
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-/%".contains(&byte))
}

fn without_punctuation(word: &str) -> &str {
    word.trim_matches(['"', '\'', '`', ';', ',', '(', ')'])
}

/// Follows a PEM private key from line to line.
#[derive(Default)]
struct PrivateKey {
    is_open: bool,
}

impl PrivateKey {
    fn part_in<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let body = match Self::after_header(line) {
            Some(body) => body,
            None if self.is_open => line,
            None => return None,
        };
        self.is_open = !body.contains("-----END");
        body.split("-----END").next().map(str::trim)
    }

    fn after_header(line: &str) -> Option<&str> {
        // This is far quicker than the search below, and nearly every line fails it.
        if !line.contains("-----BEGIN") {
            return None;
        }
        let (before, rest) = line.split_once("PRIVATE KEY")?;
        before
            .contains("-----BEGIN")
            .then(|| rest.trim_start_matches(['-', ' ']))
    }
}

/// Where `part` is, if it was cut from `text`.
fn span_of(part: &str, text: &str) -> Option<Range<usize>> {
    let start = part.as_ptr().addr().checked_sub(text.as_ptr().addr())?;
    let end = start + part.len();
    (end <= text.len()).then_some(start..end)
}

/// A line in pieces of at most [`LONGEST_PIECE`] bytes.
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = line.split_at_checked(first_piece_length(line))?;
        line = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

/// A line is cut where a value is unlikely to be parted from its name.
fn first_piece_length(line: &str) -> usize {
    if line.len() <= LONGEST_PIECE {
        return line.len();
    }
    let longest = first_bytes(line, LONGEST_PIECE);
    match longest.rfind([',', ';', '}', '&']) {
        Some(pause) if pause > longest.len() / 2 => pause,
        _ => longest.len(),
    }
}

#[cfg(test)]
mod tests;
