//! What a container logged before a change, and how much of what it logs now that explains.

use super::{
    counts::{FEWEST_LINES, LEAST_SHARE, differ, is_clearly_worse},
    sample::Sample,
};
use crate::api::{ContainerLog, LogCounts, LogPattern};

/// How much more traffic one hour of the day may have than another.
const BUSIEST_HOUR: f64 = 10.0;

#[derive(Debug)]
pub struct Baseline {
    pub(super) usual: ContainerLog,
    /// The last good state's soak, when its pods were as young as the change's are.
    soak: Option<ContainerLog>,
}

impl Baseline {
    /// `soak` may be long past. `recent` is from just before the change.
    pub fn of(soak: Option<&ContainerLog>, recent: &Sample<'_>) -> Option<Self> {
        let soak = soak.cloned();
        let Some(mut usual) = recent.usual() else {
            let usual = soak.clone()?;
            return Some(Self { usual, soak });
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
        Some(Self { usual, soak })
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
        // A terser log at a busier hour has both a larger share of errors and more of them.
        let before = self.usual.counts;
        let routine = |counts: LogCounts| counts.lines_a_minute() - counts.errors_a_minute();
        let unremarkable =
            (BUSIEST_HOUR * before.errors_a_minute()).max(LEAST_SHARE * routine(before));
        let may_be_terser =
            routine(after) < routine(before) * 0.7 && after.errors_a_minute() < unremarkable;
        is_usual_in_new_pods || (may_be_terser && has_most_of(&self.usual, now))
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
