//! The date by which a record is ordered.
//!
//! A new record is dated after the one before it, and pods that failed before a change are not held against it. So one
//! record from the future would date all later ones wrongly, and hide every failure until that day came.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{ExperienceSpec, Source},
    time::Saturating,
};

/// How far a replica's clock may be ahead of the API server's.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(1);

/// A change is observed before its record is stored, so a later date is wrong, and `stored_at` stands in for it. Every
/// reader finds the same date in this way, and nothing has to be written.
pub fn correct_date(spec: &mut ExperienceSpec, stored_at: Timestamp) {
    if spec.source == Source::Observed && spec.changed_at > stored_at.plus(CLOCK_SKEW) {
        spec.changed_at = stored_at;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_observed_change_from_well_after_its_record_was_stored_is_dated_anew() {
        let stored_at = "2026-01-05T12:00:00Z";
        for (source, written, read) in [
            (Source::Observed, "2026-01-06T12:00:00Z", stored_at),
            (Source::Observed, "9999-12-30T21:59:59Z", stored_at),
            (
                Source::Observed,
                "2026-01-05T12:00:40Z",
                "2026-01-05T12:00:40Z",
            ),
            (
                Source::Observed,
                "2025-03-01T00:00:00Z",
                "2025-03-01T00:00:00Z",
            ),
            // A person may use an old record for a later incident.
            (
                Source::Manual,
                "2026-01-06T12:00:00Z",
                "2026-01-06T12:00:00Z",
            ),
        ] {
            let mut spec = ExperienceSpec {
                source,
                changed_at: written.parse().unwrap(),
                ..ExperienceSpec::default()
            };
            correct_date(&mut spec, stored_at.parse().unwrap());
            assert_eq!(spec.changed_at.to_string(), read);
        }
    }
}
