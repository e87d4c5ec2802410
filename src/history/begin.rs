//! A new rollout's record, and where it stands among the records before it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Draft, Position, RECENT, Scopes, blamed, net, summarise};
use crate::{
    api::{
        Change, Digest, Doubt, EditedKey, ExperienceSpec, Fingerprint, Outcome, OutcomeResult,
        Record, Rollout, Source, Symptom, Trigger,
    },
    change::{State, Transition},
    redact::is_masked,
    settings::same_value,
    time::Saturating,
};

/// Keeps a record far below 64 KiB: names and values are shortened before they get here.
pub const MOST_CHANGES: usize = 60;

/// What is known of a rollout beyond its settings.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub now: Timestamp,
    pub rollback_window: SignedDuration,
    pub scopes: &'a Scopes,
    /// How the pods were failing before the change, though no record says so.
    pub failing_with: Option<Symptom>,
    pub known_by: &'a dyn Fn(&Record) -> KnownBy,
}

/// How an earlier record's outcome is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownBy {
    /// Its pods are watched, and may have been healthy already, if not for the whole soak.
    Pods { ran: bool },
    /// It was stated, and no undo revises it.
    Statement,
    /// As in git, it is taken to run until a later change undoes or overwrites it.
    LaterChanges,
}

impl Circumstances<'_> {
    fn has_run(self, record: &Record) -> bool {
        matches!(
            (self.known_by)(record),
            KnownBy::Pods { ran: true } | KnownBy::LaterChanges
        )
    }
}

/// What every record of a transition says, whatever became of it.
pub fn describe(
    transition: &Transition,
    scopes: &Scopes,
    outcome: Outcome,
    at: Timestamp,
) -> ExperienceSpec {
    let Transition {
        target,
        identity,
        changes,
        ..
    } = transition;
    let summary = match &**changes {
        _ if transition.before.is_none() => "created".into(),
        [] if transition.only_respells() => RESPELT.into(),
        [] if transition.replaces_pods => "restarted".into(),
        changes => summarise(changes),
    };
    ExperienceSpec {
        target_ref: target.reference(),
        changed_at: at,
        changes: changes.iter().take(MOST_CHANGES).cloned().collect(),
        truncated: changes.len() > MOST_CHANGES,
        summary: Some(summary),
        description: transition.description.clone(),
        outcome,
        source: Source::Observed,
        service: identity.service.clone(),
        app: identity.app.clone(),
        environment: scopes.environment(&target.namespace),
        tenant: scopes.tenant(&target.namespace).cloned(),
        images: identity.images.clone(),
        ..ExperienceSpec::default()
    }
}

pub(super) const RESPELT: &str = "changed only order or spelling";

/// Whether the transition puts back all that `record` changed, which was still in effect until now.
pub fn is_reverse(transition: &Transition, record: &Record) -> bool {
    let (Some(before), Some(rollout)) = (&transition.before, record.rollout()) else {
        return false;
    };
    if matches!(rollout.trigger, Trigger::Created | Trigger::Found)
        || before.digest() == transition.after.digest()
    {
        return false;
    }
    if rollout
        .before
        .as_ref()
        .is_some_and(|it| transition.after.is(it))
        && before.is(&rollout.after)
    {
        return true;
    }
    let [before, after] =
        [before, &transition.after].map(|state| state.as_read(rollout.after.reading));
    let changes = &record.spec.changes;
    let is_back = |change: &Change| {
        same_value(
            &change.setting,
            change.from.as_deref(),
            after.value_of(change),
        )
    };
    let was_there =
        |change: &Change| Position::of_value(change, before.value_of(change)) == Position::At;
    !record.spec.truncated && changes.iter().all(is_back) && changes.iter().any(was_there)
}

impl Draft {
    /// Records a transition that was applied, as `Pending`. One that changes no setting is recorded only as an attempt
    /// to mend a failure.
    pub fn begin(
        &mut self,
        transition: &Transition,
        circumstances: Circumstances<'_>,
    ) -> Option<Arc<Record>> {
        let previous = self.latest().cloned();
        let mended = self.failure_to_mend(transition, circumstances);
        if transition.changes.is_empty()
            && !(mended.is_some() && (transition.replaces_pods || transition.only_respells()))
        {
            return None;
        }
        let reversed = self.reversed_by(transition, circumstances);
        let is_mending = mended.is_some();
        let rollout = Rollout {
            trigger: match &transition.before {
                None => Trigger::Created,
                Some(_) if transition.replaces_pods => Trigger::Updated,
                Some(_) => Trigger::ConfigEdit,
            },
            before: transition
                .before
                .as_ref()
                .map(|before| before.fingerprint()),
            after: transition.after.fingerprint(),
            untested: previous
                .as_ref()
                .map(|it| untested(it, transition, is_mending, circumstances))
                .unwrap_or_default(),
            // To undo an undo is to try again.
            undoes: reversed
                .first()
                .filter(|record| !record.is_undo())
                .map(|record| record.name.clone()),
            reverses: reversed.iter().map(|record| record.name.clone()).collect(),
            mends: mended.map(|failure| failure.name.clone()),
            inherits: mended.map_or(circumstances.failing_with, |failure| {
                inherited(failure, transition)
            }),
            never_ran: transition.before.is_none()
                || previous
                    .as_ref()
                    .is_some_and(|it| never_ran(it, circumstances)),
            edited_keys: edited_keys(transition),
            ..Rollout::default()
        };
        let spec = describe(
            transition,
            circumstances.scopes,
            Outcome::default(),
            circumstances.now,
        );
        Some(self.append(transition, rollout, spec))
    }

