//! A change is judged by those who depend on it too.

mod objects;

use serde_json::json;

use super::model::{Cluster, Fate, Faults, SOAK};
use crate::{
    api::{ConcernPhase, Doubt, Kind, Record, Target, Verdict},
    commands::incident::{Incident, investigate},
    history::prose::Corpus,
    judge::consumers,
    neighbours::Neighbours,
    recorder::notices::{self, Occasion},
    testing::{App, service, workload},
};

fn db(mode: &str) -> App {
    let recreated = json!({"strategy": {"type": "Recreate"}});
    workload("db").env("MODE", mode).spec(recreated)
}

fn caller(name: &str) -> App {
    workload(name).env("DB_URL", "http://db:8080")
}

fn deploy(name: &str) -> Target {
    Target::new(Kind::Deployment, "prod", name)
}

/// `db` and these workloads have all run well for a while.
fn running(others: impl IntoIterator<Item = App>) -> Cluster {
    let mut cluster = Cluster::with_nodes(3);
    cluster.has_logs = true;
    cluster.list_other(&service("db")).store(db("good").json());
    for other in others {
        cluster.store(other.json());
    }
    cluster.wait(2 * SOAK + 60);
    cluster
}

impl Cluster {
    /// These workloads' pods crash from now on, or stop doing so, and this many seconds pass.
    fn crashing(&mut self, names: &[&str], seconds: i64) -> &mut Self {
        let faults = Faults {
            outage: true,
            ..Faults::default()
        };
        let crashing = names.iter().map(|name| (deploy(name), faults.clone()));
        self.own_faults = crashing.collect();
        self.wait(seconds)
    }

    /// `db` turns strict, and `api` crashes until that is undone.
    fn break_and_undo(&mut self) -> &mut Self {
        self.apply(db("strict"), 30).crashing(&["api"], 200);
        self.apply(db("good"), 30).crashing(&[], 120)
    }

    #[track_caller]
    fn outcomes(&mut self, target: &Target, expected: &str) -> &mut Self {
        let records = self.world.history.timeline(target).iter();
        let outcomes: Vec<_> = records
            .map(|record| record.spec.outcome.to_string())
            .collect();
        assert_eq!(outcomes.join(" "), expected, "{target}");
        self
    }

    fn nth(&self, target: &Target, position: usize) -> &Record {
        &self.world.history.timeline(target)[position]
    }

    /// Those of the first change to `db`.
    fn phases(&self) -> Vec<ConcernPhase> {
        let concerns = self.nth(&deploy("db"), 1).spec.concerns.iter();
        concerns.map(|concern| concern.phase).collect()
    }

    fn incident(&self, name: &str) -> Incident {
        let neighbours = Neighbours::of(&self.world);
        investigate(
            neighbours,
            &Corpus::default(),
            &deploy(name),
            crate::commands::incident::Clues::default(),
            self.now,
        )
    }
}

#[test]
fn a_change_that_breaks_its_caller_has_a_concern_and_is_the_first_suspect() {
    let mut cluster = running([caller("api")]);
    cluster
        .apply(db("strict"), 30)
        .crashing(&["api"], SOAK + 60);
    cluster.outcomes(&deploy("db"), "Succeeded Succeeded");
    cluster.outcomes(&deploy("api"), "Succeeded Failed/CrashLoop");
    assert_eq!(cluster.phases(), [ConcernPhase::Open]);
    cluster.ask(db("strict").within("staging")).is(
        Verdict::Canary,
        "raised a concern in prod: deploy/api crash-looped after it",
    );
    cluster
        .ask(db("good"))
        .is(Verdict::Proceed, "ran well here");

    let incident = cluster.incident("api");
    assert_eq!(
        incident.suspects[0].record.title(),
        "env.MODE good -> strict"
    );
    assert_eq!(
        *incident.failure.unwrap().spec.outcome.logs,
        ["FATAL cannot start"]
    );
    let undo = "run: precedent -n prod rollback deploy/db";
    assert!(
        incident.next_step.to_string().ends_with(undo),
        "{}",
        incident.next_step
    );
    let way_back = cluster.incident("db").last_good;
    assert_eq!(way_back.unwrap().title(), "created");
}

