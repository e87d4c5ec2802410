//! Tells secrets from settings, by name, by shape and by place. A false alarm costs one match, and a miss leaks.

mod amount;
mod assignments;
mod names;
mod programs;
mod shapes;

use std::{borrow::Cow, ops::Range};

use names::Claim;
pub(super) use shapes::{is_plain, is_random};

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
    names::claim(setting).covers(value)
}

/// Whether the name leaves little doubt, whatever the value.
pub fn names_secret(setting: &str) -> bool {
    names::claim(setting) >= Claim::Likely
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
    if let Some(((before, _), (_, after))) = message.split_once('"').zip(message.rsplit_once('"')) {
        return scrub(&format!("{before}(…){after}"));
    }
    let without_backticks = |lead: &str| {
        let (before, rest) = message.split_once(&format!("{lead} `"))?;
        let (_, after) = rest.split_once('`')?;
        Some(format!("{before}{lead} (…){after}"))
    };
    scrub(
        ["integer", "point", "variant"]
            .into_iter()
            .find_map(without_backticks)
            .as_deref()
            .unwrap_or(message),
    )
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
    let is_one_short_word = text.len() < 20
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-/%".contains(&byte));
    if is_one_short_word {
        return Vec::new();
    }
    let (mut found, mut reader, mut in_key) = (Vec::new(), assignments::Reader::new(style), false);
    for line in text.split('\n').flat_map(pieces) {
        let opens_key = line
            .contains("-----BEGIN")
            .then(|| line.split_once("PRIVATE KEY"))
            .flatten()
            .filter(|(before, _)| before.contains("-----BEGIN"));
        if in_key || opens_key.is_some() {
            let body = opens_key.map_or(line, |(_, rest)| rest.trim_start_matches(['-', ' ']));
            in_key = !body.contains("-----END");
            found.extend(body.split("-----END").next().map(str::trim));
        }
        found.extend(reader.secrets_in(line));
        let words: Vec<&str> = line
            .split_whitespace()
            .map(|word| word.trim_matches(['"', '\'', '`', ';', ',', '(', ')']))
            .collect();
        found.extend(
            words
                .iter()
                .filter(|word| shapes::may_hold_secret(word))
                .flat_map(|word| shapes::secrets_in(word)),
        );
        found.extend(
            programs::secrets_in(&words)
                .into_iter()
                .chain(programs::in_user_list(line)),
        );
    }
    found.retain(|secret| !secret.is_empty() && *secret != REDACTED);
    let mut spans: Vec<_> = found
        .into_iter()
        .filter_map(|secret| span_of(secret, text))
        .collect();
    spans.sort_by_key(|span| span.start);
    spans
}

/// Where `part` is, if it was cut from `text`.
fn span_of(part: &str, text: &str) -> Option<Range<usize>> {
    let start = part.as_ptr().addr().checked_sub(text.as_ptr().addr())?;
    let end = start + part.len();
    (end <= text.len()).then_some(start..end)
}

/// Cut where a value is unlikely to be parted from its name.
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let longest = first_bytes(line, LONGEST_PIECE);
        let pause = if longest.len() < line.len() {
            longest.rfind([',', ';', '}', '&'])
        } else {
            None
        };
        let cut = pause
            .filter(|at| *at > longest.len() / 2)
            .unwrap_or(longest.len());
        let (piece, rest) = line.split_at_checked(cut)?;
        line = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

#[cfg(test)]
mod tests;
