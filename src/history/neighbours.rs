//! Look-ups from one object to the records of others. None of them walks the history.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    History,
    index::Term,
    recall::{MOST_RECALLED, service_of},
};
use crate::{
    api::{Change, Record, RecordRef, Target, Text},
    blame::canonical,
    change::Transition,
};

impl History {
    pub fn find(&self, reference: &RecordRef) -> Option<&Arc<Record>> {
        self.get(&reference.target.namespace, &reference.record)
    }

    /// The records in a namespace, newest first, back to a time.
    pub fn since<'a>(
        &'a self,
        namespace: &Text,
        time: Timestamp,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        let listed = self.index.list(&Term::In(namespace));
        listed
            .filter_map(|slot| self.at(slot))
            .take_while(move |record| record.spec.changed_at >= time)
    }

    /// The changes to other objects whose records say that they reach this workload, back to a time.
    pub fn affecting(&self, workload: &Target, time: Timestamp) -> Vec<&Arc<Record>> {
        let namespace = &workload.namespace;
        let mut found = Vec::new();
        for term in [Term::Affects(workload), Term::AffectsAll(namespace)] {
            let listed = self.index.list(&term).filter_map(|slot| self.at(slot));
            let recent = listed.take_while(|record| record.spec.changed_at >= time);
            found.extend(recent.filter(|record| self.scopes.shares(namespace, record)));
        }
        found
    }

    /// The newest failures of other workloads that name a change to this object as a possible cause.
    pub fn harmed_by<'a>(&'a self, object: &'a Target) -> impl Iterator<Item = &'a Arc<Record>> {
        self.listed(&object.namespace, &Term::HarmedBy(object))
            .take(2 * MOST_RECALLED)
    }

    /// Whether any record has a concern. Most histories have none, which spares a look-up for each setting.
    pub fn has_concerns(&self) -> bool {
        self.index.list(&Term::AnyConcern).next().is_some()
    }

    /// The newest records that brought the same value as `change`, perhaps to the same service, and have a concern.
    pub fn concerned_with<'a>(
        &'a self,
        transition: &'a Transition,
        change: &'a Change,
    ) -> impl Iterator<Item = &'a Arc<Record>> {
        let namespace = &transition.target.namespace;
        service_of(transition)
            .map(|reach| Term::Concern(reach, &change.setting, canonical(change)))
            .flat_map(|term| self.listed(namespace, &term).take(MOST_RECALLED))
    }
}
