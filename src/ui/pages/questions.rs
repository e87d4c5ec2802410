//! Incident and Ask.

use std::sync::Arc;

use axum::extract::{Query, State, rejection::QueryRejection};
use maud::{Markup, html};

use crate::{
    api::Record,
    desk::{ask::NOTHING, incident::Incident},
    ui::{
        Shared,
        actions::Filter,
        html::{self as part, Page},
    },
};

type Asked = Result<Query<Filter>, QueryRejection>;

fn cited(records: &[Arc<Record>]) -> Markup {
    html! {
        @if records.is_empty() { p { (NOTHING) } }
        @for record in records { article {
            p { (part::outcome(record)) " " strong { (record.title()) } br; small { (record.spec.target_ref.name) " in " (record.place()) ", " (record.date()) " · " (part::record_link(record)) } }
            (part::notes(record))
        } }
    }
}

pub async fn ask(State(app): Shared, asked: Asked) -> Page {
    let question = asked?.0.q;
    let result = if let Some(question) = &question { Some(app.ask(question).await) } else { None };
    let problem = result.as_ref().and_then(|it| it.as_ref().err());
    let body = html! {
        h1 { "Ask" }
        (part::alert(problem))
        form.card.row action="/ask" { (part::field("A question for the records", "q", question.as_deref(), "What happened when we lowered the gateway timeout?")) button { "Ask" } }
        @if let Some(Ok(answer)) = &result { section.card { h2 { "What is remembered" } (cited(&answer.records)) } }
    };
    Ok(app.page("Ask", problem, &body))
}

pub async fn incident(State(app): Shared, asked: Asked) -> Page {
    let Query(Filter { target, q: text, .. }) = asked?;
    let result = if let Some(target) = &target {
        Some(app.incident(target, text.as_deref().unwrap_or_default()).await)
    } else {
        None
    };
    let problem = result.as_ref().and_then(|it| it.as_ref().err());
    let body = html! {
        h1 { "Incident" }
        (part::alert(problem))
        form.card action="/incident" {
            (part::field("The workload in trouble", "target", target.as_deref(), "prod/payments"))
            (part::area("The alert, or a few lines of log", "q", text.as_deref(), 3))
            button { "Investigate" }
        }
        @if let Some(Ok(incident)) = &result { (findings(incident)) }
    };
    Ok(app.page("Incident", problem, &body))
}

fn findings(incident: &Incident) -> Markup {
    html! {
        div.columns {
            section.card {
                h2 { "Suspects, likeliest first" }
                @if incident.suspects.is_empty() { p { "No recent change is on record." } }
                ol { @for it in &incident.suspects { li {
                    a href=(part::record_href(&it.record)) { (it.record.title()) } br;
                    small { (it.reasons.join("; ")) " · " a href={ (part::record_href(&it.record)) "/postmortem" } { "Draft a postmortem" } }
                } } }
            }
            section.card {
                h2 { "What was tried" }
                @if incident.fixes.is_empty() { p { "No fix is on record." } }
                ul.plain { @for fix in incident.fixes.iter().take(20) { li {
                    strong { (fix.verdict()) ": " } (fix.action)
                    @for record in incident.similar.iter().filter(|it| fix.records.contains(&it.id())) { " " small { (part::record_link(record)) } }
                } } }
            }
        }
        section.card { h2 { "Similar incidents" } (cited(&incident.similar)) }
    }
}
