//! Alertmanager's webhook. A firing alert on a recently changed workload makes that change `Alerted`.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json, Router,
    extract::{FromRequest, Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::{
    api::{Elapsed, Kind, Outcome, OutcomeResult, Record, Symptom, Target, Text, Trigger},
    change::secret,
    cluster::{Cluster, records::draft},
    history::History,
    replay::World,
    text,
    token::Token,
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
    window: SignedDuration,
}

pub fn router(cluster: Arc<Cluster>, token: Token, window: SignedDuration) -> Router {
    Router::new().route("/alerts", post(receive)).with_state(Arc::new(Receiver { cluster, token, window }))
}

async fn receive(State(receiver): State<Arc<Receiver>>, request: Request) -> Response {
    if !receiver.token.is_borne_by(request.headers()) {
        return (StatusCode::UNAUTHORIZED, "this needs the bearer token\n").into_response();
    }
    let notification = match Json::<Notification>::from_request(request, &()).await {
        Ok(Json(notification)) => notification,
        Err(rejection) => return (rejection.status(), secret::without_quoted(&rejection.body_text())).into_response(),
    };
    let mut recorded = 0;
    for alert in notification.alerts.iter().filter(|alert| alert.status == "firing") {
        let writes = {
            let world = receiver.cluster.world.read();
            let Some(target) = alert.workload(&world) else { continue };
            draft(&world.history, &target, |history| alert.blame(history, &target, receiver.window)).0
        };
        recorded += usize::from(!writes.is_empty());
        if let Err(error) = receiver.cluster.commit(writes).await {
            tracing::warn!(%error, "could not record an alert");
            // Alertmanager sends it again.
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
    }
    Json(serde_json::json!({"recorded": recorded})).into_response()
}

impl Alert {
    fn workload(&self, world: &World) -> Option<Target> {
        let namespace = self.labels.get("namespace")?;
        let named = ["deployment", "workload"].iter().filter_map(|label| self.labels.get(*label)).map(Text::as_str);
        let of_pod = self.labels.get("pod").and_then(|pod| pod.rsplitn(3, '-').nth(2));
        let likely = ["app", "service", "job"].iter().filter_map(|label| self.labels.get(*label)).map(Text::as_str);
        let name =
            named.chain(of_pod).chain(likely).find(|name| world.inventory.deployment(namespace, name).is_some())?;
        Some(Target::new(Kind::Deployment, namespace.clone(), name))
    }

    /// The change in effect when the alert began, so that a repeat after a rollback does not blame the rollback.
    fn blame(&self, history: &mut History, target: &Target, window: SignedDuration) -> Option<()> {
        let record = history.rollouts(target).find(|record| record.spec.changed_at <= self.starts_at)?.clone();
        let after = self.starts_at.duration_since(record.spec.changed_at);
        if after > window || !can_set_off_alert(&record) {
            return None;
        }
        let summary = ["summary", "description", "message"].iter().find_map(|key| self.annotations.get(*key));
        let said: Vec<&str> = self.labels.get("alertname").into_iter().chain(summary).map(Text::as_str).collect();
        let outcome = Outcome {
            symptom: Some(Symptom::Alerted),
            detail: Some(
                said.iter().map(|part| text::clipped(&secret::scrub(part), 400)).collect::<Vec<_>>().join(": ").into(),
            ),
            failed_after: Some(Elapsed::whole_seconds(after)),
            ..Outcome::new(OutcomeResult::Failed, Timestamp::now())
        };
        history.conclude(&record, outcome);
        Some(())
    }
}

fn can_set_off_alert(record: &Record) -> bool {
    let has_reached_pods = record.trigger() != Some(Trigger::ConfigEdit)
        || record.result() == OutcomeResult::Succeeded
        || record.spec.changes.iter().any(|change| change.setting.starts_with("config."));
    // An alert that goes on into a rollback is about what came before it.
    has_reached_pods && record.result() != OutcomeResult::Failed && !record.spec.changes.is_empty() && !record.is_undo()
}