#[test]
fn an_undo_that_ends_the_harm_confirms_it_and_the_repeat_is_held() {
    let mut cluster = running([caller("api")]);
    cluster.break_and_undo();
    cluster.outcomes(&deploy("db"), "Succeeded Failed/BrokeDependent Pending");
    cluster.outcomes(&deploy("api"), "Succeeded Failed/CrashLoop Succeeded");
    cluster.ask(db("strict")).is(Verdict::Hold, "failed before");
    let (incident, culprit) = (cluster.incident("api"), &cluster.nth(&deploy("db"), 1).name);
    assert!(incident.failure.is_none());
    assert_eq!(
        incident.next_step.to_string(),
        format!(
            "It failed after {culprit}, a change to deploy/db, and recovered when that was undone."
        )
    );

    cluster.soak(caller("api").tag("2"));
    let reason = "deploy/api, which it broke, has changed or gone since";
    cluster.ask(db("strict")).is(Verdict::Canary, reason);
    cluster.soak(db("strict"));
    assert!(cluster.nth(&deploy("db"), 1).spec.cleared.is_some());
}

#[test]
fn a_leader_that_is_lost_at_any_write_still_confirms_it() {
    for writes in 0..14 {
        let mut cluster = running([caller("api")]);
        cluster.writes_left = Some(writes);
        cluster.break_and_undo().wait(60);
        let phases = cluster.phases();
        assert_eq!(phases, [ConcernPhase::Confirmed], "after {writes} writes");
    }
}

#[test]
fn a_repeat_that_does_harm_again_clears_nothing() {
    let mut cluster = running([caller("api")]);
    cluster.break_and_undo();
    cluster.apply(db("strict"), 30).crashing(&["api"], 2 * SOAK);
    let first = cluster.nth(&deploy("db"), 1);
    assert!(first.spec.cleared.is_none() && first.symptom().is_some());
}

#[test]
fn harm_that_ends_by_itself_is_dropped_and_its_record_stays() {
    let mut cluster = running([caller("api")]);
    cluster.apply(db("slow90"), 5).crashing(&["api"], 100);
    assert_eq!(cluster.phases(), [ConcernPhase::Open]);
    cluster.crashing(&[], SOAK + 60);
    assert_eq!(cluster.phases(), []);
    cluster.outcomes(&deploy("api"), "Succeeded Failed/CrashLoop Succeeded");
    cluster
        .ask(db("slow90").within("staging"))
        .is(Verdict::Proceed, "ran well");
}

#[test]
fn an_undo_before_the_new_pods_were_up_confirms_nothing() {
    let mut cluster = running([caller("api")]);
    cluster.apply(db("slow120"), 5).crashing(&["api"], 100);
    cluster.apply(db("good"), 30).crashing(&[], 120);
    assert_eq!(cluster.phases(), [ConcernPhase::Unconfirmed]);
    cluster
        .ask(db("slow120"))
        .is(Verdict::Canary, "raised a concern");
}

#[test]
fn another_change_that_ends_the_harm_is_its_fix_with_the_undo_or_without() {
    for is_undone in [false, true] {
        let mut cluster = running([caller("api")]);
        cluster.apply(db("strict"), 30).crashing(&["api"], 200);
        if is_undone {
            cluster.apply(db("good"), 5);
        }
        cluster.apply(caller("api").tag("2"), 5).crashing(&[], 120);
        assert_eq!(cluster.phases(), [ConcernPhase::Fixed]);
        let promotion = cluster.ask(db("strict").within("staging"));
        promotion.is(Verdict::Canary, "recovered after a change to deploy/api");
    }
}

#[test]
fn harm_that_outlasts_the_undo_or_comes_back_was_not_the_changes() {
    let mut cluster = running([caller("api")]);
    cluster.apply(db("strict"), 30).crashing(&["api"], 200);
    cluster.apply(db("good"), 420);
    assert_eq!(cluster.phases(), []);

    let mut cluster = running([caller("api")]);
    cluster.break_and_undo().crashing(&["api"], 420);
    cluster.outcomes(&deploy("db"), "Succeeded RolledBack Pending");
    cluster
        .ask(db("strict"))
        .is(Verdict::Canary, "was rolled back");
}

