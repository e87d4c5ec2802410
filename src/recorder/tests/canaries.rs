//! The verdicts of Argo Rollouts and Flagger.

use jiff::SignedDuration;
use serde_json::{Value as Json, json};

use super::model::{Cluster, Faults, Logs, SOAK};
use crate::{
    api::{Kind, RollbackPhase, Target, Verdict::*},
    history::History,
    judge::advise,
    testing::{Answer, App, app, config_map},
};

/// How the changes to `payments` are tried.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Rollout,
    WorkloadRef,
    Flagger,
}

const WAYS: [Way; 3] = [Way::Rollout, Way::WorkloadRef, Way::Flagger];

/// What each controller says when it aborts for one reason.
#[derive(Clone, Copy)]
struct Reason {
    argo: &'static str,
    flagger: &'static str,
}

const FAILED_ANALYSIS: Reason = Reason {
    argo: r#": Step-based analysis phase error/failed: Metric "error-rate" assessed Failed due to failed (1) > failureLimit (0)"#,
    flagger: "Halt payments.prod advancement error-rate 9.00 > 1",
};
const NO_VALUES: Reason = Reason {
    argo: r#": Step-based analysis phase error/failed: Metric "error-rate" assessed Error due to consecutiveErrors (5) > consecutiveErrorLimit (4)"#,
    flagger: "Halt advancement no values found for metric: error-rate",
};
const BY_HAND: Reason = Reason {
    argo: "",
    flagger: "Rolling back payments.prod manual webhook invoked",
};

fn mode(value: &str) -> App {
    app().env("MODE", value)
}

fn replicas(count: u32, app: App) -> App {
    app.spec(json!({"replicas": count}))
}

struct Team {
    way: Way,
    cluster: Cluster,
    applied: App,
}

impl Team {
    fn running(way: Way, app: App) -> Self {
        Self::running_in(Cluster::with_nodes(3), way, app)
    }

    fn running_in(mut cluster: Cluster, way: Way, app: App) -> Self {
        println!("{way:?}");
        if way == Way::WorkloadRef {
            cluster.argo.lender = Some(cluster.payments());
        }
        let mut team = Self {
            way,
            cluster,
            applied: app.clone(),
        };
        team.store(app).promote().has("Succeeded");
        team
    }

    /// What people apply.
    fn manifest(&self, app: App) -> Json {
        match self.way {
            Way::Rollout => replicas(2, app).of_kind(Kind::Rollout),
            Way::WorkloadRef | Way::Flagger => replicas(0, app).json(),
        }
    }

    /// Stores the change, and has its trial begin. No time passes.
    fn store(&mut self, app: App) -> &mut Self {
        self.cluster.store(self.manifest(app.clone()));
        let running = replicas(2, app.clone());
        match self.way {
            Way::Rollout => {}
            Way::WorkloadRef => {
                let runner = running.metadata(json!({"name": "runner"}));
                self.cluster.store(runner.of_kind(Kind::Rollout));
            }
            Way::Flagger => {
                self.cluster.store(running.json());
                self.cluster.set_canary("Progressing", 0);
            }
        }
        self.applied = app;
        self
    }

    fn try_for(&mut self, seconds: i64, app: App) -> &mut Self {
        self.store(app).cluster.wait(seconds);
        self
    }

    /// Neither controller tries the template that it last promoted.
    fn go_back(&mut self, app: App) -> &mut Self {
        if self.way == Way::Flagger {
            self.cluster.soak(self.manifest(app));
            return self;
        }
        self.try_for(SOAK + 60, app)
    }

    fn copy_to_primary(&mut self) {
        let owner = json!({"kind": "Canary", "name": "payments", "controller": true});
        let names = json!({"name": "payments-primary", "ownerReferences": [owner]});
        self.cluster.apply(self.applied.clone().metadata(names), 20);
    }

    fn promote(&mut self) -> &mut Self {
        self.promote_for(SOAK + 60)
    }

