//! The records, indexed for recall, and what each rollout teaches the ones before it.
//!
//! ```text
//! Transition --begin--> Pending record --conclude--> outcome --settle, teach--> earlier records
//! ```
//!
//! Every index is derived from the records, so loading them in any order gives the same answers.

mod begin;
mod blame;
mod compact;
mod dating;
mod draft;
mod fixes;
mod index;
mod net;
mod position;
pub mod prose;
mod prune;
mod scope;
mod screen;
mod settle;
mod summary;
mod tally;
mod teach;
mod world;

use std::sync::Arc;

pub use begin::{Circumstances, KnownBy, describe, is_reverse};
pub use blame::{blamed, blames_only_secrets, is_excused, rotates_secret};
pub use dating::correct_date;
pub use draft::{Draft, Write};
pub use index::{Relation, has_run, is_distinctive};
use jiff::Timestamp;
pub use net::{changes as net_changes, is_back_where_it_ran, own_changes};
pub use position::{Position, direction, is_respelt};
pub use prune::{FAILURES_HOLD_FOR, GOOD_STATES, ROLLBACKS_WARN_FOR, Retention, Surplus, can_hold};
pub use scope::{Mode, Scope, Scopes};
pub use screen::{MASKED, masked_count, screened};
pub use settle::give_outcome;
pub use summary::{brief, summarise, summarise_by};
pub use tally::{Feature, Tally, came_true};
pub use world::World;

use crate::{
    Map,
    api::{OutcomeResult, Record, Source, Target, Text, Trigger},
};

/// How far back along one workload's records a rule looks, unless it is after a good state or has an index.
pub const RECENT: usize = 100;

/// Where a record is kept, for as long as it is.
type Slot = u32;

#[derive(Debug, Default)]
pub struct History {
    slots: Vec<Option<Arc<Record>>>,
    free: Vec<Slot>,
    names: Map<(Text, Text), Slot>,
    timelines: Timelines,
    /// Only the changes that were seen to be applied.
    rollouts: Timelines,
    index: index::Index,
    tallies: tally::Tallies,
    scopes: Scopes,
    /// Its reader may not list the records or the labels of every namespace.
    pub is_partial: bool,
}

fn order(record: &Record) -> (Timestamp, &Text) {
    (record.spec.changed_at, &record.name)
}

/// Whether the record is of a change that was seen to be applied here.
fn is_rollout(record: &Record) -> bool {
    let spec = &record.spec;
    spec.source == Source::Observed
        && spec.rollout.is_some()
        && spec.origin.is_none()
        && record.result().was_applied()
}

/// The failure that a workload with these rollouts, newest first, has not yet come out of.
fn open_failure<'a>(
    mut rollouts: impl Iterator<Item = &'a Arc<Record>>,
) -> Option<&'a Arc<Record>> {
    let latest = rollouts.next()?;
    let mut mended = || {
        latest
            .rollout()?
            .mends
            .as_ref()
            .and_then(|name| rollouts.find(|it| it.name == *name))
    };
    match latest.result() {
        OutcomeResult::Failed if is_excused(latest) => mended().or(Some(latest)),
        OutcomeResult::Failed => Some(latest),
        OutcomeResult::Pending => mended(),
        _ => None,
    }
}

/// Each workload's records, oldest first.
#[derive(Debug, Default)]
struct Timelines(Map<Target, Vec<Arc<Record>>>);

impl Timelines {
    fn add(&mut self, record: &Arc<Record>) {
        let timeline = self.0.entry(record.target()).or_default();
        timeline.insert(
            timeline.partition_point(|earlier| order(earlier) < order(record)),
            record.clone(),
        );
    }

    fn remove(&mut self, record: &Record) {
        let Some(timeline) = self.0.get_mut(&record.target()) else {
            return;
        };
        if let Ok(at) = timeline.binary_search_by(|other| order(other).cmp(&order(record))) {
            timeline.remove(at);
        }
        if timeline.is_empty() {
            self.0.remove(&record.target());
        }
    }

    fn of(&self, target: &Target) -> &[Arc<Record>] {
        self.0.get(target).map_or(&[], Vec::as_slice)
    }
}

impl History {
    pub fn new(scopes: Scopes) -> Self {
        Self {
            scopes,
            ..Self::default()
        }
    }

