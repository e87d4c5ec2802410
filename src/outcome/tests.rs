//! What single pods show, and the edges of time. Whole stories are among the recorder's tests.

use serde_json::{Value as Json, json};

use super::*;
use crate::api::{Change, ExperienceSpec};

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

fn pod(created: i64, ready: bool, container: Json) -> Json {
    let condition = |kind| json!({"type": kind, "status": if ready { "True" } else { "False" }, "lastTransitionTime": at(created + 1)});
    let mut status = json!({"name": "app", "ready": ready, "state": {"running": {"startedAt": at(created + 1)}}});
    status
        .as_object_mut()
        .unwrap()
        .extend(serde_json::from_value::<serde_json::Map<_, _>>(container).unwrap());
    let status = json!({"phase": "Running", "conditions": [condition("Ready"), condition("ContainersReady")], "containerStatuses": [status]});
    json!({"metadata": {"creationTimestamp": at(created)}, "status": status})
}

fn crashed(restarts: u32, reason: &str) -> Json {
    let exit = json!({"reason": reason, "exitCode": 1, "startedAt": at(40), "finishedAt": at(45), "message": "password=hunter2"});
    json!({"restartCount": restarts, "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": exit}})
}

/// Of a change at second 0, seen at second 50.
fn health(current: &[Json]) -> Health {
    health_after(current, None)
}

fn health_after(current: &[Json], stale: Option<(Timestamp, Timestamp)>) -> Health {
    let pods: Vec<Pod> = current
        .iter()
        .map(|pod| serde_json::from_value(pod.clone()).unwrap())
        .collect();
    let (name, image) = (
        "app".into(),
        Change {
            setting: "image".into(),
            ..Change::default()
        },
    );
    let observation = Observation {
        now: at(50),
        changed_at: at(0),
        replicas: 1,
        current: pods.iter().collect(),
        changes: vec![&image],
        containers: vec![&name],
        stale,
        patience: SignedDuration::from_mins(10),
        ..Observation::default()
    };
    observation.health()
}

fn decided(outcome: Outcome, health: &Health, now: i64) -> Conclusion {
    let record = Record {
        namespace: "prod".into(),
        name: "a".into(),
        version: None,
        spec: ExperienceSpec {
            outcome,
            ..ExperienceSpec::default()
        },
    };
    let timing = Timing {
        soak: SignedDuration::from_mins(10),
        rollback_window: SignedDuration::from_hours(24),
    };
    decide(&record, Evidence::Pods(health, timing), at(now))
}

fn result(outcome: Outcome, health: &Health, now: i64) -> Option<String> {
    decided(outcome, health, now)
        .outcome
        .map(|outcome| outcome.to_string())
}

#[test]
fn a_pod_that_a_busy_node_took_up_late_has_not_lost_its_readiness() {
    let ran_well_for = |first_report: i64| {
        let mut unready = pod(20, false, json!({}));
        unready["metadata"]["creationTimestamp"] = json!(at(0));
        unready["status"]["startTime"] = json!(at(first_report));
        match health(&[unready]) {
            Health::Troubled(trouble) => trouble.after.as_secs(),
            other => panic!("{other:?}"),
        }
    };
    assert_eq!([ran_well_for(21), ran_well_for(1)], [0, 21]);
}

#[test]
fn two_crashes_are_not_yet_a_loop_and_three_are() {
    assert_eq!(
        result(
            Outcome::default(),
            &health(&[pod(0, false, crashed(1, "Error"))]),
            50
        ),
        None
    );
    let outcome = decided(
        Outcome::default(),
        &health(&[pod(0, false, crashed(2, "Error"))]),
        50,
    )
    .outcome
    .unwrap();
    assert_eq!(outcome.to_string(), "Failed/CrashLoop");
    assert!(!format!("{outcome:?}").contains("hunter2"));
}

#[test]
fn an_eviction_a_lost_node_and_a_reboot_blame_nothing() {
    let mut evicted = pod(0, false, crashed(5, "Error"));
    evicted["status"]["phase"] = "Failed".into();
    let mut lost = pod(0, true, json!({}));
    lost["status"]["conditions"][0]["status"] = "False".into();
    assert_eq!(health(&[evicted, lost]), Health::Unproven);
    assert_eq!(
        result(
            Outcome::default(),
            &health(&[pod(0, false, crashed(5, "Unknown"))]),
            50
        ),
        None
    );
}

#[test]
fn an_injected_sidecar_that_fails_points_at_an_outage() {
    let mut sidecar = crashed(3, "Error");
    sidecar["name"] = "istio-proxy".into();
    let outcome = decided(Outcome::default(), &health(&[pod(0, false, sidecar)]), 50)
        .outcome
        .unwrap();
    assert_eq!(outcome.doubt, Some(Doubt::SidecarFailed));
}

