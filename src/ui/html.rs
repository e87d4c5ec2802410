//! The frame and the parts that pages share. maud escapes every value that is put into them.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::{App, problem::Problem};
use crate::{
    api::{Change, OutcomeResult, Record, Target, Verdict},
    text,
    text::{first_bytes, split_before},
};

/// A problem, as a page.
pub struct Failure(pub Problem);

pub type Page = Result<Response, Failure>;

impl<E: Into<Problem>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let title = self.0.status.canonical_reason().unwrap_or("Error");
        (
            self.0.status,
            frame(title, false, &html! { h1 { (title) } (alert(Some(&self.0))) p { a href="/" { "Back to the overview" } } }),
        )
            .into_response()
    }
}

impl App {
    /// With a problem, its status.
    pub(super) fn page(&self, title: &str, problem: Option<&Problem>, body: &Markup) -> Response {
        (
            problem.map(|problem| problem.status).unwrap_or_default(),
            frame(title, self.is_read_only(), body),
        )
            .into_response()
    }
}

fn frame(title: &str, is_read_only: bool, body: &Markup) -> Html<String> {
    let sections = [
        ("Overview", "/"),
        ("Check", "/check"),
        ("Consumers", "/consumers"),
        ("Incident", "/incident"),
        ("Ask", "/ask"),
    ];
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Precedent" }
                link rel="stylesheet" href="/style.css";
                link rel="icon" href="/favicon.svg";
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header {
                    a.brand href="/" { img src="/favicon.svg" alt="" width="22" height="22"; "Precedent" }
                    nav { @for (name, path) in sections { a href=(path) aria-current=[(name == title).then_some("page")] { (name) } } }
                    @if is_read_only { span.badge.plain { "Read-only: records from files" } }
                }
                main #main { (body) }
            }
        }
    };
    Html(page.into_string())
}

pub fn alert(problem: Option<&Problem>) -> Markup {
    html! { @if let Some(problem) = problem { p.alert role="alert" { strong { "Not done: " } (problem.error) } } }
}

/// A path or a query, with each value encoded.
pub fn href(segments: &[&str], query: &[(&str, &str)]) -> String {
    let Ok(root) = reqwest::Url::parse("http://localhost") else {
        return "/".into();
    };
    let mut url = crate::http::below(&root, segments);
    url.query_pairs_mut()
        .extend_pairs(query.iter().filter(|(_, value)| !value.is_empty()));
    format!("{}?{}", url.path(), url.query().unwrap_or_default())
        .trim_end_matches('?')
        .into()
}

pub fn record_href(record: &Record) -> String {
    href(&["experiences", &record.namespace, &record.name], &[])
}

/// A record that was only recalled from another cluster has no page here.
pub fn record_link(record: &Record) -> Markup {
    let is_elsewhere = record
        .spec
        .origin
        .as_ref()
        .is_some_and(|origin| origin.name == record.name);
    html! { @if is_elsewhere { code { (record.name) } " in " (record.place()) } @else { a href=(record_href(record)) { code { (record.name) } } } }
}

/// A sentence in which each record's name is a link. One that is not in `cited` is taken to be in `namespace`.
pub fn linked(text: &str, namespace: &str, cited: &[std::sync::Arc<Record>]) -> Markup {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let is_state = |at| {
        ["good state is ", "good state, "]
            .iter()
            .any(|lead| first_bytes(text, at).ends_with(lead))
    };
    let mut at = 0;
    let part = |piece: &str| {
        let (word, rest) = split_before(piece, |c| !is_in_name(c));
        let start = at;
        at += piece.len();
        match cited.iter().find(|record| record.name == word) {
            Some(record) => html! { (record_link(record)) (rest) },
            None if is_state(start) && word.contains('-') => {
                html! { a href=(href(&["experiences", namespace, word], &[])) { code { (word) } } (rest) }
            }
            None => html! { (piece) },
        }
    };
    html! { @for piece in text.split_inclusive(|c| !is_in_name(c)).map(part) { (piece) } }
}

