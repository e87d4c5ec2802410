//! How often the series behind a query are scraped, found from the times of their samples.
//!
//! A server's own settings would not do: each job has its interval, and a query layer or a receiver of pushes has none.

use anyhow::Result;
use jiff::SignedDuration;

use super::{client::Client, signals::Query};
use crate::outcome::signal::Windows;

/// Carries the number of the query that a series of gaps is for.
const QUERY_LABEL: &str = "query";
/// Keeps one query's selectors apart.
const SELECTOR_LABEL: &str = "selector";

/// For each query, the interval of its slowest selector, or `None` if it has no series. Intervals shorter than the step
/// come out as about the step.
pub async fn find(
    client: &Client,
    queries: &[Query],
    windows: Windows,
) -> Result<Vec<Option<SignedDuration>>> {
    let mut intervals = vec![None; queries.len()];
    let Some(gaps) = gaps_query(queries, windows.step) else {
        return Ok(intervals);
    };
    let [before, after] =
        [windows.before, windows.after].map(|span| client.range(&gaps, span, windows.step));
    let (before, after) = tokio::try_join!(before, after)?;
    for series in before.iter().chain(&after) {
        let number = series.label(QUERY_LABEL).parse::<usize>().ok();
        if let Some(interval) = number.and_then(|number| intervals.get_mut(number)) {
            *interval = usual_gap(series.numbers().map(|(_, gap)| gap).collect()).max(*interval);
        }
    }
    Ok(intervals)
}

/// At each step, the seconds from a series' last sample but one to its last, if that has just arrived.
fn gaps_query(queries: &[Query], step: SignedDuration) -> Option<String> {
    let (step, range) = (step.as_secs(), step.saturating_mul(3).as_secs());
    let mut parts = Vec::new();
    for (number, query) in queries.iter().enumerate() {
        for (selector, times) in query.sample_times.iter().enumerate() {
            let gaps = format!("quantile(0.5,idelta(({times})[{range}s:{step}s])>0)");
            let gaps = labelled(&gaps, QUERY_LABEL, number);
            parts.push(match selector {
                0 => gaps,
                _ => labelled(&gaps, SELECTOR_LABEL, selector),
            });
        }
    }
    (!parts.is_empty()).then(|| parts.join(" or "))
}

fn labelled(query: &str, label: &str, value: usize) -> String {
    format!(r#"label_replace({query},"{label}","{value}","","")"#)
}

/// The median in whole seconds, which a few missed scrapes do not move.
fn usual_gap(mut gaps: Vec<f64>) -> Option<SignedDuration> {
    gaps.sort_by(f64::total_cmp);
    let median = gaps.get(gaps.len() / 2)?;
    SignedDuration::try_from_secs_f64(median.round()).ok()
}
