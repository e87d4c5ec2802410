//! The value that follows a name, and whether it is that name's secret.

use super::{
    Style, ordinary, references,
    secrecy::Secrecy,
    sentences,
    separator::{NameInLine, QUOTES, Separator, is_in_name},
};
use crate::words::listed;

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
            None if separator == Separator::Tag => in_element(tail),
            None => placeholder(tail).unwrap_or_else(|| bare_value(tail)),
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

    pub fn is_assigned(&self) -> bool {
        self.separator != Separator::Space
    }

    /// The value, if it could itself be a name.
    pub fn assigned_name(&self) -> Option<&'a str> {
        let is_name = !self.value.is_empty() && self.value.chars().all(is_in_name);
        (self.is_assigned() && is_name).then_some(self.value)
    }

    pub fn opens_collection(&self) -> bool {
        // ODBC quotes a value with braces.
        let is_braced = self.value.ends_with('}') && !self.value.contains([':', '=', '\'', ',']);
        !self.is_quoted && self.value.starts_with(['{', '[']) && !is_braced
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
        if self.is_expression() || value.starts_with('-') || sentences::is_parser_term(self.name) {
            return None;
        }
        let has_scheme = value != self.value;
        if style == Style::Code && self.is_yaml_scalar() && !has_scheme {
            // Such a value runs to the end of the line, spaces and all.
            let uncommented = self.tail.split(" #").next().unwrap_or(self.tail);
            let scalar = uncommented.trim_end();
            return (secrecy.covers(value) && secrecy.covers(scalar)).then_some(scalar);
        }
        let is_surely_value = match style {
            Style::Code => self.is_value_in_code(secrecy),
            Style::Prose => self.is_value_in_prose(has_scheme),
        };
        if is_surely_value && !self.reads_as_sentence(style) {
            return secrecy.covers(value).then_some(value);
        }
        sentences::secret_after(self.name, self.tail, secrecy)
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
        !self.is_quoted && self.value.starts_with(char::is_alphabetic) && ordinary::is_plain(callee)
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

    /// Whether the name is only mentioned, as in `API_TOKEN is not set`, `bad token: expired` or `acl is_secret src`.
    fn reads_as_sentence(&self, style: Style) -> bool {
        match self.separator {
            Separator::Space if self.is_directive() => false,
            Separator::Space => self.is_remark() || (!self.is_quoted && self.name.takes_no_value()),
            Separator::Colon if self.is_quoted => false,
            Separator::Colon => {
                let ends_path = style == Style::Prose && self.name.before.ends_with('/');
                ends_path || sentences::is_common_word(self.value)
            }
            _ => false,
        }
    }

    /// A flag, or a name that has a line to itself and its value.
    fn is_directive(&self) -> bool {
        let is_alone = self.name.is_first_on_line() && (self.is_quoted || self.is_last_on_line());
        let is_lower = !self.name.text.contains(char::is_uppercase);
        self.name.text.starts_with('-') || (is_alone && is_lower && self.name.text != "secret")
    }

    /// As in `token }`, `TOKEN is empty` or `secret "db" not found`.
    fn is_remark(&self) -> bool {
        let is_sign = self.value.len() <= 2 && !self.value.contains(char::is_alphanumeric);
        if !self.is_quoted {
            return is_sign || sentences::is_common_word(self.value);
        }
        let rest = self.tail.get(self.value.len() + 2..).unwrap_or_default();
        listed(self.name.text, "secret token") && (is_sign || rest.starts_with(" not "))
    }
}

/// The text of an XML element.
fn in_element(text: &str) -> &str {
    let content = match text.strip_prefix("<![CDATA[") {
        Some(data) => data.split("]]>").next(),
        None => text.split('<').next(),
    };
    content.unwrap_or_default().trim()
}

/// A placeholder that stands alone. It may have spaces in it, as `<your password>` has.
fn placeholder(text: &str) -> Option<&str> {
    let rest = references::after_placeholder(text)?;
    let stands_alone = rest.is_empty() || rest.starts_with([' ', '"', '\'', '`', '\r']);
    text.strip_suffix(rest).filter(|_| stands_alone)
}

/// If the text opens a quote, what is in it. One that is never closed runs to the end.
pub fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|c| QUOTES.contains(c))?;
    text.strip_prefix(quote)?.split(quote).next()
}

/// A value with no quotes ends at a space, or where the next name begins, as in a query or a connection string.
pub fn bare_value(text: &str) -> &str {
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
    let value = value.trim_end_matches([';', ',', '\'', '`']);
    if value.contains(['(', '{']) {
        value
    } else {
        value.trim_end_matches([')', '}'])
    }
}
