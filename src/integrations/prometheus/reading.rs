//! Reads one signal of one workload: finds which of its queries have series, fits their windows, and runs them.

use anyhow::Result;

use super::{
    Subject,
    client::{Client, averaged},
    intervals,
    signals::{Query, Signal},
};
use crate::outcome::signal::{Series, Windows};

pub struct Reading {
    pub series: Series,
    /// Why the scrape interval could not be asked for. The windows were then not fitted.
    pub unfitted: Option<anyhow::Error>,
}

pub async fn read(
    client: &Client,
    signal: &Signal,
    subject: &Subject,
    windows: Windows,
) -> Result<Reading> {
    let queries = signal.queries_for(subject);
    let (mut worth_running, mut unfitted) = (Vec::new(), None);
    match intervals::find(client, &queries, windows).await {
        Ok(intervals) => {
            for (query, interval) in queries.iter().zip(intervals) {
                match interval {
                    Some(interval) => worth_running.push((query, windows.fitted_to(interval))),
                    None if signal.is_ready_made() => {}
                    // Its selectors may not have been recognised.
                    None => worth_running.push((query, windows)),
                }
            }
        }
        // A server that refuses this question may still answer the queries themselves.
        Err(error) => {
            worth_running.extend(queries.iter().map(|query| (query, windows)));
            unfitted = Some(error);
        }
    }
    let series = best(client, signal, worth_running).await?;
    Ok(Reading {
        series: series.unwrap_or_else(|| signal.empty_series(windows)),
        unfitted,
    })
}

/// From the first query that has enough data on both sides, or else from one that has most. The two sides never come
/// from different queries, since a proxy and a program time the same request differently.
async fn best(
    client: &Client,
    signal: &Signal,
    queries: Vec<(&Query, Windows)>,
) -> Result<Option<Series>> {
    let mut too_short = Vec::new();
    for (query, windows) in queries {
        let text = query.over(windows.rate);
        let [before, after] =
            [windows.before, windows.after].map(|span| client.range(&text, span, windows.step));
        let (before, after) = tokio::try_join!(before, after)?;
        let series = Series {
            before: averaged(&before),
            after: averaged(&after),
            ..signal.empty_series(windows)
        };
        if series.compare().is_some() {
            return Ok(Some(series));
        }
        too_short.push(series);
    }
    Ok(too_short
        .into_iter()
        .max_by_key(|series| series.after.len()))
}
