//! Edits that are judged together, and the workloads that they move.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use super::{Intent, State};
use crate::{
    Map,
    api::{DependencySpec, Kind, Record, Target, Text},
    objects::{
        ConfigMap, Inventory, Meta, NeighbourKey, NeighbourKind, NeighbourSpec, Object,
        OtherObject, Service, Workload, WorkloadKind,
    },
    settings::base_name,
};

/// A creation has no `before`, and a deletion no `after`.
#[derive(Debug)]
pub struct Edit<T> {
    pub before: Option<Arc<T>>,
    pub after: Option<Arc<T>>,
}

impl<T> Edit<T> {
    pub fn either(&self) -> Option<&Arc<T>> {
        self.after.as_ref().or(self.before.as_ref())
    }

    fn side(&self, afterwards: bool) -> Option<&Arc<T>> {
        if afterwards {
            self.after.as_ref()
        } else {
            self.before.as_ref()
        }
    }

    fn both(&self, meta: fn(&T) -> &Meta) -> (Option<&Meta>, Option<&Meta>) {
        (
            self.before.as_deref().map(meta),
            self.after.as_deref().map(meta),
        )
    }
}

impl Edit<ConfigMap> {
    /// Parses and compares its files, which keep the results. That is the slow part of a review, and needs no lock.
    pub fn prepare(&self) {
        let [before, after] = [&self.before, &self.after]
            .map(|side| side.as_ref().map(State::of_config_map).unwrap_or_default());
        before.changes_to(&after);
    }
}

impl<T> Clone for Edit<T> {
    fn clone(&self) -> Self {
        Self {
            before: self.before.clone(),
            after: self.after.clone(),
        }
    }
}

/// Whatever a bundle does not mention is as its inventory has it.
#[derive(Debug)]
pub struct Bundle<'a> {
    pub inventory: &'a Inventory,
    pub workloads: BTreeMap<Target, Edit<Workload>>,
    pub config_maps: BTreeMap<Target, Edit<ConfigMap>>,
    pub services: BTreeMap<Target, Edit<Service>>,
    /// Of the kinds in the chart's `objects`. A Service may be both here and above.
    pub others: BTreeMap<Target, Edit<OtherObject>>,
    /// Those that come or go with the edits, or that a look-up has just found.
    pub neighbours: BTreeMap<NeighbourKey, Option<NeighbourSpec>>,
    /// Stored ConfigMaps that are newer than the inventory's. They are no part of the change.
    pub fresh: Vec<Arc<ConfigMap>>,
    /// The same for workloads. One that is gone has `None`.
    pub fresh_workloads: BTreeMap<Target, Option<Arc<Workload>>>,
    /// What the author says of the whole change.
    pub description: Option<Text>,
    pub intent: Intent,
    /// For each workload, the records that a search by meaning found.
    pub recalled: Map<Target, Vec<Arc<Record>>>,
    /// Declarations that come or go with the edits, by namespace and name.
    dependencies: BTreeMap<(Text, Text), Option<DependencySpec>>,
    /// The edited workloads, by the namespace and the base name of each ConfigMap that they will refer to.
    readers: OnceLock<Readers>,
}

type Readers = Map<(Text, Text), Vec<Arc<Workload>>>;

