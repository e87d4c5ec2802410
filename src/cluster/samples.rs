//! Containers' working sets, from `metrics.k8s.io`. That API has no watch, so it is asked: often while a namespace has
//! a young state, and then every few minutes.

use std::{slice, time::Duration};

use jiff::{SignedDuration, Timestamp};
use kube::{
    api::{ApiResource, ListParams},
    core::GroupVersionKind,
};
use parking_lot::RwLock;
use prometheus_client::metrics::counter::Counter;
use serde::Deserialize;

use super::{Cluster, cache::Cache, inbox::Inbox, kinds, requests::Requests, revisions::Revisions};
use crate::{
    Map,
    api::{Target, Text},
    history::World,
    objects::Quantity,
    panics,
    recorder::Sample,
};

const SHORTEST_PAUSE: SignedDuration = SignedDuration::from_secs(5);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(5);
/// With more namespaces due than this, one call for the whole cluster is cheaper.
const MOST_CALLS: usize = 20;
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Debug, Deserialize)]
struct PodMetrics {
    containers: Vec<ContainerMetrics>,
}

#[derive(Debug, Deserialize)]
struct ContainerMetrics {
    name: Text,
    usage: Memory,
}

#[derive(Debug, Deserialize)]
struct Memory {
    memory: Text,
}

/// By the pod's namespace and name.
type MetricsByPod = Map<(Text, Text), PodMetrics>;

pub struct Sampler<'a> {
    client: &'a kube::Client,
    cache: &'a Cache,
    requests: &'a Requests,
    panics: &'a Counter,
    revisions: &'a RwLock<Revisions>,
    samples: &'a Inbox<Vec<Sample>>,
}

impl<'a> Sampler<'a> {
    pub fn new(
        cluster: &'a Cluster,
        revisions: &'a RwLock<Revisions>,
        samples: &'a Inbox<Vec<Sample>>,
    ) -> Self {
        Self {
            client: &cluster.client,
            cache: &cluster.cache,
            requests: &cluster.requests,
            panics: &cluster.metrics.panics,
            revisions,
            samples,
        }
    }

    /// Runs until dropped.
    pub async fn run(self) {
        let mut sampled_at: Map<Text, Timestamp> = Map::default();
        loop {
            tokio::time::sleep(SHORTEST_PAUSE.unsigned_abs()).await;
            let now = Timestamp::now();
            sampled_at.retain(|_, at| now.duration_since(*at) < LONGEST_PAUSE);
            let due = due_namespaces(&self.cache.world(), &sampled_at, now);
            self.sample(&due).await;
            sampled_at.extend(due.into_iter().map(|namespace| (namespace, now)));
        }
    }

    async fn sample(&self, namespaces: &[Text]) {
        let calls = if namespaces.len() > MOST_CALLS {
            vec![None]
        } else {
            namespaces.iter().map(Some).collect()
        };
        for namespace in calls {
            let metrics = match tokio::time::timeout(PATIENCE, list(self.client, namespace)).await {
                Ok(Ok(metrics)) => metrics,
                // Many clusters have no such API, and `doctor` says so.
                problem => return tracing::debug!(?problem, "metrics.k8s.io did not answer"),
            };
            let covered = namespace.map_or(namespaces, slice::from_ref);
            // The next answer replaces this one, so there is nothing to set aside.
            if panics::catch(|| self.share_out(covered, &metrics)).is_err() {
                self.panics.inc();
            }
        }
    }

    fn share_out(&self, namespaces: &[Text], metrics: &MetricsByPod) {
        let mut workloads = Vec::new();
        for namespace in namespaces {
            let world = self.cache.world();
            workloads.extend(
                world
                    .inventory
                    .workloads(namespace)
                    .map(|workload| workload.target()),
            );
        }
        for workload in workloads {
            let samples = self.samples_of(&workload, metrics);
            if !samples.is_empty() {
                self.samples.put(workload.clone(), samples);
                self.requests.enqueue(workload);
            }
        }
    }

    fn samples_of(&self, workload: &Target, metrics: &MetricsByPod) -> Vec<Sample> {
        let revisions = self.revisions.read().of(workload);
        let mut samples = Vec::new();
        for pod in revisions.iter().flat_map(|revision| &revision.pods) {
            let Some(measured) = metrics.get(&(workload.namespace.clone(), pod.name().clone()))
            else {
                continue;
            };
            for container in &measured.containers {
                if let Some(memory) = Quantity::parse(&container.usage.memory) {
                    samples.push(Sample {
                        pod: pod.name().clone(),
                        container: container.name.clone(),
                        memory,
                    });
                }
            }
        }
        samples
    }
}

/// The pause between two samples is a quarter of the age of a namespace's newest state.
fn due_namespaces(world: &World, sampled_at: &Map<Text, Timestamp>, now: Timestamp) -> Vec<Text> {
    let mut due = Vec::new();
    for namespace in world.inventory.namespaces() {
        let Some(newest) = newest_change(world, namespace) else {
            continue;
        };
        let has_waited = |at: &Timestamp| {
            now.duration_since(*at).saturating_mul(4) >= now.duration_since(newest)
        };
        if sampled_at.get(namespace).is_none_or(has_waited) {
            due.push(namespace.clone());
        }
    }
    due
}

fn newest_change(world: &World, namespace: &Text) -> Option<Timestamp> {
    let workloads = world.inventory.workloads(namespace);
    let latest = workloads.filter_map(|workload| world.history.latest(&workload.target()));
    latest.map(|record| record.spec.changed_at).max()
}

async fn list(client: &kube::Client, namespace: Option<&Text>) -> kube::Result<MetricsByPod> {
    let kind = GroupVersionKind::gvk("metrics.k8s.io", "v1beta1", "PodMetrics");
    let resource = ApiResource::from_gvk_with_plural(&kind, "pods");
    let api = kinds::api(client, namespace.map(Text::as_str), &resource);
    let pods = api.list(&ListParams::default()).await?.items.into_iter();
    Ok(pods
        .filter_map(|pod| Some((kinds::key(&pod.meta), pod.body.ok()?)))
        .collect())
}
