//! Reads a part of a healthy container's log, within bounds of size and time.

use std::time::Duration;

use futures::AsyncReadExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, api::LogParams};
use tokio::{task::spawn_blocking, time::timeout};

use super::logs::given_secrets;
use crate::{
    outcome::log::{Excerpt, MOST_BYTES, MOST_LINES, Reading, Stream},
    recorder::LogRequest,
};

const PATIENCE: Duration = Duration::from_secs(5);

/// Returns nothing if the log cannot be read in time. The work is kept off the threads that answer reviews.
pub async fn read(pods: &Api<Pod>, stream: &Stream, request: &LogRequest) -> Option<Excerpt> {
    let (mut wanted, known) = (stream.clone(), request.known.clone());
    if request.is_open_ended {
        wanted.span.end = Timestamp::now();
    }
    let log = timeout(PATIENCE, fetch(pods, stream)).await.ok()??;
    let reading = spawn_blocking(move || Reading::of(wanted, &log, &known));
    let reading = reading.await.ok()??;
    if !reading.has_lines() {
        return Some(reading.masked(None));
    }
    let Ok(Ok(pod)) = timeout(PATIENCE, pods.get(&stream.pod)).await else {
        return Some(reading.masked(None));
    };
    let states = request.states.clone();
    let masked = spawn_blocking(move || reading.masked(Some(&given_secrets(&states, &pod))));
    masked.await.ok()
}

async fn fetch(pods: &Api<Pod>, stream: &Stream) -> Option<Vec<u8>> {
    let params = LogParams {
        container: Some(stream.container.to_string()),
        // The API takes whole seconds, and would otherwise round up.
        since_time: Timestamp::from_second(stream.span.start.as_second()).ok(),
        tail_lines: MOST_LINES.try_into().ok(),
        limit_bytes: MOST_BYTES.try_into().ok(),
        timestamps: true,
        ..LogParams::default()
    };
    let log = pods.log_stream(&stream.pod, &params).await.ok()?;
    let mut log = std::pin::pin!(log.take(MOST_BYTES.try_into().ok()?));
    let mut bytes = Vec::new();
    log.read_to_end(&mut bytes).await.ok()?;
    Some(bytes)
}