    /// Records a workload that was already running, with the states of its old revisions.
    pub fn found(
        &mut self,
        transition: &Transition,
        earlier: Vec<Fingerprint>,
        scopes: &Scopes,
        now: Timestamp,
    ) {
        let after = transition.after.fingerprint();
        let rollout = Rollout {
            trigger: Trigger::Found,
            after,
            earlier,
            ..Rollout::default()
        };
        self.append(
            transition,
            rollout,
            unchanged(transition, "found running", scopes, now),
        );
    }

    /// Begins the record of pods that fail with settings that had passed their soak. No setting is to blame: either
    /// their order or spelling has changed since, or something else has moved, such as a Secret.
    pub fn relapse(
        &mut self,
        transition: &Transition,
        scopes: &Scopes,
        now: Timestamp,
    ) -> Option<Arc<Record>> {
        let before = self.latest()?.rollout()?.after.clone();
        let (trigger, summary) = if transition.after.is_respelt(&before) {
            (Trigger::Updated, RESPELT)
        } else {
            (Trigger::Restarted, "no setting changed")
        };
        let rollout = Rollout {
            trigger,
            before: Some(before),
            after: transition.after.fingerprint(),
            ..Rollout::default()
        };
        Some(self.append(
            transition,
            rollout,
            unchanged(transition, summary, scopes, now),
        ))
    }

    /// The name follows from the record before and the new state, so two writers of one rollout make one record.
    fn append(
        &mut self,
        transition: &Transition,
        rollout: Rollout,
        mut spec: ExperienceSpec,
    ) -> Arc<Record> {
        let (target, previous) = (&transition.target, self.latest());
        // Records are ordered by time, so a clock that steps back must not reorder them.
        let next = previous.map(|previous| {
            previous
                .spec
                .changed_at
                .plus(SignedDuration::from_millis(1))
        });
        spec.changed_at = next.map_or(spec.changed_at, |next| next.max(spec.changed_at));
        spec.rollout = Some(Box::new(rollout));
        let parent = previous.map_or("", |previous| &previous.name);
        let mut identity = Digest::of([
            target.kind.short(),
            &target.name,
            parent,
            &transition.after.digest().to_string(),
        ]);
        while self.get(&target.resource_name(identity)).is_some() {
            identity = Digest::of([identity.bytes()]);
        }
        self.add(Record::named(target, identity, spec))
    }

    fn failure_to_mend(
        &self,
        transition: &Transition,
        circumstances: Circumstances<'_>,
    ) -> Option<&Arc<Record>> {
        let failure = self
            .open_failure()
            .filter(|_| transition.before.is_some())?;
        let latest = self.latest()?;
        // An attempt that is back where the workload last ran well, or is running well, has ended it.
        if latest.result() == OutcomeResult::Pending
            && (net::is_back_where_it_ran(latest) || circumstances.has_run(latest))
        {
            return None;
        }
        // Pods cannot show the end of a reported failure, so time ends it.
        let is_over = !failure.symptom()?.is_from_pods()
            && failure.age(circumstances.now) > circumstances.rollback_window;
        (!is_over).then_some(failure)
    }

