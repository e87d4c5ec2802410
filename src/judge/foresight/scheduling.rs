//! No node can take the pod, or too few can. Only what no other pod's leaving could mend counts.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{PodAffinityTerm, PodSpec};

use super::{
    nodes, selectors,
    view::{Hazard, WorkloadView},
};
use crate::{objects::Node, text::counted};

pub fn unschedulable(new: &WorkloadView<'_>, old: Option<&WorkloadView<'_>>) -> Option<Hazard> {
    let inventory = new.bundle.inventory;
    let is_per_node = new.workload.kind.runs_on_every_node();
    // A new DaemonSet may well be waiting for nodes of a sort that the cluster has yet to get.
    let wants_pods = if is_per_node {
        old.is_some()
    } else {
        new.workload.progress.replicas > 0
    };
    let knows_nodes = new.knows_every("Node") && !inventory.nodes().is_empty();
    if !wants_pods || !knows_nodes || !uses_default_scheduler(&new.pod) {
        return None;
    }
    let hazard = match nodes::fitting(new) {
        Ok(_) if is_per_node => return None,
        Ok(nodes) => too_few(new, old, &nodes)?,
        Err(fact) if is_per_node => Hazard::new("none", format!("{fact}: it will run on no node")),
        Err(fact) => Hazard::new(
            "none",
            format!("{fact}: its pods will stay Pending, unless such a node is added"),
        ),
    };
    (!inventory.may_gain_nodes()).then_some(hazard)
}

fn uses_default_scheduler(pod: &PodSpec) -> bool {
    pod.node_name.is_none()
        && matches!(
            pod.scheduler_name.as_deref(),
            None | Some("default-scheduler")
        )
}

/// A rule that lets only one of the workload's pods into each place.
struct Exclusion {
    about: String,
    places: usize,
    /// An old pod keeps its place against a new one until the new one is ready.
    meets_old_pod: bool,
}

fn too_few(
    new: &WorkloadView<'_>,
    old: Option<&WorkloadView<'_>>,
    nodes: &[&Node],
) -> Option<Hazard> {
    let progress = &new.workload.progress;
    let lingering = old.filter(|old| progress.must_surge && old.workload.progress.replicas > 0);
    let by_port = host_ports(new).next().map(|port| Exclusion {
        about: format!("hostPort {port}"),
        places: nodes.len(),
        meets_old_pod: lingering.is_some_and(|old| host_ports(old).any(|taken| taken == port)),
    });
    let own_terms = required_anti_affinity(&new.pod)
        .iter()
        .filter(|term| repels(term, new));
    let by_affinity = own_terms.filter_map(|term| Exclusion::of_term(term, lingering, nodes));
    by_port
        .into_iter()
        .chain(by_affinity)
        .find_map(|exclusion| exclusion.shortage(progress.replicas as usize))
}

impl Exclusion {
    fn of_term(
        term: &PodAffinityTerm,
        old: Option<&WorkloadView<'_>>,
        nodes: &[&Node],
    ) -> Option<Self> {
        let mut domains = BTreeSet::new();
        for node in nodes {
            // A node without the label is in no domain, and takes any number of pods.
            domains.insert(node.label(&term.topology_key)?);
        }
        Some(Self {
            about: format!("its anti-affinity on {}", term.topology_key),
            places: domains.len(),
            meets_old_pod: term.match_label_keys.is_none()
                && old.is_some_and(|old| repels(term, old)),
        })
    }

    fn shortage(self, replicas: usize) -> Option<Hazard> {
        // With one place, a new pod cannot start until the old one goes, and the old one waits for it.
        let needs_spare = self.meets_old_pod && self.places == 1;
        if replicas + usize::from(needs_spare) <= self.places {
            return None;
        }
        let (room, pods) = (counted(self.places, "pod"), counted(replicas, "pod"));
        let spare = if needs_spare {
            " and one more during a rollout"
        } else {
            ""
        };
        let fact = format!(
            "{} leaves room for {room}, and it needs {pods}{spare}",
            self.about
        );
        let sentence = format!("{fact}: some will stay Pending, unless nodes are added");
        Some(Hazard::new(self.about, sentence))
    }
}

fn host_ports<'a>(view: &'a WorkloadView<'_>) -> impl Iterator<Item = i32> + 'a {
    let ports = view
        .container_ports()
        .filter_map(|port| match view.pod.host_network {
            Some(true) => Some(port.container_port),
            Some(false) | None => port.host_port,
        });
    ports.filter(|port| *port > 0)
}

fn required_anti_affinity(pod: &PodSpec) -> &[PodAffinityTerm] {
    let terms = pod.affinity.as_ref().and_then(|affinity| {
        let apart = affinity.pod_anti_affinity.as_ref()?;
        apart
            .required_during_scheduling_ignored_during_execution
            .as_deref()
    });
    terms.unwrap_or_default()
}

/// Whether the term surely keeps a pod away from this workload's pods.
fn repels(term: &PodAffinityTerm, view: &WorkloadView<'_>) -> bool {
    let Some(selector) = &term.label_selector else {
        return false;
    };
    let namespaces = term.namespaces.as_deref().unwrap_or_default();
    let is_here = namespaces.is_empty() || namespaces.iter().any(|name| name == view.namespace());
    is_here
        && term.namespace_selector.is_none()
        && term.mismatch_label_keys.is_none()
        && selectors::selects_labels(selector, &view.workload.template.labels)
}
