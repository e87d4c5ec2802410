//! How things stand now: what is failing or in doubt, what is rolling out, and what changed lately.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Clues,
    next_step::{NextStep, next_step},
    presence::Presence,
    suspects::{Inquiry, is_change},
    was_applied_by,
};
use crate::{
    Map,
    api::{Effect, Kind, OutcomeResult, Record, Target, Text, Trigger},
    blame::standing_concern,
    history::History,
    neighbours::Neighbours,
    objects::Inventory,
    rollback::is_one_release,
};

const A_DAY: SignedDuration = SignedDuration::from_hours(24);
const MOST_CHANGES: usize = 30;
/// Each takes a pass over the records.
pub(super) const MOST_INVESTIGATED: usize = 50;

/// With no workload named. Each list has its newest first.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lately {
    /// The failures that their workloads have not come out of.
    pub failing: Vec<Arc<Record>>,
    /// The changes whose own pods are healthy, and after which some harm began that still lasts.
    pub in_doubt: Vec<Arc<Record>>,
    /// The changes that have no outcome yet.
    pub rolling_out: Vec<Arc<Record>>,
    /// The last day's changes.
    pub changes: Vec<Arc<Record>>,
    /// The failures and doubts, by their probable cause.
    pub troubles: Vec<Trouble>,
    /// No replica of the operator is running, so all of this may be out of date.
    pub is_stale: bool,
    /// What is left out of those lists, because its workload has been stopped or deleted.
    #[serde(skip)]
    pub(super) stopped: Vec<Arc<Record>>,
}

/// All that is wrong for one probable cause, and what to do about it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Trouble {
    /// The workload to look at first.
    pub target: Target,
    pub since: Timestamp,
    /// The failures. With none, the cause is only in doubt.
    pub failing: Vec<Arc<Record>>,
    /// The change that probably caused it.
    pub cause: Option<Arc<Record>>,
    #[serde(flatten)]
    pub next_step: NextStep,
}

/// What the records alone say. [`Lately::explain`] completes it.
pub fn lately(history: &History, is_wanted: impl Fn(&Record) -> bool, now: Timestamp) -> Lately {
    let mut lately = Lately::default();
    for record in history.newest_first() {
        let spec = &record.spec;
        if !is_wanted(record) || !was_applied_by(record, now) || spec.origin.is_some() {
            continue;
        }
        if is_failing_now(history, record, now) {
            lately.failing.push(record.clone());
        } else if record.has_open_concern() && standing_concern(record, now).is_some() {
            lately.in_doubt.push(record.clone());
        }
        if record.result() == OutcomeResult::Pending
            && record.trigger() != Some(Trigger::Found)
            && history.latest(&record.target()) == Some(record)
        {
            lately.rolling_out.push(record.clone());
        }
        if now.duration_since(spec.changed_at) <= A_DAY && is_change(record) {
            lately.changes.push(record.clone());
        }
    }
    lately.changes.truncate(MOST_CHANGES);
    lately
}

impl Lately {
    pub const STALE: &str = "No replica of Precedent is running, so nothing is being recorded. To see why, run: precedent doctor";

    fn going_on(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.failing
            .iter()
            .chain(&self.in_doubt)
            .chain(&self.rolling_out)
    }

    /// The namespaces in which something is going on, the most urgent first.
    pub(super) fn namespaces(&self) -> Vec<Text> {
        let mut seen = BTreeSet::new();
        let mut namespaces: Vec<_> = self
            .going_on()
            .map(|record| record.namespace.clone())
            .collect();
        namespaces.retain(|namespace| seen.insert(namespace.clone()));
        namespaces
    }

    /// `live` has the workloads of `namespace`.
    pub(super) fn drop_stopped(&mut self, namespace: &Text, live: &Inventory) {
        let is_running = |record: &Arc<Record>| {
            record.namespace != *namespace
                || !record.is_rollout()
                || Presence::of(&record.target(), live) == Presence::Running
        };
        for records in [&mut self.failing, &mut self.in_doubt, &mut self.rolling_out] {
            self.stopped
                .extend(records.extract_if(.., |record| !is_running(record)));
        }
    }

