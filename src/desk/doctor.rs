//! Whether the installation works, and what to do where it does not.

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{
    admissionregistration::v1::ValidatingWebhookConfiguration,
    apps::v1::Deployment,
    authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec},
    coordination::v1::Lease,
    core::v1::{ConfigMap, Pod},
};
use kube::{
    Api, Client,
    api::{ListParams, ObjectMeta, PostParams},
};
use serde::Serialize;

use super::{Desk, Installation, Wanted};
use crate::{
    api::{Elapsed, Text, names},
    cluster::{certificates::Facts, kinds},
    gate::PROBE,
    history::Mode,
    replay::World,
    text::counted,
};

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

type Verdict = (Status, String, Option<String>);

fn ok(detail: impl Into<String>) -> Verdict {
    (Status::Ok, detail.into(), None)
}

fn warning(detail: impl Into<String>, remedy: impl Into<String>) -> Verdict {
    (Status::Warning, detail.into(), Some(remedy.into()))
}

fn failed(detail: impl Into<String>, remedy: impl Into<String>) -> Verdict {
    (Status::Failed, detail.into(), Some(remedy.into()))
}

fn finding(check: &'static str, result: Result<Verdict>) -> Finding {
    let unchecked = |error: anyhow::Error| {
        warning(format!("could not be checked: {error}"), "Run this as someone who may read the operator's namespace.")
    };
    let (status, detail, remedy) = result.unwrap_or_else(unchecked);
    Finding { check, status, detail, remedy }
}

const REINSTALL: &str = "Run `helm upgrade` on the chart again.";

struct Doctor<'a> {
    client: &'a Client,
    it: Installation,
}

pub async fn examine(desk: &Desk) -> Result<Vec<Finding>> {
    let client = desk.client()?;
    let Some(it) = Installation::find(client).await.context("could not list the cluster's Services")? else {
        return Ok(vec![finding(
            "install",
            Ok(failed("Precedent's Service is in no namespace", "Install the chart, as the README shows.")),
        )]);
    };
    let (doctor, mut notes) = (Doctor { client, it }, Vec::new());
    let (resources, world) = match desk.load(&Wanted::records(), &mut notes).await {
        Ok(world) if notes.is_empty() => {
            (ok(format!("both are served; {}", counted(world.history.len(), "record"))), world)
        }
        Ok(world) => {
            (warning(notes.join("; "), "Mend or delete what cannot be read, or run this with more permissions."), world)
        }
        Err(error) => (failed(format!("{error:#}"), "Run `helm upgrade` with crds.install=true."), World::default()),
    };
    let mut findings = vec![
        finding("resources", Ok(resources)),
        finding("replicas", doctor.replicas().await),
        finding("gate", doctor.gate(&world, &desk.namespace).await),
        finding("certificate", doctor.certificate().await),
        finding("permissions", doctor.permissions().await),
        finding("lease", doctor.lease().await),
        finding("modes", Ok(doctor.modes(&world))),
    ];
    findings.extend(doctor.operator().await);
    Ok(findings)
}

