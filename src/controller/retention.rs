//! Keeps the number of records within its caps.

use std::time::Duration;

use jiff::Timestamp;

use super::Controller;
use crate::{
    api::{Kind, Target},
    cluster::{
        Cluster,
        chore::{Chore, Work},
    },
    history::{Surplus, World},
};

const PERIOD: Duration = Duration::from_secs(10);

impl Controller {
    pub(super) async fn enforce_retention(&self) {
        loop {
            self.prune().await;
            self.cluster.chores.count_stalls();
            self.cluster.edits.forget_old(Timestamp::now());
            tokio::time::sleep(PERIOD).await;
        }
    }

    pub(super) async fn prune(&self) {
        let Cluster {
            cache,
            chores,
            copies,
            leadership,
            records,
            ..
        } = &self.cluster;
        let (count, surplus) = self.surplus();
        self.report_fullness(count, surplus.is_full);
        for record in &surplus.records {
            if !leadership.is_held() {
                break;
            }
            let chore = Chore::on_record(Work::Pruning, record);
            // The next round of pruning asks again.
            let _ = chores.attempt(&chore, records.delete(record)).await;
        }
        if self.config.rolls_back {
            copies.prune(cache, leadership).await;
        }
    }

    fn report_fullness(&self, count: usize, is_full: bool) {
        let Cluster { cache, metrics, .. } = &self.cluster;
        if is_full && !cache.is_full() {
            tracing::error!(
                count,
                "the records are at their cap and none may be pruned; raise retention.perCluster"
            );
        }
        cache.set_full(is_full);
        metrics.records_full.set(is_full.into());
        metrics.records.set(count.try_into().unwrap_or(i64::MAX));
    }

    /// How many records there are, and those to prune. A workload that is set aside keeps all of its own.
    fn surplus(&self) -> (usize, Surplus) {
        let world = self.cluster.cache.world();
        let World { history, inventory } = &*world;
        let retention = self.config.retention;
        let now = Timestamp::now();
        let exists = |target: &Target| match target.kind {
            Kind::ConfigMap => inventory.has_config_map(target),
            kind if inventory.other_kinds.contains(&kind) => inventory.other(target).is_some(),
            // Nothing says whether an object is gone if its kind is not watched.
            kind if !self.cluster.installation.kinds.contains(&kind) => true,
            kind if !inventory.listed.contains(kind.name()) => true,
            _ => inventory.workload(target).is_some(),
        };
        let spares = history.prunable(retention).filter_map(|target| {
            let chore = Chore::in_world(Work::Retention, &world, target);
            let choose = || history.spare(target, retention, now, exists);
            self.cluster.chores.contain(&chore, choose).ok()
        });
        (history.len(), history.surplus_among(spares, retention))
    }
}
