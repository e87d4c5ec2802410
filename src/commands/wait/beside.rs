//! What speaks against a deploy although its own record is a success. A release is more than its pod template.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Answer, Ending, deployed::SLACK, sight::Sight};
use crate::{
    api::{Concern, OutcomeResult, Record, Trigger},
    blame::{RECENT, standing_concern},
    commands::incident::Presence,
    neighbours::{HARM_ENDS_WITHIN, Neighbours},
    rollback::ONE_RELEASE,
    time::Saturating,
};

/// A dependent may be sick for reasons of its own, so it is waited for only this long after the soak.
const DEPENDENT_PATIENCE: SignedDuration = SignedDuration::from_mins(5);

pub(super) struct Deploy<'a> {
    pub sight: &'a Sight<'a>,
    /// It has run well.
    pub change: &'a Arc<Record>,
    pub since: Option<Timestamp>,
}

impl Deploy<'_> {
    /// The worst of what speaks against it.
    pub fn objection(&self) -> Option<Answer> {
        let mut all = self.of_other_objects();
        all.extend(self.stamp_was_undone());
        all.extend(self.earlier_harm());
        all.extend(self.lacks_pods());
        all.into_iter().max_by_key(|answer| answer.result)
    }

    fn answer(&self, result: Ending, reason: impl Into<String>) -> Answer {
        Answer::new(&self.sight.workload.target(), result, reason)
    }

    /// A new Secret makes a revision and no change, so only the revisions show that it was taken back.
    fn stamp_was_undone(&self) -> Option<Answer> {
        let sight = self.sight;
        let began = self
            .since
            .unwrap_or(self.change.spec.changed_at.plus(SLACK));
        // With no time to go by, a restart that went back to an older revision is the rollback of the failure before it.
        let is_of_deploy = |failure: &Record| {
            let is_later = failure.spec.changed_at >= began;
            let mended = self
                .change
                .rollout()
                .and_then(|rollout| rollout.mends.as_ref());
            let was_mended = self.change.spec.changes.is_empty()
                && mended.is_some_and(|name| *name == failure.name);
            match self.since {
                Some(_) => is_later,
                None => sight.abandoned_at.is_some() && (is_later || was_mended),
            }
        };
        let mut rollouts = sight.world.history.rollouts(&self.change.target());
        let failed = rollouts.find(|record| {
            let revision = record.rollout().and_then(|rollout| rollout.revision);
            record.trigger() == Some(Trigger::Restarted)
                && record.symptom().is_some()
                && is_of_deploy(record)
                && revision
                    .zip(sight.revision)
                    .is_some_and(|(then, now)| then != now)
        });
        if let Some(failure) = failed {
            let reason = format!("it {}, and was rolled back", failure.past_tense());
            return Some(Answer::citing(sight, failure, Ending::Failed, reason));
        }
        (sight.abandoned_at >= Some(began) && !sight.is_tried_first())
            .then(|| self.answer(Ending::RolledBack, "its newest revision was rolled back"))
    }

    /// The edits of its Services and the like that came with it, or have come since.
    fn of_other_objects(&self) -> Vec<Answer> {
        let (sight, target) = (self.sight, self.change.target());
        let history = &sight.world.history;
        let began = self
            .since
            .unwrap_or(self.change.spec.changed_at.minus(ONE_RELEASE));
        let mut answers = Vec::new();
        for edit in history.affecting(&target, began) {
            let object = edit.target();
            if !object.kind.is_other_object() || !self.still_counts(edit) {
                continue;
            }
            let (result, what) = match standing_concern(edit, sight.now) {
                Some(concern) => (Ending::Concern, concern.sentence(&edit.namespace)),
                None if edit.is_set_aside() => continue,
                None => match edit.result() {
                    OutcomeResult::Failed => {
                        (Ending::Failed, format!("that {}", edit.past_tense()))
                    }
                    OutcomeResult::RolledBack => (Ending::RolledBack, "that was undone".into()),
                    OutcomeResult::Pending if history.latest(&object) == Some(edit) => {
                        (Ending::Pending, "it has yet to pass its soak".into())
                    }
                    _ => continue,
                },
            };
            let reason = format!("{object} was changed too, and {what}");
            answers.push(Answer::citing(sight, edit, result, reason));
        }
        answers
    }

    /// With no time to go by, an edit counts until its object's next change, which an undo is not. But one that was
    /// undone by the time of this deploy was part of another.
    fn still_counts(&self, edit: &Record) -> bool {
        let is_it_or_its_undo = |latest: &Arc<Record>| {
            let mut reversed = latest
                .rollout()
                .into_iter()
                .flat_map(|rollout| &rollout.reverses);
            latest.name == edit.name || reversed.any(|name| *name == edit.name)
        };
        let latest = self.sight.world.history.latest(&edit.target());
        let deployed_by = self.change.spec.changed_at.plus(SLACK);
        let undone_at = edit.spec.outcome.undone_at();
        self.since.is_some()
            || (latest.is_some_and(is_it_or_its_undo)
                && undone_at.is_none_or(|at| at > deployed_by))
    }

    /// A release that follows a harmful one usually has the same fault. If it is the fix, the harm soon ends.
    fn earlier_harm(&self) -> Option<Answer> {
        let sight = self.sight;
        let lasts = |concern: &&Concern| {
            let is_here = concern.dependent.namespace == self.change.namespace;
            let presence = Presence::of(&concern.dependent, &sight.world.inventory);
            !is_here || presence == Presence::Running
        };
        let earlier = sight.world.history.changes(&self.change.target());
        let (record, concern) = earlier.take(RECENT).find_map(|record| {
            standing_concern(record, sight.now)?;
            Some((record, record.open_concerns().find(lasts)?))
        })?;
        let harm = concern.sentence(&record.namespace);
        let name = &record.name;
        Some(if self.change.age(sight.now) < HARM_ENDS_WITHIN {
            let reason = format!("it may yet end the harm of {name}: {harm}");
            Answer::citing(sight, record, Ending::Pending, reason)
        } else {
            let reason = format!("the harm of {name} goes on: {harm}");
            Answer::citing(sight, record, Ending::Concern, reason)
        })
    }

    /// Pods fail before their record says so, and those of a scale-up have none.
    fn lacks_pods(&self) -> Option<Answer> {
        let (sight, target) = (self.sight, self.change.target());
        if sight.short_of_pods.contains(&target) {
            return Some(self.answer(Ending::Pending, "not all of its pods are ready"));
        }
        let changed_at = self.change.spec.changed_at;
        let began = self.since.unwrap_or(changed_at).max(changed_at);
        let waited = self
            .change
            .age(sight.now)
            .min(sight.now.duration_since(began));
        if waited > DEPENDENT_PATIENCE {
            return None;
        }
        let dependents = Neighbours::of(sight.world).dependents(&target);
        let sick = dependents.into_iter().find(|link| {
            let failure = sight.world.history.open_failure(&link.target);
            sight.short_of_pods.contains(&link.target)
                && failure.is_none_or(|failure| failure.spec.changed_at >= began)
        })?;
        let reason = format!("{}, which depends on it, lacks ready pods", sick.target);
        Some(self.answer(Ending::Pending, reason))
    }
}
