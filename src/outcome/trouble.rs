//! The symptoms that pods can show, and when each is more than a hiccup.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use smol_str::format_smolstr;

use super::{
    Observation, Pod,
    cause::{
        Cause, {self},
    },
    pod::{Container, Terminated, Waiting},
};
use crate::{
    api::{Doubt, Elapsed, Outcome, OutcomeResult, Symptom, Text},
    redact,
    text::first_bytes,
    time::Saturating,
};

/// Long enough for a ConfigMap that is applied just after its Deployment, or for a second try at a pull.
pub(super) const GRACE: SignedDuration = SignedDuration::from_secs(10);
/// Pods' times are cut to the second, and come from other machines' clocks.
const SLACK: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub symptom: Symptom,
    pub detail: Text,
    pub pod: Option<Text>,
    pub container: Option<Text>,
    pub doubt: Option<Doubt>,
    pub since: Timestamp,
    /// When it is a failure, if it lasts. Without a time, only further crashes make it one.
    pub certain_at: Option<Timestamp>,
    /// Whether someone who undoes the change now has seen it fail. A pod that is merely slow has not failed.
    pub is_evident: bool,
    /// The container is running, and may yet be fine.
    pub is_running: bool,
    pub after: SignedDuration,
    pub memory_limit: Option<Text>,
    pub spread: Spread,
}

/// How much of the workload is in trouble.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spread {
    pub(super) pods: usize,
    /// Those whose containers are going wrong, and those of them where that is more than a hiccup.
    pub(super) troubled: usize,
    pub(super) certain: usize,
    /// Those of the latter that had run through the soak, and so are no restart, scale-up or move.
    pub(super) certain_in_soak: usize,
    pub nodes: BTreeSet<Text>,
}

impl Spread {
    fn is_half(&self, count: usize) -> bool {
        count > 0 && count * 2 >= self.pods
    }
}

impl Trouble {
    fn new(symptom: Symptom, detail: Text, since: Timestamp, wait: SignedDuration) -> Self {
        let is_evident = matches!(
            symptom,
            Symptom::ConfigError | Symptom::ImagePull | Symptom::QuotaExceeded
        );
        let certain_at = Some(since.plus(wait));
        Self {
            symptom,
            detail,
            pod: None,
            container: None,
            doubt: None,
            since,
            certain_at,
            is_evident,
            is_running: false,
            after: SignedDuration::ZERO,
            memory_limit: None,
            spread: Spread::default(),
        }
    }

    /// It is the change's fault only if the change touched something that can be its cause.
    fn caused_by(self, cause: Cause, seen: &Observation<'_>) -> Self {
        let is_touched = |start: &&str| {
            seen.changes
                .iter()
                .any(|change| change.setting.starts_with(start))
        };
        Self {
            doubt: if cause.settings.iter().any(is_touched) {
                cause.doubt
            } else {
                Some(Doubt::UnknownCause)
            },
            ..self
        }
    }

    /// Whether it undoes a success. A lost registry or a slow dependency, long after the rollout, does not.
    pub(super) fn overturns(&self) -> bool {
        matches!(
            self.symptom,
            Symptom::CrashLoop | Symptom::OutOfMemory | Symptom::ConfigError
        ) && self.spread.is_half(self.spread.certain_in_soak)
    }

    /// Whether the workload as a whole has failed, as opposed to one pod of many.
    pub fn is_outright(&self) -> bool {
        self.symptom.is_from_containers() && self.spread.is_half(self.spread.certain)
    }

    /// Whether the workload as a whole is visibly failing, if only just.
    pub fn is_widespread(&self) -> bool {
        self.is_outright() || (self.is_evident && self.spread.is_half(self.spread.troubled))
    }

    pub fn outcome(&self, now: Timestamp) -> Outcome {
        Outcome {
            symptom: Some(self.symptom),
            detail: Some(self.detail.clone()),
            failed_after: Some(Elapsed::whole_seconds(self.after)),
            doubt: self.doubt,
            memory_limit: self.memory_limit.clone(),
            ..Outcome::new(OutcomeResult::Failed, now)
        }
    }

