//! Containers' working sets, from `metrics.k8s.io`. That API has no watch, so it is asked: often while a namespace has
//! a young state, and then every few minutes.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use kube::api::{ApiResource, ListParams};
use serde::Deserialize;

use super::{Cluster, inbox::Inbox, kinds, pods::Pods};
use crate::{Map, api::Text, objects::Quantity, recorder::Sample};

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

pub type Samples = Inbox<Vec<Sample>>;

impl Samples {
    /// Runs until dropped.
    pub(super) async fn take(&self, cluster: &Cluster, pods: &Pods) {
        let mut taken: Map<Text, Timestamp> = Map::default();
        loop {
            tokio::time::sleep(SHORTEST_PAUSE.unsigned_abs()).await;
            let now = Timestamp::now();
            taken.retain(|_, at| now.duration_since(*at) < LONGEST_PAUSE);
            let due = due(cluster, &taken, now);
            let calls = if due.len() > MOST_CALLS {
                vec![None]
            } else {
                due.iter().map(Some).collect()
            };
            for namespace in calls {
                match tokio::time::timeout(PATIENCE, list(cluster, namespace)).await {
                    Ok(Ok(metrics)) => {
                        let namespaces = namespace.map_or(due.as_slice(), std::slice::from_ref);
                        // The next answer replaces this one, so there is nothing to set aside.
                        let shared = crate::panics::catch(|| {
                            self.share_out(cluster, pods, namespaces, &metrics);
                        });
                        cluster.metrics.panics.inc_by(shared.is_err().into());
                    }
                    // Many clusters have no such API, and `doctor` says so.
                    problem => {
                        tracing::debug!(?problem, "metrics.k8s.io did not answer");
                        break;
                    }
                }
            }
            taken.extend(due.into_iter().map(|namespace| (namespace, now)));
        }
    }

    fn share_out(
        &self,
        cluster: &Cluster,
        pods: &Pods,
        namespaces: &[Text],
        metrics: &Map<(Text, Text), PodMetrics>,
    ) {
        let world = cluster.world.read();
        let workloads: Vec<_> = namespaces
            .iter()
            .flat_map(|it| world.inventory.workloads(it))
            .map(|it| it.target())
            .collect();
        drop(world);
        for workload in workloads {
            let mut samples = Vec::new();
            for pod in pods
                .revisions(&workload)
                .iter()
                .flat_map(|it| &it.pods)
                .map(|pod| pod.name())
            {
                let containers = metrics
                    .get(&(workload.namespace.clone(), pod.clone()))
                    .into_iter()
                    .flat_map(|it| &it.containers);
                samples.extend(containers.filter_map(|it| {
                    Some(Sample {
                        pod: pod.clone(),
                        container: it.name.clone(),
                        memory: Quantity::parse(&it.usage.memory)?,
                    })
                }));
            }
            if !samples.is_empty() {
                self.put(workload.clone(), samples);
                cluster.enqueue(workload);
            }
        }
    }
}

/// The pause is a quarter of the age of a namespace's newest state.
fn due(cluster: &Cluster, taken: &Map<Text, Timestamp>, now: Timestamp) -> Vec<Text> {
    let world = cluster.world.read();
    let is_due = |namespace: &&Text| {
        let changes = world
            .inventory
            .workloads(namespace)
            .filter_map(|it| Some(world.history.latest(&it.target())?.spec.changed_at));
        changes.max().is_some_and(|newest| {
            taken.get(*namespace).is_none_or(|at| {
                now.duration_since(*at).saturating_mul(4) >= now.duration_since(newest)
            })
        })
    };
    world
        .inventory
        .namespaces()
        .filter(is_due)
        .cloned()
        .collect()
}

async fn list(
    cluster: &Cluster,
    namespace: Option<&Text>,
) -> kube::Result<Map<(Text, Text), PodMetrics>> {
    let resource = ApiResource::from_gvk_with_plural(
        &kube::core::GroupVersionKind::gvk("metrics.k8s.io", "v1beta1", "PodMetrics"),
        "pods",
    );
    let listed = kinds::api(&cluster.client, namespace.map(Text::as_str), &resource)
        .list(&ListParams::default())
        .await?;
    Ok(listed
        .items
        .into_iter()
        .filter_map(|it| Some((kinds::key(&it.meta), it.body.ok()?)))
        .collect())
}
