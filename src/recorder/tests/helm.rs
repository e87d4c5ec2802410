//! A release reaches the gate one object at a time, and its workload is judged by what its new pods will get.

use serde_json::{Value as Json, json};

use super::model::{Cluster, Fate, SOAK};
use crate::{
    api::{
        Change, Doubt, ExperienceSpec, Kind, Outcome, OutcomeResult, Record, Target, Verdict::*,
    },
    change::Bundle,
    gate::message::{OverrideForm, denial},
    judge::{Assessment, assess},
    recorder::{Author, Input, Note, held_record},
    testing::{Answer, App, app, config_map, helm, object},
};

fn settings(mode: &str) -> Json {
    helm("shop", config_map("settings", json!({"MODE": mode})))
}

fn workload(mode: &str) -> App {
    app()
        .env_from("settings")
        .annotated("checksum/config", mode)
}

fn in_staging(manifest: impl Into<Json>) -> Json {
    let mut manifest = manifest.into();
    manifest["metadata"]["namespace"] = "staging".into();
    manifest
}

impl Cluster {
    /// Stores a ConfigMap, which nobody has looked at yet.
    fn storing(&mut self, config_map: &Json) -> &mut Self {
        self.world.store(object(config_map));
        self
    }

    fn release(&mut self, mode: &str, seconds: i64) -> &mut Self {
        self.storing(&settings(mode)).apply(workload(mode), seconds)
    }

    fn ask_dry_run(&self, manifest: App) -> Answer {
        let mut bundle = Bundle::new(&self.world.inventory);
        bundle.intent = crate::change::Intent::DryRun;
        bundle.apply(&object(&manifest.json()));
        Answer(
            assess(&bundle, &self.world.history, self.now)
                .pop()
                .unwrap(),
        )
    }

    fn leave_note(&mut self, target: &Target, note: &Note) -> &mut Self {
        for write in self
            .leader
            .step(&self.world, target, Input::Note(note), self.now)
            .writes
        {
            self.world.history.insert(write.new);
        }
        self
    }

    /// The gate admits an object with this answer. `first` is its first change, unless only its stamps move.
    fn admitted(&mut self, answer: &Assessment, first: Option<Change>) -> &mut Self {
        let latest = self.latest();
        let author = Author {
            user: "ci".into(),
            admitted: if first.is_some() {
                latest.spec.changed_at
            } else {
                self.now
            },
            assessment: answer.summary(),
            decision: None,
        };
        let first = first.map(Box::new);
        self.leave_note(
            &self.payments(),
            &Note::Changed {
                after: latest.rollout().unwrap().after.settings,
                first,
                author,
            },
        )
    }

    fn config_map_is_denied(&mut self) -> &mut Self {
        let (target, now) = (Target::new(Kind::ConfigMap, "prod", "settings"), self.now);
        let outcome = Outcome::new(OutcomeResult::Held, now);
        let spec = ExperienceSpec {
            target_ref: target.reference(),
            changed_at: now,
            outcome,
            ..Default::default()
        };
        let record = held_record(&target, "token", spec).into();
        self.leave_note(
            &target,
            &Note::Denied {
                record,
                message: String::new(),
                uid: None,
            },
        )
    }

    fn latest(&self) -> Record {
        Record::clone(self.world.history.latest(&self.payments()).unwrap())
    }
}

fn running() -> Cluster {
    let mut cluster = Cluster::with_nodes(1);
    cluster.release("good", SOAK + 60);
    cluster
}

/// The release crashed, and was rolled back this many seconds ago.
fn rolled_back(seconds: i64) -> Cluster {
    let mut cluster = running();
    cluster.release("crash", 60).release("good", seconds);
    cluster
}

#[test]
fn the_repeat_is_held_at_its_workload_however_soon_it_comes() {
    for (since_rollback, is_recorded) in [
        (10, false),
        (10, true),
        (SOAK + 60, false),
        (SOAK + 60, true),
    ] {
        let mut cluster = rolled_back(since_rollback);
        cluster
            .ask(settings("crash"))
            .is(Canary, "may be about to bring an image");
        cluster.storing(&settings("crash"));
        if is_recorded {
            cluster.wait(3 * SOAK);
        }
        let denial = denial(
            &cluster.ask(workload("crash")).is(Hold, "failed before"),
            &[],
            OverrideForm::Manifest,
            None,
        );
        for line in [
            "now      env.MODE good -> crash",
            "stored   configmap/settings already has env.MODE good -> crash",
            "restore  Find the last revision that ran well with `helm -n prod history shop`.",
            "restore  Run: helm -n prod rollback shop REVISION",
            "next     keep env.MODE at good",
        ] {
            assert!(denial.contains(line), "{denial}");
        }
    }
}

