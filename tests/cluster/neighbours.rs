//! Changes that break something other than themselves.
//!
//! A file stands in for what the pods would notice, such as a refused call: they crash while it is there.

use serde_json::{Value as Json, json};

use crate::{
    space,
    support::cluster::{Space, named, with},
};

const FAILURES: &str = "kubectl get dexp --field-selector spec.outcome.result=Failed";

/// Waits until `incident` has this record first, and returns what it says.
fn first_suspect(space: &Space, workload: &str, title: &str) -> Json {
    let incident = format!("precedent incident {workload} -o json");
    space.until(&format!(
        "{incident} | jq -e '.failure.outcome.logs and .suspects[0].record.summary == \"{title}\"'"
    ));
    space.ok(&incident).json()
}

#[test]
fn a_change_that_breaks_its_caller_is_named_undone_and_held() {
    let space = space("callers");
    let mut db = with(named(space.app(), "db"), "volumeMounts", json!([]));
    db["spec"]["template"]["metadata"]["labels"]["app"] = "db".into();
    db["spec"]["selector"]["matchLabels"]["app"] = "db".into();
    let variables = json!([
        {"name": "GATEWAY_TIMEOUT_MS", "value": "30000"},
        {"name": "DB_URL", "value": "http://db:8080"},
    ]);
    space.ok("kubectl create service clusterip db --tcp=8080");
    space
        .apply(&[db, with(space.app(), "env", variables)])
        .is_silent();
    space.expect("Succeeded Succeeded");
    space
        .ok("precedent consumers deploy/db")
        .says("deploy/payments")
        .says("calls it");
    space
        .ok("kubectl get service db -o json | jq '.spec.sessionAffinity = \"ClientIP\"' | precedent check -f -")
        .says("spec.sessionAffinity (unset) -> ClientIP")
        .says("deploy/payments");

    space.ok("kubectl set env deploy/db MODE=strict");
    space.expect("Succeeded Succeeded Succeeded");
    space.write("down", "");
    let incident = first_suspect(&space, "deploy/payments", "env.MODE (unset) -> strict");
    space.until(
        "kubectl events --for deploy/db | grep 'ChangeConcern.*deploy/payments crash-looped'",
    );
    space
        .ok("precedent explain deploy/db")
        .says("concern: deploy/payments crash-looped after it");

    // New pods have no back-off to wait for.
    let undo = incident["suspects"][0]["undo"].as_str().unwrap();
    space.ok(&format!("rm down; {undo} --yes"));
    space.ok("kubectl delete pod -l app=payments --wait=false");
    let repeat = "kubectl set env deploy/db MODE=strict";
    space.until_held(repeat);
    space
        .run(repeat)
        .is_held("failed before")
        .says("broke a dependent")
        .says("log      FATAL: the gateway timed out")
        .says("affects  deploy/payments");
    space.ok(FAILURES).says("BrokeDependent").says("CrashLoop");
    space
        .ok("precedent report")
        .says("1 change raised a concern");
}

fn install_widgets(space: &Space) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1beta1", "served": true, "storage": true, "schema": schema}],
        },
    });
    space.apply(&[definition]).exits(0);
    space.until("kubectl get widgets");
}

fn widget(name: &str, spec: &Json) -> Json {
    json!({"apiVersion": "example.com/v1beta1", "kind": "Widget", "metadata": {"name": name}, "spec": spec})
}

#[test]
fn a_custom_resource_and_a_role_binding_are_recorded_and_suspected() {
    let space = space("objects");
    install_widgets(&space);
    let selector = json!({"matchLabels": {"app": "payments"}});
    let widgets = [
        widget("limits", &json!({"selector": selector, "rate": 100})),
        widget("login", &json!({"password": "first-hunter2"})),
        widget("busy", &json!({"turn": 0})),
    ];
    space.apply(&widgets).is_silent();
    // It is nested too deeply to be read, which is no fault of the watch.
    let nest = (0..150).fold(json!(1), |inner, _| json!({"a": inner}));
    space.apply(&[widget("deep", &nest)]).exits(0);
    space.ok(
        "kubectl create rolebinding reader --clusterrole=view --serviceaccount=objects:default",
    );
    space.deploy(&[space.app()]);
    // The kind was installed after Precedent, which has found it once an edit has a record.
    space.until(
        r#"kubectl patch widget login --type=merge -p "{\"spec\": {\"password\": \"hunter2-$RANDOM\"}}"; sleep 5
        precedent history widget.example.com/login | grep 'spec.password redacted -> redacted'"#,
    );

    space.ok(
        r#"kubectl patch widget limits --type=merge -p '{"spec": {"rate": 1}}'
        for turn in 1 2 3 4 5; do
          kubectl patch widget busy --field-manager=elector --type=merge -p "{\"spec\": {\"turn\": $turn}}"; sleep 1
        done"#,
    );
    space.write("down", "");
    let incident = first_suspect(&space, "deploy/payments", "spec.rate 100 -> 1");
    space.ok(incident["suspects"][0]["undo"].as_str().unwrap());
    space.ok("rm down; kubectl delete pod -l app=payments --wait=false");
    space.until(&format!("{FAILURES} | grep BrokeDependent"));
    let repeat = widget("limits", &json!({"selector": selector, "rate": 1}));
    space.write("repeat.json", repeat.to_string());
    space
        .run("kubectl apply --dry-run=server -f repeat.json")
        .warns("only a person's report holds");
    space.ok("precedent check -f repeat.json -o json | jq -e '.objects[0].dependents[0].name == \"payments\"'");

    space.ok("kubectl delete rolebinding reader");
    space.write("down", "");
    let incident = first_suspect(&space, "deploy/payments", "deleted");
    let suspect = &incident["suspects"][0]["record"];
    assert_eq!(suspect["targetRef"]["kind"], "RoleBinding");
    assert!(suspect["changedBy"].is_string(), "{suspect}");
    space
        .ok("precedent explain rolebinding/reader")
        .says("change    deleted");
    space.ok("precedent outcome rolebinding/reader --result failed");
    space.ok(
        "kubectl create rolebinding reader --clusterrole=view --serviceaccount=objects:default",
    );
    space.until_answered("kubectl delete rolebinding reader", |answer| {
        answer.contains("now deleted; before, its deletion")
    });
    space
        .run("precedent doctor")
        .never_says("failing for")
        .says("not recorded: gadgets.example.com is not installed");
    let timeline = space
        .ok("precedent history; kubectl get dexp -o yaml")
        .to_string();
    assert!(
        timeline.contains("Widget") && !timeline.contains("busy") && !timeline.contains("hunter2")
    );
}