    fn promote_for(&mut self, seconds: i64) -> &mut Self {
        self.cluster.wait(10);
        if self.way == Way::Flagger {
            self.copy_to_primary();
            self.cluster.store(self.manifest(self.applied.clone()));
            self.cluster.set_canary("Succeeded", 0);
        } else {
            self.cluster.promote_rollout();
        }
        self.cluster.wait(seconds);
        self
    }

    fn store_abort(&mut self, reason: Reason) -> &mut Self {
        if self.way == Way::Flagger {
            self.cluster.add_canary_event(reason.flagger);
            self.cluster.set_canary("Progressing", 2);
            self.cluster.store(self.manifest(self.applied.clone()));
            self.cluster.set_canary("Failed", 0);
        } else {
            let message = format!("Rollout aborted update to revision 2{}", reason.argo);
            let condition = json!({"type": "Progressing", "status": "False", "reason": "RolloutAborted", "message": message});
            self.cluster
                .abort_rollout(json!({"conditions": [condition]}));
        }
        self
    }

    fn abort(&mut self, reason: Reason) -> &mut Self {
        self.store_abort(reason).cluster.wait(60);
        self
    }

    #[track_caller]
    fn has(&mut self, outcomes: &str) -> &mut Self {
        self.cluster.has(outcomes);
        self
    }

    fn ask(&self, app: App) -> Answer {
        self.cluster.ask(self.manifest(app))
    }

    fn detail(&self, record: usize) -> String {
        let detail = self.cluster.records()[record].spec.outcome.detail.clone();
        detail.unwrap_or_default().to_string()
    }
}

#[test]
fn a_change_stays_pending_through_a_long_pause_and_succeeds_once_promoted() {
    for way in WAYS {
        Team::running(way, mode("a"))
            .try_for(5 * SOAK, mode("b"))
            .has("Succeeded Pending")
            .promote()
            .has("Succeeded Succeeded");
    }
}

#[test]
fn a_failed_analysis_is_degraded_and_undone_and_only_its_repeat_is_held() {
    for way in WAYS {
        let mut team = Team::running(way, mode("a"));
        team.try_for(2 * SOAK, mode("b"))
            .abort(FAILED_ANALYSIS)
            .has("Succeeded Failed/Degraded");
        assert!(team.detail(1).contains("error-rate"), "{}", team.detail(1));
        assert!(team.cluster.records()[1].spec.outcome.undone_at.is_some());
        team.ask(mode("b")).is(Proceed, "no setting changes");
        team.ask(mode("a")).is(Proceed, "returns to a state");

        team.go_back(mode("a"))
            .has("Succeeded Failed/Degraded Succeeded");
        assert!(team.cluster.records()[2].is_undo());
        team.ask(mode("b")).is(Hold, "failed before");
        team.ask(mode("b").tag("3")).is(Canary, "image");
    }
}

#[test]
fn a_fix_that_is_promoted_after_an_abort_succeeds_and_the_failure_still_holds() {
    for way in WAYS {
        let mut team = Team::running(way, mode("a"));
        team.try_for(60, mode("b"))
            .abort(FAILED_ANALYSIS)
            .try_for(2 * SOAK, mode("c"))
            .has("Succeeded Failed/Degraded Pending")
            .promote()
            .has("Succeeded Failed/Degraded Succeeded");
        team.ask(mode("b")).is(Hold, "failed before");
    }
}

#[test]
fn an_analysis_that_could_not_measure_and_a_persons_abort_are_no_failure() {
    for way in WAYS {
        for reason in [NO_VALUES, BY_HAND] {
            let mut team = Team::running(way, mode("a"));
            team.try_for(2 * SOAK, mode("b")).abort(reason);
            team.cluster.wait(2 * SOAK).has("Succeeded Pending");
            assert!(team.detail(1).contains("with no failed measurement"));
            team.go_back(mode("a"))
                .has("Succeeded RolledBack Succeeded");
            team.ask(mode("b")).is(Canary, "rolled back");
        }
    }
}

