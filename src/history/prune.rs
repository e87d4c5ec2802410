//! Which records to drop when there are too many. What teaches least goes first.

use std::{collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{History, timeline::order};
use crate::{
    api::{
        Blame, Cleared, Digest, Fix, Kind, Origin, OutcomeResult, Record, Source, Symptom, Target,
        Text,
    },
    blame::{GOOD_STATES, ROLLBACKS_WARN_FOR, can_hold},
};

const A_DAY: SignedDuration = SignedDuration::from_hours(24);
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
    /// These go if the cluster is past its cap.
    rest: Vec<(Worth, &'a Arc<Record>)>,
}

/// What a record that no hold needs is still good for, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Nothing,
    Success,
    OldRollback,
    /// A rollback that still warns, or today's hold or rollout.
    Recent,
    Failure,
}

impl History {
    /// The workloads and ConfigMaps that may have records to spare.
    pub fn prunable(&self, retention: Retention) -> impl Iterator<Item = &Target> {
        let is_crowded = self.len() >= retention.per_cluster;
        self.timelines.iter().filter_map(move |(target, timeline)| {
            let is_over = timeline.len() > retention.per_workload;
            (is_crowded || is_over || target.kind == Kind::ConfigMap).then_some(target)
        })
    }

    pub fn spare(
        &self,
        target: &Target,
        retention: Retention,
        now: Timestamp,
        exists: impl Fn(&Target) -> bool,
    ) -> Spare<'_> {
        let timeline = self.timeline(target);
        let is_crowded = self.len() >= retention.per_cluster;
        // ConfigMaps come and go all the time, and one that is made again has no pods to take back.
        let is_config_map = target.kind == Kind::ConfigMap;
        let patience = if is_config_map {
            A_DAY
        } else {
            ABANDONED_AFTER
        };
        let is_spent = |record: &Arc<Record>| record.age(now) > patience && !can_hold(record, now);
        let is_abandoned =
            (is_crowded || is_config_map) && !exists(target) && timeline.iter().all(is_spent);
        if !is_crowded && !is_abandoned && timeline.len() <= retention.per_workload {
            return Spare::default();
        }

        let way_back = if is_abandoned {
            BTreeSet::new()
        } else {
            self.needed_to_go_back(target)
        };
        let mut rest: Vec<_> = timeline
            .iter()
            .filter(|record| !way_back.contains(&record.name) && !self.is_always_kept(record, now))
            .map(|record| (worth(record, now), record))
            .collect();
        rest.sort_by_key(|(worth, _)| *worth);
        let room = if is_abandoned && is_config_map {
            0
        } else {
            retention.per_workload
        };
        let over = timeline.len().saturating_sub(room).min(rest.len());
        let over = rest.drain(..over).map(|(_, record)| record).collect();
        Spare { over, rest }
    }

    #[cfg(any(test, feature = "fuzz"))]
    pub fn surplus(
        &self,
        retention: Retention,
        now: Timestamp,
        exists: impl Fn(&Target) -> bool,
    ) -> Surplus {
        let spares = self
            .prunable(retention)
            .map(|target| self.spare(target, retention, now, &exists));
        self.surplus_among(spares, retention)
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
        let left = self.len() - records.len();
        let is_full = left - spare.len() >= retention.per_cluster;
        spare.sort_unstable_by_key(|(worth, record)| (*worth, order(record)));
        spare.truncate(left.saturating_sub(retention.per_cluster));
        records.extend(spare.into_iter().map(|(_, record)| record.clone()));
        Surplus { records, is_full }
    }

    /// The names of the records that the rules for going back read.
    fn needed_to_go_back(&self, target: &Target) -> BTreeSet<&Text> {
        let mut needed: Vec<_> = self
            .successes(target)
            .iter()
            .map(|success| success.record)
            .collect();
        needed.extend(self.latest(target));
        // An undo looks at the latest change, and at the state before it.
        needed.extend(self.changes(target).take(2));
        needed.extend(self.open_failure(target));
        let is_clearing =
            |record: &&Arc<Record>| record.passed_soak() && self.answers_failure(record);
        needed.extend(
            self.timeline(target)
                .iter()
                .filter(is_clearing)
                .take(GOOD_STATES),
        );
        needed.into_iter().map(|record| &record.name).collect()
    }

    fn is_always_kept(&self, record: &Record, now: Timestamp) -> bool {
        // A mirror is dropped when its original no longer counts.
        let is_mirror = record.is_mirror() && self.scopes.origin(record).is_some();
        is_mirror || is_written_by_person(record) || can_hold(record, now)
    }

    /// Copies, for the operator's own namespace, of the failures that go on protecting others once `namespace` is gone.
    pub fn outliving(&self, namespace: &Text, now: Timestamp) -> Vec<Record> {
        let Some(home) = self.scopes.home().filter(|home| *home != namespace) else {
            return Vec::new();
        };
        let environment = self.scopes.environment(namespace);
        let holds_others = environment
            .as_ref()
            .is_some_and(|environment| environment != "preview");
        let mut copies = Vec::new();
        for record in self.records() {
            let spec = &record.spec;
            if record.namespace != *namespace || spec.origin.is_some() {
                continue;
            }
            let has_lesson =
                spec.lesson.is_some() && record.symptom().is_some() && spec.dismissed.is_none();
            if has_lesson || (holds_others && can_hold(record, now)) {
                copies.push(self.copy_in(home, record));
            }
        }
        copies.retain(|copy| self.get(home, &copy.name).is_none());
        copies
    }

    fn copy_in(&self, home: &Text, record: &Arc<Record>) -> Record {
        let mut spec = record.without_logs().spec.clone();
        spec.origin = Some(Box::new(Origin {
            cluster: Text::default(),
            namespace: record.namespace.clone(),
            name: record.name.clone(),
            tenant: self.scopes.tenant(&record.namespace).cloned(),
            environment: self.scopes.environment(&record.namespace),
        }));
        let identity = Digest::of([record.id(), spec.changed_at.to_string().into()]);
        Record::named(&spec.target_ref.within(home), identity, spec)
    }
}

fn is_written_by_person(record: &Record) -> bool {
    let spec = &record.spec;
    let notes = [
        &spec.root_cause,
        &spec.root_cause_class,
        &spec.lesson,
        &spec.dismissed,
    ];
    let is_amended = notes.iter().any(|note| note.is_some())
        || spec.severity.is_some()
        || spec.blame.as_deref().is_some_and(Blame::is_by_person)
        || spec.cleared.as_deref().is_some_and(Cleared::is_by_person)
        || spec.fixes.iter().any(Fix::is_by_person)
        || record.symptom() == Some(Symptom::Reported);
    let is_by_hand = spec.source != Source::Observed && spec.rollout.is_none();
    let has_override_reason = spec
        .decision
        .as_ref()
        .is_some_and(|decision| decision.reason.is_some());
    is_amended || (record.result().was_applied() && (is_by_hand || has_override_reason))
}

fn worth(record: &Record, now: Timestamp) -> Worth {
    match record.result() {
        _ if !record.spec.concerns.is_empty() => Worth::Failure,
        OutcomeResult::Failed => Worth::Failure,
        OutcomeResult::RolledBack if record.age(now) <= ROLLBACKS_WARN_FOR => Worth::Recent,
        OutcomeResult::Held | OutcomeResult::Pending if record.age(now) < A_DAY => Worth::Recent,
        OutcomeResult::RolledBack => Worth::OldRollback,
        OutcomeResult::Succeeded => Worth::Success,
        _ => Worth::Nothing,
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
                .map(|record| record.spec.target_ref.name.to_string())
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
