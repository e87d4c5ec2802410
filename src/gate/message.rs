//! What the gate says.

use std::fmt::Write;

use crate::{
    api::{Change, Effect, ExperienceSpec, Fix, Symptom, Target, Text, Verdict, names},
    history::brief,
    judge::{Assessment, Finding, Rule, consumers::Consumer, safe_step, shared_suspect},
    redact, text,
};

const MOST_SETTINGS: usize = 3;
const WIDTH: usize = 300;

/// The Kustomization's status is the only place where a Flux user will see the denial.
pub const OF_FLUX_DRY_RUN: &str = "\n  Flux tries a whole Kustomization as a dry run, so none of it was applied, and this left no record or Event";

pub const OF_PLACEHOLDER: &str =
    "the override does not count until you put your own reason in the place of YOUR REASON";

fn now_and_before(finding: &Finding) -> (String, String) {
    let shown = || {
        finding
            .matches
            .iter()
            .chain(&finding.stored)
            .take(MOST_SETTINGS)
    };
    let more = (finding.matches.len() + finding.stored.len()).saturating_sub(MOST_SETTINGS);
    let more = (more > 0).then(|| format!(" (+{more} more)"));
    let now = shown()
        .map(|it| brief(&it.now).to_string())
        .collect::<Vec<_>>()
        .join(", ");
    let before = shown()
        .map(|it| brief(&it.before))
        .map(|it| Change::movement(&it))
        .collect::<Vec<_>>()
        .join(", ");
    (now + &more.unwrap_or_default(), before)
}

/// The evidence for a verdict as labelled lines: now, before, also, fixes, cause, lesson, needed.
pub fn evidence(assessment: &Assessment) -> Vec<(&'static str, String)> {
    let namespace = &assessment.object.namespace;
    let findings = assessment.findings();
    let cited: Vec<_> = findings
        .iter()
        .filter(|it| {
            it.verdict == assessment.verdict && it.record.is_some() && it.foreseen.is_none()
        })
        .take(3)
        .collect();
    let mut lines = Vec::new();
    for (position, finding) in cited.iter().enumerate() {
        let (now, before) = now_and_before(finding);
        lines.extend((position == 0 && !now.is_empty()).then_some(("now", now)));
        lines.push((
            if position == 0 { "before" } else { "also" },
            format!(
                "{before} {}",
                finding.precedent(namespace).unwrap_or_default()
            ),
        ));
    }
    let records = || {
        cited
            .iter()
            .filter_map(|finding| finding.record.as_ref())
            .map(|(record, _)| &record.spec)
    };
    let degraded = records().filter(|spec| spec.outcome.symptom == Some(Symptom::Degraded));
    lines.extend(
        degraded
            .filter_map(|spec| spec.outcome.detail.as_ref())
            .take(1)
            .map(|detail| ("seen", detail.to_string())),
    );
    let own = cited
        .iter()
        .filter_map(|finding| finding.record.as_ref())
        .filter(|(record, _)| record.namespace == *namespace);
    let logs = own
        .map(|(record, _)| &record.spec.outcome.logs)
        .find(|logs| !logs.is_empty());
    lines.extend(
        logs.into_iter()
            .flatten()
            .take(4)
            .map(|line| ("log", line.to_string())),
    );
    let mut fixes: Vec<&Fix> = records()
        .flat_map(|spec| &spec.fixes)
        .filter(|fix| fix.effect != Effect::Pending)
        .collect();
    fixes.sort_by_key(|fix| (&fix.effect, &fix.action));
    fixes.dedup_by_key(|fix| fix.sentence());
    let fixes = fixes
        .iter()
        .take(4)
        .map(|fix| fix.sentence())
        .collect::<Vec<_>>()
        .join("; ");
    lines.extend((!fixes.is_empty()).then_some(("fixes", fixes)));
    // A note that is not the first record's says whose it is.
    let note = |label, of: fn(&ExperienceSpec) -> Option<&Text>| {
        let mut all = cited
            .iter()
            .filter_map(|finding| finding.record.as_ref())
            .enumerate();
        all.find_map(|(position, (record, _))| {
            let text = of(&record.spec)?;
            Some((
                label,
                if position == 0 {
                    text.to_string()
                } else {
                    format!("of {}: {text}", record.name_in(namespace))
                },
            ))
        })
    };
    lines.extend(note("cause", |spec| spec.root_cause.as_ref()));
    lines.extend(note("lesson", |spec| spec.lesson.as_ref()));
    lines.extend(
        assessment
            .consumers
            .iter()
            .take(5)
            .map(|consumer| ("consumer", consumer.sentence())),
    );
    // Someone may have put a secret in a record with kubectl, where nothing screens it.
    let screened = |label, line: String| {
        if matches!(label, "seen" | "log" | "fixes" | "cause" | "lesson") {
            redact::scrub(&line)
        } else {
            line
        }
    };
    lines
        .into_iter()
        .map(|(label, line)| (label, text::clipped(&screened(label, line), WIDTH)))
        .collect()
}

