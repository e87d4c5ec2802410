//! One look at one Deployment: has it changed, and how is its latest change doing?

use jiff::Timestamp;

use super::{Controller, Workload, snapshot::Snapshot};
use crate::{
    api::{Action, Decision, Outcome, OutcomeResult, Record, Target, Trigger, Verdict},
    change::{Meta, Transition},
    cluster::{
        REPLACEMENT_TIME,
        pods::{Pods, Revision},
        records::draft,
    },
    history::{Circumstances, History, Witness},
    judge::{Override, judge},
    outcome::Health,
};

impl Controller {
    /// Returns when time alone could next change something.
    pub(super) async fn reconcile(
        &self,
        target: &Target,
        workload: &mut Workload,
        pods: Option<&Pods>,
    ) -> kube::Result<Option<Timestamp>> {
        let deployment = self.cluster.world.read().inventory.deployment(&target.namespace, &target.name).cloned();
        let Some(deployment) = deployment.filter(|it| it.meta.deletion_timestamp.is_none()) else {
            return self.bury(target, workload, pods.is_some()).await;
        };
        if workload.changed_at.is_some()
            || workload.snapshot.as_ref().is_none_or(|it| it.deployment.template != deployment.template)
        {
            self.cluster.fetch_config_maps(&deployment).await?;
        }
        let (mut snapshot, latest) = {
            let world = self.cluster.world.read();
            let latest = world.history.latest(target).cloned();
            (Snapshot::take(&world.inventory, deployment), latest)
        };
        if let Some(earlier) = &workload.snapshot {
            snapshot.keep_deleted(earlier);
        }
        let transition = snapshot.transition_from(workload.snapshot.as_ref());
        let recorded = latest.as_ref().and_then(|latest| latest.rollout()).map(|rollout| rollout.after.settings);
        let Some(pods) = pods else {
            if recorded == Some(transition.after.digest()) {
                *workload = Workload { snapshot: Some(snapshot), ..Workload::default() };
            }
            return Ok(None);
        };

        let is_ended = latest
            .as_ref()
            .is_some_and(|it| matches!(it.result(), OutcomeResult::Superseded | OutcomeResult::RolledBack));
        let before = transition.before.as_ref().map(|before| before.digest());
        if before.is_none()
            || before != recorded
            || (is_ended && transition.changes.is_empty())
            || !workload.is_caught_up
        {
            self.catch_up(&snapshot, workload, latest.as_deref(), pods).await?;
            (workload.health, workload.has_run, workload.is_caught_up) = (Health::Unproven, false, true);
        } else if !transition.changes.is_empty() || transition.replaces_pods {
            // Someone may make the next change the moment that the last one's pods are ready.
            let seen = workload.snapshot.as_ref().and_then(|it| it.deployment.meta.revision()).unwrap_or(1);
            let are_ready = |it: &Revision| it.number == seen && it.pods.iter().any(|pod| pod.ready_since().is_some());
            let is_first = latest.as_ref().is_some_and(|it| it.trigger() == Some(Trigger::Created));
            workload.has_run |= is_first && pods.revisions(target).iter().any(are_ready);
            self.record(&transition, &snapshot.deployment.meta, workload).await?;
        }
        (workload.snapshot, workload.changed_at) = (Some(snapshot.clone()), None);
        let again = self.observe(&snapshot.deployment, &transition.after, workload, pods).await?;
        self.mark(target, workload).await?;
        Ok(again)
    }

    pub(super) async fn record(
        &self,
        transition: &Transition,
        meta: &Meta,
        workload: &mut Workload,
    ) -> kube::Result<()> {
        let now = workload.changed_at.unwrap_or_else(Timestamp::now);
        let (writes, is_new) = {
            let history = &self.cluster.world.read().history;
            let assessment = judge(transition.clone(), history, now).summary();
            // Who wrote the override is added by the replica that saw it.
            let given = meta
                .annotations
                .r#override
                .as_deref()
                .and_then(Override::parse)
                .filter(|_| assessment.verdict == Verdict::Hold);
            let decision = given.map(|it| Decision {
                action: Action::Overridden,
                by: None,
                reason: Some(it.reason),
                token: Some(it.token),
            });
            draft(history, &transition.target, |history| {
                if !transition.changes.is_empty() {
                    end_on_evidence(history, &transition.target, &workload.health, now);
                }
                let witness = |_: &Record| Witness::Pods { ran: workload.has_run };
                let already_failing = matches!(&workload.health, Health::Troubled(trouble) if trouble.is_evident);
                let rollback_window = self.settings.timing.rollback_window;
                let record = history
                    .begin(transition, Circumstances { now, rollback_window, already_failing, witness: &witness });
                let describe = |record: &Record| {
                    history.update(record, |spec| {
                        (spec.assessment, spec.decision) = (Some(Box::new(assessment)), decision.map(Box::new));
                    });
                };
                record.as_deref().map(describe).is_some()
            })
        };
        self.cluster.commit(writes).await?;
        if is_new {
            (workload.health, workload.has_run) = (Health::Unproven, false);
        }
        Ok(())
    }

    /// The snapshot outlives its Deployment by a minute, in which a new one of that name is a change to it.
    async fn bury(&self, target: &Target, workload: &mut Workload, leads: bool) -> kube::Result<Option<Timestamp>> {
        let now = Timestamp::now();
        self.bystanders.lock().remove(target);
        if leads {
            let (writes, ()) = draft(&self.cluster.world.read().history, target, |history| {
                end_on_evidence(history, target, &workload.health, now);
                let pending = history.latest(target).filter(|it| it.result() == OutcomeResult::Pending);
                // A record that was restored before its workload is still waiting for it.
                if let Some(pending) = pending.filter(|_| workload.snapshot.is_some()).cloned() {
                    history.conclude(&pending, Outcome::new(OutcomeResult::Superseded, now));
                }
            });
            match self.cluster.commit(writes).await {
                // Its namespace is going too.
                Err(error) if crate::cluster::kinds::status(&error) == Some(403) => {}
                result => result?,
            }
        }
        workload.health = Health::Unproven;
        if !self.cluster.was_just_deleted(target, now) {
            workload.snapshot = None;
        }
        Ok(workload.snapshot.as_ref().map(|_| now + REPLACEMENT_TIME))
    }
}

/// Whoever replaces a change whose pods are visibly failing has seen it fail, even before the third crash.
fn end_on_evidence(history: &mut History, target: &Target, health: &Health, now: Timestamp) {
    if let Health::Troubled(trouble) = health
        && trouble.is_evident
        && let Some(latest) = history.latest(target).filter(|it| it.result() == OutcomeResult::Pending).cloned()
    {
        history.conclude(&latest, trouble.outcome(now));
    }
}
