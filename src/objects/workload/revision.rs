//! A ReplicaSet, a ControllerRevision or a Job: one version of a workload's template.

use std::{collections::BTreeMap, hash::BuildHasher};

use jiff::Timestamp;
use serde_json::{Value as Json, value::RawValue};

use super::Meta;
use crate::{api::Text, json::Nested};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Version {
    /// As `kubectl rollout history` numbers it. A Job has no number.
    pub number: u32,
    pub name: Text,
    pub created: Timestamp,
    /// Where the workload does not say which revision is its current one, this does.
    pub template: Option<TemplateHash>,
    pub end: Option<JobEnd>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JobEnd {
    Completed(Timestamp),
    /// With the Job controller's reason.
    Failed(Timestamp, Text),
}

impl Version {
    pub(super) fn of(meta: &Meta) -> Self {
        Self {
            name: meta.name.clone(),
            created: meta.creation_timestamp.unwrap_or_default(),
            ..Self::default()
        }
    }
}

/// Tells whether two pod templates are the very same. Secret values are part of it, so it is never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TemplateHash(u64);

impl TemplateHash {
    /// From the hash that a controller has given the template, where that cannot be worked out again.
    pub fn given(hash: &str) -> Self {
        Self(foldhash::quality::FixedState::default().hash_one(hash))
    }

    pub fn of(template: Option<&RawValue>) -> Self {
        let template: Json = super::parse(template).unwrap_or_default();
        let labels = own_entries(template.at(&["metadata", "labels"]));
        let annotations = own_entries(template.at(&["metadata", "annotations"]));
        let hasher = foldhash::quality::FixedState::default();
        Self(hasher.hash_one((labels, annotations, template.at(&["spec"]))))
    }
}

/// Labels or annotations without those that the Job controller adds, with and without its prefix.
fn own_entries(entries: &Json) -> BTreeMap<&String, &Json> {
    let is_generated = |key: &str| {
        matches!(
            key.trim_start_matches("batch.kubernetes.io/"),
            "job-name" | "controller-uid"
        )
    };
    let all = entries.as_object().into_iter().flatten();
    all.filter(|(key, _)| !is_generated(key)).collect()
}
