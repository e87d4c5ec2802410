//! A probe or a Service no longer reaches a port that it reached before.
//!
//! A container may listen on a port that it does not declare, so a number counts as served if any setting has it.

use k8s_openapi::{
    api::core::v1::{Container, Probe},
    apimachinery::pkg::util::intstr::IntOrString,
};
use smol_str::ToSmolStr;

use super::view::{Hazard, WorkloadView};
use crate::{
    api::{Change, Text},
    change::State,
    model::Value,
    objects::{Port, Service},
};

pub fn unreached(new: &WorkloadView<'_>, old: Option<&WorkloadView<'_>>) -> Vec<Hazard> {
    let Some(old) = old else {
        return Vec::new();
    };
    let edit = PortEdit { new, old };
    let mut hazards = Vec::new();
    for container in &new.pod.containers {
        hazards.extend(edit.failing_probes(container));
    }
    for service in new.bundle.services_in(new.namespace()) {
        if service.selects(&new.workload.template) {
            hazards.extend(
                service
                    .ports
                    .iter()
                    .filter_map(|port| edit.failing_service(service, port)),
            );
        }
    }
    hazards
}

/// The two versions of a workload, for what became of its ports.
struct PortEdit<'a> {
    new: &'a WorkloadView<'a>,
    old: &'a WorkloadView<'a>,
}

impl PortEdit<'_> {
    fn failing_probes(&self, container: &Container) -> impl Iterator<Item = Hazard> {
        probes(container).filter_map(|(probe, port)| {
            let why = self.why_unserved(&port)?;
            let about = format!("the {probe} probe of container {}", container.name);
            let sentence = format!("{about} asks port {port}, {why}: it will never pass");
            Some(Hazard::new(about, sentence))
        })
    }

    fn failing_service(&self, service: &Service, port: &Port) -> Option<Hazard> {
        let why = self.why_unserved(port)?;
        let effect = match port {
            Port::Named(_) => "it will have no endpoints",
            Port::Numbered(_) => "its calls will be refused",
        };
        let about = format!("Service {} sends to port {port}", service.meta.name);
        let sentence = format!("{about}, {why}: {effect}, unless this release updates it too");
        Some(Hazard::new(about, sentence).resting_on(service.meta.key("Service")))
    }

    /// There is a reason only if the port is surely not served.
    fn why_unserved(&self, port: &Port) -> Option<String> {
        if self.answered_undeclared(port) {
            return None;
        }
        match port {
            Port::Numbered(number) => self.why_number_is_unserved(number),
            Port::Named(name) if self.new.workload.declares(port) => {
                let mut ports = self.new.container_ports();
                let named = ports.find(|port| port.name.as_deref() == Some(name))?;
                self.why_number_is_unserved(&named.container_port.to_smolstr())
            }
            Port::Named(_) => Some(match self.new_name_of(port) {
                Some(name) => format!("which this change renames to \"{name}\""),
                None => "which no container has".into(),
            }),
        }
    }

    /// A port that was not declared and that answered its probe shows that declarations say little here.
    fn answered_undeclared(&self, port: &Port) -> bool {
        let mut probed = self.old.pod.containers.iter().flat_map(probes);
        probed.any(|(_, probed)| probed == *port)
            && !self.old.workload.declares(port)
            && !is_mentioned(self.old.state, port.text())
    }

    fn new_name_of(&self, port: &Port) -> Option<&Text> {
        if !self.old.workload.declares(port) {
            return None;
        }
        let mut names = self
            .new
            .workload
            .template
            .ports
            .iter()
            .filter(|port| !Port::is_number(port));
        names.find(|name| !self.old.workload.template.ports.contains(name))
    }

    fn why_number_is_unserved(&self, number: &Text) -> Option<String> {
        if is_mentioned(self.new.state, number) {
            return None;
        }
        let mut old_settings = self.old.state.program_settings();
        let listener = old_settings
            .find(|(setting, value)| setting.is_listen_address() && has_number(value, number));
        if let Some((setting, _)) = listener
            && let Some(value) = self.new.state.values(setting, None).next()
        {
            return Some(format!("and {setting} is now {value}"));
        }
        let declared = &self.new.workload.template.ports;
        let numbers: Vec<_> = declared
            .iter()
            .map(Text::as_str)
            .filter(|port| Port::is_number(port))
            .collect();
        if declared.contains(number) || numbers.is_empty() {
            return None;
        }
        Some(format!("and the pod has only {}", numbers.join(", ")))
    }
}

/// Each probe that asks one of the pod's own ports, with that port.
fn probes(container: &Container) -> impl Iterator<Item = (&'static str, Port)> {
    let probes = [
        ("liveness", &container.liveness_probe),
        ("readiness", &container.readiness_probe),
        ("startup", &container.startup_probe),
    ];
    probes
        .into_iter()
        .filter_map(|(name, probe)| Some((name, probed_port(probe.as_ref()?)?)))
}

fn probed_port(probe: &Probe) -> Option<Port> {
    let port = match (&probe.http_get, &probe.tcp_socket) {
        (Some(http), _) if http.host.is_none() => http.port.clone(),
        (_, Some(tcp)) if tcp.host.is_none() => tcp.port.clone(),
        _ => IntOrString::Int(probe.grpc.as_ref()?.port),
    };
    Some(Port::new(match port {
        IntOrString::Int(number) => number.to_smolstr(),
        IntOrString::String(name) => name.into(),
    }))
}

pub fn is_mentioned(state: &State, number: &str) -> bool {
    state
        .program_settings()
        .any(|(_, value)| has_number(value, number))
}

fn has_number(value: &Value, number: &str) -> bool {
    value
        .text()
        .split(|c: char| !c.is_ascii_digit())
        .any(|digits| digits == number)
}

pub fn moves_listener(change: &Change) -> bool {
    change.from.is_some() && change.to.is_some() && change.setting.is_listen_address()
}
