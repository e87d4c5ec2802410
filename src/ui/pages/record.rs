use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Form,
    extract::{
        Path, State,
        rejection::{FormRejection, PathRejection},
    },
    response::{IntoResponse, Redirect},
};
use maud::{Markup, html};

use crate::{
    api::{Record, Text},
    desk::{amend::Amendment, postmortem::draft, trail},
    history::History,
    ui::{
        App, Shared,
        actions::given,
        html::{self as part, Page},
        problem::Problem,
    },
};

type Name = Result<Path<(Text, Text)>, PathRejection>;
type Typed = BTreeMap<String, String>;

pub async fn show(State(app): Shared, path: Name) -> Page {
    render(&app, &path?.0, &Typed::new(), None).await
}

pub async fn amend(State(app): Shared, path: Name, form: Result<Form<Typed>, FormRejection>) -> Page {
    let (Path(name), Form(mut typed)) = (path?, form?);
    let seen = typed.remove("version");
    let filled =
        typed.iter().filter_map(|(field, text)| Some((field.clone(), given(Some(text))?.replace("\r\n", "\n").into())));
    let amended = match serde_path_to_error::deserialize::<_, Amendment>(serde_json::Value::Object(filled.collect())) {
        Ok(amendment) => app.amend(&name.0, &name.1, &amendment, seen.as_deref()).await,
        Err(error) => Err(Problem::invalid(error)),
    };
    match amended {
        Ok(record) => Ok(Redirect::to(&part::record_href(&record)).into_response()),
        Err(problem) => render(&app, &name, &typed, Some(&problem)).await,
    }
}

pub async fn postmortem(State(app): Shared, path: Name) -> Page {
    let (Path((namespace, name)), view) = (path?, app.view().await?);
    let record = view.record(&namespace, &name)?;
    let body = html! {
        h1 { "Postmortem draft" }
        p { "Of " (part::record_link(record)) ". Save it, edit it, and run " code { "precedent import draft.md" } " to put what you wrote on the record." }
        pre.card tabindex="0" { (draft(&view.world.history, record)) }
    };
    Ok(app.page("Postmortem draft", None, &body))
}

async fn render(app: &Arc<App>, (namespace, name): &(Text, Text), typed: &Typed, problem: Option<&Problem>) -> Page {
    let view = app.view().await?;
    let record = view.record(namespace, name)?;
    let spec = &record.spec;
    let body = html! {
        h1 { (name) }
        p.legend {
            span { (part::outcome(record)) } (part::workload_link(&record.target())) (part::when(spec.changed_at))
            @if let Some(user) = &spec.changed_by { span { "by " (user) } }
            span { (format!("{:?}", spec.source)) @if spec.origin.is_some() { " in " (record.place()) } }
            @if record.result().was_applied() { a href={ (part::record_href(record)) "/postmortem" } { "Draft a postmortem" } }
        }
        (part::alert(problem))
        section.card {
            h2 { "What happened" }
            @if spec.changes.is_empty() { p { (record.title()) } } @else { (part::changes(&spec.changes)) }
            (part::notes(record))
        }
        section.card { h2 { "What Precedent said" } (assessment(&view.world.history, record)) }
        @if !app.is_read_only() && record.result().was_applied() && spec.origin.is_none() { (form(record, typed)) }
    };
    Ok(app.page(name, problem, &body))
}

fn assessment(history: &History, record: &Arc<Record>) -> Markup {
    let trail = trail::of(history, record);
    html! {
        @if let Some(it) = &record.spec.assessment {
            p { (part::verdict(it.verdict, it.score)) " " (it.reason.as_deref().unwrap_or_default()) }
        } @else { p { "It was not judged." } }
        ul { @for cited in &trail.precedents {
            li { (part::record_link(&cited.record)) " " (cited.record.past_tense()) " on " (cited.record.date())
                @for it in cited.matches.iter().take(3) { "; " code { (it.before.setting) } " was " (it.before.movement()) } }
        } }
        @if let Some(decision) = &record.spec.decision {
            p { strong { "Decision: " } (format!("{:?}", decision.action))
                @if let Some(user) = &decision.by { " by " (user) } @if let Some(reason) = &decision.reason { ". " (reason) } }
        }
    }
}

fn form(record: &Record, typed: &Typed) -> Markup {
    let value = |field: &str| typed.get(field).map(String::as_str);
    html! {
        form.card method="post" action=(part::record_href(record)) {
            h2 { "Add to this record" }
            p { small { "What you leave empty stays as it is." } }
            input type="hidden" name="version" value=[&record.version];
            div.row {
                (part::choice("Report an outcome", "result", value("result"), "no change", &["Failed", "Succeeded"]))
                (part::choice("Severity", "severity", value("severity"), "no change", &["Low", "Medium", "High", "Critical"]))
            }
            (part::area("What was seen", "detail", value("detail"), 2))
            (part::area("Root cause", "rootCause", value("rootCause"), 2))
            (part::area("Lesson, which a denial quotes", "lesson", value("lesson"), 2))
            div.row {
                (part::field("Something that was tried", "fix", value("fix"), ""))
                (part::choice("Its effect", "effect", value("effect"), "Worked", &["Temporary", "Failed"]))
                (part::field("It helped for", "lasted", value("lasted"), "9d"))
            }
            (part::field("Dismiss the failure as unrelated to the change, because", "dismiss", value("dismiss"), ""))
            button { "Save" }
        }
    }
}
