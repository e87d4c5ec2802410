//! When Precedent rolls back by itself, and when it does not.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::model::{Cluster, Fate, Faults, SOAK};
use crate::{
    api::{
        Effect, Kind, Outcome, OutcomeResult, Record, Symptom,
        Verdict::{Canary, Hold},
    },
    objects::Content,
    testing::{App, app, config_map, helm},
};

fn auto(app: App) -> App {
    app.metadata(json!({"labels": {"precedent.dev/rollback": "auto"}}))
}

fn timeout(seconds: u32) -> App {
    auto(app()).env("TIMEOUT", seconds)
}

fn settings(timeout: u32, password: &str) -> Json {
    let file = format!("pool: {timeout}\nworkers: 4\n");
    config_map(
        "settings",
        json!({"TIMEOUT": timeout.to_string(), "NOTE": format!("n{timeout}"), "DB_PASSWORD": password, "app.yaml": file}),
    )
}

fn reader(name: &str) -> App {
    auto(app().named(name)).env_from("settings")
}

fn running(objects: impl IntoIterator<Item = impl Into<Json>>) -> Cluster {
    let mut cluster = Cluster::with_nodes(1);
    for object in objects {
        cluster.rolling_back().apply(object, 0);
    }
    cluster.wait(SOAK + 60);
    cluster
}

impl Cluster {
    #[track_caller]
    fn said(&self, expected: &str) {
        let records = self.world.history.newest_first();
        let said: Vec<_> = records
            .iter()
            .filter_map(|record| Some(record.spec.rollback.as_ref()?.sentence()))
            .collect();
        assert!(
            said.first()
                .map_or(expected.is_empty(), |sentence| sentence.contains(expected)
                    && !expected.is_empty()),
            "{said:?}"
        );
    }

    fn content(&self, key: &str) -> String {
        self.world
            .inventory
            .config_map("prod", "settings")
            .unwrap()
            .content(key)
            .unwrap()
            .text
            .into()
    }

    fn edit_latest(&mut self, edit: impl Fn(&mut Record)) -> &mut Self {
        let mut record = Record::clone(self.records().last().unwrap());
        edit(&mut record);
        self.world.history.insert(record);
        self
    }
}

#[test]
fn a_bad_template_is_undone_once_and_that_is_its_fix() {
    let mut cluster = running([timeout(30).env("API_TOKEN", "first-s3cret-value")]);
    cluster
        .soak(timeout(8).env("API_TOKEN", "first-s3cret-value"))
        .has("Succeeded Failed/CrashLoop Succeeded")
        .said("rolled it back to payments-");
    let fix = cluster.records()[1].spec.fixes[0].clone();
    assert_eq!(
        (fix.action.as_str(), fix.effect),
        ("rolling back automatically", Effect::Worked)
    );
    cluster
        .ask(timeout(8).env("API_TOKEN", "first-s3cret-value"))
        .is(Hold, "failed before");
}

#[test]
fn a_state_that_comes_back_is_rolled_back_once_more() {
    let mut cluster = running([timeout(30)]);
    cluster.soak(timeout(8)).said("rolled it back to");
    cluster.soak(timeout(8)).said("rolled it back to");
    cluster.soak(timeout(8)).said("twice already");
    assert_eq!(cluster.rolled_back_to.len(), 2);
}

#[test]
fn a_value_that_was_rolled_back_is_held_alone_for_the_rollback_window() {
    let mode = |mode: &str| helm("shop", config_map("settings", json!({"MODE": mode})));
    let mut cluster = running([mode("a"), reader("payments").json()]);
    let target = cluster.payments();
    cluster
        .apply(mode("crash"), 5)
        .evict_all(&target)
        .wait(SOAK + 120)
        .said("rolled it back to");
    cluster.ask(mode("crash")).is(Hold, "failed before");
    cluster
        .wait(25 * 3600)
        .ask(mode("crash"))
        .is(Canary, "may be about to bring an image");
}

