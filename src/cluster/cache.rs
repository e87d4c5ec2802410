//! The cluster's objects and records, in memory. The gate and the controller read them here.

use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use tokio::sync::Notify;

use super::requests::Requests;
use crate::{
    Map,
    api::{Record, Target},
    history::World,
    recorder::REPLACEMENT_TIME,
};

/// How an object reached the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arrival {
    /// In a list, which is the truth whatever was known before, but does not say when anything changed.
    Listed,
    /// As a change that has just been made.
    Changed,
}

pub struct Cache {
    world: RwLock<World>,
    /// When each workload went, of those that were deleted in the last minute.
    deleted: Mutex<Map<Target, Timestamp>>,
    is_full: AtomicBool,
    record_stored: Notify,
    requests: Requests,
}

impl Cache {
    pub(super) fn new(world: World, requests: Requests) -> Self {
        Self {
            world: RwLock::new(world),
            deleted: Mutex::default(),
            is_full: AtomicBool::new(false),
            record_stored: Notify::new(),
            requests,
        }
    }

    pub fn world(&self) -> RwLockReadGuard<'_, World> {
        self.world.read()
    }

    pub(super) fn world_mut(&self) -> RwLockWriteGuard<'_, World> {
        self.world.write()
    }

    /// When the workload was deleted, if that was within the last minute.
    pub fn deleted_at(&self, workload: &Target) -> Option<Timestamp> {
        let at = *self.deleted.lock().get(workload)?;
        (Timestamp::now().duration_since(at) <= REPLACEMENT_TIME).then_some(at)
    }

    pub(super) fn note_deletion(&self, workload: Target) {
        let now = Timestamp::now();
        let mut deleted = self.deleted.lock();
        deleted.retain(|_, at| now.duration_since(*at) <= REPLACEMENT_TIME);
        deleted.insert(workload, now);
    }

    /// Whether the records are at their cap, with none that may be pruned.
    pub fn is_full(&self) -> bool {
        self.is_full.load(Ordering::Relaxed)
    }

    pub fn set_full(&self, is_full: bool) {
        self.is_full.store(is_full, Ordering::Relaxed);
    }

    /// Waits until a record has been stored since the last wait. Only one task may wait here.
    pub async fn record_stored(&self) {
        self.record_stored.notified().await;
    }

    /// Stores a record, unless it is out of date. A watch may deliver an older version after our own write of a newer.
    pub(super) fn store_record(&self, record: Record, arrival: Arrival) {
        let mut world = self.world.write();
        let known = world.history.get(&record.namespace, &record.name);
        if let Some(known) = known.and_then(|known| resource_version(known))
            && let Some(new) = resource_version(&record)
            && (new == known || (new < known && arrival == Arrival::Changed))
        {
            return;
        }
        if arrival == Arrival::Changed {
            self.requests.enqueue(record.target());
        }
        world.history.insert(record);
        self.record_stored.notify_one();
    }
}

fn resource_version(record: &Record) -> Option<u64> {
    record.version.as_ref()?.parse().ok()
}
