//! Sends the notices that are due. It is a task of its own, so a slow receiver delays nothing else.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use tokio::{
    sync::Mutex,
    time::{sleep, timeout},
};

use super::queue::time_until;
use crate::{
    api::{Record, Text},
    cluster::{
        Cluster,
        cache::Cache,
        chore::{Chore, Work},
        chores::Chores,
        leadership::Leadership,
        records::{Records, Sender},
    },
    history::Write,
    integrations::notify::{Retry, Webhook},
    recorder::notices::{
        Delivery, NEWS_FOR, Notice, Occasion, {self},
    },
};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(SHORTEST_PAUSE)
    .with_max_delay(Duration::from_secs(30))
    .without_max_times();
/// The longest pause that a receiver may ask for.
const LONGEST_ASKED_PAUSE: Duration = Duration::from_mins(5);
/// A replica that has just taken the lease is woken by nothing, and nor is a mark that is due another try.
const LONGEST_SLEEP: Duration = Duration::from_secs(5);

pub struct Notifier {
    webhook: Webhook,
    cache: Arc<Cache>,
    chores: Arc<Chores>,
    records: Records,
    leadership: Leadership,
    errors: Counter,
    /// Held from sending a notice until its record says so.
    sending: Arc<Mutex<()>>,
    /// When each notice was sent that its record does not yet list. This keeps it from being sent again meanwhile.
    unmarked: BTreeMap<(Text, Occasion), Timestamp>,
}

fn key(notice: &Notice) -> (Text, Occasion) {
    (notice.record.id(), notice.occasion)
}

impl Notifier {
    pub fn new(cluster: &Cluster, webhook: Webhook, sending: Arc<Mutex<()>>) -> Self {
        Self {
            webhook,
            cache: cluster.cache.clone(),
            chores: cluster.chores.clone(),
            records: cluster.records.clone(),
            leadership: cluster.leadership.clone(),
            errors: cluster.metrics.notice_errors.clone(),
            sending,
            unmarked: BTreeMap::new(),
        }
    }

    /// Runs for ever, and works while this replica leads.
    pub async fn run(mut self) {
        let mut pauses = PAUSES.build();
        loop {
            let (notices, next_due) = self.due();
            match self.send_all(&notices).await {
                Ok(()) => {
                    pauses = PAUSES.build();
                    self.wait_for_news(next_due).await;
                }
                Err(retry) => {
                    let pause = retry.after.or(pauses.next()).unwrap_or(SHORTEST_PAUSE);
                    sleep(pause.clamp(SHORTEST_PAUSE, LONGEST_ASKED_PAUSE)).await;
                }
            }
        }
    }

    async fn wait_for_news(&self, next_due: Option<Timestamp>) {
        let longest = next_due
            .map_or(LONGEST_SLEEP, time_until)
            .min(LONGEST_SLEEP);
        let _ = tokio::join!(
            timeout(longest, self.cache.record_stored()),
            sleep(SHORTEST_PAUSE)
        );
    }

    /// The notices that their records do not list, and when time alone will next make one due.
    fn due(&self) -> (Vec<Notice>, Option<Timestamp>) {
        if !self.leadership.is_held() {
            return (Vec::new(), None);
        }
        let history = &self.cache.world().history;
        let chore = Chore::on_other(Work::Notice, "all", "records").given(history.len());
        let find_due = || notices::due(history, self.webhook.occasions(), Timestamp::now());
        self.chores.contain(&chore, find_due).unwrap_or_default()
    }

    async fn send_all(&mut self, notices: &[Notice]) -> Result<(), Retry> {
        self.unmarked
            .retain(|_, sent_at| Timestamp::now().duration_since(*sent_at) < NEWS_FOR);
        let (sent, unsent): (Vec<_>, Vec<_>) = notices
            .iter()
            .partition(|notice| self.unmarked.contains_key(&key(notice)));
        for notice in unsent {
            if !self.leadership.is_held() {
                break;
            }
            self.send_and_mark(notice).await?;
        }
        for notice in sent {
            self.mark(notice).await;
        }
        Ok(())
    }

    async fn send_and_mark(&mut self, notice: &Notice) -> Result<(), Retry> {
        let _sending = self.sending.clone().lock_owned().await;
        if notice.delivery != Delivery::Silent {
            let chore = Chore::on_record(Work::Notice, &notice.record);
            let word = || self.webhook.body(notice, &self.cache.world().history);
            let Ok(body) = self.chores.contain(&chore, word) else {
                return Ok(());
            };
            self.send(notice, body).await?;
        }
        self.unmarked.insert(key(notice), Timestamp::now());
        self.mark(notice).await;
        Ok(())
    }

    /// A notice that another try would not help counts as sent.
    async fn send(&self, notice: &Notice, body: String) -> Result<(), Retry> {
        let Err(failure) = self.webhook.post(body).await else {
            return Ok(());
        };
        self.errors.inc();
        let (problem, will_retry) = (failure.problem, failure.retry.is_some());
        tracing::warn!(record = %notice.record.id(), problem, will_retry, "could not send a notice");
        failure.retry.map_or(Ok(()), Err)
    }

    /// Writes on the record that the notice was sent, so that no later leader sends it again.
    async fn mark(&mut self, notice: &Notice) {
        let stored = self
            .cache
            .world()
            .history
            .by_id(&notice.record.id())
            .cloned();
        let Some(old) = stored else { return };
        let mut new = Record::clone(&old);
        let earlier = old.spec.notified.iter().cloned();
        new.spec.notified = earlier.chain([notice.occasion.name().into()]).collect();
        let chore = Chore::on_record(Work::NoticeMark, &old);
        let writes = [Write {
            old: Some(old),
            new: new.into(),
        }];
        let commit = self.records.commit(&writes, Sender::AnyReplica);
        if self.chores.attempt(&chore, commit).await.is_ok() {
            self.unmarked.remove(&key(notice));
        }
    }
}
