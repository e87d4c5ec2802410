//! Each rule, as a short history and the verdicts that follow from it.

use serde_json::json;

use crate::{
    api::{Effect, Symptom::*, Verdict::*},
    testing::{App, Story, app, config_map, helm},
};

fn timeout(ms: u32) -> App {
    app().env("GATEWAY_TIMEOUT_MS", ms)
}

fn staging(app: App) -> App {
    app.within("staging")
}

mod going_back {
    use super::*;

    #[test]
    fn a_return_to_a_good_state_proceeds_whatever_failed_elsewhere() {
        let mut story = Story::new()
            .ran([app().tag("1")])
            .ran([app().tag("2")])
            .ran([app().tag("3")]);
        story = story.broke(CrashLoop, staging(app().tag("0")), staging(app().tag("1")));
        story
            .ask([app().tag("1")])
            .is(Proceed, "returns to a state that ran well");
    }

    #[test]
    fn each_object_may_return_by_itself() {
        let (settings, reader) = (
            |size: u32| config_map("settings", json!({"POOL_SIZE": size})),
            |tag| app().tag(tag).env_from("settings").json(),
        );
        let mut story = Story::new()
            .ran([settings(4), reader("1")])
            .failed(CrashLoop, [settings(64), reader("2")]);
        story.ask([settings(4)]).is(Proceed, "returns to a state");
        story.ask([reader("1")]).is(Proceed, "returns to a state");
    }

    #[test]
    fn a_state_that_later_failed_is_no_longer_good() {
        let mut story =
            Story::new()
                .ran([app().tag("1")])
                .broke(CrashLoop, app().tag("2"), app().tag("1"));
        story.ask([app().tag("1")]).is(Hold, "failed before");
    }

    #[test]
    fn the_latest_change_may_be_undone_but_not_to_retry_a_rollback() {
        let mut story = Story::new().applied([timeout(30)]).applied([timeout(8)]);
        story
            .ask([timeout(30)])
            .is(Proceed, "undoes the latest change");
        story = story.applied([timeout(30)]);
        story
            .ask([timeout(8)])
            .is(Canary, "rolled back before, but no symptom was seen");
        story
            .later(40)
            .ask([timeout(8)])
            .is(Unknown, "nothing relevant");
    }

    #[test]
    fn while_a_workload_fails_nothing_that_it_ran_is_held() {
        let mut story = Story::new()
            .broke(CrashLoop, app().tag("1"), app().tag("2"))
            .failed(CrashLoop, [app().tag("3")]);
        story
            .ask([app().tag("2")])
            .is(Canary, "the workload is failing");
    }

    #[test]
    fn a_workload_may_take_its_image_back_alone() {
        let mut story = Story::new()
            .ran([timeout(30).tag("1")])
            .ran([timeout(40).tag("2")]);
        story = story.broke(CrashLoop, staging(app().tag("0")), staging(app().tag("1")));
        story
            .ask([timeout(40).tag("1")])
            .is(Canary, "that image ran well here");
        let mut story = Story::new().ran([timeout(30)]).ran([timeout(40).tag("2")]);
        story = story.broke(CrashLoop, staging(timeout(40)), staging(timeout(30)));
        story
            .ask([timeout(30).tag("2")])
            .is(Hold, "failed in staging");
        story
            .failed(CrashLoop, [timeout(40).tag("3")])
            .ask([timeout(30).tag("2")])
            .is(Canary, "the workload is failing");
    }

    #[test]
    fn an_undo_excuses_nothing_that_comes_with_it_and_is_not_held_for_it() {
        let with = |cache, queue, log| {
            app()
                .env("CACHE", cache)
                .env("QUEUE", queue)
                .env("LOG", log)
        };
        let mut story = Story::new()
            .broke(CrashLoop, with("a", "a", "x"), with("b", "b", "x"))
            .ran([with("a", "a", "y")]);
        story
            .ask([with("b", "a", "x")])
            .is(Canary, "part of a change that failed");
        let mut story = Story::new().applied([timeout(30)]).applied([timeout(40)]);
        story = story.broke(CrashLoop, staging(timeout(40)), staging(timeout(30)));
        story
            .ask([timeout(30).tag("3")])
            .is(Canary, "that part undoes the latest change");
    }

    #[test]
    fn a_change_of_nothing_scores_nothing() {
        let answer = Story::new()
            .ran([timeout(30)])
            .failed(CrashLoop, [timeout(8)])
            .ask([timeout(8)]);
        assert_eq!(answer.is(Proceed, "no setting changes").score, 0);
    }
}

mod repeats {
    use super::*;

    #[test]
    fn the_failed_amount_and_any_beyond_it_are_held() {
        let mut story = Story::new().broke(CrashLoop, timeout(30), timeout(8));
        story.ask([timeout(8)]).is(Hold, "failed before");
        story
            .ask([timeout(5).tag("9").env("LOG_LEVEL", "debug")])
            .is(Hold, "failed before");
        story.ask([timeout(45)]).is(Unknown, "nothing relevant");
    }

