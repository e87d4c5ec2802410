//! What the harm to a dependent says of a change.
//!
//! | Then | The concern |
//! |---|---|
//! | The harm lasts | is `Open` |
//! | It ends with no undo and no other change, or outlasts the undo | is dropped |
//! | It ends on the undo of this change alone | is `Confirmed`, or `Unconfirmed` where that proves too little |
//! | It ends on the undo or the mending of another earlier change, with this one's object left alone | is dropped |
//! | It ends after any other change | is `Fixed` by that change |

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{
        Concern, ConcernPhase, Harm, Kind, PossibleCause, Record, RecordRef, Suspicion, Target,
        Trigger,
    },
    history::History,
    time::Saturating,
};

/// The kubelet's longest back-off is five minutes, and the container then needs a moment to start.
pub const HARM_ENDS_WITHIN: SignedDuration = SignedDuration::from_mins(6);

/// The concern that `change` has on account of the harm on `harmed`, if it has one.
pub fn concern_for(
    change: &Record,
    harmed: &Record,
    history: &History,
    now: Timestamp,
) -> Option<Concern> {
    let harm = harmed.spec.harm.as_deref()?;
    let suspicion = harm.suspicion_of(&change.reference())?;
    if harmed.spec.dismissed.is_some() {
        return None;
    }
    let (phase, fix) = match harm.ended_at {
        None if suspicion != Suspicion::Likeliest || outlasts_undo(change, harmed, now) => {
            return None;
        }
        None => (ConcernPhase::Open, None),
        Some(_) => ending(change, &harmed.target(), harm, suspicion, history)?,
    };
    let is_near = harmed.namespace == change.namespace;
    let logs = &harmed.spec.outcome.logs;
    Some(Concern {
        dependent: harmed.target(),
        record: harmed.name.clone(),
        symptom: harm.symptom,
        since: harm.since,
        ended_at: harm.ended_at,
        phase,
        fix,
        inferred: suspicion == Suspicion::Inferred,
        errors: None,
        logs: if is_near {
            logs.as_slice().into()
        } else {
            Box::default()
        },
    })
}

/// Whether a workload that `change` may have harmed had a likelier cause, and recovered when that was dealt with.
///
/// The undo of `change` then proves nothing, since the other cause may reach further than anyone can see.
pub fn has_rival(change: &Record, harmed: &Record) -> bool {
    harmed.spec.harm.as_ref().is_some_and(|harm| {
        let is_dealt_with = |cause: &PossibleCause| {
            let mut later = harm.ended_after.iter();
            cause.suspicion == Suspicion::Likeliest
                && cause.change.target != change.target()
                && later.any(|later| later.target == cause.change.target)
        };
        harm.suspicion_of(&change.reference()) == Some(Suspicion::Possible)
            && harm.causes.iter().any(is_dealt_with)
    })
}

/// A CronJob can show nothing before its next Job.
fn outlasts_undo(change: &Record, harmed: &Record, now: Timestamp) -> bool {
    let undone_at = change.spec.outcome.undone_at();
    harmed.spec.target_ref.kind != Kind::CronJob
        && undone_at.is_some_and(|at| now >= at.plus(HARM_ENDS_WITHIN))
}

fn ending(
    change: &Record,
    dependent: &Target,
    harm: &Harm,
    suspicion: Suspicion,
    history: &History,
) -> Option<(ConcernPhase, Option<RecordRef>)> {
    if ended_on_undo_of(change, harm, history) {
        let is_proof = suspicion != Suspicion::Inferred && can_be_confirmed(change);
        let phase = if is_proof {
            ConcernPhase::Confirmed
        } else {
            ConcernPhase::Unconfirmed
        };
        return Some((phase, None));
    }
    let is_to_its_object = |later: &&RecordRef| later.target == change.target();
    let was_touched = harm
        .ended_after
        .iter()
        .any(|later| is_to_its_object(&later));
    let mut undone = harm
        .ended_after
        .iter()
        .filter_map(|later| undone_by(later, history));
    // The dependent's own rollback may be how it made do with the change.
    let is_anothers =
        undone.any(|other| other.spec.changed_at <= harm.since && other.target() != *dependent);
    let mends_other_suspect = harm.ended_after.iter().any(|later| {
        let mut suspects = harm.causes.iter().map(|cause| &cause.change.target);
        later.target != change.target() && suspects.any(|suspect| *suspect == later.target)
    });
    if suspicion != Suspicion::Likeliest || ((is_anothers || mends_other_suspect) && !was_touched) {
        return None;
    }
    let changes = harm.ended_after.iter();
    let mut others = changes.filter(|later| !undoes(later, change, history));
    let fix = others.clone().find(is_to_its_object).or(others.next())?;
    Some((ConcernPhase::Fixed, Some(fix.clone())))
}

fn undone_by<'a>(undo: &RecordRef, history: &'a History) -> Option<&'a Arc<Record>> {
    let name = history.find(undo)?.rollout()?.undoes.as_ref()?;
    history.get(&undo.target.namespace, name.text())
}

fn ended_on_undo_of(change: &Record, harm: &Harm, history: &History) -> bool {
    let mut changes = harm.ended_after.iter();
    !harm.ended_after.is_empty() && changes.all(|later| undoes(later, change, history))
}

/// Whether `later` is the undo of `change`, or a part of it, and brings nothing else.
fn undoes(later: &RecordRef, change: &Record, history: &History) -> bool {
    let (Some(later), Some(undone_at)) = (history.find(later), change.spec.outcome.undone_at())
    else {
        return false;
    };
    later.target() == change.target()
        && later.spec.changed_at <= undone_at
        && later.spec.changes.iter().all(|moved| change.touches(moved))
}

/// A rollback is never held. And callers that failed while no pod was up yet show only that a restart takes time.
fn can_be_confirmed(change: &Record) -> bool {
    let replaced_pods =
        change.spec.target_ref.kind.is_workload() && change.trigger() == Some(Trigger::Updated);
    !change.is_undo() && (change.has_reached_pods() || !replaced_pods)
}
