//! Whether the operator's pods run, and one of them leads.

use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{apps::v1::Deployment, coordination::v1::Lease};
use kube::Api;

use super::{
    Doctor,
    finding::{Diagnosis, Status, failed, ok, warning},
};
use crate::commands::Installation;

/// A lease that has not been renewed for this long has no holder.
const LEASE_STALE_AFTER: SignedDuration = SignedDuration::from_secs(45);

impl Doctor<'_> {
    pub(super) async fn deployment(&self) -> kube::Result<Deployment> {
        let api = Api::namespaced(self.client.clone(), &self.installation.namespace);
        api.get(&self.installation.name).await
    }

    pub(super) async fn replicas(&self) -> Result<Diagnosis> {
        let Deployment { spec, status, .. } = self.deployment().await?;
        let wanted = spec.and_then(|spec| spec.replicas).unwrap_or(1);
        let ready = status.and_then(|status| status.ready_replicas).unwrap_or(0);
        let detail = format!("{ready} of {wanted} ready");
        let Installation {
            namespace, name, ..
        } = &self.installation;
        let remedy = format!(
            "See why: kubectl -n {namespace} describe deploy/{name}, and {}",
            self.logs()
        );
        Ok(match ready {
            0 => failed(detail, remedy),
            _ if ready < wanted => warning(detail, remedy),
            _ => ok(detail),
        })
    }

    pub(super) async fn lease(&self) -> Result<Diagnosis> {
        let api = Api::<Lease>::namespaced(self.client.clone(), &self.installation.namespace);
        let lease = api.get_opt(&self.installation.name).await?;
        let spec = lease.and_then(|lease| lease.spec).unwrap_or_default();
        let is_fresh = spec
            .renew_time
            .is_some_and(|at| Timestamp::now().duration_since(at.0) < LEASE_STALE_AFTER);
        Ok(match spec.holder_identity {
            Some(holder) if is_fresh && !holder.is_empty() => ok(format!("{holder} holds it")),
            _ => failed(
                "nobody holds it, so rollouts are not being recorded",
                format!("See why: {}", self.logs()),
            ),
        })
    }

    /// In an upgrade the lease passes from one replica to another, which takes a few seconds and is no fault.
    pub(super) async fn await_leader(&self) {
        for _ in 0..20 {
            if !self.has_replicas().await || self.has_leader().await {
                return;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    async fn has_replicas(&self) -> bool {
        matches!(self.replicas().await, Ok(replicas) if replicas.status != Status::Failed)
    }

    async fn has_leader(&self) -> bool {
        matches!(self.lease().await, Ok(lease) if lease.status == Status::Ok)
            && !matches!(self.leader_metrics().await, Ok(None))
    }
}
