//! What a workload's pods show together.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{Exits, Pod, Trouble, trouble::Spread};
use crate::{
    api::{Change, Doubt, Text},
    time::Saturating,
};

/// A pod that has been ready for longer than this is in no crash loop, whatever happened to it before.
const LONGEST_BACK_OFF: SignedDuration = SignedDuration::from_mins(5);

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

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Health {
    /// Rolling out, scaled to nothing, or not yet started with the change.
    #[default]
    Unproven,
    Healthy {
        since: Timestamp,
    },
    Troubled(Trouble),
}

impl<'a> Observation<'a> {
    fn is_fresh(&self, started: Timestamp) -> bool {
        self.stale
            .is_none_or(|(from, until)| started < from || started > until)
    }

    fn has_change(&self, pod: &Pod) -> bool {
        pod.last_start()
            .is_none_or(|started| self.is_fresh(started))
    }

    /// The kubelet reads a container's variables a moment before it starts it.
    fn may_have_missed_change(&self, pod: &Pod) -> bool {
        const START_UP: SignedDuration = SignedDuration::from_secs(5);
        self.stale
            .zip(pod.last_start())
            .is_some_and(|((_, until), started)| {
                pod.created().plus(SignedDuration::from_secs(1)) < until
                    && (until..until.plus(START_UP)).contains(&started)
            })
    }

    fn current(&self) -> impl Iterator<Item = &'a Pod> + Clone {
        self.current.iter().copied().filter(|pod| pod.counts())
    }

    /// The pods that have started with the change, or will.
    pub fn started(&self) -> impl Iterator<Item = &'a Pod> + Clone {
        self.current().filter(|pod| self.has_change(pod))
    }

    pub fn ready(&self) -> impl Iterator<Item = &'a Pod> + Clone {
        self.started().filter(|pod| pod.ready_since().is_some())
    }

    pub fn health(&self) -> Health {
        let can_show = |pod: &&Pod| {
            self.reaches_running_pods || (self.has_change(pod) && !self.may_have_missed_change(pod))
        };
        let troubled: Vec<_> = self
            .current()
            .filter(can_show)
            .filter_map(|pod| Some((pod, Trouble::of_pod(self, pod)?)))
            .collect();
        let surest = troubled
            .iter()
            .map(|(_, trouble)| trouble.clone())
            .chain(Trouble::of_refusal(self));
        if let Some(mut trouble) = surest.min_by_key(|it| (it.certain_at.is_none(), it.certain_at))
        {
            trouble.spread = self.spread(&trouble, &troubled);
            trouble.doubt = self.doubt(&trouble);
            return Health::Troubled(trouble);
        }
        let is_complete = self
            .current()
            .filter(|pod| pod.ready_since().is_some())
            .count()
            >= self.replicas;
        match self
            .ready()
            .filter_map(Pod::ready_since)
            .min()
            .filter(|_| is_complete && self.replicas > 0)
        {
            Some(ready) => Health::Healthy {
                since: self
                    .current()
                    .filter_map(Pod::last_crash)
                    .fold(ready.max(self.changed_at), Timestamp::max),
            },
            None => Health::Unproven,
        }
    }

    fn spread(&self, trouble: &Trouble, troubled: &[(&Pod, Trouble)]) -> Spread {
        let alike = || {
            troubled
                .iter()
                .filter(|(_, it)| it.symptom.is_from_containers())
        };
        let is_certain = |pod: &Pod| {
            let is_due = |it: &Trouble| it.certain_at.is_some_and(|at| at <= self.now);
            Trouble::has_looped(self, pod)
                || alike().any(|(other, it)| std::ptr::eq(*other, pod) && is_due(it))
        };
        let certain: Vec<_> = self.current().filter(|pod| is_certain(pod)).collect();
        Spread {
            pods: self.current().count(),
            troubled: alike().count(),
            certain: certain.len(),
            certain_in_soak: certain
                .iter()
                .filter(|pod| self.soaked_at.is_none_or(|at| pod.created() <= at))
                .count(),
            nodes: troubled
                .iter()
                .filter(|(_, it)| it.symptom == trouble.symptom)
                .filter_map(|(pod, _)| pod.node())
                .cloned()
                .collect(),
        }
    }

    /// What else could explain the trouble, the strongest explanation first.
    fn doubt(&self, trouble: &Trouble) -> Option<Doubt> {
        // A pod has shown nothing until it has outlasted the ones that failed.
        let has_lasted = |pod: &&Pod| {
            let has_outlasted =
                |since| self.now.duration_since(since) > trouble.after.max(super::trouble::GRACE);
            let is_settled = |since| {
                self.soaked_at.is_some() && self.now.duration_since(since) > LONGEST_BACK_OFF
            };
            pod.ready_since().is_some_and(|since| {
                is_settled(since) || (pod.last_crash().is_none() && has_outlasted(since))
            })
        };
        let well = self.ready().filter(has_lasted);
        let stale = self
            .current
            .iter()
            .filter(|pod| !self.reaches_running_pods && !self.has_change(pod));
        let mut unchanged = self.old.iter().chain(stale).filter(|pod| pod.counts());
        let is_node_to_blame = matches!(Vec::from_iter(&trouble.spread.nodes).as_slice(), [node]
            if self.suspect_nodes.contains(node) || well.clone().any(|pod| pod.node() != Some(node)));
        let are_few =
            trouble.symptom.is_from_containers() && well.count() > trouble.spread.troubled;
        (is_node_to_blame.then_some(Doubt::NodeFailed))
            .or(trouble.doubt)
            .or_else(|| {
                unchanged
                    .any(|pod| pod.is_failing_since(self.changed_at))
                    .then_some(Doubt::OldPodsFailed)
            })
            .or(self.others_fail.then_some(Doubt::OthersFailed))
            .or(are_few.then_some(Doubt::FewPodsFailed))
    }
}
