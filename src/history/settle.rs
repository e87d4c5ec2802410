//! An outcome, and what follows from it for the workload's other records.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Context, Draft, KnownBy, MOST_CHANGES, readable::most_telling, summary::summarise_in};
use crate::{
    api::{Doubt, Fix, Outcome, OutcomeResult, Record, Symptom, Text},
    blame::{RECENT, net, shares_blame},
    outcome::{Conclusion, Evidence, decide},
};

/// A new record ends the one before it, and a late outcome may revise the one before that.
const ATTEMPTS_REVISED: usize = 3;

impl Draft {
    /// Gives a record the outcome that the evidence calls for, and returns when time alone could call for another.
    pub fn conclude(
        &mut self,
        name: &Text,
        evidence: Evidence<'_>,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let mut record = Record::clone(self.get(name)?);
        let Conclusion { outcome, recheck } = decide(&record, evidence, now);
        if let Some(outcome) = outcome {
            if outcome.result == OutcomeResult::Succeeded {
                self.forgive_slow_rollback(&record);
            }
            give_outcome(&mut record, outcome);
            self.update(name, |spec| *spec = record.spec);
        }
        recheck
    }

    /// Brings the earlier records into line with the latest. It works from the records alone, and may be repeated.
    pub fn settle(&mut self, context: Context<'_>) {
        let Some(latest) = self.latest().cloned() else {
            return;
        };
        self.mark_undone(&latest, context);
        self.supersede(&latest, context);
        self.withdraw_lessons();
        self.doubt_if_rollback_failed(&latest);
        let attempts: Vec<_> = self.rollouts().take(ATTEMPTS_REVISED).cloned().collect();
        for attempt in attempts.iter().rev() {
            self.note_attempt(attempt);
        }
    }

    fn mark_undone(&mut self, latest: &Record, context: Context<'_>) {
        let Some(rollout) = latest.rollout() else {
            return;
        };
        let at = latest.spec.changed_at;
        for name in &rollout.reverses {
            let Some(record) = self.get(name) else {
                continue;
            };
            if record.spec.outcome.undone_at.is_some() {
                continue;
            }
            let is_part_of_failure =
                record.result() == OutcomeResult::Superseded && rollout.mends.is_some();
            if !is_part_of_failure && (context.known_by)(record) != KnownBy::Statement {
                self.conclude(name, Evidence::Undone, at);
            }
            self.update(name, |spec| spec.outcome.undone_at = Some(at.into()));
        }
    }

    /// Ends the wait for an outcome that can no longer be told apart from the latest change's.
    fn supersede(&mut self, latest: &Record, context: Context<'_>) {
        let is_overwritten = |record: &Record| {
            latest.spec.truncated
                || record
                    .spec
                    .changes
                    .iter()
                    .any(|change| latest.touches(change))
        };
        let is_ended = |record: &&Arc<Record>| {
            record.result() == OutcomeResult::Pending
                && ((context.known_by)(record) != KnownBy::LaterChanges || is_overwritten(record))
        };
        let earlier = self.rollouts().skip(1).take(RECENT);
        let ended: Vec<_> = earlier.filter(is_ended).cloned().collect();
        for record in ended {
            self.conclude(&record.name, Evidence::Replaced, latest.spec.changed_at);
        }
    }

    /// What a success taught no longer stands once that change itself has turned out to have failed, or to do harm.
    fn withdraw_lessons(&mut self) {
        let is_taught =
            |record: &&Arc<Record>| record.spec.blame.is_some() || record.spec.cleared.is_some();
        let taught: Vec<_> = self
            .records()
            .take(2 * RECENT)
            .filter(is_taught)
            .cloned()
            .collect();
        for record in taught {
            let narrowed_by = record
                .spec
                .blame
                .as_ref()
                .and_then(|blame| blame.by.as_ref());
            if narrowed_by.is_some_and(|teacher| self.has_surely_failed(teacher)) {
                self.update(&record.name, |spec| spec.blame = None);
            }
            let cleared_by = record
                .spec
                .cleared
                .as_ref()
                .and_then(|cleared| cleared.record.as_ref());
            if cleared_by.is_some_and(|teacher| self.has_surely_failed(teacher)) {
                self.update(&record.name, |spec| spec.cleared = None);
            }
        }
    }

    fn has_surely_failed(&self, name: &Text) -> bool {
        self.get(name).is_some_and(|record| {
            let has_failed = record.symptom().is_some() && record.spec.outcome.doubt.is_none();
            (has_failed || record.has_open_concern()) && record.spec.dismissed.is_none()
        })
    }

    /// If this record is a rollback whose own pods have failed, the failure that it was to end.
    fn failure_behind(&self, rollback: &Record) -> Option<Arc<Record>> {
        if !rollback.has_failed_pods()
            || rollback.passed_soak()
            || !net::is_back_where_it_ran(rollback)
        {
            return None;
        }
        self.get(rollback.rollout()?.mends.as_ref()?.text())
            .cloned()
    }

    /// A rollback that fails too points at an outage, in which nothing that was tried says anything.
    fn doubt_if_rollback_failed(&mut self, rollback: &Record) {
        if let Some(failure) = self.failure_behind(rollback) {
            self.doubt_for_failed_rollback(&failure.name);
        }
    }

    /// Casts doubt on a failure whose rollback did not end it.
    pub fn doubt_for_failed_rollback(&mut self, failure: &Text) {
        self.update(failure, |spec| {
            if spec.outcome.doubt.is_none() {
                spec.outcome.doubt = Some(Doubt::RollbackFailed);
                spec.fixes.retain(Fix::is_by_person);
            }
        });
    }

    /// Clears `RollbackFailed` when a rollback that was only slow succeeds after all.
    fn forgive_slow_rollback(&mut self, rollback: &Record) {
        let (Some(failure), Some(symptom)) = (self.failure_behind(rollback), rollback.symptom())
        else {
            return;
        };
        // Crashing, or failing just as the change did, is more than slowness.
        let may_be_slowness = symptom == Symptom::NotReady || !symptom.is_from_containers();
        let is_doubted = failure.spec.outcome.doubt == Some(Doubt::RollbackFailed);
        if is_doubted && may_be_slowness && failure.symptom() != Some(symptom) {
            self.update(&failure.name, |spec| spec.outcome.doubt = None);
        }
    }
}

/// A change that fails by its own fault shares the blame with the earlier ones that had not yet run well.
pub fn give_outcome(record: &mut Record, outcome: Outcome) {
    record.spec.outcome = outcome;
    if !shares_blame(record) || record.untested().is_empty() {
        return;
    }
    let changes = net::changes(record);
    let spec = &mut record.spec;
    spec.truncated |= changes.len() > MOST_CHANGES;
    spec.changes = most_telling(&changes, MOST_CHANGES).into();
    spec.summary = Some(summarise_in(&spec.changes, spec.images.len()));
}