#[test]
fn it_is_held_in_production_after_it_failed_in_staging() {
    let mut cluster = running();
    for (mode, seconds) in [("good", SOAK + 60), ("crash", 60)] {
        cluster
            .storing(&in_staging(settings(mode)))
            .apply(in_staging(workload(mode)), seconds);
    }
    cluster
        .storing(&settings("crash"))
        .ask(workload("crash"))
        .is(Hold, "failed in staging");
    cluster
        .wait(5)
        .ask(workload("crash"))
        .is(Hold, "failed in staging");
}

#[test]
fn whatever_starts_pods_brings_the_edit_in_and_nothing_else_does() {
    let mut cluster = rolled_back(SOAK + 60);
    cluster.apply(settings("crash"), 5);
    cluster
        .ask(workload("good").annotated("kubectl.kubernetes.io/restartedAt", 1))
        .is(Hold, "failed before");
    cluster
        .ask(workload("good").spec(json!({"replicas": 3})))
        .is(Proceed, "no setting changes");
    cluster
        .ask(workload("good").spec(json!({"strategy": {"type": "Recreate"}})))
        .is(Unknown, "nothing relevant");
}

#[test]
fn a_retry_that_may_bring_the_fix_only_warns() {
    let mut cluster = rolled_back(SOAK + 60);
    cluster.storing(&settings("crash"));
    cluster
        .ask(workload("crash").tag("3"))
        .is(Canary, "a newer image may understand it");
    cluster
        .ask(workload("crash").env("PLUGIN", "on"))
        .is(Canary, "may be the fix");
}

#[test]
fn a_retry_may_bring_its_fix_in_a_secret() {
    let with_secret = |mode, checksum| {
        let mut manifest = workload(mode).json();
        manifest["spec"]["template"]["metadata"]["annotations"]["checksum/secret"] =
            json!(checksum);
        manifest
    };
    let mut cluster = Cluster::with_nodes(1);
    for (mode, seconds) in [("good", SOAK + 60), ("crash", 60), ("good", SOAK + 60)] {
        cluster
            .storing(&settings(mode))
            .apply(with_secret(mode, "old"), seconds);
    }
    cluster.storing(&settings("crash"));
    cluster
        .ask(with_secret("crash", "old"))
        .is(Hold, "failed before");
    cluster
        .ask(with_secret("crash", "new"))
        .is(Canary, "may be the fix: see checksum/secret");
}

#[test]
fn taking_the_value_out_again_ends_the_hold() {
    for (mode, is_recorded) in [
        ("good", false),
        ("good", true),
        ("other", false),
        ("other", true),
    ] {
        let mut cluster = rolled_back(SOAK + 60);
        cluster.apply(settings("crash"), 5).storing(&settings(mode));
        if is_recorded {
            cluster.wait(5);
        }
        cluster
            .ask(workload("next"))
            .is(Proceed, "no setting changes");
    }
}

#[test]
fn a_stored_edit_only_warns_in_a_dry_run_in_a_failure_and_on_the_way_back() {
    let mut cluster = rolled_back(SOAK + 60);
    cluster
        .apply(settings("crash"), 5)
        .ask_dry_run(workload("fixed"))
        .is(Canary, "a dry run cannot show");
    let target = cluster.payments();
    cluster
        .evict_all(&target)
        .wait(60)
        .ask(workload("crash"))
        .is(Proceed, "no setting changes");

    let mut cluster = rolled_back(SOAK + 60);
    cluster
        .apply(workload("good").env("TIMEOUT", 8), 60)
        .storing(&settings("crash"));
    cluster
        .ask(workload("crash").env("TIMEOUT", 8))
        .is(Canary, "the workload is failing");

    // The amount fails whatever else changes, so nothing but the way back excuses it.
    let timeout = |seconds: u32| config_map("settings", json!({"TIMEOUT": seconds.to_string()}));
    let mut cluster = Cluster::with_nodes(1);
    cluster
        .storing(&timeout(30))
        .soak(workload("a").tag("1"))
        .soak(workload("a").tag("2"));
    cluster
        .storing(&timeout(8))
        .apply(workload("b").tag("2"), 60)
        .storing(&timeout(30))
        .soak(workload("a").tag("2"));
    cluster
        .apply(timeout(8), 5)
        .ask(workload("a").tag("1"))
        .is(Canary, "returns to a template that ran well");
    cluster
        .ask(workload("b").tag("2"))
        .is(Hold, "failed before");
}

