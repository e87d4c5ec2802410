//! Sends this cluster's finished records and its declared dependencies to the bank.

use std::{cmp::Reverse, slice, sync::Arc};

use anyhow::Result;
use jiff::Timestamp;

use super::{DOCUMENT, Link};
use crate::{
    Map,
    api::{Record, Text},
    blame::can_hold,
    cluster::{
        chore::{Chore, Work},
        kinds::{Dependency, Projection},
        records::WriteError,
    },
    history::{History, Scopes, World},
    integrations::hindsight::document::{
        Document, {self},
    },
    text,
};

const BATCH: usize = 10;
/// Between two looks at the bank, so that a backlog does not keep other clusters' failures waiting.
const MOST_RETAINED: usize = 100;

#[derive(Default)]
pub struct Pusher {
    /// The digests of this cluster's documents in the bank, by their ids.
    retained: Map<String, Text>,
    /// Each record as it was when last found to be retained, which spares working its digest out again.
    settled: Map<Text, Arc<Record>>,
    /// The namespaces' labels at that time, since a document has those too.
    scopes: Scopes,
}

impl Pusher {
    pub fn note_retained(&mut self, document: String, digest: Text) {
        self.retained.insert(document, digest);
    }

    pub fn forget_retained(&mut self) {
        self.retained.clear();
    }

    /// Has each record sent again whose document the bank has lost.
    pub fn unsettle_missing(&mut self, link: &Link) {
        self.settled
            .retain(|_, record| self.retained.contains_key(&document_id(link, record)));
    }

    pub async fn push(&mut self, link: &Link) -> Result<()> {
        let (due, deleted) = {
            let world = link.cache.world();
            let mut due = self.due_records(link, &world.history);
            due.extend(self.due_dependencies(link, &world));
            (due, self.deleted_by_hand(&world.history))
        };
        self.retain(link, due).await?;
        for record in deleted {
            self.delete(link, &record).await;
        }
        Ok(())
    }

    fn is_retained(&self, document: &Document) -> bool {
        self.retained.get(&document.id) == Some(&document.metadata.digest)
    }

    fn is_settled(&self, record: &Arc<Record>, scopes: &Scopes) -> bool {
        let settled = self.settled.get(&record.id());
        settled.is_some_and(|settled| Arc::ptr_eq(settled, record))
            && self.scopes.get(&record.namespace) == scopes.get(&record.namespace)
    }

    /// The records' documents that are missing or out of date: failures first, and then the newest.
    fn due_records(&mut self, link: &Link, history: &History) -> Vec<Document> {
        let scopes = history.scopes();
        let finished = history
            .records()
            .filter(|record| document::is_finished(record));
        let mut changed: Vec<_> = finished
            .filter(|record| !self.is_settled(record, scopes))
            .collect();
        changed.sort_by_key(|record| Reverse((record.symptom().is_some(), record.spec.changed_at)));
        let mut due = Vec::new();
        for record in changed {
            self.settled.remove(&record.id());
            if due.len() >= MOST_RETAINED {
                continue;
            }
            let chore = Chore::on_record(Work::Sharing, record);
            let write_out = || Document::of_record(&link.cluster_name, scopes, record);
            let Ok(document) = link.chores.contain(&chore, write_out) else {
                continue;
            };
            if self.is_retained(&document) {
                self.settled.insert(record.id(), record.clone());
            } else {
                due.push(document);
            }
        }
        self.scopes = scopes.clone();
        due
    }

    fn due_dependencies(&self, link: &Link, world: &World) -> Vec<Document> {
        let scopes = world.history.scopes();
        let mut due = Vec::new();
        for namespace in world.inventory.namespaces() {
            for (name, spec) in world.inventory.dependencies(namespace) {
                let chore =
                    Chore::on_object(Work::Sharing, &Dependency::resource(), namespace, name)
                        .given(format!("{spec:?}"));
                let write_out =
                    || Document::of_dependency(&link.cluster_name, scopes, namespace, name, spec);
                if let Ok(document) = link.chores.contain(&chore, write_out)
                    && !self.is_retained(&document)
                {
                    due.push(document);
                }
            }
        }
        due
    }

    /// What pruning drops stays in the bank. It never drops a failure that can hold, so a person deleted any that is gone.
    fn deleted_by_hand(&mut self, history: &History) -> Vec<Arc<Record>> {
        let now = Timestamp::now();
        let mut deleted = Vec::new();
        self.settled.retain(|id, record| {
            if history.by_id(id).is_some() {
                return true;
            }
            let is_by_hand = can_hold(record, now) && !went_with_namespace(record, history);
            if is_by_hand {
                deleted.push(record.clone());
            }
            is_by_hand
        });
        deleted
    }

    /// A document that has been refused before goes alone, so that it spoils no batch.
    async fn retain(&mut self, link: &Link, documents: Vec<Document>) -> Result<()> {
        let (refused, fresh): (Vec<_>, Vec<_>) = documents
            .into_iter()
            .partition(|document| link.chores.has_failed(&sharing(document)));
        for batch in fresh.chunks(BATCH) {
            match link.hindsight.retain(batch).await {
                Ok(()) => self.note_all_retained(batch),
                // The bank is at fault only if it takes none of them alone either.
                Err(error) if self.retain_singly(link, batch).await == 0 => return Err(error),
                Err(_) => {}
            }
        }
        self.retain_singly(link, &refused).await;
        Ok(())
    }

    /// Returns how many the bank took.
    async fn retain_singly(&mut self, link: &Link, documents: &[Document]) -> usize {
        let mut taken = 0;
        for document in documents {
            let alone = slice::from_ref(document);
            let retain = as_write(link.hindsight.retain(alone));
            if link
                .chores
                .attempt(&sharing(document), retain)
                .await
                .is_ok()
            {
                self.note_all_retained(alone);
                taken += 1;
            }
        }
        taken
    }

    fn note_all_retained(&mut self, documents: &[Document]) {
        for document in documents {
            self.note_retained(document.id.clone(), document.metadata.digest.clone());
        }
    }

    async fn delete(&mut self, link: &Link, record: &Record) {
        let document = document_id(link, record);
        let chore = Chore::on_other(Work::Pruning, DOCUMENT, &document);
        let delete = as_write(link.hindsight.delete(&document));
        if link.chores.attempt(&chore, delete).await.is_ok() {
            self.retained.remove(&document);
            self.settled.remove(&record.id());
        }
    }
}

fn document_id(link: &Link, record: &Record) -> String {
    document::id(
        &link.cluster_name,
        "record",
        &record.namespace,
        &record.name,
    )
}

fn sharing(document: &Document) -> Chore {
    Chore::on_other(Work::Sharing, DOCUMENT, &document.id)
}

async fn as_write(call: impl Future<Output = Result<()>>) -> Result<(), WriteError> {
    call.await
        .map_err(|error| WriteError::Hindsight(text::causes(&error)))
}

/// A record that was rescued from a deleted namespace has a copy in the operator's own.
fn went_with_namespace(record: &Record, history: &History) -> bool {
    let Some(home) = history.scopes().home() else {
        return false;
    };
    let copies = history.timeline(&record.spec.target_ref.within(home));
    let mut origins = copies.iter().filter_map(|copy| copy.spec.origin.as_ref());
    origins.any(|origin| {
        origin.is_this_cluster()
            && origin.namespace == record.namespace
            && origin.name == record.name
    })
}
