//! Which records to drop when there are too many. What teaches least goes first.

use std::{collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{History, blamed};
use crate::api::{Digest, Fingerprint, OutcomeResult, Record, Source, Target};

/// How many good states a workload can always return to.
pub const GOOD_STATES: usize = 10;
/// A failure older than this only warns.
pub const FAILURES_HOLD_FOR: SignedDuration = SignedDuration::from_hours(365 * 24);
/// A rollback older than this is nothing.
pub const ROLLBACKS_WARN_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
/// A deleted workload is not expected back once its newest record is older than this.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub per_workload: usize,
    pub per_cluster: usize,
}

#[derive(Debug, Default)]
pub struct Surplus {
    pub records: Vec<Arc<Record>>,
    /// The cluster is at its cap with records that must all be kept.
    pub is_full: bool,
}

impl History {
    /// The states that succeeded on the workload, newest first and each once, with the record that shows it.
    pub fn successes(&self, target: &Target) -> impl Iterator<Item = (&Arc<Record>, &Fingerprint)> + use<'_> {
        let mut seen: Vec<(Digest, Option<Digest>)> = Vec::new();
        let states = self
            .rollouts(target)
            .take(10 * super::RECENT)
            .filter_map(|record| Some((record, record.rollout()?)))
            .flat_map(|(record, rollout)| {
                let own = (record.result() == OutcomeResult::Succeeded).then_some(&rollout.after);
                own.into_iter().chain(&rollout.earlier).map(move |state| (record, state))
            });
        let is_new = move |(_, state): &(_, &Fingerprint)| {
            let is_new = !seen.contains(&(state.settings, state.template));
            seen.extend(is_new.then_some((state.settings, state.template)));
            is_new
        };
        states.filter(is_new)
    }

    pub fn surplus(&self, retention: Retention, now: Timestamp, exists: impl Fn(&Target) -> bool) -> Surplus {
        let mut records = Vec::new();
        let mut spare = Vec::new();
        let is_crowded = self.len() >= retention.per_cluster;
        for (target, timeline) in
            self.timelines.0.iter().filter(|(_, it)| is_crowded || it.len() > retention.per_workload)
        {
            let is_abandoned = is_crowded
                && timeline.iter().all(|record| record.age(now) > ABANDONED_AFTER && !can_hold(record, now))
                && !exists(target);
            let mut droppable = self.droppable(target, is_abandoned, now);
            let over = timeline.len().saturating_sub(retention.per_workload).min(droppable.len());
            records.extend(droppable.drain(..over).map(|(_, record)| record.clone()));
            spare.extend(droppable);
        }
        let over = (self.len() - records.len()).saturating_sub(retention.per_cluster);
        let is_full = is_crowded && self.len() - records.len() - spare.len() >= retention.per_cluster;
        spare.sort_unstable_by_key(|(worth, record)| (*worth, super::order(record)));
        records.extend(spare.into_iter().take(over).map(|(_, record)| record.clone()));
        Surplus { records, is_full }
    }

    /// The workload's records that no hold and no rollback relies on, each with its worth, least first.
    fn droppable(&self, target: &Target, is_abandoned: bool, now: Timestamp) -> Vec<(u8, &Arc<Record>)> {
        let timeline = self.timeline(target);
        // A mirror is dropped when its original no longer counts.
        let is_mirror = |record| self.scopes.origin(record).is_some();
        let good = self.successes(target).take(GOOD_STATES).map(|(record, _)| record);
        let way_back = good.chain(self.latest(target)).chain(self.open_failure(target));
        let mut needed: BTreeSet<_> = way_back.filter(|_| !is_abandoned).map(|it| &it.name).collect();
        for record in
            timeline.iter().filter(|record| is_written_by_person(record) || can_hold(record, now) || is_mirror(record))
        {
            needed.insert(&record.name);
        }
        let mut droppable: Vec<_> =
            timeline.iter().filter(|it| !needed.contains(&it.name)).map(|it| (worth(it, now), it)).collect();
        droppable.sort_by_key(|(worth, _)| *worth);
        droppable
    }
}

fn is_written_by_person(record: &Record) -> bool {
    let spec = &record.spec;
    let has_notes =
        [&spec.root_cause, &spec.root_cause_class, &spec.lesson, &spec.dismissed].iter().any(|it| it.is_some());
    has_notes
        || spec.severity.is_some()
        || (spec.source != Source::Observed && spec.rollout.is_none() && record.result().was_applied())
        || record.symptom() == Some(crate::api::Symptom::Reported)
        || spec.fixes.iter().any(|fix| fix.record.is_none())
        || spec.cleared.as_ref().is_some_and(|cleared| cleared.record.is_none())
        || (record.result().was_applied() && spec.decision.as_ref().is_some_and(|decision| decision.reason.is_some()))
}

pub fn can_hold(record: &Record, now: Timestamp) -> bool {
    let is_cleared = record.spec.cleared.as_ref().is_some_and(|cleared| cleared.everywhere);
    let is_weak = record.spec.outcome.doubt.is_some() || record.age(now) > FAILURES_HOLD_FOR;
    record.symptom().is_some() && !is_cleared && !is_weak && !blamed(record).is_empty()
}

fn worth(record: &Record, now: Timestamp) -> u8 {
    let is_today = record.age(now) < SignedDuration::from_hours(24);
    match record.result() {
        OutcomeResult::Failed => 4,
        OutcomeResult::RolledBack if record.age(now) <= ROLLBACKS_WARN_FOR => 3,
        OutcomeResult::Held | OutcomeResult::Pending if is_today => 3,
        OutcomeResult::RolledBack => 2,
        OutcomeResult::Succeeded => 1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::Symptom::CrashLoop,
        testing::{Story, app},
    };

    /// The workloads that lose a record at this cap, and whether it is still full.
    fn pruned(story: &mut Story, per_cluster: usize, exists: bool) -> (Vec<String>, bool) {
        let now = story.now;
        let surplus = story.history().surplus(Retention { per_workload: 50, per_cluster }, now, |_| exists);
        (surplus.records.iter().map(|it| it.spec.target_ref.name.to_string()).collect(), surplus.is_full)
    }

    #[test]
    fn at_the_cap_a_workload_that_is_long_gone_makes_room() {
        let mut story = Story::new().ran([app().named("preview")]).later(31).ran([app()]);
        assert_eq!(pruned(&mut story, 1, false), (vec!["preview".into()], true));
        assert_eq!(pruned(&mut story, 2, false), (vec![], false));
        assert_eq!(pruned(&mut story, 1, true), (vec![], true));
    }

    #[test]
    fn a_deleted_workload_keeps_its_way_back_while_a_failure_can_hold_it() {
        let mut story = Story::new().ran([app().tag("1")]).failed(CrashLoop, [app().tag("2")]).later(31);
        assert_eq!(pruned(&mut story, 1, false), (vec![], true));
    }
}
