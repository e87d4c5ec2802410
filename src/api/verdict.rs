use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use thin_vec::ThinVec;

use super::{Foreseen, Text, ThinText};

/// From best to worst.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
pub enum Verdict {
    #[default]
    Proceed,
    Unknown,
    Canary,
    Hold,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Verdict {
    pub fn is_risky(self) -> bool {
        matches!(self, Self::Canary | Self::Hold)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Proceed => "Proceed",
            Self::Unknown | Self::Other => "Unknown",
            Self::Canary => "Canary",
            Self::Hold => "Hold",
        }
    }

    pub fn risk(self) -> &'static str {
        match self {
            Self::Proceed => "low",
            Self::Unknown | Self::Other => "unknown",
            Self::Canary => "medium",
            Self::Hold => "high",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What Precedent said of the change before its outcome was known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AssessmentSummary {
    /// Hold: it repeats a failure. Canary: it resembles one. Proceed: it ran well. Unknown: nothing is remembered.
    pub verdict: Verdict,
    /// The risk, from 0 to 100.
    #[serde(default)]
    #[schemars(range(max = 100))]
    pub score: u8,
    /// The main reason for a Hold or a Canary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<ThinText>,
    /// The records that it cited, as namespace/name.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Text>")]
    pub records: ThinVec<Text>,
    /// The kinds of failure that it foresaw, from the live objects or from what healthy pods had needed.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Foreseen>")]
    pub foreseen: ThinVec<Foreseen>,
    /// The parts of a failed change that a ConfigMap already had, in sentences.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Text>")]
    pub stored: ThinVec<Text>,
    /// How to take those parts out again.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Text>")]
    pub restore: ThinVec<Text>,
}

/// What people did with the assessment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    /// Whether the advice was followed.
    pub action: Action,
    /// Who decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<Text>,
    /// Why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
    /// The token that overrides, or overrode, the hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<Text>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
pub enum Action {
    #[default]
    Followed,
    Overridden,
    #[value(skip)]
    #[serde(other)]
    #[schemars(skip)]
    Other,
}
