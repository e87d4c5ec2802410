//! A name and its value within a line: `password=x`, `"token": "x"`, `<password>x`, `requirepass x`, "the password is x".

use super::{
    Style,
    names::{
        Claim, {self},
    },
    shapes,
};
use crate::{
    text::{first_bytes, split_before},
    words::{among, listed},
};

const QUOTES: [char; 3] = ['"', '\'', '`'];

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-.".contains(c)
}

/// What comes before the first name, the name, and what follows it.
fn next_name(text: &str) -> Option<(&str, &str, &str)> {
    let (gap, rest) = split_before(text, is_in_name);
    let (name, after) = split_before(rest, |c| !is_in_name(c));
    (!name.is_empty()).then_some((gap, name, after))
}

/// If the text opens a quote, what is in it. One that is never closed runs to the end.
fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|c| QUOTES.contains(c))?;
    text.strip_prefix(quote)?.split(quote).next()
}

/// Reads a text line by line, since a name may stand on the line above its value.
pub struct Reader {
    style: Style,
    /// After `name: DB_PASSWORD`, what that says of the next `value`.
    named: Claim,
    /// After `password: |` or `secrets:`, its indentation, and whether the lines below are one value.
    block: Option<(usize, bool)>,
    /// After a JAAS `LoginModule`, `user_NAME` holds that user's password.
    in_login_module: bool,
}

impl Reader {
    pub fn new(style: Style) -> Self {
        Self {
            style,
            named: Claim::Nothing,
            block: None,
            in_login_module: false,
        }
    }

    pub fn secrets_in<'a>(&mut self, line: &'a str) -> Vec<&'a str> {
        let mut found = Vec::from_iter(self.in_block(line));
        let mut rest = line;
        // After `"secrets": {`, until the closing brace.
        let mut in_group = false;
        while let Some((gap, name, after)) = next_name(rest) {
            in_group &= !gap.contains('}');
            let before = first_bytes(line, line.len() - name.len() - after.len());
            rest = after;
            let is_label = among(name, &["name", "key", "type"]);
            self.in_login_module |= name.ends_with("LoginModule");
            let claim = match names::of_name(name) {
                _ if before.ends_with("</") => continue,
                _ if among(name, &["value"]) => std::mem::replace(&mut self.named, Claim::Nothing),
                _ if name == "code" && before.ends_with(['?', '&']) => Claim::Possible,
                _ if self.in_login_module && name.starts_with("user_") => Claim::Certain,
                Claim::Nothing if names::is_group(name) => Claim::Likely,
                Claim::Nothing if in_group && !names::is_about(name) => Claim::Likely,
                Claim::Nothing if !is_label => continue,
                claim => claim,
            };
            let Some(given) = Given::read(before, name, after) else {
                continue;
            };
            if is_label
                && given.is_assigned
                && given.value.chars().all(is_in_name)
                && !given.value.is_empty()
            {
                let kept = if listed(name, "type") {
                    self.named
                } else {
                    Claim::Nothing
                };
                self.named = names::of_name(given.value).max(kept);
            }
            if given.value.starts_with(['{', '[']) && !given.is_quoted {
                in_group |= names::is_group(name);
            } else if given.is_assigned
                && matches!(given.value, "" | "|" | "|-" | ">" | ">-" | "\\" | "(")
                && !given.is_quoted
            {
                let opens =
                    claim >= Claim::Likely && self.style == Style::Code && after.trim().len() <= 4;
                self.block = opens.then(|| {
                    (
                        indentation(line),
                        !given.value.is_empty() || !after.starts_with(':'),
                    )
                });
            } else if is_label && self.named != Claim::Nothing {
                // The value is itself a name, and is read next.
            } else {
                found.extend(given.secret(claim, name, before, self.style));
            }
        }
        found
    }

    fn in_block<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let text = line.trim();
        self.block.take_if(|(depth, is_whole)| {
            !text.is_empty()
                && (text.starts_with("</")
                    || text.starts_with(')')
                    || (indentation(line) <= *depth && (!*is_whole || text.contains([':', '=']))))
        });
        let value = match (self.block?, text.split_once(": ")) {
            ((_, false), Some((key, value))) => Some(value).filter(|_| !names::is_about(key))?,
            ((_, false), None) if text.ends_with(':') => return None,
            _ => text.trim_start_matches("- "),
        };
        Some(value).filter(|value| Claim::Likely.covers(value))
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// What follows a name.
struct Given<'a> {
    value: &'a str,
    /// All that is left of the line, from the value on.
    tail: &'a str,
    /// With `=`, `:` or the like between them, and not a space alone.
    is_assigned: bool,
    is_quoted: bool,
    /// As in a sentence, or a YAML file.
    has_colon: bool,
}

