//! What happened while nobody was recording. ReplicaSets tell part of it, and the rest is not guessed.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Controller, Workload, snapshot::Snapshot};
use crate::{
    api::{Outcome, Record},
    change::{ConfigMap, Deployment},
    cluster::{
        kinds::{self, ReplicaSet},
        pods::{Pods, Revision},
        records::draft,
    },
    history::GOOD_STATES,
    outcome::Health,
};

impl Controller {
    pub(super) async fn catch_up(
        &self,
        now: &Snapshot,
        workload: &Workload,
        latest: Option<&Record>,
        pods: &Pods,
    ) -> kube::Result<()> {
        let meta = &now.deployment.meta;
        // At the cap, the workloads that have records keep theirs up to date, and no other gets any.
        if latest.is_none() && self.cluster.metrics.records_full.get() > 0 {
            return Ok(());
        }
        let revisions = pods.revisions(&now.deployment.target());
        let since = latest.map_or(self.started, |latest| latest.spec.changed_at).as_second();
        let is_new =
            meta.creation_timestamp.is_some_and(|created| created.as_second() >= since + i64::from(latest.is_some()));
        let state = now.state();
        let is_open = latest.is_some_and(|it| {
            !matches!(it.result(), crate::api::OutcomeResult::Superseded | crate::api::OutcomeResult::RolledBack)
        });
        let recorded = latest.and_then(Record::rollout);
        let is_unchanged = is_open && recorded.is_some_and(|it| it.after.settings == state.digest());
        let unseen =
            |revision: &&Revision| recorded.and_then(|it| it.revision).is_some_and(|seen| revision.number > seen);
        let missed: Vec<_> = revisions.iter().filter(|it| Some(it.number) < meta.revision()).filter(unseen).collect();
        if is_unchanged && (missed.is_empty() || is_new) {
            return Ok(());
        }
        let known = workload
            .snapshot
            .clone()
            .filter(|it| recorded.is_some_and(|recorded| recorded.after.settings == it.state().digest()));
        // Nothing is known of how the missed changes ran, so none is blamed for a later one's failure.
        let step = |changed_at| Workload {
            changed_at: Some(changed_at),
            has_run: true,
            health: Health::Unproven,
            ..Workload::default()
        };
        let began = workload
            .changed_at
            .or_else(|| first_pod_since(&revisions, meta.revision(), since))
            .unwrap_or_else(Timestamp::now);
        if is_new && (known.is_none() || !is_open) && revisions.len() <= 1 {
            return self.record(&now.transition_from(None), meta, &mut step(began)).await;
        }

        let mut earlier = Vec::new();
        for revision in revisions.iter().rev().take(GOOD_STATES + 1).filter(|_| known.is_none() || !missed.is_empty()) {
            earlier.extend(self.snapshot_of(revision, now).await?.map(|snapshot| (revision.number, snapshot)));
        }
        let in_replica_set = || {
            earlier
                .iter()
                .map(|(_, it)| it)
                .find(|it| recorded.is_some_and(|recorded| recorded.after.settings == it.state().digest()))
        };
        let Some(mut before) = known.or_else(|| in_replica_set().cloned()) else {
            let is_old = |number: u32| latest.is_none() && Some(number) < meta.revision();
            let good = earlier
                .iter()
                .filter(|(number, _)| is_old(*number))
                .map(|(_, it)| it.state().fingerprint.clone())
                .collect();
            return self.record_found(now, good).await;
        };
        for (_, next) in earlier.iter().rev().filter(|(number, _)| missed.iter().any(|it| it.number == *number)) {
            let made =
                next.deployment.meta.creation_timestamp.filter(|made| made.as_second() >= since).unwrap_or(began);
            let transition = next.transition_from(Some(&before));
            if !transition.changes.is_empty() {
                self.record(&transition, &next.deployment.meta, &mut step(made)).await?;
                before = next.clone();
            }
        }
        let transition = now.transition_from(Some(&before));
        match (transition.changes.is_empty(), is_open) {
            (true, true) => Ok(()),
            (true, false) => self.record_found(now, Vec::new()).await,
            (false, _) => self.record(&transition, meta, &mut step(began)).await,
        }
    }

    async fn record_found(&self, now: &Snapshot, good: Vec<crate::api::Fingerprint>) -> kube::Result<()> {
        let transition = now.transition_from(None);
        let found = |history: &mut crate::history::History| {
            history.found(&transition, good, Outcome::default(), Timestamp::now())
        };
        let (writes, _) = draft(&self.cluster.world.read().history, &transition.target, found);
        self.cluster.commit(writes).await
    }

    /// A ReplicaSet's template, with its ConfigMaps as they are now.
    async fn snapshot_of(&self, revision: &Revision, now: &Snapshot) -> kube::Result<Option<Snapshot>> {
        let (client, namespace) = (&self.cluster.client, &now.deployment.meta.namespace);
        let Some(ReplicaSet(set)) = kinds::get(client, namespace, &revision.replica_set).await? else {
            return Ok(None);
        };
        let template = Arc::unwrap_or_clone(set.template).with_strategy_of(&now.deployment.template);
        let mut config_maps = now.config_maps.clone();
        for name in template.config_maps().into_iter().filter(|name| !now.deployment.template.refers_to(name)) {
            config_maps.extend(kinds::get::<ConfigMap>(client, namespace, name).await?.map(Arc::new));
        }
        let mut deployment = Deployment { template: Arc::new(template), ..Deployment::clone(&now.deployment) };
        (deployment.meta.annotations, deployment.meta.creation_timestamp) =
            (set.meta.annotations, set.meta.creation_timestamp);
        Ok(Some(Snapshot { deployment: Arc::new(deployment), config_maps }))
    }
}

/// When the current revision's first pod was made, if all of them came after the second `since`.
fn first_pod_since(revisions: &[Revision], current: Option<u32>, since: i64) -> Option<Timestamp> {
    let current = revisions.iter().find(|revision| Some(revision.number) == current)?;
    current.pods.iter().map(|pod| pod.created()).min().filter(|first| first.as_second() >= since)
}
