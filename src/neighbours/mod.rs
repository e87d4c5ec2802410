//! Who depends on an object, what a workload depends on, and what has changed there.
//!
//! Dependence is followed for two steps, and never across tenants. A Service between two workloads is no step:
//!
//! ```text
//! web --calls--> api --calls--> service/db --selects--> db
//!  2              1                                   changed
//! ```

mod changes;
mod concern;
#[cfg(test)]
mod tests;
mod ties;

use std::collections::BTreeSet;

pub use changes::{NearbyChange, is_far_fetched};
pub use concern::{HARM_ENDS_WITHIN, concern_for, has_rival};
use schemars::JsonSchema;
use serde::Serialize;
pub use ties::affects;

use crate::{
    api::{Affected, Affects, Kind, Record, Target, Text, Tie},
    history::{History, World},
    objects::Inventory,
    settings::Template,
};

/// Another object, and how it is tied to the one that was asked about.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Link {
    #[serde(flatten)]
    pub target: Target,
    /// Of the one that depends, to the next along.
    pub tie: Tie,
    /// The workload between the two, at two steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub through: Option<Target>,
}

impl Link {
    pub fn direct(target: &Target, tie: Tie) -> Self {
        Self {
            target: target.clone(),
            tie,
            through: None,
        }
    }

