//! A setting's value, and the text that stands for it in a record.

use std::fmt;

use serde::{Deserialize, Serialize};
use smol_str::format_smolstr;

use super::Text;
use crate::redact::{REDACTED, is_masked};

const MISSING: &str = "(missing key)";
const UNBALANCED: &str = "(its braces do not pair up)";
/// Follows a user's own text in a record, where that text would otherwise pass for one of the other kinds.
const AS_WRITTEN: &str = " (as written)";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Text", into = "Text")]
pub enum Value {
    Plain(Text),
    /// A secret has been taken out of it, so it matches nothing, not even itself.
    Masked(Text),
    /// The start of a long value and a digest of all of it, so that it still equals only itself.
    CutShort(Text),
    /// Where a variable comes from, as in `(secretKeyRef db/password)`.
    Reference(Text),
    /// A digest of binary data.
    Binary(Text),
    /// A key that the pods require is gone. This is no removal: the pods cannot start.
    Missing,
    /// A file's own value when it does not parse as its name promises.
    Unparsed(Text),
    /// A file's own value when more blocks open in it than close, or fewer.
    Unbalanced,
}

impl Value {
    /// All of it is a secret.
    pub const SECRET: Self = Self::Masked(Text::new_static(REDACTED));

    /// A user's own text, whatever it looks like.
    pub fn plain(text: impl Into<Text>) -> Self {
        let text = text.into();
        if ends_in_digest(&text) {
            Self::CutShort(text)
        } else {
            Self::Plain(text)
        }
    }

    /// Text that has had a secret masked. Cutting it short may have taken the mark away, which is then put back.
    pub fn masked(text: &str) -> Self {
        match Self::from(Text::from(text)) {
            masked @ Self::Masked(_) => masked,
            _ => Self::Masked(format_smolstr!("{text} {REDACTED}")),
        }
    }

    pub fn binary(digest: impl fmt::Display) -> Self {
        Self::Binary(format_smolstr!("(binary {digest})"))
    }

    pub fn unparsed(format: &str) -> Self {
        Self::Unparsed(format_smolstr!("(not read as {format})"))
    }

    /// As it is shown to people, and as it counts in digests.
    pub fn text(&self) -> &str {
        match self {
            Self::Plain(text)
            | Self::Masked(text)
            | Self::CutShort(text)
            | Self::Reference(text)
            | Self::Binary(text)
            | Self::Unparsed(text) => text,
            Self::Missing => MISSING,
            Self::Unbalanced => UNBALANCED,
        }
    }

    pub fn is_masked(&self) -> bool {
        matches!(self, Self::Masked(_))
    }

    pub fn as_absolute_path(&self) -> Option<&std::path::Path> {
        match self {
            Self::Plain(text) if text.starts_with('/') => Some(text.as_str().as_ref()),
            _ => None,
        }
    }

    /// Whether the reader made it of a user's text, so that another release may have made something else.
    pub fn is_derived(&self) -> bool {
        matches!(self, Self::Masked(_) | Self::Unparsed(_) | Self::Unbalanced)
    }

    /// Whether it is taken from a key of a Secret.
    pub fn refers_to_secret(&self) -> bool {
        matches!(self, Self::Reference(source) if source.starts_with("(secretKeyRef"))
    }
}

/// As in `the start… (0123456789abcdef)`.
fn ends_in_digest(text: &str) -> bool {
    let digest = text
        .strip_suffix(')')
        .and_then(|text| text.rsplit_once("… ("));
    digest.is_some_and(|(_, digits)| digits.len() == 16)
}

/// Reads the text that a record stores.
impl From<Text> for Value {
    fn from(text: Text) -> Self {
        if let Some(own) = text.strip_suffix(AS_WRITTEN) {
            return Self::plain(own);
        }
        let in_brackets = text.strip_prefix('(').filter(|_| text.ends_with(')'));
        match in_brackets.and_then(|inner| inner.split_once(' ')) {
            Some(_) if text == MISSING => Self::Missing,
            Some(_) if text == UNBALANCED => Self::Unbalanced,
            Some(("binary", _)) => Self::Binary(text),
            Some(("not", rest)) if rest.starts_with("read as ") => Self::Unparsed(text),
            Some((source, _)) if source.ends_with("Ref") => Self::Reference(text),
            _ if is_masked(&text) => Self::Masked(text),
            _ => Self::plain(text),
        }
    }
}

/// The text to store, which reads back as the same value.
impl From<Value> for Text {
    fn from(value: Value) -> Self {
        let text = Self::from(value.text());
        if Value::from(text.clone()) == value {
            text
        } else {
            format_smolstr!("{text}{AS_WRITTEN}")
        }
    }
}

#[cfg(test)]
impl From<&str> for Value {
    fn from(stored: &str) -> Self {
        Text::from(stored).into()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Kind = fn(Text) -> Value;

    const STORED: [(&str, Kind); 10] = [
        ("8000", Value::Plain),
        ("(a list)", Value::Plain),
        ("redacted", Value::Masked),
        ("serve --password=redacted", Value::Masked),
        ("a long… (0123456789abcdef)", Value::CutShort),
        ("(secretKeyRef redacted-logs/key)", Value::Reference),
        ("(binary 0123456789abcdef)", Value::Binary),
        ("(missing key)", |_| Value::Missing),
        ("(not read as YAML)", Value::Unparsed),
        ("(its braces do not pair up)", |_| Value::Unbalanced),
    ];

    #[test]
    fn what_earlier_releases_stored_is_read_as_its_kind_and_written_back_unchanged() {
        for (stored, kind) in STORED {
            assert_eq!(Value::from(stored), kind(stored.into()));
            assert_eq!(Text::from(Value::from(stored)), stored);
        }
    }

    #[test]
    fn a_users_own_text_stays_plain_whatever_it_looks_like() {
        let lookalikes = STORED.map(|(stored, _)| stored);
        for text in lookalikes.into_iter().chain(["a (as written)"]) {
            let read_back = Value::from(Text::from(Value::plain(text)));
            assert!(
                matches!(read_back, Value::Plain(_) | Value::CutShort(_)),
                "{text}"
            );
            assert_eq!(read_back.text(), text);
        }
    }

    #[test]
    fn masked_text_stays_masked_whatever_it_looks_like() {
        for text in [
            "cut before the mark",
            "(binary redacted)",
            "redacted (as written)",
        ] {
            assert!(
                Value::from(Text::from(Value::masked(text))).is_masked(),
                "{text}"
            );
        }
    }
}
