//! A new rollout: its record, and what it does to the records before it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{History, Position, RECENT, Scopes, summarise};
use crate::{
    api::{
        Change, Digest, ExperienceSpec, Fingerprint, Outcome, OutcomeResult, Record, Rollout, Source, Text, Trigger,
    },
    change::{Transition, same_value},
};

/// Keeps a record far below 64 KiB: names and values are shortened before they get here.
pub const MOST_CHANGES: usize = 60;

/// What is known of a rollout beyond its settings.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub now: Timestamp,
    pub rollback_window: SignedDuration,
    /// The pods were failing before the change, though no record says so.
    pub already_failing: bool,
    pub witness: &'a dyn Fn(&Record) -> Witness,
}

/// How an earlier record's outcome is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Witness {
    /// Its pods are watched, and may have been healthy already, if not for the whole soak.
    Pods { ran: bool },
    /// It was stated, and no undo revises it.
    Given,
    /// Only later changes tell, as in git. It is taken to run until one undoes or overwrites it.
    Nobody,
}

impl Circumstances<'_> {
    fn has_run(self, record: &Record) -> bool {
        matches!((self.witness)(record), Witness::Pods { ran: true } | Witness::Nobody)
    }
}

/// What every record of a transition says, whatever became of it.
pub fn describe(transition: &Transition, scopes: &Scopes, outcome: Outcome, at: Timestamp) -> ExperienceSpec {
    let Transition { target, identity, changes, .. } = transition;
    let summary = match changes.as_slice() {
        _ if transition.before.is_none() => "created".into(),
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

/// Whether the transition puts back all that `record` changed, which was still in effect until now.
pub fn is_reverse(transition: &Transition, record: &Record) -> bool {
    let (Some(before), Some(rollout)) = (&transition.before, record.rollout()) else { return false };
    if matches!(rollout.trigger, Trigger::Created | Trigger::Found) || before.digest() == transition.after.digest() {
        return false;
    }
    if rollout.after.settings == before.digest()
        && rollout.before.as_ref().is_some_and(|it| it.settings == transition.after.digest())
    {
        return true;
    }
    let changes = &record.spec.changes;
    let is_back =
        |change: &Change| same_value(&change.setting, change.from.as_deref(), transition.after.value_of(change));
    let was_there = |change: &Change| Position::of_value(change, before.value_of(change)) == Position::At;
    !record.spec.truncated && changes.iter().all(is_back) && changes.iter().any(was_there)
}

impl History {
    /// Records a transition that was applied, as `Pending`. A restart is recorded only as an attempt to mend a failure.
    pub fn begin(&mut self, transition: &Transition, circumstances: Circumstances<'_>) -> Option<Arc<Record>> {
        let target = &transition.target;
        let previous = self.latest(target).cloned();
        let mends = self.failure_to_mend(transition, circumstances);
        if transition.changes.is_empty() && !(transition.replaces_pods && mends.is_some()) {
            return None;
        }
        // Records are ordered by time, so a clock that steps back must not reorder them.
        let next = previous.as_ref().map(|previous| previous.spec.changed_at + SignedDuration::from_millis(1));
        let now = next.map_or(circumstances.now, |next| next.max(circumstances.now));

        let rollout = Rollout {
            trigger: match &transition.before {
                None => Trigger::Created,
                Some(_) if transition.replaces_pods => Trigger::Updated,
                Some(_) => Trigger::ConfigEdit,
            },
            before: transition.before.as_ref().map(|before| before.fingerprint.clone()),
            after: transition.after.fingerprint.clone(),
            untested: previous.as_ref().map(|it| untested(it, transition, circumstances)).unwrap_or_default(),
            undoes: self.mark_undone(transition, now, circumstances),
            already_failing: circumstances.already_failing && mends.is_none(),
            mends,
            never_ran: transition.before.is_none() || previous.as_ref().is_some_and(|it| never_ran(it, circumstances)),
            ..Rollout::default()
        };
        self.supersede(transition, now, circumstances);
        let pending = Outcome::default();
        let spec =
            ExperienceSpec { rollout: Some(Box::new(rollout)), ..describe(transition, &self.scopes, pending, now) };
        let record = self.append(transition, previous.as_deref(), spec);
        self.note_attempt(&record);
        Some(record)
    }

    /// Records a workload that was already running, with the states of its old ReplicaSets.
    pub fn found(
        &mut self,
        transition: &Transition,
        earlier: Vec<Fingerprint>,
        outcome: Outcome,
        now: Timestamp,
    ) -> Arc<Record> {
        let previous = self.latest(&transition.target).cloned();
        let at = previous
            .as_ref()
            .map_or(now, |previous| now.max(previous.spec.changed_at + SignedDuration::from_millis(1)));
        let after = transition.after.fingerprint.clone();
        let spec = ExperienceSpec {
            changes: Vec::new(),
            truncated: false,
            summary: Some("found running".into()),
            description: None,
            rollout: Some(Box::new(Rollout { trigger: Trigger::Found, after, earlier, ..Rollout::default() })),
            ..describe(transition, &self.scopes, outcome, at)
        };
        self.append(transition, previous.as_deref(), spec)
    }

    /// The name follows from the record before and the new state, so two writers of one rollout make one record.
    fn append(&mut self, transition: &Transition, previous: Option<&Record>, spec: ExperienceSpec) -> Arc<Record> {
        let target = &transition.target;
        let parent = previous.map_or("", |previous| &previous.name);
        let mut identity =
            Digest::of([target.kind.short(), &target.name, parent, &transition.after.digest().to_string()]);
        let mut record = Record::named(target, identity, spec);
        while self.get(&record.namespace, &record.name).is_some() {
            identity = Digest::of([identity.bytes()]);
            record = Record::named(target, identity, record.spec);
        }
        let record = Arc::new(record);
        self.insert(record.clone());
        record
    }

    fn failure_to_mend(&self, transition: &Transition, circumstances: Circumstances<'_>) -> Option<Text> {
        let failure = self.open_failure(&transition.target).filter(|_| transition.before.is_some())?;
        let latest = self.latest(&transition.target)?;
        // An attempt that is back where the failure began, or is running well, has ended it.
        if latest.result() == OutcomeResult::Pending && (latest.is_undo() || circumstances.has_run(latest)) {
            return None;
        }
        // Pods cannot show the end of a reported failure, so time ends it.
        let known = failure.spec.outcome.at.unwrap_or(failure.spec.changed_at);
        let is_over = !failure.symptom()?.is_from_pods()
            && circumstances.now.duration_since(known) > circumstances.rollback_window;
        (!is_over).then(|| failure.name.clone())
    }

    /// Notes the undo on each record that the transition reverses, and returns the newest of them.
    fn mark_undone(
        &mut self,
        transition: &Transition,
        now: Timestamp,
        circumstances: Circumstances<'_>,
    ) -> Option<Text> {
        let is_recent = |record: &Record| now.duration_since(record.spec.changed_at) <= circumstances.rollback_window;
        let open = self.open_failure(&transition.target);
        let recent: Vec<_> =
            self.rollouts(&transition.target).take(RECENT).take_while(|record| is_recent(record)).collect();
        let candidates = recent.iter().copied().chain(open.filter(|failure| !is_recent(failure)));
        let mut undone: Vec<_> = candidates
            .filter(|it| it.spec.outcome.undone_at.is_none() && is_reverse(transition, it))
            .cloned()
            .collect();
        // A return to where an earlier change began undoes the latest one too, and the failure that it tried to mend.
        let began_there = |record: &&Arc<Record>| {
            record
                .rollout()
                .and_then(|it| it.before.as_ref())
                .is_some_and(|it| it.settings == transition.after.digest())
        };
        if undone.is_empty() && !transition.changes.is_empty() && recent.iter().chain(&open).any(began_there) {
            undone.extend(open.into_iter().chain(recent.first().copied()).cloned());
        }
        let is_failing = open.is_some();
        for record in &undone {
            let is_revised = match record.result() {
                // Its change has become part of the failure.
                OutcomeResult::Superseded if is_failing => false,
                OutcomeResult::Pending | OutcomeResult::Succeeded | OutcomeResult::Superseded => {
                    !record.is_undo() && (circumstances.witness)(record) != Witness::Given
                }
                _ => false,
            };
            self.update(record, |spec| {
                if is_revised {
                    spec.outcome = Outcome::new(OutcomeResult::RolledBack, now);
                }
                spec.outcome.undone_at = Some(now);
            });
            self.note_attempt(record);
        }
        // To undo an undo is to try again.
        undone.first().filter(|record| !record.is_undo()).map(|record| record.name.clone())
    }

    /// Ends the wait for an outcome that can no longer be told apart from this change's.
    fn supersede(&mut self, transition: &Transition, now: Timestamp, circumstances: Circumstances<'_>) {
        let is_overwritten = |record: &Record| {
            record.spec.changes.iter().any(|change| transition.changes.iter().any(|new| new.same_setting(change)))
        };
        let pending = self
            .rollouts(&transition.target)
            .take(RECENT)
            .take_while(|it| now.duration_since(it.spec.changed_at) <= circumstances.rollback_window);
        let pending =
            pending.chain(self.latest(&transition.target)).filter(|record| record.result() == OutcomeResult::Pending);
        let ended: Vec<_> = pending
            .filter(|record| (circumstances.witness)(record) != Witness::Nobody || is_overwritten(record))
            .cloned()
            .collect();
        for record in &ended {
            self.update(record, |spec| {
                spec.outcome =
                    Outcome { undone_at: spec.outcome.undone_at, ..Outcome::new(OutcomeResult::Superseded, now) }
            });
            self.note_attempt(record);
        }
    }
}

fn never_ran(previous: &Record, circumstances: Circumstances<'_>) -> bool {
    let ran = match previous.result() {
        OutcomeResult::Pending => circumstances.has_run(previous),
        result => result == OutcomeResult::Succeeded,
    };
    !ran && previous.rollout().is_some_and(|rollout| rollout.never_ran)
}

/// The previous changes that no healthy pod has run, and that this transition leaves in effect.
fn untested(previous: &Record, transition: &Transition, circumstances: Circumstances<'_>) -> Vec<Change> {
    let Some(rollout) = previous.rollout().filter(|it| it.trigger != Trigger::Created && !previous.is_undo()) else {
        return Vec::new();
    };
    if previous.result() != OutcomeResult::Pending || circumstances.has_run(previous) {
        return Vec::new();
    }
    let stays = |change: &&Change| !transition.changes.iter().any(|new| new.same_setting(change));
    previous.spec.changes.iter().chain(&rollout.untested).filter(stays).take(MOST_CHANGES / 2).cloned().collect()
}
