//! Whether errors are clearly and lastingly more frequent than they were, and later whether they still are.

use std::ops::Range;

use jiff::Timestamp;

use super::{excerpt::PARTS, sample::Sample};
use crate::api::{ContainerLog, LogCounts, LogFinding, LogPattern, NewErrors, Text};

/// With fewer lines, a log has no share of errors to speak of.
const FEWEST_LINES: u32 = 10;
/// A rise that stays below this share of the log is not worth a warning.
const LEAST_SHARE: f64 = 0.01;
/// The likelihood ratio statistic that chance reaches about once in a thousand times.
const BEYOND_CHANCE: f64 = 9.5;

/// How much of the soak has been seen. The less it is, the more evenly the errors must be spread over it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watched {
    Partly,
    Wholly,
}

/// What a container logged before the change.
#[derive(Debug)]
pub struct Baseline(ContainerLog);

impl Baseline {
    /// `stored` is from the last good state's soak, which may be long past. `recent` is from just before the change.
    pub fn of(stored: Option<&ContainerLog>, recent: &Sample<'_>) -> Option<Self> {
        let Some(mut usual) = recent.usual() else {
            return stored.cloned().map(Self);
        };
        // Errors that had just begun are not the doing of a change, which may well be meant to end them.
        let [.., latest] = recent.parts();
        if is_clearly_worse(latest, usual.counts) {
            usual.counts = latest;
        } else if let Some(stored) = stored
            && (usual.counts.lines < FEWEST_LINES || !differ(stored.counts, usual.counts))
        {
            usual.counts = [usual.counts, stored.counts].into_iter().sum();
            usual.patterns = [&*usual.patterns, &stored.patterns].concat().into();
        }
        Some(Self(usual))
    }

    /// The patterns of its errors.
    pub fn known(&self) -> impl Iterator<Item = u16> {
        let errors = self.0.patterns.iter().filter(|pattern| !pattern.warning);
        errors.map(|pattern| pattern.digest)
    }

    fn knows_most_of(&self, now: &[LogPattern]) -> bool {
        let (mut old, mut new) = (0, 0);
        for pattern in now.iter().filter(|pattern| !pattern.warning) {
            if self.known().any(|known| known == pattern.digest) {
                old += pattern.count;
            } else {
                new += pattern.count;
            }
        }
        old > new
    }

    /// Its counts, with those of its warnings that are now all logged as errors.
    fn counts_beside(&self, now: &[LogPattern]) -> LogCounts {
        let has = |digest, warning| {
            now.iter()
                .any(|pattern| (pattern.digest, pattern.warning) == (digest, warning))
        };
        let mut counts = self.0.counts;
        for then in &self.0.patterns {
            if then.warning && has(then.digest, false) && !has(then.digest, true) {
                counts.errors = counts.errors.saturating_add(then.count).min(counts.lines);
            }
        }
        counts
    }
}

#[derive(Debug, PartialEq)]
pub enum Comparison {
    Worse(Rise),
    NotWorse(LogFinding),
}

#[derive(Debug, PartialEq)]
pub struct Rise {
    pub before: LogCounts,
    pub after: LogCounts,
    /// The time that was read.
    pub span: Range<Timestamp>,
    /// The commonest new errors.
    pub lines: Box<[Text]>,
}

pub fn compare(baseline: Option<&Baseline>, sample: &Sample<'_>, watched: Watched) -> Comparison {
    use Comparison::NotWorse;
    if sample.was_too_busy {
        return NotWorse(LogFinding::TooBusy);
    }
    let Some(span) = sample.span() else {
        return NotWorse(LogFinding::Unread);
    };
    if sample.total().lines < FEWEST_LINES {
        return NotWorse(LogFinding::Silent);
    }
    let Some(baseline) = baseline else {
        return NotWorse(LogFinding::NothingToCompare);
    };
    let patterns = sample.patterns();
    let (before, after) = (baseline.counts_beside(&patterns), sample.steady());
    if is_mostly_plain(before) == Some(true) && is_mostly_plain(after) == Some(false) {
        return NotWorse(LogFinding::OtherFormat);
    }
    let is_explained = baseline.knows_most_of(&patterns) && may_be_only_terser(after, before);
    if is_clearly_worse(after, before) && !is_explained && is_widespread(sample, before, watched) {
        Comparison::Worse(Rise {
            before: before.rounded(),
            after: after.rounded(),
            span,
            lines: sample.quotes(&baseline.0),
        })
    } else if before.lines < FEWEST_LINES {
        NotWorse(LogFinding::NothingToCompare)
    } else {
        NotWorse(LogFinding::NoNewErrors)
    }
}

