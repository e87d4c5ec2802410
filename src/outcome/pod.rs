//! The part of a pod that shows its health. Its settings, and whatever a container wrote, are never kept.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::container::ContainerStatus;
use crate::{
    api::Text,
    objects::{Owner, WorkloadKind},
    time::Saturating,
};

const SECOND: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Pod {
    metadata: PodMeta,
    spec: NodeBinding,
    status: PodStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeBinding {
    node_name: Option<Text>,
}

/// How often one container had exited, at some moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Exits {
    pod: Text,
    pub container: Text,
    count: u32,
}

impl Exits {
    pub fn are_of(&self, pod: &Pod) -> bool {
        self.pod == *pod.name()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodMeta {
    name: Text,
    creation_timestamp: Timestamp,
    deletion_timestamp: Option<Timestamp>,
    owner_references: Box<[Owner]>,
    labels: PodLabels,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct PodLabels {
    controller_revision_hash: Option<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodStatus {
    phase: Text,
    /// When the kubelet first reported on it, which on a busy node is long after it was made.
    start_time: Option<Timestamp>,
    conditions: Box<[PodCondition]>,
    init_container_statuses: Box<[ContainerStatus]>,
    container_statuses: Box<[ContainerStatus]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodCondition {
    r#type: Text,
    status: Text,
    reason: Text,
    last_transition_time: Option<Timestamp>,
}

impl Pod {
    pub fn name(&self) -> &Text {
        &self.metadata.name
    }

    pub fn owners(&self) -> &[Owner] {
        &self.metadata.owner_references
    }

    /// The name of its revision, if it belongs to a workload of this kind.
    pub fn revision(&self, kind: &WorkloadKind) -> Option<Text> {
        let hash = self.metadata.labels.controller_revision_hash.as_ref();
        self.owners()
            .iter()
            .find_map(|owner| (kind.revision_of)(owner, hash))
    }

    pub fn node(&self) -> Option<&Text> {
        self.spec.node_name.as_ref()
    }

    pub fn created(&self) -> Timestamp {
        self.metadata.creation_timestamp
    }

    pub(super) fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status
            .init_container_statuses
            .iter()
            .chain(&self.status.container_statuses)
    }

    /// Whether its init containers have yet to let any other start.
    pub(super) fn is_initialising(&self) -> bool {
        let status = &self.status;
        let has_begun = |container: &ContainerStatus| container.last_start().is_some();
        status.init_container_statuses.iter().any(has_begun)
            && !status.container_statuses.iter().any(has_begun)
            && !self.is_true("Initialized")
    }

    /// The containers whose exits decide whether it failed.
    pub(super) fn deciding_containers(&self) -> &[ContainerStatus] {
        if self.is_initialising() {
            &self.status.init_container_statuses
        } else {
            &self.status.container_statuses
        }
    }

    /// The containers that last exited with status 0, and how long each had run.
    pub fn clean_exits(&self) -> impl Iterator<Item = (&Text, SignedDuration)> {
        let containers = self
            .status
            .container_statuses
            .iter()
            .filter(|_| self.counts());
        containers.filter_map(|container| Some((&container.name, container.clean_run()?)))
    }

    /// Takes a container to have run on in place of its last exit. While it waits to restart, it `is_ready`.
    pub fn forget_exit(&mut self, container: &Text, is_ready: bool) {
        let (created, status) = (self.created(), &mut self.status);
        for exited in status
            .container_statuses
            .iter_mut()
            .filter(|known| known.name == *container)
        {
            exited.forget_exit(is_ready);
        }
        if status
            .container_statuses
            .iter()
            .all(|container| container.ready)
        {
            for ready in status
                .conditions
                .iter_mut()
                .filter(|condition| condition.r#type == "Ready")
            {
                ready.status = "True".into();
                ready.last_transition_time = Some(created);
            }
        }
    }

    fn condition(&self, name: &str) -> Option<&PodCondition> {
        self.status
            .conditions
            .iter()
            .find(|condition| condition.r#type == name)
    }

    fn is_true(&self, name: &str) -> bool {
        self.condition(name)
            .is_some_and(|condition| condition.status == "True")
    }

    pub(super) fn is_disrupted(&self) -> bool {
        self.is_true("DisruptionTarget")
    }

    /// The control plane marks the pods of a lost node as not ready, and leaves their containers as last reported.
    fn is_on_lost_node(&self) -> bool {
        let is_marked = |ready: &PodCondition| {
            ready.status != "True" && ready.reason != "ReadinessGatesNotReady"
        };
        self.condition("Ready").is_some_and(is_marked) && self.is_true("ContainersReady")
    }

    /// A pod that is being deleted, was evicted, or whose node is lost says nothing about a change.
    pub fn counts(&self) -> bool {
        let is_deleted = self.metadata.deletion_timestamp.is_some();
        let has_ended = matches!(
            self.status.phase.as_str(),
            "Failed" | "Succeeded" | "Unknown"
        );
        !is_deleted && !has_ended && !self.is_disrupted() && !self.is_on_lost_node()
    }

    pub(super) fn readiness_changed_at(&self) -> Option<Timestamp> {
        self.condition("Ready")?.last_transition_time
    }

    /// When it stopped being ready. A pod that never was has had that condition since the kubelet's first report.
    pub(super) fn lost_readiness_at(&self) -> Option<Timestamp> {
        let first_report = self.status.start_time.unwrap_or(self.created());
        let is_loss = |at: &Timestamp| *at > first_report.plus(SECOND.saturating_mul(2));
        self.readiness_changed_at()
            .filter(|at| self.ready_since().is_none() && is_loss(at))
    }

    pub fn ready_since(&self) -> Option<Timestamp> {
        let ready = self
            .condition("Ready")
            .filter(|ready| ready.status == "True")?;
        ready.last_transition_time
    }

    /// How long it took from the start of its containers to become ready, unless it has restarted since.
    pub fn startup(&self) -> Option<SignedDuration> {
        if self
            .containers()
            .any(|container| container.restart_count > 0)
        {
            return None;
        }
        Some(self.ready_since()?.duration_since(self.last_start()?))
    }

    pub fn unready_containers(&self) -> Vec<&Text> {
        let unready = self
            .containers()
            .filter(|container| container.is_running_unready());
        unready.map(|container| &container.name).collect()
    }

    /// For each of its containers that has exited.
    pub fn exits(&self) -> impl Iterator<Item = Exits> {
        let exited = self.containers().filter(|container| container.exits() > 0);
        exited.map(|container| Exits {
            pod: self.name().clone(),
            container: container.name.clone(),
            count: container.exits(),
        })
    }

    pub(super) fn exits_since(&self, container: &ContainerStatus, before: &[Exits]) -> u32 {
        let is_same = |exits: &&Exits| exits.are_of(self) && exits.container == container.name;
        let count_before = before.iter().find(is_same).map_or(0, |exits| exits.count);
        container.exits().saturating_sub(count_before)
    }

    /// When a container last began a run that ended in a crash.
    pub fn last_failed_start(&self) -> Option<Timestamp> {
        self.containers()
            .filter_map(|container| container.last_crash()?.started_at)
            .max()
    }

    /// When a container last read its configuration. One that cannot start reads it at every try.
    pub fn last_start(&self) -> Option<Timestamp> {
        if self.containers().any(ContainerStatus::has_config_error) {
            return None;
        }
        self.containers()
            .filter_map(ContainerStatus::last_start)
            .max()
    }

    pub(super) fn last_crash(&self) -> Option<Timestamp> {
        self.containers()
            .filter_map(|container| container.last_crash()?.finished_at)
            .max()
    }

    /// Whether it has crashed since `time`, or has stopped being ready, and is still not well.
    pub(super) fn is_failing_since(&self, time: Timestamp) -> bool {
        if self.ready_since().is_some() {
            return false;
        }
        let has_crashed = self.last_crash().is_some_and(|at| at.plus(SECOND) >= time);
        let lost_readiness = self.lost_readiness_at().is_some();
        has_crashed || (lost_readiness && self.containers().any(ContainerStatus::is_running))
    }
}
