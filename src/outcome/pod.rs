//! The part of a pod that shows its health. The spec, and whatever a container wrote, are never read.

use jiff::Timestamp;
use serde::Deserialize;

use crate::api::Text;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub(super) metadata: Metadata,
    pub(super) status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub creation_timestamp: Timestamp,
    deletion_timestamp: Option<Timestamp>,
    owner_references: Box<[Owner]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Owner {
    kind: Text,
    name: Text,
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
    /// A termination message may hold anything, so only this much of it is kept.
    #[serde(rename = "message", deserialize_with = "mentions_oom")]
    pub mentions_oom: bool,
}

fn mentions_oom<'de, D: serde::Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    Ok(String::deserialize(input)?.contains("OOM-killed"))
}

impl Pod {
    pub fn replica_set(&self) -> Option<&Text> {
        self.metadata.owner_references.iter().find(|owner| owner.kind == "ReplicaSet").map(|owner| &owner.name)
    }

    pub fn created(&self) -> Timestamp {
        self.metadata.creation_timestamp
    }

    pub(super) fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.r#type == kind)
    }

    pub(super) fn containers(&self) -> impl Iterator<Item = &Container> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses)
    }

    /// A pod that is being deleted, was evicted, or whose node is lost says nothing about a change.
    pub(super) fn counts(&self) -> bool {
        let is_disrupted = self.condition("DisruptionTarget").is_some_and(|it| it.status == "True");
        let is_cut_off =
            self.condition("Ready").is_some_and(|it| it.status != "True" && it.reason != "ReadinessGatesNotReady")
                && self.condition("ContainersReady").is_some_and(|it| it.status == "True");
        self.metadata.deletion_timestamp.is_none()
            && !matches!(self.status.phase.as_str(), "Failed" | "Succeeded" | "Unknown")
            && !is_disrupted
            && !is_cut_off
    }

    pub fn ready_since(&self) -> Option<Timestamp> {
        self.condition("Ready").filter(|ready| ready.status == "True")?.last_transition_time
    }

    /// When a container last read its configuration. One that cannot start reads it at every try.
    pub(super) fn last_start(&self) -> Option<Timestamp> {
        let is_trying =
            |it: &Container| it.state.waiting.as_ref().is_some_and(|it| it.reason == "CreateContainerConfigError");
        let start = |it: &Container| match (&it.state.running, it.last_exit()) {
            (Some(running), _) => running.started_at,
            // A container that never ran has its start at the epoch.
            (None, exit) => exit.and_then(|exit| exit.started_at.filter(|at| at.as_second() > 0).or(exit.finished_at)),
        };
        self.containers().filter_map(start).max().filter(|_| !self.containers().any(is_trying))
    }

    pub(super) fn last_crash(&self) -> Option<Timestamp> {
        self.containers().filter_map(|container| container.last_crash()?.finished_at).max()
    }

    /// Whether it has crashed, or has stopped being ready, since `time`, and is still not well.
    pub(super) fn is_failing_since(&self, time: Timestamp) -> bool {
        let lost_readiness = self
            .condition("Ready")
            .and_then(|it| it.last_transition_time)
            .is_some_and(|at| at > self.created() + SECOND * 2);
        let has_run = self.containers().any(|container| container.state.running.is_some());
        self.ready_since().is_none()
            && (self.last_crash().is_some_and(|at| at + SECOND >= time) || (lost_readiness && has_run))
    }
}

const SECOND: jiff::SignedDuration = jiff::SignedDuration::from_secs(1);

impl Container {
    fn last_exit(&self) -> Option<&Terminated> {
        self.state.terminated.as_deref().or(self.last_state.terminated.as_deref())
    }

    /// An init container that finished has not crashed, nor has a container whose node restarted under it.
    pub(super) fn last_crash(&self) -> Option<&Terminated> {
        let is_done = self.ready && self.state.terminated.is_some();
        let is_first_exit = |exit: &Terminated| exit.exit_code == 0 && self.restart_count == 0;
        self.last_exit().filter(|exit| !is_done && !is_first_exit(exit) && !exit.reason.ends_with("Unknown"))
    }
}
