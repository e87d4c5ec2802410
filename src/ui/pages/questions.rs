//! Incident and Ask.

use std::sync::Arc;

use axum::extract::{Query, State, rejection::QueryRejection};
use maud::{Markup, html};

use crate::{
    api::Record,
    commands::{
        ask::{NOTHING, excerpt},
        incident::{Incident, lately},
    },
    ui::{
        Shared,
        actions::{Filter, given},
        html::{
            Page, {self as part},
        },
    },
};

type Asked = Result<Query<Filter>, QueryRejection>;

fn cited(records: &[Arc<Record>], question: &str) -> Markup {
    html! {
        @if records.is_empty() { p { (NOTHING) } }
        @for record in records { article {
            p { (part::outcome(record)) " " strong { (record.title()) } br; small { (record.spec.target_ref.shortest()) " in " (record.place()) ", " (record.date()) " · " (part::record_link(record)) } }
            (part::notes(record))
            @if let Some(line) = excerpt(record, question) { p { small { "Its text says: " } q { (line) } } }
        } }
    }
}

pub async fn ask(State(app): Shared, asked: Asked) -> Page {
    let Query(Filter {
        q: question,
        namespace,
        ..
    }) = asked?;
    let result = if let Some(question) = &question {
        Some(app.ask(question, namespace.as_ref()).await)
    } else {
        None
    };
    let problem = result.as_ref().and_then(|result| result.as_ref().err());
    let body = html! {
        h1 { "Ask" }
        (part::alert(problem))
        form.card.row action="/ask" { (part::field("A question for the records", "q", question.as_deref(), "What happened when we lowered the gateway timeout?")) (part::field("Asked in the namespace", "namespace", namespace.as_deref(), &app.backend.namespace)) button { "Ask" } }
        @if let Some(Ok(answer)) = &result { section.card { h2 { "What is remembered" } (cited(&answer.records, &answer.question))
            @if answer.records.is_empty() { p { small { "Only the records of that namespace’s tenant are searched." } } }
        } }
    };
    Ok(app.page("Ask", problem, &body))
}

pub async fn incident(State(app): Shared, asked: Asked) -> Page {
    let Query(Filter {
        target, q: text, ..
    }) = asked?;
    let view = app.view().await?;
    let name = given(target.as_ref());
    let alert = text.as_deref().unwrap_or_default();
    let choices = name
        .and_then(|name| app.candidates(&view, name).ok())
        .filter(|targets| targets.len() > 1);
    let result = match (name, &choices) {
        (Some(name), None) => Some(app.incident(&view, name, alert).await),
        _ => None,
    };
    let problem = result.as_ref().and_then(|result| result.as_ref().err());
    let body = html! {
        h1 { "Incident" }
        (part::alert(problem))
        form.card action="/incident" {
            (part::field("The workload in trouble", "target", target.as_deref(), "prod/payments"))
            (part::area("The alert, or a few lines of log", "q", text.as_deref(), 3))
            button { "Investigate" }
        }
        @if let Some(Ok(incident)) = &result { (findings(incident, alert)) }
        @if let Some(choices) = choices { section.card {
            h2 { "Which one?" }
            ul { @for choice in choices { @let id = format!("{}/{choice}", choice.namespace); li { a href=(part::href(&["incident"], &[("target", &id), ("q", alert)])) { (id) } } } }
        } }
        @if name.is_none() {
            @let found = lately(&view.world.history, |_| true, app.backend.now());
            @for (title, records) in [("Failing now", found.failing), ("Changed in the last day", found.changes)] { section.card {
                h2 { (title) }
                @if records.is_empty() { p { "Nothing is on record." } } @else { (part::records(records.iter().take(30).map(AsRef::as_ref), true)) }
            } }
        }
    };
    Ok(app.page("Incident", problem, &body))
}

fn findings(incident: &Incident, alert: &str) -> Markup {
    html! {
        @if let Some(failure) = &incident.failure { section.card { h2 { "The present failure" } (cited(std::slice::from_ref(failure), "")) } }
        div.columns {
            section.card {
                h2 { "Suspects, likeliest first" }
                @if incident.suspects.is_empty() { p { "No recent change is on record." } }
                ol { @for suspect in &incident.suspects { li {
                    a href=(part::record_href(&suspect.record)) { (suspect.record.title()) } br;
                    small { (suspect.reasons.join("; ")) " · " a href={ (part::record_href(&suspect.record)) "/postmortem" } { "Draft a postmortem" } }
                } } }
            }
            section.card {
                h2 { "What was tried" }
                @if incident.fixes.is_empty() { p { "No fix is on record." } }
                ul.plain { @for fix in incident.fixes.iter().take(20) { li {
                    strong { (fix.verdict()) ": " } (fix.action)
                    @for record in incident.similar.iter().filter(|record| fix.records.contains(&record.id())) { " " small { (part::record_link(record)) } }
                } } }
            }
        }
        section.card { h2 { "What to do" } p { (part::linked(&incident.next_step, &incident.target.namespace, incident.last_good.as_slice())) } }
        section.card { h2 { "Similar incidents" } (cited(&incident.similar, alert)) }
    }
}
