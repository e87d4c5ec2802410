//! A failure can hold a change only when the evidence sets that change apart from all else that happened.

use serde_json::json;

use super::model::{Cluster, Fate, Faults, SOAK};
use crate::{
    api::{Doubt, Effect, Kind, Target, Verdict::*},
    gate::message::{OverrideForm, denial},
    testing::{App, app, config_map, helm},
};

const NOTHING: &str = "nothing relevant";

fn payments() -> Target {
    Target::new(Kind::Deployment, "prod", "payments")
}

fn image(tag: &str) -> App {
    app().tag(tag)
}

fn replicas(count: u32, app: App) -> App {
    app.spec(json!({"replicas": count}))
}

fn recreated(app: App) -> App {
    app.spec(json!({"strategy": {"type": "Recreate"}}))
}

fn restarted(app: App) -> App {
    app.annotated("kubectl.kubernetes.io/restartedAt", "now")
}

fn running(app: App) -> Cluster {
    let mut cluster = Cluster::with_nodes(1);
    cluster.soak(app);
    cluster
}

fn new_pods(fate: Fate) -> Faults {
    Faults {
        of_new_pods: Some(fate),
        ..Faults::default()
    }
}

fn refusing(message: &'static str) -> Faults {
    Faults {
        refusal: Some(message),
        ..Faults::default()
    }
}

mod only_known_causes_count {
    use super::*;

    /// The verdict on `change`, after it met these faults and was undone.
    fn retry(faults: Faults, change: &App) -> crate::testing::Answer {
        let mut cluster = running(image("1"));
        cluster
            .with(faults)
            .apply(change.clone(), 30)
            .has("Succeeded Failed/ConfigError");
        cluster
            .with(Faults::default())
            .soak(image("1"))
            .ask(change.clone())
    }

    #[test]
    fn a_message_that_names_nothing_in_the_pod_blames_nothing() {
        for faults in [
            refusing(
                r#"Internal error occurred: failed calling webhook "sidecar.example": connection refused"#,
            ),
            refusing(
                r#"admission webhook "quota.example" denied the request: its service account is over quota"#,
            ),
            new_pods(Fate::NotCreated("context deadline exceeded")),
            new_pods(Fate::NotCreated(
                "failed to create subPath directory: no space left on device",
            )),
        ] {
            retry(faults, &image("2")).is(Unknown, NOTHING);
        }
    }

    #[test]
    fn a_message_that_names_the_pods_spec_blames_a_change_to_that_part_alone() {
        let refused = || {
            refusing(r#"pods "a" is forbidden: violates PodSecurity "baseline:latest": privileged"#)
        };
        retry(
            refused(),
            &image("1").container(json!({"securityContext": {"privileged": true}})),
        )
        .is(Hold, "failed before");
        retry(refused(), &image("2")).is(Unknown, NOTHING);
    }

    #[test]
    fn an_object_that_was_missing_may_exist_now() {
        let faults = refusing(
            r#"pods "a" is forbidden: error looking up service account prod/b: not found"#,
        );
        retry(faults, &image("1").pod(json!({"serviceAccountName": "b"})))
            .is(Canary, "may exist now");
    }

    #[test]
    fn a_pod_that_waits_for_room_is_not_pending_for_ever() {
        let mut cluster = running(image("1"));
        cluster
            .with(new_pods(Fate::Gated))
            .soak(image("2"))
            .has("Succeeded Failed/Unschedulable");
        cluster
            .with(Faults::default())
            .soak(image("1"))
            .ask(image("2"))
            .is(Unknown, NOTHING);
    }
}

mod a_restart_is_not_the_last_change_again {
    use super::*;

    #[test]
    fn a_restart_a_scale_up_or_a_move_takes_no_good_state_away() {
        let triggers: [fn(&mut Cluster) -> &mut Cluster; 3] = [
            |cluster| cluster.apply(restarted(image("2")), 60),
            |cluster| cluster.apply(replicas(2, image("2")), 60),
            |cluster| cluster.evict_all(&payments()).wait(60),
        ];
        for trigger in triggers {
            let mut cluster = running(image("1"));
            trigger(cluster.soak(image("2")).with(new_pods(Fate::Crashes)))
                .has("Succeeded Succeeded Failed/CrashLoop");
            assert_eq!(cluster.records()[2].title(), "no setting changed");
            cluster
                .with(Faults::default())
                .soak(image("3"))
                .soak(image("4"));
            cluster
                .ask(image("2"))
                .is(Proceed, "returns to a state that ran well");
        }
    }

