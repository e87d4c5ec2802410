//! What to do, drawn from the evidence.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::{Assessment, Match, Rule, last_good};
use crate::{
    api::{EditedKey, Effect, Kind, OutcomeResult, Record, Symptom, Text, Verdict},
    change::Transition,
    history::{History, Relation, summarise},
    objects::{Release, Tool, WorkloadKind, workload::Replacement},
    redact::is_masked,
    text::{
        shell_word, {self},
    },
};

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Advice {
    /// From lessons, fixes that worked, and consumers.
    pub checks: Vec<String>,
    /// What was tried, and did not help or did not last.
    pub avoid: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary_plan: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback_plan: Option<String>,
}

pub fn advise(assessment: &Assessment, history: &History) -> Advice {
    let mut advice = Advice::default();
    if assessment.verdict == Verdict::Proceed
        || assessment.object.kind == Kind::Service
        || (assessment.is_deletion && assessment.consumers.is_empty())
    {
        return advice;
    }
    let records = assessment.records();
    for record in &records {
        advice.learn_from(record, &assessment.object.namespace);
    }
    advice.checks.extend(shared_suspect(assessment));
    for consumer in &assessment.consumers {
        let who = consumer.contact.as_ref().map_or_else(
            || consumer.name.to_string(),
            |contact| format!("{} ({contact})", consumer.name),
        );
        advice.checks.push(format!(
            "Keep {} beside its replacement, move {who} over, and remove it in a later change.",
            consumer.needs
        ));
    }
    drop_repeats(&mut advice.checks);
    drop_repeats(&mut advice.avoid);
    if !assessment.is_deletion {
        let is_warning = |finding: &&super::Finding| {
            finding.verdict.is_risky()
                && finding.rule != Rule::Consumer
                && finding.foreseen.is_none()
        };
        let failure = assessment
            .findings()
            .into_iter()
            .find(is_warning)
            .and_then(|finding| finding.record.as_ref());
        advice.canary_plan = Some(canary_plan(
            rollout_of(assessment),
            failure.map(|(record, _)| &**record),
        ));
        advice.rollback_plan = Some(rollback_plan(assessment, history));
    }
    advice
}

fn drop_repeats(lines: &mut Vec<String>) {
    let mut seen = BTreeSet::new();
    lines.retain(|line| seen.insert(line.clone()));
}

/// Two failures that share a setting do not show that it is the cause, but a person may know that it is.
pub fn shared_suspect(assessment: &Assessment) -> Option<String> {
    let mut findings = assessment.findings();
    findings.retain(|it| {
        it.rule == Rule::Resemblance
            && it
                .record
                .as_ref()
                .is_some_and(|(_, relation)| *relation != Relation::OtherService)
    });
    let first = findings
        .first()
        .filter(|_| assessment.verdict == Verdict::Canary)?;
    let (record, setting) = (
        &first.record.as_ref()?.0,
        &first
            .matches
            .iter()
            .find(|it| it.now.to == it.before.to)?
            .before
            .setting,
    );
    let count = findings
        .iter()
        .filter(|finding| {
            finding
                .matches
                .iter()
                .any(|it| it.before.setting == *setting)
        })
        .count();
    let [namespace, name, word] =
        [&record.namespace, &record.name, setting].map(|it| shell_word(it));
    (count > 1).then(|| format!("{setting} was in {count} changes that failed. If it is the cause, run: precedent -n {namespace} outcome {name} --blame {word}"))
}

