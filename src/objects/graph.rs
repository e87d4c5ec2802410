//! Who depends on whom, kept up as objects come and go.
//!
//! ```text
//! workload --names--> Service --selects--> workload
//!     |                  +----is an alias of--> Service
//!     +--is declared to need--> any object
//! ```

use super::{ConfigMap, Workload};
use crate::{
    Map,
    api::{Target, Text},
    json::{Nested, items},
    model::address::services_named,
    settings::{ReadAs, Reference},
};

#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// From a workload to the Services that its settings name, whether or not they exist.
    pub names: Edges,
    /// From a Service to the workloads that it selects, or to the Service that it is an alias of.
    pub serves: Edges,
    /// From a workload to the objects that a `ConsumerDependency` says it needs.
    pub declares: Edges,
}

/// Edges of one sort, which can be followed either way.
#[derive(Clone, Debug, Default)]
pub struct Edges {
    forward: Map<Target, Vec<Target>>,
    backward: Map<Target, Vec<Target>>,
}

impl Edges {
    pub fn from(&self, start: &Target) -> &[Target] {
        self.forward.get(start).map_or(&[], Vec::as_slice)
    }

    pub fn to(&self, end: &Target) -> &[Target] {
        self.backward.get(end).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add(&mut self, start: &Target, end: &Target) {
        insert(&mut self.forward, start, end);
        insert(&mut self.backward, end, start);
    }

    pub(super) fn remove_from(&mut self, start: &Target) {
        for end in self.forward.remove(start).unwrap_or_default() {
            remove(&mut self.backward, &end, start);
        }
    }

    pub(super) fn remove_to(&mut self, end: &Target) {
        for start in self.backward.remove(end).unwrap_or_default() {
            remove(&mut self.forward, &start, end);
        }
    }

    /// Replaces the edges that leave `start`.
    pub(super) fn set(&mut self, start: &Target, ends: &[Target]) {
        self.remove_from(start);
        for end in ends {
            self.add(start, end);
        }
    }
}

fn insert(lists: &mut Map<Target, Vec<Target>>, key: &Target, item: &Target) {
    // Most lists have one item, and would otherwise get room for four.
    let list = lists
        .entry(key.clone())
        .or_insert_with(|| Vec::with_capacity(1));
    if let Err(place) = list.binary_search(item) {
        list.insert(place, item.clone());
    }
}

fn remove(lists: &mut Map<Target, Vec<Target>>, key: &Target, item: &Target) {
    let Some(list) = lists.get_mut(key) else {
        return;
    };
    list.retain(|other| other != item);
    if list.is_empty() {
        lists.remove(key);
    }
}

/// The Services that a workload's variables, arguments and ConfigMaps name.
pub(super) fn named_by<'a>(
    workload: &Workload,
    config_map: impl Fn(&Text) -> Option<&'a ConfigMap>,
) -> Vec<Target> {
    let mut services = named_in_template(workload);
    for reference in &workload.template.references {
        let named = config_map(&reference.config_map).map_or(&[][..], ConfigMap::named_services);
        let read = named.iter().filter(|(key, _)| reads(reference, key));
        services.extend(read.map(|(_, service)| service.clone()));
    }
    services
}

fn reads(reference: &Reference, wanted: &Text) -> bool {
    match &reference.usage {
        ReadAs::Variable { key, .. } => key == wanted,
        ReadAs::Variables { .. } => true,
        ReadAs::Files { keys, .. } => keys.is_empty() || keys.contains(wanted),
    }
}

fn named_in_template(workload: &Workload) -> Vec<Target> {
    let namespace = &workload.meta.namespace;
    let template = workload.template.json();
    let pod = template.at(&["spec"]);
    let mut services = Vec::new();
    for container in items(pod.at(&["containers"])).chain(items(pod.at(&["initContainers"]))) {
        for variable in items(container.at(&["env"])) {
            let [name, value] =
                ["name", "value"].map(|field| variable.at(&[field]).as_str().unwrap_or_default());
            services.extend(services_named(name, value, namespace));
        }
        let words = items(container.at(&["command"])).chain(items(container.at(&["args"])));
        let line: Vec<_> = words.filter_map(|word| word.as_str()).collect();
        services.extend(services_named("", &line.join(" "), namespace));
    }
    services
}
