//! One workload's records as they are about to be, and the writes that make them so.

use std::sync::Arc;

use super::{History, timeline};
use crate::api::{ExperienceSpec, Record, Target, Text};

/// A record as it is stored, if it is, and as it should be.
#[derive(Clone, Debug)]
pub struct Write {
    pub old: Option<Arc<Record>>,
    pub new: Arc<Record>,
}

/// Each write leaves the records so that the rest can be worked out from them again. Whoever is cut off between two
/// writes therefore loses nothing: the next [`Draft::settle`] finishes the job.
#[derive(Debug)]
pub struct Draft {
    /// Oldest first.
    records: Vec<Arc<Record>>,
    writes: Vec<Write>,
}

impl Draft {
    pub fn of(history: &History, target: &Target) -> Self {
        Self {
            records: history.timeline(target).to_vec(),
            writes: Vec::new(),
        }
    }

    /// In the order in which they must be sent.
    pub fn into_writes(self) -> Vec<Write> {
        self.writes
    }

    /// Newest first.
    pub fn records(&self) -> impl Iterator<Item = &Arc<Record>> + Clone {
        self.records.iter().rev()
    }

    pub fn get(&self, name: &Text) -> Option<&Arc<Record>> {
        self.records().find(|record| record.name == *name)
    }

    /// The changes that the workload went through, newest first.
    pub fn rollouts(&self) -> impl Iterator<Item = &Arc<Record>> + Clone {
        self.records().filter(|record| record.is_rollout())
    }

    pub fn latest(&self) -> Option<&Arc<Record>> {
        self.rollouts().next()
    }

    pub fn open_failure(&self) -> Option<&Arc<Record>> {
        timeline::open_failure(self.rollouts())
    }

    pub fn add(&mut self, record: Record) -> Arc<Record> {
        let new = Arc::new(record);
        timeline::insert(&mut self.records, &new);
        self.writes.push(Write {
            old: None,
            new: new.clone(),
        });
        new
    }

    pub fn update(&mut self, name: &Text, edit: impl FnOnce(&mut ExperienceSpec)) {
        let Some(stored) = self
            .records
            .iter_mut()
            .rev()
            .find(|record| record.name == *name)
        else {
            return;
        };
        let mut edited = Record::clone(stored);
        edit(&mut edited.spec);
        if edited.spec == stored.spec {
            return;
        }
        let old = std::mem::replace(stored, Arc::new(edited));
        match self.writes.last_mut().filter(|last| last.new.name == *name) {
            Some(last) => last.new = stored.clone(),
            None => self.writes.push(Write {
                old: Some(old),
                new: stored.clone(),
            }),
        }
    }
}
