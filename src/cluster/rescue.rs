//! A namespace takes its records with it. The failures that protect others are copied to Precedent's own first.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{
    chore::{Chore, Work},
    chores::Chores,
    records::{Records, Sender},
};
use crate::{
    Map,
    api::{Record, Text},
    history::Write,
};

/// Every replica rescues, since there are only seconds. A copy's name follows from its original, so one copy is made.
#[derive(Debug, Default)]
pub struct Rescue {
    /// The copies that have yet to be written, by name.
    waiting: Mutex<Map<Text, Arc<Record>>>,
    woken: Notify,
}

impl Rescue {
    pub fn add(&self, copies: impl IntoIterator<Item = Record>) {
        let mut waiting = self.waiting.lock();
        for copy in copies {
            waiting.insert(copy.name.clone(), Arc::new(copy));
        }
        self.woken.notify_one();
    }

    /// Runs for ever.
    pub async fn run(self: Arc<Self>, records: Records, chores: Arc<Chores>) {
        loop {
            match self.write_waiting(&records, &chores).await {
                Some(pause) => _ = tokio::time::timeout(pause, self.woken.notified()).await,
                None => self.woken.notified().await,
            }
        }
    }

    /// Returns when to try again, if any write stalled.
    async fn write_waiting(&self, records: &Records, chores: &Chores) -> Option<Duration> {
        let copies = self.waiting.lock().clone();
        let mut pauses = Vec::new();
        for (name, copy) in copies {
            let chore = Chore::on_record(Work::Rescue, &copy);
            let writes = [Write {
                old: None,
                new: copy,
            }];
            match chores
                .attempt(&chore, records.commit(&writes, Sender::AnyReplica))
                .await
            {
                Ok(()) => _ = self.waiting.lock().remove(&name),
                Err(stalled) => pauses.push(stalled.ask_again),
            }
        }
        pauses.into_iter().min()
    }
}
