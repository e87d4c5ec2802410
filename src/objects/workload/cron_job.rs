//! The schedule and `suspend` say how often a CronJob runs and not what, so like `replicas` they are no settings.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::to_raw_value;

use super::{
    JobEnd, Manifest, Progress, Raw, Replacement, Resource, Source, Strategy, TemplateHash,
    Version, WorkloadKind,
};
use crate::{
    api::{Kind, Text},
    json::or_default,
    objects::CommonStatus,
};

pub static KIND: WorkloadKind = WorkloadKind {
    kind: Kind::CronJob,
    resource: Resource {
        group: "batch",
        version: "v1",
        kind: "CronJob",
        plural: "cronjobs",
    },
    template: "/spec/jobTemplate/spec/template",
    replacement: Replacement::NextJob,
    revisions: Resource {
        group: "batch",
        version: "v1",
        kind: "Job",
        plural: "jobs",
    },
    pod_label: "batch.kubernetes.io/job-name",
    given_labels: &[],
    revision_marks: &[],
    revision_of: |owner, _| (owner.kind == "Job").then(|| owner.name.clone()),
    read,
    read_revision,
};

const DEFAULTS: &[(&str, &str)] = &[("job.backoffLimit", "6"), ("job.parallelism", "1")];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CronJobSpec {
    #[serde(deserialize_with = "or_default")]
    job_template: JobTemplate,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobTemplate {
    #[serde(deserialize_with = "or_default")]
    spec: JobSpec,
}

type JobSpec = BTreeMap<Text, Raw>;

fn read(manifest: &Manifest) -> serde_json::Result<(Source, Progress)> {
    let mut job = manifest.spec::<CronJobSpec>()?.job_template.spec;
    let template = job.remove("template");
    job.retain(|field, _| field != "ttlSecondsAfterFinished" && field != "suspend");
    let strategy = Strategy {
        name: "job",
        written: Some(to_raw_value(&job)?.into()),
        defaults: DEFAULTS,
    };
    let progress = Progress {
        replicas: 1,
        needed: 1,
        is_acted_on: true,
        ..Progress::default()
    };
    Ok((Source { template, strategy }, progress))
}

fn read_revision(manifest: &Manifest) -> serde_json::Result<(Version, Option<Raw>)> {
    let template = manifest.spec::<JobSpec>()?.remove("template");
    let version = Version {
        template: Some(TemplateHash::of(template.as_deref())),
        end: end_of(&manifest.status()?),
        ..Version::of(&manifest.metadata)
    };
    Ok((version, template))
}

fn end_of(job: &CommonStatus) -> Option<JobEnd> {
    if let Some(complete) = job.condition("Complete", "True") {
        return Some(JobEnd::Completed(
            complete.last_transition_time.unwrap_or_default(),
        ));
    }
    let failed = job.condition("Failed", "True")?;
    let at = failed.last_transition_time.unwrap_or_default();
    Some(JobEnd::Failed(at, failed.reason.clone()))
}
