//! Recall by meaning. A hit counts only once it resolves to a record, and is near enough.

use std::{cmp::Ordering, sync::Arc};

use anyhow::Result;

use super::{Hindsight, document, mirror};
use crate::{
    api::{Change, Record},
    history::{History, direction},
    redact,
    settings::path,
    words,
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

/// As in "gateway retry timeout decreased". A new tag says nothing in words.
pub fn change_in_words(changes: &[Change]) -> String {
    let phrase = |change: &Change| {
        let name = ["env.", "args.", "config."]
            .iter()
            .find_map(|kind| change.setting.strip_prefix(kind))
            .unwrap_or(&change.setting);
        let verb = match (&change.from, &change.to, direction(change)) {
            (None, ..) => "added",
            (_, None, _) => "removed",
            (.., Some(Ordering::Less)) => "decreased",
            (.., Some(_)) => "increased",
            (.., None) => "changed",
        };
        words::words(name.rsplit(':').next().unwrap_or(name))
            .map(str::to_lowercase)
            .chain([verb.into()])
            .collect::<Vec<_>>()
            .join(" ")
    };
    changes
        .iter()
        .filter(|change| change.setting != "image" && !path::is_line(&change.setting))
        .take(6)
        .map(phrase)
        .collect::<Vec<_>>()
        .join(", ")
}

impl Hindsight {
    /// The nearest records of one tenant, nearest first.
    pub async fn recall(
        &self,
        query: Query<'_>,
        tenant: Option<&crate::api::Text>,
    ) -> Result<Vec<Record>> {
        let (Query::Question(text) | Query::Change(text)) = query;
        let text = redact::excerpt(text, 1_000);
        if !text.contains(char::is_alphanumeric) {
            return Ok(Vec::new());
        }
        let tags = [document::RECORDS.into(), document::tenant_tag(tenant)];
        let (hits, unrelated) =
            tokio::try_join!(self.search(&text, &tags), self.search(UNRELATED, &tags))?;
        let floor = unrelated
            .iter()
            .filter_map(|hit| hit.scores.semantic)
            .fold(0.0, f64::max);
        let threshold = query.threshold(
            self.least_similarity
                .max(floor + (1.0 - floor) * ABOVE_UNRELATED),
        );
        let near = hits.into_iter().filter_map(|hit| {
            Some((
                hit.scores.semantic.filter(|it| *it >= threshold)?,
                hit.metadata.record()?,
            ))
        });
        let mut near: Vec<_> = near
            .filter(|(_, record)| {
                record
                    .spec
                    .origin
                    .as_ref()
                    .is_some_and(|it| it.tenant.as_ref() == tenant)
            })
            .collect();
        near.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut records: Vec<Record> = Vec::new();
        for (_, record) in near {
            if records.len() < MOST_HITS
                && !records
                    .iter()
                    .any(|known| known.spec.origin == record.spec.origin)
            {
                records.push(record);
            }
        }
        Ok(records)
    }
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