    /// By how its pods exited, if they are still there. One that ran out of memory or never ran has that symptom.
    pub(super) fn of_failed_job(seen: &Observation<'_>, pods: &[&Pod], at: Timestamp) -> Self {
        let mut exits = pods.iter().flat_map(|pod| {
            pod.containers()
                .filter_map(move |it| Some((pod, it, it.last_crash()?)))
        });
        let failed = |symptom, detail| Self {
            is_evident: true,
            ..Self::new(symptom, detail, at, SignedDuration::ZERO)
        };
        let Some((pod, container, exit)) = exits.find(|(.., exit)| exit.exit_code != 0) else {
            return failed(Symptom::JobFailed, Text::default());
        };
        let name = &container.name;
        let trouble = match exit.symptom().0 {
            Symptom::CrashLoop => failed(
                Symptom::JobFailed,
                format_smolstr!("Container {name} exited with status {}.", exit.exit_code),
            ),
            Symptom::ConfigError => {
                failed(Symptom::ConfigError, exit.detail(name)).caused_by(exit.message.cause, seen)
            }
            symptom => failed(symptom, exit.detail(name)),
        };
        let doubt = (!seen.containers.contains(&name))
            .then_some(Doubt::SidecarFailed)
            .or(trouble.doubt);
        Self {
            pod: Some(pod.name().clone()),
            container: Some(name.clone()),
            doubt,
            ..trouble
        }
    }

    /// A quota or an admission rule that refuses pods leaves no pod to show it.
    pub(super) fn of_refusal(seen: &Observation<'_>) -> Option<Self> {
        let message = seen
            .refusal
            .filter(|_| seen.current.len() < seen.replicas)?;
        let refused = |symptom| {
            Self::new(
                symptom,
                said("Pods are refused", message),
                seen.changed_at,
                GRACE,
            )
        };
        Some(
            if message.contains("exceeded quota") || message.contains("failed quota") {
                refused(Symptom::QuotaExceeded)
            } else {
                refused(Symptom::ConfigError).caused_by(Cause::in_message(message), seen)
            },
        )
    }

    pub(super) fn of_pod(seen: &Observation<'_>, pod: &Pod) -> Option<Self> {
        let began = pod.created().max(seen.changed_at);
        let of_container = |container: &Container| {
            let waiting = container
                .state
                .waiting
                .as_ref()
                .and_then(|waiting| Self::of_waiting(seen, container, waiting, began));
            let trouble = waiting
                .or_else(|| Self::of_crash(seen, pod, container, container.last_crash()?))?;
            let is_injected = !seen.containers.contains(&&container.name);
            let doubt = is_injected
                .then_some(Doubt::SidecarFailed)
                .or(trouble.doubt);
            Some(Self {
                container: Some(container.name.clone()),
                doubt,
                ..trouble
            })
        };
        // A sidecar that fails beside the application is an outage, whichever is seen first.
        pod.containers()
            .filter_map(of_container)
            .max_by_key(|it| (it.doubt.is_some(), it.certain_at.is_some()))
            .or_else(|| Self::of_unready(seen, pod, began))
            .map(|trouble| Self {
                pod: Some(pod.name().clone()),
                ..trouble
            })
    }

    fn of_waiting(
        seen: &Observation<'_>,
        container: &Container,
        waiting: &Waiting,
        began: Timestamp,
    ) -> Option<Self> {
        let name = &container.name;
        match waiting.reason.as_str() {
            // The registry's answer may hold a signed address.
            reason @ ("ErrImagePull" | "ImagePullBackOff" | "InvalidImageName"
            | "ErrImageNeverPull") => {
                let detail =
                    format_smolstr!("The image of container {name} could not be pulled: {reason}.");
                Some(
                    Self::new(Symptom::ImagePull, detail, began, GRACE)
                        .caused_by(cause::IMAGE, seen),
                )
            }
            "CreateContainerConfigError" | "CreateContainerError" => {
                let detail = said(
                    &format!("Container {name} could not be created"),
                    &waiting.message,
                );
                let cause = Cause::in_message(&waiting.message);
                Some(Self::new(Symptom::ConfigError, detail, began, GRACE).caused_by(cause, seen))
            }
            _ => None,
        }
    }

    /// Whether a container has crashed often enough since the change, though it may be running now.
    pub(super) fn has_looped(seen: &Observation<'_>, pod: &Pod) -> bool {
        pod.containers().any(|container| {
            let exit = container.last_crash();
            exit.is_some_and(|exit| {
                pod.exits_since(container, seen.exits_before) >= exit.symptom().1
            })
        })
    }

