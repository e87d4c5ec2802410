//! Gathers what the watches show of one workload, for the recorder to act on.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Controller, look::Look};
use crate::{
    api::Target,
    change::{Snapshot, Transition},
    cluster::{Cluster, config_maps, kinds, pods::Pods, records::WriteError},
    objects::Workload,
    panics,
    recorder::{
        Input, Live, Output, StandIn, {self},
    },
};

/// When time alone could next change something.
type NextLook = Option<Timestamp>;

impl Controller {
    pub(super) fn step(&self, target: &Target, input: Input<'_>) -> Output {
        let recorder = self.recorder.lock();
        recorder.step(&self.cluster.cache.world(), target, input, Timestamp::now())
    }

    /// Only the leader has `pods`. Any other replica follows along, and writes nothing.
    pub(super) async fn reconcile(
        &self,
        target: &Target,
        pods: Option<&Pods>,
    ) -> Result<NextLook, WriteError> {
        let Some(workload) = self.live_workload(target) else {
            return self.reconcile_deleted(target, pods).await;
        };
        let cause = workload.meta.annotations.change_cause.as_deref();
        panics::inject("look", cause.unwrap_or_default());

        let previous = self.recorder.lock().snapshot(target).cloned();
        let snapshot = self.take_snapshot(workload, previous.as_ref()).await?;
        let transition = snapshot.transition_from(previous.as_ref());
        if let Some(pods) = pods {
            return self.record(target, &snapshot, &transition, pods).await;
        }
        let mut recorder = self.recorder.lock();
        let world = self.cluster.cache.world();
        recorder.follow(&world.history, target, Some((snapshot, &transition.after)));
        Ok(None)
    }

    /// The leader's look at an object that has no pods.
    pub(super) async fn reconcile_object(&self, target: &Target) -> Result<NextLook, WriteError> {
        let Cluster { cache, edits, .. } = &self.cluster;
        let began = Timestamp::now();
        let output = self.step(target, Input::Object(&edits.of(target)));
        // At the cap, the objects that have records keep theirs up to date, and no other gets any.
        let has_room = !cache.is_full() || cache.world().history.latest(target).is_some();
        if has_room {
            self.commit(target, &output.writes, None).await?;
        }
        edits.acknowledge(target, began);
        Ok(output.look_again)
    }

    fn live_workload(&self, target: &Target) -> Option<Arc<Workload>> {
        let world = self.cluster.cache.world();
        let workload = world.inventory.workload(target)?;
        workload
            .meta
            .deletion_timestamp
            .is_none()
            .then(|| workload.clone())
    }

    fn stand_in_of(&self, target: &Target, pods: &Pods) -> Option<StandIn> {
        let workload = self
            .cluster
            .cache
            .world()
            .inventory
            .stand_in_of(target)?
            .clone();
        let revisions = pods.revisions(&workload.target());
        Some(StandIn {
            workload,
            revisions,
        })
    }

    async fn take_snapshot(
        &self,
        workload: Arc<Workload>,
        previous: Option<&Snapshot>,
    ) -> kube::Result<Snapshot> {
        let cache = &self.cluster.cache;
        let is_new_template =
            previous.is_none_or(|previous| previous.workload.template != workload.template);
        config_maps::fetch_missing(&self.cluster.client, cache, &workload, is_new_template).await?;
        Ok(Snapshot::take(&cache.world().inventory, workload, previous))
    }

    async fn record(
        &self,
        target: &Target,
        snapshot: &Snapshot,
        transition: &Transition,
        pods: &Pods,
    ) -> Result<NextLook, WriteError> {
        // A file keeps its digests, so this spares working them out under the lock that reviews wait on.
        transition.after.spelling();
        let revisions = pods.revisions(target);
        let refusals = pods.refusals(target);
        let canary = pods.canaries.of(target);
        let stand_in = self.stand_in_of(target, pods);
        let samples = pods.samples.peek(target);
        let measured = self
            .signals
            .as_ref()
            .and_then(|signals| signals.answers.peek(target));
        let logged = self.logs.answers.peek(target);
        let live = Live {
            snapshot,
            transition,
            revisions: &revisions,
            refusals: &refusals,
            stand_in: stand_in.as_ref(),
            canary: canary.as_ref(),
            samples: samples.as_deref().map_or(&[], Vec::as_slice),
            measured: measured.as_deref(),
            logged: logged.as_deref(),
            earlier: None,
            is_at_record_cap: self.cluster.cache.is_full(),
        };
        let mut look = Look {
            controller: self,
            target,
            live,
            pods,
            samples: samples.as_ref(),
            measured: measured.as_ref(),
            logged: logged.as_ref(),
        };
        recorder::reconcile(&mut look, live).await
    }

    async fn reconcile_deleted(
        &self,
        target: &Target,
        pods: Option<&Pods>,
    ) -> Result<NextLook, WriteError> {
        if let Some(signals) = &self.signals {
            signals.answers.forget(target);
        }
        self.logs.answers.forget(target);
        let mut output = self.step(
            target,
            Input::Deleted(self.cluster.cache.deleted_at(target)),
        );
        match pods {
            Some(pods) => pods.forget(target),
            None => output.writes.clear(),
        }
        match self.commit(target, &output.writes, None).await {
            // Its namespace is going too.
            Err(WriteError::Api(error)) if kinds::status(&error) == Some(403) => {
                let mut recorder = self.recorder.lock();
                recorder.follow(&self.cluster.cache.world().history, target, None);
                return Ok(None);
            }
            written => written?,
        }
        for other in self.recorder.lock().keep(target, output.memory) {
            self.cluster.requests.enqueue(other);
        }
        Ok(output.look_again)
    }
}