    #[test]
    fn nor_does_it_hold_production() {
        let staging = |tag| image(tag).within("staging");
        let mut cluster = running(image("1"));
        cluster
            .soak(staging("1"))
            .soak(staging("2"))
            .with(new_pods(Fate::Crashes))
            .apply(restarted(staging("2")), 60);
        cluster
            .ask(image("2"))
            .is(Proceed, "ran well for this service");
    }

    #[test]
    fn an_edit_of_order_alone_that_fails_is_remembered() {
        let (good, bad) = (
            app().env("HOST", "a").env("URL", "$(HOST)"),
            app().env("URL", "$(HOST)").env("HOST", "a"),
        );
        let mut cluster = running(good.clone());
        cluster
            .with(new_pods(Fate::Crashes))
            .apply(bad.clone(), 60)
            .has("Succeeded Failed/CrashLoop");
        cluster.ask(good.clone()).is(Proceed, "no setting changes");
        cluster
            .with(Faults::default())
            .soak(good)
            .ask(bad)
            .is(Canary, "this very order and spelling");
    }
}

mod one_pod_is_not_the_workload {
    use super::*;

    fn six(tag: &str) -> App {
        replicas(6, image(tag))
    }

    #[test]
    fn a_success_is_overturned_only_by_half_of_its_pods() {
        let mut cluster = running(six("1"));
        cluster
            .soak(six("2"))
            .afflict(2, Fate::Crashes)
            .wait(120)
            .has("Succeeded Succeeded");
        cluster
            .afflict(3, Fate::Crashes)
            .wait(120)
            .has("Succeeded Failed/CrashLoop");
    }

    #[test]
    fn an_undo_to_a_state_that_passed_its_soak_is_never_held() {
        for (crashing, verdict, reason) in
            [(1, Proceed, "ran well"), (6, Canary, "had passed its soak")]
        {
            let mut cluster = running(six("1"));
            cluster
                .soak(six("2"))
                .afflict(crashing, Fate::Crashes)
                .wait(120)
                .soak(six("3"));
            cluster.ask(six("2")).is(verdict, reason);
        }
    }

    #[test]
    fn unless_the_latest_change_was_the_rollback_from_it() {
        let mut cluster = running(six("1"));
        cluster
            .soak(six("2"))
            .afflict(6, Fate::Crashes)
            .wait(120)
            .soak(six("1"));
        cluster.ask(six("2")).is(Hold, "failed before");
    }

    #[test]
    fn restarts_from_before_the_change_do_not_count() {
        let file = |size: u32| config_map("settings", json!({"app.yaml": format!("pool: {size}")}));
        let mut cluster = Cluster::with_nodes(1);
        cluster.apply(file(4), 0).soak(app().mounts("settings"));
        cluster
            .afflict(1, Fate::Crashes)
            .wait(20)
            .afflict(1, Fate::Runs)
            .wait(60)
            .apply(file(8), 10);
        cluster
            .afflict(1, Fate::Crashes)
            .wait(20)
            .has("Succeeded Pending");
        cluster
            .afflict(1, Fate::Runs)
            .wait(5)
            .afflict(1, Fate::Crashes)
            .wait(5)
            .has("Succeeded Failed/CrashLoop");
    }

    #[test]
    fn one_pod_of_a_new_change_only_warns() {
        let mut cluster = running(six("1"));
        cluster
            .apply(six("2"), 60)
            .afflict(1, Fate::Crashes)
            .wait(120)
            .soak(six("1"));
        cluster
            .ask(six("2"))
            .is(Canary, "most of its pods ran well");
    }

    fn on_sick_node(count: u32, prepare: impl Fn(&mut Cluster)) -> crate::testing::Answer {
        let version = |tag| recreated(replicas(count, image(tag)));
        let mut cluster = Cluster::with_nodes(2);
        cluster.soak(version("1"));
        prepare(&mut cluster);
        cluster
            .with(Faults {
                sick_node: Some(0),
                ..Faults::default()
            })
            .apply(version("2"), 120);
        cluster
            .with(Faults::default())
            .soak(version("1"))
            .ask(version("2"))
    }