#[test]
fn an_edit_that_was_overridden_may_reach_the_pods_but_a_stale_override_excuses_nothing() {
    let overridden = |mut manifest: Json| {
        manifest["metadata"]["annotations"]["precedent.dev/override"] =
            "0123abcd: it is fine now".into();
        manifest
    };
    let by_hand = config_map("settings", json!({"MODE": "crash"}));
    let mut cluster = rolled_back(SOAK + 60);
    cluster
        .storing(&overridden(by_hand))
        .ask(workload("crash"))
        .is(Canary, "was overridden");
    let mut cluster = rolled_back(SOAK + 60);
    cluster
        .storing(&overridden(settings("crash")))
        .ask(workload("crash"))
        .is(Hold, "failed before");
}

#[test]
fn the_gate_and_check_give_one_token() {
    let mut cluster = rolled_back(SOAK + 60);
    let mut bundle = Bundle::new(&cluster.world.inventory);
    for manifest in [settings("crash"), workload("crash").json()] {
        bundle.apply(&object(&manifest));
    }
    let checked = assess(&bundle, &cluster.world.history, cluster.now)
        .pop()
        .unwrap();
    let held = cluster
        .storing(&settings("crash"))
        .ask(workload("crash"))
        .is(Hold, "failed before");
    assert_eq!(held.token.unwrap(), checked.token.unwrap());
}

#[test]
fn the_record_of_the_stored_edit_has_the_worst_that_the_gate_said() {
    let mut cluster = rolled_back(SOAK + 60);
    let verdict = |cluster: &Cluster| cluster.latest().spec.assessment.unwrap().verdict;
    let warning = cluster.ask(settings("crash")).0;
    assert_eq!(verdict(cluster.apply(settings("crash"), 30)), Hold);
    let edit = cluster.latest().spec.changes[0].clone();
    assert_eq!(verdict(cluster.admitted(&warning, Some(edit))), Canary);
    // As in a namespace that only warns.
    let hold = cluster.ask(workload("crash")).0;
    assert_eq!(verdict(cluster.admitted(&hold, None)), Hold);
}

#[test]
fn a_workload_that_fails_just_after_its_config_map_was_denied_blames_nothing() {
    let bad = || workload("good").tag("bad");
    let mut cluster = running();
    // The denial is a repeat of an old one, which has the record.
    cluster
        .config_map_is_denied()
        .wait(3600)
        .config_map_is_denied()
        .apply(bad(), 60);
    assert_eq!(
        cluster.latest().spec.outcome.doubt,
        Some(Doubt::ConfigMapDenied)
    );
    cluster
        .soak(workload("good"))
        .ask(bad())
        .is(Unknown, "nothing relevant");

    running()
        .config_map_is_denied()
        .wait(120)
        .apply(bad(), 60)
        .soak(workload("good"))
        .ask(bad())
        .is(Hold, "failed");
    let mut cluster = running();
    cluster.config_map_is_denied().wait(10).release("crash", 60);
    assert_eq!(cluster.latest().spec.outcome.doubt, None);
}

#[test]
fn the_repeat_is_held_after_a_fix_or_another_value_and_undoes_neither() {
    let mut fixed = running();
    fixed.release("crash", 60).release("fixed", SOAK + 60);
    let mut moved_on = rolled_back(SOAK + 60);
    moved_on.release("other", SOAK + 60);
    for mut cluster in [fixed, moved_on] {
        cluster
            .apply(settings("crash"), 30)
            .ask(workload("crash"))
            .is(Hold, "failed before");
        assert!(
            cluster
                .records()
                .iter()
                .all(|record| record.result() != OutcomeResult::RolledBack)
        );
    }
}

