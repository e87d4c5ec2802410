use crate::{
    Stream, leader, space, start_operator, stop_operator,
    support::cluster::{OPERATOR, Space, await_witness, folder},
};

const REPEAT: &str = "kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=8000";

fn until_old_replicas_are_gone(space: &Space) {
    space.until(&format!("[ $({OPERATOR} get pods -o name | wc -l) = 2 ]"));
}

#[test]
fn a_rolling_upgrade_loses_no_call_and_invents_no_record() {
    let space = space("upgrade", "").with_known_failure();
    let (before, stream) = (space.records(), Stream::start(&space));
    space.ok(&format!(
        "{OPERATOR} rollout restart deploy/precedent; {OPERATOR} rollout status deploy/precedent"
    ));
    until_old_replicas_are_gone(&space);
    space.until("precedent doctor");
    stream.lost_nothing();
    await_witness();
    assert_eq!(space.records(), before);
    space.run(REPEAT).is_held("payments-known");
}

#[test]
fn a_leader_killed_in_a_rollout_leaves_each_outcome_recorded_once() {
    let space = space("failover", "");
    space.deploy(&[space.app()]);
    space.run(REPEAT).is_silent();
    space.expect("Succeeded Pending");

    crate::kill(&space, &leader(&space));
    space.expect("Succeeded Failed/CrashLoop");
    space.until("precedent doctor && kubectl rollout undo deploy/payments");
    space.expect("Succeeded Failed/CrashLoop Succeeded");

    let restarts = format!(
        "{OPERATOR} get pods -o json | jq '[.items[].status.containerStatuses[0].restartCount] | add'"
    );
    let before = space.ok(&restarts).out;
    crate::kill(&space, "");
    space.until(&format!("[ $({restarts}) -ge $(({} + 2)) ]", before.trim()));
    space.until("precedent doctor | grep '2 of 2 ready' && sleep 2 && precedent doctor");
    space.until_held(REPEAT);
    space.run(REPEAT).is_held("crash-looped here");
    await_witness();
    space.expect("Succeeded Failed/CrashLoop Succeeded Held");
}

#[test]
fn with_the_operator_down_deploys_go_through_and_what_can_be_known_is_recorded() {
    let failing = space("down-failing", "--set webhook.failurePolicy=Ignore");
    let [undone, edited] = ["down-undone", "down-edited"].map(Space::new);
    edited
        .apply(&[crate::support::cluster::settings(30_000), edited.reader()])
        .is_silent();
    undone.apply(&[undone.app()]).is_silent();
    failing.deploy(&[failing.app()]);
    for space in [&undone, &edited] {
        space.expect("Succeeded");
    }
    stop_operator(&failing);
    failing
        .run("precedent doctor")
        .exits(2)
        .says("0 of 0 ready")
        .says("went past it")
        .says("nobody holds it");
    failing.ok(REPEAT);
    undone.ok(&format!(
        "{REPEAT}; sleep 2; kubectl rollout undo deploy/payments"
    ));
    edited
        .apply(&[crate::support::cluster::settings(40_000)])
        .exits(0);
    start_operator(&failing);

    assert_eq!(
        failing.expect("Succeeded Failed/CrashLoop")[1]["spec"]["summary"],
        "env.GATEWAY_TIMEOUT_MS 30000 -> 8000"
    );
    // Its pods are gone, and with them any symptom. A ConfigMap's earlier values are gone too.
    undone.expect("Succeeded RolledBack Succeeded");
    assert_eq!(
        edited.expect("Succeeded Pending")[1]["spec"]["summary"],
        "found running"
    );
}

#[test]
fn scaling_relabelling_and_leader_election_never_reach_the_gate() {
    let space = space("unmatched", "");
    space.deploy(&[crate::support::cluster::settings(30_000), space.reader()]);
    stop_operator(&space);
    space.ok("kubectl scale deploy/payments --replicas=0; kubectl label deploy/payments a=b; kubectl annotate configmap settings leader=me");
    space.run(REPEAT).exits(1).says("failed calling webhook");
    space.until("precedent incident 2>&1 | grep 'nothing is being recorded'");
    start_operator(&space);
    space.until_gone("precedent incident 2>&1", "nothing is being recorded");
}

