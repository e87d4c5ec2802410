//! Alertmanager's webhook. A firing alert on a recently changed workload makes that change `Alerted`.

mod placement;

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

use self::placement::Placement;
use crate::{
    api::{Elapsed, Target, Text},
    cluster::{
        Cluster,
        cache::Cache,
        chore::{Chore, Work},
        chores::Chores,
        records::{Records, Sender, WriteError},
    },
    http::Token,
    outcome::Timing,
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
    token: Token,
    placement: Placement,
    cache: Arc<Cache>,
    chores: Arc<Chores>,
    records: Records,
    /// An alert is weighed by the records alone, so this remembers nothing.
    recorder: Recorder,
}

/// What became of one alert.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Receipt {
    Recorded,
    /// It is about no recent change, or has been recorded before.
    NoNews,
    SendAgain,
}

pub fn router(cluster: &Cluster, token: Token, timing: Timing) -> Router {
    let receiver = Receiver {
        token,
        placement: Placement::new(cluster),
        cache: cluster.cache.clone(),
        chores: cluster.chores.clone(),
        records: cluster.records.clone(),
        recorder: Recorder::new(timing, Timestamp::now()),
    };
    Router::new()
        .route("/alerts", post(receive))
        .with_state(Arc::new(receiver))
}

async fn receive(State(receiver): State<Arc<Receiver>>, request: Request) -> Response {
    if !receiver.token.authorizes(request.headers()) {
        return (StatusCode::UNAUTHORIZED, "this needs the bearer token\n").into_response();
    }
    let notification = match Json::<Notification>::from_request(request, &()).await {
        Ok(Json(notification)) => notification,
        Err(rejection) => {
            let problem = redact::without_quoted(&rejection.body_text());
            return (rejection.status(), problem).into_response();
        }
    };
    let mut receipts = Vec::new();
    for alert in &notification.alerts {
        if alert.status == "firing" {
            receipts.push(receiver.take(alert).await);
        }
    }
    if receipts.contains(&Receipt::SendAgain) {
        // Alertmanager sends them all again, and those that are recorded are no news then.
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    receipts.retain(|receipt| *receipt == Receipt::Recorded);
    Json(serde_json::json!({"recorded": receipts.len()})).into_response()
}

impl Receiver {
    async fn take(&self, alert: &Alert) -> Receipt {
        let target = match self.placement.workload(&alert.labels).await {
            Ok(Some(target)) => target,
            Ok(None) => return Receipt::NoNews,
            Err(error) => {
                tracing::warn!(%error, "could not place an alert");
                return Receipt::SendAgain;
            }
        };
        let chore = Chore::in_world(Work::Alert, &self.cache.world(), &target)
            .given((&alert.labels, alert.starts_at));
        match self
            .chores
            .attempt(&chore, self.record(&target, alert))
            .await
        {
            Ok(receipt) => receipt,
            Err(stalled) if stalled.is_set_aside => Receipt::NoNews,
            Err(_) => Receipt::SendAgain,
        }
    }

    async fn record(&self, target: &Target, alert: &Alert) -> Result<Receipt, WriteError> {
        let step = self.recorder.step(
            &self.cache.world(),
            target,
            Input::Alert(&alert.evidence()),
            Timestamp::now(),
        );
        if step.writes.is_empty() {
            return Ok(Receipt::NoNews);
        }
        self.records
            .commit(&step.writes, Sender::AnyReplica)
            .await?;
        Ok(Receipt::Recorded)
    }
}

impl Alert {
    fn evidence(&self) -> recorder::Alert {
        let summary = ["summary", "description", "message"]
            .iter()
            .find_map(|key| self.annotations.get(*key));
        let parts = [self.labels.get("alertname"), summary]
            .into_iter()
            .flatten();
        let masked: Vec<_> = parts.map(|part| redact::excerpt(part, 400)).collect();
        let waited = self
            .annotations
            .get("for")
            .and_then(|text| text.parse().ok());
        recorder::Alert {
            detail: masked.join(": ").into(),
            starts_at: self.starts_at,
            waited: waited.map(|Elapsed(duration)| duration),
        }
    }
}