#[test]
fn a_success_waits_for_the_whole_soak() {
    let healthy = health(&[pod(0, true, json!({}))]);
    assert_eq!(
        decided(Outcome::default(), &healthy, 600),
        Conclusion {
            outcome: None,
            recheck: Some(at(601))
        }
    );
    assert_eq!(
        result(Outcome::default(), &healthy, 601).unwrap(),
        "Succeeded"
    );
}

#[test]
fn a_success_is_revised_by_a_crash_within_the_window_alone() {
    let (success, crashing) = (
        Outcome::new(OutcomeResult::Succeeded, at(0)),
        health(&[pod(0, false, crashed(1, "OOMKilled"))]),
    );
    assert_eq!(
        result(success.clone(), &crashing, 86_000).unwrap(),
        "Failed/OutOfMemory"
    );
    assert_eq!(result(success, &crashing, 87_000), None);
}

#[test]
fn a_failure_recovers_by_outlasting_itself_unless_a_person_reported_it() {
    let failed_after = Some(crate::api::Elapsed(SignedDuration::from_hours(5)));
    let failure = |symptom| Outcome {
        symptom: Some(symptom),
        failed_after: failed_after.map(Box::new),
        ..Outcome::new(OutcomeResult::Failed, at(0))
    };
    let healthy = Health::Healthy { since: at(0) };
    assert_eq!(
        result(failure(Symptom::OutOfMemory), &healthy, 17_000),
        None
    );
    assert_eq!(
        result(failure(Symptom::OutOfMemory), &healthy, 18_000).unwrap(),
        "Succeeded"
    );
    assert_eq!(
        result(failure(Symptom::Reported), &healthy, 1_000_000),
        None
    );
}

#[test]
fn a_failure_to_start_gives_way_to_what_the_pods_show_once_they_get_further() {
    let failure = |symptom, doubt| Outcome {
        symptom: Some(symptom),
        doubt,
        ..Outcome::new(OutcomeResult::Failed, at(0))
    };
    let crashing = health(&[pod(0, false, crashed(2, "Error"))]);
    let unpulled = health(&[pod(
        0,
        false,
        json!({"state": {"waiting": {"reason": "ErrImagePull"}}}),
    )]);
    let slow = failure(Symptom::NotReady, Some(Doubt::NeverStarted));
    assert_eq!(result(slow, &unpulled, 50).unwrap(), "Failed/ImagePull");
    assert_eq!(
        result(failure(Symptom::ImagePull, None), &crashing, 50).unwrap(),
        "Failed/CrashLoop"
    );
    assert_eq!(
        result(failure(Symptom::ImagePull, None), &crashing, 87_000),
        None
    );
    assert_eq!(
        result(failure(Symptom::CrashLoop, None), &unpulled, 50),
        None
    );
}

#[test]
fn not_ready_gives_way_to_a_crash_loop_and_never_the_other_way() {
    let failure = |symptom| Outcome {
        symptom: Some(symptom),
        ..Outcome::new(OutcomeResult::Failed, at(0))
    };
    let crashing = health(&[pod(0, false, crashed(2, "Error"))]);
    let unready = health(&[pod(0, false, json!({}))]);
    assert_eq!(
        result(failure(Symptom::NotReady), &crashing, 50).unwrap(),
        "Failed/CrashLoop"
    );
    assert_eq!(result(failure(Symptom::NotReady), &unready, 700), None);
    assert_eq!(result(failure(Symptom::CrashLoop), &unready, 700), None);
}

#[test]
fn a_container_that_starts_late_has_its_full_time_to_get_ready() {
    let late = health(&[pod(
        0,
        false,
        json!({"state": {"running": {"startedAt": at(45)}}}),
    )]);
    assert_eq!(
        decided(Outcome::default(), &late, 620),
        Conclusion {
            outcome: None,
            recheck: Some(at(645))
        }
    );
    assert_eq!(
        result(Outcome::default(), &late, 645).unwrap(),
        "Failed/NotReady"
    );
}

#[test]
fn a_crash_of_a_container_that_started_with_the_edit_is_not_yet_the_edits() {
    let looping = [pod(-100, false, crashed(5, "Error"))];
    let edited_at = |second| {
        result(
            Outcome::default(),
            &health_after(&looping, Some((Timestamp::MIN, at(second)))),
            50,
        )
    };
    assert_eq!(edited_at(38), None);
    assert_eq!(edited_at(30).unwrap(), "Failed/CrashLoop");
}

fn trouble_of(pod: Json) -> Trouble {
    match health(&[pod]) {
        Health::Troubled(trouble) => trouble,
        other => panic!("{other:?}"),
    }
}

