//! The admission webhook. It answers from memory, and its own faults never deny.

mod action;
mod answer;
mod body;
mod decide;
mod lookup;
pub mod message;
mod notes;
mod review;
pub mod server;
pub mod tls;

use std::{sync::Arc, time::Duration};

pub use answer::Answer;
use axum::{
    Router,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use decide::Decided;
use jiff::Timestamp;
use review::{Objects, Review};
use tokio::{sync::Semaphore, time::Instant};

use crate::{
    api::Text,
    change::Edit,
    cluster::{Cluster, Installation, cache::Cache, metrics::Metrics, notes::Notes},
    panics,
};

/// A dry run that creates a ConfigMap of this name is denied, which shows `doctor` that the gate is reached.
pub const PROBE: &str = "precedent-doctor-probe";

/// A larger review is judged off the threads that answer the others, one at a time.
const SMALL_REVIEW: usize = 64 << 10;
/// The API server waits three seconds.
const DEADLINE: Duration = Duration::from_millis(2_500);

pub struct Gate {
    client: kube::Client,
    installation: Arc<Installation>,
    cache: Arc<Cache>,
    notes: Arc<Notes>,
    metrics: Arc<Metrics>,
    /// Accounts whose dry runs are warned and not denied.
    lenient_dry_runs: Vec<Text>,
    bodies: body::Budget,
    large: Arc<Semaphore>,
}

impl Gate {
    pub fn new(cluster: &Cluster, lenient_dry_runs: Vec<Text>) -> Self {
        Self {
            client: cluster.client.clone(),
            installation: cluster.installation.clone(),
            cache: cluster.cache.clone(),
            notes: cluster.notes.clone(),
            metrics: cluster.metrics.clone(),
            lenient_dry_runs,
            bodies: body::Budget::default(),
            large: Arc::new(Semaphore::new(1)),
        }
    }

    pub fn router(self) -> Router {
        Router::new()
            .route("/validate", post(validate))
            .with_state(Arc::new(self))
    }

    async fn answer(self: Arc<Self>, body: body::Body) -> Result<Answer, String> {
        if body.len() <= SMALL_REVIEW {
            return self.judge_or_give_up(&body).await;
        }
        let turn = self.large.clone().acquire_owned().await;
        let runtime = tokio::runtime::Handle::current();
        let judge = move || {
            let _turn = turn;
            runtime.block_on(self.judge_or_give_up(&body))
        };
        tokio::task::spawn_blocking(judge)
            .await
            .map_err(|_| "an internal error".to_owned())?
    }

    /// A panic costs this one review its verdict.
    async fn judge_or_give_up(&self, body: &[u8]) -> Result<Answer, String> {
        panics::catch_async(self.judge(body))
            .await
            .unwrap_or_else(|panicked| {
                self.metrics.panics.inc();
                Err(panicked.to_string())
            })
    }

    pub async fn judge(&self, body: &[u8]) -> Result<Answer, String> {
        panics::inject("review", body);
        let review = Review::parse(body)?;
        let mut fresh = self.fetch_fresh(&review).await?;
        match &review.objects {
            Objects::ConfigMap(edit) => edit.prepare(),
            _ => fresh.config_maps.iter().for_each(|it| {
                Edit {
                    before: None,
                    after: Some(it.clone()),
                }
                .prepare();
            }),
        }
        loop {
            match self.decide(&review, &fresh, Timestamp::now()) {
                Decided::Answer(answer) => return Ok(answer),
                Decided::LookUp(lacking) => self.look_up(lacking, &mut fresh).await,
            }
        }
    }
}

async fn validate(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    let started = Instant::now();
    let deadline = started + DEADLINE;
    let metrics = &gate.metrics;
    let (head, answer) = match gate.bodies.read(request.into_body(), deadline).await {
        Ok(body) => {
            let head = body.head();
            let answer = tokio::time::timeout_at(deadline, gate.clone().answer(body)).await;
            (
                head,
                answer.unwrap_or_else(|_| Err("it took too long".into())),
            )
        }
        Err((head, problem)) => (head, Err(problem.into())),
    };
    metrics
        .review_seconds
        .observe(started.elapsed().as_secs_f64());
    answer.map_or_else(
        |problem| {
            metrics.unjudged.inc();
            tracing::warn!(problem, "a review was not judged");
            match review::uid_in(&head) {
                Some(uid) => Answer::admit(uid)
                    .warn(&format!("precedent did not judge this change: {problem}"))
                    .into_response(),
                None => (
                    StatusCode::BAD_REQUEST,
                    format!("not an AdmissionReview that can be answered: {problem}\n"),
                )
                    .into_response(),
            }
        },
        IntoResponse::into_response,
    )
}