    /// Finds the probable cause of each failure and doubt, and puts those with one cause together.
    pub(super) fn explain(
        &mut self,
        neighbours: Neighbours<'_>,
        stuck_pods: &Map<Target, Vec<Text>>,
        now: Timestamp,
    ) {
        let records = self.failing.iter().chain(&self.in_doubt);
        for record in records.take(MOST_INVESTIGATED) {
            let target = record.target();
            let clues = Clues {
                stuck_pods: stuck_pods.get(&target).map_or(&[], Vec::as_slice),
                ..Clues::default()
            };
            let trouble = Trouble::of(record, &Inquiry::new(neighbours, &target, clues, now));
            let mut known = self.troubles.iter_mut();
            match known.find(|known| known.has_cause_of(&trouble)) {
                Some(known) => known.add(trouble),
                None => self.troubles.push(trouble),
            }
        }
        // Failures come before doubts, and production before the rest. Of two that are as wide, the newer stays first.
        self.troubles.sort_by_key(|trouble| {
            let scopes = neighbours.history.scopes();
            let environment = scopes.environment(&trouble.target.namespace);
            let is_production = environment.as_deref() == Some("production");
            let width = trouble.failing.len();
            Reverse((width > 0, is_production, width))
        });
    }
}

impl Trouble {
    fn of(record: &Arc<Record>, inquiry: &Inquiry<'_>) -> Self {
        let history = inquiry.neighbours.history;
        let is_failure = inquiry.failure == Some(record);
        let mut suspects = inquiry.suspects();
        if !is_failure {
            suspects.retain(|suspect| suspect.record == *record);
        }
        let suspect = inquiry.lead(&suspects);
        let cause = if is_failure {
            let probable = suspect.filter(|suspect| inquiry.is_probable(suspect));
            // A suspect may have lost its log lines to another namespace's view.
            probable.and_then(|suspect| history.find(&suspect.record.reference()))
        } else {
            Some(record)
        };
        Self {
            since: trouble_began(record),
            failing: Vec::from_iter(is_failure.then(|| record.clone())),
            cause: cause.cloned(),
            next_step: next_step(inquiry, suspect),
            target: record.target(),
        }
    }

    /// The object that somebody edited. An edit of a ConfigMap is recorded on each workload that reads it.
    pub fn edited(&self) -> Option<Target> {
        let cause = self.cause.as_ref()?;
        let mut sources = cause.spec.changes.iter().map(|change| &change.config_map);
        Some(match sources.next() {
            Some(first @ Some(name)) if sources.all(|source| source == first) => {
                Target::new(Kind::ConfigMap, cause.namespace.clone(), name.clone())
            }
            _ => cause.target(),
        })
    }

    fn has_cause_of(&self, other: &Self) -> bool {
        let causes = self.cause.as_ref().zip(other.cause.as_ref());
        causes.is_some_and(|(one, other)| is_one_release(one, other))
            && self.edited() == other.edited()
    }

    /// Where the changed workload is failing itself, its own step is the one to take.
    fn add(&mut self, other: Self) {
        let is_changed = |cause: &Arc<Record>| cause.target() == other.target;
        if !other.failing.is_empty() && other.cause.as_ref().is_some_and(is_changed) {
            (self.target, self.next_step) = (other.target, other.next_step);
        }
        self.since = self.since.min(other.since);
        self.failing.extend(other.failing);
    }
}

/// When its failure, or else its first open concern, began.
pub fn trouble_began(record: &Record) -> Timestamp {
    let spec = &record.spec;
    let harm = spec.harm.as_ref().map(|harm| harm.since);
    let failed_at = record.symptom().and(spec.outcome.at);
    harm.or(failed_at)
        .or(record.open_concerns().map(|concern| concern.since).min())
        .unwrap_or(spec.changed_at)
}

/// A failure that a person wrote down counts as present for a day, unless a change follows it or it has a fix that worked.
pub(super) fn present_failure<'a>(
    history: &'a History,
    target: &Target,
    now: Timestamp,
) -> Option<&'a Arc<Record>> {
    let is_written_and_unmended = |record: &&Arc<Record>| {
        let mut fixes = record.spec.fixes.iter();
        record.rollout().is_none()
            && record.symptom().is_some()
            && record.age(now) <= A_DAY
            && record.spec.outcome.undone_at.is_none()
            && fixes.all(|fix| fix.effect != Effect::Worked)
    };
    let last = history
        .timeline(target)
        .iter()
        .rfind(|record| was_applied_by(record, now));
    let failure = history
        .open_failure(target)
        .or(last.filter(is_written_and_unmended))?;
    // A person may say that the change is not at fault, but only its pods can show that it is well again.
    let is_shown_by_pods = failure.is_rollout() && failure.has_failed_pods();
    let is_over = failure.spec.dismissed.is_some() || failure.spec.cleared.is_some();
    (is_shown_by_pods || !is_over).then_some(failure)
}

/// Whether the record is of a failure that its workload has not come out of.
pub fn is_failing_now(history: &History, record: &Record, now: Timestamp) -> bool {
    record.symptom().is_some()
        && present_failure(history, &record.target(), now)
            .is_some_and(|open| open.name == record.name)
}
