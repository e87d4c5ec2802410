//! An edit of a Service: it selects no pods, sends to no port, or is taken from under a setting that names it.

use std::sync::Arc;

use super::{
    Problem,
    addresses::addresses,
    ports::{is_mentioned, shown},
};
use crate::{
    api::{Foreseen, Target, Text},
    change::{Bundle, Edit, State},
    judge::Finding,
    objects::{Port, Service, Workload},
};

/// Controllers put these on pods, so no template has them.
const GIVEN_TO_PODS: [&str; 4] = [
    "pod-template-hash",
    "controller-revision-hash",
    "pod-name",
    "pod-index",
];

/// A new Service comes before its workload, so only an edit or a deletion can show anything.
pub fn of_service(
    bundle: &Bundle<'_>,
    target: &Target,
    same_tenant: &dyn Fn(&str) -> bool,
) -> Vec<Finding> {
    let Some(Edit {
        before: Some(before),
        after,
    }) = bundle.services.get(target)
    else {
        return Vec::new();
    };
    let pods = after.as_ref().and_then(|after| {
        let unselected =
            selects_nothing(bundle, before, after).map(|it| it.finding(Foreseen::Service));
        unselected.or_else(|| Some(sends_nowhere(bundle, before, after)?.finding(Foreseen::Port)))
    });
    let may_lose_callers = after
        .as_ref()
        .is_none_or(|after| after.exposed != before.exposed);
    let callers = may_lose_callers
        .then(|| loses_caller(bundle, target, same_tenant))
        .flatten();
    pods.into_iter()
        .chain(callers.map(|it| it.finding(Foreseen::Service)))
        .collect()
}

fn state_of(bundle: &Bundle<'_>, workload: &Workload) -> State {
    State::resolve(&workload.template, |name| {
        bundle.config_map(&workload.meta.namespace, name, true)
    })
}

fn selects_nothing(bundle: &Bundle<'_>, before: &Service, after: &Service) -> Option<Problem> {
    let namespace = &after.meta.namespace;
    let was_selected = bundle
        .inventory
        .workloads(namespace)
        .find(|it| before.selects(&it.template))?;
    let wanted = || {
        after
            .selector
            .iter()
            .filter(|(key, _)| !GIVEN_TO_PODS.iter().any(|given| key.ends_with(given)))
    };
    let lacked =
        |workload: &Workload| wanted().find(|label| !workload.template.labels.contains(label));
    if bundle
        .workloads_in(namespace)
        .any(|it| lacked(it).is_none())
    {
        return None;
    }
    let nearest = bundle
        .workloads_in(namespace)
        .find(|it| it.target() == was_selected.target())
        .unwrap_or(was_selected);
    let (key, value) = lacked(nearest)?;
    let has = nearest
        .template
        .labels
        .iter()
        .find(|(other, _)| other == key);
    let has = has.map_or_else(
        || "has no such label".into(),
        |(_, value)| format!("has {key}={value}"),
    );
    let fact = format!(
        "Service {} selects {key}={value}, and {} {has}",
        after.meta.name,
        nearest.target()
    );
    Some(Problem::new(
        key.as_str(),
        format!("{fact}: it will have no endpoints, unless this release updates the pods too"),
    ))
}

fn sends_nowhere(bundle: &Bundle<'_>, before: &Service, after: &Service) -> Option<Problem> {
    let namespace = &after.meta.namespace;
    let declares =
        |workload: &Arc<Workload>, port: &Port| workload.template.ports.contains(port.text());
    let serves = |workload: &Arc<Workload>, port: &Port| {
        declares(workload, port)
            || (matches!(port, Port::Numbered(_))
                && is_mentioned(&state_of(bundle, workload), port.text()))
    };
    let selected: Vec<_> = bundle
        .workloads_in(namespace)
        .filter(|it| after.selects(&it.template))
        .collect();
    let was_reached = |port: &Port| {
        bundle
            .inventory
            .workloads(namespace)
            .any(|it| before.selects(&it.template) && declares(it, port))
    };
    // Beside ports that still work, a new one that nothing declares breaks nothing.
    before
        .ports
        .iter()
        .find(|port| !after.ports.contains(port) && was_reached(port))?;
    let port = after
        .ports
        .iter()
        .find(|port| !before.ports.contains(port) && !selected.iter().any(|it| serves(it, port)))?;
    let first = selected
        .first()
        .filter(|it| !it.template.ports.is_empty())?;
    let fact = format!(
        "Service {} sends to port {}, and {} has only {}",
        after.meta.name,
        shown(port),
        first.target(),
        first.template.ports.join(", ")
    );
    Some(Problem::new(
        port.text().as_str(),
        format!("{fact}: its calls will fail, unless this release updates the pods too"),
    ))
}

fn loses_caller(
    bundle: &Bundle<'_>,
    service: &Target,
    same_tenant: &dyn Fn(&str) -> bool,
) -> Option<Problem> {
    let lost_by = |workload: &Arc<Workload>| {
        let namespace = &workload.meta.namespace;
        // Reading every workload's settings would be slow, and few have the name in them at all.
        let host = if *namespace == service.namespace {
            service.name.to_string()
        } else {
            format!("{}.{}", service.name, service.namespace)
        };
        let mut config_maps = workload
            .template
            .references
            .iter()
            .filter_map(|it| bundle.config_map(namespace, &it.config_map, true));
        if !workload.template.source()?.get().contains(&host)
            && !config_maps.any(|it| it.mentions(&host))
        {
            return None;
        }
        let state = state_of(bundle, workload);
        state.told().find_map(|(setting, value)| {
            let mut named = addresses(&state, setting, value, namespace)
                .into_iter()
                .filter(|it| it.service == *service);
            let lost =
                named.find(|it| it.is_reached(bundle, false) && !it.is_reached(bundle, true))?;
            let port = lost
                .port
                .filter(|_| bundle.service(service, true).is_some())
                .map(|port| format!("port {port} of "));
            let place = if *namespace == service.namespace {
                String::new()
            } else {
                format!(" in {namespace}")
            };
            let fact = format!(
                "{}{place} names {}Service {} in {setting}",
                workload.target(),
                port.unwrap_or_default(),
                service.name
            );
            Some(Problem::new(
                setting.as_str(),
                format!("{fact}: its calls will fail, unless this release updates it too"),
            ))
        })
    };
    let others = bundle
        .inventory
        .namespaces()
        .filter(|it| **it != service.namespace && same_tenant(it));
    let namespaces: Vec<&Text> = [&service.namespace].into_iter().chain(others).collect();
    namespaces
        .into_iter()
        .flat_map(|namespace| bundle.workloads_in(namespace))
        .find_map(lost_by)
}
