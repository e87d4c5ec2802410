//! Fetches signals from Prometheus, or from a server with its API. `outcome::signal` compares them.

mod client;
mod signals;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use client::Client;
use futures::future::join_all;
use jiff::Timestamp;
use reqwest::Url;
pub use signals::Subject;
use signals::{Signal, ready_made};
use tokio::sync::Semaphore;

use crate::{
    api::Text,
    outcome::signal::{Measurement, Series, Windows},
    text,
    time::Saturating,
};

const MOST_AT_ONCE: usize = 4;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "prometheus")]
#[command(
    next_help_heading = "Prometheus, with PRECEDENT_PROMETHEUS_TOKEN or PRECEDENT_PROMETHEUS_USERNAME and _PASSWORD"
)]
pub struct Options {
    /// A server to compare each change's metrics at, with any path prefix
    #[arg(long, value_name = "URL")]
    prometheus_url: Option<Url>,
    /// A signal, as JSON with name, query, worse and leastEffect
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Signal>(text))]
    signal: Vec<Signal>,
    /// Leave out the signals for Istio, Linkerd and ingress-nginx
    #[arg(long)]
    no_ready_made_signals: bool,
    /// Trust the authorities in this PEM file too
    #[arg(long, value_name = "PATH")]
    prometheus_ca_file: Option<PathBuf>,
    /// A header to send, such as a tenant's
    #[arg(long, value_name = "NAME: VALUE")]
    prometheus_header: Vec<String>,
}

#[derive(Debug)]
pub struct Prometheus {
    client: Client,
    signals: Vec<Signal>,
    turns: Semaphore,
}

impl Options {
    pub fn connect(&self) -> Result<Option<Prometheus>> {
        let Some(url) = &self.prometheus_url else {
            return Ok(None);
        };
        let client = Client::new(
            url,
            self.prometheus_ca_file.as_deref(),
            &self.prometheus_header,
        )?;
        let mut signals = self.signal.clone();
        if !self.no_ready_made_signals {
            signals.extend(ready_made());
        }
        Ok(Some(Prometheus {
            client,
            signals,
            turns: Semaphore::new(MOST_AT_ONCE),
        }))
    }
}

impl Prometheus {
    /// Two calls a signal. If one is worse, two more for each of the `unchanged` workloads.
    pub async fn measure(
        &self,
        subject: &Subject,
        unchanged: &[Subject],
        windows: Windows,
    ) -> Measurement {
        let _turn = self.turns.acquire().await;
        let fetches = self
            .signals
            .iter()
            .map(|signal| self.series(signal, subject, windows));
        let mut measurement = Measurement {
            series: join_all(fetches).await,
            others_worse: 0,
        };
        if let Some((series, comparison)) = measurement.worst()
            && comparison.is_worse
            && let Some(signal) = self
                .signals
                .iter()
                .find(|signal| signal.name == series.name)
        {
            measurement.others_worse = self.count_worse(signal, subject, unchanged, windows).await;
        }
        measurement
    }

    /// For how many of the `others` a signal is worse too.
    async fn count_worse(
        &self,
        signal: &Signal,
        subject: &Subject,
        others: &[Subject],
        windows: Windows,
    ) -> usize {
        // A query that names no workload would only find the same series again.
        let own_query = signal.query_for(subject, windows.rate);
        let others = others
            .iter()
            .filter(|other| signal.query_for(other, windows.rate) != own_query);
        let series = join_all(others.map(|other| self.series(signal, other, windows))).await;
        let comparisons = series.iter().filter_map(Series::compare);
        comparisons.filter(|comparison| comparison.is_worse).count()
    }

    /// One that cannot be fetched is empty, which is no evidence.
    async fn series(&self, signal: &Signal, subject: &Subject, windows: Windows) -> Series {
        let query = signal.query_for(subject, windows.rate);
        let [before, after] = [windows.before, windows.after]
            .map(|span| self.client.range(&query, span, windows.step));
        let (before, after) = tokio::try_join!(before, after).unwrap_or_else(|error| {
            tracing::warn!(signal = %signal.name, error = text::causes(&error), "could not read a signal");
            Default::default()
        });
        Series {
            name: signal.name.clone(),
            worse: signal.worse,
            least_effect: signal.least_effect,
            before,
            after,
        }
    }

    /// For each signal, whether it has data for the workload lately, or why it cannot be read.
    pub async fn coverage(
        &self,
        subject: &Subject,
        windows: Windows,
    ) -> BTreeMap<Text, Result<bool, String>> {
        let _turn = self.turns.acquire().await;
        let now = Timestamp::now();
        let lately = (now.minus(windows.rate.saturating_mul(5)), now);
        let covers = async |signal: &Signal| {
            let query = signal.query_for(subject, windows.rate);
            let has_data = match self.client.range(&query, lately, windows.rate).await {
                Ok(values) => Ok(!values.is_empty()),
                Err(error) => Err(text::causes(&error)),
            };
            (signal.name.clone(), has_data)
        };
        join_all(self.signals.iter().map(covers))
            .await
            .into_iter()
            .collect()
    }
}