impl Doctor<'_> {
    fn logs(&self) -> String {
        format!("kubectl -n {} logs deploy/{}", self.it.namespace, self.it.name)
    }

    async fn replicas(&self) -> Result<Verdict> {
        let deployment =
            Api::<Deployment>::namespaced(self.client.clone(), &self.it.namespace).get(&self.it.name).await?;
        let wanted = deployment.spec.and_then(|spec| spec.replicas).unwrap_or(1);
        let ready = deployment.status.and_then(|status| status.ready_replicas).unwrap_or(0);
        let (detail, look) = (
            format!("{ready} of {wanted} ready"),
            format!("See why: kubectl -n {} describe deploy/{}, and {}", self.it.namespace, self.it.name, self.logs()),
        );
        Ok(match ready {
            0 => failed(detail, look),
            _ if ready < wanted => warning(detail, look),
            _ => ok(detail),
        })
    }

    fn mode(&self, world: &World, namespace: &str) -> Result<Mode, &'static str> {
        world.history.scopes().get(namespace).and_then(|scope| scope.mode.as_ref()).unwrap_or(&self.it.mode).parse()
    }

    /// Under the `Ignore` policy nothing else would show a gate that is never called.
    async fn gate(&self, world: &World, namespace: &Text) -> Result<Verdict> {
        let others = world.history.scopes().namespaces().map(|(name, _)| name);
        let is_gated = |name: &&Text| {
            **name != self.it.namespace && !name.starts_with("kube-") && self.mode(world, name) != Ok(Mode::Off)
        };
        let Some(namespace) = [namespace].into_iter().chain(others).find(is_gated) else {
            return Ok(warning("it is off in every namespace", format!("Label a namespace {}=enforce.", names::MODE)));
        };
        let probe = ConfigMap {
            metadata: ObjectMeta { name: Some(PROBE.into()), ..ObjectMeta::default() },
            ..ConfigMap::default()
        };
        let dry_run = PostParams { dry_run: true, ..PostParams::default() };
        let network = "Mend what else is wrong here, or let the API server reach the pods' webhook port: a firewall, a NetworkPolicy, or hostNetwork=true on an overlay network.";
        Ok(match Api::<ConfigMap>::namespaced(self.client.clone(), namespace).create(&dry_run, &probe).await {
            Err(kube::Error::Api(status)) if status.message.contains(&format!("{PROBE}: reached")) => {
                ok(format!("the API server reaches it, tried in namespace {namespace}"))
            }
            Err(error) if kinds::status(&error) == Some(403) => return Err(error.into()),
            Err(error) => failed(format!("the API server cannot call it: {error}"), network),
            Ok(_) => failed(
                format!("a dry run in namespace {namespace} went past it, so changes are not being judged"),
                network,
            ),
        })
    }

    async fn certificate(&self) -> Result<Verdict> {
        let Some(webhook) =
            Api::<ValidatingWebhookConfiguration>::all(self.client.clone()).get_opt(&self.it.name).await?
        else {
            return Ok(failed("the webhook configuration is gone, so the gate is switched off", REINSTALL));
        };
        let bundle =
            webhook.webhooks.into_iter().flatten().find_map(|hook| hook.client_config.ca_bundle).unwrap_or_default();
        let restore =
            format!("A running operator restores it. If you give the Secret, it needs ca.crt. See: {}", self.logs());
        Ok(match Facts::of(&String::from_utf8_lossy(&bundle.0)).map(|it| Timestamp::now().duration_until(it.expires)) {
            None => failed("the webhook has no caBundle", restore),
            Some(left) if left.is_negative() => failed("the webhook's certificate authority has expired", restore),
            Some(left) => ok(format!("its authority is trusted for another {}", Elapsed(left).roughly())),
        })
    }

    async fn permissions(&self) -> Result<Verdict> {
        let watched = [
            "apps/deployments",
            "apps/replicasets",
            "/configmaps",
            "/pods",
            "/services",
            "/namespaces",
            "precedent.dev/consumerdependencies",
        ];
        let written =
            ["list", "watch", "create", "patch", "delete"].map(|verb| (verb, "precedent.dev/deploymentexperiences"));
        let mut lacking = Vec::new();
        for (verb, path) in watched
            .iter()
            .flat_map(|path| [("list", *path), ("watch", *path)])
            .chain(written)
            .chain([("create", "/events")])
        {
            let (group, resource) = path.split_once('/').unwrap_or_default();
            let attributes = ResourceAttributes {
                verb: Some(verb.into()),
                group: Some(group.into()),
                resource: Some(resource.into()),
                ..ResourceAttributes::default()
            };
            let user = Some(format!("system:serviceaccount:{}:{}", self.it.namespace, self.it.name));
            let spec = SubjectAccessReviewSpec {
                user,
                resource_attributes: Some(attributes),
                ..SubjectAccessReviewSpec::default()
            };
            let review = Api::<SubjectAccessReview>::all(self.client.clone())
                .create(&PostParams::default(), &SubjectAccessReview { spec, ..SubjectAccessReview::default() })
                .await?;
            lacking.extend((!review.status.is_some_and(|status| status.allowed)).then(|| format!("{verb} {resource}")));
        }
        Ok(if lacking.is_empty() {
            ok("the operator may watch workloads and write records")
        } else {
            failed(format!("the operator may not {}", lacking.join(", ")), REINSTALL)
        })
    }

    async fn lease(&self) -> Result<Verdict> {
        let lease = Api::<Lease>::namespaced(self.client.clone(), &self.it.namespace)
            .get_opt(&self.it.name)
            .await?
            .and_then(|it| it.spec)
            .unwrap_or_default();
        let is_fresh =
            lease.renew_time.is_some_and(|at| Timestamp::now().duration_since(at.0) < SignedDuration::from_secs(45));
        Ok(match lease.holder_identity.filter(|holder| is_fresh && !holder.is_empty()) {
            Some(holder) => ok(format!("{holder} records")),
            None => failed("nobody holds it, so rollouts are not being recorded", format!("See why: {}", self.logs())),
        })
    }

    fn modes(&self, world: &World) -> Verdict {
        let labelled: Vec<_> = world
            .history
            .scopes()
            .namespaces()
            .filter_map(|(name, scope)| Some((name, scope.mode.as_ref()?)))
            .collect();
        let listed = |pairs: Vec<&(&Text, &Text)>| {
            pairs.iter().take(10).map(|(name, mode)| format!("{name}: {mode}")).collect::<Vec<_>>().join(", ")
        };
        let mistyped: Vec<_> = labelled.iter().filter(|(_, mode)| mode.parse::<Mode>().is_err()).collect();
        if !mistyped.is_empty() {
            return warning(
                format!("these labels are no mode, and only warn: {}", listed(mistyped)),
                format!("Set {} to enforce, warn or off.", names::MODE),
            );
        }
        ok(format!(
            "{} by default; {}",
            self.it.mode,
            if labelled.is_empty() { "no namespace differs".into() } else { listed(labelled.iter().collect()) }
        ))
    }

    /// What the leader's metrics say.
    async fn operator(&self) -> Vec<Finding> {
        let metrics = match self.leader_metrics().await {
            Ok(metrics) => metrics,
            Err(error) => return vec![finding("watches", Err(error))],
        };
        let series = |name: &str| {
            metrics.lines().filter_map(|line| line.strip_prefix(name)?.rsplit_once(' ')).collect::<Vec<_>>()
        };
        let down: Vec<_> = series("precedent_watch_up")
            .into_iter()
            .filter(|(_, up)| *up == "0")
            .filter_map(|(labels, _)| labels.split('"').nth(1))
            .collect();
        let see = format!("See why: {}", self.logs());
        let mut findings = vec![finding(
            "watches",
            Ok(if down.is_empty() {
                ok("all are up")
            } else {
                failed(format!("failing for {}", down.join(", ")), &see)
            }),
        )];
        if series("precedent_records_full").iter().any(|(_, full)| *full == "1") {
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
        findings.extend(series("precedent_hindsight_up").first().map(|up| finding("hindsight", Ok(hindsight(up)))));
        findings
    }

    async fn leader_metrics(&self) -> Result<String> {
        let namespace = &self.it.namespace;
        let pods = Api::<Pod>::namespaced(self.client.clone(), namespace)
            .list(&ListParams::default().labels("app.kubernetes.io/name=precedent"))
            .await?;
        for pod in pods {
            let ports =
                pod.spec.into_iter().flat_map(|spec| spec.containers).filter_map(|container| container.ports).flatten();
            let port = ports
                .filter(|port| port.name.as_deref() == Some("http"))
                .map(|port| port.container_port)
                .next()
                .unwrap_or(8080);
            let path = format!(
                "/api/v1/namespaces/{namespace}/pods/{}:{port}/proxy/metrics",
                pod.metadata.name.unwrap_or_default()
            );
            let request = self.client.request_text(axum::http::Request::get(path).body(Vec::new())?);
            if let Ok(Ok(metrics)) = tokio::time::timeout(std::time::Duration::from_secs(5), request).await
                && metrics.contains("\nprecedent_leader 1")
            {
                return Ok(metrics);
            }
        }
        anyhow::bail!("no leader's metrics could be read through the API server")
    }
}
