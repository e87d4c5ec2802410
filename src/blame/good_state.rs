//! The states that a workload can go back to: those that ran well, and that no failure has blamed since.

use std::sync::Arc;

use super::{Position, RECENT, blamed, blames_only_secrets};
use crate::api::{Change, Fingerprint, OutcomeResult, Record, Symptom};

/// How many good states a workload can always return to.
pub const GOOD_STATES: usize = 10;

/// A workload that flips between a few states may have its older good ones far back.
const MOST_SEARCHED: usize = 10 * RECENT;

/// A state that ran well, and the record that shows it.
#[derive(Clone, Copy)]
pub struct Success<'a> {
    pub record: &'a Arc<Record>,
    pub state: &'a Fingerprint,
}

impl Success<'_> {
    /// Whether the state is the one that the record's own change made, and no old revision that it lists.
    fn is_own(&self) -> bool {
        self.record.ran_well()
            && self
                .record
                .rollout()
                .is_some_and(|rollout| rollout.after.is_same(self.state))
    }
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
        .take(MOST_SEARCHED)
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
        // Nor do they say anything of a concern's harm, which a later change may have left as it was.
        Some(_) if failure.has_failed_by_concern() => position == Position::At,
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
    for success in successes.into_iter().filter(Success::is_own) {
        let invalidates = |other: &Arc<Record>| {
            let position = recorded_position(other, success, records.iter().copied());
            invalidates_good_state(other, success.record, position)
        };
        if !records.iter().copied().any(invalidates) {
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
///
/// That matters for a reported failure, whose pods go on looking healthy through later changes.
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

#[cfg(test)]
mod tests {
    use crate::{
        api::{Digest, Fingerprint, Kind, Symptom::CrashLoop, Target},
        testing::{Story, app},
    };

    #[test]
    fn a_state_that_failed_later_is_no_way_back_though_its_record_lists_old_revisions() {
        let target = Target::new(Kind::Deployment, "prod", "payments");
        let story = Story::new()
            .ran([app().tag("1")])
            .with_records_edited(|record| {
                let old_revision = Fingerprint {
                    settings: Digest::of(["old"]),
                    ..Fingerprint::default()
                };
                record.spec.rollout.as_mut().unwrap().earlier = vec![old_revision].into();
            });
        assert!(story.world().history.last_good(&target).is_some());

        let story = story
            .ran([app().tag("2")])
            .later(2)
            .failed(CrashLoop, [app().tag("1")]);
        let records = story.world().history.timeline(&target);
        let without_second = [&records[2], &records[0]];
        assert_eq!(super::last_good(without_second.into_iter()), None);
    }
}
