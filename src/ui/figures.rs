//! The counts on the overview page.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{Action, Elapsed, OutcomeResult, Record, Trigger},
    time::Saturating,
};

const SHOWN: usize = 6;
pub const PERIODS: usize = 30;

#[derive(Default)]
pub struct Figures {
    /// The start of each period, and how many changes succeeded, were rolled back, failed, or did none of these.
    pub periods: Vec<(Timestamp, [usize; 4])>,
    pub all: Track,
    pub median_recovery: Option<Elapsed>,
    pub pending: Vec<Arc<Record>>,
    pub holds: Vec<Arc<Record>>,
    pub overridden: Track,
    pub warned: Track,
    pub silent: Track,
}

/// Changes with a known outcome, and those of them that failed or were rolled back.
#[derive(Clone, Copy, Default)]
pub struct Track {
    pub known: usize,
    pub bad: usize,
}

impl Track {
    fn count(&mut self, result: OutcomeResult) {
        let is_bad = matches!(result, OutcomeResult::Failed | OutcomeResult::RolledBack);
        self.known += usize::from(is_bad || result == OutcomeResult::Succeeded);
        self.bad += usize::from(is_bad);
    }
}

impl Figures {
    pub fn of(newest_first: &[Arc<Record>], now: Timestamp) -> Self {
        let latest = |result| {
            let records = newest_first
                .iter()
                .filter(|record| record.result() == result);
            records.take(SHOWN).cloned().collect()
        };
        let mut applied: Vec<&Record> = newest_first.iter().map(AsRef::as_ref).collect();
        applied.retain(|record| {
            record.result().was_applied() && record.trigger() != Some(Trigger::Found)
        });
        let mut figures = Self {
            periods: periods(&applied, now),
            median_recovery: median_recovery(&applied),
            pending: latest(OutcomeResult::Pending),
            holds: latest(OutcomeResult::Held),
            ..Self::default()
        };
        for record in applied {
            figures.all.count(record.result());
            if let Some(track) = figures.track_of(record) {
                track.count(record.result());
            }
        }
        figures
    }

    fn track_of(&mut self, record: &Record) -> Option<&mut Track> {
        if let Some(decision) = &record.spec.decision
            && decision.action == Action::Overridden
        {
            return Some(&mut self.overridden);
        }
        let verdict = record.spec.assessment.as_ref()?.verdict;
        Some(if verdict.is_risky() {
            &mut self.warned
        } else {
            &mut self.silent
        })
    }
}

/// Oldest first. A period is the shortest of an hour, six hours, a day, a week and a month that shows every change.
fn periods(newest_first: &[&Record], now: Timestamp) -> Vec<(Timestamp, [usize; 4])> {
    let hours_ago = |record: &Record| now.duration_since(record.spec.changed_at).as_hours().max(0);
    let span = newest_first.last().map_or(0, |oldest| hours_ago(oldest));
    let hours = [1, 6, 24, 168]
        .into_iter()
        .find(|hours| span / hours < 30)
        .unwrap_or(720);
    let start = |ago: i64| now.minus(SignedDuration::from_hours(ago * hours));
    let mut periods: Vec<_> = (1..)
        .take(PERIODS)
        .map(|ago| (start(ago), [0; 4]))
        .collect();
    for record in newest_first {
        let ago = usize::try_from(hours_ago(record) / hours).unwrap_or(PERIODS);
        let Some((_, [succeeded, rolled_back, failed, other])) = periods.get_mut(ago) else {
            continue;
        };
        match record.result() {
            OutcomeResult::Succeeded => *succeeded += 1,
            OutcomeResult::RolledBack => *rolled_back += 1,
            OutcomeResult::Failed => *failed += 1,
            _ => *other += 1,
        }
    }
    periods.reverse();
    periods
}

/// From a change that failed until it was undone or cleared.
fn median_recovery(records: &[&Record]) -> Option<Elapsed> {
    let mut recoveries = Vec::new();
    for record in records {
        let spec = &record.spec;
        let cleared_at = spec.cleared.as_ref().map(|cleared| cleared.at);
        if record.symptom().is_some()
            && let Some(ended) = spec.outcome.undone_at.or(cleared_at)
        {
            recoveries.push(ended.duration_since(spec.changed_at));
        }
    }
    recoveries.sort_unstable();
    let median = recoveries.get(recoveries.len() / 2)?;
    Some(Elapsed::whole_seconds(*median))
}
