//! A change whose pods have passed their soak waits, briefly, for what Prometheus says of it.

use jiff::{SignedDuration, Timestamp};

use super::{
    Recording, goes_back,
    live::{Live, Revision},
};
use crate::{
    api::{Doubt, Fix, OutcomeResult, Record, Symptom, Text, Trigger},
    outcome::{
        Evidence, Health, Pod,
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

/// How far the measuring of the latest change has come.
#[derive(Clone, Debug, Default)]
pub(super) struct Measuring {
    /// When the last pod became ready.
    rolled_out: Option<Timestamp>,
    asked: Option<Timestamp>,
    pub degraded: Option<Degraded>,
}

/// This replica has itself seen a signal stay worse.
#[derive(Clone, Copy, Debug)]
pub(super) struct Degraded {
    pub seen_at: Timestamp,
    pub doubt: Option<Doubt>,
}

impl Recording<'_> {
    /// Asks Prometheus about a change that is about to succeed, or applies its answer. Returns whether the record must
    /// go on waiting, although its pods would let it succeed.
    pub(super) fn consult_metrics(
        &mut self,
        live: &Live<'_>,
        current: &Revision,
        record: &Record,
        health: &Health,
    ) -> bool {
        let Health::Healthy { since } = *health else {
            return false;
        };
        let last_ready = current
            .pods()
            .filter_map(Pod::ready_since)
            .fold(since, Timestamp::max);
        let rolled_out = *self
            .memory
            .pods
            .measuring
            .rolled_out
            .get_or_insert(last_ready);
        if !self.is_due_for_measuring(record, since) {
            return false;
        }
        // An attempt to mend is measured against the time before the failure. Any other undo is not measured at all.
        let mended = self.mended_by(record).cloned();
        let degraded = mended.filter(|failure| failure.symptom() == Some(Symptom::Degraded));
        if goes_back(record) && degraded.is_none() {
            return false;
        }

        let asked = self.memory.pods.measuring.asked.unwrap_or(self.now);
        match live.measured {
            Some((name, measurement)) if *name == record.name => {
                self.apply_measurement(record, degraded.as_deref(), measurement);
            }
            _ if self.now < asked.plus(LONGEST_WAIT) => {
                let changed_at = degraded.as_deref().unwrap_or(record).spec.changed_at;
                self.ask_once(record, changed_at, rolled_out);
                self.look_again(asked.plus(LONGEST_WAIT));
                return true;
            }
            _ => self.apply_measurement(record, degraded.as_deref(), &Measurement::default()),
        }
        false
    }

    fn is_due_for_measuring(&self, record: &Record, healthy_since: Timestamp) -> bool {
        self.recorder.has_metrics
            && matches!(
                record.trigger(),
                Some(Trigger::Updated | Trigger::ConfigEdit)
            )
            && record.result() == OutcomeResult::Pending
            && self.now >= healthy_since.plus(self.recorder.timing.soak)
    }

    /// Asks how the time since `rolled_out` compares with the time before `changed_at`.
    fn ask_once(&mut self, record: &Record, changed_at: Timestamp, rolled_out: Timestamp) {
        if self.memory.pods.measuring.asked.is_some() {
            return;
        }
        let previous_change = self
            .draft
            .rollouts()
            .filter(|earlier| earlier.trigger() != Some(Trigger::Found))
            .map(|earlier| earlier.spec.changed_at)
            .find(|at| *at < changed_at);
        let soak = self.recorder.timing.soak;
        self.memory.pods.measuring.asked = Some(self.now);
        self.output.question = Some(Question {
            record: record.name.clone(),
            windows: Windows::new(soak, previous_change, changed_at, rolled_out, self.now),
        });
    }

    /// `mended` is the `Degraded` failure that the record's change tries to mend, if there is one.
    fn apply_measurement(
        &mut self,
        record: &Record,
        mended: Option<&Record>,
        measurement: &Measurement,
    ) {
        let is_worse = measurement
            .worst()
            .is_some_and(|(_, comparison)| comparison.is_worse);
        if let Some(failure) = mended
            && goes_back(record)
            && is_worse
        {
            // A signal that stays bad after the undo points at an outage.
            self.draft.update(&failure.name, |spec| {
                spec.outcome.doubt.get_or_insert(Doubt::RollbackFailed);
                spec.fixes.retain(Fix::is_by_person);
            });
        } else {
            self.conclude(
                record,
                Evidence::Metrics(measurement, self.recorder.timing.soak),
            );
        }
        let failure = self
            .latest()
            .filter(|latest| latest.symptom() == Some(Symptom::Degraded));
        self.memory.pods.measuring.degraded = failure.map(|failure| Degraded {
            seen_at: self.now,
            doubt: failure.spec.outcome.doubt,
        });
    }
}
