//! A firing alert on a recently changed workload makes that change `Alerted`.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::Recording;
use crate::{
    api::{Doubt, Record, Text, Trigger},
    outcome::Evidence,
    time::Saturating,
};

/// The longest `for:` that is usual. An alert does not say how long its own rule waited.
const USUAL_WAIT: SignedDuration = SignedDuration::from_mins(15);

#[derive(Clone, Debug)]
pub struct Alert {
    pub detail: Text,
    /// When it began to fire, which is after its rule's `for:`.
    pub starts_at: Timestamp,
    /// That `for:`, if an annotation gives it.
    pub waited: Option<SignedDuration>,
}

impl Recording<'_> {
    /// It is about the change that was in effect when the trouble began, which may be well before it fired.
    pub(super) fn alert(&mut self, alert: &Alert) {
        let latest = alert.starts_at.minus(alert.waited.unwrap_or_default());
        let earliest = alert.starts_at.minus(alert.waited.unwrap_or(USUAL_WAIT));
        let changes = self
            .draft
            .rollouts()
            .filter(|it| it.trigger() != Some(Trigger::Restarted));
        // An alert that fires just after a rollback may be about what was rolled back.
        let mut suspects = changes
            .skip_while(|it| it.spec.changed_at > latest)
            .peekable();
        let rollback = suspects.next_if(|it| it.is_undo() && it.spec.changed_at > earliest);
        let suspects: Vec<_> = suspects.take(2).cloned().collect();
        let Some(record) = suspects.first().filter(|it| can_set_off_alert(it)) else {
            return;
        };
        let is_rival = |it: &Arc<Record>| {
            it.spec.changed_at > earliest
                && it.trigger() != Some(Trigger::Created)
                && can_set_off_alert(it)
        };
        let is_unsure = rollback.is_some() || suspects.get(1).is_some_and(is_rival);
        let after = alert.starts_at.duration_since(record.spec.changed_at);
        if after <= self.recorder.timing.rollback_window {
            let doubt = is_unsure.then_some(Doubt::AlertIsAmbiguous);
            self.draft.conclude(
                &record.name,
                Evidence::Alert {
                    detail: alert.detail.clone(),
                    after,
                    doubt,
                },
                self.now,
            );
        }
    }
}

fn can_set_off_alert(record: &Record) -> bool {
    let has_reached_pods = record.trigger() != Some(Trigger::ConfigEdit)
        || record.passed_soak()
        || record
            .spec
            .changes
            .iter()
            .any(|change| change.setting.starts_with("config."));
    has_reached_pods && !record.spec.changes.is_empty() && !record.is_undo()
}
