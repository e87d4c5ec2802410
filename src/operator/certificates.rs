//! The serving certificate: shared through a Secret, swapped with no restart, and published as the `caBundle`.

use std::{collections::BTreeMap, fmt::Debug, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use futures::StreamExt;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::{
    ByteString,
    api::{
        admissionregistration::v1::{ValidatingWebhook, ValidatingWebhookConfiguration},
        core::v1::Secret,
    },
};
use kube::{
    Api,
    api::{ObjectMeta, Patch},
    runtime::{WatchStreamExt, watcher},
};
use parking_lot::RwLock;
use prometheus_client::metrics::gauge::Gauge;
use rustls::{
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use serde_json::json;

use super::issuer::{Facts, Material, Policy};
use crate::cluster::{Cluster, kinds, latch::Latch};

const LONGEST_PAUSE: Duration = Duration::from_hours(1);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);

/// Who makes and renews the certificate.
pub enum Source {
    /// The operator, in a Secret that is named after it.
    Own { lifetime: SignedDuration },
    /// Something else, such as cert-manager.
    External { secret: String },
}

/// The certificate that the next handshake gets.
#[derive(Debug, Default)]
pub struct Serving(RwLock<Option<Arc<CertifiedKey>>>);

impl ResolvesServerCert for Serving {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.read().clone()
    }
}

impl Serving {
    pub fn set(&self, certificate: &str, key: &str) -> Result<()> {
        let chain = CertificateDer::pem_slice_iter(certificate.as_bytes())
            .collect::<Result<_, _>>()
            .context("tls.crt is not PEM")?;
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
            .ok()
            .context("tls.key is not a PEM private key")?;
        *self.0.write() = Some(Arc::new(CertifiedKey::from_der(
            chain,
            key,
            &rustls::crypto::aws_lc_rs::default_provider(),
        )?));
        Ok(())
    }
}

pub struct Keeper {
    secrets: Api<Secret>,
    secret: String,
    webhooks: Api<ValidatingWebhookConfiguration>,
    webhook: String,
    /// Without one, the Secret is someone else's to fill and renew.
    policy: Option<Policy>,
    serving: Arc<Serving>,
    expiry: Gauge,
}

impl Keeper {
    /// `name` is that of the operator's Service and webhook configuration.
    pub fn new(cluster: &Cluster, name: &str, source: &Source) -> Self {
        let home = &cluster.installation.home;
        let (secret, policy) = match source {
            Source::Own { lifetime } => {
                let policy = Policy {
                    host: format!("{name}.{home}.svc"),
                    lifetime: *lifetime,
                };
                (format!("{name}-tls"), Some(policy))
            }
            Source::External { secret } => (secret.clone(), None),
        };
        Self {
            secrets: Api::namespaced(cluster.client.clone(), home),
            secret,
            webhooks: Api::all(cluster.client.clone()),
            webhook: name.into(),
            policy,
            serving: Arc::default(),
            expiry: cluster.metrics.certificate_expiry.clone(),
        }
    }

    pub fn serving(&self) -> Arc<Serving> {
        self.serving.clone()
    }

    /// Runs for ever. `ready` opens once a certificate is being served.
    pub async fn run(self, ready: Latch) {
        let secret_changes = changes(self.secrets.clone(), &self.secret);
        let webhook_changes = changes(self.webhooks.clone(), &self.webhook);
        let mut changes = futures::stream::select(secret_changes, webhook_changes).boxed();
        let period = match &self.policy {
            Some(policy) => (policy.lifetime.unsigned_abs() / 16).min(LONGEST_PAUSE),
            None => LONGEST_PAUSE,
        };
        loop {
            let pause = match self.reconcile().await {
                Ok(()) => {
                    ready.open();
                    period
                }
                Err(error) => {
                    tracing::warn!(
                        error = format!("{error:#}"),
                        secret = self.secret,
                        "could not bring the certificate up to date"
                    );
                    PAUSE_AFTER_ERROR
                }
            };
            let _ = tokio::time::timeout(pause, changes.next()).await;
        }
    }

