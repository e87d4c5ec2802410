//! Only the ConfigMaps that something uses are kept. One that comes into use is fetched.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Cluster, Reason, kinds};
use crate::{
    api::{Target, Text},
    history::World,
    objects::{ConfigMap, Neighbour, Object, Workload},
    settings::base_name,
};

fn is_read(world: &World, namespace: &str, name: &str) -> bool {
    world
        .inventory
        .consumers(namespace, name)
        .any(|consumer| consumer.template.refers_to(name))
}

/// An annotation of ours must be seen to be removed.
fn is_wanted(world: &World, config_map: &ConfigMap) -> bool {
    is_read(world, &config_map.meta.namespace, &config_map.meta.name)
        || config_map.meta.annotations.verdict.is_some()
}

/// Whether the watch has shown it, whether or not its contents were kept.
fn exists(world: &World, namespace: &Text, name: &Text) -> bool {
    world
        .inventory
        .neighbour(&(namespace.clone(), "ConfigMap", name.clone()))
        .is_some()
}

/// Drops the ConfigMaps that only `old` was reading.
pub(super) fn release(world: &mut World, old: &Workload) {
    let namespace = &old.meta.namespace;
    for reference in &old.template.references {
        if world
            .inventory
            .config_map(namespace, &reference.config_map)
            .is_some_and(|it| !is_wanted(world, it))
        {
            world
                .inventory
                .release_config_map(namespace, &reference.config_map);
        }
    }
}

impl Cluster {
    pub(super) fn store_config_map(&self, config_map: Arc<ConfigMap>, is_listed: bool) {
        let target = config_map.target();
        if config_map.is_copy() {
            self.copies
                .lock()
                .insert(target.clone(), super::copies::Kept::in_copy(&config_map));
        }
        let own = Target {
            name: base_name(&target.name).into(),
            ..target.clone()
        };
        if self.notes.confirm(&own, &config_map) {
            self.request(own, Reason::Noted);
        }
        let mut world = self.world.write();
        if !config_map.is_copy() {
            world
                .inventory
                .insert(Object::Neighbour(Neighbour::config_map(
                    &target.namespace,
                    &target.name,
                )));
        }
        if !is_wanted(&world, &config_map) {
            world
                .inventory
                .release_config_map(&target.namespace, &target.name);
            return;
        }
        if world
            .inventory
            .config_map(&target.namespace, &target.name)
            .is_none_or(|old| !old.same_data(&config_map))
        {
            let reason = if is_listed {
                Reason::Moved
            } else {
                Reason::Changed(Timestamp::now())
            };
            for consumer in world.inventory.consumers(&target.namespace, &target.name) {
                self.request(consumer.target(), reason);
            }
        }
        if config_map.meta.annotations.verdict.is_some() {
            self.enqueue(target);
        }
        world.inventory.insert(Object::ConfigMap(config_map));
    }

    /// Fetches the ConfigMaps that a workload reads and that were passed over or dropped while nothing read them, as
    /// during `kubectl replace --force`. A new template may also name one that the watch has yet to show.
    pub async fn fetch_config_maps(
        &self,
        workload: &Workload,
        is_new_template: bool,
    ) -> kube::Result<()> {
        let namespace = &workload.meta.namespace;
        let is_missing =
            |world: &World, name: &Text| world.inventory.config_map(namespace, name).is_none();
        for name in workload.template.config_maps() {
            if is_missing(&self.world.read(), name)
                && (is_new_template || exists(&self.world.read(), namespace, name))
                && let Some(found) = kinds::get::<ConfigMap>(&self.client, namespace, name).await?
            {
                let mut world = self.world.write();
                // Whatever the watch has brought meanwhile is at least as new.
                if is_missing(&world, name) && is_read(&world, namespace, name) {
                    world.inventory.insert(Object::ConfigMap(found.into()));
                }
            }
        }
        Ok(())
    }
}
