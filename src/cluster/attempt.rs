//! Runs a chore so that its panic, or its refused write, stalls that chore alone. Every loop of the operator works this way.

use std::time::{Duration, Instant};

use super::{
    Cluster,
    chore::{Chore, Work},
    events,
    records::WriteError,
    stalls::{Setback, StallReport, Stalled},
};
use crate::{
    panics::{
        Panicked, {self},
    },
    redact,
};

/// A connection that has gone silent must not hold up the chores behind this one.
const LONGEST_CHORE: Duration = Duration::from_secs(20);

/// A policy may refuse with any status, and a webhook that is down gives 500. Only the others are known to pass.
fn setback_of(error: &WriteError) -> Setback {
    let masked = |message: &str| redact::excerpt(message, 400);
    match error {
        WriteError::Api(kube::Error::Api(status))
            if !matches!(status.code, 401 | 409 | 429 | 502..=504) =>
        {
            Setback::Refusal(masked(&status.message))
        }
        WriteError::Api(kube::Error::Api(status)) => Setback::Passing(masked(&status.message)),
        WriteError::Hindsight(reason) => Setback::Refusal(masked(reason)),
        other => Setback::Passing(masked(&other.to_string())),
    }
}

/// Lets a test make any chore panic, by the name of its object.
fn inject_panic(chore: &Chore) {
    if cfg!(any(test, debug_assertions)) {
        panics::inject(
            &format!("{:?}", chore.work).to_lowercase(),
            chore.object.name.as_str(),
        );
    }
}

impl Cluster {
    /// Does a chore that may write, unless it has failed and its turn has not come.
    pub async fn attempt<T>(
        &self,
        chore: &Chore,
        work: impl Future<Output = Result<T, WriteError>>,
    ) -> Result<T, Stalled> {
        self.stalls.lock().ask(chore, Instant::now())?;
        let tried = Box::pin(async {
            inject_panic(chore);
            let result = tokio::time::timeout(LONGEST_CHORE, work)
                .await
                .unwrap_or(Err(WriteError::TimedOut));
            result.map_err(|error| setback_of(&error))
        });
        self.conclude(
            chore,
            panics::catch_async(tried)
                .await
                .map_err(Setback::Panic)
                .flatten(),
        )
    }

    /// Does a chore that only computes, unless it has panicked on the same input.
    pub fn contain<T>(&self, chore: &Chore, work: impl FnOnce() -> T) -> Result<T, Stalled> {
        self.stalls.lock().ask(chore, Instant::now())?;
        let tried = || {
            inject_panic(chore);
            work()
        };
        self.conclude(chore, panics::catch(tried).map_err(Setback::Panic))
    }

    /// For a panic that was caught before its object was known.
    pub(super) fn set_aside(&self, chore: &Chore, panicked: Panicked) {
        self.stall(chore, Setback::Panic(panicked));
    }

    pub fn has_failed(&self, chore: &Chore) -> bool {
        self.stalls.lock().has_failed(chore)
    }

    fn conclude<T>(&self, chore: &Chore, result: Result<T, Setback>) -> Result<T, Stalled> {
        result
            .inspect(|_| self.stalls.lock().clear(chore))
            .map_err(|setback| self.stall(chore, setback))
    }

    fn stall(&self, chore: &Chore, setback: Setback) -> Stalled {
        let (stalled, is_news) = self
            .stalls
            .lock()
            .fail(chore, setback.clone(), Instant::now());
        let (object, work) = (&chore.object, chore.work.phrase());
        self.metrics.panics.inc_by(stalled.is_set_aside.into());
        match setback {
            _ if !is_news => {}
            Setback::Panic(panicked) => {
                tracing::error!(%object, reason = %panicked, "could not {work}, and set it aside until it changes");
                let message = format!(
                    "Precedent could not {work}, because of {panicked}. It will try again when this changes."
                );
                // The caller may hold a lock, so it cannot wait for the Event.
                tokio::spawn(events::about_chore(
                    self.client.clone(),
                    chore.clone(),
                    "SetAside",
                    message,
                ));
            }
            Setback::Refusal(reason) | Setback::Passing(reason) => {
                tracing::warn!(%object, reason, "could not {work}, and will try again");
            }
        }
        stalled
    }

    /// Forgets the stalled chores that are no longer needed, and brings the metrics up to date with the rest.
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
