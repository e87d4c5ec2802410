//! Keeps the number of records within its caps.

use std::time::Duration;

use jiff::Timestamp;

use super::Controller;
use crate::{
    api::{Kind, Target},
    replay::World,
};

const PERIOD: Duration = Duration::from_secs(10);

impl Controller {
    pub(super) async fn enforce_retention(&self) {
        let metrics = &self.cluster.metrics;
        loop {
            let (count, surplus) = {
                let World { history, inventory } = &*self.cluster.world.read();
                // A ConfigMap that nothing reads is not in the inventory, though it may exist.
                let exists = |it: &Target| {
                    it.kind != Kind::Deployment || inventory.deployment(&it.namespace, &it.name).is_some()
                };
                (history.len(), history.surplus(self.settings.retention, Timestamp::now(), exists))
            };
            metrics.records.set(count.try_into().unwrap_or(i64::MAX));
            if metrics.records_full.set(surplus.is_full.into()) == 0 && surplus.is_full {
                tracing::error!(
                    count,
                    "the records are at their cap and none may be pruned; raise retention.perCluster"
                );
            }
            let leads = self.pods.read().is_some();
            for record in surplus.records.iter().filter(|_| leads) {
                if let Err(error) = self.cluster.delete(record).await {
                    tracing::warn!(record = %record.id(), %error, "could not prune a record");
                    break;
                }
            }
            tokio::time::sleep(PERIOD).await;
        }
    }
}