#[test]
fn a_wiped_bundle_and_a_deleted_secret_are_restored() {
    let space = space("wiped", "").with_known_failure();
    space.ok(r#"kubectl patch validatingwebhookconfiguration precedent --type=json -p '[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]'"#);
    space.until("precedent doctor");
    space.ok(&format!("{OPERATOR} delete secret precedent-tls"));
    space.until(&format!(
        "{OPERATOR} get secret precedent-tls && sleep 2 && precedent doctor"
    ));
    space.until_held(REPEAT);
    space.run(REPEAT).is_held("payments-known");
}

#[test]
#[ignore = "slow"]
fn leaf_and_authority_rotate_with_no_failed_call() {
    let space = space("rotation", "--set tls.lifetime=20s");
    // A replica that is still draining would make the new Secret with the old lifetime.
    until_old_replicas_are_gone(&space);
    space.ok(&format!("{OPERATOR} delete secret precedent-tls"));
    space.until(&format!(
        "{OPERATOR} get secret precedent-tls && sleep 8 && precedent doctor"
    ));
    let served = format!(
        "echo | openssl s_client -connect $({OPERATOR} get service precedent -o jsonpath={{.spec.clusterIP}}):443 2>/dev/null | openssl x509 -noout -issuer"
    );
    let stream = Stream::start(&space);
    // By the second change of issuer, one authority has been through its whole time of signing.
    for _ in 0..2 {
        let issuer = space.until(&served).out;
        space.until(&format!("[ \"$({served})\" != '{}' ]", issuer.trim()));
    }
    stream.lost_nothing();
    space.ok(&format!("{OPERATOR} get pods -o json | jq -e 'all(.items[]; .status.containerStatuses[0].restartCount == 0)'"));
}

#[test]
#[ignore = "slow"]
fn after_the_api_server_restarts_and_its_watches_expire_nothing_is_invented() {
    let space = space("api-server", "").with_known_failure();
    // The log is summed up after the soak, and that is the last write to a record.
    space.until("kubectl get dexp -o json | jq -e 'any(.items[].spec; .log)'");
    let before = space.records();
    // A new API server knows nothing of the versions that the old watches would resume from.
    space.ok(&format!(
        "kubectl create configmap filler; kill -KILL $(cat {}/kube-apiserver.pid)",
        folder().display()
    ));
    space.until("precedent doctor");
    await_witness();
    assert_eq!(space.records(), before);
    space.run(REPEAT).is_held("payments-known");
    space.until("kubectl set image deploy/payments app=localhost/app:2");
    space.expect("Failed/Reported Succeeded Held Succeeded");
}

#[test]
fn with_the_lease_deleted_and_its_holder_frozen_the_other_replica_records() {
    let space = space(
        "lease",
        "--set webhook.failurePolicy=Ignore --set webhook.timeoutSeconds=1",
    );
    space.deploy(&[space.app()]);
    let frozen = leader(&space);
    let id = space
        .ok(&format!(
            "{OPERATOR} get pod {frozen} -o jsonpath={{.status.containerStatuses[0].containerID}}"
        ))
        .out;
    let signal = |name: &str| {
        space.ok(&format!(
            "ctr -n k8s.io tasks kill -s {name} {}",
            id.rsplit('/').next().unwrap()
        ))
    };
    signal("STOP");
    space.ok(&format!(
        "{OPERATOR} delete lease precedent; kubectl set image deploy/payments app=localhost/app:2"
    ));
    space.expect("Succeeded Succeeded");
    signal("CONT");
    space.until(&format!(
        "kubectl get --raw /api/v1/namespaces/precedent-system/pods/{frozen}:8080/proxy/metrics | grep -x 'precedent_leader 0'"
    ));
    space.expect("Succeeded Succeeded");
}

#[test]
fn a_leader_that_cannot_renew_stops_recording_and_doctor_says_so() {
    let space = space("no-renewal", "");
    space.deploy(&[space.app()]);
    space.ok(&format!(
        "{OPERATOR} get rolebinding precedent -o json | jq 'del(.metadata.resourceVersion)' >binding.json; {OPERATOR} delete rolebinding precedent"
    ));
    space.until("(precedent doctor || true) | grep 'no replica is recording'");
    space
        .run("kubectl set image deploy/payments app=localhost/app:2")
        .is_silent();
    space.ok("kubectl rollout status deploy/payments");
    let restored = space
        .ok("kubectl create -f binding.json --field-manager=helm -o json")
        .json();
    let records = space.expect("Succeeded Succeeded");
    let created = |object: &serde_json::Value| -> jiff::Timestamp {
        object["metadata"]["creationTimestamp"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap()
    };
    assert!(
        created(&records[1]) >= created(&restored),
        "it was recorded with no lease"
    );
}

#[test]
fn with_client_certificates_only_the_api_server_is_answered() {
    let plain = Space::existing("default");
    plain.ok(&format!(
        "kubectl apply -f $ROOT/manifests/namespace.yaml; {OPERATOR} create configmap clients --from-file={}/ca.crt",
        folder().display()
    ));
    let space = space(
        "clients",
        "--set webhook.clientCAConfigMap=clients --set 'webhook.clientNames={kube-apiserver}'",
    )
    .with_known_failure();
    until_old_replicas_are_gone(&space);
    let address = space
        .ok(&format!(
            "{OPERATOR} get service precedent -o jsonpath={{.spec.clusterIP}}"
        ))
        .out;
    let post = |identity: &str| {
        let options = format!(
            "--cert {0}/{identity}.crt --key {0}/{identity}.key",
            folder().display()
        );
        space.run(&format!(
            "curl -sk -w %{{http_code}} -d '{{}}' {} https://{address}/validate",
            if identity.is_empty() { "" } else { &options }
        ))
    };
    post("client").says("not an AdmissionReview");
    // The same authority signed the second, under another name.
    for identity in ["", "api"] {
        assert_eq!(post(identity).out, "000");
    }
}
