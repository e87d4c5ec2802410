use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, OutcomeResult, Text};

/// A view of the spec for `kubectl wait`. No verdict depends on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExperienceStatus {
    /// Observing while the result is Pending, and then Concluded.
    pub phase: Text,
    /// Concluded is true once the result is known, and its reason is the result.
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The condition's name.
    pub r#type: Text,
    /// True or False.
    pub status: Text,
    /// Why, in one word.
    pub reason: Text,
    /// When it last changed.
    pub last_transition_time: Timestamp,
}

impl ExperienceStatus {
    pub fn of(outcome: &Outcome, changed_at: Timestamp) -> Self {
        let (phase, status) = if outcome.result == OutcomeResult::Pending {
            ("Observing", "False")
        } else {
            ("Concluded", "True")
        };
        let condition = Condition {
            r#type: "Concluded".into(),
            status: status.into(),
            reason: smol_str::format_smolstr!("{:?}", outcome.result),
            last_transition_time: outcome.at.unwrap_or(changed_at),
        };
        Self {
            phase: phase.into(),
            conditions: vec![condition],
        }
    }
}
