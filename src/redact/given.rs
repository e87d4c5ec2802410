//! The value that follows a name, and whether it is that name's secret.

use super::{Style, names::Secrecy, shapes};
use crate::words::listed;

const QUOTES: [char; 3] = ['"', '\'', '`'];
/// Where one begins another, the longer comes first.
const OPERATORS: [&str; 7] = ["=>", ":=", ":-", "==", "!=", "=", ":"];

/// A word that may be a name, with the rest of its line.
#[derive(Clone, Copy)]
pub struct NameInLine<'a> {
    pub before: &'a str,
    pub text: &'a str,
    pub after: &'a str,
}

pub fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-.".contains(c)
}

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq)]
enum Separator {
    Space,
    /// `name=value`, `name => value` and the like.
    Operator,
    /// `name: value`, as in a sentence or a YAML file.
    Colon,
    /// `<name>value`
    Tag,
    /// `define("name", "value")`
    Comma,
    /// `setName("value")`
    Call,
}

impl<'a> NameInLine<'a> {
    /// The separator, and all that is left of the line from the value on.
    fn separator(self) -> Option<(Separator, &'a str)> {
        let rest = self
            .after
            .trim_start_matches(['\\', '"', '\'', ']', ')'])
            .trim_start();
        let (separator, tail) = if let Some(tail) = rest.strip_prefix(": ") {
            (Separator::Colon, tail)
        } else if let Some(tail) = OPERATORS
            .iter()
            .find_map(|operator| rest.strip_prefix(operator))
        {
            (Separator::Operator, tail)
        } else if let Some(tail) = rest.strip_prefix('>')
            && self.before.contains('<')
        {
            (Separator::Tag, tail)
        } else if let Some(tail) = rest.strip_prefix(',')
            && self.is_quoted()
            && tail.trim_start().starts_with(['"', '\'', '<'])
        {
            (Separator::Comma, tail)
        } else if let Some(tail) = self.after.strip_prefix('(')
            && tail.starts_with(QUOTES)
            && self.text.contains("set")
        {
            (Separator::Call, tail)
        } else if !rest.is_empty() && self.after.starts_with([' ', '\t']) {
            return Some((Separator::Space, self.after.trim_start()));
        } else {
            return None;
        };
        let tail = tail.trim_start().trim_start_matches("<<");
        Some((separator, tail.trim_start_matches('\\')))
    }

    fn is_quoted(self) -> bool {
        self.before.ends_with(QUOTES) || self.before.ends_with('{')
    }

    fn is_first_on_line(self) -> bool {
        self.before.trim_start_matches([' ', '\t', '-']).is_empty()
    }
}

/// What follows a name.
pub struct Given<'a> {
    name: NameInLine<'a>,
    separator: Separator,
    value: &'a str,
    /// All that is left of the line, from the value on.
    tail: &'a str,
    is_quoted: bool,
}

impl<'a> Given<'a> {
    pub fn after(name: NameInLine<'a>) -> Option<Self> {
        let (separator, tail) = name.separator()?;
        // SQL Server writes a Unicode string as `N'text'`.
        let tail = tail
            .strip_prefix('N')
            .filter(|rest| rest.starts_with('\''))
            .unwrap_or(tail);
        // In a shell's `${NAME:?message}` and in `scheme://host`, what follows is no value.
        let is_message = name.before.ends_with("${") && name.after.starts_with(":?");
        if is_message || tail.starts_with("//") {
            return None;
        }
        let in_quotes = quoted(tail);
        let value = match in_quotes {
            Some(value) => value.trim_end_matches('\\'),
            None if separator == Separator::Tag => tail.split('<').next()?.trim(),
            None => bare_value(tail),
        };
        // In `"type": "password", "value": "x"`, the comma leads to the next key.
        let after_quotes = tail.get(value.len() + 2..).unwrap_or_default();
        if separator == Separator::Comma && after_quotes.starts_with(':') {
            return None;
        }
        Some(Self {
            name,
            separator,
            value,
            tail,
            is_quoted: in_quotes.is_some(),
        })
    }

    fn is_assigned(&self) -> bool {
        self.separator != Separator::Space
    }