impl<'a> Given<'a> {
    fn read(before: &str, name: &str, after: &'a str) -> Option<Self> {
        let is_name_quoted = before.ends_with(QUOTES) || before.ends_with('{');
        let rest = after
            .trim_start_matches(['\\', '"', '\'', ']', ')'])
            .trim_start();
        let beyond = rest.strip_prefix([',', '(']).unwrap_or(rest);
        let separator = ["=>", ":=", ":-", "==", "!=", "=", ":"]
            .into_iter()
            .find(|it| rest.starts_with(it))
            .or(match rest.chars().next()? {
                '>' if before.contains('<') => Some(">"),
                ',' if is_name_quoted && beyond.trim_start().starts_with(['"', '\'', '<']) => {
                    Some(",")
                }
                '(' if after.starts_with('(')
                    && beyond.starts_with(QUOTES)
                    && name.contains("set") =>
                {
                    Some("(")
                }
                _ => None,
            });
        let tail = match separator {
            Some(separator) => rest
                .strip_prefix(separator)?
                .trim_start()
                .trim_start_matches("<<")
                .trim_start_matches('\\'),
            None if after.starts_with([' ', '\t']) => after.trim_start(),
            None => return None,
        };
        let tail = tail
            .strip_prefix('N')
            .filter(|it| it.starts_with('\''))
            .unwrap_or(tail);
        // In a shell's `${NAME:?message}`, what follows is no value.
        let is_message = before.ends_with("${") && after.starts_with(":?");
        if tail.starts_with("//")
            || is_message
            || (separator == Some("(") && !tail.starts_with(QUOTES))
        {
            return None;
        }
        let in_quotes = quoted(tail);
        let has_colon = separator == Some(":") && rest.starts_with(": ");
        let value = match in_quotes {
            Some(value) => value.trim_end_matches('\\'),
            None if separator == Some(">") => tail.split('<').next()?.trim(),
            None => bare_value(tail),
        };
        // In `"type": "password", "value": "x"`, the comma leads to the next key.
        if separator == Some(",")
            && tail
                .get(value.len() + 2..)
                .is_some_and(|it| it.starts_with(':'))
        {
            return None;
        }
        Some(Self {
            value,
            tail,
            is_assigned: separator.is_some(),
            is_quoted: in_quotes.is_some(),
            has_colon,
        })
    }

    fn secret(&self, claim: Claim, name: &str, before: &str, style: Style) -> Option<&'a str> {
        let is_scheme = |word: &str| listed(word, "basic bearer token");
        // This is only of use for a bare value. A quote shifts it by a byte, which may be inside a character.
        let after_value = self.tail.get(self.value.len()..);
        let value = match self.value.split_once(' ') {
            Some((scheme, credentials)) if is_scheme(scheme) => credentials,
            _ if is_scheme(self.value)
                && !self.is_quoted
                && name.eq_ignore_ascii_case("authorization") =>
            {
                bare_value(after_value.unwrap_or(self.tail).trim_start())
            }
            _ => self.value,
        };
        let is_first = before.trim_start_matches([' ', '\t', '-']).is_empty();
        let is_last = after_value
            .is_some_and(|rest| rest.trim_matches([' ', ';', '"', '\'', '\r']).is_empty());
        let is_call = !self.is_quoted
            && self.value.contains(['(', '['])
            && self.value.starts_with(char::is_alphabetic)
            && shapes::is_plain(self.value.split(['(', '[']).next()?);
        let is_sure = match style {
            _ if is_call || value.starts_with('-') => return None,
            Style::Prose if name.starts_with("--") => true,
            Style::Prose => {
                self.is_assigned
                    && (!self.has_colon || is_last || self.is_quoted || value != self.value)
            }
            Style::Code
                if self.is_assigned
                    && is_first
                    && self.has_colon
                    && !self.is_quoted
                    && value == self.value =>
            {
                return claim
                    .covers(value)
                    .then(|| self.tail.split(" #").next().unwrap_or(self.tail).trim_end());
            }
            // A directive is first on its line, or has a name that no sentence would.
            Style::Code => {
                self.is_assigned
                    || self.is_quoted
                    || name.contains(['-', '_'])
                    || (is_last && (is_first || claim == Claim::Certain))
            }
        };
        if is_sure {
            return Some(value).filter(|value| claim.covers(value));
        }
        self.in_sentence(claim, name)
    }

    /// Here a word is the secret only if it could be nothing else.
    fn in_sentence(&self, claim: Claim, name: &str) -> Option<&'a str> {
        let mut rest = self.tail;
        while let Some((word, more)) = rest.split_once(' ')
            && listed(
                word.trim_start_matches('('),
                "is was are were to now been has changed set reset",
            )
        {
            rest = more;
        }
        let is_password = claim == Claim::Certain && !listed(name, "secret");
        if let Some(value) = quoted(rest) {
            return Some(value).filter(|it| {
                claim.covers(it) && (is_password || (it.len() >= 6 && !shapes::is_plain(it)))
            });
        }
        let word = bare_value(rest).trim_end_matches(['.', '!', '?', ':']);
        let is_code = listed(name, "pin") && word.bytes().all(|byte| byte.is_ascii_digit());
        let is_odd = word.len() >= 6
            && word.contains(char::is_alphanumeric)
            && !shapes::is_plain(word)
            && !word.contains(['=', '(', '$']);
        Some(word).filter(|word| claim.covers(word) && (is_odd || is_code))
    }
}

/// A value with no quotes ends at a space, or where the next name begins, as in a query or a connection string.
fn bare_value(text: &str) -> &str {
    let word = text.split([' ', '\t', '\r', '"']).next().unwrap_or(text);
    let before_next_name = |(at, separator): (usize, &str)| {
        let (value, rest) = word.split_at_checked(at)?;
        let (name, _) = rest.strip_prefix(separator)?.split_once('=')?;
        name.chars().all(is_in_name).then_some(value)
    };
    let value = word
        .match_indices(['&', ';', ','])
        .take(32)
        .find_map(before_next_name)
        .unwrap_or(word);
    let value = value.trim_end_matches([';', ',', '\'']);
    if value.contains(['(', '{']) {
        value
    } else {
        value.trim_end_matches([')', '}'])
    }
}
