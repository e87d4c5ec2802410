//! One setting's move from one value to another.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Text, is_false};
use crate::model::{Field, Path, Value, same_value};

/// One setting that differed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// Such as image, env.NAME, args.--flag, resources.limits.memory or config.app.yaml:database.poolSize.
    #[schemars(with = "Text", length(min = 1, max = 1024))]
    pub setting: Path,
    /// The container that it belongs to. Without one, it matches any container.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<Text>,
    /// The value before. An addition has none.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "scalar"
    )]
    #[schemars(with = "Option<Text>", length(max = 1024))]
    pub from: Option<Value>,
    /// The value after. A removal has none.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "scalar"
    )]
    #[schemars(with = "Option<Text>", length(max = 1024))]
    pub to: Option<Value>,
    /// The ConfigMap that the value comes from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map: Option<Text>,
    /// The setting is a list or a repeated flag, and this one value was added to it or removed from it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub item: bool,
    /// What is particular about how or where the new value is written. The same value written otherwise may be the fix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub written: Option<Text>,
    /// The value before was written in another way, so this way had not yet run.
    #[serde(default, skip_serializing_if = "is_false")]
    pub respelt: bool,
    /// The part that differs, where a value is too long to be kept whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Box<Excerpt>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    /// Of the value before.
    #[schemars(length(max = 1024))]
    pub from: Text,
    /// Of the value after.
    #[schemars(length(max = 1024))]
    pub to: Text,
}

impl Excerpt {
    /// The part in which two texts differ, with a little of what stands around it.
    pub fn of(from: &str, to: &str) -> Self {
        const AROUND: usize = 20;
        const LONGEST: usize = 90;
        let alike = |(one, other): &(char, char)| one == other;
        let start = from.chars().zip(to.chars()).take_while(alike).count();
        let end = from
            .chars()
            .rev()
            .zip(to.chars().rev())
            .take_while(alike)
            .count();
        let skipped = start.saturating_sub(AROUND);
        let part = |text: &str| {
            let length = text.chars().count();
            let until = (length.saturating_sub(end).max(start) + AROUND).min(skipped + LONGEST);
            let lead = (skipped > 0).then_some('…');
            let kept = text.chars().take(until).skip(skipped);
            let tail = (until < length).then_some('…');
            lead.into_iter().chain(kept).chain(tail).collect()
        };
        Self {
            from: part(from),
            to: part(to),
        }
    }
}

/// People leave the quotes off `to: 8000`.
fn scalar<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    let written = serde_json::Value::deserialize(input)?;
    if written.is_array() || written.is_object() {
        return Err(serde::de::Error::custom("from and to are single values"));
    }
    Ok(crate::json::scalar_text(&written).map(Value::from))
}

impl Change {
    /// As in "30000 -> 8000".
    pub fn movement(&self) -> String {
        fn shown(value: &Value) -> &str {
            if value.text().is_empty() {
                "\"\""
            } else {
                value.text()
            }
        }
        let is_one_of_many = self.item || self.setting.is_line();
        match (self.from.as_ref().map(shown), self.to.as_ref().map(shown)) {
            (Some(from), Some(to)) => format!("{from} -> {to}"),
            (None, Some(to)) if is_one_of_many => format!("gains {to}"),
            (Some(from), None) if is_one_of_many => format!("loses {from}"),
            (None, Some(to)) => format!("(unset) -> {to}"),
            (Some(from), None) => format!("{from} -> (unset)"),
            (None, None) => "(unset)".into(),
        }
    }

    /// The change that takes this one back. How the old value was written is not known.
    pub fn reversed(&self) -> Self {
        Self {
            from: self.to.clone(),
            to: self.from.clone(),
            written: None,
            respelt: false,
            excerpt: None,
            ..self.clone()
        }
    }

    /// The new value or, of a removal, the old one.
    pub fn last_value(&self) -> Option<&Value> {
        self.to.as_ref().or(self.from.as_ref())
    }

    /// The value that a list gains or loses.
    pub fn item(&self) -> Option<&Value> {
        if self.item { self.last_value() } else { None }
    }

    pub fn setting_ref(&self) -> SettingRef {
        SettingRef {
            setting: self.setting.clone(),
            container: self.container.clone(),
        }
    }

    /// Whether the new value has a secret in it, and so matches nothing.
    pub fn is_masked(&self) -> bool {
        self.to.as_ref().is_some_and(Value::is_masked)
    }

    /// Whether it leaves the pods without a ConfigMap or a key that they cannot start without.
    pub fn breaks_reference(&self) -> bool {
        match self.to {
            None => false,
            Some(Value::Missing) => true,
            Some(_) => self.setting.field() == Field::MissingConfigMap,
        }
    }

    /// Whether `value` is the one from before the change.
    pub fn began_at(&self, value: Option<&Value>) -> bool {
        same_value(&self.setting, self.from.as_ref(), value)
    }

    /// Each value of a list counts as a setting of its own.
    pub fn same_setting(&self, other: &Self) -> bool {
        self.setting == other.setting
            && self
                .item()
                .zip(other.item())
                .is_none_or(|(ours, theirs)| ours == theirs)
            && (self.container == other.container
                || self.container.is_none()
                || other.container.is_none())
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.setting.field(), &self.container, &self.from, &self.to) {
            (Field::Image, Some(container), None, Some(image)) => {
                write!(f, "new container {container}, with image {image}")
            }
            (Field::Image, Some(container), Some(image), None) => {
                write!(f, "no container {container}, which had {image}")
            }
            _ if self.setting.is_line() => {
                write!(f, "{} {}", self.setting.origin(), self.movement())
            }
            _ => write!(f, "{} {}", self.setting, self.movement()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct SettingRef {
    /// The setting's name.
    #[schemars(with = "Text")]
    pub setting: Path,
    /// The container that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<Text>,
}

impl SettingRef {
    /// Where either side names no container, any will do.
    pub fn is_in(&self, container: Option<&Text>) -> bool {
        container.is_none() || self.container.is_none() || self.container.as_ref() == container
    }
}