    /// As in "deploy/web (through deploy/api)", for a reader in `namespace`.
    pub fn as_seen_from(&self, namespace: &str) -> String {
        let target = self.target.as_seen_from(namespace);
        match &self.through {
            Some(between) => format!("{target} (through {})", between.as_seen_from(namespace)),
            None => target,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Neighbours<'a> {
    pub inventory: &'a Inventory,
    pub history: &'a History,
}

impl<'a> Neighbours<'a> {
    pub fn of(world: &'a World) -> Self {
        Self {
            inventory: &world.inventory,
            history: &world.history,
        }
    }

    /// The workloads, Services and declared objects that a workload depends on, nearest first.
    pub fn dependencies(self, workload: &Target) -> Vec<Link> {
        two_steps(workload, |from| self.direct_dependencies(from))
    }

    /// The workloads that depend on an object, nearest first.
    pub fn dependents(self, object: &Target) -> Vec<Link> {
        two_steps(object, |from| self.direct_dependents(from))
    }

    /// The dependents of a change: those of its object now, and those that it has cut off.
    pub fn reached_by(self, change: &Record) -> BTreeSet<Target> {
        let mut reached = BTreeSet::new();
        reached.extend(targets(self.dependents(&change.target())));
        let Some(affects) = &change.spec.affects else {
            return reached;
        };
        let listed = affects.workloads.iter();
        let mut affected: Vec<_> = listed.map(|affected| affected.workload.clone()).collect();
        if affects.whole_namespace {
            let all = self.inventory.workloads(&change.namespace);
            affected.extend(all.map(|workload| workload.target()));
        }
        for workload in affected {
            reached.extend(targets(self.direct_dependents(&workload)));
            reached.insert(workload);
        }
        reached
    }

    /// The callers of the Services that selected a workload's `old` pods, and do not select its `new` ones.
    pub fn cut_off(self, namespace: &Text, old: &Template, new: &Template) -> Option<Affects> {
        let services = self.inventory.services(namespace);
        let lost = services.filter(|service| service.selects(old) && !service.selects(new));
        let callers = lost.flat_map(|service| self.callers(&service.target()));
        let affected = callers.map(|Link { target, tie, .. }| Affected {
            workload: target,
            tie,
        });
        let affects = ties::listing(affected.collect());
        (affects != Affects::default()).then_some(affects)
    }

    /// The other workloads that call, or are declared to need, something that this one does.
    pub fn siblings(self, workload: &Target) -> BTreeSet<Target> {
        let mut siblings = BTreeSet::new();
        for dependency in self.direct_dependencies(workload) {
            siblings.extend(targets(self.callers(&dependency.target)));
        }
        siblings
    }

    fn direct_dependencies(self, workload: &Target) -> Vec<Link> {
        let graph = self.inventory.graph();
        let named = graph.names.from(workload).iter();
        let declared = graph.declares.from(workload).iter();
        let firsts = named
            .map(|service| (service, Tie::Caller))
            .chain(declared.map(|needed| (needed, Tie::Declared)));
        let mut links = Vec::new();
        for (first, tie) in firsts.filter(|(first, _)| self.same_tenant(workload, first)) {
            links.push(Link::direct(first, tie));
            for served in graph.serves.from(first) {
                links.push(Link::direct(served, tie));
                // What is served may be another Service, of which the first is an alias.
                let behind_alias = graph.serves.from(served).iter();
                links.extend(behind_alias.map(|served| Link::direct(served, tie)));
            }
        }
        links.retain(|link| self.same_tenant(workload, &link.target));
        links
    }

    fn direct_dependents(self, object: &Target) -> Vec<Link> {
        let mut links = self.callers(object);
        if object.kind == Kind::Service {
            let served = self.inventory.graph().serves.from(object).iter();
            let selected = served.filter(|served| served.kind.is_workload());
            links.extend(selected.map(|workload| Link::direct(workload, Tie::Selected)));
        } else if let Some(live) = self.inventory.other(object) {
            let tied = ties::tied_to(self.inventory, live).into_iter();
            links.extend(tied.map(|tied| Link::direct(&tied.workload, tied.tie)));
        }
        links.retain(|link| self.same_tenant(object, &link.target));
        links
    }

    /// The workloads that name the object or a Service in front of it, or are declared to need either.
    fn callers(self, object: &Target) -> Vec<Link> {
        let graph = self.inventory.graph();
        let services = graph.serves.to(object);
        let aliases = services.iter().flat_map(|service| graph.serves.to(service));
        let mut links = Vec::new();
        for front in [object].into_iter().chain(services).chain(aliases) {
            let (naming, declaring) = (graph.names.to(front), graph.declares.to(front));
            links.extend(naming.iter().map(|from| Link::direct(from, Tie::Caller)));
            links.extend(
                declaring
                    .iter()
                    .map(|from| Link::direct(from, Tie::Declared)),
            );
        }
        links.retain(|link| self.same_tenant(object, &link.target));
        links
    }

    /// The workloads that failed after a change to the object and recovered on its undo, with no tie that shows.
    pub fn inferred_dependents(self, object: &Target) -> Vec<Link> {
        let mut links = Vec::new();
        for record in self.history.rollouts(object) {
            let concerns = record.spec.concerns.iter();
            for concern in concerns.filter(|concern| concern.inferred) {
                let link = Link::direct(&concern.dependent, Tie::Inferred);
                if record.spec.dismissed.is_none() && !links.contains(&link) {
                    links.push(link);
                }
            }
        }
        links
    }

    /// The other way round.
    pub fn inferred_dependencies(self, workload: &Target) -> BTreeSet<&'a Target> {
        let records = self.history.rollouts(workload);
        let harms = records.filter_map(|record| record.spec.harm.as_deref());
        let changed = harms.flat_map(|harm| harm.causes.iter().map(|cause| &cause.change.target));
        changed
            .filter(|object| targets(self.inferred_dependents(object)).any(|to| to == *workload))
            .collect()
    }

    fn same_tenant(self, one: &Target, other: &Target) -> bool {
        let scopes = self.history.scopes();
        scopes.same_tenant(&one.namespace, &other.namespace)
    }
}

fn targets(links: Vec<Link>) -> impl Iterator<Item = Target> {
    links.into_iter().map(|link| link.target)
}

/// Each object once, by its shortest way from `start`.
fn two_steps(start: &Target, step: impl Fn(&Target) -> Vec<Link>) -> Vec<Link> {
    let mut seen = BTreeSet::from([start.clone()]);
    let mut near = step(start);
    near.retain(|link| seen.insert(link.target.clone()));
    let mut far = Vec::new();
    for between in near.iter().filter(|link| link.target.kind.is_workload()) {
        for mut link in step(&between.target) {
            if seen.insert(link.target.clone()) {
                link.through = Some(between.target.clone());
                far.push(link);
            }
        }
    }
    near.extend(far);
    near
}
