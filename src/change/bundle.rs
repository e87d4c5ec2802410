//! Edits that are judged together, and the workloads that they move.

use std::{collections::BTreeMap, sync::Arc};

use super::{ConfigMap, Deployment, Inventory, Map, Meta, Object, Service, State, Transition, base_name};
use crate::api::{DependencySpec, Kind, Record, Target, Text};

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

impl<T> Clone for Edit<T> {
    fn clone(&self) -> Self {
        Self { before: self.before.clone(), after: self.after.clone() }
    }
}

/// Whatever a bundle does not mention is as its inventory has it.
#[derive(Debug)]
pub struct Bundle<'a> {
    pub inventory: &'a Inventory,
    pub deployments: BTreeMap<Target, Edit<Deployment>>,
    pub config_maps: BTreeMap<Target, Edit<ConfigMap>>,
    /// By namespace and name. A deleted one is `None`.
    services: BTreeMap<(Text, Text), Option<Arc<Service>>>,
    /// Stored ConfigMaps that are newer than the inventory's. They are no part of the change.
    pub fresh: Vec<Arc<ConfigMap>>,
    /// What the author says of the whole change.
    pub description: Option<Text>,
    /// The objects stand for a change that has a description and no manifest.
    pub is_only_described: bool,
    /// For each workload, the records that a search by meaning found.
    pub recalled: Map<Target, Vec<Arc<Record>>>,
    /// Declarations that come or go with the edits, by namespace and name.
    dependencies: BTreeMap<(Text, Text), Option<DependencySpec>>,
}

