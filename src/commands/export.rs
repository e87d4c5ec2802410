//! Everything that verdicts depend on, as manifests.

use serde_json::{Value as Json, json};

use crate::{
    api::{ConsumerDependency, Text, names},
    history::{Scope, World, exported},
    json::Nested,
};

/// Namespaces first, so that the result can be applied as it stands. With `only`, one namespace's.
pub fn manifests(world: &World, only: Option<&Text>, with_logs: bool) -> Vec<Json> {
    let (history, scopes) = (&world.history, world.history.scopes());
    let is_wanted = |namespace: &Text| only.is_none_or(|only| only == namespace);
    let namespace = |(name, scope): (&Text, &Scope)| {
        let mut manifest = Scope {
            environment: scopes.environment(name),
            ..scope.clone()
        }
        .manifest(name);
        if let Some(trusted) = scopes.trusted_from(name) {
            manifest.put(
                &["metadata", "annotations"],
                json!({names::TRUSTED_CLUSTERS: trusted.join(",") + ","}),
            );
        }
        manifest
    };
    let mut manifests: Vec<Json> = scopes
        .namespaces()
        .filter(|(name, _)| is_wanted(name))
        .map(namespace)
        .collect();
    for dependency in dependencies(world) {
        let namespace = dependency.metadata.namespace.as_deref().unwrap_or_default();
        if is_wanted(&namespace.into()) {
            manifests.push(json!(dependency));
        }
    }
    for record in history.newest_first().into_iter().rev() {
        if is_wanted(&record.namespace) {
            let mut record = exported(record);
            if !with_logs {
                record.spec.forget_logs();
            }
            manifests.push(json!(record.to_resource()));
        }
    }
    manifests
}

/// By namespace and name.
pub fn dependencies(world: &World) -> Vec<ConsumerDependency> {
    let mut namespaces: Vec<_> = world.inventory.namespaces().collect();
    namespaces.sort_unstable();
    let mut dependencies = Vec::new();
    for namespace in namespaces {
        for (name, spec) in world.inventory.dependencies(namespace) {
            let mut dependency = ConsumerDependency::new(name, spec.clone());
            dependency.metadata.namespace = Some(namespace.to_string());
            dependencies.push(dependency);
        }
    }
    dependencies
}
