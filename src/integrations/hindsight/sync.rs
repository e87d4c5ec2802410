//! What the leader exchanges with the bank. It keeps nothing that a full listing could not rebuild.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{
    Hindsight, Query, change_in_words,
    document::{
        Document, {self},
    },
};
use crate::{
    Map,
    api::{AssessmentSummary, Digest, OutcomeResult, Record, Text, Verdict},
    cluster::{
        Cluster,
        chore::{Chore, Work},
        kinds::{Dependency, Experience, Projection},
        records::{Sender, WriteError},
    },
    history::{FAILURES_HOLD_FOR, ROLLBACKS_WARN_FOR, Scopes, Write, blamed, prose},
    judge, panics, text,
    time::Saturating,
};

const PERIOD: Duration = Duration::from_secs(5);
/// A listing by time shows no deletions, and may miss a write, so now and then all of it is read.
const FULL_LISTING_EVERY: SignedDuration = SignedDuration::from_mins(30);
const OVERLAP: SignedDuration = SignedDuration::from_secs(5);
const BATCH: usize = 10;
/// Between two looks at the bank, so that a backlog does not keep other clusters' failures waiting.
const MOST_RETAINED: usize = 100;
const RECALL_WITHIN: SignedDuration = SignedDuration::from_mins(10);
const DOCUMENT: &str = "Hindsight's document";

pub struct Sync {
    cluster: Arc<Cluster>,
    hindsight: Hindsight,
    name: Text,
    listed_at: Option<Timestamp>,
    /// The newest write that has been read, by the server's clock.
    newest: Option<Timestamp>,
    /// The digests of this cluster's documents.
    retained: Map<String, Text>,
    /// Each record as it was when last found to be retained, which spares working its digest out again.
    settled: Map<Text, Arc<Record>>,
    scopes: Scopes,
    recalled: std::collections::BTreeSet<Text>,
    /// By name, the mirrors that have yet to be written, or with `None` deleted.
    unwritten: Map<Text, Option<Record>>,
}

pub(super) fn mirror_name(record: &Record) -> Option<Text> {
    let origin = record.spec.origin.as_ref()?;
    Some(record.target().resource_name(Digest::of([
        &origin.cluster,
        &origin.namespace,
        &origin.name,
    ])))
}

/// Only what can warn or hold is mirrored.
fn is_needed(record: &Record, now: Timestamp) -> bool {
    let lasts = if record.result() == OutcomeResult::Failed {
        FAILURES_HOLD_FOR
    } else {
        ROLLBACKS_WARN_FOR
    };
    let is_incident = record.symptom().is_some()
        && record.spec.dismissed.is_none()
        && prose::tells_a_story(record);
    record.age(now) <= lasts && (is_incident || !blamed(record).is_empty())
}

fn sharing(document: &str) -> Chore {
    Chore::on_other(Work::Sharing, DOCUMENT, document)
}

fn refusal(error: &anyhow::Error) -> WriteError {
    WriteError::Hindsight(text::causes(error))
}

impl Sync {
    pub fn new(cluster: Arc<Cluster>, hindsight: Hindsight, name: Text) -> Self {
        let (retained, settled, scopes, recalled, unwritten) = Default::default();
        Self {
            cluster,
            hindsight,
            name,
            listed_at: None,
            newest: None,
            retained,
            settled,
            scopes,
            recalled,
            unwritten,
        }
    }

    /// Runs for ever, and works while this replica leads.
    pub async fn run(mut self) {
        let cluster = self.cluster.clone();
        let metrics = &cluster.metrics;
        loop {
            let result = if cluster.is_leading() {
                Some(self.exchange_or_give_up().await)
            } else {
                None
            };
            if let Some(result) = &result {
                metrics
                    .hindsight_up
                    .get_or_create(&[])
                    .set(result.is_ok().into());
            }
            if let Some(Err(error)) = &result {
                metrics.hindsight_errors.inc();
                tracing::warn!(
                    error = text::causes(error),
                    "could not exchange records, and will try again"
                );
            }
            if !matches!(result, Some(Ok(()))) {
                self.listed_at = None;
            }
            tokio::time::sleep(PERIOD).await;
        }
    }

