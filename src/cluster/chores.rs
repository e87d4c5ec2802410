//! Runs a chore so that its panic, or its refused write, stalls that chore alone. Every loop of the operator works this way.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    chore::{Chore, Work},
    events,
    metrics::Metrics,
    permanence::Permanence,
    records::WriteError,
    stalls::{Setback, StallReport, Stalled, Stalls},
};
use crate::{
    panics::{
        Panicked, {self},
    },
    redact,
};

/// A connection that has gone silent must not hold up the chores behind this one.
const LONGEST_CHORE: Duration = Duration::from_secs(20);

pub struct Chores {
    stalls: Mutex<Stalls>,
    /// For the Event on an object that is set aside.
    client: kube::Client,
    metrics: Arc<Metrics>,
}

impl Chores {
    pub(super) fn new(client: kube::Client, metrics: Arc<Metrics>) -> Self {
        Self {
            stalls: Mutex::default(),
            client,
            metrics,
        }
    }

    /// Does a chore that may write, unless it has failed and its turn has not come.
    pub async fn attempt<T>(
        &self,
        chore: &Chore,
        work: impl Future<Output = Result<T, WriteError>>,
    ) -> Result<T, Stalled> {
        self.stalls.lock().ask(chore, Instant::now())?;
        let tried = Box::pin(async {
            inject_panic(chore);
            let in_time = tokio::time::timeout(LONGEST_CHORE, work).await;
            in_time
                .unwrap_or(Err(WriteError::TimedOut))
                .map_err(|error| setback_of(&error))
        });
        let caught = panics::catch_async(tried).await;
        self.conclude(chore, caught.map_err(Setback::Panic).flatten())
    }

    /// Does a chore that only computes, unless it has panicked on the same input.
    pub fn contain<T>(&self, chore: &Chore, work: impl FnOnce() -> T) -> Result<T, Stalled> {
        self.stalls.lock().ask(chore, Instant::now())?;
        let caught = panics::catch(|| {
            inject_panic(chore);
            work()
        });
        self.conclude(chore, caught.map_err(Setback::Panic))
    }

    /// For a panic that was caught before its object was known.
    pub(super) fn set_aside(&self, chore: &Chore, panicked: Panicked) {
        self.stall(chore, &Setback::Panic(panicked));
    }

    pub fn has_failed(&self, chore: &Chore) -> bool {
        self.stalls.lock().has_failed(chore)
    }

    pub(super) fn clear(&self, chore: &Chore) {
        self.stalls.lock().clear(chore);
    }

    pub(super) fn clear_reading(&self, kind: &str) {
        self.stalls.lock().clear_reading(kind);
    }

    fn conclude<T>(&self, chore: &Chore, result: Result<T, Setback>) -> Result<T, Stalled> {
        let value = result.map_err(|setback| self.stall(chore, &setback))?;
        self.clear(chore);
        Ok(value)
    }

    fn stall(&self, chore: &Chore, setback: &Setback) -> Stalled {
        let (stalled, is_news) = self
            .stalls
            .lock()
            .fail(chore, setback.clone(), Instant::now());
        if stalled.is_set_aside {
            self.metrics.panics.inc();
        }
        if is_news {
            self.announce(chore, setback);
        }
        stalled
    }

    fn announce(&self, chore: &Chore, setback: &Setback) {
        let (object, work) = (&chore.object, chore.work.phrase());
        match setback {
            Setback::Panic(panicked) => {
                tracing::error!(%object, reason = %panicked, "could not {work}, and set it aside until it changes");
                let message = format!(
                    "Precedent could not {work}, because of {panicked}. It will try again when this changes."
                );
                // The caller may hold a lock, so it cannot wait for the Event.
                tokio::spawn(events::set_aside(
                    self.client.clone(),
                    chore.clone(),
                    message,
                ));
            }
            Setback::Refusal(reason) | Setback::Passing(reason) => {
                tracing::warn!(%object, reason, "could not {work}, and will try again");
            }
        }
    }

    /// Forgets the stalled chores that nobody wants any more, and brings the metrics up to date with the rest.
    pub fn count_stalls(&self) {
        let mut stalls = self.stalls.lock();
        stalls.forget_unwanted(Instant::now());
        let (mut set_aside, mut refused, mut unrecorded) = (0, 0, 0);
        for (work, setback) in stalls.setbacks() {
            let is_panic = matches!(setback, Setback::Panic(_));
            set_aside += i64::from(is_panic);
            refused += i64::from(matches!(setback, Setback::Refusal(_)));
            unrecorded += i64::from(work == Work::Recording && !is_panic);
        }
        self.metrics.set_aside.set(set_aside);
        self.metrics.refused_writes.set(refused);
        self.metrics.failing_workloads.set(unrecorded);
    }

    pub fn stall_reports(&self) -> Vec<StallReport> {
        self.count_stalls();
        self.stalls.lock().reports()
    }
}

/// A policy may refuse with any status, so whatever is not known to pass counts as a refusal.
fn setback_of(error: &WriteError) -> Setback {
    let masked = |message: &str| redact::excerpt(message, 400);
    match error {
        WriteError::Api(error @ kube::Error::Api(status)) => match Permanence::of(error) {
            Permanence::Passing => Setback::Passing(masked(&status.message)),
            Permanence::Unknown | Permanence::Lasting => Setback::Refusal(masked(&status.message)),
        },
        WriteError::Panicked(panicked) => Setback::Panic(panicked.clone()),
        WriteError::Hindsight(reason) => Setback::Refusal(masked(reason)),
        other => Setback::Passing(masked(&other.to_string())),
    }
}

/// Lets a test make any chore panic, by the name of its object.
fn inject_panic(chore: &Chore) {
    if cfg!(any(test, debug_assertions)) {
        let place = format!("{:?}", chore.work).to_lowercase();
        panics::inject(&place, chore.object.name.as_str());
    }
}
