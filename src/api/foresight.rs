//! What lets a first failure be foreseen, and what was foreseen.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Elapsed, Text};

/// What one container needed while it was healthy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// The container's name.
    pub container: Text,
    /// The highest working set that metrics.k8s.io showed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<Text>,
    /// How long it took to become ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub startup: Option<Elapsed>,
    /// How long it ran before it exited with status 0, as a worker that recycles itself does.
    #[serde(
        default,
        rename = "exitsAfter",
        skip_serializing_if = "Option::is_none"
    )]
    pub exits_after: Option<Elapsed>,
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let memory = self.memory.iter().map(|memory| format!("used {memory}"));
        let startup = self
            .startup
            .map(|startup| format!("was ready in {startup}"));
        let exit = self
            .exits_after
            .map(|after| format!("exited by itself after {after}"));
        let facts: Vec<_> = memory.chain(startup).chain(exit).collect();
        write!(f, "{} {}", self.container, facts.join(" and "))
    }
}

/// A kind of warning that needs no earlier failure.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub enum Foreseen {
    MissingObject,
    Scheduling,
    Quota,
    Port,
    Service,
    Autoscaler,
    Memory,
    Startup,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Foreseen {
    /// Completes "warnings about ...".
    pub fn subject(self) -> &'static str {
        match self {
            Self::MissingObject => "a missing object",
            Self::Scheduling => "scheduling",
            Self::Quota => "a quota or a limit range",
            Self::Port => "a port or an address",
            Self::Service => "a Service",
            Self::Autoscaler => "an autoscaler",
            Self::Memory => "a memory limit",
            Self::Startup => "start-up time",
            Self::Other => "something else",
        }
    }
}