    #[test]
    fn only_a_real_environment_holds_and_only_production_is_held() {
        let broke_in = |namespace| {
            Story::new()
                .ran([timeout(30), timeout(30).within("other")])
                .broke(
                    CrashLoop,
                    timeout(30).within(namespace),
                    timeout(8).within(namespace),
                )
        };
        broke_in("staging")
            .ask([timeout(8)])
            .is(Hold, "failed in staging");
        broke_in("staging")
            .ask([timeout(8).within("other")])
            .is(Canary, "this is not production");
        broke_in("preview")
            .ask([timeout(8)])
            .is(Canary, "that was a preview");
        broke_in("unlabelled")
            .ask([timeout(8)])
            .is(Canary, "has no environment");
    }

    #[test]
    fn a_service_is_known_by_its_label_or_by_its_image_and_name() {
        let label =
            |app: App, service| app.metadata(json!({"labels": {"precedent.dev/service": service}}));
        let mirrored = |ms| {
            staging(timeout(ms)).container(json!({"image": "mirror.example:5000/payments:2.5.0"}))
        };
        Story::new()
            .ran([timeout(30)])
            .broke(CrashLoop, mirrored(30), mirrored(8))
            .ask([timeout(8)])
            .is(Hold, "failed in staging");
        let renamed = |ms| label(staging(timeout(ms)).named("pay"), "billing");
        let mut story = Story::new()
            .ran([timeout(30)])
            .broke(CrashLoop, renamed(30), renamed(8));
        story
            .ask([label(timeout(8), "billing")])
            .is(Hold, "failed in staging");
        story
            .ask([label(timeout(8), "shop")])
            .is(Canary, "another service");
    }

    #[test]
    fn a_sidecars_failure_is_not_the_applications() {
        let pod = |ours: &str, theirs: &str| {
            let container = |name: &str, memory| json!({"name": name, "image": format!("{name}:1"), "resources": {"limits": {"memory": memory}}});
            app().pod(json!({"containers": [container("app", ours), container("proxy", theirs)]}))
        };
        let mut story = Story::new().broke(OutOfMemory, pod("1Gi", "1Gi"), pod("1Gi", "64Mi"));
        story.ask([pod("1Gi", "32Mi")]).is(Hold, "failed before");
        story
            .ask([pod("64Mi", "1Gi")])
            .is(Unknown, "nothing relevant");
    }

    #[test]
    fn removing_a_container_does_not_repeat_the_removal_of_its_variable() {
        let with_proxy = |env: serde_json::Value| {
            let mut manifest = app().json();
            let proxy = json!({"name": "proxy", "image": "proxy:1", "env": env});
            manifest["spec"]["template"]["spec"]["containers"]
                .as_array_mut()
                .unwrap()
                .push(proxy);
            manifest
        };
        let (good, bad) = (
            with_proxy(json!([{"name": "UPSTREAM", "value": "a"}])),
            with_proxy(json!([])),
        );
        let mut story = Story::new().broke(CrashLoop, good.clone(), bad.clone());
        story.ask([bad]).is(Hold, "failed before");
        story.ask([app()]).is(Unknown, "nothing relevant");
        Story::new()
            .broke(CrashLoop, good, app().json())
            .ask([app()])
            .is(Hold, "failed before");
    }

    #[test]
    fn a_file_is_not_blamed_for_its_namesake_in_another_config_map() {
        let pool = |name, size: u32| config_map(name, json!({"app.yaml": format!("pool: {size}")}));
        let volumes = ["a", "b"].map(|name| json!({"name": name, "configMap": {"name": name}}));
        let mut story = Story::new().ran([
            pool("b", 4),
            app().pod(json!({"volumes": volumes[1..]})).json(),
        ]);
        story = story.failed(CrashLoop, [pool("b", 64)]).ran([pool("b", 4)]);
        story = story.ran([pool("a", 4), app().pod(json!({"volumes": volumes})).json()]);
        story.ask([pool("a", 64)]).is(Unknown, "nothing relevant");
    }

    #[test]
    fn a_record_that_a_person_wrote_holds_here_and_can_be_dismissed() {
        let change =
            json!({"changes": [{"setting": "env.GATEWAY_TIMEOUT_MS", "from": 30, "to": 8}]});
        Story::new()
            .ran([timeout(30)])
            .told("prod", &change)
            .ask([timeout(8)])
            .is(Hold, "failed before");
        Story::new()
            .ran([timeout(30)])
            .told("staging", &change)
            .ask([timeout(8)])
            .is(Canary, "did not see it fail");
        let dismissed =
            json!({"changes": change["changes"], "dismissed": "The database was down."});
        Story::new()
            .ran([timeout(30)])
            .told("prod", &dismissed)
            .ask([timeout(8)])
            .is(Unknown, "nothing relevant");
    }

    #[test]
    fn a_secret_matches_nothing_and_moving_it_again_warns() {
        let password = |value| app().env("DB_PASSWORD", value);
        let mut story = Story::new().broke(CrashLoop, password("a"), password("b"));
        story
            .ask([password("b")])
            .is(Canary, "this secret value failed before");
        story
            .ran([password("c")])
            .ask([password("d")])
            .is(Unknown, "nothing relevant");
    }

