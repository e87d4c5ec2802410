//! One replica records. It stops by its own clock well before another may take over, so no two clocks need agree.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use k8s_openapi::{
    api::coordination::v1::{
        LeaseSpec, {self as coordination},
    },
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{
    Api,
    api::{ObjectMeta, PostParams},
};
use tokio::{sync::watch, time::timeout};

use super::{Cluster, kinds::status};

/// How long others wait for a renewal.
const DURATION_SECONDS: u8 = 15;
/// How long the holder goes on without one.
const HELD_FOR: Duration = Duration::from_secs(10);
/// Between two tries, and the longest that one may take.
const PERIOD: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Lease {
    cluster: Arc<Cluster>,
    api: Api<coordination::Lease>,
    name: String,
    identity: String,
    /// The version last seen, and since when.
    seen: Option<(Option<String>, Instant)>,
}

impl Lease {
    pub fn new(cluster: &Arc<Cluster>, name: &str, identity: &str) -> Self {
        let api = Api::namespaced(cluster.client.clone(), &cluster.settings.home);
        Self {
            cluster: cluster.clone(),
            api,
            name: name.into(),
            identity: identity.into(),
            seen: None,
        }
    }

    /// Runs for ever, and says through `leads` whether this replica holds the lease.
    pub async fn contend(mut self, leads: watch::Sender<bool>) {
        loop {
            let began = Instant::now();
            match timeout(PERIOD, self.take()).await {
                Ok(Ok(is_ours)) => {
                    *self.cluster.lease_ends.lock() = is_ours.then(|| began + HELD_FOR);
                }
                // Another replica wrote first, and the next try will show which.
                Ok(Err(error)) if status(&error) == Some(409) => {}
                Ok(Err(error)) => tracing::warn!(%error, "could not renew or read the lease"),
                Err(_) => tracing::warn!("could not renew or read the lease in time"),
            }
            let is_leading = self.cluster.is_leading();
            leads.send_if_modified(|was_leading| {
                std::mem::replace(was_leading, is_leading) != is_leading
            });
            tokio::time::sleep_until((began + PERIOD).into()).await;
        }
    }

    /// Creates, renews or takes over the lease, and returns whether it is now ours.
    async fn take(&mut self) -> kube::Result<bool> {
        let now = Some(MicroTime(jiff::Timestamp::now()));
        let ours = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(DURATION_SECONDS.into()),
            acquire_time: now.clone(),
            renew_time: now,
            ..LeaseSpec::default()
        };
        let Some(coordination::Lease { metadata, spec }) = self.api.get_opt(&self.name).await?
        else {
            let metadata = ObjectMeta {
                name: Some(self.name.clone()),
                ..ObjectMeta::default()
            };
            return self
                .api
                .create(
                    &PostParams::default(),
                    &coordination::Lease {
                        metadata,
                        spec: Some(ours),
                    },
                )
                .await
                .map(|_| true);
        };
        self.seen
            .take_if(|(version, _)| *version != metadata.resource_version);
        let (_, since) = self
            .seen
            .get_or_insert_with(|| (metadata.resource_version.clone(), Instant::now()));
        let theirs = spec.unwrap_or_default();
        let spec = match theirs.holder_identity.as_deref() {
            Some(holder) if holder == self.identity => LeaseSpec {
                acquire_time: theirs.acquire_time,
                ..ours
            },
            Some(holder)
                if !holder.is_empty() && since.elapsed().as_secs() < DURATION_SECONDS.into() =>
            {
                return Ok(false);
            }
            _ => ours,
        };
        self.api
            .replace(
                &self.name,
                &PostParams::default(),
                &coordination::Lease {
                    metadata,
                    spec: Some(spec),
                },
            )
            .await
            .map(|_| true)
    }

    /// Spares the next leader the wait. If that fails, the lease runs out by itself.
    pub async fn release(&self) {
        self.cluster.lease_ends.lock().take();
        let release = async {
            let mut lease = self.api.get(&self.name).await.ok()?;
            lease
                .spec
                .as_mut()?
                .holder_identity
                .take_if(|holder| *holder == self.identity)?;
            self.api
                .replace(&self.name, &PostParams::default(), &lease)
                .await
                .ok()
        };
        let _ = timeout(PERIOD, release).await;
    }
}
