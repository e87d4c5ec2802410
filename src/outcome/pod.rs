//! The part of a pod that shows its health. Its settings, and whatever a container wrote, are never kept.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::cause::Cause;
use crate::{
    api::Text,
    objects::{Owner, WorkloadKind},
    time::Saturating,
};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub(super) metadata: Metadata,
    spec: Spec,
    pub(super) status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Option<Text>,
}

/// How often one container had exited, at some moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Exits {
    pod: Text,
    container: Text,
    count: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    name: Text,
    pub creation_timestamp: Timestamp,
    deletion_timestamp: Option<Timestamp>,
    owner_references: Box<[Owner]>,
    labels: Labels,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Labels {
    controller_revision_hash: Option<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    phase: Text,
    conditions: Box<[Condition]>,
    init_container_statuses: Box<[Container]>,
    container_statuses: Box<[Container]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Condition {
    r#type: Text,
    pub status: Text,
    pub reason: Text,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Container {
    pub name: Text,
    pub ready: bool,
    pub restart_count: u32,
    pub state: State,
    last_state: State,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct State {
    pub waiting: Option<Box<Waiting>>,
    pub running: Option<Running>,
    pub terminated: Option<Box<Terminated>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Waiting {
    pub reason: Text,
    pub message: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Running {
    pub started_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Terminated {
    pub reason: Text,
    pub exit_code: i32,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub message: Message,
}

/// A termination message may hold anything, so only this much of it is kept.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "String")]
pub(super) struct Message {
    pub mentions_oom: bool,
    pub cause: Cause,
}

impl From<String> for Message {
    fn from(message: String) -> Self {
        Self {
            mentions_oom: message.contains("OOM-killed"),
            cause: Cause::in_message(&message),
        }
    }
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

    pub(super) fn is_disrupted(&self) -> bool {
        self.condition("DisruptionTarget")
            .is_some_and(|it| it.status == "True")
    }

    pub fn node(&self) -> Option<&Text> {
        self.spec.node_name.as_ref()
    }

    /// For each of its containers that has exited.
    pub fn exits(&self) -> impl Iterator<Item = Exits> {
        let exits = |it: &Container| Exits {
            pod: self.metadata.name.clone(),
            container: it.name.clone(),
            count: it.exits(),
        };
        self.containers().map(exits).filter(|exits| exits.count > 0)
    }

    pub(super) fn exits_since(&self, container: &Container, before: &[Exits]) -> u32 {
        let then = before
            .iter()
            .find(|it| it.pod == self.metadata.name && it.container == container.name);
        container
            .exits()
            .saturating_sub(then.map_or(0, |it| it.count))
    }

    /// How long it took from the start of its containers to become ready, unless it has restarted since.
    pub fn startup(&self) -> Option<SignedDuration> {
        let is_first_run = self
            .containers()
            .all(|container| container.restart_count == 0);
        Some(
            self.ready_since()
                .filter(|_| is_first_run)?
                .duration_since(self.last_start()?),
        )
    }

    pub fn unready_containers(&self) -> Vec<&Text> {
        self.containers()
            .filter(|it| it.state.running.is_some() && !it.ready)
            .map(|it| &it.name)
            .collect()
    }

    pub fn created(&self) -> Timestamp {
        self.metadata.creation_timestamp
    }

    pub(super) fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status
            .conditions
            .iter()
            .find(|condition| condition.r#type == kind)
    }

    pub(super) fn containers(&self) -> impl Iterator<Item = &Container> {
        self.status
            .init_container_statuses
            .iter()
            .chain(&self.status.container_statuses)
    }

    /// A pod that is being deleted, was evicted, or whose node is lost says nothing about a change.
    pub fn counts(&self) -> bool {
        let is_cut_off = self
            .condition("Ready")
            .is_some_and(|it| it.status != "True" && it.reason != "ReadinessGatesNotReady")
            && self
                .condition("ContainersReady")
                .is_some_and(|it| it.status == "True");
        self.metadata.deletion_timestamp.is_none()
            && !matches!(
                self.status.phase.as_str(),
                "Failed" | "Succeeded" | "Unknown"
            )
            && !self.is_disrupted()
            && !is_cut_off
    }

    pub fn ready_since(&self) -> Option<Timestamp> {
        self.condition("Ready")
            .filter(|ready| ready.status == "True")?
            .last_transition_time
    }

    /// When a container last read its configuration. One that cannot start reads it at every try.
    pub(super) fn last_start(&self) -> Option<Timestamp> {
        let is_trying = |it: &Container| {
            it.state
                .waiting
                .as_ref()
                .is_some_and(|it| it.reason == "CreateContainerConfigError")
        };
        let start = |it: &Container| match (&it.state.running, it.last_exit()) {
            (Some(running), _) => running.started_at,
            // A container that never ran has its start at the epoch.
            (None, exit) => exit.and_then(|exit| {
                exit.started_at
                    .filter(|at| at.as_second() > 0)
                    .or(exit.finished_at)
            }),
        };
        self.containers()
            .filter_map(start)
            .max()
            .filter(|_| !self.containers().any(is_trying))
    }

    pub(super) fn last_crash(&self) -> Option<Timestamp> {
        self.containers()
            .filter_map(|container| container.last_crash()?.finished_at)
            .max()
    }

    /// Whether it has crashed, or has stopped being ready, since `time`, and is still not well.
    pub(super) fn is_failing_since(&self, time: Timestamp) -> bool {
        let lost_readiness = self
            .condition("Ready")
            .and_then(|it| it.last_transition_time)
            .is_some_and(|at| at > self.created().plus(SECOND.saturating_mul(2)));
        let has_run = self
            .containers()
            .any(|container| container.state.running.is_some());
        self.ready_since().is_none()
            && (self.last_crash().is_some_and(|at| at.plus(SECOND) >= time)
                || (lost_readiness && has_run))
    }
}

const SECOND: SignedDuration = SignedDuration::from_secs(1);

impl Container {
    fn exits(&self) -> u32 {
        self.restart_count + u32::from(self.state.running.is_none() && self.last_exit().is_some())
    }

    fn last_exit(&self) -> Option<&Terminated> {
        self.state
            .terminated
            .as_deref()
            .or(self.last_state.terminated.as_deref())
    }

    /// An init container that finished has not crashed, nor has a container whose node restarted under it.
    pub(super) fn last_crash(&self) -> Option<&Terminated> {
        let is_done = self.ready && self.state.terminated.is_some();
        let is_first_exit = |exit: &Terminated| exit.exit_code == 0 && self.restart_count == 0;
        self.last_exit()
            .filter(|exit| !is_done && !is_first_exit(exit) && !exit.reason.ends_with("Unknown"))
    }
}