    #[test]
    fn pods_that_fail_on_one_node_blame_nothing_when_anything_points_at_the_node() {
        on_sick_node(2, |_| {}).is(Unknown, NOTHING);
        on_sick_node(1, |cluster| cluster.set_node(0, false)).is(Unknown, NOTHING);
        on_sick_node(1, |cluster| _ = cluster.soak(app().named("search"))).is(Unknown, NOTHING);
        on_sick_node(1, |_| {}).is(Hold, "failed before");
    }

    #[test]
    fn old_pods_that_fail_too_point_at_an_outage_which_records_no_fixes() {
        let mut cluster = running(image("1"));
        cluster
            .with(Faults {
                outage: true,
                ..Faults::default()
            })
            .apply(image("2"), 120);
        cluster
            .with(Faults::default())
            .soak(image("1"))
            .ask(image("2"))
            .is(Canary, "the old pods failed too");
        assert_eq!(cluster.records()[1].spec.fixes, []);
    }

    #[test]
    fn unchanged_workloads_that_fail_together_point_at_an_outage() {
        let mut cluster = running(recreated(image("1")));
        cluster
            .soak(app().named("search"))
            .soak(app().named("cart"));
        cluster
            .with(Faults {
                outage: true,
                ..Faults::default()
            })
            .apply(recreated(image("2")), 120);
        cluster.with(Faults::default()).soak(recreated(image("1")));
        cluster
            .ask(recreated(image("2")))
            .is(Canary, "unchanged workloads failed too");
    }
}

mod an_attempt_to_mend {
    use super::*;

    #[test]
    fn is_excused_while_the_old_fault_is_in_it() {
        let mut cluster = running(image("1"));
        cluster
            .apply(image("bad"), 60)
            .apply(image("bad").env("RETRIES", 5), 60)
            .soak(image("1"));
        cluster
            .ask(image("1").env("RETRIES", 5))
            .is(Unknown, NOTHING);
        cluster.ask(image("bad")).is(Hold, "failed before");
    }

    #[test]
    fn is_judged_on_its_own_once_that_fault_is_gone_and_from_where_it_last_ran() {
        let timeout = |seconds: u32| app().env("TIMEOUT", seconds);
        let mut cluster = running(timeout(30));
        cluster
            .apply(timeout(8), 60)
            .apply(timeout(10), 60)
            .soak(timeout(30));
        assert_eq!(cluster.records()[2].title(), "env.TIMEOUT 30 -> 10");
        cluster.ask(timeout(10)).is(Hold, "failed before");
        cluster.ask(timeout(40)).is(Unknown, NOTHING);
    }

    #[test]
    fn is_not_excused_by_a_failed_pull_or_an_alert() {
        let mut pulled = running(image("1"));
        pulled
            .apply(image("typo"), 30)
            .apply(image("bad"), 60)
            .soak(image("1"))
            .ask(image("bad"))
            .is(Hold, "failed before");
        let mut alerted = running(image("1"));
        let crashing = image("2").env("MODE", "crash");
        alerted
            .soak(image("2"))
            .alert(None)
            .apply(crashing.clone(), 60)
            .soak(image("2"));
        alerted.ask(crashing).is(Hold, "failed before");
    }

    #[test]
    fn that_undoes_the_failure_and_brings_a_fault_of_its_own_is_no_failed_rollback() {
        let mut cluster = running(image("1"));
        cluster
            .apply(image("bad"), 60)
            .apply(image("1").env("MODE", "crash"), 60)
            .soak(image("1"));
        cluster.ask(image("bad")).is(Hold, "failed before");
        cluster
            .ask(image("1").env("MODE", "crash"))
            .is(Hold, "failed before");
    }

    #[test]
    fn shares_its_blame_with_what_a_failed_pull_kept_from_running() {
        let mut cluster = running(image("1"));
        cluster
            .apply(image("typo").env("MODE", "crash"), 30)
            .apply(image("2").env("MODE", "crash"), 60)
            .soak(image("1"));
        cluster
            .ask(image("2"))
            .is(Canary, "part of a change that failed");
    }

