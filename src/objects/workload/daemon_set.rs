use serde::Deserialize;
use serde_json::Value as Json;
use smol_str::format_smolstr;

use super::{
    Brake, Manifest, Progress, Raw, Replacement, Resource, Source, Strategy, WorkloadKind,
    controller_revision, parse,
};
use crate::{api::Kind, json::Nested};

pub static KIND: WorkloadKind = WorkloadKind {
    kind: Kind::DaemonSet,
    resource: Resource {
        group: "apps",
        version: "v1",
        kind: "DaemonSet",
        plural: "daemonsets",
    },
    template: "/spec/template",
    replacement: Replacement::PerNode,
    revisions: controller_revision::RESOURCE,
    pod_label: controller_revision::POD_LABEL,
    given_labels: &[controller_revision::POD_LABEL],
    revision_marks: controller_revision::MARKS,
    revision_of: |owner, hash| match hash {
        Some(hash) if owner.kind == "DaemonSet" => Some(format_smolstr!("{}-{hash}", owner.name)),
        _ => None,
    },
    read,
    read_revision: controller_revision::read,
};

const DEFAULTS: &[(&str, &str)] = &[
    ("updateStrategy.type", "RollingUpdate"),
    ("updateStrategy.rollingUpdate.maxSurge", "0"),
    ("updateStrategy.rollingUpdate.maxUnavailable", "1"),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DaemonSetSpec {
    update_strategy: Option<Raw>,
    template: Option<Raw>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DaemonSetStatus {
    observed_generation: Option<i64>,
    desired_number_scheduled: u32,
    current_number_scheduled: u32,
    updated_number_scheduled: u32,
}

fn read(manifest: &Manifest) -> serde_json::Result<(Source, Progress)> {
    let (spec, status): (DaemonSetSpec, DaemonSetStatus) = (manifest.spec()?, manifest.status()?);
    let is_on_delete = parse::<Json>(spec.update_strategy.as_deref())?.at(&["type"]) == "OnDelete";
    let replicas = status.desired_number_scheduled;
    let is_settled =
        status.current_number_scheduled == replicas && status.updated_number_scheduled == replicas;
    let progress = Progress {
        replicas,
        needed: if is_on_delete {
            replicas.min(1)
        } else {
            replicas
        },
        settled_pods: is_settled.then_some(replicas),
        is_acted_on: status.observed_generation >= manifest.metadata.generation,
        brake: is_on_delete.then_some(Brake::OnDelete),
        ..Progress::default()
    };
    let strategy = Strategy {
        name: "updateStrategy",
        written: spec.update_strategy,
        defaults: DEFAULTS,
    };
    let template = spec.template;
    Ok((Source { template, strategy }, progress))
}
