//! The record of a workload that fails with no change of its own, from its first sign to its recovery.
//!
//! ```text
//! Succeeded --a dependency changes, pods fail--> Failed, with its harm --pods are steady--> Succeeded, "recovered"
//! ```
//!
//! The failure names the changes that may be its cause. Their own steps draw their concerns from it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{
    Recording,
    causes::{Explanation, HARM_WINDOW},
    live::{Live, Revision},
    memory::PodsSinceChange,
};
use crate::{
    api::{Doubt, Harm, Outcome, OutcomeResult, Record, Suspicion, Symptom, Trigger},
    neighbours::HARM_ENDS_WITHIN,
    outcome::{Evidence, Pod, Trouble},
    time::Saturating,
};

/// A pod that fails this soon after it was made has failed to start.
const START_UP: SignedDuration = SignedDuration::from_mins(2);
/// For this long, others that turn out to be failing too may still show that it was an outage.
const SECOND_THOUGHTS: SignedDuration = SignedDuration::from_mins(3);
/// A workload's attempts to mend its harm seldom number more.
pub(super) const RECENT_RECORDS: usize = 10;

impl Recording<'_> {
    /// What outside the workload explains its pods' trouble, if it had been running well as `record` left it.
    pub(super) fn explain_trouble(
        &self,
        current: &Revision,
        record: &Record,
        trouble: &Trouble,
    ) -> Explanation {
        let was_well = match record.result() {
            OutcomeResult::Succeeded => true,
            OutcomeResult::Pending => self.memory.pods.has_run,
            // A failure stands until pods have outlasted it, which may take hours.
            _ => self.has_failed_anew(record),
        };
        let nodes = &trouble.spread.nodes;
        let has_other_cause = trouble.doubt == Some(Doubt::SidecarFailed)
            || nodes.iter().any(|node| self.is_unhealthy(node));
        if !was_well || has_other_cause || !trouble.symptom.may_come_from_dependency() {
            return Explanation::default();
        }
        let is_at_start = troubled_pod(current.pods(), trouble)
            .is_some_and(|pod| pod.created().plus(START_UP) >= self.onset());
        self.explain(record, is_at_start)
    }

    /// Whether pods that were ready have not been for a while. A dependent's readiness probe may be all that fails,
    /// and people undo a change long before a new pod would be given up on.
    pub(super) fn has_lost_readiness(&mut self, live: &Live<'_>, trouble: &Trouble) -> bool {
        let spell = self.memory.spell.as_ref();
        let is_down = spell.is_some_and(|spell| spell.well_since.is_none());
        if trouble.symptom != Symptom::NotReady || !trouble.affects_half() || !is_down {
            return false;
        }
        // A container in a crash loop is not ready between its crashes either, so each start begins the wait again.
        let last_start = troubled_pod(live.pods(), trouble).and_then(Pod::last_start);
        let since = self.onset().max(last_start.unwrap_or_default());
        let due = since.plus(self.steady().max(SignedDuration::from_secs(30)));
        self.look_again(Some(due).filter(|due| *due > self.now));
        due <= self.now
    }

    /// Gives the trouble a record of its own, which blames no setting of this workload.
    pub(super) fn record_harm(
        &mut self,
        live: &Live<'_>,
        trouble: &Trouble,
        explanation: Explanation,
    ) {
        let scopes = self.world.history.scopes();
        let Some(relapse) = self.draft.relapse(live.transition, scopes, self.now) else {
            return;
        };
        let mut outcome = Outcome {
            doubt: None,
            failed_after: None,
            ..trouble.outcome(self.now)
        };
        if !trouble.is_certain(self.now) && trouble.symptom == Symptom::NotReady {
            outcome.detail = Some("Its pods stopped being ready.".into());
        }
        self.conclude(&relapse, Evidence::Stated(outcome));
        self.note_harm(&relapse, trouble, explanation);
    }

    pub(super) fn note_harm(
        &mut self,
        failure: &Record,
        trouble: &Trouble,
        explanation: Explanation,
    ) {
        let harm = Harm {
            since: self.onset(),
            symptom: trouble.symptom,
            causes: explanation.causes,
            ended_at: None,
            ended_after: Vec::new(),
        };
        if let Some(spell) = &mut self.memory.spell {
            spell.is_explained = harm.is_explained();
        }
        self.draft
            .update(&failure.name, |spec| spec.harm = Some(Box::new(harm)));
    }

    /// Harm that comes back by itself so soon had never ended, whatever was undone meanwhile.
    pub(super) fn reopen_harm(&mut self) {
        let onset = self.onset();
        let has_just_ended = |harm: &Harm| {
            let ended_at = harm.ended_at;
            ended_at.is_some_and(|at| onset.duration_since(at) <= HARM_WINDOW)
        };
        for record in self.harmed_records(has_just_ended) {
            self.update_harm(&record, |harm| {
                harm.ended_at = None;
                harm.ended_after.clear();
            });
        }
    }

    /// Takes back the causes of new harm that turns out to be part of something larger.
    pub(super) fn reconsider_harm(&mut self) {
        let is_new = |harm: &Harm| {
            harm.ended_at.is_none() && self.now.duration_since(harm.since) <= SECOND_THOUGHTS
        };
        for record in self.harmed_records(is_new) {
            let mut down = self.dependencies_down();
            down.retain(|(_, spell)| spell.since >= self.onset().minus(HARM_WINDOW));
            let mut causes = harm_of(&record).map_or_else(Vec::new, |harm| harm.causes.clone());
            causes.retain(|cause| {
                let change = self.world.history.find(&cause.change);
                cause.suspicion == Suspicion::Inferred
                    || change.is_none_or(|change| self.accounts_for_all(change, &down))
            });
            self.update_harm(&record, |harm| harm.causes = causes);
        }
    }

    /// Ends the harm once pods that have been healthy since then have stayed so.
    pub(super) fn end_harm_if_steady(&mut self, live: &Live<'_>, healthy_since: Timestamp) {
        if self
            .harmed_records(|harm| harm.ended_at.is_none())
            .is_empty()
        {
            return self.record_recovery(live);
        }
        // A new leader first records the changes that were made while none led.
        let steady_at = healthy_since.max(self.recorder.started).plus(self.steady());
        if self.now < steady_at {
            return self.look_again(steady_at);
        }
        self.end_harm(live, healthy_since.minus(HARM_ENDS_WITHIN), healthy_since);
    }

    /// Notes when the harm ended, and what changed between `since` and then.
    pub(super) fn end_harm(&mut self, live: &Live<'_>, since: Timestamp, ended_at: Timestamp) {
        for record in self.harmed_records(|harm| harm.ended_at.is_none()) {
            let Some(harm) = harm_of(&record) else {
                continue;
            };
            let changes = self.changes_between(harm, since.max(harm.since), ended_at);
            self.update_harm(&record, |harm| {
                harm.ended_at = Some(ended_at);
                harm.ended_after = changes;
            });
        }
        self.record_recovery(live);
    }

    /// The failure stays as it is, so a record after it says that the workload is well again.
    fn record_recovery(&mut self, live: &Live<'_>) {
        let Some(failure) = self.latest_with(OutcomeResult::Failed) else {
            return;
        };
        let Some((harm, ended_at)) =
            harm_of(&failure).and_then(|harm| Some((harm, harm.ended_at?)))
        else {
            return;
        };
        if failure.trigger() != Some(Trigger::Restarted) {
            // Its own last change was blamed for want of a known dependency, and another's undo has now acquitted it.
            if failure.has_failed_pods() && self.ended_on_undo(harm) {
                let success = Outcome::new(OutcomeResult::Succeeded, self.now);
                self.conclude(&failure, Evidence::Stated(success));
            }
            return;
        }
        let is_other_failure = |record: &&Arc<Record>| {
            record.trigger() == Some(Trigger::Restarted) && !record.passed_soak()
        };
        let before = self
            .draft
            .rollouts()
            .find(|record| !is_other_failure(record));
        let had_soaked = before.is_some_and(|record| record.passed_soak());
        let scopes = self.world.history.scopes();
        let Some(recovery) = self.draft.recovery(live.transition, scopes, ended_at) else {
            return;
        };
        if had_soaked {
            self.conclude(&recovery, Evidence::RanWell);
        } else {
            self.look_again(self.now);
        }
        // The next failure needs three crashes of its own.
        self.memory.pods = PodsSinceChange {
            health: self.memory.pods.health.clone(),
            // A pod that has only regained its readiness would seem to have taken all that time to start.
            needed: self.memory.pods.needed.clone(),
            has_run: true,
            was_ready: true,
            exits_before: Some(live.pods().flat_map(Pod::exits).collect()),
            ..PodsSinceChange::default()
        };
    }

    fn ended_on_undo(&self, harm: &Harm) -> bool {
        let mut changes = harm.ended_after.iter();
        changes.any(|change| {
            self.world
                .history
                .find(change)
                .is_some_and(|record| record.is_undo())
        })
    }

    fn harmed_records(&self, is_wanted: impl Fn(&Harm) -> bool) -> Vec<Arc<Record>> {
        let recent = self.draft.rollouts().take(RECENT_RECORDS);
        recent
            .filter(|record| harm_of(record).is_some_and(&is_wanted))
            .cloned()
            .collect()
    }

    fn update_harm(&mut self, record: &Record, edit: impl FnOnce(&mut Harm)) {
        self.draft.update(&record.name, |spec| {
            if let Some(harm) = &mut spec.harm {
                edit(harm);
            }
        });
    }
}

fn troubled_pod<'a>(mut pods: impl Iterator<Item = &'a Pod>, trouble: &Trouble) -> Option<&'a Pod> {
    pods.find(|pod| trouble.pod.as_ref() == Some(pod.name()))
}

pub(super) fn harm_of(record: &Record) -> Option<&Harm> {
    record.spec.harm.as_deref()
}
