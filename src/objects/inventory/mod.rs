//! The objects that exist, indexed by who refers to what.

mod links;
mod stand_ins;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Weak},
};

use super::{
    ConfigMap, NeighbourKey, NeighbourKind, NeighbourSpec, Node, Object, OtherObject, Service,
    Workload, WorkloadKind,
    graph::{Edges, Graph},
};
use crate::{
    Map,
    api::{DependencySpec, Kind, Target, Text},
    settings::base_name,
};

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    namespaces: Map<Text, Namespaced>,
    nodes: BTreeMap<Text, Arc<Node>>,
    neighbours: BTreeMap<NeighbourKey, NeighbourSpec>,
    others: BTreeMap<Target, Arc<OtherObject>>,
    graph: Graph,
    /// The kinds in the chart's `objects` that are known here.
    pub other_kinds: BTreeSet<Kind>,
    /// The kinds of which every object is known, so that one that is absent here is missing. Files give none.
    pub listed: BTreeSet<Text>,
    /// The API server serves Karpenter's resources.
    pub has_karpenter: bool,
    /// The kinds of workload that the installation leaves out.
    pub unjudged: Vec<Kind>,
}

type WorkloadKey = (Kind, Text);

/// The objects of one namespace.
#[derive(Clone, Debug, Default)]
struct Namespaced {
    workloads: BTreeMap<WorkloadKey, Arc<Workload>>,
    config_maps: BTreeMap<Text, Arc<ConfigMap>>,
    /// The version before an edit. The recorder's memory keeps it alive until the edit is recorded, and no longer.
    replaced: Map<Text, Weak<ConfigMap>>,
    services: BTreeMap<Text, Arc<Service>>,
    dependencies: BTreeMap<Text, DependencySpec>,
    /// From a ConfigMap's base name to the workloads that refer to any generation of it.
    consumers: Map<Text, Vec<WorkloadKey>>,
}

impl Namespaced {
    fn insert_workload(&mut self, workload: Arc<Workload>) {
        let name = (workload.kind.kind, workload.meta.name.clone());
        self.remove_workload(&name);
        for reference in &workload.template.references {
            let base = base_name(&reference.config_map);
            let consumers = self.consumers.entry(base.into()).or_default();
            if let Err(at) = consumers.binary_search(&name) {
                consumers.insert(at, name.clone());
            }
        }
        self.workloads.insert(name, workload);
    }

    fn remove_workload(&mut self, name: &WorkloadKey) {
        let Some(gone) = self.workloads.remove(name) else {
            return;
        };
        for reference in &gone.template.references {
            let base = base_name(&reference.config_map);
            let Some(consumers) = self.consumers.get_mut(base) else {
                continue;
            };
            consumers.retain(|consumer| consumer != name);
            if consumers.is_empty() {
                self.consumers.remove(base);
            }
        }
    }

    fn insert_config_map(&mut self, config_map: Arc<ConfigMap>) {
        let name = config_map.meta.name.clone();
        let Some(old) = self.config_maps.insert(name.clone(), config_map) else {
            return;
        };
        // While an earlier edit waits to be recorded, the version before that edit is the one to keep.
        let is_waiting = self
            .replaced
            .get(&name)
            .is_some_and(|earlier| earlier.strong_count() > 0);
        if !is_waiting {
            self.replaced.insert(name, Arc::downgrade(&old));
        }
    }

    fn remove(&mut self, kind: &str, name: &str) {
        match kind {
            "ConfigMap" => {
                self.config_maps.remove(name);
                self.replaced.remove(name);
            }
            "Service" => {
                self.services.remove(name);
            }
            _ => {
                if let Some(workload) = WorkloadKind::named(kind) {
                    self.remove_workload(&(workload.kind, name.into()));
                }
            }
        }
    }
}

