//! Alertmanager's webhook. A firing alert on a recently changed workload makes that change `Alerted`.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json, Router,
    extract::{FromRequest, Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    api::{Elapsed, Kind, Target, Text, is_name},
    cluster::{
        Cluster,
        chore::{Chore, Work},
        kinds,
        records::{Sender, WriteError},
    },
    http::Token,
    objects::{WorkloadKind, workload},
    outcome::{Pod, Timing},
    recorder::{
        Input, Recorder, {self},
    },
    redact,
};

#[derive(Deserialize)]
struct Notification {
    alerts: Vec<Alert>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Alert {
    status: Text,
    labels: BTreeMap<Text, Text>,
    #[serde(default)]
    annotations: BTreeMap<Text, Text>,
    starts_at: Timestamp,
}

struct Receiver {
    cluster: Arc<Cluster>,
    token: Token,
    /// An alert is weighed by the records alone, so this remembers nothing.
    recorder: Recorder,
}

pub fn router(cluster: Arc<Cluster>, token: Token, timing: Timing) -> Router {
    let recorder = Recorder::new(timing, Timestamp::now());
    Router::new()
        .route("/alerts", post(receive))
        .with_state(Arc::new(Receiver {
            cluster,
            token,
            recorder,
        }))
}

async fn receive(State(receiver): State<Arc<Receiver>>, request: Request) -> Response {
    if !receiver.token.authorizes(request.headers()) {
        return (StatusCode::UNAUTHORIZED, "this needs the bearer token\n").into_response();
    }
    let notification = match Json::<Notification>::from_request(request, &()).await {
        Ok(Json(notification)) => notification,
        Err(rejection) => {
            return (
                rejection.status(),
                redact::without_quoted(&rejection.body_text()),
            )
                .into_response();
        }
    };
    let (mut recorded, mut is_incomplete) = (0, false);
    for alert in notification
        .alerts
        .iter()
        .filter(|alert| alert.status == "firing")
    {
        match receiver.take(alert).await {
            Some(is_news) => recorded += usize::from(is_news),
            None => is_incomplete = true,
        }
    }
    if is_incomplete {
        // Alertmanager sends them all again, and those that are recorded are no news then.
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    Json(serde_json::json!({"recorded": recorded})).into_response()
}

impl Receiver {
    /// Returns whether the alert was news, or nothing if it should be sent again.
    async fn take(&self, alert: &Alert) -> Option<bool> {
        let found = self
            .workload(alert)
            .await
            .inspect_err(|error| tracing::warn!(%error, "could not place an alert"));
        let Some(target) = found.ok()? else {
            return Some(false);
        };
        let chore = Chore::in_world(Work::Alert, &self.cluster.world.read(), &target);
        match self
            .cluster
            .attempt(
                &chore.given((&alert.labels, alert.starts_at)),
                self.record(&target, alert),
            )
            .await
        {
            Ok(is_news) => Some(is_news),
            Err(stalled) => stalled.is_set_aside.then_some(false),
        }
    }

    async fn record(&self, target: &Target, alert: &Alert) -> Result<bool, WriteError> {
        let step = self.recorder.step(
            &self.cluster.world.read(),
            target,
            Input::Alert(&alert.evidence()),
            Timestamp::now(),
        );
        self.cluster
            .commit(&step.writes, Sender::AnyReplica)
            .await?;
        Ok(!step.writes.is_empty())
    }

    /// The most particular label decides: a workload's own, then a Job's or a pod's, and last a service's.
    async fn workload(&self, alert: &Alert) -> kube::Result<Option<Target>> {
        let label = |name: &str| alert.labels.get(name);
        let Some(namespace) = label("namespace").filter(|it| is_name(it)) else {
            return Ok(None);
        };
        let existing = |kind: Kind, name: &Text| {
            let target = Target::new(kind, namespace.clone(), name.clone());
            self.cluster
                .world
                .read()
                .inventory
                .workload(&target)
                .map(|_| target.clone())
        };
        // A name that two kinds have could mean either.
        let only = |name: &Text| {
            let mut named = Kind::WORKLOADS
                .iter()
                .filter_map(|kind| existing(*kind, name));
            named.next().filter(|_| named.next().is_none())
        };
        let by_kind = |shape: &&WorkloadKind| {
            Some((
                shape.kind,
                label(&shape.resource.kind.to_ascii_lowercase())?,
            ))
        };
        if let Some((kind, name)) = workload::KINDS.iter().find_map(by_kind) {
            return Ok(existing(kind, name));
        }
        if let Some(name) = label("workload") {
            return Ok(label("workload_type")
                .map_or_else(|| only(name), |kind| existing(kind.parse().ok()?, name)));
        }
        if let Some(job) = label("job_name") {
            return self.owner_of_revision(namespace, Some("Job"), job).await;
        }
        match label("pod") {
            Some(pod) if is_name(pod) => self.owner_of_pod(namespace, pod).await,
            Some(_) => Ok(None),
            None => Ok(["app", "service", "job"]
                .into_iter()
                .filter_map(label)
                .find_map(only)),
        }
    }

    /// A pod's name is only a hint, so its owner is looked up. One that is gone is named after its revision.
    async fn owner_of_pod(&self, namespace: &Text, name: &Text) -> kube::Result<Option<Target>> {
        let pod = kinds::get::<Pod>(&self.cluster.client, namespace, name).await?;
        let Some(owner) = pod.as_ref().and_then(|pod| pod.owners().first()) else {
            return self
                .owner_of_revision(namespace, None, name.rsplit_once('-').unwrap_or_default().0)
                .await;
        };
        match self
            .cluster
            .settings
            .workload_kinds()
            .find(|shape| shape.resource.kind == owner.kind)
        {
            Some(shape) => Ok(Some(Target::new(
                shape.kind,
                namespace.clone(),
                owner.name.clone(),
            ))),
            None => {
                self.owner_of_revision(namespace, Some(&owner.kind), &owner.name)
                    .await
            }
        }
    }

    async fn owner_of_revision(
        &self,
        namespace: &Text,
        kind: Option<&str>,
        name: &str,
    ) -> kube::Result<Option<Target>> {
        let may_own = |shape: &&WorkloadKind| {
            is_name(name) && kind.is_none_or(|kind| kind == shape.revisions.kind)
        };
        for shape in self
            .cluster
            .settings
            .workload_kinds()
            .filter(may_own)
            .collect::<Vec<_>>()
        {
            let revision =
                kinds::get_manifest(&self.cluster.client, shape.revisions, namespace, name).await?;
            if let Some(owner) = revision
                .as_ref()
                .and_then(|it| it.metadata.owner(shape.resource.kind))
            {
                return Ok(Some(Target::new(
                    shape.kind,
                    namespace.clone(),
                    owner.clone(),
                )));
            }
        }
        Ok(None)
    }
}

impl Alert {
    fn evidence(&self) -> recorder::Alert {
        let summary = ["summary", "description", "message"]
            .iter()
            .find_map(|key| self.annotations.get(*key));
        let said = self.labels.get("alertname").into_iter().chain(summary);
        let said: Vec<_> = said.map(|part| redact::excerpt(part, 400)).collect();
        let waited = self
            .annotations
            .get("for")
            .and_then(|text| text.parse::<Elapsed>().ok())
            .map(|it| it.0);
        recorder::Alert {
            detail: said.join(": ").into(),
            starts_at: self.starts_at,
            waited,
        }
    }
}
