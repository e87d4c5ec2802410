use std::sync::Arc;

use axum::{
    Form,
    extract::{
        Query, State,
        rejection::{FormRejection, QueryRejection},
    },
    response::{IntoResponse, Redirect},
};
use maud::html;

use crate::{
    api::Text,
    desk::Wanted,
    judge::consumers,
    ui::{
        App, Shared,
        actions::{Filter, given},
        api::Declaration,
        html::{self as part, Page},
        plots,
        problem::Problem,
    },
};

const MOST_EDGES: usize = 60;

pub async fn show(State(app): Shared, filter: Result<Query<Filter>, QueryRejection>) -> Page {
    let Query(filter) = filter?;
    render(&app, &filter, None, None).await
}

pub async fn declare(State(app): Shared, form: Result<Form<Declaration>, FormRejection>) -> Page {
    let Form(typed) = form?;
    match typed.make(&app).await {
        Ok(made) => Ok(Redirect::to(&part::href(
            &["consumers"],
            &[("namespace", made.metadata.namespace.as_deref().unwrap_or_default())],
        ))
        .into_response()),
        Err(problem) => render(&app, &Filter::default(), Some(&typed), Some(&problem)).await,
    }
}

async fn render(app: &Arc<App>, filter: &Filter, typed: Option<&Declaration>, problem: Option<&Problem>) -> Page {
    let view = app.view().await?;
    let usual = view
        .namespaces
        .iter()
        .find(|it| **it == app.desk.namespace)
        .or(view.namespaces.first())
        .unwrap_or(&app.desk.namespace);
    let namespace = given(filter.namespace.as_ref()).map_or_else(|| usual.clone(), Text::from);
    let mut edges = consumers::within(&app.inventory(&view, Wanted::objects(&namespace)).await?, &namespace);
    let name = given(filter.target.as_ref());
    edges.retain(|edge| name.is_none_or(|name| edge.object.name.contains(name) || edge.name.contains(name)));
    let shown = &edges[..edges.len().min(MOST_EDGES)];
    let body = html! {
        h1 { "Consumers" }
        (part::alert(problem))
        section.card {
            form.row action="/consumers" { (part::field("Namespace", "namespace", Some(&namespace), "")) (part::field("Name", "target", name, "any")) button { "Show" } }
            @if edges.is_empty() { p { "No consumer is known here. ConfigMap references and Services are discovered; anything else must be declared." } } @else {
                (plots::who_needs_what(shown))
                table.list {
                    thead { tr { th { "Consumer" } th { "Object" } th { "Needs" } th { "Known as" } th { "Contact" } } }
                    tbody { @for edge in shown { tr {
                        td { strong { (edge.name) } } td { (edge.object) } td { code { (edge.needs) } }
                        td { @if edge.declared { "declared" } @else { "discovered" } } td { (edge.contact.as_deref().unwrap_or_default()) }
                    } } }
                }
                @if edges.len() > shown.len() { p { "And " (edges.len() - shown.len()) " more. Give a name to narrow them." } }
            }
        }
        @if !app.is_read_only() {
            form.card method="post" action="/consumers" {
                h2 { "Declare a consumer" }
                div.row {
                    (part::field("Who", "consumer", typed.map(|it| it.consumer.as_str()), "E-Learning App"))
                    (part::field("Needs this object", "target", typed.map(|it| it.target.as_str()), &format!("{namespace}/configmap/course-api")))
                    (part::field("Contact", "contact", typed.and_then(|it| it.contact.as_deref()), "#learning"))
                }
                (part::field("The setting, with all below it", "setting", typed.and_then(|it| it.setting.as_deref()), "every setting"))
                button { "Declare" }
            }
        }
    };
    Ok(app.page("Consumers", problem, &body))
}
