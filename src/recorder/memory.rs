//! What is remembered between one look at a workload and the next. None of it outlasts the process, or needs to.

use std::{collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::Snapshot;
use crate::{
    Map,
    api::{Target, Text},
    change::State,
    history::History,
    outcome::{Exits, Health, OUTAGE_SPREAD, Timing},
};

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// Its objects in the state of its latest record.
    pub(super) snapshot: Option<Snapshot>,
    /// When a watch showed a change that is not yet recorded.
    pub(super) changed_at: Option<Timestamp>,
    /// This replica has seen every rollout since the latest record.
    pub(super) is_caught_up: bool,
    pub(super) pods: PodsSinceChange,
    /// How long its pods have taken to become ready.
    pub(super) usual_startup: SignedDuration,
    /// It had been running well, and is now in trouble with no change.
    pub(super) bystander: Option<Bystander>,
    /// The failure and the symptom whose log lines were last asked for.
    pub(super) logs_asked: Option<(Text, crate::api::Symptom)>,
    /// In a replay, the records with no stated outcome, oldest first, and the state that each made.
    pub(super) unstated: Vec<(Text, Arc<State>)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct PodsSinceChange {
    pub health: Health,
    /// The whole workload has been healthy.
    pub has_run: bool,
    /// This replica has known it to have passed its soak, whatever its record says now.
    pub has_soaked: bool,
    /// At least one pod has been ready.
    pub was_ready: bool,
    pub measuring: super::metrics::Measuring,
    pub needed: super::usage::Needed,
    /// As first seen after the change.
    pub exits_before: Option<Vec<Exits>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Bystander {
    pub since: Timestamp,
    pub nodes: BTreeSet<Text>,
}

#[derive(Debug, Default)]
pub struct Recorder {
    pub(super) timing: Timing,
    /// A workload that is older than this was not seen to be created.
    pub(super) started: Timestamp,
    pub may_roll_back: bool,
    pub has_metrics: bool,
    /// The failures whose rollback has lately been decided on, though their records may not say so yet.
    pub(super) rollbacks: Vec<(Text, Timestamp)>,
    memories: Map<Target, Memory>,
    bystanders: Map<Target, Bystander>,
}

impl Recorder {
    pub fn new(timing: Timing, started: Timestamp) -> Self {
        Self {
            timing,
            started,
            ..Self::default()
        }
    }

    pub(super) fn memory(&self, target: &Target) -> Option<&Memory> {
        self.memories.get(target)
    }

    /// The workload's objects as they were last recorded.
    pub fn snapshot(&self, target: &Target) -> Option<&Snapshot> {
        self.memory(target)?.snapshot.as_ref()
    }

    /// Keeps the memory of a step whose writes have all arrived, and returns the other workloads to look at again.
    pub fn keep(&mut self, target: &Target, memory: Memory) -> Vec<Target> {
        let has_fallen = self.bystanders.remove(target).is_none() && memory.bystander.is_some();
        self.bystanders.extend(
            memory
                .bystander
                .clone()
                .map(|bystander| (target.clone(), bystander)),
        );
        if memory.snapshot.is_some() || !memory.unstated.is_empty() {
            self.memories.insert(target.clone(), memory);
        } else {
            self.memories.remove(target);
        }
        // Those that failed a moment sooner may now turn out to be part of an outage.
        let others = has_fallen.then_some(&self.memories).into_iter().flatten();
        let troubled = others.filter(|(other, it)| {
            *other != target && matches!(it.pods.health, Health::Troubled(_))
        });
        troubled.map(|(other, _)| other.clone()).collect()
    }

    /// Counts a rollback against the cluster's limit, before any other workload's step can be taken.
    pub fn count_rollback(&mut self, failure: &crate::api::Record, now: Timestamp) {
        self.rollbacks
            .retain(|(id, at)| *id != failure.id() && now.duration_since(*at).as_hours() < 1);
        self.rollbacks.push((failure.id(), now));
    }

    /// A watch has shown that the workload's settings may have changed.
    pub fn notice_change(&mut self, target: &Target, at: Timestamp) {
        self.memories.entry(target.clone()).or_default().changed_at = Some(at);
    }

    /// The log lines that a step asked for did not reach their record.
    pub fn ask_for_logs_again(&mut self, target: &Target) {
        if let Some(memory) = self.memories.get_mut(target) {
            memory.logs_asked = None;
        }
    }

    /// A replica that does not lead keeps the last recorded state, so that it can tell what changed while none led.
    pub fn follow(&mut self, history: &History, target: &Target, now: Option<(Snapshot, &State)>) {
        self.bystanders.remove(target);
        let recorded = history.latest(target).and_then(|latest| latest.rollout());
        match now {
            Some((snapshot, state)) if recorded.is_some_and(|it| state.is(&it.after)) => {
                self.memories.insert(
                    target.clone(),
                    Memory {
                        snapshot: Some(snapshot),
                        ..Memory::default()
                    },
                );
            }
            Some(_) => self
                .memories
                .get_mut(target)
                .into_iter()
                .for_each(|memory| memory.is_caught_up = false),
            None => drop(self.memories.remove(target)),
        }
    }

    /// The unchanged workloads that have fallen into trouble lately.
    pub(super) fn bystanders(
        &self,
        target: &Target,
        now: Timestamp,
    ) -> impl Iterator<Item = (&Target, &Bystander)> {
        self.bystanders.iter().filter(move |(other, it)| {
            *other != target && now.duration_since(it.since) <= OUTAGE_SPREAD
        })
    }

    /// Two unchanged workloads in the namespace, or one in twenty across the cluster.
    pub(super) fn others_fail(&self, target: &Target, now: Timestamp) -> bool {
        self.bystanders(target, now)
            .filter(|(other, _)| other.namespace == target.namespace)
            .count()
            >= 2
            || self.bystanders(target, now).count() >= 3.max(self.memories.len() / 20)
    }
}
