use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{NodeSpec, Taint},
    apimachinery::pkg::api::resource::Quantity as Written,
};
use serde::Deserialize;

use super::{Quantities, Quantity, status::StatusCondition};
use crate::{api::Text, json::or_default};

/// The conditions of the kubelet, and of the node problem detector, that mean trouble when they are true.
const PROBLEMS: [&str; 6] = [
    "MemoryPressure",
    "DiskPressure",
    "PIDPressure",
    "NetworkUnavailable",
    "KernelDeadlock",
    "ReadonlyFilesystem",
];

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "NodeManifest")]
pub struct Node {
    pub name: Text,
    pub is_healthy: bool,
    pub labels: BTreeMap<Text, Text>,
    /// Those that keep pods off it for good. Kubernetes' own mark a passing state, such as a drain.
    pub taints: Vec<Taint>,
    pub allocatable: Quantities,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeManifest {
    metadata: NodeMeta,
    #[serde(deserialize_with = "or_default")]
    spec: NodeSpec,
    #[serde(deserialize_with = "or_default")]
    status: NodeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeStatus {
    conditions: Vec<StatusCondition>,
    allocatable: BTreeMap<String, Written>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeMeta {
    name: Text,
    labels: BTreeMap<Text, Text>,
}

impl Node {
    pub fn label(&self, key: &str) -> Option<&Text> {
        self.labels.get(key)
    }
}

impl From<NodeManifest> for Node {
    fn from(manifest: NodeManifest) -> Self {
        let NodeManifest {
            metadata,
            spec,
            status,
        } = manifest;
        let is_healthy = !status.conditions.iter().any(is_problem);
        let mut taints = spec.taints.unwrap_or_default();
        let is_passing = |key: &str| key.starts_with("node.") && key.contains(".kubernetes.io/");
        taints.retain(|taint| taint.effect != "PreferNoSchedule" && !is_passing(&taint.key));
        let allocatable = Quantity::all(Some(&status.allocatable));
        Self {
            name: metadata.name,
            is_healthy,
            labels: metadata.labels,
            taints,
            allocatable,
        }
    }
}

fn is_problem(condition: &StatusCondition) -> bool {
    let is_true = condition.status == "True";
    match condition.r#type.as_str() {
        "Ready" => !is_true,
        other => is_true && PROBLEMS.contains(&other),
    }
}
