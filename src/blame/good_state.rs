//! The states that a workload can go back to: those that ran well, and that no failure has blamed since.

use std::sync::Arc;

use super::{Position, RECENT, blamed, blames_only_secrets};
use crate::api::{Change, Fingerprint, OutcomeResult, Record, Symptom};

/// How many good states a workload can always return to.
pub const GOOD_STATES: usize = 10;

/// A state that ran well, and the record that shows it.
#[derive(Clone, Copy)]
pub struct Success<'a> {
    pub record: &'a Arc<Record>,
    pub state: &'a Fingerprint,
}

impl Record {
    /// Whether its state passed the soak, and nothing that is its own fault has happened since.
    pub fn ran_well(&self) -> bool {
        let is_not_its_fault = self.spec.outcome.doubt.is_some() || self.spec.dismissed.is_some();
        self.result() == OutcomeResult::Succeeded || (self.passed_soak() && is_not_its_fault)
    }
}

/// The newest few states that ran well, each once. `records` are one workload's, newest first.
pub fn successes<'a>(records: impl Iterator<Item = &'a Arc<Record>>) -> Vec<Success<'a>> {
    let mut found: Vec<Success<'a>> = Vec::new();
    for record in records
        .filter(|record| record.is_rollout())
        .take(10 * RECENT)
    {
        let Some(rollout) = record.rollout() else {
            continue;
        };
        // The old revisions of a workload that was found running are taken to have run well.
        let own = record.ran_well().then_some(&rollout.after);
        for state in own.into_iter().chain(&rollout.earlier) {
            if !found.iter().any(|known| known.state.is_same(state)) {
                found.push(Success { record, state });
            }
            if found.len() == GOOD_STATES {
                return found;
            }
        }
    }
    found
}

/// Whether a failure of the same workload takes a success's standing away.
///
/// `position` is where the state that succeeded stands to all that the failure blames.
pub fn invalidates_good_state(failure: &Record, success: &Record, position: Position) -> bool {
    if failure.spec.cleared.is_some() {
        return false;
    }
    match failure.symptom() {
        None => false,
        // Healthy pods cannot disprove what a person saw, so it does not matter which came first.
        Some(Symptom::Reported) => position.is_reached(),
        Some(symptom) => {
            let is_later = failure.spec.changed_at > success.spec.changed_at;
            let is_certain = !symptom.is_full_cluster() && failure.spec.outcome.doubt.is_none();
            is_later && is_certain && position == Position::At
        }
    }
}

/// The newest good state that has a record of its own. A rollback goes there.
///
/// `records` are one workload's, newest first.
pub fn last_good<'a>(
    records: impl Iterator<Item = &'a Arc<Record>> + Clone,
) -> Option<&'a Arc<Record>> {
    let successes = successes(records.clone());
    let records: Vec<_> = records.collect();
    for success in successes {
        let invalidates = |failure: &Arc<Record>| {
            let position = recorded_position(failure, success, records.iter().copied());
            invalidates_good_state(failure, success.record, position)
        };
        if success.record.ran_well() && !records.iter().copied().any(invalidates) {
            return Some(success.record);
        }
    }
    None
}

/// Where a past state stands to a failure, as far as the records show. The gate has the state itself to look at.
fn recorded_position<'a>(
    failure: &Record,
    success: Success<'_>,
    records: impl Iterator<Item = &'a Arc<Record>>,
) -> Position {
    let Some(failed) = failure.rollout() else {
        return Position::Clear;
    };
    if blamed(failure).is_empty() {
        return Position::Clear;
    }
    // No digest covers a secret, so a failure that blames only secrets was of another state with the same digest.
    let is_that_state =
        failed.after.settings == success.state.settings && !blames_only_secrets(failure);
    if is_that_state || still_has_blamed(failure, success.record, records) {
        Position::At
    } else {
        Position::Clear
    }
}

/// Whether the success came after the failure, with no change to a blamed setting in between.
fn still_has_blamed<'a>(
    failure: &Record,
    success: &Record,
    records: impl Iterator<Item = &'a Arc<Record>>,
) -> bool {
    let (failed_at, succeeded_at) = (failure.spec.changed_at, success.spec.changed_at);
    if succeeded_at <= failed_at {
        return false;
    }
    let blamed = blamed(failure);
    let is_blamed = |change: &Change| blamed.iter().any(|suspect| suspect.same_setting(change));
    !records
        .filter(|record| record.is_rollout())
        .skip_while(|record| record.spec.changed_at > succeeded_at)
        .take_while(|record| record.spec.changed_at > failed_at)
        .any(|record| record.spec.changes.iter().any(is_blamed))
}
