//! Decides what is written down about a workload, and when.
//!
//! Each change to a workload gets one record. The recorder begins it, concludes it from what the pods do, and revises
//! it when a later change or an alert says more. What a failure blames is not decided here.
//!
//! ```text
//!                          soak passes                 half of the pods crash, or an alert fires
//! a change --> Pending -----------------> Succeeded ---------------------+
//!                 |                                                      v
//!                 +-- pods fail, or a canary's analysis does ---------> Failed --> perhaps an automatic rollback
//!                 +-- undone with no symptom --> RolledBack
//!                 +-- replaced or deleted -----> Superseded
//! a denial --> Held
//! a dependent fails, or the log has new errors --> a concern on the change --its undo alone ends the harm--> Failed
//! ```
//!
//! All of it happens in [`Recorder::step`], which changes nothing itself:
//!
//! ```text
//! Input + the workload's Memory + its records --step--> Output: writes, a new Memory, when to look again
//! ```
//!
//! The caller sends the writes in order and, if all of them arrive, keeps the new memory. If they do not, or the memory
//! is lost with its leader, the next step works the rest out from the records. Start reading at [`reconcile()`], which
//! is that caller for a live workload, and then at `track.rs`.

mod alert;
mod begin;
mod catch_up;
mod causes;
mod circumstances;
mod concerns;
mod denial;
mod edits;
mod failed_undo;
mod flagger;
mod harm;
mod jobs;
mod live;
mod logs;
mod memory;
mod metrics;
mod new_errors;
mod note;
pub mod notices;
mod object;
mod observation;
mod outage;
mod pods;
mod reconcile;
mod remedies;
pub mod replay;
mod replayed;
mod rollback;
mod stand_in;
mod track;
mod trial;
mod usage;
mod usual;

use std::sync::Arc;

pub use alert::Alert;
pub use denial::DENIAL_PRECISION;
pub use edits::{Edits, MOST_EDITS_AN_HOUR};
use jiff::Timestamp;
pub use live::{Live, Refusal, Revision, Sample};
pub use logs::LogSource;
pub use memory::{Memory, Recorder};
pub use metrics::Question;
pub use new_errors::{LogAnswer, LogRequest};
pub use note::{Author, Note, held_name, held_record};
pub use reconcile::{Driver, reconcile};
pub use rollback::Undo;
pub use stand_in::StandIn;
pub use track::REPLACEMENT_TIME;

use crate::{
    api::{Change, Outcome, OutcomeResult, Record, Rollout, Target, Text, Usage},
    blame::net::is_back_where_it_ran,
    change::Transition,
    history::{Context, Draft, KnownBy, Mode, World, Write},
    model::Field,
    outcome::Evidence,
    rollback::RollbackPlan,
};

