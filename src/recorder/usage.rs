//! What a workload's containers need while they are healthy.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use super::{Live, Recording};
use crate::{
    api::{Elapsed, Text, Usage},
    change::State,
    objects::Quantity,
    outcome::Pod,
};

/// A pod's `Ready` time is that of its last recovery, so a longer one is taken for a recovery and not a start.
const LONGEST_STARTUP: SignedDuration = SignedDuration::from_mins(15);

/// One container's working set, as `metrics.k8s.io` last showed it.
#[derive(Clone, Debug)]
pub struct Sample {
    pub pod: Text,
    pub container: Text,
    pub memory: Quantity,
}

/// Since the latest change.
#[derive(Clone, Debug, Default)]
pub(super) struct Needed {
    peaks: BTreeMap<Text, Quantity>,
    startup: Option<SignedDuration>,
    /// The one container that a starting pod was last seen to be waiting for.
    slowest: Option<Text>,
}

impl Needed {
    /// `pods` have the change.
    pub fn note<'a>(&mut self, live: &Live<'_>, pods: impl Iterator<Item = &'a Pod>) {
        for pod in pods {
            if let [only] = pod.unready_containers().as_slice() {
                self.slowest = Some((*only).clone());
            }
            let startup = pod
                .startup()
                .filter(|it| it.is_positive() && *it < LONGEST_STARTUP);
            self.startup = self.startup.into_iter().chain(startup).min();
            for sample in live.samples.iter().filter(|it| it.pod == *pod.name()) {
                let peak = self.peaks.entry(sample.container.clone()).or_default();
                *peak = sample.memory.max(*peak);
            }
        }
    }

    /// A pod is ready when its slowest container is, so its start-up time is that container's alone.
    fn startup_of(&self, state: &State, container: &Text) -> Option<Elapsed> {
        let is_probed = |name: &Text| {
            ["readinessProbe.periodSeconds", "startupProbe.periodSeconds"]
                .iter()
                .any(|it| state.values(&(*it).into(), Some(name)).next().is_some())
        };
        let is_alone = state
            .containers
            .iter()
            .all(|(other, _)| other == container || !is_probed(other));
        self.startup
            .filter(|_| {
                is_probed(container) && (is_alone || self.slowest.as_ref() == Some(container))
            })
            .map(Elapsed::whole_seconds)
    }
}

impl Recording<'_> {
    /// Writes it on a good state's record. A peak is written again only when it has grown by a tenth.
    pub(super) fn record_usage(&mut self, state: &State) {
        let Some(record) = self
            .latest()
            .filter(|it| it.result() == crate::api::OutcomeResult::Succeeded)
        else {
            return;
        };
        let needed = &self.step.memory.pods.needed;
        let usage = |(container, _): &(Text, Text)| {
            let known = record
                .spec
                .usage
                .iter()
                .find(|it| it.container == *container)
                .cloned()
                .unwrap_or_default();
            let bar = known
                .memory
                .as_deref()
                .and_then(Quantity::parse)
                .unwrap_or_default()
                .and_a_tenth();
            let memory = needed
                .peaks
                .get(container)
                .filter(|peak| **peak > bar)
                .map(|peak| peak.in_mebibytes().into());
            let (memory, startup) = (
                memory.or(known.memory),
                known
                    .startup
                    .or_else(|| needed.startup_of(state, container)),
            );
            (memory.is_some() || startup.is_some()).then(|| Usage {
                container: container.clone(),
                memory,
                startup,
            })
        };
        let usage = state.containers.iter().filter_map(usage).collect();
        self.draft.update(&record.name, |spec| spec.usage = usage);
    }
}
