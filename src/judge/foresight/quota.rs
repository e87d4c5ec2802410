//! A ResourceQuota will refuse the pods.

use k8s_openapi::api::core::v1::ResourceQuotaSpec;

use super::{
    limit_ranges::{
        UNLESS, {self},
    },
    resources::PodNeeds,
    selectors::satisfies,
    view::{Hazard, WorkloadView},
};
use crate::{
    api::Text,
    objects::{NeighbourSpec, Quantities, Quantity},
};

/// What each LimitRange and ResourceQuota of the namespace has against the pods.
pub fn refused(new: &WorkloadView<'_>, old: Option<&WorkloadView<'_>>) -> Vec<Hazard> {
    let wants_pods = new.workload.progress.replicas > 0 || new.workload.kind.runs_on_every_node();
    if !wants_pods || !new.knows_every("LimitRange") {
        return Vec::new();
    }
    let Some(needs) = new.needs() else {
        return Vec::new();
    };
    let mut hazards = limit_ranges::exceeded(new, &needs);
    let demand = Demand { new, old, needs };
    for (name, quota) in new.bundle.neighbours_in(new.namespace(), "ResourceQuota") {
        if let NeighbourSpec::Quota(quota) = quota
            && let Some(spec) = &quota.spec
        {
            let key = new.neighbour("ResourceQuota", name);
            let found = demand.over_quota(name, spec).into_iter();
            hazards.extend(found.map(|hazard| hazard.resting_on(key.clone())));
        }
    }
    hazards
}

/// What a rollout asks of its namespace.
struct Demand<'a> {
    new: &'a WorkloadView<'a>,
    old: Option<&'a WorkloadView<'a>>,
    needs: PodNeeds<'a>,
}

/// The least that the namespace must have in use at some point of the rollout.
enum Peak {
    AtEnd(Quantity),
    /// While a new pod runs beside the old ones.
    InSurge(Quantity),
}

impl Demand<'_> {
    fn over_quota(&self, name: &Text, spec: &ResourceQuotaSpec) -> Vec<Hazard> {
        if is_in_scope(self.new, &self.needs, spec) != Some(true) {
            return Vec::new();
        }
        let (used, old_needs) = (self.used(name), self.old_needs_under(spec));
        let mut hazards = Vec::new();
        for (tracked, hard) in Quantity::all(spec.hard.as_ref()) {
            if let Some(container) = unspecified(&self.needs, &tracked) {
                let fact = format!(
                    "ResourceQuota {name} needs {tracked}, which container {container} does not set"
                );
                hazards.push(Hazard::new(
                    format!("{name} {tracked} unset"),
                    format!("{fact}: {UNLESS}"),
                ));
                continue;
            }
            let Some(new_pod) = charge(&self.needs, &tracked).filter(|charge| charge.0 > 0) else {
                continue;
            };
            let old_pod = old_needs.as_ref().and_then(|needs| charge(needs, &tracked));
            let used = used.get(&tracked).copied().unwrap_or_default();
            let (peak, when) = match self.peak(used, old_pod.unwrap_or_default(), new_pod) {
                Peak::AtEnd(peak) => (peak, ""),
                Peak::InSurge(peak) => (peak, " during the rollout"),
            };
            if peak > hard {
                let (hard, peak) = (hard.of(&tracked), peak.of(&tracked));
                let fact = format!(
                    "ResourceQuota {name} allows {hard} of {tracked}, and this needs {peak}{when}"
                );
                hazards.push(Hazard::new(
                    format!("{name} {tracked}"),
                    format!("{fact}: {UNLESS}"),
                ));
            }
        }
        hazards
    }

    /// A quota in a file has no status, so the live one says what is used.
    fn used(&self, quota: &Text) -> Quantities {
        let key = self.new.neighbour("ResourceQuota", quota);
        let Some(NeighbourSpec::Quota(live)) = self.new.bundle.inventory.neighbour(&key) else {
            return Quantities::new();
        };
        Quantity::all(live.status.as_ref().and_then(|status| status.used.as_ref()))
    }

    /// What an old pod needs, unless the quota surely does not count it.
    fn old_needs_under(&self, spec: &ResourceQuotaSpec) -> Option<PodNeeds<'_>> {
        let old = self.old?;
        old.needs()
            .filter(|needs| is_in_scope(old, needs, spec) != Some(false))
    }

    fn peak(&self, used: Quantity, old_pod: Quantity, new_pod: Quantity) -> Peak {
        let (kind, progress) = (self.new.workload.kind, &self.new.workload.progress);
        if kind.runs_jobs() {
            return Peak::AtEnd(new_pod);
        }
        let running = match self.old {
            Some(old) => old.workload.progress.settled_pods,
            None => Some(0),
        };
        let pods = if kind.runs_on_every_node() {
            running.unwrap_or_default().max(1)
        } else {
            progress.needed
        };
        // In the middle of a rollout, nobody can say how much of what is used will be given back.
        let Some(running) = running else {
            return Peak::AtEnd(new_pod.times(pods));
        };
        let left_alone = progress.replicas.saturating_sub(progress.needed);
        let replaced = running.saturating_sub(left_alone);
        let at_end = used
            .minus(old_pod.times(replaced))
            .plus(new_pod.times(pods));
        if !progress.must_surge || running == 0 || running > pods {
            return Peak::AtEnd(at_end);
        }
        Peak::InSurge(used.plus(new_pod).max(at_end.plus(old_pod)))
    }
}