    /// Adds a record, or replaces the one of its name.
    pub fn insert(&mut self, record: impl Into<Arc<Record>>) {
        let mut record = record.into();
        if let Some(record) = Arc::get_mut(&mut record) {
            compact::share_with(record, self.timeline(&record.target()));
        }
        // These read users' text. They come first, so that a panic in them leaves the history as it was.
        let (terms, counts) = (
            index::Index::terms(&record),
            tally::entries(self.scopes.tenant_of(&record), &record),
        );
        self.remove(&record.namespace, &record.name);
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            Slot::try_from(self.slots.len() - 1).unwrap_or(Slot::MAX)
        });
        self.index.add(terms, slot);
        self.tallies.add(counts);
        self.names
            .insert((record.namespace.clone(), record.name.clone()), slot);
        self.timelines.add(&record);
        if is_rollout(&record) {
            self.rollouts.add(&record);
        }
        if let Some(place) = self.slots.get_mut(slot as usize) {
            *place = Some(record);
        }
    }

    pub fn remove(&mut self, namespace: &Text, name: &Text) -> Option<Arc<Record>> {
        let slot = self.names.remove(&(namespace.clone(), name.clone()))?;
        let record = self.slots.get_mut(slot as usize)?.take()?;
        self.free.push(slot);
        self.index.remove(&record, slot);
        self.tallies.remove(self.scopes.tenant_of(&record), &record);
        self.timelines.remove(&record);
        self.rollouts.remove(&record);
        Some(record)
    }

    pub fn get(&self, namespace: &Text, name: &Text) -> Option<&Arc<Record>> {
        self.at(*self.names.get(&(namespace.clone(), name.clone()))?)
    }

    /// By `namespace/name`.
    pub fn by_id(&self, id: &str) -> Option<&Arc<Record>> {
        let (namespace, name) = id.split_once('/')?;
        self.get(&namespace.into(), &name.into())
    }

    fn at(&self, slot: Slot) -> Option<&Arc<Record>> {
        self.slots.get(slot as usize)?.as_ref()
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// In no particular order.
    pub fn records(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.slots.iter().flatten()
    }

    pub fn newest_first(&self) -> Vec<&Arc<Record>> {
        let mut records: Vec<_> = self.records().collect();
        records.sort_unstable_by(|a, b| (order(b), &b.namespace).cmp(&(order(a), &a.namespace)));
        records
    }

    /// The newest few records of each workload in a namespace, back to a time.
    pub fn since<'a>(
        &'a self,
        namespace: &'a Text,
        time: Timestamp,
    ) -> impl Iterator<Item = &'a Arc<Record>> {
        let timelines = self
            .timelines
            .0
            .iter()
            .filter(move |(target, _)| target.namespace == *namespace);
        timelines.flat_map(move |(_, timeline)| {
            timeline
                .iter()
                .rev()
                .take_while(move |it| it.spec.changed_at >= time)
                .take(20)
        })
    }

    /// All of a workload's records, oldest first.
    pub fn timeline(&self, target: &Target) -> &[Arc<Record>] {
        self.timelines.of(target)
    }

    /// The changes that the workload went through, newest first. What was written by hand or imported is not among them.
    pub fn rollouts(
        &self,
        target: &Target,
    ) -> impl Iterator<Item = &Arc<Record>> + Clone + use<'_> {
        self.rollouts.of(target).iter().rev()
    }

    pub fn latest(&self, target: &Target) -> Option<&Arc<Record>> {
        self.rollouts(target).next()
    }

    /// As [`History::rollouts`], without the failures that followed no change.
    pub fn changes(&self, target: &Target) -> impl Iterator<Item = &Arc<Record>> + use<'_> {
        self.rollouts(target)
            .filter(|record| record.trigger() != Some(Trigger::Restarted))
    }

    /// The failure that the workload has not yet come out of.
    pub fn open_failure(&self, target: &Target) -> Option<&Arc<Record>> {
        open_failure(self.rollouts(target))
    }

    pub fn scopes(&self) -> &Scopes {
        &self.scopes
    }

    /// Takes a namespace's labels, or with `None` forgets them.
    pub fn set_scope(&mut self, namespace: &Text, scope: Option<Scope>) {
        let tenant = |scope: Option<&Scope>| scope.map(|scope| scope.tenant.clone());
        let is_new_tenant = tenant(self.scopes.get(namespace)) != tenant(scope.as_ref());
        let moved: Vec<_> = if is_new_tenant {
            self.records()
                .filter(|it| it.namespace == *namespace)
                .cloned()
                .collect()
        } else {
            vec![]
        };
        for record in &moved {
            self.tallies.remove(self.scopes.tenant_of(record), record);
        }
        self.scopes.set(namespace, scope);
        for record in &moved {
            self.tallies
                .add(tally::entries(self.scopes.tenant_of(record), record));
        }
    }
}
