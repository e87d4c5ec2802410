//! Begins the record of a change, and ends the record of the change before it.

use jiff::{SignedDuration, Timestamp};

use super::{Recording, file_changes, memory::PodsSinceChange};
use crate::{
    api::{Action, Decision, OutcomeResult, Record, Trigger, Verdict},
    change::Transition,
    history::{Context, KnownBy},
    judge::{Override, judge},
    neighbours::Neighbours,
    objects::Meta,
    outcome::{Evidence, Health},
};

impl Recording<'_> {
    /// Records a change that was made at `at`, to a workload that has the metadata `meta`.
    pub(super) fn record_change(&mut self, transition: &Transition, meta: &Meta, at: Timestamp) {
        let ran = self.memory.pods.has_run;
        let known_by = |_: &Record| KnownBy::Pods { ran };
        let mut context = self.context(at, &known_by);
        if !transition.changes.is_empty() {
            self.end_latest(transition, context);
        }
        if let Health::Troubled(trouble) = &self.memory.pods.health
            && trouble.is_widespread()
        {
            context.failing_with = Some(trouble.symptom);
        }

        context.was_well = self.has_been_well();
        let previous = self.latest();
        let Some(record) = self.draft.begin(transition, context) else {
            return;
        };
        if let Some(previous) = previous {
            self.excuse_untried_edit(&previous, &record, at);
        }
        self.note_callers_cut_off(&record, transition);
        self.add_assessment(&record, transition, meta, at);
        self.settle();
        self.memory.pods = PodsSinceChange::default();
        if let Some(spell) = &mut self.memory.spell {
            spell.is_unchanged = false;
        }
    }

    /// With new labels, a Service may no longer select the workload. Its callers then no longer seem to depend on it.
    fn note_callers_cut_off(&mut self, record: &Record, transition: &Transition) {
        let old = transition
            .before
            .as_ref()
            .and_then(|state| state.template.as_ref());
        let Some((old, new)) = old.zip(transition.after.template.as_ref()) else {
            return;
        };
        if old.labels != new.labels {
            let cut_off = Neighbours::of(self.world).cut_off(&self.target.namespace, old, new);
            self.draft
                .update(&record.name, |spec| spec.affects = cut_off.map(Box::new));
        }
    }

    /// Concludes the latest record on what its pods last showed, since the transition is about to replace them.
    fn end_latest(&mut self, transition: &Transition, context: Context<'_>) {
        let Some(latest) = self.latest() else { return };
        let reversed = self.draft.reversed_by(transition, context);
        let is_undone = reversed.iter().any(|record| record.name == latest.name);
        // One failed Job may be chance, unless someone takes the change back for it.
        if is_undone && let Some(trouble) = self.memory.pods.failed_job.take() {
            self.memory.pods.health = Health::Troubled(trouble);
        }
        let (pods, at) = (&self.memory.pods, context.now);
        self.draft
            .conclude(&latest.name, Evidence::LastLook(&pods.health), at);

        // `helm upgrade --atomic` undoes a change whose pods never became ready.
        if is_undone && !pods.was_ready {
            let given_up = Evidence::GivenUp {
                health: &pods.health,
                patience: self.patience_before_undo(transition),
            };
            self.draft.conclude(&latest.name, given_up, at);
        }
        if is_undone {
            self.note_pods_are_up(&latest);
        }
        self.note_circumstances(&latest.name);
        self.ask_for_logs(&latest.name, transition);
        self.settle();
    }

    /// How long the pods that the transition replaces had a right to, before not being ready said anything.
    fn patience_before_undo(&self, undo: &Transition) -> SignedDuration {
        let usual = self.memory.longest_usual_startup();
        let is_starting =
            matches!(&self.memory.pods.health, Health::Troubled(trouble) if trouble.is_starting);
        match &undo.before {
            Some(state) if is_starting => usual.max(self.least_patience(state)),
            _ => usual,
        }
    }

    /// To take a ConfigMap's edit out before any pod has started with it is no evidence against the edit.
    fn excuse_untried_edit(&mut self, edit: &Record, next: &Record, at: Timestamp) {
        let is_taken_out = next
            .rollout()
            .is_some_and(|rollout| rollout.reverses.contains(&edit.name));
        if is_taken_out && is_untried_edit(edit, &self.memory.pods) {
            self.draft.conclude(&edit.name, Evidence::Replaced, at);
            self.draft.update(&edit.name, |spec| {
                spec.outcome.undone_at = Some(next.spec.changed_at.into());
            });
        }
    }

    /// Writes the change's verdict on its record, and the override if that is how a hold got through.
    pub(super) fn add_assessment(
        &mut self,
        record: &Record,
        transition: &Transition,
        meta: &Meta,
        at: Timestamp,
    ) {
        let assessment = judge(transition.clone(), None, &self.world.history, at).summary();
        let decision = match assessment.verdict {
            Verdict::Hold => override_in(meta),
            _ => None,
        };
        self.draft.update(&record.name, |spec| {
            spec.assessment = Some(Box::new(assessment));
            spec.decision = decision.map(Box::new);
        });
    }
}

/// Only the replica that answered the review knows who wrote the override, and it adds that in a note.
fn override_in(meta: &Meta) -> Option<Decision> {
    let given = Override::parse(meta.annotations.r#override.as_deref()?)?;
    Some(Decision {
        action: Action::Overridden,
        by: None,
        reason: Some(given.reason),
        token: Some(given.token),
    })
}

/// Whether the record is of a ConfigMap's edit that no pod has started with.
fn is_untried_edit(record: &Record, pods: &PodsSinceChange) -> bool {
    let is_waiting_edit =
        record.trigger() == Some(Trigger::ConfigEdit) && record.result() == OutcomeResult::Pending;
    let has_no_pods = pods.health == Health::Unproven && !pods.was_ready && !pods.has_run;
    // A running program may have reloaded a file. The undo is then worth keeping, unless the edit is already warned of.
    let may_be_reloaded = file_changes(record).next().is_some();
    let assessment = record.spec.assessment.as_ref();
    let is_warned_of = assessment.is_some_and(|assessment| assessment.verdict.is_risky());
    is_waiting_edit && has_no_pods && (!may_be_reloaded || is_warned_of)
}
