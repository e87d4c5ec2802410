//! What Traefik calls a Service in its metrics: `NAMESPACE-SERVICE-PORT`.
//!
//! Each part may have dashes of its own, so a name cannot be taken apart. It is built whole, and matched whole.

use std::collections::BTreeSet;

use crate::{
    json::{Nested, items, scalar_text},
    objects::{Inventory, Service},
};

/// The names that stand for these Services, and for no other.
pub fn services(inventory: &Inventory, services: &[&Service]) -> Vec<String> {
    let mut unambiguous = Vec::new();
    for service in services {
        for name in names(inventory, service) {
            if !is_anothers_too(inventory, &name, service) {
                unambiguous.push(name);
            }
        }
    }
    unambiguous
}

/// A route may give a port by its number or by its name. For the Gateway API, Traefik puts the protocol before the number.
fn names(inventory: &Inventory, service: &Service) -> BTreeSet<String> {
    let mut numbers = service.exposed.clone().unwrap_or_default();
    let mut ports = Vec::new();
    // Only the whole manifest has the ports' names, and a headless Service's numbers.
    let listed = inventory.other(&service.target());
    if let Some(manifest) = listed.and_then(|object| object.content()) {
        for port in items(manifest.at(&["spec", "ports"])) {
            numbers.extend(scalar_text(port.at(&["port"])));
            ports.extend(scalar_text(port.at(&["name"])).map(String::from));
        }
    }
    for number in numbers {
        ports.extend(["", "http-", "grpc-"].map(|protocol| format!("{protocol}{number}")));
    }
    let stem = stem(service);
    let name = |port: &String| normalized(&format!("{stem}-{port}"));
    ports.iter().map(name).collect()
}

/// `shop/api-v2` and `shop-api/v2` are both `shop-api-v2` to Traefik.
fn is_anothers_too(inventory: &Inventory, name: &str, service: &Service) -> bool {
    inventory
        .namespaces()
        .filter(|namespace| name.starts_with(&normalized(namespace)))
        .flat_map(|namespace| inventory.services(namespace))
        .filter(|other| name.starts_with(&stem(other)) && other.target() != service.target())
        .any(|other| names(inventory, other).contains(name))
}

fn stem(service: &Service) -> String {
    normalized(&format!("{}-{}", service.meta.namespace, service.meta.name))
}

/// Traefik keeps the letters and digits, with one dash between their runs.
fn normalized(name: &str) -> String {
    let runs = name.split(|character: char| !character.is_ascii_alphanumeric());
    let runs: Vec<_> = runs.filter(|run| !run.is_empty()).collect();
    runs.join("-")
}