    fn of_crash(
        seen: &Observation<'_>,
        pod: &Pod,
        container: &Container,
        exit: &Terminated,
    ) -> Option<Self> {
        let finished = exit.finished_at?;
        let is_down = container.state.running.is_none();
        let is_over = !is_down && seen.now > finished.plus(GRACE);
        if is_over || finished.plus(SLACK) < seen.changed_at {
            return None;
        }
        let ((symptom, needed), detail) = (exit.symptom(), exit.detail(&container.name));
        let is_loop = pod.exits_since(container, seen.exits_before) >= needed;
        let is_older = pod.created().plus(SLACK) < seen.changed_at;
        let ran_since = if is_older {
            exit.started_at
                .filter(|_| !exit.never_ran())
                .unwrap_or(finished)
        } else {
            pod.created()
        };
        let trouble = Self {
            certain_at: is_loop.then_some(finished),
            is_evident: is_loop || !container.ready,
            is_running: !is_down,
            after: finished.duration_since(ran_since),
            ..Self::new(symptom, detail, finished, SignedDuration::ZERO)
        };
        Some(if symptom == Symptom::ConfigError {
            trouble.caused_by(exit.message.cause, seen)
        } else {
            trouble
        })
    }

    fn of_unready(seen: &Observation<'_>, pod: &Pod, began: Timestamp) -> Option<Self> {
        if pod.ready_since().is_some() {
            return None;
        }
        // A scheduling gate, such as that of a queue or an autoscaler, is a wait for room too.
        if pod.node().is_none() && pod.containers().next().is_none() {
            return Some(Self::new(
                Symptom::Unschedulable,
                "No node could take its pods.".into(),
                began,
                seen.patience,
            ));
        }
        let since = pod
            .condition("Ready")
            .and_then(|it| it.last_transition_time)
            .map_or(began, |at| at.max(began));
        let waited = Elapsed(seen.patience).roughly();
        let Some(container) = pod
            .containers()
            .find(|it| it.state.running.is_some() && !it.ready)
        else {
            return Some(if seen.lacks_config {
                let detail = "Its pods need a ConfigMap, or a key, that does not exist.".into();
                Self::new(Symptom::ConfigError, detail, began, GRACE).caused_by(cause::CONFIG, seen)
            } else {
                let detail = format_smolstr!("Its pods were not ready after {waited}.");
                Self::new(Symptom::NotReady, detail, since, seen.patience)
                    .caused_by(cause::VOLUME, seen)
            });
        };
        let detail = format_smolstr!("Container {} was not ready after {waited}.", container.name);
        let doubt = (!seen.containers.contains(&&container.name)).then_some(Doubt::SidecarFailed);
        // The wait for a pull or a back-off is not the container's.
        let started = container
            .state
            .running
            .as_ref()
            .and_then(|it| it.started_at)
            .map_or(since, |at| at.max(since));
        Some(Self {
            doubt,
            container: Some(container.name.clone()),
            is_running: true,
            after: since.duration_since(began),
            ..Self::new(Symptom::NotReady, detail, started, seen.patience)
        })
    }
}

impl Terminated {
    fn never_ran(&self) -> bool {
        matches!(self.reason.as_str(), "StartError" | "ContainerCannotRun")
    }

    fn detail(&self, container: &str) -> Text {
        match self.symptom().0 {
            Symptom::OutOfMemory => {
                format_smolstr!("Container {container} was killed for running out of memory.")
            }
            Symptom::ConfigError => {
                format_smolstr!("The command of container {container} could not be run.")
            }
            _ => format_smolstr!(
                "Container {container} kept exiting, with status {}.",
                self.exit_code
            ),
        }
    }

    /// The symptom, and how many such exits make it one. The third crash is a loop, and twice out of memory is no accident.
    fn symptom(&self) -> (Symptom, u32) {
        match self.never_ran() {
            _ if self.reason == "OOMKilled" => (Symptom::OutOfMemory, 2),
            true if self.message.mentions_oom => (Symptom::OutOfMemory, 2),
            true => (Symptom::ConfigError, 2),
            false => (Symptom::CrashLoop, 3),
        }
    }
}

/// A sentence that ends in what Kubernetes said.
fn said(lead: &str, message: &str) -> Text {
    format_smolstr!("{lead}: {}", redact::scrub(first_bytes(message, 400)))
}
