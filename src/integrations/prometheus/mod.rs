//! Fetches signals from Prometheus, or from a server with its API. `outcome::signal` compares them.

mod client;
mod coverage;
mod envoy;
mod intervals;
mod reading;
mod selectors;
mod signals;
mod sources;
mod subject;
mod traefik;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use client::Client;
pub use coverage::Coverage;
use futures::future::join_all;
use reading::read;
use reqwest::Url;
use signals::{Signal, ready_made};
pub use subject::{Subject, takes_traffic};
use tokio::sync::Semaphore;

use crate::{
    api::Text,
    outcome::signal::{Measurement, Series, Windows},
    text,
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
    /// Leave out the signals for meshes, gateways and OpenTelemetry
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
    /// Four calls a signal, as a rule. If one is worse, four more for each of the `unchanged` workloads.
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
        let own_query = signal.queries_for(subject);
        let others = others
            .iter()
            .filter(|other| signal.queries_for(other) != own_query);
        let series = join_all(others.map(|other| self.series(signal, other, windows))).await;
        let comparisons = series.iter().filter_map(Series::compare);
        comparisons.filter(|comparison| comparison.is_worse).count()
    }

    /// One that cannot be fetched is empty, which is no evidence.
    async fn series(&self, signal: &Signal, subject: &Subject, windows: Windows) -> Series {
        match read(&self.client, signal, subject, windows).await {
            Ok(reading) => {
                if let Some(error) = &reading.unfitted {
                    tracing::warn!(signal = %signal.name, error = text::causes(error), "could not find a scrape interval");
                }
                reading.series
            }
            Err(error) => {
                tracing::warn!(signal = %signal.name, error = text::causes(&error), "could not read a signal");
                signal.empty_series(windows)
            }
        }
    }

    /// For each signal, whether it could judge a change that had these windows, or why it cannot be read.
    pub async fn coverage(
        &self,
        subject: &Subject,
        windows: Windows,
    ) -> BTreeMap<Text, Result<Coverage, String>> {
        let _turn = self.turns.acquire().await;
        let covers = async |signal: &Signal| {
            let coverage = match read(&self.client, signal, subject, windows).await {
                Ok(reading) => Ok(Coverage::of(&reading)),
                Err(error) => Err(text::causes(&error)),
            };
            (signal.name.clone(), coverage)
        };
        join_all(self.signals.iter().map(covers))
            .await
            .into_iter()
            .collect()
    }
}

#[cfg(test)]
mod tests;
