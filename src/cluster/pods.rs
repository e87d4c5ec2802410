//! Pods and ReplicaSets, by the Deployment that owns them. Only the leader watches these.

use std::{collections::BTreeMap, sync::Arc};

use kube::runtime::watcher::Config;
use parking_lot::RwLock;
use tokio::sync::oneshot;

use super::{
    Cluster,
    kinds::{ReplicaSetMeta, key},
    watch::{Seen, watch},
};
use crate::{
    api::{Kind, Target, Text},
    change::Map,
    outcome::Pod,
};

#[derive(Debug, Default)]
pub struct Pods(RwLock<Index>);

type Name = (Text, Text);

#[derive(Debug, Default)]
struct Index {
    /// Each Deployment's ReplicaSets, with their revisions.
    sets: Map<Target, Vec<(u32, Text)>>,
    set_owners: Map<Name, Target>,
    /// By namespace, ReplicaSet and name.
    pods: BTreeMap<(Text, Text, Text), Arc<Pod>>,
    pod_owners: Map<Name, Text>,
}

#[derive(Debug)]
pub struct Revision {
    pub number: u32,
    pub replica_set: Text,
    pub pods: Vec<Arc<Pod>>,
}

impl Pods {
    /// Runs until dropped. `listed` is told when both first lists are complete.
    pub async fn watch(&self, cluster: &Cluster, listed: oneshot::Sender<()>) {
        let stir = |target: Option<Target>| target.into_iter().for_each(|target| cluster.stir(target, None));
        let config = Config::default().labels("pod-template-hash").page_size(200);
        let ((sets_listed, sets), (pods_listed, pods)) = (oneshot::channel(), oneshot::channel());
        tokio::join!(
            watch(cluster, config.clone(), sets_listed, |seen| stir(self.0.write().see_set(seen))),
            watch(cluster, config, pods_listed, |seen| stir(self.0.write().see_pod(seen))),
            async { tokio::try_join!(sets, pods).map(|_| listed.send(())).is_ok() },
        );
    }

    /// Oldest first.
    pub fn revisions(&self, deployment: &Target) -> Vec<Revision> {
        let index = self.0.read();
        let revision = |(number, set): &(u32, Text)| {
            let pods = index.pods.range((deployment.namespace.clone(), set.clone(), Text::default())..);
            let pods = pods.take_while(|((namespace, owner, _), _)| *namespace == deployment.namespace && owner == set);
            Revision { number: *number, replica_set: set.clone(), pods: pods.map(|(_, pod)| pod.clone()).collect() }
        };
        index.sets.get(deployment).into_iter().flatten().map(revision).collect()
    }
}

impl Index {
    fn see_set(&mut self, seen: Seen<ReplicaSetMeta>) -> Option<Target> {
        let (name, meta) = match seen {
            Seen::Stored { object, meta, .. } => (key(&meta), Some(object.metadata)),
            Seen::Gone { namespace, name } => ((namespace, name), None),
        };
        if let Some(owner) = self.set_owners.remove(&name)
            && let Some(mut sets) = self.sets.remove(&owner)
        {
            sets.retain(|(_, set)| *set != name.1);
            self.sets.extend((!sets.is_empty()).then_some((owner, sets)));
        }
        let meta = meta?;
        let owner = Target::new(Kind::Deployment, name.0.clone(), meta.owner("Deployment")?.clone());
        let sets = self.sets.entry(owner.clone()).or_default();
        sets.push((meta.revision().unwrap_or_default(), name.1.clone()));
        sets.sort_unstable();
        self.set_owners.insert(name, owner.clone());
        Some(owner)
    }

    fn see_pod(&mut self, seen: Seen<Pod>) -> Option<Target> {
        let ((namespace, name), pod) = match seen {
            Seen::Stored { object, meta, .. } => (key(&meta), Some(object)),
            Seen::Gone { namespace, name } => ((namespace, name), None),
        };
        let mut set = self.pod_owners.remove(&(namespace.clone(), name.clone()));
        let old = set.clone().and_then(|set| self.pods.remove(&(namespace.clone(), set, name.clone())));
        let is_same = old.as_deref() == pod.as_ref();
        if let Some((owner, pod)) = pod.and_then(|pod| Some((pod.replica_set()?.clone(), pod))) {
            self.pod_owners.insert((namespace.clone(), name.clone()), owner.clone());
            self.pods.insert((namespace.clone(), owner.clone(), name), Arc::new(pod));
            set = Some(owner);
        }
        self.set_owners.get(&(namespace, set?)).filter(|_| !is_same).cloned()
    }
}
