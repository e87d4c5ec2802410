//! A record or a declared dependency as a Hindsight document: prose to search, and the whole of it as metadata.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::wording::prose;
use crate::{
    api::{DependencySpec, Digest, ExperienceSpec, Origin, OutcomeResult, Record, Text},
    history::Scopes,
};

pub const RECORDS: &str = "kind:record";

#[derive(Debug, Serialize)]
pub struct Document {
    #[serde(rename = "document_id")]
    pub id: String,
    content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<Timestamp>,
    tags: Vec<String>,
    pub metadata: Metadata,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub cluster: Text,
    /// Of the rest, to tell whether a document is up to date.
    pub digest: Text,
    /// A record's spec with its origin, as JSON.
    #[serde(skip_serializing_if = "String::is_empty")]
    record: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    dependency: String,
}

impl Metadata {
    /// The record, under its own namespace and name. Anyone may have written to the bank, so it may be none.
    pub fn record(&self) -> Option<Record> {
        let spec: ExperienceSpec = serde_json::from_str(&self.record).ok()?;
        let origin = spec
            .origin
            .as_ref()
            .filter(|origin| origin.cluster == self.cluster && !origin.is_this_cluster())?;
        Some(Record {
            namespace: origin.namespace.clone(),
            name: origin.name.clone(),
            version: None,
            spec,
        })
    }
}

/// Every document has one, since a search with no tag would match them all.
pub fn tenant_tag(tenant: Option<&Text>) -> String {
    format!("tenant:{}", tenant.map_or("", Text::as_str))
}

/// No name in Kubernetes has an underscore.
pub fn id(cluster: &str, kind: &str, namespace: &str, name: &str) -> String {
    [cluster, kind, namespace, name].join("_")
}

pub fn is_finished(record: &Record) -> bool {
    record.spec.origin.is_none()
        && !matches!(
            record.result(),
            OutcomeResult::Pending | OutcomeResult::Assessed
        )
}

impl Document {
    pub fn of_record(cluster: &Text, scopes: &Scopes, record: &Record) -> Self {
        let tenant = scopes.tenant_of(record).cloned();
        let environment = scopes.environment_of(record);
        let mut spec = crate::history::screened(record);
        if scopes.shares_logs {
            spec.outcome.logs.clone_from(&record.spec.outcome.logs);
        }
        let service = spec.service.as_deref().unwrap_or(&spec.target_ref.name);
        let tags = vec![
            RECORDS.into(),
            tenant_tag(tenant.as_ref()),
            format!("cluster:{cluster}"),
            format!("service:{service}"),
            format!("outcome:{:?}", record.result()),
        ];
        spec.origin = Some(Box::new(Origin {
            cluster: cluster.clone(),
            namespace: record.namespace.clone(),
            name: record.name.clone(),
            tenant,
            environment,
        }));
        let json = serde_json::to_string(&spec).unwrap_or_default();
        Self {
            id: id(cluster, "record", &record.namespace, &record.name),
            content: prose(&spec, record.past_tense()),
            timestamp: Some(spec.changed_at),
            tags,
            metadata: Metadata {
                cluster: cluster.clone(),
                digest: Digest::of([&json]).to_string().into(),
                record: json,
                dependency: String::new(),
            },
        }
    }

    pub fn of_dependency(
        cluster: &Text,
        scopes: &Scopes,
        namespace: &Text,
        name: &str,
        spec: &DependencySpec,
    ) -> Self {
        let target = spec.target_ref.within(namespace);
        let tenant = tenant_tag(scopes.tenant(namespace));
        let json = serde_json::to_string(spec).unwrap_or_default();
        Self {
            id: id(cluster, "dependency", namespace, name),
            content: format!(
                "{} needs {} of {target} in {namespace}.",
                spec.consumer,
                spec.setting.as_deref().unwrap_or("every setting")
            ),
            timestamp: None,
            metadata: Metadata {
                cluster: cluster.clone(),
                digest: Digest::of([&json, &tenant]).to_string().into(),
                record: String::new(),
                dependency: json,
            },
            tags: vec![
                "kind:dependency".into(),
                tenant,
                format!("cluster:{cluster}"),
                format!("service:{}", target.name),
            ],
        }
    }
}
