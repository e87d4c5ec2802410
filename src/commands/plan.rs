//! What an import has to write, given what is already there.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::{Value as Json, json};

use super::{
    export,
    postmortem::{conflict, take_back},
};
use crate::{
    api::{
        Change, ConsumerDependency, ExperienceSpec, Outcome, OutcomeResult, Record, Source, Text,
    },
    history::{History, World},
    import::{harvest::Harvest, postmortem::Draft, proposal::Addition},
};

/// The record as it is stored, if it is, and as it should be.
pub type Planned = (Option<Arc<Record>>, Record);

#[derive(Debug, Default)]
pub struct Plan {
    pub namespaces: Vec<Json>,
    pub dependencies: Vec<ConsumerDependency>,
    pub records: Vec<Planned>,
    pub already_there: usize,
    /// Those of them whose source now says something that they do not.
    pub differing: Vec<Text>,
    pub skipped: Vec<String>,
    /// The drafts that would overwrite what someone has written since.
    pub conflicts: Vec<String>,
    /// Incidents that name a service by its label, and so would hold nothing.
    pub misnamed: Vec<String>,
}

impl Plan {
    pub fn new(harvest: Harvest, world: &World) -> Self {
        let mut plan = Self {
            misnamed: misnamed(&harvest.records, world),
            namespaces: harvest.namespaces,
            dependencies: harvest.dependencies,
            skipped: harvest.skipped,
            ..Self::default()
        };
        let mut records = Records {
            history: &world.history,
            planned: BTreeMap::new(),
        };
        for record in harvest.records {
            if let Some(old) = world.history.get(&record.namespace, &record.name)
                && says_more(&record.spec, &old.spec)
            {
                plan.differing.push(old.id());
            }
            records.add(record);
        }
        for draft in harvest.drafts {
            match records.get_mut(&draft.record) {
                Some(record) => plan.take_draft(record, draft),
                None => plan.skip_missing(&draft.file, &draft.record),
            }
        }
        for (file, proposal) in harvest.accepted {
            match records.get_mut(&proposal.record) {
                Some(record) => plan.take_addition(record, proposal.addition),
                None => plan.skip_missing(&file, &proposal.record),
            }
        }
        plan.records = records.planned.into_values().collect();
        plan.leave_out_stored(world);
        plan
    }

    fn skip_missing(&mut self, file: &str, id: &Text) {
        self.skipped
            .push(format!("{file}:1: it is about {id}, which is not there"));
    }

    fn take_draft(&mut self, record: &mut Record, draft: Draft) {
        match conflict(record, &draft) {
            Some(note) => self.conflicts.push(format!(
                "{}: the {note} of {} was edited after this draft was made; see it with `precedent explain`, and delete the draft's notesWere line to overwrite it",
                draft.file, draft.record
            )),
            None => *record = take_back(record, draft.notes),
        }
    }

    fn take_addition(&mut self, record: &mut Record, addition: Addition) {
        let spec = &mut record.spec;
        match addition {
            Addition::Change(change) => {
                if !spec.changes.iter().any(|known| known.same_setting(&change)) {
                    spec.changes.push(change);
                }
            }
            Addition::Fix(fix) => {
                if !spec.fixes.iter().any(|known| known.action == fix.action) {
                    spec.fixes.push(fix);
                }
            }
            Addition::Consumer(consumer) => self
                .dependencies
                .extend(super::declare::dependency(&record.namespace, consumer)),
        }
    }

    fn leave_out_stored(&mut self, world: &World) {
        let found = self.records.len() + self.dependencies.len();
        let declared = export::dependencies(world);
        self.records
            .retain(|(old, new)| old.as_ref().is_none_or(|old| old.spec != new.spec));
        self.dependencies
            .retain(|new| !declared.iter().any(|old| old.metadata == new.metadata));
        self.already_there = found - self.records.len() - self.dependencies.len();
    }

    pub fn manifests(&self) -> Vec<Json> {
        let records = self.records.iter().map(|(_, new)| json!(new.to_resource()));
        self.namespaces
            .iter()
            .cloned()
            .chain(self.dependencies.iter().map(|dependency| json!(dependency)))
            .chain(records)
            .collect()
    }
}

/// The records that the import touches, by their ids.
struct Records<'a> {
    history: &'a History,
    planned: BTreeMap<Text, Planned>,
}

impl Records<'_> {
    fn add(&mut self, record: Record) {
        let id = record.id();
        let planned = match self.history.get(&record.namespace, &record.name) {
            Some(old) => (Some(old.clone()), revised(old, record.spec)),
            None => (None, record),
        };
        self.planned.insert(id, planned);
    }

    /// A record that was imported, or else a stored one, to be edited.
    fn get_mut(&mut self, id: &Text) -> Option<&mut Record> {
        if !self.planned.contains_key(id) {
            let old = self.history.by_id(id)?;
            self.planned
                .insert(id.clone(), (Some(old.clone()), Record::clone(old)));
        }
        self.planned.get_mut(id).map(|(_, new)| new)
    }
}

fn misnamed(records: &[Record], world: &World) -> Vec<String> {
    let mut by_service = BTreeMap::new();
    for record in world.history.records() {
        if let Some(service) = &record.spec.service {
            by_service.insert(
                (record.namespace.clone(), service.to_text()),
                record.target(),
            );
        }
    }
    let mut notes = BTreeSet::new();
    for record in records {
        let target = record.target();
        if record.rollout().is_none()
            && world.history.latest(&target).is_none()
            && let Some(meant) = by_service.get(&(target.namespace.clone(), target.name.clone()))
        {
            notes.insert(format!(
                "there is no {target} in {}, but {meant} is that service; to protect it, pass --target {meant}",
                target.namespace
            ));
        }
    }
    notes.into_iter().collect()
}

fn says_more(new: &ExperienceSpec, old: &ExperienceSpec) -> bool {
    let notes = [
        (&new.root_cause, &old.root_cause),
        (&new.lesson, &old.lesson),
    ];
    let is_known = |change: &Change| {
        old.changes
            .iter()
            .any(|known| known.setting == change.setting && known.to == change.to)
    };
    notes.iter().any(|(new, old)| new.is_some() && new != old) || !new.changes.iter().all(is_known)
}

/// What is already there stays, but for a commit whose outcome later commits have shown.
fn revised(old: &Record, new: ExperienceSpec) -> Record {
    let mut record = old.clone();
    if old.spec.source == Source::Imported
        && old.rollout().is_some()
        && old.result() != OutcomeResult::Failed
    {
        let spec = &mut record.spec;
        spec.outcome = Outcome {
            detail: spec.outcome.detail.take(),
            ..new.outcome
        };
        (spec.blame, spec.cleared) = (new.blame, spec.cleared.take().or(new.cleared));
    }
    record
}
