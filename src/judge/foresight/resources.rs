//! What a pod asks for once the API server has filled in its defaults, added up as the scheduler and quotas do.

use k8s_openapi::api::{
    core::v1::{Container, LimitRangeItem},
    node::v1::RuntimeClass,
};

use super::view::WorkloadView;
use crate::{
    api::Text,
    objects::{NeighbourSpec, Quantities, Quantity},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Main,
    /// An init container that goes on running.
    Sidecar,
    Init,
}

#[derive(Default)]
pub struct Requirements {
    pub requests: Quantities,
    pub limits: Quantities,
}

pub struct ContainerNeeds<'a> {
    pub name: &'a str,
    pub role: Role,
    pub resources: Requirements,
}

pub struct PodNeeds<'a> {
    /// Init containers first, in their order.
    pub containers: Vec<ContainerNeeds<'a>>,
    pub total: Requirements,
}

impl<'a> WorkloadView<'a> {
    pub fn runtime_class(&self) -> Option<&RuntimeClass> {
        let name = Text::from(self.pod.runtime_class_name.as_ref()?);
        let classes = self.bundle.neighbours_in(&Text::default(), "RuntimeClass");
        match classes.get(&name)? {
            NeighbourSpec::RuntimeClass(class) => Some(class),
            _ => None,
        }
    }

    /// Each with its LimitRange's name. `kind` is `Container` or `Pod`.
    pub fn limit_ranges(&self, kind: &str) -> Vec<(&'a Text, &'a LimitRangeItem)> {
        let mut ranges = Vec::new();
        for (name, spec) in self.bundle.neighbours_in(self.namespace(), "LimitRange") {
            if let NeighbourSpec::LimitRange(spec) = spec {
                let of_kind = spec.limits.iter().filter(|range| range.type_ == kind);
                ranges.extend(of_kind.map(|range| (name, range)));
            }
        }
        ranges
    }

    /// There is no answer where the defaults cannot be known, or where the pod has resources of its own.
    pub fn needs(&self) -> Option<PodNeeds<'_>> {
        if self.pod.resources.is_some() {
            return None;
        }
        let defaults = match self.limit_ranges("Container").as_slice() {
            [] => Requirements::default(),
            [(_, range)] => defaults_of(range),
            _ => return None,
        };
        let mut containers = Vec::new();
        for container in self.pod.init_containers.iter().flatten() {
            let keeps_running = container.restart_policy.as_deref() == Some("Always");
            let role = if keeps_running {
                Role::Sidecar
            } else {
                Role::Init
            };
            containers.push(ContainerNeeds::new(container, role, &defaults));
        }
        for container in &self.pod.containers {
            containers.push(ContainerNeeds::new(container, Role::Main, &defaults));
        }
        let mut total = Requirements {
            requests: most_at_once(&containers, |resources| &resources.requests),
            limits: most_at_once(&containers, |resources| &resources.limits),
        };
        self.add_overhead(&mut total);
        Some(PodNeeds { containers, total })
    }

    /// A RuntimeClass's overhead is added to every request, and to the limits that the pod has.
    fn add_overhead(&self, total: &mut Requirements) {
        let overhead = self
            .runtime_class()
            .and_then(|class| class.overhead.as_ref()?.pod_fixed.as_ref());
        let mut overhead = Quantity::all(overhead);
        add(&mut total.requests, &overhead);
        overhead.retain(|resource, _| total.limits.contains_key(resource));
        add(&mut total.limits, &overhead);
    }
}

impl<'a> ContainerNeeds<'a> {
    fn new(container: &'a Container, role: Role, defaults: &Requirements) -> Self {
        let written = container.resources.as_ref();
        let limits = Quantity::all(written.and_then(|written| written.limits.as_ref()));
        let requests = Quantity::all(written.and_then(|written| written.requests.as_ref()));
        let resources = Requirements {
            requests: first_of([requests, limits.clone(), defaults.requests.clone()]),
            limits: first_of([limits, defaults.limits.clone()]),
        };
        Self {
            name: &container.name,
            role,
            resources,
        }
    }
}

fn defaults_of(range: &LimitRangeItem) -> Requirements {
    let read = Quantity::all;
    let limits = first_of([read(range.default.as_ref()), read(range.max.as_ref())]);
    let requests = first_of([
        read(range.default_request.as_ref()),
        limits.clone(),
        read(range.min.as_ref()),
    ]);
    Requirements { requests, limits }
}

/// Each resource's amount from the first list that has it.
fn first_of<const N: usize>(lists: [Quantities; N]) -> Quantities {
    lists.into_iter().rev().flatten().collect()
}

fn add(sum: &mut Quantities, more: &Quantities) {
    for (name, amount) in more {
        let known = sum.entry(name.clone()).or_default();
        *known = known.plus(*amount);
    }
}

/// The most that runs at once: an init container beside the sidecars before it, or all that goes on running.
fn most_at_once(
    containers: &[ContainerNeeds<'_>],
    side: fn(&Requirements) -> &Quantities,
) -> Quantities {
    let (mut running, mut most) = (Quantities::new(), Quantities::new());
    for container in containers {
        let mut now = running.clone();
        add(&mut now, side(&container.resources));
        for (name, amount) in &now {
            let known = most.entry(name.clone()).or_default();
            *known = (*known).max(*amount);
        }
        if container.role != Role::Init {
            running = now;
        }
    }
    most
}