    async fn reconcile(&self) -> Result<()> {
        let secret = self.secrets.get_opt(&self.secret).await?;
        let configuration = self.webhooks.get_opt(&self.webhook).await?;
        let hooks = configuration
            .and_then(|configuration| configuration.webhooks)
            .unwrap_or_default();
        let material = self.renew(secret, &hooks).await?;
        self.serve(&material)?;
        self.publish(&material, &hooks).await
    }

    /// What the Secret holds, once whatever was due has been renewed.
    async fn renew(&self, secret: Option<Secret>, hooks: &[ValidatingWebhook]) -> Result<Material> {
        let stored = secret.as_ref().map(material_in).unwrap_or_default();
        let Some(policy) = &self.policy else {
            return Ok(stored);
        };
        let is_published = hooks.iter().all(|hook| trusts(hook, &stored));
        let renewed = policy.renew(stored.clone(), is_published, Timestamp::now())?;
        if renewed != stored {
            self.store(secret, &renewed).await?;
        }
        Ok(renewed)
    }

    /// Of two replicas that renew at once, one meets a conflict and then reads the other's.
    async fn store(&self, secret: Option<Secret>, material: &Material) -> Result<()> {
        let data = Some(data_of(material));
        let params = kinds::post_params();
        if let Some(secret) = secret {
            let secret = Secret { data, ..secret };
            self.secrets.replace(&self.secret, &params, &secret).await?;
        } else {
            let metadata = ObjectMeta {
                name: Some(self.secret.clone()),
                ..ObjectMeta::default()
            };
            let secret = Secret {
                metadata,
                data,
                ..Secret::default()
            };
            self.secrets.create(&params, &secret).await?;
        }
        tracing::info!(secret = self.secret, "renewed the certificate");
        Ok(())
    }

    fn serve(&self, material: &Material) -> Result<()> {
        let facts =
            Facts::of(&material.certificate).context("the Secret has no certificate in tls.crt")?;
        self.serving.set(&material.certificate, &material.key)?;
        self.expiry.set(facts.expires.as_second());
        Ok(())
    }

    /// Only the bundle is patched: other fields belong to the chart, or to a cloud's own controllers.
    async fn publish(&self, material: &Material, hooks: &[ValidatingWebhook]) -> Result<()> {
        if material.authorities.is_empty() {
            return Ok(());
        }
        for hook in hooks.iter().filter(|hook| !trusts(hook, material)) {
            let client_config = json!({"caBundle": bytes(&material.authorities)});
            let patch = json!({"webhooks": [{"name": hook.name, "clientConfig": client_config}]});
            self.webhooks
                .patch(
                    &self.webhook,
                    &kinds::patch_params(),
                    &Patch::Strategic(patch),
                )
                .await?;
            tracing::info!(
                webhook = self.webhook,
                "published the certificate authority"
            );
        }
        Ok(())
    }
}

/// Yields whenever the object of this name may have changed.
fn changes<K>(api: Api<K>, name: &str) -> impl futures::Stream<Item = ()> + use<K>
where
    K: kube::Resource + Clone + serde::de::DeserializeOwned + Debug + Send + 'static,
{
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    watcher(api, config).default_backoff().map(|_event| ())
}

fn trusts(hook: &ValidatingWebhook, material: &Material) -> bool {
    hook.client_config.ca_bundle == Some(bytes(&material.authorities))
}

fn bytes(pem: &str) -> ByteString {
    ByteString(pem.into())
}

fn material_in(secret: &Secret) -> Material {
    let field = |key| match secret.data.as_ref().and_then(|data| data.get(key)) {
        Some(ByteString(pem)) => String::from_utf8_lossy(pem).into_owned(),
        None => String::new(),
    };
    Material {
        authorities: field("ca.crt"),
        authority_key: field("ca.key"),
        certificate: field("tls.crt"),
        key: field("tls.key"),
    }
}

fn data_of(material: &Material) -> BTreeMap<String, ByteString> {
    BTreeMap::from([
        ("ca.crt".into(), bytes(&material.authorities)),
        ("ca.key".into(), bytes(&material.authority_key)),
        ("tls.crt".into(), bytes(&material.certificate)),
        ("tls.key".into(), bytes(&material.key)),
    ])
}
