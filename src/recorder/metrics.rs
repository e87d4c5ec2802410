//! A change whose pods have passed their soak waits, briefly, for what Prometheus says of it.

use jiff::{SignedDuration, Timestamp};

use super::{Live, Recording, Revision};
use crate::{
    api::{Doubt, OutcomeResult, Record, Symptom, Text, Trigger},
    history::is_back_where_it_ran,
    outcome::{
        Evidence, Health,
        signal::{Measurement, Windows},
    },
    time::Saturating,
};

/// No answer by then is no evidence.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_secs(45);

/// The record that a measurement is for, and the times to compare.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub record: Text,
    pub windows: Windows,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Measuring {
    /// When the last pod became ready.
    rolled_out: Option<Timestamp>,
    asked: Option<Timestamp>,
    /// This replica has itself seen a signal stay worse until then, with this doubt.
    pub degraded: Option<(Timestamp, Option<Doubt>)>,
}

impl Recording<'_> {
    /// Returns whether the record must go on waiting, although its pods would let it succeed.
    pub(super) fn awaits_metrics(
        &mut self,
        live: &Live<'_>,
        current: &Revision,
        record: &Record,
        health: &Health,
    ) -> bool {
        let (Health::Healthy { since }, soak) = (health, self.recorder.timing.soak) else {
            return false;
        };
        let measuring = &mut self.step.memory.pods.measuring;
        let last_ready = current
            .pods
            .iter()
            .filter_map(|pod| pod.ready_since())
            .fold(*since, Timestamp::max);
        let rolled_out = *measuring.rolled_out.get_or_insert(last_ready);
        let is_change = matches!(
            record.trigger(),
            Some(Trigger::Updated | Trigger::ConfigEdit)
        );
        if !self.recorder.has_metrics
            || !is_change
            || record.result() != OutcomeResult::Pending
            || self.now < since.plus(soak)
        {
            return false;
        }
        // An attempt to mend is measured against the time before the failure. Any other undo is not measured at all.
        let mended = record
            .rollout()
            .and_then(|it| self.draft.get(it.mends.as_ref()?))
            .cloned();
        let degraded = mended.filter(|it| it.symptom() == Some(Symptom::Degraded));
        let is_undo = record.is_undo() || is_back_where_it_ran(record);
        if is_undo && degraded.is_none() {
            return false;
        }
        let answer = live
            .measured
            .filter(|(asked, _)| *asked == record.name)
            .map(|(_, measurement)| measurement);
        let (asked, is_first) = self
            .step
            .memory
            .pods
            .measuring
            .asked
            .map_or((self.now, true), |at| (at, false));
        if answer.is_none() && self.now < asked.plus(LONGEST_WAIT) {
            let changed_at = degraded.as_deref().unwrap_or(record).spec.changed_at;
            let earlier = self
                .draft
                .rollouts()
                .filter(|it| it.trigger() != Some(Trigger::Found));
            let previous = earlier
                .map(|it| it.spec.changed_at)
                .find(|at| *at < changed_at);
            let windows = Windows::new(soak, previous, changed_at, rolled_out, self.now);
            self.step.memory.pods.measuring.asked = Some(asked);
            self.step.question = is_first.then(|| Question {
                record: record.name.clone(),
                windows,
            });
            self.look_again(asked.plus(LONGEST_WAIT));
            return true;
        }
        let nothing = Measurement::default();
        let measurement = answer.unwrap_or(&nothing);
        match degraded.filter(|_| is_undo && measurement.worst().is_some_and(|(_, it)| it.is_worse))
        {
            // A signal that stays bad after the undo points at an outage.
            Some(failure) => self.draft.update(&failure.name, |spec| {
                spec.outcome.doubt.get_or_insert(Doubt::RollbackFailed);
                spec.fixes.retain(|fix| fix.record.is_none());
            }),
            None => {
                _ = self.draft.conclude(
                    &record.name,
                    Evidence::Metrics(measurement, soak),
                    self.now,
                );
            }
        }
        let failure = self
            .latest()
            .filter(|it| it.symptom() == Some(Symptom::Degraded));
        self.step.memory.pods.measuring.degraded =
            failure.map(|it| (self.now, it.spec.outcome.doubt));
        false
    }
}
