//! One look at one workload: gather what the watches show, take the recorder's step, and carry it out.

use std::sync::Arc;

use jiff::Timestamp;

use super::Controller;
use crate::{
    api::{OutcomeResult, RollbackPhase, Target},
    change::Snapshot,
    cluster::{
        events, kinds, logs,
        pods::Pods,
        records::{Sender, WriteError},
        restore,
    },
    history::Write,
    objects::Workload,
    panics,
    recorder::{Live, Note, Seen, Step, Wanted},
};

impl Controller {
    pub(super) fn step(&self, target: &Target, seen: Seen<'_>) -> Step {
        self.recorder
            .lock()
            .step(&self.cluster.world.read(), target, seen, Timestamp::now())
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
        let mut step = self.step(target, Seen::Live(live));
        if step.waits_for == Some(Wanted::OldRevisions) {
            let earlier = restore::old_revisions(
                &self.cluster.client,
                &snapshot,
                live.kept().iter().map(|it| &it.version),
            )
            .await?;
            step = self.step(
                target,
                Seen::Live(Live {
                    earlier: Some(&earlier),
                    ..live
                }),
            );
        }
        let (logs, undo) = (
            step.logs.take().filter(|_| self.settings.reads_logs),
            step.undo.take(),
        );
        if let Some((signals, question)) = self.signals.clone().zip(step.question.take()) {
            signals.ask(target.clone(), question);
        }
        let has_succeeded = step
            .writes
            .iter()
            .any(|it| it.new.is_good() && it.old.as_ref().is_none_or(|old| !old.is_good()));
        let again = self
            .carry_out(target, step, Some(&snapshot.workload))
            .await?;
        pods.samples.acknowledge(target, samples.as_ref());
        answers.inspect(|answers| answers.acknowledge(target, measured.as_ref()));
        if let Some(source) = logs {
            let lines = logs::read(&self.cluster.client, &target.namespace, &source).await;
            let written = self
                .commit(
                    target,
                    &self.step(target, Seen::Logs(&source, &lines)).writes,
                    None,
                )
                .await;
            written.inspect_err(|_| self.recorder.lock().ask_for_logs_again(target))?;
        }
        if let Some(undo) = undo {
            let versions: Vec<_> = live.kept().iter().map(|it| it.version.clone()).collect();
            self.roll_back(&snapshot, &versions, &undo).await?;
        } else if self.settings.rolls_back {
            self.tidy_rollback(&snapshot).await?;
            let latest = self.cluster.world.read().history.latest(target).cloned();
            if let Some(good) = latest.filter(|it| {
                it.is_good()
                    && it
                        .rollout()
                        .is_some_and(|it| transition.after.is(&it.after))
            }) {
                self.cluster
                    .keep_copies(&snapshot, &good, has_succeeded)
                    .await;
            }
        }
        Ok(again)
    }

    async fn reconcile_deleted(
        &self,
        target: &Target,
        leads: bool,
    ) -> Result<Option<Timestamp>, WriteError> {
        let mut step = self.step(target, Seen::Deleted(self.cluster.deleted_at(target)));
        step.writes.retain(|_| leads);
        match self.carry_out(target, step, None).await {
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
        step: Step,
        workload: Option<&Workload>,
    ) -> Result<Option<Timestamp>, WriteError> {
        self.commit(target, &step.writes, workload).await?;
        let mut others = self.recorder.lock().keep(target, step.memory);
        others.extend(
            workload
                .filter(|_| !step.writes.is_empty())
                .and_then(Workload::flagger_target),
        );
        for other in others {
            self.cluster.enqueue(other);
        }
        Ok(step.look_again)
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
            let step = self.step(target, Seen::Note(&note));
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
