//! Puts the recorder's questions to Prometheus, each in a task of its own so that a slow answer delays no other workload.

use std::{sync::Arc, time::Duration};

use axum::{Json, Router, extract::Path, http::StatusCode, routing::get};
use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{Target, Text},
    cluster::{Cluster, inbox::Inbox},
    history::World,
    integrations::prometheus::{Prometheus, Subject},
    outcome::signal::{Measurement, Windows},
    recorder::Question,
};

/// How many unchanged workloads are looked at for signs of an outage.
const MOST_OTHERS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(40);

pub struct Signals {
    prometheus: Prometheus,
    cluster: Arc<Cluster>,
    /// Each with its record's name.
    pub(super) answers: Inbox<(Text, Measurement)>,
}

impl Signals {
    pub fn new(prometheus: Prometheus, cluster: Arc<Cluster>) -> Arc<Self> {
        Arc::new(Self {
            prometheus,
            cluster,
            answers: Inbox::default(),
        })
    }

    pub(super) fn ask(self: Arc<Self>, target: Target, Question { record, windows }: Question) {
        tokio::spawn(async move {
            let (subject, others) = {
                let world = self.cluster.world.read();
                (
                    Subject::of(&world.inventory, &target),
                    unchanged(&world, &target, windows.before.1),
                )
            };
            let Some(subject) = subject else { return };
            let answer = tokio::time::timeout(
                PATIENCE,
                self.prometheus.measure(&subject, &others, windows),
            )
            .await;
            self.answers
                .put(target.clone(), (record, answer.unwrap_or_default()));
            self.cluster.enqueue(target);
        });
    }

    /// For `doctor`, which has neither the operator's network nor its credentials. It gives no value away.
    pub fn router(self: Arc<Self>, soak: SignedDuration) -> Router {
        let turn = Arc::new(tokio::sync::Mutex::new(()));
        let coverage = async move |Path((namespace, kind, name)): Path<(Text, Text, Text)>| {
            let (_turn, now) = (turn.lock().await, Timestamp::now());
            let target = Target::new(
                kind.parse().map_err(|_| StatusCode::NOT_FOUND)?,
                namespace,
                name,
            );
            let subject = Subject::of(&self.cluster.world.read().inventory, &target)
                .ok_or(StatusCode::NOT_FOUND)?;
            Ok::<_, StatusCode>(Json(
                self.prometheus
                    .coverage(&subject, Windows::new(soak, None, now, now, now))
                    .await,
            ))
        };
        Router::new().route("/signals/{namespace}/{kind}/{name}", get(coverage))
    }
}

/// Those that take traffic and have not changed since then, the workload's own namespace first.
fn unchanged(
    World { inventory, history }: &World,
    target: &Target,
    since: Timestamp,
) -> Vec<Subject> {
    let namespaces = [&target.namespace]
        .into_iter()
        .chain(inventory.namespaces().filter(|it| **it != target.namespace));
    let workloads = namespaces.flat_map(|namespace| inventory.workloads(namespace));
    let serving = workloads.filter(|it| {
        it.progress.replicas > 0
            && it.kind.replacement != crate::objects::workload::Replacement::NextJob
    });
    let is_unchanged = |other: &Target| {
        other != target
            && history
                .changes(other)
                .next()
                .is_none_or(|it| it.spec.changes.is_empty() || it.spec.changed_at < since)
    };
    serving
        .map(|it| it.target())
        .filter(is_unchanged)
        .filter_map(|it| Subject::of(inventory, &it))
        .take(MOST_OTHERS)
        .collect()
}