/// What to do about a hold, short of overriding it.
pub fn safe_step(assessment: &Assessment) -> Option<String> {
    let finding = assessment.decisive()?;
    let Some((record, _)) = &finding.record else {
        return assessment
            .consumers
            .first()
            .map(|it| format!("keep {} until {} no longer needs it", it.needs, it.name));
    };
    // A new workload has no value of its own to keep.
    let is_new = assessment
        .judgements
        .first()
        .is_some_and(|it| it.transition.before.is_none());
    let kept = |Match { now, before }: &Match| match if is_new { &before.from } else { &now.from } {
        Some(from) if !now.item && from.len() <= 60 && !is_masked(from) => {
            format!("keep {} at {from}", now.setting)
        }
        Some(_) => format!("leave {} as it is", now.setting),
        None => format!("leave {} out", now.setting),
    };
    let fix = record
        .spec
        .cleared
        .as_ref()
        .map(|cleared| &cleared.fix)
        .filter(|fix| !fix.is_empty());
    let or = fix
        .map(|fix| format!(", or bring the fix with it: {}", summarise(fix)))
        .unwrap_or_default();
    Some(
        finding
            .matches
            .iter()
            .chain(&finding.stored)
            .take(3)
            .map(kept)
            .collect::<Vec<_>>()
            .join(" and ")
            + &or,
    )
}

fn rollout_of(assessment: &Assessment) -> Option<Replacement> {
    Some(WorkloadKind::of(assessment.judgements.first()?.transition.target.kind)?.replacement)
}

impl Advice {
    pub fn learn_from(&mut self, record: &Record, namespace: &str) {
        let (spec, name) = (&record.spec, record.name_in(namespace));
        self.checks.extend(
            spec.lesson
                .iter()
                .map(|lesson| format!("{lesson} ({name})")),
        );
        let fix = spec
            .cleared
            .as_ref()
            .map(|cleared| &cleared.fix)
            .filter(|fix| !fix.is_empty());
        self.checks
            .extend(fix.map(|fix| format!("Bring the fix with it: {} ({name})", summarise(fix))));
        if record.result() == OutcomeResult::Succeeded && spec.lesson.is_none() {
            self.checks.extend(
                spec.description
                    .iter()
                    .map(|how| format!("Do as what went well: {how} ({name})")),
            );
        }
        for fix in &spec.fixes {
            match fix.effect {
                Effect::Worked => self
                    .checks
                    .push(format!("What worked then: {} ({name})", fix.action)),
                Effect::Failed | Effect::Temporary => {
                    self.avoid.push(format!("{} ({name})", fix.sentence()));
                }
                Effect::Pending | Effect::Other(_) => {}
            }
        }
    }
}

fn canary_plan(rollout: Option<Replacement>, failure: Option<&Record>) -> String {
    let start = match rollout {
        Some(Replacement::InPlace) => {
            "Stage the rollout: set a partition, so that one pod gets it first"
        }
        Some(Replacement::PerNode) => {
            "Stage the rollout: use OnDelete, so that one node gets it first"
        }
        Some(Replacement::NextJob) => {
            "Try it at once: start one Job with kubectl create job --from"
        }
        Some(Replacement::Surge) | None => {
            "Stage the rollout: start with one canary replica or a small share of traffic"
        }
    };
    let Some(failure) = failure else {
        return format!("{start}, and watch restarts, readiness and errors before going on.");
    };
    let sign = match failure.symptom() {
        Some(Symptom::CrashLoop) => "container restarts",
        Some(Symptom::OutOfMemory) => "memory use and OOMKilled containers",
        Some(Symptom::ConfigError) => "containers that cannot start",
        Some(Symptom::JobFailed) => "Jobs that fail",
        Some(Symptom::NotReady) => "pods that do not become ready",
        Some(Symptom::ImagePull) => "image pull errors",
        Some(Symptom::Unschedulable | Symptom::QuotaExceeded) => {
            "pods that stay pending or are refused by a quota"
        }
        Some(Symptom::Degraded | Symptom::Alerted | Symptom::Reported | Symptom::Other) | None => {
            "errors that leave the pods ready"
        }
    };
    let outcome = &failure.spec.outcome;
    let detail = outcome
        .detail
        .as_ref()
        .or(failure.spec.root_cause.as_ref())
        .filter(|_| !failure.symptom().is_some_and(Symptom::is_from_pods));
    let seen = detail
        .map(|detail| format!(" Last time: {detail}"))
        .unwrap_or_default();
    let wait = outcome.failed_after.map(|after| {
        format!(
            " It took {} to show, so wait longer than that.",
            after.roughly()
        )
    });
    format!(
        "{start}, and watch for {sign}.{seen}{}",
        wait.unwrap_or_default()
    )
}

