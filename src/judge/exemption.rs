//! Rule 1, continued: a hold becomes a warning where a denial would leave things worse.

use std::sync::Arc;

use super::{Case, Caveat, Finding, going_back};
use crate::{
    api::{Change, OutcomeResult, Record, Symptom, Verdict},
    blame::has_run,
    history::Relation,
};

pub struct Exemption<'a> {
    case: Case<'a>,
    /// Why the whole change is never held, whatever it repeats.
    way_back: Option<Caveat>,
}

impl<'a> Exemption<'a> {
    pub fn of(case: Case<'a>) -> Self {
        let way_back = if escapes_failure(case) {
            Some(Caveat::EscapesFailure)
        } else if undoes_to_soaked_state(case) {
            Some(Caveat::UndoesToSoakedState)
        } else {
            None
        };
        Self { case, way_back }
    }

    pub fn is_way_back(&self) -> bool {
        self.way_back.is_some()
    }

    pub fn apply(&self, mut finding: Finding) -> Finding {
        if finding.verdict != Verdict::Hold {
            return finding;
        }
        if let Some(caveat) = &self.way_back {
            finding.soften(caveat.clone());
        } else if holds_only_undo(self.case, &finding) {
            finding.soften(Caveat::PartUndoesLatest);
        } else if self.case.transition.is_owned {
            finding.soften(Caveat::Owned);
        } else if self.case.transition.is_deletion {
            finding.soften(Caveat::Deletion);
        }
        finding
    }
}

/// While a workload is failing, nothing that it ran before is held.
fn escapes_failure(case: Case<'_>) -> bool {
    let Some(latest) = case.latest() else {
        return false;
    };
    if !case.is_failing() {
        return false;
    }
    // The failure itself is no way out of it, though a sync may ask for it before its rollback is on record.
    let failed = match latest.result() {
        OutcomeResult::Failed => latest.rollout().map(|rollout| rollout.after.settings),
        _ => None,
    };
    for rollout in case.rollouts().filter_map(|record| record.rollout()) {
        let mut states = rollout
            .before
            .iter()
            .chain([&rollout.after])
            .chain(&rollout.earlier);
        if states.any(|state| Some(state.settings) != failed && case.returns_to(state)) {
            return true;
        }
    }
    // As when `kubectl set image` takes the image back, and leaves the rest.
    case.transition
        .changes
        .iter()
        .all(|change| has_soaked_here(case, change))
}

/// Whether the value that `change` brings has passed a soak on this workload.
pub fn has_soaked_here(case: Case<'_>, change: &Change) -> bool {
    case.rollouts()
        .any(|record| record.passed_soak() && has_run(record, change))
}

/// An undo of the latest change is not held for going back to a state that soaked, unless that was left on purpose.
fn undoes_to_soaked_state(case: Case<'_>) -> bool {
    let Some(latest) = going_back::purely_undone_change(case).and_then(|latest| latest.rollout())
    else {
        return false;
    };
    let was_left_on_purpose = |record: &&Arc<Record>| {
        let was_rolled_back = latest.reverses.contains(&record.name)
            || latest.undoes.as_deref() == Some(&record.name);
        let is_reported =
            record.symptom() == Some(Symptom::Reported) && record.spec.cleared.is_none();
        was_rolled_back || is_reported
    };
    // A state soaks whatever a person, a dependent or its log shows, so one that came after such a failure may have it too.
    let was_its_undo = |record: &Arc<Record>| {
        latest.reverses.contains(&record.name)
            && (record.symptom() == Some(Symptom::Reported) || record.has_failed_by_concern())
    };
    if case.rollouts().any(was_its_undo) {
        return false;
    }
    let visits: Vec<_> = case
        .rollouts()
        .filter(|record| case.ends_in_state_of(record))
        .collect();
    visits.iter().any(|record| record.passed_soak()) && !visits.iter().any(was_left_on_purpose)
}

/// Whether a failure elsewhere holds only that part of the change which undoes the latest one here.
fn holds_only_undo(case: Case<'_>, hold: &Finding) -> bool {
    let is_from_elsewhere = hold
        .relation()
        .is_some_and(|relation| relation != Relation::SameWorkload);
    match going_back::undone_change(case) {
        Some(latest) if is_from_elsewhere && !latest.is_undo() => hold
            .matches
            .iter()
            .all(|matched| latest.touches(&matched.now)),
        _ => false,
    }
}
