//! An autoscaler loses the request that it divides by.

use k8s_openapi::api::autoscaling::v2::{HorizontalPodAutoscalerSpec, MetricSpec};

use super::{
    resources::{ContainerNeeds, Role},
    view::{Hazard, WorkloadView},
};
use crate::objects::{NeighbourSpec, Workload};

pub fn without_request(new: &WorkloadView<'_>, old: Option<&WorkloadView<'_>>) -> Vec<Hazard> {
    if old.is_none() || !new.knows_every("LimitRange") {
        return Vec::new();
    }
    let Some(needs) = new.needs() else {
        return Vec::new();
    };
    let mut hazards = Vec::new();
    for (name, spec) in new
        .bundle
        .neighbours_in(new.namespace(), "HorizontalPodAutoscaler")
    {
        if let NeighbourSpec::Autoscaler(spec) = spec
            && scales(spec, new.workload)
        {
            let autoscaler = new.neighbour("HorizontalPodAutoscaler", name);
            hazards.extend(
                divisors(spec)
                    .iter()
                    .filter_map(|divisor| divisor.lacking(name, &needs.containers))
                    .map(|hazard| hazard.resting_on(autoscaler.clone())),
            );
        }
    }
    hazards
}

fn scales(spec: &HorizontalPodAutoscalerSpec, workload: &Workload) -> bool {
    let target = &spec.scale_target_ref;
    target.kind == workload.kind.resource.kind && target.name == workload.meta.name
}

fn divisors(spec: &HorizontalPodAutoscalerSpec) -> Vec<Divisor<'_>> {
    match &spec.metrics {
        Some(metrics) => metrics.iter().filter_map(Divisor::of).collect(),
        None => vec![Divisor {
            resource: "cpu",
            container: None,
        }],
    }
}

/// A resource that is measured as a share of its request.
struct Divisor<'a> {
    resource: &'a str,
    /// The container, if only one counts.
    container: Option<&'a str>,
}

impl<'a> Divisor<'a> {
    fn of(metric: &'a MetricSpec) -> Option<Self> {
        match (&metric.resource, &metric.container_resource) {
            (Some(source), _) if source.target.type_ == "Utilization" => Some(Self {
                resource: &source.name,
                container: None,
            }),
            (_, Some(source)) if source.target.type_ == "Utilization" => Some(Self {
                resource: &source.name,
                container: Some(&source.container),
            }),
            _ => None,
        }
    }

    fn measures(&self, container: &ContainerNeeds<'_>) -> bool {
        container.role != Role::Init && self.container.is_none_or(|only| only == container.name)
    }

    fn lacking(&self, autoscaler: &str, containers: &[ContainerNeeds<'_>]) -> Option<Hazard> {
        let resource = self.resource;
        let mut measured = containers
            .iter()
            .filter(|container| self.measures(container));
        let container = measured
            .find(|container| !container.resources.requests.contains_key(resource))?
            .name;
        let sentence = format!(
            "HorizontalPodAutoscaler {autoscaler} divides by the {resource} request, and container \
             {container} has none: it will stop scaling, unless this release updates it too"
        );
        Some(Hazard::new(format!("{autoscaler} {resource}"), sentence))
    }
}