    /// Each record and document has a guard of its own. After a panic elsewhere, a full listing rebuilds what is kept.
    async fn exchange_or_give_up(&mut self) -> Result<()> {
        panics::catch_async(Box::pin(self.exchange()))
            .await
            .unwrap_or_else(|panicked| Err(anyhow::anyhow!("{panicked}")))
    }

    async fn exchange(&mut self) -> Result<()> {
        self.pull().await?;
        self.push().await?;
        self.recall_for_new_changes().await
    }

    async fn pull(&mut self) -> Result<()> {
        let now = Timestamp::now();
        let is_full = self
            .listed_at
            .is_none_or(|at| now.duration_since(at) > FULL_LISTING_EVERY);
        if is_full {
            self.hindsight.prepare().await?;
            self.retained.clear();
            self.unwritten.clear();
        }
        let (mut mirrors, mut newest) = (Map::<Text, Option<Record>>::default(), self.newest);
        let (home, since) = (
            &self.cluster.settings.home,
            self.newest
                .filter(|_| !is_full)
                .map(|newest| newest.minus(OVERLAP)),
        );
        let each = |listed: super::client::Listed| {
            newest = newest.max(Some(listed.updated_at));
            let metadata = listed.document_metadata;
            if metadata.cluster == self.name {
                self.retained.insert(listed.id, metadata.digest);
                return;
            }
            let read = || {
                let record = metadata.record()?;
                let name = mirror_name(&record)?;
                let mirror = is_needed(&record, now).then(|| Record {
                    namespace: home.clone(),
                    name: name.clone(),
                    ..record
                });
                Some((name, mirror))
            };
            let chore = Chore::on_other(Work::Document, DOCUMENT, &text::clipped(&listed.id, 200));
            if let Ok(Some((name, mirror))) =
                self.cluster.contain(&chore.given(listed.updated_at), read)
            {
                mirrors.entry(name).or_insert(mirror);
            }
        };
        self.hindsight.documents(since, each).await?;
        if is_full {
            let world = self.cluster.world.read();
            let known = world
                .history
                .records()
                .filter(|it| it.namespace == *home && it.is_mirror());
            known.for_each(|mirror| _ = mirrors.entry(mirror.name.clone()).or_insert(None));
            self.settled.retain(|_, record| {
                self.retained.contains_key(&document::id(
                    &self.name,
                    "record",
                    &record.namespace,
                    &record.name,
                ))
            });
        }
        self.unwritten.extend(mirrors);
        for (name, mirror) in std::mem::take(&mut self.unwritten) {
            let chore = Chore::on_object(Work::Mirror, &Experience::resource(), home, &name);
            if self
                .cluster
                .attempt(&chore, self.mirror(&name, mirror.clone()))
                .await
                .is_err()
            {
                self.unwritten.insert(name, mirror);
            }
        }
        (self.newest, self.listed_at) = (newest, if is_full { Some(now) } else { self.listed_at });
        Ok(())
    }

    async fn mirror(&self, name: &Text, mirror: Option<Record>) -> Result<(), WriteError> {
        let old = self
            .cluster
            .world
            .read()
            .history
            .get(&self.cluster.settings.home, name)
            .cloned();
        match (old, mirror) {
            (Some(old), None) => Ok(self.cluster.delete(&old).await?),
            (None, Some(_)) if self.cluster.is_full() => Ok(()),
            (old, Some(mut new)) => {
                new.spec.cluster = new
                    .spec
                    .origin
                    .as_ref()
                    .map(|origin| origin.cluster.clone());
                if old.as_ref().is_some_and(|old| old.spec == new.spec) {
                    Ok(())
                } else {
                    self.cluster
                        .commit(
                            &[Write {
                                old,
                                new: new.into(),
                            }],
                            Sender::Leader,
                        )
                        .await
                }
            }
            (None, None) => Ok(()),
        }
    }

