//! Whether those who ask for automatic rollbacks get them.

use super::{
    coverage::listed,
    finding::{Diagnosis, ok, warning},
};
use crate::{
    api::{Text, names},
    history::World,
};

pub(super) fn diagnosis(
    world: &World,
    is_enabled: bool,
    is_watched: impl Fn(&Text) -> bool,
) -> Diagnosis {
    let mut asking = Vec::new();
    let is_auto = |label: Option<&Text>| label.is_some_and(|label| label == "auto");
    for (name, scope) in world
        .history
        .scopes()
        .namespaces()
        .filter(|(name, _)| is_watched(name))
    {
        if is_auto(scope.rollback.as_ref()) {
            asking.push(format!("namespace {name}"));
        }
        let workloads = world.inventory.workloads(name);
        let labelled = workloads.filter(|workload| is_auto(workload.meta.labels.rollback.as_ref()));
        asking.extend(
            labelled.map(|workload| format!("{name}/{}", workload.target().reference().shortest())),
        );
    }
    let (label, who) = (names::ROLLBACK, listed(&asking));
    match (is_enabled, asking.is_empty()) {
        (false, true) => ok("not automatic"),
        (true, true) => ok(format!("enabled, but nothing has the label {label}=auto")),
        (true, false) => ok(format!("automatic for {who}")),
        (false, false) => warning(
            format!(
                "{label}=auto does nothing without the chart's rollback.enabled, and is set on {who}"
            ),
            "Run `helm upgrade --reuse-values --set rollback.enabled=true` on the chart, or remove the label.",
        ),
    }
}
