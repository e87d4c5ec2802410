//! One setting's value, with what else is known of it while its object is at hand.

use std::sync::Arc;

use smol_str::format_smolstr;

use super::{arguments::Flag, tree};
use crate::{
    api::{Digest, Excerpt, Text},
    model::{Path, Value, same_value},
    redact,
    text::first_bytes,
};

const LONGEST_VALUE: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub value: Value,
    pub config_map: Option<Text>,
    /// What is particular about its spelling, order or place.
    pub written: Option<Text>,
    /// The values of a list or a repeated flag, in their own order.
    items: Option<Arc<[Value]>>,
    /// Tells one secret from another. It is never stored, shown or made part of a digest.
    hidden: Option<Digest>,
    /// All of a value that is cut short, for showing where it differs from another.
    uncut: Option<Text>,
}

impl From<Value> for Entry {
    fn from(value: Value) -> Self {
        Self {
            value,
            config_map: None,
            written: None,
            items: None,
            hidden: None,
            uncut: None,
        }
    }
}

impl Entry {
    /// A user's value enters through this or [`Entry::masked`], which is where secrets stop.
    pub fn screened(setting: &str, written: &str) -> Self {
        let text = written.trim_end_matches(['\r', '\n']);
        let entry = if redact::is_secret(setting, text) || tree::is_json_with_secret(text) {
            Self::secret(text)
        } else {
            Self::public(text)
        };
        entry.written_if(text != written, "with a line break at its end")
    }

    /// From a line, and the same line with its secrets masked.
    pub fn masked(line: &str, masked: &str) -> Self {
        if line == masked {
            return Self::public(line);
        }
        Self {
            value: Value::masked(&shortened(masked, LONGEST_VALUE)),
            ..Self::secret(line)
        }
    }

    pub fn secret(text: &str) -> Self {
        Self {
            hidden: Some(Digest::of([text])),
            ..Value::SECRET.into()
        }
    }

    /// For what cannot be a secret: an image, or the name of a Secret.
    pub fn public(text: &str) -> Self {
        Self {
            uncut: (text.len() > LONGEST_VALUE).then(|| text.into()),
            ..plain(text).into()
        }
    }

    /// Where a variable comes from. `source` is a field of `valueFrom`.
    pub fn reference(source: &str, parts: &[&str]) -> Self {
        let text = format!("({source} {})", parts.join("/"));
        Value::from(shortened(&text, LONGEST_VALUE)).into()
    }

    /// `secrets` are those that show only when the words of the whole command are read together.
    pub fn of_flag(setting: &Path, flag: &Flag<'_>, secrets: &[&str]) -> Self {
        let text = flag.text();
        let entry = if secrets.iter().any(|secret| text.contains(secret)) {
            Self::secret(&text)
        } else {
            Self::screened(setting.as_str(), &text)
        };
        let entry = entry.written(&flag.written());
        if flag.is_repeated() {
            entry.listing(flag.values.iter().copied())
        } else {
            entry
        }
    }

    pub fn is_secret(&self) -> bool {
        self.hidden.is_some()
    }

    pub fn is_list(&self) -> bool {
        self.items.is_some()
    }

    /// Makes it a list of these values, unless it is a secret.
    pub fn listing<'a>(mut self, items: impl IntoIterator<Item = &'a str>) -> Self {
        if !self.is_secret() {
            self.items = Some(items.into_iter().map(plain).collect());
        }
        self
    }

    /// Adds to what is known of how it is written.
    pub fn note(&mut self, how: &str) {
        if self.is_secret() || how.is_empty() {
            return;
        }
        self.written = Some(match &self.written {
            Some(known) => shortened(&format!("{known}, {how}"), LONGEST_VALUE),
            None => shortened(how, LONGEST_VALUE),
        });
    }

    pub fn written(mut self, how: &str) -> Self {
        self.note(how);
        self
    }

    pub fn written_if(self, is_so: bool, how: &str) -> Self {
        if is_so { self.written(how) } else { self }
    }

    /// A list's values, or the one value.
    pub fn items(&self) -> &[Value] {
        self.items
            .as_deref()
            .unwrap_or(std::slice::from_ref(&self.value))
    }

    /// How the value at this position of [`Entry::items`] is written. One at the end has no place to speak of.
    pub fn written_at(&self, position: usize) -> Option<Text> {
        match self.items().get(position + 1) {
            Some(next) => Some(format_smolstr!("before {next}")),
            None => self.written.clone(),
        }
    }

    /// Where it differs from a later value, if cutting them short may have hidden that.
    pub(super) fn excerpt(&self, later: &Self) -> Option<Excerpt> {
        if self.is_secret()
            || later.is_secret()
            || self.uncut.as_ref().or(later.uncut.as_ref()).is_none()
        {
            return None;
        }
        let [from, to] =
            [self, later].map(|entry| entry.uncut.as_deref().unwrap_or(entry.value.text()));
        Some(Excerpt::of(from, to))
    }

    pub(super) fn is_same(&self, setting: &Path, other: &Self) -> bool {
        self.hidden == other.hidden
            && (self.value == other.value
                || same_value(setting, Some(&self.value), Some(&other.value)))
    }

    /// Whether it is a value that a record has in the open, though it may be masked here.
    pub fn is_underneath(&self, stored: &Value) -> bool {
        match (stored, self.hidden) {
            (Value::Masked(_), _) => false,
            (_, None) => self.value == *stored,
            (Value::CutShort(start), Some(hidden)) => start.ends_with(&format!("({hidden})")),
            (_, Some(hidden)) => hidden == Digest::of([stored.text()]),
        }
    }
}

fn plain(text: &str) -> Value {
    Value::plain(shortened(text, LONGEST_VALUE))
}

/// Long text keeps its start and a digest, so that it still equals only itself.
pub(super) fn shortened(text: &str, most: usize) -> Text {
    if text.len() <= most {
        return text.into();
    }
    format_smolstr!("{}… ({})", first_bytes(text, most - 40), Digest::of([text]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_in_a_value_is_screened_as_a_file_is() {
        let rule = |header: &str| {
            format!(r#"[{{"config":{{"httpHeaderName":"{header}","values":["OldPwMMM111"]}}}}]"#)
        };
        let is_secret = |text: &str| Entry::screened("env.RULES", text).is_secret();
        assert!(is_secret(&rule("X-Api-Key")));
        assert!(!is_secret(&rule("X-Region")));
        for harmless in ["{}", "[]", "[1, 2]", r#"{"a":{}}"#, r#"["\"a\"", "{}"]"#] {
            assert!(!is_secret(harmless), "{harmless}");
        }
    }
}
