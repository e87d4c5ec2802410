//! A name in a line of text, and what parts it from its value.

use crate::{text::split_before, words::listed};

pub const QUOTES: [char; 3] = ['"', '\'', '`'];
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
pub enum Separator {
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
    pub fn separator(self) -> Option<(Separator, &'a str)> {
        if self.is_placeholder() || self.is_host() || self.is_in_arn() {
            return None;
        }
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

    /// As in `user:<password>@host`, `$(TOKEN):x` or `{{ password }}`, where what follows is not its value.
    fn is_placeholder(self) -> bool {
        if let Some(rest) = self.after.strip_prefix('>') {
            let opens_line = self.before.trim_start() == "<";
            let goes_on = rest.starts_with(['@', ':', '/', ',', '.', ';', '&', '"', '\'', '`'])
                || (!opens_line && rest.starts_with(' '));
            let ends_value =
                rest.is_empty() && self.before.trim_end_matches('<').ends_with([':', '=']);
            return (goes_on || ends_value) && !rest.contains("</");
        }
        let rest = self.after.trim_start();
        ["}}", "%>", "%}", "| "]
            .iter()
            .any(|end| rest.starts_with(end))
            || (rest.starts_with('}') && self.before.trim_end().ends_with('{'))
            || (self.before.ends_with("$(") && self.after.starts_with(')'))
            || (self.before.ends_with('$')
                && (self.after.starts_with(":$") || self.after.starts_with(":@")))
    }

    /// As in `http://vault-secrets:8200/v1`.
    fn is_host(self) -> bool {
        let Some(rest) = self.after.strip_prefix(':') else {
            return false;
        };
        let (port, rest) = split_before(rest, |c| !c.is_ascii_digit());
        let (path, _) = split_before(rest, char::is_whitespace);
        (self.before.ends_with("://") || self.before.ends_with('@'))
            && port.parse::<u16>().is_ok()
            && !path.starts_with(char::is_alphabetic)
            && !path.contains('@')
    }

    /// As in `arn:aws:secretsmanager:eu-west-1:1234:secret:db`.
    fn is_in_arn(self) -> bool {
        let mut earlier = self.before.rsplit(':');
        self.text == "secret"
            && earlier.next() == Some("")
            && earlier.nth(2) == Some("secretsmanager")
    }

    /// Whether it is the end of a path, a variable that is read, or what a proxy's rule or a Secret is called.
    pub fn takes_no_value(self) -> bool {
        const DECLARING: &str =
            "acl backend frontend listen upstream server location use_backend if unless";
        let is_read = self.before.ends_with('$') && !self.word_before().contains("set");
        let is_kind = self.text == "Secret" && listed(self.word_before(), "in from the");
        is_read || is_kind || self.before.ends_with('/') || listed(self.word_before(), DECLARING)
    }

    /// The word before it, if only white space and quotes lie between them.
    pub fn word_before(self) -> &'a str {
        let before = self.before.trim_end_matches(['"', '\'', '$']);
        let mut words = before.trim_end().rsplit(|c| !is_in_name(c));
        words.next().unwrap_or_default()
    }

    pub fn is_quoted(self) -> bool {
        self.before.ends_with(QUOTES) || self.before.ends_with('{')
    }

    pub fn is_first_on_line(self) -> bool {
        self.before.trim_start_matches([' ', '\t', '-']).is_empty()
    }
}