impl<'a> Bundle<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        let (deployments, config_maps, services, dependencies, fresh, recalled) = Default::default();
        Self {
            inventory,
            deployments,
            config_maps,
            services,
            dependencies,
            fresh,
            recalled,
            description: None,
            is_only_described: false,
        }
    }

    /// Adds an object that would replace the inventory's.
    pub fn apply(&mut self, object: &Object) {
        match object {
            Object::Deployment(new) => self.edit_deployment(new.target(), Some(new.clone())),
            Object::ConfigMap(new) => self.edit_config_map(new.target(), Some(new.clone())),
            Object::Service(new) => {
                self.services.insert((new.meta.namespace.clone(), new.meta.name.clone()), Some(new.clone()));
            }
            Object::Dependency { namespace, name, spec } => {
                self.dependencies.insert((namespace.clone(), name.clone()), Some(spec.clone()));
            }
            _ => {}
        }
    }

    pub fn delete(&mut self, kind: &str, namespace: &Text, name: &Text) {
        let target = |kind| Target::new(kind, namespace.clone(), name.clone());
        match kind {
            "Deployment" => self.edit_deployment(target(Kind::Deployment), None),
            "ConfigMap" => self.edit_config_map(target(Kind::ConfigMap), None),
            "ConsumerDependency" => drop(self.dependencies.insert((namespace.clone(), name.clone()), None)),
            "Service" => drop(self.services.insert((namespace.clone(), name.clone()), None)),
            _ => {}
        }
    }

    fn edit_deployment(&mut self, target: Target, after: Option<Arc<Deployment>>) {
        let before = self.inventory.deployment(&target.namespace, &target.name).cloned();
        self.deployments.insert(target, Edit { before, after });
    }

    fn edit_config_map(&mut self, target: Target, after: Option<Arc<ConfigMap>>) {
        let before = self.inventory.config_map(&target.namespace, &target.name).cloned();
        self.config_maps.insert(target, Edit { before, after });
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.config_maps.keys().chain(self.deployments.keys())
    }

    /// The object's metadata before and after.
    pub fn meta(&self, target: &Target) -> (Option<&Meta>, Option<&Meta>) {
        if let Some(Edit { before, after }) = self.deployments.get(target) {
            return (before.as_ref().map(|it| &it.meta), after.as_ref().map(|it| &it.meta));
        }
        let Some(Edit { before, after }) = self.config_maps.get(target) else { return (None, None) };
        (before.as_ref().map(|it| &it.meta), after.as_ref().map(|it| &it.meta))
    }

    pub fn config_map(&self, namespace: &Text, name: &Text, afterwards: bool) -> Option<Arc<ConfigMap>> {
        match self.config_maps.get(&Target::new(Kind::ConfigMap, namespace.clone(), name.clone())) {
            Some(edit) if afterwards => edit.after.clone(),
            Some(edit) => edit.before.clone(),
            None => (self.fresh.iter().find(|fresh| fresh.meta.name == *name && fresh.meta.namespace == *namespace))
                .or_else(|| self.inventory.config_map(namespace, name))
                .cloned(),
        }
    }

    /// The Deployments that will refer to any generation of the ConfigMap afterwards.
    pub fn consumers<'b>(&'b self, config_map: &'b Target) -> impl Iterator<Item = &'b Arc<Deployment>> {
        let base = base_name(&config_map.name);
        let stored = self.inventory.consumers(&config_map.namespace, base);
        let edited = self.edited_in(&config_map.namespace).filter(move |deployment| {
            deployment.template.references.iter().any(|reference| base_name(&reference.config_map) == base)
        });
        stored.filter(|deployment| !self.deployments.contains_key(&deployment.target())).chain(edited)
    }

    fn edited_in<'b>(&'b self, namespace: &'b Text) -> impl Iterator<Item = &'b Arc<Deployment>> {
        let from = Target::new(Kind::Deployment, namespace.clone(), "");
        let edits = self.deployments.range(from..).take_while(move |(target, _)| target.namespace == *namespace);
        edits.filter_map(|(_, edit)| edit.after.as_ref())
    }

    /// The namespace's Deployments as they will be afterwards.
    pub fn deployments_in<'b>(&'b self, namespace: &'b Text) -> impl Iterator<Item = &'b Arc<Deployment>> {
        let stored = self.inventory.deployments(namespace).filter(|it| !self.deployments.contains_key(&it.target()));
        stored.chain(self.edited_in(namespace))
    }

    /// The namespace's Services as they will be afterwards.
    pub fn services_in<'b>(&'b self, namespace: &'b Text) -> impl Iterator<Item = &'b Arc<Service>> {
        let is_edited = |service: &Service| self.services.contains_key(&(namespace.clone(), service.meta.name.clone()));
        let edited = self.services.values().flatten().filter(move |service| service.meta.namespace == *namespace);
        self.inventory.services(namespace).filter(move |service| !is_edited(service)).chain(edited)
    }

    /// The consumers that will be declared for `target` afterwards.
    pub fn declared<'b>(&'b self, target: &'b Target) -> impl Iterator<Item = &'b DependencySpec> {
        let namespace = &target.namespace;
        let stored = self.inventory.dependencies(namespace);
        let stored = stored.filter(|(name, _)| !self.dependencies.contains_key(&(namespace.clone(), (*name).clone())));
        let edited = self
            .dependencies
            .iter()
            .filter(move |((within, _), _)| within == namespace)
            .filter_map(|(_, spec)| spec.as_ref());
        stored.map(|(_, spec)| spec).chain(edited).filter(|spec| is_declared_for(spec, target))
    }

    /// What a ConfigMap is compared with: itself as stored, or the generation that its consumers use.
    pub fn predecessor(&self, target: &Target) -> Option<Arc<ConfigMap>> {
        let base = base_name(&target.name);
        let in_use = || {
            let mut references =
                self.inventory.consumers(&target.namespace, base).flat_map(|it| &it.template.references);
            let reference = references.find(|reference| base_name(&reference.config_map) == base)?;
            self.config_map(&target.namespace, &reference.config_map, false)
        };
        self.config_maps.get(target)?.before.clone().or_else(in_use)
    }

    /// A transition for each Deployment that is edited or reads an edited ConfigMap, and for each ConfigMap itself.
    pub fn transitions(&self) -> Vec<Transition> {
        let mut moved: BTreeMap<Target, &Arc<Deployment>> =
            self.deployments.iter().filter_map(|(target, edit)| Some((target.clone(), edit.after.as_ref()?))).collect();
        let mut successors: BTreeMap<Target, &Arc<ConfigMap>> = BTreeMap::new();
        let mut transitions = Vec::new();
        for (target, edit) in &self.config_maps {
            let Some(after) = &edit.after else { continue };
            transitions.push(self.of_config_map(target, after));
            if edit.before.as_ref().is_some_and(|before| before.same_data(after)) {
                continue;
            }
            let base = Target { name: base_name(&target.name).into(), ..target.clone() };
            if edit.before.is_none()
                && base != *target
                && !self.consumers(target).any(|it| it.template.refers_to(&target.name))
            {
                successors.insert(base, after);
            }
            moved.extend(self.consumers(target).map(|consumer| (consumer.target(), consumer)));
        }
        let workloads = moved.iter().map(|(target, deployment)| self.of_deployment(target, deployment, &successors));
        transitions.extend(workloads.filter(|transition| !transition.causes.is_empty()));
        for transition in &mut transitions {
            transition.description = self.description.clone().or(transition.description.take());
            transition.is_only_described = self.is_only_described;
            transition.recalled = self.recalled.get(&transition.target).cloned().unwrap_or_default();
        }
        transitions
    }

    fn of_config_map(&self, target: &Target, after: &ConfigMap) -> Transition {
        let before = self.predecessor(target);
        let state = |config_map| Arc::new(State::of_config_map(config_map));
        let own = Target { name: base_name(&target.name).into(), ..target.clone() };
        let mut transition = Transition::new(own, &after.meta, before.as_deref().map(state), state(after));
        transition.describe(before.as_ref().map(|before| &before.meta), &after.meta);
        transition.causes.push(target.clone());
        transition
    }

    fn of_deployment(
        &self,
        target: &Target,
        now: &Deployment,
        successors: &BTreeMap<Target, &Arc<ConfigMap>>,
    ) -> Transition {
        let namespace = &target.namespace;
        let edit = self.deployments.get(target);
        let old = edit.map_or(Some(now), |edit| edit.before.as_deref());
        let successor = |name: &str| {
            let found = successors.get(&Target::new(Kind::ConfigMap, namespace.clone(), base_name(name)));
            found.filter(|_| edit.is_none()).map(|found| Arc::clone(found))
        };
        let afterwards = |name: &Text| successor(name).or_else(|| self.config_map(namespace, name, true));
        let before = old
            .map(|old| (old, Arc::new(State::resolve(&old.template, |name| self.config_map(namespace, name, false)))));
        let mut transition =
            Transition::of_deployment(before, now, Arc::new(State::resolve(&now.template, afterwards)));
        transition.config_alone = edit.is_none();

        for reference in &now.template.references {
            let Some(after) = afterwards(&reference.config_map) else { continue };
            let cause = after.target();
            let Some(Edit { before, .. }) = self.config_maps.get(&cause) else { continue };
            if !transition.causes.contains(&cause) && before.as_ref().is_none_or(|before| !before.same_data(&after)) {
                transition.anticipated |= after.meta.name != reference.config_map;
                transition.describe(before.as_ref().map(|before| &before.meta), &after.meta);
                if transition.config_alone {
                    transition.release = after.meta.release();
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
    spec.target_ref.kind == target.kind && base_name(&spec.target_ref.name) == base_name(&target.name)
}
