//! Keeps the graph in step with the objects. Each edit looks no further than its own namespace.

use std::collections::BTreeMap;

use super::Inventory;
use crate::{
    api::{DependencySpec, Kind, Target, TargetRef, Text},
    model::address::service_at,
    objects::{ConfigMap, Service, Workload, WorkloadKind, graph},
};

impl Inventory {
    pub(super) fn link_workload(&mut self, workload: &Workload) {
        self.link_names(workload);
        let target = workload.target();
        let selecting: Vec<_> = self
            .services(&target.namespace)
            .filter(|service| service.selects(&workload.template))
            .map(|service| service.target())
            .collect();
        self.graph.serves.remove_to(&target);
        for service in selecting {
            self.graph.serves.add(&service, &target);
        }
    }

    fn link_names(&mut self, workload: &Workload) {
        let config_map = |name: &Text| Some(&**self.config_map(&workload.meta.namespace, name)?);
        let named = graph::named_by(workload, config_map);
        self.graph.names.set(&workload.target(), &named);
    }

    pub(super) fn link_readers(&mut self, config_map: &ConfigMap) {
        let meta = &config_map.meta;
        let readers: Vec<_> = self
            .consumers(&meta.namespace, &meta.name)
            .cloned()
            .collect();
        for reader in readers {
            self.link_names(&reader);
        }
    }

    pub(super) fn link_service(&mut self, service: &Service) {
        let namespace = &service.meta.namespace;
        let selected = self
            .workloads(namespace)
            .filter(|workload| service.selects(&workload.template));
        let mut served: Vec<_> = selected.map(|workload| workload.target()).collect();
        if let Some(host) = &service.external_name {
            served.extend(service_at(host, namespace));
        }
        self.graph.serves.set(&service.target(), &served);
    }

    pub(super) fn edit_declarations(
        &mut self,
        namespace: &Text,
        edit: impl FnOnce(&mut BTreeMap<Text, DependencySpec>),
    ) {
        for (consumer, _) in self.declared_edges(namespace) {
            self.graph.declares.remove_from(&consumer);
        }
        edit(&mut self.within(namespace).dependencies);
        for (consumer, needed) in self.declared_edges(namespace) {
            self.graph.declares.add(&consumer, &needed);
        }
    }

    /// A consumer is any name that people know, unless it is spelt as `deploy/api`.
    fn declared_edges(&self, namespace: &Text) -> Vec<(Target, Target)> {
        let mut edges = Vec::new();
        for (_, spec) in self.dependencies(namespace) {
            if spec.consumer.contains('/')
                && let Ok(consumer) = spec.consumer.parse::<TargetRef>()
                && consumer.kind.is_workload()
            {
                edges.push((
                    consumer.within(namespace),
                    spec.target_ref.within(namespace),
                ));
            }
        }
        edges
    }

    /// Running pods keep what a deleted ConfigMap told them, so its edges stay.
    pub(super) fn unlink(&mut self, kind: &str, namespace: &Text, name: &str) {
        let target = |kind| Target::new(kind, namespace.clone(), name);
        if let Some(workload) = WorkloadKind::named(kind) {
            self.unlink_workload(&target(workload.kind));
        } else if kind == "Service" {
            self.graph.serves.remove_from(&target(Kind::Service));
        } else if kind == "ConsumerDependency" {
            self.edit_declarations(namespace, |declared| {
                declared.remove(name);
            });
        }
    }

    fn unlink_workload(&mut self, workload: &Target) {
        self.graph.names.remove_from(workload);
        self.graph.serves.remove_to(workload);
    }

    pub(super) fn unlink_namespace(&mut self, namespace: &Text) {
        self.edit_declarations(namespace, BTreeMap::clear);
        let objects = std::mem::take(self.within(namespace));
        for workload in objects.workloads.values() {
            self.unlink_workload(&workload.target());
        }
        for service in objects.services.values() {
            self.graph.serves.remove_from(&service.target());
        }
    }
}
