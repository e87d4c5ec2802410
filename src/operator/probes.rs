//! What the kubelet, Prometheus and `doctor` ask of a replica.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use tokio_util::sync::CancellationToken;

use super::tasks::Tasks;
use crate::cluster::{chores::Chores, latch::Latch, metrics::Metrics, stalls::StallReport};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone)]
pub struct Probes {
    pub tasks: Tasks,
    pub ready: Latch,
    pub draining: CancellationToken,
    pub chores: Arc<Chores>,
    pub metrics: Arc<Metrics>,
}

impl Probes {
    pub fn router(self) -> Router {
        Router::new()
            .route("/healthz", get(liveness))
            .route("/readyz", get(readiness))
            .route("/metrics", get(metrics))
            .route("/stalls", get(stalls))
            .with_state(self)
    }
}

async fn liveness(State(probes): State<Probes>) -> (StatusCode, String) {
    match probes.tasks.ended() {
        None => (StatusCode::OK, "alive\n".to_owned()),
        Some(task) => (StatusCode::SERVICE_UNAVAILABLE, format!("{task} ended\n")),
    }
}

async fn readiness(State(probes): State<Probes>) -> (StatusCode, &'static str) {
    if !probes.ready.is_open() {
        (StatusCode::SERVICE_UNAVAILABLE, "loading\n")
    } else if probes.draining.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "draining\n")
    } else {
        (StatusCode::OK, "ready\n")
    }
}

async fn metrics(State(probes): State<Probes>) -> impl IntoResponse {
    probes.chores.count_stalls();
    (
        [(header::CONTENT_TYPE, OPEN_METRICS)],
        probes.metrics.encode(),
    )
}

async fn stalls(State(probes): State<Probes>) -> Json<Vec<StallReport>> {
    Json(probes.chores.stall_reports())
}
