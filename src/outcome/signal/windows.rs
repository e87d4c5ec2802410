//! The times to compare. They scale with the soak, and are then fitted to how often a signal is scraped.

use jiff::{SignedDuration, Timestamp};

use crate::time::Saturating;

/// Fewer points on either side are no evidence.
const LEAST_POINTS: usize = 16;
/// Nor are points that span fewer scrapes, since those between two scrapes only repeat each other.
const LEAST_SCRAPES: i64 = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Windows {
    pub before: (Timestamp, Timestamp),
    pub after: (Timestamp, Timestamp),
    pub step: SignedDuration,
    /// What a rate is taken over.
    pub rate: SignedDuration,
    /// The time between two scrapes, or zero if it is not known.
    pub interval: SignedDuration,
}

impl Windows {
    /// The baseline ends at `changed_at`, and leaves out the `previous` change. The soak leaves out rollout and warm-up.
    pub fn new(
        soak: SignedDuration,
        previous: Option<Timestamp>,
        changed_at: Timestamp,
        rolled_out: Timestamp,
        now: Timestamp,
    ) -> Self {
        let part_of_soak =
            |parts: i64, least| SignedDuration::from_secs((soak.as_secs() / parts).max(least));
        let warm_up = soak.checked_div(4).unwrap_or_default();
        let earliest = changed_at.minus(soak.saturating_mul(3));
        let start = previous.map_or(earliest, |at| at.plus(warm_up).max(earliest));
        Self {
            before: (start.min(changed_at), changed_at),
            after: (rolled_out.plus(warm_up).max(now.minus(soak)).min(now), now),
            step: part_of_soak(60, 1),
            rate: part_of_soak(10, 5),
            interval: SignedDuration::ZERO,
        }
    }

    /// Those of a change that rolled out at once, and whose soak ends now.
    pub fn ending_at(now: Timestamp, soak: SignedDuration) -> Self {
        let changed_at = now.minus(soak);
        Self::new(soak, None, changed_at, changed_at, now)
    }

    /// A rate needs two samples, so it is taken over two intervals and a quarter for late scrapes. Each side starts later
    /// by what that adds, so that it reaches no further back into a warm-up.
    pub fn fitted_to(self, interval: SignedDuration) -> Self {
        let needed = interval.as_secs().saturating_mul(9).saturating_add(3) / 4;
        let rate = self.rate.max(SignedDuration::from_secs(needed));
        let added = rate.saturating_sub(self.rate);
        let shortened = |(start, end): (Timestamp, Timestamp)| (start.plus(added).min(end), end);
        Self {
            before: shortened(self.before),
            after: shortened(self.after),
            step: self.step,
            rate,
            interval,
        }
    }

    /// How many points each side needs.
    pub fn least_points(&self) -> usize {
        let scrapes = self.interval.as_secs().saturating_mul(LEAST_SCRAPES);
        self.steps_in(scrapes).max(LEAST_POINTS)
    }

    /// It is zero where scrapes are closer than the steps.
    pub fn points_per_scrape(&self) -> usize {
        self.steps_in(self.interval.as_secs())
    }

    /// Whether the soak holds too few scrapes, however much traffic there is.
    pub fn is_scraped_too_seldom(&self) -> bool {
        let (start, end) = self.after;
        let points = self.steps_in(end.as_second() - start.as_second()) + 1;
        self.interval > self.step && points < self.least_points()
    }

    /// The shortest soak, in whole minutes, that holds enough scrapes.
    pub fn least_soak(interval: SignedDuration) -> SignedDuration {
        const LONGEST: i64 = 24 * 60;
        let is_enough = |soak: &SignedDuration| {
            let windows = Self::ending_at(Timestamp::UNIX_EPOCH, *soak);
            !windows.fitted_to(interval).is_scraped_too_seldom()
        };
        let mut soaks = (1..LONGEST).map(SignedDuration::from_mins);
        soaks
            .find(is_enough)
            .unwrap_or(SignedDuration::from_mins(LONGEST))
    }

    fn steps_in(&self, seconds: i64) -> usize {
        let steps = seconds.checked_div(self.step.as_secs());
        usize::try_from(steps.unwrap_or_default()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_scrape_widens_the_rate_until_the_soak_holds_too_few() {
        let usual = Windows::ending_at(Timestamp::UNIX_EPOCH, SignedDuration::from_mins(10));
        for (interval, rate, is_too_seldom, least_soak) in [
            (15, 60, false, 3),
            (30, 68, false, 5),
            (60, 135, false, 9),
            (120, 270, true, 17),
        ] {
            let interval = SignedDuration::from_secs(interval);
            let fitted = usual.fitted_to(interval);
            assert_eq!(fitted.rate.as_secs(), rate);
            assert_eq!(fitted.is_scraped_too_seldom(), is_too_seldom);
            assert_eq!(Windows::least_soak(interval).as_mins(), least_soak);
            let earliest_sample = |windows: Windows| windows.after.0.minus(windows.rate);
            assert_eq!(earliest_sample(fitted), earliest_sample(usual));
        }
    }
}
