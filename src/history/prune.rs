//! Which records to drop when there are too many. What teaches least goes first.

use std::{collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{History, blamed};
use crate::api::{Digest, Fingerprint, Kind, Origin, OutcomeResult, Record, Source, Target, Text};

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

/// The records that one workload can do without.
#[derive(Debug, Default)]
pub struct Spare<'a> {
    /// These are past its own cap.
    over: Vec<&'a Arc<Record>>,
    /// These go if the cluster is past its cap, each by its worth.
    rest: Vec<(u8, &'a Arc<Record>)>,
}

impl History {
    /// The states that succeeded on the workload, newest first and each once, with the record that shows it.
    pub fn successes(
        &self,
        target: &Target,
    ) -> impl Iterator<Item = (&Arc<Record>, &Fingerprint)> + use<'_> {
        let mut seen: Vec<(Digest, Option<Digest>)> = Vec::new();
        let states = self
            .rollouts(target)
            .take(10 * super::RECENT)
            .filter_map(|record| Some((record, record.rollout()?)))
            .flat_map(|(record, rollout)| {
                let own = record.is_good().then_some(&rollout.after);
                own.into_iter()
                    .chain(&rollout.earlier)
                    .map(move |state| (record, state))
            });
        let is_new = move |(_, state): &(_, &Fingerprint)| {
            let is_new = !seen.contains(&(state.settings, state.template));
            seen.extend(is_new.then_some((state.settings, state.template)));
            is_new
        };
        states.filter(is_new)
    }

    /// The workloads and ConfigMaps that may have records to spare.
    pub fn prunable(&self, retention: Retention) -> impl Iterator<Item = &Target> {
        let is_crowded = self.len() >= retention.per_cluster;
        self.timelines
            .0
            .iter()
            .filter_map(move |(target, timeline)| {
                (is_crowded
                    || target.kind == Kind::ConfigMap
                    || timeline.len() > retention.per_workload)
                    .then_some(target)
            })
    }

    pub fn spare(
        &self,
        target: &Target,
        retention: Retention,
        now: Timestamp,
        exists: impl Fn(&Target) -> bool,
    ) -> Spare<'_> {
        let (timeline, is_crowded) = (self.timeline(target), self.len() >= retention.per_cluster);
        // ConfigMaps come and go all the time, and one that is made again has no pods to take back.
        let is_config_map = target.kind == Kind::ConfigMap;
        let patience = if is_config_map {
            SignedDuration::from_hours(24)
        } else {
            ABANDONED_AFTER
        };
        let is_abandoned = (is_crowded || is_config_map)
            && !exists(target)
            && timeline
                .iter()
                .all(|record| record.age(now) > patience && !can_hold(record, now));
        if !is_crowded && !is_abandoned && timeline.len() <= retention.per_workload {
            return Spare::default();
        }
        let mut rest = self.droppable(target, is_abandoned, now);
        let room = if is_abandoned && is_config_map {
            0
        } else {
            retention.per_workload
        };
        let over = timeline.len().saturating_sub(room).min(rest.len());
        Spare {
            over: rest.drain(..over).map(|(_, record)| record).collect(),
            rest,
        }
    }

    #[cfg(any(test, feature = "fuzz"))]
    pub fn surplus(
        &self,
        retention: Retention,
        now: Timestamp,
        exists: impl Fn(&Target) -> bool,
    ) -> Surplus {
        self.surplus_among(
            self.prunable(retention)
                .map(|target| self.spare(target, retention, now, &exists)),
            retention,
        )
    }

    pub fn surplus_among<'a>(
        &self,
        spares: impl Iterator<Item = Spare<'a>>,
        retention: Retention,
    ) -> Surplus {
        let (mut records, mut spare) = (Vec::new(), Vec::new());
        for Spare { over, rest } in spares {
            records.extend(over.into_iter().cloned());
            spare.extend(rest);
        }
        let is_crowded = self.len() >= retention.per_cluster;
        let over = (self.len() - records.len()).saturating_sub(retention.per_cluster);
        let is_full =
            is_crowded && self.len() - records.len() - spare.len() >= retention.per_cluster;
        spare.sort_unstable_by_key(|(worth, record)| (*worth, super::order(record)));
        records.extend(
            spare
                .into_iter()
                .take(over)
                .map(|(_, record)| record.clone()),
        );
        Surplus { records, is_full }
    }

    /// Copies, for the operator's own namespace, of the failures that go on protecting others once `namespace` is gone.
    pub fn outliving(&self, namespace: &Text, now: Timestamp) -> Vec<Record> {
        let (tenant, environment) = (
            self.scopes.tenant(namespace),
            self.scopes.environment(namespace),
        );
        let Some(home) = self.scopes.home().filter(|home| *home != namespace) else {
            return Vec::new();
        };
        let holds_others = environment.as_ref().is_some_and(|it| it != "preview");
        let protects = |record: &&Arc<Record>| {
            let is_taught = record.spec.lesson.is_some()
                && record.symptom().is_some()
                && record.spec.dismissed.is_none();
            record.namespace == *namespace
                && record.spec.origin.is_none()
                && (is_taught || (holds_others && can_hold(record, now)))
        };
        let copy = |record: &Arc<Record>| {
            let mut spec = record.without_logs().spec.clone();
            let (name, tenant, environment) =
                (record.name.clone(), tenant.cloned(), environment.clone());
            spec.origin = Some(Box::new(Origin {
                cluster: Text::default(),
                namespace: namespace.clone(),
                name,
                tenant,
                environment,
            }));
            Record::named(
                &spec.target_ref.within(home),
                Digest::of([record.id(), spec.changed_at.to_string().into()]),
                spec,
            )
        };
        self.records()
            .filter(protects)
            .map(copy)
            .filter(|it| self.get(home, &it.name).is_none())
            .collect()
    }

    /// The workload's records that no hold and no rollback relies on, each with its worth, least first.
    fn droppable(
        &self,
        target: &Target,
        is_abandoned: bool,
        now: Timestamp,
    ) -> Vec<(u8, &Arc<Record>)> {
        let timeline = self.timeline(target);
        // A mirror is dropped when its original no longer counts.
        let is_mirror =
            |record: &Record| record.is_mirror() && self.scopes.origin(record).is_some();
        let good = self
            .successes(target)
            .take(GOOD_STATES)
            .map(|(record, _)| record);
        // An undo looks at the latest change, and at the state before it.
        let way_back = good
            .chain(self.latest(target))
            .chain(self.changes(target).take(2))
            .chain(self.open_failure(target));
        let clearings = timeline
            .iter()
            .filter(|it| it.passed_soak() && self.answers_failure(it));
        let way_back = way_back.chain(clearings.take(GOOD_STATES));
        let mut needed: BTreeSet<_> = way_back
            .filter(|_| !is_abandoned)
            .map(|it| &it.name)
            .collect();
        for record in timeline.iter().filter(|record| {
            is_written_by_person(record) || can_hold(record, now) || is_mirror(record)
        }) {
            needed.insert(&record.name);
        }
        let mut droppable: Vec<_> = timeline
            .iter()
            .filter(|it| !needed.contains(&it.name))
            .map(|it| (worth(it, now), it))
            .collect();
        droppable.sort_by_key(|(worth, _)| *worth);
        droppable
    }
}

