//! Decides what to write down, and so who is to blame.
//!
//! ```text
//! a workload's Memory + what is Input now + History --step--> Writes, a new Memory, when to look again
//! ```
//!
//! A step changes nothing itself. Its caller sends the writes in order and, if all of them arrive, keeps the new
//! memory. If they do not, or the memory is lost with its leader, the next step works the rest out from the records.

mod alert;
mod catch_up;
mod denial;
mod jobs;
mod live;
mod logs;
mod memory;
mod metrics;
mod note;
pub mod notices;
mod observe;
mod reconcile;
pub mod replay;
mod replayed;
mod rollback;
mod usage;

use std::sync::Arc;

pub use alert::Alert;
pub use denial::DENIAL_PRECISION;
use jiff::Timestamp;
pub use live::{Live, REPLACEMENT_TIME, Refusal, Revision};
pub use logs::LogSource;
pub use memory::{Memory, Recorder};
pub use metrics::Question;
pub use note::{Author, Note, held_record};
pub use reconcile::{Driver, reconcile};
pub use rollback::Undo;
pub use usage::Sample;

use crate::{
    api::{Outcome, Record, Target, Text, Usage},
    change::{Snapshot, Transition},
    history::{Circumstances, Draft, KnownBy, Mode, World, Write},
    rollback::RollbackPlan,
};

#[derive(Debug)]
pub enum Input<'a> {
    /// The workload and its pods, as the leader's watches show them.
    Live(Live<'a>),
    /// The workload is gone, since then.
    Deleted(Option<Timestamp>),
    Alert(&'a Alert),
    /// The lines that a step asked for.
    Logs(&'a LogSource, &'a [Text]),
    /// The plan for the rollback that a step asked for, and the namespace's mode.
    Planned(&'a Undo, &'a RollbackPlan, Mode),
    /// The rollback of this failure has been sent, or was refused for this reason.
    RolledBack(&'a Text, Option<&'a str>),
    /// What only the replica that answered a review knows.
    Note(&'a Note),
    /// A change in a replayed history, with its outcome and what each container needed, if the history states them.
    Replayed(&'a Transition, Option<Outcome>, Option<&'a Usage>),
    /// Time has passed in a replayed history.
    TimePassed,
}

#[derive(Debug, Default)]
pub struct Output {
    pub writes: Vec<Write>,
    pub memory: Memory,
    /// When time alone could next change something.
    pub look_again: Option<Timestamp>,
    /// Nothing could be decided yet, and the step is to be taken again once this is there.
    pub waits_for: Option<Wanted>,
    /// Once the writes have arrived, these are to be fetched: [`Input::Logs`] and [`Input::Planned`].
    pub logs: Option<LogSource>,
    pub undo: Option<Undo>,
    /// This is to be put to Prometheus: [`Live::measured`].
    pub question: Option<Question>,
    /// Once the writes have arrived, the plan is to be carried out: [`Input::RolledBack`].
    pub starts_rollback: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// [`Live::earlier`].
    OldRevisions,
    /// The record that a note is about.
    Record,
}

/// A step while it is being taken.
struct Recording<'a> {
    recorder: &'a Recorder,
    world: &'a World,
    target: &'a Target,
    now: Timestamp,
    draft: Draft,
    step: Output,
}

impl Recorder {
    pub fn step(&self, world: &World, target: &Target, seen: Input<'_>, now: Timestamp) -> Output {
        let step = Output {
            memory: self.memory(target).cloned().unwrap_or_default(),
            ..Output::default()
        };
        let mut recording = Recording {
            recorder: self,
            world,
            target,
            now,
            draft: Draft::of(&world.history, target),
            step,
        };
        match seen {
            Input::Live(live) => recording.live(&live),
            Input::Deleted(since) => recording.deleted(since),
            Input::Alert(alert) => recording.alert(alert),
            Input::Logs(source, lines) => recording.keep_logs(source, lines),
            Input::Planned(undo, plan, mode) => recording.start_rollback(undo, plan, mode),
            Input::RolledBack(failure, refusal) => recording.end_rollback(failure, refusal),
            Input::Note(note) => recording.note(note),
            Input::Replayed(transition, outcome, usage) => {
                recording.told(transition, outcome);
                recording.told_usage(transition, usage);
            }
            Input::TimePassed => recording.outlast_window(),
        }
        Output {
            writes: recording.draft.into_writes(),
            ..recording.step
        }
    }
}

impl<'a> Recording<'a> {
    fn circumstances<'b>(
        &self,
        now: Timestamp,
        known_by: &'b dyn Fn(&Record) -> KnownBy,
    ) -> Circumstances<'b>
    where
        'a: 'b,
    {
        let (rollback_window, scopes) = (
            self.recorder.timing.rollback_window,
            self.world.history.scopes(),
        );
        Circumstances {
            now,
            rollback_window,
            scopes,
            failing_with: None,
            known_by,
        }
    }

    fn latest(&self) -> Option<Arc<Record>> {
        self.draft.latest().cloned()
    }

    fn look_again(&mut self, at: impl Into<Option<Timestamp>>) {
        self.step.look_again = self.step.look_again.into_iter().chain(at.into()).min();
    }
}

#[cfg(test)]
mod tests;
