//! Carries out a rollback that the recorder has decided on.

use jiff::Timestamp;

use super::Controller;
use crate::{
    api::{Record, RollbackPhase, Target, Text},
    change::Snapshot,
    cluster::{
        Cluster,
        records::{Sender, WriteError},
        restore::{
            RestoreError, Run, {self},
        },
    },
    history::History,
    objects::workload::Version,
    recorder::{Input, Output, Undo},
    rollback::{Requester, RollbackPlan},
};

/// How many of a workload's latest rollouts may have a rollback that was cut off.
const MOST_CUT_OFF: usize = 3;

/// The same at every try, so that a rollback which another leader finishes restarts the pods once.
fn restart_stamp(failure: &Record) -> Timestamp {
    failure.spec.outcome.at.unwrap_or(failure.spec.changed_at)
}

/// How far the writes of a rollback got.
enum Sent {
    All,
    UntilLeaseWasLost,
}

impl Controller {
    pub(super) async fn roll_back(
        &self,
        now: &Snapshot,
        versions: &[Version],
        undo: &Undo,
    ) -> Result<(), WriteError> {
        let target = now.workload.target();
        let plan = self.plan(now, versions, undo).await?;
        let decided = self.decide(undo, &plan);
        self.commit(&target, &decided.writes, Some(&now.workload))
            .await?;
        if !decided.starts_rollback {
            return Ok(());
        }
        let refusal = match self.send(&plan, &undo.failure).await {
            Ok(Sent::All) => {
                self.cluster.metrics.rollbacks.inc();
                None
            }
            Ok(Sent::UntilLeaseWasLost) => return Err(WriteError::NotLeading),
            Err(error) => Some(error.into_refusal()?),
        };
        let ended = self.step(
            &target,
            Input::RolledBack(&undo.failure.name, refusal.as_deref()),
        );
        self.commit(&target, &ended.writes, Some(&now.workload))
            .await
    }

    /// Decides and counts under one lock, so that rollbacks which start together cannot pass their limit.
    fn decide(&self, undo: &Undo, plan: &RollbackPlan) -> Output {
        let target = plan.live.workload.target();
        let mut recorder = self.recorder.lock();
        let world = self.cluster.cache.world();
        let mode = self.cluster.installation.mode(&world, &target.namespace);
        let now = Timestamp::now();
        let output = recorder.step(&world, &target, Input::Planned(undo, plan, mode), now);
        if output.starts_rollback {
            recorder.count_rollback(&undo.failure, now);
        }
        output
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
            &self.cluster.cache.world().inventory,
            now.workload.clone(),
            None,
        );
        let sources = restore::sources(client, &live, versions, &undo.good.record).await?;
        let mut plan = RollbackPlan::new(&live, &undo.good, &sources, Requester::Operator);
        if plan.is_whole() {
            plan.leave_out_refused(
                restore::rehearse(client, &plan, restart_stamp(&undo.failure)).await?,
            );
        }
        Ok(plan)
    }

    async fn send(&self, plan: &RollbackPlan, failure: &Record) -> Result<Sent, RestoreError> {
        let Cluster {
            client, leadership, ..
        } = &self.cluster;
        let workload = &plan.live.workload;
        restore::mark(client, workload, &failure.name).await?;
        for write in &plan.config_maps {
            if !leadership.is_held() {
                return Ok(Sent::UntilLeaseWasLost);
            }
            restore::restore_config_map(client, &workload.target(), write, Run::Real).await?;
        }
        if !leadership.is_held() {
            return Ok(Sent::UntilLeaseWasLost);
        }
        restore::restore_workload(client, plan, restart_stamp(failure), Run::Real).await?;
        Ok(Sent::All)
    }

    /// A leader that is cut off after its last write leaves the record unfinished, and one that gives up leaves its mark.
    pub(super) async fn tidy_rollback(&self, now: &Snapshot) -> Result<(), WriteError> {
        let target = now.workload.target();
        if now.workload.meta.annotations.rolling_back.is_some()
            && let Err(RestoreError::Api(error)) = restore::tidy(&self.cluster.client, now).await
        {
            return Err(error.into());
        }
        let Some(failure) = cut_off_rollback(&self.cluster.cache.world().history, &target) else {
            return Ok(());
        };
        let output = self.step(&target, Input::RolledBack(&failure, None));
        self.cluster
            .records
            .commit(&output.writes, Sender::Leader)
            .await
    }
}

/// The name of a failure that has been undone, though its record says that the rollback has only started.
fn cut_off_rollback(history: &History, workload: &Target) -> Option<Text> {
    for record in history.rollouts(workload).take(MOST_CUT_OFF) {
        if let Some(rollback) = &record.spec.rollback
            && rollback.phase == RollbackPhase::Started
            && record.spec.outcome.undone_at.is_some()
        {
            return Some(record.name.clone());
        }
    }
    None
}
