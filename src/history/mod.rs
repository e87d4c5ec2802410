//! The records, indexed for recall, and what each rollout teaches the ones before it.
//!
//! ```text
//! Transition --begin--> Pending record --conclude--> outcome --settle, teach--> earlier records
//! ```
//!
//! Every index is derived from the records, so loading them in any order gives the same answers.

mod begin;
mod checksums;
mod compact;
mod context;
mod dating;
mod draft;
mod fixes;
mod index;
mod lineage;
mod neighbours;
pub mod prose;
mod prune;
mod readable;
mod recall;
mod renamed_files;
mod scope;
mod screen;
mod settle;
mod summary;
mod tally;
mod teach;
mod timeline;
mod traits;
mod world;

use std::{hash::BuildHasher, iter::Rev, slice, sync::Arc};

pub use begin::describe;
pub use context::{Context, KnownBy};
pub use dating::correct_date;
pub use draft::{Draft, Write};
use hashbrown::HashTable;
pub use prune::{Retention, Surplus};
pub use readable::{as_edits, in_words, rank, readable, sort_by_weight, with_container};
pub use recall::Relation;
pub use scope::{Mode, Scope, Scopes};
pub use screen::{
    MASKED, citable, exported, mask_exposed, masked_count, screened, withhold_sensitive,
};
pub use settle::give_outcome;
pub use summary::{brief, summarise, summarise_by};
pub use tally::{Tally, came_true};
use timeline::{Timelines, open_failure, order};
pub use traits::Trait;
pub use world::World;

use crate::{
    api::{Record, Target, Text, Trigger},
    blame::{
        Success, {self},
    },
};

/// Keeps a record far below 64 KiB: names and values are shortened before they get here.
const MOST_CHANGES: usize = 60;

/// Where a record is kept, for as long as it is.
type Slot = u32;

#[derive(Debug, Default)]
pub struct History {
    slots: Vec<Option<Arc<Record>>>,
    free: Vec<Slot>,
    /// By the hash of each record's namespace and name, which it would cost ten times as much to keep here too.
    names: HashTable<Slot>,
    hasher: foldhash::fast::RandomState,
    timelines: Timelines,
    /// Only the changes that were seen to be applied.
    rollouts: Timelines,
    index: index::Index,
    tallies: tally::Tallies,
    scopes: Scopes,
    /// Its reader may not list the records or the labels of every namespace.
    pub is_partial: bool,
}

fn record_in(slots: &[Option<Arc<Record>>], slot: Slot) -> Option<&Arc<Record>> {
    slots.get(slot as usize)?.as_ref()
}

fn is_named(
    slots: &[Option<Arc<Record>>],
    namespace: &Text,
    name: &Text,
) -> impl Fn(&Slot) -> bool {
    move |slot| {
        let record = record_in(slots, *slot);
        record.is_some_and(|record| record.name == *name && record.namespace == *namespace)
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
            compact::compact(record, self.timeline(&record.target()));
        }
        // These read users' text. They come first, so that a panic in them leaves the history as it was.
        let (places, counts) = (
            index::Index::places(&record),
            tally::entries(self.scopes.tenant_of(&record), &record),
        );
        self.remove(&record.namespace, &record.name);
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            Slot::try_from(self.slots.len() - 1).unwrap_or(Slot::MAX)
        });
        self.index.add(places, slot);
        self.tallies.add(counts);
        let hash_of = |record: &Record| self.hasher.hash_one((&record.namespace, &record.name));
        let rehash = |slot: &Slot| record_in(&self.slots, *slot).map_or(0, |known| hash_of(known));
        self.names.insert_unique(hash_of(&record), slot, rehash);
        self.timelines.add(&record);
        if record.is_rollout() {
            self.rollouts.add(&record);
        }
        if let Some(place) = self.slots.get_mut(slot as usize) {
            *place = Some(record);
        }
    }

    pub fn remove(&mut self, namespace: &Text, name: &Text) -> Option<Arc<Record>> {
        let hash = self.hasher.hash_one((namespace, name));
        let entry = self
            .names
            .find_entry(hash, is_named(&self.slots, namespace, name));
        let (slot, _) = entry.ok()?.remove();
        let record = self.slots.get_mut(slot as usize)?.take()?;
        self.free.push(slot);
        self.index.remove(&record, slot);
        self.tallies.remove(self.scopes.tenant_of(&record), &record);
        self.timelines.remove(&record);
        self.rollouts.remove(&record);
        Some(record)
    }

    pub fn get(&self, namespace: &Text, name: &Text) -> Option<&Arc<Record>> {
        let hash = self.hasher.hash_one((namespace, name));
        self.at(*self
            .names
            .find(hash, is_named(&self.slots, namespace, name))?)
    }

    /// By `namespace/name`.
    pub fn by_id(&self, id: &str) -> Option<&Arc<Record>> {
        let (namespace, name) = id.split_once('/')?;
        self.get(&namespace.into(), &name.into())
    }

    fn at(&self, slot: Slot) -> Option<&Arc<Record>> {
        record_in(&self.slots, slot)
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

    /// All of a workload's records, oldest first.
    pub fn timeline(&self, target: &Target) -> &[Arc<Record>] {
        self.timelines.of(target)
    }

    /// The changes that the workload went through, newest first. What was written by hand or imported is not among them.
    pub fn rollouts(&self, target: &Target) -> Rev<slice::Iter<'_, Arc<Record>>> {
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

    /// The newest few states that ran well on the workload, each once.
    pub fn successes(&self, target: &Target) -> Vec<Success<'_>> {
        blame::successes(self.rollouts(target))
    }

    /// The state that an automatic rollback of the workload goes to.
    pub fn last_good(&self, target: &Target) -> Option<&Arc<Record>> {
        blame::last_good(self.timeline(target).iter().rev())
    }

    /// The state that a person's rollback goes to. It passes over the changes whose harm is known to go on.
    pub fn way_back(&self, target: &Target) -> Option<&Arc<Record>> {
        let latest = self.changes(target).next();
        let has_errors_still = |change: &&Arc<Record>| {
            let seen = change.open_errors().zip(latest);
            seen.is_some_and(|(errors, latest)| errors.last_seen_at > latest.spec.changed_at)
        };
        let recent = self.changes(target).take(blame::RECENT);
        let earliest = recent.filter(has_errors_still).last();
        let Some(suspect) = earliest.or(latest.filter(|latest| latest.has_open_concern())) else {
            return self.last_good(target);
        };
        let records = self.timeline(target).iter().rev();
        blame::last_good(records.filter(|record| record.spec.changed_at < suspect.spec.changed_at))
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
                .filter(|record| record.namespace == *namespace)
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
