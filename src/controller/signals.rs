//! Puts the recorder's questions to Prometheus, each in a task of its own so that a slow answer delays no other workload.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::IntoResponse,
    routing::get,
};
use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{Target, Text},
    cluster::{Cluster, cache::Cache, inbox::Inbox, requests::Requests},
    history::World,
    integrations::prometheus::{Prometheus, Subject, takes_traffic},
    outcome::signal::{Measurement, Windows},
    recorder::Question,
};

/// How many unchanged workloads are looked at for signs of an outage.
const MOST_OTHERS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(40);

pub struct Signals {
    prometheus: Prometheus,
    cache: Arc<Cache>,
    requests: Requests,
    /// Each answer comes with the name of the record that it is for.
    pub(super) answers: Inbox<(Text, Measurement)>,
}

impl Signals {
    pub fn new(prometheus: Prometheus, cluster: &Cluster) -> Arc<Self> {
        Arc::new(Self {
            prometheus,
            cache: cluster.cache.clone(),
            requests: cluster.requests.clone(),
            answers: Inbox::default(),
        })
    }

    pub(super) fn ask(self: Arc<Self>, target: Target, question: Question) {
        tokio::spawn(async move {
            if let Some(answer) = self.measure(&target, question.windows).await {
                self.answers.put(target.clone(), (question.record, answer));
                self.requests.enqueue(target);
            }
        });
    }

    async fn measure(&self, target: &Target, windows: Windows) -> Option<Measurement> {
        let subject = Subject::of(&self.cache.world().inventory, target)?;
        let others = unchanged(&self.cache.world(), target, windows.before.1);
        let answer = self.prometheus.measure(&subject, &others, windows);
        Some(
            tokio::time::timeout(PATIENCE, answer)
                .await
                .unwrap_or_default(),
        )
    }

    /// For `doctor`, which has neither the operator's network nor its credentials. It gives no value away.
    pub fn router(self: Arc<Self>, soak: SignedDuration) -> Router {
        let state = Coverage {
            signals: self,
            soak,
            turn: tokio::sync::Mutex::default(),
        };
        Router::new()
            .route("/signals/{namespace}/{kind}/{name}", get(coverage))
            .with_state(Arc::new(state))
    }
}

struct Coverage {
    signals: Arc<Signals>,
    soak: SignedDuration,
    /// Anyone who reaches the port may ask, so one is answered at a time.
    turn: tokio::sync::Mutex<()>,
}

async fn coverage(
    State(state): State<Arc<Coverage>>,
    Path((namespace, kind, name)): Path<(Text, Text, Text)>,
) -> Result<impl IntoResponse, StatusCode> {
    let _turn = state.turn.lock().await;
    let Signals {
        prometheus, cache, ..
    } = &*state.signals;
    let kind = kind.parse().map_err(|_| StatusCode::NOT_FOUND)?;
    let target = Target::new(kind, namespace, name);
    let subject = Subject::of(&cache.world().inventory, &target).ok_or(StatusCode::NOT_FOUND)?;
    let windows = Windows::ending_at(Timestamp::now(), state.soak);
    Ok(Json(prometheus.coverage(&subject, windows).await))
}

/// Other workloads that take traffic and have not changed since then, those of the target's own namespace first.
fn unchanged(world: &World, target: &Target, since: Timestamp) -> Vec<Subject> {
    let inventory = &world.inventory;
    let elsewhere = inventory
        .namespaces()
        .filter(|namespace| **namespace != target.namespace);
    let namespaces = std::iter::once(&target.namespace).chain(elsewhere);
    let mut subjects = Vec::new();
    for workload in namespaces.flat_map(|namespace| inventory.workloads(namespace)) {
        let other = workload.target();
        if other != *target && takes_traffic(workload) && !has_changed(world, &other, since) {
            subjects.extend(Subject::of(inventory, &other));
        }
        if subjects.len() == MOST_OTHERS {
            break;
        }
    }
    subjects
}

fn has_changed(world: &World, workload: &Target, since: Timestamp) -> bool {
    let latest = world.history.changes(workload).next();
    latest.is_some_and(|record| !record.spec.changes.is_empty() && record.spec.changed_at >= since)
}