#[test]
fn a_crash_keeps_its_symptom_though_the_abort_comes_before_its_third() {
    for way in WAYS {
        for (seconds, reason) in [(20, NO_VALUES), (120, FAILED_ANALYSIS)] {
            let mut team = Team::running(way, mode("a"));
            team.try_for(seconds, mode("crash"))
                .abort(reason)
                .has("Succeeded Failed/CrashLoop")
                .go_back(mode("a"))
                .has("Succeeded Failed/CrashLoop Succeeded");
            team.ask(mode("crash")).is(Hold, "failed before");
        }
    }
}

#[test]
fn a_retry_that_is_promoted_takes_the_failure_back() {
    for way in WAYS {
        let mut team = Team::running(way, mode("a"));
        team.try_for(60, mode("b"))
            .abort(FAILED_ANALYSIS)
            .promote()
            .has("Succeeded Succeeded");
        assert_eq!(team.cluster.records()[1].spec.outcome.undone_at, None);
    }
}

#[test]
fn a_new_leader_reads_an_abort_from_the_status_even_of_a_change_that_nobody_saw() {
    for way in WAYS {
        for was_seen in [true, false] {
            let mut team = Team::running(way, mode("a"));
            team.store(mode("b"));
            if was_seen {
                team.cluster.wait(30);
            }
            team.cluster.now += SignedDuration::from_mins(5);
            team.store_abort(FAILED_ANALYSIS);
            team.cluster.now += SignedDuration::from_mins(5);
            team.cluster.restart_leader().wait(60);
            team.has("Succeeded Failed/Degraded");
        }
    }
}

#[test]
fn an_abort_that_is_still_in_the_status_says_nothing_of_a_later_edit() {
    let settings = |value| config_map("settings", json!({"COLOUR": value}));
    for way in WAYS {
        let mut cluster = Cluster::with_nodes(3);
        cluster.store(settings("red"));
        let mut team = Team::running_in(cluster, way, mode("a").env_from("settings"));
        team.try_for(60, mode("b").env_from("settings"))
            .abort(FAILED_ANALYSIS);
        team.cluster
            .soak(settings("blue"))
            .has("Succeeded Failed/Degraded Pending");
    }
}

#[test]
fn a_change_that_is_found_aborted_is_not_taken_for_a_good_state() {
    for way in WAYS {
        let mut team = Team::running(way, mode("a"));
        team.try_for(60, mode("b")).abort(FAILED_ANALYSIS);
        team.cluster.world.history = History::default();
        team.cluster.restart_leader().wait(2 * SOAK).has("Pending");
        team.ask(mode("a")).is(Proceed, "returns to a state");
    }
}

#[test]
fn new_errors_in_the_log_of_a_canary_are_a_concern_and_leave_its_verdict_standing() {
    for way in WAYS {
        let mut team = Team::running_in(with_errors_in_mode_b(), way, mode("a"));
        team.try_for(2 * SOAK, mode("b")).has("Succeeded Pending");
        assert!(team.cluster.records()[1].has_open_concern());
        team.abort(FAILED_ANALYSIS)
            .go_back(mode("a"))
            .has("Succeeded Failed/Degraded Succeeded");
        assert!(team.detail(1).contains("error-rate"));
        team.ask(mode("b")).is(Hold, "failed before");
    }
}

#[test]
fn a_crash_after_the_promotion_is_the_edited_workloads_and_is_held() {
    for way in WAYS {
        let mut team = Team::running(way, mode("a"));
        team.try_for(60, mode("b")).promote();
        let outage = Faults {
            outage: true,
            ..Faults::default()
        };
        team.cluster.with(outage).wait(120);
        team.has("Succeeded Failed/CrashLoop").store(mode("a"));
        team.cluster.with(Faults::default());
        team.promote().has("Succeeded Failed/CrashLoop Succeeded");
        team.ask(mode("b")).is(Hold, "failed before");
    }
}

#[test]
fn new_errors_in_a_promoted_change_are_held_after_its_undo() {
    for way in WAYS {
        let mut team = Team::running_in(with_errors_in_mode_b(), way, mode("a"));
        team.try_for(60, mode("b")).promote();
        assert!(team.cluster.records()[1].has_open_concern());
        team.try_for(60, mode("a")).promote();
        team.has("Succeeded Failed/Degraded Succeeded");
        team.ask(mode("b")).is(Hold, "failed before");
    }
}

