//! The status of one container, and what its last exit says.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::cause::{self, Cause};
use crate::api::Text;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    pub name: Text,
    pub ready: bool,
    /// Whether it has passed its startup probe, if it has one.
    pub started: Option<bool>,
    pub restart_count: u32,
    pub state: ContainerState,
    last_state: ContainerState,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ContainerState {
    pub waiting: Option<Box<Waiting>>,
    pub running: Option<Running>,
    pub terminated: Option<Box<Terminated>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Waiting {
    pub reason: Text,
    pub message: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Running {
    pub started_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Terminated {
    pub reason: Text,
    pub exit_code: i32,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub message: TerminationMessage,
}

/// A termination message may hold anything, so only this much of it is kept.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "String")]
pub struct TerminationMessage {
    pub cause: Cause,
}

impl From<String> for TerminationMessage {
    fn from(message: String) -> Self {
        Self {
            cause: Cause::in_message(&message),
        }
    }
}

/// How a container's run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    OutOfMemory,
    /// The runtime could not run its command.
    NeverRan,
    Exited,
}

impl ContainerStatus {
    pub fn is_running(&self) -> bool {
        self.state.running.is_some()
    }

    pub fn is_running_unready(&self) -> bool {
        self.is_running() && !self.ready
    }

    /// Whether the kubelet keeps failing to put its configuration together.
    pub fn has_config_error(&self) -> bool {
        let waiting = self.state.waiting.as_ref();
        waiting.is_some_and(|waiting| waiting.reason == "CreateContainerConfigError")
    }

    pub fn exits(&self) -> u32 {
        self.restart_count + u32::from(!self.is_running() && self.last_exit().is_some())
    }

    fn last_exit(&self) -> Option<&Terminated> {
        self.state
            .terminated
            .as_deref()
            .or(self.last_state.terminated.as_deref())
    }

    pub fn last_start(&self) -> Option<Timestamp> {
        if let Some(running) = &self.state.running {
            return running.started_at;
        }
        let exit = self.last_exit()?;
        // A container that never ran has its start at the epoch.
        exit.started_at
            .filter(|at| at.as_second() > 0)
            .or(exit.finished_at)
    }

    /// How long it ran before its last exit, if that was with status 0.
    pub fn clean_run(&self) -> Option<SignedDuration> {
        let exit = self
            .last_exit()
            .filter(|exit| exit.exit_code == 0 && exit.ending() == Ending::Exited)?;
        Some(exit.finished_at?.duration_since(exit.started_at?))
    }

    pub fn forget_exit(&mut self, is_ready: bool) {
        if !self.is_running() {
            let running = Running {
                started_at: self.last_start(),
            };
            self.state = ContainerState {
                running: Some(running),
                ..ContainerState::default()
            };
            self.ready = is_ready;
        }
        self.last_state = ContainerState::default();
    }

    /// An init container that finished has not crashed, nor has a container whose node restarted under it.
    pub fn last_crash(&self) -> Option<&Terminated> {
        let exit = self.last_exit()?;
        let is_done = self.ready && self.state.terminated.is_some();
        let is_first_clean_exit = exit.exit_code == 0 && self.restart_count == 0;
        let was_lost = exit.reason.ends_with("Unknown");
        (!is_done && !is_first_clean_exit && !was_lost).then_some(exit)
    }
}

impl Terminated {
    pub fn never_ran(&self) -> bool {
        matches!(self.reason.as_str(), "StartError" | "ContainerCannotRun")
    }

    pub fn ending(&self) -> Ending {
        if self.reason == "OOMKilled" || (self.never_ran() && self.message.cause == cause::MEMORY) {
            Ending::OutOfMemory
        } else if self.never_ran() {
            Ending::NeverRan
        } else {
            Ending::Exited
        }
    }
}
