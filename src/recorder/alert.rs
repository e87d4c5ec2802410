//! A firing alert on a recently changed workload makes that change `Alerted`.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Recording, file_changes};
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

/// The change that an alert is taken to be about.
struct Suspect {
    record: Arc<Record>,
    doubt: Option<Doubt>,
}

impl Recording<'_> {
    pub(super) fn alert(&mut self, alert: &Alert) {
        let Some(Suspect { record, doubt }) = self.suspect(alert) else {
            return;
        };
        let after = alert.starts_at.duration_since(record.spec.changed_at);
        if after <= self.recorder.timing.rollback_window {
            let detail = alert.detail.clone();
            self.conclude(
                &record,
                Evidence::Alert {
                    detail,
                    after,
                    doubt,
                },
            );
            self.note_circumstances(&record.name);
        }
    }

    /// The change that was in effect when the trouble began, which may be well before the alert fired.
    fn suspect(&self, alert: &Alert) -> Option<Suspect> {
        let earliest_onset = alert.starts_at.minus(alert.waited.unwrap_or(USUAL_WAIT));
        let latest_onset = alert.starts_at.minus(alert.waited.unwrap_or_default());
        let may_follow_onset = |record: &Record| record.spec.changed_at > earliest_onset;
        let mut changes = self
            .draft
            .rollouts()
            .filter(|record| record.trigger() != Some(Trigger::Restarted))
            .skip_while(|record| record.spec.changed_at > latest_onset)
            .peekable();

        // An alert that fires just after a rollback may be about what was rolled back.
        let rollback = changes.next_if(|record| record.is_undo() && may_follow_onset(record));
        let record = changes.next().filter(|record| can_set_off_alert(record))?;
        let has_rival = changes.next().is_some_and(|earlier| {
            may_follow_onset(earlier)
                && earlier.trigger() != Some(Trigger::Created)
                && can_set_off_alert(earlier)
        });
        Some(Suspect {
            record: record.clone(),
            doubt: (rollback.is_some() || has_rival).then_some(Doubt::AlertIsAmbiguous),
        })
    }
}

fn can_set_off_alert(record: &Record) -> bool {
    let has_reached_pods = record.trigger() != Some(Trigger::ConfigEdit)
        || record.passed_soak()
        || file_changes(record).next().is_some();
    has_reached_pods && !record.spec.changes.is_empty() && !record.is_undo()
}