    #[test]
    fn a_change_on_top_of_one_that_has_not_passed_its_soak_is_not_blamed_alone() {
        let mut cluster = running(image("1"));
        cluster
            .apply(image("2"), 60)
            .with(new_pods(Fate::Crashes))
            .apply(image("2").env("LOG", "debug"), 60);
        cluster
            .with(Faults::default())
            .soak(image("1"))
            .ask(image("1").env("LOG", "debug"))
            .is(Canary, "part of a change");
    }
}

mod giving_up {
    use super::*;

    fn undone_after(seconds: i64) -> Cluster {
        let mut cluster = running(app());
        cluster
            .apply(app().env("MODE", "hang"), seconds)
            .soak(app());
        cluster
    }

    #[test]
    fn is_evidence_after_three_minutes() {
        undone_after(300)
            .has("Succeeded Failed/NotReady Succeeded")
            .ask(app().env("MODE", "hang"))
            .is(Hold, "failed before");
        undone_after(120).has("Succeeded RolledBack Succeeded");
    }

    #[test]
    fn is_none_if_a_pod_had_been_ready_or_if_the_change_was_not_undone() {
        let mut cluster = running(image("1"));
        cluster
            .apply(image("2"), 30)
            .afflict(1, Fate::NeverReady)
            .wait(300)
            .soak(image("1"))
            .has("Succeeded RolledBack Succeeded");
        running(app())
            .apply(app().env("MODE", "hang"), 300)
            .soak(app().env("MODE", "b"))
            .has("Succeeded Superseded Succeeded");
    }
}

mod alerts {
    use super::*;

    #[test]
    fn pods_that_crash_after_an_alert_make_it_a_crash_loop() {
        let mut cluster = running(image("1"));
        cluster
            .apply(image("2"), 60)
            .alert(None)
            .has("Succeeded Failed/Alerted");
        cluster
            .afflict(1, Fate::Crashes)
            .wait(60)
            .has("Succeeded Failed/CrashLoop");
        cluster.alert(None).has("Succeeded Failed/CrashLoop");
    }

    #[test]
    fn one_that_fires_after_its_wait_is_about_the_change_before_the_wait() {
        let story = || {
            let mut cluster = running(image("1"));
            cluster
                .apply(image("2"), 240)
                .apply(image("2").env("LOG", "debug"), 120);
            cluster
        };
        story()
            .alert(Some(300))
            .has("Succeeded Failed/Alerted Pending");
        assert_eq!(
            story().alert(None).records()[2].spec.outcome.doubt,
            Some(Doubt::AlertIsAmbiguous)
        );
        running(image("1"))
            .apply(image("2"), 240)
            .apply(image("1"), 60)
            .alert(None)
            .has("Succeeded Failed/Alerted Pending");
    }
}

mod rollbacks {
    use super::*;

    fn rolled_back_into(fate: Fate) -> Cluster {
        let mut cluster = running(recreated(image("1")));
        cluster
            .apply(recreated(image("bad")), 60)
            .with(new_pods(fate))
            .soak(recreated(image("1")));
        cluster
            .with(Faults::default())
            .wait(2 * SOAK)
            .has("Succeeded Failed/CrashLoop Succeeded");
        cluster
    }

    #[test]
    fn one_that_is_slow_and_then_succeeds_is_no_sign_of_an_outage() {
        let cluster = rolled_back_into(Fate::NeverReady);
        cluster
            .ask(recreated(image("bad")))
            .is(Hold, "failed before");
        assert_eq!(cluster.records()[1].spec.fixes[0].effect, Effect::Worked);
    }

    #[test]
    fn one_that_crashes_too_is() {
        rolled_back_into(Fate::Crashes)
            .ask(recreated(image("bad")))
            .is(Canary, "the rollback failed too");
    }

