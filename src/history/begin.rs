//! A new rollout's record.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{
    Context, Draft, MOST_CHANGES, Scopes, lineage, readable::most_telling, summary::summarise_in,
};
use thin_vec::ThinVec;

use crate::{
    api::{
        Digest, EditedKey, ExperienceSpec, Fingerprint, Outcome, Record, Rollout, Source, Text,
        Trigger,
    },
    change::Transition,
    time::Saturating,
};

const RESPELT: &str = "changed only order or spelling";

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
    ExperienceSpec {
        target_ref: target.reference(),
        changed_at: at,
        changes: most_telling(changes, MOST_CHANGES).into(),
        truncated: changes.len() > MOST_CHANGES,
        summary: Some(summary(transition)),
        description: transition.description.clone().map(Into::into),
        outcome,
        source: Source::Observed,
        service: identity.service.clone().map(Into::into),
        app: identity.app.clone().map(Into::into),
        environment: scopes.environment(&target.namespace).map(Into::into),
        tenant: scopes.tenant(&target.namespace).cloned().map(Into::into),
        images: identity.images.clone().into(),
        ..ExperienceSpec::default()
    }
}

fn summary(transition: &Transition) -> Text {
    if transition.before.is_none() {
        "created".into()
    } else if transition.only_respells() {
        RESPELT.into()
    } else if transition.changes.is_empty() && transition.changes_template() {
        "restarted".into()
    } else {
        summarise_in(&transition.changes, transition.after.containers.len())
    }
}

impl Draft {
    /// Records a transition that was applied, as `Pending`. One that changes no setting is recorded only as an attempt
    /// to mend a failure.
    pub fn begin(&mut self, transition: &Transition, context: Context<'_>) -> Option<Arc<Record>> {
        let mended = self.failure_to_mend(transition, context);
        if transition.changes.is_empty() {
            let is_attempt =
                mended.is_some() && (transition.changes_template() || transition.only_respells());
            if !is_attempt {
                self.add_checksums_to_latest(transition);
                return None;
            }
        }
        let mut rollout = Rollout {
            trigger: trigger(transition),
            before: transition
                .before
                .as_ref()
                .map(|before| before.fingerprint()),
            after: transition.after.fingerprint(),
            inherits: context.failing_with,
            never_ran: transition.before.is_none(),
            edited_keys: edited_keys(transition),
            ..Rollout::default()
        };
        let mut untested_checksums: &[_] = &[];
        if let Some(previous) = self.latest() {
            rollout.untested =
                lineage::untested(previous, transition, mended.is_some(), context).into();
            rollout.never_ran |= lineage::never_ran(previous, context);
            if !rollout.untested.is_empty() {
                untested_checksums = previous.checksums();
            }
        }
        rollout.checksums = self.checksums(untested_checksums, transition);
        if let Some(failure) = mended {
            rollout.mends = Some(failure.name.clone().into());
            // Pods that passed their soak with a fault, and are well with it now, can also start with it.
            let is_dormant = context.was_well && failure.passed_soak() && failure.has_failed_pods();
            rollout.inherits = lineage::inherited(failure, transition).filter(|_| !is_dormant);
        }
        let reversed = self.reversed_by(transition, context);
        rollout.reverses = reversed.iter().map(|record| record.name.clone()).collect();
        // To undo an undo is to try again.
        if let Some(newest) = reversed.first()
            && !newest.is_undo()
        {
            rollout.undoes = Some(newest.name.clone().into());
        }
        let spec = describe(transition, context.scopes, Outcome::default(), context.now);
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
            earlier: earlier.into(),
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
        let (trigger, summary) = if transition.after.is_retyped(&before) {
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

    /// Begins the record of a workload that is well again, after a failure that keeps its own record.
    pub fn recovery(
        &mut self,
        transition: &Transition,
        scopes: &Scopes,
        at: Timestamp,
    ) -> Option<Arc<Record>> {
        let rollout = Rollout {
            trigger: Trigger::Restarted,
            before: Some(self.latest()?.rollout()?.after.clone()),
            after: transition.after.fingerprint(),
            ..Rollout::default()
        };
        let spec = unchanged(transition, "recovered", scopes, at);
        Some(self.append(transition, rollout, spec))
    }

    /// The name follows from the record before and the new state, so two writers of one rollout make one record.
    fn append(
        &mut self,
        transition: &Transition,
        rollout: Rollout,
        mut spec: ExperienceSpec,
    ) -> Arc<Record> {
        let target = &transition.target;
        let mut parent = "";
        if let Some(previous) = self.latest() {
            parent = &previous.name;
            // Records are ordered by time, so a clock that steps back must not reorder them.
            let earliest = previous
                .spec
                .changed_at
                .plus(SignedDuration::from_millis(1));
            spec.changed_at = spec.changed_at.max(earliest);
        }
        spec.rollout = Some(Box::new(rollout));
        let state = transition.after.digest().to_string();
        let mut identity = Digest::of([target.kind.short(), &target.name, parent, &state]);
        while self.get(&target.resource_name(identity)).is_some() {
            identity = Digest::of([identity.bytes()]);
        }
        self.add(Record::named(target, identity, spec))
    }
}

fn trigger(transition: &Transition) -> Trigger {
    match transition.before {
        None => Trigger::Created,
        Some(_) if transition.changes_template() => Trigger::Updated,
        Some(_) => Trigger::ConfigEdit,
    }
}

fn edited_keys(transition: &Transition) -> ThinVec<EditedKey> {
    let Some(before) = &transition.before else {
        return ThinVec::new();
    };
    let recorded = most_telling(&transition.changes, MOST_CHANGES);
    let mut keys = before.edited_keys(&transition.after, &recorded);
    keys.truncate(MOST_CHANGES);
    keys.into()
}

fn unchanged(
    transition: &Transition,
    summary: &str,
    scopes: &Scopes,
    now: Timestamp,
) -> ExperienceSpec {
    ExperienceSpec {
        changes: ThinVec::new(),
        truncated: false,
        summary: Some(summary.into()),
        description: None,
        ..describe(transition, scopes, Outcome::default(), now)
    }
}
