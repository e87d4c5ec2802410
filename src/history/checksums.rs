//! The checksums that a record keeps of its release.

use thin_vec::ThinVec;

use super::Draft;
use crate::{
    api::{MovedChecksum, OutcomeResult, Record, Trigger},
    change::Transition,
};

/// A checksum that moved in this many good releases in a row moves in every one.
const RELEASES_COMPARED: usize = 3;
const MOST_CHECKSUMS: usize = 8;

impl Draft {
    /// Those that the transition moves, after the `earlier` ones that no healthy pod has run with.
    pub(super) fn checksums(
        &self,
        earlier: &[MovedChecksum],
        transition: &Transition,
    ) -> ThinVec<MovedChecksum> {
        let mut moved = transition.moved_checksums();
        for checksum in &mut moved {
            checksum.always_moves = self.always_moves(checksum);
        }
        for checksum in earlier {
            if !moved.iter().any(|later| later.name == checksum.name) {
                moved.push(checksum.clone());
            }
        }
        moved.truncate(MOST_CHECKSUMS);
        moved.into()
    }

    /// A release's workload may come after its ConfigMap has been recorded, with nothing new but its checksums.
    pub(super) fn add_checksums_to_latest(&mut self, transition: &Transition) {
        let Some(latest) = self
            .latest()
            .filter(|latest| latest.result() == OutcomeResult::Pending)
            .cloned()
        else {
            return;
        };
        let checksums = self.checksums(latest.checksums(), transition);
        self.update(&latest.name, |spec| {
            if let Some(rollout) = &mut spec.rollout {
                rollout.checksums = checksums;
            }
        });
    }

    fn always_moves(&self, checksum: &MovedChecksum) -> bool {
        let releases = self.rollouts().filter(|record| is_good_release(record));
        let has_moved_it = |record: &Record| {
            record
                .checksums()
                .iter()
                .any(|then| then.name == checksum.name)
        };
        releases
            .take(RELEASES_COMPARED)
            .filter(|record| has_moved_it(record))
            .count()
            == RELEASES_COMPARED
    }
}

fn is_good_release(record: &Record) -> bool {
    let is_change = matches!(
        record.trigger(),
        Some(Trigger::Updated | Trigger::ConfigEdit)
    );
    is_change && record.ran_well() && !record.is_undo()
}
