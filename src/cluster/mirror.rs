//! Keeps the cache in step with the API server.

use std::{fmt::Debug, sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use jiff::Timestamp;
use kube::runtime::watcher::Config;
use serde::de::DeserializeOwned;

use super::{
    Cluster,
    cache::{Arrival, Cache},
    config_maps,
    definitions::PATIENCE_FOR_FIRST_LIST,
    kinds::{Dependency, Experience, Reader, is_served},
    latch::Latch,
    others,
    requests::Reason,
    rescue::Rescue,
    watch::{Listing, Taken, WatchEvent, Watcher},
};
use crate::{
    api::{Kind, Target, Text},
    objects::{
        ConfigMap, NEIGHBOURS, Namespace, Neighbour, Node, Object, Service, Workload, WorkloadKind,
        flagger, workload::Resource,
    },
    settings::base_name,
};

/// Starts a task, by name, that must run for as long as the operator does.
pub type Spawn<'a> = &'a (dyn Fn(&str, BoxFuture<'static, ()>) + Sync);

/// Starts the watches, and returns when everything is loaded.
pub async fn load(cluster: &Cluster, spawn: Spawn<'_>) {
    let mirror = Mirror {
        cluster: cluster.clone(),
        rescue: Arc::default(),
    };
    let karpenter = look_for_karpenter(cluster.client.clone(), cluster.cache.clone());
    spawn("the search for Karpenter", karpenter.boxed());
    let rescue = mirror
        .rescue
        .clone()
        .run(cluster.records.clone(), cluster.chores.clone());
    spawn("the rescue of records", rescue.boxed());

    // These only acquit or warn, and Precedent may have no right to list them, so nothing waits for them.
    for kind in NEIGHBOURS {
        mirror.start(spawn, Reader::of_neighbours(kind), 200);
    }
    mirror.start(spawn, Reader::<Node>::new(), 100);

    mirror
        .start(spawn, Reader::<Namespace>::new(), 500)
        .opened()
        .await;

    for wanted in &cluster.installation.objects {
        let watch = others::follow(cluster.clone(), wanted.clone());
        spawn(&format!("the watch of {wanted}"), watch.boxed());
    }
    // Which ConfigMaps are worth keeping follows from these.
    let mut first_lists = Vec::new();
    for kind in cluster.installation.workload_kinds() {
        if kind.resource.is_custom() {
            let first_list = mirror.start_custom(spawn, kind);
            let _ = tokio::time::timeout(PATIENCE_FOR_FIRST_LIST, first_list).await;
        } else {
            first_lists.push(mirror.start(spawn, Reader::of_workloads(kind), 200));
        }
    }
    if cluster.installation.hears_flagger {
        mirror.keep_looking_for(spawn, flagger::RESOURCE);
    }
    first_lists.push(mirror.start(spawn, Reader::<Dependency>::new(), 500));
    first_lists.push(mirror.start(spawn, Reader::<Experience>::new(), 500));
    first_lists.push(mirror.start(spawn, Reader::<Service>::new(), 500));
    join_all(first_lists.iter().map(Latch::opened)).await;

    // A page of ConfigMaps may be a mebibyte each.
    mirror
        .start(spawn, Reader::<ConfigMap>::new(), 8)
        .opened()
        .await;
}

async fn look_for_karpenter(client: kube::Client, cache: Arc<Cache>) {
    loop {
        if let Ok(is_served) = is_served(&client, "/apis/karpenter.sh").await {
            cache.world_mut().inventory.has_karpenter = is_served;
        }
        tokio::time::sleep(Duration::from_mins(1)).await;
    }
}

/// Hands each object that a watch shows to the parts that it concerns.
#[derive(Clone)]
struct Mirror {
    cluster: Cluster,
    rescue: Arc<Rescue>,
}

impl Mirror {
    /// Starts one watch, and returns the signal that its first list is complete.
    fn start<T>(&self, spawn: Spawn<'_>, reader: Reader<T>, page_size: u32) -> Latch
    where
        T: DeserializeOwned + Debug + Send + Sync + 'static,
    {
        let first_list = Latch::default();
        let name = format!("the watch of each {}", reader.resource.kind);
        spawn(
            &name,
            self.clone()
                .watch(reader, page_size, first_list.clone())
                .boxed(),
        );
        first_list
    }

    fn keep_looking_for(&self, spawn: Spawn<'_>, resource: Resource) {
        let (definitions, client) = (
            self.cluster.definitions.clone(),
            self.cluster.client.clone(),
        );
        let search = definitions.keep_looking_for(client, resource);
        spawn(
            &format!("the search for {}", resource.plural),
            search.boxed(),
        );
    }

    /// Watches a kind whenever its definition is installed. If it is now, what is returned waits for the first list.
    fn start_custom(
        &self,
        spawn: Spawn<'_>,
        kind: &'static WorkloadKind,
    ) -> impl Future<Output = ()> {
        let first_list = Latch::default();
        let watch = self.clone().watch_custom(kind, first_list.clone());
        spawn(
            &format!("the watch of each {}", kind.resource.kind),
            watch.boxed(),
        );
        self.keep_looking_for(spawn, kind.resource);
        async move {
            let Cluster {
                client,
                definitions,
                ..
            } = &self.cluster;
            if definitions.look_for(client, kind.resource).await {
                first_list.opened().await;
            }
        }
    }

    async fn watch_custom(self, kind: &'static WorkloadKind, first_list: Latch) {
        let Cluster {
            cache,
            definitions,
            metrics,
            ..
        } = &self.cluster;
        loop {
            // The API server deletes every object before their definition, so the watch has shown them go.
            let watch = self
                .clone()
                .watch(Reader::of_workloads(kind), 200, first_list.clone());
            definitions
                .while_installed(kind.resource, watch.boxed())
                .await;
            cache
                .world_mut()
                .inventory
                .listed
                .remove(kind.resource.kind);
            metrics.forget_watch(kind.resource.kind);
        }
    }

    async fn watch<T>(self, reader: Reader<T>, page_size: u32, first_list: Latch)
    where
        T: DeserializeOwned + Debug + Send + Sync + 'static,
    {
        let kind = &reader.resource.kind;
        let on_listing = |listing| {
            let listed = &mut self.cluster.cache.world_mut().inventory.listed;
            if listing == Listing::Complete {
                listed.insert(kind.into());
                first_list.open();
            } else {
                listed.remove(&Text::from(kind));
            }
        };
        let apply = |event| {
            match event {
                WatchEvent::Stored {
                    object,
                    meta,
                    arrival,
                } => match (reader.read)(object, &meta) {
                    Ok(object) => self.store(object, arrival),
                    Err(problem) => return Taken::Unreadable(problem),
                },
                WatchEvent::Gone { namespace, name } => self.forget(kind, &namespace, &name),
            }
            Taken::Kept
        };
        let config = Config::default().page_size(page_size);
        Watcher::new(&self.cluster)
            .watch(&reader.resource, config, on_listing, apply)
            .await;
    }

    fn store(&self, object: Object, arrival: Arrival) {
        let Cluster {
            cache,
            installation,
            ..
        } = &self.cluster;
        match object {
            Object::Workload(workload) if installation.is_excluded(&workload.meta.namespace) => {}
            Object::Workload(workload) => self.store_workload(workload, arrival),
            Object::ConfigMap(config_map) => self.store_config_map(config_map, arrival),
            Object::Record(record) => cache.store_record(*record, arrival),
            Object::Namespace(namespace) if namespace.meta.deletion_timestamp.is_some() => {
                let copies = cache
                    .world()
                    .history
                    .outliving(&namespace.meta.name, Timestamp::now());
                self.rescue.add(copies);
                self.cluster.edits.set_closing(&namespace.meta.name, true);
            }
            object => cache.world_mut().store(object),
        }
    }

    fn store_workload(&self, mut workload: Arc<Workload>, arrival: Arrival) {
        let target = workload.target();
        let inventory = &mut self.cluster.cache.world_mut().inventory;
        let old = inventory.workload(&target).cloned();
        let reason = match &old {
            Some(old) if old.template == workload.template => {
                // Most events are of the status alone, and one copy of the template serves them all.
                Arc::make_mut(&mut workload).template = old.template.clone();
                Reason::Moved
            }
            _ => reason_for_new_settings(arrival),
        };
        inventory.insert(Object::Workload(workload));
        if let Some(old) = &old {
            config_maps::release(inventory, old);
        }
        self.cluster.requests.send(target, reason);
    }

    fn store_config_map(&self, config_map: Arc<ConfigMap>, arrival: Arrival) {
        let Cluster {
            cache,
            copies,
            notes,
            requests,
            ..
        } = &self.cluster;
        let target = config_map.target();
        let (namespace, name) = (&target.namespace, &target.name);
        if config_map.is_copy() {
            copies.remember(&config_map);
        }
        notes.confirm(
            Target::new(Kind::ConfigMap, namespace.clone(), base_name(name)),
            &config_map,
        );

        if config_maps::is_wanted(&cache.world().inventory, &config_map) {
            // It keeps these, which spares reading it for the graph under the lock that reviews wait on.
            config_map.named_services();
        }
        let inventory = &mut cache.world_mut().inventory;
        if !config_map.is_copy() {
            inventory.insert(Object::Neighbour(Neighbour::config_map(namespace, name)));
        }
        if !config_maps::is_wanted(inventory, &config_map) {
            inventory.release_config_map(namespace, name);
            return;
        }
        let old = inventory.config_map(namespace, name);
        if old.is_none_or(|old| !old.same_data(&config_map)) {
            let reason = reason_for_new_settings(arrival);
            for consumer in inventory.consumers(namespace, name) {
                requests.send(consumer.target(), reason);
            }
        }
        if config_map.meta.annotations.verdict.is_some() {
            requests.enqueue(target);
        }
        inventory.insert(Object::ConfigMap(config_map));
    }

    fn forget(&self, kind: &str, namespace: &Text, name: &Text) {
        let Cluster {
            cache,
            copies,
            requests,
            ..
        } = &self.cluster;
        let target = |kind| Target::new(kind, namespace.clone(), name.clone());
        let mut world = cache.world_mut();
        let workload = WorkloadKind::named(kind)
            .and_then(|known| world.inventory.workload(&target(known.kind)).cloned());
        world.forget(kind, namespace, name);
        if kind == "Namespace" {
            self.cluster.edits.set_closing(name, false);
        }
        if kind == "ConfigMap" {
            copies.forget(&target(Kind::ConfigMap));
        }
        if let Some(workload) = workload {
            config_maps::release(&mut world.inventory, &workload);
            cache.note_deletion(workload.target());
            requests.enqueue(workload.target());
        }
    }
}

/// A list does not say when the settings changed.
fn reason_for_new_settings(arrival: Arrival) -> Reason {
    match arrival {
        Arrival::Listed => Reason::Moved,
        Arrival::Changed => Reason::Changed(Timestamp::now()),
    }
}