    /// The value, if it could itself be a name.
    pub fn assigned_name(&self) -> Option<&'a str> {
        let is_name = !self.value.is_empty() && self.value.chars().all(is_in_name);
        (self.is_assigned() && is_name).then_some(self.value)
    }

    pub fn opens_collection(&self) -> bool {
        !self.is_quoted && self.value.starts_with(['{', '['])
    }

    pub fn continues_below(&self) -> bool {
        let is_opener = matches!(self.value, "" | "|" | "|-" | ">" | ">-" | "\\" | "(");
        self.is_assigned() && !self.is_quoted && is_opener
    }

    /// Whether the lines below are a YAML mapping or list, as after a bare `secrets:`.
    pub fn opens_yaml_collection(&self) -> bool {
        self.value.is_empty() && self.name.after.starts_with(':')
    }

    pub fn secret(&self, secrecy: Secrecy, style: Style) -> Option<&'a str> {
        let value = self.without_scheme();
        if self.is_expression() || value.starts_with('-') {
            return None;
        }
        let has_scheme = value != self.value;
        if style == Style::Code && self.is_yaml_scalar() && !has_scheme {
            // Such a value runs to the end of the line, spaces and all.
            let uncommented = self.tail.split(" #").next().unwrap_or(self.tail);
            return secrecy.covers(value).then(|| uncommented.trim_end());
        }
        let is_surely_value = match style {
            Style::Code => self.is_value_in_code(secrecy),
            Style::Prose => self.is_value_in_prose(has_scheme),
        };
        if is_surely_value {
            return secrecy.covers(value).then_some(value);
        }
        self.in_sentence(secrecy)
    }

    /// The credentials alone, of a value such as `Bearer x`.
    fn without_scheme(&self) -> &'a str {
        let is_scheme = |word: &str| listed(word, "basic bearer token");
        if let Some((scheme, credentials)) = self.value.split_once(' ')
            && is_scheme(scheme)
        {
            return credentials;
        }
        let is_header = self.name.text.eq_ignore_ascii_case("authorization");
        if is_header && !self.is_quoted && is_scheme(self.value) {
            return bare_value(self.after_value().unwrap_or(self.tail).trim_start());
        }
        self.value
    }

    /// This is exact only for a bare value. A quote shifts it by a byte, which may be inside a character.
    fn after_value(&self) -> Option<&'a str> {
        self.tail.get(self.value.len()..)
    }

    fn is_last_on_line(&self) -> bool {
        self.after_value()
            .is_some_and(|rest| rest.trim_matches([' ', ';', '"', '\'', '\r']).is_empty())
    }

    /// As `read(path)` or `settings[name]`, which only say where the secret is.
    fn is_expression(&self) -> bool {
        let Some((callee, _)) = self.value.split_once(['(', '[']) else {
            return false;
        };
        !self.is_quoted && self.value.starts_with(char::is_alphabetic) && shapes::is_plain(callee)
    }

    fn is_yaml_scalar(&self) -> bool {
        self.separator == Separator::Colon && !self.is_quoted && self.name.is_first_on_line()
    }

    /// A directive is first on its line, or has a name that no sentence would.
    fn is_value_in_code(&self, secrecy: Secrecy) -> bool {
        if self.is_assigned() || self.is_quoted || self.name.text.contains(['-', '_']) {
            return true;
        }
        self.is_last_on_line() && (self.name.is_first_on_line() || secrecy == Secrecy::Certain)
    }

    fn is_value_in_prose(&self, has_scheme: bool) -> bool {
        if self.name.text.starts_with("--") {
            return true;
        }
        match self.separator {
            Separator::Space => false,
            Separator::Colon => self.is_last_on_line() || self.is_quoted || has_scheme,
            _ => true,
        }
    }

    /// Here a word is the secret only if it could be nothing else.
    fn in_sentence(&self, secrecy: Secrecy) -> Option<&'a str> {
        let rest = without_linking_words(self.tail);
        let is_odd = |text: &str| text.len() >= 6 && !shapes::is_plain(text);
        if let Some(value) = quoted(rest) {
            let is_password = secrecy == Secrecy::Certain && !listed(self.name.text, "secret");
            return (secrecy.covers(value) && (is_password || is_odd(value))).then_some(value);
        }
        let word = bare_value(rest).trim_end_matches(['.', '!', '?', ':']);
        let is_pin =
            listed(self.name.text, "pin") && word.bytes().all(|byte| byte.is_ascii_digit());
        let is_literal = word.contains(char::is_alphanumeric) && !word.contains(['=', '(', '$']);
        (secrecy.covers(word) && (is_pin || (is_literal && is_odd(word)))).then_some(word)
    }
}

/// `x`, of `has been reset to x`.
fn without_linking_words(mut text: &str) -> &str {
    const LINKING: &str = "is was are were to now been has changed set reset";
    while let Some((word, rest)) = text.split_once(' ')
        && listed(word.trim_start_matches('('), LINKING)
    {
        text = rest;
    }
    text
}

/// If the text opens a quote, what is in it. One that is never closed runs to the end.
fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|c| QUOTES.contains(c))?;
    text.strip_prefix(quote)?.split(quote).next()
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
