//! Flagger copies the workload that people edit, its target, to a primary. The target rests at no replicas.

use smol_str::format_smolstr;

use super::Recording;
use crate::api::{OutcomeResult, Record, Target, Trigger};

impl Recording<'_> {
    /// The workload's primary, if Flagger manages it.
    pub(super) fn flagger_primary(&self) -> Option<Target> {
        let primary = Target {
            name: format_smolstr!("{}-primary", self.target.name),
            ..self.target.clone()
        };
        let workload = self.world.inventory.workload(&primary)?;
        workload.flagger_target().is_some().then_some(primary)
    }

    /// Whether Flagger has copied the record's change to the primary, and it has succeeded there.
    pub(super) fn is_promoted(&self, record: &Record) -> bool {
        let primary = self.flagger_primary();
        let Some(promoted) = primary.and_then(|primary| self.world.history.latest(&primary)) else {
            return false;
        };
        let is_first = matches!(record.trigger(), Some(Trigger::Created | Trigger::Found));
        promoted.result() == OutcomeResult::Succeeded
            && promoted.spec.images == record.spec.images
            && (is_first || promoted.spec.changed_at >= record.spec.changed_at)
    }
}
