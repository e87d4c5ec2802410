//! Whether to roll a failure back with no person involved. When in doubt it does nothing, and says why.
//!
//! A rollback takes three steps, with the controller's work between them:
//!
//! ```text
//! consider_rollback --(plan it)--> start_rollback --(send it)--> end_rollback
//!     Declined                     Started or Declined           Done or Abandoned
//! ```

mod checks;
mod objection;
mod undo;

use std::sync::Arc;

use objection::Objection;
pub use undo::Undo;

use super::{Recording, live::Live};
use crate::{
    api::{Change, Doubt, OutcomeResult, Record, Rollback, RollbackPhase, Symptom, Text, Trigger},
    blame::{blamed, net::is_back_where_it_ran, own_changes},
    history::Mode,
    objects::{Workload, workload::Replacement},
    outcome::Health,
    rollback::RollbackPlan,
    time::Saturating,
};

/// This replica sees a failure for itself, whatever the record says.
struct Sighting {
    doubt: Option<Doubt>,
}

impl Recording<'_> {
    /// Asks for the plan of a rollback, or writes down why there is none.
    pub(super) fn consider_rollback(&mut self, live: &Live<'_>) {
        let workload = &live.snapshot.workload;
        if !self.has_opted_in(workload) {
            return;
        }
        if let Some(failure) = self.interrupted_rollback(workload) {
            self.output.undo = Undo::of(failure, &self.draft).ok();
            return;
        }
        let Some(failure) = self.last_release().filter(|record| awaits_rollback(record)) else {
            return;
        };
        let Some(sighting) = self.sighting_of(&failure) else {
            return;
        };
        match self.undo_if_safe(live, &failure, &sighting) {
            Ok(undo) => self.output.undo = Some(undo),
            Err(objection) => self.decline(&failure, &objection),
        }
    }

    fn undo_if_safe(
        &self,
        live: &Live<'_>,
        failure: &Arc<Record>,
        sighting: &Sighting,
    ) -> Result<Undo, Objection> {
        if let Some(doubt) = sighting.doubt {
            return Err(Objection::Doubted(doubt));
        }
        self.check_workload(&live.snapshot.workload)?;
        self.check_failure(live.snapshot, failure)?;
        Undo::of(failure, &self.draft)
    }

    /// Decides whether the plan is carried out.
    pub(super) fn start_rollback(&mut self, undo: &Undo, plan: &RollbackPlan, mode: Mode) {
        let Some(failure) = self.draft.get(&undo.failure.name).cloned() else {
            return;
        };
        if let Err(objection) = self.check_plan(plan, undo) {
            return self.decline(&failure, &objection);
        }
        let at = failure
            .spec
            .rollback
            .as_ref()
            .map_or(self.now, |started| started.at);
        // Metrics that are worse a second time confirm the failure, and then its hold does not run out.
        let is_confirmed =
            failure.symptom() == Some(Symptom::Degraded) && self.earlier_rollbacks(&failure) > 0;
        let started = Rollback {
            phase: RollbackPhase::Started,
            at,
            to: Some(undo.good.record.name.clone()),
            reason: None,
            holds_until: (!is_confirmed).then(|| at.plus(self.recorder.timing.rollback_window)),
            // A ConfigMap comes first and alone, so the gate cannot hold one that is only part of the failure.
            may_return: mode != Mode::Enforce || blames_config_map_and_template(&failure),
        };
        self.write_rollback(&failure, started);
        self.output.starts_rollback = true;
    }

    /// Records that the rollback's writes have all arrived, or that one was refused.
    pub(super) fn end_rollback(&mut self, failure: &Text, refusal: Option<&str>) {
        let Some(failure) = self.draft.get(failure).cloned() else {
            return;
        };
        if let Some(reason) = refusal {
            self.decline(&failure, &Objection::Refused(reason.into()));
        } else if let Some(started) = failure.spec.rollback.as_deref() {
            let done = Rollback {
                phase: RollbackPhase::Done,
                ..started.clone()
            };
            self.write_rollback(&failure, done);
        }
    }

    fn has_opted_in(&self, workload: &Workload) -> bool {
        let mut label = workload.meta.labels.rollback.as_ref();
        // A database's data may have moved on, so a StatefulSet does not inherit its namespace's label.
        if label.is_none() && workload.kind.replacement != Replacement::InPlace {
            let scope = self.world.history.scopes().get(&self.target.namespace);
            label = scope.and_then(|scope| scope.rollback.as_ref());
        }
        self.recorder.may_roll_back && label.is_some_and(|label| label == "auto")
    }

    /// The failure whose rollback has started and is yet to be finished.
    fn interrupted_rollback(&self, workload: &Workload) -> Option<&Arc<Record>> {
        // Anyone who may write a record could claim that a rollback has started, but could not mark the workload.
        let marked = self
            .draft
            .get(workload.meta.annotations.rolling_back.as_ref()?)?;
        (marked.spec.rollback.as_ref()?.phase == RollbackPhase::Started).then_some(marked)
    }

    /// The latest change, or the failure before it if the latest only puts back that failure's ConfigMap.
    ///
    /// That is what the rollback of another workload of the release does, when the two share a ConfigMap.
    fn last_release(&self) -> Option<Arc<Record>> {
        let mut rollouts = self.draft.rollouts();
        let latest = rollouts.next()?;
        match rollouts.next() {
            Some(previous) if partly_undoes(latest, previous) => Some(previous.clone()),
            _ => Some(latest.clone()),
        }
    }

    /// A record alone never starts a rollback, since it may be out of date or written by hand.
    fn sighting_of(&self, failure: &Record) -> Option<Sighting> {
        let pods = &self.memory.pods;
        if failure.symptom() == Some(Symptom::Degraded) {
            let degraded = pods.measuring.degraded?;
            let is_fresh = self.now.duration_since(degraded.seen_at).as_mins() < 1;
            return is_fresh.then_some(Sighting {
                doubt: degraded.doubt,
            });
        }
        let Health::Troubled(trouble) = &pods.health else {
            return None;
        };
        let is_certain = trouble.certain_at.is_some_and(|at| at <= self.now);
        let is_same = failure.symptom() == Some(trouble.symptom);
        (is_certain && is_same).then_some(Sighting {
            doubt: trouble.doubt,
        })
    }

    /// Writes down why the failure is left as it is. A rollback that had started is abandoned.
    fn decline(&mut self, failure: &Record, objection: &Objection) {
        let reason = Some(objection.to_string().into());
        let rollback = match failure.spec.rollback.as_deref() {
            Some(started) => Rollback {
                phase: RollbackPhase::Abandoned,
                reason,
                ..started.clone()
            },
            None => Rollback {
                phase: RollbackPhase::Declined,
                at: self.now,
                to: None,
                reason,
                holds_until: None,
                may_return: false,
            },
        };
        self.write_rollback(failure, rollback);
    }

    fn write_rollback(&mut self, failure: &Record, rollback: Rollback) {
        self.draft.update(&failure.name, |spec| {
            spec.rollback = Some(Box::new(rollback));
        });
    }
}

/// Whether the record is of a failure whose rollback has been neither finished nor declined.
fn awaits_rollback(record: &Record) -> bool {
    let rollback = record.spec.rollback.as_ref();
    record.result() == OutcomeResult::Failed
        && rollback.is_none_or(|rollback| rollback.phase == RollbackPhase::Started)
}

/// Whether `edit` puts some of the failure's values back in a ConfigMap, and does nothing else.
fn partly_undoes(edit: &Record, failure: &Record) -> bool {
    let puts_back = |change: &Change| {
        let mut failed_changes = failure.spec.changes.iter();
        failed_changes.any(|failed| failed.same_setting(change) && failed.from == change.to)
    };
    edit.rollout()
        .is_some_and(|rollout| rollout.mends.as_deref() == Some(&failure.name))
        && edit.trigger() == Some(Trigger::ConfigEdit)
        && !is_back_where_it_ran(edit)
        && own_changes(edit).all(puts_back)
}

fn blames_config_map_and_template(failure: &Record) -> bool {
    let changes = blamed(failure);
    changes.iter().any(|change| change.config_map.is_some())
        && changes.iter().any(|change| change.config_map.is_none())
}
