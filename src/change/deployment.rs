use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Meta, Template, or_default};
use crate::api::{Kind, Target, Text};

/// A Deployment, or a ReplicaSet, which has the same shape as far as this reads.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Manifest")]
pub struct Deployment {
    pub meta: Meta,
    pub template: Arc<Template>,
    pub replicas: u32,
    pub paused: bool,
    pub progress_deadline_seconds: u32,
    pub status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: Option<i64>,
    #[serde(deserialize_with = "or_default")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub r#type: Text,
    pub status: Text,
    pub reason: Text,
    pub message: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    metadata: Meta,
    #[serde(deserialize_with = "or_default")]
    spec: Spec,
    #[serde(deserialize_with = "or_default")]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    /// Not always a number in git, where it may be a variable.
    replicas: Json,
    paused: Option<bool>,
    progress_deadline_seconds: Option<u32>,
    strategy: Json,
    template: Json,
}

impl From<Manifest> for Deployment {
    fn from(Manifest { metadata, spec, status }: Manifest) -> Self {
        Self {
            meta: metadata,
            template: Arc::new(Template::new(&spec.template, &spec.strategy)),
            replicas: spec.replicas.as_u64().and_then(|count| count.try_into().ok()).unwrap_or(1),
            paused: spec.paused.unwrap_or(false),
            progress_deadline_seconds: spec.progress_deadline_seconds.unwrap_or(600),
            status,
        }
    }
}

impl Deployment {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.r#type == kind)
    }

    /// Whether Kubernetes has given up on its rollout, and too few of its pods are available.
    pub fn is_stuck(&self) -> bool {
        ["Available", "Progressing"].iter().all(|kind| self.condition(kind).is_some_and(|it| it.status == "False"))
    }

    pub fn target(&self) -> Target {
        Target::new(Kind::Deployment, self.meta.namespace.clone(), self.meta.name.clone())
    }
}
