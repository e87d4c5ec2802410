//! How a record is shown: its badges, its changes, its notes, and its row in a list.

use std::sync::Arc;

use maud::{Markup, html};

use super::{record_link, unbroken, when, workload_link};
use crate::{
    api::{Change, Record, Verdict},
    model::Value,
    ui::plots::Mark,
};

pub const SCORES: &str = "The verdict decides what the gate does. The risk only ranks changes that share a verdict: \
    a Hold is 80 to 100, a Canary 50 to 79, and anything else is below 50. Within its band it rises with the \
    odds that the change fails or is undone, going by what it alters and by your own records.";

pub fn verdict(verdict: Verdict) -> Markup {
    let (class, sign) = match verdict {
        Verdict::Hold => ("bad", "■"),
        Verdict::Canary => ("warn", "▲"),
        Verdict::Proceed => ("good", "●"),
        Verdict::Unknown | Verdict::Other => ("plain", "○"),
    };
    html! { span.badge.(class) { span aria-hidden="true" { (sign) } " " (verdict) } }
}

/// A page that shows it also says what [`SCORES`] mean.
pub fn risk(score: u8) -> Markup {
    html! { small.word { "risk " (score) " of 100" } }
}

/// As in ", by argocd-application-controller".
pub fn author(record: &Record) -> Markup {
    html! { @if let Some(name) = record.short_author() { ", by " span title=[&record.spec.changed_by] { (name) } } }
}

/// As in "payments: env.TIMEOUT 30 -> 8".
pub fn headline(record: &Record) -> String {
    let name = record.spec.target_ref.shortest();
    match record.title().as_str() {
        "" => format!("{name} {}", record.past_tense().trim_end_matches(',')),
        title => format!("{name}: {}", crate::text::clipped(title, 140)),
    }
}

pub fn outcome(record: &Record) -> Markup {
    let mark = Mark::of(record);
    let (class, sign) = (mark.class(), mark.sign());
    html! {
        span.badge.(class) { span aria-hidden="true" { (sign) } " " (record.spec.outcome) }
        @if record.spec.dismissed.is_some() { " " small { "dismissed" } } @else if record.spec.cleared.is_some() { " " small { "cleared" } }
        @else if mark == Mark::Concern { " " small.word { "with a concern" } }
    }
}

pub fn records<'a>(records: impl IntoIterator<Item = &'a Arc<Record>>) -> Markup {
    html! {
        table.list {
            thead { tr { th { "When (UTC)" } th { "Object" } th { "Change" } th { "Outcome" } th { "Verdict" } } }
            tbody { @for record in records { tr {
                td { (when(record.last_tried_at())) }
                td.name { (workload_link(&record.target())) }
                td.wide { (record_link(record)) }
                td { (outcome(record)) }
                td { @if let Some(said) = &record.spec.assessment { (verdict(said.verdict)) (how_it_got_in(record)) } }
            } } }
        }
    }
}

/// Why a change was applied although its verdict is `Hold`.
fn how_it_got_in(record: &Record) -> Markup {
    html! { @if let Some(how) = record.how_it_got_in() { " " small.word { (how) } } }
}

pub fn changes(changes: &[Change]) -> Markup {
    const MOST: usize = 60;
    let changes = crate::history::readable(changes);
    let value = |value: &Option<Value>| html! { @if let Some(value) = value { code { (unbroken(&value.to_string())) } } @else { small { "not set" } } };
    html! {
        table.diff {
            thead { tr { th { "Setting" } th { "From" } th { "To" } } }
            tbody { @for change in changes.iter().take(MOST) { tr {
                td { code { (unbroken(change.setting.as_str())) } @if let Some(container) = &change.container { " " small { "of container " (container) } } @if let Some(source) = &change.config_map { " " small { "in " (source) } } }
                td { (value(&change.from)) }
                td { (value(&change.to)) }
            } } }
        }
        @if changes.len() > MOST { p { "And " (changes.len() - MOST) " more." } }
    }
}

/// What was seen, what people wrote, and what was tried.
pub fn notes(record: &Record) -> Markup {
    let spec = &record.spec;
    let doubt = spec.outcome.doubt.map(|doubt| doubt.explain().into());
    let cleared = spec
        .cleared
        .as_ref()
        .and_then(|cleared| cleared.reason.clone())
        .map(Into::into);
    let texts = [
        ("Described as", &spec.description),
        ("Seen", &spec.outcome.detail),
        ("In doubt", &doubt),
        ("Root cause", &spec.root_cause),
        ("Class", &spec.root_cause_class),
        ("Lesson", &spec.lesson),
        ("Dismissed", &spec.dismissed),
        ("Dismissed by", &spec.dismissed_by),
        ("Cleared", &cleared),
    ];
    html! {
        dl {
            @for (label, text) in texts { @if let Some(text) = text { dt { (label) } dd.prose { (text) } } }
            @if let Some(severity) = spec.severity { dt { "Severity" } dd { (format!("{severity:?}")) } }
            @if !spec.outcome.logs.is_empty() { dt { "Why it died" } dd { pre { (spec.outcome.logs.join("\n")) } } }
            @for concern in &spec.concerns {
                dt { "Concern" } dd { (concern.sentence(&record.namespace)) @if !concern.logs.is_empty() { pre { (concern.logs.join("\n")) } } }
            }
            @if let Some(rollback) = &spec.rollback { dt { "Rollback" } dd { (rollback.sentence()) } }
            @for usage in &spec.usage { dt { "Usage" } dd { (usage) } }
            @if !spec.fixes.is_empty() { dt { "Tried" } dd { ul { @for fix in &spec.fixes { li { (fix.sentence()) } } } } }
        }
    }
}
