//! Edits that are judged together, and the workloads that they move.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use super::{State, Transition};
use crate::{
    Map,
    api::{DependencySpec, Kind, Record, Target, Text},
    objects::{
        ConfigMap, Inventory, Meta, NeighbourKey, NeighbourKind, NeighbourSpec, Object, Service,
        Workload, WorkloadKind,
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
}

impl Edit<ConfigMap> {
    /// Parses and compares its files, which keep the results. That is the slow part of a review, and needs no lock.
    pub fn prepare(&self) {
        let [before, after] = [&self.before, &self.after]
            .map(|it| it.as_ref().map(State::of_config_map).unwrap_or_default());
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
    /// Those that come or go with the edits, or that a look-up has just found.
    pub neighbours: BTreeMap<NeighbourKey, Option<NeighbourSpec>>,
    /// Stored ConfigMaps that are newer than the inventory's. They are no part of the change.
    pub fresh: Vec<Arc<ConfigMap>>,
    /// What the author says of the whole change.
    pub description: Option<Text>,
    /// The objects stand for a change that has a description and no manifest.
    pub is_only_described: bool,
    /// The API server will store none of it.
    pub is_dry_run: bool,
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
        let (workloads, config_maps, services, dependencies, fresh, recalled) = Default::default();
        Self {
            inventory,
            workloads,
            config_maps,
            services,
            dependencies,
            fresh,
            recalled,
            neighbours: BTreeMap::new(),
            readers: OnceLock::new(),
            description: None,
            is_only_described: false,
            is_dry_run: false,
        }
    }

    /// Adds an object that would replace the inventory's.
    pub fn apply(&mut self, object: &Object) {
        match object {
            Object::Workload(new) if self.inventory.unjudged.contains(&new.kind.kind) => {}
            Object::Workload(new) => self.edit_workload(new.target(), Some(new.clone())),
            Object::ConfigMap(new) => self.edit_config_map(new.target(), Some(new.clone())),
            Object::Service(new) => self.edit_service(new.target(), Some(new.clone())),
            Object::Neighbour(new) => drop(
                self.neighbours
                    .insert(new.key.clone(), Some(new.spec.clone())),
            ),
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
        if let Some(shape) =
            WorkloadKind::named(kind).filter(|shape| !self.inventory.unjudged.contains(&shape.kind))
        {
            self.edit_workload(target(shape.kind), None);
        }
        match kind {
            "ConfigMap" => self.edit_config_map(target(Kind::ConfigMap), None),
            "ConsumerDependency" => drop(
                self.dependencies
                    .insert((namespace.clone(), name.clone()), None),
            ),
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

    /// The objects to judge. Only the live objects can say anything of a Service.
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        let services = self
            .services
            .keys()
            .filter(|_| self.inventory.listed.contains("Service"));
        self.config_maps
            .keys()
            .chain(self.workloads.keys())
            .chain(services)
    }

    /// The object's metadata before and after.
    pub fn meta(&self, target: &Target) -> (Option<&Meta>, Option<&Meta>) {
        if let Some(Edit { before, after }) = self.workloads.get(target) {
            return (
                before.as_ref().map(|it| &it.meta),
                after.as_ref().map(|it| &it.meta),
            );
        }
        if let Some(Edit { before, after }) = self.services.get(target) {
            return (
                before.as_ref().map(|it| &it.meta),
                after.as_ref().map(|it| &it.meta),
            );
        }
        let Some(Edit { before, after }) = self.config_maps.get(target) else {
            return (None, None);
        };
        (
            before.as_ref().map(|it| &it.meta),
            after.as_ref().map(|it| &it.meta),
        )
    }

    pub fn config_map(
        &self,
        namespace: &Text,
        name: &Text,
        afterwards: bool,
    ) -> Option<Arc<ConfigMap>> {
        match self.config_maps.get(&Target::new(
            Kind::ConfigMap,
            namespace.clone(),
            name.clone(),
        )) {
            Some(edit) if afterwards => edit.after.clone(),
            Some(edit) => edit.before.clone(),
            None => (self
                .fresh
                .iter()
                .find(|fresh| fresh.meta.name == *name && fresh.meta.namespace == *namespace))
            .or_else(|| self.inventory.config_map(namespace, name))
            .cloned(),
        }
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
            .filter(|workload| !self.workloads.contains_key(&workload.target()))
            .chain(edited)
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
            .filter(|it| !self.workloads.contains_key(&it.target()));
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
            .filter_map(|it| it.after.as_ref())
            .filter(move |it| it.meta.namespace == *namespace);
        self.inventory
            .services(namespace)
            .filter(|it| !self.services.contains_key(&it.target()))
            .chain(edited)
    }

    /// The Service as it was, or as it will be.
    pub fn service(&self, target: &Target, afterwards: bool) -> Option<&Arc<Service>> {
        match self.services.get(target) {
            Some(edit) => if afterwards {
                &edit.after
            } else {
                &edit.before
            }
            .as_ref(),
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
                .flat_map(|it| &it.template.references);
            let reference =
                references.find(|reference| base_name(&reference.config_map) == base)?;
            self.config_map(&target.namespace, &reference.config_map, false)
        };
        self.config_maps.get(target)?.before.clone().or_else(in_use)
    }

    /// A transition for each workload that is edited or reads an edited ConfigMap, and for each ConfigMap itself.
    pub fn transitions(&self) -> Vec<Transition> {
        let mut moved: BTreeMap<Target, &Arc<Workload>> = self
            .workloads
            .iter()
            .filter_map(|(target, edit)| Some((target.clone(), edit.after.as_ref()?)))
            .collect();
        let mut successors: BTreeMap<Target, &Arc<ConfigMap>> = BTreeMap::new();
        let mut transitions = Vec::new();
        for (target, edit) in &self.config_maps {
            let Some(after) = &edit.after else { continue };
            transitions.push(self.of_config_map(target, after));
            if !self.is_edited(edit.before.as_deref(), after) {
                continue;
            }
            let base = Target {
                name: base_name(&target.name).into(),
                ..target.clone()
            };
            if edit.before.is_none()
                && base != *target
                && !self
                    .consumers(target)
                    .any(|it| it.template.refers_to(&target.name))
            {
                successors.insert(base, after);
            }
            moved.extend(
                self.consumers(target)
                    .map(|consumer| (consumer.target(), consumer)),
            );
        }
        let workloads = moved
            .iter()
            .map(|(target, workload)| self.of_workload(target, workload, &successors));
        transitions.extend(workloads.filter(|transition| !transition.causes.is_empty()));
        for transition in &mut transitions {
            transition.description = self.description.clone().or(transition.description.take());
            transition.is_only_described = self.is_only_described;
            transition.is_dry_run = self.is_dry_run;
            transition.recalled = self
                .recalled
                .get(&transition.target)
                .cloned()
                .unwrap_or_default();
        }
        transitions
    }

    fn is_edited(&self, before: Option<&ConfigMap>, after: &ConfigMap) -> bool {
        self.is_only_described || before.is_none_or(|before| !before.same_data(after))
    }

    /// A release's workload comes a few milliseconds after its ConfigMap, whose edit is stored but not yet recorded.
    fn state_before_edit(&self, workload: &Workload) -> Option<Arc<State>> {
        let (namespace, template) = (&workload.meta.namespace, &workload.template);
        let recorded = |name: &Text| {
            self.inventory
                .replaced(namespace, name)
                .or_else(|| self.inventory.config_map(namespace, name).cloned())
        };
        let is_edited = |name: &Text| {
            let versions = recorded(name).zip(self.config_map(namespace, name, false));
            versions.is_some_and(|(recorded, stored)| !recorded.same_data(&stored))
        };
        let has_edit = template.config_maps().into_iter().any(is_edited);
        has_edit.then(|| Arc::new(State::resolve(template, recorded)))
    }

    fn of_config_map(&self, target: &Target, after: &Arc<ConfigMap>) -> Transition {
        let before = self.predecessor(target);
        let state = |config_map| Arc::new(State::of_config_map(config_map));
        let own = Target {
            name: base_name(&target.name).into(),
            ..target.clone()
        };
        let mut transition =
            Transition::new(own, &after.meta, before.as_ref().map(state), state(after));
        transition.describe(before.as_ref().map(|before| &before.meta), &after.meta);
        transition.causes.push(target.clone());
        transition
    }

    fn of_workload(
        &self,
        target: &Target,
        now: &Workload,
        successors: &BTreeMap<Target, &Arc<ConfigMap>>,
    ) -> Transition {
        let namespace = &target.namespace;
        let edit = self.workloads.get(target);
        let old = edit.map_or(Some(now), |edit| edit.before.as_deref());
        let successor = |name: &str| {
            let found = successors.get(&Target::new(
                Kind::ConfigMap,
                namespace.clone(),
                base_name(name),
            ));
            found
                .filter(|_| edit.is_none())
                .map(|found| Arc::clone(found))
        };
        let afterwards =
            |name: &Text| successor(name).or_else(|| self.config_map(namespace, name, true));
        let before = old.map(|old| {
            (
                old,
                Arc::new(State::resolve(&old.template, |name| {
                    self.config_map(namespace, name, false)
                })),
            )
        });
        let mut transition = Transition::of_workload(
            before,
            now,
            Arc::new(State::resolve(&now.template, afterwards)),
        );
        transition.config_alone = edit.is_none();
        transition.before_edit = old
            .filter(|_| edit.is_some())
            .and_then(|old| self.state_before_edit(old));

        for reference in &now.template.references {
            let Some(after) = afterwards(&reference.config_map) else {
                continue;
            };
            let cause = after.target();
            let Some(Edit { before, .. }) = self.config_maps.get(&cause) else {
                continue;
            };
            if !transition.causes.contains(&cause) && self.is_edited(before.as_deref(), &after) {
                transition.anticipated |= after.meta.name != reference.config_map;
                transition.describe(before.as_ref().map(|before| &before.meta), &after.meta);
                if transition.config_alone {
                    (transition.release, transition.is_owned) =
                        (after.meta.release(), after.meta.controller().is_some());
                }
                transition.causes.push(cause);
            }
        }
        if edit.is_some() && (transition.replaces_pods || transition.causes.is_empty()) {
            transition.causes.push(target.clone());
        }
        transition
    }
}

fn is_declared_for(spec: &DependencySpec, target: &Target) -> bool {
    spec.target_ref.kind == target.kind
        && base_name(&spec.target_ref.name) == base_name(&target.name)
}
