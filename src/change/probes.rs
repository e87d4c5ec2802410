//! What a state's probes allow.

use jiff::SignedDuration;

use super::State;
use crate::{
    api::Text,
    model::{Path, Probe, ProbeTiming},
};

impl State {
    /// One number of a probe in `container`, or with none named, the highest of any container.
    pub fn probe(
        &self,
        container: Option<&Text>,
        probe: Probe,
        timing: ProbeTiming,
    ) -> Option<i64> {
        let setting = Path::probe(probe, timing);
        let numbers = self
            .values(&setting, container)
            .filter_map(|value| value.text().parse::<i32>().ok());
        numbers.max().map(i64::from)
    }

    /// How long the probes let a container take to start.
    pub fn startup_allowance(&self) -> SignedDuration {
        let most = |probe, timing| self.probe(None, probe, timing).unwrap_or_default();
        let delays = most(Probe::Startup, ProbeTiming::InitialDelay)
            + most(Probe::Readiness, ProbeTiming::InitialDelay);
        let tries = most(Probe::Startup, ProbeTiming::Period)
            * most(Probe::Startup, ProbeTiming::FailureThreshold);
        let until_killed = self.deadline(None).map(|(_, deadline)| deadline);
        SignedDuration::from_secs(delays + tries).max(until_killed.unwrap_or_default())
    }

    /// The probe that kills a container that has not started, and when. A startup probe holds the liveness probe back.
    pub fn deadline(&self, container: Option<&Text>) -> Option<(Probe, SignedDuration)> {
        [Probe::Startup, Probe::Liveness]
            .into_iter()
            .find_map(|probe| {
                let number = |timing| self.probe(container, probe, timing);
                let tries = number(ProbeTiming::Period)? * number(ProbeTiming::FailureThreshold)?;
                let delay = number(ProbeTiming::InitialDelay).unwrap_or_default();
                Some((probe, SignedDuration::from_secs(delay + tries)))
            })
    }
}