    #[test]
    fn a_secret_keeps_its_share_of_the_blame() {
        let with = |ms, password| timeout(ms).env("DB_PASSWORD", password);
        Story::new()
            .broke(CrashLoop, with(30, "a"), with(8, "b"))
            .ask([with(8, "a")])
            .is(Canary, "part of a change");
    }

    #[test]
    fn a_token_survives_a_hotfix_admits_nothing_else_and_lapses_on_failure() {
        let mut story = Story::new().broke(CrashLoop, timeout(30), timeout(8));
        let token = story.ask([timeout(8)]).is(Hold, "failed").token;
        story = story.ran([timeout(30).tag("hotfix1")]);
        assert_eq!(
            story
                .ask([timeout(8).tag("hotfix1")])
                .is(Hold, "failed")
                .token,
            token
        );
        assert_ne!(
            story
                .ask([timeout(7).tag("hotfix1")])
                .is(Hold, "failed")
                .token,
            token
        );
        story = story.broke(
            CrashLoop,
            timeout(30).tag("hotfix1"),
            timeout(8).tag("hotfix1"),
        );
        assert_ne!(
            story
                .ask([timeout(8).tag("hotfix1")])
                .is(Hold, "failed")
                .token,
            token
        );
    }
}

mod blame {
    use super::*;

    fn modes(cache: &str, queue: &str) -> App {
        app().env("CACHE", cache).env("QUEUE", queue)
    }

    #[test]
    fn running_out_of_memory_points_at_memory_that_moved_the_wrong_way() {
        let heap = |size: &str, level| {
            app()
                .env("JAVA_OPTS", format!("-Xmx{size}"))
                .env("LOG_LEVEL", level)
        };
        let mut story = Story::new().broke(OutOfMemory, heap("1g", "info"), heap("2g", "warn"));
        story.ask([heap("4096m", "info")]).is(Hold, "failed before");
        story
            .ask([heap("1g", "warn")])
            .is(Unknown, "nothing relevant");
    }

    #[test]
    fn a_part_that_later_ran_well_is_acquitted() {
        let mut story =
            Story::new().broke(CrashLoop, modes("memory", "redis"), modes("disk", "kafka"));
        story
            .ask([modes("memory", "kafka")])
            .is(Canary, "part of a change that failed");
        story
            .ran([modes("disk", "redis")])
            .ran([modes("memory", "redis")])
            .ask([modes("memory", "kafka")])
            .is(Hold, "failed before");
    }

    #[test]
    fn attempts_to_mend_become_fixes_and_are_not_blamed() {
        let retries = |ms, count| timeout(ms).env("MAX_RETRIES", count);
        let mut story = Story::new()
            .ran([retries(30, 3)])
            .failed(CrashLoop, [retries(8, 3)])
            .failed(CrashLoop, [retries(8, 5)])
            .ran([retries(30, 5)]);
        let answer = story.ask([retries(8, 5)]).is(Hold, "failed before");
        let fixes: Vec<_> = answer.records()[0]
            .spec
            .fixes
            .iter()
            .map(|fix| (fix.action.to_string(), fix.effect.clone()))
            .collect();
        assert_eq!(
            fixes,
            [
                ("env.MAX_RETRIES 3 -> 5".into(), Effect::Failed),
                ("restoring 30".into(), Effect::Worked)
            ]
        );
        story.ask([retries(30, 9)]).is(Unknown, "nothing relevant");
    }

    #[test]
    fn an_edit_that_no_pod_had_run_shares_the_blame_of_a_later_rollout() {
        let (settings, reader) = (
            |size: u32| config_map("settings", json!({"POOL_SIZE": size})),
            |tag| app().tag(tag).env_from("settings").json(),
        );
        let story = Story::new()
            .ran([settings(4), reader("1")])
            .pending([settings(64)])
            .later(5)
            .failed(CrashLoop, [reader("2")]);
        story
            .ran([settings(4)])
            .ask([settings(64)])
            .is(Hold, "failed before");
    }

    #[test]
    fn a_full_cluster_blames_only_what_asked_more_of_it() {
        let mut story = Story::new().broke(
            Unschedulable,
            app().memory("1Gi"),
            app().memory("64Gi").tag("3"),
        );
        story
            .ask([app().memory("64Gi")])
            .is(Canary, "may have room now");
        story
            .ask([app().memory("1Gi").tag("3")])
            .is(Unknown, "nothing relevant");
    }
}

mod clearing {
    use super::*;

    fn database(version: u32, driver: &str) -> App {
        app()
            .env("POSTGRES_VERSION", version)
            .env("DRIVER_VERSION", driver)
    }

