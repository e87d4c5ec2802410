//! The settings of an object that has no pods: the paths of its content, without the server's defaults.

use serde_json::{Value as Json, json};

use super::{Entry, Settings, stamp::is_stamp, tree};
use crate::{
    api::{Digest, Kind},
    json::{Nested, merge_patch},
    words::{listed, words},
};

const LONGEST_PATCH: usize = 2048;

/// The tools whose annotations only say who applied an object, or what they made of it.
const BOOKKEEPERS: [&str; 10] = [
    "kubectl.kubernetes.io",
    "helm.sh",
    "argocd.argoproj.io",
    "toolkit.fluxcd.io",
    "kapp.k14s.io",
    "cattle.io",
    "config.kubernetes.io",
    "autoscaling.alpha.kubernetes.io",
    "pv.kubernetes.io",
    "precedent.dev",
];

/// Whether an annotation of the object sets something, as an Ingress's do.
pub fn is_setting(key: &str, value: &str) -> bool {
    let (domain, name) = key.rsplit_once('/').unwrap_or(("", key));
    let is_bookkeeping = BOOKKEEPERS.iter().any(|tool| domain.ends_with(tool))
        || words(name).any(|word| listed(word, "status applied"));
    !is_bookkeeping && !is_stamp(key, value)
}

/// There are none if the content is nested too deeply.
pub fn settings(kind: Kind, mut content: Json) -> Option<Settings> {
    forget_defaults(kind, &mut content);
    if kind.short() == "hpa" {
        forget_default_behavior(&mut content);
    }
    match content.as_object() {
        Some(fields) if fields.is_empty() => Some(Settings::default()),
        _ => tree::of_object(&content),
    }
}

/// For content of which only this digest can be compared.
pub fn opaque(digest: Digest) -> Settings {
    let mut settings = Settings::default();
    settings.insert(None, "content", Entry::public(&format!("({digest})")));
    settings
}

/// The merge patch that turns `now` back into exactly what it `was`, if that is short and has no secret in it.
pub fn undo_patch(was: &Json, now: &Json) -> Option<String> {
    let mut patch = merge_patch(now, was);
    // A null here would also take away all the metadata that is no setting.
    if patch.get("metadata").is_some_and(Json::is_null) {
        let none = json!({"annotations": {}});
        let annotations = merge_patch(now.get("metadata")?, &none);
        patch.insert("metadata".into(), annotations.into());
    }
    let patch = Json::Object(patch);
    // A key beside a value may be all that shows it to be a secret, so the patch is not screened by itself.
    let has_secret = |content: &Json| {
        let read = tree::of_object(content);
        read.is_none_or(|settings| {
            settings.iter().any(|(key, entry)| {
                entry.is_secret() || key.setting.as_str().contains(crate::redact::REDACTED)
            })
        })
    };
    let text = patch.to_string();
    (text.len() <= LONGEST_PATCH && !has_secret(was) && !has_secret(now)).then_some(text)
}

fn forget_defaults(kind: Kind, content: &mut Json) {
    match content {
        Json::Object(fields) => {
            // Spelt out, so that an edit reads `8080 -> 9090`.
            if kind == Kind::Service
                && let Some(port) = fields.get("port").cloned()
            {
                fields.entry("targetPort").or_insert(port);
            }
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

/// The server fills in all of an autoscaler's `behavior` once any of it is set.
fn forget_default_behavior(content: &mut Json) -> Option<()> {
    let spec = content.get_mut("spec")?.as_object_mut()?;
    let behavior = spec.get_mut("behavior")?.as_object_mut()?;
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
    if behavior.is_empty() {
        spec.remove("behavior");
    }
    Some(())
}

/// A custom kind's defaults are on both sides of every edit, and so are no change either.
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
        _ => value.is_null(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(kind: Kind, spec: &Json) -> Vec<String> {
        let read = settings(kind, json!({"spec": spec})).unwrap();
        let pairs = read.iter();
        pairs
            .map(|(key, entry)| format!("{}={}", key.setting, entry.value))
            .collect()
    }

    #[test]
    fn what_the_server_fills_in_reads_as_what_was_typed() {
        let typed = json!({"ports": [{"port": 80}]});
        let stored = json!({"ports": [{"port": 80, "targetPort": 80, "protocol": "TCP"}]});
        let ports = ["spec.ports[0].port=80", "spec.ports[0].targetPort=80"];
        assert_eq!(read(Kind::Service, &typed), ports);
        assert_eq!(read(Kind::Service, &stored), ports);

        let all = json!({"type": "Percent", "value": 100, "periodSeconds": 15});
        let four = json!({"type": "Pods", "value": 4, "periodSeconds": 15});
        let stored = json!({"behavior": {
            "scaleUp": {"policies": [four, all], "selectPolicy": "Max", "stabilizationWindowSeconds": 0},
            "scaleDown": {"policies": [all], "selectPolicy": "Max", "stabilizationWindowSeconds": 0},
        }});
        assert_eq!(
            read(Kind::of("autoscaling", "HorizontalPodAutoscaler"), &stored),
            ["spec.behavior.scaleDown.stabilizationWindowSeconds=0"]
        );
    }

    #[test]
    fn an_empty_selector_is_a_setting() {
        let policy = Kind::of("networking.k8s.io", "NetworkPolicy");
        assert_eq!(
            read(policy, &json!({"podSelector": {}})),
            ["spec.podSelector={}"]
        );
    }

    #[test]
    fn a_secret_is_known_by_the_key_above_it_as_in_a_file() {
        let spec = json!({
            "credentials": {"stripe": "zq8AALx72mK", "region": "north"},
            "secretData": {"db": "aHVudGVyQUF0d28="},
            "secrets": {"smtp": "p4SsAAw9X"},
            "conditions": r#"[{"field":"http-header","httpHeaderConfig":{"httpHeaderName":"X-Api-Key","values":["OldPwMMM111"]}}]"#,
            "tls": {"secretName": "shop-tls"},
        });
        let content = json!({"spec": spec});
        let read = settings(Kind::of("example.com", "Widget"), content.clone()).unwrap();
        let kept = read.iter().filter(|(_, entry)| !entry.is_secret());
        let kept: Vec<_> = kept.map(|(key, _)| key.setting.as_str()).collect();
        assert_eq!(kept, ["spec.credentials.region", "spec.tls.secretName"]);
        assert_eq!(undo_patch(&content, &json!({"spec": {}})), None);
    }
}
