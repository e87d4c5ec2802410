//! Reads what a failed container last said, within bounds of size and time.

use std::{sync::Arc, time::Duration};

use futures::AsyncBufReadExt;
use k8s_openapi::api::core::v1::{ContainerStatus, Event, Pod};
use kube::{
    Api, Client,
    api::{ListParams, LogParams},
};
use tokio::time::{Instant, timeout_at};

use crate::{
    api::{Symptom, Text},
    change::{GivenSecrets, State},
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
        let Ok(Ok(pod)) = timeout_at(deadline, pods.get(&source.pod)).await else {
            return None;
        };
        let output = output(&pods, &pod, source, deadline).await?;
        Some((pod, output))
    };
    let probe = timeout_at(deadline, probe_answer(client, namespace, source));
    let (probe, found) = tokio::join!(probe, pod_and_output);
    let probe = probe.ok().flatten();
    let (pod, output) = found.unwrap_or_default();
    let states = source.states.clone();
    let choose = move || last_words(probe.as_deref(), &output, &given_secrets(&states, &pod));
    // Large ConfigMaps take a while to read, and these threads also answer reviews.
    tokio::task::spawn_blocking(choose)
        .await
        .unwrap_or_default()
}

pub(super) fn given_secrets(states: &[Arc<State>], pod: &Pod) -> GivenSecrets {
    let mut secrets = GivenSecrets::default();
    for state in states {
        secrets.add_state(state);
    }
    // A mutating webhook may have given the pod more than its template has.
    secrets.add_pod(&serde_json::json!(pod));
    secrets
}

/// The container's termination message, or else the end of its log.
async fn output(
    pods: &Api<Pod>,
    pod: &Pod,
    source: &LogSource,
    deadline: Instant,
) -> Option<String> {
    let container = container_status(pod, &source.container)?;
    if source.symptom == Symptom::NotReady {
        return log(pods, source, Run::Current, deadline).await;
    }
    let [exit, last_exit] =
        [&container.state, &container.last_state].map(|state| state.as_ref()?.terminated.as_ref());
    if let Some(message) = exit.or(last_exit).and_then(|exit| exit.message.as_ref())
        && !message.trim().is_empty()
    {
        return Some(message.clone());
    }
    let run = match (exit, last_exit) {
        (None, Some(_)) => Run::Previous,
        _ => Run::Current,
    };
    log(pods, source, run, deadline).await
}

fn container_status<'a>(pod: &'a Pod, name: &str) -> Option<&'a ContainerStatus> {
    let status = pod.status.as_ref()?;
    let containers = status.container_statuses.iter().flatten();
    let init_containers = status.init_container_statuses.iter().flatten();
    containers
        .chain(init_containers)
        .find(|container| container.name == name)
}

/// Which run of a container that restarts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    Current,
    Previous,
}

async fn log(pods: &Api<Pod>, source: &LogSource, run: Run, deadline: Instant) -> Option<String> {
    let last = async |lines| {
        timeout_at(deadline, last_lines(pods, source, run, lines))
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
async fn last_lines(pods: &Api<Pod>, source: &LogSource, run: Run, lines: i64) -> Option<String> {
    let container = Some(source.container.to_string());
    let params = LogParams {
        container,
        previous: run == Run::Previous,
        tail_lines: Some(lines),
        ..LogParams::default()
    };
    let mut log = std::pin::pin!(pods.log_stream(&source.pod, &params).await.ok()?);
    let mut tail = LogTail::default();
    loop {
        let piece = log.fill_buf().await.ok()?;
        let length = piece.len();
        if length == 0 {
            break;
        }
        tail.push(piece);
        log.consume_unpin(length);
    }
    let text = tail.finish();
    // The kubelet says this in the log's place when the container is gone.
    if text.starts_with("unable to retrieve container logs") {
        return None;
    }
    Some(text)
}

/// What the container's latest failed probe said.
async fn probe_answer(client: &Client, namespace: &str, source: &LogSource) -> Option<String> {
    let selector = format!("involvedObject.name={},reason=Unhealthy", source.pod);
    let params = ListParams::default().fields(&selector).limit(50);
    let api = Api::<Event>::namespaced(client.clone(), namespace);
    let events = api.list(&params).await.ok()?;
    let telling = events.into_iter().filter(|event| explains(event, source));
    telling
        .max_by_key(|event| (event.last_timestamp.clone(), event.count))?
        .message
}

fn explains(event: &Event, source: &LogSource) -> bool {
    let field_path = event
        .involved_object
        .field_path
        .as_deref()
        .unwrap_or_default();
    if !field_path.ends_with(&format!("{{{}}}", source.container)) {
        return false;
    }
    // A container that crashes fails its readiness probe too, which explains nothing.
    source.symptom == Symptom::NotReady
        || event
            .message
            .as_ref()
            .is_some_and(|message| !message.starts_with("Readiness"))
}
