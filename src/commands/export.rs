//! Everything that verdicts depend on, as manifests.

use serde_json::{Value as Json, json};

use crate::{
    api::{ConsumerDependency, Text, names},
    history::{Scope, World},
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
    manifests.extend(
        dependencies(world)
            .iter()
            .filter(|it| {
                it.metadata
                    .namespace
                    .as_ref()
                    .is_some_and(|name| is_wanted(&name.into()))
            })
            .map(|it| json!(it)),
    );
    let records = history
        .newest_first()
        .into_iter()
        .rev()
        .filter(|record| is_wanted(&record.namespace));
    manifests.extend(records.map(|record| {
        json!(
            if with_logs {
                record.clone()
            } else {
                record.without_logs()
            }
            .to_resource()
        )
    }));
    manifests
}

/// By namespace and name.
pub fn dependencies(world: &World) -> Vec<ConsumerDependency> {
    let mut namespaces: Vec<_> = world.inventory.namespaces().collect();
    namespaces.sort_unstable();
    let declared = |namespace: &Text| {
        let within = namespace.to_string();
        world
            .inventory
            .dependencies(namespace)
            .map(move |(name, spec)| {
                let mut dependency = ConsumerDependency::new(name, spec.clone());
                dependency.metadata.namespace = Some(within.clone());
                dependency
            })
    };
    namespaces.into_iter().flat_map(declared).collect()
}
