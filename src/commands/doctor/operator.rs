//! What only the running operator knows, asked through the API server.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, api::ListParams};

use super::{Doctor, Finding, Verdict, failed, finding, ok, warning};
use crate::{api::Target, history::World, objects::NeighbourKind, text::counted};

/// Each is a query of every signal.
const MOST_WORKLOADS: usize = 50;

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
                return vec![finding(
                    "recording",
                    Ok(failed("no replica is recording rollouts", remedy)),
                )];
            }
            Err(error) => return vec![finding("recording", Err(error))],
        };
        let series = |name: &str| {
            metrics
                .lines()
                .filter_map(|line| line.strip_prefix(name)?.rsplit_once(' '))
                .collect::<Vec<_>>()
        };
        let down: Vec<_> = series("precedent_watch_up")
            .into_iter()
            .filter(|(_, up)| *up == "0")
            .filter_map(|(labels, _)| labels.split('"').nth(1))
            .filter(|kind| *kind != "Node" && NeighbourKind::named(kind).is_none())
            .collect();
        let see = format!("See why: {}", self.logs());
        let recording = match series("precedent_failing_workloads").first() {
            Some((_, count)) if *count != "0" => warning(
                format!("the records of {count} workloads cannot be written"),
                &see,
            ),
            _ => ok("the leader watches pods, and its writes arrive"),
        };
        let mut findings = vec![
            finding("recording", Ok(recording)),
            finding(
                "watches",
                Ok(if down.is_empty() {
                    ok("all are up")
                } else {
                    failed(format!("failing for {}", down.join(", ")), &see)
                }),
            ),
        ];
        if series("precedent_records_full")
            .iter()
            .any(|(_, full)| *full == "1")
        {
            findings.push(finding(
                "retention",
                Ok(warning(
                    "the records are at their cap, and new workloads are not recorded",
                    "Raise retention.perCluster.",
                )),
            ));
        }
        let hindsight = |(_, up): &(&str, &str)| {
            if *up == "1" {
                ok("the last exchange worked")
            } else {
                failed(
                    "the operator cannot reach it, and will catch up when it can",
                    format!("Check hindsight.url and its key. {see}"),
                )
            }
        };
        findings.extend(
            series("precedent_hindsight_up")
                .first()
                .map(|up| finding("hindsight", Ok(hindsight(up)))),
        );
        findings
    }

    /// The path to each replica's plain port.
    pub(super) async fn replica_paths(&self) -> Result<Vec<String>> {
        let namespace = &self.it.namespace;
        let pods = Api::<Pod>::namespaced(self.client.clone(), namespace)
            .list(&ListParams::default().labels("app.kubernetes.io/name=precedent"))
            .await?;
        let path = |pod: Pod| {
            let mut ports = pod
                .spec
                .into_iter()
                .flat_map(|spec| spec.containers)
                .filter_map(|container| container.ports)
                .flatten();
            let port = ports
                .find(|port| port.name.as_deref() == Some("http"))
                .map_or(8080, |port| port.container_port);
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

    /// Has the operator run each signal for each workload.
    pub(super) async fn signals(&self, World { inventory, .. }: &World) -> Result<Vec<Verdict>> {
        let path = self
            .replica_paths()
            .await?
            .into_iter()
            .next()
            .context("no replica is running")?;
        let mut workloads: Vec<_> = inventory
            .namespaces()
            .filter(|it| self.is_watched(it))
            .flat_map(|it| inventory.workloads(it))
            .map(|it| it.target())
            .collect();
        workloads.sort();
        workloads.truncate(MOST_WORKLOADS);
        let mut covered: BTreeMap<String, Vec<&Target>> = BTreeMap::new();
        for target @ Target {
            namespace,
            kind,
            name,
        } in &workloads
        {
            let answer = self
                .fetch(
                    format!("{path}/signals/{namespace}/{}/{name}", kind.short()),
                    20,
                )
                .await?;
            for (signal, has_data) in
                serde_json::from_str::<BTreeMap<String, Result<bool, String>>>(&answer)?
            {
                match has_data {
                    Ok(has_data) => covered
                        .entry(signal)
                        .or_default()
                        .extend(has_data.then_some(target)),
                    Err(problem) => {
                        return Ok(vec![failed(
                            format!("{signal}: {problem}"),
                            "Mend the query, or the chart's prometheus values.",
                        )]);
                    }
                }
            }
        }
        let of = format!(
            "{}{}",
            if workloads.len() == MOST_WORKLOADS {
                "the first "
            } else {
                ""
            },
            counted(workloads.len(), "workload")
        );
        if covered.values().all(Vec::is_empty) {
            let names = covered.into_keys().collect::<Vec<_>>().join(", ");
            return Ok(vec![warning(
                format!("{names}: no data for any of {of}"),
                "Add a signal that fits your metrics to prometheus.signals.",
            )]);
        }
        let verdict = |(signal, targets): (String, Vec<&Target>)| {
            let names: Vec<_> = targets
                .iter()
                .map(|it| format!("{}/{}", it.namespace, it.reference().shortest()))
                .collect();
            ok(format!(
                "{signal} covers {} of {of}: {}",
                names.len(),
                names.join(", ")
            )
            .trim_end_matches(": "))
        };
        Ok(covered.into_iter().map(verdict).collect())
    }
}
