//! Reads a workload's pods, and concludes or revises its latest record.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{Live, Recording, Revision, memory::Bystander};
use crate::{
    api::{OutcomeResult, Record, Symptom, Target, Text, Trigger},
    change::State,
    history::{Draft, Position, blamed},
    objects::workload::Replacement,
    outcome::{Evidence, Health, Observation, Pod, Trouble},
    settings::{ReadAs, base_name},
    time::Saturating,
};

/// A crash that is not repeated is over after a few seconds, and no event says so.
const AFTER_CRASH: SignedDuration = SignedDuration::from_secs(11);

impl Recording<'_> {
    pub(super) fn observe(&mut self, live: &Live<'_>) {
        let (workload, state) = (&live.snapshot.workload, &live.transition.after);
        let (progress, rollout) = (&workload.progress, workload.kind.replacement);
        if rollout == Replacement::NextJob {
            return self.observe_jobs(live);
        }
        // Until then, the revision and the conditions are those of the template before.
        let current = live.current().filter(|_| progress.is_underway);
        let (Some(current), Some(record)) = (current, self.latest()) else {
            return;
        };
        let health = self.read_pods(live, current, &record);
        let timing = self.recorder.timing;

        // A restart is not the last change again, and nor is a change of order or spelling.
        let is_respelt = record.passed_soak()
            && record
                .rollout()
                .is_some_and(|it| state.is_respelt(&it.after));
        if !(self.awaits_metrics(live, current, &record, &health)
            || is_respelt && matches!(health, Health::Troubled(_)))
        {
            let recheck =
                self.draft
                    .conclude(&record.name, Evidence::Pods(&health, timing), self.now);
            self.look_again(recheck);
        }
        if let Health::Troubled(trouble) = &health {
            self.look_again(trouble.certain_at.filter(|at| *at > self.now));
            let is_crash = matches!(trouble.symptom, Symptom::CrashLoop | Symptom::OutOfMemory);
            self.look_again((is_crash && trouble.is_running).then(|| self.now.plus(AFTER_CRASH)));
            if trouble.is_outright()
                && trouble.certain_at.is_some_and(|at| at <= self.now)
                && self
                    .latest()
                    .is_some_and(|it| it.result() == OutcomeResult::Succeeded)
                && let Some(relapse) =
                    self.draft
                        .relapse(live.transition, self.world.history.scopes(), self.now)
            {
                self.draft
                    .conclude(&relapse.name, Evidence::Pods(&health, timing), self.now);
            }
        }
        if rollout != Replacement::Surge {
            self.note_broken_pod(live, current, &record);
        }
        if progress.replicas == 0
            && record.result() == OutcomeResult::Pending
            && self.is_promoted(&record)
        {
            self.draft
                .conclude(&record.name, Evidence::RanWell, self.now);
        }
        if let Health::Healthy { since } = health {
            self.note_healthy_pods(current, since);
        }
        let Some(latest) = self
            .latest()
            .filter(|it| it.result() != OutcomeResult::Pending)
        else {
            return;
        };
        if latest.spec != record.spec {
            self.note_revision(&latest, current);
        }
        let since = match health {
            Health::Healthy { since } => Some(since),
            _ => (progress.replicas == 0 && latest.spec != record.spec)
                .then_some(latest.spec.changed_at),
        };
        if let Some(since) = since.filter(|_| latest.result() == OutcomeResult::Succeeded) {
            let later = self.draft.teach(&latest, state, since, self.now);
            self.look_again(later);
        }
    }

    /// Keeps on the latest record what the gate and a rollback need to know of its pods.
    fn note_healthy_pods(&mut self, current: &Revision, since: Timestamp) {
        let Some(latest) = self.latest() else { return };
        let Some(rollout) = latest.rollout() else {
            return;
        };
        match latest.result() {
            OutcomeResult::Pending
                if rollout.trigger == Trigger::ConfigEdit && !rollout.has_reached_pods =>
            {
                self.draft.update(&latest.name, |spec| {
                    spec.rollout
                        .iter_mut()
                        .for_each(|it| it.has_reached_pods = true);
                });
            }
            // A new stamp or a generated Secret makes a revision and no record. A rollback must not go back past it.
            OutcomeResult::Succeeded
                if rollout
                    .revision
                    .is_some_and(|known| known != current.version.number) =>
            {
                let soaked = since.plus(self.recorder.timing.soak);
                if self.now < soaked {
                    return self.look_again(Some(soaked));
                }
                self.note_revision(&latest, current);
            }
            _ => {}
        }
    }

    fn note_revision(&mut self, record: &Record, current: &Revision) {
        self.draft.update(&record.name, |spec| {
            spec.rollout
                .iter_mut()
                .for_each(|it| it.revision = Some(current.version.number));
        });
    }

    /// A pod that is replaced in place must first be ready, so one that a failed change broke waits for a person.
    fn note_broken_pod(&mut self, live: &Live<'_>, current: &Revision, record: &Record) {
        let (due, is_mending) = (
            record.spec.changed_at.plus(AFTER_CRASH),
            record.rollout().is_some_and(|it| it.mends.is_some()),
        );
        let mut old = live
            .revisions
            .iter()
            .filter(|it| it.version != current.version)
            .flat_map(|it| &it.pods);
        let broken = old
            .find(|pod| is_mending && pod.counts() && pod.ready_since().is_none())
            .map(|pod| pod.name());
        self.look_again(broken.map(|_| due).filter(|due| *due > self.now));
        let advice = broken.filter(|_| due <= self.now).map(|pod| {
            smol_str::format_smolstr!(
                "Pod {pod} still has the failed revision, and Kubernetes will not replace it. Run: kubectl -n {} delete pod {pod}",
                self.target.namespace
            )
        });
        self.draft
            .conclude(&record.name, Evidence::Blocked(advice), self.now);
    }

    /// Flagger's target rests at no replicas, and its change runs in the primary once Flagger has promoted it.
    fn is_promoted(&self, record: &Record) -> bool {
        let primary = Target {
            name: smol_str::format_smolstr!("{}-primary", self.target.name),
            ..self.target.clone()
        };
        let is_flaggers = self
            .world
            .inventory
            .workload(&primary)
            .is_some_and(|it| it.flagger_target().is_some());
        let is_first = matches!(record.trigger(), Some(Trigger::Created | Trigger::Found));
        self.world.history.latest(&primary).is_some_and(|it| {
            is_flaggers
                && it.result() == OutcomeResult::Succeeded
                && it.spec.images == record.spec.images
                && (is_first || it.spec.changed_at >= record.spec.changed_at)
        })
    }

    /// Works out how the pods are, and remembers it.
    fn read_pods(&mut self, live: &Live<'_>, current: &Revision, record: &Record) -> Health {
        let older = current.pods.iter().filter(|pod| {
            pod.created().plus(SignedDuration::from_secs(2)) < record.spec.changed_at
        });
        let pods = &mut self.step.memory.pods;
        let exits_before = pods
            .exits_before
            .get_or_insert_with(|| older.flat_map(|pod| pod.exits()).collect())
            .clone();
        let observation = Observation {
            exits_before: &exits_before,
            ..self.observation(live, current, record)
        };
        let (mut health, was_ready) = (observation.health(), observation.ready().next().is_some());
        let mut needed = self.step.memory.pods.needed.clone();
        if !matches!(health, Health::Troubled(ref trouble) if trouble.is_evident) {
            needed.note(live, observation.started());
        }
        let startup = live
            .revisions
            .iter()
            .flat_map(|it| &it.pods)
            .filter_map(|pod| pod.startup())
            .max();

        let memory = &mut self.step.memory;
        match &mut health {
            Health::Healthy { .. } => (memory.pods.has_run, memory.bystander) = (true, None),
            Health::Troubled(trouble) => {
                trouble.memory_limit = memory_limit(trouble, &live.transition.after);
                if (record.passed_soak() || record.trigger() == Some(Trigger::Restarted))
                    && (trouble.is_evident || trouble.after > SignedDuration::from_secs(5))
                {
                    let since = memory.bystander.as_ref().map_or(self.now, |it| it.since);
                    memory.bystander = Some(Bystander {
                        since,
                        nodes: trouble.spread.nodes.clone(),
                    });
                }
            }
            Health::Unproven => {}
        }
        memory.usual_startup = startup.unwrap_or(memory.usual_startup);
        memory.pods.was_ready |= was_ready;
        memory.pods.needed = needed;
        memory.pods.health = health.clone();
        health
    }

    fn observation<'b>(
        &'b self,
        live: &Live<'b>,
        current: &'b Revision,
        record: &'b Record,
    ) -> Observation<'b> {
        let (workload, state) = (&live.snapshot.workload, &live.transition.after);
        let is_mounted = |source: &Text| {
            let mut references = workload
                .template
                .references
                .iter()
                .filter(|it| base_name(&it.config_map) == source);
            references.any(|it| {
                matches!(
                    it.usage,
                    ReadAs::Files {
                        sub_path: false,
                        ..
                    }
                )
            })
        };
        let mut files = record
            .spec
            .changes
            .iter()
            .filter(|change| change.setting.starts_with("config."));
        // The pods of a change that failed by its own fault are no sign of an outage.
        let mended = record
            .rollout()
            .and_then(|it| self.draft.get(it.mends.as_ref()?));
        let failed_at = mended
            .filter(|it| !blamed(it).is_empty())
            .map(|it| it.spec.changed_at.minus(SignedDuration::from_secs(2)));
        let old = live
            .revisions
            .iter()
            .filter(|it| it.version != current.version)
            .flat_map(|it| &it.pods);
        // A pod on a lost node never becomes ready, and a large cluster always has one.
        let is_lost = |pod: &Pod| {
            let node = pod
                .node()
                .and_then(|node| self.world.inventory.nodes().get(node));
            workload.kind.replacement == Replacement::PerNode
                && node.is_some_and(|node| !node.is_healthy)
        };
        let lost = live
            .revisions
            .iter()
            .flat_map(|it| &it.pods)
            .filter(|pod| is_lost(pod))
            .count();
        let needed = workload.progress.needed as usize;
        let by_event = || live.refusal(&workload.meta.name, &current.pods, record.spec.changed_at);
        Observation {
            replicas: needed.saturating_sub(lost).max(needed.min(1)),
            current: current
                .pods
                .iter()
                .map(AsRef::as_ref)
                .filter(|pod| !is_lost(pod))
                .collect(),
            old: old
                .map(AsRef::as_ref)
                .filter(|pod: &&Pod| failed_at.is_none_or(|at| pod.created() < at))
                .collect(),
            stale: stale_span(&self.draft, record, state),
            reaches_running_pods: record.trigger() == Some(Trigger::ConfigEdit)
                && files.any(|it| it.config_map.as_ref().is_some_and(is_mounted)),
            refusal: workload.progress.refusal.as_deref().or_else(by_event),
            suspect_nodes: self.suspect_nodes(current.pods.iter().filter_map(|pod| pod.node())),
            ..self.circumstances_of(live, record)
        }
    }

    /// All of an observation but the pods.
    pub(super) fn circumstances_of<'b>(
        &'b self,
        live: &Live<'b>,
        record: &'b Record,
    ) -> Observation<'b> {
        let (progress, state) = (&live.snapshot.workload.progress, &live.transition.after);
        let deadline = SignedDuration::from_secs(progress.deadline_seconds.unwrap_or(600).into());
        let soak = self.recorder.timing.soak.max(SignedDuration::from_secs(30));
        Observation {
            now: self.now,
            changed_at: record.spec.changed_at,
            soaked_at: record
                .spec
                .outcome
                .soaked_at
                .or(record.spec.outcome.at)
                .filter(|_| record.passed_soak()),
            changes: record
                .spec
                .changes
                .iter()
                .chain(record.rollout().into_iter().flat_map(|it| &it.untested))
                .collect(),
            replicas: progress.needed as usize,
            containers: state.containers.iter().map(|(name, _)| name).collect(),
            lacks_config: state.lacks_config(),
            patience: deadline.min(soak.saturating_add(state.startup_allowance())),
            others_fail: self.recorder.others_fail(self.target, self.now),
            ..Observation::default()
        }
    }

    /// Where there is only one node, that other workloads fail on it says nothing about the node.
    pub(super) fn suspect_nodes<'b>(
        &self,
        among: impl Iterator<Item = &'b Text>,
    ) -> BTreeSet<&'b Text> {
        let nodes = self.world.inventory.nodes();
        let is_shared = |node: &Text| {
            self.recorder
                .bystanders(self.target, self.now)
                .any(|(_, it)| it.nodes.contains(node))
        };
        let is_suspect = |node: &&Text| {
            nodes.get(*node).is_some_and(|it| !it.is_healthy)
                || (nodes.len() > 1 && is_shared(node))
        };
        among.filter(is_suspect).collect()
    }
}

