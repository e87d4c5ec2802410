//! Keeps the number of records within its caps.

use std::time::Duration;

use jiff::Timestamp;

use super::Controller;
use crate::{
    api::{Kind, Target},
    cluster::chore::{Chore, Work},
    history::{Surplus, World},
};

const PERIOD: Duration = Duration::from_secs(10);

impl Controller {
    pub(super) async fn enforce_retention(&self) {
        loop {
            self.prune().await;
            self.cluster.count_stalls();
            tokio::time::sleep(PERIOD).await;
        }
    }

    pub(super) async fn prune(&self) {
        let cluster = &self.cluster;
        let (count, surplus) = self.surplus();
        cluster
            .metrics
            .records
            .set(count.try_into().unwrap_or(i64::MAX));
        if !cluster.set_full(surplus.is_full) && surplus.is_full {
            tracing::error!(
                count,
                "the records are at their cap and none may be pruned; raise retention.perCluster"
            );
        }
        for record in surplus.records.iter().take_while(|_| cluster.is_leading()) {
            let delete = async { Ok(cluster.delete(record).await?) };
            let _ = cluster
                .attempt(&Chore::on_record(Work::Pruning, record), delete)
                .await;
        }
        if self.settings.rolls_back {
            cluster.prune_copies().await;
        }
    }

    /// How many records there are, and those to prune. A workload that is set aside keeps all of its own.
    fn surplus(&self) -> (usize, Surplus) {
        let (world, retention, now) = (
            self.cluster.world.read(),
            self.settings.retention,
            Timestamp::now(),
        );
        let World { history, inventory } = &*world;
        let exists = |target: &Target| match target.kind {
            Kind::ConfigMap => inventory.has_config_map(target),
            kind if !self.cluster.settings.kinds.contains(&kind) => true,
            _ => inventory.workload(target).is_some(),
        };
        let spares = history.prunable(retention).filter_map(|target| {
            let chore = Chore::in_world(Work::Retention, &world, target);
            self.cluster
                .contain(&chore, || history.spare(target, retention, now, exists))
                .ok()
        });
        (history.len(), history.surplus_among(spares, retention))
    }
}
