use serde_json::json;

use super::*;

fn widget() -> Kind {
    Kind::of("example.com", "Widget")
}

fn kind(name: &str) -> Kind {
    name.parse().unwrap()
}

fn changes(kind: Kind, before: &Json, after: &Json) -> Vec<String> {
    let [before, after] = [before, after].map(|content| settings(kind, content.clone()).unwrap());
    let changes = before.changes_to(&after);
    changes.iter().map(ToString::to_string).collect()
}

#[test]
fn what_the_server_fills_in_is_no_change() {
    let all = json!({"type": "Percent", "value": 100, "periodSeconds": 15});
    let four = json!({"type": "Pods", "value": 4, "periodSeconds": 15});
    let cpu = |percent: u32| json!([{"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}}}]);
    for (name, typed, stored) in [
        (
            "service",
            json!({"ports": [{"port": 80, "nodePort": 0}], "externalIPs": [], "sessionAffinity": "ClientIP"}),
            json!({"ports": [{"port": 80, "targetPort": 80, "protocol": "TCP"}], "sessionAffinity": "ClientIP",
                "sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 10800}}}),
        ),
        (
            "netpol",
            json!({"ingress": [], "egress": [{"to": []}]}),
            json!({"podSelector": {}, "egress": [{}], "policyTypes": ["Ingress", "Egress"]}),
        ),
        (
            "hpa",
            json!({"targetCPUUtilizationPercentage": 50}),
            json!({"minReplicas": 1, "metrics": cpu(50)}),
        ),
        (
            "hpa",
            json!({"behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}}}),
            json!({"minReplicas": 1, "metrics": cpu(80), "behavior": {
                "scaleUp": {"policies": [four, all], "selectPolicy": "Max", "stabilizationWindowSeconds": 0},
                "scaleDown": {"policies": [all], "selectPolicy": "Max", "stabilizationWindowSeconds": 0},
            }}),
        ),
    ] {
        let [typed, stored] = [typed, stored].map(|spec| json!({"spec": spec}));
        assert_eq!(changes(kind(name), &stored, &typed), [""; 0], "{typed}");
        let blank = json!({"spec": {}});
        assert!(!changes(kind(name), &blank, &typed).is_empty(), "{typed}");
    }
}

#[test]
fn a_service_keeps_its_node_port_unless_another_is_named() {
    let service = |port: Json| json!({"spec": {"type": "NodePort", "ports": [port]}});
    let stored = service(json!({"port": 80, "nodePort": 32688}));
    let applied = |mut typed: Json| {
        keep_node_ports(&mut typed, &stored);
        changes(Kind::Service, &stored, &typed)
    };
    assert_eq!(applied(service(json!({"port": 80}))), [""; 0]);
    assert_eq!(
        applied(service(json!({"port": 80, "nodePort": 30000}))),
        ["spec.ports[0].nodePort 32688 -> 30000"]
    );
}

#[test]
fn a_role_changes_only_in_what_it_allows() {
    let rule = |resources: &[&str], verbs: &[&str]| json!({"apiGroups": [""], "resources": resources, "verbs": verbs});
    let before = json!({"rules": [rule(&["pods", "secrets"], &["get", "list"])]});
    let regrouped = json!({"rules": [rule(&["secrets", "pods"], &["list"]), rule(&["pods", "secrets"], &["get"])]});
    assert_eq!(changes(kind("role"), &before, &regrouped), [""; 0]);

    let lease = json!({"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "resourceNames": ["api"], "verbs": ["get"]});
    let after =
        json!({"rules": [lease, rule(&["pods"], &["get", "list"]), rule(&["secrets"], &["get"])]});
    let expected = [
        "rules[leases.coordination.k8s.io (api)].verbs gains get",
        "rules[secrets].verbs loses list",
    ];
    assert_eq!(changes(kind("role"), &before, &after), expected);

    let token = format!("ghp_{}", "aB3d".repeat(9));
    let named = json!({"rules": [{"apiGroups": [""], "resources": ["secrets"], "resourceNames": [token], "verbs": ["get"]}]});
    assert_eq!(
        changes(kind("role"), &json!({}), &named),
        ["rules[secrets (redacted)].verbs gains get"]
    );

    let many: Vec<_> = (0..200).map(|number| number.to_string()).collect();
    let vast = json!({"rules": [{"apiGroups": many, "resources": many, "resourceNames": many}]});
    assert!(settings(kind("role"), vast).is_none());
}

#[test]
fn a_new_host_leaves_the_others_their_names() {
    let ingress = |hosts: &[&str]| {
        let rules = hosts.iter().map(|host| json!({"host": host}));
        json!({"spec": {"rules": rules.collect::<Vec<_>>()}})
    };
    assert_eq!(
        changes(
            kind("ing"),
            &ingress(&["a", "b"]),
            &ingress(&["new", "a", "b"])
        ),
        [
            "spec.rules[new].host (unset) -> new",
            "spec.rules[order] a, b -> new, a, b"
        ]
    );
}

#[test]
fn a_new_order_is_a_change_where_it_may_matter() {
    for (before, after, expected) in [
        (
            json!([{"name": "api"}, {"name": "rest"}]),
            json!([{"name": "rest"}, {"name": "api"}]),
            "spec.ports[order] api, rest -> rest, api",
        ),
        (
            json!(["--min", 1, "--max", 10]),
            json!(["--min", 10, "--max", 1]),
            "spec.ports[order] --min, 1, --max, 10 -> --min, 10, --max, 1",
        ),
    ] {
        let [before, after] = [before, after].map(|list| json!({"spec": {"ports": list}}));
        assert_eq!(changes(widget(), &before, &after), [expected]);
        assert_eq!(changes(Kind::Service, &before, &after), [""; 0]);
    }
}

#[test]
fn a_secret_is_known_by_the_key_above_it_as_in_a_file() {
    let spec = json!({
        "credentials": {"stripe": "zq8AALx72mK", "region": "north"},
        "secretData": {"db": "aHVudGVyQUF0d28="},
        "secrets": {"smtp": "p4SsAAw9X"},
        "passwords": ["first-hunter2", "second-hunter2"],
        "args": ["--password", "hunter2-x9"],
        "apiKeys": [{"key": "hunter2a1"}, {"key": "hunter2a2"}],
        "job": {"command": ["redis-cli"], "args": ["-a", "hunter2l1"]},
        "пароль": "hunter2-x9",
        "conditions": r#"[{"field":"http-header","httpHeaderConfig":{"httpHeaderName":"X-Api-Key","values":["OldPwMMM111"]}}]"#,
        "tls": {"secretName": "shop-tls"},
    });
    let content = json!({"spec": spec});
    let read = settings(widget(), content.clone()).unwrap();
    let kept = read.iter().filter(|(_, entry)| !entry.is_secret());
    let kept: Vec<_> = kept.map(|(key, _)| key.setting.as_str()).collect();
    assert_eq!(
        kept,
        [
            "spec.credentials.region",
            "spec.job.command",
            "spec.tls.secretName"
        ]
    );
    assert!(
        read.iter()
            .all(|(key, _)| !key.setting.as_str().contains("hunter2"))
    );
    assert_eq!(undo_patch(&content, &json!({"spec": {}})), None);
}

#[test]
fn a_secret_withholds_only_a_patch_that_would_have_it() {
    let content = |size: u32, weight: u32| json!({"spec": {"password": "hunter2-x9", "size": size, "users": [{"password": "hunter2-x9", "weight": weight}]}});
    let patch = undo_patch(&content(1, 1), &content(2, 1));
    assert_eq!(patch.as_deref(), Some(r#"{"spec":{"size":1}}"#));
    assert_eq!(undo_patch(&content(1, 1), &content(1, 2)), None);
}
