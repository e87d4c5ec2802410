//! One object's fault stops nothing else. The image under test is a debug build, which panics on certain words.

use serde_json::json;

use crate::{
    space,
    support::cluster::{OPERATOR, list, named, settings},
};

/// What each injected panic's message quotes.
const QUOTED: &str = "planted-text";

#[test]
fn a_panic_sets_one_object_aside_until_it_changes() {
    let space = space("panics").with_known_failure();
    // Other tests' commands read every namespace's records and ConfigMaps, and would trip over one of those.
    let metadata = json!({"name": "odd", "annotations": {"note": "precedent-panic-in-parsing"}});
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    let mut workload = named(space.app(), "odd");
    workload["spec"]["replicas"] = 0.into();
    workload["metadata"]["annotations"] =
        json!({"kubernetes.io/change-cause": "precedent-panic-in-look"});
    space.write("odd.json", list(&[account, workload]));
    space.run("kubectl create -f odd.json").is_silent();

    for (kind, work) in [
        ("ServiceAccount", "read it"),
        ("Deployment", "record its changes"),
    ] {
        let event = format!(
            "kubectl get events --field-selector reason=SetAside,involvedObject.kind={kind}"
        );
        space
            .until(&format!(
                "{event} | grep 'could not {work}, because of an internal error at src/'"
            ))
            .never_says(QUOTED);
        let line =
            format!("set-aside .*{kind} panics/odd: could not {work}: an internal error at src/");
        space
            .until(&format!("precedent doctor | grep '{line}'"))
            .never_says(QUOTED);
    }
    let replica = space
        .ok(&format!(
            "{OPERATOR} get pods -o jsonpath={{.items[0].metadata.name}}"
        ))
        .out;
    let metrics = format!(
        "kubectl get --raw /api/v1/namespaces/precedent-system/pods/{replica}:8080/proxy/metrics"
    );
    space.until(&format!(
        "{metrics} | grep '^precedent_set_aside_objects 2'"
    ));
    space
        .run("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=20000")
        .is_held("payments-known");
    space.until("kubectl get dexp | grep Held");

    for padding in [0, 100_000] {
        let mut config_map = settings(1);
        config_map["data"] =
            json!({"text": format!("precedent-panic-in-review {}", "a".repeat(padding))});
        space.write("odd.json", config_map.to_string());
        let admitted = space.ok("kubectl create -f odd.json --dry-run=server");
        admitted
            .says("precedent did not judge this change: an internal error at src/")
            .never_says(QUOTED);
    }

    space.ok("kubectl annotate serviceaccount/odd note-; kubectl annotate deploy/odd kubernetes.io/change-cause-");
    space.until("kubectl get dexp --field-selector spec.targetRef.name=odd | grep created");
    space.until_gone("precedent doctor", "panics/odd: could not");
    space
        .ok(&format!("{OPERATOR} logs -l app.kubernetes.io/name=precedent --tail=-1 | grep -e 'internal error' -e {QUOTED}"))
        .never_says(QUOTED);
    space.ok(&format!("{OPERATOR} get pods -o json | jq -e 'all(.items[]; .status.containerStatuses[0].restartCount == 0)'"));
}

#[test]
fn a_record_from_the_future_stops_no_recording() {
    let space = space("future");
    space.deploy(&[space.app()]);
    space.ok(r#"kubectl patch $(kubectl get dexp -o name) --type=merge -p '{"spec": {"changedAt": "9999-01-01T00:00:00Z"}}'"#);
    space
        .run("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=8000")
        .is_silent();
    // `expect` sorts by the stored dates.
    space.expect("Failed/CrashLoop Succeeded");
    space
        .run("kubectl rollout undo deploy/payments")
        .is_silent();
    space.until_held("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=8000");
}
