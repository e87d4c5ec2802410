//! The objects that exist, indexed by who refers to what.

use std::{collections::BTreeMap, sync::Arc};

use super::{ConfigMap, Deployment, Map, Object, Service, State, base_name};
use crate::api::{DependencySpec, Kind, Target, Text};

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    namespaces: Map<Text, Objects>,
}

#[derive(Clone, Debug, Default)]
struct Objects {
    deployments: BTreeMap<Text, Arc<Deployment>>,
    config_maps: BTreeMap<Text, Arc<ConfigMap>>,
    services: BTreeMap<Text, Arc<Service>>,
    dependencies: BTreeMap<Text, DependencySpec>,
    /// From a ConfigMap's base name to the Deployments that refer to any generation of it.
    consumers: Map<Text, Vec<Text>>,
}

impl Inventory {
    pub fn insert(&mut self, object: Object) {
        match object {
            Object::Deployment(deployment) => {
                let (namespace, name) = (deployment.meta.namespace.clone(), deployment.meta.name.clone());
                self.remove("Deployment", &namespace, &name);
                let objects = self.within(&namespace);
                for reference in &deployment.template.references {
                    let consumers = objects.consumers.entry(base_name(&reference.config_map).into()).or_default();
                    if let Err(at) = consumers.binary_search(&name) {
                        consumers.insert(at, name.clone());
                    }
                }
                objects.deployments.insert(name, deployment);
            }
            Object::ConfigMap(map) => {
                self.within(&map.meta.namespace).config_maps.insert(map.meta.name.clone(), map);
            }
            Object::Service(service) => {
                self.within(&service.meta.namespace).services.insert(service.meta.name.clone(), service);
            }
            Object::Dependency { namespace, name, spec } => {
                self.within(&namespace).dependencies.insert(name, spec);
            }
            Object::Namespace(_) | Object::Record(_) | Object::Other { .. } => {}
        }
    }

    pub fn remove(&mut self, kind: &str, namespace: &str, name: &str) {
        let Some(objects) = self.namespaces.get_mut(namespace) else { return };
        match kind {
            "Deployment" => {
                let Some(gone) = objects.deployments.remove(name) else { return };
                for base in gone.template.references.iter().map(|reference| base_name(&reference.config_map)) {
                    let Some(consumers) = objects.consumers.get_mut(base) else { continue };
                    consumers.retain(|consumer| consumer != name);
                    if consumers.is_empty() {
                        objects.consumers.remove(base);
                    }
                }
            }
            "ConfigMap" => drop(objects.config_maps.remove(name)),
            "Service" => drop(objects.services.remove(name)),
            "ConsumerDependency" => drop(objects.dependencies.remove(name)),
            _ => {}
        }
    }

    pub fn remove_namespace(&mut self, namespace: &str) {
        self.namespaces.remove(namespace);
    }

    fn within(&mut self, namespace: &Text) -> &mut Objects {
        self.namespaces.entry(namespace.clone()).or_default()
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &Text> {
        self.namespaces.keys()
    }

    pub fn deployment(&self, namespace: &str, name: &str) -> Option<&Arc<Deployment>> {
        self.namespaces.get(namespace)?.deployments.get(name)
    }

    pub fn config_map(&self, namespace: &str, name: &str) -> Option<&Arc<ConfigMap>> {
        self.namespaces.get(namespace)?.config_maps.get(name)
    }

    pub fn deployments(&self, namespace: &str) -> impl Iterator<Item = &Arc<Deployment>> + use<'_> {
        self.namespaces.get(namespace).into_iter().flat_map(|objects| objects.deployments.values())
    }

    pub fn services(&self, namespace: &str) -> impl Iterator<Item = &Arc<Service>> + use<'_> {
        self.namespaces.get(namespace).into_iter().flat_map(|objects| objects.services.values())
    }

    pub fn dependencies(&self, namespace: &str) -> impl Iterator<Item = (&Text, &DependencySpec)> + use<'_> {
        self.namespaces.get(namespace).into_iter().flat_map(|objects| &objects.dependencies)
    }

    /// The Deployments that refer to this ConfigMap, or to another generation of it.
    pub fn consumers(&self, namespace: &str, config_map: &str) -> impl Iterator<Item = &Arc<Deployment>> + use<'_> {
        let objects = self.namespaces.get(namespace);
        let names = objects.and_then(|objects| objects.consumers.get(base_name(config_map)));
        names.into_iter().flatten().filter_map(move |name| objects?.deployments.get(name))
    }

    /// The object's own settings, if it exists.
    pub fn own_state(&self, Target { namespace, kind, name }: &Target) -> Option<State> {
        match kind {
            Kind::Deployment => Some(State::resolve(&self.deployment(namespace, name)?.template, |name| {
                self.config_map(namespace, name).cloned()
            })),
            _ => Some(State::of_config_map(self.config_map(namespace, name)?)),
        }
    }

    pub fn with_declarations_of(mut self, other: &Self) -> Self {
        for (namespace, objects) in &other.namespaces {
            self.within(namespace).dependencies.clone_from(&objects.dependencies);
        }
        self
    }

    pub fn without_declarations(mut self) -> Self {
        self.namespaces.values_mut().for_each(|objects| objects.dependencies.clear());
        self
    }
}