/// Each tool has its own way back, and fights any other.
fn rolling_back(Release { tool, name }: &Release, namespace: &str) -> Vec<String> {
    let (namespace, name) = (shell_word(namespace), shell_word(name));
    match tool {
        // With no number Helm takes the revision before the latest, which may be the failure or a denied try.
        Tool::Helm => vec![
            format!(
                "Find the last revision that ran well with `helm -n {namespace} history {name}`."
            ),
            format!("Run: helm -n {namespace} rollback {name} REVISION"),
        ],
        Tool::ArgoCd => vec!["Revert the commit in git, and let Argo CD sync.".into()],
        Tool::Flux => vec!["Revert the commit in git, and let Flux reconcile.".into()],
    }
}

/// How to take stored edits out of their ConfigMaps. `keys` are the whole keys that they touched, oldest edit first.
pub(super) fn restoring(
    transition: &Transition,
    edits: &[Match],
    keys: &[EditedKey],
) -> Vec<String> {
    let (state, namespace) = (&transition.after, &transition.target.namespace);
    let sources: BTreeSet<&Text> = edits
        .iter()
        .filter_map(|edit| edit.now.config_map.as_ref())
        .collect();
    let mut steps = Vec::new();
    for (source, config_map) in sources
        .into_iter()
        .filter_map(|name| Some((name, &state.config_map(name)?.meta)))
    {
        let old_value = |Match { now, .. }: &Match| {
            let key = state.template.as_ref()?.key_of(now)?;
            let edited = keys
                .iter()
                .find(|edited| edited.config_map == config_map.name && edited.key == key)?;
            (edited.is_new || edited.was.is_some())
                .then(|| (edited.key.clone(), edited.was.clone()))
        };
        let own = edits
            .iter()
            .filter(|edit| edit.now.config_map.as_ref() == Some(source));
        let data: Option<BTreeMap<_, _>> = own.map(old_value).collect();
        // A command is shown on one line, and that must not alter the value.
        let patch = data
            .map(|data| json!({"data": data}).to_string())
            .filter(|patch| *patch == text::line(patch));
        let name = shell_word(&config_map.name);
        match (config_map.release(), patch) {
            (Some(release), _) => steps.extend(rolling_back(&release, namespace)),
            (None, Some(patch)) => steps.push(format!(
                "Run: kubectl -n {} patch configmap {name} --type=merge -p {}",
                shell_word(namespace),
                shell_word(&patch)
            )),
            (None, None) => steps.push(format!("Apply configmap/{name} as it was.")),
        }
    }
    drop_repeats(&mut steps);
    steps
}

fn rollback_plan(assessment: &Assessment, history: &History) -> String {
    let object = &assessment.object;
    let good = assessment
        .judgements
        .iter()
        .find_map(|it| last_good(history, &it.transition.target));
    let (namespace, name) = (
        shell_word(&object.namespace),
        shell_word(&object.to_string()),
    );
    let how = match &assessment.release {
        Some(release) => rolling_back(release, &object.namespace).join(" "),
        None if object.kind == Kind::ConfigMap => {
            "Apply the ConfigMap as it was, then restart the workloads that read it.".into()
        }
        None if rollout_of(assessment) == Some(Replacement::NextJob) => {
            format!("Apply {name} as it was.")
        }
        None => {
            let revision = good
                .and_then(|good| good.rollout()?.revision)
                .map(|revision| format!(" --to-revision={revision}"));
            format!(
                "Run: kubectl -n {namespace} rollout undo {name}{}",
                revision.unwrap_or_default()
            )
        }
    };
    let how = if rollout_of(assessment) == Some(Replacement::InPlace) {
        format!("A broken pod outlasts an undo, so delete it afterwards. {how}")
    } else {
        how
    };
    match good {
        Some(good) => format!(
            "The last good state is {} of {}. {how}",
            good.name,
            good.date()
        ),
        None => format!("No good state is on record. {how}"),
    }
}
