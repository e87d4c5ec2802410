//! When a change's log is read.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use crate::time::{Saturating, part_of};

const READS_IN_SOAK: u8 = 5;
/// A soak begins again when its pods are replaced, and gets only so many more reads for that.
const MOST_READS_IN_SOAK: u8 = 7;
const MOST_FOLLOW_UPS: u8 = 6;
/// However short the soak, nothing less can show that errors last.
const SHORTEST_WATCH: SignedDuration = SignedDuration::from_secs(30);
const LONGEST_WARM_UP: SignedDuration = SignedDuration::from_mins(1);
const HEAD_START: SignedDuration = SignedDuration::from_secs(5);
/// However long the soak, errors that have gone on for this long are lasting.
const LASTING: SignedDuration = SignedDuration::from_mins(2);

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// How long a change's log is watched for.
    pub length: SignedDuration,
}

/// How far one stage of a watch has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// How many reads have been answered.
    pub reads: u8,
    pub last_asked: Option<Timestamp>,
}

impl Schedule {
    pub fn of(soak: SignedDuration) -> Self {
        let length = soak.max(SHORTEST_WATCH);
        Self { length }
    }

    /// What a pod logs this soon after it is ready is left out.
    pub fn warm_up(self) -> SignedDuration {
        part_of(self.length, 5).min(LONGEST_WARM_UP)
    }

    /// How much must have been read before any of it is judged.
    pub fn least_to_judge(self) -> SignedDuration {
        part_of(self.length, 3).min(LASTING)
    }

    /// The time that is read of a soak that `began` then.
    pub fn soak(self, began: Timestamp) -> Range<Timestamp> {
        began.plus(self.warm_up())..began.plus(self.length).minus(HEAD_START)
    }

    /// How much of the log a read after the soak takes.
    pub fn follow_up(self) -> SignedDuration {
        part_of(self.length, 2)
    }
}

impl Progress {
    pub fn next_in(self, soak: &Range<Timestamp>) -> Timestamp {
        let step = part_of(soak.end.duration_since(soak.start), READS_IN_SOAK);
        let last = soak.start.max(self.last_asked.unwrap_or(soak.start));
        let next = last.plus(step);
        let is_near_end = last < soak.end && next.plus(part_of(step, 2)) > soak.end;
        if is_near_end { soak.end } else { next }
    }

    /// One read of a busy log shows only a moment, so even a watch that began late has two.
    pub fn would_end(self, soak: &Range<Timestamp>, now: Timestamp) -> bool {
        (self.reads > 0 && now >= soak.end) || self.reads + 1 >= MOST_READS_IN_SOAK
    }

    /// Each pause is twice as long as the one before, and a new leader begins with none.
    pub fn next_follow_up(self, schedule: Schedule) -> Option<Timestamp> {
        if self.reads >= MOST_FOLLOW_UPS {
            return None;
        }
        let pause = schedule.follow_up().saturating_mul(1 << self.reads);
        Some(self.last_asked.map_or(Timestamp::MIN, |at| at.plus(pause)))
    }
}
