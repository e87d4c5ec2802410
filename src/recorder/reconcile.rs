//! One look at a live workload, from the recorder's first step to the last thing that it asks for.
//!
//! The order of the steps is decided here, and nothing else is: every read and write goes through a [`Driver`]. The
//! controller's driver talks to the API server, and the simulation's to a model of a cluster.

use std::{ops::DerefMut, sync::Arc};

use jiff::Timestamp;

use super::{
    Input, Live, LogRequest, LogSource, Output, Question, Recorder, Undo, Wanted,
    concerns::suspected_in,
};
use crate::{
    api::{Record, Target, Text},
    change::Snapshot,
    history::Write,
};

/// What a look at one workload needs from outside the recorder.
pub trait Driver {
    /// An error ends the look. The next look works out what is left to do from the records.
    type Error;

    fn recorder(&mut self) -> impl DerefMut<Target = Recorder>;

    /// Calls [`Recorder::step`] with the present records and time.
    fn step(&mut self, input: Input<'_>) -> Output;

    /// The workload's latest rollout, as it is stored.
    fn latest_record(&self) -> Option<Arc<Record>>;

    /// Fetches [`Live::earlier`].
    async fn old_revisions(&mut self) -> Result<Vec<(u32, Snapshot)>, Self::Error>;

    /// The answer comes to a later look, as [`Live::measured`].
    fn ask_prometheus(&mut self, question: Question);

    /// The answer comes to a later look, as [`Live::logged`].
    fn sample_logs(&mut self, request: LogRequest);

    /// Sends the writes in order.
    async fn commit(&mut self, writes: &[Write]) -> Result<(), Self::Error>;

    /// The samples, the measurement and the logs have been used, and need not be shown again.
    fn acknowledge(&mut self);

    /// Asks for a look at another workload.
    fn enqueue(&mut self, other: Target);

    async fn read_logs(&mut self, source: &LogSource) -> Box<[Text]>;

    async fn roll_back(&mut self, undo: &Undo) -> Result<(), Self::Error>;

    /// Finishes what a rollback that was cut off has left behind.
    async fn tidy_rollback(&mut self) -> Result<(), Self::Error>;

    /// Copies the ConfigMaps of a good state, for a later rollback. `is_new` says that it has only just become good.
    async fn keep_copies(&mut self, good: &Record, is_new: bool);
}

/// Records what `live` shows, and returns when time alone could next change something.
pub async fn reconcile<D: Driver>(
    driver: &mut D,
    live: Live<'_>,
) -> Result<Option<Timestamp>, D::Error> {
    let workload = &live.snapshot.workload;
    let target = workload.target();

    // A workload that borrows its template has no records. Its pods and its status are news of the one that lends it.
    if workload.borrowed().is_some() {
        let output = driver.step(Input::Deleted(None));
        driver.commit(&output.writes).await?;
        let to_wake = driver.recorder().keep(&target, output.memory);
        for other in to_wake.into_iter().chain(workload.lender()) {
            driver.enqueue(other);
        }
        return Ok(None);
    }

    let output = step_live(driver, live).await?;
    if let Some(question) = output.question {
        driver.ask_prometheus(question);
    }
    driver.commit(&output.writes).await?;

    // Only now is the new memory kept. Had a write failed, the next look would work it out again from the old one.
    let mut to_wake = driver.recorder().keep(&target, output.memory);
    // The pods of Flagger's primary are news of its target too.
    to_wake.extend(workload.flagger_target());
    to_wake.extend(suspected_in(&output.writes));
    for other in to_wake {
        driver.enqueue(other);
    }
    driver.acknowledge();
    if let Some(request) = output.log_request {
        driver.sample_logs(request);
    }

    if let Some(source) = &output.logs {
        record_logs(driver, &target, source).await?;
    }
    let may_roll_back = driver.recorder().may_roll_back;
    if let Some(undo) = &output.undo {
        driver.roll_back(undo).await?;
    } else if may_roll_back {
        driver.tidy_rollback().await?;
        copy_good_state(driver, &live, &output.writes).await;
    }
    Ok(output.look_again)
}

/// Old revisions cost a request each, so they are fetched only when the recorder cannot do without them.
async fn step_live<D: Driver>(driver: &mut D, live: Live<'_>) -> Result<Output, D::Error> {
    let output = driver.step(Input::Live(live));
    if output.waits_for != Some(Wanted::OldRevisions) {
        return Ok(output);
    }
    let earlier = driver.old_revisions().await?;
    Ok(driver.step(Input::Live(Live {
        earlier: Some(&earlier),
        ..live
    })))
}

async fn record_logs<D: Driver>(
    driver: &mut D,
    target: &Target,
    source: &LogSource,
) -> Result<(), D::Error> {
    let lines = driver.read_logs(source).await;
    let writes = driver.step(Input::Logs(source, &lines)).writes;
    let written = driver.commit(&writes).await;
    if written.is_err() {
        driver.recorder().ask_for_logs_again(target);
    }
    for other in suspected_in(&writes) {
        driver.enqueue(other);
    }
    written
}

async fn copy_good_state(driver: &mut impl Driver, live: &Live<'_>, writes: &[Write]) {
    let Some(latest) = driver.latest_record() else {
        return;
    };
    let is_live = latest
        .rollout()
        .is_some_and(|rollout| live.transition.after.is(&rollout.after));
    if latest.ran_well() && is_live {
        let is_new = writes.iter().any(makes_good);
        driver.keep_copies(&latest, is_new).await;
    }
}

fn makes_good(write: &Write) -> bool {
    write.new.ran_well() && write.old.as_ref().is_none_or(|old| !old.ran_well())
}
