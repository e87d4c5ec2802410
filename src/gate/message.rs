//! What the gate says.

use std::{collections::BTreeSet, fmt::Write};

pub use super::evidence::evidence;
use super::evidence::{Comparison, Line, WIDTH};
use crate::{
    api::{Target, Verdict, names},
    judge::{Assessment, Finding, Override, Rule, consumers::Consumer, safe_step, shared_suspect},
    neighbours::Link,
    redact, text,
};

const MOST_CONSUMERS: usize = 3;
const MOST_DEPENDENTS: usize = 5;
const MOST_FORESEEN: usize = 4;

/// The Kustomization's status is the only place where a Flux user will see the denial.
pub const OF_FLUX_DRY_RUN: &str = "\n  Flux tries a whole Kustomization as a dry run, so none of it was applied, and this left no record or Event";

pub const OF_PLACEHOLDER: &str =
    "the override does not count until you put your own reason in the place of YOUR REASON";

/// How a denial offers its override.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OverrideForm {
    /// A `kubectl` command, for someone at a terminal.
    Command,
    /// A line to add to the manifest.
    Manifest,
}

/// The safe step comes first, and the way round last. `help` is the chart's own line.
pub fn denial(
    assessment: &Assessment,
    dependents: &[Link],
    form: OverrideForm,
    help: Option<&str>,
) -> String {
    let object = &assessment.object;
    let mut lines = evidence(assessment);
    if let Some(names) = named_dependents(dependents, &object.namespace) {
        lines.push(("affects", text::clipped(&names, WIDTH)));
    }
    if let Some(finding) = assessment.decisive() {
        lines.extend(stored_edits(finding));
    }
    if let Some(step) = safe_step(assessment) {
        lines.push(("next", text::clipped(&step, WIDTH)));
    }
    let (namespace, name) = shell_words(object);
    lines.push(("why", format!("precedent -n {namespace} explain {name}")));
    if let Some(help) = help {
        lines.push(("help", text::line(help)));
    }

    let mut message = format!("held: {}", text::clipped(&assessment.headline(), WIDTH));
    for (label, line) in lines {
        let _ = write!(message, "\n  {label:<8} {line}");
    }
    let token = assessment.token.as_deref().unwrap_or_default();
    format!("{message}\n  {}", way_round(object, token, form))
}

/// As in "deploy/api, deploy/web (through deploy/api) and 3 more".
pub fn named_dependents(dependents: &[Link], namespace: &str) -> Option<String> {
    let first_few = dependents.iter().take(MOST_DEPENDENTS);
    let names: Vec<_> = first_few.map(|link| link.as_seen_from(namespace)).collect();
    match (names.join(", "), dependents.len() - names.len()) {
        (names, _) if names.is_empty() => None,
        (names, 0) => Some(names),
        (names, more) => Some(format!("{names} and {more} more")),
    }
}

/// The part of the failed change that a ConfigMap has already brought, and how to take it out again.
fn stored_edits(finding: &Finding) -> impl Iterator<Item = Line> {
    let stored = finding
        .stored_sentences()
        .map(|line| ("stored", text::clipped(&line, WIDTH)));
    let restore = finding.restore.iter().map(|step| ("restore", step.clone()));
    stored.chain(restore)
}

/// The line that says how to override the hold.
pub fn way_round(object: &Target, token: &str, form: OverrideForm) -> String {
    let key = names::OVERRIDE;
    let value = format!("\"{token}: {}\"", Override::PLACEHOLDER);
    match form {
        OverrideForm::Command => {
            let (namespace, name) = shell_words(object);
            format!(
                "to apply anyway: kubectl -n {namespace} annotate --overwrite {name} {key}={value}"
            )
        }
        OverrideForm::Manifest => {
            let name = text::line(&object.to_string());
            format!("to apply anyway, add to metadata.annotations of {name}: {key}: {value}")
        }
    }
}

/// The object's namespace and name, safe to paste into a command.
fn shell_words(object: &Target) -> (String, String) {
    (
        text::shell_word(&object.namespace),
        text::shell_word(&object.to_string()),
    )
}

/// A few short lines: the reason, which begins with `lead`, and then the evidence.
pub fn warnings(assessment: &Assessment, lead: &str) -> Vec<String> {
    let (foreseen, recalled): (Vec<_>, Vec<_>) = assessment
        .findings()
        .into_iter()
        .partition(|finding| finding.foreseen.is_some());
    let reason = recalled
        .first()
        .copied()
        .filter(|finding| is_reason(finding, assessment, &foreseen));

    let mut lines = Vec::new();
    if let Some(finding) = reason {
        let advice = if assessment.verdict == Verdict::Hold {
            ""
        } else {
            "canary advised: "
        };
        lines.push(format!("{lead}{advice}{}", finding.sentence()));
        lines.extend(grounds(finding, &assessment.object.namespace));
    }
    lines.extend(shared_suspect(assessment));
    lines.extend(consumers_to_name(assessment, reason, &foreseen));
    let mut said = BTreeSet::new();
    let distinct = foreseen
        .iter()
        .filter(|finding| said.insert(&finding.headline));
    lines.extend(
        distinct
            .take(MOST_FORESEEN)
            .map(|finding| finding.headline.clone()),
    );
    lines
        .iter()
        .map(|line| format!("precedent: {line}"))
        .collect()
}

/// Whether the finding accounts for the verdict, and says something that the foreseen failures do not.
fn is_reason(finding: &Finding, assessment: &Assessment, foreseen: &[&Finding]) -> bool {
    let only_repeats = finding.rule == Rule::Consumer
        && finding.verdict != Verdict::Hold
        && assessment
            .consumers
            .iter()
            .all(|consumer| is_foreseen(consumer, foreseen));
    finding.verdict == assessment.verdict && !only_repeats
}

/// Whether the consumer is a Service whose need a foreseen failure has already stated, and better.
fn is_foreseen(consumer: &Consumer, foreseen: &[&Finding]) -> bool {
    let Some(service) = consumer.name.strip_prefix("service/") else {
        return false;
    };
    let subject = format!("Service {service} ");
    !consumer.declared
        && foreseen
            .iter()
            .any(|finding| finding.headline.starts_with(&subject))
}

/// What happened that time, what is stored already, and the lesson.
fn grounds(finding: &Finding, namespace: &str) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(precedent) = finding.precedent(namespace) {
        let Comparison { now, before } = Comparison::of(finding);
        lines.push(if now.is_empty() {
            format!("it {precedent}")
        } else {
            let (now, before) = (text::clipped(&now, 90), text::clipped(&before, 50));
            format!("now {now}; before, {before} {precedent}")
        });
    }
    lines.extend(finding.stored_sentences().next());
    if let Some((record, _)) = &finding.record
        && let Some(lesson) = &record.spec.lesson
    {
        lines.push(format!("lesson: {}", redact::scrub(lesson)));
    }
    lines
}

fn consumers_to_name(
    assessment: &Assessment,
    reason: Option<&Finding>,
    foreseen: &[&Finding],
) -> Vec<String> {
    // A reason that cites no record names the first consumer itself, but does not say whom to contact.
    let names_first = reason.is_some_and(|finding| finding.record.is_none());
    let mut lines = Vec::new();
    for (position, consumer) in assessment.consumers.iter().enumerate() {
        let is_named = position == 0 && names_first && consumer.contact.is_none();
        if !is_named && !is_foreseen(consumer, foreseen) {
            lines.push(consumer.sentence());
        }
    }
    lines.truncate(MOST_CONSUMERS);
    lines
}