    #[test]
    fn a_repeat_elsewhere_is_held_until_it_brings_the_fix() {
        let story = Story::new()
            .ran([database(14, "a"), staging(database(14, "a"))])
            .failed(CrashLoop, [staging(database(16, "a"))]);
        let mut story = story.ran([staging(database(16, "b"))]);
        story.ask([database(16, "a")]).is(Hold, "failed in staging");
        story
            .ask([database(16, "b")])
            .is(Proceed, "the fix that worked");
        story.ask([database(16, "c")]).is(Canary, "another one");
        story
            .ask([staging(database(16, "a"))])
            .is(Canary, "removes the fix");
    }

    #[test]
    fn a_success_with_nothing_else_changed_clears_everywhere() {
        let story = Story::new().ran([timeout(30)]).broke(
            CrashLoop,
            staging(timeout(30)),
            staging(timeout(8)),
        );
        story
            .ran([staging(timeout(8))])
            .ask([timeout(8)])
            .is(Proceed, "have run well since");
    }

    #[test]
    fn a_success_here_clears_a_failure_elsewhere_but_not_the_reverse() {
        let story = || {
            Story::new()
                .ran([timeout(30)])
                .broke(CrashLoop, staging(timeout(30)), staging(timeout(8)))
                .ran([timeout(8)])
        };
        story()
            .ran([timeout(40).tag("3")])
            .ask([timeout(8).tag("4")])
            .is(Proceed, "run well here since");
        story().ask([staging(timeout(8))]).is(Hold, "failed before");
    }

    #[test]
    fn what_is_cleared_stays_cleared_through_later_changes_and_pruning() {
        let story = Story::new().ran([timeout(30)]).broke(
            CrashLoop,
            staging(timeout(30)),
            staging(timeout(8)),
        );
        let mut story = (0..120).fold(story.ran([timeout(8)]), |story, step| {
            story.ran([timeout(31 + step)])
        });
        story.ask([timeout(8)]).is(Proceed, "run well here since");
        let (now, retention) = (
            story.now,
            crate::history::Retention {
                per_workload: 1,
                per_cluster: 1,
            },
        );
        for record in story.history().surplus(retention, now, |_| true).records {
            story.history().remove(&record.namespace, &record.name);
        }
        story.ask([timeout(8)]).is(Proceed, "run well here since");
    }

    #[test]
    fn production_that_already_runs_beyond_the_failed_value_is_not_held() {
        let mut story = Story::new().ran([timeout(2)]).broke(
            CrashLoop,
            staging(timeout(30)),
            staging(timeout(8)),
        );
        story.ask([timeout(1)]).is(Canary, "already runs well");
    }

    #[test]
    fn healthy_pods_do_not_clear_what_a_person_reported() {
        Story::new()
            .broke(Reported, timeout(30), timeout(8))
            .ran([timeout(8)])
            .ran([timeout(20)])
            .ask([timeout(8)])
            .is(Hold, "failed before");
    }
}

mod weak_evidence {
    use super::*;

    #[test]
    fn each_kind_only_warns_and_says_why() {
        let flag = || app().container(json!({"args": ["--qps=50"]}));
        let many = |value| (0..70).fold(app(), |app, n| app.env(&format!("V{n}"), value));
        let broke = |symptom, good, bad| Story::new().broke(symptom, good, bad);
        for (mut story, proposal, why) in [
            (
                broke(ImagePull, app(), app().tag("3")),
                app().tag("3"),
                "may have been pushed",
            ),
            (
                broke(CrashLoop, app(), app().tag("latest")),
                app().tag("latest"),
                "may name other code",
            ),
            (
                broke(CrashLoop, timeout(30), timeout(8)).later(400),
                timeout(8),
                "over a year ago",
            ),
            (
                broke(CrashLoop, many("a"), many("b")),
                many("b"),
                "only part of that change",
            ),
            (
                broke(CrashLoop, app(), app().tag("3")),
                timeout(1).tag("3"),
                "may be the fix",
            ),
            (
                broke(CrashLoop, app(), flag()),
                flag().tag("3"),
                "a newer image may understand",
            ),
            (
                broke(
                    OutOfMemory,
                    timeout(30).memory("1Gi"),
                    timeout(90).memory("1Gi"),
                ),
                timeout(90).memory("2Gi"),
                "less memory then",
            ),
            (
                broke(
                    OutOfMemory,
                    staging(app().memory("2Gi")),
                    staging(app().memory("1Gi")),
                )
                .ran([app().memory("2Gi")]),
                app().memory("1Gi"),
                "the load there",
            ),
            (
                Story::new()
                    .failed(CrashLoop, [timeout(8)])
                    .ran([timeout(30)]),
                timeout(8),
                "had never run",
            ),
            (
                Story::new()
                    .ran([timeout(30)])
                    .failed(CrashLoop, [timeout(8)])
                    .failed(CrashLoop, [timeout(30)])
                    .ran([timeout(40)]),
                timeout(8),
                "the rollback failed too",
            ),
            (
                Story::new()
                    .ran([timeout(30), staging(timeout(30))])
                    .failed(Alerted, [staging(timeout(8))]),
                timeout(8),
                "nobody rolled it back",
            ),
        ] {
            story.ask([proposal]).is(Canary, why);
        }
    }

