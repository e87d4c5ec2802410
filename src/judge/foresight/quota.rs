//! A ResourceQuota or a LimitRange will refuse the pods.

use k8s_openapi::api::core::v1::{LimitRangeItem, ResourceQuota, ResourceQuotaSpec};

use super::{Problem, Subject, resources::PodNeeds, scheduling::satisfies};
use crate::{
    api::Text,
    objects::{NeighbourSpec, Quantities, Quantity, workload::Replacement},
};

const UNLESS: &str = "its pods will be refused, unless this release changes that too";

pub fn refused(it: &Subject<'_>, old: Option<&Subject<'_>>) -> Vec<Problem> {
    let wants_pods =
        it.workload.progress.replicas > 0 || it.workload.kind.replacement == Replacement::PerNode;
    let Some(needs) = it.needs().filter(|_| it.knows("LimitRange") && wants_pods) else {
        return Vec::new();
    };
    let mut problems = Vec::new();
    for (name, range) in it.limit_ranges("Container") {
        for container in &needs.containers {
            let whose = format!("container {}", container.name);
            problems.extend(out_of_range(
                name,
                range,
                &whose,
                &container.requests,
                &container.limits,
            ));
        }
    }
    for (name, range) in it.limit_ranges("Pod") {
        problems.extend(out_of_range(
            name,
            range,
            "a pod",
            &needs.requests,
            &needs.limits,
        ));
    }
    for (name, facts) in it.bundle.neighbours_in(it.namespace(), "ResourceQuota") {
        if let NeighbourSpec::Quota(quota) = facts {
            problems.extend(over_quota(it, &needs, old, name, quota).unwrap_or_default());
        }
    }
    problems
}

fn out_of_range(
    name: &Text,
    range: &LimitRangeItem,
    whose: &str,
    requests: &Quantities,
    limits: &Quantities,
) -> Option<Problem> {
    let [least, most, ratios] = [&range.min, &range.max, &range.max_limit_request_ratio]
        .map(|it| Quantity::all(it.as_ref()));
    let fact = |resource: &String| {
        let (request, limit) = (
            requests.get(resource).copied(),
            limits.get(resource).copied(),
        );
        let shown = |amount: Quantity| amount.of(resource);
        let is_past = |ratio: Quantity, limit: Quantity, request: Quantity| {
            limit.0 / 1000 * 1000 > ratio.0 / 1_000_000 * (request.0 / 1000)
        };
        Some(
            match (
                request,
                limit,
                least.get(resource),
                most.get(resource),
                ratios.get(resource),
            ) {
                (_, Some(limit), _, Some(most), _) if limit > *most => {
                    format!(
                        "allows a {resource} limit of {} at most, and {whose} has {}",
                        shown(*most),
                        shown(limit)
                    )
                }
                (Some(request), Some(limit), ..) if request > limit => {
                    format!(
                        "gives {whose} a {resource} limit of {}, under its request of {}",
                        shown(limit),
                        shown(request)
                    )
                }
                (Some(request), _, Some(least), ..) if request < *least => {
                    format!(
                        "needs a {resource} request of {} at least, and {whose} has {}",
                        shown(*least),
                        shown(request)
                    )
                }
                (Some(request), Some(limit), .., Some(ratio))
                    if is_past(*ratio, limit, request) =>
                {
                    format!(
                        "allows a {resource} limit of {} times the request, and {whose} has {} for {}",
                        ratio.of(""),
                        shown(limit),
                        shown(request)
                    )
                }
                _ => return None,
            },
        )
    };
    let (resource, fact) = requests
        .keys()
        .chain(limits.keys())
        .find_map(|resource| Some((resource, fact(resource)?)))?;
    Some(Problem::new(
        format!("{name} {whose} {resource}"),
        format!("LimitRange {name} {fact}: {UNLESS}"),
    ))
}

