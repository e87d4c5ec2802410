//! Whether the API server reaches the gate, and trusts it.

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::{
    admissionregistration::v1::ValidatingWebhookConfiguration,
    core::v1::{ConfigMap, PodSpec},
};
use kube::{Api, api::PostParams};

use super::{
    Doctor, REINSTALL,
    finding::{Diagnosis, failed, ok, warning},
    operator::named_port,
};
use crate::{
    api::{Elapsed, Text, names},
    cluster::kinds,
    gate::PROBE,
    history::{Mode, World},
    operator::issuer::Facts,
    text,
};

impl Doctor<'_> {
    /// Under the `Ignore` policy nothing else would show a gate that is never called.
    pub(super) async fn gate(&self, world: &World, preferred: &Text) -> Result<Diagnosis> {
        let others = world.history.scopes().namespaces().map(|(name, _)| name);
        let mut namespaces = std::iter::once(preferred).chain(others);
        let Some(namespace) = namespaces.find(|name| self.is_gated(world, name)) else {
            let remedy = format!("Label a namespace {}=enforce.", names::MODE);
            return Ok(warning("it is off in every namespace", remedy));
        };
        let detail = match self.probe(namespace).await {
            Err(kube::Error::Api(status))
                if status.message.contains(&format!("{PROBE}: reached")) =>
            {
                return Ok(ok(format!(
                    "the API server reaches it, tried in namespace {namespace}"
                )));
            }
            Err(error) if kinds::status(&error) == Some(403) => return Err(error.into()),
            // Another policy has refused the probe before it came to the gate.
            Err(kube::Error::Api(status)) if !status.message.contains("precedent.dev\"") => {
                return Ok(warning(
                    format!(
                        "could not be checked in namespace {namespace}: {}",
                        status.message
                    ),
                    "Pass -n with a namespace that accepts a plain ConfigMap.",
                ));
            }
            Err(error) => format!(
                "the API server cannot call it: {}",
                text::causes(&error.into())
            ),
            Ok(_) => format!(
                "a dry run in namespace {namespace} went past it, so changes are not being judged"
            ),
        };
        let deployment = self.deployment().await.unwrap_or_default();
        let pod = deployment.spec.and_then(|spec| spec.template.spec);
        Ok(failed(detail, network_remedy(&pod.unwrap_or_default())))
    }

    fn is_gated(&self, world: &World, namespace: &Text) -> bool {
        let scope = world.history.scopes().get(namespace);
        let label = scope.and_then(|scope| scope.mode.as_ref());
        self.is_watched(namespace)
            && label.unwrap_or(&self.installation.mode).parse() != Ok(Mode::Off)
    }

    /// A dry run of the one ConfigMap that the gate always denies.
    async fn probe(&self, namespace: &str) -> kube::Result<ConfigMap> {
        let mut probe = ConfigMap::default();
        probe.metadata.name = Some(PROBE.into());
        let dry_run = PostParams {
            dry_run: true,
            ..PostParams::default()
        };
        Api::namespaced(self.client.clone(), namespace)
            .create(&dry_run, &probe)
            .await
    }

    pub(super) async fn certificate(&self) -> Result<Diagnosis> {
        let api = Api::<ValidatingWebhookConfiguration>::all(self.client.clone());
        let Some(configuration) = api.get_opt(&self.installation.name).await? else {
            return Ok(failed(
                "the webhook configuration is gone, so the gate is switched off",
                REINSTALL,
            ));
        };
        let mut webhooks = configuration.webhooks.into_iter().flatten();
        let bundle = webhooks
            .find_map(|webhook| webhook.client_config.ca_bundle)
            .unwrap_or_default();
        let remedy = format!(
            "A running operator restores it. If you give the Secret, it needs ca.crt. See: {}",
            self.logs()
        );
        let Some(authority) = Facts::of(&String::from_utf8_lossy(&bundle.0)) else {
            return Ok(failed("the webhook has no caBundle", remedy));
        };
        let left = Timestamp::now().duration_until(authority.expires);
        if left.is_negative() {
            return Ok(failed(
                "the webhook's certificate authority has expired",
                remedy,
            ));
        }
        let left = Elapsed(left).roughly();
        Ok(ok(format!("its authority is trusted for another {left}")))
    }
}

fn network_remedy(pod: &PodSpec) -> String {
    let port = named_port(pod, "webhook").unwrap_or(10250);
    let usual = if pod.host_network == Some(true) && port != 9443 {
        "The usual node security group on EKS opens 9443 and not this port, so set hostPorts.webhook=9443 there."
    } else {
        "Look at firewalls and NetworkPolicies, and on an overlay network set hostNetwork=true."
    };
    let mut args = pod
        .containers
        .iter()
        .flat_map(|container| container.args.iter().flatten());
    let certificate = if args.any(|arg| arg.starts_with("--client-ca-file")) {
        " The gate also needs the API server to present its client certificate."
    } else {
        ""
    };
    format!(
        "Mend what else is wrong here, or let the API server reach port {port} of the pods. {usual}{certificate}"
    )
}
