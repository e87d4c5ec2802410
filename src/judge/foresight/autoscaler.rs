//! An autoscaler loses the request that it divides by.

use k8s_openapi::api::autoscaling::v2::{HorizontalPodAutoscalerSpec, MetricSpec};

use super::{Problem, Subject, resources::Role};
use crate::objects::NeighbourSpec;

pub fn without_request(it: &Subject<'_>, old: Option<&Subject<'_>>) -> Vec<Problem> {
    let Some(needs) = it
        .needs()
        .filter(|_| old.is_some() && it.knows("LimitRange"))
    else {
        return Vec::new();
    };
    let mut problems = Vec::new();
    for (name, facts) in it
        .bundle
        .neighbours_in(it.namespace(), "HorizontalPodAutoscaler")
    {
        let NeighbourSpec::Autoscaler(spec) = facts else {
            continue;
        };
        if spec.scale_target_ref.kind != it.workload.kind.resource.kind
            || spec.scale_target_ref.name != it.workload.meta.name
        {
            continue;
        }
        for (resource, only) in divisors(spec) {
            let mut measured = needs
                .containers
                .iter()
                .filter(|it| it.role != Role::Init && only.is_none_or(|name| name == it.name));
            problems.extend(measured.find(|it| !it.requests.contains_key(resource)).map(|container| {
                let fact = format!("HorizontalPodAutoscaler {name} divides by the {resource} request, and container {} has none", container.name);
                Problem::new(format!("{name} {resource}"), format!("{fact}: it will stop scaling, unless this release updates it too"))
            }));
        }
    }
    problems
}

/// Each resource that is measured as a share of its request, with its container if only one counts.
fn divisors(spec: &HorizontalPodAutoscalerSpec) -> Vec<(&str, Option<&str>)> {
    fn divisor(metric: &MetricSpec) -> Option<(&str, Option<&str>)> {
        let whole = metric
            .resource
            .iter()
            .map(|it| (&it.target, it.name.as_str(), None));
        let one = metric
            .container_resource
            .iter()
            .map(|it| (&it.target, it.name.as_str(), Some(it.container.as_str())));
        whole
            .chain(one)
            .find(|(target, ..)| target.type_ == "Utilization")
            .map(|(_, resource, only)| (resource, only))
    }
    spec.metrics.as_ref().map_or_else(
        || vec![("cpu", None)],
        |metrics| metrics.iter().filter_map(divisor).collect(),
    )
}
