//! Where a new rollout stands among the records before it: what it mends, undoes and carries along.

use std::sync::Arc;

use super::{Context, Draft, KnownBy, MOST_CHANGES, fixes::puts_back};
use crate::{
    api::{Change, OutcomeResult, Record, Symptom, Trigger},
    blame::{
        Position, RECENT, blamed, is_reverse,
        net::{
            MeasureFrom, {self},
        },
    },
    change::{State, Transition},
};

impl Draft {
    /// The failure that the transition is an attempt to mend.
    pub(super) fn failure_to_mend(
        &self,
        transition: &Transition,
        context: Context<'_>,
    ) -> Option<&Arc<Record>> {
        transition.before.as_ref()?;
        let (failure, latest) = (self.open_failure()?, self.latest()?);
        // An earlier attempt that is back where the workload last ran well, or is running well, has ended the failure.
        let has_gone_back =
            latest.result() == OutcomeResult::Pending && net::is_back_where_it_ran(latest);
        if has_gone_back || context.is_running(latest) {
            return None;
        }
        // Pods cannot show the end of a reported failure, so time ends it.
        let is_over = !failure.symptom()?.is_from_pods()
            && failure.age(context.now) > context.rollback_window;
        (!is_over).then_some(failure)
    }

    /// The records whose changes the transition takes back, newest first.
    pub fn reversed_by(&self, transition: &Transition, context: Context<'_>) -> Vec<&Arc<Record>> {
        let recent: Vec<_> = self
            .rollouts()
            .filter(|record| record.trigger() != Some(Trigger::Restarted))
            .take(RECENT)
            .take_while(|record| context.is_recent(record))
            .collect();
        // Broken pods can be rolled back at any time. After an alert or a metric, a late undo is just another change.
        let open = self.open_failure().filter(|failure| {
            context.is_recent(failure)
                || !matches!(
                    failure.symptom(),
                    Some(Symptom::Alerted | Symptom::Degraded)
                )
        });
        let mut reversed = recent.clone();
        reversed.extend(open.filter(|failure| !context.is_recent(failure)));
        reversed.retain(|record| {
            record.spec.outcome.undone_at.is_none() && is_reverse(transition, record)
        });

        let has_recovered = self.failure_to_mend(transition, context).is_none();
        let undoes_rollback = reversed
            .iter()
            .any(|record| self.is_part_of_rollback(record));
        if has_recovered && (undoes_rollback || self.is_retry(transition)) {
            reversed.retain(|record| record.is_undo());
        } else if reversed.is_empty()
            && recent
                .iter()
                .chain(&open)
                .any(|record| returns_to_start_of(transition, record))
        {
            // A return to where an earlier change began undoes the latest one too, and the failure that it tried to mend.
            reversed.extend(open);
            reversed.extend(recent.first());
            reversed.dedup_by_key(|record| &record.name);
        }
        reversed
    }

    /// Whether the record only took back some of a failed change, as the first object of a `helm rollback` does.
    fn is_part_of_rollback(&self, record: &Record) -> bool {
        let mended = record
            .rollout()
            .and_then(|rollout| self.get(rollout.mends.as_ref()?.text()));
        let Some(failure) = mended.filter(|failure| failure.has_failed_pods() && !record.is_undo())
        else {
            return false;
        };
        !record.passed_soak()
            && record
                .spec
                .changes
                .iter()
                .all(|change| puts_back(change, failure))
    }

    /// Whether the workload is given what it failed with once more. That says nothing against the fix.
    fn is_retry(&self, transition: &Transition) -> bool {
        let (Some(before), after) = (&transition.before, &transition.after) else {
            return false;
        };
        let comes_back = |failure: &Arc<Record>| {
            failure.has_failed_pods()
                && failure.spec.cleared.is_none()
                && has_fault(after, failure)
                && !has_fault(before, failure)
        };
        let soaked_there = |record: &Arc<Record>| {
            record.passed_soak()
                && record
                    .rollout()
                    .is_some_and(|rollout| after.is(&rollout.after))
        };
        self.rollouts().take(RECENT).any(comes_back)
            && !self.rollouts().take(RECENT).any(soaked_there)
    }
}

fn returns_to_start_of(transition: &Transition, record: &Record) -> bool {
    // A new secret leaves the digest where it was, and that is no return.
    let has_moved = transition
        .before
        .as_ref()
        .is_none_or(|before| before.digest() != transition.after.digest());
    let start = record.rollout().and_then(|rollout| rollout.before.as_ref());
    has_moved && start.is_some_and(|start| transition.after.is(start))
}

/// Whether the state has all that the failure blames.
fn has_fault(state: &State, failure: &Record) -> bool {
    blamed(failure)
        .into_iter()
        .all(|change| Position::in_state(failure, change, state).is_reached())
}

/// The symptom for which an attempt to mend is excused: the failure's own, while the old fault is still in the state.
pub fn inherited(failure: &Record, attempt: &Transition) -> Option<Symptom> {
    let symptom = failure.symptom()?;
    let can_persist =
        symptom.is_from_containers() || matches!(symptom, Symptom::Reported | Symptom::Degraded);
    // Nothing can show that a secret has gone.
    let is_kept = |change: &Change| {
        change.is_masked() || Position::in_state(failure, change, &attempt.after).is_reached()
    };
    (can_persist && !failure.is_acquitted() && blamed(failure).into_iter().all(is_kept))
        .then_some(symptom)
}

/// Whether the workload has still not run well in any state.
pub fn never_ran(previous: &Record, context: Context<'_>) -> bool {
    let ran = previous.passed_soak() || context.is_running(previous);
    !ran && previous.rollout().is_some_and(|rollout| rollout.never_ran)
}

/// What the workload has been through since it last ran well, beyond this transition.
pub fn untested(
    previous: &Record,
    transition: &Transition,
    is_mending: bool,
    context: Context<'_>,
) -> Vec<Change> {
    let is_unproven = match previous.result() {
        OutcomeResult::Pending if is_mending => true,
        OutcomeResult::Pending => {
            (context.known_by)(previous) != KnownBy::LaterChanges && !previous.is_undo()
        }
        OutcomeResult::Failed if is_mending => {
            previous.has_failed_pods() || !previous.passed_soak()
        }
        _ => false,
    };
    // One record never mixes the spellings of two releases.
    if !is_unproven || previous.trigger() == Some(Trigger::Created) || !previous.is_read_as_today()
    {
        return Vec::new();
    }
    let from = if context.is_running(previous) {
        MeasureFrom::Untested
    } else {
        MeasureFrom::BeforeUntested
    };
    let mut untested = net::carried(&net::changes(previous), &transition.changes, from);
    untested.truncate(MOST_CHANGES / 2);
    untested
}