/// Errors cannot be seen in a log with no levels, so they would seem to be new once it has some.
fn is_mostly_plain(counts: LogCounts) -> Option<bool> {
    let others = counts.lines.saturating_sub(counts.errors);
    (others >= FEWEST_LINES).then_some(counts.plain > others / 4 * 3)
}

/// More traffic raises only the rate of errors, and a terser log only their share. Both must have risen.
fn is_clearly_worse(after: LogCounts, before: LogCounts) -> bool {
    let errors = [after.errors, before.errors].map(f64::from);
    let seconds = [after.seconds, before.seconds].map(f64::from);
    let rate_has_risen = after.errors_a_minute() >= 2.0 * before.errors_a_minute()
        && is_beyond_chance(errors, seconds);
    let share_has_risen = if before.lines < FEWEST_LINES && before.errors == 0 {
        after.share() >= 0.5
    } else {
        has_times_the_odds(after, before, 3.0)
            && is_beyond_chance(errors, [after.lines, before.lines].map(f64::from))
    };
    rate_has_risen && share_has_risen && after.share() >= LEAST_SHARE
}

/// A terser log at a busier hour has both a larger share of the usual errors and more of them.
fn may_be_only_terser(after: LogCounts, before: LogCounts) -> bool {
    const BUSIEST_HOUR: f64 = 6.0;
    let routine = |counts: LogCounts| counts.lines_a_minute() - counts.errors_a_minute();
    routine(after) < routine(before) * 0.7
        && after.errors_a_minute() < BUSIEST_HOUR * before.errors_a_minute()
}

fn differ(one: LogCounts, other: LogCounts) -> bool {
    is_clearly_worse(one, other) || is_clearly_worse(other, one)
}

/// Odds can treble however large the share already is.
fn has_times_the_odds(after: LogCounts, before: LogCounts, times: f64) -> bool {
    let (after, before) = (after.share(), before.share());
    after > before && after * (1.0 - before) >= times * before * (1.0 - after)
}

/// Whether two counts are unlikely to come from one rate, given the lines or the time in which each was counted.
fn is_beyond_chance(counts: [f64; 2], exposures: [f64; 2]) -> bool {
    let rate = counts.iter().sum::<f64>() / exposures.iter().sum::<f64>();
    let surprise = |(count, exposure): (f64, f64)| count * (count / (rate * exposure)).ln();
    let seen = counts.into_iter().zip(exposures);
    let statistic: f64 = seen.filter(|(count, _)| *count > 0.0).map(surprise).sum();
    2.0 * statistic >= BEYOND_CHANCE
}

/// Whether the rise is more than a burst, noise at start-up, later trouble, or that of one pod.
fn is_widespread(sample: &Sample<'_>, before: LogCounts, watched: Watched) -> bool {
    let whole = sample.steady();
    let has_rise = |counts: LogCounts| {
        counts.share() >= whole.share() / 5.0 && has_times_the_odds(counts, before, 1.5)
    };
    let mut parts = sample.parts();
    parts.sort_by_key(|part| part.errors);
    let calmest = match watched {
        Watched::Partly => PARTS / 3,
        Watched::Wholly => PARTS * 2 / 3,
    };
    let calm: LogCounts = parts.into_iter().take(calmest).sum();
    // A pod on standby, or a time with no traffic, speaks neither for the rise nor against it.
    let would_show_it = |counts: &LogCounts| f64::from(counts.lines) * whole.share() >= 8.0;
    let [first, second, last] = sample.thirds();
    let others = sample.by_pod().chain([first, second]);
    calm.errors >= 2
        && has_rise(calm)
        && has_rise(last)
        && others.filter(would_show_it).all(has_rise)
}

/// What has become of new errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Course {
    Lasts,
    /// They went on for a part of the time, and had stopped by its end.
    Faded,
    Ended,
    Unknown,
}

/// `later` is what the container has logged since they were last seen.
pub fn course(errors: &NewErrors, later: &Sample<'_>) -> Course {
    let NewErrors { before, after, .. } = *errors;
    let has_ended = |counts: LogCounts| {
        // Errors also stop when the traffic does.
        let usual = before.lines_a_minute().min(after.lines_a_minute());
        is_clearly_worse(after, counts)
            && !is_clearly_worse(counts, before)
            && counts.lines_a_minute() >= usual / 4.0
    };
    let (whole, [.., last]) = (later.total(), later.thirds());
    if has_ended(whole) {
        Course::Ended
    } else if has_ended(last) {
        Course::Faded
    } else if is_clearly_worse(whole, before) {
        Course::Lasts
    } else {
        Course::Unknown
    }
}
