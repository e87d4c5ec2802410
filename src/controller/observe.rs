//! Reads a workload's pods, and concludes or revises its latest record.

use jiff::{SignedDuration, Timestamp};

use super::{Controller, Workload};
use crate::{
    api::{Doubt, OutcomeResult, Record, Symptom, Target, Text, Trigger},
    change::{Deployment, State, Usage},
    cluster::{
        events,
        pods::{Pods, Revision},
        records::draft,
    },
    history::{History, Position},
    outcome::{Decision, Health, Observation, Trouble, decide},
};

/// Workloads that fall into trouble this close together share a cause.
const OUTAGE_SPREAD: SignedDuration = SignedDuration::from_mins(10);
/// A crash that is not repeated is over after a few seconds, and no event says so.
const AFTER_CRASH: SignedDuration = SignedDuration::from_secs(11);

impl Controller {
    pub(super) async fn observe(
        &self,
        deployment: &Deployment,
        state: &State,
        workload: &mut Workload,
        pods: &Pods,
    ) -> kube::Result<Option<Timestamp>> {
        let (target, now) = (deployment.target(), Timestamp::now());
        let revisions = pods.revisions(&target);
        // Until then, the revision and the conditions are those of the template before.
        let is_seen = deployment.status.observed_generation >= deployment.meta.generation && !deployment.paused;
        let Some(current) = revisions.iter().find(|it| is_seen && Some(it.number) == deployment.meta.revision()) else {
            return Ok(None);
        };

        let (writes, (again, failed)) = {
            let history = &self.cluster.world.read().history;
            let Some(record) = history.latest(&target) else { return Ok(None) };
            let mut health = self.observation(history, record, deployment, state, current, &revisions).health();
            self.note_bystander(&target, record, &health, now);
            if let Health::Troubled(trouble) = &mut health {
                trouble.doubt = trouble.doubt.or_else(|| self.others_fail(&target, now).then_some(Doubt::OthersFailed));
                trouble.memory_limit = memory_limit(trouble, state);
            }
            let Decision { outcome, recheck } = decide(record, &health, self.settings.timing, now);
            workload.has_run |= matches!(health, Health::Healthy { .. });
            workload.health = health;
            let failed = outcome
                .clone()
                .filter(|it| it.result == OutcomeResult::Failed && record.result() != OutcomeResult::Failed);
            let has_succeeded = outcome.as_ref().map_or(record.result(), |it| it.result) == OutcomeResult::Succeeded;
            draft(history, &target, |history| {
                if let Some(outcome) = outcome {
                    history.conclude(record, outcome);
                    history.update(record, |spec| {
                        spec.rollout.iter_mut().for_each(|it| it.revision = Some(current.number));
                    });
                }
                let later = match &workload.health {
                    Health::Healthy { since } if has_succeeded => history.teach(record, state, *since, now),
                    Health::Troubled(Trouble {
                        symptom: Symptom::CrashLoop | Symptom::OutOfMemory,
                        is_running: true,
                        ..
                    }) => Some(now + AFTER_CRASH),
                    _ => None,
                };
                (recheck.into_iter().chain(later).min(), failed.map(|outcome| (record.name.clone(), outcome)))
            })
        };
        self.cluster.commit(writes).await?;
        if let Some((record, outcome)) = failed {
            let message =
                format!("Recorded as {outcome} in {record}. {}", outcome.detail.as_deref().unwrap_or_default());
            events::warn(
                &self.cluster.client,
                &target,
                deployment.meta.uid.as_ref(),
                "ChangeFailed",
                &record,
                &message,
            )
            .await;
        }
        Ok(again)
    }

