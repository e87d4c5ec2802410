//! How often changes of each sort were undone or failed, kept up as records come and go.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, Hash},
};

use jiff::Timestamp;

use super::{History, Trait};
use crate::{
    Map,
    api::{Change, Foreseen, OutcomeResult, Record, Target, Text, Trigger},
    blame::{blamed, canonical},
    model::{Path, Value},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub changes: u32,
    pub undone: u32,
}

/// What a tally is of.
#[derive(Hash)]
enum Subject<'a> {
    Everything,
    Trait(Trait<'a>),
    /// Only a value that went badly has a tally, since most values run once and never return.
    UndoneValue {
        workload: &'a str,
        setting: &'a Path,
        value: Option<Text>,
        item: Option<&'a str>,
    },
    Namespace(&'a str),
    Warning(Foreseen),
}

impl<'a> Subject<'a> {
    fn value(target: &'a Target, change: &'a Change) -> Self {
        Self::UndoneValue {
            workload: &target.name,
            setting: &change.setting,
            value: canonical(change),
            item: change.item().map(Value::text),
        }
    }

    fn key(&self, tenant: Option<&Text>) -> u64 {
        foldhash::quality::FixedState::default().hash_one((tenant, self))
    }
}

#[derive(Debug, Default)]
pub struct Tallies {
    counts: Map<u64, Tally>,
    /// How many changes in each namespace failed or were undone at each moment.
    undos: BTreeMap<(u64, Timestamp), u32>,
}

/// What one record adds to the tallies.
#[derive(Default)]
pub struct Entries {
    /// Each tally that it counts towards, and whether it counts as undone there.
    counts: Vec<(u64, bool)>,
    undo: Option<(u64, Timestamp)>,
}

pub(super) fn entries(tenant: Option<&Text>, record: &Record) -> Entries {
    let mut entries = entries_of_change(tenant, record);
    if let Some((assessment, came_true)) = record.spec.assessment.as_ref().zip(came_true(record)) {
        for kind in &assessment.foreseen {
            let key = Subject::Warning(*kind).key(tenant);
            entries.counts.push((key, came_true));
        }
    }
    entries
}

fn entries_of_change(tenant: Option<&Text>, record: &Record) -> Entries {
    let spec = &record.spec;
    let is_change = record.result().was_applied() && !spec.changes.is_empty() && !record.is_undo();
    if !is_change || spec.target_ref.kind.is_other_object() {
        return Entries::default();
    }
    let (target, blamed) = (record.target(), blamed(record));
    let is_rolled_back = record.result() == OutcomeResult::RolledBack && !record.is_acquitted();
    let is_undone = is_rolled_back || !blamed.is_empty();
    let edits = (record.trigger() != Some(Trigger::Created)).then_some(&*spec.changes);

    let traits = Trait::all(&target, edits).map(Subject::Trait);
    // A secret matches nothing.
    let values = blamed.into_iter().filter(|change| !change.is_masked());
    let values = values.map(|change| Subject::value(&target, change));
    let subjects = traits.chain(values).chain([Subject::Everything]);
    let mut counts: Vec<_> = subjects
        .map(|subject| (subject.key(tenant), is_undone))
        .collect();
    counts.sort_unstable();
    counts.dedup();
    // A copy of a record is not kept in the namespace where it happened.
    let undo = (is_undone && spec.origin.is_none()).then(|| {
        let key = Subject::Namespace(&record.namespace).key(tenant);
        (key, spec.outcome.at.unwrap_or(spec.changed_at))
    });
    Entries { counts, undo }
}

/// Whether a warning on this change came true, once that is known. Pods do not show a wrong address, so an undo counts,
/// and so does a concern.
pub fn came_true(record: &Record) -> Option<bool> {
    match record.result() {
        OutcomeResult::Failed | OutcomeResult::RolledBack => Some(record.spec.dismissed.is_none()),
        OutcomeResult::Succeeded => {
            Some(!record.spec.concerns.is_empty() && record.spec.dismissed.is_none())
        }
        _ => None,
    }
}

impl Tallies {
    pub fn add(&mut self, entries: Entries) {
        for (key, is_undone) in entries.counts {
            let tally = self.counts.entry(key).or_default();
            tally.changes += 1;
            tally.undone += u32::from(is_undone);
        }
        if let Some(undo) = entries.undo {
            *self.undos.entry(undo).or_default() += 1;
        }
    }

    pub fn remove(&mut self, tenant: Option<&Text>, record: &Record) {
        let entries = entries(tenant, record);
        for (key, is_undone) in entries.counts {
            if let Some(mut tally) = self.counts.remove(&key).filter(|tally| tally.changes > 1) {
                tally.changes -= 1;
                tally.undone -= u32::from(is_undone);
                self.counts.insert(key, tally);
            }
        }
        if let Some(undo) = entries.undo
            && let Some(count) = self.undos.remove(&undo).filter(|count| *count > 1)
        {
            self.undos.insert(undo, count - 1);
        }
    }
}

/// The tallies of one tenant's records.
#[derive(Clone, Copy)]
pub struct TenantTallies<'a> {
    all: &'a Tallies,
    tenant: Option<&'a Text>,
}

impl TenantTallies<'_> {
    fn get(self, subject: &Subject<'_>) -> Option<Tally> {
        self.all.counts.get(&subject.key(self.tenant)).copied()
    }

    pub fn overall(self) -> Tally {
        self.get(&Subject::Everything).unwrap_or_default()
    }

    pub fn of(self, shared: Trait<'_>) -> Tally {
        self.get(&Subject::Trait(shared)).unwrap_or_default()
    }

    /// How often the value that `change` brings went badly in a workload of the target's name, if it ever did.
    pub fn times_undone(self, target: &Target, change: &Change) -> Option<u32> {
        Some(self.get(&Subject::value(target, change))?.undone)
    }

    /// When a change in the namespace last failed or was undone, up to `now`.
    pub fn last_undo(self, namespace: &str, now: Timestamp) -> Option<Timestamp> {
        let key = Subject::Namespace(namespace).key(self.tenant);
        let mut undos = self.all.undos.range((key, Timestamp::MIN)..=(key, now));
        undos.next_back().map(|((_, at), _)| *at)
    }
}

impl History {
    /// As in "3 of 4 warnings about scheduling came true here".
    pub fn track_record(&self, namespace: &str, kind: Foreseen) -> Option<String> {
        let tally = self.tallies(namespace).get(&Subject::Warning(kind))?;
        Some(format!(
            "{} of {} about {} came true here",
            tally.undone,
            crate::text::counted(tally.changes as usize, "warning"),
            kind.subject()
        ))
    }

    /// Those of the namespace's tenant.
    pub fn tallies(&self, namespace: &str) -> TenantTallies<'_> {
        TenantTallies {
            all: &self.tallies,
            tenant: self.scopes.tenant(namespace),
        }
    }
}
