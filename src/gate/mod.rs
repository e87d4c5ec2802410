//! The admission webhook. It answers from memory, and its own faults never deny.
//!
//! ```text
//! body --> Review --> verdict --> Action --> Answer
//!                        |           +-----> notes for the recorder
//!                  look-ups, of the other objects that a warning or a hold rests on
//! ```

mod action;
mod answer;
mod body;
mod decide;
mod evidence;
mod lookup;
pub mod message;
mod notes;
mod review;
pub mod server;
#[cfg(test)]
pub mod tests;
pub mod tls;
mod unjudged;

use std::{sync::Arc, time::Duration};

use answer::Answer;
use axum::{
    Router,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use decide::Decided;
use jiff::Timestamp;
use lookup::Fresh;
use review::{Objects, Review};
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};
use unjudged::Unjudged;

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
/// So is one that fills in more variables than this, over all of a ConfigMap's consumers.
const FEW_VARIABLES: usize = 2_000;
/// Each takes about 400 bytes while it is judged, and more would put the replica's memory limit at risk.
const MOST_VARIABLES: usize = 200_000;
/// The API server waits three seconds.
const TIME_LIMIT: Duration = Duration::from_millis(2_500);

pub struct Gate {
    client: kube::Client,
    installation: Arc<Installation>,
    cache: Arc<Cache>,
    notes: Arc<Notes>,
    metrics: Arc<Metrics>,
    /// Accounts whose dry runs are warned and not denied.
    lenient_dry_runs: Vec<Text>,
    time_limit: Duration,
    look_up_time: Duration,
    bodies: body::Budget,
    /// Held while a large review is judged.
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
            time_limit: TIME_LIMIT,
            look_up_time: lookup::PATIENCE,
            bodies: body::Budget::default(),
            large: Arc::new(Semaphore::new(1)),
        }
    }

    pub fn router(self) -> Router {
        Router::new()
            .route("/validate", post(validate))
            .with_state(Arc::new(self))
    }

    async fn respond(self: Arc<Self>, request: Request, deadline: Instant) -> Response {
        let body = match self.bodies.read(request.into_body(), deadline).await {
            Ok(body) => body,
            Err(unread) => return self.give_up(&unread.head, &unread.why),
        };
        let head = body.head();
        match timeout_at(deadline, self.clone().judge_in_turn(body)).await {
            Ok(Ok(answer)) => answer.into_response(),
            Ok(Err(why)) => self.give_up(&head, &why),
            Err(_) => self.give_up(&head, &Unjudged::TookTooLong),
        }
    }

    /// Admits the change with a warning, if the start of the review has the uid that an answer needs.
    fn give_up(&self, head: &[u8], why: &Unjudged) -> Response {
        self.metrics.unjudged.inc();
        tracing::warn!(problem = why.to_string(), "a review was not judged");
        let Some(uid) = review::uid_in(head) else {
            let complaint = format!("not an AdmissionReview that can be answered: {why}\n");
            return (StatusCode::BAD_REQUEST, complaint).into_response();
        };
        let warning = format!("precedent did not judge this change: {why}");
        Answer::admit(uid).warn(&warning).into_response()
    }

    async fn judge_in_turn(self: Arc<Self>, body: body::Body) -> Result<Answer, Unjudged> {
        if body.len() <= SMALL_REVIEW {
            match self.judge_catching_panics(&body, FEW_VARIABLES).await {
                Err(Unjudged::ManyVariables) => {}
                judged => return judged,
            }
        }
        let turn = self.large.clone().acquire_owned().await;
        let runtime = tokio::runtime::Handle::current();
        let judging = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            runtime.block_on(self.judge_catching_panics(&body, MOST_VARIABLES))
        });
        judging.await.map_err(|_| Unjudged::Internal)?
    }

    /// A panic costs this one review its verdict.
    async fn judge_catching_panics(
        &self,
        body: &[u8],
        most_variables: usize,
    ) -> Result<Answer, Unjudged> {
        match panics::catch_async(self.judge(body, most_variables)).await {
            Ok(judged) => judged,
            Err(panicked) => {
                self.metrics.panics.inc();
                Err(Unjudged::Panicked(panicked.to_string()))
            }
        }
    }

    pub async fn judge(&self, body: &[u8], most_variables: usize) -> Result<Answer, Unjudged> {
        panics::inject("review", body);
        let review = Review::parse(body, &self.cache)?;
        if review.variables_to_fill(&self.cache) > most_variables {
            return Err(Unjudged::ManyVariables);
        }
        let mut fresh = self.fetch_fresh(&review).await?;
        parse_files(&review, &fresh);
        let deadline = Instant::now() + self.look_up_time;
        // This ends, since each object is looked up once, and only so many are.
        loop {
            match self.decide(&review, &fresh, Timestamp::now()) {
                Decided::Answer(answer) => return Ok(answer),
                Decided::LookUp(objects) => self.look_up(objects, deadline, &mut fresh).await,
            }
        }
    }
}

async fn validate(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    let started = Instant::now();
    let response = gate
        .clone()
        .respond(request, started + gate.time_limit)
        .await;
    gate.metrics
        .review_seconds
        .observe(started.elapsed().as_secs_f64());
    response
}

/// Parsing a ConfigMap's files is the slow part of a review, so it is done before the cache is locked.
fn parse_files(review: &Review, fresh: &Fresh) {
    if let Objects::ConfigMap(edit) = &review.objects {
        edit.prepare();
    }
    for config_map in &fresh.config_maps {
        let creation = Edit {
            before: None,
            after: Some(config_map.clone()),
        };
        creation.prepare();
    }
}
