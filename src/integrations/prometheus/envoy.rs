//! What Envoy Gateway calls the clusters that lead to a Service.
//!
//! A cluster is named after a route's rule, as in `httproute/prod/shop/rule/0`, so only the route says where it leads.

use serde_json::Value as Json;

use super::subject::literal;
use crate::{
    api::{Kind, Text, is_name},
    json::{Nested, items},
    objects::{Inventory, OtherObject, Service},
};

const GATEWAY_API: &str = "gateway.networking.k8s.io";

/// Patterns for the clusters that lead only to these Services. Routes are known if the chart's `objects` lists their kind.
pub fn clusters(inventory: &Inventory, namespace: &Text, services: &[&Service]) -> Vec<String> {
    let mut patterns = Vec::new();
    for service in services {
        // With `mergeBackends`, a cluster is named after its Service and port.
        let name = literal(&service.meta.name);
        patterns.push(format!("(backend/)?service/{namespace}/{name}/.+"));
    }
    for kind in ["HTTPRoute", "GRPCRoute"] {
        for route in inventory.others(Kind::of(GATEWAY_API, kind), namespace) {
            let rules = rules_that_lead_to(route, services);
            if !rules.is_empty() && is_name(&route.target.name) {
                let (kind, name) = (kind.to_lowercase(), literal(&route.target.name));
                let rules = rules.join("|");
                patterns.push(format!(
                    "{kind}/{namespace}/{name}/rule/({rules})(/backend/[0-9]+)?"
                ));
            }
        }
    }
    patterns
}

/// The numbers of the rules that have no other backend.
fn rules_that_lead_to(route: &OtherObject, services: &[&Service]) -> Vec<String> {
    let manifest = route.content().unwrap_or_default();
    let is_ours = |backend: &Json| services.iter().any(|service| refers_to(backend, service));
    let mut numbers = Vec::new();
    for (number, rule) in items(manifest.at(&["spec", "rules"])).enumerate() {
        let mut backends = items(rule.at(&["backendRefs"])).peekable();
        if backends.peek().is_some() && backends.all(is_ours) {
            numbers.push(number.to_string());
        }
    }
    numbers
}

/// The route is in the Service's namespace.
fn refers_to(backend: &Json, service: &Service) -> bool {
    let field = |name: &str| backend.at(&[name]).as_str();
    field("name") == Some(&*service.meta.name)
        && field("kind").is_none_or(|kind| kind == "Service")
        && field("group").is_none_or(str::is_empty)
        && field("namespace").is_none_or(|namespace| namespace == service.meta.namespace)
}
