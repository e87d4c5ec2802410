//! Whether one count of errors is clearly above another.

use crate::api::LogCounts;

/// With fewer lines, a log has no share of errors to speak of.
pub const FEWEST_LINES: u32 = 10;
/// A rise that stays below this share of the log is not worth a warning.
pub const LEAST_SHARE: f64 = 0.01;
/// The likelihood ratio statistic that chance reaches about once in a thousand times.
const BEYOND_CHANCE: f64 = 9.5;

/// More traffic raises only the rate of errors, and a terser log only their share. Both must have risen.
pub fn is_clearly_worse(after: LogCounts, before: LogCounts) -> bool {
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

pub fn differ(one: LogCounts, other: LogCounts) -> bool {
    is_clearly_worse(one, other) || is_clearly_worse(other, one)
}

/// Odds can treble however large the share already is.
pub fn has_times_the_odds(after: LogCounts, before: LogCounts, times: f64) -> bool {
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
