use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Text, is_false};

/// What Precedent did about this failure, where it was asked to roll back by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollback {
    /// Started: its writes are being sent. Done: all have arrived. Declined: it wrote nothing. Abandoned: it stopped partway.
    pub phase: RollbackPhase,
    /// When it started, or declined.
    pub at: Timestamp,
    /// The record of the good state that it returns to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<Text>,
    /// Why it declined or stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
    /// Until then the gate holds on the strength of this rollback: a Degraded failure, or a ConfigMap that arrives alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holds_until: Option<Timestamp>,
    /// The gate may only warn of the failed change, so a sync can bring it back.
    #[serde(default, skip_serializing_if = "is_false")]
    pub may_return: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RollbackPhase {
    Started,
    Done,
    Declined,
    Abandoned,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Rollback {
    /// Whether it may have written to the workload.
    pub fn has_acted(&self) -> bool {
        self.phase != RollbackPhase::Declined
    }

    pub fn sentence(&self) -> String {
        let (to, reason) = (
            self.to.as_deref().unwrap_or_default(),
            self.reason.as_deref().unwrap_or_default(),
        );
        match self.phase {
            RollbackPhase::Done if self.may_return => {
                format!(
                    "Precedent rolled it back to {to}. The gate may only warn of this change, so a sync may bring the failure back."
                )
            }
            RollbackPhase::Done => format!("Precedent rolled it back to {to}."),
            RollbackPhase::Declined => format!("Precedent did not roll it back, because {reason}."),
            RollbackPhase::Abandoned => {
                format!("Precedent stopped rolling it back, because {reason}.")
            }
            RollbackPhase::Started | RollbackPhase::Other => {
                format!("Precedent is rolling it back to {to}.")
            }
        }
    }
}
