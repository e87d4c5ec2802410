use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use thin_vec::ThinVec;

use super::{Elapsed, SettingRef, Text, ThinText};

/// What came of the change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// Pending: nothing is known yet. Succeeded: its pods stayed healthy for the soak. Failed: see the symptom.
    /// RolledBack: undone with no symptom seen. Superseded: replaced before anything was learnt. Held: denied.
    /// Assessed: judged by `check --record`, and not applied.
    #[expect(
        clippy::doc_markdown,
        reason = "kubectl explain shows this as plain text"
    )]
    pub result: Result,
    /// How it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symptom: Option<Symptom>,
    /// What was seen, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8192))]
    pub detail: Option<ThinText>,
    /// The few lines that say why it died, with secrets masked.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Text>", length(max = 10))]
    pub logs: ThinVec<Text>,
    /// The settings of which those lines may speak. A copy of a record has this in place of the lines.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<SettingRef>")]
    pub named: ThinVec<SettingRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal: Option<Box<SignalPoints>>,
    /// When the result became known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    /// How long pods ran with the change before it failed. A success must last longer to clear it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_after: Option<Box<Elapsed>>,
    /// The limit of the container that ran out of memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_limit: Option<ThinText>,
    /// Why the change may not be the cause. Such a failure warns, and never holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    /// When the change was wholly undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undone_at: Option<Box<Timestamp>>,
    /// When the change passed its soak, if it has since failed or been rolled back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub soaked_at: Option<Box<Timestamp>>,
}

/// A few points of the Prometheus signal that moved most, for a plot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SignalPoints {
    /// The signal's name.
    pub name: Text,
    /// Evenly spread over the time before the change.
    #[schemars(length(max = 50))]
    pub before: Vec<f64>,
    /// Evenly spread over the soak.
    #[schemars(length(max = 50))]
    pub after: Vec<f64>,
}

impl Outcome {
    pub fn new(result: Result, at: Timestamp) -> Self {
        Self {
            result,
            at: Some(at),
            ..Self::default()
        }
    }

    pub fn failed_after(&self) -> Option<Elapsed> {
        self.failed_after.as_deref().copied()
    }

    pub fn undone_at(&self) -> Option<Timestamp> {
        self.undone_at.as_deref().copied()
    }

    pub fn soaked_at(&self) -> Option<Timestamp> {
        self.soaked_at.as_deref().copied()
    }
}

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
pub enum Result {
    #[default]
    Pending,
    Succeeded,
    Failed,
    RolledBack,
    Superseded,
    Held,
    Assessed,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Result {
    pub const ALL: [Self; 7] = [
        Self::Pending,
        Self::Succeeded,
        Self::Failed,
        Self::RolledBack,
        Self::Superseded,
        Self::Held,
        Self::Assessed,
    ];

    /// Whether the change reached the cluster.
    pub fn was_applied(self) -> bool {
        !matches!(self, Self::Held | Self::Assessed | Self::Other)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub enum Symptom {
    CrashLoop,
    OutOfMemory,
    ConfigError,
    NotReady,
    ImagePull,
    Unschedulable,
    QuotaExceeded,
    JobFailed,
    BrokeDependent,
    Degraded,
    Alerted,
    Reported,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Symptom {
    /// Whether its own pods showed it, so that healthy pods can also disprove it.
    pub fn is_from_pods(self) -> bool {
        !matches!(
            self,
            Self::BrokeDependent | Self::Degraded | Self::Alerted | Self::Reported | Self::Other
        )
    }

    /// Whether the application ran, or tried to, and went wrong. The other symptoms come before its code or after it.
    pub fn is_from_containers(self) -> bool {
        matches!(
            self,
            Self::CrashLoop
                | Self::OutOfMemory
                | Self::ConfigError
                | Self::NotReady
                | Self::JobFailed
        )
    }

    /// Whether something that the workload calls could be the cause. Nothing there explains a memory kill or a bad spec.
    pub fn may_come_from_dependency(self) -> bool {
        matches!(
            self,
            Self::CrashLoop | Self::NotReady | Self::JobFailed | Self::Degraded | Self::Alerted
        )
    }

    pub fn is_full_cluster(self) -> bool {
        matches!(self, Self::Unschedulable | Self::QuotaExceeded)
    }

    /// Completes "the change ...".
    pub fn past_tense(self) -> &'static str {
        match self {
            Self::CrashLoop => "crash-looped",
            Self::OutOfMemory => "ran out of memory",
            Self::ConfigError => "could not start",
            Self::NotReady => "never became ready",
            Self::ImagePull => "could not be pulled",
            Self::Unschedulable => "could not be scheduled",
            Self::QuotaExceeded => "exceeded a quota",
            Self::JobFailed => "failed its Jobs",
            Self::BrokeDependent => "broke a dependent",
            Self::Degraded => "made its metrics worse",
            Self::Alerted => "set off an alert",
            Self::Reported => "was reported as failed",
            Self::Other => "failed",
        }
    }

    /// The same, of a workload that had been running well.
    pub fn past_tense_after_running(self) -> &'static str {
        match self {
            Self::NotReady => "stopped being ready",
            other => other.past_tense(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Doubt {
    OldPodsFailed,
    RollbackFailed,
    SidecarFailed,
    OthersFailed,
    MissingSecret,
    NeverRan,
    NeverStarted,
    MissingObject,
    UnknownCause,
    NodeFailed,
    FewPodsFailed,
    AlertIsAmbiguous,
    ConfigMapDenied,
    InitContainerFailed,
    DependencyRefused,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Doubt {
    pub fn is_outage(self) -> bool {
        matches!(
            self,
            Self::OldPodsFailed | Self::RollbackFailed | Self::SidecarFailed | Self::OthersFailed
        )
    }

    /// Whether the evidence points away from the change altogether, so that a repeat is not even warned of.
    pub fn acquits(self) -> bool {
        matches!(
            self,
            Self::UnknownCause
                | Self::NodeFailed
                | Self::ConfigMapDenied
                | Self::InitContainerFailed
        )
    }

    pub fn explain(self) -> &'static str {
        match self {
            Self::OldPodsFailed => "the old pods failed too, which points at an outage",
            Self::RollbackFailed => "the rollback failed too, which points at an outage",
            Self::SidecarFailed => "an injected sidecar failed, which points at an outage",
            Self::OthersFailed => "unchanged workloads failed too, which points at an outage",
            Self::MissingSecret => "a Secret was missing, and may exist now",
            Self::NeverRan => "the workload had never run",
            Self::NeverStarted => {
                "its containers never started, which points at a volume or a node"
            }
            Self::MissingObject => "an object that it names was missing, and may exist now",
            Self::UnknownCause => "Kubernetes named nothing that the change had touched",
            Self::NodeFailed => "only the pods of one node failed, which points at that node",
            Self::FewPodsFailed => "most of its pods ran well",
            Self::AlertIsAmbiguous => "the alert may be about another change, made minutes apart",
            Self::ConfigMapDenied => {
                "its ConfigMap had just been denied, so only part of the release arrived"
            }
            Self::InitContainerFailed => {
                "its pods never got past an init container that it had not touched"
            }
            Self::DependencyRefused => {
                "its error was about a connection or a login, which points at a dependency or a Secret"
            }
            Self::Other => "the record doubts that the change was the cause",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.result)?;
        self.symptom
            .map_or(Ok(()), |symptom| write!(f, "/{symptom:?}"))
    }
}
