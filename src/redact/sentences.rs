//! A secret's name in a sentence, where the next word is the secret only if it could be nothing else.

use super::{
    given::{bare_value, quoted},
    names, ordinary,
    secrecy::Secrecy,
    separator::NameInLine,
    shapes,
};
use crate::words::listed;

const LINKING: &str = "is was are were to now been has changed set reset";

/// Whether it is one of the words that follow a secret's name in a sentence or an error.
pub fn is_common_word(word: &str) -> bool {
    const COMMON: &str = "a an the it its this that and or but not no if in on at of for from with without by as \
        must should cannot can could may will would does did had have needs too all only still \
        missing required invalid expired empty unset undefined unknown wrong incorrect malformed mismatch \
        failed fails failure error errors denied refused rejected revoked rotated renewed unchanged unaffected \
        provided given found detected succeeded timed timeout unauthorized forbidden permission connection \
        context unable unexpected signature environment variable unbound parameter flag option length";
    let word = word.trim_end_matches(['.', ':']);
    listed(word, COMMON) || listed(word, LINKING)
}

/// As in `Unexpected token x` or `missing key x`, which is something in a file and unlocks nothing.
pub fn is_parser_term(name: NameInLine<'_>) -> bool {
    let is_term = match name.text {
        "token" => listed(name.word_before(), "unexpected"),
        "key" => listed(
            name.word_before(),
            "missing unknown unexpected duplicate unrecognized undefined find mapping",
        ),
        _ => false,
    };
    is_term && name.after.starts_with([' ', ':'])
}

/// `tail` is the rest of the line after the name.
pub fn secret_after<'a>(name: NameInLine<'_>, tail: &'a str, secrecy: Secrecy) -> Option<&'a str> {
    let rest = without_linking_words(tail);
    let is_linked = rest.len() < tail.len();
    let word = first_word(rest);
    if listed(name.text, "pin") {
        if is_verb(name, tail) {
            return None;
        }
        if word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(word);
        }
    }
    if let Some(value) = quoted(rest) {
        // In "username and password to `a` and `b`", the password is the second.
        let second = rest
            .get(value.len() + 2..)
            .and_then(|later| quoted(later.strip_prefix(" and ")?));
        let value = second
            .filter(|_| name.word_before() == "and")
            .unwrap_or(value);
        let is_variable = value.contains('_')
            && !value.contains(char::is_lowercase)
            && names::of_name(value) >= Secrecy::Likely;
        let is_password =
            secrecy == Secrecy::Certain && !listed(name.text, "secret") && !is_variable;
        let is_secret = is_password || shapes::is_like_password(value);
        return (is_secret && secrecy.covers(value)).then_some(value);
    }
    let word = match secrecy {
        Secrecy::Certain if !is_linked => after_owner(rest).unwrap_or(word),
        _ => word,
    };
    let is_literal = !word.contains(['=', '(', '$']);
    (is_literal && shapes::is_like_password(word) && secrecy.covers(word)).then_some(word)
}

/// As in "pin `openssl` to 3.0" or "we pin 1200 pods".
fn is_verb(pin: NameInLine<'_>, tail: &str) -> bool {
    let is_noun = pin.text == "PIN"
        || listed(
            pin.word_before(),
            "the a my its our with new old sim card admin user",
        )
        || listed(first_word(tail), "is was")
        || (tail.starts_with(|c: char| c.is_ascii_digit()) && !tail.trim_end().contains(' '));
    !is_noun
}

fn first_word(text: &str) -> &str {
    bare_value(text).trim_end_matches(['.', '!', '?', ':'])
}

/// `x`, of `has been reset to x`.
fn without_linking_words(mut text: &str) -> &str {
    while let Some((word, rest)) = text.split_once(' ')
        && listed(word.trim_start_matches('('), LINKING)
    {
        text = rest;
    }
    text
}

/// `x`, of `for the admin account is x`.
fn after_owner(text: &str) -> Option<&str> {
    let owner = text
        .strip_prefix("for ")
        .or_else(|| text.strip_prefix("of "))?;
    let mut words = owner.split(' ').take(6);
    words.find(|word| listed(word, "is was"))?;
    let word = first_word(words.next()?.trim_matches(['"', '\'', '`']));
    (!ordinary::is_plain(word)).then_some(word)
}
