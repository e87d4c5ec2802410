//! Another cluster's record, as it is kept in the operator's namespace.

use jiff::Timestamp;

use super::document::Metadata;
use crate::{
    api::{Digest, OutcomeResult, Record, Text},
    blame::{FAILURES_HOLD_FOR, ROLLBACKS_WARN_FOR, blamed, standing_concern},
    history::prose,
};

pub struct Mirror {
    pub name: Text,
    /// What should be stored under that name. With none, whatever is there should be deleted.
    pub record: Option<Record>,
}

impl Mirror {
    /// The mirror of a document, if that is a record.
    pub fn of(document: &Metadata, home: &Text, now: Timestamp) -> Option<Self> {
        let mut record = document.record()?;
        let name = name_for(&record)?;
        if !can_warn_or_hold(&record, now) {
            return Some(Self { name, record: None });
        }
        record.namespace = home.clone();
        record.name = name.clone();
        record.spec.cluster = Some(document.cluster.clone().into());
        Some(Self {
            name,
            record: Some(record),
        })
    }
}

pub(super) fn name_for(record: &Record) -> Option<Text> {
    let origin = record.spec.origin.as_ref()?;
    let digest = Digest::of([&origin.cluster, &origin.namespace, &origin.name]);
    Some(record.target().resource_name(digest))
}

fn can_warn_or_hold(record: &Record, now: Timestamp) -> bool {
    let lasts = if record.result() == OutcomeResult::Failed {
        FAILURES_HOLD_FOR
    } else {
        ROLLBACKS_WARN_FOR
    };
    let is_incident = record.symptom().is_some()
        && record.spec.dismissed.is_none()
        && prose::tells_a_story(record);
    let is_news = record.age(now) <= lasts && (is_incident || !blamed(record).is_empty());
    is_news || standing_concern(record, now).is_some()
}
