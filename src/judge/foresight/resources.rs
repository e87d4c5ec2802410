//! What a pod asks for once the API server has filled in its defaults, added up as the scheduler and quotas do.

use k8s_openapi::api::{
    core::v1::{Container, LimitRangeItem},
    node::v1::RuntimeClass,
};

use super::Subject;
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

pub struct Needs<'a> {
    pub name: &'a str,
    pub role: Role,
    pub requests: Quantities,
    pub limits: Quantities,
}

pub struct PodNeeds<'a> {
    /// Init containers first, in their order.
    pub containers: Vec<Needs<'a>>,
    pub requests: Quantities,
    pub limits: Quantities,
}

impl<'a> Subject<'a> {
    pub fn runtime_class(&self) -> Option<&RuntimeClass> {
        let name = Text::from(self.pod.runtime_class_name.as_ref()?);
        match self
            .bundle
            .neighbours_in(&Text::default(), "RuntimeClass")
            .get(&name)?
        {
            NeighbourSpec::RuntimeClass(class) => Some(class),
            _ => None,
        }
    }

    /// Each with its LimitRange's name. `kind` is `Container` or `Pod`.
    pub fn limit_ranges(&self, kind: &str) -> Vec<(&'a Text, &'a LimitRangeItem)> {
        let ranges = self
            .bundle
            .neighbours_in(self.namespace(), "LimitRange")
            .into_iter();
        let ranges = ranges.filter_map(|(name, facts)| {
            if let NeighbourSpec::LimitRange(it) = facts {
                Some((name, it))
            } else {
                None
            }
        });
        ranges
            .flat_map(|(name, it)| it.limits.iter().map(move |item| (name, item)))
            .filter(|(_, it)| it.type_ == kind)
            .collect()
    }

    /// There is no answer where the defaults cannot be known, or where the pod has resources of its own.
    pub fn needs(&self) -> Option<PodNeeds<'_>> {
        let ranges = self.limit_ranges("Container");
        if ranges.len() > 1 || self.pod.resources.is_some() {
            return None;
        }
        let (mut default_limits, mut default_requests) = (Quantities::new(), Quantities::new());
        if let Some((_, range)) = ranges.first() {
            default_limits =
                first_of([&range.default, &range.max].map(|it| Quantity::all(it.as_ref())));
            let [request, least] =
                [&range.default_request, &range.min].map(|it| Quantity::all(it.as_ref()));
            default_requests = first_of([request, default_limits.clone(), least]);
        }
        let needs = |container: &'_ Container| {
            let resources = container.resources.as_ref();
            let limits = Quantity::all(resources.and_then(|it| it.limits.as_ref()));
            let requests = Quantity::all(resources.and_then(|it| it.requests.as_ref()));
            (
                first_of([requests, limits.clone(), default_requests.clone()]),
                first_of([limits, default_limits.clone()]),
            )
        };
        let role = |it: &Container| {
            if it.restart_policy.as_deref() == Some("Always") {
                Role::Sidecar
            } else {
                Role::Init
            }
        };
        let init = self
            .pod
            .init_containers
            .iter()
            .flatten()
            .map(|it| (it, role(it)));
        let containers: Vec<_> = (init
            .chain(self.pod.containers.iter().map(|it| (it, Role::Main))))
        .map(|(container, role)| {
            let (requests, limits) = needs(container);
            Needs {
                name: &container.name,
                role,
                requests,
                limits,
            }
        })
        .collect();
        let (mut requests, mut limits) = (
            total(&containers, |it| &it.requests),
            total(&containers, |it| &it.limits),
        );
        let mut overhead = Quantity::all(
            self.runtime_class()
                .and_then(|class| class.overhead.as_ref()?.pod_fixed.as_ref()),
        );
        add(&mut requests, &overhead);
        overhead.retain(|name, _| limits.contains_key(name));
        add(&mut limits, &overhead);
        Some(PodNeeds {
            containers,
            requests,
            limits,
        })
    }
}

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
fn total(containers: &[Needs<'_>], of: for<'a> fn(&'a Needs<'_>) -> &'a Quantities) -> Quantities {
    let (mut running, mut most) = (Quantities::new(), Quantities::new());
    for container in containers {
        let mut now = running.clone();
        add(&mut now, of(container));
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
