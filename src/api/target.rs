use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Digest, Text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Kind {
    #[default]
    Deployment,
    ConfigMap,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Kind {
    /// The spelling that kubectl users type.
    pub fn short(self) -> &'static str {
        match self {
            Self::Deployment => "deploy",
            Self::ConfigMap => "configmap",
            Self::Other => "object",
        }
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

/// A Deployment or ConfigMap anywhere in the cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
pub struct Target {
    pub namespace: Text,
    pub kind: Kind,
    pub name: Text,
}

impl Target {
    pub fn new(kind: Kind, namespace: impl Into<Text>, name: impl Into<Text>) -> Self {
        Self { namespace: namespace.into(), kind, name: name.into() }
    }

    /// The name of a resource about this object, as in `payments-7c1d9e02`.
    pub fn resource_name(&self, identity: Digest) -> Text {
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c.to_ascii_lowercase() } else { '-' };
        let stem: String = self.name.chars().take(240).map(plain).collect();
        smol_str::format_smolstr!("{}-{}", stem.trim_end_matches(['.', '-']), identity.short())
    }

    pub fn reference(&self) -> TargetRef {
        TargetRef { kind: self.kind, name: self.name.clone() }
    }
}

impl TargetRef {
    pub fn within(&self, namespace: &Text) -> Target {
        Target::new(self.kind, namespace.clone(), self.name.clone())
    }
}

/// As kubectl spells it. A bare name is a Deployment's.
impl std::str::FromStr for TargetRef {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kind, name) = text.split_once('/').unwrap_or(("deploy", text));
        let kind = match kind.to_ascii_lowercase().trim_end_matches(".apps") {
            "deploy" | "deployment" | "deployments" => Kind::Deployment,
            "cm" | "configmap" | "configmaps" => Kind::ConfigMap,
            _ => return Err("expected deploy/NAME or configmap/NAME"),
        };
        is_name(name)
            .then(|| Self { kind, name: name.into() })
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
