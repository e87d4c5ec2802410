//! A LimitRange will refuse the pods.

use k8s_openapi::api::core::v1::LimitRangeItem;

use super::{
    resources::{PodNeeds, Requirements},
    view::{Hazard, WorkloadView},
};
use crate::objects::{Quantities, Quantity};

pub const UNLESS: &str = "its pods will be refused, unless this release changes that too";

pub fn exceeded(view: &WorkloadView<'_>, needs: &PodNeeds<'_>) -> Vec<Hazard> {
    let check = |name, range, whose: &str, needs| {
        let hazard = Bounds::new(name, range).check(whose, needs)?;
        Some(hazard.resting_on(view.neighbour("LimitRange", name)))
    };
    let mut hazards = Vec::new();
    for (name, range) in view.limit_ranges("Container") {
        for container in &needs.containers {
            let whose = format!("container {}", container.name);
            hazards.extend(check(name, range, &whose, &container.resources));
        }
    }
    for (name, range) in view.limit_ranges("Pod") {
        hazards.extend(check(name, range, "a pod", &needs.total));
    }
    hazards
}

/// One item of a LimitRange.
struct Bounds<'a> {
    name: &'a str,
    least: Quantities,
    most: Quantities,
    ratios: Quantities,
}

impl<'a> Bounds<'a> {
    fn new(name: &'a str, range: &LimitRangeItem) -> Self {
        Self {
            name,
            least: Quantity::all(range.min.as_ref()),
            most: Quantity::all(range.max.as_ref()),
            ratios: Quantity::all(range.max_limit_request_ratio.as_ref()),
        }
    }

    fn check(&self, whose: &str, needs: &Requirements) -> Option<Hazard> {
        let name = self.name;
        let mut resources = needs.requests.keys().chain(needs.limits.keys());
        resources.find_map(|resource| {
            let breach = self.breach(whose, needs, resource)?;
            let about = format!("{name} {whose} {resource}");
            Some(Hazard::new(
                about,
                format!("LimitRange {name} {breach}: {UNLESS}"),
            ))
        })
    }

    fn breach(&self, whose: &str, needs: &Requirements, resource: &str) -> Option<String> {
        let limit = needs.limits.get(resource);
        if let Some(limit) = limit
            && let Some(most) = self.most.get(resource)
            && limit > most
        {
            let (most, limit) = (most.of(resource), limit.of(resource));
            return Some(format!(
                "allows a {resource} limit of {most} at most, and {whose} has {limit}"
            ));
        }
        let request = needs.requests.get(resource)?;
        if let Some(limit) = limit
            && request > limit
        {
            let (limit, request) = (limit.of(resource), request.of(resource));
            return Some(format!(
                "gives {whose} a {resource} limit of {limit}, under its request of {request}"
            ));
        }
        if let Some(least) = self.least.get(resource)
            && request < least
        {
            let (least, request) = (least.of(resource), request.of(resource));
            return Some(format!(
                "needs a {resource} request of {least} at least, and {whose} has {request}"
            ));
        }
        let (limit, ratio) = (limit?, self.ratios.get(resource)?);
        if !exceeds_ratio(*limit, *request, *ratio) {
            return None;
        }
        let (ratio, limit, request) = (ratio.of(""), limit.of(resource), request.of(resource));
        Some(format!(
            "allows a {resource} limit of {ratio} times the request, and {whose} has {limit} for {request}"
        ))
    }
}

/// The amounts are taken in millionths and the ratio in thousandths, which keeps their product small.
fn exceeds_ratio(limit: Quantity, request: Quantity, ratio: Quantity) -> bool {
    limit.0 / 1000 * 1000 > (ratio.0 / 1_000_000).saturating_mul(request.0 / 1000)
}
