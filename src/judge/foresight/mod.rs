//! Rule 9: what the live objects show will fail. It only ever warns, and when unsure it says nothing.
//!
//! Each check lists the problems of a workload as it would be. Those that it already has are not this change's.

mod addresses;
mod autoscaler;
mod ports;
mod quota;
mod references;
mod resources;
mod scheduling;
mod services;

use k8s_openapi::api::core::v1::PodSpec;
pub use services::of_service;

use super::{Finding, Rule};
use crate::{
    api::{Foreseen, Text, Verdict},
    change::{Bundle, State, Transition},
    objects::{NeighbourKey, Workload},
};

const MOST_OF_ONE_CHECK: usize = 3;

struct Problem {
    /// Tells it from the other problems that its check can find.
    about: String,
    sentence: String,
    /// It is a problem only if this object really is missing.
    lacks: Option<NeighbourKey>,
}

impl Problem {
    fn new(about: impl Into<String>, sentence: String) -> Self {
        Self {
            about: about.into(),
            sentence,
            lacks: None,
        }
    }

    fn finding(self, kind: Foreseen) -> Finding {
        Finding {
            foreseen: Some(kind),
            lacks: self.lacks,
            ..Finding::new(Rule::LiveObjects, Verdict::Canary, self.sentence)
        }
    }
}

/// One version of a workload, among the other objects as they will be afterwards.
struct Subject<'a> {
    bundle: &'a Bundle<'a>,
    workload: &'a Workload,
    state: &'a State,
    pod: PodSpec,
}

impl Subject<'_> {
    fn namespace(&self) -> &Text {
        &self.workload.meta.namespace
    }

    fn knows(&self, kind: &str) -> bool {
        self.bundle.inventory.listed.contains(kind)
    }
}

/// Lists the problems of its first argument, which replaces the second.
type Check = fn(&Subject<'_>, Option<&Subject<'_>>) -> Vec<Problem>;

const PLACEMENT: &[&str] = &[
    "resources",
    "node",
    "affinity",
    "tolerations",
    "runtimeClassName",
    "ports",
    "hostNetwork",
    "strategy",
];
const SIZE: &[&str] = &[
    "resources",
    "strategy",
    "priorityClassName",
    "runtimeClassName",
    "activeDeadline",
    "restartPolicy",
];

/// Each with how the settings begin that can bring its problems about, so that most changes run none.
const CHECKS: [(Foreseen, &[&str], Check); 5] = [
    (
        Foreseen::MissingObject,
        references::SETTINGS,
        references::missing,
    ),
    (Foreseen::Scheduling, PLACEMENT, scheduling::unschedulable),
    (Foreseen::Quota, SIZE, quota::refused),
    (
        Foreseen::Autoscaler,
        &["resources"],
        autoscaler::without_request,
    ),
    (Foreseen::Port, ports::SETTINGS, ports::unreached),
];

/// `same_tenant` says whether another namespace's objects may be spoken of.
pub fn of_workload(
    bundle: &Bundle<'_>,
    transition: &Transition,
    same_tenant: &dyn Fn(&str) -> bool,
) -> Vec<Finding> {
    if bundle.inventory.listed.is_empty() || !transition.target.kind.is_workload() {
        return Vec::new();
    }
    let changes = &transition.changes;
    let adds_container = || {
        changes
            .iter()
            .any(|it| it.setting == "image" && it.from.is_none())
    };
    let is_due = |(kind, starts, _): &&(Foreseen, &[&str], Check)| {
        let touches = |it: &crate::api::Change| {
            starts.iter().any(|start| it.setting.starts_with(start))
                || (*kind == Foreseen::Port && ports::moves_listener(it))
        };
        changes.iter().any(touches)
            || adds_container()
            || (*kind == Foreseen::MissingObject && transition.after.lacks_config())
    };
    let mut findings: Vec<_> = addresses::unreached(bundle, transition, same_tenant)
        .map(|it| it.finding(Foreseen::Port))
        .collect();
    let mut due = CHECKS.iter().filter(is_due).peekable();
    if due.peek().is_none() {
        return findings;
    }
    let stored = bundle.inventory.workload(&transition.target);
    let (old, new) = bundle
        .workloads
        .get(&transition.target)
        .map_or((stored, stored), |it| {
            (it.before.as_ref(), it.after.as_ref())
        });
    let subject = |workload, state| {
        Some(Subject {
            bundle,
            workload,
            state,
            pod: Workload::pod(workload)?,
        })
    };
    let Some(new) = new.and_then(|new| subject(new, &transition.after)) else {
        return findings;
    };
    let old = old
        .zip(transition.before.as_deref())
        .and_then(|(old, state)| subject(old, state));
    for (kind, _, check) in due {
        let mut problems = check(&new, old.as_ref());
        if let Some(old) = old.as_ref().filter(|_| !problems.is_empty()) {
            let known = check(old, Some(old));
            problems.retain(|it| known.iter().all(|known| known.about != it.about));
        }
        problems.dedup_by(|one, other| one.about == other.about);
        findings.extend(
            problems
                .into_iter()
                .take(MOST_OF_ONE_CHECK)
                .map(|it| it.finding(*kind)),
        );
    }
    findings
}

/// As in `; the nearest is "shop-read"`, or nothing if no name is at all alike.
fn nearest<'a>(name: &str, existing: impl IntoIterator<Item = &'a Text>) -> String {
    crate::text::nearest(name, existing.into_iter().map(Text::as_str))
        .map(|it| format!(" (the nearest is {it})"))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests;
