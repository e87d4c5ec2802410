//! Whether errors are clearly and lastingly more frequent than they were, and later whether they still are.

use std::ops::Range;

use jiff::Timestamp;

use super::{
    baseline::Baseline,
    counts::{FEWEST_LINES, has_times_the_odds, is_clearly_worse},
    excerpt::PARTS,
    sample::Sample,
};
use crate::api::{LogCounts, LogFinding, NewErrors, Text};

/// How much of the soak has been seen. The less it is, the more evenly the errors must be spread over it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watched {
    Partly,
    Wholly,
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
    let has_risen = is_clearly_worse(after, before)
        && !baseline.explains(after, &patterns)
        && is_widespread(sample, before, watched);
    if has_risen && shows_more(after, before) {
        NotWorse(LogFinding::OtherFormat)
    } else if has_risen {
        Comparison::Worse(Rise {
            before: before.rounded(),
            after: after.rounded(),
            span,
            lines: sample.quotes(&baseline.usual),
        })
    } else if before.lines < FEWEST_LINES {
        NotWorse(LogFinding::NothingToCompare)
    } else {
        NotWorse(LogFinding::NoNewErrors)
    }
}

/// Whether the log now has levels or an access log where it had none, so that the same errors could not be seen before.
fn shows_more(after: LogCounts, before: LogCounts) -> bool {
    let plain = |counts: LogCounts| f64::from(counts.plain) / f64::from(counts.lines.max(1));
    let has_gained_levels = plain(before) >= after.share() / 2.0
        && plain(after) < plain(before) / 4.0
        && after.lines.saturating_sub(after.errors) >= FEWEST_LINES;
    let has_gained_requests = before.requests == 0 && after.requests >= FEWEST_LINES;
    before.lines >= FEWEST_LINES && (has_gained_levels || has_gained_requests)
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
