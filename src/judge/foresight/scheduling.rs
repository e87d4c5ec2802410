//! No node can take the pod, or too few can. Only what no other pod's leaving could mend counts.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{
    api::core::v1::{NodeSelectorTerm, PodAffinityTerm, Taint},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};

use super::{Problem, Subject, nearest};
use crate::{
    api::Text,
    objects::{Node, Quantities, workload::Replacement},
    text::counted,
};

const UNLESS: &str = "its pods will stay Pending, unless such a node is added";

pub fn unschedulable(it: &Subject<'_>, old: Option<&Subject<'_>>) -> Vec<Problem> {
    let (inventory, is_per_node) = (
        it.bundle.inventory,
        it.workload.kind.replacement == Replacement::PerNode,
    );
    let is_scheduled = it
        .pod
        .scheduler_name
        .as_deref()
        .is_none_or(|name| name == "default-scheduler")
        && it.pod.node_name.is_none();
    // A new DaemonSet may well be waiting for nodes of a sort that the cluster has yet to get.
    let wants_pods = if is_per_node {
        old.is_some()
    } else {
        it.workload.progress.replicas > 0
    };
    if !it.knows("Node") || inventory.nodes().is_empty() || !is_scheduled || !wants_pods {
        return Vec::new();
    }
    let problem = match fitting(it) {
        Err(fact) if is_per_node => Some(Problem::new(
            "none",
            format!("{fact}: it will run on no node"),
        )),
        Err(fact) => Some(Problem::new("none", format!("{fact}: {UNLESS}"))),
        Ok(nodes) => too_few(it, old, &nodes).filter(|_| !is_per_node),
    };
    problem
        .filter(|_| !inventory.may_gain_nodes())
        .into_iter()
        .collect()
}

/// The nodes that could take the pod, or the fact that rules out the last of them.
fn fitting<'a>(it: &Subject<'a>) -> Result<Vec<&'a Node>, String> {
    let mut nodes: Vec<&Node> = it
        .bundle
        .inventory
        .nodes()
        .values()
        .map(AsRef::as_ref)
        .collect();
    let of_class = it
        .runtime_class()
        .and_then(|class| class.scheduling.as_ref());
    for (key, value) in it
        .pod
        .node_selector
        .iter()
        .chain(of_class.and_then(|it| it.node_selector.as_ref()))
        .flatten()
    {
        narrow(
            &mut nodes,
            |node| node.labels.get(key.as_str()).is_some_and(|it| it == value),
            |nodes| {
                let values: BTreeSet<_> = nodes
                    .iter()
                    .filter_map(|node| node.labels.get(key.as_str()))
                    .collect();
                let hint = match values.first() {
                    Some(only) if values.len() == 1 => format!(" (there is only {only})"),
                    Some(_) => nearest(value, values),
                    None => nearest(
                        key,
                        nodes.iter().take(1).flat_map(|node| node.labels.keys()),
                    ),
                };
                format!("no node that fits has the label {key}={value}{hint}")
            },
        )?;
    }
    let affinity = it
        .pod
        .affinity
        .as_ref()
        .and_then(|it| it.node_affinity.as_ref());
    if let Some(required) = affinity.and_then(|it| {
        it.required_during_scheduling_ignored_during_execution
            .as_ref()
    }) {
        let terms = &required.node_selector_terms;
        narrow(
            &mut nodes,
            |node| terms.iter().any(|term| meets(node, term)),
            |_| {
                let needs = terms.iter().flat_map(|term| {
                    term.match_expressions
                        .iter()
                        .chain(&term.match_fields)
                        .flatten()
                });
                let needs = needs.map(|it| {
                    format!(
                        "{} {} {}",
                        it.key,
                        it.operator,
                        it.values.clone().unwrap_or_default().join(",")
                    )
                });
                format!(
                    "no node meets its node affinity ({})",
                    needs.take(3).collect::<Vec<_>>().join("; ").trim_end()
                )
            },
        )?;
    }
    let requests = it.needs().map(|needs| needs.requests).unwrap_or_default();
    let untolerated = |node: &'a Node| {
        node.taints
            .iter()
            .find(|taint| !tolerates(it, &requests, taint))
    };
    narrow(
        &mut nodes,
        |node| untolerated(node).is_none(),
        |nodes| {
            let taint = nodes
                .iter()
                .copied()
                .find_map(untolerated)
                .cloned()
                .unwrap_or_default();
            let value = taint
                .value
                .map(|value| format!("={value}"))
                .unwrap_or_default();
            format!(
                "every node that fits has a taint that it does not tolerate, such as {}{value}:{}",
                taint.key, taint.effect
            )
        },
    )?;
    for (resource, amount) in &requests {
        let room = |node: &Node| node.allocatable.get(resource).copied().unwrap_or_default();
        narrow(
            &mut nodes,
            |node| room(node) >= *amount || node.allocatable.is_empty(),
            |nodes| {
                let most = nodes
                    .iter()
                    .map(|node| room(node))
                    .max()
                    .unwrap_or_default();
                format!(
                    "a pod requests {} of {resource}, and the largest node that fits has {}",
                    amount.of(resource),
                    most.of(resource)
                )
            },
        )?;
    }
    Ok(nodes)
}

