//! What a container logged before a change, and how much of what it logs now that explains.

use super::{
    counts::{FEWEST_LINES, LEAST_SHARE, differ, has_times_the_odds, is_clearly_worse},
    sample::Sample,
};
use crate::api::{ContainerLog, LogCounts, LogPattern};

/// How far the usual errors may rise with no change at all.
#[derive(Clone, Copy, Debug)]
struct Drift {
    odds: f64,
    rate: f64,
}

const WITHIN_MINUTES: Drift = Drift {
    odds: 3.0,
    rate: 5.0,
};
/// Both the traffic and its mix follow the hour of the day.
const WITHIN_DAYS: Drift = Drift {
    odds: 5.0,
    rate: 20.0,
};

#[derive(Debug)]
pub struct Baseline {
    pub(super) usual: ContainerLog,
    /// The last good state's soak, when its pods were as young as the change's are.
    soak: Option<ContainerLog>,
    drift: Drift,
}

impl Baseline {
    /// `soak` may be long past. `recent` is from just before the change.
    pub fn of(soak: Option<&ContainerLog>, recent: &Sample<'_>) -> Option<Self> {
        let soak = soak.cloned();
        let Some(mut usual) = recent.usual() else {
            let usual = soak.clone()?;
            return Some(Self {
                usual,
                soak,
                drift: WITHIN_DAYS,
            });
        };
        // Errors that had just begun are not the doing of a change, which may well be meant to end them.
        let [.., latest] = recent.parts();
        if is_clearly_worse(latest, usual.counts) {
            usual.counts = latest;
        } else if let Some(soak) = &soak
            && (usual.counts.lines < FEWEST_LINES || !differ(soak.counts, usual.counts))
        {
            usual.counts = [usual.counts, soak.counts].into_iter().sum();
            usual.patterns = [&*usual.patterns, &soak.patterns].concat().into();
        }
        Some(Self {
            usual,
            soak,
            drift: WITHIN_MINUTES,
        })
    }

    /// The patterns of its errors.
    pub fn known(&self) -> impl Iterator<Item = u16> {
        errors_in(&self.usual.patterns).map(|pattern| pattern.digest)
    }

    /// Its counts, with those of its warnings that are now all logged as errors.
    pub(super) fn counts_beside(&self, now: &[LogPattern]) -> LogCounts {
        let has = |digest, warning| {
            now.iter()
                .any(|pattern| (pattern.digest, pattern.warning) == (digest, warning))
        };
        let mut counts = self.usual.counts;
        for then in &self.usual.patterns {
            if then.warning && has(then.digest, false) && !has(then.digest, true) {
                counts.errors = counts.errors.saturating_add(then.count).min(counts.lines);
            }
        }
        counts
    }

    /// Whether these are the usual errors, and only seem to have risen.
    pub(super) fn explains(&self, after: LogCounts, now: &[LogPattern]) -> bool {
        let is_usual_in_new_pods = self
            .soak
            .as_ref()
            .is_some_and(|soak| has_most_of(soak, now) && !is_clearly_worse(after, soak.counts));
        let (before, drift) = (self.usual.counts, self.drift);
        // In a log that has become terser, the share of errors says nothing.
        let routine = |counts: LogCounts| counts.lines_a_minute() - counts.errors_a_minute();
        let usual_rate = (drift.rate * before.errors_a_minute()).max(LEAST_SHARE * routine(before));
        let may_be_terser =
            routine(after) < routine(before) * 0.7 && after.errors_a_minute() < usual_rate;
        let may_be_drift = may_be_terser || !has_times_the_odds(after, before, drift.odds);
        is_usual_in_new_pods || (may_be_drift && has_most_of(&self.usual, now))
    }
}

fn errors_in(patterns: &[LogPattern]) -> impl Iterator<Item = &LogPattern> {
    patterns.iter().filter(|pattern| !pattern.warning)
}

fn has_most_of(earlier: &ContainerLog, now: &[LogPattern]) -> bool {
    let (mut old, mut new) = (0, 0);
    for pattern in errors_in(now) {
        if errors_in(&earlier.patterns).any(|known| known.digest == pattern.digest) {
            old += pattern.count;
        } else {
            new += pattern.count;
        }
    }
    old > new
}
