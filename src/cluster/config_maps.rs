//! Only the ConfigMaps that something uses are kept. One that comes into use is fetched.

use super::{cache::Cache, kinds};
use crate::{
    api::Text,
    objects::{ConfigMap, Inventory, Object, Workload},
};

fn is_read(inventory: &Inventory, namespace: &str, name: &str) -> bool {
    inventory
        .consumers(namespace, name)
        .any(|consumer| consumer.template.refers_to(name))
}

/// One that nothing reads is kept while it has an annotation of ours, which must be seen to be removed.
pub(super) fn is_wanted(inventory: &Inventory, config_map: &ConfigMap) -> bool {
    let meta = &config_map.meta;
    is_read(inventory, &meta.namespace, &meta.name) || meta.annotations.verdict.is_some()
}

/// Whether the watch has shown the ConfigMap, whether or not its contents were kept.
fn exists(inventory: &Inventory, namespace: &Text, name: &Text) -> bool {
    inventory
        .neighbour(&(namespace.clone(), "ConfigMap", name.clone()))
        .is_some()
}

/// Drops the ConfigMaps that only `old` was reading.
pub(super) fn release(inventory: &mut Inventory, old: &Workload) {
    let namespace = &old.meta.namespace;
    for reference in &old.template.references {
        if let Some(config_map) = inventory.config_map(namespace, &reference.config_map)
            && !is_wanted(inventory, config_map)
        {
            inventory.release_config_map(namespace, &reference.config_map);
        }
    }
}

/// Fetches the ConfigMaps that a workload reads and that were passed over or dropped while nothing read them, as
/// during `kubectl replace --force`. A new template may also name one that the watch has yet to show.
pub async fn fetch_missing(
    client: &kube::Client,
    cache: &Cache,
    workload: &Workload,
    is_new_template: bool,
) -> kube::Result<()> {
    let namespace = &workload.meta.namespace;
    for name in workload.template.config_maps() {
        let is_worth_fetching = {
            let inventory = &cache.world().inventory;
            inventory.config_map(namespace, name).is_none()
                && (is_new_template || exists(inventory, namespace, name))
        };
        if is_worth_fetching
            && let Some(found) = kinds::get::<ConfigMap>(client, namespace, name).await?
        {
            let inventory = &mut cache.world_mut().inventory;
            // Whatever the watch has brought meanwhile is at least as new.
            if inventory.config_map(namespace, name).is_none()
                && is_read(inventory, namespace, name)
            {
                inventory.insert(Object::ConfigMap(found.into()));
            }
        }
    }
    Ok(())
}
