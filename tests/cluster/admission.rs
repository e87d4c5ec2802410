//! What the gate does with a verdict.

use serde_json::json;

use crate::{
    space,
    support::cluster::{OPERATOR, Space, await_witness, failure, settings, timeout, with},
};

const REPEAT: &str = "kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=20000";

#[test]
fn a_near_miss_is_admitted_with_a_warning_an_annotation_and_an_event() {
    let space = space("near-miss").with_known_failure();
    let warned = space
        .run("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=25000")
        .warns("close to a value that failed")
        .says("payments-known");
    assert!(
        warned
            .err
            .lines()
            .all(|line| line.starts_with("Warning: ") && line.len() < 256),
        "{warned}"
    );
    space.until("kubectl get deploy/payments -o json | jq -e '.metadata.annotations | .[\"precedent.dev/verdict\"] == \"Canary\" and .[\"precedent.dev/experience\"] == \"payments-known\"'");
    space.until("kubectl get events --field-selector reason=RiskyChange | grep 'close to a value that failed'");
    space
        .ok("kubectl get deploy/payments -o jsonpath={.spec.template}")
        .never_says("precedent.dev");

    // Our annotation starts no loop, and does not outlive its change, even when an undo copies it back.
    space.expect("Failed/Reported Succeeded Succeeded");
    let generation = space
        .ok("kubectl get deploy/payments -o jsonpath={.metadata.generation}")
        .out;
    await_witness();
    space
        .ok("kubectl get deploy/payments -o jsonpath={.metadata.generation}")
        .says(&generation);
    let annotations = "kubectl get deploy/payments -o jsonpath={.metadata.annotations}";
    space
        .run("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=45000")
        .is_silent();
    space.until_gone(annotations, "precedent.dev/verdict");
    space.expect("Failed/Reported Succeeded Succeeded Succeeded");
    space
        .run("kubectl rollout undo deploy/payments")
        .is_silent();
    space.expect("Failed/Reported Succeeded Succeeded RolledBack Succeeded");
    space.until_gone(annotations, "precedent.dev/verdict");
}

#[test]
fn warn_and_off_never_deny_and_a_dry_run_writes_nothing() {
    let space = space("modes").with_known_failure();
    let dry_run = format!("{REPEAT} --dry-run=server");
    space
        .run(&dry_run)
        .is_held("lesson   Keep the timeout at 25 s or more.")
        .says("Restart the gateway helped for 9 days");
    space
        .run(&format!("{dry_run} --as=argo --as-group=system:masters"))
        .warns("this is a dry run");
    let only_warns = "would be held, but this namespace only warns";
    for (mode, warning) in [("warn", true), ("off", false), ("enfroce", true)] {
        space.ok(&format!(
            "kubectl label --overwrite namespace modes precedent.dev/mode={mode}"
        ));
        space.until_answered(REPEAT, |answer| answer.contains(only_warns) == warning);
        let ran = space.run(&dry_run);
        if warning {
            ran.warns(only_warns)
        } else {
            ran.is_silent()
        };
    }
    space.expect("Failed/Reported Succeeded");
    space.ok("kubectl get events").never_says("ChangeHeld");
}

#[test]
fn a_denial_never_leaves_things_worse() {
    let space = space("no-worse").with_known_failure();
    let mut bad = timeout(space.app(), 20_000);
    space.write("bad.json", bad.to_string());
    let mut restored = bad.clone();
    restored["metadata"]["labels"] = json!({"velero.io/restore-name": "monday"});
    space.write("restored.json", restored.to_string());
    space
        .run("kubectl apply -f restored.json --dry-run=server")
        .warns("this is a restore");
    space
        .run("kubectl replace --force -f bad.json")
        .warns("replaces one that was just deleted");

    let fresh = Space::new("no-worse-create");
    fresh
        .apply(&[failure("env.GATEWAY_TIMEOUT_MS", "30000", "20000")])
        .exits(0);
    fresh.write("bad.json", bad.to_string());
    fresh.until_held("kubectl apply -f bad.json");
    fresh
        .apply(&[bad.clone()])
        .is_held("add to metadata.annotations of deploy/payments");
    bad["metadata"]["labels"] = json!({"velero.io/restore-name": "monday"});
    fresh.apply(&[bad]).warns("this is a restore");

    let pruned = Space::new("no-worse-pruned");
    pruned.deploy(&[settings(30_000), pruned.reader()]);
    pruned
        .apply(&[failure("env.GATEWAY_TIMEOUT_MS", "30000", "20000")])
        .exits(0);
    pruned
        .run("kubectl delete configmap settings")
        .warns("deploy/payments needs configmap/settings");
    pruned.write("bad.json", timeout(pruned.app(), 20_000).to_string());
    pruned.until_answered("kubectl replace -f bad.json", |answer| {
        answer.contains("ConfigMap is gone")
    });
    pruned
        .run("kubectl replace -f bad.json")
        .warns("ConfigMap is gone");
}

