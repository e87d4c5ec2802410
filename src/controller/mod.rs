//! The loop that feeds the recorder, and carries out its steps.
//!
//! Every replica keeps the last recorded state of each workload, so that a new leader can tell what changed while
//! there was none. Only the leader watches pods and records rollouts.

pub mod alerts;
mod commit;
pub mod fleet;
mod log_reader;
mod look;
mod marks;
mod notes;
pub mod notices;
mod queue;
mod reconcile;
mod retention;
mod rollback;
pub mod signals;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{mpsc, watch};

use self::{
    log_reader::LogReader,
    queue::{Queue, time_until},
};
use crate::{
    Map,
    api::{OutcomeResult, Target, Text},
    cluster::{
        Cluster,
        chore::{Chore, Work},
        latch::Latch,
        pods::Pods,
        requests::{Reason, Request},
    },
    history::Retention,
    outcome::Timing,
    recorder::Recorder,
};

const MOST_AT_ONCE: usize = 16;
/// A release's ConfigMap and workload arrive moments apart, and are one change.
const SETTLING: Duration = Duration::from_millis(750);

#[derive(Clone, Copy, Debug)]
pub struct Config {
    pub timing: Timing,
    pub retention: Retention,
    pub annotates: bool,
    pub reads_logs: bool,
    pub rolls_back: bool,
}

pub struct Controller {
    cluster: Cluster,
    config: Config,
    /// Present only while this replica leads and has listed the pods.
    pods: RwLock<Option<Arc<Pods>>>,
    recorder: Mutex<Recorder>,
    signals: Option<Arc<signals::Signals>>,
    logs: Arc<LogReader>,
    /// For each object with a recent risky change, the record whose Event has been written.
    announced: Mutex<Map<Target, Text>>,
}

impl Controller {
    pub fn new(
        cluster: Cluster,
        config: Config,
        signals: Option<Arc<signals::Signals>>,
        started: Timestamp,
    ) -> Self {
        let mut recorder = Recorder::new(config.timing, started);
        recorder.may_roll_back = config.rolls_back;
        recorder.has_metrics = signals.is_some();
        recorder.reads_logs = config.reads_logs;
        let recorder = Mutex::new(recorder);
        Self {
            logs: LogReader::new(cluster.clone()),
            cluster,
            config,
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
        let pods = self.pods.read().clone();
        let chore = Chore::in_world(Work::Recording, &self.cluster.cache.world(), target);
        let waits = [
            self.attempt_recording(&chore, target, pods.as_deref())
                .await,
            self.attempt_notes(chore.with_work(Work::Notes), target)
                .await,
            match pods {
                Some(_) => {
                    self.attempt_marks(&chore.with_work(Work::Annotation), target)
                        .await
                }
                None => None,
            },
        ];
        waits.into_iter().flatten().min()
    }

    async fn attempt_recording(
        &self,
        chore: &Chore,
        target: &Target,
        pods: Option<&Pods>,
    ) -> Option<Duration> {
        let Cluster {
            chores,
            installation,
            ..
        } = &self.cluster;
        let looked = if installation.kinds.contains(&target.kind) {
            chores.attempt(chore, self.reconcile(target, pods)).await
        } else if !target.kind.is_workload() && pods.is_some() {
            chores.attempt(chore, self.reconcile_object(target)).await
        } else {
            return None;
        };
        match looked {
            Ok(due) => due.map(time_until),
            Err(stalled) => Some(stalled.ask_again),
        }
    }

    async fn attempt_notes(&self, chore: Chore, target: &Target) -> Option<Duration> {
        let (notes, expiries) = self.cluster.notes.ready(target);
        let mut done = Vec::new();
        let mut waits = Vec::new();
        if !notes.is_empty() {
            // The times tell one set of notes from another.
            let chore = chore.given(expiries);
            let write = self.write_notes(target, notes, &mut done);
            if let Err(stalled) = self.cluster.chores.attempt(&chore, write).await {
                waits.push(stalled.ask_again);
            }
        }
        waits.extend(self.cluster.notes.finish(target, &done));
        waits.into_iter().min()
    }

    async fn attempt_marks(&self, chore: &Chore, target: &Target) -> Option<Duration> {
        let marked = self.cluster.chores.attempt(chore, self.mark(target)).await;
        marked.err().map(|stalled| stalled.ask_again)
    }

    /// Watches the pods whenever this replica holds the lease.
    async fn lead(&self, mut leadership: watch::Receiver<bool>) {
        while leadership.wait_for(|leads| *leads).await.is_ok() {
            tracing::info!("this replica now records");
            let pods = Arc::new(Pods::default());
            let listed = Latch::default();
            let term = async {
                listed.opened().await;
                *self.pods.write() = Some(pods.clone());
                self.cluster.metrics.leader.set(1);
                self.enqueue_all();
                let _ = leadership.wait_for(|leads| !leads).await;
            };
            tokio::select! {
                () = pods.watch(&self.cluster, &listed) => {}
                () = term => {}
            }
            *self.pods.write() = None;
            self.cluster.metrics.leader.set(0);
            tracing::info!("this replica no longer records");
        }
    }

    /// Asks for a look at every workload, and at each other object whose records the last leader may have left unfinished.
    fn enqueue_all(&self) {
        let world = self.cluster.cache.world();
        for namespace in world.inventory.namespaces() {
            for workload in world.inventory.workloads(namespace) {
                self.cluster.requests.enqueue(workload.target());
            }
        }
        for record in world.history.records() {
            if record.result() == OutcomeResult::Pending {
                self.cluster.requests.enqueue(record.target());
            }
            for cause in record.possible_causes() {
                self.cluster.requests.enqueue(cause.target.clone());
            }
        }
        drop(world);
        for object in self.cluster.edits.objects() {
            self.cluster.requests.enqueue(object);
        }
    }
}
