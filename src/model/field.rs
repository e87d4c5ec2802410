//! The parts of a workload that a setting can lie in.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Image,
    /// `imagePullPolicy` and `imagePullSecrets`.
    ImagePull,
    /// One variable, or one flag in the likes of `JAVA_OPTS`.
    Variable,
    /// All the variables that `envFrom` takes from one Secret.
    SecretVariables,
    /// The words of `command` or `args` that are no flags.
    Command,
    Flag,
    WorkingDir,
    /// A mounted key of a ConfigMap, or a part of one.
    File,
    /// A whole ConfigMap that the pods need, and that could not be found.
    MissingConfigMap,
    Resources,
    Probe(Probe),
    Ports,
    Volume,
    VolumeMount,
    SecurityContext,
    HostNetwork,
    /// What else a pod shares with its node or calls itself, such as `hostPID`.
    Host,
    Label,
    Annotation,
    ServiceAccount,
    PriorityClass,
    RuntimeClass,
    NodeSelector,
    NodeName,
    Affinity,
    Tolerations,
    TopologySpread,
    Scheduler,
    /// How the workload replaces its pods.
    Strategy,
    ActiveDeadline,
    RestartPolicy,
    Other,
}

impl Field {
    /// `head` is the first part of a path, and `has_name` says whether a dot and a name follow it.
    pub(super) fn of(head: &str, has_name: bool) -> Self {
        match head {
            "env" if has_name => Self::Variable,
            "config" if has_name => Self::File,
            "args" if has_name => Self::Flag,
            "args" | "command" => Self::Command,
            "image" if !has_name => Self::Image,
            "imagePullPolicy" | "imagePullSecrets" => Self::ImagePull,
            "envFrom" => Self::SecretVariables,
            "workingDir" => Self::WorkingDir,
            "missingConfigMap" => Self::MissingConfigMap,
            "resources" => Self::Resources,
            "livenessProbe" => Self::Probe(Probe::Liveness),
            "readinessProbe" => Self::Probe(Probe::Readiness),
            "startupProbe" => Self::Probe(Probe::Startup),
            "ports" => Self::Ports,
            "volumes" => Self::Volume,
            "volumeMounts" | "volumeDevices" | "volumeClaimTemplates" => Self::VolumeMount,
            "securityContext" => Self::SecurityContext,
            "hostNetwork" => Self::HostNetwork,
            "labels" => Self::Label,
            "annotations" => Self::Annotation,
            "serviceAccountName" => Self::ServiceAccount,
            "priorityClassName" => Self::PriorityClass,
            "runtimeClassName" => Self::RuntimeClass,
            "nodeSelector" => Self::NodeSelector,
            "nodeName" => Self::NodeName,
            "affinity" => Self::Affinity,
            "tolerations" => Self::Tolerations,
            "topologySpreadConstraints" => Self::TopologySpread,
            "schedulerName" => Self::Scheduler,
            "strategy" | "updateStrategy" => Self::Strategy,
            "activeDeadlineSeconds" => Self::ActiveDeadline,
            "restartPolicy" | "restartPolicyRules" => Self::RestartPolicy,
            _ if head.starts_with("host") => Self::Host,
            _ => Self::Other,
        }
    }

    /// Whether the program reads it, as opposed to Kubernetes.
    pub fn is_read_by_program(self) -> bool {
        matches!(
            self,
            Self::Variable | Self::Command | Self::Flag | Self::File
        )
    }

    /// Whether it tells the scheduler where the pods may go.
    pub fn is_scheduling(self) -> bool {
        matches!(
            self,
            Self::NodeSelector
                | Self::NodeName
                | Self::Affinity
                | Self::Tolerations
                | Self::TopologySpread
                | Self::PriorityClass
                | Self::RuntimeClass
                | Self::Scheduler
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    Liveness,
    Readiness,
    Startup,
}

/// Completes "the ... probe".
impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Liveness => "liveness",
            Self::Readiness => "readiness",
            Self::Startup => "startup",
        })
    }
}

/// The fields of a probe that say when it asks and when it gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeTiming {
    InitialDelay,
    /// Every probe has one, if only by default.
    Period,
    FailureThreshold,
}

impl ProbeTiming {
    pub(super) fn field_name(self) -> &'static str {
        match self {
            Self::InitialDelay => "initialDelaySeconds",
            Self::Period => "periodSeconds",
            Self::FailureThreshold => "failureThreshold",
        }
    }
}
