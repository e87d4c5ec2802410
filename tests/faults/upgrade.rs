//! From the first release, which `scripts/test` builds from its commit.

use crate::{
    Stream,
    support::cluster::{INSTALL, OPERATOR, Space, named, of_kind},
};

fn upgrade_from_the_first_release(name: &str, upgrade: &str) {
    let space = Space::new(name);
    space.ok(&format!(
        "helm uninstall precedent -n precedent-system --wait --ignore-not-found; kubectl delete -f $ROOT/crds --ignore-not-found
        kubectl apply -f $ROOT/manifests/namespace.yaml; {OPERATOR} delete lease --all; {} --set image.tag=first",
        INSTALL.replace("$ROOT", "$FIRST_RELEASE")
    ));
    space.until_fails(
        "kubectl create configmap precedent-doctor-probe --dry-run=server",
        "reached",
    );
    crate::leader(&space);
    let others = [
        of_kind(space.app(), "StatefulSet"),
        of_kind(named(space.app(), "agent"), "DaemonSet"),
    ];
    space.apply(&others).is_silent();
    space.deploy(&[named(space.app(), "web")]);
    space.ok("kubectl set env deploy/web GATEWAY_TIMEOUT_MS=8000");
    space.expect("Succeeded Failed/CrashLoop");
    space.ok("kubectl rollout undo deploy/web");
    space.expect("Succeeded Failed/CrashLoop Succeeded");

    let stream = Stream::start(&space);
    let change = "kubectl set env sts/payments GATEWAY_TIMEOUT_MS=40000 --dry-run=server";
    let changes = space.start(&format!(
        "bash -c 'while :; do {change} >>calls 2>>failures; done'"
    ));
    space.ok(&format!(
        "{upgrade}; {OPERATOR} rollout status deploy/precedent"
    ));
    let records = space.expect("Succeeded Failed/CrashLoop Succeeded Succeeded Succeeded");
    drop(changes);
    stream.lost_nothing();
    assert!(
        records[3..]
            .iter()
            .all(|record| record["spec"]["summary"] == "found running"),
        "{records:?}"
    );
    space.until_held("kubectl set env deploy/web GATEWAY_TIMEOUT_MS=8000");
    space.until("precedent doctor").says("StatefulSets");
    space
        .ok(&format!("{OPERATOR} get events"))
        .never_says("BackOff");
}

#[test]
#[ignore = "slow"]
fn an_upgrade_keeps_every_hold_and_learns_the_new_kinds() {
    upgrade_from_the_first_release("upgraded", INSTALL);
}

#[test]
#[ignore = "slow"]
fn so_does_one_that_reuses_the_first_releases_values() {
    upgrade_from_the_first_release(
        "reused",
        &format!("{INSTALL} --reuse-values --set image.tag=dev"),
    );
}
