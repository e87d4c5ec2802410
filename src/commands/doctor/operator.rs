//! What only the running operator knows, asked through the API server.

use std::time::Duration;

use anyhow::Result;
use k8s_openapi::api::core::v1::{Pod, PodSpec};
use kube::{Api, api::ListParams};

use super::{
    Doctor,
    finding::{Diagnosis, Finding, failed, ok, warning},
};
use crate::objects::NeighbourKind;

impl Doctor<'_> {
    /// What the leader's metrics say.
    pub(super) async fn operator(&self) -> Vec<Finding> {
        let metrics = match self.leader_metrics().await {
            Ok(Some(metrics)) => metrics,
            Ok(None) => {
                let remedy = format!(
                    "A new leader takes a few seconds. If this lasts, see why: {}",
                    self.logs()
                );
                return vec![failed("no replica is recording rollouts", remedy).of("recording")];
            }
            Err(error) => return vec![Finding::unchecked("recording", &error)],
        };
        let metrics = Metrics(&metrics);
        let see_why = format!("See why: {}", self.logs());
        let mut findings = vec![
            metrics.recording(&see_why).of("recording"),
            metrics.watches(&see_why).of("watches"),
        ];
        if metrics.value("precedent_records_full") == Some("1") {
            let detail = "the records are at their cap, and new workloads are not recorded";
            findings.push(warning(detail, "Raise retention.perCluster.").of("retention"));
        }
        if let Some(hindsight) = metrics.hindsight(&see_why) {
            findings.push(hindsight.of("hindsight"));
        }
        findings
    }

    /// The path to each replica's plain port.
    pub(super) async fn replica_paths(&self) -> Result<Vec<String>> {
        let namespace = &self.installation.namespace;
        let pods = Api::<Pod>::namespaced(self.client.clone(), namespace)
            .list(&ListParams::default().labels("app.kubernetes.io/name=precedent"))
            .await?;
        let path = |pod: Pod| {
            let port = named_port(&pod.spec.unwrap_or_default(), "http").unwrap_or(8080);
            format!(
                "/api/v1/namespaces/{namespace}/pods/{}:{port}/proxy",
                pod.metadata.name.unwrap_or_default()
            )
        };
        let (staying, leaving): (Vec<_>, Vec<_>) = pods
            .into_iter()
            .partition(|pod| pod.metadata.deletion_timestamp.is_none());
        Ok(staying.into_iter().chain(leaving).map(path).collect())
    }

    pub(super) async fn fetch(&self, path: String, seconds: u64) -> Result<String> {
        let request = self
            .client
            .request_text(axum::http::Request::get(path).body(Vec::new())?);
        Ok(tokio::time::timeout(Duration::from_secs(seconds), request).await??)
    }

    /// There are none if replicas answer, and none of them records.
    pub(super) async fn leader_metrics(&self) -> Result<Option<String>> {
        let mut have_all_answered = true;
        for path in self.replica_paths().await? {
            match self.fetch(format!("{path}/metrics"), 5).await {
                Ok(metrics) if metrics.contains("\nprecedent_leader 1") => {
                    return Ok(Some(metrics));
                }
                Ok(_) => {}
                Err(_) => have_all_answered = false,
            }
        }
        anyhow::ensure!(
            have_all_answered,
            "no leader's metrics could be read through the API server"
        );
        Ok(None)
    }
}

pub(super) fn named_port(pod: &PodSpec, name: &str) -> Option<i32> {
    let mut ports = pod
        .containers
        .iter()
        .flat_map(|container| container.ports.iter().flatten());
    let port = ports.find(|port| port.name.as_deref() == Some(name))?;
    Some(port.container_port)
}

/// A page of metrics in Prometheus's text format.
struct Metrics<'a>(&'a str);

impl Metrics<'_> {
    /// The labels and the value of each series of a metric.
    fn series(&self, name: &str) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .lines()
            .filter_map(move |line| line.strip_prefix(name)?.rsplit_once(' '))
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.series(name).next().map(|(_, value)| value)
    }

    fn recording(&self, see_why: &str) -> Diagnosis {
        match self.value("precedent_failing_workloads") {
            None | Some("0") => ok("the leader watches pods, and its writes arrive"),
            Some(count) => warning(
                format!("the records of {count} workloads cannot be written"),
                see_why,
            ),
        }
    }

    /// The kinds that serve only foresight are left out, since the gate works without them.
    fn watches(&self, see_why: &str) -> Diagnosis {
        let mut down = Vec::new();
        for (labels, is_up) in self.series("precedent_watch_up") {
            if is_up == "0"
                && let Some(kind) = labels.split('"').nth(1)
                && kind != "Node"
                && NeighbourKind::named(kind).is_none()
            {
                down.push(kind);
            }
        }
        if down.is_empty() {
            ok("all are up")
        } else {
            failed(format!("failing for {}", down.join(", ")), see_why)
        }
    }

    fn hindsight(&self, see_why: &str) -> Option<Diagnosis> {
        Some(match self.value("precedent_hindsight_up")? {
            "1" => ok("the last exchange worked"),
            _ => failed(
                "the operator cannot reach it, and will catch up when it can",
                format!("Check hindsight.url and its key. {see_why}"),
            ),
        })
    }
}
