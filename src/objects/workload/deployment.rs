use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    Brake, Manifest, Progress, Raw, Replacement, Resource, Source, Strategy, Version, WorkloadKind,
    count, parse,
};
use crate::{
    api::{Kind, Text},
    json::Nested,
    objects::{CommonStatus, Owner},
};

pub static KIND: WorkloadKind = WorkloadKind {
    kind: Kind::Deployment,
    resource: Resource {
        group: "apps",
        version: "v1",
        kind: "Deployment",
        plural: "deployments",
    },
    template: "/spec/template",
    replacement: Replacement::Surge,
    revisions: REPLICA_SETS,
    pod_label: "pod-template-hash",
    given_labels: &["pod-template-hash"],
    revision_marks: &[("/metadata/labels", "pod-template-hash")],
    revision_of: replica_set_of,
    read,
    read_revision,
};

pub(super) const REPLICA_SETS: Resource = Resource {
    group: "apps",
    version: "v1",
    kind: "ReplicaSet",
    plural: "replicasets",
};

pub(super) fn replica_set_of(owner: &Owner, _hash: Option<&Text>) -> Option<Text> {
    (owner.kind == REPLICA_SETS.kind).then(|| owner.name.clone())
}

const DEFAULTS: &[(&str, &str)] = &[
    ("strategy.type", "RollingUpdate"),
    ("strategy.rollingUpdate.maxSurge", "25%"),
    ("strategy.rollingUpdate.maxUnavailable", "25%"),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DeploymentSpec {
    replicas: Json,
    paused: Option<bool>,
    progress_deadline_seconds: Option<u32>,
    strategy: Option<Raw>,
    template: Option<Raw>,
}

/// It is 0 until the controller has numbered the Deployment or the ReplicaSet.
fn revision_number(manifest: &Manifest) -> u32 {
    let written = manifest.metadata.annotations.revision.as_ref();
    written
        .and_then(|number| number.parse().ok())
        .unwrap_or_default()
}

/// A share of the pods that may be unavailable is rounded down. With no surge allowed either, one may be.
fn must_surge(strategy: &Json, replicas: u32) -> bool {
    let allowed = |field| hundredths_of_pods(strategy.at(&["rollingUpdate", field]), replicas);
    strategy["type"] != "Recreate"
        && allowed("maxUnavailable").is_some_and(|hundredths| hundredths < 100)
        && allowed("maxSurge").is_some_and(|hundredths| hundredths > 0)
}

/// Reads a number of pods or a percentage of them, which by default is 25.
fn hundredths_of_pods(written: &Json, replicas: u32) -> Option<u64> {
    let percent: u64 = match written {
        Json::Null => 25,
        Json::String(share) => share.trim_end_matches('%').parse().ok()?,
        pods => return Some(pods.as_u64()?.saturating_mul(100)),
    };
    Some(percent.saturating_mul(replicas.into()))
}

fn read(manifest: &Manifest) -> serde_json::Result<(Source, Progress)> {
    let (spec, status): (DeploymentSpec, CommonStatus) = (manifest.spec()?, manifest.status()?);
    let replicas = count(&spec.replicas).unwrap_or(1);
    let is_false = |kind| status.condition(kind, "False").is_some();
    let progress = Progress {
        replicas,
        needed: replicas,
        settled_pods: status.settled_pods(),
        must_surge: must_surge(&parse(spec.strategy.as_deref())?, replicas),
        own_claims: Vec::new(),
        is_acted_on: status.observed_generation >= manifest.metadata.generation
            && spec.paused != Some(true),
        revision: Some(revision_number(manifest)),
        deadline_seconds: spec.progress_deadline_seconds,
        refusal: status
            .condition("ReplicaFailure", "True")
            .map(|failure| failure.message.clone()),
        is_stuck: is_false("Available") && is_false("Progressing"),
        brake: (spec.paused == Some(true)).then_some(Brake::Paused),
        staging: None,
    };
    let strategy = Strategy {
        name: "strategy",
        written: spec.strategy,
        defaults: DEFAULTS,
    };
    let template = spec.template;
    Ok((Source { template, strategy }, progress))
}

fn read_revision(manifest: &Manifest) -> serde_json::Result<(Version, Option<Raw>)> {
    let version = Version {
        number: revision_number(manifest),
        ..Version::of(&manifest.metadata)
    };
    Ok((version, manifest.spec::<DeploymentSpec>()?.template))
}
