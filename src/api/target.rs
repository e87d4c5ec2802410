use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Digest, Text};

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
pub enum Kind {
    #[default]
    Deployment,
    StatefulSet,
    DaemonSet,
    CronJob,
    ConfigMap,
    /// It is only ever warned about, and has no records.
    #[schemars(skip)]
    Service,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Kind {
    pub const WORKLOADS: [Self; 4] = [
        Self::Deployment,
        Self::StatefulSet,
        Self::DaemonSet,
        Self::CronJob,
    ];

    pub fn is_workload(self) -> bool {
        Self::WORKLOADS.contains(&self)
    }

    /// The spelling that kubectl users type.
    pub fn short(self) -> &'static str {
        match self {
            Self::Deployment => "deploy",
            Self::StatefulSet => "sts",
            Self::DaemonSet => "ds",
            Self::CronJob => "cronjob",
            Self::ConfigMap => "configmap",
            Self::Service => "service",
            Self::Other => "object",
        }
    }
}

/// In any of kubectl's spellings.
impl std::str::FromStr for Kind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(
            match text
                .to_ascii_lowercase()
                .trim_end_matches(".apps")
                .trim_end_matches(".batch")
            {
                "deploy" | "deployment" | "deployments" => Self::Deployment,
                "sts" | "statefulset" | "statefulsets" => Self::StatefulSet,
                "ds" | "daemonset" | "daemonsets" => Self::DaemonSet,
                "cj" | "cronjob" | "cronjobs" => Self::CronJob,
                "cm" | "configmap" | "configmaps" => Self::ConfigMap,
                _ => return Err("the kind is one of deploy, sts, ds, cronjob and configmap"),
            },
        )
    }
}

/// An object in the same namespace as the resource that names it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TargetRef {
    /// The object's kind.
    pub kind: Kind,
    /// The object's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: Text,
}

/// A workload or ConfigMap anywhere in the cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
pub struct Target {
    pub namespace: Text,
    pub kind: Kind,
    pub name: Text,
}

impl Target {
    pub fn new(kind: Kind, namespace: impl Into<Text>, name: impl Into<Text>) -> Self {
        Self {
            namespace: namespace.into(),
            kind,
            name: name.into(),
        }
    }

    /// The name of a resource about this object, as in `payments-7c1d9e02`.
    pub fn resource_name(&self, identity: Digest) -> Text {
        let plain = |c: char| {
            if c.is_ascii_alphanumeric() || c == '.' {
                c.to_ascii_lowercase()
            } else {
                '-'
            }
        };
        let stem: String = self.name.chars().take(240).map(plain).collect();
        smol_str::format_smolstr!("{}-{}", stem.trim_end_matches(['.', '-']), identity.short())
    }

    pub fn reference(&self) -> TargetRef {
        TargetRef {
            kind: self.kind,
            name: self.name.clone(),
        }
    }
}

impl TargetRef {
    /// The shortest spelling that finds it again: a bare name is a Deployment's.
    pub fn shortest(&self) -> Text {
        match self.kind {
            Kind::Deployment => self.name.clone(),
            kind => smol_str::format_smolstr!("{}/{}", kind.short(), self.name),
        }
    }

    pub fn within(&self, namespace: &Text) -> Target {
        Target::new(self.kind, namespace.clone(), self.name.clone())
    }
}

/// As kubectl spells it. A bare name is a Deployment's.
impl std::str::FromStr for TargetRef {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kind, name) = text.split_once('/').unwrap_or(("deploy", text));
        let kind = kind.parse()?;
        is_name(name)
            .then(|| Self {
                kind,
                name: name.into(),
            })
            .ok_or("a name has only small letters, digits, dashes and dots")
    }
}

/// Whether Kubernetes would take it as an object's name.
pub fn is_name(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.len() <= 253
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || c == '-' || c == '.')
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.short(), self.name)
    }
}