    async fn push(&mut self) -> Result<()> {
        let (due, deleted) = self.unretained();
        let (refused, fresh): (Vec<_>, Vec<_>) = due
            .into_iter()
            .partition(|document| self.cluster.has_failed(&sharing(&document.id)));
        for batch in fresh.chunks(BATCH) {
            match self.hindsight.retain(batch).await {
                Ok(()) => self.note_retained(batch),
                // The bank is at fault only if it takes none of them alone either.
                Err(error) if self.retain_singly(batch).await == 0 => return Err(error),
                Err(_) => {}
            }
        }
        self.retain_singly(&refused).await;
        for (id, document) in deleted {
            let delete = async {
                self.hindsight
                    .delete(&document)
                    .await
                    .map_err(|error| refusal(&error))
            };
            if self
                .cluster
                .attempt(&Chore::on_other(Work::Pruning, DOCUMENT, &document), delete)
                .await
                .is_ok()
            {
                self.retained.remove(&document);
                self.settled.remove(&id);
            }
        }
        Ok(())
    }

    /// Returns how many the bank took.
    async fn retain_singly(&mut self, documents: &[Document]) -> usize {
        let mut taken = 0;
        for document in documents {
            let alone = std::slice::from_ref(document);
            let retain = async {
                self.hindsight
                    .retain(alone)
                    .await
                    .map_err(|error| refusal(&error))
            };
            if self
                .cluster
                .attempt(&sharing(&document.id), retain)
                .await
                .is_ok()
            {
                self.note_retained(alone);
                taken += 1;
            }
        }
        taken
    }

    fn note_retained(&mut self, documents: &[Document]) {
        self.retained.extend(
            documents
                .iter()
                .map(|document| (document.id.clone(), document.metadata.digest.clone())),
        );
    }

    /// The documents that are missing or out of date, newest first, and the failures that a person has deleted.
    fn unretained(&mut self) -> (Vec<Document>, Vec<(Text, String)>) {
        let world = self.cluster.world.read();
        let (history, scopes) = (&world.history, world.history.scopes());
        let is_relabelled =
            |record: &Record| self.scopes.get(&record.namespace) != scopes.get(&record.namespace);
        let is_settled = |record: &Arc<Record>| {
            self.settled
                .get(&record.id())
                .is_some_and(|it| Arc::ptr_eq(it, record))
                && !is_relabelled(record)
        };
        let mut changed: Vec<_> = history
            .records()
            .filter(|record| document::is_finished(record) && !is_settled(record))
            .collect();
        changed.sort_by_key(|record| {
            std::cmp::Reverse((record.symptom().is_some(), record.spec.changed_at))
        });
        let is_due = |document: &Document| {
            self.retained.get(&document.id) != Some(&document.metadata.digest)
        };
        let (mut due, mut settled) = (Vec::new(), Vec::new());
        for record in changed {
            let write_out = || Document::of_record(&self.name, scopes, record);
            let contained = || {
                self.cluster
                    .contain(&Chore::on_record(Work::Sharing, record), write_out)
                    .ok()
            };
            let document = (due.len() < MOST_RETAINED).then(contained).flatten();
            settled.push((record, document.as_ref().is_some_and(|it| !is_due(it))));
            due.extend(document.filter(is_due));
        }
        for namespace in world.inventory.namespaces() {
            for (name, spec) in world.inventory.dependencies(namespace) {
                let chore =
                    Chore::on_object(Work::Sharing, &Dependency::resource(), namespace, name);
                let write_out =
                    || Document::of_dependency(&self.name, scopes, namespace, name, spec);
                due.extend(
                    self.cluster
                        .contain(&chore.given(format!("{spec:?}")), write_out)
                        .ok()
                        .filter(is_due),
                );
            }
        }
        for (record, is_retained) in settled {
            if is_retained {
                self.settled.insert(record.id(), record.clone())
            } else {
                self.settled.remove(&record.id())
            };
        }
        self.scopes = scopes.clone();
        // What pruning drops stays in the bank. It never drops a failure that can hold, so a person did that.
        let now = Timestamp::now();
        let is_gone_with_namespace = |record: &Record| {
            let copies = scopes
                .home()
                .map(|home| history.timeline(&record.spec.target_ref.within(home)))
                .unwrap_or_default();
            copies
                .iter()
                .filter_map(|it| it.spec.origin.as_ref())
                .any(|it| {
                    it.is_this_cluster()
                        && it.namespace == record.namespace
                        && it.name == record.name
                })
        };
        self.settled.retain(|id, record| {
            history.by_id(id).is_some()
                || (crate::history::can_hold(record, now) && !is_gone_with_namespace(record))
        });
        let deleted = self
            .settled
            .iter()
            .filter(|(id, _)| history.by_id(id).is_none());
        (
            due,
            deleted
                .map(|(id, it)| {
                    (
                        id.clone(),
                        document::id(&self.name, "record", &it.namespace, &it.name),
                    )
                })
                .collect(),
        )
    }

