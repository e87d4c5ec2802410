//! What is remembered between one look at a workload and the next. None of it outlasts the process, or needs to.

use std::{collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{metrics::Measuring, new_errors::LogWatch, outage::Spell, usage::Needed};
use crate::{
    Map,
    api::{Record, Symptom, Target, Text},
    change::{Snapshot, State},
    history::History,
    outcome::{Exits, Health, Pod, Timing, Trouble},
};

/// What is remembered of one workload.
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
    pub(super) spell: Option<Spell>,
    /// When a pod last started that then stayed healthy.
    pub(super) started_well_at: Option<Timestamp>,
    /// When a container last started that then crashed.
    pub(super) started_badly_at: Option<Timestamp>,
    /// When it was scaled to zero, unless it has been healthy since.
    pub(super) stopped_at: Option<Timestamp>,
    /// The failure and the symptom whose log lines were last asked for.
    pub(super) logs_asked: Option<(Text, Symptom)>,
    pub(super) log_watch: Option<Box<LogWatch>>,
    /// In a replay, the records with no stated outcome, oldest first, and the state that each made.
    pub(super) unstated: Vec<(Text, Arc<State>)>,
}

impl Memory {
    /// A start is not late before this.
    pub(super) fn longest_usual_startup(&self) -> SignedDuration {
        self.usual_startup.saturating_mul(3)
    }
}

/// What the pods have done since the latest change.
#[derive(Clone, Debug, Default)]
pub(super) struct PodsSinceChange {
    pub health: Health,
    /// The same when they last showed anything, for an abort that is seen only after it has taken them away.
    pub last_shown: Health,
    /// The whole workload has been healthy.
    pub has_run: bool,
    /// This replica has known the change to have passed its soak, whatever its record says now.
    pub has_soaked: bool,
    /// At least one pod has been ready.
    pub was_ready: bool,
    pub measuring: Measuring,
    pub needed: Needed,
    /// How often the containers that are older than the change had exited, at the first look after it.
    pub exits_before: Option<Vec<Exits>>,
    /// How often containers had exited, when each last did so as usual.
    pub usual_exits: Vec<Exits>,
    /// How a CronJob's first Job failed, while that alone is not yet a failure of the change.
    pub failed_job: Option<Trouble>,
}

impl PodsSinceChange {
    pub fn note_usual_exit(&mut self, pod: &Pod, container: &Text, ran: SignedDuration) {
        self.needed.note_exit(container, ran);
        let is_its = |exits: &Exits| exits.are_of(pod) && exits.container == *container;
        self.usual_exits.retain(|exits| !is_its(exits));
        self.usual_exits.extend(pod.exits().filter(is_its));
    }
}

/// One replica's settings for recording, and its memory of every workload.
#[derive(Debug, Default)]
pub struct Recorder {
    pub(super) timing: Timing,
    /// A workload that is older than this was not seen to be created.
    pub(super) started: Timestamp,
    pub may_roll_back: bool,
    pub has_metrics: bool,
    pub reads_logs: bool,
    /// The failures whose rollback has lately been decided on, though their records may not say so yet.
    pub(super) rollbacks: Vec<(Text, Timestamp)>,
    memories: Map<Target, Memory>,
    /// The workloads with a pod in any trouble, or a spell that has not ended.
    troubled: BTreeSet<Target>,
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
        let is_bystander = |spell: Option<&Spell>| spell.is_some_and(Spell::is_bystander);
        let is_new_bystander =
            is_bystander(memory.spell.as_ref()) && !is_bystander(self.spell(target));
        let is_failing = memory
            .spell
            .as_ref()
            .is_some_and(|spell| spell.well_since.is_none());
        self.troubled.remove(target);
        // Those that failed a moment sooner may turn out to be part of an outage.
        let mut to_wake = Vec::new();
        if is_new_bystander {
            to_wake.extend(self.troubled.iter().cloned());
        }
        if is_failing || matches!(memory.pods.health, Health::Troubled(_)) {
            self.troubled.insert(target.clone());
        }
        if memory.snapshot.is_some() || !memory.unstated.is_empty() {
            self.memories.insert(target.clone(), memory);
        } else {
            self.memories.remove(target);
        }
        to_wake
    }

    /// Counts a rollback against the cluster's limit, before any other workload's step can be taken.
    pub fn count_rollback(&mut self, failure: &Record, now: Timestamp) {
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
    /// `live` is nothing for a workload that is gone.
    pub fn follow(&mut self, history: &History, target: &Target, live: Option<(Snapshot, &State)>) {
        self.troubled.remove(target);
        let Some((snapshot, state)) = live else {
            self.memories.remove(target);
            return;
        };
        let recorded = history.latest(target).and_then(|latest| latest.rollout());
        if recorded.is_some_and(|rollout| state.is(&rollout.after)) {
            let memory = Memory {
                snapshot: Some(snapshot),
                ..Memory::default()
            };
            self.memories.insert(target.clone(), memory);
        } else if let Some(memory) = self.memories.get_mut(target) {
            memory.is_caught_up = false;
            memory.spell = None;
        }
    }

    pub(super) fn spell(&self, target: &Target) -> Option<&Spell> {
        self.memory(target)?.spell.as_ref()
    }

    pub(super) fn healthy_since(&self, target: &Target) -> Option<Timestamp> {
        match self.memory(target)?.pods.health {
            Health::Healthy { since } => Some(since),
            _ => None,
        }
    }

    /// The workloads that are in a spell of trouble now.
    pub(super) fn failing(&self) -> impl Iterator<Item = (&Target, &Spell)> {
        let troubled = self.troubled.iter();
        troubled
            .filter_map(|target| Some((target, self.spell(target)?)))
            .filter(|(_, spell)| spell.well_since.is_none())
    }

    /// How many workloads the cluster has.
    pub(super) fn workloads(&self) -> usize {
        self.memories.len()
    }
}
