//! JSON, in the shapes of `-o json`.

use axum::{
    Json,
    extract::{
        Path, Query, State,
        rejection::{JsonRejection, PathRejection, QueryRejection},
    },
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Shared,
    actions::{CheckRequest, Filter, Listing, given},
    problem::Problem,
};
use crate::{
    api::{ConsumerDependency, DependencySpec, OutcomeResult, Record, Text},
    commands::{amend::Amendment, ask::Answer, check::Report, incident::Incident},
    judge::consumers::{
        Consumer, {self},
    },
};

type Reply<T> = Result<Json<T>, Problem>;
type Body<T> = Result<Json<T>, JsonRejection>;
type Name = Result<Path<(Text, Text)>, PathRejection>;

#[derive(Deserialize, JsonSchema)]
pub struct Needed {
    /// As namespace/name, or namespace/configmap/name. Without one, every declared consumer is listed.
    target: Option<String>,
    /// Only those that need this setting or key.
    setting: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    /// As namespace/name, or namespace/configmap/name.
    pub target: String,
    pub consumer: Text,
    pub setting: Option<Text>,
    pub contact: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Page {
    /// As namespace/name.
    target: String,
    /// An alert, or a log.
    #[serde(default)]
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    question: String,
    /// It is put to the records of this namespace's tenant. The default is the server's own namespace.
    namespace: Option<Text>,
}

#[derive(serde::Serialize, JsonSchema)]
pub struct Declared {
    #[serde(flatten)]
    pub dependency: ConsumerDependency,
    /// Its object or its setting does not exist, so it may protect nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

pub async fn check(State(app): Shared, request: Body<CheckRequest>) -> Reply<Report> {
    app.check(&request?.0, false).await.map(Json)
}

pub async fn list(
    State(app): Shared,
    filter: Result<Query<Filter>, QueryRejection>,
) -> Reply<Listing> {
    let Query(filter) = filter?;
    let results = OutcomeResult::ALL.map(|result| format!("{result:?}"));
    if given(filter.result.as_ref())
        .is_some_and(|result| !results.iter().any(|it| it.eq_ignore_ascii_case(result)))
    {
        return Err(Problem::invalid(format!(
            "a result is one of {}",
            results.join(", ")
        )));
    }
    Ok(Json(app.view().await?.list(&filter)))
}

fn versioned(record: &Record) -> Response {
    (
        record
            .version
            .as_ref()
            .map(|version| [(header::ETAG, format!("\"{version}\""))]),
        Json(record),
    )
        .into_response()
}

pub async fn record(State(app): Shared, path: Name) -> Result<Response, Problem> {
    let Path((namespace, name)) = path?;
    Ok(versioned(app.view().await?.record(&namespace, &name)?))
}

pub async fn outcome(
    State(app): Shared,
    path: Name,
    headers: HeaderMap,
    amendment: Body<Amendment>,
) -> Result<Response, Problem> {
    let Path((namespace, name)) = path?;
    let seen = headers
        .get(header::IF_MATCH)
        .map(|tag| tag.to_str().unwrap_or_default().trim_matches('"'));
    Ok(versioned(
        &app.amend(&namespace, &name, &amendment?.0, seen).await?,
    ))
}

pub async fn dependencies(
    State(app): Shared,
    needed: Result<Query<Needed>, QueryRejection>,
) -> Reply<Vec<Consumer>> {
    let (Query(needed), view) = (needed?, app.view().await?);
    let Some(target) = given(needed.target.as_ref())
        .map(|text| app.target(text))
        .transpose()?
    else {
        let inventory = &view.world.inventory;
        let declared = view.namespaces.iter().flat_map(|namespace| {
            inventory
                .dependencies(namespace)
                .map(|(_, spec)| Consumer::of_declaration(namespace, spec))
        });
        return Ok(Json(declared.collect()));
    };
    let inventory = app
        .inventory(&view, crate::commands::Wanted::objects(&target.namespace))
        .await?;
    Ok(Json(consumers::of(&inventory, &target, needed.setting)))
}

pub async fn declare(State(app): Shared, declaration: Body<Declaration>) -> Reply<Declared> {
    declaration?.0.make(&app).await.map(Json)
}

pub async fn undeclare(State(app): Shared, path: Name) -> Reply<()> {
    let Path((namespace, name)) = path?;
    Ok(Json(app.backend.undeclare(&namespace, &name).await?))
}

impl Declaration {
    pub async fn make(&self, app: &super::App) -> Result<Declared, Problem> {
        let target = app.target(&self.target)?;
        let [setting, contact] = [&self.setting, &self.contact]
            .map(|field| given(field.as_ref()).map(|text| text.trim().into()));
        let spec = DependencySpec {
            consumer: self.consumer.trim().into(),
            target_ref: target.reference(),
            setting,
            contact,
        };
        let (dependency, warning) = app.declare(&target.namespace, spec).await?;
        Ok(Declared {
            dependency,
            warning,
        })
    }
}

pub async fn incident(State(app): Shared, page: Body<Page>) -> Reply<Incident> {
    let Json(Page { target, text }) = page?;
    app.incident(&*app.view().await?, &target, &text)
        .await
        .map(Json)
}

pub async fn ask(State(app): Shared, question: Body<Question>) -> Reply<Answer> {
    let Json(Question {
        question,
        namespace,
    }) = question?;
    app.ask(&question, namespace.as_ref()).await.map(Json)
}

/// Answers end up in terminals, as the commands' own JSON does.
pub async fn escape(response: Response) -> Response {
    let (head, body) = response.into_parts();
    let json = axum::body::to_bytes(body, usize::MAX)
        .await
        .unwrap_or_default();
    Response::from_parts(
        head,
        crate::text::plain_json(&String::from_utf8_lossy(&json)).into(),
    )
}