impl<'a> Bundle<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        Self {
            inventory,
            workloads: BTreeMap::new(),
            config_maps: BTreeMap::new(),
            services: BTreeMap::new(),
            others: BTreeMap::new(),
            dependencies: BTreeMap::new(),
            fresh: Vec::new(),
            fresh_workloads: BTreeMap::new(),
            recalled: Map::default(),
            neighbours: BTreeMap::new(),
            readers: OnceLock::new(),
            description: None,
            intent: Intent::Apply,
        }
    }

    /// Adds an object that would replace the inventory's.
    pub fn apply(&mut self, object: &Object) {
        match object {
            Object::Workload(new) if !self.inventory.judges(new) => {}
            Object::Workload(new) => self.edit_workload(new.target(), Some(new.clone())),
            Object::ConfigMap(new) => self.edit_config_map(new.target(), Some(new.clone())),
            Object::Service(new) => self.edit_service(new.target(), Some(new.clone())),
            Object::Listed(new) => {
                let before = self.inventory.other(&new.target).cloned();
                let applied = before.as_ref().and_then(|stored| new.applied_over(stored));
                let after = Some(applied.map_or_else(|| new.clone(), Arc::new));
                self.others
                    .insert(new.target.clone(), Edit { before, after });
            }
            Object::Neighbour(new) => {
                self.neighbours
                    .insert(new.key.clone(), Some(new.spec.clone()));
            }
            Object::Dependency {
                namespace,
                name,
                spec,
            } => {
                self.dependencies
                    .insert((namespace.clone(), name.clone()), Some(spec.clone()));
            }
            _ => {}
        }
    }

    pub fn delete(&mut self, kind: &str, namespace: &Text, name: &Text) {
        let target = |kind| Target::new(kind, namespace.clone(), name.clone());
        if let Some(described) = WorkloadKind::named(kind)
            .filter(|described| !self.inventory.unjudged.contains(&described.kind))
        {
            self.edit_workload(target(described.kind), None);
        }
        match kind {
            "ConfigMap" => self.edit_config_map(target(Kind::ConfigMap), None),
            "ConsumerDependency" => {
                self.dependencies
                    .insert((namespace.clone(), name.clone()), None);
            }
            "Service" => self.edit_service(target(Kind::Service), None),
            _ => self
                .neighbours
                .extend(NeighbourKind::named(kind).map(|kind| (kind.key(namespace, name), None))),
        }
    }

    fn edit_workload(&mut self, target: Target, after: Option<Arc<Workload>>) {
        let before = self.inventory.workload(&target).cloned();
        self.workloads.insert(target, Edit { before, after });
        self.readers.take();
    }

    fn edit_config_map(&mut self, target: Target, after: Option<Arc<ConfigMap>>) {
        let before = self
            .inventory
            .config_map(&target.namespace, &target.name)
            .cloned();
        self.config_maps.insert(target, Edit { before, after });
    }

    fn edit_service(&mut self, target: Target, after: Option<Arc<Service>>) {
        let before = self
            .inventory
            .service(&target.namespace, &target.name)
            .cloned();
        self.services.insert(target, Edit { before, after });
    }

    /// The objects to judge. A Service that is not among the chart's `objects` can be judged only by the live objects.
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        let services = self.services.keys().filter(|service| {
            self.inventory.listed.contains("Service") && !self.others.contains_key(service)
        });
        self.config_maps
            .keys()
            .chain(self.workloads.keys())
            .chain(self.others.keys())
            .chain(services)
    }

    /// The object's metadata before and after.
    pub fn meta(&self, target: &Target) -> (Option<&Meta>, Option<&Meta>) {
        if let Some(edit) = self.workloads.get(target) {
            edit.both(|workload| &workload.meta)
        } else if let Some(edit) = self.services.get(target) {
            edit.both(|service| &service.meta)
        } else if let Some(edit) = self.others.get(target) {
            edit.both(|object| &object.meta)
        } else if let Some(edit) = self.config_maps.get(target) {
            edit.both(|config_map| &config_map.meta)
        } else {
            (None, None)
        }
    }

    pub fn config_map(
        &self,
        namespace: &Text,
        name: &Text,
        afterwards: bool,
    ) -> Option<Arc<ConfigMap>> {
        let target = Target::new(Kind::ConfigMap, namespace.clone(), name.clone());
        if let Some(edit) = self.config_maps.get(&target) {
            return edit.side(afterwards).cloned();
        }
        let fresh = self.fresh.iter().find(|fresh| fresh.target() == target);
        fresh
            .or_else(|| self.inventory.config_map(namespace, name))
            .cloned()
    }

    /// The workloads that will refer to any generation of the ConfigMap afterwards.
    pub fn consumers<'b>(
        &'b self,
        config_map: &'b Target,
    ) -> impl Iterator<Item = &'b Arc<Workload>> {
        let base = base_name(&config_map.name);
        let stored = self.inventory.consumers(&config_map.namespace, base);
        let edited = self
            .readers()
            .get(&(config_map.namespace.clone(), base.into()))
            .into_iter()
            .flatten();
        stored
            .filter_map(|workload| self.unedited(workload))
            .chain(edited)
    }

    /// The newest stored version of one of the inventory's workloads, unless the bundle edits it.
    fn unedited<'b>(&'b self, workload: &'b Arc<Workload>) -> Option<&'b Arc<Workload>> {
        let target = workload.target();
        if self.workloads.contains_key(&target) {
            return None;
        }
        let fresh = self.fresh_workloads.get(&target);
        fresh.map_or(Some(workload), Option::as_ref)
    }

    fn readers(&self) -> &Readers {
        self.readers.get_or_init(|| {
            let mut readers = Readers::default();
            for workload in self
                .workloads
                .values()
                .filter_map(|edit| edit.after.as_ref())
            {
                let bases = workload
                    .template
                    .references
                    .iter()
                    .map(|reference| base_name(&reference.config_map));
                for base in bases.collect::<std::collections::BTreeSet<_>>() {
                    readers
                        .entry((workload.meta.namespace.clone(), base.into()))
                        .or_default()
                        .push(workload.clone());
                }
            }
            readers
        })
    }

    fn edited_in<'b>(&'b self, namespace: &'b Text) -> impl Iterator<Item = &'b Arc<Workload>> {
        let from = Target::new(Kind::default(), namespace.clone(), "");
        let edits = self
            .workloads
            .range(from..)
            .take_while(move |(target, _)| target.namespace == *namespace);
        edits.filter_map(|(_, edit)| edit.after.as_ref())
    }

    /// The namespace's workloads as they will be afterwards.
    pub fn workloads_in<'b>(
        &'b self,
        namespace: &'b Text,
    ) -> impl Iterator<Item = &'b Arc<Workload>> {
        let stored = self
            .inventory
            .workloads(namespace)
            .filter_map(|workload| self.unedited(workload));
        stored.chain(self.edited_in(namespace))
    }

    /// The namespace's Services as they will be afterwards.
    pub fn services_in<'b>(
        &'b self,
        namespace: &'b Text,
    ) -> impl Iterator<Item = &'b Arc<Service>> {
        let edited = self
            .services
            .values()
            .filter_map(|edit| edit.after.as_ref())
            .filter(move |service| service.meta.namespace == *namespace);
        self.inventory
            .services(namespace)
            .filter(|service| !self.services.contains_key(&service.target()))
            .chain(edited)
    }

    /// The Service as it was, or as it will be.
    pub fn service(&self, target: &Target, afterwards: bool) -> Option<&Arc<Service>> {
        match self.services.get(target) {
            Some(edit) => edit.side(afterwards),
            None => self.inventory.service(&target.namespace, &target.name),
        }
    }

    /// The neighbours of one kind as they will be afterwards. A kind that has no namespace takes an empty one.
    pub fn neighbours_in(
        &self,
        namespace: &Text,
        kind: &'static str,
    ) -> BTreeMap<&Text, &NeighbourSpec> {
        let mut all: BTreeMap<_, _> = self
            .inventory
            .neighbours((namespace.clone(), kind, Text::default()))
            .collect();
        for ((.., name), facts) in self
            .neighbours
            .iter()
            .filter(|(key, _)| key.0 == *namespace && key.1 == kind)
        {
            match facts {
                Some(facts) => all.insert(name, facts),
                None => all.remove(name),
            };
        }
        all
    }

    /// The consumers that will be declared for `target` afterwards.
    pub fn declared<'b>(&'b self, target: &'b Target) -> impl Iterator<Item = &'b DependencySpec> {
        let namespace = &target.namespace;
        let stored = self.inventory.dependencies(namespace);
        let stored = stored.filter(|(name, _)| {
            !self
                .dependencies
                .contains_key(&(namespace.clone(), (*name).clone()))
        });
        let edited = self
            .dependencies
            .iter()
            .filter(move |((within, _), _)| within == namespace)
            .filter_map(|(_, spec)| spec.as_ref());
        stored
            .map(|(_, spec)| spec)
            .chain(edited)
            .filter(|spec| is_declared_for(spec, target))
    }

    /// What a ConfigMap is compared with: itself as stored, or the generation that its consumers use.
    pub fn predecessor(&self, target: &Target) -> Option<Arc<ConfigMap>> {
        let base = base_name(&target.name);
        let in_use = || {
            let mut references = self
                .inventory
                .consumers(&target.namespace, base)
                .flat_map(|consumer| &consumer.template.references);
            let reference =
                references.find(|reference| base_name(&reference.config_map) == base)?;
            self.config_map(&target.namespace, &reference.config_map, false)
        };
        self.config_maps.get(target)?.before.clone().or_else(in_use)
    }
}

fn is_declared_for(spec: &DependencySpec, target: &Target) -> bool {
    spec.target_ref.kind == target.kind
        && base_name(&spec.target_ref.name) == base_name(&target.name)
}