pub(super) fn memory_limit(trouble: &Trouble, state: &State) -> Option<Text> {
    let container = trouble
        .container
        .as_ref()
        .filter(|_| trouble.symptom == Symptom::OutOfMemory)?;
    state
        .values(&"resources.limits.memory".into(), Some(container))
        .next()
        .map(Text::from)
}

/// When containers started that do not have the ConfigMaps' present values.
fn stale_span(draft: &Draft, latest: &Record, state: &State) -> Option<(Timestamp, Timestamp)> {
    let is_in_effect = |record: &Record| {
        let mut edits = record
            .spec
            .changes
            .iter()
            .filter(|change| change.config_map.is_some());
        record.trigger() != Some(Trigger::Created)
            && edits.any(|edit| Position::of_value(edit, state.value_of(edit)) == Position::At)
    };
    let edit = if latest.trigger() == Some(Trigger::ConfigEdit) || is_missed_edit(draft, latest) {
        latest
    } else {
        let unproven = draft.rollouts().skip(1).take_while(|it| !it.passed_soak());
        unproven.take(10).find(|record| is_in_effect(record))?
    };
    // An undo restores what the containers from before the undone edit still have.
    let undone = edit
        .rollout()?
        .undoes
        .as_ref()
        .and_then(|name| draft.get(name));
    Some((
        undone.map_or(Timestamp::MIN, |undone| {
            undone.spec.changed_at.minus(SignedDuration::from_secs(1))
        }),
        edit.spec.changed_at,
    ))
}

/// Whether the workload was found with the template that it had, so that only its ConfigMaps can have changed.
fn is_missed_edit(draft: &Draft, latest: &Record) -> bool {
    let before = draft.rollouts().nth(1).and_then(|it| it.rollout());
    latest.rollout().zip(before).is_some_and(|(found, before)| {
        found.trigger == Trigger::Found
            && found.after.template == before.after.template
            && found.after.settings != before.after.settings
    })
}
