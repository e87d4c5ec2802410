//! What to do, drawn from the evidence.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Assessment, Rule, last_good};
use crate::{
    api::{Effect, Kind, OutcomeResult, Record, Symptom, Verdict},
    change::{Release, Tool},
    history::{History, summarise},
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
    if assessment.verdict == Verdict::Proceed || (assessment.is_deletion && assessment.consumers.is_empty()) {
        return advice;
    }
    let records = assessment.records();
    for record in &records {
        advice.learn_from(record, &assessment.object.namespace);
    }
    for consumer in &assessment.consumers {
        let who = consumer
            .contact
            .as_ref()
            .map_or_else(|| consumer.name.to_string(), |contact| format!("{} ({contact})", consumer.name));
        advice.checks.push(format!(
            "Keep {} beside its replacement, move {who} over, and remove it in a later change.",
            consumer.needs
        ));
    }
    for list in [&mut advice.checks, &mut advice.avoid] {
        let mut seen = std::collections::BTreeSet::new();
        list.retain(|line| seen.insert(line.clone()));
    }
    if !assessment.is_deletion {
        let is_warning = |finding: &&super::Finding| finding.verdict.is_risky() && finding.rule != Rule::Consumer;
        let failure = assessment.findings().into_iter().find(is_warning).and_then(|finding| finding.record.as_ref());
        advice.canary_plan = Some(canary_plan(failure.map(|(record, _)| &**record)));
        advice.rollback_plan = Some(rollback_plan(assessment, history));
    }
    advice
}

impl Advice {
    pub fn learn_from(&mut self, record: &Record, namespace: &str) {
        let (spec, name) = (&record.spec, record.name_in(namespace));
        self.checks.extend(spec.lesson.iter().map(|lesson| format!("{lesson} ({name})")));
        let fix = spec.cleared.as_ref().map(|cleared| &cleared.fix).filter(|fix| !fix.is_empty());
        self.checks.extend(fix.map(|fix| format!("Bring the fix with it: {} ({name})", summarise(fix))));
        if record.result() == OutcomeResult::Succeeded && spec.lesson.is_none() {
            self.checks.extend(spec.description.iter().map(|how| format!("Do as what went well: {how} ({name})")));
        }
        for fix in &spec.fixes {
            match fix.effect {
                Effect::Worked => self.checks.push(format!("What worked then: {} ({name})", fix.action)),
                Effect::Failed | Effect::Temporary => self.avoid.push(format!("{} ({name})", fix.sentence())),
                Effect::Pending | Effect::Other(_) => {}
            }
        }
    }
}

fn canary_plan(failure: Option<&Record>) -> String {
    const START: &str = "Stage the rollout: start with one canary replica or a small share of traffic";
    let Some(failure) = failure else {
        return format!("{START}, and watch restarts, readiness and errors before going on.");
    };
    let sign = match failure.symptom() {
        Some(Symptom::CrashLoop) => "container restarts",
        Some(Symptom::OutOfMemory) => "memory use and OOMKilled containers",
        Some(Symptom::ConfigError) => "containers that cannot start",
        Some(Symptom::NotReady) => "pods that do not become ready",
        Some(Symptom::ImagePull) => "image pull errors",
        Some(Symptom::Unschedulable | Symptom::QuotaExceeded) => "pods that stay pending or are refused by a quota",
        Some(Symptom::Alerted | Symptom::Reported | Symptom::Other) | None => "what pods do not show",
    };
    let outcome = &failure.spec.outcome;
    let detail = outcome
        .detail
        .as_ref()
        .or(failure.spec.root_cause.as_ref())
        .filter(|_| !failure.symptom().is_some_and(Symptom::is_from_pods));
    let seen = detail.map(|detail| format!(" Last time: {detail}")).unwrap_or_default();
    let wait =
        outcome.failed_after.map(|after| format!(" It took {} to show, so wait longer than that.", after.roughly()));
    format!("{START}, and watch for {sign}.{seen}{}", wait.unwrap_or_default())
}

fn rollback_plan(assessment: &Assessment, history: &History) -> String {
    let object = &assessment.object;
    let good = assessment.judgements.iter().find_map(|it| last_good(history, &it.transition.target));
    let quoted = |text: &str| shlex::try_quote(text).map_or_else(|_| "NAME".into(), std::borrow::Cow::into_owned);
    let (namespace, name) = (quoted(&object.namespace), quoted(&object.to_string()));
    let how = match &assessment.release {
        Some(Release { tool: Tool::Helm, name }) => format!("Run: helm -n {namespace} rollback {}", quoted(name)),
        Some(Release { tool: Tool::ArgoCd, .. }) => "Revert the commit in git, and let Argo CD sync.".into(),
        Some(Release { tool: Tool::Flux, .. }) => "Revert the commit in git, and let Flux reconcile.".into(),
        None if object.kind == Kind::ConfigMap => {
            "Apply the ConfigMap as it was, then restart the workloads that read it.".into()
        }
        None => {
            let revision =
                good.and_then(|good| good.rollout()?.revision).map(|revision| format!(" --to-revision={revision}"));
            format!("Run: kubectl -n {namespace} rollout undo {name}{}", revision.unwrap_or_default())
        }
    };
    match good {
        Some(good) => format!("The last good state is {} of {}. {how}", good.name, good.date()),
        None => format!("No good state is on record. {how}"),
    }
}
