//! Sends the notices to a webhook. It is a task of its own, so a slow receiver delays nothing else.

mod message;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use jiff::Timestamp;
use message::Message;
use reqwest::{StatusCode, Url, header};

use crate::{
    api::{Record, Text},
    cluster::{
        Cluster,
        chore::{Chore, Work},
        records::Sender,
    },
    history::Write,
    recorder::notices::{
        Delivery, NEWS_FOR, Notice, Occasion, {self},
    },
};

const URL: &str = "PRECEDENT_NOTIFY_URL";
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A replica that has just taken the lease is woken by nothing, and nor is a mark that is due another try.
const LONGEST_SLEEP: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, clap::Args)]
#[group(id = "notify")]
#[command(next_help_heading = "Notices, to the URL in the variable PRECEDENT_NOTIFY_URL")]
pub struct Options {
    /// The format of a notice
    #[arg(long, value_enum, default_value = "slack")]
    notify_format: Format,
    /// What to send notices of
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = "failure,hold,warning,override,rollback"
    )]
    notify_events: Vec<Occasion>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Slack,
    Json,
}

pub struct Notifier {
    cluster: Arc<Cluster>,
    options: Options,
    http: reqwest::Client,
    /// Whoever has it can post, so it is never logged.
    url: Url,
    /// When each notice was sent that its record does not yet list. This keeps it from being sent again meanwhile.
    unmarked: BTreeMap<(Text, Occasion), Timestamp>,
}

fn key(notice: &Notice) -> (Text, Occasion) {
    (notice.record.id(), notice.occasion)
}

impl Notifier {
    pub fn new(cluster: Arc<Cluster>, options: Options) -> Result<Option<Self>> {
        let Ok(url) = std::env::var(URL) else {
            return Ok(None);
        };
        let url = url
            .trim()
            .parse::<Url>()
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.with_context(|| format!("{URL} is not an HTTP or HTTPS address"))?;
        let http = crate::http::client(None, Duration::from_secs(30))?;
        Ok(Some(Self {
            cluster,
            options,
            http,
            url,
            unmarked: BTreeMap::new(),
        }))
    }

    pub async fn run(mut self) {
        let mut pause = SHORTEST_PAUSE;
        loop {
            let (notices, next) = self.due();
            if let Err(asked) = self.send_all(&notices).await {
                tokio::time::sleep(
                    asked
                        .unwrap_or(pause)
                        .clamp(SHORTEST_PAUSE, LONGEST_PAUSE * 10),
                )
                .await;
                pause = (pause * 2).min(LONGEST_PAUSE);
                continue;
            }
            pause = SHORTEST_PAUSE;
            let wait = next.map_or(LONGEST_SLEEP, |next| {
                Timestamp::now()
                    .duration_until(next)
                    .try_into()
                    .unwrap_or_default()
            });
            let _ = tokio::join!(
                tokio::time::timeout(wait.min(LONGEST_SLEEP), self.cluster.recorded.notified()),
                tokio::time::sleep(SHORTEST_PAUSE)
            );
        }
    }

    /// The notices that their records do not list, and when time alone will next make one due.
    fn due(&self) -> (Vec<Notice>, Option<Timestamp>) {
        if !self.cluster.is_leading() {
            return (Vec::new(), None);
        }
        let history = &self.cluster.world.read().history;
        let chore = Chore::on_other(Work::Notice, "all", "records").given(history.len());
        self.cluster
            .contain(&chore, || {
                notices::due(history, &self.options.notify_events, Timestamp::now())
            })
            .unwrap_or_default()
    }

    /// An error has the pause that the receiver asked for.
    async fn send_all(&mut self, notices: &[Notice]) -> Result<(), Option<Duration>> {
        let cluster = self.cluster.clone();
        self.unmarked
            .retain(|_, sent_at| Timestamp::now().duration_since(*sent_at) < NEWS_FOR);
        let (sent, unsent): (Vec<_>, Vec<_>) = notices
            .iter()
            .partition(|notice| self.unmarked.contains_key(&key(notice)));
        for notice in unsent.into_iter().take_while(|_| cluster.is_leading()) {
            let _sending = cluster.sending.lock().await;
            if notice.delivery != Delivery::Silent {
                let chore = Chore::on_record(Work::Notice, &notice.record);
                let Ok(body) = cluster.contain(&chore, || self.body(notice)) else {
                    continue;
                };
                self.send(notice, body).await?;
            }
            self.unmarked.insert(key(notice), Timestamp::now());
            self.mark(notice).await;
        }
        for notice in sent {
            self.mark(notice).await;
        }
        Ok(())
    }

    fn body(&self, notice: &Notice) -> String {
        let message = Message::of(notice, &self.cluster.world.read().history);
        let body = match self.options.notify_format {
            Format::Slack => message.for_slack(),
            Format::Json => serde_json::json!(message),
        };
        crate::text::plain_json(&body.to_string())
    }

    async fn send(&self, notice: &Notice, body: String) -> Result<(), Option<Duration>> {
        let request = self
            .http
            .post(self.url.clone())
            .header(header::CONTENT_TYPE, "application/json");
        let (problem, retry) = match request.body(body).send().await {
            Ok(answer) if answer.status().is_success() => return Ok(()),
            Ok(answer) => {
                let asked = answer
                    .headers()
                    .get(header::RETRY_AFTER)
                    .and_then(|it| it.to_str().ok()?.parse().ok());
                let is_passing = answer.status().is_server_error()
                    || answer.status() == StatusCode::TOO_MANY_REQUESTS;
                (
                    answer.status().to_string(),
                    is_passing.then_some(asked.map(Duration::from_secs)),
                )
            }
            // A receiver that took the request and never answered may well have posted it.
            Err(error) if error.is_timeout() && !error.is_connect() => {
                ("it did not answer".into(), None)
            }
            Err(_) => ("it could not be reached".into(), Some(None)),
        };
        self.cluster.metrics.notice_errors.inc();
        tracing::warn!(record = %notice.record.id(), problem, will_retry = retry.is_some(), "could not send a notice");
        retry.map_or(Ok(()), Err)
    }

    /// Writes on the record that the notice was sent, so that no later leader sends it again.
    async fn mark(&mut self, notice: &Notice) {
        let Some(old) = self
            .cluster
            .world
            .read()
            .history
            .by_id(&notice.record.id())
            .cloned()
        else {
            return;
        };
        let (chore, mut new) = (
            Chore::on_record(Work::NoticeMark, &old),
            Record::clone(&old),
        );
        new.spec.notified = old
            .spec
            .notified
            .iter()
            .cloned()
            .chain([notice.occasion.name().into()])
            .collect();
        let write = [Write {
            old: Some(old),
            new: new.into(),
        }];
        if self
            .cluster
            .attempt(&chore, self.cluster.commit(&write, Sender::AnyReplica))
            .await
            .is_ok()
        {
            self.unmarked.remove(&key(notice));
        }
    }
}
