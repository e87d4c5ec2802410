//! Innocent changes that real faults once got held, and real failures that they once hid.

use serde_json::{Value as Json, json};

use crate::{
    environments, space,
    support::cluster::{Space, await_witness, settings, timeout, with},
};

fn image(deployment: Json, tag: u32) -> Json {
    with(deployment, "image", format!("localhost/app:{tag}").into())
}

#[test]
fn a_release_that_helm_gives_up_on_has_failed() {
    let space = space("atomic");
    // This probe lets a pod take ten minutes, as the default soak does.
    let slow = json!({"httpGet": {"port": 8080}, "periodSeconds": 1, "failureThreshold": 600});
    let good = with(space.app(), "startupProbe", slow);
    let bad = with(
        good.clone(),
        "readinessProbe",
        json!({"httpGet": {"port": 9}}),
    );
    space.helm("shop", &[good]).is_silent();
    space.expect("Succeeded");
    space.write("bad.json", json!({"objects": [bad]}).to_string());
    let upgrade = "helm upgrade shop $ROOT/tests/fixtures/chart -f bad.json";
    space
        .run(&format!("{upgrade} --atomic --timeout 200s"))
        .exits(1)
        .says("rolled back");
    space.expect("Succeeded Failed/NotReady Succeeded");
    space.run(upgrade).is_held("never became ready");
}

#[test]
fn another_webhook_that_refuses_pods_convicts_no_image() {
    let space = space("other-webhook");
    space.deploy(&[space.app()]);
    let hook = json!({
        "name": "down.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"name": "nothing", "namespace": space.name}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": space.name}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
    });
    let (version, kind) = (
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
    );
    space.apply(&[json!({"apiVersion": version, "kind": kind, "metadata": {"name": "down"}, "webhooks": [hook]})]).exits(0);
    space.until_fails(
        "kubectl run probe --image=localhost/app:1 --dry-run=server",
        "failed calling webhook",
    );
    space.apply(&[image(space.app(), 2)]).is_silent();
    space.expect("Succeeded Failed/ConfigError");
    space.run("kubectl rollout undo deploy/payments; kubectl delete validatingwebhookconfiguration down").is_silent();
    space.expect("Succeeded Failed/ConfigError Succeeded");
    space.apply(&[image(space.app(), 2)]).is_silent();
}

#[test]
fn a_secret_that_is_rotated_badly_in_staging_does_not_hold_production() {
    let [staging, production] = environments("rotation");
    let reader = |space: &Space, tag| {
        let source = json!({"secretKeyRef": {"name": "keys", "key": "ms"}});
        [image(
            with(
                space.app(),
                "env",
                json!([{"name": "GATEWAY_TIMEOUT_MS", "valueFrom": source}]),
            ),
            tag,
        )]
    };
    for space in [&staging, &production] {
        space.ok("kubectl create secret generic keys --from-literal=ms=30000");
        space.deploy(&reader(space, 1));
    }
    staging.apply(&reader(&staging, 2)).is_silent();
    staging.expect("Succeeded Succeeded");
    staging.ok(r#"kubectl patch secret keys -p '{"stringData": {"ms": "1"}}'"#);
    await_witness();
    staging.ok("kubectl rollout restart deploy/payments");
    staging.expect("Succeeded Succeeded Failed/CrashLoop");
    production.apply(&reader(&production, 2)).is_silent();
}

#[test]
fn one_pod_of_six_does_not_take_the_way_back_away() {
    let space = space("one-of-six");
    let six = |tag| {
        let script = "until [ -e /world/$HOSTNAME ]; do sleep 1; done; exit 1";
        let mut app = with(
            with(space.app(), "command", json!(["sh", "-c", script])),
            "readinessProbe",
            Json::Null,
        );
        app["spec"]["replicas"] = 6.into();
        [image(app, tag)]
    };
    space.deploy(&six(1));
    space.apply(&six(2)).is_silent();
    space.expect("Succeeded Succeeded");
    space.until("[ $(kubectl get pods -o name | wc -l) = 6 ]");
    space.ok("touch $(kubectl get pods -o jsonpath={.items[0].metadata.name})");
    space.until("kubectl get pods -o json | jq -e 'any(.items[]; .status.containerStatuses[0].restartCount >= 3)'");
    space.apply(&six(3)).is_silent();
    space.expect("Succeeded Succeeded Succeeded");
    space
        .run("kubectl rollout undo deploy/payments")
        .is_silent();
}

#[test]
fn a_mistyped_tag_does_not_excuse_the_next_change() {
    let space = space("typo");
    space.deploy(&[space.app()]);
    space.apply(&[image(space.app(), 404)]).is_silent();
    space.expect("Succeeded Failed/ImagePull");
    space.apply(&[timeout(space.app(), 8000)]).is_silent();
    space.expect("Succeeded Failed/ImagePull Failed/CrashLoop");
    space
        .run("kubectl rollout undo deploy/payments --to-revision=1")
        .is_silent();
    space.expect("Succeeded Failed/ImagePull Failed/CrashLoop Succeeded");
    space
        .apply(&[timeout(space.app(), 8000)])
        .is_held("30000 -> 8000 crash-looped");
    space
        .apply(&[image(space.app(), 404)])
        .warns("may have been pushed since");
}

#[test]
fn a_denial_says_what_its_release_has_already_stored_and_how_to_restore_it() {
    let [staging, production] = environments("half-release");
    let release = |space: &Space, tag, ms: u32| {
        let mut reader = image(space.reader(), tag);
        reader["spec"]["template"]["metadata"]["annotations"] =
            json!({"checksum/config": ms.to_string()});
        space.helm("shop", &[settings(ms), reader])
    };
    for space in [&staging, &production] {
        release(space, 1, 30_000).is_silent();
        space.expect("Succeeded");
    }
    release(&staging, 2, 8000).is_silent();
    staging.expect("Succeeded Superseded? Failed/CrashLoop");
    let denial = release(&production, 2, 8000)
        .is_held("image 1 -> 2, env.GATEWAY_TIMEOUT_MS 30000 -> 8000")
        .says("configmap/settings already has env.GATEWAY_TIMEOUT_MS 30000 -> 8000, and the next pod to start");
    // After a retry, the revision before the latest is a denied one.
    release(&production, 2, 8000).is_held("30000 -> 8000");
    let advised = |after: &str| {
        denial
            .err
            .split(after)
            .nth(1)
            .unwrap()
            .split(['\n', '\\', '`'])
            .next()
            .unwrap()
    };
    let revisions = production
        .ok(&format!("{} -o json", advised("ran well with `")))
        .json();
    let good = revisions
        .as_array()
        .unwrap()
        .iter()
        .find(|revision| revision["status"] == "deployed")
        .unwrap();
    production
        .run(&advised("Run: ").replace("REVISION", &good["revision"].to_string()))
        .is_silent();
    assert_eq!(
        production
            .ok("kubectl get configmap settings -o jsonpath={.data.GATEWAY_TIMEOUT_MS}")
            .out,
        "30000"
    );
}