    #[test]
    fn a_removal_is_not_held_when_the_value_may_come_from_elsewhere() {
        let mut story = Story::new().broke(CrashLoop, timeout(30), app());
        story.ask([app()]).is(Hold, "failed before");
        story
            .ask([app().env_from("unseen")])
            .is(Canary, "a ConfigMap that has yet to arrive");
        story
            .ask([app().container(json!({"envFrom": [{"secretRef": {"name": "keys"}}]}))])
            .is(Canary, "from a Secret");

        let probed = |delay: u32| {
            app().container(
                json!({"livenessProbe": {"tcpSocket": {"port": 80}, "initialDelaySeconds": delay}}),
            )
        };
        let mut story = Story::new().broke(CrashLoop, probed(60), probed(0));
        story.ask([probed(0)]).is(Hold, "failed before");
        story.ask([app()]).is(Canary, "the whole probe is gone");
    }

    #[test]
    fn a_secret_that_could_not_be_read_may_exist_now() {
        let reader = app().container(json!({"envFrom": [{"secretRef": {"name": "keys"}}]}));
        Story::new()
            .broke(ConfigError, app(), reader.clone())
            .ask([reader])
            .is(Canary, "the Secret may exist by now");
    }

    #[test]
    fn a_nameless_item_is_held_only_while_its_list_keeps_its_shape() {
        let rules = |text: &str| config_map("rules", json!({"rules.yaml": text}));
        let good = rules("[{for: a, limit: 10}, {for: b, limit: 500}]");
        let bad = rules("[{for: a, limit: 200}, {for: b, limit: 500}]");
        let mut story = Story::new().ran([good.clone(), app().mounts("rules").json()]);
        story = story.failed(CrashLoop, [bad.clone()]).ran([good]);
        story.ask([bad]).is(Hold, "failed before");
        story
            .ask([rules("[{for: b, limit: 500}, {for: a, limit: 10}]")])
            .is(Canary, "another item of the list");
    }

    #[test]
    fn an_alert_that_was_rolled_back_holds() {
        Story::new()
            .broke(Alerted, timeout(30), timeout(8))
            .ask([timeout(8)])
            .is(Hold, "failed before");
    }

    #[test]
    fn a_config_map_is_not_held_while_its_workload_may_follow() {
        let (mode, reader) = (
            |mode: &str| helm("shop", config_map("settings", json!({"MODE": mode}))),
            || app().env_from("settings").json(),
        );
        let mut story = Story::new()
            .ran([reader()])
            .broke(CrashLoop, mode("a"), mode("b"));
        story
            .ask([mode("b")])
            .is(Canary, "may be about to bring an image");
        story.ask([mode("b"), reader()]).is(Hold, "failed before");
    }
}

mod the_fix {
    use super::*;

    fn file(name: &str, text: &str) -> serde_json::Value {
        config_map("settings", json!({name: text}))
    }

    fn broke_file(name: &str, good: &str, bad: &str) -> Story {
        Story::new().ran([app().mounts("settings")]).broke(
            CrashLoop,
            file(name, good),
            file(name, bad),
        )
    }

    #[test]
    fn may_be_another_spelling_order_or_place() {
        let with = |fields| app().container(fields);
        let init = |names: [&str; 2]| {
            app()
                .pod(json!({"initContainers": names.map(|it| json!({"name": it, "image": "a:1"}))}))
        };
        for (bad, fixed) in [
            (
                app().env("GOMEMLIMIT", "600Mi"),
                app().env("GOMEMLIMIT", "600MiB"),
            ),
            (app().env("URL", "a\n"), app().env("URL", "a")),
            (
                app().env("URL", "$(HOST)").env("HOST", "a"),
                app().env("HOST", "a").env("URL", "$(HOST)"),
            ),
            (
                with(json!({"command": ["--debug"]})),
                with(json!({"args": ["--debug"]})),
            ),
            (
                with(json!({"args": ["--tls", "false"]})),
                with(json!({"args": ["--tls=false"]})),
            ),
            (
                with(json!({"args": ["--qps=5", "serve"]})),
                with(json!({"args": ["serve", "--qps=5"]})),
            ),
            (
                with(json!({"args": ["serve all"]})),
                with(json!({"args": ["serve", "all"]})),
            ),
            (init(["migrate", "wait"]), init(["wait", "migrate"])),
        ] {
            let mut story = Story::new().broke(CrashLoop, app(), bad.clone());
            story.ask([bad]).is(Hold, "failed before");
            story
                .ask([fixed])
                .is(Canary, "another spelling, order or place");
        }
        for (name, good, bad, fixed) in [
            ("a.properties", "a=1\n", "a=1\nb=x \n", "a=1\nb=x\n"),
            ("a.yaml", "a: 1", "a: 1\nb: 2", "a: 1\nb: '2'"),
            ("a.yaml", "a: 1", "a: 1\nb: no", "a: 1\nb: 'no'"),
            (
                "a.yaml",
                "[{name: a}]",
                "[{name: b}, {name: a}]",
                "[{name: a}, {name: b}]",
            ),
            ("a.yaml", "use: [a]", "use: [b, a]", "use: [a, b]"),
            ("a.yaml", "a: 1", "a: 1\nuse: b", "a: 1\nuse: [b]"),
            ("a.yaml", "a: 1", "a: 1\nat: 12:30", "a: 1\nat: '12:30'"),
            (
                "a.json",
                r#"{"a": "x"}"#,
                "\u{feff}{\"a\": \"y\"}",
                r#"{"a": "y"}"#,
            ),
            ("a.env", "A=1\n", "A=1\nB=x y\n", "A=1\nB=\"x y\"\n"),
            ("a.env", "A=1\n", "A=1\nB = x\n", "A=1\nB=x\n"),
            ("a.env", "A=1\n", "A=1\r\nB=x\r\n", "A=1\nB=x\n"),
            (
                "crontab",
                "@daily a\n@daily b\n",
                "@daily a\n@daily b\n@daily c",
                "@daily a\n@daily b\n@daily c\n",
            ),
            (
                "nginx.conf",
                "http {\n}\n",
                "http {\n}\ngzip on;\n",
                "http {\ngzip on;\n}\n",
            ),
        ] {
            let mut story = broke_file(name, good, bad);
            story.ask([file(name, bad)]).is(Hold, "failed before");
            story
                .ask([file(name, fixed)])
                .is(Canary, "another spelling, order or place");
        }
    }

