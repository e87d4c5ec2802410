//! The sentence that `incident` ends with.

use std::sync::Arc;

use super::suspects::{Inquiry, Suspect};
use crate::{
    api::{Kind, Record, RecordRef, Suspicion, Target, Text, Trigger},
    commands::rollback::way_back_by_hand,
    history::History,
    neighbours::HARM_ENDS_WITHIN,
    objects::workload::has_own_undo,
    text::shell_word,
    time::Saturating,
};

pub(super) fn next_step(inquiry: &Inquiry<'_>, suspect: Option<&Suspect>) -> String {
    let (history, target) = (inquiry.neighbours.history, inquiry.target);
    if let Some(stopped) = stopped_dependency(inquiry) {
        let stopped = stopped.as_seen_from(&target.namespace);
        return format!("It depends on {stopped}, which is scaled to zero. Look at that first.");
    }
    if let Some(RecordRef {
        record,
        target: changed,
    }) = unread_cause(inquiry)
    {
        let changed = changed.as_seen_from(&target.namespace);
        return format!(
            "It began to fail after {record}, a change to {changed}, whose record could not be read. Look at that first."
        );
    }
    if let Some(undone) = just_undone_cause(inquiry) {
        let change = as_change(undone, &target.namespace);
        return format!(
            "It failed after {change}, which has been undone. Pods may take five minutes to start again."
        );
    }
    let is_beyond_rollback = |suspect: &&Suspect| {
        let is_anothers = suspect.is_nearby && suspect.record.target() != *target;
        let is_mended = inquiry.failure.is_none() && suspect.record.is_undo();
        !is_mended
            && (is_anothers || target.kind.is_other_object() || suspect.record.has_open_concern())
    };
    match suspect.filter(is_beyond_rollback) {
        Some(suspect) => undo(inquiry, suspect),
        None => go_back(history, target, suspect),
    }
}

fn stopped_dependency(inquiry: &Inquiry<'_>) -> Option<Target> {
    let neighbours = inquiry.neighbours;
    let is_stopped = |dependency: &Target| {
        let workload = neighbours.inventory.workload(dependency);
        matches!(
            dependency.kind,
            Kind::Deployment | Kind::StatefulSet | Kind::Rollout
        ) && neighbours.inventory.stand_in_of(dependency).is_none()
            && workload.is_some_and(|workload| workload.progress.replicas == 0)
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
    causes.find(|cause| cause.spec.outcome.undone_at > Some(inquiry.now.minus(HARM_ENDS_WITHIN)))
}

/// As in "db-5e6666a2, a change to deploy/db".
fn as_change(record: &Record, namespace: &Text) -> String {
    let changed = record.target().as_seen_from(namespace);
    format!("{}, a change to {changed}", record.name_in(namespace))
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

fn undo(inquiry: &Inquiry<'_>, suspect: &Suspect) -> String {
    let (record, namespace) = (&suspect.record, &inquiry.target.namespace);
    let change = as_change(record, namespace);
    if inquiry.has_just_recovered_from(record) {
        return format!("It failed after {change}, and recovered when that was undone.");
    }
    let rival = likeliest_causes(inquiry).find(|cause| **cause != record.reference());
    let lead = match (inquiry.failure, rival) {
        (Some(_), Some(rival)) => {
            let rival = rival.target.as_seen_from(namespace);
            format!("The first suspect is {change}, though a change to {rival} came with it")
        }
        (Some(_), None) => format!("The likeliest cause is {change}"),
        (None, _) if record.open_errors().is_some() => {
            format!("Its log has had new errors since {change}")
        }
        (None, _) if record.has_open_concern() => {
            format!("A dependent has been failing since {change}")
        }
        (None, _) => format!("No failure is on record. The first suspect is {change}"),
    };
    match (&suspect.undo, record.spec.outcome.undone_at) {
        (Some(command), _) => format!("{lead}. To undo it, run: {command}"),
        (None, Some(_)) => format!("{lead}, which has been undone."),
        (None, None) => format!(
            "{lead}. No command undoes exactly that, so apply the earlier manifest. To see the old values, run: precedent -n {} explain {}",
            shell_word(&record.namespace),
            shell_word(&record.name)
        ),
    }
}

fn go_back(history: &History, target: &Target, suspect: Option<&Suspect>) -> String {
    let Some(good) = history.way_back(target) else {
        return "No good state is on record, so Precedent cannot say what to go back to.".into();
    };
    let command = |words: String| format!("precedent -n {} {words}", shell_word(&target.namespace));
    let back = command(format!("rollback {}", shell_word(&target.to_string())));
    let state = format!("The last good state is {} of {}", good.name, good.date());
    if history
        .latest(target)
        .is_none_or(|latest| latest.name != good.name)
    {
        if has_own_undo(target.kind) {
            return format!("{state}. {}", way_back_by_hand(history, good));
        }
        return format!("{state}. To return to it, run: {back}");
    }
    if let Some(Suspect { record, .. }) = suspect
        && record.target() == *target
        && record.trigger() != Some(Trigger::Created)
        && !record.is_undo()
        && record.ran_well()
    {
        let name = &record.name;
        let report = command(format!("outcome {} --result failed", shell_word(name)));
        if has_own_undo(target.kind) {
            return format!(
                "{state}, which it is in now. If {name} is the cause, apply the manifest before it, and run: {report}"
            );
        }
        return format!(
            "{state}, which it is in now. If {name} is the cause, run: {report} && {back}"
        );
    }
    format!("{state}, which it is in now.")
}
