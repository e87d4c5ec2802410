//! What an import has to write, given what is already there.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value as Json, json};

use super::{
    export,
    postmortem::{conflict, take_back},
};
use crate::{
    api::{
        Change, ConsumerDependency, ExperienceSpec, Outcome, OutcomeResult, Record, Source, Text,
    },
    history::World,
    import::{harvest::Harvest, proposal::Addition},
};

/// The record as it is stored, if it is, and as it should be.
pub type Planned = (Option<Arc<Record>>, Record);

#[derive(Debug)]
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
        let Harvest {
            records,
            mut dependencies,
            namespaces,
            drafts,
            accepted,
            mut skipped,
            ..
        } = harvest;
        let mut planned: BTreeMap<Text, Planned> = BTreeMap::new();
        let (mut differing, misnamed) = (Vec::new(), misnamed(&records, world));
        for record in records {
            let old = world.history.get(&record.namespace, &record.name);
            differing.extend(
                old.filter(|old| says_more(&record.spec, &old.spec))
                    .map(|old| old.id()),
            );
            planned.insert(
                record.id(),
                (
                    old.cloned(),
                    old.map_or(record.clone(), |old| revised(old, record.spec)),
                ),
            );
        }
        let mut amend = |file: &str, id: &Text, edit: &mut dyn FnMut(&mut Record)| {
            let stored = world
                .history
                .by_id(id)
                .map(|old| (Some(old.clone()), Record::clone(old)));
            let Some((old, mut record)) = planned.remove(id).or(stored) else {
                return skipped.push(format!("{file}:1: it is about {id}, which is not there"));
            };
            edit(&mut record);
            planned.insert(id.clone(), (old, record));
        };
        let mut conflicts = Vec::new();
        for draft in drafts {
            amend(&draft.file, &draft.record, &mut |record| {
                match conflict(record, &draft) {
                Some(note) => conflicts.push(format!(
                    "{}: the {note} of {} was edited after this draft was made; see it with `precedent explain`, and delete the draft's notesWere line to overwrite it",
                    draft.file, draft.record
                )),
                None => *record = take_back(record, draft.notes.clone()),
            }
            });
        }
        for (file, proposal) in accepted {
            amend(
                &file,
                &proposal.record,
                &mut |Record {
                          namespace, spec, ..
                      }| match &proposal.addition {
                    Addition::Change(change)
                        if !spec.changes.iter().any(|known| known.same_setting(change)) =>
                    {
                        spec.changes.push(change.clone());
                    }
                    Addition::Fix(fix)
                        if !spec.fixes.iter().any(|known| known.action == fix.action) =>
                    {
                        spec.fixes.push(fix.clone());
                    }
                    Addition::Consumer(consumer) => {
                        dependencies.extend(super::dependency(namespace, consumer.clone()));
                    }
                    Addition::Change(_) | Addition::Fix(_) => {}
                },
            );
        }
        let (found, declared) = (
            planned.len() + dependencies.len(),
            export::dependencies(world),
        );
        let records: Vec<_> = planned
            .into_values()
            .filter(|(old, new)| old.as_ref().is_none_or(|old| old.spec != new.spec))
            .collect();
        dependencies.retain(|new| !declared.iter().any(|old| old.metadata == new.metadata));
        Self {
            already_there: found - records.len() - dependencies.len(),
            namespaces,
            dependencies,
            records,
            differing,
            skipped,
            conflicts,
            misnamed,
        }
    }

    pub fn manifests(&self) -> Vec<Json> {
        let records = self.records.iter().map(|(_, new)| json!(new.to_resource()));
        self.namespaces
            .iter()
            .cloned()
            .chain(self.dependencies.iter().map(|it| json!(it)))
            .chain(records)
            .collect()
    }
}

fn misnamed(records: &[Record], world: &World) -> Vec<String> {
    let labelled = world
        .history
        .records()
        .filter_map(|it| Some(((&it.namespace, it.spec.service.as_ref()?), it.target())));
    let labelled: BTreeMap<_, _> = labelled.collect();
    let note = |record: &Record| {
        let target = record.target();
        let meant = labelled
            .get(&(&target.namespace, &target.name))
            .filter(|_| world.history.latest(&target).is_none())?;
        Some(format!(
            "there is no {target} in {}, but {meant} is that service; to protect it, pass --target {meant}",
            target.namespace
        ))
    };
    records
        .iter()
        .filter(|it| it.rollout().is_none())
        .filter_map(note)
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}

fn says_more(new: &ExperienceSpec, old: &ExperienceSpec) -> bool {
    let notes = [
        (&new.root_cause, &old.root_cause),
        (&new.lesson, &old.lesson),
    ];
    let is_known = |change: &Change| {
        old.changes
            .iter()
            .any(|it| it.setting == change.setting && it.to == change.to)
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
