//! Pods and revisions, by the workload that owns them. Only the leader watches these.

use std::sync::Arc;

use futures::{FutureExt, future::join_all};
use kube::runtime::watcher::Config;
use parking_lot::RwLock;

use super::{
    Cluster, Installation,
    canaries::Canaries,
    definitions::Definitions,
    inbox::Inbox,
    kinds::{Projection, key},
    latch::Latch,
    refusals::{
        Event, Involved, Refusals, {self},
    },
    requests::Requests,
    revisions::{
        Revisions, {self},
    },
    samples::Sampler,
    watch::{Taken, WatchEvent, Watcher, opening},
};
use crate::{
    api::{Target, Text},
    objects::{
        WorkloadKind,
        workload::{Manifest, Replacement, Version},
    },
    outcome::Pod,
    recorder::{Refusal, Revision, Sample},
};

const PAGE_SIZE: u32 = 200;

#[derive(Debug, Default)]
pub struct Pods {
    revisions: RwLock<Revisions>,
    refusals: RwLock<Refusals>,
    pub canaries: Canaries,
    pub samples: Inbox<Vec<Sample>>,
}

impl Pods {
    /// Runs until dropped. `listed` opens when the first lists are complete.
    pub async fn watch(&self, cluster: &Cluster, listed: &Latch) {
        let kinds: Vec<_> = cluster.installation.workload_kinds().collect();
        let feed = Feed {
            pods: self,
            watcher: Watcher::new(cluster),
            installation: &cluster.installation,
            requests: &cluster.requests,
            definitions: &cluster.definitions,
        };
        let mut watches = Vec::new();
        let mut first_lists = Vec::new();
        for all in kinds.chunk_by(|one, other| one.revisions == other.revisions) {
            let Some(&first) = all.first() else { continue };
            let first_list = Latch::default();
            watches.push(
                feed.watch_family(Family { first, all }, first_list.clone())
                    .boxed(),
            );
            first_lists.push(first_list);
        }
        watches.push(
            Sampler::new(cluster, &self.revisions, &self.samples)
                .run()
                .boxed(),
        );
        let canaries_listed = Latch::default();
        watches.push(
            self.canaries
                .follow(cluster, canaries_listed.clone())
                .boxed(),
        );
        first_lists.push(canaries_listed);
        if kinds
            .iter()
            .any(|kind| !matches!(kind.replacement, Replacement::Surge | Replacement::Steps))
        {
            watches.push(feed.watch_refusals().boxed());
        }
        tokio::join!(join_all(watches), open_after(&first_lists, listed));
    }

    /// Oldest first.
    pub fn revisions(&self, workload: &Target) -> Vec<Revision> {
        self.revisions.read().of(workload)
    }

    pub fn refusals(&self, workload: &Target) -> Vec<Refusal> {
        self.refusals.read().of(workload)
    }

    /// Drops what is kept of a workload that is gone.
    pub fn forget(&self, workload: &Target) {
        self.revisions.write().forget_jobs(workload);
        self.samples.forget(workload);
    }
}

async fn open_after(parts: &[Latch], whole: &Latch) {
    join_all(parts.iter().map(Latch::opened)).await;
    whole.open();
}

/// Kinds of workload that keep their revisions alike, and so share their watches.
#[derive(Clone, Copy)]
struct Family<'a> {
    /// Speaks for all of them on what they have in common.
    first: &'static WorkloadKind,
    all: &'a [&'static WorkloadKind],
}

impl Family<'_> {
    fn revision_key(self, namespace: Text, name: Text) -> revisions::Key {
        revisions::Key {
            namespace,
            kind: self.first.revisions.kind,
            name,
        }
    }

    /// The workload that owns a revision, and what the revision says.
    fn read_revision(self, namespace: &Text, manifest: &Manifest) -> Option<(Target, Version)> {
        for kind in self.all {
            if let Some(owner) = manifest.metadata.owner(kind.resource.kind) {
                let (version, _) = kind.read_revision(manifest).ok()?;
                return Some((
                    Target::new(kind.kind, namespace.clone(), owner.clone()),
                    version,
                ));
            }
        }
        None
    }

    /// The revision under which to keep a pod, if it is worth keeping.
    fn revision_of(
        self,
        namespace: &Text,
        pod: &Pod,
        revisions: &Revisions,
    ) -> Option<revisions::Key> {
        let name = self.all.iter().find_map(|kind| pod.revision(kind))?;
        let revision = self.revision_key(namespace.clone(), name);
        // Most Jobs are no CronJob's, and there may be thousands.
        if self.first.replacement == Replacement::NextJob && revisions.owner(&revision).is_none() {
            return None;
        }
        Some(revision)
    }
}

