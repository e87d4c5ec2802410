//! One look at one workload: gather what the watches show, take the recorder's step, and carry it out.

use std::{ops::DerefMut, sync::Arc};

use jiff::Timestamp;

use super::Controller;
use crate::{
    api::{OutcomeResult, Record, RollbackPhase, Target, Text},
    change::Snapshot,
    cluster::{
        events, kinds, logs,
        pods::Pods,
        records::{Sender, WriteError},
        restore,
    },
    history::Write,
    objects::Workload,
    outcome::signal::Measurement,
    panics,
    recorder::{
        self, Driver, Input, Live, LogSource, Note, Output, Question, Recorder, Sample, Undo,
    },
};

impl Controller {
    pub(super) fn step(&self, target: &Target, input: Input<'_>) -> Output {
        self.recorder
            .lock()
            .step(&self.cluster.world.read(), target, input, Timestamp::now())
    }

    /// Returns when time alone could next change something.
    pub(super) async fn reconcile(
        &self,
        target: &Target,
        pods: Option<&Pods>,
    ) -> Result<Option<Timestamp>, WriteError> {
        let answers = self.signals.as_ref().map(|signals| &signals.answers);
        let workload = self
            .cluster
            .world
            .read()
            .inventory
            .workload(target)
            .cloned();
        let Some(workload) = workload.filter(|it| it.meta.deletion_timestamp.is_none()) else {
            pods.inspect(|pods| pods.forget(target));
            answers.inspect(|answers| answers.forget(target));
            return self.reconcile_deleted(target, pods.is_some()).await;
        };
        panics::inject(
            "look",
            workload
                .meta
                .annotations
                .change_cause
                .as_deref()
                .unwrap_or_default(),
        );
        let recorded = self.recorder.lock().snapshot(target).cloned();
        let is_new_template = recorded
            .as_ref()
            .is_none_or(|recorded| recorded.workload.template != workload.template);
        self.cluster
            .fetch_config_maps(&workload, is_new_template)
            .await?;
        let snapshot = Snapshot::take(
            &self.cluster.world.read().inventory,
            workload,
            recorded.as_ref(),
        );
        let transition = snapshot.transition_from(recorded.as_ref());
        let Some(pods) = pods else {
            self.recorder.lock().follow(
                &self.cluster.world.read().history,
                target,
                Some((snapshot, &transition.after)),
            );
            return Ok(None);
        };
        // A file keeps its digests, so this spares working them out under the lock that reviews wait on.
        transition.after.spelling();
        let (revisions, refusals) = (pods.revisions(target), pods.refusals(target));
        let (samples, measured) = (
            pods.samples.peek(target),
            answers.and_then(|answers| answers.peek(target)),
        );
        let live = Live {
            snapshot: &snapshot,
            transition: &transition,
            revisions: &revisions,
            refusals: &refusals,
            samples: samples.as_deref().map_or(&[], Vec::as_slice),
            measured: measured.as_deref(),
            earlier: None,
            is_full: self.cluster.is_full(),
        };
        let mut look = Look {
            controller: self,
            target,
            live,
            pods,
            samples: samples.as_ref(),
            measured: measured.as_ref(),
        };
        recorder::reconcile(&mut look, live).await
    }

    async fn reconcile_deleted(
        &self,
        target: &Target,
        leads: bool,
    ) -> Result<Option<Timestamp>, WriteError> {
        let mut step = self.step(target, Input::Deleted(self.cluster.deleted_at(target)));
        step.writes.retain(|_| leads);
        match self.carry_out(target, step).await {
            // Its namespace is going too.
            Err(WriteError::Api(error)) if kinds::status(&error) == Some(403) => {
                self.recorder
                    .lock()
                    .follow(&self.cluster.world.read().history, target, None);
                Ok(None)
            }
            result => result,
        }
    }

    async fn carry_out(
        &self,
        target: &Target,
        output: Output,
    ) -> Result<Option<Timestamp>, WriteError> {
        self.commit(target, &output.writes, None).await?;
        let others = self.recorder.lock().keep(target, output.memory);
        for other in others {
            self.cluster.enqueue(other);
        }
        Ok(output.look_again)
    }

