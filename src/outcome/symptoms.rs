//! The symptoms that pods can show, and when each is more than a hiccup.

use jiff::{SignedDuration, Timestamp};
use smol_str::format_smolstr;

use super::{
    Observation, Pod, Trouble, cause,
    cause::Cause,
    container::{ContainerStatus, Ending, Terminated},
};
use crate::{
    api::{Doubt, Elapsed, Symptom, Text},
    redact,
    text::first_bytes,
    time::Saturating,
};

/// Long enough for a ConfigMap that is applied just after its Deployment, or for a second try at a pull.
pub const GRACE: SignedDuration = SignedDuration::from_secs(10);
/// Pods' times are cut to the second, and come from other machines' clocks.
const SLACK: SignedDuration = SignedDuration::from_secs(2);

pub fn of_pod(seen: &Observation<'_>, pod: &Pod) -> Option<Trouble> {
    let began = pod.created().max(seen.changed_at);
    let troubles = pod.containers().filter_map(|container| {
        let trouble =
            of_waiting(seen, container, began).or_else(|| of_crash(seen, pod, container))?;
        Some(in_container(seen, pod, container, trouble))
    });
    // A sidecar that fails beside the application is an outage, whichever is seen first.
    let worst =
        troubles.max_by_key(|trouble| (trouble.doubt.is_some(), trouble.certain_at.is_some()));
    let trouble = worst.or_else(|| of_unready(seen, pod, began))?;
    Some(Trouble {
        pod: Some(pod.name().clone()),
        ..trouble
    })
}

/// A quota or an admission rule that refuses pods leaves no pod to show it.
pub fn of_refusal(seen: &Observation<'_>) -> Option<Trouble> {
    let message = seen.refusal?;
    if seen.current.len() >= seen.replicas {
        return None;
    }
    let detail = quoting("Pods are refused", message);
    if message.contains("exceeded quota") || message.contains("failed quota") {
        return Some(Trouble::new(
            Symptom::QuotaExceeded,
            detail,
            seen.changed_at,
            GRACE,
        ));
    }
    let trouble = Trouble::new(Symptom::ConfigError, detail, seen.changed_at, GRACE);
    Some(trouble.caused_by(Cause::in_message(message), &seen.changes))
}

/// By how its pods exited, if they are still there. One that ran out of memory or never ran has that symptom.
pub fn of_failed_job(seen: &Observation<'_>, pods: &[&Pod], at: Timestamp) -> Trouble {
    for pod in pods {
        // A sidecar is stopped when its pod ends, and may then exit with any status.
        let mut containers = pod.deciding_containers().iter().collect::<Vec<_>>();
        containers.sort_by_key(|container| seen.is_injected(&container.name));
        for container in containers {
            let Some(exit) = container.last_crash().filter(|exit| exit.exit_code != 0) else {
                continue;
            };
            let mut trouble = of_exit(seen, container, exit, at);
            if exit.ending() == Ending::Exited {
                let (name, status) = (&container.name, exit.exit_code);
                trouble.symptom = Symptom::JobFailed;
                trouble.detail = format_smolstr!("Container {name} exited with status {status}.");
            }
            trouble.is_evident = true;
            trouble.pod = Some(pod.name().clone());
            return in_container(seen, pod, container, trouble);
        }
    }
    Trouble {
        is_evident: true,
        ..Trouble::new(
            Symptom::JobFailed,
            Text::default(),
            at,
            SignedDuration::ZERO,
        )
    }
}

/// Whether a container has crashed often enough since the change, though it may be running again.
pub fn has_looped(seen: &Observation<'_>, pod: &Pod) -> bool {
    pod.containers()
        .any(|container| is_looping(seen, pod, container))
}

/// The third crash is a loop, and twice out of memory is no accident.
fn is_looping(seen: &Observation<'_>, pod: &Pod, container: &ContainerStatus) -> bool {
    let needed = match container.last_crash().map(Terminated::ending) {
        None => return false,
        Some(Ending::Exited) => 3,
        Some(Ending::OutOfMemory | Ending::NeverRan) => 2,
    };
    pod.exits_since(container, seen.exits_before) >= needed
}

/// Names the container. One that is no part of the change casts doubt on the failure.
fn in_container(
    seen: &Observation<'_>,
    pod: &Pod,
    container: &ContainerStatus,
    mut trouble: Trouble,
) -> Trouble {
    trouble.container = Some(container.name.clone());
    if seen.is_injected(&container.name) {
        trouble.doubt = Some(Doubt::SidecarFailed);
    } else if pod.is_initialising() && !seen.touches(&container.name) {
        trouble.doubt = trouble.doubt.or(Some(Doubt::InitContainerFailed));
    }
    trouble
}

