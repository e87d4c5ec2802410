//! What the benchmarks need of the inside.

use std::sync::Arc;

use anyhow::Result;
use axum::{Json, Router, routing::post};
use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, Installation},
    gate::{Gate, server, tls::Tls},
    history::World,
    objects::Object,
    operator::certificates::Serving,
};

/// The gate over these manifests, with no cluster behind it. It must be given dry runs alone.
pub struct Offline(Gate);

impl Offline {
    pub fn new(manifests: impl IntoIterator<Item = Value>) -> Result<Self> {
        let mut world = World::default();
        for manifest in manifests {
            world.store(Object::read(manifest, "default")?);
        }
        let nowhere = kube::Config::new("http://localhost:0".parse()?).try_into()?;
        let (cluster, _) = Cluster::new(nowhere, world, Installation::default());
        Ok(Self(Gate::new(&cluster, Vec::new())))
    }

    pub async fn review(&self, body: &[u8]) -> Result<String> {
        let answer = self.0.judge(body, usize::MAX).await?;
        Ok(serde_json::to_string(&answer)?)
    }
}

/// A webhook on the same HTTP and TLS code that reads only the uid.
pub async fn serve_nothing(port: u16, certificate: &str, key: &str) -> Result<()> {
    #[derive(serde::Deserialize)]
    struct Review {
        request: Request,
    }
    #[derive(serde::Deserialize)]
    struct Request {
        uid: String,
    }
    let admit = async |Json(review): Json<Review>| {
        Json(
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": review.request.uid, "allowed": true}}),
        )
    };
    let serving = Arc::<Serving>::default();
    serving.set(certificate, key)?;
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    let router = Router::new().route("/validate", post(admit));
    server::serve(
        listener,
        Tls::new(serving, None)?,
        router,
        server::Shutdown::default(),
    )
    .await;
    Ok(())
}