    /// A find makes the change's assessment `Canary`, from which the controller writes an annotation and an Event.
    async fn recall_for_new_changes(&mut self) -> Result<()> {
        let now = Timestamp::now();
        let is_new = |record: &&Arc<Record>| {
            let is_unknown = record
                .spec
                .assessment
                .as_ref()
                .is_some_and(|it| it.verdict == Verdict::Unknown);
            is_unknown
                && record.spec.origin.is_none()
                && record.rollout().is_some_and(|it| it.before.is_some())
                && now.duration_since(record.spec.changed_at) < RECALL_WITHIN
        };
        let new: Vec<_> = self
            .cluster
            .world
            .read()
            .history
            .records()
            .filter(is_new)
            .cloned()
            .collect();
        self.recalled
            .retain(|id| new.iter().any(|record| record.id() == *id));
        for record in new {
            if self.recalled.contains(&record.id()) {
                continue;
            }
            let chore = Chore::on_record(Work::Recall, &record);
            if let Ok(answered) = self
                .cluster
                .attempt(&chore, self.recall_for(&record, now))
                .await
            {
                answered?;
                self.recalled.insert(record.id());
            }
        }
        Ok(())
    }

    /// The outer error is of the write, and concerns this record alone. The inner one is Hindsight's.
    async fn recall_for(
        &self,
        record: &Arc<Record>,
        now: Timestamp,
    ) -> Result<Result<()>, WriteError> {
        let words = record.spec.description.as_ref().map_or_else(
            || change_in_words(&record.spec.changes),
            ToString::to_string,
        );
        let tenant = self
            .cluster
            .world
            .read()
            .history
            .scopes()
            .tenant(&record.namespace)
            .cloned();
        let recalled = match self
            .hindsight
            .recall(Query::Change(&words), tenant.as_ref())
            .await
        {
            Ok(recalled) => recalled,
            Err(error) => return Ok(Err(error)),
        };
        let found = self.cluster.world.read().history.resolve(recalled);
        let warnings = found.iter().filter(|it| {
            it.id() != record.id() && judge::warns_in_prose(it, &record.spec.changes, now)
        });
        let records: Vec<_> = warnings.take(3).map(|it| it.id()).collect();
        if !records.is_empty() {
            let mut new = Record::clone(record);
            new.spec.assessment = Some(Box::new(AssessmentSummary {
                verdict: Verdict::Canary,
                score: 50,
                reason: Some(judge::READS_LIKE.into()),
                records,
                ..AssessmentSummary::default()
            }));
            self.cluster
                .commit(
                    &[Write {
                        old: Some(record.clone()),
                        new: new.into(),
                    }],
                    Sender::Leader,
                )
                .await?;
        }
        Ok(Ok(()))
    }
}

#[cfg(test)]
mod tests;
