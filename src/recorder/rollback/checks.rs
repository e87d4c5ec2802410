//! What must be true of the workload, of the failure and of the plan before anything is rolled back.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{objection::Objection, undo::Undo};
use crate::{
    api::{Record, Symptom, Target, Text, Trigger, Verdict},
    blame::{Gap, Weakness, blamed, weakness},
    change::Snapshot,
    objects::{
        Edits, Workload,
        workload::{Brake, Replacement},
    },
    outcome::Health,
    recorder::{Recording, goes_back, observation::is_updated_in_place},
    rollback::RollbackPlan,
    settings::{ReadAs, base_name},
};

/// More rollbacks than this, across the cluster and within that time, point at an outage.
const MOST_ROLLBACKS: usize = 3;
const WITHIN: SignedDuration = SignedDuration::from_mins(10);

/// A sync may bring a failure back once, which confirms it. More often than that, Precedent would be fighting someone.
const MOST_OF_ONE_STATE: usize = 2;

impl Recording<'_> {
    pub(super) fn check_workload(&self, workload: &Workload) -> Result<(), Objection> {
        if workload.kind.replacement == Replacement::NextJob {
            return Err(Objection::CronJob);
        }
        let is_borrowed = self.world.inventory.borrower_of(self.target).is_some();
        if workload.kind.replacement == Replacement::Steps || is_borrowed {
            return Err(Objection::ArgoRollouts);
        }
        if workload.progress.brake == Some(Brake::Paused) {
            return Err(Objection::Paused);
        }
        if workload.meta.controller().is_some() {
            return Err(Objection::Owned);
        }
        if self.is_flaggers_target() {
            return Err(Objection::Flagger);
        }
        Ok(())
    }

    pub(super) fn check_failure(&self, live: &Snapshot, failure: &Record) -> Result<(), Objection> {
        if failure.passed_soak()
            || self.memory.pods.has_soaked
            || failure.trigger() == Some(Trigger::Restarted)
        {
            return Err(Objection::PassedSoak);
        }
        if goes_back(failure) {
            return Err(Objection::IsUndo);
        }
        if was_overridden(failure, live) {
            return Err(Objection::Overridden);
        }
        if self.earlier_rollbacks(failure) >= MOST_OF_ONE_STATE {
            return Err(Objection::RolledBackTwice);
        }
        if blamed(failure).is_empty() {
            return Err(Objection::NothingBlamed);
        }
        // That nobody has undone the change yet is no weakness here, since this rollback would.
        let mut undone = failure.clone();
        undone.spec.outcome.undone_at = Some(self.now.into());
        match weakness(&undone, self.now) {
            // A secret cannot be held, but it can be rolled back.
            None | Some(Weakness::Unrecognisable(Gap::Secret)) => Ok(()),
            Some(weakness) => Err(Objection::WeakEvidence(weakness)),
        }
    }

    pub(super) fn check_plan(&self, plan: &RollbackPlan, undo: &Undo) -> Result<(), Objection> {
        if let Some(obstacle) = plan.obstacles.first() {
            return Err(Objection::Obstacle(obstacle.to_string()));
        }
        if !undo.is_untouched(plan) {
            return Err(Objection::ChangedSince);
        }
        for write in &plan.config_maps {
            if let Some(reader) = self.healthy_reader(write.name(), &write.edits) {
                let config_map = write.name().clone();
                return Err(Objection::TakenUp { reader, config_map });
            }
        }
        let marked = plan.live.workload.meta.annotations.rolling_back.as_ref();
        let is_acted_on = marked == Some(&undo.failure.name);
        if !is_acted_on && self.other_recent_rollbacks(&undo.failure) >= MOST_ROLLBACKS {
            return Err(Objection::Outage);
        }
        Ok(())
    }

    /// How often Precedent has rolled back this very state before.
    pub(super) fn earlier_rollbacks(&self, failure: &Record) -> usize {
        let state = |record: &Record| record.rollout().map(|rollout| rollout.after.settings);
        self.draft
            .rollouts()
            .filter(|other| other.name != failure.name && state(other) == state(failure))
            .filter(|other| rolled_back_at(other).is_some())
            .count()
    }

    /// How many other failures in this cluster have just been rolled back, whether or not their records say so yet.
    fn other_recent_rollbacks(&self, failure: &Record) -> usize {
        let is_recent = |at| self.now.duration_since(at).unsigned_abs() < WITHIN.unsigned_abs();
        let mut ids = BTreeSet::new();
        for record in self.world.history.records() {
            if record.spec.origin.is_none() && rolled_back_at(record).is_some_and(is_recent) {
                ids.insert(record.id());
            }
        }
        for (id, at) in &self.recorder.rollbacks {
            if is_recent(*at) {
                ids.insert(id.clone());
            }
        }
        ids.remove(&failure.id());
        ids.len()
    }

    /// Another workload that is not in trouble, and whose pods have the values that `edits` would take back.
    fn healthy_reader(&self, config_map: &Text, edits: &Edits) -> Option<Target> {
        let mut readers = self
            .world
            .inventory
            .consumers(&self.target.namespace, config_map);
        let reader = readers.find(|reader| {
            reader.target() != *self.target && self.runs_well_with(reader, config_map, edits)
        })?;
        Some(reader.target())
    }

    fn runs_well_with(&self, reader: &Workload, config_map: &Text, edits: &Edits) -> bool {
        let usages: Vec<_> = reader
            .template
            .references
            .iter()
            .filter(|reference| {
                reference.config_map == *config_map && reads_any(&reference.usage, edits)
            })
            .map(|reference| &reference.usage)
            .collect();
        if usages.is_empty() {
            return false;
        }
        let target = reader.target();
        // A workload that this replica has yet to look at may be running well.
        let Some(memory) = self
            .recorder
            .memory(&target)
            .filter(|memory| memory.is_caught_up)
        else {
            return true;
        };
        let latest = self.world.history.latest(&target);
        let has_values = usages.into_iter().any(is_updated_in_place)
            || memory.pods.was_ready
            || !latest.is_some_and(|record| is_unproven_edit(record, config_map));
        has_values && !is_failing(&memory.pods.health)
    }
}

