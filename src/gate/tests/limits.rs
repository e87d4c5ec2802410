//! A review that the gate cannot judge is admitted, with a warning that says why.

use std::{io, time::Duration};

use axum::{
    Router,
    body::{Body, Bytes},
    http::StatusCode,
};
use futures::{StreamExt, stream};
use serde_json::{Value as Json, json};

use super::{HELD, Harness, Review, gate, objects_with, repeat, repeat_in_config_map};
use crate::testing::app;

fn padded(bytes: usize) -> Review {
    let mut review = repeat();
    review.request["object"]["metadata"]["annotations"]["notes"] = "x".repeat(bytes).into();
    review
}

/// The first kilobyte of the review, and then `rest`.
fn starting(
    review: &Review,
    rest: impl futures::Stream<Item = io::Result<Bytes>> + Send + 'static,
) -> Body {
    let start = Bytes::from(review.to_string()).slice(..1024);
    Body::from_stream(stream::iter([Ok(start)]).chain(rest))
}

fn unjudged(why: &str) -> String {
    format!("precedent did not judge this change: {why}")
}

#[tokio::test]
async fn a_large_review_is_judged_up_to_the_limits() {
    let gate = gate().await;
    gate.review(&padded(900 << 10)).await.is_denied(HELD);
    let large_workload = gate.review(&padded(1 << 20)).await;
    large_workload.is_warned(&unjudged("the Deployment is larger than 1 MiB"));
    let large_body = gate.review(&padded(7 << 20)).await;
    large_body.is_warned(&unjudged("it is larger than 7 MiB"));
    assert_eq!(gate.cluster.metrics.unjudged.get(), 2);
}

#[tokio::test]
async fn a_config_map_is_judged_up_to_so_many_variables_in_its_consumers() {
    let reader = |number| {
        app()
            .named(&format!("reader-{number}"))
            .env_from("settings")
            .json()
    };
    let gate = Harness::start(objects_with((0..100).map(reader))).await;
    let with_keys = |count: usize| {
        let mut review = repeat_in_config_map();
        for number in 0..count {
            review.request["object"]["data"][format!("KEY_{number}")] = "a".into();
            review.request["oldObject"]["data"][format!("KEY_{number}")] = "a".into();
        }
        review
    };
    gate.review(&with_keys(20)).await.is_denied(HELD);
    gate.review(&with_keys(1_000)).await.is_warned(&unjudged(
        "its old and new keys make over 200,000 variables",
    ));
    assert_eq!(gate.cluster.metrics.unjudged.get(), 1);
}

#[tokio::test]
async fn large_reviews_cannot_crowd_out_a_small_one() {
    let mut in_flight = Vec::new();
    let budget = crate::gate::body::Budget::default();
    let deadline = tokio::time::Instant::now() + Duration::from_mins(1);
    while let Ok(body) = budget.read(vec![b' '; 4 << 20].into(), deadline).await {
        in_flight.push(body);
    }
    let gate = Harness::start_with(objects_with([]), |gate| gate.bodies = budget).await;
    let large = padded(100 << 10);
    gate.review(&large)
        .await
        .is_warned(&unjudged("too many large reviews came at once"));
    gate.review(&repeat()).await.is_denied(HELD);

    in_flight.pop();
    gate.review(&large).await.is_denied(HELD);
}

#[tokio::test]
async fn a_malformed_review_is_admitted_if_its_uid_can_be_read() {
    let (gate, review) = (gate().await, repeat());
    let truncated = gate
        .answer_to(&review, starting(&review, stream::empty()))
        .await;
    truncated.is_warned(&unjudged("EOF while parsing"));

    let broken = stream::iter([Err(io::Error::other("reset"))]);
    let cut_short = gate.answer_to(&review, starting(&review, broken)).await;
    cut_short.is_warned(&unjudged("it was cut short"));

    let binary = stream::iter([Ok(Bytes::from_static(b"\xff"))]);
    let not_text = gate.answer_to(&review, starting(&review, binary)).await;
    not_text.is_warned(&unjudged("it is not UTF-8"));

    let empty = gate
        .review(&review.creation().set("/object", Json::Null))
        .await;
    empty.is_warned(&unjudged("it has no object"));
}

#[tokio::test]
async fn a_complaint_quotes_nothing_from_the_review() {
    let reply = gate()
        .await
        .review(&repeat().set("/dryRun", "planted-text"))
        .await;
    reply.is_warned(&unjudged("invalid type"));
    assert!(!reply.warns("planted-text"));
}

#[tokio::test]
async fn a_body_with_no_uid_is_a_bad_request() {
    let gate = gate().await;
    for body in ["", "hello", "{}", r#"{"request": {}}"#] {
        let (status, text) = gate.post(body).await;
        assert_eq!(status, StatusCode::BAD_REQUEST);
        assert!(
            text.starts_with("not an AdmissionReview that can be answered: "),
            "{text}"
        );
    }
}

#[tokio::test]
async fn a_body_that_never_ends_is_given_up() {
    let gate = Harness::start_with([], |gate| gate.time_limit = Duration::ZERO).await;
    let review = repeat();
    let reply = gate
        .answer_to(&review, starting(&review, stream::pending()))
        .await;
    reply.is_warned(&unjudged("it arrived too slowly"));
}

#[tokio::test]
async fn an_api_server_that_never_answers_is_given_up() {
    let silent = Router::new().fallback(std::future::pending::<()>);
    let gate = Harness::start_with(objects_with([]), |gate| {
        gate.client = kube::Client::new(silent, "precedent");
        gate.time_limit = Duration::ZERO;
    });
    let reply = gate.await.review(&repeat().creation()).await;
    reply.is_warned(&unjudged("it took too long"));
}

#[tokio::test]
async fn a_config_map_that_cannot_be_fetched_is_not_guessed_at() {
    let forbidding = Router::new().fallback(async || StatusCode::FORBIDDEN);
    let gate = Harness::start_with(objects_with([]), |gate| {
        gate.client = kube::Client::new(forbidding, "precedent");
    });
    let reply = gate.await.review(&repeat().creation()).await;
    reply.is_warned(&unjudged("its ConfigMaps could not be read"));
}

#[tokio::test]
async fn a_panic_costs_one_review_its_verdict() {
    let gate = gate().await;
    let review = repeat().set(
        "/object/metadata/labels",
        json!({"app": "precedent-panic-in-review"}),
    );
    let reply = gate.review(&review).await;
    reply.is_warned(&unjudged("an internal error"));
    assert!(!reply.warns("planted-text"));
    assert_eq!(gate.cluster.metrics.panics.get(), 1);
    gate.review(&repeat()).await.is_denied(HELD);
}
