//! Keeps the world in step with the API server.

use std::sync::Arc;

use futures::future::join_all;
use jiff::Timestamp;
use kube::runtime::watcher::Config;
use tokio::sync::oneshot;

use super::{
    Cluster, Reason,
    kinds::{Dependency, Experience, Reader, is_served},
    watch::{Taken, WatchEvent, once_listed, watch},
};
use crate::{
    api::{Target, Text},
    objects::{ConfigMap, NEIGHBOURS, Namespace, Node, Object, Service, Workload, WorkloadKind},
    recorder::REPLACEMENT_TIME,
};

impl Cluster {
    /// Starts the watches, and returns when everything is loaded.
    pub async fn load(self: &Arc<Self>) {
        // These only acquit or warn, and Precedent may have no right to list them, so nothing waits for them.
        for kind in NEIGHBOURS {
            drop(self.start(Reader::of_neighbours(kind), 200));
        }
        self.tasks.spawn(
            "the search for Karpenter",
            self.clone().look_for_karpenter(),
        );
        drop(self.start(Reader::<Node>::new(), 100));
        self.tasks
            .spawn("the rescue of records", self.clone().write_rescued());
        self.start(Reader::<Namespace>::new(), 500).await;
        // Which ConfigMaps are worth keeping follows from these.
        tokio::join!(
            join_all(
                self.settings
                    .workload_kinds()
                    .map(|shape| self.start(Reader::of_workloads(shape), 200))
            ),
            self.start(Reader::<Dependency>::new(), 500),
            self.start(Reader::<Experience>::new(), 500),
            self.start(Reader::<Service>::new(), 500)
        );
        // A page of ConfigMaps may be a mebibyte each.
        self.start(Reader::<ConfigMap>::new(), 8).await;
    }

    async fn look_for_karpenter(self: Arc<Self>) {
        loop {
            if let Ok(is_served) = is_served(&self.client, "/apis/karpenter.sh").await {
                self.world.write().inventory.has_karpenter = is_served;
            }
            tokio::time::sleep(std::time::Duration::from_mins(1)).await;
        }
    }

    /// Starts one watch. The future is its first list.
    fn start<T>(
        self: &Arc<Self>,
        reader: Reader<T>,
        page_size: u32,
    ) -> impl Future<Output = ()> + use<T>
    where
        T: serde::de::DeserializeOwned + std::fmt::Debug + Send + Sync + 'static,
    {
        let (cluster, (listed, loaded), Reader { resource, read }) =
            (self.clone(), oneshot::channel(), reader);
        self.tasks
            .spawn(format!("the watch of each {}", resource.kind), async move {
                let apply = |seen: WatchEvent<T>| {
                    match seen {
                        WatchEvent::Stored {
                            object,
                            meta,
                            is_listed,
                        } => match read(object, &meta) {
                            Ok(object) => cluster.store(object, is_listed),
                            Err(problem) => return Taken::Unreadable(problem),
                        },
                        WatchEvent::Gone { namespace, name } => {
                            cluster.forget(&resource.kind, &namespace, &name);
                        }
                    }
                    Taken::Kept
                };
                let mut first = once_listed(listed);
                let listed = |is_listed| {
                    let (kinds, kind) = (
                        &mut cluster.world.write().inventory.listed,
                        Text::from(&resource.kind),
                    );
                    _ = if is_listed {
                        kinds.insert(kind)
                    } else {
                        kinds.remove(&kind)
                    };
                    first(is_listed);
                };
                watch(
                    &cluster,
                    &resource,
                    Config::default().page_size(page_size),
                    listed,
                    apply,
                )
                .await;
            });
        async { drop(loaded.await) }
    }

    fn store(self: &Arc<Self>, object: Object, is_listed: bool) {
        match object {
            Object::Workload(workload) if self.is_excluded(&workload.meta.namespace) => {}
            Object::Workload(workload) => self.store_workload(workload, is_listed),
            Object::ConfigMap(config_map) => self.store_config_map(config_map, is_listed),
            Object::Record(record) => self.store_record(*record, is_listed),
            Object::Namespace(namespace) if namespace.meta.deletion_timestamp.is_some() => {
                self.rescue_from(&namespace.meta.name);
            }
            object => self.world.write().store(object),
        }
    }

    fn store_workload(self: &Arc<Self>, mut workload: Arc<Workload>, is_listed: bool) {
        let target = workload.target();
        let mut world = self.world.write();
        let old = world.inventory.workload(&target).cloned();
        let same = old.as_ref().filter(|old| old.template == workload.template);
        if let Some(old) = same {
            // Most events are of the status alone, and one copy of the template serves them all.
            Arc::make_mut(&mut workload).template = old.template.clone();
        }
        world.inventory.insert(Object::Workload(workload));
        if let Some(old) = &old {
            super::config_maps::release(&mut world, old);
        }
        drop(world);
        self.request(
            target,
            if same.is_none() && !is_listed {
                Reason::Changed(Timestamp::now())
            } else {
                Reason::Moved
            },
        );
    }

    fn forget(&self, kind: &str, namespace: &Text, name: &Text) {
        let mut world = self.world.write();
        let target = WorkloadKind::named(kind)
            .map(|shape| Target::new(shape.kind, namespace.clone(), name.clone()));
        let workload = target.and_then(|target| world.inventory.workload(&target).cloned());
        world.forget(kind, namespace, name);
        if kind == "ConfigMap" {
            self.copies.lock().remove(&Target::new(
                crate::api::Kind::ConfigMap,
                namespace.clone(),
                name.clone(),
            ));
        }

        if let Some(workload) = workload {
            super::config_maps::release(&mut world, &workload);
            let (now, mut deleted) = (Timestamp::now(), self.deleted.lock());
            deleted.retain(|_, at| now.duration_since(*at) <= REPLACEMENT_TIME);
            deleted.insert(workload.target(), now);
            self.enqueue(workload.target());
        }
    }
}
