//! Lists the bank, and mirrors other clusters' failures in the operator's namespace.

use std::mem;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{DOCUMENT, Link, push::Pusher};
use crate::{
    Map,
    api::Text,
    cluster::{
        chore::{Chore, Work},
        kinds::{Experience, Projection},
        records::{Sender, WriteError},
    },
    history::Write,
    integrations::hindsight::{Listed, Mirror},
    text,
    time::Saturating,
};

/// A listing by time shows no deletions, and may miss a write, so now and then all of the bank is read.
const FULL_LISTING_EVERY: SignedDuration = SignedDuration::from_mins(30);
const OVERLAP: SignedDuration = SignedDuration::from_secs(5);

#[derive(Default)]
pub struct Puller {
    fully_listed_at: Option<Timestamp>,
    /// The newest write that has been read, by the server's clock.
    newest: Option<Timestamp>,
    /// The mirrors that have yet to be written or deleted, by name.
    unwritten: Map<Text, Mirror>,
}

impl Puller {
    /// Makes the next listing a full one.
    pub fn start_over(&mut self) {
        self.fully_listed_at = None;
    }

    /// `pusher` is told which of this cluster's documents the bank has.
    pub async fn pull(&mut self, link: &Link, pusher: &mut Pusher) -> Result<()> {
        let now = Timestamp::now();
        if self
            .fully_listed_at
            .is_some_and(|at| now.duration_since(at) <= FULL_LISTING_EVERY)
        {
            let since = self.newest.map(|newest| newest.minus(OVERLAP));
            self.list(link, pusher, since).await?;
        } else {
            self.list_all(link, pusher).await?;
            self.fully_listed_at = Some(now);
        }
        self.write_mirrors(link).await;
        Ok(())
    }

    /// Whatever a full listing does not show has been deleted from the bank.
    async fn list_all(&mut self, link: &Link, pusher: &mut Pusher) -> Result<()> {
        link.hindsight.prepare().await?;
        pusher.forget_retained();
        self.unwritten.clear();
        self.list(link, pusher, None).await?;
        for record in link.cache.world().history.records() {
            if record.namespace == link.home && record.is_mirror() {
                let name = record.name.clone();
                self.unwritten
                    .entry(name.clone())
                    .or_insert(Mirror { name, record: None });
            }
        }
        pusher.unsettle_missing(link);
        Ok(())
    }

    async fn list(
        &mut self,
        link: &Link,
        pusher: &mut Pusher,
        since: Option<Timestamp>,
    ) -> Result<()> {
        let now = Timestamp::now();
        let mut mirrors = Map::default();
        let mut newest = self.newest;
        let take = |listed: Listed| {
            newest = newest.max(Some(listed.updated_at));
            let metadata = listed.document_metadata;
            if metadata.cluster == link.cluster_name {
                return pusher.note_retained(listed.id, metadata.digest);
            }
            let id = text::clipped(&listed.id, 200);
            let chore = Chore::on_other(Work::Document, DOCUMENT, &id).given(listed.updated_at);
            let read = || Mirror::of(&metadata, &link.home, now);
            if let Ok(Some(mirror)) = link.chores.contain(&chore, read) {
                // The newest version of a document comes first.
                mirrors.entry(mirror.name.clone()).or_insert(mirror);
            }
        };
        link.hindsight.documents(since, take).await?;
        self.unwritten.extend(mirrors);
        self.newest = newest;
        Ok(())
    }

    async fn write_mirrors(&mut self, link: &Link) {
        for (name, mirror) in mem::take(&mut self.unwritten) {
            let chore = Chore::on_object(Work::Mirror, &Experience::resource(), &link.home, &name);
            if link
                .chores
                .attempt(&chore, write(link, &mirror))
                .await
                .is_err()
            {
                self.unwritten.insert(name, mirror);
            }
        }
    }
}

async fn write(link: &Link, mirror: &Mirror) -> Result<(), WriteError> {
    let old = link
        .cache
        .world()
        .history
        .get(&link.home, &mirror.name)
        .cloned();
    match (old, &mirror.record) {
        (None, None) => Ok(()),
        (Some(old), None) => link.records.delete(&old).await,
        (None, Some(_)) if link.cache.is_full() => Ok(()),
        (Some(old), Some(new)) if old.spec == new.spec => Ok(()),
        (old, Some(new)) => {
            let new = new.clone().into();
            link.records
                .commit(&[Write { old, new }], Sender::Leader)
                .await
        }
    }
}
