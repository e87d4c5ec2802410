//! A Rollout with `workloadRef` runs the template of a Deployment, which rests at no replicas.
//!
//! People edit that Deployment, so the records and the revisions are its own. The pods and the verdict are the Rollout's.

use std::sync::Arc;

use super::live::{Live, Revision};
use crate::{
    change::Snapshot,
    objects::{
        Workload,
        workload::{Progress, Version},
    },
};

/// The workload that runs another's template, and its revisions.
#[derive(Clone, Debug)]
pub struct Borrower {
    pub workload: Arc<Workload>,
    pub revisions: Vec<Revision>,
}

impl Live<'_> {
    /// The workload and its revisions as if it ran its borrower's pods itself.
    pub(super) fn with_borrowers_pods(&self) -> Option<(Snapshot, Vec<Revision>)> {
        let borrower = self.borrower?;
        let mut snapshot = self.snapshot.clone();
        let own = Arc::make_mut(&mut snapshot.workload);
        let seen_generation = borrower.workload.borrowed()?.seen_generation;
        let theirs = &borrower.workload.progress;
        own.progress = Progress {
            revision: own.progress.revision,
            is_acted_on: own.progress.is_acted_on
                && theirs.is_acted_on
                && seen_generation == own.meta.generation,
            ..theirs.clone()
        };

        let own_current = &self.current()?.version;
        let is_their_current = borrower.workload.is_current();
        let mut old = Revision {
            version: Version::default(),
            pods: Vec::new(),
        };
        let mut revisions = self.revisions.to_vec();
        let mut own_revisions = revisions.iter_mut();
        let current = own_revisions.find(|revision| revision.version == *own_current)?;
        for revision in &borrower.revisions {
            if is_their_current(&revision.version) {
                current.pods.extend_from_slice(&revision.pods);
            } else {
                old.pods.extend_from_slice(&revision.pods);
            }
        }
        revisions.insert(0, old);
        Some((snapshot, revisions))
    }
}