/// The record may not say so yet, and then the annotation on a change that was held does.
fn was_overridden(failure: &Record, live: &Snapshot) -> bool {
    let assessment = failure.spec.assessment.as_ref();
    let was_held = assessment.is_some_and(|assessment| assessment.verdict == Verdict::Hold);
    let config_maps = live.config_maps.iter().map(|config_map| &config_map.meta);
    let mut objects = config_maps.chain([&live.workload.meta]);
    failure.is_overridden()
        || (was_held && objects.any(|meta| meta.annotations.r#override.is_some()))
}

fn rolled_back_at(record: &Record) -> Option<Timestamp> {
    let rollback = record.spec.rollback.as_ref()?;
    rollback.has_acted().then_some(rollback.at)
}

fn reads_any(usage: &ReadAs, edits: &Edits) -> bool {
    match usage {
        ReadAs::Variable { key, .. } => edits.contains_key(key),
        ReadAs::Files { keys, .. } => {
            keys.is_empty() || keys.iter().any(|key| edits.contains_key(key))
        }
        ReadAs::Variables { .. } => true,
    }
}

/// Whether the record is of an edit to this ConfigMap that has not passed its soak.
fn is_unproven_edit(record: &Record, config_map: &Text) -> bool {
    let mut changes = record.spec.changes.iter();
    record.trigger() == Some(Trigger::ConfigEdit)
        && !record.passed_soak()
        && changes.any(|change| change.config_map.as_deref() == Some(base_name(config_map)))
}

/// Some pods that are merely not ready are no failure.
fn is_failing(health: &Health) -> bool {
    match health {
        Health::Troubled(trouble) => trouble.symptom != Symptom::NotReady || trouble.is_outright(),
        Health::Healthy { .. } | Health::Unproven => false,
    }
}
