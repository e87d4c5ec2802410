//! StatefulSets, DaemonSets and CronJobs, under their real controllers.

use serde_json::json;

use crate::{
    space,
    support::cluster::{Space, await_witness, of_kind, settings},
};

/// Has pods start with what is stored now: a CronJob's Jobs to their end, or new pods in place of the others'.
fn start_pods(space: &Space, kind: &str, jobs: usize) {
    if kind != "CronJob" {
        space.ok("sleep 2; kubectl delete pods --all --wait=false");
        return;
    }
    for _ in 0..jobs {
        space.ok("sleep 2; job=run-$RANDOM; kubectl create job $job --from=cronjob/payments
            until kubectl get job $job -o jsonpath='{.status.conditions[*].type}' | grep -qE 'Complete|Failed'; do sleep 1; done");
    }
}

fn learns_from_a_template_and_a_config_map(kind: &str, symptom: &str) {
    let space = space(&kind.to_lowercase());
    let mut outcomes = Vec::new();
    let mut then = |outcome: &str, jobs| {
        start_pods(&space, kind, jobs);
        outcomes.push(outcome.to_owned());
        space.expect(&outcomes.join(" "));
    };
    let (failure, set) = (
        format!("Failed/{symptom}"),
        format!("kubectl set env {kind}/payments GATEWAY_TIMEOUT_MS"),
    );
    space
        .apply(&[settings(30_000), of_kind(space.reader(), kind)])
        .is_silent();
    then("Succeeded", 1);

    space.apply(&[settings(9_000)]).is_silent();
    then(&failure, 2);
    space.apply(&[settings(30_000)]).is_silent();
    then("Succeeded", 1);
    space.until_held(
        r#"kubectl patch configmap settings -p '{"data": {"GATEWAY_TIMEOUT_MS": "9000"}}'"#,
    );

    space.run(&format!("{set}=oops")).is_silent();
    then(&failure, 2);
    space.run(&format!("{set}=30000")).is_silent();
    then("Succeeded", 1);
    space.until_held(&format!("{set}=oops"));
    space
        .run(&format!("{set}=oops"))
        .is_held("failed before")
        .says("annotate --overwrite");
    space.until(&format!(
        "precedent allow {kind}/payments --reason 'It reads words now'"
    ));
    space.run(&format!("{set}=oops")).warns("hold overridden");
    space.until(&format!(
        "kubectl get {kind}/payments -o yaml | grep 'precedent.dev/verdict: Hold'"
    ));
}

#[test]
fn a_stateful_set_learns() {
    learns_from_a_template_and_a_config_map("StatefulSet", "CrashLoop");
}

#[test]
fn a_daemon_set_learns() {
    learns_from_a_template_and_a_config_map("DaemonSet", "CrashLoop");
}

#[test]
fn a_cron_job_learns() {
    learns_from_a_template_and_a_config_map("CronJob", "JobFailed");
}

#[test]
fn a_stateful_sets_change_waits_for_its_partition_and_its_broken_pod_is_named() {
    let space = space("partition");
    let mut db = of_kind(space.app(), "StatefulSet");
    db["spec"]["updateStrategy"] = json!({"rollingUpdate": {"partition": 1}});
    space.deploy(&[db]);
    space
        .run("kubectl set env sts/payments GATEWAY_TIMEOUT_MS=8000")
        .is_silent();
    await_witness();
    space.expect("Succeeded Pending");
    space.ok(r#"kubectl patch sts/payments -p '{"spec": {"updateStrategy": {"rollingUpdate": {"partition": 0}}}}'"#);
    space.expect("Succeeded Failed/CrashLoop");
    space.run("kubectl rollout undo sts/payments").is_silent();
    space
        .until("kubectl events --for sts/payments | grep RolloutBlocked")
        .says("kubectl -n partition delete pod payments-0");
    space.ok("kubectl delete pod payments-0");
    space.expect("Succeeded Failed/CrashLoop Succeeded");
}

#[test]
fn pods_that_are_refused_are_learnt_of_from_an_event() {
    let space = space("refused-agent");
    space.deploy(&[of_kind(space.app(), "DaemonSet")]);
    space
        .run("kubectl set serviceaccount ds/payments absent")
        .exits(0);
    let records = space.expect("Succeeded Failed/ConfigError");
    assert_eq!(records[1]["spec"]["outcome"]["doubt"], "MissingObject");
}