pub fn workload_link(target: &Target) -> Markup {
    html! { a href=(href(&["workloads", &target.namespace, target.kind.short(), &target.name], &[])) { (target.namespace) "/" wbr; (target.reference().shortest()) } }
}

pub fn verdict(verdict: Verdict, score: u8) -> Markup {
    let (class, sign) = match verdict {
        Verdict::Hold => ("bad", "■"),
        Verdict::Canary => ("warn", "▲"),
        Verdict::Proceed => ("good", "●"),
        Verdict::Unknown | Verdict::Other => ("plain", "○"),
    };
    html! { span.badge.(class) { span aria-hidden="true" { (sign) } " " (verdict) " " (score) } }
}

pub fn outcome(record: &Record) -> Markup {
    let (class, sign) = match record.result() {
        OutcomeResult::Failed => ("bad", "✕"),
        OutcomeResult::Held => ("held", "■"),
        OutcomeResult::RolledBack => ("warn", "↩"),
        OutcomeResult::Succeeded => ("good", "✓"),
        _ => ("plain", "○"),
    };
    html! {
        span.badge.(class) { span aria-hidden="true" { (sign) } " " (record.spec.outcome) }
        @if record.spec.dismissed.is_some() { " " small { "dismissed" } } @else if record.spec.cleared.is_some() { " " small { "cleared" } }
    }
}

pub fn when(at: jiff::Timestamp) -> Markup {
    html! { time datetime=(at) title="UTC" { (at.strftime("%Y-%m-%d %H:%M")) } }
}

pub fn records<'a>(records: impl IntoIterator<Item = &'a Record>, with_workload: bool) -> Markup {
    html! {
        table.list {
            thead { tr { th { "When (UTC)" } @if with_workload { th { "Workload" } } th { "Change" } th { "Outcome" } th { "Verdict" } } }
            tbody { @for record in records { tr {
                td { (when(record.spec.changed_at)) }
                @if with_workload { td { (workload_link(&record.target())) } }
                td { a href=(record_href(record)) { @if record.title().is_empty() { (record.name) } @else { (text::clipped(&record.title(), 110)) } } }
                td { (outcome(record)) }
                td { @if let Some(assessment) = &record.spec.assessment { (verdict(assessment.verdict, assessment.score)) } }
            } } }
        }
    }
}

pub fn changes(changes: &[Change]) -> Markup {
    const MOST: usize = 60;
    let changes = crate::history::readable(changes);
    let value = |value: &Option<crate::model::Value>| html! { @if let Some(value) = value { code { (value) } } @else { small { "not set" } } };
    html! {
        table.diff {
            thead { tr { th { "Setting" } th { "From" } th { "To" } } }
            tbody { @for change in changes.iter().take(MOST) { tr {
                td { code { (change.setting) } @if let Some(container) = &change.container { " " small { "of container " (container) } } @if let Some(source) = &change.config_map { " " small { "in " (source) } } }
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
        .and_then(|cleared| cleared.reason.clone());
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

pub fn field(label: &str, name: &str, value: Option<&str>, hint: &str) -> Markup {
    html! { label { (label) input name=(name) value=[value] placeholder=(hint); } }
}

pub fn area(label: &str, name: &str, value: Option<&str>, rows: u8) -> Markup {
    // A browser drops a text area's first line break, so one is put there for it.
    html! { label { (label) textarea name=(name) rows=(rows) { "\n" (value.unwrap_or_default()) } } }
}

/// An empty option is shown as `none`.
pub fn choice(
    label: &str,
    name: &str,
    value: Option<&str>,
    none: &str,
    options: &[&str],
) -> Markup {
    html! { label { (label) select name=(name) {
        option value="" { (none) }
        @for option in options { option selected[value == Some(option)] { (option) } }
    } } }
}