    /// Sends the writes, and then the Events that tell of them.
    pub(super) async fn commit(
        &self,
        target: &Target,
        writes: &[Write],
        workload: Option<&Workload>,
    ) -> Result<(), WriteError> {
        self.cluster.commit(writes, Sender::Leader).await?;
        for Write { old, new } in writes {
            let rollback = new.spec.rollback.as_ref().filter(|it| {
                old.as_ref()
                    .is_some_and(|old| old.spec.rollback.as_ref() != Some(it))
            });
            let (outcome, uid) = (
                &new.spec.outcome,
                workload.and_then(|it| it.meta.uid.as_ref()),
            );
            let (detail, was) = (
                outcome.detail.as_deref().unwrap_or_default(),
                old.as_ref().map(|it| it.result()),
            );
            let (reason, message) = match (
                outcome.result,
                rollback.filter(|it| it.phase != RollbackPhase::Started),
            ) {
                (OutcomeResult::Failed, _) if was != Some(OutcomeResult::Failed) => (
                    "ChangeFailed",
                    format!("Recorded as {outcome} in {}. {detail}", new.name),
                ),
                (OutcomeResult::Pending, _) if !detail.is_empty() => {
                    ("RolloutBlocked", detail.to_owned())
                }
                (_, Some(it)) => {
                    let reason = if it.phase == RollbackPhase::Done {
                        "RolledBack"
                    } else {
                        "NotRolledBack"
                    };
                    (reason, format!("{} failed. {}", new.name, it.sentence()))
                }
                _ => continue,
            };
            events::warn(
                &self.cluster.client,
                target,
                uid,
                reason,
                &new.name,
                &message,
            )
            .await;
            if let Some(declined) =
                rollback.filter(|it| reason == "ChangeFailed" && !it.has_acted())
            {
                events::warn(
                    &self.cluster.client,
                    target,
                    uid,
                    "NotRolledBack",
                    &new.name,
                    &declined.sentence(),
                )
                .await;
            }
        }
        Ok(())
    }

    /// Any replica writes its own notes, since no other knows of them. Those that are done with are added to `done`.
    pub(super) async fn write_notes(
        &self,
        target: &Target,
        notes: Vec<Arc<Note>>,
        done: &mut Vec<Arc<Note>>,
    ) -> Result<(), WriteError> {
        let mut result = Ok(());
        for note in notes {
            // A note never changes, so one that causes a panic must count as done.
            done.push(note.clone());
            let step = self.step(target, Input::Note(&note));
            done.pop();
            if let Note::Denied {
                record,
                message,
                uid,
            } = &*note
                && !step.writes.is_empty()
            {
                events::warn(
                    &self.cluster.client,
                    target,
                    uid.as_ref(),
                    "ChangeHeld",
                    &record.name,
                    message,
                )
                .await;
            }
            let written = self.cluster.commit(&step.writes, Sender::AnyReplica).await;
            done.extend((written.is_ok() && step.waits_for.is_none()).then_some(note));
            result = result.and(written);
        }
        result
    }
}

/// The leader's look at one workload, through which [`recorder::reconcile`] reaches the cluster.
struct Look<'a> {
    controller: &'a Controller,
    target: &'a Target,
    live: Live<'a>,
    pods: &'a Pods,
    samples: Option<&'a Arc<Vec<Sample>>>,
    measured: Option<&'a Arc<(Text, Measurement)>>,
}

impl Driver for Look<'_> {
    type Error = WriteError;

    fn recorder(&mut self) -> impl DerefMut<Target = Recorder> {
        self.controller.recorder.lock()
    }

    fn step(&mut self, input: Input<'_>) -> Output {
        self.controller.step(self.target, input)
    }

    fn latest_record(&self) -> Option<Arc<Record>> {
        let world = self.controller.cluster.world.read();
        world.history.latest(self.target).cloned()
    }

    async fn old_revisions(&mut self) -> Result<Vec<(u32, Snapshot)>, WriteError> {
        let client = &self.controller.cluster.client;
        let versions = self.live.kept_versions();
        Ok(restore::old_revisions(client, self.live.snapshot, versions.iter()).await?)
    }

    fn ask_prometheus(&mut self, question: Question) {
        if let Some(signals) = self.controller.signals.clone() {
            signals.ask(self.target.clone(), question);
        }
    }

    async fn commit(&mut self, writes: &[Write]) -> Result<(), WriteError> {
        let workload = &self.live.snapshot.workload;
        self.controller
            .commit(self.target, writes, Some(workload))
            .await
    }

    fn acknowledge(&mut self) {
        self.pods.samples.acknowledge(self.target, self.samples);
        if let Some(signals) = &self.controller.signals {
            signals.answers.acknowledge(self.target, self.measured);
        }
    }

    fn enqueue(&mut self, other: Target) {
        self.controller.cluster.enqueue(other);
    }

    async fn read_logs(&mut self, source: &LogSource) -> Option<Box<[Text]>> {
        if !self.controller.settings.reads_logs {
            return None;
        }
        let client = &self.controller.cluster.client;
        Some(logs::read(client, &self.target.namespace, source).await)
    }

    async fn roll_back(&mut self, undo: &Undo) -> Result<(), WriteError> {
        let versions = self.live.kept_versions();
        self.controller
            .roll_back(self.live.snapshot, &versions, undo)
            .await
    }

    async fn tidy_rollback(&mut self) -> Result<(), WriteError> {
        self.controller.tidy_rollback(self.live.snapshot).await
    }

    async fn keep_copies(&mut self, good: &Record, is_new: bool) {
        let cluster = &self.controller.cluster;
        cluster.keep_copies(self.live.snapshot, good, is_new).await;
    }
}