#[test]
fn of_two_changes_in_one_release_the_one_whose_undo_helps_is_blamed() {
    let cache = |mode| workload("cache").env("MODE", mode);
    let mut cluster = running([caller("api").env("CACHE_HOST", "cache"), cache("a")]);
    cluster.list_other(&service("cache"));
    cluster
        .apply(db("strict"), 10)
        .apply(cache("b"), 20)
        .crashing(&["api"], 200);
    assert!(cluster.nth(&deploy("cache"), 1).has_open_concern());
    cluster.apply(db("good"), 30).crashing(&[], 120);
    assert_eq!(cluster.phases(), [ConcernPhase::Confirmed]);
    assert!(cluster.nth(&deploy("cache"), 1).spec.concerns.is_empty());
}

#[test]
fn an_undo_that_the_caller_crashed_in_spite_of_confirms_nothing() {
    let mut cluster = running([caller("api")]);
    cluster.apply(db("strict"), 30).crashing(&["api"], 60);
    assert_eq!(cluster.phases(), [ConcernPhase::Open]);
    cluster.apply(db("good"), 150).crashing(&[], 120);
    assert_eq!(cluster.phases(), []);
}

#[test]
fn the_change_that_is_mended_keeps_its_concern_and_the_one_undone_in_vain_does_not() {
    let cache = |mode| workload("cache").env("MODE", mode);
    let mut cluster = running([caller("api").env("CACHE_HOST", "cache"), cache("a")]);
    cluster.list_other(&service("cache"));
    cluster.apply(db("strict"), 10).apply(cache("b"), 20);
    cluster.crashing(&["api"], 60).apply(cache("a"), 150);
    cluster.apply(db("lenient"), 30).crashing(&[], 120);
    assert_eq!(cluster.phases(), [ConcernPhase::Fixed]);
    assert!(cluster.nth(&deploy("cache"), 1).spec.concerns.is_empty());
}

#[test]
fn one_undo_of_two_changes_leaves_each_its_concern() {
    let mut cluster = running([caller("api")]);
    cluster.apply(db("strict"), 15);
    cluster.apply(db("strict").env("COLOUR", "red"), 15);
    cluster.crashing(&["api"], 200).apply(db("good"), 30);
    cluster.crashing(&[], 120);
    assert_eq!(cluster.phases(), [ConcernPhase::Fixed]);
}

#[test]
fn an_undo_confirms_nothing_while_a_likelier_cause_of_the_same_failure_is_undone_too() {
    // `api` needs the cache too, at an address that is in a Secret.
    let also_cached = |name| caller(name).env("CACHE_URL", "http://cache:8080");
    let cached = workload("search").env("CACHE_URL", "http://cache:8080");
    let mut cluster = running([workload("cache"), caller("api"), also_cached("web"), cached]);
    cluster.list_other(&service("cache"));
    cluster
        .apply(db("strict"), 100)
        .apply(workload("cache").tag("2"), 30);
    cluster.crashing(&["api", "web", "search"], 200);
    cluster
        .apply(workload("cache"), 5)
        .apply(db("good"), 5)
        .crashing(&[], 120);
    assert_eq!(cluster.phases(), [ConcernPhase::Unconfirmed]);
    cluster
        .ask(db("strict"))
        .is(Verdict::Canary, "raised a concern");
}

#[test]
fn a_dependency_that_is_scaled_to_zero_blames_no_change() {
    let mut cluster = running([caller("api")]);
    let stopped = |mode| db(mode).spec(json!({"replicas": 0}));
    cluster.apply(db("strict"), 90).apply(stopped("strict"), 10);
    let incident = cluster.crashing(&["api"], 200).incident("api");
    assert!(
        incident
            .next_step
            .to_string()
            .contains("deploy/db, which is scaled to zero")
    );
    assert_eq!(cluster.phases(), []);
    cluster.apply(stopped("good"), 20).apply(db("good"), 20);
    cluster.crashing(&[], 120);
    assert_eq!(cluster.phases(), []);
    cluster.outcomes(&deploy("api"), "Succeeded Failed/CrashLoop Succeeded");
}

