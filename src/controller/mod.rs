//! The recorder. It watches each rollout, and writes down what came of it.
//!
//! Every replica keeps the last recorded state of each workload, so that a new leader can tell what changed while
//! there was none. Only the leader watches pods, and only the leader writes.

pub mod alerts;
mod catch_up;
mod marks;
mod observe;
mod queue;
mod reconcile;
mod retention;
mod snapshot;

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{mpsc, oneshot, watch};

use self::{queue::Queue, snapshot::Snapshot};
use crate::{
    api::{Kind, Target},
    change::Map,
    cluster::{Cluster, Stir, pods::Pods},
    history::Retention,
    outcome::{Health, Timing},
};

const MOST_AT_ONCE: usize = 16;
/// A release's ConfigMap and Deployment arrive moments apart, and are one change.
const SETTLING: Duration = Duration::from_millis(750);
const RETRY: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub timing: Timing,
    pub retention: Retention,
    pub annotate: bool,
}

pub struct Controller {
    cluster: Arc<Cluster>,
    settings: Settings,
    started: Timestamp,
    /// Only while this replica leads, and has listed them.
    pods: RwLock<Option<Arc<Pods>>>,
    workloads: Mutex<Map<Target, Workload>>,
    /// Workloads that had been running well, and when each fell into trouble.
    bystanders: Mutex<Map<Target, Timestamp>>,
}

/// What is remembered of a workload between one look and the next.
#[derive(Clone, Debug, Default)]
struct Workload {
    /// Its objects in the state of its latest record.
    snapshot: Option<Snapshot>,
    /// When a watch showed a change that is not yet recorded.
    changed_at: Option<Timestamp>,
    health: Health,
    /// Its latest change has been seen on healthy pods.
    has_run: bool,
    /// This replica has seen every rollout since the latest record.
    is_caught_up: bool,
    /// The last warning written as an Event.
    announced: Option<crate::api::Text>,
}

impl Controller {
    pub fn new(cluster: Arc<Cluster>, settings: Settings, started: Timestamp) -> Self {
        let (pods, workloads, bystanders) = Default::default();
        Self { cluster, settings, started, pods, workloads, bystanders }
    }

    /// Runs until dropped.
    pub async fn run(&self, stirs: mpsc::UnboundedReceiver<Stir>, leadership: watch::Receiver<bool>) {
        tokio::join!(self.work(stirs), self.lead(leadership), self.enforce_retention());
    }

    async fn work(&self, mut stirs: mpsc::UnboundedReceiver<Stir>) {
        let mut queue = Queue::default();
        let mut changes = Map::default();
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                Some(Stir { target, changed_at }) = stirs.recv() => match changed_at {
                    Some(at) => {
                        changes.insert(target.clone(), at);
                        queue.postpone(target, SETTLING);
                    }
                    None => queue.schedule(target, SETTLING / 3),
                },
                target = queue.next(), if running.len() < MOST_AT_ONCE => {
                    let changed_at = changes.remove(&target);
                    running.push(async move { (self.look_at(&target, changed_at).await, target) });
                }
                Some((again, target)) = running.next() => queue.finish(target, again),
            }
        }
    }

    /// Returns when to look again, if nothing else stirs.
    async fn look_at(&self, target: &Target, changed_at: Option<Timestamp>) -> Option<Duration> {
        let mut workload = self.workloads.lock().remove(target).unwrap_or_default();
        workload.changed_at = changed_at.or(workload.changed_at);
        let pods = self.pods.read().clone();
        let result = match (target.kind, &pods) {
            (Kind::Deployment, _) => self.reconcile(target, &mut workload, pods.as_deref()).await,
            (_, Some(_)) => self.mark(target, &mut workload).await.map(|()| None),
            (_, None) => Ok(None),
        };
        if workload.snapshot.is_some() || result.is_err() {
            self.workloads.lock().insert(target.clone(), workload);
        }
        match result {
            Ok(again) => again.map(|at| Timestamp::now().duration_until(at).try_into().unwrap_or_default()),
            Err(error) => {
                tracing::warn!(namespace = %target.namespace, %target, %error, "could not record, and will try again");
                Some(RETRY)
            }
        }
    }

    async fn lead(&self, mut leadership: watch::Receiver<bool>) {
        while leadership.wait_for(|leads| *leads).await.is_ok() {
            tracing::info!("this replica now records");
            let (pods, (listed, loaded)) = (Arc::new(Pods::default()), oneshot::channel());
            let take_over = async {
                let _ = loaded.await;
                *self.pods.write() = Some(pods.clone());
                self.cluster.metrics.leader.set(1);
                self.stir_all();
                let _ = leadership.wait_for(|leads| !leads).await;
            };
            tokio::select! {
                () = pods.watch(&self.cluster, listed) => {}
                () = take_over => {}
            }
            *self.pods.write() = None;
            self.cluster.metrics.leader.set(0);
            tracing::info!("this replica no longer records");
        }
    }

    /// Every workload, those that were deleted with a record still pending included.
    fn stir_all(&self) {
        let world = self.cluster.world.read();
        let inventory = &world.inventory;
        let live = inventory.namespaces().flat_map(|namespace| inventory.deployments(namespace)).map(|it| it.target());
        let pending = world
            .history
            .records()
            .filter(|it| it.result() == crate::api::OutcomeResult::Pending)
            .map(|it| it.target());
        for target in live.chain(pending) {
            self.cluster.stir(target, None);
        }
    }
}
