use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Digest, Kind, Text, kind::GroupKind};

/// An object in the same namespace as the resource that names it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.apiGroup) || self.kind in ['Deployment', 'StatefulSet', 'DaemonSet', 'CronJob', 'ConfigMap', 'Service']",
    "message": "the kind is Deployment, StatefulSet, DaemonSet, CronJob, ConfigMap or Service, or has an apiGroup",
}]))]
pub struct TargetRef {
    #[serde(flatten)]
    #[schemars(with = "GroupKind")]
    pub kind: Kind,
    /// The object's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: Text,
}

/// An object anywhere in the cluster.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Target {
    /// The object's namespace.
    pub namespace: Text,
    #[serde(flatten)]
    #[schemars(with = "GroupKind")]
    pub kind: Kind,
    /// The object's name.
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
        // A Role's name may have nearly any character, in any place.
        let keeps_dots = is_name(&self.name);
        let plain = |c: char| {
            if c.is_ascii_alphanumeric() || (c == '.' && keeps_dots) {
                c.to_ascii_lowercase()
            } else {
                '-'
            }
        };
        let stem: String = self.name.chars().take(240).map(plain).collect();
        let stem = match stem.trim_matches(['.', '-']) {
            "" => "object",
            stem => stem,
        };
        smol_str::format_smolstr!("{stem}-{}", identity.short())
    }

    /// As in "deploy/db", with its namespace if that is not the reader's.
    pub fn as_seen_from(&self, namespace: &str) -> String {
        if self.namespace == namespace {
            self.to_string()
        } else {
            format!("{self} in {}", self.namespace)
        }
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
        let kind: Kind = kind.parse()?;
        let is_rbacs = kind.group() == Kind::RBAC_GROUP && !name.is_empty() && !name.contains('/');
        (is_name(name) || is_rbacs)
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
