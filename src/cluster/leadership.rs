//! Whether this replica is the one that records.

use std::{sync::Arc, time::Instant};

use parking_lot::Mutex;

/// When this replica's hold on the lease runs out, by its own clock.
#[derive(Clone, Debug, Default)]
pub struct Leadership(Arc<Mutex<Option<Instant>>>);

impl Leadership {
    pub fn is_held(&self) -> bool {
        self.0.lock().is_some_and(|end| Instant::now() < end)
    }

    pub fn hold_until(&self, end: Instant) {
        *self.0.lock() = Some(end);
    }

    pub fn give_up(&self) {
        *self.0.lock() = None;
    }
}