#[test]
fn a_workload_that_was_replaced_by_force_is_still_held() {
    let space = space("forced");
    space.deploy(&[settings(30_000), space.reader()]);
    space
        .apply(&[failure("env.GATEWAY_TIMEOUT_MS", "30000", "20000")])
        .exits(0);
    space.write("same.json", space.reader().to_string());
    space.write("bad.json", timeout(space.app(), 20_000).to_string());
    space.ok("kubectl replace --force -f same.json; kubectl rollout status deploy/payments");
    space.until_held("kubectl replace -f bad.json");
}

#[test]
fn flux_is_told_why_nothing_was_applied_and_is_given_no_reason_to_recreate_the_object() {
    let space = space("flux").with_known_failure();
    space.ok("precedent outcome payments-known --lesson 'The timeout is immutable, like any immutable field.'");
    let dry_run = format!("{REPEAT} --dry-run=server --field-manager=kustomize-controller");
    space
        .until_fails(&dry_run, "The timeout is")
        .says("none of it was applied")
        .never_says("is immutable")
        .never_says("immutable field");
}

#[test]
fn an_override_on_the_live_object_survives_a_replace() {
    let space = space("replace").with_known_failure();
    space.write("bad.json", timeout(space.app(), 20_000).to_string());
    space
        .run("kubectl replace -f bad.json")
        .is_held("this change failed before");
    space.expect("Failed/Reported Succeeded Held");
    space
        .run("precedent allow deploy/payments --reason 'The processor is faster' --kubeconfig .kubeconfig")
        .exits(0)
        .says("now admits env.GATEWAY_TIMEOUT_MS 30000 -> 20000");
    // The annotation has the Deployment's status written again, and a replace that meets that write conflicts.
    space
        .run("kubectl rollout status deploy/payments; kubectl replace -f bad.json")
        .warns("hold overridden");
    space.expect("Failed/Reported Succeeded Held Succeeded");
    space
        .ok("precedent explain deploy/payments")
        .says("Overridden by admin: The processor is faster")
        .says("now 30000 -> 20000, then 30000 -> 20000");
}

#[test]
fn an_admitted_change_that_is_not_stored_leaves_no_record() {
    let space = space("refused");
    space.ok("kubectl create configmap settings --from-literal=WORKERS=4; kubectl create quota none --hard=count/deployments.apps=0");
    space.until("kubectl get quota none -o jsonpath={.status.hard} | grep deployments");
    space.apply(&[space.app()]).exits(1).says("exceeded quota");
    await_witness();
    space.expect("");
}

#[test]
fn a_config_map_that_nothing_reads_is_a_workload_of_its_own() {
    let space = space("lone");
    space.apply(&[settings(30_000)]).is_silent();
    space.write("edit.json", settings(8000).to_string());
    space
        .run("kubectl replace -f edit.json --field-manager=Terraform --as=system:serviceaccount:ci:terraform --as-group=system:masters")
        .is_silent();
    space.expect("Pending");
    space.ok(
        "precedent outcome configmap/settings --result failed --detail 'The batch job timed out'",
    );
    space.expect("Failed/Reported");
    space.write("lower.json", settings(5000).to_string());
    space.apply(&[settings(30_000)]).is_silent();
    space.expect("Failed/Reported Pending");
    space.until_held("kubectl apply -f lower.json");
    space
        .apply(&[settings(5000)])
        .is_held("config.GATEWAY_TIMEOUT_MS 30000 -> 5000");
}

#[test]
fn odd_but_lawful_requests_are_judged_and_admitted() {
    let space = space("odd");
    // Binary, because an unoptimised build on a busy machine may not screen this much text before the gate's deadline.
    let large = |filler: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "large", "finalizers": ["example.com/keep"]}, "binaryData": {"a": filler.repeat(1_000_000)}});
    space.write("one.json", large("a").to_string());
    space.write("two.json", large("b").to_string());
    space.write(
        "unnamed.json",
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "job-"}})
            .to_string(),
    );
    space
        .run("kubectl create -f one.json -f unnamed.json; kubectl replace -f two.json; kubectl delete configmap large --wait=false")
        .is_silent();
    space
        .run(
            r#"kubectl patch configmap large --type=merge -p '{"metadata": {"finalizers": null}}'"#,
        )
        .is_silent();
}

#[test]
fn a_change_of_strategy_reaches_the_gate() {
    let space = space("strategy");
    space.deploy(&[space.app()]);
    space
        .apply(&[failure(
            "strategy.rollingUpdate.maxUnavailable",
            "25%",
            "100%",
        )])
        .exits(0);
    let patch = r#"kubectl patch deploy/payments -p '{"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": "100%"}}}}'"#;
    space.until_held(patch);
    space.run(patch).is_held("25% -> 100%");
}

