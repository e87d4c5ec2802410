//! Helm and kubectl go on with a release after its ConfigMap is denied. What the rest then does is not its own fault.

use jiff::SignedDuration;

use super::Recording;
use crate::{
    api::{Kind, OutcomeResult, Record, Target, Text, Trigger},
    history::net_changes,
    time::Saturating,
};

/// How long after a denial the rest of its release may arrive. Kustomize may also send the workload first.
const AFTER: SignedDuration = SignedDuration::from_mins(1);
const BEFORE: SignedDuration = SignedDuration::from_secs(2);

/// A denial's record says when it was last repeated, to within this.
pub const DENIAL_PRECISION: SignedDuration = SignedDuration::from_secs(20);

impl Recording<'_> {
    /// It looks until the change has an outcome, since another replica may be late in recording the denial.
    pub(super) fn note_denied_config_map(&mut self) {
        let is_open = |record: &Record| {
            record.result() == OutcomeResult::Pending
                && record
                    .rollout()
                    .is_some_and(|it| it.trigger != Trigger::Found && it.follows_denial.is_none())
        };
        let Some(record) = self.latest().filter(|record| is_open(record)) else {
            return;
        };
        let Some(denial) = self.denial_before(&record) else {
            return;
        };
        self.draft.update(&record.name, |spec| {
            if let Some(rollout) = &mut spec.rollout {
                rollout.follows_denial = Some(denial);
            }
        });
    }

    fn denial_before(&self, record: &Record) -> Option<Text> {
        let around = record.spec.changed_at.minus(AFTER)..=record.spec.changed_at.plus(BEFORE);
        let is_just_denied = |held: &Record| {
            held.result() == OutcomeResult::Held
                && held.spec.outcome.at.is_some_and(|at| around.contains(&at))
        };
        // A ConfigMap whose edit is part of the change has been sent again, and got through.
        let has_arrived = |name: &Text| {
            net_changes(record)
                .iter()
                .any(|it| it.config_map.as_ref() == Some(name))
        };
        record
            .rollout()?
            .after
            .config_maps
            .iter()
            .find_map(|(name, _)| {
                let config_map =
                    Target::new(Kind::ConfigMap, record.namespace.clone(), name.clone());
                let denial = self
                    .world
                    .history
                    .timeline(&config_map)
                    .iter()
                    .rfind(|held| is_just_denied(held))?;
                (!has_arrived(name)).then(|| denial.name.clone())
            })
    }
}
