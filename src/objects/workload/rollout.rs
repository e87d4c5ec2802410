//! Argo Rollouts' `Rollout`.
//!
//! Its strategy says how a template is tried and not what runs, so like `replicas` it is no setting. An abort changes
//! only its status: the spec keeps the template that was tried.

use serde::Deserialize;
use serde_json::{Value as Json, value::to_raw_value};

use super::{
    Borrowed, Brake, Manifest, Progress, Raw, Replacement, Resource, Source, Staging, Strategy,
    TemplateHash, Version, WorkloadKind, count, deployment,
};
use crate::{
    api::{Kind, Text},
    json::{Nested, fields, items, or_default, scalar_text},
    objects::{Abort, AbortCause, CommonStatus, Trial, status::StatusCondition, trial::quoting},
};

const HASH_LABEL: &str = "rollouts-pod-template-hash";

pub static KIND: WorkloadKind = WorkloadKind {
    kind: Kind::Rollout,
    resource: Resource {
        group: "argoproj.io",
        version: "v1alpha1",
        kind: "Rollout",
        plural: "rollouts",
    },
    template: "/spec/template",
    replacement: Replacement::Steps,
    revisions: deployment::REPLICA_SETS,
    pod_label: HASH_LABEL,
    given_labels: &[HASH_LABEL],
    // `read_revision` takes them out, since some are named only on the ReplicaSet.
    revision_marks: &[],
    revision_of: deployment::replica_set_of,
    read,
    read_revision,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RolloutSpec {
    replicas: Json,
    paused: Option<bool>,
    progress_deadline_seconds: Option<u32>,
    template: Option<Raw>,
    workload_ref: Option<WorkloadRef>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WorkloadRef {
    kind: Text,
    name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RolloutStatus {
    /// Both generations are strings.
    observed_generation: Json,
    workload_observed_generation: Json,
    current_pod_hash: Text,
    #[serde(rename = "stableRS")]
    stable_hash: Text,
    replicas: u32,
    updated_replicas: u32,
    abort: bool,
    aborted_at: Option<jiff::Timestamp>,
    message: Text,
    #[serde(deserialize_with = "or_default")]
    conditions: Vec<StatusCondition>,
    #[serde(deserialize_with = "or_default")]
    canary: AnalysisRuns,
    #[serde(deserialize_with = "or_default")]
    blue_green: AnalysisRuns,
}

/// A canary has the first two, and a blue-green update the others.
#[derive(Default, Deserialize)]
#[serde(default)]
struct AnalysisRuns {
    #[serde(rename = "currentStepAnalysisRunStatus")]
    step: Option<AnalysisRun>,
    #[serde(rename = "currentBackgroundAnalysisRunStatus")]
    background: Option<AnalysisRun>,
    #[serde(rename = "prePromotionAnalysisRunStatus")]
    before_promotion: Option<AnalysisRun>,
    #[serde(rename = "postPromotionAnalysisRunStatus")]
    after_promotion: Option<AnalysisRun>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AnalysisRun {
    name: Text,
    status: Text,
    message: Text,
}

impl RolloutStatus {
    fn condition(&self, kind: &str, status: &str) -> Option<&StatusCondition> {
        CommonStatus::find(&self.conditions, kind, status)
    }

    fn trial(&self) -> Trial {
        if !self.current_pod_hash.is_empty() && self.current_pod_hash == self.stable_hash {
            Trial::Promoted
        } else if self.abort {
            Trial::Aborted(self.read_abort())
        } else {
            Trial::Running
        }
    }

    fn failed_run(&self) -> Option<&AnalysisRun> {
        let runs = [
            &self.canary.step,
            &self.canary.background,
            &self.blue_green.before_promotion,
            &self.blue_green.after_promotion,
        ];
        let mut runs = runs.into_iter().flatten();
        runs.find(|run| run.status == "Failed")
    }

    /// A canary's runs leave the status a moment after the abort. The condition keeps the words of the one that ended it.
    fn read_abort(&self) -> Abort {
        const FAILED: &str = "Argo Rollouts aborted it, because its analysis failed";
        let condition = self.condition("Progressing", "False");
        let aborted = condition.filter(|condition| condition.reason == "RolloutAborted");
        // Until the controller has seen a person's abort, its message is still of the pause.
        let own = Some(&self.message).filter(|message| {
            message.to_lowercase().contains("abort") || failed_metric(message).is_some()
        });
        let message = aborted.map(|aborted| &aborted.message).or(own);
        let message = message.map_or("", Text::as_str);
        let (cause, detail) = if let Some(run) = self.failed_run() {
            let words = format!("{}: {}", run.name, run.message);
            let detail = quoting(FAILED, words.trim_end_matches([':', ' ']));
            (AbortCause::FailedAnalysis, detail)
        } else if let Some(verdict) = failed_metric(message) {
            (AbortCause::FailedAnalysis, quoting(FAILED, verdict))
        } else {
            let detail = quoting("It was aborted with no failed measurement", message);
            (AbortCause::Other, detail)
        };
        Abort {
            at: self.aborted_at,
            cause,
            detail,
        }
    }
}

/// The part of a message from `Metric "NAME" assessed Failed` on. One that could not measure is `assessed Error`.
fn failed_metric(message: &str) -> Option<&str> {
    let verdict = message.get(message.find("Metric \"")?..)?;
    let (_, assessment) = verdict.split_once("\" assessed ")?;
    assessment.starts_with("Failed").then_some(verdict)
}

fn generation(written: &Json) -> Option<i64> {
    scalar_text(written)?.parse().ok()
}

fn read(manifest: &Manifest) -> serde_json::Result<(Source, Progress)> {
    let (spec, status): (RolloutSpec, RolloutStatus) = (manifest.spec()?, manifest.status()?);
    let replicas = count(&spec.replicas).unwrap_or(1);
    let observed = generation(&status.observed_generation);
    let is_false = |kind| status.condition(kind, "False").is_some();
    let borrowed = spec.workload_ref.map(|referent| Borrowed {
        kind: WorkloadKind::named(&referent.kind).map(|known| known.kind),
        name: referent.name,
        seen_generation: generation(&status.workload_observed_generation),
    });
    let staging = Staging {
        trial: status.trial(),
        current: TemplateHash::given(&status.current_pod_hash),
        borrowed,
    };
    let is_settled = observed.is_some() && status.replicas == status.updated_replicas;
    let progress = Progress {
        replicas,
        needed: replicas,
        settled_pods: is_settled.then_some(status.replicas),
        is_acted_on: observed >= manifest.metadata.generation,
        deadline_seconds: spec.progress_deadline_seconds,
        refusal: status
            .condition("ReplicaFailure", "True")
            .map(|failure| failure.message.clone()),
        is_stuck: status.abort || (is_false("Available") && is_false("Progressing")),
        brake: (spec.paused == Some(true)).then_some(Brake::Paused),
        staging: Some(Box::new(staging)),
        ..Progress::default()
    };
    let (template, strategy) = (spec.template, Strategy::default());
    Ok((Source { template, strategy }, progress))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReplicaSetSpec {
    template: Json,
}

fn read_revision(manifest: &Manifest) -> serde_json::Result<(Version, Option<Raw>)> {
    let meta = &manifest.metadata;
    let number = meta.annotations.rollout_revision.as_deref();
    let version = Version {
        number: number.and_then(|text| text.parse().ok()).unwrap_or(0),
        template: meta.labels.rollout_hash.as_deref().map(TemplateHash::given),
        ..Version::of(meta)
    };
    let mut template = manifest.spec::<ReplicaSetSpec>()?.template;
    let ephemeral = meta.annotations.ephemeral_metadata.as_deref();
    remove_added_metadata(&mut template, ephemeral.unwrap_or_default());
    remove_added_anti_affinity(&mut template);
    Ok((version, Some(to_raw_value(&template)?.into())))
}

/// `ephemeral` lists, as JSON, the labels and annotations that mark the pods as canary, stable, preview or active.
fn remove_added_metadata(template: &mut Json, ephemeral: &str) {
    let mut added: Json = serde_json::from_str(ephemeral).unwrap_or_default();
    added.put(&["labels", HASH_LABEL], "");
    for group in ["labels", "annotations"] {
        if let Some(Json::Object(own)) = template.pointer_mut(&format!("/metadata/{group}")) {
            for (key, _) in fields(added.at(&[group])) {
                own.remove(key);
            }
        }
    }
}

/// The controller may keep new pods off the nodes of the stable ones, which it selects by their hash.
fn remove_added_anti_affinity(template: &mut Json) {
    let selects_hash = |rule: &Json| {
        let term = rule.get("podAffinityTerm").unwrap_or(rule);
        let mut expressions = items(term.at(&["labelSelector", "matchExpressions"]));
        expressions.any(|expression| expression.at(&["key"]) == HASH_LABEL)
    };
    let Some(Json::Object(lists)) = template.pointer_mut("/spec/affinity/podAntiAffinity") else {
        return;
    };
    for rules in lists.values_mut().filter_map(Json::as_array_mut) {
        rules.retain(|rule| !selects_hash(rule));
    }
}
