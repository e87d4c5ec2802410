//! Whether a state is one that a record remembers.
//!
//! A record remembers a state by its digests. If another release made those, the same objects may have other digests
//! today. The changes on record still say what that state had. So a change that leads only to those values, and leaves
//! none of them out, ends in that state again.

use std::sync::Arc;

use super::known_values::KnownValues;
use crate::{
    api::{Change, Fingerprint, Record},
    change::State,
};

pub struct PastState<'a> {
    digests: &'a Fingerprint,
    /// What the workload has now. A new one has nothing.
    live: Option<&'a State>,
    /// The values that the records say it had. Only a state that another release read needs them.
    known: Option<KnownValues<'a>>,
}

impl<'a> PastState<'a> {
    /// `rollouts` are the workload's, newest first.
    pub fn new(
        digests: &'a Fingerprint,
        live: Option<&'a State>,
        rollouts: impl Iterator<Item = &'a Arc<Record>>,
    ) -> Self {
        let known = if digests.is_read_as_today() {
            None
        } else {
            KnownValues::of(digests, rollouts)
        };
        Self {
            digests,
            live,
            known,
        }
    }

    pub fn is(&self, state: &State) -> bool {
        state.is(self.digests) || self.has_known_values(state, |_| true)
    }

    /// Whether the workload's own part is the same, whatever its ConfigMaps say.
    pub fn has_template_of(&self, state: &State) -> bool {
        state.has_template_of(self.digests)
            || self.has_known_values(state, |change| change.config_map.is_none())
    }

    /// Whether these changes to the live state return to this one, or each object that they edit returns to its part.
    pub fn is_returned_to(&self, after: &State, changes: &[Change]) -> bool {
        let Some(before) = self.live else {
            return self.is(after);
        };
        if self.has_returning_digests(
            before.digests_like(self.digests),
            after.digests_like(self.digests),
        ) {
            return true;
        }
        let Some(known) = &self.known else {
            return false;
        };
        // A change with no ConfigMap is the template's, so this asks whether the move edits the same object.
        let is_edited = |change: &Change| {
            changes
                .iter()
                .any(|edit| edit.config_map == change.config_map)
        };
        let was_there_already = || known.are_in(before, is_edited);
        self.has_known_values(after, is_edited) && !was_there_already()
    }

    fn has_returning_digests(&self, before: &Fingerprint, after: &Fingerprint) -> bool {
        let past = self.digests;
        // Only a secret or a spelling changed, and these digests cannot tell where it went.
        if before.settings == after.settings {
            return false;
        }
        if after.settings == past.settings {
            return true;
        }
        let mut parts_return = Vec::new();
        if before.template != after.template {
            parts_return.push(after.template == past.template);
        }
        for config_map in &after.config_maps {
            if !before.config_maps.contains(config_map) {
                parts_return.push(past.config_maps.contains(config_map));
            }
        }
        !parts_return.is_empty() && !parts_return.contains(&false)
    }

    /// Whether `state` has the past values, and differs from the live state in nothing else, in the settings that count.
    fn has_known_values(&self, state: &State, counts: impl Fn(&Change) -> bool) -> bool {
        let Some(known) = &self.known else {
            return false;
        };
        let has_values = match self.live {
            Some(_) => known.are_in(state, &counts),
            None => known.are_all_in(state),
        };
        if !has_values {
            return false;
        }
        let changes = self.live.unwrap_or(&State::default()).changes_to(state);
        let seen = changes
            .iter()
            .filter(|change| counts(change) && state.was_read_for(self.digests, &change.setting));
        known.vouch_for(seen, state)
    }
}
