use axum::{
    Form,
    extract::{
        Query, State,
        rejection::{FormRejection, QueryRejection},
    },
};
use maud::{Markup, html};

use crate::{
    commands::check::{Judged, Memory, Report},
    ui::{
        App, Shared,
        actions::CheckRequest,
        html::{
            Page, {self as part},
        },
    },
};

const MOST_OBJECTS: usize = 30;

/// A described change is all in its link.
pub async fn show(
    State(app): Shared,
    request: Result<Query<CheckRequest>, QueryRejection>,
) -> Page {
    let Query(request) = request?;
    let is_asked = request.description.is_some() || request.manifest.is_some();
    render(&app, &request, is_asked).await
}

pub async fn submit(
    State(app): Shared,
    request: Result<Form<CheckRequest>, FormRejection>,
) -> Page {
    render(&app, &request?.0, true).await
}

async fn render(app: &App, request: &CheckRequest, is_asked: bool) -> Page {
    let (mut report, mut problem) = (None, None);
    if is_asked {
        match app.check(request, Memory::Compared).await {
            Ok(answer) => report = Some(answer),
            Err(error) => problem = Some(error),
        }
    }
    let body = html! {
        h1 { "Check a change" }
        (part::alert(problem.as_ref()))
        @if let Some(report) = &report {
            @for note in report.notes.iter().take(10) { p.note { (note) } }
            @if report.partial { p.note { "You may not read every record, so the gate’s own verdict may be worse." } }
            div.columns {
                @if let Some(without) = &report.without_memory { (answer("with-memory", "With memory", report)) (answer("without-memory", "Without memory", without)) }
                @else { (answer("without-memory", "Without memory", report)) }
            }
            p { small { (part::SCORES) } }
        }
        (forms(request, &app.backend.namespace))
    };
    Ok(app.page("Check", problem.as_ref(), &body))
}

/// There are two, so that what is left in one is never sent with the other.
fn forms(request: &CheckRequest, usual_namespace: &str) -> Markup {
    let ending = |button: &str| {
        html! {
            (part::field("Namespace, unless it names one", "namespace", request.namespace.as_deref(), usual_namespace))
            label.tick { input type="checkbox" name="memory" value="false" checked[request.memory == Some(false)]; "Switch memory off" }
            button { (button) }
        }
    };
    html! { div.columns {
        form.card #manifest method="post" action="/check" {
            div.code { (part::area("Paste a manifest", "manifest", request.manifest.as_deref(), 10)) }
            details open[request.old.as_ref().is_some_and(|old| !old.trim().is_empty())] {
                summary { "Compare it with an older manifest, and not with the cluster" }
                div.code { (part::area("The manifest as it was", "old", request.old.as_deref(), 8)) }
            }
            (ending("Check the manifest"))
        }
        form.card #words method="post" action="/check" {
            (part::field("Or name a workload", "target", request.target.as_deref(), "prod/orders"))
            (part::area("and describe the change", "description", request.description.as_deref(), 3))
            (ending("Check the description"))
        }
    } }
}

fn answer(id: &str, title: &str, report: &Report) -> Markup {
    html! {
        section.card id=(id) {
            h2 { (title) " " (part::verdict(report.verdict)) " " (part::risk(report.score)) }
            @for judged in report.objects.iter().take(MOST_OBJECTS) { (object(judged)) }
            @if report.objects.len() > MOST_OBJECTS { p { "And " (report.objects.len() - MOST_OBJECTS) " more, no worse than these." } }
            @if !report.not_judged.is_empty() { p { small { "Not judged: " (crate::text::clipped(&report.not_judged.join(", "), 500)) } } }
        }
    }
}

fn object(judged: &Judged) -> Markup {
    let advice = &judged.advice;
    let cited: Vec<_> = judged.records.iter().collect();
    let linked = |text: &str| part::linked(text, &cited);
    let consumers: Vec<_> = judged
        .consumers
        .iter()
        .take(10)
        .map(crate::judge::consumers::Consumer::sentence)
        .collect();
    let foreseen = judged.foreseen();
    let lists = [
        ("Foreseen", foreseen.as_slice()),
        ("Potentially breaking", consumers.as_slice()),
        ("The gate says", &judged.gate),
        ("Risk", &judged.score_reasons),
        ("Check", &advice.checks),
        ("Avoid", &advice.avoid),
        ("Canary plan", advice.canary_plan.as_slice()),
        ("Rollback plan", advice.rollback_plan.as_slice()),
    ];
    html! {
        article {
            p { strong { @if judged.is_new || judged.object.namespace.is_empty() { (judged.object.as_seen_from("")) } @else { (part::workload_link(&judged.object)) } } ": " (linked(&judged.summary)) "." }
            @if judged.is_new { p { small { "There is no earlier object, so it is judged as new." } } } @else if !judged.changes.is_empty() { (part::changes(&judged.changes)) }
            (trail(judged))
            dl {
                @for (label, lines) in lists { @if !lines.is_empty() { dt { (label) } dd { ul.plain { @for line in lines.iter().take(8) { li { (linked(line)) } } } } } }
                @if let Some(way) = judged.way_round() { dt { "Override" } dd { code { (part::unbroken(&way)) } } }
            }
        }
    }
}

/// The main evidence is open, and the rest is behind a fold.
fn trail(judged: &Judged) -> Markup {
    let steps = judged.records.iter().take(5).map(|record| {
        html! {
            @let reason = judged.reasons.iter().find(|reason| reason.record == Some(record.id()));
            ol.trail {
                li { "The past change: " (part::record_link(record)) }
                @for matched in reason.iter().flat_map(|reason| &reason.matches).take(5) {
                    li { "What matched: " code { (matched.before.setting) } " is now " (part::unbroken(&matched.now.movement())) ", and was then " (part::unbroken(&matched.before.movement())) }
                }
                li { "Its result: " (part::outcome(record)) " in " (record.place()) " on " (record.date()) (part::notes(record)) }
                @if let Some(reason) = reason { li { "What is inferred: " (reason.text) "." } }
            }
        }
    });
    part::first_few(1, steps)
}