impl Inventory {
    pub fn insert(&mut self, object: Object) {
        match object {
            Object::Workload(workload) => {
                let old = self.workload(&workload.target()).cloned();
                self.within(&workload.meta.namespace)
                    .insert_workload(workload.clone());
                // Most versions of a workload differ only in their status, and share one template.
                if old.is_none_or(|old| !Arc::ptr_eq(&old.template, &workload.template)) {
                    self.link_workload(&workload);
                }
            }
            Object::ConfigMap(map) => {
                self.within(&map.meta.namespace)
                    .insert_config_map(map.clone());
                self.link_readers(&map);
            }
            Object::Service(service) => {
                self.link_service(&service);
                let services = &mut self.within(&service.meta.namespace).services;
                services.insert(service.meta.name.clone(), service);
            }
            Object::Listed(object) => {
                self.others.insert(object.target.clone(), object);
            }
            Object::Dependency {
                namespace,
                name,
                spec,
            } => self.edit_declarations(&namespace, |declared| {
                declared.insert(name, spec);
            }),
            Object::Neighbour(neighbour) => {
                self.neighbours.insert(neighbour.key, neighbour.spec);
            }
            Object::Node(node) => {
                self.nodes.insert(node.name.clone(), node);
            }
            Object::Namespace(_) | Object::Record(_) | Object::Other { .. } => {}
        }
    }

    pub fn remove(&mut self, kind: &str, namespace: &str, name: &str) {
        if kind == "Node" {
            self.nodes.remove(name);
        } else if kind == "ConfigMap" {
            self.neighbours
                .remove(&(namespace.into(), "ConfigMap", name.into()));
        } else if let Some(neighbour) = NeighbourKind::named(kind) {
            self.neighbours
                .remove(&neighbour.key(&namespace.into(), &name.into()));
        }
        self.unlink(kind, &namespace.into(), name);
        if let Some(objects) = self.namespaces.get_mut(namespace) {
            objects.remove(kind, name);
        }
    }

    pub fn remove_other(&mut self, target: &Target) -> Option<Arc<OtherObject>> {
        self.others.remove(target)
    }

    /// For a kind that is no longer served.
    pub fn remove_others_of(&mut self, kind: Kind) {
        self.other_kinds.remove(&kind);
        self.others.retain(|target, _| target.kind != kind);
    }

    pub fn other(&self, target: &Target) -> Option<&Arc<OtherObject>> {
        self.others.get(target)
    }

    pub fn others(&self, kind: Kind, namespace: &Text) -> impl Iterator<Item = &Arc<OtherObject>> {
        let first = Target::new(kind, namespace.clone(), "");
        let rest = self.others.range(first..);
        rest.take_while(move |(target, _)| target.kind == kind && target.namespace == *namespace)
            .map(|(_, object)| object)
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Drops its contents, and keeps its name.
    pub fn release_config_map(&mut self, namespace: &str, name: &str) {
        if let Some(objects) = self.namespaces.get_mut(namespace) {
            objects.remove("ConfigMap", name);
        }
    }

    /// Those of one kind, in the order of their names, from `first` on.
    pub fn neighbours(
        &self,
        first: NeighbourKey,
    ) -> impl Iterator<Item = (&Text, &NeighbourSpec)> + use<'_> {
        let (namespace, kind, _) = first.clone();
        let alike = self
            .neighbours
            .range(first..)
            .take_while(move |(key, _)| key.0 == namespace && key.1 == kind);
        alike.map(|((.., name), spec)| (name, spec))
    }

    pub fn neighbour(&self, key: &NeighbourKey) -> Option<&NeighbourSpec> {
        self.neighbours.get(key)
    }

    /// Whether any generation of it exists, though nothing may read it.
    pub fn has_config_map(&self, base: &Target) -> bool {
        let names = self.neighbours((base.namespace.clone(), "ConfigMap", base.name.clone()));
        names
            .take_while(|(name, _)| name.starts_with(&*base.name))
            .any(|(name, _)| base_name(name) == base.name)
    }

