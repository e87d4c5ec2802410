//! A workload's pods, and which of them can say anything about a change.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{Exits, Pod};
use crate::{
    api::{Change, Text},
    time::Saturating,
};

/// The kubelet reads a container's variables this long, at most, before it starts it.
const START_UP: SignedDuration = SignedDuration::from_secs(5);

/// One workload, as it is now.
#[derive(Clone, Debug, Default)]
pub struct Observation<'a> {
    pub now: Timestamp,
    pub changed_at: Timestamp,
    /// When its settings passed their soak, if they have.
    pub soaked_at: Option<Timestamp>,
    /// All that has changed since it last ran well.
    pub changes: Vec<&'a Change>,
    pub replicas: usize,
    /// The pods of the current template, and those of earlier ones that had been running well.
    pub current: Vec<&'a Pod>,
    pub old: Vec<&'a Pod>,
    /// The containers in the template. Any other was injected.
    pub containers: Vec<&'a Text>,
    /// How often the containers of pods that are older than the change had exited by then.
    pub exits_before: &'a [Exits],
    /// A container that started in this span does not have the ConfigMaps' present values.
    pub stale: Option<(Timestamp, Timestamp)>,
    /// The change is to mounted files, which reach running pods by themselves.
    pub reaches_running_pods: bool,
    /// The template needs a ConfigMap or a key that does not exist.
    pub lacks_config: bool,
    /// Why its controller cannot make pods.
    pub refusal: Option<&'a str>,
    /// How long a pod may take to become ready.
    pub patience: SignedDuration,
    /// Nodes that are unhealthy, or on which unchanged workloads are failing.
    pub suspect_nodes: BTreeSet<&'a Text>,
    /// Several unchanged workloads are failing.
    pub others_fail: bool,
}

impl<'a> Observation<'a> {
    /// The pods of the current template that count.
    pub(super) fn counted(&self) -> impl Iterator<Item = &'a Pod> + Clone {
        self.current.iter().copied().filter(|pod| pod.counts())
    }

    /// The pods that have started with the change, or will.
    pub fn started(&self) -> impl Iterator<Item = &'a Pod> + Clone {
        self.counted().filter(|pod| self.has_change(pod))
    }

    pub fn ready(&self) -> impl Iterator<Item = &'a Pod> + Clone {
        self.started().filter(|pod| pod.ready_since().is_some())
    }

    /// The pods whose trouble may be the change's doing.
    pub(super) fn exposed(&self) -> impl Iterator<Item = &'a Pod> {
        self.counted().filter(|pod| {
            self.reaches_running_pods || (self.has_change(pod) && !self.may_have_missed_change(pod))
        })
    }

    /// The pods that the change has not reached.
    pub(super) fn unchanged(&self) -> impl Iterator<Item = &'a Pod> {
        let stale = self
            .current
            .iter()
            .filter(|pod| !self.reaches_running_pods && !self.has_change(pod));
        self.old
            .iter()
            .chain(stale)
            .copied()
            .filter(|pod| pod.counts())
    }

    pub(super) fn is_injected(&self, container: &Text) -> bool {
        !self.containers.contains(&container)
    }

    /// Whether anything that has changed reaches this container. A setting of the whole pod does.
    pub(super) fn touches(&self, container: &Text) -> bool {
        self.changes.is_empty()
            || self
                .changes
                .iter()
                .any(|change| change.setting_ref().is_in(Some(container)))
    }

    fn has_change(&self, pod: &Pod) -> bool {
        let (Some((from, until)), Some(started)) = (self.stale, pod.last_start()) else {
            return true;
        };
        started < from || started > until
    }

    fn may_have_missed_change(&self, pod: &Pod) -> bool {
        let (Some((_, until)), Some(started)) = (self.stale, pod.last_start()) else {
            return false;
        };
        let is_older = pod.created().plus(SignedDuration::from_secs(1)) < until;
        is_older && (until..until.plus(START_UP)).contains(&started)
    }
}
