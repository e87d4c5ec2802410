//! Which record is of the change that was last deployed. The newest may only be of its rollback.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::sight::Sight;
use crate::{
    api::{Kind, OutcomeResult, Record, RollbackPhase, Target, Trigger},
    blame::{net::is_back_where_it_ran, own_changes},
    rollback::is_one_release,
    time::Saturating,
};

/// How far a record's time may be from that of the write, which Kubernetes cuts to the second.
pub(super) const SLACK: SignedDuration = SignedDuration::from_secs(2);
/// How late a busy operator may be in seeing a write.
const RECORDING_LAG: SignedDuration = SignedDuration::from_secs(6);
/// A write that comes this long after an undo is no part of it.
const ANOTHER_DEPLOY: SignedDuration = SignedDuration::from_mins(1);

pub(super) enum Deployed<'a> {
    InEffect(&'a Arc<Record>),
    Undone(&'a Arc<Record>),
    /// The gate denied the workload or one of its ConfigMaps, and this is the record of that.
    Denied(&'a Arc<Record>),
}

/// `since` is when the deploy began, if that is known. There is none until the records have caught up.
pub(super) fn last<'a>(sight: &Sight<'a>, since: Option<Timestamp>) -> Option<Deployed<'a>> {
    if !sight.is_recorded() {
        return None;
    }
    let releases = releases(sight);
    let newest = *releases.first()?;
    let pairs = releases.iter().zip(releases.iter().skip(1));
    let rollbacks = pairs.take_while(|(record, previous)| match since {
        Some(since) => undoes_since(record, previous, since),
        None => {
            goes_back(record, previous)
                && !is_new_state(sight, record, previous)
                && !is_deployed_on_purpose(sight, record, previous)
        }
    });
    if let Some((_, undone)) = rollbacks.last() {
        return Some(Deployed::Undone(undone));
    }
    Some(denial(sight, newest, since).map_or(Deployed::InEffect(newest), Deployed::Denied))
}

/// The workload's changes, newest first, without those that were only the first object of the next.
fn releases<'a>(sight: &Sight<'a>) -> Vec<&'a Arc<Record>> {
    let target = sight.workload.target();
    let mut releases: Vec<&Arc<Record>> = Vec::new();
    for record in sight.world.history.changes(&target) {
        if !releases.last().is_some_and(|next| is_part_of(record, next)) {
            releases.push(record);
        }
    }
    releases
}

/// A release's ConfigMap has a record of its own if its workload comes a little later.
fn is_part_of(edit: &Record, next: &Record) -> bool {
    edit.trigger() == Some(Trigger::ConfigEdit)
        && edit.symptom().is_none()
        && !edit.passed_soak()
        && is_one_release(edit, next)
        && !overwrites(next, edit)
}

pub(super) fn overwrites(later: &Record, earlier: &Record) -> bool {
    later.spec.truncated || own_changes(later).any(|change| earlier.touches(change))
}

pub(super) fn reverses(later: &Record, earlier: &Record) -> bool {
    let rollout = later.rollout();
    rollout.is_some_and(|rollout| rollout.reverses.contains(&earlier.name))
}

/// Whether the record is of a way back from `previous`, or of as much of one as an automatic rollback has written.
pub(super) fn goes_back(record: &Record, previous: &Record) -> bool {
    let is_unfinished = previous.spec.rollback.as_ref().is_some_and(|rollback| {
        matches!(
            rollback.phase,
            RollbackPhase::Started | RollbackPhase::Abandoned
        )
    });
    record.is_undo()
        || is_back_where_it_ran(record)
        || (is_unfinished && record.trigger() == Some(Trigger::ConfigEdit))
}

/// An undo of what is older than the deploy is that deploy, unless Precedent itself made it meanwhile.
fn undoes_since(record: &Record, previous: &Record, since: Timestamp) -> bool {
    let automatic = previous.spec.rollback.as_ref();
    let is_recent = previous.spec.changed_at >= since
        || automatic.is_some_and(|rollback| rollback.has_acted() && rollback.at >= since);
    is_recent && (goes_back(record, previous) || reverses(record, previous))
}

/// A fix may take the fault out and bring newer code along. Nobody rolls back to where the workload has never been.
fn is_new_state(sight: &Sight<'_>, record: &Record, previous: &Record) -> bool {
    let Some(state) = record.rollout().map(|rollout| &rollout.after) else {
        return false;
    };
    let rollouts = sight.world.history.rollouts(&record.target());
    let older = rollouts.filter(|other| other.spec.changed_at < record.spec.changed_at);
    let mut known = older
        .filter_map(|other| other.rollout())
        .flat_map(|rollout| {
            let own = rollout.before.iter().chain([&rollout.after]);
            own.chain(&rollout.earlier)
        });
    previous.spec.rollback.is_none()
        && state.template.is_some()
        && !known.any(|known| known.template == state.template)
}

/// Whether the old version is back because it was deployed again, as after a revert in git. In doubt it is not.
fn is_deployed_on_purpose(sight: &Sight<'_>, undo: &Record, undone: &Record) -> bool {
    let Some(applied) = sight.applied else {
        return false;
    };
    if applied.at > undo.spec.changed_at.plus(ANOTHER_DEPLOY) {
        return true;
    }
    let made_undo = applied.at > undone.spec.changed_at.plus(SLACK)
        && applied.at.plus(RECORDING_LAG) >= undo.spec.changed_at;
    let (author, undoer) = (&undone.spec.changed_by, &undo.spec.changed_by);
    let is_same_author = author == undoer || author.is_none() || undoer.is_none();
    // `helm rollback` writes just as `helm upgrade` does, so only a change that left no need for one is believed.
    let ran_well =
        undone.passed_soak() && undone.symptom().is_none() && undone.spec.concerns.is_empty();
    made_undo && is_same_author && (ran_well || !applied.is_by_helm)
}

/// The denial that came after the newest change, or kept a part of its release out.
fn denial<'a>(
    sight: &Sight<'a>,
    newest: &Record,
    since: Option<Timestamp>,
) -> Option<&'a Arc<Record>> {
    let rollout = newest.rollout()?;
    // A ConfigMap's edit may be recorded just after the denial of the workload that came with it.
    let earliest = match rollout.trigger {
        Trigger::ConfigEdit => newest.spec.changed_at.minus(SLACK),
        _ => newest.spec.changed_at,
    };
    // A restart or a new Secret is a later deploy too, though it is no change.
    let deployed_since = sight
        .applied
        .map(|applied| applied.at.minus(ANOTHER_DEPLOY));
    let earliest = deployed_since.map_or(earliest, |at| at.max(earliest));
    let is_of_deploy = |record: &&Arc<Record>| {
        let at = record.last_tried_at();
        record.result() == OutcomeResult::Held
            && since.is_none_or(|since| at >= since)
            && (at > earliest || rollout.follows_denial.as_deref() == Some(&record.name))
    };
    let config_maps = sight.workload.template.config_maps().into_iter();
    let config_maps = config_maps
        .map(|name| Target::new(Kind::ConfigMap, newest.namespace.clone(), name.clone()));
    let history = &sight.world.history;
    config_maps
        .chain([newest.target()])
        .flat_map(|object| history.timeline(&object))
        .filter(is_of_deploy)
        .max_by_key(|record| record.spec.outcome.at)
}
