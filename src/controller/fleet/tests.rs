use axum::{
    Json, Router,
    http::{Method, StatusCode},
};
use clap::Parser;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;

use super::*;
use crate::{
    cluster::fake::{ApiServer, failure},
    integrations::hindsight::Options,
};

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    hindsight: Options,
}

/// A failure of this workload in another cluster, as the bank lists it.
fn listed(workload: &str) -> serde_json::Value {
    let origin = json!({"cluster": "other", "namespace": "prod", "name": workload});
    let record = failure(
        "prod",
        workload,
        &json!({"targetRef": {"name": workload}, "origin": origin}),
    );
    let metadata = json!({"cluster": "other", "record": record["spec"].to_string()});
    json!({"id": workload, "updated_at": Timestamp::now(), "document_metadata": metadata})
}

#[tokio::test]
async fn no_refusal_and_no_panic_keeps_other_records_from_being_exchanged() {
    let accepted = Arc::<Mutex<String>>::default();
    let bodies = accepted.clone();
    let bank = async move |method: Method, body: String| {
        if body.contains("unwelcome") {
            return Err(StatusCode::UNPROCESSABLE_ENTITY);
        }
        if method == Method::POST {
            bodies.lock().push_str(&body);
        }
        Ok(Json(
            json!({"items": (["frozen", "precedent-panic-in-document", "search"].map(listed))}),
        ))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let flag = format!("--hindsight-url=http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(bank)).into_future());

    let server = ApiServer::default();
    for name in ["unwelcome", "precedent-panic-in-sharing", "ordinary"] {
        server.put(failure("prod", name, &json!({})));
    }
    server.refuse("precedent/frozen-", 403);
    let (cluster, _) = server.leader().await;
    let hindsight = Flags::parse_from(["run", &flag])
        .hindsight
        .connect()
        .unwrap();
    Exchange::new(&cluster, hindsight.unwrap(), "here".into())
        .exchange()
        .await
        .unwrap();

    assert!(accepted.lock().contains("here_record_prod_ordinary"));
    let mirrors = server
        .all("deploymentexperiences")
        .into_iter()
        .filter(|record| record["metadata"]["namespace"] == "precedent");
    assert_eq!(
        mirrors
            .map(|mirror| mirror["spec"]["targetRef"]["name"].clone())
            .collect::<Vec<_>>(),
        ["search"]
    );
    let stalls: Vec<_> = cluster
        .chores
        .stall_reports()
        .into_iter()
        .map(|report| report.could_not)
        .collect();
    assert_eq!(
        stalls,
        [
            "read it",
            "mirror another cluster's record",
            "send it to Hindsight",
            "send it to Hindsight"
        ]
    );
}
