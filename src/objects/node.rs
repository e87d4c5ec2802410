use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{NodeSpec, Taint},
    apimachinery::pkg::api::resource::Quantity as Written,
};
use serde::Deserialize;

use super::{Quantities, Quantity, status::Condition};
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
#[serde(from = "Manifest")]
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
struct Manifest {
    metadata: Metadata,
    #[serde(deserialize_with = "or_default")]
    spec: NodeSpec,
    #[serde(deserialize_with = "or_default")]
    status: NodeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeStatus {
    conditions: Vec<Condition>,
    allocatable: BTreeMap<String, Written>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: Text,
    labels: BTreeMap<Text, Text>,
}

impl Node {
    pub fn label(&self, key: &str) -> Option<&Text> {
        self.labels.get(key)
    }
}

impl From<Manifest> for Node {
    fn from(
        Manifest {
            metadata,
            spec,
            status,
        }: Manifest,
    ) -> Self {
        let is_healthy = status.conditions.iter().all(|it| match it.r#type.as_str() {
            "Ready" => it.status == "True",
            other => it.status != "True" || !PROBLEMS.contains(&other),
        });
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
