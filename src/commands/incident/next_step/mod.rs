//! What to do next about a workload in trouble.

mod go_back;
mod wording;

use std::sync::Arc;

use go_back::{go_back, is_in_good_state};
pub use wording::NextStep;
use wording::{as_change, look_at, precedent};

use super::{
    presence::Presence,
    suspects::{Inquiry, Suspect},
};
use crate::{
    api::{Record, RecordRef, Suspicion, Target, Text, Trigger},
    commands::trail::is_about,
    neighbours::HARM_ENDS_WITHIN,
    time::Saturating,
};

pub(super) fn next_step(inquiry: &Inquiry<'_>, suspect: Option<&Suspect>) -> NextStep {
    match inquiry.clues.presence {
        Presence::Running => of_running(inquiry, suspect),
        Presence::ScaledToZero => of_running(inquiry, suspect).after("It is scaled to zero"),
        Presence::Deleted => NextStep::told("It is not in the cluster"),
    }
}

fn of_running(inquiry: &Inquiry<'_>, suspect: Option<&Suspect>) -> NextStep {
    let target = inquiry.target;
    if let Some(missing) = missing_config_map(inquiry) {
        let rehearse = precedent(&target.namespace, "rollback", target) + " --dry-run";
        return NextStep::run("To see whether Precedent can restore it", rehearse).after(format!(
            "It needs configmap/{missing}, which does not exist, so apply that again"
        ));
    }
    if let Some(stopped) = stopped_dependency(inquiry) {
        let name = stopped.as_seen_from(&target.namespace);
        return look_at(&stopped).after(format!("It depends on {name}, which is scaled to zero"));
    }
    if let Some(cause) = unread_cause(inquiry) {
        let (record, changed) = (&cause.record, cause.target.as_seen_from(&target.namespace));
        return NextStep::told("Look at that first").after(format!(
            "It began to fail after {record}, a change to {changed}, whose record could not be read"
        ));
    }
    if let Some(undone) = just_undone_cause(inquiry) {
        let change = as_change(undone, &target.namespace);
        return NextStep::told("Pods may take five minutes to start again")
            .after(format!("It failed after {change}, which has been undone"));
    }
    let is_beyond_rollback = |suspect: &&Suspect| {
        let record = &suspect.record;
        let is_anothers = record.target() != *target
            && (suspect.is_nearby
                || (inquiry.came_just_before(record) && is_in_good_state(inquiry)));
        let is_mended = inquiry.failure.is_none() && record.is_undo();
        let needs_undo = is_about(record, &target.reference())
            && (!target.kind.is_workload() || record.has_open_concern());
        !is_mended && (is_anothers || needs_undo)
    };
    match suspect.filter(is_beyond_rollback) {
        Some(suspect) => undo(inquiry, suspect),
        None => go_back(inquiry, suspect),
    }
}

/// A ConfigMap's deletion has no record.
fn missing_config_map<'a>(inquiry: &Inquiry<'a>) -> Option<&'a Text> {
    let (inventory, target) = (inquiry.neighbours.inventory, inquiry.target);
    inquiry
        .failure
        .filter(|failure| failure.trigger() == Some(Trigger::Restarted) || failure.passed_soak())?;
    let mut references = inventory.workload(target)?.template.references.iter();
    let missing = references.find(|reference| {
        let stored = inventory.config_map(&target.namespace, &reference.config_map);
        !reference.optional && stored.is_none()
    });
    Some(&missing?.config_map)
}

fn stopped_dependency(inquiry: &Inquiry<'_>) -> Option<Target> {
    let neighbours = inquiry.neighbours;
    let is_stopped = |dependency: &Target| {
        Presence::of(dependency, neighbours.inventory) == Presence::ScaledToZero
    };
    // The recorder names no cause where a dependency had just been stopped.
    let harm = inquiry.failure?.spec.harm.as_ref();
    harm.filter(|harm| harm.causes.is_empty())?;
    let dependencies = neighbours.dependencies(inquiry.target).into_iter();
    dependencies.map(|link| link.target).find(is_stopped)
}

/// The user may have rights in the failing workload's namespace alone.
fn unread_cause<'a>(inquiry: &Inquiry<'a>) -> Option<&'a RecordRef> {
    let cause = likeliest_causes(inquiry).next()?;
    let is_unread = inquiry.neighbours.history.find(cause).is_none();
    is_unread.then_some(cause)
}

fn just_undone_cause<'a>(inquiry: &Inquiry<'a>) -> Option<&'a Arc<Record>> {
    let history = inquiry.neighbours.history;
    let mut causes = likeliest_causes(inquiry).filter_map(|cause| history.find(cause));
    causes.find(|cause| cause.spec.outcome.undone_at() > Some(inquiry.now.minus(HARM_ENDS_WITHIN)))
}

fn likeliest_causes<'a>(inquiry: &Inquiry<'a>) -> impl Iterator<Item = &'a RecordRef> + use<'a> {
    let harm = inquiry
        .failure
        .and_then(|failure| failure.spec.harm.as_ref());
    let causes = harm.into_iter().flat_map(|harm| &harm.causes);
    causes
        .filter(|cause| cause.suspicion == Suspicion::Likeliest)
        .map(|cause| &cause.change)
}

fn undo(inquiry: &Inquiry<'_>, suspect: &Suspect) -> NextStep {
    let (record, namespace) = (&suspect.record, &inquiry.target.namespace);
    let change = as_change(record, namespace);
    if inquiry.has_just_recovered_from(record) {
        return NextStep::told(format!(
            "It failed after {change}, and recovered when that was undone"
        ));
    }
    let rival = likeliest_causes(inquiry).find(|cause| **cause != record.reference());
    let open_concern = record.open_concerns().next();
    let lead = match (inquiry.failure, rival) {
        (Some(_), Some(rival)) => {
            let rival = rival.target.as_seen_from(namespace);
            format!("The first suspect is {change}, though a change to {rival} came with it")
        }
        (Some(_), None) if inquiry.is_probable(suspect) => {
            format!("The likeliest cause is {change}")
        }
        (Some(_), None) => {
            format!("The first suspect is {change}, though nothing is known to tie the two")
        }
        (None, _) if record.open_errors().is_some() => {
            format!("Its log has had new errors since {change}")
        }
        (None, _) if let Some(concern) = open_concern => {
            let harmed = concern.dependent.as_seen_from(namespace);
            format!("Since {change}, {harmed} has been failing")
        }
        (None, _) => format!("No failure is on record. The first suspect is {change}"),
    };
    match (&suspect.undo, record.spec.outcome.undone_at()) {
        (Some(command), _) => NextStep::run("To undo it", command.clone()).after(lead),
        (None, Some(_)) => NextStep::told(format!("{lead}, which has been undone")),
        (None, None) => NextStep::explain(record)
            .after("No command undoes exactly that, so apply the earlier manifest")
            .after(lead),
    }
}
