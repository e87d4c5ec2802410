//! Recall by meaning. A hit counts only once it resolves to a record, and is near enough.

use std::sync::Arc;

use anyhow::Result;

use super::{Hindsight, client::Hit, document, mirror};
use crate::{
    api::{Record, Text},
    history::History,
    redact,
};

const MOST_HITS: usize = 5;
/// No record is about this. How near the nearest comes shows what the server's embedding model gives unrelated text.
const UNRELATED: &str = "Why did the orchestra rehearse the second movement before the picnic?";
/// An answer must be this far along from unrelated text to a perfect match.
const ABOVE_UNRELATED: f64 = 0.2;

#[derive(Clone, Copy, Debug)]
pub enum Query<'a> {
    /// From a person, who will read the answer.
    Question(&'a str),
    /// A change in words. A find warns someone who did not ask, so it must be nearer.
    Change(&'a str),
}

impl Query<'_> {
    /// The least cosine that counts. A change must be a seventh of the way from a question's to a perfect match.
    fn threshold(self, of_question: f64) -> f64 {
        match self {
            Self::Question(_) => of_question,
            Self::Change(_) => of_question + (1.0 - of_question) / 7.0,
        }
    }
}

impl Hindsight {
    /// The nearest records of one tenant, nearest first.
    pub async fn recall(&self, query: Query<'_>, tenant: Option<&Text>) -> Result<Vec<Record>> {
        let (Query::Question(text) | Query::Change(text)) = query;
        let text = redact::excerpt(text, 1_000);
        if !text.contains(char::is_alphanumeric) {
            return Ok(Vec::new());
        }
        let tags = [document::RECORDS.into(), document::tenant_tag(tenant)];
        let (hits, unrelated) =
            tokio::try_join!(self.search(&text, &tags), self.search(UNRELATED, &tags))?;
        let threshold = query.threshold(self.least_similarity.max(above(&unrelated)));
        Ok(nearest(&hits, threshold, tenant))
    }
}

/// The least cosine that stands out from these hits on unrelated text.
fn above(unrelated: &[Hit]) -> f64 {
    let similarities = unrelated.iter().filter_map(|hit| hit.scores.semantic);
    let floor = similarities.fold(0.0, f64::max);
    floor + (1.0 - floor) * ABOVE_UNRELATED
}

/// A record may have several hits, and counts once.
fn nearest(hits: &[Hit], threshold: f64, tenant: Option<&Text>) -> Vec<Record> {
    let mut near = Vec::new();
    for hit in hits {
        if let Some(similarity) = hit.scores.semantic
            && similarity >= threshold
            && let Some(record) = hit.metadata.record()
            && let Some(origin) = &record.spec.origin
            && origin.tenant.as_ref() == tenant
        {
            near.push((similarity, record));
        }
    }
    near.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    let mut records: Vec<Record> = Vec::new();
    for (_, record) in near {
        if !records
            .iter()
            .any(|known| known.spec.origin == record.spec.origin)
        {
            records.push(record);
        }
    }
    records.truncate(MOST_HITS);
    records
}

impl History {
    /// The recalled records as this history has them, where it does, since that copy can be opened and is newer.
    pub fn resolve(&self, recalled: Vec<Record>) -> Vec<Arc<Record>> {
        let resolve = |record: Record| {
            let own = self
                .get(&record.namespace, &record.name)
                .filter(|own| own.spec.changed_at == record.spec.changed_at);
            let mirrored = || self.get(self.scopes().home()?, &mirror::name_for(&record)?);
            own.or_else(mirrored)
                .cloned()
                .unwrap_or_else(|| Arc::new(record))
        };
        recalled.into_iter().map(resolve).collect()
    }
}
