//! Which workload to look at next. None is looked at twice at once.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use tokio::time::Instant;

use crate::{Map, api::Target};

/// Zero for a time that has passed.
pub fn time_until(at: Timestamp) -> Duration {
    Timestamp::now()
        .duration_until(at)
        .try_into()
        .unwrap_or_default()
}

#[derive(Debug, Default)]
pub struct Queue {
    waiting: BTreeSet<(Instant, Target)>,
    due: Map<Target, Due>,
    running: BTreeSet<Target>,
}

#[derive(Clone, Copy, Debug)]
struct Due {
    at: Instant,
    /// Nothing brings it forward.
    is_fixed: bool,
}

impl Queue {
    /// Looks after `delay` at the latest.
    pub fn schedule(&mut self, target: Target, delay: Duration) {
        let at = Instant::now() + delay;
        if self
            .due
            .get(&target)
            .is_none_or(|due| !due.is_fixed && at < due.at)
        {
            self.set(
                target,
                Due {
                    at,
                    is_fixed: false,
                },
            );
        }
    }

    /// Looks after `delay`, and no sooner. Further calls do not put it off again, so that every change is reached.
    pub fn postpone(&mut self, target: Target, delay: Duration) {
        if self.due.get(&target).is_none_or(|due| !due.is_fixed) {
            self.set(
                target,
                Due {
                    at: Instant::now() + delay,
                    is_fixed: true,
                },
            );
        }
    }

    fn set(&mut self, target: Target, due: Due) {
        if let Some(old) = self.due.insert(target.clone(), due) {
            self.waiting.remove(&(old.at, target.clone()));
        }
        if !self.running.contains(&target) {
            self.waiting.insert((due.at, target));
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Target {
        let Some((at, target)) = self.waiting.first().cloned() else {
            return std::future::pending().await;
        };
        tokio::time::sleep_until(at).await;
        self.waiting.pop_first();
        self.due.remove(&target);
        self.running.insert(target.clone());
        target
    }

    pub fn finish(&mut self, target: Target, again: Option<Duration>) {
        self.running.remove(&target);
        if let Some(due) = self.due.get(&target) {
            self.waiting.insert((due.at, target.clone()));
        }
        if let Some(delay) = again {
            self.schedule(target, delay);
        }
    }
}
