//! An outcome, and what follows from it for the workload's other records.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Circumstances, Draft, KnownBy, RECENT, begin::MOST_CHANGES, blame::is_excused, net, summarise,
};
use crate::{
    api::{Doubt, Outcome, OutcomeResult, Record, Symptom, Text},
    outcome::{Conclusion, Evidence, decide},
};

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
    pub fn settle(&mut self, circumstances: Circumstances<'_>) {
        let Some(latest) = self.latest().cloned() else {
            return;
        };
        self.mark_undone(&latest, circumstances);
        self.supersede(&latest, circumstances);
        self.withdraw_lessons();
        self.weigh_rollback(&latest);
        for attempt in self
            .rollouts()
            .take(ATTEMPTS_REVISED)
            .cloned()
            .collect::<Vec<_>>()
            .iter()
            .rev()
        {
            self.note_attempt(attempt);
        }
    }

    fn mark_undone(&mut self, latest: &Record, circumstances: Circumstances<'_>) {
        let (Some(rollout), at) = (latest.rollout(), latest.spec.changed_at) else {
            return;
        };
        for name in &rollout.reverses {
            let Some(record) = self
                .get(name)
                .filter(|it| it.spec.outcome.undone_at.is_none())
            else {
                continue;
            };
            let is_part_of_failure =
                record.result() == OutcomeResult::Superseded && rollout.mends.is_some();
            if !is_part_of_failure && (circumstances.known_by)(record) != KnownBy::Statement {
                self.conclude(name, Evidence::Undone, at);
            }
            self.update(name, |spec| spec.outcome.undone_at = Some(at));
        }
    }

    /// Ends the wait for an outcome that can no longer be told apart from the latest change's.
    fn supersede(&mut self, latest: &Record, circumstances: Circumstances<'_>) {
        let is_overwritten = |record: &Record| {
            let mut changes = record.spec.changes.iter();
            latest.spec.truncated
                || changes.any(|old| latest.spec.changes.iter().any(|new| new.same_setting(old)))
        };
        let ended = (self.rollouts().skip(1).take(RECENT))
            .filter(|record| record.result() == OutcomeResult::Pending)
            .filter(|record| {
                (circumstances.known_by)(record) != KnownBy::LaterChanges || is_overwritten(record)
            });
        for name in ended.map(|record| record.name.clone()).collect::<Vec<_>>() {
            self.conclude(&name, Evidence::Replaced, latest.spec.changed_at);
        }
    }

    /// What a success taught no longer stands once the change itself has turned out to have failed.
    fn withdraw_lessons(&mut self) {
        let has_failed = |name: Option<&Text>| {
            let teacher = name.and_then(|name| self.get(name));
            teacher.is_some_and(|it| {
                it.symptom().is_some()
                    && it.spec.outcome.doubt.is_none()
                    && it.spec.dismissed.is_none()
            })
        };
        let void = |record: &Arc<Record>| {
            let blame = has_failed(record.spec.blame.as_ref().and_then(|it| it.by.as_ref()));
            let cleared = has_failed(
                record
                    .spec
                    .cleared
                    .as_ref()
                    .and_then(|it| it.record.as_ref()),
            );
            (blame || cleared).then(|| (record.name.clone(), blame, cleared))
        };
        for (name, blame, cleared) in self
            .records()
            .take(2 * RECENT)
            .filter_map(void)
            .collect::<Vec<_>>()
        {
            self.update(&name, |spec| {
                spec.blame.take_if(|_| blame);
                spec.cleared.take_if(|_| cleared);
            });
        }
    }

    /// The failure that this record is the rollback from, and how the rollback's own pods have failed.
    fn failed_rollback(&self, rollback: &Record) -> Option<(Arc<Record>, Symptom)> {
        let rollout = rollback
            .rollout()
            .filter(|_| net::is_back_where_it_ran(rollback) && !rollback.passed_soak())?;
        let failure = self.get(rollout.mends.as_ref()?)?;
        Some((
            failure.clone(),
            rollback
                .symptom()
                .filter(|symptom| symptom.is_from_pods())?,
        ))
    }

    /// A rollback that fails too points at an outage, in which nothing that was tried says anything.
    fn weigh_rollback(&mut self, rollback: &Record) {
        let Some((failure, _)) = self
            .failed_rollback(rollback)
            .filter(|(it, _)| it.spec.outcome.doubt.is_none())
        else {
            return;
        };
        self.update(&failure.name, |spec| {
            spec.outcome.doubt = Some(Doubt::RollbackFailed);
            spec.fixes.retain(|fix| fix.record.is_none());
        });
    }

    /// One that was only slow, and then succeeds, does not. Failing just as the change did is more than slowness.
    fn forgive_slow_rollback(&mut self, rollback: &Record) {
        let Some((failure, symptom)) = self.failed_rollback(rollback) else {
            return;
        };
        if (symptom == Symptom::NotReady || !symptom.is_from_containers())
            && failure.symptom() != Some(symptom)
        {
            self.update(&failure.name, |spec| {
                _ = spec
                    .outcome
                    .doubt
                    .take_if(|doubt| *doubt == Doubt::RollbackFailed);
            });
        }
    }
}

/// A new record ends the one before it, and a late outcome may revise the one before that.
const ATTEMPTS_REVISED: usize = 3;

/// A change that fails by its own fault shares the blame with the earlier ones that had not yet run well.
pub fn give_outcome(record: &mut Record, outcome: Outcome) {
    record.spec.outcome = outcome;
    let has_earlier = record
        .rollout()
        .is_some_and(|rollout| !rollout.untested.is_empty());
    if record.symptom().is_none() || !has_earlier || is_excused(record) {
        return;
    }
    let changes = net::changes(record);
    let spec = &mut record.spec;

    spec.truncated |= changes.len() > MOST_CHANGES;
    spec.changes = changes.into_iter().take(MOST_CHANGES).collect();
    spec.summary = Some(summarise(&spec.changes));
}
