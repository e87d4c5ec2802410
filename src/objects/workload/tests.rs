use serde_json::{Value as Json, json};

use super::*;
use crate::{
    change::State,
    objects::Object,
    testing::{App, app, object, other, service},
};

fn workload(manifest: impl Into<Json>) -> Arc<Workload> {
    let Object::Workload(workload) = object(&manifest.into()) else {
        panic!("not a workload")
    };
    workload
}

fn changes(before: impl Into<Json>, after: impl Into<Json>) -> Vec<String> {
    let state = |manifest| State::resolve(&workload(manifest).template, |_| None);
    state(before.into())
        .changes_to(&state(after.into()))
        .iter()
        .map(ToString::to_string)
        .collect()
}

fn updated(kind: Kind, strategy: &Json) -> Json {
    app()
        .spec(json!({"replicas": 5, "updateStrategy": strategy}))
        .of_kind(kind)
}

#[test]
fn every_kind_spells_a_change_to_its_pods_alike() {
    for kind in KINDS {
        let timeout = |seconds| app().env("TIMEOUT", seconds).of_kind(kind.kind);
        assert_eq!(
            changes(timeout(30), timeout(8)),
            ["env.TIMEOUT 30 -> 8"],
            "{:?}",
            kind.kind
        );
    }
}

#[test]
fn the_servers_defaults_and_a_partition_are_no_change() {
    let rolling = |fields| json!({"type": "RollingUpdate", "rollingUpdate": fields});
    for (kind, fields) in [
        (Kind::StatefulSet, json!({"partition": 3})),
        (Kind::DaemonSet, json!({"maxSurge": 0, "maxUnavailable": 1})),
    ] {
        assert_eq!(
            changes(app().of_kind(kind), updated(kind, &rolling(fields))),
            [""; 0]
        );
    }
    let on_delete = updated(Kind::StatefulSet, &json!({"type": "OnDelete"}));
    assert!(
        changes(app().of_kind(Kind::StatefulSet), on_delete)
            .contains(&"updateStrategy.type RollingUpdate -> OnDelete".into())
    );
}

#[test]
fn under_a_partition_or_on_delete_fewer_pods_need_the_change() {
    let needed = |strategy| {
        workload(updated(Kind::StatefulSet, &strategy))
            .progress
            .needed
    };
    let partition = |at| json!({"rollingUpdate": {"partition": at}});
    assert_eq!(
        [
            partition(0),
            partition(3),
            partition(9),
            json!({"type": "OnDelete"})
        ]
        .map(needed),
        [5, 2, 1, 1]
    );
}

#[test]
fn a_cron_jobs_limits_are_settings_and_its_schedule_is_not() {
    let cron_job = |app: App| app.of_kind(Kind::CronJob);
    let mut hourly = cron_job(app());
    (hourly["spec"]["schedule"], hourly["spec"]["suspend"]) = ("@hourly".into(), true.into());
    assert_eq!(changes(cron_job(app()), hourly.clone()), [""; 0]);
    hourly["spec"]["jobTemplate"]["spec"]["backoffLimit"] = 0.into();
    assert_eq!(
        changes(cron_job(app()), hourly),
        ["job.backoffLimit 6 -> 0"]
    );
    let restarting = |policy: &str| cron_job(app().pod(json!({"restartPolicy": policy})));
    assert_eq!(
        changes(restarting("Never"), restarting("OnFailure")),
        ["restartPolicy Never -> OnFailure"]
    );
}

#[test]
fn a_job_is_current_only_with_its_cron_jobs_very_template() {
    let is_current = workload(app().of_kind(Kind::CronJob)).is_current();
    let job = |app: App| {
        let mut job = app.json();
        job["spec"]["template"]["metadata"]["labels"]["batch.kubernetes.io/job-name"] =
            "by-hand".into();
        cron_job::KIND
            .read_revision(&serde_json::from_value(job).unwrap())
            .unwrap()
            .0
    };
    assert!(is_current(&job(app())));
    assert!(!is_current(&job(app().env("DRY_RUN", 1))));
}

