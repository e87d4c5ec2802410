//! Carries out a rollback that the recorder has decided on.

use jiff::Timestamp;

use super::Controller;
use crate::{
    api::{Record, RollbackPhase},
    change::Snapshot,
    cluster::{
        records::{Sender, WriteError},
        restore::{
            RestoreError, Run, {self},
        },
    },
    objects::workload::Version,
    recorder::{Input, Undo},
    rollback::{Asker, RollbackPlan},
};

/// The same at every try, so that a rollback which another leader finishes restarts the pods once.
fn restart_stamp(failure: &Record) -> Timestamp {
    failure.spec.outcome.at.unwrap_or(failure.spec.changed_at)
}

impl Controller {
    pub(super) async fn roll_back(
        &self,
        now: &Snapshot,
        versions: &[Version],
        undo: &Undo,
    ) -> Result<(), WriteError> {
        let (target, failure) = (now.workload.target(), &undo.failure);
        let plan = self.plan(now, versions, undo).await?;
        let step = {
            let (mut recorder, world) = (self.recorder.lock(), self.cluster.world.read());
            let seen = Input::Planned(undo, &plan, self.cluster.mode(&world, &target.namespace));
            let step = recorder.step(&world, &target, seen, Timestamp::now());
            if step.starts_rollback {
                recorder.count_rollback(failure, Timestamp::now());
            }
            step
        };
        self.commit(&target, &step.writes, Some(&now.workload))
            .await?;
        if !step.starts_rollback {
            return Ok(());
        }
        let refusal = match self.send(&plan, failure).await {
            Ok(true) => None,
            Ok(false) => return Err(WriteError::NotLeading),
            Err(error) => Some(error.into_refusal()?),
        };
        self.cluster
            .metrics
            .rollbacks
            .inc_by(refusal.is_none().into());
        let step = self.step(
            &target,
            Input::RolledBack(&failure.name, refusal.as_deref()),
        );
        self.commit(&target, &step.writes, Some(&now.workload))
            .await
    }

    /// Makes the plan with no lock held, and tries its writes as a dry run.
    async fn plan(
        &self,
        now: &Snapshot,
        versions: &[Version],
        undo: &Undo,
    ) -> Result<RollbackPlan, WriteError> {
        let client = &self.cluster.client;
        // The recorder's snapshot keeps a ConfigMap that has been deleted, and new pods would not find it.
        let live = Snapshot::take(
            &self.cluster.world.read().inventory,
            now.workload.clone(),
            None,
        );
        let sources = restore::sources(client, &live, versions, &undo.good.record).await?;
        let mut plan = RollbackPlan::new(&live, &undo.good, &sources, Asker::Operator);
        if plan.is_whole() {
            plan.leave_out_refused(
                restore::rehearse(client, &plan, restart_stamp(&undo.failure)).await?,
            );
        }
        Ok(plan)
    }

    /// Returns whether this replica led throughout.
    async fn send(&self, plan: &RollbackPlan, failure: &Record) -> Result<bool, RestoreError> {
        let (client, workload) = (&self.cluster.client, &plan.live.workload);
        restore::mark(client, workload, &failure.name).await?;
        for write in plan
            .config_maps
            .iter()
            .take_while(|_| self.cluster.is_leading())
        {
            restore::restore_config_map(client, &workload.target(), write, Run::Real).await?;
        }
        if !self.cluster.is_leading() {
            return Ok(false);
        }
        restore::restore_workload(client, plan, restart_stamp(failure), Run::Real).await?;
        Ok(true)
    }

    /// A leader that is cut off after its last write leaves the record unfinished, and one that gives up leaves its mark.
    pub(super) async fn tidy_rollback(&self, now: &Snapshot) -> Result<(), WriteError> {
        let target = now.workload.target();
        if now.workload.meta.annotations.rolling_back.is_some()
            && let Err(RestoreError::Api(error)) = restore::tidy(&self.cluster.client, now).await
        {
            return Err(error.into());
        }
        let is_cut_off = |it: &Record| {
            it.spec.outcome.undone_at.is_some()
                && it
                    .spec
                    .rollback
                    .as_ref()
                    .is_some_and(|it| it.phase == RollbackPhase::Started)
        };
        let cut_off = self
            .cluster
            .world
            .read()
            .history
            .rollouts(&target)
            .take(3)
            .find(|it| is_cut_off(it))
            .cloned();
        let Some(failure) = cut_off else {
            return Ok(());
        };
        let step = self.step(&target, Input::RolledBack(&failure.name, None));
        self.cluster.commit(&step.writes, Sender::Leader).await
    }
}
