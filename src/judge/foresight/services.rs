//! An edit of a Service: it selects no pods, sends to no port, or is taken from under a setting that names it.

use super::{
    addresses::{Address, addresses},
    ports::is_mentioned,
    view::Hazard,
};
use crate::{
    api::{Target, Text},
    change::{Bundle, State},
    objects::{Port, Service, Workload, workload},
};

const UNLESS: &str = "unless this release updates the pods too";

pub fn selects_nothing(bundle: &Bundle<'_>, before: &Service, after: &Service) -> Option<Hazard> {
    let namespace = &after.meta.namespace;
    let selected = bundle
        .inventory
        .workloads(namespace)
        .find(|workload| before.selects(&workload.template))?;
    if bundle
        .workloads_in(namespace)
        .any(|workload| lacked_label(after, workload).is_none())
    {
        return None;
    }
    let target = selected.target();
    let updated = bundle
        .workloads_in(namespace)
        .find(|workload| workload.target() == target);
    let workload = updated.unwrap_or(selected);
    let (key, wanted) = lacked_label(after, workload)?;
    let has = match workload
        .template
        .labels
        .iter()
        .find(|(other, _)| other == key)
    {
        Some((_, value)) => format!("has {key}={value}"),
        None => "has no such label".into(),
    };
    let fact = format!(
        "Service {} selects {key}={wanted}, and {target} {has}",
        after.meta.name
    );
    let sentence = format!("{fact}: it will have no endpoints, {UNLESS}");
    Some(Hazard::new(key.as_str(), sentence).resting_on(workload.key()))
}

/// A label of the Service's selector that the workload's pods will not have.
fn lacked_label<'a>(service: &'a Service, workload: &Workload) -> Option<&'a (Text, Text)> {
    let mut wanted = service
        .selector
        .iter()
        .filter(|(key, _)| !workload::is_given_to_pods(key));
    wanted.find(|label| !workload.template.labels.contains(label))
}

pub fn sends_nowhere(bundle: &Bundle<'_>, before: &Service, after: &Service) -> Option<Hazard> {
    // Beside ports that still work, a new one that nothing declares breaks nothing.
    let mut dropped = before
        .ports
        .iter()
        .filter(|port| !after.ports.contains(port));
    if !dropped.any(|port| was_reached(bundle, before, port)) {
        return None;
    }
    let workloads = bundle.workloads_in(&after.meta.namespace);
    let selected: Vec<_> = workloads
        .filter(|workload| after.selects(&workload.template))
        .collect();
    let mut added = after
        .ports
        .iter()
        .filter(|port| !before.ports.contains(port));
    let port = added.find(|port| {
        !selected
            .iter()
            .any(|workload| serves(bundle, workload, port))
    })?;
    let first = selected.first()?;
    if first.template.ports.is_empty() {
        return None;
    }
    let (name, target, declared) = (
        &after.meta.name,
        first.target(),
        first.template.ports.join(", "),
    );
    let fact = format!("Service {name} sends to port {port}, and {target} has only {declared}");
    let sentence = format!("{fact}: its calls will fail, {UNLESS}");
    Some(Hazard::new(port.text().as_str(), sentence).resting_on(first.key()))
}

fn was_reached(bundle: &Bundle<'_>, service: &Service, port: &Port) -> bool {
    let mut workloads = bundle.inventory.workloads(&service.meta.namespace);
    workloads.any(|workload| service.selects(&workload.template) && workload.declares(port))
}

fn serves(bundle: &Bundle<'_>, workload: &Workload, port: &Port) -> bool {
    workload.declares(port)
        || (matches!(port, Port::Numbered(_))
            && is_mentioned(&state_of(bundle, workload), port.text()))
}

fn state_of(bundle: &Bundle<'_>, workload: &Workload) -> State {
    State::resolve(&workload.template, |name| {
        bundle.config_map(&workload.meta.namespace, name, true)
    })
}

pub fn loses_caller(
    bundle: &Bundle<'_>,
    service: &Target,
    same_tenant: &dyn Fn(&str) -> bool,
) -> Option<Hazard> {
    let namespaces = bundle.inventory.namespaces();
    let others = namespaces.filter(|other| **other != service.namespace && same_tenant(other));
    std::iter::once(&service.namespace)
        .chain(others)
        .flat_map(|namespace| bundle.workloads_in(namespace))
        .filter(|workload| may_call(bundle, workload, service))
        .find_map(|workload| lost_call(bundle, workload, service))
}

/// Reading every workload's settings would be slow, and few have the Service's name in them at all.
fn may_call(bundle: &Bundle<'_>, workload: &Workload, service: &Target) -> bool {
    let namespace = &workload.meta.namespace;
    let Some(source) = workload.template.source() else {
        return false;
    };
    let host = if *namespace == service.namespace {
        service.name.to_string()
    } else {
        format!("{}.{}", service.name, service.namespace)
    };
    let references = workload.template.references.iter();
    let mut config_maps = references
        .filter_map(|reference| bundle.config_map(namespace, &reference.config_map, true));
    source.get().contains(&host) || config_maps.any(|config_map| config_map.mentions(&host))
}

fn lost_call(bundle: &Bundle<'_>, caller: &Workload, service: &Target) -> Option<Hazard> {
    let namespace = &caller.meta.namespace;
    let state = state_of(bundle, caller);
    let is_lost = |address: &Address| {
        address.service == *service
            && address.is_reached_now(bundle)
            && !address.is_reached_afterwards(bundle)
    };
    let (setting, lost) = state.program_settings().find_map(|(setting, value)| {
        let named = addresses(&state, setting, value, namespace);
        Some((setting, named.into_iter().find(is_lost)?))
    })?;

    let port = match lost.port {
        Some(port) if bundle.service(service, true).is_some() => format!("port {port} of "),
        _ => String::new(),
    };
    let place = if *namespace == service.namespace {
        String::new()
    } else {
        format!(" in {namespace}")
    };
    let (target, name) = (caller.target(), &service.name);
    let fact = format!("{target}{place} names {port}Service {name} in {setting}");
    let sentence = format!("{fact}: its calls will fail, unless this release updates it too");
    let config_maps = caller.template.config_maps().into_iter();
    let config_maps = config_maps.map(|name| (namespace.clone(), "ConfigMap", name.clone()));
    Some(Hazard {
        rests_on: config_maps.chain([caller.key()]).collect(),
        ..Hazard::new(setting.as_str(), sentence)
    })
}
