//! `precedent rollback`, under the chart's defaults, which keep no copies.

use serde_json::{Value as Json, json};

use crate::{
    space,
    support::cluster::{list, settings, with},
};

#[test]
fn the_command_restores_what_the_records_and_revisions_allow() {
    let space = space("rollback");
    let config = |ms: u32| -> Json {
        let mut config_map = settings(ms);
        config_map["data"]["DB_PASSWORD"] = "s3cret".into();
        config_map
    };
    let good = with(
        with(space.app(), "env", json!([])),
        "envFrom",
        json!([{"configMapRef": {"name": "settings"}}]),
    );
    space.deploy(&[config(30_000), good.clone()]);
    space
        .ok("precedent rollback payments")
        .says("is in its last good state");
    space
        .run("precedent rollback paymnets")
        .exits(2)
        .says("did you mean deploy/payments?");
    space.run("kubectl auth can-i update deployments --as=system:serviceaccount:precedent-system:precedent").exits(1);

    let probed = |path: &str| {
        let probe = json!({"exec": {"command": ["cat", path]}, "periodSeconds": 1});
        with(
            with(good.clone(), "image", "localhost/app:2".into()),
            "readinessProbe",
            probe,
        )
    };
    space
        .apply(&[config(8_000), probed("/missing")])
        .is_silent();
    space.until("precedent explain deploy/payments | grep 'log: FATAL: the gateway timed out'");
    space
        .ok("precedent ask 'what was FATAL?'; precedent export -n rollback --logs")
        .says("Its log said")
        .says("logs:");
    space.ok("precedent export -n rollback").never_says("logs:");
    let user = space.as_user_with("edit");
    user.ok("precedent rollback payments --dry-run")
        .says("env.GATEWAY_TIMEOUT_MS 8000 -> 30000");
    assert_eq!(
        user.ok("precedent rollback payments --dry-run -o json")
            .json()["isTried"],
        true
    );
    user.run("echo n | precedent rollback payments")
        .exits(2)
        .says("nothing was changed");
    space.ok("kubectl rollout pause deploy/payments");
    user.ok("echo y | precedent rollback payments")
        .says("image localhost/app:2 -> localhost/app:1")
        .says("Rolled back.")
        .says("It is paused");
    space
        .ok("kubectl rollout resume deploy/payments; kubectl rollout status deploy/payments; kubectl events --for deploy/payments")
        .says("edit-user rolled it back");
    assert_eq!(
        space.ok("kubectl get cm/settings -o json").json()["data"],
        config(30_000)["data"]
    );
    // kubectl takes the restored probe away only if its annotation says that it applied that probe.
    space
        .apply(&[config(30_000), probed("/index.html")])
        .exits(0);
}

#[test]
fn the_command_writes_nothing_unless_it_can_write_all_or_is_asked_for_a_part() {
    let space = space("rollback-refused");
    let config = |ms: u32| -> Json {
        let mut config_map = settings(ms);
        config_map["data"]["nginx.conf"] =
            format!("events {{}}\nhttp {{\n  keepalive_timeout {ms};\n}}\n").into();
        config_map
    };
    let mut good = space.reader();
    let volumes = good["spec"]["template"]["spec"]["volumes"]
        .as_array_mut()
        .unwrap();
    volumes.push(json!({"name": "files", "configMap": {"name": "settings"}}));
    space.deploy(&[config(30_000), good.clone()]);
    space
        .apply(&[config(8_000), with(good, "image", "localhost/app:2".into())])
        .is_silent();
    space.until("kubectl get dexp | grep CrashLoop");
    let stored = || {
        let image = space
            .ok("kubectl get deploy/payments -o jsonpath={..image}")
            .out;
        (
            image,
            space.ok("kubectl get cm/settings -o json").json()["data"].take(),
        )
    };
    let failed = stored();
    space
        .run("precedent rollback payments --yes")
        .exits(2)
        .says("no copy of configmap/settings is kept to restore its key nginx.conf")
        .never_says("Rolled back");
    assert_eq!(stored(), failed);

    // This user may write the ConfigMap, which comes first, and the dry run shows that they may not write the rest.
    let user = space.as_user_with("view");
    space.ok("kubectl create role config --verb=update --resource=configmaps");
    space.ok("kubectl create rolebinding config --role=config --user=view-user");
    user.until("kubectl auth can-i update configmaps");
    user.ok("precedent rollback payments --partial --dry-run")
        .says("image localhost/app:2 -> localhost/app:1")
        .says("The writes were not tried");
    user.run("echo n | precedent rollback payments --partial")
        .exits(2)
        .says("the write to deploy/payments was refused");
    assert_eq!(stored(), failed);

    space
        .ok("precedent rollback payments --yes --partial")
        .says("Only part was restored")
        .never_says("Rolled back");
    let (image, data) = stored();
    assert_eq!(
        (image.as_str(), &data["GATEWAY_TIMEOUT_MS"]),
        ("localhost/app:1", &json!("30000"))
    );
    assert_eq!(data["nginx.conf"], failed.1["nginx.conf"]);
}

/// The API server forgets a manager that is left with no field, as this ConfigMap's is once its only key is restored.
#[test]
fn a_server_side_apply_of_the_fix_meets_no_conflict() {
    let space = space("rollback-applied");
    let apply = |ms, image: &str| {
        let items = [settings(ms), with(space.reader(), "image", image.into())];
        space.write("git.json", list(&items));
        space.run("kubectl apply --server-side --field-manager=gitops -f git.json")
    };
    apply(30_000, "localhost/app:1").is_silent();
    space.expect("Succeeded");
    apply(8_000, "localhost/app:2").is_silent();
    space.until("kubectl get dexp | grep CrashLoop");
    space
        .ok("precedent rollback payments --yes")
        .says("Rolled back.");
    apply(40_000, "localhost/app:3")
        .exits(0)
        .never_says("conflict");
}