    #[test]
    fn may_mend_the_spelling_and_go_further() {
        let mut story = broke_file("a.yaml", "pool: 10", "pool: '20'");
        story
            .ask([file("a.yaml", "pool: 30")])
            .is(Canary, "another spelling");
        story
            .ask([file("a.yaml", "pool: '30'")])
            .is(Hold, "failed before");
        let workers = |count| app().env("WORKERS", count);
        Story::new()
            .broke(CrashLoop, workers("2"), workers("2.5"))
            .ask([workers("3")])
            .is(Canary, "another spelling");
    }

    #[test]
    fn is_not_an_order_that_means_nothing_nor_a_quantitys_unit() {
        let mut story = Story::new().broke(
            CrashLoop,
            app().env("A", "x"),
            app().env("A", "x").env("B", "y"),
        );
        story
            .ask([app().env("B", "y").env("A", "x")])
            .is(Hold, "failed before");
        broke_file("a.yaml", "a: x", "a: x\nb: z")
            .ask([file("a.yaml", "# Again.\n{b: z, a: x}")])
            .is(Hold, "failed before");
        Story::new()
            .broke(OutOfMemory, app(), app().memory("256Mi"))
            .ask([app().memory("0.25Gi")])
            .is(Hold, "failed before");
    }

    #[test]
    fn that_only_respells_does_not_clear_the_spelling_that_failed() {
        let limit = |value| app().env("GOMEMLIMIT", value);
        let mut story = Story::new()
            .ran([app()])
            .failed(CrashLoop, [limit("600Mi")])
            .ran([limit("600MiB")]);
        story
            .ask([limit("600Mi")])
            .is(Canary, "a state that failed");
        story
            .ran([app()])
            .ask([limit("600Mi")])
            .is(Hold, "failed before");
    }

    #[test]
    fn may_come_beside_the_failed_setting_unless_that_is_an_amount() {
        let tls = || app().env("TLS", "on");
        Story::new()
            .broke(CrashLoop, app(), tls())
            .ask([tls().env("CERT", "/a")])
            .is(Canary, "may be the fix");
        Story::new()
            .broke(Reported, app(), tls())
            .ask([tls().env("CERT", "/a")])
            .is(Hold, "failed before");
    }

    #[test]
    fn a_value_added_to_a_list_or_a_flag_is_known_beside_others() {
        let mut story =
            broke_file("a.yaml", "use: [a]", "use: [a, old]").ran([file("a.yaml", "use: [a, b]")]);
        story
            .ask([file("a.yaml", "use: [a, b, old]")])
            .is(Hold, "failed before");
        story
            .ask([file("a.yaml", "use: [a, b, c]")])
            .is(Unknown, "nothing relevant");
        let flags = |values: &[&str]| {
            app().container(
                json!({"args": values.iter().map(|it| format!("--use={it}")).collect::<Vec<_>>()}),
            )
        };
        let mut story = Story::new()
            .broke(CrashLoop, app(), flags(&["old"]))
            .ran([flags(&["a"])]);
        story.ask([flags(&["a", "old"])]).is(Hold, "failed before");
        let mut story = Story::new()
            .broke(CrashLoop, flags(&["a", "b"]), flags(&["a"]))
            .ran([flags(&["a", "b", "c"])]);
        story.ask([flags(&["a", "c"])]).is(Hold, "failed before");
        story.ask([flags(&["a", "b"])]).is(Proceed, "ran well");
    }

