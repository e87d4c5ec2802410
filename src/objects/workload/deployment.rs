use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    Brake, Manifest, Progress, Raw, Replacement, Resource, Strategy, Template, Version,
    WorkloadKind, count, parse,
};
use crate::{api::Kind, json::Nested, objects::Status};

pub static KIND: WorkloadKind = WorkloadKind {
    kind: Kind::Deployment,
    resource: Resource {
        group: "apps",
        kind: "Deployment",
        plural: "deployments",
    },
    template: "/spec/template",
    replacement: Replacement::Surge,
    revisions: Resource {
        group: "apps",
        kind: "ReplicaSet",
        plural: "replicasets",
    },
    pod_label: "pod-template-hash",
    given_labels: &["pod-template-hash"],
    revision_marks: &[("/metadata/labels", "pod-template-hash")],
    revision_of: |owner, _| (owner.kind == "ReplicaSet").then(|| owner.name.clone()),
    read,
    read_revision,
};

const DEFAULTS: &[(&str, &str)] = &[
    ("strategy.type", "RollingUpdate"),
    ("strategy.rollingUpdate.maxSurge", "25%"),
    ("strategy.rollingUpdate.maxUnavailable", "25%"),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    replicas: Json,
    paused: Option<bool>,
    progress_deadline_seconds: Option<u32>,
    strategy: Option<Raw>,
    template: Option<Raw>,
}

fn number(manifest: &Manifest) -> Option<u32> {
    manifest
        .metadata
        .annotations
        .revision
        .as_ref()?
        .parse()
        .ok()
}

/// A share of the pods that may be unavailable is rounded down. With no surge allowed either, one may be.
fn must_surge(strategy: &Json, replicas: u32) -> bool {
    let hundredths = |field: &str| match strategy.at(&["rollingUpdate", field]) {
        Json::Null => Some(25 * u64::from(replicas)),
        Json::String(share) => Some(
            share
                .trim_end_matches('%')
                .parse::<u64>()
                .ok()?
                .saturating_mul(replicas.into()),
        ),
        count => Some(count.as_u64()?.saturating_mul(100)),
    };
    strategy["type"] != "Recreate"
        && hundredths("maxUnavailable").is_some_and(|it| it < 100)
        && hundredths("maxSurge") > Some(0)
}

fn read(manifest: &Manifest) -> serde_json::Result<(Template, Progress)> {
    let (spec, status): (Spec, Status) = (manifest.spec()?, manifest.status()?);
    let replicas = count(&spec.replicas).unwrap_or(1);
    let is_false = |kind| status.condition(kind, "False").is_some();
    let progress = Progress {
        replicas,
        needed: replicas,
        settled_pods: status.settled_pods(),
        must_surge: must_surge(&parse(spec.strategy.as_deref())?, replicas),
        own_claims: Vec::new(),
        is_underway: status.observed_generation >= manifest.metadata.generation
            && spec.paused != Some(true),
        revision: Some(number(manifest).unwrap_or_default()),
        deadline_seconds: spec.progress_deadline_seconds,
        refusal: status
            .condition("ReplicaFailure", "True")
            .map(|it| it.message.clone()),
        is_stuck: is_false("Available") && is_false("Progressing"),
        brake: (spec.paused == Some(true)).then_some(Brake::Paused),
    };
    let strategy = Strategy {
        name: "strategy",
        written: spec.strategy,
        defaults: DEFAULTS,
    };
    Ok((Template::new(spec.template, strategy)?, progress))
}

fn read_revision(manifest: &Manifest) -> serde_json::Result<(Version, Option<Raw>)> {
    let version = Version {
        number: number(manifest).unwrap_or_default(),
        ..Version::of(&manifest.metadata)
    };
    Ok((version, manifest.spec::<Spec>()?.template))
}
