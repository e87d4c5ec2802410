//! What a record keeps of its healthy pods' logs: counts and digests, and no text.

use std::iter::Sum;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Text, is_false};

/// What the change's pods logged during its soak. The next change's log is compared with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogSummary {
    /// NoNewErrors or NewErrors, if it could be compared. Any other value says why the log is no evidence.
    #[expect(
        clippy::doc_markdown,
        reason = "kubectl explain shows this as plain text"
    )]
    pub finding: LogFinding,
    /// The containers that were read.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(length(max = 10))]
    pub containers: Box<[ContainerLog]>,
}

/// From the least telling to the most.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum LogFinding {
    Unread,
    Silent,
    NothingToCompare,
    OtherFormat,
    NoNewErrors,
    TooBusy,
    DependencyFailing,
    NewErrors,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl LogFinding {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Unread => "Its log could not be read, so it is no evidence.",
            Self::Silent => "It logged next to nothing, so its log is no evidence.",
            Self::NothingToCompare => "There was no earlier log to compare its log with.",
            Self::OtherFormat => "Its log had a new format, so it is no evidence.",
            Self::NoNewErrors => "Its log had no lasting rise in errors.",
            Self::TooBusy => "It logged too much to sample, so its log is no evidence.",
            Self::DependencyFailing => {
                "Its log had more errors, but something that it depends on was failing."
            }
            Self::NewErrors => "Its log had more errors during its soak than before.",
            Self::Other => "This version does not know what its log showed.",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContainerLog {
    /// The container's name.
    pub container: Text,
    #[serde(flatten)]
    pub counts: LogCounts,
    /// The commonest errors and warnings.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(length(max = 50))]
    pub patterns: Box<[LogPattern]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogCounts {
    /// The lines that were read. A stack trace counts as one.
    pub lines: u32,
    /// The errors among them.
    pub errors: u32,
    /// Those with neither a level nor a status.
    pub plain: u32,
    /// The time in which they were written, added up over the pods.
    pub seconds: f32,
}

impl LogCounts {
    pub fn share(self) -> f64 {
        f64::from(self.errors) / f64::from(self.lines.max(1))
    }

    pub fn errors_a_minute(self) -> f64 {
        self.a_minute(self.errors)
    }

    pub fn lines_a_minute(self) -> f64 {
        self.a_minute(self.lines)
    }

    /// In whole seconds, as a record keeps them.
    pub fn rounded(self) -> Self {
        let seconds = self.seconds.round().max(1.0);
        Self { seconds, ..self }
    }

    fn a_minute(self, count: u32) -> f64 {
        60.0 * f64::from(count) / f64::from(self.seconds).max(0.001)
    }
}

impl Sum for LogCounts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, more| Self {
            lines: sum.lines.saturating_add(more.lines),
            errors: sum.errors.saturating_add(more.errors),
            plain: sum.plain.saturating_add(more.plain),
            seconds: sum.seconds + more.seconds,
        })
    }
}

/// Lines that differ only in their numbers, paths and addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LogPattern {
    /// Of their first words. It has 16 bits, which is too few to give a word away.
    pub digest: u16,
    /// How many there were.
    pub count: u32,
    /// They are warnings, and not errors.
    #[serde(default, skip_serializing_if = "is_false")]
    pub warning: bool,
}

/// Errors became clearly and lastingly more frequent in the log of the changed workload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewErrors {
    /// The container that logged them.
    pub container: Text,
    /// Its log in the last good state.
    pub before: LogCounts,
    /// Its log with the change.
    pub after: LogCounts,
    /// When they were last seen to go on.
    pub last_seen_at: Timestamp,
}

impl NewErrors {
    pub fn sentence(&self) -> String {
        let both = [self.before, self.after];
        let [rate_before, rate] = both.map(|counts| figure(counts.errors_a_minute()));
        let [share_before, share] = both.map(|counts| figure(100.0 * counts.share()));
        format!(
            "errors in its log rose from {rate_before} to {rate} a minute ({share_before}% to {share}% of its lines)"
        )
    }
}

fn figure(value: f64) -> String {
    let decimals = usize::from(value > 0.0 && value < 10.0);
    format!("{value:.decimals$}")
}
