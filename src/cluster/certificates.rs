//! The serving certificate: shared through a Secret, swapped with no restart, and published as the `caBundle`.

use std::{collections::BTreeMap, fmt::Debug, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::{
    ByteString,
    api::{admissionregistration::v1::ValidatingWebhookConfiguration, core::v1::Secret},
};
use kube::{
    Api,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
    runtime::{WatchStreamExt, watcher},
};
use parking_lot::RwLock;
use rustls::{
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use serde_json::json;
use tokio::sync::oneshot;

pub use super::issuer::{Facts, Policy};
use super::{Cluster, issuer::Material};
use crate::api::names;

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
    pub cluster: Arc<Cluster>,
    pub serving: Arc<Serving>,
    pub secret: String,
    pub webhook: String,
    /// Without one, the Secret is someone else's to fill and renew.
    pub policy: Option<Policy>,
}

fn changes<K>(api: Api<K>, name: &str) -> impl futures::Stream<Item = ()> + use<K>
where
    K: kube::Resource + Clone + serde::de::DeserializeOwned + Debug + Send + 'static,
{
    watcher(
        api,
        watcher::Config::default().fields(&format!("metadata.name={name}")),
    )
    .default_backoff()
    .map(drop)
}

impl Keeper {
    fn secrets(&self) -> Api<Secret> {
        Api::namespaced(self.cluster.client.clone(), &self.cluster.settings.home)
    }

    fn webhooks(&self) -> Api<ValidatingWebhookConfiguration> {
        Api::all(self.cluster.client.clone())
    }

    /// Runs for ever. `ready` is told once a certificate is being served.
    pub async fn keep(self, ready: oneshot::Sender<()>) {
        let mut changes = futures::stream::select(
            changes(self.secrets(), &self.secret),
            changes(self.webhooks(), &self.webhook),
        )
        .boxed();
        let hour = Duration::from_hours(1);
        let period = self.policy.as_ref().map_or(hour, |policy| {
            (policy.lifetime.unsigned_abs() / 16).min(hour)
        });
        let mut ready = Some(ready);
        loop {
            let wait = match self.reconcile().await {
                Ok(()) => {
                    ready.take().map(|ready| ready.send(()));
                    period
                }
                Err(error) => {
                    tracing::warn!(
                        error = format!("{error:#}"),
                        secret = self.secret,
                        "could not bring the certificate up to date"
                    );
                    Duration::from_secs(2)
                }
            };
            let _ = tokio::time::timeout(wait, changes.next()).await;
        }
    }

    async fn reconcile(&self) -> Result<()> {
        let secret = self.secrets().get_opt(&self.secret).await?;
        let webhook = self.webhooks().get_opt(&self.webhook).await?;
        let data = secret.as_ref().and_then(|secret| secret.data.as_ref());
        let field = |key| {
            data.and_then(|data| data.get(key))
                .map(|bytes| String::from_utf8_lossy(&bytes.0).into_owned())
                .unwrap_or_default()
        };
        let mut material = Material {
            authorities: field("ca.crt"),
            authority_key: field("ca.key"),
            certificate: field("tls.crt"),
            key: field("tls.key"),
        };

        let hooks = webhook
            .and_then(|webhook| webhook.webhooks)
            .unwrap_or_default();
        let lacking = |material: &Material| {
            let bundle = Some(ByteString(material.authorities.clone().into_bytes()));
            hooks
                .iter()
                .filter(move |hook| hook.client_config.ca_bundle != bundle)
        };
        if let Some(policy) = &self.policy {
            let renewed = policy.renew(
                material.clone(),
                lacking(&material).next().is_none(),
                Timestamp::now(),
            )?;
            if renewed != material {
                self.store(secret, &renewed).await?;
                material = renewed;
            }
        }
        let expires = Facts::of(&material.certificate)
            .context("the Secret has no certificate in tls.crt")?
            .expires;
        self.serving.set(&material.certificate, &material.key)?;
        self.cluster
            .metrics
            .certificate_expiry
            .set(expires.as_second());

        // Only the bundle is patched: other fields belong to the chart, or to a cloud's own controllers.
        for hook in lacking(&material).filter(|_| !material.authorities.is_empty()) {
            let bundle = ByteString(material.authorities.clone().into_bytes());
            let patch = Patch::Strategic(
                json!({"webhooks": [{"name": hook.name, "clientConfig": {"caBundle": bundle}}]}),
            );
            let params = PatchParams {
                field_manager: Some(names::MANAGER.into()),
                ..PatchParams::default()
            };
            self.webhooks()
                .patch(&self.webhook, &params, &patch)
                .await?;
            tracing::info!(
                webhook = self.webhook,
                "published the certificate authority"
            );
        }
        Ok(())
    }

    /// Of two replicas that renew at once, one meets a conflict and then reads the other's.
    async fn store(&self, secret: Option<Secret>, material: &Material) -> Result<()> {
        let Material {
            authorities,
            authority_key,
            certificate,
            key,
        } = material;
        let fields = [
            ("ca.crt", authorities),
            ("ca.key", authority_key),
            ("tls.crt", certificate),
            ("tls.key", key),
        ];
        let data = Some(BTreeMap::from(fields.map(|(key, pem)| {
            (key.to_owned(), ByteString(pem.clone().into_bytes()))
        })));
        let params = PostParams {
            field_manager: Some(names::MANAGER.into()),
            ..PostParams::default()
        };
        if let Some(secret) = secret {
            self.secrets()
                .replace(&self.secret, &params, &Secret { data, ..secret })
                .await?;
        } else {
            let metadata = ObjectMeta {
                name: Some(self.secret.clone()),
                ..ObjectMeta::default()
            };
            self.secrets()
                .create(
                    &params,
                    &Secret {
                        metadata,
                        data,
                        ..Secret::default()
                    },
                )
                .await?;
        }
        tracing::info!(secret = self.secret, "renewed the certificate");
        Ok(())
    }
}
