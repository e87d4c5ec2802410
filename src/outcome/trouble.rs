//! The symptoms that pods can show, and when each is more than a hiccup.

use jiff::{SignedDuration, Timestamp};
use smol_str::format_smolstr;

use super::{
    Observation, Pod,
    pod::{Container, Terminated, Waiting},
};
use crate::{
    api::{Doubt, Elapsed, Outcome, OutcomeResult, Symptom, Text},
    change::secret,
};

/// Long enough for a ConfigMap that is applied just after its Deployment, or for a second try at a pull.
const GRACE: SignedDuration = SignedDuration::from_secs(10);
/// Pods' times are cut to the second, and come from other machines' clocks.
const SLACK: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub symptom: Symptom,
    pub detail: Text,
    pub container: Option<Text>,
    pub doubt: Option<Doubt>,
    /// When it is a failure, if it lasts. Without a time, only further crashes make it one.
    pub certain_at: Option<Timestamp>,
    /// Whether someone who undoes the change now has seen it fail. A pod that is merely slow has not failed.
    pub is_evident: bool,
    /// The container has been started again, and may yet be fine.
    pub is_running: bool,
    pub after: SignedDuration,
    pub memory_limit: Option<Text>,
}

impl Trouble {
    fn new(symptom: Symptom, detail: Text, since: Timestamp, wait: SignedDuration) -> Self {
        let is_evident = matches!(symptom, Symptom::ConfigError | Symptom::ImagePull | Symptom::QuotaExceeded);
        let certain_at = Some(since + wait);
        Self {
            symptom,
            detail,
            container: None,
            doubt: None,
            certain_at,
            is_evident,
            is_running: false,
            after: SignedDuration::ZERO,
            memory_limit: None,
        }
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

    /// A quota or an admission rule that refuses pods shows only on the Deployment.
    pub(super) fn of_replica_set(seen: &Observation<'_>) -> Option<Self> {
        let message = seen.replica_failure.filter(|_| seen.current.len() < seen.replicas)?;
        let symptom = if message.contains("quota") { Symptom::QuotaExceeded } else { Symptom::ConfigError };
        Some(Self::new(symptom, said("Pods are refused", message), seen.changed_at, GRACE))
    }

    pub(super) fn of_pod(seen: &Observation<'_>, pod: &Pod) -> Option<Self> {
        let began = pod.created().max(seen.changed_at);
        let of_container = |container: &Container| {
            let waiting =
                container.state.waiting.as_ref().and_then(|waiting| Self::of_waiting(container, waiting, began));
            let trouble = waiting.or_else(|| Self::of_crash(seen, pod, container, container.last_crash()?))?;
            let is_injected = !seen.containers.contains(&&container.name);
            let doubt = is_injected.then_some(Doubt::SidecarFailed).or(trouble.doubt);
            Some(Self { container: Some(container.name.clone()), doubt, ..trouble })
        };
        // A sidecar that fails beside the application is an outage, whichever is seen first.
        pod.containers()
            .filter_map(of_container)
            .max_by_key(|it| (it.doubt.is_some(), it.certain_at.is_some()))
            .or_else(|| Self::of_unready(seen, pod, began))
    }

    fn of_waiting(container: &Container, waiting: &Waiting, began: Timestamp) -> Option<Self> {
        let name = &container.name;
        match waiting.reason.as_str() {
            // The registry's answer may hold a signed address.
            reason @ ("ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull") => {
                Some(Self::new(
                    Symptom::ImagePull,
                    format_smolstr!("The image of container {name} could not be pulled: {reason}."),
                    began,
                    GRACE,
                ))
            }
            "CreateContainerConfigError" | "CreateContainerError" => {
                let detail = said(&format!("Container {name} could not be created"), &waiting.message);
                let doubt = waiting.message.to_lowercase().contains("secret ").then_some(Doubt::MissingSecret);
                Some(Self { doubt, ..Self::new(Symptom::ConfigError, detail, began, GRACE) })
            }
            _ => None,
        }
    }

    /// The third crash is a loop. Running out of memory twice is no accident.
    fn of_crash(seen: &Observation<'_>, pod: &Pod, container: &Container, exit: &Terminated) -> Option<Self> {
        let finished = exit.finished_at?;
        let is_down = container.state.running.is_none();
        let is_over = !is_down && seen.now > finished + GRACE;
        if is_over || finished + SLACK < seen.changed_at {
            return None;
        }
        let (name, code) = (&container.name, exit.exit_code);
        let never_ran = matches!(exit.reason.as_str(), "StartError" | "ContainerCannotRun");
        let (symptom, needed, detail) = if exit.reason == "OOMKilled" || (never_ran && exit.mentions_oom) {
            (Symptom::OutOfMemory, 2, format_smolstr!("Container {name} was killed for running out of memory."))
        } else if never_ran {
            (Symptom::ConfigError, 2, format_smolstr!("The command of container {name} could not be run."))
        } else {
            (Symptom::CrashLoop, 3, format_smolstr!("Container {name} kept exiting, with status {code}."))
        };
        // An older pod's count has crashes from before the change. Only the kubelet's back-off shows that it loops now.
        let is_older = pod.created() + SLACK < seen.changed_at;
        let is_backing_off = container.state.waiting.as_ref().is_some_and(|it| it.reason == "CrashLoopBackOff");
        let is_loop = container.restart_count + u32::from(is_down) >= needed && (!is_older || is_backing_off);
        let ran_since =
            if is_older { exit.started_at.filter(|_| !never_ran).unwrap_or(finished) } else { pod.created() };
        Some(Self {
            certain_at: is_loop.then_some(finished),
            is_evident: is_loop || !container.ready,
            is_running: !is_down,
            after: finished.duration_since(ran_since),
            ..Self::new(symptom, detail, finished, SignedDuration::ZERO)
        })
    }

    fn of_unready(seen: &Observation<'_>, pod: &Pod, began: Timestamp) -> Option<Self> {
        if pod.ready_since().is_some() {
            return None;
        }
        if pod.condition("PodScheduled").is_some_and(|it| it.status == "False" && it.reason == "Unschedulable") {
            return Some(Self::new(
                Symptom::Unschedulable,
                "No node could take its pods.".into(),
                began,
                seen.patience,
            ));
        }
        let since = pod.condition("Ready")?.last_transition_time.map_or(began, |at| at.max(began));
        let waited = Elapsed(seen.patience).roughly();
        let Some(container) = pod.containers().find(|it| it.state.running.is_some() && !it.ready) else {
            return Some(if seen.lacks_config {
                Self::new(
                    Symptom::ConfigError,
                    "Its pods need a ConfigMap, or a key, that does not exist.".into(),
                    began,
                    GRACE,
                )
            } else {
                let detail = format_smolstr!("Its pods were not ready after {waited}.");
                Self { doubt: Some(Doubt::NeverStarted), ..Self::new(Symptom::NotReady, detail, since, seen.patience) }
            });
        };
        let detail = format_smolstr!("Container {} was not ready after {waited}.", container.name);
        let doubt = (!seen.containers.contains(&&container.name)).then_some(Doubt::SidecarFailed);
        // The wait for a pull or a back-off is not the container's.
        let started = container.state.running.as_ref().and_then(|it| it.started_at).map_or(since, |at| at.max(since));
        Some(Self {
            doubt,
            after: since.duration_since(began),
            ..Self::new(Symptom::NotReady, detail, started, seen.patience)
        })
    }
}

/// A sentence that ends in what Kubernetes said.
fn said(lead: &str, message: &str) -> Text {
    format_smolstr!("{lead}: {}", secret::scrub(&message[..message.floor_char_boundary(400)]))
}