/// What one pod counts for.
fn charge(needs: &PodNeeds<'_>, tracked: &str) -> Option<Quantity> {
    if matches!(tracked, "pods" | "count/pods") {
        return Some(Quantity::ONE);
    }
    match tracked.strip_prefix("limits.") {
        Some(resource) => needs.total.limits.get(resource).copied(),
        None => needs
            .total
            .requests
            .get(tracked.trim_start_matches("requests."))
            .copied(),
    }
}

fn is_compute(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory")
}

/// A quota on CPU or memory has every container say how much it needs. This names one that does not.
fn unspecified<'a>(needs: &PodNeeds<'a>, tracked: &str) -> Option<&'a str> {
    let (side, resource) = tracked.split_once('.').unwrap_or(("requests", tracked));
    if !is_compute(resource) {
        return None;
    }
    for container in &needs.containers {
        let amounts = match side {
            "limits" => &container.resources.limits,
            _ => &container.resources.requests,
        };
        if !amounts.contains_key(resource) {
            return Some(container.name);
        }
    }
    None
}

/// There is no answer for a scope that the template alone cannot decide.
fn is_in_scope(
    view: &WorkloadView<'_>,
    needs: &PodNeeds<'_>,
    spec: &ResourceQuotaSpec,
) -> Option<bool> {
    let matches = |scope: &str, operator: &str, values: Option<&[String]>| match scope {
        "Terminating" => Some(view.pod.active_deadline_seconds.is_some()),
        "NotTerminating" => Some(view.pod.active_deadline_seconds.is_none()),
        "BestEffort" => Some(is_best_effort(needs)),
        "NotBestEffort" => Some(!is_best_effort(needs)),
        "PriorityClass" => {
            // A pod that names no class may be given the cluster's default one.
            let class = view.pod.priority_class_name.as_deref()?;
            Some(satisfies(Some(class), operator, values))
        }
        _ => None,
    };
    let mut is_in_all = true;
    for scope in spec.scopes.iter().flatten() {
        is_in_all &= matches(scope, "Exists", None)?;
    }
    if let Some(selector) = &spec.scope_selector {
        for scope in selector.match_expressions.iter().flatten() {
            is_in_all &= matches(&scope.scope_name, &scope.operator, scope.values.as_deref())?;
        }
    }
    Some(is_in_all)
}

fn is_best_effort(needs: &PodNeeds<'_>) -> bool {
    let resources = needs
        .containers
        .iter()
        .map(|container| &container.resources);
    let mut amounts =
        resources.flat_map(|resources| resources.requests.iter().chain(&resources.limits));
    !amounts.any(|(resource, amount)| is_compute(resource) && amount.0 > 0)
}
