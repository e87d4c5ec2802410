//! What a plan writes, and what it says when it cannot.

use serde_json::{Value as Json, json};

use super::{PERSON, Scenario, WITH_OLD_SECRETS};
use crate::{
    rollback::{Requester, RollbackPlan},
    testing::{App, app, config_map, helm},
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const NGINX: &str = "events {}\nhttp {\n  server {\n    listen 8080;\n  }\n}\n";

fn settings(data: Json) -> Json {
    config_map("settings", data)
}

fn mounting(data: Json) -> Scenario {
    Scenario::running([settings(data), app().mounts("settings").json()])
}

fn reading(data: Json) -> Scenario {
    Scenario::running([settings(data), app().env_from("settings").json()])
}

/// As `kubectl apply` leaves it.
fn applied(mut manifest: Json) -> Json {
    manifest["metadata"]["annotations"][LAST_APPLIED] = manifest.to_string().into();
    manifest
}

fn last_applied(manifest: &Json) -> Json {
    serde_json::from_str(
        manifest["metadata"]["annotations"][LAST_APPLIED]
            .as_str()
            .unwrap(),
    )
    .unwrap()
}

impl Scenario {
    #[track_caller]
    fn refuses(&self, requester: Requester, reason: &str) -> RollbackPlan {
        let plan = self.plan(requester);
        let said: Vec<_> = plan.obstacles.iter().map(ToString::to_string).collect();
        assert!(
            said.iter().any(|obstacle| obstacle.contains(reason)),
            "{said:?}"
        );
        plan
    }

    #[track_caller]
    fn restored(&self, requester: Requester) -> super::Stored {
        let plan = self.plan(requester);
        assert_eq!(plan.obstacles, []);
        self.after(&plan)
    }
}

#[test]
fn a_broken_file_comes_back_whole_or_is_refused() {
    let binary = |encoded: &str| json!({"kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "prod"}, "binaryData": {"rules.bin": encoded}});
    for (key, good, bad) in [
        (
            "nginx.conf",
            settings(json!({"nginx.conf": NGINX})),
            settings(json!({"nginx.conf": NGINX.replacen("  }\n", "", 1)})),
        ),
        (
            "app.yaml",
            settings(json!({"app.yaml": "a: [1]\nb: 2\n"})),
            settings(json!({"app.yaml": "a: [1\nb: 2\n"})),
        ),
        ("rules.bin", binary("//5nb29k"), binary("//5iYWQ=")),
    ] {
        let namespace =
            Scenario::running([good.clone(), app().mounts("settings").json()]).failed([bad]);
        assert_eq!(namespace.restored(PERSON).config_maps["settings"], good);
        let plan = namespace
            .without_copies()
            .refuses(PERSON, &format!("its key {key}"));
        assert!(!plan.changes_anything());
    }
}

#[test]
fn an_innocent_tag_is_no_rollback_while_the_cause_stays() {
    let moved_brace = "events {}\nhttp {\n  server {\n  }\n    listen 8080;\n}\n";
    for bad in [
        NGINX.replace("8080", "80a"),
        moved_brace.into(),
        format!("// note\n{NGINX}"),
    ] {
        let release = [
            settings(json!({"nginx.conf": bad})),
            app().mounts("settings").tag("2").json(),
        ];
        let namespace = mounting(json!({"nginx.conf": NGINX})).failed(release);
        assert_eq!(
            namespace.restored(PERSON).config_maps,
            namespace.good.config_maps
        );
        // Only someone who asks for a part gets the tag back, and its healthy pods with it.
        let partial = namespace
            .without_copies()
            .refuses(PERSON, "its key nginx.conf");
        assert!(partial.restores_template() && !partial.restarts());
    }
}

#[test]
fn a_record_gives_a_plain_value_byte_for_byte_and_only_to_a_person() {
    let good = json!({"MODE": "fast\n", "GONE": "(missing key)", "LEVEL": "info"});
    let namespace = reading(good.clone()).failed([settings(
        json!({"MODE": "bad", "NEW": "1", "LEVEL": "info"}),
    )]);
    let namespace = namespace.without_copies();
    assert_eq!(
        namespace.restored(PERSON).config_maps["settings"]["data"],
        good
    );
    namespace.refuses(Requester::Operator, "no copy of configmap/settings");
}

#[test]
fn no_secret_or_file_is_kept_on_a_record() {
    let data = |n: u32| json!({"DB_PASSWORD": format!("s3cret-{n}"), "app.conf": format!("# s3cret\nlimit {n};\nport 1;\n")});
    let mut namespace = mounting(data(1)).failed([settings(data(2))]);
    let failure = namespace
        .story
        .history()
        .latest(&Scenario::target())
        .unwrap();
    assert_eq!(failure.rollout().unwrap().edited_keys.len(), 2);
    assert!(
        !serde_json::to_string(&failure.spec)
            .unwrap()
            .contains("s3cret")
    );
}

#[test]
fn a_key_that_fills_a_secret_variable_is_on_no_record_under_its_own_name() {
    let variable = json!({"name": "DB_PASSWORD", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "x"}}});
    let reader = app()
        .container(json!({"env": [variable]}))
        .env_from("settings")
        .mounts("settings");
    let namespace = Scenario::running([settings(json!({"x": "planted-one"})), reader.json()]);
    let mut namespace = namespace.failed([settings(json!({"x": "planted-two"}))]);
    for record in namespace.story.history().records() {
        assert!(
            !serde_json::to_string(&record.spec)
                .unwrap()
                .contains("planted"),
            "{record:?}"
        );
    }
    assert_eq!(
        namespace.restored(WITH_OLD_SECRETS).config_maps,
        namespace.good.config_maps
    );
}

#[test]
fn keys_that_the_workload_does_not_read_and_a_later_comment_are_left_alone() {
    let data = |mode: &str, other: &str, note: &str| json!({"MODE": mode, "OTHER": other, "a.yaml": format!("{note}a: 1\nb: 2\n")});
    let items = json!({"name": "settings", "items": [{"key": "a.yaml", "path": "a.yaml"}]});
    let reader = app()
        .key_ref("MODE", "settings")
        .pod(json!({"volumes": [{"name": "config", "configMap": items}]}));
    let namespace = Scenario::running([settings(data("good", "1", "")), reader.json()])
        .pending([settings(data("good", "1", "# Ask the data team.\n"))])
        .failed([settings(data("bad", "2", "# Ask the data team.\n"))]);
    assert_eq!(
        namespace.restored(PERSON).config_maps["settings"]["data"],
        data("good", "2", "# Ask the data team.\n")
    );
}

#[test]
fn a_pruned_config_map_is_made_again_as_it_was_or_not_at_all() {
    let release = |name: &str, timeout: &str| {
        let mut generated = helm(
            "shop",
            config_map(name, json!({"TIMEOUT": timeout, "DB_HOST": "db"})),
        );
        generated["metadata"]["labels"] = json!({"app.kubernetes.io/managed-by": "Helm"});
        [applied(generated), app().env_from(name).json()]
    };
    let namespace =
        Scenario::running(release("app-b2c4d5f6g7", "30")).failed(release("app-h8k9m2t4b5", "8"));
    let namespace = namespace.pruning("app-b2c4d5f6g7");
    assert_eq!(
        namespace.copies[0]["metadata"]["labels"],
        json!({"precedent.dev/copy": "true"})
    );
    let (made, original) = (
        &namespace.restored(PERSON).config_maps["app-b2c4d5f6g7"],
        &namespace.good.config_maps["app-b2c4d5f6g7"],
    );
    for part in [
        "/data",
        "/metadata/labels",
        "/metadata/annotations/meta.helm.sh~1release-name",
    ] {
        assert_eq!(made.pointer(part), original.pointer(part));
    }
    assert_eq!(last_applied(made), last_applied(original));
    assert!(
        !namespace
            .without_copies()
            .refuses(PERSON, "configmap/app-b2c4d5f6g7 is gone")
            .changes_anything()
    );
}

#[test]
fn an_immutable_config_map_stops_it() {
    let frozen = |mode: &str| {
        let mut manifest = settings(json!({"MODE": mode}));
        manifest["immutable"] = true.into();
        manifest
    };
    let namespace = Scenario::running([frozen("good"), app().env_from("settings").json()])
        .failed([frozen("bad")]);
    namespace.refuses(PERSON, "configmap/settings is immutable");
}

#[test]
fn secrets_in_flags_stay_in_their_places() {
    let args = [
        "--user=reader",
        "--password=s3cret-Reader1",
        "--user=writer",
        "--password=s3cret-Writer2",
    ];
    let good = || app().container(json!({"args": args}));
    let namespace = Scenario::running([good().json()]).failed([good().env("MODE", "bad").json()]);
    assert_eq!(namespace.restored(Requester::Operator), namespace.good);
}

#[test]
fn an_old_host_is_never_paired_with_a_new_password() {
    let login = |host: &str, password: &str| json!({"DB_HOST": host, "DB_PASSWORD": password});
    let namespace =
        reading(login("old-db", "s3cret-Old1")).failed([settings(login("new-db", "s3cret-New2"))]);
    assert!(
        !namespace
            .refuses(PERSON, "an old secret into env.DB_PASSWORD")
            .changes_anything()
    );
    assert_eq!(
        namespace.restored(WITH_OLD_SECRETS).config_maps,
        namespace.good.config_maps
    );
    namespace
        .without_copies()
        .refuses(WITH_OLD_SECRETS, "the old secret of env.DB_PASSWORD");
}

#[test]
fn a_rotation_that_is_itself_the_failure_needs_the_old_secret() {
    let token = |token: &str| app().env("API_TOKEN", token).json();
    let namespace = Scenario::running([token("s3cret-Old1")]).failed([token("s3cret-New2")]);
    namespace.refuses(PERSON, "an old secret into env.API_TOKEN");
    assert_eq!(namespace.restored(WITH_OLD_SECRETS), namespace.good);
}

#[test]
fn a_variable_that_was_rotated_during_the_failure_stays_rotated() {
    let with = |mode: &str, token: &str| app().env("MODE", mode).env("API_TOKEN", token).json();
    let namespace =
        Scenario::running([with("good", "s3cret-Old1")]).failed([with("bad", "s3cret-Old1")]);
    let namespace = namespace.pending([with("bad", "s3cret-New2")]);
    assert_eq!(
        namespace.restored(PERSON).workload,
        with("good", "s3cret-New2")
    );
}

#[test]
fn the_template_comes_back_with_its_checksum() {
    let release = |mode: &str| {
        [
            settings(json!({"MODE": mode})),
            app()
                .env_from("settings")
                .annotated("checksum/config", mode)
                .json(),
        ]
    };
    let restored = Scenario::running(release("good"))
        .failed(release("bad"))
        .restored(PERSON);
    let stamps = &restored.template()["metadata"]["annotations"];
    assert_eq!(
        *stamps,
        json!({"checksum/config": "good", "precedent.dev/restartedAt": "1970-01-01T00:00:00Z"})
    );
}

#[test]
fn it_returns_to_the_pods_of_a_later_restart() {
    let restarted = || app().annotated("kubectl.kubernetes.io/restartedAt", "Monday");
    let namespace = Scenario::running([app().json()]).pending([restarted().json()]);
    assert_eq!(
        namespace
            .failed([restarted().tag("2").json()])
            .restored(PERSON)
            .workload,
        restarted().json()
    );
}

#[test]
fn a_strategy_is_in_no_revision() {
    let bad = app()
        .tag("2")
        .spec(json!({"strategy": {"type": "Recreate"}}));
    let namespace = Scenario::running([app().json()]).failed([bad.json()]);
    assert!(
        namespace
            .refuses(PERSON, "template and strategy")
            .restores_template()
    );
}

#[test]
fn last_applied_describes_what_is_restored_and_claims_nothing_else() {
    let probed = |app: App, probe: Json| app.container(json!({"readinessProbe": probe}));
    let (good, bad) = (
        json!({"httpGet": {"port": 80}}),
        json!({"exec": {"command": ["false"]}}),
    );
    let stored = |probe: &Json| {
        let mut manifest = applied(probed(app().env("MODE", "a"), probe.clone()).json());
        // The server adds a default, and Reloader a variable.
        let filled = probed(
            app().env("MODE", "a").env("STAKATER_APP", "1"),
            probe.clone(),
        )
        .pod(json!({"dnsPolicy": "ClusterFirst"}));
        manifest["spec"] = filled.json()["spec"].take();
        manifest
    };
    let restored = Scenario::running([stored(&good)])
        .failed([stored(&bad)])
        .restored(PERSON);
    assert_eq!(
        last_applied(&restored.workload),
        last_applied(&stored(&good))
    );

    let (good, bad) = (
        applied(settings(json!({"A": "1", "B": "2"}))),
        applied(settings(json!({"A": "3", "C": "4"}))),
    );
    let namespace =
        Scenario::running([good.clone(), app().env_from("settings").json()]).failed([bad]);
    assert_eq!(
        last_applied(&namespace.restored(PERSON).config_maps["settings"]),
        last_applied(&good)
    );
}

#[test]
fn a_refused_config_map_takes_the_template_that_needs_it_along() {
    let release = |name: &str| {
        [
            config_map(name, json!({"MODE": name})),
            app().env_from(name).json(),
        ]
    };
    let namespace = Scenario::running(release("app-one"))
        .failed(release("app-two"))
        .pruning("app-one");
    let mut plan = namespace.plan(PERSON);
    let object = plan.config_maps[0].result.target();
    plan.leave_out_refused(vec![(object, "exceeded quota".into())]);
    assert_eq!(
        plan.obstacles[0].to_string(),
        "a dry run of the write to configmap/app-one was refused: exceeded quota"
    );
    assert_eq!(namespace.after(&plan), namespace.stored);
}

#[test]
fn last_applied_gains_nothing_that_another_tool_had_set() {
    let stored = |mode: &str| {
        let mut objects = [
            applied(settings(json!({"A": "1"}))),
            applied(app().env_from("settings").json()),
        ];
        objects[0]["data"]["MODE"] = mode.into();
        objects[1]["spec"] = app().env_from("settings").env("EXTRA", mode).json()["spec"].take();
        objects
    };
    let restored = Scenario::running(stored("good"))
        .failed(stored("bad"))
        .restored(PERSON);
    assert_eq!(restored.config_maps["settings"]["data"]["MODE"], "good");
    assert_eq!(
        last_applied(&restored.config_maps["settings"]),
        last_applied(&stored("good")[0])
    );
    assert_eq!(
        last_applied(&restored.workload),
        last_applied(&stored("good")[1])
    );
}

#[test]
fn not_even_a_part_is_written_from_a_copy_that_was_altered() {
    let mut namespace = reading(json!({"MODE": "good", "HOST": "db"}))
        .failed([settings(json!({"MODE": "bad", "HOST": "db"}))]);
    namespace.copies[0]["data"]["HOST"] = "never-ran".into();
    assert!(
        !namespace
            .refuses(PERSON, "no kept copy of its ConfigMaps matches")
            .changes_anything()
    );
}

#[test]
fn a_config_map_gets_nothing_from_the_copy_of_its_namesake() {
    let rules = |mode: &str| config_map("rules-h8k9m2t4b5", json!({"MODE": mode}));
    let reader = app()
        .env_from("rules-b2c4d5f6g7")
        .mounts("rules-h8k9m2t4b5")
        .json();
    let namespace = Scenario::running([
        config_map("rules-b2c4d5f6g7", json!({"A": "1"})),
        rules("good"),
        reader,
    ]);
    let namespace = namespace.failed([rules("bad")]);
    assert_eq!(
        namespace.restored(PERSON).config_maps,
        namespace.good.config_maps
    );
}

#[test]
fn a_generated_secret_that_was_replaced_comes_back_only_when_asked_for() {
    let with = |mode: &str, secret: &str| {
        app()
            .env("MODE", mode)
            .pod(json!({"volumes": [{"name": "tls", "secret": {"secretName": secret}}]}))
            .json()
    };
    let namespace =
        Scenario::running([with("good", "tls-b2c4d5f6g7")]).failed([with("bad", "tls-h8k9m2t4b5")]);
    assert!(
        !namespace
            .refuses(PERSON, "secret/tls-b2c4d5f6g7")
            .changes_anything()
    );
    assert_eq!(namespace.restored(WITH_OLD_SECRETS), namespace.good);
}

#[test]
fn the_pods_that_failed_are_restarted_though_their_config_map_is_back_already() {
    let mode = |mode: &str| [settings(json!({"MODE": mode}))];
    let plan = reading(json!({"MODE": "good"}))
        .failed(mode("bad"))
        .pending(mode("good"))
        .plan(PERSON);
    assert!(
        plan.is_whole()
            && plan.changes_anything()
            && plan.restarts()
            && plan.config_maps.is_empty()
    );
    let never_ran = reading(json!({"MODE": "good"}))
        .pending(mode("bad"))
        .pending(mode("good"));
    assert!(!never_ran.plan(PERSON).changes_anything());
}

#[test]
fn a_rotated_secret_that_fails_with_the_good_settings_can_be_taken_back_too() {
    let login =
        |host: &str, password: &str| [settings(json!({"DB_HOST": host, "DB_PASSWORD": password}))];
    let namespace = reading(json!({"DB_HOST": "old", "DB_PASSWORD": "s3cret-Old1"}));
    let namespace = namespace
        .failed(login("new", "s3cret-Old1"))
        .pending(login("new", "s3cret-New2"));
    assert_eq!(
        namespace.plan(PERSON).kept_secrets,
        ["env.DB_PASSWORD (in configmap/settings)"]
    );
    let namespace = namespace.failed(login("old", "s3cret-New2"));
    namespace.refuses(PERSON, "an old secret into env.DB_PASSWORD");
    assert_eq!(
        namespace.restored(WITH_OLD_SECRETS).config_maps,
        namespace.good.config_maps
    );
}

#[test]
fn an_optional_config_map_that_has_appeared_is_named() {
    let reader = app()
        .container(json!({"envFrom": [{"configMapRef": {"name": "settings", "optional": true}}]}));
    let namespace = Scenario::running([reader.json()]).failed([settings(json!({"MODE": "bad"}))]);
    assert!(
        !namespace
            .refuses(PERSON, "configmap/settings did not exist then")
            .changes_anything()
    );
}

const GENERATIONS: [&str; 3] = [
    "settings-b2c4d5f6g7",
    "settings-h8k9m2t4b5",
    "settings-c6d7f8g9h2",
];

fn generated(generation: usize, mode: &str, password: &str) -> [Json; 2] {
    let name = GENERATIONS[generation];
    [
        config_map(name, json!({"MODE": mode, "DB_PASSWORD": password})),
        app().env_from(name).json(),
    ]
}

#[test]
fn a_generated_config_map_gets_nothing_from_another_workloads_copy() {
    let mut namespace = Scenario::running(generated(0, "good", "s3cret-Ours1")).failed(generated(
        1,
        "bad",
        "s3cret-Ours1",
    ));
    let theirs = Scenario::running(generated(2, "good", "s3cret-Theirs2")).copies;
    namespace.copies.splice(..0, theirs);
    assert_eq!(namespace.plan(Requester::Operator).config_maps.len(), 0);
    let namespace = namespace.pruning(GENERATIONS[0]);
    assert_eq!(
        namespace.restored(Requester::Operator).config_maps[GENERATIONS[0]]["data"]["DB_PASSWORD"],
        "s3cret-Ours1"
    );
}

#[test]
fn a_rotation_that_fails_after_its_soak_goes_back_to_the_old_generation() {
    let namespace = Scenario::running(generated(0, "good", "s3cret-Old1"));
    let namespace = namespace.failed_late(generated(1, "good", "s3cret-New2"));
    for namespace in [
        &namespace.restored(WITH_OLD_SECRETS),
        &namespace.pruning(GENERATIONS[0]).restored(WITH_OLD_SECRETS),
    ] {
        assert_eq!(namespace.workload, app().env_from(GENERATIONS[0]).json());
        assert_eq!(
            namespace.config_maps[GENERATIONS[0]]["data"]["DB_PASSWORD"],
            "s3cret-Old1"
        );
    }
}

#[test]
fn a_copy_that_has_a_later_secret_is_not_taken_for_the_good_state() {
    let login = |host: &str, password: &str| json!({"DB_HOST": host, "DB_PASSWORD": password});
    let namespace =
        reading(login("old", "s3cret-Old1")).failed_late([settings(login("old", "s3cret-New2"))]);
    let namespace = namespace.failed([settings(login("new", "s3cret-New3"))]);
    namespace.refuses(WITH_OLD_SECRETS, "the old secret of env.DB_PASSWORD");
}

#[test]
fn a_copy_from_the_first_release_makes_a_generated_config_map_again_unless_it_has_a_secret() {
    let pruned = |key: &str| {
        let release = |at: usize, mode: &str| {
            let name = GENERATIONS[at];
            [
                config_map(name, json!({"MODE": mode, key: "s3cret-Old1"})),
                app().env_from(name).json(),
            ]
        };
        let mut namespace = Scenario::running(release(0, "good"))
            .failed(release(1, "bad"))
            .pruning(GENERATIONS[0]);
        let name = super::name_of(&namespace.copies[0]).replace(GENERATIONS[0], "settings");
        namespace.copies[0]["metadata"] = json!({"name": name});
        namespace
    };
    let plain = pruned("GREETING");
    assert_eq!(
        plain.restored(PERSON).config_maps[GENERATIONS[0]]["data"],
        plain.good.config_maps[GENERATIONS[0]]["data"]
    );
    pruned("DB_PASSWORD").refuses(WITH_OLD_SECRETS, "is gone, and no copy of it is kept");
}

#[test]
fn a_rotated_secret_is_not_called_kept_where_the_old_generation_replaces_it() {
    let namespace = Scenario::running(generated(0, "good", "s3cret-Old1")).failed(generated(
        1,
        "bad",
        "s3cret-Old1",
    ));
    let namespace = namespace.pending(generated(2, "bad", "s3cret-New2"));
    assert_eq!(
        namespace
            .refuses(PERSON, "an old secret into env.DB_PASSWORD")
            .kept_secrets,
        [""; 0]
    );
    assert_eq!(namespace.plan(WITH_OLD_SECRETS).kept_secrets, [""; 0]);
}

#[test]
fn a_write_fits_a_config_map_that_another_readers_rollback_has_restored_and_no_other() {
    let plan = reading(json!({"MODE": "good"}))
        .failed([settings(json!({"MODE": "bad"}))])
        .plan(PERSON);
    let fits =
        |mode: &str| plan.config_maps[0].fits(&super::config_map(&settings(json!({"MODE": mode}))));
    assert_eq!(["bad", "good", "other"].map(fits), [true, true, false]);
}

#[test]
fn a_state_that_another_release_masked_otherwise_is_restored_whole() {
    let with = |algorithm, mode| app().env("JWT_ALG", algorithm).env("MODE", mode).json();
    let mut scenario = Scenario::running([with("HS", "ok")]).failed([with("RS", "bad")]);
    scenario.story = scenario
        .story
        .recorded_by_another_release()
        .with_masked("env.JWT_ALG");
    assert_eq!(scenario.restored(PERSON), scenario.good);
}