/// What has been learnt about a workload.
#[derive(Debug)]
pub enum Input<'a> {
    /// The workload and its pods, as the leader's watches show them.
    Live(Live<'a>),
    /// The workload is gone. The time is given if that was within [`REPLACEMENT_TIME`].
    Deleted(Option<Timestamp>),
    /// The target is no workload. These are its recent edits, if its kind is among the chart's `objects`.
    Object(&'a Edits),
    Alert(&'a Alert),
    /// The lines that [`Output::logs`] asked for.
    Logs(&'a LogSource, &'a [Text]),
    /// The plan that [`Output::undo`] asked for, and the namespace's mode.
    Planned(&'a Undo, &'a RollbackPlan, Mode),
    /// The rollback of the named failure has been sent, or the API server refused it for this reason.
    RolledBack(&'a Text, Option<&'a str>),
    /// What only the replica that answered a review knows.
    Note(&'a Note),
    /// A change in a replayed history, with its outcome and what each container needed, if the history states them.
    Replayed(&'a Transition, Option<Outcome>, Option<&'a Usage>),
    /// Time has passed in a replayed history.
    TimePassed,
}

/// What the caller of a step is to do.
#[derive(Debug, Default)]
pub struct Output {
    pub writes: Vec<Write>,
    /// Pass this to [`Recorder::keep`] once the writes have arrived.
    pub memory: Memory,
    /// When time alone could next change something.
    pub look_again: Option<Timestamp>,
    /// Nothing could be decided yet. Take the step again once this is there.
    pub waits_for: Option<Wanted>,
    /// Once the writes have arrived, fetch these logs, and answer with [`Input::Logs`].
    pub logs: Option<LogSource>,
    /// Once the memory is kept, read these logs, and answer in [`Live::logged`].
    pub log_request: Option<LogRequest>,
    /// Once the writes have arrived, plan this rollback, and answer with [`Input::Planned`].
    pub undo: Option<Undo>,
    /// Put this to Prometheus, and answer in [`Live::measured`].
    pub question: Option<Question>,
    /// Once the writes have arrived, carry the plan out, and answer with [`Input::RolledBack`].
    pub starts_rollback: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// [`Live::earlier`].
    OldRevisions,
    /// The record that a note is about.
    Record,
}

/// A step while it is being taken. Each file of this module adds the methods for one job.
struct Recording<'a> {
    recorder: &'a Recorder,
    world: &'a World,
    target: &'a Target,
    now: Timestamp,
    /// The workload's records, with this step's edits.
    draft: Draft,
    memory: Memory,
    output: Output,
}

impl Recorder {
    pub fn step(&self, world: &World, target: &Target, input: Input<'_>, now: Timestamp) -> Output {
        let mut recording = Recording {
            recorder: self,
            world,
            target,
            now,
            draft: Draft::of(&world.history, target),
            memory: self.memory(target).cloned().unwrap_or_default(),
            output: Output::default(),
        };
        match input {
            Input::Live(live) => {
                recording.look_at(&live);
                recording.weigh_concerns();
            }
            Input::Deleted(since) => {
                recording.deleted(since);
                recording.weigh_concerns();
            }
            Input::Object(edits) => {
                if target.kind.is_other_object() {
                    recording.look_at_object(edits);
                }
                recording.weigh_concerns();
            }
            Input::Alert(alert) => recording.alert(alert),
            Input::Logs(source, lines) => recording.keep_logs(source, lines),
            Input::Planned(undo, plan, mode) => recording.start_rollback(undo, plan, mode),
            Input::RolledBack(failure, refusal) => recording.end_rollback(failure, refusal),
            Input::Note(note) => recording.note(note),
            Input::Replayed(transition, outcome, usage) => {
                recording.replayed(transition, outcome, usage);
            }
            Input::TimePassed => recording.conclude_unstated(),
        }
        Output {
            writes: recording.draft.into_writes(),
            memory: recording.memory,
            ..recording.output
        }
    }
}

impl<'a> Recording<'a> {
    /// The record of the workload's latest rollout, with this step's edits so far.
    fn latest(&self) -> Option<Arc<Record>> {
        self.draft.latest().cloned()
    }

    /// The latest record, if it has this result.
    fn latest_with(&self, result: OutcomeResult) -> Option<Arc<Record>> {
        self.latest().filter(|latest| latest.result() == result)
    }

    /// The failure that this record's change is an attempt to mend.
    fn mended_by(&self, attempt: &Record) -> Option<&Arc<Record>> {
        self.draft.get(attempt.rollout()?.mends.as_ref()?.text())
    }

    /// Gives the record the outcome that the evidence calls for, and returns when time alone could call for another.
    fn conclude(&mut self, record: &Record, evidence: Evidence<'_>) -> Option<Timestamp> {
        self.draft.conclude(&record.name, evidence, self.now)
    }

    fn update_rollout(&mut self, record: &Record, edit: impl FnOnce(&mut Rollout)) {
        self.draft.update(&record.name, |spec| {
            if let Some(rollout) = &mut spec.rollout {
                edit(rollout);
            }
        });
    }

    /// Brings the earlier records into line with the latest.
    fn settle(&mut self) {
        let context = self.context(self.now, &|_| KnownBy::Pods { ran: false });
        self.draft.settle(context);
    }

    fn context<'b>(&self, now: Timestamp, known_by: &'b dyn Fn(&Record) -> KnownBy) -> Context<'b>
    where
        'a: 'b,
    {
        Context {
            now,
            rollback_window: self.recorder.timing.rollback_window,
            scopes: self.world.history.scopes(),
            failing_with: None,
            was_well: false,
            known_by,
        }
    }

    /// Asks for another step by this time, if there is one. The earliest request wins.
    fn look_again(&mut self, at: impl Into<Option<Timestamp>>) {
        if let Some(at) = at.into() {
            let earliest = self.output.look_again.map_or(at, |asked| asked.min(at));
            self.output.look_again = Some(earliest);
        }
    }
}

/// Whether the record is of the state that its workload is in, as far as is known.
fn is_in_effect(record: &Record) -> bool {
    !matches!(
        record.result(),
        OutcomeResult::Superseded | OutcomeResult::RolledBack
    )
}

/// The record's changes to mounted files, which can reach a pod that is already running.
fn file_changes(record: &Record) -> impl Iterator<Item = &Change> {
    let changes = record.spec.changes.iter();
    changes.filter(|change| change.setting.field() == Field::File)
}

/// Whether the change undoes the one before it, or several changes that had not yet run well.
fn goes_back(record: &Record) -> bool {
    record.is_undo() || is_back_where_it_ran(record)
}

#[cfg(test)]
pub mod tests;
