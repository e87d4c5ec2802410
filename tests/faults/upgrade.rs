//! From each release, which `scripts/test` builds from its commit.

use crate::{
    Stream,
    support::{
        cluster::{INSTALL, OPERATOR, Space, list, name_of, named, of_kind},
        released::RELEASES,
    },
};

const SET_TIMEOUT: &str = "kubectl set env deploy/web GATEWAY_TIMEOUT_MS";
/// The records that a release makes of `web`.
const HISTORY: &str = "Succeeded Failed/CrashLoop Succeeded Held Succeeded";

/// In place of whatever is installed, with the definitions of that time.
fn install(space: &Space, release: &str) {
    space.ok(&format!(
        "helm uninstall precedent -n precedent-system --wait --ignore-not-found; kubectl delete -f $ROOT/crds --ignore-not-found
        kubectl apply -f $ROOT/manifests/namespace.yaml; {OPERATOR} delete lease --all; {} --set image.tag={release}",
        INSTALL.replace("$ROOT", &format!("$RELEASES/{release}"))
    ));
    space.until_fails(
        "kubectl create configmap precedent-doctor-probe --dry-run=server",
        "reached",
    );
    crate::leader(space);
}

/// Leaves `web` with a failure that has held a change, and with a good state that it has since left.
fn make_history(space: &Space) {
    space.deploy(&[named(space.app(), "web")]);
    space.ok(&format!("{SET_TIMEOUT}=8000"));
    space.expect("Succeeded Failed/CrashLoop");
    space.ok("kubectl rollout undo deploy/web");
    space.expect("Succeeded Failed/CrashLoop Succeeded");
    space.until_held(&format!("{SET_TIMEOUT}=8000"));
    space.run(&format!("{SET_TIMEOUT}=8000")).exits(1);
    space.expect("Succeeded Failed/CrashLoop Succeeded Held");
    space.ok(&format!("{SET_TIMEOUT}=35000"));
    space.expect(HISTORY);
}

fn upgrade_from(release: &str, name: &str, options: &str) {
    let space = Space::new(&format!("{name}-{release}"));
    install(&space, release);
    make_history(&space);
    let before = space.records();
    // The first release did not know these kinds, so the upgrade finds them running.
    let others = [
        of_kind(space.app(), "StatefulSet"),
        of_kind(named(space.app(), "agent"), "DaemonSet"),
    ];
    space.apply(&others).is_silent();
    space.ok("kubectl rollout status sts/payments; kubectl rollout status ds/agent");

    let stream = Stream::start(&space);
    let change = "kubectl set env sts/payments GATEWAY_TIMEOUT_MS=40000 --dry-run=server";
    let changes = space.start(&format!(
        "bash -c 'while :; do {change} >>calls 2>>failures; done'"
    ));
    space.ok(&format!(
        "{INSTALL} {options}; {OPERATOR} rollout status deploy/precedent"
    ));
    let after = space.expect(&format!("{HISTORY} Succeeded Succeeded"));
    drop(changes);
    stream.lost_nothing();
    space.until_gone(&format!("{OPERATOR} get pods -o json"), release);
    for (old, new) in before.iter().zip(&after) {
        assert_eq!(old["metadata"]["uid"], new["metadata"]["uid"], "{new}");
    }

    space
        .run(&format!("{SET_TIMEOUT}=8000 --dry-run=server"))
        .is_held("this change failed before")
        .says(name_of(&before[1]));
    space.write("first.json", list(&[named(space.app(), "web")]));
    space
        .ok("precedent check -f first.json")
        .says("Verdict: Proceed")
        .says("ran well here");
    space.run("kubectl apply -f first.json").is_silent();
    space.expect(
        "Succeeded Failed/CrashLoop Succeeded Held RolledBack Succeeded Succeeded Succeeded",
    );
    space.until("precedent doctor").says("StatefulSets");
    space
        .ok(&format!("{OPERATOR} get events"))
        .never_says("BackOff");
}

#[test]
#[ignore = "slow"]
fn an_upgrade_keeps_every_record_hold_and_good_state() {
    for release in RELEASES {
        upgrade_from(release, "upgraded", "");
    }
}

#[test]
#[ignore = "slow"]
fn so_does_one_that_reuses_the_releases_values() {
    for release in RELEASES {
        upgrade_from(release, "reused", "--reuse-values --set image.tag=dev");
    }
}