fn is_written_by_person(record: &Record) -> bool {
    let spec = &record.spec;
    let has_notes = [
        &spec.root_cause,
        &spec.root_cause_class,
        &spec.lesson,
        &spec.dismissed,
    ]
    .iter()
    .any(|it| it.is_some());
    has_notes
        || spec.severity.is_some()
        || spec.blame.as_ref().is_some_and(|blame| blame.by.is_none())
        || (spec.source != Source::Observed
            && spec.rollout.is_none()
            && record.result().was_applied())
        || record.symptom() == Some(crate::api::Symptom::Reported)
        || spec.fixes.iter().any(|fix| fix.record.is_none())
        || spec
            .cleared
            .as_ref()
            .is_some_and(|cleared| cleared.record.is_none())
        || (record.result().was_applied()
            && spec
                .decision
                .as_ref()
                .is_some_and(|decision| decision.reason.is_some()))
}

pub fn can_hold(record: &Record, now: Timestamp) -> bool {
    let is_cleared = record
        .spec
        .cleared
        .as_ref()
        .is_some_and(|cleared| cleared.everywhere && !cleared.respelt);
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
        let surplus = story.history().surplus(
            Retention {
                per_workload: 50,
                per_cluster,
            },
            now,
            |_| exists,
        );
        (
            surplus
                .records
                .iter()
                .map(|it| it.spec.target_ref.name.to_string())
                .collect(),
            surplus.is_full,
        )
    }

    #[test]
    fn at_the_cap_a_workload_that_is_long_gone_makes_room() {
        let mut story = Story::new()
            .ran([app().named("preview")])
            .later(31)
            .ran([app()]);
        assert_eq!(pruned(&mut story, 1, false), (vec!["preview".into()], true));
        assert_eq!(pruned(&mut story, 2, false), (vec![], false));
        assert_eq!(pruned(&mut story, 1, true), (vec![], true));
    }

    #[test]
    fn the_records_of_a_deleted_config_map_go_after_a_day() {
        let size =
            |size: u32| crate::testing::config_map("settings", serde_json::json!({"SIZE": size}));
        let mut story = Story::new().ran([size(1)]).pending([size(2)]);
        assert_eq!(pruned(&mut story, 100, false).0, [""; 0]);
        story = story.later(2);
        assert_eq!(pruned(&mut story, 100, true).0, [""; 0]);
        assert_eq!(pruned(&mut story, 100, false).0, ["settings"; 2]);
    }

    #[test]
    fn a_deleted_workload_keeps_its_way_back_while_a_failure_can_hold_it() {
        let mut story = Story::new()
            .ran([app().tag("1")])
            .failed(CrashLoop, [app().tag("2")])
            .later(31);
        assert_eq!(pruned(&mut story, 1, false), (vec![], true));
    }
}
