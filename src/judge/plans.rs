//! How to try a risky change carefully, and how to take one back.

use std::collections::BTreeSet;

use super::{Assessment, Finding, Rule, restore::rolling_back};
use crate::{
    api::{Concern, Kind, Record, Symptom},
    history::History,
    objects::{
        WorkloadKind,
        workload::{Replacement, undo_command},
    },
    text::shell_word,
};

pub fn canary(assessment: &Assessment) -> String {
    let start = match replacement(assessment) {
        Some(Replacement::InPlace) => {
            "Stage the rollout: set a partition, so that one pod gets it first"
        }
        Some(Replacement::PerNode) => {
            "Stage the rollout: use OnDelete, so that one node gets it first"
        }
        Some(Replacement::NextJob) => {
            "Try it at once: start one Job with kubectl create job --from"
        }
        Some(Replacement::Steps) => {
            "Stage the rollout: give its strategy a pause or an analysis at a small weight"
        }
        Some(Replacement::Surge) | None => {
            "Stage the rollout: start with one canary replica or a small share of traffic"
        }
    };
    let is_from_history = |finding: &&Finding| {
        finding.verdict.is_risky() && finding.rule != Rule::Consumer && finding.foreseen.is_none()
    };
    let Some(failure) = assessment
        .findings()
        .into_iter()
        .find(is_from_history)
        .and_then(Finding::cited)
    else {
        return format!("{start}, and watch restarts, readiness and errors before going on.");
    };
    let outcome = &failure.spec.outcome;
    let concern = failure.spec.concerns.first().map(Concern::as_symptom);
    let sign = sign_of(failure.symptom().or(concern));
    let mut sentences = vec![format!("{start}, and watch for {sign}.")];
    if !failure.has_failed_pods()
        && let Some(detail) = outcome.detail.as_ref().or(failure.spec.root_cause.as_ref())
    {
        sentences.push(format!("Last time: {detail}"));
    }
    if let Some(after) = outcome.failed_after() {
        sentences.push(format!(
            "It took {} to show, so wait longer than that.",
            after.roughly()
        ));
    }
    sentences.join(" ")
}

fn sign_of(symptom: Option<Symptom>) -> &'static str {
    match symptom {
        Some(Symptom::CrashLoop) => "container restarts",
        Some(Symptom::OutOfMemory) => "memory use and OOMKilled containers",
        Some(Symptom::ConfigError) => "containers that cannot start",
        Some(Symptom::JobFailed) => "Jobs that fail",
        Some(Symptom::NotReady) => "pods that do not become ready",
        Some(Symptom::BrokeDependent) => "failures in the workloads that call it",
        Some(Symptom::ImagePull) => "image pull errors",
        Some(Symptom::Unschedulable | Symptom::QuotaExceeded) => {
            "pods that stay pending or are refused by a quota"
        }
        Some(Symptom::Degraded | Symptom::Alerted | Symptom::Reported | Symptom::Other) | None => {
            "errors that leave the pods ready"
        }
    }
}

/// How the worst of the workloads replaces its pods.
fn replacement(assessment: &Assessment) -> Option<Replacement> {
    let worst = assessment.judgements.first()?;
    Some(WorkloadKind::of(worst.transition.target.kind)?.replacement)
}

pub fn rollback(assessment: &Assessment, history: &History) -> String {
    let object = &assessment.object;
    if assessment.release.is_none() && is_new_workload(assessment, history) {
        return format!(
            "{object} is new, so it has no revision to go back to. Delete it to take it back."
        );
    }
    // A workload's revisions have no ConfigMap's values, so an undo takes back no edit that was made in place.
    let edited = edited_in_place(assessment);
    if edited.is_empty() || assessment.release.is_some() {
        return to_last_good(assessment, history);
    }
    let edited = Vec::from_iter(edited).join(" and ");
    let mut changes = assessment.changes().iter();
    if changes.all(|change| change.config_map.is_some()) {
        format!(
            "Apply {edited} as before, and then {object}, so that new pods read the old values."
        )
    } else {
        format!(
            "First apply {edited} as before. {}",
            to_last_good(assessment, history)
        )
    }
}

/// A check against files may lack the old version of a workload that has run, so its records are asked too.
fn is_new_workload(assessment: &Assessment, history: &History) -> bool {
    let (object, own) = (&assessment.object, assessment.own_transition.as_ref());
    object.kind.is_workload()
        && own.is_some_and(|own| own.before.is_none())
        && history.latest(object).is_none()
}

/// The ConfigMaps that a workload reads under one name before its change and after, and whose edits that brings in.
fn edited_in_place(assessment: &Assessment) -> BTreeSet<String> {
    let own = assessment.own_transition.as_ref();
    let before = own.and_then(|own| own.before.as_ref()?.template.as_ref());
    let Some((own, before)) = own.zip(before) else {
        return BTreeSet::new();
    };
    let edited = own
        .causes
        .iter()
        .filter(|cause| cause.kind == Kind::ConfigMap);
    let findings = assessment.findings();
    let stored = findings.iter().flat_map(|finding| &finding.stored);
    let names = edited
        .map(|config_map| &config_map.name)
        .chain(stored.filter_map(|edit| edit.now.config_map.as_ref()));
    names
        .filter(|name| before.refers_to(name))
        .map(|name| format!("configmap/{name}"))
        .collect()
}

fn to_last_good(assessment: &Assessment, history: &History) -> String {
    let good = assessment
        .judgements
        .iter()
        .find_map(|judgement| history.last_good(&judgement.transition.target));
    let mut sentences = vec![match good {
        Some(good) => format!("The last good state is {} of {}.", good.name, good.date()),
        None => "No good state is on record.".into(),
    }];
    if replacement(assessment) == Some(Replacement::InPlace) {
        sentences.push("A broken pod outlasts an undo, so delete it afterwards.".into());
    }
    match &assessment.release {
        Some(release) => sentences.extend(rolling_back(release, &assessment.object.namespace)),
        None => sentences.push(undoing_by_hand(assessment, good.map(AsRef::as_ref))),
    }
    sentences.join(" ")
}

fn undoing_by_hand(assessment: &Assessment, good: Option<&Record>) -> String {
    let object = &assessment.object;
    if object.kind == Kind::ConfigMap {
        return "Apply the ConfigMap as it was, then restart the workloads that read it.".into();
    }
    if replacement(assessment) == Some(Replacement::NextJob) {
        return format!("Apply {} as it was.", shell_word(&object.to_string()));
    }
    let revision = good.and_then(|good| good.rollout()?.revision);
    format!("Run: {}", undo_command(object, revision))
}
