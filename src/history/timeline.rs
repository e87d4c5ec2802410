//! One workload's records in order.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{
    Map,
    api::{OutcomeResult, Record, Target, Text},
    blame::is_excused,
};

pub fn order(record: &Record) -> (Timestamp, &Text) {
    (record.spec.changed_at, &record.name)
}

/// Puts a record in its place among others, which are oldest first.
pub fn insert(timeline: &mut Vec<Arc<Record>>, record: &Arc<Record>) {
    let place = timeline.partition_point(|earlier| order(earlier) < order(record));
    timeline.insert(place, record.clone());
}

/// The failure that a workload with these rollouts, newest first, has not yet come out of.
pub fn open_failure<'a>(
    mut rollouts: impl Iterator<Item = &'a Arc<Record>>,
) -> Option<&'a Arc<Record>> {
    let latest = rollouts.next()?;
    let mut mended = || {
        let name = latest.rollout()?.mends.as_ref()?;
        rollouts.find(|record| *name == record.name)
    };
    match latest.result() {
        OutcomeResult::Failed if is_excused(latest) && !latest.passed_soak() => {
            mended().or(Some(latest))
        }
        OutcomeResult::Failed => Some(latest),
        OutcomeResult::Pending => mended(),
        _ => None,
    }
}

/// Each workload's records, oldest first.
#[derive(Debug, Default)]
pub struct Timelines(Map<Target, Vec<Arc<Record>>>);

impl Timelines {
    pub fn add(&mut self, record: &Arc<Record>) {
        insert(self.0.entry(record.target()).or_default(), record);
    }

    pub fn remove(&mut self, record: &Record) {
        let Some(timeline) = self.0.get_mut(&record.target()) else {
            return;
        };
        if let Ok(at) = timeline.binary_search_by(|other| order(other).cmp(&order(record))) {
            timeline.remove(at);
        }
        if timeline.is_empty() {
            self.0.remove(&record.target());
        }
    }

    pub fn of(&self, target: &Target) -> &[Arc<Record>] {
        self.0.get(target).map_or(&[], Vec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Target, &Vec<Arc<Record>>)> {
        self.0.iter()
    }
}
