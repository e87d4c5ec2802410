//! What the leader exchanges with Hindsight's bank. It keeps nothing that a full listing could not rebuild.

mod pull;
mod push;
mod recall;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow};

use self::{pull::Puller, push::Pusher, recall::Recaller};
use crate::{
    api::Text,
    cluster::{
        Cluster, cache::Cache, chores::Chores, leadership::Leadership, metrics::Metrics,
        records::Records,
    },
    integrations::hindsight::Hindsight,
    panics, text,
};

const PERIOD: Duration = Duration::from_secs(5);
/// The kind of object that a stalled chore names.
const DOCUMENT: &str = "Hindsight's document";

pub struct Exchange {
    link: Link,
    leadership: Leadership,
    metrics: Arc<Metrics>,
    puller: Puller,
    pusher: Pusher,
    recaller: Recaller,
}

/// The two ends of the exchange.
struct Link {
    hindsight: Hindsight,
    /// This cluster's name in the bank.
    cluster_name: Text,
    /// The operator's namespace, where other clusters' records are mirrored.
    home: Text,
    cache: Arc<Cache>,
    chores: Arc<Chores>,
    records: Records,
}

impl Exchange {
    pub fn new(cluster: &Cluster, hindsight: Hindsight, cluster_name: Text) -> Self {
        let link = Link {
            hindsight,
            cluster_name,
            home: cluster.installation.home.clone(),
            cache: cluster.cache.clone(),
            chores: cluster.chores.clone(),
            records: cluster.records.clone(),
        };
        Self {
            link,
            leadership: cluster.leadership.clone(),
            metrics: cluster.metrics.clone(),
            puller: Puller::default(),
            pusher: Pusher::default(),
            recaller: Recaller::default(),
        }
    }

    /// Runs for ever, and works while this replica leads.
    pub async fn run(mut self) {
        loop {
            if self.leadership.is_held() {
                self.exchange_and_report().await;
            } else {
                self.puller.start_over();
            }
            tokio::time::sleep(PERIOD).await;
        }
    }

    /// Each record and document has a guard of its own. After a panic elsewhere, a full listing rebuilds what is kept.
    async fn exchange_and_report(&mut self) {
        let caught = panics::catch_async(Box::pin(self.exchange())).await;
        let result = caught.unwrap_or_else(|panicked| Err(anyhow!("{panicked}")));
        self.metrics
            .hindsight_up
            .get_or_create(&[])
            .set(result.is_ok().into());
        if let Err(error) = result {
            self.metrics.hindsight_errors.inc();
            tracing::warn!(
                error = text::causes(&error),
                "could not exchange records, and will try again"
            );
            self.puller.start_over();
        }
    }

    async fn exchange(&mut self) -> Result<()> {
        self.puller.pull(&self.link, &mut self.pusher).await?;
        self.pusher.push(&self.link).await?;
        self.recaller.recall_for_new_changes(&self.link).await
    }
}
