//! Reads what a failed container last said, within bounds of size and time.

use std::time::Duration;

use futures::AsyncBufReadExt;
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::{
    Api, Client,
    api::{ListParams, LogParams},
};
use tokio::time::{Instant, timeout_at};

use crate::{
    api::{Symptom, Text},
    change::GivenSecrets,
    outcome::{LogTail, last_words},
    recorder::LogSource,
};

/// A rollback waits for this, since it takes the pod away.
const PATIENCE: Duration = Duration::from_millis(1500);
const MOST_LINES: i64 = 500;
/// These are asked for too if the others are slow to arrive, as very long ones are.
const FEWEST_LINES: i64 = 5;

/// Whatever cannot be read in time is done without.
pub async fn read(client: &Client, namespace: &str, source: &LogSource) -> Box<[Text]> {
    let deadline = Instant::now() + PATIENCE;
    let pods = Api::<Pod>::namespaced(client.clone(), namespace);
    let pod_and_output = async {
        let pod = timeout_at(deadline, pods.get(&source.pod))
            .await
            .ok()?
            .ok()?;
        let output = output(&pods, &pod, source, deadline).await?;
        Some((pod, output))
    };
    let (probe, found) = tokio::join!(
        timeout_at(deadline, probe_answer(client, namespace, source)),
        pod_and_output
    );
    let (probe, (pod, output), states) = (
        probe.ok().flatten(),
        found.unwrap_or_default(),
        source.states.clone(),
    );
    let choose = move || {
        let mut secrets = GivenSecrets::default();
        for state in &states {
            secrets.add_state(state);
        }
        // A mutating webhook may have given the pod more than its template has.
        secrets.add_pod(&serde_json::json!(pod));
        last_words(probe.as_deref(), &output, &secrets)
    };
    // Large ConfigMaps take a while to read, and these threads also answer reviews.
    tokio::task::spawn_blocking(choose)
        .await
        .unwrap_or_default()
}

/// The container's termination message, or else the end of its log.
async fn output(
    pods: &Api<Pod>,
    pod: &Pod,
    source: &LogSource,
    deadline: Instant,
) -> Option<String> {
    let status = pod.status.clone()?;
    let mut containers = status
        .container_statuses
        .into_iter()
        .chain(status.init_container_statuses)
        .flatten();
    let container = containers.find(|container| container.name == source.container)?;
    let [exit, last_exit] = [container.state, container.last_state].map(|state| state?.terminated);
    let is_about_exit = source.symptom != Symptom::NotReady;
    let previous = is_about_exit && exit.is_none() && last_exit.is_some();
    let message = exit.or(last_exit).and_then(|exit| exit.message);
    if let Some(message) = message.filter(|message| is_about_exit && !message.trim().is_empty()) {
        return Some(message);
    }
    let last = async |lines| {
        timeout_at(deadline, last_lines(pods, source, previous, lines))
            .await
            .ok()
            .flatten()
    };
    let mut many = std::pin::pin!(last(MOST_LINES));
    if let Ok(log) = tokio::time::timeout(PATIENCE / 2, &mut many).await {
        return log;
    }
    let (many, few) = tokio::join!(many, last(FEWEST_LINES));
    many.or(few)
}

/// No limit of bytes is asked for, since the kubelet would count it from the start, and leave out the last line.
async fn last_lines(
    pods: &Api<Pod>,
    source: &LogSource,
    previous: bool,
    lines: i64,
) -> Option<String> {
    let container = Some(source.container.to_string());
    let params = LogParams {
        container,
        previous,
        tail_lines: Some(lines),
        ..LogParams::default()
    };
    let mut log = std::pin::pin!(pods.log_stream(&source.pod, &params).await.ok()?);
    let mut tail = LogTail::default();
    loop {
        let piece = log.fill_buf().await.ok()?;
        let length = piece.len();
        if length == 0 {
            // The kubelet says this in the log's place when the container is gone.
            return Some(tail.finish())
                .filter(|log| !log.starts_with("unable to retrieve container logs"));
        }
        tail.push(piece);
        log.consume_unpin(length);
    }
}

/// A container that crashes fails its readiness probe too, which explains nothing.
async fn probe_answer(client: &Client, namespace: &str, source: &LogSource) -> Option<String> {
    let selector = format!("involvedObject.name={},reason=Unhealthy", source.pod);
    let events = Api::<Event>::namespaced(client.clone(), namespace)
        .list(&ListParams::default().fields(&selector).limit(50))
        .await
        .ok()?;
    let is_telling = |event: &Event| {
        let is_ours = event
            .involved_object
            .field_path
            .as_ref()
            .is_some_and(|it| it.ends_with(&format!("{{{}}}", source.container)));
        is_ours
            && (source.symptom == Symptom::NotReady
                || event
                    .message
                    .as_ref()
                    .is_some_and(|it| !it.starts_with("Readiness")))
    };
    events
        .into_iter()
        .filter(is_telling)
        .max_by_key(|it| (it.last_timestamp.clone(), it.count))?
        .message
}
