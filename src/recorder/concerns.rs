//! Brings a change's concerns into line with its dependents' records, and its outcome with its concerns.
//! It works from the records alone.

use std::{collections::BTreeSet, sync::Arc};

use super::{Recording, logs::doubt_from};
use crate::{
    api::{Concern, ConcernPhase, Effect, Fix, OutcomeResult, Record, Target, Text},
    history::Write,
    neighbours::{HARM_ENDS_WITHIN, concern_for, has_rival},
    outcome::Evidence,
    time::Saturating,
};

const MOST_CONCERNS: usize = 10;
/// One dependent's last words are enough, and keep the record small.
const MOST_WITH_LOGS: usize = 1;

impl Recording<'_> {
    pub(super) fn weigh_concerns(&mut self) {
        let harmed: Vec<_> = self.world.history.harmed_by(self.target).collect();
        let causes = harmed.iter().flat_map(|record| record.possible_causes());
        let suspected: BTreeSet<&Text> = causes.map(|cause| &cause.record).collect();
        let changes: Vec<_> = self
            .draft
            .rollouts()
            .filter(|record| suspected.contains(&record.name) || !record.spec.concerns.is_empty())
            .cloned()
            .collect();
        for change in changes {
            self.note_pods_are_up(&change);
            let concerns = self.concerns_of(&change, &harmed);
            self.conclude_from(&change, &concerns);
            if concerns
                .iter()
                .any(|concern| concern.phase == ConcernPhase::Open)
            {
                let given_up = change
                    .spec
                    .outcome
                    .undone_at()
                    .map(|at| at.plus(HARM_ENDS_WITHIN));
                self.look_again(given_up.filter(|at| *at > self.now));
            }
            self.draft
                .update(&change.name, |spec| spec.concerns = concerns.into());
        }
    }

    /// Harm that lasts while the change's own pods are up is more than the wait for them.
    pub(super) fn note_pods_are_up(&mut self, change: &Record) {
        let pending = self.latest_with(OutcomeResult::Pending);
        if pending.is_some_and(|latest| latest.name == change.name) && self.has_been_well() {
            self.update_rollout(change, |rollout| rollout.has_reached_pods = true);
        }
    }

    /// The confirmed ones first, and then the earliest.
    fn concerns_of(&self, change: &Record, harmed: &[&Arc<Record>]) -> Vec<Concern> {
        // Its dependents' trouble adds nothing to that of its own pods.
        if change.has_failed_pods() {
            return Vec::new();
        }
        let history = &self.world.history;
        let mut concerns = Vec::new();
        let mut harmed = harmed.to_vec();
        for known in &change.spec.concerns {
            let record = history.get(&known.dependent.namespace, &known.record);
            let is_its_record = |record: &&Arc<Record>| {
                let harm = record.spec.harm.as_ref();
                harm.is_some_and(|harm| harm.since == known.since)
            };
            match record.filter(is_its_record) {
                Some(record) if harmed.contains(&record) => {}
                Some(record) => harmed.push(record),
                // What a record showed stays true once it is pruned.
                None => concerns.push(known.clone()),
            }
        }
        let is_contested = harmed.iter().any(|record| has_rival(change, record));
        for record in harmed {
            let known = change.spec.concerns.iter();
            let mut settled = known.filter(|known| known.ended_at.is_some());
            let harm = record.spec.harm.as_deref();
            // The records that it was settled by may have been pruned since.
            let is_gone = |later| history.find(later).is_none();
            match settled.find(|known| known.record == record.name) {
                Some(known) if harm.is_some_and(|harm| harm.ended_after.iter().any(is_gone)) => {
                    concerns.push(known.clone());
                }
                _ => concerns.extend(concern_for(change, record, history, self.now)),
            }
        }
        for concern in &mut concerns {
            if is_contested && concern.phase == ConcernPhase::Confirmed {
                concern.phase = ConcernPhase::Unconfirmed;
            }
        }
        concerns.sort_by_key(|concern| {
            let is_confirmed = concern.phase == ConcernPhase::Confirmed;
            (!is_confirmed, concern.since, concern.dependent.clone())
        });
        concerns.truncate(MOST_CONCERNS);
        let with_logs = concerns
            .iter_mut()
            .filter(|concern| !concern.logs.is_empty());
        for concern in with_logs.skip(MOST_WITH_LOGS) {
            concern.logs = Box::default();
        }
        concerns
    }

    /// A confirmed concern makes the change a failure, for as long as it stays confirmed.
    fn conclude_from(&mut self, change: &Record, concerns: &[Concern]) {
        let confirmed = concerns
            .first()
            .filter(|first| first.phase == ConcernPhase::Confirmed);
        self.conclude(change, Evidence::Confirmed(confirmed));
        let revised = self.draft.get(&change.name);
        let has_failed = revised.is_some_and(|revised| revised.has_failed_by_concern());
        if has_failed == change.has_failed_by_concern() {
            return;
        }
        let own_lines = confirmed.filter(|concern| concern.errors.is_some());
        let doubt = revised.zip(own_lines).and_then(|(failure, concern)| {
            concern
                .logs
                .chunks(1)
                .find_map(|line| doubt_from(failure, line))
        });
        self.note_circumstances(&change.name);
        let undo = self.draft.rollouts().find(|record| {
            let rollout = record.rollout();
            rollout.is_some_and(|rollout| rollout.reverses.contains(&change.name))
        });
        let fix = undo.filter(|_| has_failed).map(|undo| Fix {
            action: "undoing it".into(),
            effect: Effect::Worked,
            lasted: None,
            record: Some(undo.name.clone()),
        });
        self.draft.update(&change.name, |spec| {
            spec.fixes.retain(Fix::is_by_person);
            spec.fixes.extend(fix);
            spec.outcome.doubt = spec.outcome.doubt.or(doubt);
        });
    }
}

/// The objects whose concerns these writes may bear on.
pub fn suspected_in(writes: &[Write]) -> BTreeSet<Target> {
    let records = writes
        .iter()
        .flat_map(|write| write.old.iter().chain([&write.new]));
    let causes = records.flat_map(|record| record.possible_causes());
    causes.map(|cause| cause.target.clone()).collect()
}
