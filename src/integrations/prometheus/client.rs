//! Prometheus' range queries.

use std::{collections::BTreeMap, path::Path, time::Duration};

use anyhow::{Context, Result, bail};
use headers::{Authorization, HeaderMapExt};
use jiff::{SignedDuration, Timestamp};
use reqwest::{
    Certificate, Url,
    header::{AUTHORIZATION, HeaderMap, HeaderName},
};
use serde::Deserialize;

use crate::{http, redact};

const TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_ANSWER: usize = 2 << 20;

#[derive(Debug)]
pub struct Client {
    http: reqwest::Client,
    url: Url,
}

#[derive(Deserialize)]
struct Answer {
    data: Option<Data>,
    error: Option<String>,
    #[serde(default)]
    warnings: Vec<String>,
    /// As `VictoriaMetrics` says it.
    #[serde(default, rename = "isPartial")]
    is_partial: bool,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Samples>,
}

#[derive(Debug, Deserialize)]
pub struct Samples {
    #[serde(default)]
    metric: BTreeMap<String, String>,
    #[serde(default)]
    values: Vec<(f64, String)>,
}

impl Samples {
    /// As in PromQL, a label that is missing is empty.
    pub fn label(&self, name: &str) -> &str {
        self.metric.get(name).map_or("", String::as_str)
    }

    /// Each time and value. What is not a number is a gap.
    pub fn numbers(&self) -> impl Iterator<Item = (f64, f64)> {
        self.values.iter().filter_map(|(time, value)| {
            let value: f64 = value.parse().ok()?;
            value.is_finite().then_some((*time, value))
        })
    }
}

impl Client {
    pub fn new(url: &Url, authorities: Option<&Path>, extra: &[String]) -> Result<Self> {
        let mut headers = credentials()?;
        for header in extra {
            let (name, value) = header
                .split_once(':')
                .context("a header is written as NAME: VALUE")?;
            headers.insert(name.trim().parse::<HeaderName>()?, value.trim().parse()?);
        }
        let pem = authorities
            .map(std::fs::read)
            .transpose()
            .context("could not read Prometheus' certificate authority")?;
        let builder = http::builder(TIMEOUT)
            .default_headers(headers)
            .tls_certs_merge(Certificate::from_pem_bundle(&pem.unwrap_or_default())?);
        Ok(Self {
            http: builder.build()?,
            url: http::below(url, &["api", "v1", "query_range"]),
        })
    }

    pub async fn range(
        &self,
        query: &str,
        (start, end): (Timestamp, Timestamp),
        step: SignedDuration,
    ) -> Result<Vec<Samples>> {
        let mut url = self.url.clone();
        let seconds = [
            ("start", start.as_second()),
            ("end", end.as_second()),
            ("step", step.as_secs()),
            ("timeout", 9),
        ];
        url.query_pairs_mut()
            .append_pair("query", query)
            .extend_pairs(seconds.map(|(name, value)| (name, value.to_string())));
        let response = self
            .http
            .get(url)
            .send()
            .await
            .map_err(reqwest::Error::without_url)?;
        let status = response.status();
        read(&http::body(response, LARGEST_ANSWER).await?)
            .with_context(|| format!("Prometheus answered {status}"))
    }
}

/// The `Authorization` header that the environment asks for, if any. A token comes before a password.
fn credentials() -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if let Ok(user) = std::env::var("PRECEDENT_PROMETHEUS_USERNAME")
        && let Ok(password) = std::env::var("PRECEDENT_PROMETHEUS_PASSWORD")
    {
        let password = password.trim_end_matches('\n');
        headers.typed_insert(Authorization::basic(user.trim(), password));
    }
    if let Some(token) = http::key(None, "PRECEDENT_PROMETHEUS_TOKEN")? {
        headers.insert(AUTHORIZATION, token.bearer()?);
    }
    for value in headers.values_mut() {
        value.set_sensitive(true);
    }
    Ok(headers)
}

fn read(body: &[u8]) -> Result<Vec<Samples>> {
    let answer: Answer = serde_json::from_slice(body)
        .ok()
        .context("that is not its JSON")?;
    // A warning may mean that part of the data is missing. Prometheus' notes on a query's style are no such thing.
    let warning = answer
        .warnings
        .into_iter()
        .find(|warning| !warning.starts_with("PromQL info"));
    if let Some(problem) = answer.error.or(warning) {
        bail!(redact::excerpt(&problem, 300));
    }
    if answer.is_partial {
        bail!("the answer is partial");
    }
    Ok(answer.data.map(|data| data.result).unwrap_or_default())
}

/// One value for each step that has any. Several series are averaged.
pub fn averaged(series: &[Samples]) -> Vec<f64> {
    let mut steps: BTreeMap<u64, (f64, f64)> = BTreeMap::new();
    for (time, value) in series.iter().flat_map(Samples::numbers) {
        // The bits of positive numbers sort as the numbers do.
        let (mean, count) = steps.entry(time.to_bits()).or_default();
        *count += 1.0;
        *mean += value / *count - *mean / *count;
    }
    steps.into_values().map(|(mean, _)| mean).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn gaps_are_left_out_series_are_averaged_and_a_partial_answer_is_none() {
        let series = [
            json!({"values": [[9, "1"], [10, "NaN"], [11.5, "+Inf"], [100, "4"]]}),
            json!({"values": [[9, "3"]]}),
            json!({"histograms": []}),
        ];
        let answer = json!({"status": "success", "data": {"result": series}, "infos": ["may not be a counter"]});
        let samples = read(answer.to_string().as_bytes()).unwrap();
        assert_eq!(averaged(&samples), [2.0, 4.0]);
        for (body, problem) in [
            (
                json!({"data": {"result": series}, "warnings": ["a store is down"]}).to_string(),
                "a store is down",
            ),
            (
                json!({"data": {"result": series}, "isPartial": true}).to_string(),
                "partial",
            ),
            (
                json!({"status": "error", "error": "parse error"}).to_string(),
                "parse error",
            ),
            ("<html>".into(), "not its JSON"),
        ] {
            assert!(
                read(body.as_bytes())
                    .unwrap_err()
                    .to_string()
                    .contains(problem)
            );
        }
    }
}
