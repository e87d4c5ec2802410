//! Reads what an investigation needs from the cluster, as far as the user may.

use std::sync::Arc;

use anyhow::Result;
use futures::future::join_all;
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Pod};
use kube::{Api, ResourceExt, api::ListParams};

use super::{
    Clues, Incident, Lately, investigate, lately, presence::Presence, present::MOST_INVESTIGATED,
    require_known,
};
use crate::{
    Map,
    api::{Record, Target, Text},
    commands::{Backend, Installation, Wanted, recall},
    history::{History, World, prose::Corpus},
    integrations::hindsight::Hindsight,
    neighbours::Neighbours,
    objects::{Inventory, WorkloadKind, workload::Replacement},
};

/// In a wider outage, the rest are explained from their records alone.
const MOST_NAMESPACES: usize = 20;

/// `text` is any alert or log. What could not be read is said in `notes`.
pub async fn inquire(
    backend: &Backend,
    hindsight: Option<&Hindsight>,
    (world, corpus): (&World, &Corpus),
    target: &Target,
    text: &str,
    notes: &mut Vec<String>,
) -> Result<Incident> {
    let history = &world.history;
    let inventory = &backend.around(target, world, notes).await;
    require_known(history, inventory, target)?;
    let is_live = !backend.is_offline() && notes.is_empty();
    let clues = Clues {
        text,
        presence: if is_live {
            Presence::of(target, inventory)
        } else {
            Presence::Running
        },
        recalled: &recall::for_question(hindsight, history, &target.namespace, text).await?,
        stuck_pods: &stuck_pods(backend, history, target)
            .await
            .unwrap_or_default(),
    };
    let neighbours = Neighbours { inventory, history };
    Ok(investigate(
        neighbours,
        corpus,
        target,
        clues,
        backend.now(),
    ))
}

impl Lately {
    pub async fn read(
        backend: &Backend,
        world: &World,
        is_wanted: impl Fn(&Record) -> bool,
    ) -> Self {
        let (history, now) = (&world.history, backend.now());
        let mut found = lately(history, is_wanted, now);
        found.is_stale = has_no_replica(backend).await == Some(true);
        let mut inventory = world.inventory.clone();
        for live in found.compare_with_cluster(backend).await {
            inventory.absorb(live);
        }
        let mut stuck = Map::default();
        for failure in found.failing.iter().take(MOST_INVESTIGATED) {
            let target = failure.target();
            if let Some(pods) = stuck_pods(backend, history, &target).await {
                stuck.insert(target, pods);
            }
        }
        let inventory = &inventory;
        found.explain(Neighbours { inventory, history }, &stuck, now);
        found
    }

    /// Leaves out the workloads that no longer run, and returns the objects that it has read.
    async fn compare_with_cluster(&mut self, backend: &Backend) -> Vec<Inventory> {
        let mut namespaces = self.namespaces();
        namespaces.truncate(if backend.is_offline() {
            0
        } else {
            MOST_NAMESPACES
        });
        let read = async |namespace: &Text| {
            let wanted = Wanted::objects(namespace);
            backend.load(&wanted, &mut Vec::new()).await
        };
        let worlds = join_all(namespaces.iter().map(read)).await;
        let mut inventories = Vec::new();
        for (namespace, live) in namespaces.iter().zip(worlds) {
            if let Ok(live) = live {
                self.drop_stopped(namespace, &live.inventory);
                inventories.push(live.inventory);
            }
        }
        inventories
    }
}

/// The records that say that something is going on, of workloads that have been stopped or deleted.
pub async fn stopped(backend: &Backend, history: &History) -> Vec<Arc<Record>> {
    let mut found = lately(history, |_| true, backend.now());
    found.compare_with_cluster(backend).await;
    found.stopped
}

/// Whoever may not read the operator's Deployment cannot know.
async fn has_no_replica(backend: &Backend) -> Option<bool> {
    let client = backend.client().ok()?;
    let installation = Installation::find(client).await.ok()??;
    let api = Api::<Deployment>::namespaced(client.clone(), &installation.namespace);
    let operator = api.get(&installation.name).await.ok()?;
    Some(operator.status?.available_replicas.unwrap_or(0) == 0)
}

/// Only a workload that replaces its pods in place can have any.
async fn stuck_pods(backend: &Backend, history: &History, target: &Target) -> Option<Vec<Text>> {
    let kind =
        WorkloadKind::of(target.kind).filter(|kind| kind.replacement == Replacement::InPlace)?;
    let changed_at = history.latest(target)?.spec.changed_at;
    let api = Api::<Pod>::namespaced(backend.client().ok()?.clone(), &target.namespace);
    let selector = ListParams::default().labels(kind.pod_label);
    let is_stuck = |pod: &&Pod| {
        let mut owners = pod.owner_references().iter();
        let conditions = pod.status.iter().flat_map(|status| &status.conditions);
        owners.any(|owner| owner.kind == kind.resource.kind && owner.name == target.name)
            && pod
                .creation_timestamp()
                .is_some_and(|made| made.0.as_second() < changed_at.as_second())
            && !conditions
                .flatten()
                .any(|condition| condition.type_ == "Ready" && condition.status == "True")
    };
    let pods = api.list(&selector).await.ok()?;
    let stuck = pods.iter().filter(is_stuck);
    Some(stuck.map(|pod| pod.name_any().into()).collect())
}