#[test]
fn any_number_of_denied_tries_changes_nothing() {
    let mut cluster = rolled_back(SOAK + 60);
    for _ in 0..8 {
        cluster
            .apply(settings("crash"), 10)
            .ask(workload("crash"))
            .is(Hold, "failed before");
        cluster.apply(settings("good"), SOAK + 60);
    }
    assert!(
        cluster
            .records()
            .iter()
            .all(|record| record.result() != OutcomeResult::RolledBack)
    );
}

#[test]
fn warnings_of_later_undos_do_not_hide_the_failure() {
    let mut cluster = rolled_back(SOAK + 60);
    let mut undone = Record::clone(&cluster.records()[1]);
    for number in 0..8 {
        undone.name = format!("payments-undone-{number}").into();
        undone.spec.changed_at = cluster.wait(1).now;
        (undone.spec.outcome, undone.spec.rollout) =
            (Outcome::new(OutcomeResult::RolledBack, cluster.now), None);
        cluster.world.history.insert(undone.clone());
    }
    cluster
        .apply(settings("crash"), 10)
        .ask(workload("crash"))
        .is(Hold, "failed before");
}

#[test]
fn a_new_strategy_leaves_the_edit_stored() {
    let recreating = |mode| workload(mode).spec(json!({"strategy": {"type": "Recreate"}}));
    let mut cluster = rolled_back(SOAK + 60);
    cluster
        .apply(settings("crash"), 5)
        .apply(recreating("good"), SOAK + 60);
    cluster.ask(recreating("crash")).is(Hold, "failed before");
}

#[test]
fn an_edit_that_pods_are_healthy_with_is_no_longer_only_stored() {
    let mut cluster = running();
    cluster
        .storing(&settings("flaky"))
        .apply(workload("flaky"), 10)
        .afflict(usize::MAX, Fate::Crashes)
        .wait(60);
    cluster
        .release("good", SOAK + 60)
        .apply(settings("flaky"), 5)
        .ask(workload("next"))
        .is(Hold, "failed before");
    let target = cluster.payments();
    cluster
        .evict_all(&target)
        .wait(20)
        .ask(workload("next"))
        .is(Proceed, "no setting changes");
}

#[test]
fn a_new_password_undoes_nothing() {
    let login = |host: &str, password: &str| {
        config_map("settings", json!({"HOST": host, "DB_PASSWORD": password}))
    };
    let mut cluster = Cluster::with_nodes(1);
    cluster
        .storing(&login("old", "s3cret-Old1"))
        .soak(workload("1"));
    cluster
        .storing(&login("new", "s3cret-Old1"))
        .soak(workload("2"));
    cluster
        .storing(&login("old", "s3cret-Old1"))
        .soak(workload("3"));
    cluster
        .storing(&login("new", "s3cret-Old1"))
        .soak(workload("4"));
    cluster
        .storing(&login("new", "s3cret-New2"))
        .soak(workload("5"));
    assert_eq!(cluster.latest().rollout().unwrap().reverses, [""; 0]);
}

#[test]
fn the_config_map_of_a_helm_rollback_is_let_through_though_it_failed_with_a_newer_image() {
    let pool = |size: u32| {
        helm(
            "shop",
            config_map("settings", json!({"POOL_SIZE": size.to_string()})),
        )
    };
    let mut cluster = Cluster::with_nodes(1);
    cluster
        .storing(&pool(5))
        .soak(workload("a").tag("1"))
        .storing(&pool(50))
        .soak(workload("b").tag("2"));
    cluster
        .storing(&pool(5))
        .apply(workload("a").tag("2"), 10)
        .afflict(usize::MAX, Fate::Crashes)
        .wait(60);
    cluster.storing(&pool(50)).soak(workload("b").tag("2"));
    cluster
        .ask(pool(5))
        .is(Canary, "may be going back to a state that ran well");
    cluster
        .apply(pool(5), 5)
        .ask(workload("a").tag("2"))
        .is(Hold, "failed before");
    assert_ne!(cluster.ask(workload("a").tag("1")).0.verdict, Hold);
}
