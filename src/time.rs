//! Arithmetic on times that cannot panic.
//!
//! jiff's `+` and `-` panic outside the years -9999 to 9999, and a record may hold any date within them.

use jiff::{SignedDuration, Timestamp};

/// Moves a time, and stops at the first or the last that there is.
pub trait Saturating {
    fn plus(self, duration: SignedDuration) -> Self;
    fn minus(self, duration: SignedDuration) -> Self;
}

impl Saturating for Timestamp {
    fn plus(self, duration: SignedDuration) -> Self {
        self.checked_add(duration)
            .unwrap_or(if duration.is_negative() {
                Self::MIN
            } else {
                Self::MAX
            })
    }

    fn minus(self, duration: SignedDuration) -> Self {
        self.checked_sub(duration)
            .unwrap_or(if duration.is_negative() {
                Self::MAX
            } else {
                Self::MIN
            })
    }
}

/// One of so many equal parts.
pub fn part_of(whole: SignedDuration, parts: u8) -> SignedDuration {
    whole.checked_div(parts.into()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_stops_at_the_ends_of_the_calendar() {
        let (on, back) = (
            SignedDuration::from_hours(1),
            SignedDuration::from_hours(-1),
        );
        assert_eq!(
            [Timestamp::MAX.plus(on), Timestamp::MAX.minus(back)],
            [Timestamp::MAX; 2]
        );
        assert_eq!(
            [Timestamp::MIN.minus(on), Timestamp::MIN.plus(back)],
            [Timestamp::MIN; 2]
        );
        assert_eq!(
            Timestamp::UNIX_EPOCH.plus(SignedDuration::MAX),
            Timestamp::MAX
        );
        assert_eq!(
            Timestamp::UNIX_EPOCH.minus(SignedDuration::MIN),
            Timestamp::MAX
        );
        assert_eq!(Timestamp::UNIX_EPOCH.plus(on).as_second(), 3_600);
        assert_eq!(Timestamp::UNIX_EPOCH.minus(on).as_second(), -3_600);
    }
}
