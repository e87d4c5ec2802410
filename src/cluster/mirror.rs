//! Keeps the world in step with the API server.

use std::sync::Arc;

use jiff::Timestamp;
use kube::runtime::watcher::Config;
use tokio::sync::oneshot;

use super::{
    Cluster,
    kinds::{Dependency, Experience, Worldly},
    watch::{Seen, watch},
};
use crate::{
    api::Text,
    change::{ConfigMap, Deployment, Namespace, Object, Service},
};

impl Cluster {
    /// Starts the watches, and returns when everything is loaded.
    pub async fn load(self: &Arc<Self>) {
        self.start::<Namespace>(500).await;
        // Which ConfigMaps are worth keeping follows from these.
        tokio::join!(
            self.start::<Deployment>(200),
            self.start::<Dependency>(500),
            self.start::<Experience>(500),
            self.start::<Service>(500)
        );
        // A page of ConfigMaps may be a mebibyte each.
        self.start::<ConfigMap>(8).await;
    }

    async fn start<T: Worldly>(self: &Arc<Self>, page_size: u32) {
        let (cluster, (listed, loaded)) = (self.clone(), oneshot::channel());
        tokio::spawn(async move {
            let apply = |seen: Seen<T>| match seen {
                Seen::Stored { object, meta, is_listed } => cluster.store(object.into_object(&meta), is_listed),
                Seen::Gone { namespace, name } => cluster.forget(&T::kind(), &namespace, &name),
            };
            watch(&cluster, Config::default().page_size(page_size), listed, apply).await;
        });
        let _ = loaded.await;
    }

    fn store(self: &Arc<Self>, object: Object, is_listed: bool) {
        match object {
            Object::Deployment(deployment) if self.is_excluded(&deployment.meta.namespace) => {}
            Object::Deployment(deployment) => self.store_deployment(deployment, is_listed),
            Object::ConfigMap(config_map) => self.store_config_map(config_map, is_listed),
            Object::Record(record) => self.store_record(*record, is_listed),
            object => self.world.write().store(object),
        }
    }

    fn store_deployment(self: &Arc<Self>, mut deployment: Arc<Deployment>, is_listed: bool) {
        let target = deployment.target();
        let mut world = self.world.write();
        let old = world.inventory.deployment(&target.namespace, &target.name).cloned();
        let same = old.as_ref().filter(|old| old.template == deployment.template);
        if let Some(old) = same {
            // Most events are of the status alone, and one copy of the template serves them all.
            Arc::make_mut(&mut deployment).template = old.template.clone();
        }
        world.inventory.insert(Object::Deployment(deployment));
        if let Some(old) = &old {
            super::config_maps::release(&mut world, old);
        }
        drop(world);
        self.stir(target, (same.is_none() && !is_listed).then(Timestamp::now));
    }

    fn forget(&self, kind: &str, namespace: &Text, name: &Text) {
        let mut world = self.world.write();
        let deployment = world.inventory.deployment(namespace, name).filter(|_| kind == "Deployment").cloned();
        world.forget(kind, namespace, name);
        if let Some(deployment) = deployment {
            super::config_maps::release(&mut world, &deployment);
            let (now, mut deleted) = (Timestamp::now(), self.deleted.lock());
            deleted.retain(|_, at| now.duration_since(*at) <= super::REPLACEMENT_TIME);
            deleted.insert(deployment.target(), now);
            self.stir(deployment.target(), None);
        }
    }
}