#[test]
fn a_canary_that_a_person_aborts_for_its_new_errors_is_held_after_its_undo() {
    for way in [Way::Rollout, Way::WorkloadRef] {
        let mut team = Team::running_in(with_errors_in_mode_b(), way, mode("a"));
        team.try_for(SOAK, mode("b"))
            .abort(BY_HAND)
            .go_back(mode("a"));
        team.has("Succeeded Failed/Degraded Succeeded");
        team.ask(mode("b")).is(Hold, "failed before");
    }
}

#[test]
fn a_return_to_what_was_promoted_succeeds_though_its_own_soak_was_cut_short() {
    for way in WAYS {
        let mut team = Team::running(way, mode("a"));
        team.try_for(60, mode("b")).promote_for(30);
        team.try_for(60, mode("c"))
            .abort(FAILED_ANALYSIS)
            .go_back(mode("b"));
        team.has("Succeeded Superseded Failed/Degraded Succeeded");
        team.ask(mode("c")).is(Hold, "failed before");
    }
}

#[test]
fn the_success_of_flaggers_earlier_run_says_nothing_of_a_change_made_as_it_ended() {
    let mut team = Team::running(Way::Flagger, mode("a"));
    team.try_for(60, mode("b")).promote_for(0);
    let next = team.manifest(mode("c"));
    team.cluster.apply(next, 5).set_canary("Succeeded", 0);
    team.cluster
        .wait(2 * SOAK)
        .has("Succeeded Superseded Pending");
}

#[test]
fn only_the_primarys_own_settings_show_that_flagger_has_promoted_a_change() {
    type Version = fn(&str, &str) -> App;
    let versions: [Version; 5] = [
        |value, _| mode("a").env("API_TOKEN", format!("{value}1x9Kq2")),
        |value, _| mode("a").env("DB_HOST", ["pg", "pg-primary"][usize::from(value == "new")]),
        |value, suffix| {
            let source = json!({"secretRef": {"name": format!("{value}{suffix}")}});
            mode("a").container(json!({"envFrom": [source]}))
        },
        |value, suffix| {
            let secret = json!({"name": format!("{value}{suffix}"), "key": "login"});
            mode("a").variable(json!({"name": "LOGIN", "valueFrom": {"secretKeyRef": secret}}))
        },
        |value, suffix| {
            let volume =
                json!({"name": "keys", "secret": {"secretName": format!("{value}{suffix}")}});
            mode("a").pod(json!({"volumes": [volume]}))
        },
    ];
    for version in versions {
        println!("{:?}", version("new", ""));
        let mut team = Team::running(Way::Flagger, version("old", ""));
        team.try_for(60, version("new", ""));
        team.applied = version("old", "-primary").env("LOG", "debug");
        team.copy_to_primary();
        team.cluster.wait(2 * SOAK).has("Succeeded Pending");

        team.applied = version("new", "-primary");
        team.copy_to_primary();
        team.try_for(60, version("new", "").tag("3"))
            .abort(FAILED_ANALYSIS);
        team.go_back(version("new", ""))
            .has("Succeeded Superseded Failed/Degraded Succeeded");
    }
}

#[test]
fn an_edit_is_promoted_once_flagger_has_copied_its_config_map() {
    let settings = |name, colour| config_map(name, json!({"COLOUR": colour}));
    let mut cluster = Cluster::with_nodes(3);
    cluster.store(settings("settings", "red"));
    cluster.store(settings("settings-primary", "red"));
    let reading = |name, stamp| mode("a").env_from(name).annotated("checksum/config", stamp);
    let mut team = Team::running_in(cluster, Way::Flagger, reading("settings", 1));
    team.applied = reading("settings-primary", 1);
    team.copy_to_primary();
    team.cluster.wait(SOAK).store(settings("settings", "blue"));
    team.try_for(2 * SOAK, reading("settings", 2))
        .has("Succeeded Pending");
    team.cluster.store(settings("settings-primary", "blue"));
    team.applied = reading("settings-primary", 2);
    team.copy_to_primary();
    team.cluster.wait(SOAK + 60).has("Succeeded Succeeded");
}

