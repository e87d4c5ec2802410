//! What the server fills in, so that a manifest reads as the stored object does.
//!
//! A custom kind's defaults are on both sides of every stored edit, and so are no change either.

use serde_json::{Map, Value as Json, json};

use crate::{
    api::Kind,
    json::{Nested, items},
};

pub(super) fn even_out(kind: Kind, content: &mut Json) {
    forget_defaults(kind, content);
    let Some(spec) = content.get_mut("spec") else {
        return;
    };
    match kind.short() {
        "service" => fill_target_ports(spec),
        "networkpolicy" => {
            fill(spec, "podSelector", json!({}));
            fill_policy_types(spec);
        }
        "hpa" => {
            fill_metrics(spec);
            forget_default_behavior(spec);
        }
        _ => {}
    }
}

/// A Service keeps the node ports that it was given, unless a manifest names others.
pub fn keep_node_ports(content: &mut Json, stored: &Json) {
    let has_node_ports = matches!(
        content.at(&["spec", "type"]).as_str(),
        Some("NodePort" | "LoadBalancer")
    );
    let Some(spec) = content.get_mut("spec").filter(|_| has_node_ports) else {
        return;
    };
    for port in ports(spec) {
        let mut known = items(stored.at(&["spec", "ports"]));
        let same = known.find(|known| known.get("name") == port.get("name"));
        if let Some(number) = same.and_then(|same| same.get("nodePort")) {
            forget_defaults(Kind::Service, port);
            fill(port, "nodePort", number.clone());
        }
    }
}

fn forget_defaults(kind: Kind, content: &mut Json) {
    match content {
        Json::Object(fields) => {
            fields.retain(|field, value| !is_default(kind, field, value));
            for value in fields.values_mut() {
                forget_defaults(kind, value);
            }
        }
        Json::Array(items) => {
            for item in items {
                forget_defaults(kind, item);
            }
        }
        _ => {}
    }
}

fn is_default(kind: Kind, field: &str, value: &Json) -> bool {
    match (kind.short(), field) {
        ("service" | "networkpolicy", "protocol") => value == "TCP",
        ("service", "type") => value == "ClusterIP",
        ("service", "clusterIP") => value != "None",
        ("service", "clusterIPs" | "ipFamilies" | "healthCheckNodePort")
        | ("rolebinding", "apiGroup") => true,
        ("service", "ipFamilyPolicy") => value == "SingleStack",
        ("service", "sessionAffinity") => value == "None",
        ("service", "internalTrafficPolicy" | "externalTrafficPolicy") => value == "Cluster",
        ("service", "allocateLoadBalancerNodePorts") => value == true,
        ("service", "nodePort" | "targetPort") => value == 0,
        ("service", "sessionAffinityConfig") => value.at(&["clientIP", "timeoutSeconds"]) == 10_800,
        ("networkpolicy", "matchLabels") => value.as_object().is_none_or(Map::is_empty),
        // Only a custom kind keeps an empty list.
        ("service" | "networkpolicy" | "ingress" | "hpa" | "rolebinding", _)
            if value.is_array() =>
        {
            items(value).next().is_none()
        }
        _ => value.is_null(),
    }
}

fn fill(object: &mut Json, field: &str, value: Json) {
    if let Some(fields) = object.as_object_mut() {
        fields.entry(field).or_insert(value);
    }
}

fn ports(spec: &mut Json) -> impl Iterator<Item = &mut Json> {
    let list = spec.get_mut("ports").and_then(Json::as_array_mut);
    list.into_iter().flatten()
}

fn fill_target_ports(spec: &mut Json) {
    for port in ports(spec) {
        if let Some(number) = port.get("port") {
            let number = number.clone();
            fill(port, "targetPort", number);
        }
    }
}

fn fill_policy_types(spec: &mut Json) {
    let types = match spec.get("egress") {
        Some(_) => json!(["Ingress", "Egress"]),
        None => json!(["Ingress"]),
    };
    fill(spec, "policyTypes", types);
}

/// An `autoscaling/v1` manifest has one field for the only metric that it knows.
fn fill_metrics(spec: &mut Json) {
    let of_v1 = spec
        .as_object_mut()
        .and_then(|spec| spec.remove("targetCPUUtilizationPercentage"));
    let target = json!({"type": "Utilization", "averageUtilization": of_v1.unwrap_or(80.into())});
    let cpu = json!({"type": "Resource", "resource": {"name": "cpu", "target": target}});
    fill(spec, "metrics", json!([cpu]));
    fill(spec, "minReplicas", 1.into());
}

/// The server fills in all of an autoscaler's `behavior` once any of it is set.
fn forget_default_behavior(spec: &mut Json) {
    let Some(Json::Object(mut behavior)) = spec
        .as_object_mut()
        .and_then(|spec| spec.remove("behavior"))
    else {
        return;
    };
    let every_15s = |unit, value| json!({"type": unit, "value": value, "periodSeconds": 15});
    let (four_pods, all) = (every_15s("Pods", 4), every_15s("Percent", 100));
    let defaults = json!({
        "scaleUp": {"selectPolicy": "Max", "policies": [four_pods, all], "stabilizationWindowSeconds": 0},
        "scaleDown": {"selectPolicy": "Max", "policies": [all]},
    });
    behavior.retain(|direction, rules| {
        rules.as_object_mut().is_some_and(|rules| {
            rules.retain(|field, value| value != defaults.at(&[direction, field]));
            !rules.is_empty()
        })
    });
    if !behavior.is_empty() {
        fill(spec, "behavior", behavior.into());
    }
}
