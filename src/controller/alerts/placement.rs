//! Finds the workload that an alert's labels mean.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    api::{Kind, Target, Text, is_name},
    cluster::{Cluster, Installation, cache::Cache, kinds},
    objects::workload,
    outcome::Pod,
};

pub struct Placement {
    client: kube::Client,
    cache: Arc<Cache>,
    installation: Arc<Installation>,
}

impl Placement {
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            client: cluster.client.clone(),
            cache: cluster.cache.clone(),
            installation: cluster.installation.clone(),
        }
    }

    /// An alert about a workload that borrows its template is about the one that lends it.
    pub async fn workload(&self, labels: &BTreeMap<Text, Text>) -> kube::Result<Option<Target>> {
        Ok(self
            .named_by(labels)
            .await?
            .map(|named| self.or_lender(named)))
    }

    fn or_lender(&self, target: Target) -> Target {
        let world = self.cache.world();
        let workload = world.inventory.workload(&target);
        workload
            .and_then(|workload| workload.lender())
            .unwrap_or(target)
    }

    /// The most particular label decides: a workload's own, then a Job's or a pod's, and last a service's.
    async fn named_by(&self, labels: &BTreeMap<Text, Text>) -> kube::Result<Option<Target>> {
        let label = |name: &str| labels.get(name);
        let Some(namespace) = label("namespace").filter(|namespace| is_name(namespace)) else {
            return Ok(None);
        };
        for kind in workload::KINDS {
            if let Some(name) = label(&kind.resource.kind.to_ascii_lowercase()) {
                return Ok(self.existing(kind.kind, namespace, name));
            }
        }
        if let Some(name) = label("workload") {
            return Ok(match label("workload_type").map(|kind| kind.parse()) {
                Some(Ok(kind)) => self.existing(kind, namespace, name),
                Some(Err(_)) => None,
                None => self.only_one_named(namespace, name),
            });
        }
        if let Some(job) = label("job_name") {
            return self.owner_of_revision(namespace, Some("Job"), job).await;
        }
        if let Some(pod) = label("pod") {
            return self.owner_of_pod(namespace, pod).await;
        }
        let mut names = ["app", "service", "job"].into_iter().filter_map(label);
        Ok(names.find_map(|name| self.only_one_named(namespace, name)))
    }

    fn existing(&self, kind: Kind, namespace: &Text, name: &Text) -> Option<Target> {
        let target = Target::new(kind, namespace.clone(), name.clone());
        self.cache.world().inventory.workload(&target)?;
        Some(target)
    }

    /// A name that two kinds have could mean either.
    fn only_one_named(&self, namespace: &Text, name: &Text) -> Option<Target> {
        let mut named = BTreeSet::new();
        for kind in Kind::WORKLOADS {
            named.extend(
                self.existing(kind, namespace, name)
                    .map(|found| self.or_lender(found)),
            );
        }
        named.pop_first().filter(|_| named.is_empty())
    }

    /// A pod's name is only a hint, so its owner is looked up. One that is gone is named after its revision.
    async fn owner_of_pod(&self, namespace: &Text, name: &Text) -> kube::Result<Option<Target>> {
        if !is_name(name) {
            return Ok(None);
        }
        let pod = kinds::get::<Pod>(&self.client, namespace, name).await?;
        let Some(owner) = pod.as_ref().and_then(|pod| pod.owners().first()) else {
            let (revision, _suffix) = name.rsplit_once('-').unwrap_or_default();
            return self.owner_of_revision(namespace, None, revision).await;
        };
        for kind in self.installation.workload_kinds() {
            if kind.resource.kind == owner.kind {
                return Ok(Some(Target::new(
                    kind.kind,
                    namespace.clone(),
                    owner.name.clone(),
                )));
            }
        }
        self.owner_of_revision(namespace, Some(&owner.kind), &owner.name)
            .await
    }

    /// With no `revision_kind`, each kind of revision is tried.
    async fn owner_of_revision(
        &self,
        namespace: &Text,
        revision_kind: Option<&str>,
        name: &str,
    ) -> kube::Result<Option<Target>> {
        if !is_name(name) {
            return Ok(None);
        }
        for kind in self.installation.workload_kinds() {
            if revision_kind.is_some_and(|wanted| wanted != kind.revisions.kind) {
                continue;
            }
            if let Some(revision) =
                kinds::get_manifest(&self.client, kind.revisions, namespace, name).await?
                && let Some(owner) = revision.metadata.owner(kind.resource.kind)
            {
                return Ok(Some(Target::new(
                    kind.kind,
                    namespace.clone(),
                    owner.clone(),
                )));
            }
        }
        Ok(None)
    }
}
