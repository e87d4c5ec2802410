use axum::Router;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use super::*;
use crate::cluster::fake::{ApiServer, failure, until};

/// A notifier for these failures, by namespace and name, its cluster, and the ids of the notices that its receiver has had.
async fn notifier(
    server: &ApiServer,
    failures: &[(&str, &str)],
) -> (Notifier, Cluster, Arc<Mutex<Vec<String>>>) {
    for (namespace, name) in failures {
        server.put(failure(namespace, name, &json!({"source": "Observed"})));
    }
    let received = Arc::<Mutex<Vec<String>>>::default();
    let ids = received.clone();
    let receive = async move |axum::Json(notice): axum::Json<Json>| {
        ids.lock().push(notice["id"].as_str().unwrap().into());
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap())
        .parse()
        .unwrap();
    tokio::spawn(axum::serve(listener, Router::new().fallback(receive)).into_future());
    let (cluster, _) = server.leader().await;
    let notifier = Notifier::new(&cluster, Webhook::of_failures_as_json(url), Arc::default());
    (notifier, cluster, received)
}

#[tokio::test]
async fn a_notice_whose_mark_is_refused_is_sent_once_and_silences_no_other() {
    let server = ApiServer::default();
    let (notifier, cluster, received) =
        notifier(&server, &[("frozen", "first"), ("prod", "second")]).await;

    server.refuse("PATCH deploymentexperiences frozen/", 422);
    tokio::spawn(notifier.run());
    until("the mark is tried again", || {
        server.tries("frozen/first") > 1
    })
    .await;
    let report = cluster.chores.stall_reports().remove(0);
    assert_eq!(
        [report.object, report.could_not],
        [
            "DeploymentExperience frozen/first",
            "mark its notice as sent"
        ]
    );

    server.allow_all();
    until("the mark goes through", || {
        cluster.chores.stall_reports().is_empty()
    })
    .await;
    assert!(
        server
            .all("deploymentexperiences")
            .iter()
            .all(|record| record["spec"]["notified"] == json!(["failure"]))
    );
    assert_eq!(
        *received.lock(),
        ["frozen/first/failure", "prod/second/failure"]
    );
}

#[tokio::test]
async fn a_panic_in_one_message_silences_no_other() {
    let failures = [("odd", "precedent-panic-in-notice"), ("prod", "second")];
    let (mut notifier, cluster, received) = notifier(&ApiServer::default(), &failures).await;
    for _ in 0..2 {
        notifier.send_all(&notifier.due().0).await.unwrap();
    }
    assert_eq!(*received.lock(), ["prod/second/failure"]);
    assert_eq!(cluster.chores.stall_reports()[0].could_not, "word a notice");
    assert_eq!(cluster.metrics.panics.get(), 1);
}