#[test]
fn an_edit_that_an_operator_passes_on_comes_before_the_change_that_it_made() {
    let cache = |mode| {
        let metadata = json!({"name": "db", "namespace": "prod", "uid": "1", "managedFields": [{"manager": "kubectl"}]});
        json!({"apiVersion": "example.com/v1", "kind": "Cache", "metadata": metadata, "spec": {"mode": mode}})
    };
    let owned = |mode| {
        let mut manifest = db(mode).json();
        let owner = json!({"apiVersion": "example.com/v1", "kind": "Cache", "name": "db", "uid": "1", "controller": true});
        manifest["metadata"]["ownerReferences"] = json!([owner]);
        manifest
    };
    let mut cluster = running([caller("api")]);
    cluster.list_other(&cache("good")).apply(owned("good"), 60);
    cluster
        .write_other(&cache("strict"), 1)
        .apply(owned("strict"), 30);
    let suspects = cluster.crashing(&["api"], 200).incident("api").suspects;
    assert_eq!(suspects[0].record.title(), "spec.mode good -> strict");
    assert!(
        suspects[0]
            .undo
            .as_ref()
            .unwrap()
            .contains("patch cache.example.com/db")
    );
    assert_eq!(suspects[1].record.target(), deploy("db"));
    assert_eq!(suspects[1].undo, None);
}

#[test]
fn a_rollback_that_does_harm_is_never_held() {
    let mut cluster = running([caller("api")]);
    cluster.soak(db("strict"));
    cluster.apply(db("good"), 30).crashing(&["api"], 200);
    cluster.apply(db("strict"), 30).crashing(&[], 120);
    cluster
        .ask(db("good"))
        .is(Verdict::Canary, "raised a concern");
}

#[test]
fn its_own_victims_are_no_outage_and_strangers_are() {
    for (is_caller, doubt) in [(true, None), (false, Some(Doubt::OthersFailed))] {
        let other = |name| {
            if is_caller {
                caller(name)
            } else {
                workload(name)
            }
        };
        let mut cluster = running(["api", "orders", "carts"].map(other));
        // Their pods are on other nodes than its own.
        cluster.store(db("crash").spec(json!({"replicas": 3})).json());
        cluster.crashing(&["api", "orders", "carts"], 200);
        assert_eq!(cluster.nth(&deploy("db"), 1).spec.outcome.doubt, doubt);
    }
}

#[test]
fn a_whole_tenth_of_strangers_is_an_outage_even_after_a_release_to_them_all() {
    let names = ["red", "green", "blue"];
    for (has_changed, healthy, doubt) in [
        (false, 26, Some(Doubt::OthersFailed)),
        (false, 27, None),
        (true, 0, Some(Doubt::OthersFailed)),
    ] {
        let strangers = names.map(|namespace| workload("shop").within(namespace));
        let rest = (0..healthy).map(|number| workload(&format!("app-{number}")));
        let mut cluster = running(rest.chain(strangers.clone()));
        for stranger in strangers.into_iter().filter(|_| has_changed) {
            cluster.store(stranger.tag("2").json());
        }
        cluster.wait(SOAK + 60);
        let faults = Faults {
            outage: true,
            ..Faults::default()
        };
        for namespace in names {
            let stranger = Target::new(Kind::Deployment, namespace, "shop");
            cluster.own_faults.insert(stranger, faults.clone());
        }
        cluster.apply(db("crash").spec(json!({"replicas": 3})), 200);
        let outcome = &cluster.nth(&deploy("db"), 1).spec.outcome;
        assert_eq!(outcome.doubt, doubt, "{has_changed}, {healthy}");
    }
}

#[test]
fn what_has_been_failing_for_long_is_no_outage() {
    let mut cluster = running(["reports", "exports"].map(workload));
    cluster.crashing(&["reports", "exports"], 1200);
    cluster.apply(db("crash"), 200).soak(db("good"));
    cluster.ask(db("crash")).is(Verdict::Hold, "failed before");
}

#[test]
fn an_outage_beside_a_change_gives_it_no_concern() {
    let mut cluster = running([caller("api"), workload("reports"), workload("exports")]);
    cluster.apply(db("strict"), 30).crashing(&["api"], 60);
    cluster.crashing(&["api", "reports", "exports"], 60);
    assert_eq!(cluster.phases(), []);
}

#[test]
fn a_dependency_that_fails_by_itself_blames_no_change() {
    let cache = |mode| workload("cache").env("MODE", mode);
    let api = caller("api").env("CACHE_HOST", "cache");
    let mut cluster = running([api.clone(), cache("a")]);
    cluster.list_other(&service("cache")).soak(api.tag("2"));
    cluster.apply(cache("b"), 120).crashing(&["db", "api"], 200);
    assert!(cluster.nth(&deploy("cache"), 1).spec.concerns.is_empty());
    cluster.outcomes(&deploy("api"), "Succeeded Succeeded Failed/CrashLoop");
}