#[test]
fn it_undoes_one_release_and_names_both_where_there_are_two() {
    let (host, good) = (
        |host: &str| config_map("settings", json!({"DB_HOST": host})),
        || reader("payments"),
    );
    let edited = |seconds| {
        let mut cluster = running([host("old-db"), good().json()]);
        cluster
            .apply(host("new-db"), seconds)
            .edit_latest(|edit| edit.spec.changed_by = Some("dba".into()));
        cluster
    };
    let mut cluster = edited(120);
    cluster
        .apply(good().env("MODE", "crash"), 60)
        .said("(env.DB_HOST old-db -> new-db, by dba) and payments-");
    cluster.said("(env.MODE (unset) -> crash)");
    assert_eq!(cluster.content("DB_HOST"), "new-db");

    for (author, expected) in [
        ("developer", "two separate changes"),
        ("dba", "rolled it back"),
    ] {
        let mut cluster = edited(20);
        cluster
            .apply(good().env("MODE", "crash"), 1)
            .edit_latest(|record| record.spec.changed_by = Some(author.into()));
        cluster.wait(60).said(expected);
    }
}

#[test]
fn a_restart_that_delivers_an_edit_is_part_of_it() {
    let mut cluster = running([settings(30, "x"), reader("payments").json()]);
    cluster.apply(settings(8, "x"), 3600);
    cluster
        .apply(
            reader("payments").annotated("kubectl.kubernetes.io/restartedAt", 1),
            60,
        )
        .said("rolled it back");
}

#[test]
fn a_secret_that_changed_with_the_failure_is_left_to_a_person() {
    let mut cluster = running([settings(30, "first-s3cret"), reader("payments").json()]);
    let target = cluster.payments();
    cluster
        .apply(settings(8, "second-s3cret"), 5)
        .evict_all(&target)
        .wait(60)
        .said("an old secret into env.DB_PASSWORD");
    assert_eq!(
        ["TIMEOUT", "DB_PASSWORD"].map(|key| cluster.content(key)),
        ["8", "second-s3cret"]
    );

    let with = |seconds, secret: &str| {
        timeout(seconds).container(json!({"args": [format!("--password={secret}")]}))
    };
    running([with(30, "first-s3cret")])
        .apply(with(8, "second-s3cret"), 60)
        .said("an old secret into args.--password");
}

#[test]
fn a_key_that_was_rotated_apart_from_the_failure_stays_rotated() {
    let keys = |password: &str| config_map("settings", json!({"DB_PASSWORD": password}));
    let mut cluster = running([keys("first-s3cret"), reader("payments").json()]);
    cluster
        .apply(keys("second-s3cret"), 300)
        .apply(reader("payments").env("MODE", "crash"), 60)
        .said("rolled it back");
    assert_eq!(cluster.content("DB_PASSWORD"), "second-s3cret");
}

#[test]
fn a_leader_that_is_lost_between_any_two_writes_leaves_one_finished_rollback() {
    for writes in 0..10 {
        let mut cluster = running([settings(30, "x"), reader("payments").json()]);
        (cluster.writes_left, cluster.has_follower) = (Some(writes), true);
        // The ConfigMap gets a record of its own here, as under a slow Helm hook.
        cluster
            .apply(settings(8, "x"), 0)
            .soak(reader("payments").tag("2"))
            .wait(SOAK)
            .said("rolled it back to");
        assert_eq!(
            (
                cluster.rolled_back_to.len(),
                cluster.content("TIMEOUT").as_str()
            ),
            (1, "30"),
            "{writes}"
        );
        assert_eq!(
            cluster.records().last().unwrap().result(),
            OutcomeResult::Succeeded,
            "{writes}"
        );
    }
}

#[test]
fn nothing_is_done_unasked() {
    running([app().env("TIMEOUT", 30)])
        .soak(app().env("TIMEOUT", 8))
        .said("");
    let namespace = json!({"kind": "Namespace", "metadata": {"name": "prod", "labels": {"precedent.dev/rollback": "auto"}}});
    for (kind, label, expected) in [
        (Kind::DaemonSet, None, "rolled it back"),
        (Kind::StatefulSet, None, ""),
        (Kind::Deployment, Some("off"), ""),
        (Kind::CronJob, None, "a CronJob"),
    ] {
        let with = |seconds| {
            app()
                .metadata(json!({"labels": {"precedent.dev/rollback": label}}))
                .env("TIMEOUT", seconds)
                .of_kind(kind)
        };
        running([namespace.clone(), with(30)])
            .apply(with(8), 120)
            .said(expected);
    }
}