#[test]
fn a_rollouts_replica_set_has_its_settings_whatever_the_controller_and_the_server_add() {
    let written = app()
        .container(json!({"ports": [{"containerPort": 80}], "resources": {"requests": {"cpu": 0.5, "memory": "1024Mi"}}}))
        .spec(json!({"strategy": {"canary": {"steps": [{"pause": {}}]}}}));
    let stable = json!({"key": "rollouts-pod-template-hash", "operator": "In", "values": ["5d8f"]});
    let apart = json!([{"weight": 1, "podAffinityTerm": {"labelSelector": {"matchExpressions": [stable]}}}]);
    let mut replica_set = app()
        .container(json!({
            "ports": [{"containerPort": 80, "protocol": "TCP"}],
            "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}},
            "imagePullPolicy": "IfNotPresent",
        }))
        .pod(json!({
            "dnsPolicy": "ClusterFirst",
            "terminationGracePeriodSeconds": 30,
            "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": apart}},
        }))
        .metadata(json!({"annotations": {
            "rollout.argoproj.io/revision": "7",
            "rollout.argoproj.io/ephemeral-metadata": r#"{"labels": {"role": "canary"}}"#,
        }}))
        .json();
    replica_set["spec"]["template"]["metadata"]["labels"] =
        json!({"app": "payments", "role": "canary", "rollouts-pod-template-hash": "6c9b"});

    let manifest = serde_json::from_value(replica_set).unwrap();
    let (version, pods) = rollout::KIND.read_revision(&manifest).unwrap();
    let own = workload(written.of_kind(Kind::Rollout)).template.clone();
    let [own, kept] =
        [own.clone(), own.with_pods(pods)].map(|pods| State::resolve(&pods, |_| None));
    assert_eq!((version.number, kept.digest()), (7, own.digest()));
}

#[test]
fn a_service_that_a_rollout_switches_is_not_edited_and_still_selects_it() {
    let mut switched = service("payments");
    switched["spec"]["selector"]["rollouts-pod-template-hash"] = "6c9b".into();
    switched["metadata"]["annotations"] =
        json!({"argo-rollouts.argoproj.io/managed-by-rollouts": "payments"});
    assert!(other(&switched).has_content_of(&other(&service("payments"))));
    let Object::Service(switched) = object(&switched) else {
        panic!("not a Service")
    };
    assert!(switched.selects(&workload(app().of_kind(Kind::Rollout)).template));
}

#[test]
fn flagger_stopping_a_daemon_set_is_no_change() {
    let stopped = app().pod(json!({"nodeSelector": {"flagger.app/scale-to-zero": "true"}}));
    let [running, stopped] = [app(), stopped].map(|app| app.of_kind(Kind::DaemonSet));
    assert_eq!(changes(running, stopped), [""; 0]);
}

#[test]
fn a_template_reads_the_same_after_any_earlier_version() {
    let running =
        |command: Json, args: Json| app().container(json!({"command": command, "args": args}));
    let versions = [
        app().json(),
        app().tag("2").json(),
        app().spec(json!({"strategy": {"type": "Recreate"}})).json(),
        app().of_kind(Kind::DaemonSet),
        running(json!(["mysql"]), json!(["-phunter2"])).json(),
        running(json!(["mysql", "-phunter2"]), json!([])).json(),
        running(json!(["mysql"]), json!(["-pother"])).json(),
        running(json!(["mysql"]), json!(["-pother"])).tag("2").json(),
        app().pod(json!({"initContainers": [{"name": "first", "command": ["mysql"], "args": ["-pother"]}]})).json(),
    ];
    for earlier in &versions {
        let earlier = workload(earlier.clone());
        for version in &versions {
            let alone = workload(version.clone());
            let manifest = serde_json::from_value(version.clone()).unwrap();
            let after = alone.kind.read_after(Some(&earlier.template), manifest);
            assert_eq!(after.unwrap().template, alone.template, "{version}");
        }
    }
}

#[test]
fn a_template_whose_text_is_the_same_is_not_read_again() {
    let scaled = app().spec(json!({"replicas": 9})).json();
    let earlier = workload(app());
    let manifest = serde_json::from_value(scaled).unwrap();
    let after = earlier
        .kind
        .read_after(Some(&earlier.template), manifest)
        .unwrap();
    assert!(Arc::ptr_eq(&after.template, &earlier.template));
    assert_eq!(after.progress.replicas, 9);
}
