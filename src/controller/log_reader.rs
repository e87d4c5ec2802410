//! Carries out the recorder's reads of healthy pods' logs, in tasks of their own and within one cap for the cluster.

use std::{sync::Arc, time::Duration};

use kube::Api;
use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep_until, timeout_at},
};

use crate::{
    api::Target,
    cluster::{Cluster, excerpts, inbox::Inbox},
    recorder::{LogAnswer, LogRequest},
};

const MOST_AT_ONCE: usize = 4;
/// Twenty reads a second.
const SPACING: Duration = Duration::from_millis(50);
/// A read whose turn has not come by then is done without.
const LONGEST_QUEUE: Duration = Duration::from_mins(2);

pub struct LogReader {
    cluster: Cluster,
    turns: Turns,
    pub answers: Inbox<LogAnswer>,
}

impl LogReader {
    pub fn new(cluster: Cluster) -> Arc<Self> {
        Arc::new(Self {
            cluster,
            turns: Turns::default(),
            answers: Inbox::default(),
        })
    }

    /// Every request gets an answer, even if nothing could be read.
    pub fn ask(self: Arc<Self>, target: Target, request: LogRequest) {
        tokio::spawn(async move {
            let answer = self.read(&target, &request).await;
            let waiting = self.answers.peek(&target);
            if waiting.is_none_or(|other| other.asked_at <= answer.asked_at) {
                self.answers.put(target.clone(), answer);
                self.cluster.requests.enqueue(target);
            }
        });
    }

    async fn read(&self, target: &Target, request: &LogRequest) -> LogAnswer {
        let Cluster {
            client, metrics, ..
        } = &self.cluster;
        let pods = Api::namespaced(client.clone(), &target.namespace);
        let deadline = Instant::now() + LONGEST_QUEUE;
        let mut answer = LogAnswer {
            asked_at: request.asked_at,
            excerpts: Vec::new(),
        };
        for stream in &request.streams {
            let Ok(Some(_turn)) = timeout_at(deadline, self.turns.take()).await else {
                metrics.count_log_read("skipped");
                continue;
            };
            // Hundreds of these tasks may be waiting, and need not each have room for a read.
            let excerpt = Box::pin(excerpts::read(&pods, stream, request)).await;
            metrics.count_log_read(if excerpt.is_some() { "read" } else { "failed" });
            answer.excerpts.extend(excerpt);
        }
        answer
    }
}

/// Lets a few reads run at once, and starts them no closer together than [`SPACING`].
struct Turns {
    running: Semaphore,
    next_start: Mutex<Instant>,
}

impl Default for Turns {
    fn default() -> Self {
        Self {
            running: Semaphore::new(MOST_AT_ONCE),
            next_start: Mutex::new(Instant::now()),
        }
    }
}

impl Turns {
    async fn take(&self) -> Option<SemaphorePermit<'_>> {
        let turn = self.running.acquire().await.ok()?;
        let start = {
            let mut next = self.next_start.lock();
            let start = Instant::now().max(*next);
            *next = start + SPACING;
            start
        };
        sleep_until(start).await;
        Some(turn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn reads_start_apart_and_only_a_few_run_at_once() {
        let (began, turns) = (Instant::now(), Turns::default());
        let mut running = Vec::new();
        for _ in 0..4 {
            running.push(turns.take().await.unwrap());
        }
        assert!(began.elapsed() >= Duration::from_millis(150));
        assert!(turns.running.try_acquire().is_err());
        running.pop();
        assert!(turns.take().await.is_some());
    }
}
