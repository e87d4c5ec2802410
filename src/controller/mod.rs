//! The loop that feeds the recorder, and carries out its steps.
//!
//! Every replica keeps the last recorded state of each workload, so that a new leader can tell what changed while
//! there was none. Only the leader watches pods and records rollouts.

pub mod alerts;
mod marks;
mod queue;
mod reconcile;
mod retention;
mod rollback;
pub mod signals;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use jiff::{SignedDuration, Timestamp};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{mpsc, oneshot, watch};

use self::queue::Queue;
use crate::{
    Map,
    api::{OutcomeResult, Target, Text},
    cluster::{
        Cluster, Reason, Request,
        chore::{Chore, Work},
        pods::Pods,
    },
    history::Retention,
    outcome::Timing,
    recorder::Recorder,
};

const MOST_AT_ONCE: usize = 16;
/// A release's ConfigMap and workload arrive moments apart, and are one change.
const SETTLING: Duration = Duration::from_millis(750);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub timing: Timing,
    pub retention: Retention,
    pub annotate: bool,
    pub reads_logs: bool,
    pub rolls_back: bool,
}

pub struct Controller {
    cluster: Arc<Cluster>,
    settings: Settings,
    /// Only while this replica leads, and has listed them.
    pods: RwLock<Option<Arc<Pods>>>,
    recorder: Mutex<Recorder>,
    signals: Option<Arc<signals::Signals>>,
    /// For each object with a recent risky change, the record whose Event has been written.
    announced: Mutex<Map<Target, Text>>,
}

impl Controller {
    pub fn new(
        cluster: Arc<Cluster>,
        settings: Settings,
        signals: Option<Arc<signals::Signals>>,
        started: Timestamp,
    ) -> Self {
        let mut recorder = Recorder::new(settings.timing, started);
        (recorder.may_roll_back, recorder.has_metrics) = (settings.rolls_back, signals.is_some());
        let recorder = Mutex::new(recorder);
        Self {
            cluster,
            settings,
            pods: RwLock::default(),
            recorder,
            signals,
            announced: Mutex::default(),
        }
    }

    /// Runs until dropped, or until one of its parts ends.
    pub async fn run(
        &self,
        requests: mpsc::UnboundedReceiver<Request>,
        leadership: watch::Receiver<bool>,
    ) {
        tokio::select! {
            () = self.work(requests) => {}
            () = self.lead(leadership) => {}
            () = self.enforce_retention() => {}
        }
    }

    async fn work(&self, mut requests: mpsc::UnboundedReceiver<Request>) {
        let mut queue = Queue::default();
        let mut changes = Map::default();
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                Some(Request { target, reason }) = requests.recv() => match reason {
                    Reason::Changed(at) => {
                        changes.insert(target.clone(), at);
                        queue.postpone(target, SETTLING);
                    }
                    Reason::Moved => queue.schedule(target, SETTLING / 3),
                    Reason::Noted => queue.schedule(target, Duration::ZERO),
                    Reason::Stalled(pause) => queue.schedule(target, pause),
                },
                target = queue.next(), if running.len() < MOST_AT_ONCE => {
                    if let Some(at) = changes.remove(&target) {
                        self.recorder.lock().notice_change(&target, at);
                    }
                    running.push(async move { (self.look_at(&target).await, target) });
                }
                Some((again, target)) = running.next() => queue.finish(target, again),
            }
        }
    }

    /// Returns when to look again, if nothing else moves. Each of its three chores may stall without the others.
    async fn look_at(&self, target: &Target) -> Option<Duration> {
        let (cluster, pods, mut waits) = (&self.cluster, self.pods.read().clone(), Vec::new());
        if cluster.settings.kinds.contains(&target.kind) {
            let chore = self.chore(Work::Recording, target);
            match cluster
                .attempt(&chore, self.reconcile(target, pods.as_deref()))
                .await
            {
                Ok(due) => waits.extend(due.map(|at| {
                    Timestamp::now()
                        .duration_until(at)
                        .max(SignedDuration::ZERO)
                        .unsigned_abs()
                })),
                Err(stalled) => waits.push(stalled.ask_again),
            }
        }
        let ((notes, expiries), mut done) = (cluster.notes.ready(target), Vec::new());
        if !notes.is_empty() {
            // The times tell one set of notes from another.
            let chore = self.chore(Work::Notes, target).given(expiries);
            let written = cluster
                .attempt(&chore, self.write_notes(target, notes, &mut done))
                .await;
            waits.extend(written.err().map(|stalled| stalled.ask_again));
        }
        waits.extend(cluster.notes.finish(target, &done));
        if pods.is_some() {
            let marked = cluster
                .attempt(&self.chore(Work::Annotation, target), self.mark(target))
                .await;
            waits.extend(marked.err().map(|stalled| stalled.ask_again));
        }
        waits.into_iter().min()
    }

    fn chore(&self, work: Work, target: &Target) -> Chore {
        Chore::in_world(work, &self.cluster.world.read(), target)
    }

    async fn lead(&self, mut leadership: watch::Receiver<bool>) {
        while leadership.wait_for(|leads| *leads).await.is_ok() {
            tracing::info!("this replica now records");
            let (pods, (listed, loaded)) = (Arc::new(Pods::default()), oneshot::channel());
            let take_over = async {
                let _ = loaded.await;
                *self.pods.write() = Some(pods.clone());
                self.cluster.metrics.leader.set(1);
                self.enqueue_all();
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
    fn enqueue_all(&self) {
        let world = self.cluster.world.read();
        let inventory = &world.inventory;
        let live = inventory
            .namespaces()
            .flat_map(|namespace| inventory.workloads(namespace))
            .map(|it| it.target());
        let pending = world
            .history
            .records()
            .filter(|it| it.result() == OutcomeResult::Pending)
            .map(|it| it.target());
        for target in live.chain(pending) {
            self.cluster.enqueue(target);
        }
    }
}
