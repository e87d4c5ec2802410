//! Whether the installation works, and what to do where it does not.

mod coverage;
mod operator;
mod rights;
mod stalls;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{
    admissionregistration::v1::ValidatingWebhookConfiguration, apps::v1::Deployment,
    coordination::v1::Lease, core::v1::ConfigMap,
};
use kube::{
    Api, Client,
    api::{ObjectMeta, PostParams},
};
use serde::Serialize;

use super::{Backend, Installation, Wanted};
use crate::{
    api::{Elapsed, Text, names},
    cluster::kinds,
    gate::PROBE,
    history::{Mode, World},
    operator::issuer::Facts,
    panics,
    text::{
        counted, {self},
    },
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
        warning(
            format!("could not be checked: {error}"),
            "Run this as someone who may read the operator's namespace.",
        )
    };
    let (status, detail, remedy) = result.unwrap_or_else(unchecked);
    Finding {
        check,
        status,
        detail,
        remedy,
    }
}

const REINSTALL: &str = "Run `helm upgrade` on the chart again.";
const REPORT_IT: &str = "This is a fault in Precedent, so please report it.";

struct Doctor<'a> {
    client: &'a Client,
    it: Installation,
}

pub async fn examine(backend: &Backend) -> Result<Vec<Finding>> {
    let client = backend.client()?;
    let Some(it) = Installation::find(client)
        .await
        .context("could not list the cluster's Services")?
    else {
        return Ok(vec![finding(
            "install",
            Ok(failed(
                "Precedent is not installed: no namespace has its Service",
                "Install the chart, as the README shows.",
            )),
        )]);
    };
    let (doctor, mut notes) = (Doctor { client, it }, Vec::new());
    let (resources, world) = match backend.load(&Wanted::records(), &mut notes).await {
        Ok(world) if notes.is_empty() => (
            ok(format!(
                "both are served; {}",
                counted(world.history.len(), "record")
            )),
            world,
        ),
        Ok(world) => (
            warning(
                notes.join("; "),
                "Mend or delete what cannot be read, or run this with more permissions.",
            ),
            world,
        ),
        Err(error) => (
            failed(
                format!("{error:#}"),
                "Run `helm upgrade` with crds.install=true.",
            ),
            World::default(),
        ),
    };
    doctor.await_leader().await;
    let mut findings = vec![
        finding("resources", Ok(resources)),
        finding("replicas", doctor.replicas().await),
        finding("gate", doctor.gate(&world, &backend.namespace).await),
        finding("certificate", doctor.certificate().await),
        finding("permissions", doctor.permissions().await),
        finding("foresight", doctor.foresight().await),
        finding("usage", doctor.usage().await),
        finding("lease", doctor.lease().await),
        finding(
            "kinds",
            Ok(ok(doctor
                .it
                .kinds
                .iter()
                .map(|it| format!("{it:?}s"))
                .collect::<Vec<_>>()
                .join(", "))),
        ),
        finding("modes", Ok(doctor.modes(&world))),
    ];
    findings.extend(doctor.operator().await);
    findings.extend(doctor.stalls().await);
    let workloads = Wanted {
        objects_in: vec![None],
        workloads_only: true,
        ..Wanted::default()
    };
    let world = match backend.load(&workloads, &mut Vec::new()).await {
        Ok(live) => World {
            inventory: live.inventory,
            ..world
        },
        Err(error) => {
            findings.push(finding("promotion", Err(error)));
            return Ok(findings);
        }
    };
    match panics::catch(|| {
        coverage::findings(&world, &doctor.it.mode, |namespace| {
            doctor.is_watched(namespace)
        })
    }) {
        Ok(coverage) => findings.extend(coverage),
        Err(panicked) => {
            findings.push(finding(
                "promotion",
                Ok(warning(
                    format!("could not be checked: {panicked}"),
                    REPORT_IT,
                )),
            ));
        }
    }
    if doctor.it.has_signals {
        match doctor.signals(&world).await {
            Ok(verdicts) => findings.extend(
                verdicts
                    .into_iter()
                    .map(|verdict| finding("signals", Ok(verdict))),
            ),
            Err(error) => findings.push(finding("signals", Err(error))),
        }
    }
    Ok(findings)
}

