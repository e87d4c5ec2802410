use serde::Deserialize;
use serde_json::{Value as Json, value::to_raw_value};

use super::{
    Brake, Manifest, Progress, Raw, Replacement, Resource, Source, Strategy, WorkloadKind,
    controller_revision, count,
};
use crate::{
    api::Kind,
    json::{Nested, or_default},
    objects::CommonStatus,
};

pub static KIND: WorkloadKind = WorkloadKind {
    kind: Kind::StatefulSet,
    resource: Resource {
        group: "apps",
        version: "v1",
        kind: "StatefulSet",
        plural: "statefulsets",
    },
    template: "/spec/template",
    replacement: Replacement::InPlace,
    revisions: controller_revision::RESOURCE,
    pod_label: controller_revision::POD_LABEL,
    given_labels: &[controller_revision::POD_LABEL, "pod-name", "pod-index"],
    revision_marks: controller_revision::MARKS,
    // The label has the revision's whole name.
    revision_of: |owner, hash| match hash {
        Some(name) if owner.kind == "StatefulSet" => Some(name.clone()),
        _ => None,
    },
    read,
    read_revision: controller_revision::read,
};

const DEFAULTS: &[(&str, &str)] = &[
    ("updateStrategy.type", "RollingUpdate"),
    ("updateStrategy.rollingUpdate.maxUnavailable", "1"),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StatefulSetSpec {
    replicas: Json,
    update_strategy: Json,
    #[serde(deserialize_with = "or_default")]
    volume_claim_templates: Vec<Manifest>,
    template: Option<Raw>,
}

fn read(manifest: &Manifest) -> serde_json::Result<(Source, Progress)> {
    let (mut spec, status): (StatefulSetSpec, CommonStatus) =
        (manifest.spec()?, manifest.status()?);
    let replicas = count(&spec.replicas).unwrap_or(1);
    // Lowering the partition takes one change further, and is not another.
    let partition = spec
        .update_strategy
        .pointer_mut("/rollingUpdate/partition")
        .map(Json::take);
    let (left_alone, brake) = match partition.as_ref().and_then(count) {
        _ if spec.update_strategy.at(&["type"]) == "OnDelete" => (replicas, Some(Brake::OnDelete)),
        Some(partition @ 1..) => (partition, Some(Brake::Partition(partition))),
        _ => (0, None),
    };
    let progress = Progress {
        replicas,
        needed: replicas.saturating_sub(left_alone).max(replicas.min(1)),
        settled_pods: status.settled_pods(),
        own_claims: spec
            .volume_claim_templates
            .into_iter()
            .map(|claim| claim.metadata.name)
            .collect(),
        is_acted_on: status.observed_generation >= manifest.metadata.generation,
        brake,
        ..Progress::default()
    };
    let strategy = Strategy {
        name: "updateStrategy",
        written: Some(to_raw_value(&spec.update_strategy)?.into()),
        defaults: DEFAULTS,
    };
    let template = spec.template;
    Ok((Source { template, strategy }, progress))
}
