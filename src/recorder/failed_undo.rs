//! An undo that fails as its change did, even briefly, points at an outage.

use super::{Recording, observation::was_made_after};
use crate::{
    api::Record,
    blame::net::is_back_where_it_ran,
    outcome::{Pod, Trouble},
};

impl Recording<'_> {
    /// `trouble` is that of one of these pods, which are of the state that `undo` made.
    pub(super) fn note_failed_undo<'a>(
        &mut self,
        undo: &Record,
        trouble: &Trouble,
        mut pods: impl Iterator<Item = &'a Pod>,
    ) {
        let Some(failure) = self.mended_by(undo).cloned() else {
            return;
        };
        let is_same_way = trouble.is_evident
            && trouble.symptom.is_from_containers()
            && failure.symptom() == Some(trouble.symptom);
        if !is_same_way || undo.passed_soak() || !is_back_where_it_ran(undo) {
            return;
        }
        // An older pod may still have the ConfigMap that failed.
        let is_older = |pod: &Pod| {
            trouble.pod.as_ref() == Some(pod.name()) && !was_made_after(pod.created(), undo)
        };
        if !pods.any(is_older) {
            self.draft.doubt_for_failed_rollback(&failure.name);
        }
    }
}
