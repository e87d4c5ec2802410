//! Where readings differ in what they take for a secret.

use super::{v1, values::Value};
use crate::{api::Reading, redact};

impl Reading {
    /// Every value enters through this or [`Reading::line`], which is where secrets stop.
    pub fn value(self, setting: &str, written: &str) -> Value {
        let text = written.trim_end_matches(['\r', '\n']);
        let value = if self.is_secret(setting, text) {
            Value::secret(text)
        } else {
            Value::public(text)
        };
        value.written_if(text != written, "with a line break at its end")
    }

    /// A command, in which only these secrets are masked.
    pub fn line(self, setting: &str, text: &str, secrets: &[&str]) -> Value {
        if self == Self::V1 {
            return self.value(setting, text);
        }
        let masked = secrets
            .iter()
            .fold(redact::mask(text).into_owned(), |text, it| {
                text.replace(it, redact::REDACTED)
            });
        Value::masked(text, &masked)
    }

    pub fn is_secret(self, setting: &str, value: &str) -> bool {
        if self == Self::V1 {
            v1::secret::is_secret(setting, value)
        } else {
            redact::is_secret(setting, value)
        }
    }

    pub fn names_secret(self, setting: &str) -> bool {
        if self == Self::V1 {
            v1::secret::names_secret(setting)
        } else {
            redact::names_secret(setting)
        }
    }

    pub fn holds_secret(self) -> fn(&str) -> bool {
        if self == Self::V1 {
            v1::secret::holds_secret
        } else {
            redact::holds_secret
        }
    }

    /// The secrets that show only when a command's words are read together, as in `redis-cli -a SECRET`.
    pub fn secrets_in(self, command: &str) -> Vec<&str> {
        if self == Self::V1 {
            Vec::new()
        } else {
            redact::secrets_in(command)
        }
    }
}