fn narrow<'a>(
    nodes: &mut Vec<&'a Node>,
    fits: impl Fn(&'a Node) -> bool,
    fact: impl Fn(&[&'a Node]) -> String,
) -> Result<(), String> {
    if !nodes.iter().any(|node| fits(node)) {
        return Err(fact(nodes));
    }
    nodes.retain(|node| fits(node));
    Ok(())
}

fn meets(node: &Node, term: &NodeSelectorTerm) -> bool {
    let labels = term
        .match_expressions
        .iter()
        .flatten()
        .map(|it| (node.labels.get(it.key.as_str()), it));
    let mut needs = labels
        .chain(
            term.match_fields
                .iter()
                .flatten()
                .map(|it| (Some(&node.name), it)),
        )
        .peekable();
    needs.peek().is_some()
        && needs.all(|(value, it)| satisfies(value, &it.operator, it.values.as_deref()))
}

pub fn satisfies(value: Option<&Text>, operator: &str, values: Option<&[String]>) -> bool {
    let is_among = || {
        values
            .into_iter()
            .flatten()
            .any(|it| value.is_some_and(|value| value == it))
    };
    let order = || {
        Some(
            value?
                .parse::<i64>()
                .ok()?
                .cmp(&values?.first()?.parse().ok()?),
        )
    };
    match operator {
        "In" => is_among(),
        "NotIn" => !is_among(),
        "DoesNotExist" => value.is_none(),
        "Gt" => order().is_some_and(std::cmp::Ordering::is_gt),
        "Lt" => order().is_some_and(std::cmp::Ordering::is_lt),
        _ => value.is_some(),
    }
}

fn tolerates(it: &Subject<'_>, requests: &Quantities, taint: &Taint) -> bool {
    let of_class = it
        .runtime_class()
        .and_then(|class| class.scheduling.as_ref()?.tolerations.as_ref());
    let is_any_or = |ours: &Option<String>, theirs: &str| {
        ours.as_deref()
            .is_none_or(|ours| ours.is_empty() || ours == theirs)
    };
    // An admission plug-in has a pod tolerate the taint of each extended resource that it requests.
    requests.contains_key(&taint.key)
        || it
            .pod
            .tolerations
            .iter()
            .chain(of_class)
            .flatten()
            .any(|toleration| {
                let is_equal = toleration.value.as_deref().unwrap_or_default()
                    == taint.value.as_deref().unwrap_or_default();
                is_any_or(&toleration.key, &taint.key)
                    && is_any_or(&toleration.effect, &taint.effect)
                    && (is_equal || !is_any_or(&toleration.operator, "Equal"))
            })
}

fn too_few(it: &Subject<'_>, old: Option<&Subject<'_>>, nodes: &[&Node]) -> Option<Problem> {
    let progress = &it.workload.progress;
    let old = old.filter(|old| progress.must_surge && old.workload.progress.replicas > 0);
    let short = |about: String, places: usize, meets_old_pod: bool| {
        // With one place, a new pod cannot start until the old one goes, and the old one waits for it.
        let surge = usize::from(meets_old_pod && places == 1);
        (progress.replicas as usize + surge > places).then(|| {
            let pods = counted(progress.replicas as usize, "pod") + if surge > 0 { " and one more during a rollout" } else { "" };
            let sentence = format!(
                "{about} leaves room for {}, and it needs {pods}: some will stay Pending, unless nodes are added",
                counted(places, "pod")
            );
            Problem::new(about, sentence)
        })
    };
    let by_port = host_ports(it).next().and_then(|port| {
        short(
            format!("hostPort {port}"),
            nodes.len(),
            old.is_some_and(|old| host_ports(old).any(|it| it == port)),
        )
    });
    let apart = it
        .pod
        .affinity
        .as_ref()
        .and_then(|it| it.pod_anti_affinity.as_ref());
    let terms = apart
        .and_then(|it| {
            it.required_during_scheduling_ignored_during_execution
                .as_ref()
        })
        .into_iter()
        .flatten();
    by_port.or_else(|| {
        terms.filter(|term| repels(term, it)).find_map(|term| {
            // A node without the label is in no domain, and takes any number of pods.
            let domains: Option<BTreeSet<_>> = nodes
                .iter()
                .map(|node| node.labels.get(term.topology_key.as_str()))
                .collect();
            let meets_old_pod =
                term.match_label_keys.is_none() && old.is_some_and(|old| repels(term, old));
            short(
                format!("its anti-affinity on {}", term.topology_key),
                domains?.len(),
                meets_old_pod,
            )
        })
    })
}

fn host_ports<'a>(it: &'a Subject<'_>) -> impl Iterator<Item = i32> + 'a {
    let ports = it
        .pod
        .containers
        .iter()
        .flat_map(|container| container.ports.iter().flatten());
    ports
        .filter_map(|port| {
            if it.pod.host_network == Some(true) {
                Some(port.container_port)
            } else {
                port.host_port
            }
        })
        .filter(|port| *port > 0)
}

/// Whether the term surely keeps a pod away from this workload's pods.
fn repels(term: &PodAffinityTerm, it: &Subject<'_>) -> bool {
    let is_here = term
        .namespaces
        .as_ref()
        .is_none_or(|all| all.is_empty() || all.iter().any(|name| name == it.namespace()));
    let labels: BTreeMap<&str, &Text> = it
        .workload
        .template
        .labels
        .iter()
        .map(|(key, value)| (key.as_str(), value))
        .collect();
    let selects = |LabelSelector {
                       match_labels,
                       match_expressions,
                   }: &LabelSelector| {
        match_labels
            .iter()
            .flatten()
            .all(|(key, value)| labels.get(key.as_str()).is_some_and(|it| *it == value))
            && match_expressions.iter().flatten().all(|it| {
                satisfies(
                    labels.get(it.key.as_str()).copied(),
                    &it.operator,
                    it.values.as_deref(),
                )
            })
    };
    is_here
        && term.namespace_selector.is_none()
        && term.mismatch_label_keys.is_none()
        && term.label_selector.as_ref().is_some_and(selects)
}