    /// The records whose changes the transition takes back, newest first.
    pub fn reversed_by(
        &self,
        transition: &Transition,
        circumstances: Circumstances<'_>,
    ) -> Vec<&Arc<Record>> {
        let is_recent = |record: &Record| {
            circumstances.now.duration_since(record.spec.changed_at)
                <= circumstances.rollback_window
        };
        let open = self.open_failure().filter(|it| {
            is_recent(it) || !matches!(it.symptom(), Some(Symptom::Alerted | Symptom::Degraded))
        });
        let changes = self
            .rollouts()
            .filter(|record| record.trigger() != Some(Trigger::Restarted));
        let recent: Vec<_> = changes
            .take(RECENT)
            .take_while(|record| is_recent(record))
            .collect();
        let candidates = recent
            .iter()
            .copied()
            .chain(open.filter(|failure| !is_recent(failure)));
        let mut reversed: Vec<_> = candidates
            .filter(|it| it.spec.outcome.undone_at.is_none() && is_reverse(transition, it))
            .collect();
        if self.is_retry(transition, circumstances) {
            reversed.retain(|record| record.is_undo());
            return reversed;
        }
        // A return to where an earlier change began undoes the latest one too, and the failure that it tried to mend.
        let began_there = |record: &&Arc<Record>| {
            record
                .rollout()
                .and_then(|it| it.before.as_ref())
                .is_some_and(|it| transition.after.is(it))
        };
        // A new secret leaves the digest where it was, and that is no return.
        let has_moved = transition
            .before
            .as_ref()
            .is_none_or(|before| before.digest() != transition.after.digest());
        if reversed.is_empty() && has_moved && recent.iter().chain(&open).any(began_there) {
            reversed.extend(open.into_iter().chain(recent.first().copied()));
            reversed.dedup_by_key(|record| &record.name);
        }
        reversed
    }

    /// Whether a workload that has been mended is given what it failed with once more. That says nothing against the fix.
    fn is_retry(&self, transition: &Transition, circumstances: Circumstances<'_>) -> bool {
        let Some(before) = &transition.before else {
            return false;
        };
        let has_fault = |failure: &Record, state: &State| {
            blamed(failure)
                .into_iter()
                .all(|change| Position::in_state(failure, change, state).is_reached())
        };
        let comes_back = |failure: &Record| {
            failure.symptom().is_some_and(Symptom::is_from_pods)
                && failure.spec.cleared.is_none()
                && has_fault(failure, &transition.after)
                && !has_fault(failure, before)
        };
        let ran_well = |record: &Record| {
            record.passed_soak()
                && record
                    .rollout()
                    .is_some_and(|it| transition.after.is(&it.after))
        };
        self.rollouts()
            .take(RECENT)
            .any(|record| comes_back(record))
            && !self.rollouts().take(RECENT).any(|record| ran_well(record))
            && self.failure_to_mend(transition, circumstances).is_none()
    }
}

fn edited_keys(
    Transition {
        before,
        after,
        changes,
        ..
    }: &Transition,
) -> Box<[EditedKey]> {
    let recorded = changes.get(..MOST_CHANGES).unwrap_or(changes);
    before
        .iter()
        .flat_map(|before| before.edited_keys(after, recorded))
        .take(MOST_CHANGES)
        .collect()
}

fn unchanged(
    transition: &Transition,
    summary: &str,
    scopes: &Scopes,
    now: Timestamp,
) -> ExperienceSpec {
    ExperienceSpec {
        changes: Vec::new(),
        truncated: false,
        summary: Some(summary.into()),
        description: None,
        ..describe(transition, scopes, Outcome::default(), now)
    }
}

/// An attempt to mend is excused only while the old fault is still in it, and only for the same symptom.
fn inherited(failure: &Record, attempt: &Transition) -> Option<Symptom> {
    let symptom = failure.symptom().filter(|it| {
        it.is_from_containers() || matches!(it, Symptom::Reported | Symptom::Degraded)
    })?;
    let is_void =
        failure.spec.dismissed.is_some() || failure.spec.outcome.doubt.is_some_and(Doubt::acquits);
    let is_kept = |change: &Change| {
        change.to.as_deref().is_some_and(is_masked)
            || Position::in_state(failure, change, &attempt.after).is_reached()
    };
    (!is_void && blamed(failure).into_iter().all(is_kept)).then_some(symptom)
}

fn never_ran(previous: &Record, circumstances: Circumstances<'_>) -> bool {
    let ran = previous.passed_soak()
        || (previous.result() == OutcomeResult::Pending && circumstances.has_run(previous));
    !ran && previous.rollout().is_some_and(|rollout| rollout.never_ran)
}

/// What the workload has been through since it last ran well, beyond this transition.
fn untested(
    previous: &Record,
    transition: &Transition,
    is_mending: bool,
    circumstances: Circumstances<'_>,
) -> Vec<Change> {
    let is_unproven = match previous.result() {
        OutcomeResult::Pending => {
            is_mending
                || ((circumstances.known_by)(previous) != KnownBy::LaterChanges
                    && !previous.is_undo())
        }
        _ => {
            is_mending
                && previous
                    .symptom()
                    .is_some_and(|it| it.is_from_pods() || !previous.passed_soak())
        }
    };
    if !is_unproven
        || previous.trigger() == Some(Trigger::Created)
        || previous.reading() != Some(transition.after.digests.reading)
    {
        return Vec::new();
    }
    // A value that pods were ready with is where the next one is measured from, though it has not passed its soak.
    let has_run = previous.result() == OutcomeResult::Pending && circumstances.has_run(previous);
    net::carried(&net::changes(previous), &transition.changes, !has_run)
        .take(MOST_CHANGES / 2)
        .collect()
}
