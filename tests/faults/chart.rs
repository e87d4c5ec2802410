use crate::{
    space,
    support::cluster::{INSTALL, OPERATOR, Space, of_kind, timeout},
};

const REPEAT: &str = "kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=20000 --dry-run=server";
const UNINSTALL: &str = "helm uninstall precedent -n precedent-system --wait --ignore-not-found; kubectl -n precedent-system wait --for=delete pods --all";

#[test]
fn the_chart_rolls_back_uninstalls_and_reinstalls_with_its_records() {
    let space = space("life", "").with_known_failure();
    space.install(
        "--set mode=warn --set annotateWorkloads=false --set 'kinds={Deployment,DaemonSet}'",
    );
    space.write("db.json", of_kind(space.app(), "StatefulSet").to_string());
    let report = space.ok("precedent check -f db.json -o json").json();
    assert_eq!(
        [&report["verdict"], &report["notJudged"][0]],
        ["Unknown", "StatefulSet/payments"]
    );
    space.run("kubectl auth can-i list statefulsets --as=system:serviceaccount:precedent-system:precedent").exits(1);
    space.until(REPEAT).warns("this namespace only warns");
    space
        .run("kubectl auth can-i patch deployments --as=system:serviceaccount:precedent-system:precedent")
        .exits(1)
        .says("no");
    space.ok("helm rollback precedent -n precedent-system --wait");
    space.until_fails(REPEAT, "denied the request: held: ");

    space.ok(UNINSTALL);
    space.run(REPEAT).is_silent();
    space.expect("Failed/Reported Succeeded");

    // A workload that was there first gives its first good states.
    let elder = Space::new("elder");
    for ms in [20_000, 30_000] {
        elder.apply(&[timeout(elder.app(), ms)]).exits(0);
        elder.ok("kubectl rollout status deploy/payments");
    }
    space.ok(&format!(
        "helm package $ROOT/charts/precedent; {}",
        INSTALL.replace("$ROOT/charts/precedent", "precedent-*.tgz")
    ));
    space.until("precedent doctor");
    space.run(REPEAT).is_held("payments-known");
    assert_eq!(
        elder.expect("Succeeded")[0]["spec"]["summary"],
        "found running"
    );
    elder.write("old.json", timeout(elder.app(), 20_000).to_string());
    elder
        .ok("precedent check -f old.json")
        .says("Proceed")
        .says("returns to a state that ran well");

    space.install("--set 'excludeNamespaces={life}'");
    space
        .until("precedent doctor")
        .says("the API server reaches it")
        .never_says("tried in namespace life");
    space.install("");

    space.ok("kubectl delete validatingwebhookconfiguration precedent");
    space.run(REPEAT).is_silent();
    space
        .run("precedent doctor")
        .exits(2)
        .says("the gate is switched off")
        .says("helm upgrade");
}

#[test]
#[ignore = "slow"]
fn records_restored_into_a_bare_cluster_from_the_manifests_give_the_same_verdicts() {
    let space = space("restored", "");
    space.deploy(&[space.app()]);
    space.ok("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=8000");
    space.expect("Succeeded Failed/CrashLoop");
    space.ok("kubectl rollout undo deploy/payments");
    space.expect("Succeeded Failed/CrashLoop Succeeded");
    let repeat = "kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=5000 --dry-run=server";
    let denial = space.run(repeat).is_held("crash-looped here").err;

    space.ok(&format!(
        "precedent export -n restored --logs >backup.yaml; {UNINSTALL}; kubectl delete -f $ROOT/crds; kubectl delete namespace restored"
    ));
    space.ok(&format!(
        "kubectl apply -k $ROOT/manifests; {OPERATOR} rollout status deploy/precedent"
    ));
    space.until("precedent doctor -n default");
    space
        .ok("precedent import backup.yaml")
        .says("Wrote 3 resources");
    space.apply(&[space.app()]).is_silent();
    space.ok("kubectl rollout status deploy/payments");
    assert_eq!(space.run(repeat).is_held("crash-looped here").err, denial);
    space.expect("Succeeded Failed/CrashLoop Succeeded");
    space.ok("kubectl delete -k $ROOT/manifests");
}

#[test]
#[ignore = "slow"]
fn a_users_own_certificate_is_served_on_the_host_network() {
    let space = space("own-certificate", "").with_known_failure();
    space.ok(&format!(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=gate -addext subjectAltName=DNS:precedent.precedent-system.svc -keyout tls.key -out tls.crt
         {OPERATOR} create secret generic own --from-file=tls.key --from-file=tls.crt --from-file=ca.crt=tls.crt
         {UNINSTALL}; kubectl label namespace precedent-system pod-security.kubernetes.io/enforce-
         {INSTALL} --set tls.existingSecret=own --set hostNetwork=true --set replicas=1"
    ));
    space.until("precedent doctor");
    space.run(REPEAT).is_held("payments-known");
    space
        .ok("echo | openssl s_client -connect 10.244.0.1:10261 2>&1 | tr -d ' '")
        .says("CN=gate");
    space.ok(UNINSTALL);
}

#[test]
fn values_that_an_earlier_release_stored_gain_the_canaries_unless_they_left_kinds_out() {
    let shell = Space::existing("default");
    let render = |options: &str| {
        shell.ok(&format!(
            "helm template precedent $ROOT/charts/precedent --kube-version 1.34.0 {options}"
        ))
    };
    let four = "--set 'kinds={Deployment,StatefulSet,DaemonSet,CronJob}'";
    let listed = "--set 'objects[0].group=argoproj.io,objects[0].resource=rollouts'";
    render(&format!("--set flagger=null {four} {listed}"))
        .says("--kinds=CronJob,DaemonSet,Deployment,Rollout,StatefulSet")
        .says("--flagger")
        .never_says("--objects");
    render("--set flagger=null --set 'kinds={Deployment}'").never_says("[rollouts]");
    render(&format!("--set flagger.enabled=false {four}"))
        .never_says("[rollouts]")
        .never_says("flagger");
}

#[test]
fn two_renders_of_the_chart_are_identical_and_hold_no_key() {
    let render = "helm template precedent $ROOT/charts/precedent --kube-version 1.34.0 --set monitoring.rules=true,monitoring.serviceMonitor=true,monitoring.dashboard=true,networkPolicy.enabled=true";
    let shell = Space::existing("default");
    for options in ["", "--set tls.certManager.enabled=true"] {
        let render = || {
            shell
                .ok(&format!("{render} {options}"))
                .says("kind: PrometheusRule")
                .never_says("caBundle:")
                .never_says("tls.key")
                .out
        };
        assert_eq!(render(), render());
    }
    shell
        .run(&format!("{render} --set mode=strict"))
        .exits(1)
        .says("mode");
}