fn over_quota(
    it: &Subject<'_>,
    needs: &PodNeeds<'_>,
    old: Option<&Subject<'_>>,
    name: &Text,
    quota: &ResourceQuota,
) -> Option<Vec<Problem>> {
    let spec = quota
        .spec
        .as_ref()
        .filter(|spec| is_in_scope(it, needs, spec) == Some(true))?;
    // A quota in a file has no status, and the live one says what is used.
    let live = match it.bundle.inventory.neighbour(&(
        it.namespace().clone(),
        "ResourceQuota",
        name.clone(),
    )) {
        Some(NeighbourSpec::Quota(live)) => live.status.as_ref(),
        _ => None,
    };
    let used = Quantity::all(live.and_then(|status| status.used.as_ref()));
    let old_needs = old.and_then(|old| {
        old.needs()
            .filter(|needs| is_in_scope(old, needs, spec) != Some(false))
    });
    let problem = |(tracked, hard): (String, Quantity)| {
        let about = format!("{name} {tracked}");
        if let Some(container) = unspecified(needs, &tracked) {
            return Some(Problem::new(
                about + " unset",
                format!(
                    "ResourceQuota {name} needs {tracked}, which container {container} does not set: {UNLESS}"
                ),
            ));
        }
        let each = charge(needs, &tracked).filter(|each| each.0 > 0)?;
        let before = old_needs
            .as_ref()
            .and_then(|needs| charge(needs, &tracked))
            .unwrap_or_default();
        let (peak, is_surge) = peak(
            it,
            old,
            used.get(&tracked).copied().unwrap_or_default(),
            before,
            each,
        );
        let when = if is_surge { " during the rollout" } else { "" };
        let sentence = format!(
            "ResourceQuota {name} allows {} of {tracked}, and this needs {}{when}: {UNLESS}",
            hard.of(&tracked),
            peak.of(&tracked)
        );
        (peak > hard).then(|| Problem::new(about, sentence))
    };
    Some(
        Quantity::all(spec.hard.as_ref())
            .into_iter()
            .filter_map(problem)
            .collect(),
    )
}

/// The least that the namespace must have in use at some point of the rollout, and whether that is for the surge.
fn peak(
    it: &Subject<'_>,
    old: Option<&Subject<'_>>,
    used: Quantity,
    before: Quantity,
    each: Quantity,
) -> (Quantity, bool) {
    let progress = &it.workload.progress;
    let running = old.map_or(Some(0), |old| old.workload.progress.settled_pods);
    let pods = match it.workload.kind.replacement {
        Replacement::NextJob => return (each, false),
        Replacement::PerNode => running.unwrap_or_default().max(1),
        Replacement::Surge | Replacement::InPlace => progress.needed,
    };
    // In the middle of a rollout, nobody can say how much of what is used will be given back.
    let Some(running) = running else {
        return (each.times(pods), false);
    };
    let replaced = running.saturating_sub(progress.replicas.saturating_sub(progress.needed));
    let at_end = used.minus(before.times(replaced)).plus(each.times(pods));
    if !progress.must_surge || running == 0 || running > pods {
        return (at_end, false);
    }
    (used.plus(each).max(at_end.plus(before)), true)
}

/// What one pod counts for.
fn charge(needs: &PodNeeds<'_>, tracked: &str) -> Option<Quantity> {
    match (tracked, tracked.strip_prefix("limits.")) {
        ("pods" | "count/pods", _) => Some(Quantity::ONE),
        (_, Some(resource)) => needs.limits.get(resource).copied(),
        _ => needs
            .requests
            .get(tracked.trim_start_matches("requests."))
            .copied(),
    }
}

/// A quota on CPU or memory has every container say how much it needs.
fn unspecified<'a>(needs: &PodNeeds<'a>, tracked: &str) -> Option<&'a str> {
    let (side, resource) = tracked.split_once('.').unwrap_or(("requests", tracked));
    let mut containers = needs
        .containers
        .iter()
        .filter(|_| matches!(resource, "cpu" | "memory"));
    containers
        .find(|it| {
            !if side == "limits" {
                &it.limits
            } else {
                &it.requests
            }
            .contains_key(resource)
        })
        .map(|it| it.name)
}

/// There is no answer for a scope that the template alone cannot decide.
fn is_in_scope(it: &Subject<'_>, needs: &PodNeeds<'_>, spec: &ResourceQuotaSpec) -> Option<bool> {
    let plain = spec
        .scopes
        .iter()
        .flatten()
        .map(|scope| (scope, "Exists", None));
    let selected = spec
        .scope_selector
        .iter()
        .flat_map(|it| it.match_expressions.iter().flatten());
    let mut amounts = needs
        .containers
        .iter()
        .flat_map(|it| it.requests.iter().chain(&it.limits));
    let is_best_effort = !amounts
        .any(|(resource, amount)| matches!(resource.as_str(), "cpu" | "memory") && amount.0 > 0);
    let matches =
        |(scope, operator, values): (&String, &str, Option<&[String]>)| match scope.as_str() {
            "Terminating" => Some(it.pod.active_deadline_seconds.is_some()),
            "NotTerminating" => Some(it.pod.active_deadline_seconds.is_none()),
            "BestEffort" => Some(is_best_effort),
            "NotBestEffort" => Some(!is_best_effort),
            // A pod that names no class may be given the cluster's default one.
            "PriorityClass" => Some(satisfies(
                Some(&it.pod.priority_class_name.as_ref()?.into()),
                operator,
                values,
            )),
            _ => None,
        };
    let all: Option<Vec<bool>> = plain
        .chain(selected.map(|it| (&it.scope_name, it.operator.as_str(), it.values.as_deref())))
        .map(matches)
        .collect();
    Some(!all?.contains(&false))
}
