use jiff::Timestamp;
use serde::Deserialize;

use crate::{api::Text, json::or_default};

/// The part of a status that most kinds have.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CommonStatus {
    pub observed_generation: Option<i64>,
    replicas: u32,
    updated_replicas: u32,
    #[serde(deserialize_with = "or_default")]
    pub conditions: Vec<StatusCondition>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StatusCondition {
    pub r#type: Text,
    pub status: Text,
    pub reason: Text,
    pub message: Text,
    pub last_transition_time: Option<Timestamp>,
}

impl CommonStatus {
    /// How many pods it has, if they all have its present template.
    pub fn settled_pods(&self) -> Option<u32> {
        (self.observed_generation.is_some() && self.replicas == self.updated_replicas)
            .then_some(self.replicas)
    }

    pub fn condition(&self, kind: &str, status: &str) -> Option<&StatusCondition> {
        Self::find(&self.conditions, kind, status)
    }

    pub fn find<'a>(
        conditions: &'a [StatusCondition],
        kind: &str,
        status: &str,
    ) -> Option<&'a StatusCondition> {
        conditions
            .iter()
            .find(|condition| condition.r#type == kind && condition.status == status)
    }
}