fn of_waiting(
    seen: &Observation<'_>,
    container: &ContainerStatus,
    began: Timestamp,
) -> Option<Trouble> {
    let waiting = container.state.waiting.as_ref()?;
    let (name, reason) = (&container.name, waiting.reason.as_str());
    match reason {
        // The message is left out, since the registry's answer may hold a signed address.
        "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
            let detail =
                format_smolstr!("The image of container {name} could not be pulled: {reason}.");
            let trouble = Trouble::new(Symptom::ImagePull, detail, began, GRACE);
            Some(trouble.caused_by(cause::IMAGE, &seen.changes))
        }
        "CreateContainerConfigError" | "CreateContainerError" => {
            let lead = format!("Container {name} could not be created");
            let detail = quoting(&lead, &waiting.message);
            let cause = Cause::in_message(&waiting.message);
            let mut trouble = Trouble::new(Symptom::ConfigError, detail, began, GRACE);
            if cause == cause::MEMORY {
                trouble.symptom = Symptom::OutOfMemory;
            }
            Some(trouble.caused_by(cause, &seen.changes))
        }
        _ => None,
    }
}

fn of_crash(seen: &Observation<'_>, pod: &Pod, container: &ContainerStatus) -> Option<Trouble> {
    let exit = container.last_crash()?;
    let finished = exit.finished_at?;
    let has_recovered = container.is_running() && seen.now > finished.plus(GRACE);
    if has_recovered || finished.plus(SLACK) < seen.changed_at {
        return None;
    }
    // A pod that is older than the change has had it only since the container last started.
    let is_older = pod.created().plus(SLACK) < seen.changed_at;
    let ran_since = if !is_older {
        pod.created()
    } else if exit.never_ran() {
        finished
    } else {
        exit.started_at.unwrap_or(finished)
    };
    let is_loop = is_looping(seen, pod, container);
    Some(Trouble {
        certain_at: is_loop.then_some(finished),
        is_evident: is_loop || !container.ready,
        is_running: container.is_running(),
        after: finished.duration_since(ran_since),
        ..of_exit(seen, container, exit, finished)
    })
}

fn of_exit(
    seen: &Observation<'_>,
    container: &ContainerStatus,
    exit: &Terminated,
    at: Timestamp,
) -> Trouble {
    let (name, status) = (&container.name, exit.exit_code);
    let trouble = |symptom, detail| Trouble::new(symptom, detail, at, SignedDuration::ZERO);
    match exit.ending() {
        Ending::OutOfMemory => {
            let detail = format_smolstr!("Container {name} was killed for running out of memory.");
            trouble(Symptom::OutOfMemory, detail)
        }
        Ending::NeverRan => {
            let detail = format_smolstr!("The command of container {name} could not be run.");
            trouble(Symptom::ConfigError, detail).caused_by(exit.message.cause, &seen.changes)
        }
        Ending::Exited => {
            let detail = format_smolstr!("Container {name} kept exiting, with status {status}.");
            trouble(Symptom::CrashLoop, detail)
        }
    }
}

fn of_unready(seen: &Observation<'_>, pod: &Pod, began: Timestamp) -> Option<Trouble> {
    if pod.ready_since().is_some() {
        return None;
    }
    // A scheduling gate, such as that of a queue or an autoscaler, is a wait for room too.
    if pod.node().is_none() && pod.containers().next().is_none() {
        let detail = "No node could take its pods.".into();
        return Some(Trouble::new(
            Symptom::Unschedulable,
            detail,
            began,
            seen.patience,
        ));
    }
    let since = pod.readiness_changed_at().unwrap_or(began).max(began);
    let waited = Elapsed(seen.patience).roughly();
    if let Some(container) = pod
        .containers()
        .find(|container| container.is_running_unready())
    {
        let detail = format_smolstr!("Container {} was not ready after {waited}.", container.name);
        // The wait for a pull or a back-off is not the container's.
        let started = container.last_start().unwrap_or(since).max(since);
        let well_until = pod.lost_readiness_at().unwrap_or(began).max(began);
        let trouble = Trouble {
            is_running: true,
            is_starting: container.started != Some(true),
            // A probe that keeps killing a container leaves it running for most of the time.
            is_evident: pod.exits_since(container, seen.exits_before) >= 2,
            after: well_until.duration_since(began),
            ..Trouble::new(Symptom::NotReady, detail, started, seen.patience)
        };
        return Some(in_container(seen, pod, container, trouble));
    }
    if seen.lacks_config {
        let detail = "Its pods need a ConfigMap, or a key, that does not exist.".into();
        let trouble = Trouble::new(Symptom::ConfigError, detail, began, GRACE);
        return Some(trouble.caused_by(cause::CONFIG, &seen.changes));
    }
    let detail = format_smolstr!("Its pods were not ready after {waited}.");
    let trouble = Trouble::new(Symptom::NotReady, detail, since, seen.patience);
    Some(trouble.caused_by(cause::VOLUME, &seen.changes))
}

/// A sentence that ends in what Kubernetes said.
fn quoting(lead: &str, message: &str) -> Text {
    format_smolstr!("{lead}: {}", redact::scrub(first_bytes(message, 400)))
}