    #[test]
    fn punctuation_is_no_evidence_and_no_edit_is_invisible() {
        let good = "a {\n  x 1\n}\n";
        let mut story = broke_file("Corefile", good, &format!("{good}b {{\n  y\n}}\n"));
        story
            .ask([file("Corefile", &format!("{good}c {{\n  z\n}}\n"))])
            .is(Unknown, "nothing relevant");
        broke_file("Corefile", good, "a {\n  x 1\n")
            .ask([file("Corefile", "a {\n  x 1\n")])
            .is(Canary, "punctuation alone");
        let unclosed = format!("{good}b {{\n  c {{\n    y\n  }}\n");
        let mut story = broke_file("Corefile", good, &unclosed);
        story
            .ask([file("Corefile", &unclosed)])
            .is(Hold, "failed before");
        story
            .ask([file("Corefile", &format!("{unclosed}}}\n"))])
            .is(Canary, "part of a change that failed");
    }

    #[test]
    fn a_state_that_failed_is_never_said_to_have_run_well() {
        let story = Story::new()
            .ran([timeout(30)])
            .failed(CrashLoop, [timeout(8)])
            .failed(CrashLoop, [timeout(8).tag("3")]);
        let mut story = story.ran([timeout(8).tag("4")]);
        story.ask([timeout(8).tag("3")]).is(Canary, "failed");
    }
}

mod resemblance {
    use super::*;

    #[test]
    fn an_amount_warns_only_until_the_nearest_good_one() {
        let mut story = Story::new()
            .broke(CrashLoop, timeout(30), timeout(8))
            .ran([timeout(15)])
            .ran([timeout(40)]);
        story
            .ask([timeout(12)])
            .is(Canary, "close to a value that failed");
        story.ask([timeout(20)]).is(Unknown, "nothing relevant");
    }

    #[test]
    fn another_service_warns_by_image_or_distinctive_setting_alone() {
        let search = |app: App| app.named("search");
        let shared = |app: App| app.container(json!({"image": "nginx:1.27"}));
        let story = |good, bad| {
            Story::new()
                .ran([search(timeout(30).env("LOG_LEVEL", "info"))])
                .broke(CrashLoop, good, bad)
        };
        story(timeout(30), timeout(8))
            .ask([search(timeout(8).env("LOG_LEVEL", "info"))])
            .is(Canary, "same setting");
        story(app(), shared(app()))
            .ask([shared(search(timeout(30).env("LOG_LEVEL", "info")))])
            .is(Canary, "same image");
        let level = |level| timeout(30).env("LOG_LEVEL", level);
        story(level("info"), level("trace"))
            .ask([search(level("trace"))])
            .is(Unknown, "nothing relevant");
    }

    #[test]
    fn another_tag_of_a_failed_image_is_none() {
        Story::new()
            .broke(CrashLoop, app(), app().tag("2.6.0"))
            .ask([app().tag("2.6.1")])
            .is(Unknown, "nothing relevant");
    }

    #[test]
    fn prose_warns_and_never_holds() {
        let incident = json!({"outcome": {"result": "Failed", "detail": "Lowering the gateway timeouts debited customers twice."}});
        let mut story = Story::new().ran([timeout(30)]).told("prod", &incident);
        story
            .ask([timeout(8)])
            .is(Canary, "reads like a change that went wrong");
        story
            .ask([timeout(30).env("CACHE_SIZE", 1)])
            .is(Unknown, "nothing relevant");
        let described = timeout(30).tag("3").metadata(
            json!({"annotations": {"kubernetes.io/change-cause": "Debit customers in one call"}}),
        );
        story.ask([described]).is(Canary, "reads like");
    }
}

mod consumers {
    use super::*;

    fn keys(keys: &[&str]) -> serde_json::Value {
        helm(
            "courses",
            config_map("settings", keys.iter().map(|key| (*key, "on")).collect()),
        )
    }

    #[test]
    fn a_key_that_another_release_needs_is_held_and_one_of_its_own_warns() {
        let story = |release| {
            Story::new().ran([
                keys(&["A", "B"]),
                helm(release, app().key_ref("A", "settings").json()),
            ])
        };
        story("learning")
            .ask([keys(&["B"])])
            .is(Hold, "potentially breaking: deploy/payments needs key A");
        story("courses")
            .ask([keys(&["B"])])
            .is(Canary, "potentially breaking");
        story("learning")
            .ask([keys(&["A"])])
            .is(Proceed, "no setting changes");
        story("learning")
            .ask([keys(&["B"]), app().json()])
            .is(Unknown, "nothing relevant");
    }

    #[test]
    fn a_declared_setting_covers_all_below_it_but_never_holds_a_way_back() {
        let schema = |text: &str| config_map("api", json!({"api.yaml": text}));
        let spec = json!({"consumer": "E-Learning App", "targetRef": {"kind": "ConfigMap", "name": "api"}, "setting": "config.api.yaml:Course"});
        let declaration = json!({"kind": "ConsumerDependency", "metadata": {"name": "a", "namespace": "prod"}, "spec": spec});
        let mut story = Story::new()
            .ran([schema("Course: {id: 1}\nUser: 1")])
            .ran([schema("Course: {id: 1, text: 1}\nUser: 1"), declaration]);
        story
            .ask([schema("Course: {text: 1}\nUser: 1")])
            .is(Hold, "E-Learning App needs config.api.yaml:Course.id");
        story
            .ask([schema("Course: {id: 1}\nUser: 1")])
            .is(Canary, "E-Learning App");
        story
            .ask([schema("Course: {id: 2, text: 1}")])
            .is(Unknown, "nothing relevant");
        story = story.ran([schema("Course: {levels: [a, b]}")]);
        story
            .ask([schema("Course: {levels: [a]}")])
            .is(Canary, "E-Learning App needs config.api.yaml:Course.levels");
        story
            .ask([schema("Course: {levels: [a, b, c]}")])
            .is(Unknown, "nothing relevant");
    }

