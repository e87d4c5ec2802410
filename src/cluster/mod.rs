//! What the operator knows of the cluster, and how it writes to it.
//!
//! ```text
//! API server --watch--> World (objects, records) --read--> gate, controller
//!      ^                  ^ at once                              |
//!      +------------------+-------------- commit ----------------+
//! ```

mod attempt;
pub mod certificates;
pub mod chore;
mod config_maps;
mod copies;
pub mod events;
#[cfg(test)]
pub mod fake;
mod field_managers;
pub mod inbox;
mod issuer;
pub mod kinds;
pub mod lease;
pub mod logs;
pub mod metrics;
mod mirror;
mod notes;
pub mod pods;
pub mod records;
mod refusals;
mod rescue;
pub mod restore;
mod revisions;
mod samples;
pub mod stalls;
mod tasks;
pub mod watch;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio::sync::mpsc;

use crate::{
    Map,
    api::{Kind, Target, Text},
    history::{Mode, World},
    objects::{WorkloadKind, workload},
    recorder::{Note, REPLACEMENT_TIME},
};

pub struct Cluster {
    pub client: kube::Client,
    pub world: RwLock<World>,
    pub metrics: metrics::Metrics,
    pub settings: Settings,
    /// The workloads that went in the last minute.
    deleted: Mutex<Map<Target, Timestamp>>,
    /// To the controller.
    requests: mpsc::UnboundedSender<Request>,
    pub notes: notes::Notes,
    pub tasks: tasks::Tasks,
    rescue: rescue::Rescue,
    stalls: Mutex<stalls::Stalls>,
    /// The kept copies of ConfigMaps.
    copies: Mutex<std::collections::BTreeMap<Target, copies::Kept>>,
    /// Held from sending a notice until its record says so. A replica does not stop in between.
    pub sending: tokio::sync::Mutex<()>,
    /// Woken whenever a record is stored.
    pub recorded: tokio::sync::Notify,
    /// When this replica's hold on the lease runs out, by its own clock.
    lease_ends: Mutex<Option<Instant>>,
    /// The records are at their cap, and none may be pruned.
    is_full: AtomicBool,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The operator's own namespace.
    pub home: Text,
    pub name: Option<Text>,
    pub default_mode: Mode,
    /// Neither judged nor recorded, as well as `kube-system` and the operator's own.
    pub excluded: Vec<Text>,
    /// A line for every denial, such as a channel or a link.
    pub help: Option<Text>,
    /// The kinds of workload in use.
    pub kinds: Vec<Kind>,
}

impl Settings {
    pub fn workload_kinds(&self) -> impl Iterator<Item = &'static WorkloadKind> {
        workload::KINDS
            .into_iter()
            .filter(|shape| self.kinds.contains(&shape.kind))
    }
}

/// A request to look at a workload.
#[derive(Debug)]
pub struct Request {
    pub target: Target,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug)]
pub enum Reason {
    /// Its settings may have changed, at this time.
    Changed(Timestamp),
    /// Its pods, its status or its records did.
    Moved,
    /// The gate has left a note.
    Noted,
    /// A write for it has failed, and is to be asked about again after this long.
    Stalled(Duration),
}

impl Cluster {
    pub fn new(
        client: kube::Client,
        world: World,
        settings: Settings,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<Request>) {
        let (requests, received) = mpsc::unbounded_channel();
        let (world, metrics) = (RwLock::new(world), metrics::Metrics::new());
        let (deleted, notes, tasks, lease_ends, is_full) = Default::default();
        let (copies, sending, recorded) = Default::default();
        let this = Self {
            client,
            world,
            metrics,
            settings,
            deleted,
            requests,
            notes,
            tasks,
            rescue: rescue::Rescue::default(),
            stalls: Mutex::default(),
            copies,
            sending,
            recorded,
            lease_ends,
            is_full,
        };
        (Arc::new(this), received)
    }

    pub fn enqueue(&self, target: Target) {
        self.request(target, Reason::Moved);
    }

    fn request(&self, target: Target, reason: Reason) {
        if !self.is_excluded(&target.namespace) {
            // The controller is gone only when the process is ending.
            let _ = self.requests.send(Request { target, reason });
        }
    }

    pub fn leave_note(&self, target: &Target, note: Note) {
        // The note on a change can only wait for its record, whose arrival brings a look.
        let reason = if matches!(note, Note::Changed { .. }) {
            Reason::Moved
        } else {
            Reason::Noted
        };
        if self.notes.add(target.clone(), note) {
            self.request(target.clone(), reason);
        } else {
            self.metrics.dropped_writes.inc();
        }
    }

    /// When the workload was deleted, if that was within the last minute.
    pub fn deleted_at(&self, target: &Target) -> Option<Timestamp> {
        self.deleted
            .lock()
            .get(target)
            .copied()
            .filter(|at| Timestamp::now().duration_since(*at) <= REPLACEMENT_TIME)
    }

    pub fn is_leading(&self) -> bool {
        self.lease_ends
            .lock()
            .is_some_and(|end| Instant::now() < end)
    }

    pub fn is_full(&self) -> bool {
        self.is_full.load(Ordering::Relaxed)
    }

    /// Returns whether it was full before.
    pub fn set_full(&self, is_full: bool) -> bool {
        self.metrics.records_full.set(is_full.into());
        self.is_full.swap(is_full, Ordering::Relaxed)
    }

    pub fn is_excluded(&self, namespace: &str) -> bool {
        namespace == "kube-system"
            || namespace == self.settings.home
            || self.settings.excluded.iter().any(|it| it == namespace)
    }

    pub fn mode(&self, world: &World, namespace: &str) -> Mode {
        match world
            .history
            .scopes()
            .get(namespace)
            .and_then(|scope| scope.mode.as_ref())
        {
            _ if self.is_excluded(namespace) => Mode::Off,
            // Whoever mistypes the label was not asking for denials.
            Some(label) => label.parse().unwrap_or(Mode::Warn),
            None => self.settings.default_mode,
        }
    }
}
