//! A symptom counts only where it is unusual for the workload.

use serde_json::json;

use super::model::{Cluster, Fate, Faults, SOAK};
use crate::{
    api::{Doubt, Kind, Verdict::*},
    testing::{App, app, config_map},
};

fn mode(mode: &str) -> App {
    app().env("MODE", mode)
}

fn doubt_of_failure(cluster: &Cluster) -> Option<Doubt> {
    let records = cluster.records();
    let failure = records.iter().find(|record| record.symptom().is_some());
    failure.unwrap().spec.outcome.doubt
}

#[test]
fn a_worker_that_has_always_exited_on_a_timer_is_good_and_one_that_quits_at_once_is_not() {
    let mut cluster = Cluster::with_nodes(1);
    cluster
        .soak(mode("recycle"))
        .soak(mode("recycle").tag("2"))
        .wait(3600);
    cluster.has("Succeeded Succeeded");
    cluster
        .apply(mode("quit").tag("2"), 120)
        .has("Succeeded Succeeded Failed/CrashLoop");
    assert_eq!(doubt_of_failure(&cluster), None);
}

#[test]
fn an_exit_with_status_0_is_a_crash_where_the_pods_never_did_that() {
    let mut cluster = Cluster::with_nodes(1);
    cluster
        .soak(mode("a"))
        .apply(mode("recycle"), 120)
        .has("Succeeded Failed/CrashLoop");
}

#[test]
fn a_start_is_not_late_before_its_probe_gives_up() {
    let probe = json!({"tcpSocket": {"port": 80}, "periodSeconds": 10, "failureThreshold": 180});
    let probed = |name| {
        mode(name)
            .container(json!({"startupProbe": probe}))
            .of_kind(Kind::StatefulSet)
    };
    let mut cluster = Cluster::with_nodes(1);
    cluster
        .soak(probed("a"))
        .apply(probed("hang"), 1700)
        .has("Succeeded Pending");
    cluster.wait(200).has("Succeeded Failed/NotReady");
}

#[test]
fn a_start_is_not_late_before_three_times_the_remembered_one() {
    let slow = |seconds: u32| {
        mode(&format!("slow{seconds}"))
            .container(json!({"readinessProbe": {"tcpSocket": {"port": 80}}}))
    };
    let mut cluster = Cluster::with_nodes(1);
    cluster
        .apply(slow(400), 500)
        .wait(SOAK)
        .apply(slow(5000), 1100)
        .has("Succeeded Pending");
    cluster.wait(200).has("Succeeded Failed/NotReady");
}

#[test]
fn an_undo_that_fails_in_the_same_way_even_once_points_at_an_outage() {
    let outage = Faults {
        of_new_pods: Some(Fate::Crashes),
        ..Faults::default()
    };
    for kind in [Kind::Deployment, Kind::CronJob] {
        let release = |tag| {
            app()
                .tag(tag)
                .spec(json!({"strategy": {"type": "Recreate"}}))
                .of_kind(kind)
        };
        let mut cluster = Cluster::with_nodes(1);
        cluster
            .soak(release("1"))
            .with(outage.clone())
            .apply(release("2"), 120)
            .apply(release("1"), 12);
        cluster.with(Faults::default()).wait(SOAK + 60);
        cluster
            .ask(release("2"))
            .is(Canary, "the rollback failed too");
    }
}

#[test]
fn old_pods_that_fail_on_the_new_config_map_point_at_no_outage() {
    let file = |text: &str| config_map("settings", json!({"app.yaml": text}));
    let workload = |checksum| {
        app()
            .mounts("settings")
            .annotated("checksum/config", checksum)
    };
    let mut cluster = Cluster::with_nodes(1);
    cluster.store(file("mode: a"));
    cluster.soak(workload("a")).store(file("mode: b"));
    cluster
        .with(Faults {
            outage: true,
            ..Faults::default()
        })
        .apply(workload("b"), 120);
    assert_eq!(doubt_of_failure(&cluster), None);
}

#[test]
fn a_first_states_exit_is_usual_unless_it_comes_when_a_probe_would_kill_it() {
    for (failures, expected) in [(1, "Succeeded"), (3, "Failed/CrashLoop")] {
        let probe =
            json!({"tcpSocket": {"port": 80}, "periodSeconds": 10, "failureThreshold": failures});
        Cluster::with_nodes(1)
            .soak(mode("recycle").container(json!({"livenessProbe": probe})))
            .has(expected);
    }
}

#[test]
fn one_failed_job_is_a_failure_only_if_the_change_is_undone_for_it() {
    let release = |tag| app().tag(tag).of_kind(Kind::CronJob);
    for (next, expected) in [
        ("1", "Succeeded Failed/JobFailed Succeeded"),
        ("2", "Succeeded Superseded Succeeded"),
    ] {
        let mut cluster = Cluster::with_nodes(1);
        cluster
            .soak(release("1"))
            .apply(release("bad"), 14)
            .has("Succeeded Pending");
        cluster.soak(release(next)).has(expected);
    }
}

#[test]
fn an_image_whose_error_is_about_a_connection_only_warns() {
    for (tag, verdict, reason) in [
        ("bad-offline", Canary, "a connection or a login"),
        ("bad", Hold, "failed before"),
    ] {
        let mut cluster = Cluster::with_nodes(1);
        cluster.has_logs = true;
        cluster.soak(app()).apply(app().tag(tag), 120).soak(app());
        cluster.ask(app().tag(tag)).is(verdict, reason);
    }
}

#[test]
fn what_an_error_speaks_of_is_noted_for_copies_that_lose_its_lines() {
    // The model's pods log "FATAL cannot start".
    let version = |tag, value| app().tag(tag).env("CANNOT_START", value).env("OTHER", 1);
    let mut cluster = Cluster::with_nodes(1);
    cluster.has_logs = true;
    cluster
        .soak(version("1", 5))
        .apply(version("bad", 5), 120)
        .soak(version("1", 5));
    let mut copy = crate::history::exported(&cluster.records()[1]);
    copy.spec.forget_logs();
    cluster.world.history.insert(copy);
    cluster.ask(version("bad", 5)).is(Hold, "failed before");
    cluster
        .ask(version("bad", 9))
        .is(Canary, "what its error speaks of");
}
