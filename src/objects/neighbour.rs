//! Slim copies of the objects that a workload's pods need, or that can refuse them.

use k8s_openapi::api::{autoscaling::v2 as autoscaling, core::v1 as core, node::v1 as node};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::{api::Text, json::Nested};

/// A kind of which at least the names are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NeighbourKind {
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub is_namespaced: bool,
}

const fn kind(
    group: &'static str,
    kind: &'static str,
    plural: &'static str,
    is_namespaced: bool,
) -> NeighbourKind {
    NeighbourKind {
        group,
        version: "v1",
        kind,
        plural,
        is_namespaced,
    }
}

pub const NEIGHBOURS: [NeighbourKind; 7] = [
    kind("", "PersistentVolumeClaim", "persistentvolumeclaims", true),
    kind("", "ServiceAccount", "serviceaccounts", true),
    kind("", "ResourceQuota", "resourcequotas", true),
    kind("", "LimitRange", "limitranges", true),
    kind(
        "scheduling.k8s.io",
        "PriorityClass",
        "priorityclasses",
        false,
    ),
    kind("node.k8s.io", "RuntimeClass", "runtimeclasses", false),
    NeighbourKind {
        version: "v2",
        ..kind(
            "autoscaling",
            "HorizontalPodAutoscaler",
            "horizontalpodautoscalers",
            true,
        )
    },
];

/// Its namespace, which is empty if its kind has none, its kind and its name.
pub type NeighbourKey = (Text, &'static str, Text);

#[derive(Clone, Debug)]
pub struct Neighbour {
    pub key: NeighbourKey,
    pub spec: NeighbourSpec,
}

/// What is kept of a neighbour. Of most kinds it is enough to know that they exist.
#[derive(Clone, Debug)]
pub enum NeighbourSpec {
    Exists,
    Quota(Box<core::ResourceQuota>),
    LimitRange(Box<core::LimitRangeSpec>),
    RuntimeClass(Box<node::RuntimeClass>),
    Autoscaler(Box<autoscaling::HorizontalPodAutoscalerSpec>),
}

impl NeighbourKind {
    pub fn named(kind: &str) -> Option<Self> {
        NEIGHBOURS.into_iter().find(|known| known.kind == kind)
    }

    pub fn key(self, namespace: &Text, name: &Text) -> NeighbourKey {
        let namespace = if self.is_namespaced {
            namespace.clone()
        } else {
            Text::default()
        };
        (namespace, self.kind, name.clone())
    }

    /// One that cannot be read still exists, and nothing more is concluded from it.
    pub fn read(self, namespace: &Text, name: &Text, mut manifest: Json) -> Neighbour {
        if let Some(fields) = manifest.as_object_mut() {
            fields.remove("metadata");
        }
        let spec = match self.kind {
            "ResourceQuota" => Deserialize::deserialize(&manifest).map(NeighbourSpec::Quota),
            "LimitRange" => {
                Deserialize::deserialize(manifest.at(&["spec"])).map(NeighbourSpec::LimitRange)
            }
            "RuntimeClass" => Deserialize::deserialize(&manifest).map(NeighbourSpec::RuntimeClass),
            "HorizontalPodAutoscaler" => {
                Deserialize::deserialize(manifest.at(&["spec"])).map(NeighbourSpec::Autoscaler)
            }
            _ => Ok(NeighbourSpec::Exists),
        };
        Neighbour {
            key: self.key(namespace, name),
            spec: spec.unwrap_or(NeighbourSpec::Exists),
        }
    }
}

impl Neighbour {
    /// Every ConfigMap's name is known, though few are kept.
    pub fn config_map(namespace: &Text, name: &Text) -> Self {
        Self {
            key: (namespace.clone(), "ConfigMap", name.clone()),
            spec: NeighbourSpec::Exists,
        }
    }
}
