//! A workload may rest at no replicas while another runs its template: a Rollout with `workloadRef`, or Flagger's primary.
//!
//! People edit the one at rest, so that is where a record can warn them. It is judged by its stand-in's pods.

use std::sync::Arc;

use super::{
    Recording,
    live::{Live, Revision},
};
use crate::{
    change::Snapshot,
    objects::{
        Workload,
        workload::{Progress, Version},
    },
};

/// The workload that runs another's template, and its revisions.
#[derive(Clone, Debug)]
pub struct StandIn {
    pub workload: Arc<Workload>,
    pub revisions: Vec<Revision>,
}

impl Recording<'_> {
    /// The workload and its revisions as if it ran its stand-in's pods itself.
    pub(super) fn with_stand_ins_pods(&self, live: &Live<'_>) -> Option<(Snapshot, Vec<Revision>)> {
        let StandIn {
            workload: stand_in,
            revisions: theirs,
        } = live.stand_in?;
        let mut snapshot = live.snapshot.clone();
        let own = Arc::make_mut(&mut snapshot.workload);
        let (has_change, is_up_to_date) = match stand_in.borrowed() {
            Some(borrowed) => (true, borrowed.seen_generation == own.meta.generation),
            None => (self.is_on_primary(live, &*self.latest()?), true),
        };
        if has_change {
            let is_acted_on = own.progress.is_acted_on && stand_in.progress.is_acted_on;
            own.progress = Progress {
                revision: own.progress.revision,
                is_acted_on: is_acted_on && is_up_to_date,
                ..stand_in.progress.clone()
            };
        }

        let own_current = &live.current()?.version;
        let mut revisions = live.revisions.to_vec();
        let mut own_revisions = revisions.iter_mut();
        let current = own_revisions.find(|revision| revision.version == *own_current)?;
        if has_change {
            // The pods of a trial that is over are about to go, and must not shorten the soak.
            current.pods.clear();
        }
        let mut old = Revision {
            version: Version::default(),
            pods: Vec::new(),
        };
        let is_their_current = stand_in.is_current();
        for revision in theirs {
            if has_change && is_their_current(&revision.version) {
                current.pods.extend_from_slice(&revision.pods);
            } else {
                old.pods.extend_from_slice(&revision.pods);
            }
        }
        revisions.insert(0, old);
        Some((snapshot, revisions))
    }
}
