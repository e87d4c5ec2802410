//! The nodes that could take a pod if they were empty.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{NodeSelectorTerm, Taint, Toleration};

use super::{
    selectors,
    view::{WorkloadView, nearest},
};
use crate::objects::{Node, Quantities, Quantity};

/// The nodes that are left, or the fact that rules out the last of them.
type Fitting<'a> = Result<Vec<&'a Node>, String>;

pub fn fitting<'a>(view: &WorkloadView<'a>) -> Fitting<'a> {
    let mut nodes: Vec<&Node> = view
        .bundle
        .inventory
        .nodes()
        .values()
        .map(AsRef::as_ref)
        .collect();
    let of_class = view
        .runtime_class()
        .and_then(|class| class.scheduling.as_ref());
    let requests = view
        .needs()
        .map(|needs| needs.total.requests)
        .unwrap_or_default();

    let class_selector = of_class.and_then(|class| class.node_selector.as_ref());
    for (key, value) in view
        .pod
        .node_selector
        .iter()
        .chain(class_selector)
        .flatten()
    {
        nodes = with_label(&nodes, key, value)?;
    }
    if let Some(terms) = required_affinity(view) {
        nodes = meeting_affinity(&nodes, terms)?;
    }
    let class_tolerations = of_class.and_then(|class| class.tolerations.as_ref());
    let tolerations: Vec<_> = view
        .pod
        .tolerations
        .iter()
        .chain(class_tolerations)
        .flatten()
        .collect();
    nodes = tolerated(&nodes, &tolerations, &requests)?;
    for (resource, amount) in &requests {
        nodes = with_room(&nodes, resource, *amount)?;
    }
    Ok(nodes)
}

fn narrow<'a>(nodes: &[&'a Node], fits: impl Fn(&'a Node) -> bool) -> Option<Vec<&'a Node>> {
    let left: Vec<_> = nodes.iter().copied().filter(|node| fits(node)).collect();
    (!left.is_empty()).then_some(left)
}

fn with_label<'a>(nodes: &[&'a Node], key: &str, value: &str) -> Fitting<'a> {
    if let Some(left) = narrow(nodes, |node| {
        node.label(key).is_some_and(|own| own == value)
    }) {
        return Ok(left);
    }
    let values: BTreeSet<_> = nodes.iter().filter_map(|node| node.label(key)).collect();
    let hint = match values.first() {
        Some(only) if values.len() == 1 => format!(" (there is only {only})"),
        Some(_) => nearest(value, values),
        None => nearest(
            key,
            nodes.iter().take(1).flat_map(|node| node.labels.keys()),
        ),
    };
    Err(format!(
        "no node that fits has the label {key}={value}{hint}"
    ))
}

fn required_affinity<'a>(view: &'a WorkloadView<'_>) -> Option<&'a [NodeSelectorTerm]> {
    let affinity = view.pod.affinity.as_ref()?.node_affinity.as_ref()?;
    let required = affinity
        .required_during_scheduling_ignored_during_execution
        .as_ref()?;
    Some(&required.node_selector_terms)
}

fn meeting_affinity<'a>(nodes: &[&'a Node], terms: &[NodeSelectorTerm]) -> Fitting<'a> {
    let meets_a_term = |node| terms.iter().any(|term| selectors::selects_node(term, node));
    if let Some(left) = narrow(nodes, meets_a_term) {
        return Ok(left);
    }
    let requirements = terms.iter().flat_map(|term| {
        term.match_expressions
            .iter()
            .chain(&term.match_fields)
            .flatten()
    });
    let mut shown = Vec::new();
    for wanted in requirements.take(3) {
        let values = wanted.values.as_deref().unwrap_or_default().join(",");
        shown.push(format!("{} {} {values}", wanted.key, wanted.operator));
    }
    Err(format!(
        "no node meets its node affinity ({})",
        shown.join("; ").trim_end()
    ))
}

fn tolerated<'a>(
    nodes: &[&'a Node],
    tolerations: &[&Toleration],
    requests: &Quantities,
) -> Fitting<'a> {
    // An admission plug-in has a pod tolerate the taint of each extended resource that it requests.
    let is_tolerated = |taint: &Taint| {
        requests.contains_key(&taint.key)
            || tolerations
                .iter()
                .any(|toleration| selectors::tolerates(toleration, taint))
    };
    if let Some(left) = narrow(nodes, |node| node.taints.iter().all(is_tolerated)) {
        return Ok(left);
    }
    let mut taints = nodes.iter().flat_map(|node| &node.taints);
    let example = taints.find(|taint| !is_tolerated(taint));
    let Taint {
        key, value, effect, ..
    } = example.cloned().unwrap_or_default();
    let value = value.map(|value| format!("={value}")).unwrap_or_default();
    Err(format!(
        "every node that fits has a taint that it does not tolerate, such as {key}{value}:{effect}"
    ))
}

fn with_room<'a>(nodes: &[&'a Node], resource: &str, amount: Quantity) -> Fitting<'a> {
    let room = |node: &Node| node.allocatable.get(resource).copied().unwrap_or_default();
    if let Some(left) = narrow(nodes, |node| {
        room(node) >= amount || node.allocatable.is_empty()
    }) {
        return Ok(left);
    }
    let most = nodes.iter().copied().map(room).max().unwrap_or_default();
    let (amount, most) = (amount.of(resource), most.of(resource));
    Err(format!(
        "a pod requests {amount} of {resource}, and the largest node that fits has {most}"
    ))
}
