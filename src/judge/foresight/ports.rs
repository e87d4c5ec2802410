//! A probe or a Service no longer reaches a port that it reached before.
//!
//! A container may listen on a port that it does not declare, so a number counts as served if any setting has it.

use k8s_openapi::{
    api::core::v1::{Container, Probe},
    apimachinery::pkg::util::intstr::IntOrString,
};
use smol_str::ToSmolStr;

use super::{Problem, Subject};
use crate::{
    api::{Change, Text},
    change::State,
    objects::Port,
    settings::path,
    words,
};

pub const SETTINGS: &[&str] = &["ports", "livenessProbe", "readinessProbe", "startupProbe"];

fn has_number(value: &str, number: &str) -> bool {
    value
        .split(|c: char| !c.is_ascii_digit())
        .any(|it| it == number)
}

pub fn is_mentioned(state: &State, number: &str) -> bool {
    state.told().any(|(_, value)| has_number(value, number))
}

/// Whether the setting says where the program itself listens, as `--listen` and `HTTP_PORT` do and `DB_PORT` does not.
fn is_listener(setting: &str) -> bool {
    let mut words = words::words(
        setting
            .split_once('.')
            .map_or("", |(_, name)| name.rsplit(':').next().unwrap_or(name)),
    )
    .peekable();
    let is_about_listening = |word: &str| words::listed(word, "port listen bind");
    let mut has_port = false;
    path::is_told(setting)
        && words.peek().is_some()
        && words.all(|word| {
            has_port |= is_about_listening(word);
            is_about_listening(word) || words::listed(word, "http server app web addr address")
        })
        && has_port
}

pub fn moves_listener(change: &Change) -> bool {
    change.from.is_some() && change.to.is_some() && is_listener(&change.setting)
}

/// Why `port` is not served, if it surely is not.
fn unserved(it: &Subject<'_>, old: &Subject<'_>, port: &Port) -> Option<String> {
    let (declared, was_declared) = (&it.workload.template.ports, &old.workload.template.ports);
    let is_like = |other: &&Text| {
        std::mem::discriminant(&Port::new((*other).clone())) == std::mem::discriminant(port)
    };
    let others: Vec<_> = declared.iter().filter(is_like).map(Text::as_str).collect();
    let gained = declared
        .iter()
        .filter(is_like)
        .find(|it| !was_declared.contains(it))
        .filter(|_| was_declared.contains(port.text()));
    match port {
        Port::Named(name) if declared.contains(name) => {
            let ports = it
                .pod
                .containers
                .iter()
                .flat_map(|container| container.ports.iter().flatten());
            let number = ports
                .filter(|port| port.name.as_deref() == Some(name))
                .map(|port| port.container_port.to_smolstr())
                .next()?;
            unserved(it, old, &Port::Numbered(number))
        }
        Port::Named(_) => Some(gained.map_or("which no container has".into(), |name| {
            format!("which this change renames to \"{name}\"")
        })),
        Port::Numbered(number) if is_mentioned(it.state, number) => None,
        Port::Numbered(number) => {
            let left = old
                .state
                .told()
                .find(|(setting, value)| is_listener(setting) && has_number(value, number));
            let moved = left.and_then(|(setting, _)| {
                Some(format!(
                    "and {setting} is now {}",
                    it.state.values(setting, None).next()?
                ))
            });
            moved.or_else(|| {
                (!declared.contains(number) && !others.is_empty())
                    .then(|| format!("and the pod has only {}", others.join(", ")))
            })
        }
    }
}

fn probes(container: &Container) -> impl Iterator<Item = (&'static str, Port)> {
    let port = |probe: &Probe| {
        let http = probe
            .http_get
            .iter()
            .filter(|it| it.host.is_none())
            .map(|it| it.port.clone());
        let tcp = probe
            .tcp_socket
            .iter()
            .filter(|it| it.host.is_none())
            .map(|it| it.port.clone());
        Some(Port::new(
            match http
                .chain(tcp)
                .chain(probe.grpc.iter().map(|it| IntOrString::Int(it.port)))
                .next()?
            {
                IntOrString::Int(number) => number.to_smolstr(),
                IntOrString::String(name) => name.into(),
            },
        ))
    };
    let all = [
        ("liveness", &container.liveness_probe),
        ("readiness", &container.readiness_probe),
        ("startup", &container.startup_probe),
    ];
    all.into_iter()
        .filter_map(move |(kind, probe)| Some((kind, port(probe.as_ref()?)?)))
}

pub fn shown(port: &Port) -> String {
    match port {
        Port::Named(name) => format!("\"{name}\""),
        Port::Numbered(number) => number.to_string(),
    }
}

pub fn unreached(it: &Subject<'_>, old: Option<&Subject<'_>>) -> Vec<Problem> {
    let Some(old) = old else { return Vec::new() };
    let mut problems = Vec::new();
    let served = it
        .bundle
        .services_in(it.namespace())
        .filter(|service| service.selects(&it.workload.template));
    let was_probed = |port: &Port| {
        old.pod
            .containers
            .iter()
            .flat_map(probes)
            .any(|(_, probed)| probed == *port)
    };
    // A port that was not declared and that answered its probe shows that declarations say little here.
    let undeclared = |port: &Port| {
        was_probed(port)
            && !old.workload.template.ports.contains(port.text())
            && !is_mentioned(old.state, port.text())
    };
    for container in &it.pod.containers {
        for (kind, port) in probes(container).filter(|(_, port)| !undeclared(port)) {
            problems.extend(unserved(it, old, &port).map(|why| {
                let about = format!("the {kind} probe of container {}", container.name);
                Problem::new(
                    &about,
                    format!(
                        "{about} asks port {}, {why}: it will never pass",
                        shown(&port)
                    ),
                )
            }));
        }
    }
    for service in served {
        for port in service.ports.iter().filter(|port| !undeclared(port)) {
            let then = if matches!(port, Port::Named(_)) {
                "it will have no endpoints"
            } else {
                "its calls will be refused"
            };
            problems.extend(unserved(it, old, port).map(|why| {
                let about = format!(
                    "Service {} sends to port {}",
                    service.meta.name,
                    shown(port)
                );
                Problem::new(
                    &about,
                    format!("{about}, {why}: {then}, unless this release updates it too"),
                )
            }));
        }
    }
    problems
}