    /// Whether something may add a node for a pod that fits none.
    pub fn may_gain_nodes(&self) -> bool {
        const STATUS: &str = "cluster-autoscaler-status";
        let is_on_demand = |node: &Arc<Node>| {
            node.labels.contains_key("karpenter.sh/nodepool")
                || node.labels.contains_key("eks.amazonaws.com/compute-type")
        };
        let has_status = |namespace: &Text| {
            self.neighbours
                .contains_key(&(namespace.clone(), "ConfigMap", STATUS.into()))
        };
        self.has_karpenter
            || has_status(&"kube-system".into())
            || self.namespaces().any(has_status)
            || self.nodes.values().any(is_on_demand)
    }

    pub fn service(&self, namespace: &str, name: &str) -> Option<&Arc<Service>> {
        self.namespaces.get(namespace)?.services.get(name)
    }

    pub fn remove_namespace(&mut self, namespace: &str) {
        self.unlink_namespace(&namespace.into());
        self.namespaces.remove(namespace);
    }

    fn within(&mut self, namespace: &Text) -> &mut Namespaced {
        self.namespaces.entry(namespace.clone()).or_default()
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &Text> {
        self.namespaces.keys()
    }

    pub fn nodes(&self) -> &BTreeMap<Text, Arc<Node>> {
        &self.nodes
    }

    pub fn workload(&self, target: &Target) -> Option<&Arc<Workload>> {
        self.namespaces
            .get(&target.namespace)?
            .workloads
            .get(&(target.kind, target.name.clone()))
    }

    pub fn config_map(&self, namespace: &str, name: &str) -> Option<&Arc<ConfigMap>> {
        self.namespaces.get(namespace)?.config_maps.get(name)
    }

    /// The ConfigMap as it was before an edit that is not yet recorded.
    pub fn replaced(&self, namespace: &str, name: &str) -> Option<Arc<ConfigMap>> {
        self.namespaces
            .get(namespace)?
            .replaced
            .get(name)?
            .upgrade()
    }

    pub fn workloads(&self, namespace: &str) -> impl Iterator<Item = &Arc<Workload>> + use<'_> {
        self.namespaces
            .get(namespace)
            .into_iter()
            .flat_map(|objects| objects.workloads.values())
    }

    pub fn services(&self, namespace: &str) -> impl Iterator<Item = &Arc<Service>> + use<'_> {
        self.namespaces
            .get(namespace)
            .into_iter()
            .flat_map(|objects| objects.services.values())
    }

    pub fn dependencies(
        &self,
        namespace: &str,
    ) -> impl Iterator<Item = (&Text, &DependencySpec)> + use<'_> {
        self.namespaces
            .get(namespace)
            .into_iter()
            .flat_map(|objects| &objects.dependencies)
    }

    /// The workloads that refer to this ConfigMap, or to another generation of it.
    pub fn consumers(
        &self,
        namespace: &str,
        config_map: &str,
    ) -> impl Iterator<Item = &Arc<Workload>> + use<'_> {
        let objects = self.namespaces.get(namespace);
        let names = objects.and_then(|objects| objects.consumers.get(base_name(config_map)));
        names
            .into_iter()
            .flatten()
            .filter_map(move |name| objects?.workloads.get(name))
    }

    /// Adds another's workloads, ConfigMaps and Services.
    pub fn absorb(&mut self, other: Self) {
        self.others.extend(other.others);
        self.other_kinds.extend(other.other_kinds);
        for objects in other.namespaces.into_values() {
            let config_maps = objects.config_maps.into_values().map(Object::ConfigMap);
            let workloads = objects.workloads.into_values().map(Object::Workload);
            let services = objects.services.into_values().map(Object::Service);
            for object in config_maps.chain(workloads).chain(services) {
                self.insert(object);
            }
        }
    }

    pub fn with_declarations_of(mut self, other: &Self) -> Self {
        for (namespace, objects) in &other.namespaces {
            self.edit_declarations(namespace, |declared| {
                declared.clone_from(&objects.dependencies);
            });
        }
        self
    }

    pub fn without_declarations(mut self) -> Self {
        for objects in self.namespaces.values_mut() {
            objects.dependencies.clear();
        }
        self.graph.declares = Edges::default();
        self
    }
}
