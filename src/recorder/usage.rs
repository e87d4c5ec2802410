//! What a workload's containers need while they are healthy.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use super::{Recording, live::Live};
use crate::{
    api::{Elapsed, OutcomeResult, Text, Usage},
    change::State,
    model::{Probe, ProbeTiming},
    objects::Quantity,
    outcome::Pod,
};

/// A pod's `Ready` time is that of its last recovery, so a longer one is taken for a recovery and not a start.
const LONGEST_STARTUP: SignedDuration = SignedDuration::from_mins(15);

/// What the containers have been seen to need since the latest change.
#[derive(Clone, Debug, Default)]
pub(super) struct Needed {
    /// Each container's largest working set.
    peaks: BTreeMap<Text, Quantity>,
    /// The quickest that a pod has become ready.
    startup: Option<SignedDuration>,
    /// The one container that a starting pod was last seen to be waiting for.
    slowest: Option<Text>,
    /// The shortest that each container has run before it exited as usual.
    runs: BTreeMap<Text, SignedDuration>,
}

impl Needed {
    /// Takes in what these pods, which have the latest change, are using.
    pub fn note<'a>(&mut self, live: &Live<'_>, pods: impl Iterator<Item = &'a Pod>) {
        for pod in pods {
            if let [only] = pod.unready_containers().as_slice() {
                self.slowest = Some((*only).clone());
            }
            if let Some(startup) = pod.startup()
                && startup.is_positive()
                && startup < LONGEST_STARTUP
            {
                self.startup = Some(self.startup.map_or(startup, |known| known.min(startup)));
            }
            for sample in live
                .samples
                .iter()
                .filter(|sample| sample.pod == *pod.name())
            {
                let peak = self.peaks.entry(sample.container.clone()).or_default();
                *peak = sample.memory.max(*peak);
            }
        }
    }

    pub fn note_exit(&mut self, container: &Text, ran: SignedDuration) {
        let shortest = self.runs.entry(container.clone()).or_insert(ran);
        *shortest = ran.min(*shortest);
    }

    /// The container's peak, if it is a tenth above the recorded one. Less growth is not worth a write.
    fn new_peak(&self, container: &Text, recorded: Option<&str>) -> Option<Text> {
        let recorded = recorded.and_then(Quantity::parse).unwrap_or_default();
        let peak = self.peaks.get(container)?;
        (*peak > recorded.and_a_tenth()).then(|| peak.in_mebibytes().into())
    }

    /// A pod is ready when its slowest container is, so its start-up time is that container's alone.
    fn startup_of(&self, state: &State, container: &Text) -> Option<Elapsed> {
        let startup = self.startup?;
        let mut containers = state.containers.iter();
        let is_only_probed =
            containers.all(|(other, _)| other == container || !is_probed(state, other));
        let is_slowest = is_only_probed || self.slowest.as_ref() == Some(container);
        (is_probed(state, container) && is_slowest).then(|| Elapsed::whole_seconds(startup))
    }
}

fn is_probed(state: &State, container: &Text) -> bool {
    let has = |probe| {
        state
            .probe(Some(container), probe, ProbeTiming::Period)
            .is_some()
    };
    has(Probe::Readiness) || has(Probe::Startup)
}

impl Recording<'_> {
    /// Writes what the containers need on the latest record, once that has succeeded.
    pub(super) fn record_usage(&mut self, state: &State) {
        let Some(record) = self.latest_with(OutcomeResult::Succeeded) else {
            return;
        };
        let needed = &self.memory.pods.needed;
        let mut usages = Vec::new();
        for container in state.containers.iter().map(|(name, _)| name) {
            let recorded = record
                .spec
                .usage
                .iter()
                .find(|usage| usage.container == *container);
            let recorded = recorded.cloned().unwrap_or_default();
            let usage = Usage {
                container: container.clone(),
                memory: needed
                    .new_peak(container, recorded.memory.as_deref())
                    .or(recorded.memory),
                startup: recorded
                    .startup
                    .or_else(|| needed.startup_of(state, container)),
                exits_after: recorded.exits_after.or_else(|| {
                    needed
                        .runs
                        .get(container)
                        .copied()
                        .map(Elapsed::whole_seconds)
                }),
            };
            if usage.memory.is_some() || usage.startup.is_some() || usage.exits_after.is_some() {
                usages.push(usage);
            }
        }
        self.draft
            .update(&record.name, |spec| spec.usage = usages.into());
    }
}
