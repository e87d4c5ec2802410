//! What every check is given, and what it gives back.

use k8s_openapi::api::core::v1::{ContainerPort, PodSpec};

use crate::{
    api::Text,
    change::{Bundle, State},
    objects::{NeighbourKey, Workload},
};

/// One version of a workload, among the other objects as they will be afterwards.
pub struct WorkloadView<'a> {
    pub bundle: &'a Bundle<'a>,
    pub workload: &'a Workload,
    pub state: &'a State,
    pub pod: PodSpec,
}

impl<'a> WorkloadView<'a> {
    /// There is none of a workload whose pod template cannot be read.
    pub fn new(bundle: &'a Bundle<'a>, workload: &'a Workload, state: &'a State) -> Option<Self> {
        Some(Self {
            bundle,
            workload,
            state,
            pod: workload.pod()?,
        })
    }

    pub fn namespace(&self) -> &Text {
        &self.workload.meta.namespace
    }

    /// Another object of the workload's namespace.
    pub fn neighbour(&self, kind: &'static str, name: &str) -> NeighbourKey {
        (self.namespace().clone(), kind, name.into())
    }

    /// Whether every object of this kind is known, so that one that is absent is missing.
    pub fn knows_every(&self, kind: &str) -> bool {
        self.bundle.inventory.listed.contains(kind)
    }

    pub fn container_ports(&self) -> impl Iterator<Item = &ContainerPort> {
        self.pod
            .containers
            .iter()
            .flat_map(|container| container.ports.iter().flatten())
    }
}

/// Something that will go wrong.
pub struct Hazard {
    /// Tells it from the other hazards that its check can find.
    pub about: String,
    pub sentence: String,
    /// It is a hazard only if these other objects really are as the inventory has them, or really are missing.
    pub rests_on: Vec<NeighbourKey>,
}

impl Hazard {
    pub fn new(about: impl Into<String>, sentence: String) -> Self {
        Self {
            about: about.into(),
            sentence,
            rests_on: Vec::new(),
        }
    }

    pub fn resting_on(mut self, object: NeighbourKey) -> Self {
        self.rests_on.push(object);
        self
    }
}

/// As in ` (the nearest is shop-read)`, or nothing if no name is at all alike.
pub fn nearest<'a>(name: &str, existing: impl IntoIterator<Item = &'a Text>) -> String {
    match crate::text::nearest(name, existing.into_iter().map(Text::as_str)) {
        Some(nearest) => format!(" (the nearest is {nearest})"),
        None => String::new(),
    }
}
