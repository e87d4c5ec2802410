//! Rule 7: what the live objects show will fail. It only ever warns, and when unsure it says nothing.
//!
//! Each check lists the hazards of a workload as it would be. Those that it already has are not this change's.

mod addresses;
mod autoscaler;
mod limit_ranges;
mod nodes;
mod ports;
mod quota;
mod references;
mod resources;
mod scheduling;
mod selectors;
mod services;
mod view;

use view::{Hazard, WorkloadView};

use super::{Finding, Rule};
use crate::{
    api::{Change, Foreseen, Target, Verdict},
    change::{Bundle, State, Transition},
    model::{Field, Probe},
    settings::Reference,
};

const MOST_OF_ONE_CHECK: usize = 3;

struct Check {
    kind: Foreseen,
    /// Whether the transition can bring its hazards about, so that most changes run no check.
    is_due: fn(&Transition) -> bool,
    /// Lists the hazards of the first version, which replaces the second.
    hazards: fn(&WorkloadView<'_>, Option<&WorkloadView<'_>>) -> Vec<Hazard>,
}

const CHECKS: [Check; 5] = [
    Check {
        kind: Foreseen::MissingObject,
        is_due: |transition| {
            touches(transition, REFERENCES) || refers_to_missing_config(transition)
        },
        hazards: |new, _| references::missing(new),
    },
    Check {
        kind: Foreseen::Scheduling,
        is_due: |transition| touches(transition, PLACEMENT),
        hazards: |new, old| Vec::from_iter(scheduling::unschedulable(new, old)),
    },
    Check {
        kind: Foreseen::Quota,
        is_due: |transition| touches(transition, SIZE),
        hazards: quota::refused,
    },
    Check {
        kind: Foreseen::Autoscaler,
        is_due: |transition| touches(transition, &[Field::Resources]),
        hazards: autoscaler::without_request,
    },
    Check {
        kind: Foreseen::Port,
        is_due: |transition| {
            touches(transition, PORTS) || transition.changes.iter().any(ports::moves_listener)
        },
        hazards: ports::unreached,
    },
];

const REFERENCES: &[Field] = &[
    Field::Volume,
    Field::ServiceAccount,
    Field::PriorityClass,
    Field::RuntimeClass,
];
const PORTS: &[Field] = &[
    Field::Ports,
    Field::Probe(Probe::Liveness),
    Field::Probe(Probe::Readiness),
    Field::Probe(Probe::Startup),
];
const PLACEMENT: &[Field] = &[
    Field::Resources,
    Field::NodeSelector,
    Field::NodeName,
    Field::Affinity,
    Field::Tolerations,
    Field::RuntimeClass,
    Field::Ports,
    Field::HostNetwork,
    Field::Strategy,
];
const SIZE: &[Field] = &[
    Field::Resources,
    Field::Strategy,
    Field::PriorityClass,
    Field::RuntimeClass,
    Field::ActiveDeadline,
    Field::RestartPolicy,
];

/// Whether a setting in one of these fields changes. A new container brings settings of every sort.
fn touches(transition: &Transition, fields: &[Field]) -> bool {
    let is_listed = |change: &Change| fields.contains(&change.setting.field());
    transition
        .changes
        .iter()
        .any(|change| is_listed(change) || adds_container(change))
}

/// With the same references, the old version misses all that the new one does.
fn refers_to_missing_config(transition: &Transition) -> bool {
    fn references(state: &State) -> Option<&[Reference]> {
        Some(&state.template.as_ref()?.references)
    }
    transition.after.lacks_config()
        && transition.before.as_deref().and_then(references) != references(&transition.after)
}

fn adds_container(change: &Change) -> bool {
    change.setting.is_image() && change.from.is_none()
}

/// `same_tenant` says whether another namespace's objects may be spoken of.
pub fn of_workload(
    bundle: &Bundle<'_>,
    transition: &Transition,
    same_tenant: &dyn Fn(&str) -> bool,
) -> Vec<Finding> {
    if bundle.inventory.listed.is_empty() || !transition.target.kind.is_workload() {
        return Vec::new();
    }
    let unreached = addresses::unreached(bundle, transition, same_tenant);
    let mut findings: Vec<_> = warnings(Foreseen::Port, unreached).collect();

    let due: Vec<_> = CHECKS
        .iter()
        .filter(|check| (check.is_due)(transition))
        .collect();
    if !due.is_empty()
        && let Some((new, old)) = views(bundle, transition)
    {
        for check in due {
            findings.extend(warnings(check.kind, check.new_hazards(&new, old.as_ref())));
        }
    }
    findings
}

/// A new Service comes before its workload, so only an edit or a deletion can show anything.
pub fn of_service(
    bundle: &Bundle<'_>,
    target: &Target,
    same_tenant: &dyn Fn(&str) -> bool,
) -> Vec<Finding> {
    let Some(edit) = bundle.services.get(target) else {
        return Vec::new();
    };
    let Some(before) = &edit.before else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    if let Some(after) = &edit.after {
        findings.extend(warnings(
            Foreseen::Service,
            services::selects_nothing(bundle, before, after),
        ));
        if findings.is_empty() {
            findings.extend(warnings(
                Foreseen::Port,
                services::sends_nowhere(bundle, before, after),
            ));
        }
    }
    if edit
        .after
        .as_ref()
        .is_none_or(|after| after.exposed != before.exposed)
    {
        findings.extend(warnings(
            Foreseen::Service,
            services::loses_caller(bundle, target, same_tenant),
        ));
    }
    findings
}

/// The workload as it would be, and as it is unless it is new.
fn views<'a>(
    bundle: &'a Bundle<'a>,
    transition: &'a Transition,
) -> Option<(WorkloadView<'a>, Option<WorkloadView<'a>>)> {
    let stored = bundle.inventory.workload(&transition.target);
    let (old, new) = match bundle.workloads.get(&transition.target) {
        Some(edit) => (edit.before.as_ref(), edit.after.as_ref()),
        None => (stored, stored),
    };
    let new = WorkloadView::new(bundle, new?, &transition.after)?;
    let old = old.and_then(|old| WorkloadView::new(bundle, old, transition.before.as_deref()?));
    Some((new, old))
}

impl Check {
    fn new_hazards(&self, new: &WorkloadView<'_>, old: Option<&WorkloadView<'_>>) -> Vec<Hazard> {
        let mut hazards = (self.hazards)(new, old);
        if !hazards.is_empty()
            && let Some(old) = old
        {
            let known = (self.hazards)(old, Some(old));
            hazards.retain(|hazard| known.iter().all(|known| known.about != hazard.about));
        }
        hazards.dedup_by(|one, other| one.about == other.about);
        hazards
    }
}

fn warnings(
    kind: Foreseen,
    hazards: impl IntoIterator<Item = Hazard>,
) -> impl Iterator<Item = Finding> {
    hazards
        .into_iter()
        .take(MOST_OF_ONE_CHECK)
        .map(move |hazard| Finding {
            foreseen: Some(kind),
            rests_on: hazard.rests_on,
            ..Finding::new(Rule::LiveObjects, Verdict::Canary, hazard.sentence)
        })
}

#[cfg(test)]
mod tests;
