//! Helm and kubectl go on with a release after its ConfigMap is denied. What the rest then does is not its own fault.

use jiff::SignedDuration;

use super::Recording;
use crate::{
    api::{Kind, OutcomeResult, Record, Target, Text, Trigger},
    blame::net,
    time::Saturating,
};

/// How long after a denial the rest of its release may arrive. Kustomize may also send the workload first.
const AFTER: SignedDuration = SignedDuration::from_mins(1);
const BEFORE: SignedDuration = SignedDuration::from_secs(2);

/// A denial's record says when it was last repeated, to within this.
pub const DENIAL_PRECISION: SignedDuration = SignedDuration::from_secs(20);

impl Recording<'_> {
    /// Marks a change that arrived without its denied ConfigMap. This is tried at each look until the change has an
    /// outcome, since another replica may be late in recording the denial.
    pub(super) fn note_denied_config_map(&mut self) {
        let Some(record) = self.latest_with(OutcomeResult::Pending) else {
            return;
        };
        let Some(rollout) = record.rollout() else {
            return;
        };
        if rollout.trigger == Trigger::Found || rollout.follows_denial.is_some() {
            return;
        }
        let mut config_maps = rollout.after.config_maps.iter();
        if let Some(denial) = config_maps.find_map(|(name, _)| self.denial_of(name, &record)) {
            self.update_rollout(&record, |rollout| {
                rollout.follows_denial = Some(denial.into());
            });
        }
    }

    /// The name of the record of a denial that kept this ConfigMap out of the release of `record`.
    fn denial_of(&self, config_map: &Text, record: &Record) -> Option<Text> {
        let around = record.spec.changed_at.minus(AFTER)..=record.spec.changed_at.plus(BEFORE);
        let target = Target::new(
            Kind::ConfigMap,
            record.namespace.clone(),
            config_map.clone(),
        );
        let denial = self.world.history.timeline(&target).iter().rfind(|held| {
            held.result() == OutcomeResult::Held
                && held.spec.outcome.at.is_some_and(|at| around.contains(&at))
        })?;
        // A ConfigMap whose edit is part of the change has been sent again, and got through.
        let has_arrived = net::changes(record)
            .iter()
            .any(|change| change.config_map.as_ref() == Some(config_map));
        (!has_arrived).then(|| denial.name.clone())
    }
}
