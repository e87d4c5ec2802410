//! Recall by look-up: from a change to the records that bear on it.

use std::{cmp::Reverse, sync::Arc};

use super::{
    History,
    index::{Brought, Reach, Term},
    timeline::order,
};
use crate::{
    api::{Change, Record, Target},
    blame::{Position, blamed, canonical, has_run},
    change::{Identity, Transition},
};

/// The newest records read from one list. An exact value has a list of its own, so a flood of near ones cannot hide it.
pub(super) const MOST_RECALLED: usize = 32;
/// Other services only warn, and one warning is enough.
const MOST_FROM_OTHERS: usize = 8;

/// How a record's workload is related to the one being judged, nearest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema,
)]
pub enum Relation {
    SameWorkload,
    SameService,
    OtherService,
}

impl History {
    pub fn relation(target: &Target, identity: &Identity, record: &Record) -> Relation {
        let theirs = &record.spec.target_ref;
        let is_here = record.spec.origin.is_none() && record.namespace == target.namespace;
        if is_here && theirs.kind == target.kind && theirs.name == target.name {
            Relation::SameWorkload
        } else if identity.is_service_of(&record.spec) {
            Relation::SameService
        } else {
            Relation::OtherService
        }
    }

    /// The records under a term that may be used in `namespace`, newest first.
    pub(super) fn listed<'a>(
        &'a self,
        namespace: &'a str,
        term: &Term<'_>,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        let records = self.index.list(term).filter_map(|slot| self.at(slot));
        records.filter(move |record| self.scopes.shares(namespace, record))
    }

    /// The failures and rollbacks that blame a setting that the transition touches, newest first.
    pub fn recall<'a>(&'a self, transition: &'a Transition) -> Vec<&'a Arc<Record>> {
        let Target {
            namespace, name, ..
        } = &transition.target;
        let near = service_of(transition).chain([Reach::Workload { namespace, name }]);
        let mut found = Vec::new();
        let mut last_origin = None;
        for change in transition.changes.iter() {
            let brought = Brought::by(change);
            for term in near.clone().flat_map(|reach| brought.blamed_in(reach)) {
                found.extend(self.listed(namespace, &term).take(MOST_RECALLED));
            }
            for term in brought.blamed_in(Reach::Anywhere) {
                found.extend(self.listed(namespace, &term).take(MOST_FROM_OTHERS));
            }
            // The settings of one file come together, and its list need be read only once.
            let origin = change.setting.origin();
            if last_origin.as_ref() != Some(&origin) {
                for term in near
                    .clone()
                    .map(|reach| Term::BlamedOrigin(reach, origin.clone()))
                {
                    found.extend(self.listed(namespace, &term).take(MOST_RECALLED));
                }
                last_origin = Some(origin);
            }
        }
        found.sort_unstable_by_key(|record| Reverse((order(record), &record.namespace)));
        found.dedup_by(|one, other| Arc::ptr_eq(one, other));
        found
    }

    /// The newest success of the same service with the value that `change` brings.
    pub fn success_with<'a>(
        &'a self,
        transition: &'a Transition,
        change: &Change,
    ) -> Option<&'a Arc<Record>> {
        let Transition {
            target, identity, ..
        } = transition;
        service_of(transition)
            .map(|reach| Term::RanWell(reach, &change.setting, canonical(change)))
            .flat_map(|term| self.listed(&target.namespace, &term).take(MOST_RECALLED))
            .find(|record| {
                Self::relation(target, identity, record) != Relation::OtherService
                    && has_run(record, change)
            })
    }

    /// Whether a success clears, for its own workload, another workload's failure. Nothing but the success says so.
    pub(super) fn answers_failure(&self, success: &Record) -> bool {
        success.spec.changes.iter().any(|change| {
            let brought = Brought::by(change);
            Reach::of_record(success)
                .flat_map(|reach| brought.blamed_in(reach))
                .flat_map(|term| self.listed(&success.namespace, &term).take(MOST_RECALLED))
                .any(|failure| answers(success, change, failure))
        })
    }

    /// The newest records whose prose has this stem.
    pub fn mentioning<'a>(
        &'a self,
        namespace: &'a str,
        stem: &str,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        self.listed(namespace, &Term::Word(stem))
    }

    /// Whether any record that may be used in `namespace` has prose. Most have none, and stemming is slow.
    pub fn has_prose(&self, namespace: &str) -> bool {
        self.listed(namespace, &Term::Prose).next().is_some()
    }
}

pub(super) fn service_of(transition: &Transition) -> impl Iterator<Item = Reach<'_>> + Clone {
    let Identity { service, app, .. } = &transition.identity;
    Reach::of_service(&transition.target.name, service.as_deref(), app.as_deref())
}

/// Whether this change of a success brings a value that another workload had failed with.
fn answers(success: &Record, change: &Change, failure: &Record) -> bool {
    let is_open = failure
        .spec
        .cleared
        .as_ref()
        .is_none_or(|cleared| !cleared.everywhere);
    let is_reached = |blamed: &Change| {
        blamed.setting == change.setting
            && Position::of(failure, blamed, change.to.as_ref()).is_reached()
    };
    failure.symptom().is_some()
        && is_open
        && failure.target() != success.target()
        && failure.spec.changed_at < success.spec.changed_at
        && blamed(failure).into_iter().any(is_reached)
}
