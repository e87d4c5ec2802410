//! Asks the bank about each new change of which the gate knew nothing.
//!
//! A find changes the record's assessment, from which the controller writes an annotation and an Event.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::Link;
use crate::{
    api::{Record, Text, Verdict},
    cluster::{
        chore::{Chore, Work},
        records::{Sender, WriteError},
    },
    history::Write,
    integrations::hindsight::{Query, change_in_words},
    judge,
};

const RECALL_WITHIN: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default)]
pub struct Recaller {
    /// The ids of the new changes that the bank has answered about.
    answered: BTreeSet<Text>,
}

impl Recaller {
    pub async fn recall_for_new_changes(&mut self, link: &Link) -> Result<()> {
        let now = Timestamp::now();
        let new: Vec<_> = link
            .cache
            .world()
            .history
            .records()
            .filter(|record| is_new_and_unknown(record, now))
            .cloned()
            .collect();
        self.answered
            .retain(|id| new.iter().any(|record| record.id() == *id));
        for record in new {
            if self.answered.contains(&record.id()) {
                continue;
            }
            let chore = Chore::on_record(Work::Recall, &record);
            // A write that fails concerns this record alone, while a bank that fails ends the exchange.
            let recall_and_write = async {
                match recall(link, &record).await {
                    Ok(recalled) => reassess(link, &record, recalled, now).await.map(Ok),
                    Err(bank_error) => Ok(Err(bank_error)),
                }
            };
            if let Ok(answer) = link.chores.attempt(&chore, recall_and_write).await {
                answer?;
                self.answered.insert(record.id());
            }
        }
        Ok(())
    }
}

fn is_new_and_unknown(record: &Record, now: Timestamp) -> bool {
    let assessment = record.spec.assessment.as_ref();
    assessment.is_some_and(|assessment| assessment.verdict == Verdict::Unknown)
        && record.spec.origin.is_none()
        && record
            .rollout()
            .is_some_and(|rollout| rollout.before.is_some())
        && now.duration_since(record.spec.changed_at) < RECALL_WITHIN
}

async fn recall(link: &Link, record: &Record) -> Result<Vec<Record>> {
    let words = match &record.spec.description {
        Some(description) => description.to_string(),
        None => change_in_words(&record.spec.changes),
    };
    let tenant = link
        .cache
        .world()
        .history
        .scopes()
        .tenant(&record.namespace)
        .cloned();
    link.hindsight
        .recall(Query::Change(&words), tenant.as_ref())
        .await
}

async fn reassess(
    link: &Link,
    record: &Arc<Record>,
    recalled: Vec<Record>,
    now: Timestamp,
) -> Result<(), WriteError> {
    let recalled = link.cache.world().history.resolve(recalled);
    let Some(assessment) = judge::assess_recalled(record, &recalled, now) else {
        return Ok(());
    };
    let mut new = Record::clone(record);
    new.spec.assessment = Some(Box::new(assessment));
    let write = Write {
        old: Some(record.clone()),
        new: new.into(),
    };
    link.records.commit(&[write], Sender::Leader).await
}