/// How to override: a command for someone at a terminal, or a line for the manifest.
pub fn way_round(object: &Target, token: &str, is_by_hand: bool) -> String {
    if is_by_hand {
        let (namespace, object) = (
            text::shell_word(&object.namespace),
            text::shell_word(&object.to_string()),
        );
        format!(
            "to apply anyway: kubectl -n {namespace} annotate --overwrite {object} {}=\"{token}: YOUR REASON\"",
            names::OVERRIDE
        )
    } else {
        format!(
            "to apply anyway, add to metadata.annotations of {}: {}: \"{token}: YOUR REASON\"",
            text::line(&object.to_string()),
            names::OVERRIDE
        )
    }
}

/// The part of the failed change that a ConfigMap has already brought, and how to take it out again.
fn stored(assessment: &Assessment) -> Vec<(&'static str, String)> {
    let Some(finding) = assessment.decisive() else {
        return Vec::new();
    };
    let stored = finding
        .stored_sentences()
        .map(|line| ("stored", text::clipped(&line, WIDTH)));
    stored
        .chain(finding.restore.iter().map(|step| ("restore", step.clone())))
        .collect()
}

/// The safe step comes first, and the way round last. `help` is the chart's own line.
pub fn denial(assessment: &Assessment, is_by_hand: bool, help: Option<&str>) -> String {
    let mut message = format!("held: {}", text::clipped(&assessment.headline(), WIDTH));
    for (label, line) in evidence(assessment) {
        let _ = write!(message, "\n  {label:<8} {line}");
    }
    let (namespace, object) = (
        text::shell_word(&assessment.object.namespace),
        text::shell_word(&assessment.object.to_string()),
    );
    let steps = [
        (
            "next",
            safe_step(assessment).map(|step| text::clipped(&step, WIDTH)),
        ),
        (
            "why",
            Some(format!("precedent -n {namespace} explain {object}")),
        ),
        ("help", help.map(text::line)),
    ];
    for (label, line) in stored(assessment).into_iter().chain(
        steps
            .into_iter()
            .filter_map(|(label, line)| Some((label, line?))),
    ) {
        let _ = write!(message, "\n  {label:<8} {line}");
    }
    message
        + "\n  "
        + &way_round(
            &assessment.object,
            assessment.token.as_deref().unwrap_or_default(),
            is_by_hand,
        )
}

/// A few short lines: the reason, and then the evidence.
pub fn warnings(assessment: &Assessment, lead: &str) -> Vec<String> {
    let kind = if assessment.verdict == Verdict::Hold {
        ""
    } else {
        "canary advised: "
    };
    let (foreseen, recalled): (Vec<_>, Vec<_>) = assessment
        .findings()
        .into_iter()
        .partition(|it| it.foreseen.is_some());
    // What a Service needs has been said already, and better.
    let is_said = |consumer: &Consumer| {
        let service = consumer
            .name
            .strip_prefix("service/")
            .filter(|_| !consumer.declared);
        service.is_some_and(|name| {
            foreseen
                .iter()
                .any(|it| it.headline.starts_with(&format!("Service {name} ")))
        })
    };
    let is_news = |it: &&Finding| {
        it.rule != Rule::Consumer
            || it.verdict == Verdict::Hold
            || !assessment.consumers.iter().all(is_said)
    };
    let decisive = recalled
        .first()
        .copied()
        .filter(|it| it.verdict == assessment.verdict)
        .filter(is_news);
    let mut lines: Vec<_> = decisive
        .iter()
        .map(|it| format!("precedent: {lead}{kind}{}", it.sentence()))
        .collect();
    if let Some((finding, precedent)) =
        decisive.and_then(|it| Some((it, it.precedent(&assessment.object.namespace)?)))
    {
        let (now, before) = now_and_before(finding);
        let compared = if now.is_empty() {
            "it".into()
        } else {
            format!(
                "now {}; before, {}",
                text::clipped(&now, 90),
                text::clipped(&before, 50)
            )
        };
        lines.push(format!("precedent: {compared} {precedent}"));
    }
    lines.extend(
        decisive
            .iter()
            .flat_map(|it| it.stored_sentences())
            .take(1)
            .map(|line| format!("precedent: {line}")),
    );
    let lesson = decisive.and_then(|it| it.record.as_ref()?.0.spec.lesson.as_ref());
    lines.extend(lesson.map(|lesson| format!("precedent: lesson: {}", redact::scrub(lesson))));
    lines.extend(shared_suspect(assessment).map(|line| format!("precedent: {line}")));
    let is_named = |position| position == 0 && decisive.is_some_and(|it| it.record.is_none());
    let consumers = assessment
        .consumers
        .iter()
        .enumerate()
        .filter(|(position, it)| (!is_named(*position) || it.contact.is_some()) && !is_said(it));
    lines.extend(
        consumers
            .take(3)
            .map(|(_, consumer)| format!("precedent: {}", consumer.sentence())),
    );
    let mut said = std::collections::BTreeSet::new();
    lines.extend(
        foreseen
            .iter()
            .filter(|it| said.insert(&it.headline))
            .take(4)
            .map(|it| format!("precedent: {}", it.headline)),
    );
    lines
}
