//! What the gate says.

use std::fmt::Write;

use crate::{
    api::{Change, Effect, Fix, Verdict, names},
    change::secret,
    history::brief,
    judge::{Assessment, Finding},
    text,
};

const MOST_SETTINGS: usize = 3;
const WIDTH: usize = 300;

fn now_and_before(finding: &Finding) -> (String, String) {
    let shown = || finding.matches.iter().take(MOST_SETTINGS);
    let more = finding
        .matches
        .len()
        .checked_sub(MOST_SETTINGS)
        .filter(|more| *more > 0)
        .map(|more| format!(" (+{more} more)"));
    let now = shown().map(|it| brief(&it.now).to_string()).collect::<Vec<_>>().join(", ");
    let before = shown().map(|it| brief(&it.before)).map(|it| Change::movement(&it)).collect::<Vec<_>>().join(", ");
    (now + &more.unwrap_or_default(), before)
}

/// The evidence for a verdict as labelled lines: now, before, also, fixes, cause, lesson, needed.
pub fn evidence(assessment: &Assessment) -> Vec<(&'static str, String)> {
    let namespace = &assessment.object.namespace;
    let findings = assessment.findings();
    let cited: Vec<_> =
        findings.iter().filter(|it| it.verdict == assessment.verdict && it.record.is_some()).take(3).collect();
    let mut lines = Vec::new();
    for (position, finding) in cited.iter().enumerate() {
        let (now, before) = now_and_before(finding);
        lines.extend((position == 0 && !now.is_empty()).then_some(("now", now)));
        lines.push((
            if position == 0 { "before" } else { "also" },
            format!("{before} {}", finding.precedent(namespace).unwrap_or_default()),
        ));
    }
    let records = || cited.iter().filter_map(|finding| finding.record.as_ref()).map(|(record, _)| &record.spec);
    let mut fixes: Vec<&Fix> =
        records().flat_map(|spec| &spec.fixes).filter(|fix| fix.effect != Effect::Pending).collect();
    fixes.sort_by_key(|fix| (&fix.effect, &fix.action));
    fixes.dedup_by_key(|fix| fix.sentence());
    let fixes = fixes.iter().take(4).map(|fix| fix.sentence()).collect::<Vec<_>>().join("; ");
    lines.extend((!fixes.is_empty()).then_some(("fixes", fixes)));
    lines.extend(records().find_map(|spec| spec.root_cause.as_ref()).map(|cause| ("cause", cause.to_string())));
    lines.extend(records().find_map(|spec| spec.lesson.as_ref()).map(|lesson| ("lesson", lesson.to_string())));
    lines.extend(assessment.consumers.iter().take(5).map(|consumer| ("consumer", consumer.sentence())));
    // Someone may have put a secret in a record with kubectl, where nothing screens it.
    let screened =
        |label, line: String| if matches!(label, "fixes" | "cause" | "lesson") { secret::scrub(&line) } else { line };
    lines.into_iter().map(|(label, line)| (label, text::clipped(&screened(label, line), WIDTH))).collect()
}

/// How to override: a command for someone at a terminal, or a line for the manifest.
pub fn way_round(assessment: &Assessment, is_by_hand: bool) -> Option<String> {
    let (object, token) = (&assessment.object, assessment.token.as_ref()?);
    Some(if is_by_hand {
        let (namespace, object) = (text::shell_word(&object.namespace), text::shell_word(&object.to_string()));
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
    })
}

pub fn denial(assessment: &Assessment, is_by_hand: bool) -> String {
    let mut message = format!("held: {}", text::clipped(&assessment.headline(), WIDTH));
    for (label, line) in evidence(assessment) {
        let _ = write!(message, "\n  {label:<8} {line}");
    }
    message + "\n  " + &way_round(assessment, is_by_hand).unwrap_or_default()
}

/// A few short lines: the reason, and then the evidence.
pub fn warnings(assessment: &Assessment, lead: &str) -> Vec<String> {
    let kind = if assessment.verdict == Verdict::Hold { "" } else { "canary advised: " };
    let decisive = assessment.decisive();
    let mut lines = vec![format!("precedent: {lead}{kind}{}", assessment.headline())];
    if let Some((finding, precedent)) = decisive.and_then(|it| Some((it, it.precedent(&assessment.object.namespace)?)))
    {
        let (now, before) = now_and_before(finding);
        let compared = if now.is_empty() {
            "it".into()
        } else {
            format!("now {}; before, {}", text::clipped(&now, 90), text::clipped(&before, 50))
        };
        lines.push(format!("precedent: {compared} {precedent}"));
    }
    let is_named = |position| position == 0 && decisive.is_some_and(|it| it.record.is_none());
    let consumers =
        assessment.consumers.iter().enumerate().filter(|(position, it)| !is_named(*position) || it.contact.is_some());
    lines.extend(consumers.take(3).map(|(_, consumer)| format!("precedent: {}", consumer.sentence())));
    lines
}
