//! Records the edits of an object that has no pods. Only its dependents, a person or an undo can speak against one.

use jiff::SignedDuration;

use super::{
    Recording,
    edits::{Edit, Edits},
};
use crate::{
    api::{Affects, OutcomeResult, Record, Text, Trigger},
    change::Transition,
    history::KnownBy,
    neighbours::affects,
    outcome::Evidence,
    settings::object::undo_patch,
    time::Saturating,
};

/// Two replicas' watches show one write at slightly different times.
const WATCH_SKEW: SignedDuration = SignedDuration::from_secs(2);

impl Recording<'_> {
    pub(super) fn look_at_object(&mut self, edits: &Edits) {
        // The step before may have been cut off between two writes.
        self.draft
            .settle(self.context(self.now, &|_| KnownBy::LaterChanges));
        for edit in edits.unrecorded(self.now) {
            if self.now < edit.ends_at() {
                self.look_again(edit.ends_at());
                break;
            }
            self.record_edit(edit);
        }
        let is_pending =
            |record: &&std::sync::Arc<Record>| record.result() == OutcomeResult::Pending;
        let pending: Vec<_> = self.draft.rollouts().filter(is_pending).cloned().collect();
        for record in pending {
            let soaked_at = record.spec.changed_at.plus(self.recorder.timing.soak);
            if self.now < soaked_at {
                self.look_again(soaked_at);
            } else {
                self.conclude(&record, Evidence::RanWell);
            }
        }
    }

    fn record_edit(&mut self, edit: &Edit) {
        let (before, after) = (edit.before.as_deref(), edit.after.as_deref());
        let Some((object, transition)) = after.or(before).zip(Transition::of_other(before, after))
        else {
            return;
        };
        if self.has_recorded(edit, &transition) {
            return;
        }
        let affected = self.within_tenant(affects(
            &self.world.inventory,
            before.into_iter().chain(after),
        ));
        if transition.changes.is_empty() || (before.is_none() && !self.creation_matters(&affected))
        {
            return;
        }
        let context = self.context(edit.at, &|_| KnownBy::LaterChanges);
        let Some(record) = self.draft.begin(&transition, context) else {
            return;
        };
        let (trigger, summary) = match (before, after) {
            (None, _) => (Trigger::Added, Some("created".into())),
            (_, None) => (Trigger::Deleted, Some("deleted".into())),
            _ => (Trigger::Updated, record.spec.summary.clone()),
        };
        let patch = || {
            // People replace an object to change the fields that no patch may change.
            let (before, after) = before
                .zip(after)
                .filter(|(old, new)| old.meta.uid == new.meta.uid)?;
            undo_patch(&before.content()?, &after.content()?).map(Text::from)
        };
        self.update_rollout(&record, |rollout| {
            rollout.trigger = trigger;
            rollout.undo_patch = patch().map(Into::into);
        });
        self.draft.update(&record.name, |spec| {
            spec.summary = summary;
            spec.affects = (affected != Affects::default()).then(|| Box::new(affected));
        });
        self.add_assessment(&record, &transition, &object.meta, edit.at);
        self.draft.settle(context);
    }

    /// Whether an earlier leader recorded the edit, or one after it.
    fn has_recorded(&self, edit: &Edit, transition: &Transition) -> bool {
        let rollouts = self.draft.rollouts();
        let mut since =
            rollouts.take_while(|record| record.spec.changed_at.plus(WATCH_SKEW) >= edit.at);
        since.any(|record| {
            let is_same = record
                .rollout()
                .is_some_and(|rollout| transition.after.is(&rollout.after));
            is_same || record.spec.changed_at > edit.at.plus(WATCH_SKEW)
        })
    }

    /// A new object takes nothing away, unless it is a network policy. And one that comes back undoes its deletion.
    fn creation_matters(&self, affected: &Affects) -> bool {
        let was_deleted = self
            .latest()
            .is_some_and(|latest| latest.trigger() == Some(Trigger::Deleted));
        let restricts = self.target.kind.name().ends_with("NetworkPolicy");
        let has_run = |workload| self.world.history.last_good(workload).is_some();
        let mut listed = affected.workloads.iter();
        let reaches_running =
            affected.whole_namespace || listed.any(|tied| has_run(&tied.workload));
        was_deleted || (restricts && reaches_running)
    }

    fn within_tenant(&self, mut affected: Affects) -> Affects {
        let scopes = self.world.history.scopes();
        affected
            .workloads
            .retain(|tied| scopes.same_tenant(&self.target.namespace, &tied.workload.namespace));
        affected
    }
}