#[test]
fn a_repeat_is_held_only_while_its_dependency_is_as_it_was() {
    for (minutes_between, fact) in [(1, "had just changed"), (60, "had changed")] {
        let mut cluster = running([caller("api")]);
        cluster.apply(db("strict"), minutes_between * 60);
        let at_start = Faults {
            of_new_pods: Some(Fate::Crashes),
            ..Faults::default()
        };
        cluster.own_faults.insert(deploy("api"), at_start);
        cluster
            .apply(caller("api").tag("2"), 200)
            .apply(caller("api"), 30);
        cluster
            .ask(caller("api").tag("2"))
            .is(Verdict::Hold, "failed before");
        cluster.apply(db("good"), 30).crashing(&[], 60);
        let reason = format!("deploy/db {fact} at the time");
        cluster
            .ask(caller("api").tag("2"))
            .is(Verdict::Canary, &reason);
    }
}

#[test]
fn a_crash_that_outlasts_the_undo_of_its_dependency_is_its_own() {
    let bad = || caller("api").tag("bad");
    for (seconds_between_undos, verdict, reason) in [
        (10, Verdict::Canary, "deploy/db had just changed"),
        (400, Verdict::Hold, "failed before"),
    ] {
        let mut cluster = running([caller("api")]);
        cluster.apply(db("strict"), 60).apply(bad(), 200);
        cluster.apply(db("good"), seconds_between_undos);
        cluster.apply(caller("api"), 60);
        cluster.ask(bad()).is(verdict, reason);
    }
}

#[test]
fn no_dependency_explains_a_memory_kill_or_an_error_that_names_the_setting() {
    for bad in [
        caller("api").memory("16Mi"),
        caller("api").env("MODE", "crash"),
    ] {
        let mut cluster = running([caller("api")]);
        cluster.apply(db("strict"), 60).apply(bad.clone(), 200);
        cluster.apply(caller("api"), 5).apply(db("good"), 60);
        cluster.ask(bad).is(Verdict::Hold, "failed before");
    }
}

#[test]
fn pods_that_next_start_hours_later_still_show_the_harm() {
    let mut cluster = running([caller("api")]);
    cluster.apply(db("strict"), 3 * 3600);
    cluster.evict_all(&deploy("api")).crashing(&["api"], 200);
    assert_eq!(cluster.phases(), [ConcernPhase::Open]);

    let mut cluster = running([caller("api")]);
    cluster
        .apply(db("strict"), 3 * 3600)
        .crashing(&["api"], 200);
    assert_eq!(cluster.phases(), []);
}

#[test]
fn a_caller_that_only_loses_its_readiness_counts_and_is_told_from_one_that_crashes_slowly() {
    for (fate, harm, outcomes) in [
        (
            Fate::NeverReady,
            "stopped being ready",
            "Succeeded Failed/NotReady Succeeded",
        ),
        (
            Fate::CrashesAfter(25),
            "crash-looped",
            "Succeeded Failed/CrashLoop Succeeded",
        ),
    ] {
        let mut cluster = running([caller("api")]);
        cluster.apply(db("strict"), 30);
        let faults = Faults {
            of_all_pods: Some(fate),
            ..Faults::default()
        };
        cluster.own_faults.insert(deploy("api"), faults);
        // Each wait ends in a look, so the pod is also seen between its crashes.
        for _ in 0..24 {
            cluster.wait(5);
        }
        cluster.apply(db("good"), 30).crashing(&[], 120);
        cluster.outcomes(&deploy("api"), outcomes);
        let told = cluster.nth(&deploy("db"), 1).spec.concerns[0].sentence("prod");
        assert!(
            told.starts_with(&format!("deploy/api {harm} after it")),
            "{told}"
        );
        assert_eq!(cluster.phases(), [ConcernPhase::Confirmed]);
    }
}