#[test]
fn an_edit_that_the_stable_pods_never_start_with_does_not_excuse_a_repeat() {
    let settings = |value| config_map("settings", json!({"COLOUR": value}));
    let reading = |value| mode(value).env_from("settings");
    let mut cluster = Cluster::with_nodes(3);
    cluster.store(settings("red"));
    let mut team = Team::running_in(cluster, Way::Rollout, reading("a"));
    team.cluster.apply(settings("blue"), 30);
    team.try_for(60, reading("b"))
        .abort(FAILED_ANALYSIS)
        .go_back(reading("a"));
    team.ask(reading("b")).is(Hold, "failed before");
}

fn with_errors_in_mode_b() -> Cluster {
    let mut cluster = Cluster::with_nodes(3);
    cluster.logs = Some(Logs::of(|writer| {
        let level = if writer.mode == "b" { "error" } else { "info" };
        format!("level=info msg=tick\nlevel={level} msg=charged")
    }));
    cluster
}

#[test]
fn with_no_event_flaggers_failure_counts_only_if_its_checks_were_seen_to_fail() {
    for (failed_checks, outcome) in [(2, "Failed/Degraded"), (1, "Pending")] {
        let mut team = Team::running(Way::Flagger, mode("a"));
        let cluster = &mut team.try_for(60, mode("b")).cluster;
        cluster.set_canary("Progressing", failed_checks);
        cluster.set_canary("Failed", 0);
        cluster.wait(60).has(&format!("Succeeded {outcome}"));
    }
}

#[test]
fn a_failed_run_is_named_with_its_secrets_masked_and_its_words_cut() {
    let mut team = Team::running(Way::Rollout, mode("a"));
    let message = format!(
        "GET https://bot:hunter2secret@example.com {}",
        "so ".repeat(900)
    );
    let run = json!({"name": "payments-2-pre", "status": "Failed", "message": message});
    let cluster = &mut team.try_for(60, mode("b")).cluster;
    cluster.abort_rollout(json!({"blueGreen": {"prePromotionAnalysisRunStatus": run}}));
    cluster.wait(5).has("Succeeded Failed/Degraded");
    let detail = team.detail(1);
    assert!(
        detail.contains("payments-2-pre") && !detail.contains("hunter2") && detail.len() < 400,
        "{detail}"
    );
}

#[test]
fn none_is_rolled_back_automatically() {
    let opted_in =
        |value| mode(value).metadata(json!({"labels": {"precedent.dev/rollback": "auto"}}));
    for way in WAYS {
        let mut team = Team::running(way, opted_in("a"));
        team.cluster.rolling_back();
        team.try_for(120, opted_in("crash"))
            .has("Succeeded Failed/CrashLoop");
        let rollback = team.cluster.records()[1].spec.rollback.clone().unwrap();
        assert_eq!(rollback.phase, RollbackPhase::Declined);
        assert!(rollback.reason.unwrap().ends_with("manages it"));
    }
}

#[test]
fn the_advice_names_the_undo_that_works_for_what_people_edit() {
    for (way, command) in [
        (Way::Rollout, "kubectl argo rollouts undo payments -n prod"),
        (
            Way::WorkloadRef,
            "kubectl -n prod rollout undo deploy/payments",
        ),
    ] {
        let team = Team::running(way, mode("a"));
        let advice = advise(&team.ask(mode("b")).0, &team.cluster.world.history);
        let plan = advice.rollback_plan.unwrap();
        assert!(
            plan.ends_with(&format!("{command} --to-revision=1")),
            "{plan}"
        );
    }
}

#[test]
fn a_rollout_that_borrows_its_template_has_no_record_and_is_not_judged() {
    let team = Team::running(Way::WorkloadRef, mode("a"));
    let (world, runner) = (
        &team.cluster.world,
        Target::new(Kind::Rollout, "prod", "runner"),
    );
    assert!(world.history.timeline(&runner).is_empty());
    assert!(
        !world
            .inventory
            .judges(world.inventory.workload(&runner).unwrap())
    );
}
