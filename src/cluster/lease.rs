//! One replica records. Two may overlap for a moment, so all that a leader writes is safe to write twice.

use kube_lease_manager::{LeaseManagerBuilder, LeaseManagerError};
use tokio::{sync::watch, task::JoinHandle};

use super::Cluster;

const DURATION_SECONDS: u64 = 15;
const RENEWAL_SECONDS: u64 = 5;

/// Whether this replica leads. Once every receiver is dropped, the lease is released and the task ends.
pub async fn contend(
    cluster: &Cluster,
    name: &str,
    identity: &str,
) -> Result<(watch::Receiver<bool>, JoinHandle<impl Sized + use<>>), LeaseManagerError> {
    let manager = LeaseManagerBuilder::new(cluster.client.clone(), name)
        .with_namespace(cluster.settings.home.as_str())
        .with_identity(identity)
        .with_duration(DURATION_SECONDS)
        .with_grace(RENEWAL_SECONDS)
        .build()
        .await?;
    Ok(manager.watch().await)
}
