//! The changes to what a workload depends on.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Link, Neighbours};
use crate::api::{Change, Record, Target, Tie};

/// No object that people edit has more changes than this that still matter.
const MOST_OF_ONE: usize = 20;

pub struct NearbyChange<'a> {
    pub record: &'a Arc<Record>,
    /// From the workload to the changed object.
    pub link: Link,
}

/// Whether a change that is tied to a workload in this way seldom makes its pods fail.
///
/// An autoscaler and a route decide only how much work pods get. An annotation with no prefix is usually a note.
pub fn is_far_fetched(change: &Record, tie: Tie) -> bool {
    let is_note = |moved: &Change| {
        let name = moved.setting.as_str();
        name.starts_with("metadata.annotations") && !name.contains('/')
    };
    matches!(tie, Tie::Scaled | Tie::RoutedTo) || change.spec.changes.iter().all(is_note)
}

impl<'a> Neighbours<'a> {
    /// Those made at `since` or later, each once, the ones to the nearest objects first.
    pub fn changes_around(self, workload: &Target, since: Timestamp) -> Vec<NearbyChange<'a>> {
        let dependencies = self.dependencies(workload);
        let mut changes = self.changes_affecting(workload, None, since);
        for link in &dependencies {
            let recent = self.history.rollouts(&link.target).take(MOST_OF_ONE);
            for record in recent.take_while(|record| record.spec.changed_at >= since) {
                let link = link.clone();
                changes.push(NearbyChange { record, link });
            }
            if link.through.is_none() && link.target.kind.is_workload() {
                changes.extend(self.changes_affecting(&link.target, Some(&link.target), since));
            }
        }
        changes.sort_by_key(|change| change.link.through.is_some());
        let mut seen = foldhash::HashSet::default();
        changes.retain(|NearbyChange { record, link }| {
            !record.spec.changes.is_empty()
                && link.target != *workload
                && seen.insert(Arc::as_ptr(record))
        });
        changes
    }

    /// Those whose own records say that they reach the workload.
    fn changes_affecting(
        self,
        workload: &Target,
        through: Option<&Target>,
        since: Timestamp,
    ) -> Vec<NearbyChange<'a>> {
        let mut changes = Vec::new();
        for record in self.history.affecting(workload, since) {
            let mut listed = record.spec.affects.iter().flat_map(|all| &all.workloads);
            let affected = listed.find(|affected| affected.workload == *workload);
            let link = Link {
                target: record.target(),
                tie: affected.map_or(Tie::Selected, |affected| affected.tie),
                through: through.cloned(),
            };
            changes.push(NearbyChange { record, link });
        }
        changes
    }
}
