//! The good state that a rollback would return to, and whether that undoes the failed release and nothing else.

use std::sync::Arc;

use super::objection::Objection;
use crate::{
    api::{Change, OutcomeResult, Record, Trigger},
    blame::{
        own_changes, {self},
    },
    history::{Draft, summarise},
    rollback::{GoodState, RollbackPlan, is_one_release},
    text,
};

/// A failure to undo, and the state from before its release.
#[derive(Clone, Debug)]
pub struct Undo {
    pub failure: Arc<Record>,
    pub good: GoodState,
}

impl Undo {
    /// Finds the last good state before the failure, and objects unless going there undoes exactly one release.
    pub(super) fn of(failure: &Arc<Record>, draft: &Draft) -> Result<Self, Objection> {
        let earlier = draft
            .records()
            .skip_while(|record| record.name != failure.name);
        let good = blame::last_good(earlier.skip(1))
            .and_then(|good| GoodState::new(good, draft.rollouts()))
            .ok_or(Objection::NotFromGoodState)?;
        let undo = Self {
            failure: failure.clone(),
            good,
        };
        undo.check_changes_between()?;
        undo.check_starting_state()?;
        Ok(undo)
    }

    /// The only changes between the good state and the failure may be the ConfigMaps of the failure's own release.
    fn check_changes_between(&self) -> Result<(), Objection> {
        let Self { failure, good } = self;
        let between: Vec<_> = good
            .since
            .iter()
            .take_while(|record| record.name != failure.name)
            .filter(|record| !good.is_separate_rotation(record))
            .collect();
        let shares_blame = !failure.untested().is_empty();
        let is_untested =
            |record: &Record| shares_blame && record.result() == OutcomeResult::Superseded;
        if !between.iter().all(|record| is_untested(record)) {
            return Err(Objection::NotFromGoodState);
        }
        if let Some(other) = between
            .iter()
            .find(|record| !is_one_release(record, failure))
        {
            return Err(Objection::SharedBlame {
                earlier: described(other),
                failed: described(failure),
            });
        }
        // A release's ConfigMaps may come a little ahead of its workload. A rollout before it is another release.
        if between
            .iter()
            .any(|record| record.trigger() != Some(Trigger::ConfigEdit))
        {
            return Err(Objection::NotFromGoodState);
        }
        Ok(())
    }

    /// The release must have begun from exactly the good state.
    fn check_starting_state(&self) -> Result<(), Objection> {
        let good = &self.good;
        let Some(first) = good.since.first() else {
            return Ok(());
        };
        let rollout = first.rollout().ok_or(Objection::NotFromGoodState)?;
        // The digests of two releases cannot be compared, and then the plan's own check must do.
        if rollout.after.reading != good.digests.reading {
            return Ok(());
        }
        let before = rollout.before.as_ref().ok_or(Objection::NotFromGoodState)?;
        if before.settings != good.digests.settings {
            return Err(Objection::NotFromGoodState);
        }
        if before.spelling != good.digests.spelling {
            return Err(Objection::EarlierRespelling);
        }
        Ok(())
    }

    /// Whether each object is as it failed or, after a rollback that was cut off, as it was before. Anything else is a
    /// person's fix.
    pub(super) fn is_untouched(&self, plan: &RollbackPlan) -> bool {
        let live = &plan.live_state;
        let failed = self.failure.rollout();
        let has_known_template = failed.is_some_and(|rollout| live.has_template_of(&rollout.after))
            || self.good.seen_from(live).has_template_of(live);
        let takes_back = |change: &Change| {
            let mut failed_changes = self.failure.spec.changes.iter();
            failed_changes.any(|failed| failed.same_setting(change) && failed.to == change.from)
        };
        has_known_template && plan.changes.iter().all(takes_back)
    }
}

/// As in "payments-7c1d9e02 (env.MODE a -> b, by admin)".
fn described(record: &Record) -> String {
    let own: Vec<Change> = own_changes(record).cloned().collect();
    let change = if own.is_empty() {
        record.title()
    } else {
        summarise(&own)
    };
    let change = text::line(&change);
    match &record.spec.changed_by {
        Some(user) => format!("{} ({change}, by {user})", record.name),
        None => format!("{} ({change})", record.name),
    }
}
