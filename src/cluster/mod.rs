//! What the operator knows of the cluster, and how it writes to it.
//!
//! ```text
//! API server --watch--> World (objects, records) --read--> gate, controller
//!      ^                  ^ at once                              |
//!      +------------------+-------------- commit ----------------+
//! ```

pub mod certificates;
mod config_maps;
pub mod events;
mod issuer;
pub mod kinds;
pub mod lease;
pub mod metrics;
mod mirror;
pub mod pods;
pub mod records;
pub mod watch;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{broadcast, mpsc};

use crate::{
    api::{Target, Text},
    change::{ConfigMap, Map},
    history::Mode,
    replay::World,
};

/// `kubectl replace --force` deletes, and then creates.
pub const REPLACEMENT_TIME: SignedDuration = SignedDuration::from_mins(1);

pub struct Cluster {
    pub client: kube::Client,
    pub world: RwLock<World>,
    pub metrics: metrics::Metrics,
    pub settings: Settings,
    /// The Deployments that went in the last minute.
    deleted: Mutex<Map<Target, Timestamp>>,
    /// To the controller.
    stirred: mpsc::UnboundedSender<Stir>,
    /// Each ConfigMap as it is stored, for those who wait to see an admitted edit arrive.
    pub stored: broadcast::Sender<Arc<ConfigMap>>,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The operator's own namespace.
    pub home: Text,
    pub name: Option<Text>,
    pub default_mode: Mode,
    /// Neither judged nor recorded, as well as `kube-system` and the operator's own.
    pub excluded: Vec<Text>,
}

/// Something about a workload moved.
#[derive(Debug)]
pub struct Stir {
    pub target: Target,
    /// When its settings may have changed, if they may have.
    pub changed_at: Option<Timestamp>,
}

impl Cluster {
    pub fn new(client: kube::Client, world: World, settings: Settings) -> (Arc<Self>, mpsc::UnboundedReceiver<Stir>) {
        let (stirred, stirs) = mpsc::unbounded_channel();
        let (world, stored) = (RwLock::new(world), broadcast::Sender::new(64));
        (
            Arc::new(Self {
                client,
                world,
                metrics: metrics::Metrics::new(),
                settings,
                deleted: Mutex::default(),
                stirred,
                stored,
            }),
            stirs,
        )
    }

    pub fn stir(&self, target: Target, changed_at: Option<Timestamp>) {
        if !self.is_excluded(&target.namespace) {
            // The controller is gone only when the process is ending.
            let _ = self.stirred.send(Stir { target, changed_at });
        }
    }

    pub fn was_just_deleted(&self, target: &Target, now: Timestamp) -> bool {
        self.deleted.lock().get(target).is_some_and(|at| now.duration_since(*at) <= REPLACEMENT_TIME)
    }

    pub fn is_excluded(&self, namespace: &str) -> bool {
        namespace == "kube-system"
            || namespace == self.settings.home
            || self.settings.excluded.iter().any(|it| it == namespace)
    }

    pub fn mode(&self, world: &World, namespace: &str) -> Mode {
        match world.history.scopes().get(namespace).and_then(|scope| scope.mode.as_ref()) {
            _ if self.is_excluded(namespace) => Mode::Off,
            // Whoever mistypes the label was not asking for denials.
            Some(label) => label.parse().unwrap_or(Mode::Warn),
            None => self.settings.default_mode,
        }
    }
}
