//! A namespace takes its records with it. The failures that protect others are copied to Precedent's own first.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{
    Cluster,
    chore::{Chore, Work},
    records::Sender,
};
use crate::{
    Map,
    api::{Record, Text},
    history::Write,
};

#[derive(Debug, Default)]
pub struct Rescue {
    /// By name.
    waiting: Mutex<Map<Text, Arc<Record>>>,
    woken: Notify,
}

impl Cluster {
    /// Every replica does this, since there are only seconds. A copy's name follows from its original, so one is made.
    pub(super) fn rescue_from(&self, namespace: &Text) {
        let copies = self
            .world
            .read()
            .history
            .outliving(namespace, jiff::Timestamp::now());
        self.rescue.waiting.lock().extend(
            copies
                .into_iter()
                .map(|copy| (copy.name.clone(), Arc::new(copy))),
        );
        self.rescue.woken.notify_one();
    }

    pub(super) async fn write_rescued(self: Arc<Self>) {
        loop {
            let (copies, mut pauses) = (self.rescue.waiting.lock().clone(), Vec::new());
            for (name, copy) in copies {
                let (chore, write) = (
                    Chore::on_record(Work::Rescue, &copy),
                    [Write {
                        old: None,
                        new: copy,
                    }],
                );
                match self
                    .attempt(&chore, self.commit(&write, Sender::AnyReplica))
                    .await
                {
                    Ok(()) => drop(self.rescue.waiting.lock().remove(&name)),
                    Err(stalled) => pauses.push(stalled.ask_again),
                }
            }
            match pauses.into_iter().min() {
                Some(pause) => _ = tokio::time::timeout(pause, self.rescue.woken.notified()).await,
                None => self.rescue.woken.notified().await,
            }
        }
    }
}