/// Fills [`Pods`] from the watches, and tells the controller which workloads have moved.
struct Feed<'a> {
    pods: &'a Pods,
    watcher: Watcher,
    installation: &'a Installation,
    requests: &'a Requests,
    definitions: &'a Definitions,
}

impl Feed<'_> {
    async fn watch_family(&self, family: Family<'_>, listed: Latch) {
        let config = || Config::default().page_size(PAGE_SIZE);
        let revisions_listed = Latch::default();
        let revisions = async {
            let see = |event| self.see_revision(family, event);
            self.watcher
                .watch(
                    &family.first.revisions.into(),
                    config(),
                    opening(&revisions_listed),
                    see,
                )
                .await;
        };
        let pods = async {
            // A pod is kept by its revision, so the revisions come first.
            revisions_listed.opened().await;
            let mut watches = Vec::new();
            let mut first_lists = Vec::new();
            for alike in family
                .all
                .chunk_by(|one, other| one.pod_label == other.pod_label)
            {
                let Some(&kind) = alike.first() else { continue };
                let first_list = Latch::default();
                watches.push(self.watch_pods(family, kind, first_list.clone()));
                if self.definitions.has(kind.resource) {
                    first_lists.push(first_list);
                }
            }
            tokio::join!(join_all(watches), open_after(&first_lists, &listed));
        };
        tokio::join!(revisions, pods);
    }

    /// Watches the pods that have this kind's label, once there can be any.
    async fn watch_pods(&self, family: Family<'_>, kind: &WorkloadKind, listed: Latch) {
        self.definitions.installed(kind.resource).await;
        let config = Config::default()
            .page_size(PAGE_SIZE)
            .labels(kind.pod_label)
            .fields("status.phase!=Succeeded");
        let see = |event| self.see_pod(family, event);
        self.watcher
            .watch(&Pod::resource(), config, opening(&listed), see)
            .await;
    }

    /// An object's namespace and name, and the object unless it is gone or its namespace is excluded.
    fn unpack<T>(&self, event: WatchEvent<T>) -> (Text, Text, Option<T>) {
        match event {
            WatchEvent::Stored { object, meta, .. } => {
                let (namespace, name) = key(&meta);
                let object = (!self.installation.is_excluded(&namespace)).then_some(object);
                (namespace, name, object)
            }
            WatchEvent::Gone { namespace, name } => (namespace, name, None),
        }
    }

    fn see_revision(&self, family: Family<'_>, event: WatchEvent<Manifest>) -> Taken {
        let (namespace, name, manifest) = self.unpack(event);
        let owned = manifest.and_then(|manifest| family.read_revision(&namespace, &manifest));
        let taken = if owned.is_some() {
            Taken::Kept
        } else {
            Taken::Ignored
        };
        let key = family.revision_key(namespace, name);
        if let Some(moved) = self.pods.revisions.write().set_revision(key, owned) {
            self.requests.enqueue(moved);
        }
        taken
    }

    fn see_pod(&self, family: Family<'_>, event: WatchEvent<Pod>) -> Taken {
        let (namespace, name, pod) = self.unpack(event);
        let mut revisions = self.pods.revisions.write();
        let owned = pod.and_then(|pod| {
            let revision = family.revision_of(&namespace, &pod, &revisions)?;
            Some((revision, Arc::new(pod)))
        });
        let taken = if owned.is_some() {
            Taken::Kept
        } else {
            Taken::Ignored
        };
        if let Some(moved) = revisions.set_pod(namespace, name, owned) {
            self.requests.enqueue(moved);
        }
        taken
    }

    async fn watch_refusals(&self) {
        let see = |event: WatchEvent<Event>| {
            if let WatchEvent::Stored { object: event, .. } = event
                && let Some(workload) = self.workload_of(&event.involved_object)
            {
                self.pods.refusals.write().add(workload.clone(), event);
                self.requests.enqueue(workload);
            }
            Taken::Ignored
        };
        let config = Config::default()
            .fields(refusals::SELECTOR)
            .page_size(PAGE_SIZE);
        self.watcher
            .watch(&Event::resource(), config, |_| (), see)
            .await;
    }

    /// An Event may be about a workload, or about one of its revisions.
    fn workload_of(&self, involved: &Involved) -> Option<Target> {
        self.installation.workload_kinds().find_map(|kind| {
            let (namespace, name) = (involved.namespace.clone(), involved.name.clone());
            if involved.kind == kind.resource.kind {
                Some(Target::new(kind.kind, namespace, name))
            } else if involved.kind == kind.revisions.kind {
                let revision = revisions::Key {
                    namespace,
                    kind: kind.revisions.kind,
                    name,
                };
                self.pods.revisions.read().owner(&revision).cloned()
            } else {
                None
            }
        })
    }
}