#[test]
fn failing_jobs_count_as_their_cron_job() {
    let mut cluster = running([]);
    let nightly = Target::new(Kind::CronJob, "prod", "nightly");
    cluster
        .apply(caller("nightly").of_kind(Kind::CronJob), 60)
        .apply(db("strict"), 0);
    let crashing = Faults {
        outage: true,
        ..Faults::default()
    };
    cluster.own_faults.insert(nightly.clone(), crashing);
    cluster.wait(120).apply(db("good"), 0).crashing(&[], 120);
    cluster.outcomes(&nightly, "Succeeded Failed/JobFailed Succeeded");
    assert_eq!(cluster.phases(), [ConcernPhase::Confirmed]);
}

#[test]
fn a_pair_that_only_a_record_shows_is_learnt_and_never_held() {
    let mut cluster = running([workload("api")]);
    cluster.apply(db("strict"), 30).crashing(&["api"], 200);
    assert_eq!(cluster.phases(), []);
    cluster.apply(db("good"), 30).crashing(&[], 120);
    assert_eq!(cluster.phases(), [ConcernPhase::Unconfirmed]);
    cluster.outcomes(&deploy("api"), "Succeeded");
    cluster
        .ask(db("strict"))
        .is(Verdict::Canary, "recovered when it was undone");

    let known = consumers::of(Neighbours::of(&cluster.world), &deploy("db"), None);
    let inferred = known.iter().find(|consumer| consumer.inferred);
    assert_eq!(inferred.unwrap().name, "deploy/api");
    cluster
        .wait(3600)
        .apply(db("other"), 30)
        .apply(workload("reports"), 30);
    let incident = cluster.crashing(&["api"], 200).incident("api");
    let db_first = incident
        .suspects
        .iter()
        .find(|suspect| suspect.record.target() != deploy("api"));
    let reason = "deploy/api has been seen to fail with deploy/db";
    assert!(
        db_first
            .unwrap()
            .reasons
            .iter()
            .any(|given| given == reason)
    );
}

#[test]
fn a_change_in_another_namespace_just_before_the_failure_is_a_suspect_with_no_known_tie() {
    let mut cluster = running([workload("api"), workload("queue").within("infra")]);
    cluster.apply(workload("queue").within("infra").tag("2"), 30);
    let incident = cluster.crashing(&["api"], 200).incident("api");
    let mut reasons = incident
        .suspects
        .iter()
        .flat_map(|suspect| &suspect.reasons);
    assert!(reasons.any(|reason| reason == "it is to a neighbour, deploy/queue in infra"));
}

#[test]
fn a_concern_copies_no_log_from_another_namespace_and_is_told_after_two_minutes() {
    let far = workload("api")
        .within("staging")
        .env("DB_URL", "http://db.prod:8080");
    let mut cluster = running([far]);
    let crashing = Faults {
        outage: true,
        ..Faults::default()
    };
    cluster.apply(db("strict"), 30);
    cluster
        .own_faults
        .insert(Target::new(Kind::Deployment, "staging", "api"), crashing);
    let told = |cluster: &Cluster| {
        let (due, _) = notices::due(&cluster.world.history, &[Occasion::Concern], cluster.now);
        due.len()
    };
    assert_eq!(told(cluster.wait(100)), 0);
    assert_eq!(told(cluster.wait(40)), 1);
    let concern = &cluster.nth(&deploy("db"), 1).spec.concerns[0];
    assert!(concern.logs.is_empty() && concern.dependent.namespace == "staging");
}

#[test]
fn new_labels_that_leave_the_service_behind_are_still_a_suspect() {
    let mut cluster = running([caller("api")]);
    let mut relabelled = db("good").json();
    relabelled["spec"]["template"]["metadata"]["labels"]["app"] = "database".into();
    cluster.apply(relabelled, 30).crashing(&["api"], 200);
    assert_eq!(cluster.phases(), [ConcernPhase::Open]);
}

#[test]
fn a_cause_whose_record_cannot_be_read_is_still_named() {
    let mut cluster = running([caller("api")]);
    cluster.apply(db("strict"), 30).crashing(&["api"], 200);
    let cause = cluster.nth(&deploy("db"), 1).name.clone();
    cluster.world.history.remove(&"prod".into(), &cause);
    let next_step = cluster.incident("api").next_step.to_string();
    let start = format!("It began to fail after {cause}, a change to deploy/db, whose record");
    assert!(next_step.starts_with(&start), "{next_step}");
}