    #[test]
    fn an_unchanged_workload_beside_an_edited_config_map_loses_nothing() {
        let spec =
            json!({"consumer": "Billing", "targetRef": {"kind": "Deployment", "name": "payments"}});
        let declaration = json!({"kind": "ConsumerDependency", "metadata": {"name": "a", "namespace": "prod"}, "spec": spec});
        let (size, reader) = (
            |size: u32| config_map("settings", json!({"SIZE": size})),
            app().env_from("settings").json(),
        );
        Story::new()
            .ran([size(1), reader.clone(), declaration])
            .ask([size(2), reader])
            .is(Unknown, "nothing relevant");
    }

    #[test]
    fn a_service_needs_its_port_and_its_labels() {
        let service = |port: &str| json!({"kind": "Service", "metadata": {"name": "web", "namespace": "prod"}, "spec": {"selector": {"app": "payments"}, "ports": [{"port": 80, "targetPort": port}]}});
        let serving = |port: &str| {
            app()
                .container(json!({"ports": [{"name": port, "containerPort": 8080}]}))
                .json()
        };
        let mut story = Story::new().ran([service("http"), serving("http")]);
        story
            .ask([serving("web")])
            .is(Canary, "service/web needs port http");
        story
            .ask([serving("web"), service("web")])
            .is(Unknown, "nothing relevant");
        let mut relabelled = serving("http");
        relabelled["spec"]["template"]["metadata"]["labels"]["app"] = "pay".into();
        story
            .ask([relabelled])
            .is(Canary, "needs label app=payments");
    }
}

#[test]
fn the_score_ranks_a_workload_whose_changes_are_often_undone_above_a_steady_one() {
    let mut story = Story::new();
    for round in 0..6 {
        let (flaky, steady) = (
            |tag: u32| app().tag(&tag.to_string()),
            app().named("search").env("ROUND", round),
        );
        story = story
            .applied([flaky(0), steady])
            .applied([flaky(round + 1)])
            .later(1);
    }
    let flaky = story
        .ask([app().tag("new1")])
        .is(Unknown, "nothing relevant");
    assert!(
        flaky.score
            > story
                .ask([app().named("search").env("ROUND", 9)])
                .is(Unknown, "nothing relevant")
                .score
    );
    assert!(flaky.judgements[0].odds[0].contains("failed or were undone"));
}

mod lessons {
    use super::*;

    fn taught(lesson: &str) -> Story {
        let healthy = json!({"outcome": {"result": "Succeeded"}, "lesson": lesson});
        Story::new()
            .ran([app().env("DB_POOL", 20)])
            .told("prod", &healthy)
    }

    #[test]
    fn a_lesson_is_shown_with_the_setting_that_it_names_and_no_other() {
        let mut story = taught("Never set DB_POOL above 50.");
        let warned = story
            .ask([app().env("DB_POOL", 80)])
            .is(Canary, "a lesson names env.DB_POOL");
        assert!(
            crate::gate::message::warnings(&warned, "")
                .concat()
                .contains("lesson: Never set DB_POOL above 50.")
        );
        story
            .ask([app().env("DB_POOL", 20).env("DB_POOL_WAIT", 3)])
            .is(Unknown, "nothing relevant");
        taught("Mind the image.")
            .ask([app().env("DB_POOL", 20).tag("2")])
            .is(Unknown, "nothing relevant");
    }

    #[test]
    fn a_failure_outlives_its_namespace_within_its_tenant() {
        let mut story = Story::new().ran([timeout(30)]).broke(
            CrashLoop,
            staging(timeout(30)),
            staging(timeout(8)),
        );
        let history = story.history();
        let records: Vec<_> = history.records().cloned().collect();
        let scopes = history
            .scopes()
            .clone()
            .in_fleet("precedent-system".into(), Vec::new());
        *history = crate::history::History::new(scopes);
        for record in &records {
            history.insert(record.clone());
        }
        let copies = history.outliving(&"staging".into(), records[0].spec.changed_at);
        assert_eq!(copies.len(), 1);
        for record in records.iter().filter(|it| it.namespace == "staging") {
            history.remove(&record.namespace, &record.name);
        }
        history.set_scope(&"staging".into(), None);
        history.insert(copies[0].clone());
        story
            .ask([timeout(8)])
            .is(Hold, "failed in the deleted namespace staging");
        story
            .ran([timeout(30).within("red")])
            .ask([timeout(8).within("red")])
            .is(Unknown, "nothing relevant");
    }
}