/// No CRI-O runs here, so these follow the format strings of CRI-O, crun and runc.
#[test]
fn a_cause_is_known_in_the_words_of_each_runtime() {
    use cause::Cause;
    let touches = |message: &str, setting: &str| {
        let change = Change {
            setting: setting.into(),
            ..Change::default()
        };
        Cause::in_message(message).may_come_from(&change)
    };
    for (message, setting) in [
        (
            "container create failed: executable file `serve` not found in $PATH: No such file or directory",
            "command",
        ),
        (
            "container create failed: open executable: Permission denied",
            "command",
        ),
        (
            "container create failed: chdir to `/webhook`: No such file or directory",
            "workingDir",
        ),
        (
            "container create failed: mount `/a` to `etc/b`: Not a directory",
            "volumeMounts[/etc/b].subPath",
        ),
        (
            r#"container create failed: time="2026-01-05T00:00:00Z" level=error msg="runc create failed: unable to start container process: exec: \"webhook\": executable file not found in $PATH""#,
            "command",
        ),
        (
            "container create failed: OOM: the memory limit could be too low: read from the init process",
            "resources.limits.memory",
        ),
        (
            "set memory limit 1048576 too low; should be at least 12582912 bytes",
            "resources.limits.memory",
        ),
        (
            "pods \"a\" is forbidden: unable to validate against any security context constraint",
            "securityContext.runAsUser",
        ),
    ] {
        assert!(
            touches(message, setting) && !touches(message, "tolerations"),
            "{message}"
        );
    }
    let waiting =
        json!({"reason": "CreateContainerError", "message": "set memory limit 4 too low"});
    let too_low = trouble_of(pod(0, false, json!({"state": {"waiting": waiting}})));
    assert_eq!(too_low.symptom, Symptom::OutOfMemory);
}

/// A pod with an init container `first` and a container `app`, in these states.
fn with_init_container(first: &Json, app: &Json) -> Pod {
    let status = json!({
        "initContainerStatuses": [{"name": "first", "state": first}],
        "containerStatuses": [{"name": "app", "state": app}],
    });
    let pod = json!({"metadata": {"creationTimestamp": at(0)}, "spec": {"nodeName": "a"}, "status": status});
    serde_json::from_value(pod).unwrap()
}

#[test]
fn waiting_in_an_init_container_blames_only_a_change_that_reaches_it() {
    let pod = with_init_container(
        &json!({"running": {"startedAt": at(1)}}),
        &json!({"waiting": {"reason": "PodInitializing"}}),
    );
    let names = ["first".into(), "app".into()];
    for (container, doubt) in [
        (Some("app"), Some(Doubt::InitContainerFailed)),
        (Some("first"), None),
        (None, None),
    ] {
        let change = Change {
            container: container.map(Into::into),
            ..Change::default()
        };
        let observation = Observation {
            now: at(50),
            current: vec![&pod],
            changes: vec![&change],
            containers: names.iter().collect(),
            ..Observation::default()
        };
        let Health::Troubled(trouble) = observation.health() else {
            panic!("{container:?}")
        };
        assert_eq!((trouble.symptom, trouble.doubt), (Symptom::NotReady, doubt));
    }
}

#[test]
fn a_failed_job_is_not_pinned_on_a_sidecar_that_was_stopped_with_it() {
    let exit = |reason, status: i32| json!({"terminated": {"reason": reason, "exitCode": status, "startedAt": at(1), "finishedAt": at(5)}});
    let name = "app".into();
    let observation = Observation {
        containers: vec![&name],
        ..Observation::default()
    };
    let pod = with_init_container(&exit("Error", 137), &exit("Error", 3));
    let trouble = symptoms::of_failed_job(&observation, &[&pod], at(5));
    assert_eq!(
        (trouble.detail.as_str(), trouble.doubt),
        ("Container app exited with status 3.", None)
    );

    let never_ran = with_init_container(&exit("Error", 1), &json!({"waiting": {}}));
    let trouble = symptoms::of_failed_job(&observation, &[&never_ran], at(5));
    assert_eq!(trouble.container.unwrap(), "first");
}

#[test]
fn a_container_that_has_twice_restarted_and_is_still_not_ready_is_visibly_failing() {
    for (restarts, is_evident) in [(1, false), (2, true)] {
        let exit =
            json!({"terminated": {"exitCode": 0, "startedAt": at(10), "finishedAt": at(30)}});
        let trouble = trouble_of(pod(
            0,
            false,
            json!({"restartCount": restarts, "lastState": exit}),
        ));
        assert_eq!(
            (trouble.symptom, trouble.is_evident),
            (Symptom::NotReady, is_evident)
        );
    }
}
