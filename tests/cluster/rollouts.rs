//! Every result and symptom, and what is no outcome.

use serde_json::{Value as Json, json};

use crate::{
    space,
    support::cluster::{Space, await_witness, settings, with},
};

/// Deploys a good version and then a bad one, and returns the failure's outcome.
fn fails(space: &Space, symptom: &str, spoil: impl Fn(Json) -> Json) -> Json {
    let mut app = space.app();
    app["spec"]["progressDeadlineSeconds"] = 15.into();
    space.deploy(&[space.app()]);
    let applied = space.apply(&[spoil(app)]);
    match symptom {
        "Unschedulable" => applied.warns("its pods will stay Pending"),
        _ => applied.is_silent(),
    };
    space
        .expect(&format!("Succeeded Failed/{symptom}"))
        .remove(1)["spec"]["outcome"]
        .take()
}

#[test]
fn a_command_that_cannot_run_is_a_config_error() {
    let outcome = fails(&space("command"), "ConfigError", |app| {
        with(app, "command", json!(["/no/such/program"]))
    });
    assert_eq!(
        outcome["detail"],
        "The command of container app could not be run."
    );
}

#[test]
fn a_missing_secret_is_doubted_and_recovers_unaided() {
    let space = space("secret");
    let outcome = fails(&space, "ConfigError", |app| {
        with(app, "envFrom", json!([{"secretRef": {"name": "keys"}}]))
    });
    assert_eq!(outcome["doubt"], "MissingSecret");
    space.ok("kubectl create secret generic keys");
    space.expect("Succeeded Succeeded");
}

#[test]
fn an_init_container_that_crashes_is_seen() {
    let outcome = fails(&space("init"), "CrashLoop", |mut app| {
        app["spec"]["template"]["spec"]["initContainers"] =
            json!([{"name": "migrate", "image": "localhost/app:1", "command": ["false"]}]);
        app
    });
    assert_eq!(
        outcome["detail"],
        "Container migrate kept exiting, with status 1."
    );
}

#[test]
fn a_pod_that_never_gets_ready_fails_and_its_stale_deadline_does_not_taint_the_undo() {
    let space = space("unready");
    fails(&space, "NotReady", |app| {
        with(
            app,
            "readinessProbe",
            json!({"httpGet": {"port": 9}, "periodSeconds": 1}),
        )
    });
    space.until("kubectl get deploy/payments -o yaml | grep ProgressDeadlineExceeded");
    space
        .run("kubectl rollout undo deploy/payments")
        .is_silent();
    space.expect("Succeeded Failed/NotReady Succeeded");
}

#[test]
fn a_full_cluster_only_warns_of_the_change_that_asked_for_more() {
    let space = space("unschedulable");
    fails(&space, "Unschedulable", |app| {
        with(
            app,
            "resources",
            json!({"requests": {"cpu": "999"}, "limits": {"memory": "128Mi"}}),
        )
    });
    space
        .run("kubectl rollout undo deploy/payments")
        .is_silent();
    space.expect("Succeeded Failed/Unschedulable Succeeded");
    space
        .run("kubectl set resources deploy/payments --requests=cpu=999")
        .warns("may have room now");
}

#[test]
fn a_quota_blames_nothing() {
    let space = space("quota");
    space.ok("kubectl create quota pods --hard=pods=1");
    fails(&space, "QuotaExceeded", |app| {
        with(app, "image", json!("localhost/app:2"))
    });
    space
        .run("kubectl rollout undo deploy/payments")
        .is_silent();
    space.expect("Succeeded Failed/QuotaExceeded Succeeded");
    space
        .run("kubectl set image deploy/payments app=localhost/app:2")
        .is_silent();
}

#[test]
fn a_removed_key_fails_at_a_scale_up_long_after_the_rollout_completed() {
    let space = space("removed-key");
    space.deploy(&[settings(30_000), space.reader()]);
    space
        .run(r#"kubectl patch configmap settings --type=merge -p '{"data": {"GATEWAY_TIMEOUT_MS": null}}'"#)
        .warns("needs key GATEWAY_TIMEOUT_MS");
    space.until("kubectl get configmap settings -o yaml | grep 'precedent.dev/verdict: Canary'");
    space.ok("kubectl scale deploy/payments --replicas=2");
    space.expect("Succeeded Failed/ConfigError");
    space.apply(&[settings(30_000)]).is_silent();
    space.until_gone(
        "kubectl get configmap settings -o yaml",
        "precedent.dev/verdict",
    );
}

#[test]
fn a_paused_or_empty_workload_has_no_outcome() {
    let space = space("paused");
    space.deploy(&[space.app()]);
    space.ok("kubectl rollout pause deploy/payments; kubectl set image deploy/payments app=localhost/app:2");
    await_witness();
    space.expect("Succeeded Pending");
    space.ok("kubectl scale deploy/payments --replicas=0; kubectl rollout resume deploy/payments; kubectl set image deploy/payments app=localhost/app:3");
    await_witness();
    space.expect("Succeeded Superseded Pending");
    space.ok("kubectl scale deploy/payments --replicas=1");
    space.expect("Succeeded Superseded Succeeded");
}

#[test]
fn stamps_scaling_and_annotations_make_no_record() {
    let space = space("stamps");
    space.deploy(&[space.app()]);
    for command in [
        "rollout restart deploy/payments",
        "set env deploy/payments STAKATER_X_CONFIGMAP=1",
        "scale deploy/payments --replicas=2",
        "annotate deploy/payments a=b",
    ] {
        space
            .run(&format!(
                "kubectl {command}; kubectl rollout status deploy/payments"
            ))
            .is_silent();
    }
    await_witness();
    space.expect("Succeeded");
}