#[test]
fn it_declines_in_doubt_and_says_why() {
    running([timeout(30)])
        .with(Faults {
            outage: true,
            ..Faults::default()
        })
        .soak(timeout(20))
        .said("points at an outage");
    running([timeout(30)])
        .soak(timeout(20))
        .afflict(1, Fate::Crashes)
        .wait(120)
        .said("had passed their soak");
    running([timeout(30)])
        .apply(timeout(20), 30)
        .soak(timeout(8))
        .said("the state just before it is not a good one");
    running([timeout(30)])
        .soak(timeout(30).tag("typo"))
        .said("may have been pushed since");
    let mut overridden = running([timeout(30)]);
    overridden
        .soak(timeout(8))
        .soak(timeout(5).metadata(json!({"annotations": {"precedent.dev/override": "1: sure"}})))
        .said("overrode");
}

#[test]
fn it_stops_after_three_in_ten_minutes() {
    let named =
        |number: u32, seconds| auto(app().named(&format!("app-{number}"))).env("TIMEOUT", seconds);
    let mut cluster = running((0..4).map(|number| named(number, 30)));
    for number in 0..4 {
        cluster.apply(named(number, 8), 60);
    }
    cluster.said("three others were rolled back");
    assert_eq!(cluster.rolled_back_to.len(), 3);
}

#[test]
fn a_config_map_that_a_healthy_workload_has_taken_up_is_left_alone() {
    let (payments, search) = (
        Cluster::with_nodes(1).payments(),
        crate::api::Target::new(Kind::Deployment, "prod", "search"),
    );
    for (has_restarted, expected) in [
        (true, "deploy/search has taken up configmap/settings"),
        (false, "rolled it back"),
    ] {
        let mut cluster = running([
            settings(30, "x"),
            reader("payments").json(),
            app().named("search").key_ref("NOTE", "settings").json(),
        ]);
        cluster.apply(settings(8, "x"), 10);
        if has_restarted {
            cluster.evict_all(&search);
        }
        cluster.evict_all(&payments).wait(60).said(expected);
    }
}

#[test]
fn neither_a_forged_record_nor_a_forged_copy_moves_it() {
    let failed = |record: &mut Record| {
        record.spec.outcome = Outcome {
            symptom: Some(Symptom::CrashLoop),
            ..Outcome::new(OutcomeResult::Failed, record.spec.changed_at)
        };
    };
    running([timeout(30)])
        .apply(timeout(20), 30)
        .edit_latest(failed)
        .apply(timeout(20), 60)
        .said("");

    let mut cluster = running([settings(30, "x"), reader("payments").json()]);
    for copy in cluster.copies.values_mut() {
        *copy = Arc::new(
            copy.with(
                &[(
                    "TIMEOUT".into(),
                    Some(Content {
                        text: "99".into(),
                        is_binary: false,
                    }),
                )]
                .into(),
            ),
        );
    }
    let target = cluster.payments();
    cluster
        .apply(settings(8, "x"), 10)
        .evict_all(&target)
        .wait(60)
        .said("no kept copy of its ConfigMaps matches");
    assert_eq!(cluster.content("TIMEOUT"), "8");
}

#[test]
fn it_never_goes_back_past_a_generated_secret() {
    let with = |seconds: u32, secret: &str| {
        timeout(seconds)
            .container(json!({"envFrom": [{"secretRef": {"name": format!("db-{secret}")}}]}))
    };
    let (leaked, rotated) = ("b2c4d5f6g7", "h8k9m2t4b5");
    let mut cluster = running([with(30, leaked)]);
    cluster
        .soak(with(30, rotated))
        .soak(with(8, rotated))
        .said("rolled it back");
    let template = &cluster
        .world
        .inventory
        .workload(&cluster.payments())
        .unwrap()
        .template;
    assert!(template.source().unwrap().get().contains(rotated));

    running([with(30, leaked)])
        .soak(with(8, rotated))
        .said("secret/db-b2c4d5f6g7, which a newer one has replaced");
}

#[test]
fn both_workloads_of_a_release_go_back_though_the_first_restores_their_config_map() {
    let objects = |seconds, tag| {
        [
            settings(seconds, "x"),
            reader("api").tag(tag).json(),
            reader("payments").tag(tag).json(),
        ]
    };
    let mut cluster = running(objects(30, "1"));
    for object in objects(8, "bad") {
        cluster.store(object);
    }
    // The second must crash-loop afresh, and its pod is in back-off by then.
    cluster.wait(900).wait(SOAK);
    assert_eq!(cluster.rolled_back_to.len(), 2);
    for program in &cluster.rolled_back_to {
        assert!(program.image.ends_with(":1"));
    }
    assert_eq!(
        cluster.records().last().unwrap().result(),
        OutcomeResult::Succeeded
    );
}
