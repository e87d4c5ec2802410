//! What to do, drawn from the evidence.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Assessment, Finding, Match, Rule, consumers::Consumer, plans};
use crate::{
    api::{Effect, OutcomeResult, Record, Verdict},
    history::{History, Relation, summarise},
    model::Value,
    text::{drop_repeats, shell_word},
};

const LONGEST_QUOTED: usize = 60;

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
    let is_harmless_deletion = assessment.is_deletion && assessment.consumers.is_empty();
    if assessment.verdict == Verdict::Proceed
        || assessment.object.kind.is_other_object()
        || is_harmless_deletion
    {
        return advice;
    }
    for record in assessment.records() {
        advice.learn_from(record, &assessment.object.namespace);
    }
    advice.checks.extend(shared_suspect(assessment));
    advice
        .checks
        .extend(assessment.consumers.iter().map(moving_over));
    drop_repeats(&mut advice.checks);
    drop_repeats(&mut advice.avoid);
    // What the API server refuses can be neither staged nor rolled back.
    let is_refused = assessment
        .decisive()
        .is_some_and(|finding| finding.rule == Rule::DryRun);
    if !assessment.is_deletion && !is_refused {
        advice.canary_plan = Some(plans::canary(assessment));
        advice.rollback_plan = Some(plans::rollback(assessment, history));
    }
    advice
}

impl Advice {
    pub fn learn_from(&mut self, record: &Record, namespace: &str) {
        let (spec, name) = (&record.spec, record.name_in(namespace));
        if let Some(lesson) = &spec.lesson {
            self.checks.push(format!("{lesson} ({name})"));
        }
        if !record.fix().is_empty() {
            self.checks.push(format!(
                "Bring the fix with it: {} ({name})",
                summarise(record.fix())
            ));
        }
        if record.result() == OutcomeResult::Succeeded
            && spec.concerns.is_empty()
            && spec.lesson.is_none()
            && let Some(how) = &spec.description
        {
            self.checks
                .push(format!("Do as what went well: {how} ({name})"));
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

fn moving_over(consumer: &Consumer) -> String {
    let (needs, who) = (&consumer.needs, consumer.with_contact());
    format!(
        "Keep {needs} beside its replacement, move {who} over, and remove it in a later change."
    )
}

/// Two failures that share a setting do not show that it is the cause, but a person may know that it is.
pub fn shared_suspect(assessment: &Assessment) -> Option<String> {
    if assessment.verdict != Verdict::Canary {
        return None;
    }
    let mut resemblances = assessment.findings();
    resemblances.retain(|finding| {
        finding.rule == Rule::Resemblance
            && finding
                .relation()
                .is_some_and(|relation| relation != Relation::OtherService)
    });
    let first = resemblances.first()?;
    let is_exact =
        |matched: &&Match| matched.now.to == matched.before.to && !matched.now.setting.is_line();
    let exact = first.matches.iter().find(is_exact)?;
    let setting = &exact.before.setting;
    let has_setting = |finding: &&&Finding| {
        finding
            .matches
            .iter()
            .any(|matched| matched.before.setting == *setting)
    };
    let count = resemblances.iter().filter(has_setting).count();
    if count < 2 {
        return None;
    }
    let record = first.cited()?;
    let [namespace, name, word] =
        [&record.namespace, &record.name, setting.as_str()].map(shell_word);
    Some(format!(
        "{setting} was in {count} changes that failed. \
         If it is the cause, run: precedent -n {namespace} outcome {name} --blame {word}"
    ))
}

/// What to do about a hold, short of overriding it.
pub fn safe_step(assessment: &Assessment) -> Option<String> {
    let finding = assessment.decisive()?;
    let Some(record) = finding.cited() else {
        let Consumer { needs, name, .. } = assessment.consumers.first()?;
        return Some(format!("keep {needs} until {name} no longer needs it"));
    };
    let is_new = assessment
        .judgements
        .first()
        .is_some_and(|worst| worst.transition.before.is_none());
    let held = finding.matches.iter().chain(&finding.stored).take(3);
    let steps: Vec<_> = held.map(|matched| keeping(matched, is_new)).collect();
    let steps = steps.join(" and ");
    Some(match record.fix() {
        [] => steps,
        fix => format!("{steps}, or bring the fix with it: {}", summarise(fix)),
    })
}

fn keeping(
    Match {
        now, before, good, ..
    }: &Match,
    is_new_workload: bool,
) -> String {
    let setting = &now.setting;
    // A new workload has no value of its own to keep.
    let kept = if is_new_workload { &before.from } else { good };
    let is_quotable = |value: &Value| !value.is_masked() && value.text().len() <= LONGEST_QUOTED;
    match (kept, now.last_value()) {
        (_, Some(part)) if (now.item || setting.is_line()) && is_quotable(part) => {
            let whole = if now.item {
                setting.clone()
            } else {
                setting.origin()
            };
            match now.to {
                Some(_) => format!("leave \"{part}\" out of {whole}"),
                None => format!("keep \"{part}\" in {whole}"),
            }
        }
        (None, _) => format!("leave {setting} out"),
        (Some(value), _) if is_quotable(value) && !now.item => format!("keep {setting} at {value}"),
        (Some(_), _) => format!("keep {setting} as it last ran well"),
    }
}
