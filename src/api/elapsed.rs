use std::{borrow::Cow, fmt, str::FromStr};

use jiff::{SignedDuration, Span, SpanRelativeTo, fmt::friendly};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A length of time, written as Kubernetes writes it: `45s`, `1h30m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Elapsed(pub SignedDuration);

#[derive(Debug, thiserror::Error)]
#[error("expected a duration such as 45s, 10m, 216h or 9d")]
pub struct NotADuration;

impl Elapsed {
    pub fn whole_seconds(duration: SignedDuration) -> Self {
        Self(SignedDuration::from_secs(duration.as_secs().max(0)))
    }

    /// Rounded to one unit, for a sentence.
    pub fn roughly(self) -> String {
        match self.0.as_secs() {
            seconds @ ..120 => format!("{seconds} s"),
            seconds @ ..7_200 => format!("{} min", seconds / 60),
            seconds @ ..172_800 => format!("{} h", seconds / 3_600),
            seconds => format!("{} days", seconds / 86_400),
        }
    }
}

impl FromStr for Elapsed {
    type Err = NotADuration;

    fn from_str(text: &str) -> Result<Self, NotADuration> {
        let span: Span = text.parse().map_err(|_| NotADuration)?;
        let duration = span
            .to_duration(SpanRelativeTo::days_are_24_hours())
            .map_err(|_| NotADuration)?;
        // Far longer, and adding it to a date would overflow.
        let plausible = SignedDuration::ZERO..=SignedDuration::from_hours(100 * 365 * 24);
        plausible
            .contains(&duration)
            .then_some(Self(duration))
            .ok_or(NotADuration)
    }
}

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &friendly::SpanPrinter::new()
                .spacing(friendly::Spacing::None)
                .duration_to_string(&self.0),
        )
    }
}

impl TryFrom<String> for Elapsed {
    type Error = NotADuration;

    fn try_from(text: String) -> Result<Self, NotADuration> {
        text.parse()
    }
}

impl From<Elapsed> for String {
    fn from(elapsed: Elapsed) -> Self {
        elapsed.to_string()
    }
}

impl JsonSchema for Elapsed {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "maxLength": 40, "pattern": r"^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_written_without_days_or_spaces() {
        for (typed, stored) in [
            ("216h", "216h"),
            ("9d", "216h"),
            ("90m", "1h30m"),
            ("0s", "0s"),
            ("1.5s", "1s500ms"),
        ] {
            assert_eq!(typed.parse::<Elapsed>().unwrap().to_string(), stored);
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["soon", "-5s", "1 month", "", "9999999h"] {
            assert!(text.parse::<Elapsed>().is_err(), "{text}");
        }
    }
}
