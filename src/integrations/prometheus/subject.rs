//! The names by which a workload's series are found.

use super::{envoy, traefik};
use crate::{
    api::{Target, Text, is_name},
    objects::{Inventory, Service, Workload, WorkloadKind, workload::Replacement},
};

/// Each name is made of Kubernetes names, so none can end the quotes that a query puts it in.
#[derive(Clone, Debug)]
pub struct Subject {
    pub(super) target: Target,
    /// Those that select it.
    pub(super) services: Vec<Text>,
    /// What Traefik calls the Services that lead to this workload alone.
    pub(super) traefik_services: Vec<String>,
    /// Patterns for Envoy Gateway's clusters that lead to this workload alone.
    pub(super) envoy_clusters: Vec<String>,
}

impl Subject {
    pub fn of(inventory: &Inventory, target: &Target) -> Option<Self> {
        if !is_name(&target.namespace) || !is_name(&target.name) {
            return None;
        }
        let (mut services, mut unshared) = (Vec::new(), Vec::new());
        if let Some(workload) = inventory.workload(target) {
            for service in inventory.services(&target.namespace) {
                if service.selects(&workload.template) && is_name(&service.meta.name) {
                    services.push(service.meta.name.clone());
                    if !serves_another(inventory, service, target) {
                        unshared.push(&**service);
                    }
                }
            }
        }
        Some(Self {
            target: target.clone(),
            services,
            traefik_services: traefik::services(inventory, &unshared),
            envoy_clusters: envoy::clusters(inventory, &target.namespace, &unshared),
        })
    }

    /// In lower case.
    pub(super) fn kind(&self) -> String {
        WorkloadKind::of(self.target.kind)
            .map(|kind| kind.resource.kind.to_lowercase())
            .unwrap_or_default()
    }

    /// Puts its names in place of a query's variables.
    pub(super) fn fill_in(&self, query: &str) -> String {
        // An empty pattern would match every series that has no such label, and no Service is called `-`.
        let services = any_of(&self.services).unwrap_or_else(|| "-".into());
        query
            .replace("$namespace", &self.target.namespace)
            .replace("$workload", &self.target.name)
            .replace("$service", &services)
            .replace("$kind", &self.kind())
    }
}

pub fn takes_traffic(workload: &Workload) -> bool {
    workload.progress.replicas > 0 && workload.kind.replacement != Replacement::NextJob
}

fn serves_another(inventory: &Inventory, service: &Service, target: &Target) -> bool {
    inventory.workloads(&target.namespace).any(|workload| {
        service.selects(&workload.template)
            && takes_traffic(workload)
            && workload.target() != *target
    })
}

/// A pattern that matches only this name. The dot is the one character of a name that means something in a pattern.
pub(super) fn literal(name: &str) -> String {
    name.replace('.', "[.]")
}

/// A pattern that matches only these names, if there are any.
pub(super) fn any_of(names: &[impl AsRef<str>]) -> Option<String> {
    let literals: Vec<_> = names.iter().map(|name| literal(name.as_ref())).collect();
    (!literals.is_empty()).then(|| literals.join("|"))
}
