//! One replica records. It stops by its own clock well before another may take over, so no two clocks need agree.

use std::{
    mem,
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

use crate::cluster::{Cluster, kinds::status, leadership::Leadership};

/// How long others wait for a renewal.
const DURATION_SECONDS: u8 = 15;
/// How long the holder goes on without one.
const HELD_FOR: Duration = Duration::from_secs(10);
/// Between two tries, and the longest that one may take.
const PERIOD: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Lease {
    api: Api<coordination::Lease>,
    name: String,
    identity: String,
    leadership: Leadership,
    /// The resource version that was last seen, and since when.
    seen: Option<(Option<String>, Instant)>,
}

enum Holder {
    ThisReplica,
    Another,
}

impl Lease {
    pub fn new(cluster: &Cluster, name: &str, identity: &str) -> Self {
        Self {
            api: Api::namespaced(cluster.client.clone(), &cluster.installation.home),
            name: name.into(),
            identity: identity.into(),
            leadership: cluster.leadership.clone(),
            seen: None,
        }
    }

    /// Runs for ever, and says through `leads` whether this replica holds the lease.
    pub async fn contend(mut self, leads: watch::Sender<bool>) {
        loop {
            let began = Instant::now();
            match timeout(PERIOD, self.try_to_hold()).await {
                Ok(Ok(Holder::ThisReplica)) => self.leadership.hold_until(began + HELD_FOR),
                Ok(Ok(Holder::Another)) => self.leadership.give_up(),
                // Another replica wrote first, and the next try will show which.
                Ok(Err(error)) if status(&error) == Some(409) => {}
                Ok(Err(error)) => tracing::warn!(%error, "could not renew or read the lease"),
                Err(_) => tracing::warn!("could not renew or read the lease in time"),
            }
            let is_leading = self.leadership.is_held();
            leads.send_if_modified(|was_leading| {
                mem::replace(was_leading, is_leading) != is_leading
            });
            tokio::time::sleep_until((began + PERIOD).into()).await;
        }
    }

    /// Creates, renews or takes over the lease, unless another replica holds it.
    async fn try_to_hold(&mut self) -> kube::Result<Holder> {
        let mut ours = self.acquired_now();
        let Some(mut lease) = self.api.get_opt(&self.name).await? else {
            self.create(ours).await?;
            return Ok(Holder::ThisReplica);
        };
        let has_expired = self.unchanged_for(&lease).as_secs() >= DURATION_SECONDS.into();
        let stored = lease.spec.unwrap_or_default();
        let holder = stored.holder_identity.as_deref();
        if holder == Some(&self.identity) {
            ours.acquire_time = stored.acquire_time;
        } else if holder.is_some_and(|holder| !holder.is_empty()) && !has_expired {
            return Ok(Holder::Another);
        }
        lease.spec = Some(ours);
        self.replace(&lease).await?;
        Ok(Holder::ThisReplica)
    }

    fn acquired_now(&self) -> LeaseSpec {
        let now = Some(MicroTime(jiff::Timestamp::now()));
        LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(DURATION_SECONDS.into()),
            acquire_time: now.clone(),
            renew_time: now,
            ..LeaseSpec::default()
        }
    }

    /// How long this replica has been seeing the same version, by its own clock.
    fn unchanged_for(&mut self, lease: &coordination::Lease) -> Duration {
        let version = &lease.metadata.resource_version;
        match &self.seen {
            Some((seen, since)) if seen == version => since.elapsed(),
            _ => {
                self.seen = Some((version.clone(), Instant::now()));
                Duration::ZERO
            }
        }
    }

    async fn create(&self, spec: LeaseSpec) -> kube::Result<coordination::Lease> {
        let metadata = ObjectMeta {
            name: Some(self.name.clone()),
            ..ObjectMeta::default()
        };
        let lease = coordination::Lease {
            metadata,
            spec: Some(spec),
        };
        self.api.create(&PostParams::default(), &lease).await
    }

    async fn replace(&self, lease: &coordination::Lease) -> kube::Result<coordination::Lease> {
        self.api
            .replace(&self.name, &PostParams::default(), lease)
            .await
    }

    /// Spares the next leader the wait. If that fails, the lease runs out by itself.
    pub async fn release(&self) {
        self.leadership.give_up();
        let _ = timeout(PERIOD, self.clear_holder()).await;
    }

    async fn clear_holder(&self) -> kube::Result<()> {
        let mut lease = self.api.get(&self.name).await?;
        if let Some(spec) = &mut lease.spec
            && spec.holder_identity.as_ref() == Some(&self.identity)
        {
            spec.holder_identity = None;
            self.replace(&lease).await?;
        }
        Ok(())
    }
}
