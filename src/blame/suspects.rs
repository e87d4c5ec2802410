//! Which part of a change a bad outcome is laid on.

use super::{is_named_by_person, named_in_error, net, symptom};
use crate::api::{Change, Doubt, OutcomeResult, Record, Symptom};

/// The settings that a failure or a rollback blames. Anything else blames none.
pub fn blamed(record: &Record) -> Vec<&Change> {
    if !record.went_badly() || record.is_acquitted() {
        return Vec::new();
    }
    let blame = record.spec.blame.as_deref();
    let changes = record.spec.changes.iter().collect();
    // A person who names settings overrules both the excuse and the symptom.
    let suspects = if is_named_by_person(record) {
        changes
    } else if is_excused(record) {
        return Vec::new();
    } else {
        without_bystanding_secrets(record, symptom::suspects(record.symptom(), changes))
    };
    match blame {
        Some(blame) => symptom::narrowed_if_any_fit(suspects, |change| {
            blame.settings.contains(&change.setting_ref())
        }),
        None => suspects,
    }
}

/// A secret matches nothing, so its share of the blame would keep any repeat from being known. It has none where the
/// error misses a setting that was removed. An error that names any other, such as a user, may be about its password.
fn without_bystanding_secrets<'a>(
    record: &Record,
    mut suspects: Vec<&'a Change>,
) -> Vec<&'a Change> {
    if suspects.iter().any(|change| change.is_masked()) {
        let named = named_in_error(record);
        let is_missed = |change: &&Change| change.to.is_none() && suspects.contains(change);
        if !named.is_empty() && named.iter().all(is_missed) {
            suspects.retain(|change| !change.is_masked());
        }
    }
    suspects
}

impl Record {
    /// Whether the change failed, or was rolled back.
    pub fn went_badly(&self) -> bool {
        matches!(
            self.result(),
            OutcomeResult::Failed | OutcomeResult::RolledBack
        )
    }

    /// Whether a person or the evidence says that the change had nothing to do with what went wrong.
    pub fn is_acquitted(&self) -> bool {
        self.spec.dismissed.is_some() || self.spec.outcome.doubt.is_some_and(Doubt::acquits)
    }
}

/// Whether what went wrong with a change is the fault that it was trying to mend.
pub fn is_excused(record: &Record) -> bool {
    let Some(rollout) = record.rollout() else {
        return false;
    };
    if !rollout.is_attempt_to_mend() {
        return false;
    }
    let has_new_symptom = record
        .symptom()
        .is_some_and(|symptom| rollout.inherits != Some(symptom));
    if !has_new_symptom {
        return true;
    }
    // The first release kept too little to tell an attempt's own fault from the old one.
    if !rollout.knows_what_it_inherits() {
        return true;
    }
    // Whatever its symptom, a change that only went back to where the workload ran well has nothing to be blamed for.
    net::cancels_out(record)
}

/// Whether the earlier changes that had not yet run well are blamed too. Those that outlast the harm to a dependent are not.
pub fn shares_blame(record: &Record) -> bool {
    let symptom = record.symptom();
    symptom.is_some_and(|symptom| symptom != Symptom::BrokeDependent) && !is_excused(record)
}

/// What the record's own rollout changed. A failure also lists the earlier changes that share its blame.
pub fn own_changes(record: &Record) -> impl Iterator<Item = &Change> {
    let earlier = if shares_blame(record) {
        record.untested()
    } else {
        &[]
    };
    let is_earlier = |change: &Change| earlier.iter().any(|other| other.same_setting(change));
    record
        .spec
        .changes
        .iter()
        .filter(move |change| !is_earlier(change))
}

/// Whether all that a failure blames is that secrets were given new values.
pub fn blames_only_secrets(record: &Record) -> bool {
    let blamed = blamed(record);
    !blamed.is_empty() && blamed.into_iter().all(rotates_secret)
}

/// One secret reads like another, so a new one shows as a change with the same value on both sides.
pub fn rotates_secret(change: &Change) -> bool {
    change.is_masked() && change.from == change.to
}