    #[test]
    fn a_step_that_is_cut_off_after_any_write_is_finished_by_the_next_leader() {
        let story = |cut, has_follower| {
            let mut cluster = running(image("1"));
            cluster.apply(image("bad"), 10);
            (cluster.writes_left, cluster.has_follower) = (cut, has_follower);
            cluster.soak(image("1"));
            let failure = &cluster.records()[1].spec;
            (
                cluster.records().len(),
                failure.outcome.to_string(),
                failure.outcome.undone_at.is_some(),
                failure.fixes.clone(),
            )
        };
        for cut in 1..6 {
            assert_eq!(
                story(Some(cut), true),
                story(None, true),
                "after {cut} writes"
            );
            assert_eq!(
                story(Some(cut), false),
                story(None, true),
                "after {cut} writes"
            );
        }
    }
}

mod releases {
    use super::*;

    fn settings(namespace: &str, mode: &str) -> serde_json::Value {
        let mut manifest = config_map("settings", json!({"MODE": mode}));
        manifest["metadata"]["namespace"] = namespace.into();
        manifest
    }

    fn failed_in_staging() -> Cluster {
        let reader = |tag| image(tag).env_from("settings");
        let mut cluster = Cluster::with_nodes(1);
        cluster
            .apply(settings("prod", "a"), 0)
            .apply(settings("staging", "a"), 0)
            .soak(reader("1"))
            .soak(reader("1").within("staging"));
        cluster
            .world
            .store(crate::testing::object(&settings("staging", "crash")));
        cluster.apply(reader("2").within("staging"), 60);
        cluster
    }

    #[test]
    fn a_denial_names_the_part_that_is_already_stored_whether_or_not_it_is_recorded_yet() {
        for is_recorded in [false, true] {
            let mut cluster = failed_in_staging();
            cluster.world.store(crate::testing::object(&helm(
                "shop",
                settings("prod", "crash"),
            )));
            if is_recorded {
                cluster.wait(5);
            }
            let held = cluster
                .ask(image("2").env_from("settings"))
                .is(Hold, "failed in staging");
            let denial = denial(&held, &[], OverrideForm::Manifest, None);
            assert!(
                denial.contains("now      image 1 -> 2, env.MODE a -> crash"),
                "{denial}"
            );
            assert!(
                denial.contains(
                    "configmap/settings already has env.MODE a -> crash, and the next pod to start"
                ),
                "{denial}"
            );
            assert!(
                denial.contains("restore  Run: helm -n prod rollback shop"),
                "{denial}"
            );
        }
    }

    #[test]
    fn outside_a_release_it_gives_the_patch_that_restores_it() {
        let mut cluster = failed_in_staging();
        let held = cluster
            .apply(settings("prod", "crash"), 5)
            .ask(image("2").env_from("settings"))
            .is(Hold, "failed in staging");
        let denial = denial(&held, &[], OverrideForm::Command, None);
        assert!(denial.contains(r#"kubectl -n prod patch configmap settings --type=merge -p '{"data":{"MODE":"a"}}'"#), "{denial}");
    }

    #[test]
    fn a_fix_in_a_config_map_that_arrived_a_moment_before_counts() {
        let mut cluster = Cluster::with_nodes(1);
        let reader = |tag| image(tag).env_from("settings");
        cluster
            .apply(settings("prod", "a"), 0)
            .soak(reader("1"))
            .apply(reader("bad"), 60)
            .soak(reader("1"));
        cluster.ask(reader("bad")).is(Hold, "failed before");
        cluster
            .world
            .store(crate::testing::object(&settings("prod", "b")));
        cluster.ask(reader("bad")).is(Canary, "may be the fix");
    }

    #[test]
    fn flaggers_target_succeeds_when_its_primary_does() {
        let owner = json!({"name": "payments-primary", "ownerReferences": [{"kind": "Canary", "name": "payments", "controller": true}]});
        let (target, primary) = (
            |tag| replicas(0, image(tag)),
            |tag| image(tag).metadata(owner.clone()),
        );
        let mut cluster = running(image("1"));
        cluster
            .soak(primary("1"))
            .soak(target("2"))
            .has("Succeeded Pending");
        cluster
            .soak(primary("2"))
            .apply(target("2"), 1)
            .has("Succeeded Succeeded");
        assert!(
            cluster
                .world
                .history
                .latest(&Target::new(Kind::Deployment, "prod", "payments-primary"))
                .unwrap()
                .ran_well()
        );
    }
}
