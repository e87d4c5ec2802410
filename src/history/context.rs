//! What is known of a rollout beyond its settings.

use jiff::{SignedDuration, Timestamp};

use super::Scopes;
use crate::api::{OutcomeResult, Record, Symptom};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub now: Timestamp,
    pub rollback_window: SignedDuration,
    pub scopes: &'a Scopes,
    /// How the pods were failing before the change, though no record says so.
    pub failing_with: Option<Symptom>,
    /// The pods had been healthy for a while when the change was made, whatever their record says.
    pub was_well: bool,
    pub known_by: &'a dyn Fn(&Record) -> KnownBy,
}

/// How an earlier record's outcome is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownBy {
    /// Its pods are watched, and may have been healthy already, if not for the whole soak.
    Pods { ran: bool },
    /// It was stated, and no undo revises it.
    Statement,
    /// As in git, it is taken to run until a later change undoes or overwrites it.
    LaterChanges,
}

impl Context<'_> {
    /// Whether the record has no outcome yet, though its change has been running.
    pub(super) fn is_running(self, record: &Record) -> bool {
        record.result() == OutcomeResult::Pending
            && matches!(
                (self.known_by)(record),
                KnownBy::Pods { ran: true } | KnownBy::LaterChanges
            )
    }

    /// Whether taking the record's change back would still count as rolling it back.
    pub(super) fn is_recent(self, record: &Record) -> bool {
        self.now.duration_since(record.spec.changed_at) <= self.rollback_window
    }
}