impl Doctor<'_> {
    fn is_watched(&self, namespace: &Text) -> bool {
        let is_excluded = self.it.excluded_namespaces.contains(namespace);
        *namespace != self.it.namespace && !namespace.starts_with("kube-") && !is_excluded
    }

    fn logs(&self) -> String {
        format!(
            "kubectl -n {} logs deploy/{}",
            self.it.namespace, self.it.name
        )
    }

    async fn replicas(&self) -> Result<Verdict> {
        let deployment = Api::<Deployment>::namespaced(self.client.clone(), &self.it.namespace)
            .get(&self.it.name)
            .await?;
        let wanted = deployment.spec.and_then(|spec| spec.replicas).unwrap_or(1);
        let ready = deployment
            .status
            .and_then(|status| status.ready_replicas)
            .unwrap_or(0);
        let (detail, look) = (
            format!("{ready} of {wanted} ready"),
            format!(
                "See why: kubectl -n {} describe deploy/{}, and {}",
                self.it.namespace,
                self.it.name,
                self.logs()
            ),
        );
        Ok(match ready {
            0 => failed(detail, look),
            _ if ready < wanted => warning(detail, look),
            _ => ok(detail),
        })
    }

    fn mode(&self, world: &World, namespace: &str) -> Result<Mode, &'static str> {
        world
            .history
            .scopes()
            .get(namespace)
            .and_then(|scope| scope.mode.as_ref())
            .unwrap_or(&self.it.mode)
            .parse()
    }

    /// Under the `Ignore` policy nothing else would show a gate that is never called.
    async fn gate(&self, world: &World, namespace: &Text) -> Result<Verdict> {
        let others = world.history.scopes().namespaces().map(|(name, _)| name);
        let is_gated =
            |name: &&Text| self.is_watched(name) && self.mode(world, name) != Ok(Mode::Off);
        let Some(namespace) = [namespace].into_iter().chain(others).find(is_gated) else {
            return Ok(warning(
                "it is off in every namespace",
                format!("Label a namespace {}=enforce.", names::MODE),
            ));
        };
        let probe = ConfigMap {
            metadata: ObjectMeta {
                name: Some(PROBE.into()),
                ..ObjectMeta::default()
            },
            ..ConfigMap::default()
        };
        let dry_run = PostParams {
            dry_run: true,
            ..PostParams::default()
        };
        let network = self.network_remedy().await;
        Ok(
            match Api::<ConfigMap>::namespaced(self.client.clone(), namespace)
                .create(&dry_run, &probe)
                .await
            {
                Err(kube::Error::Api(status))
                    if status.message.contains(&format!("{PROBE}: reached")) =>
                {
                    ok(format!(
                        "the API server reaches it, tried in namespace {namespace}"
                    ))
                }
                Err(error) if kinds::status(&error) == Some(403) => return Err(error.into()),
                // Another policy has refused the probe before it came to the gate.
                Err(kube::Error::Api(status)) if !status.message.contains("precedent.dev\"") => {
                    warning(
                        format!(
                            "could not be checked in namespace {namespace}: {}",
                            status.message
                        ),
                        "Pass -n with a namespace that accepts a plain ConfigMap.",
                    )
                }
                Err(error) => failed(
                    format!(
                        "the API server cannot call it: {}",
                        text::causes(&error.into())
                    ),
                    network,
                ),
                Ok(_) => failed(
                    format!(
                        "a dry run in namespace {namespace} went past it, so changes are not being judged"
                    ),
                    network,
                ),
            },
        )
    }

    async fn network_remedy(&self) -> String {
        let deployment = Api::<Deployment>::namespaced(self.client.clone(), &self.it.namespace)
            .get(&self.it.name)
            .await;
        let pod = deployment
            .ok()
            .and_then(|it| it.spec?.template.spec)
            .unwrap_or_default();
        let ports = pod
            .containers
            .iter()
            .filter_map(|container| container.ports.as_ref())
            .flatten();
        let port = ports
            .filter(|it| it.name.as_deref() == Some("webhook"))
            .map(|it| it.container_port)
            .next()
            .unwrap_or(10250);
        let usual = if pod.host_network == Some(true) && port != 9443 {
            "The usual node security group on EKS opens 9443 and not this port, so set hostPorts.webhook=9443 there."
        } else {
            "Look at firewalls and NetworkPolicies, and on an overlay network set hostNetwork=true."
        };
        let certificate = pod
            .containers
            .iter()
            .filter_map(|it| it.args.as_ref())
            .flatten()
            .any(|it| it.starts_with("--client-ca-file"));
        let certificate = if certificate {
            " The gate also needs the API server to present its client certificate."
        } else {
            ""
        };
        format!(
            "Mend what else is wrong here, or let the API server reach port {port} of the pods. {usual}{certificate}"
        )
    }

    async fn certificate(&self) -> Result<Verdict> {
        let Some(webhook) = Api::<ValidatingWebhookConfiguration>::all(self.client.clone())
            .get_opt(&self.it.name)
            .await?
        else {
            return Ok(failed(
                "the webhook configuration is gone, so the gate is switched off",
                REINSTALL,
            ));
        };
        let bundle = webhook
            .webhooks
            .into_iter()
            .flatten()
            .find_map(|hook| hook.client_config.ca_bundle)
            .unwrap_or_default();
        let restore = format!(
            "A running operator restores it. If you give the Secret, it needs ca.crt. See: {}",
            self.logs()
        );
        Ok(
            match Facts::of(&String::from_utf8_lossy(&bundle.0))
                .map(|it| Timestamp::now().duration_until(it.expires))
            {
                None => failed("the webhook has no caBundle", restore),
                Some(left) if left.is_negative() => {
                    failed("the webhook's certificate authority has expired", restore)
                }
                Some(left) => ok(format!(
                    "its authority is trusted for another {}",
                    Elapsed(left).roughly()
                )),
            },
        )
    }

    /// In an upgrade the lease passes from one replica to another, which takes a few seconds and is no fault.
    async fn await_leader(&self) {
        for _ in 0..20 {
            let has_replicas = self
                .replicas()
                .await
                .is_ok_and(|(status, ..)| status != Status::Failed);
            let is_led = self
                .lease()
                .await
                .is_ok_and(|(status, ..)| status == Status::Ok)
                && !matches!(self.leader_metrics().await, Ok(None));
            if is_led || !has_replicas {
                return;
            }
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
    }

    async fn lease(&self) -> Result<Verdict> {
        let lease = Api::<Lease>::namespaced(self.client.clone(), &self.it.namespace)
            .get_opt(&self.it.name)
            .await?
            .and_then(|it| it.spec)
            .unwrap_or_default();
        let is_fresh = lease.renew_time.is_some_and(|at| {
            Timestamp::now().duration_since(at.0) < SignedDuration::from_secs(45)
        });
        Ok(
            match lease
                .holder_identity
                .filter(|holder| is_fresh && !holder.is_empty())
            {
                Some(holder) => ok(format!("{holder} holds it")),
                None => failed(
                    "nobody holds it, so rollouts are not being recorded",
                    format!("See why: {}", self.logs()),
                ),
            },
        )
    }

    fn modes(&self, world: &World) -> Verdict {
        let labelled: Vec<_> = world
            .history
            .scopes()
            .namespaces()
            .filter_map(|(name, scope)| Some((name, scope.mode.as_ref()?)))
            .collect();
        let listed = |pairs: Vec<&(&Text, &Text)>| {
            pairs
                .iter()
                .take(10)
                .map(|(name, mode)| format!("{name}: {mode}"))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let mistyped: Vec<_> = labelled
            .iter()
            .filter(|(_, mode)| mode.parse::<Mode>().is_err())
            .collect();
        if !mistyped.is_empty() {
            return warning(
                format!(
                    "these labels are no mode, and only warn: {}",
                    listed(mistyped)
                ),
                format!("Set {} to enforce, warn or off.", names::MODE),
            );
        }
        ok(format!(
            "{} by default; {}",
            self.it.mode,
            if labelled.is_empty() {
                "no namespace differs".into()
            } else {
                listed(labelled.iter().collect())
            }
        ))
    }
}