#[test]
fn a_writer_in_one_namespace_can_neither_pose_as_the_observer_nor_override() {
    let space = space("writer").with_known_failure();
    space.ok("kubectl create rolebinding writer --clusterrole=precedent-edit --user=writer; kubectl create rolebinding viewer --clusterrole=view --user=viewer");
    let mut forged = failure("image", "a:1", "a:2");
    forged["metadata"]["name"] = "forged".into();
    space.write("manual.json", forged.to_string());
    forged["spec"]["source"] = "Observed".into();
    space.write("forged.json", forged.to_string());
    space.until_fails(
        "kubectl create -f forged.json --as=writer",
        "can write an Observed record",
    );
    space.ok("kubectl create -f manual.json --as=writer --dry-run=server");
    let observed = space.records().pop().unwrap()["metadata"]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    let patch = |spec: &str| {
        space.run(&format!(
            "kubectl patch dexp {observed} --as=writer --type=merge -p '{{\"spec\": {spec}}}'"
        ))
    };
    patch(r#"{"lesson": "Fine."}"#).exits(0);
    patch(r#"{"service": "other"}"#)
        .exits(1)
        .says("alter its change");
    space
        .run("kubectl annotate deploy/payments precedent.dev/override=x --as=writer")
        .exits(1)
        .says("forbidden");
    space
        .until("kubectl get dexp --as=viewer")
        .says("payments-known");
    space
        .run("kubectl create -f manual.json --as=viewer")
        .exits(1)
        .says("forbidden");
}

#[test]
fn planted_secrets_reach_no_record_event_message_log_or_metric() {
    let space = space("secrets");
    let version = |secret: &str, ms: &str| {
        let file = format!("db:\n  password: {secret}\n  url: postgres://app:{secret}@db/app\n");
        let data = json!({"app.yaml": file, "broken.json": format!("{{\"a\": [\n\"password\": \"{secret}\""), "redis.conf": format!("port 1\nrequirepass {secret}")});
        let variables = json!([{"name": "GATEWAY_TIMEOUT_MS", "value": ms}, {"name": "API_TOKEN", "value": secret}, {"name": "CACHE", "value": format!("redis://:{secret}@cache")}]);
        let script = "echo $API_TOKEN >/dev/termination-log\n[ $GATEWAY_TIMEOUT_MS = 30000 ] && exec sleep 9999";
        let mut app = with(
            with(space.app(), "env", variables),
            "command",
            json!(["sh", "-c", script, "--password", secret]),
        );
        app["metadata"]["annotations"] =
            json!({"kubernetes.io/change-cause": format!("set password={secret}")});
        app["spec"]["template"]["spec"]["volumes"] =
            json!([{"name": "world", "configMap": {"name": "files"}}]);
        [
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "files"}, "data": data}),
            with(app, "readinessProbe", json!(null)),
        ]
    };
    space.deploy(&version("planted1", "30000"));
    space.apply(&version("planted2", "8000")).is_silent();
    space.until("kubectl get dexp | grep CrashLoop");
    space.apply(&version("planted1", "30000")).exits(0);
    space.until("[ $(kubectl get dexp | grep -c Succeeded) = 2 ]");
    space
        .apply(&version("planted2", "8000"))
        .warns("GATEWAY_TIMEOUT_MS")
        .never_says("planted");
    await_witness();
    // The API server may have sent every review to one replica.
    let metrics = format!(
        "for pod in $({OPERATOR} get pods -o name); do kubectl get --raw /api/v1/namespaces/precedent-system/pods/${{pod#*/}}:8080/proxy/metrics; done"
    );
    let everything = format!(
        "kubectl get dexp,events -o yaml; {OPERATOR} logs -l app.kubernetes.io/name=precedent --tail=-1; precedent check -f objects.json -o json"
    );
    space.ok(&everything).says("redacted").never_says("planted");
    space
        .ok(&metrics)
        .says("precedent_reviews_total")
        .never_says("planted")
        .never_says("payments");
}

#[test]
fn openshifts_own_namespaces_are_neither_judged_nor_recorded() {
    let space = space("openshift-console");
    let known = failure("env.GATEWAY_TIMEOUT_MS", "30000", "20000");
    space.apply(&[space.app(), known]).is_silent();
    await_witness();
    space.run(REPEAT).is_silent();
    space.expect("Failed/Reported");
}

#[test]
fn doctor_says_that_the_rollback_label_does_nothing_without_the_charts_value() {
    let space = space("hopeful");
    space.ok("kubectl label namespace hopeful precedent.dev/rollback=auto");
    space
        .until("precedent doctor | grep -A1 'does nothing without'")
        .says("namespace hopeful")
        .says("--set rollback.enabled=true");
}