    fn observation<'a>(
        &self,
        history: &History,
        record: &Record,
        deployment: &'a Deployment,
        state: &'a State,
        current: &'a Revision,
        all: &'a [Revision],
    ) -> Observation<'a> {
        let is_mounted = |source: &Text| {
            let mut references =
                deployment.template.references.iter().filter(|it| crate::change::base_name(&it.config_map) == source);
            references.any(|it| matches!(it.usage, Usage::Files { sub_path: false, .. }))
        };
        let mut files = record.spec.changes.iter().filter(|change| change.setting.starts_with("config."));
        let deadline = SignedDuration::from_secs(deployment.progress_deadline_seconds.into());
        Observation {
            now: Timestamp::now(),
            changed_at: record.spec.changed_at,
            replicas: deployment.replicas as usize,
            current: current.pods.iter().map(AsRef::as_ref).collect(),
            old: all
                .iter()
                .filter(|it| it.number != current.number)
                .flat_map(|it| &it.pods)
                .map(AsRef::as_ref)
                .collect(),
            containers: state.containers.iter().map(|(name, _)| name).collect(),
            stale: stale_span(history, record, state),
            reaches_running_pods: record.trigger() == Some(Trigger::ConfigEdit)
                && files.any(|it| it.config_map.as_ref().is_some_and(is_mounted)),
            lacks_config: state.lacks_config(),
            replica_failure: deployment
                .condition("ReplicaFailure")
                .filter(|it| it.status == "True")
                .map(|it| it.message.as_str()),
            patience: deadline
                .min(self.settings.timing.soak.max(SignedDuration::from_secs(30)) + state.startup_allowance()),
        }
    }

    fn note_bystander(&self, target: &Target, record: &Record, health: &Health, now: Timestamp) {
        let mut bystanders = self.bystanders.lock();
        let is_down =
            matches!(health, Health::Troubled(it) if it.is_evident || it.after > SignedDuration::from_secs(5));
        if matches!(health, Health::Healthy { .. }) {
            bystanders.remove(target);
        } else if is_down && record.result() == OutcomeResult::Succeeded && !bystanders.contains_key(target) {
            bystanders.insert(target.clone(), now);
            // Those that failed a moment sooner may now turn out to be part of an outage.
            let workloads = self.workloads.lock();
            for (other, _) in workloads.iter().filter(|(_, it)| matches!(it.health, Health::Troubled(_))) {
                self.cluster.stir(other.clone(), None);
            }
        }
    }

    /// Two unchanged workloads in the namespace, or one in twenty across the cluster.
    fn others_fail(&self, target: &Target, now: Timestamp) -> bool {
        let bystanders = self.bystanders.lock();
        let recent = || {
            bystanders.iter().filter(|(other, since)| *other != target && now.duration_since(**since) <= OUTAGE_SPREAD)
        };
        recent().filter(|(other, _)| other.namespace == target.namespace).count() >= 2
            || recent().count() >= 3.max(self.workloads.lock().len() / 20)
    }
}

fn memory_limit(trouble: &Trouble, state: &State) -> Option<Text> {
    let container = trouble.container.as_ref().filter(|_| trouble.symptom == Symptom::OutOfMemory)?;
    state.values(&"resources.limits.memory".into(), Some(container)).next().map(Text::from)
}

/// When containers started that do not have the ConfigMaps' present values.
fn stale_span(history: &History, latest: &Record, state: &State) -> Option<(Timestamp, Timestamp)> {
    let is_in_effect = |record: &Record| {
        let mut edits = record.spec.changes.iter().filter(|change| change.config_map.is_some());
        record.trigger() != Some(Trigger::Created)
            && edits.any(|edit| Position::of_value(edit, state.value_of(edit)) == Position::At)
    };
    let edit = if latest.trigger() == Some(Trigger::ConfigEdit) || is_missed_edit(history, latest) {
        latest
    } else {
        let unproven =
            history.rollouts(&latest.target()).skip(1).take_while(|it| it.result() != OutcomeResult::Succeeded);
        unproven.take(10).find(|record| is_in_effect(record))?
    };
    // An undo restores what the containers from before the undone edit still have.
    let undone = edit.rollout()?.undoes.as_ref().and_then(|name| history.get(&edit.namespace, name));
    Some((
        undone.map_or(Timestamp::MIN, |undone| undone.spec.changed_at - SignedDuration::from_secs(1)),
        edit.spec.changed_at,
    ))
}

/// Whether the workload was found with the template that it had, so that only its ConfigMaps can have changed.
fn is_missed_edit(history: &History, latest: &Record) -> bool {
    let before = history.rollouts(&latest.target()).nth(1).and_then(|it| it.rollout());
    latest.rollout().zip(before).is_some_and(|(found, before)| {
        found.trigger == Trigger::Found
            && found.after.template == before.after.template
            && found.after.settings != before.after.settings
    })
}
