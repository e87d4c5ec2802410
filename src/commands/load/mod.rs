//! Reads the records, and the objects around them, from files or with the user's own permissions.

mod cluster;
mod files;
mod lister;
mod others;
mod surroundings;

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Backend, Source};
use crate::{
    api::{Kind, Target, Text},
    history::{History, Scope, World},
    neighbours::Neighbours,
    objects::Inventory,
};

#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub records: bool,
    /// Read the workloads, ConfigMaps and Services of these namespaces. `None` among them is every namespace.
    pub objects_in: Vec<Option<Text>>,
    /// Leave out the ConfigMaps and Services.
    pub workloads_only: bool,
    /// Also read what can show that a change in `namespaces` will fail.
    pub surroundings: bool,
    /// Also read the objects of these kinds, if they are among the chart's `objects`.
    pub other_kinds: Vec<Kind>,
    /// Fall back on these when the whole cluster may not be listed.
    pub namespaces: Vec<Text>,
}

impl Wanted {
    pub fn objects(namespace: &Text) -> Self {
        Self {
            objects_in: vec![Some(namespace.clone())],
            ..Self::default()
        }
    }

    pub fn records() -> Self {
        Self {
            records: true,
            ..Self::default()
        }
    }
}

impl Backend {
    /// History that cannot be read is an error. What could be read only in part is said in `notes`.
    pub async fn load(&self, wanted: &Wanted, notes: &mut Vec<String>) -> Result<World> {
        let mut world = match &self.source {
            Source::Files(paths) => files::load(paths, &self.namespace, wanted, notes)?,
            Source::Cluster(client) => {
                cluster::load(client, &self.namespace, wanted, notes).await?
            }
        };
        infer_scopes(&mut world.history);
        Ok(world)
    }

    /// The objects that show what a workload depends on: those of its namespace, and of the ones that it calls into.
    ///
    /// Whoever may not read them gets what the records alone say, and a note.
    pub async fn around(
        &self,
        workload: &Target,
        known: &World,
        notes: &mut Vec<String>,
    ) -> Inventory {
        if self.is_offline() {
            return known.inventory.clone();
        }
        let history = &known.history;
        let mut inventory = Inventory::default().with_declarations_of(&known.inventory);
        let mut tried = BTreeSet::new();
        let mut next = BTreeSet::from([workload.namespace.clone()]);
        // Each round reads what the last one found an address in. Dependence has two steps, so this soon ends.
        while let Some(namespace) = next.pop_first() {
            tried.insert(namespace.clone());
            // An undo is given only for an object that is still as its records have it.
            let edited = history.since(&namespace, jiff::Timestamp::MIN);
            let kinds = edited.map(|record| record.spec.target_ref.kind);
            let kinds: BTreeSet<_> = kinds.filter(|kind| kind.is_other_object()).collect();
            let wanted = Wanted {
                other_kinds: kinds.into_iter().collect(),
                ..Wanted::objects(&namespace)
            };
            match self.load(&wanted, &mut Vec::new()).await {
                Ok(world) => {
                    inventory.unjudged.extend(&world.inventory.unjudged);
                    inventory.absorb(world.inventory);
                }
                Err(error) => notes.push(format!("{error}, so suspects may be missing")),
            }
            let neighbours = Neighbours {
                inventory: &inventory,
                history,
            };
            for link in neighbours.dependencies(workload) {
                let namespace = link.target.namespace;
                if !tried.contains(&namespace) && history.scopes().get(&namespace).is_some() {
                    next.insert(namespace);
                }
            }
        }
        inventory
    }
}

/// Where a namespace's labels were not given, its newest record knows what they were.
fn infer_scopes(history: &mut History) {
    let records: Vec<_> = history.newest_first().into_iter().cloned().collect();
    for record in records {
        let spec = &record.spec;
        let knows_labels =
            spec.origin.is_none() && (spec.tenant.is_some() || spec.environment.is_some());
        if knows_labels && history.scopes().get(&record.namespace).is_none() {
            let scope = Scope {
                tenant: spec.tenant.clone().map(Into::into),
                environment: spec.environment.clone().map(Into::into),
                ..Scope::default()
            };
            history.set_scope(&record.namespace, Some(scope));
        }
    }
}
