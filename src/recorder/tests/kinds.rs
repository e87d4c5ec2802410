//! What is particular to StatefulSets, DaemonSets and CronJobs.

use serde_json::{Value as Json, json};

use super::model::{Cluster, Fate, Faults, SOAK};
use crate::{
    api::{Doubt, Kind, Symptom, Verdict::*},
    testing::{App, Story, app, config_map},
};

fn timeout(kind: Kind, seconds: u32) -> Json {
    app()
        .env("TIMEOUT", seconds)
        .spec(json!({"replicas": 3}))
        .of_kind(kind)
}

fn running(manifest: Json) -> Cluster {
    let mut cluster = Cluster::with_nodes(3);
    cluster.soak(manifest).has("Succeeded");
    cluster
}

#[test]
fn a_failure_of_each_kind_is_recorded_and_its_repeat_held() {
    for (kind, symptom) in [
        (Kind::StatefulSet, "CrashLoop"),
        (Kind::DaemonSet, "CrashLoop"),
        (Kind::CronJob, "JobFailed"),
    ] {
        let mut cluster = running(timeout(kind, 30));
        cluster
            .apply(timeout(kind, 8), 60)
            .soak(timeout(kind, 30))
            .has(&format!("Succeeded Failed/{symptom} Succeeded"));
        cluster.ask(timeout(kind, 5)).is(Hold, "failed before");
    }
}

#[test]
fn a_broken_pod_that_outlasts_the_undo_is_no_failed_rollback_and_is_named() {
    let db = |seconds| timeout(Kind::StatefulSet, seconds);
    let mut cluster = running(db(30));
    cluster.leaves_broken_pods = true;
    cluster
        .apply(db(8), 60)
        .apply(db(30), 3 * SOAK)
        .has("Succeeded Failed/CrashLoop Pending");
    assert!(
        cluster.records()[2]
            .spec
            .outcome
            .detail
            .as_ref()
            .unwrap()
            .ends_with("kubectl -n prod delete pod 4")
    );
    cluster.ask(db(8)).is(Hold, "failed before");
    cluster.leaves_broken_pods = false;
    cluster
        .wait(2 * SOAK)
        .has("Succeeded Failed/CrashLoop Succeeded");
    assert_eq!(cluster.records()[2].spec.outcome.detail, None);
}

#[test]
fn a_daemon_set_that_fails_on_one_node_alone_is_not_blamed() {
    let agent = |seconds| timeout(Kind::DaemonSet, seconds);
    let mut cluster = running(agent(30));
    cluster
        .apply(agent(20), 30)
        .with(Faults {
            sick_node: Some(2),
            ..Faults::default()
        })
        .wait(120);
    assert_eq!(
        cluster.records()[1].spec.outcome.doubt,
        Some(Doubt::NodeFailed)
    );
    cluster.with(Faults::default()).soak(agent(30));
    assert!(!cluster.ask(agent(20)).0.verdict.is_risky());
}

#[test]
fn a_daemon_set_succeeds_without_a_lost_node_and_waits_with_no_node_at_all() {
    let mut cluster = running(timeout(Kind::DaemonSet, 30));
    cluster
        .apply(timeout(Kind::DaemonSet, 20), 30)
        .set_node(2, false);
    cluster
        .with(Faults {
            sick_node: Some(2),
            ..Faults::default()
        })
        .wait(SOAK + 60)
        .has("Succeeded Succeeded");
    let nowhere = app().spec(json!({"replicas": 0})).of_kind(Kind::DaemonSet);
    cluster
        .apply(nowhere, 3 * SOAK)
        .has("Succeeded Succeeded Pending");
}

#[test]
fn one_failed_job_is_not_a_failure_and_nor_are_two_after_a_job_that_had_failed_already() {
    let nightly = |seconds| timeout(Kind::CronJob, seconds);
    running(nightly(30))
        .apply(nightly(8), 12)
        .has("Succeeded Pending")
        .wait(60)
        .has("Succeeded Failed/JobFailed");
    let mut cluster = running(nightly(30));
    cluster
        .with(Faults {
            of_new_pods: Some(Fate::Crashes),
            ..Faults::default()
        })
        .wait(120)
        .has("Succeeded");
    cluster.apply(nightly(20), 120).has("Succeeded Pending");
}

#[test]
fn a_job_fails_with_its_pods_own_symptom() {
    for (change, symptom) in [
        (app().memory("16Mi"), "OutOfMemory"),
        (app().tag("typo"), "ImagePull"),
    ] {
        running(app().of_kind(Kind::CronJob))
            .apply(change.of_kind(Kind::CronJob), 60)
            .has(&format!("Succeeded Failed/{symptom}"));
    }
}

#[test]
fn an_edit_of_a_config_map_is_blamed_at_the_next_jobs() {
    let settings = |seconds: u32| config_map("settings", json!({"TIMEOUT": seconds.to_string()}));
    let mut cluster = Cluster::with_nodes(2);
    cluster
        .apply(settings(30), 0)
        .soak(app().env_from("settings").of_kind(Kind::CronJob));
    cluster
        .apply(settings(8), 60)
        .soak(settings(30))
        .has("Succeeded Failed/JobFailed Succeeded");
    cluster.ask(settings(8)).is(Hold, "failed before");
}

#[test]
fn workloads_of_one_name_and_two_kinds_are_not_each_others_repeats() {
    let [good, bad] = [30, 8].map(|seconds| timeout(Kind::StatefulSet, seconds));
    let mut story = Story::new().ran([timeout(Kind::Deployment, 30)]).broke(
        Symptom::CrashLoop,
        good,
        bad.clone(),
    );
    story
        .ask([timeout(Kind::Deployment, 8)])
        .is(Unknown, "nothing relevant");
    story.ask([bad]).is(Hold, "failed before");
}

#[test]
fn a_workload_that_another_controller_owns_is_only_warned() {
    let owned = |app: App| {
        app.metadata(
            json!({"ownerReferences": [{"kind": "Postgres", "name": "a", "controller": true}]}),
        )
    };
    let [good, bad] =
        [30, 8].map(|seconds| owned(app().env("TIMEOUT", seconds)).of_kind(Kind::StatefulSet));
    Story::new()
        .broke(Symptom::CrashLoop, good, bad.clone())
        .ask([bad])
        .is(Canary, "another controller owns it");
}
