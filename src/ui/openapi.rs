//! The API's description, from the types that it reads and writes.

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value as Json, json};

use super::{
    actions::{CheckRequest, Filter, Listing},
    api::{Declaration, Declared, Needed, Page, Question},
    problem::Problem,
};
use crate::{
    api::Record,
    commands::{amend::Amendment, ask::Answer, check::Report, incident::Incident},
    json::Nested,
    judge::consumers::Consumer,
};

struct Operations(SchemaGenerator);

impl Operations {
    fn content<T: JsonSchema>(&mut self) -> Json {
        json!({"application/json": {"schema": self.0.subschema_for::<T>()}})
    }

    fn answering<Out: JsonSchema>(&mut self, summary: &str) -> Json {
        let (answer, problem) = (self.content::<Out>(), self.content::<Problem>());
        let responses = json!({"200": {"description": "The answer", "content": answer}, "default": {"description": "What went wrong", "content": problem}});
        json!({"summary": summary, "responses": responses})
    }

    fn get<In: JsonSchema, Out: JsonSchema>(&mut self, summary: &str) -> Json {
        let mut operation = self.answering::<Out>(summary);
        let fields = In::json_schema(&mut self.0).to_value();
        let parameter = |(name, schema): (&String, &Json)| json!({"name": name, "in": "query", "schema": schema});
        operation.put(
            &["parameters"],
            fields
                .at(&["properties"])
                .as_object()
                .into_iter()
                .flatten()
                .map(parameter)
                .collect::<Json>(),
        );
        operation
    }

    fn post<In: JsonSchema, Out: JsonSchema>(&mut self, summary: &str) -> Json {
        let mut operation = self.answering::<Out>(summary);
        operation.put(
            &["requestBody"],
            json!({"required": true, "content": self.content::<In>()}),
        );
        operation
    }
}

pub fn document() -> Json {
    let mut api = Operations(
        SchemaSettings::draft2020_12()
            .with(|it| it.definitions_path = "/components/schemas".into())
            .into_generator(),
    );
    let name = ["namespace", "name"].map(
        |part| json!({"name": part, "in": "path", "required": true, "schema": {"type": "string"}}),
    );
    let paths = json!({
        "/api/v1/deploys/check": {"post": api.post::<CheckRequest, Report>("Judge a change. A hold is a 200 with that verdict.")},
        "/api/v1/experiences": {"get": api.get::<Filter, Listing>("List records.")},
        "/api/v1/experiences/{namespace}/{name}": {"parameters": name, "get": api.answering::<Record>("Read a record, with its ETag.")},
        "/api/v1/experiences/{namespace}/{name}/outcome": {
            "parameters": name,
            "post": api.post::<Amendment, Record>("Add to a record. With If-Match, a record that has changed meanwhile is a 409."),
        },
        "/api/v1/dependencies": {
            "get": api.get::<Needed, Vec<Consumer>>("List consumers."),
            "post": api.post::<Declaration, Declared>("Declare a consumer."),
        },
        "/api/v1/dependencies/{namespace}/{name}": {"parameters": name, "delete": api.answering::<()>("Remove a declaration.")},
        "/api/v1/incidents": {"post": api.post::<Page, Incident>("Rank suspects, similar incidents and their fixes.")},
        "/api/v1/ask": {"post": api.post::<Question, Answer>("Answer from the records.")},
    });
    let info = json!({"title": "Precedent", "version": env!("CARGO_PKG_VERSION")});
    json!({"openapi": "3.1.0", "info": info, "paths": paths, "components": {"schemas": api.0.take_definitions(true)}})
}
