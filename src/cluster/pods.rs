//! Pods and revisions, by the workload that owns them. Only the leader watches these.

use std::sync::Arc;

use futures::{FutureExt, future::join_all};
use kube::runtime::watcher::Config;
use parking_lot::RwLock;
use tokio::sync::oneshot;

use super::{
    Cluster,
    kinds::{Projection, key},
    refusals::{
        Event, Refusals, {self},
    },
    revisions::Revisions,
    watch::{Taken, WatchEvent, once_listed, watch},
};
use crate::{
    api::Target,
    objects::{
        WorkloadKind,
        workload::{Manifest, Replacement},
    },
    outcome::Pod,
    recorder::{Refusal, Revision},
};

#[derive(Debug, Default)]
pub struct Pods {
    revisions: RwLock<Revisions>,
    refusals: RwLock<Refusals>,
    pub samples: super::samples::Samples,
}

impl Pods {
    /// Runs until dropped. `listed` is told when the first lists are complete.
    pub async fn watch(&self, cluster: &Cluster, listed: oneshot::Sender<()>) {
        let shapes: Vec<_> = cluster.settings.workload_kinds().collect();
        let (mut watches, mut lists) = (Vec::new(), Vec::new());
        // Kinds that keep their revisions alike share their watches.
        for shapes in shapes.chunk_by(|one, other| one.revisions == other.revisions) {
            let (listed, list) = oneshot::channel();
            watches.push(self.watch_kinds(cluster, shapes, listed).boxed());
            lists.push(list);
        }
        watches.push(self.samples.take(cluster, self).boxed());
        if shapes
            .iter()
            .any(|shape| shape.replacement != Replacement::Surge)
        {
            watches.push(self.watch_refusals(cluster).boxed());
        }
        tokio::join!(
            join_all(watches),
            join_all(lists).map(|_| listed.send(()).is_ok())
        );
    }

    async fn watch_kinds(
        &self,
        cluster: &Cluster,
        shapes: &[&'static WorkloadKind],
        listed: oneshot::Sender<()>,
    ) {
        let Some(&shape) = shapes.first() else { return };
        let config = Config::default().page_size(200);
        let (revisions_listed, revisions) = oneshot::channel();
        let pods = async {
            // A pod is kept by its revision, so the revisions come first.
            let _ = revisions.await;
            let config = config
                .clone()
                .labels(shape.pod_label)
                .fields("status.phase!=Succeeded");
            watch(
                cluster,
                &Pod::resource(),
                config,
                once_listed(listed),
                |seen| self.see_pod(cluster, shapes, seen),
            )
            .await;
        };
        let (resource, see) = (shape.revisions.into(), |seen| {
            self.see_revision(cluster, shapes, seen)
        });
        tokio::join!(
            watch(
                cluster,
                &resource,
                config.clone(),
                once_listed(revisions_listed),
                see
            ),
            pods
        );
    }

    fn see_revision(
        &self,
        cluster: &Cluster,
        shapes: &[&'static WorkloadKind],
        seen: WatchEvent<Manifest>,
    ) -> Taken {
        let Some(shape) = shapes.first() else {
            return Taken::Ignored;
        };
        let (kind, mut revisions) = (shape.revisions.kind, self.revisions.write());
        let (manifest, (namespace, name)) = match seen {
            WatchEvent::Stored { object, meta, .. } => (Some(object), key(&meta)),
            WatchEvent::Gone { namespace, name } => (None, (namespace, name)),
        };
        let owned = manifest
            .filter(|_| !cluster.is_excluded(&namespace))
            .and_then(|manifest| {
                let (shape, owner) = shapes
                    .iter()
                    .find_map(|it| Some((it, manifest.metadata.owner(it.resource.kind)?)))?;
                Some((
                    Target::new(shape.kind, namespace.clone(), owner.clone()),
                    shape.read_revision(&manifest).ok()?.0,
                ))
            });
        let taken = if owned.is_some() {
            Taken::Kept
        } else {
            Taken::Ignored
        };
        revisions
            .set_revision((namespace, kind, name), owned)
            .into_iter()
            .for_each(|it| cluster.enqueue(it));
        taken
    }

    fn see_pod(
        &self,
        cluster: &Cluster,
        shapes: &[&'static WorkloadKind],
        seen: WatchEvent<Pod>,
    ) -> Taken {
        let Some(shape) = shapes.first() else {
            return Taken::Ignored;
        };
        let mut revisions = self.revisions.write();
        let (pod, (namespace, name)) = match seen {
            WatchEvent::Stored { object, meta, .. } => (Some(object), key(&meta)),
            WatchEvent::Gone { namespace, name } => (None, (namespace, name)),
        };
        let owned = pod
            .filter(|_| !cluster.is_excluded(&namespace))
            .and_then(|pod| {
                let revision = (
                    namespace.clone(),
                    shape.revisions.kind,
                    shapes.iter().find_map(|it| pod.revision(it))?,
                );
                // Most Jobs are no CronJob's, and there may be thousands.
                (shape.replacement != Replacement::NextJob || revisions.owner(&revision).is_some())
                    .then(|| (revision, Arc::new(pod)))
            });
        let taken = if owned.is_some() {
            Taken::Kept
        } else {
            Taken::Ignored
        };
        revisions
            .set_pod((namespace, name), owned)
            .into_iter()
            .for_each(|it| cluster.enqueue(it));
        taken
    }

    async fn watch_refusals(&self, cluster: &Cluster) {
        let see = |seen: WatchEvent<Event>| {
            let WatchEvent::Stored { object: event, .. } = seen else {
                return Taken::Ignored;
            };
            let about = &event.involved_object;
            let workload =
                cluster
                    .settings
                    .workload_kinds()
                    .find_map(|shape| match about.kind.as_str() {
                        kind if kind == shape.resource.kind => Some(Target::new(
                            shape.kind,
                            about.namespace.clone(),
                            about.name.clone(),
                        )),
                        kind if kind == shape.revisions.kind => self
                            .revisions
                            .read()
                            .owner(&(
                                about.namespace.clone(),
                                shape.revisions.kind,
                                about.name.clone(),
                            ))
                            .cloned(),
                        _ => None,
                    });
            if let Some(workload) = workload {
                self.refusals.write().add(workload.clone(), event);
                cluster.enqueue(workload);
            }
            Taken::Ignored
        };
        let config = Config::default().fields(refusals::SELECTOR).page_size(200);
        watch(cluster, &Event::resource(), config, |_| (), see).await;
    }

    /// Oldest first.
    pub fn revisions(&self, workload: &Target) -> Vec<Revision> {
        self.revisions.read().of(workload)
    }

    pub fn refusals(&self, workload: &Target) -> Vec<Refusal> {
        self.refusals.read().of(workload)
    }

    /// The workload is gone.
    pub fn forget(&self, workload: &Target) {
        self.revisions.write().forget_jobs(workload);
        self.samples.forget(workload);
    }
}
