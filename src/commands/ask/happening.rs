//! What people ask to have come of a change. It is wider than a record's result: a failure may also be rolled back.

use schemars::JsonSchema;
use serde::Serialize;

use super::Memory;
use crate::{
    api::{OutcomeResult, Record, Trigger, Verdict},
    commands::incident::is_failing_now,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub enum Happening {
    Applied,
    Pending,
    Succeeded,
    Failed,
    FailingNow,
    WentWrong,
    RolledBack,
    Held,
    Overridden,
    Warned,
    Concern,
    Explained,
}

impl Happening {
    pub fn is_true_of(self, record: &Record, memory: &Memory<'_>) -> bool {
        let (spec, result) = (&record.spec, record.result());
        let is_stopped = || memory.stopped.iter().any(|known| known.id() == record.id());
        match self {
            Self::Applied => {
                let is_no_change =
                    matches!(record.trigger(), Some(Trigger::Found | Trigger::Restarted));
                result.was_applied() && !is_no_change
            }
            Self::Pending => result == OutcomeResult::Pending && !is_stopped(),
            Self::Succeeded => result == OutcomeResult::Succeeded,
            Self::Failed => result == OutcomeResult::Failed,
            Self::FailingNow => {
                let is_in_trouble = is_failing_now(memory.history, record, memory.now)
                    || (record.has_open_concern() && !record.is_set_aside());
                is_in_trouble && !is_stopped()
            }
            Self::WentWrong => record.went_badly() || !spec.concerns.is_empty(),
            Self::RolledBack => {
                result == OutcomeResult::RolledBack || spec.outcome.undone_at.is_some()
            }
            Self::Held => result == OutcomeResult::Held,
            Self::Overridden => record.is_overridden(),
            Self::Warned => {
                let verdict = spec.assessment.as_ref().map(|said| said.verdict);
                result.was_applied() && verdict.is_some_and(Verdict::is_risky)
            }
            Self::Concern => !spec.concerns.is_empty(),
            Self::Explained => spec.lesson.is_some() || spec.root_cause.is_some(),
        }
    }

    pub fn is_trouble(self) -> bool {
        matches!(self, Self::Failed | Self::FailingNow | Self::WentWrong)
    }

    /// What is meant by "not" before it, where that is one thing.
    pub fn opposite(self) -> Option<Self> {
        match self {
            Self::Succeeded => Some(Self::WentWrong),
            Self::Failed | Self::WentWrong => Some(Self::Succeeded),
            Self::Held => Some(Self::Applied),
            _ => None,
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::Pending => "rolling out",
            Self::Succeeded => "ran well",
            Self::Failed => "failed",
            Self::FailingNow => "failing now",
            Self::WentWrong => "went wrong",
            Self::RolledBack => "rolled back",
            Self::Held => "held",
            Self::Overridden => "overridden",
            Self::Warned => "warned of",
            Self::Concern => "raised a concern",
            Self::Explained => "has a cause or a lesson",
        }
    }
}
