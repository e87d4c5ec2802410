use serde_json::json;

use super::*;
use crate::{
    api::{Kind, OutcomeResult, Symptom::CrashLoop, Trigger},
    testing::{App, Story, app, config_map, service, workload},
};

fn timeout(ms: u32) -> App {
    app().env("GATEWAY_TIMEOUT_MS", ms)
}

fn about(story: &Story, kind: Kind, clues: Clues<'_>) -> Incident {
    let corpus = Corpus::of(story.world().history.records());
    let target = Target::new(kind, "prod", "payments");
    let neighbours = Neighbours::of(story.world());
    investigate(neighbours, &corpus, &target, clues, story.now)
}

fn alerted(story: &Story, text: &str) -> Incident {
    let clues = Clues {
        text,
        ..Clues::default()
    };
    about(story, Kind::Deployment, clues)
}

fn command(story: &Story, kind: Kind) -> String {
    let step = about(story, kind, Clues::default()).next_step;
    step.command.unwrap()
}

fn troubles(story: &Story) -> Lately {
    let mut found = lately(&story.world().history, |_| true, story.now);
    found.explain(
        Neighbours::of(story.world()),
        &crate::Map::default(),
        story.now,
    );
    found
}

/// The pods of `payments` fail, with no change since its last record.
fn relapse(mut story: Story) -> Story {
    let (now, target) = (story.now, Target::new(Kind::Deployment, "prod", "payments"));
    let mut record = Record::clone(story.history().latest(&target).unwrap());
    let spec = &mut record.spec;
    (spec.changed_at, spec.changes) = (now + jiff::SignedDuration::from_mins(1), [].into());
    spec.outcome = crate::api::Outcome::new(OutcomeResult::Failed, spec.changed_at);
    spec.outcome.symptom = Some(CrashLoop);
    spec.rollout.as_mut().unwrap().trigger = Trigger::Restarted;
    (story.now, record.name) = (spec.changed_at, "relapse".into());
    story.history().insert(record);
    story
}

#[test]
fn a_failure_is_a_likelier_suspect_than_its_undo_and_a_creation_is_none() {
    let story = Story::new().broke(CrashLoop, timeout(30), timeout(8));
    let suspects = alerted(&story, "gateway timeouts").suspects;
    let titles: Vec<_> = suspects.iter().map(|one| one.record.title()).collect();
    assert_eq!(
        titles,
        [
            "env.GATEWAY_TIMEOUT_MS 30 -> 8",
            "env.GATEWAY_TIMEOUT_MS 8 -> 30"
        ]
    );
}

#[test]
fn a_rollback_that_is_known_only_in_words_is_a_suspect_and_a_similar_incident() {
    let told = json!({
        "description": "Migration that builds an index",
        "outcome": {"result": "RolledBack", "detail": "Writes waited on the table lock."},
        "fixes": [{"action": "Cancel the migration", "effect": "Worked"}],
    });
    let story = Story::new().ran([app()]).told("prod", &told);
    let incident = alerted(&story, "writes are waiting on a table lock");
    assert_eq!(incident.suspects[0].record.name, "told");
    assert_eq!(incident.similar[0].name, "told");
    assert_eq!(incident.fixes[0].action, "Cancel the migration");
}

#[test]
fn a_rollback_is_advised_only_where_it_would_work() {
    let failing = |kind| {
        let story = Story::new().ran([timeout(30).of_kind(kind)]);
        story.failed(CrashLoop, [timeout(8).of_kind(kind)])
    };
    let of_failing = |kind| command(&failing(kind), kind);
    assert_eq!(
        of_failing(Kind::StatefulSet),
        "precedent -n prod rollback sts/payments"
    );
    assert!(of_failing(Kind::CronJob).starts_with("precedent -n prod explain payments-"));

    let undone = |kind| failing(kind).pending([timeout(30).of_kind(kind)]);
    assert_eq!(
        command(&undone(Kind::Deployment), Kind::Deployment),
        "kubectl -n prod get pods --watch"
    );
    let clues = Clues {
        stuck_pods: &["payments-2".into()],
        ..Clues::default()
    };
    for mended_with in [30, 40] {
        let attempt = [timeout(mended_with).of_kind(Kind::StatefulSet)];
        let stuck = about(
            &failing(Kind::StatefulSet).pending(attempt),
            Kind::StatefulSet,
            clues,
        );
        assert_eq!(
            stuck.next_step.command.unwrap(),
            "kubectl -n prod delete pod payments-2"
        );
    }
}

#[test]
fn a_failure_with_no_change_blames_no_good_release() {
    let story = relapse(Story::new().ran([timeout(30)]).ran([timeout(40)]).later(3));
    assert_eq!(
        command(&story, Kind::Deployment),
        "kubectl -n prod describe deploy/payments"
    );
    assert_eq!(troubles(&story).troubles[0].cause, None);
}

#[test]
fn a_failure_with_no_change_gets_the_command_that_undoes_another_workloads() {
    let db = |mode| workload("db").env("MODE", mode);
    let story = Story::new().ran([app(), db("good")]).later(3);
    let story = relapse(story.pending([db("strict")]));
    let step = alerted(&story, "").next_step;
    assert!(step.lead().contains("nothing is known to tie the two"));
    assert_eq!(
        step.command.unwrap(),
        "precedent -n prod rollback deploy/db"
    );
}

#[test]
fn failures_with_one_cause_are_one_trouble_and_the_graph_shows_the_way() {
    let db = |mode| workload("db").env("MODE", mode).json();
    let caller = app().env("DB_HOST", "db:8080").json();
    let story = Story::new().ran([db("good"), service("db"), caller]);
    let story = relapse(story.later(3).failed(CrashLoop, [db("strict")]));

    let Lately { troubles, .. } = troubles(&story);
    let [trouble] = troubles.as_slice() else {
        panic!("{troubles:?}");
    };
    assert_eq!((trouble.failing.len(), &*trouble.target.name), (2, "db"));
    assert_eq!(
        trouble.cause.as_ref().unwrap().title(),
        "env.MODE good -> strict"
    );

    let nodes = alerted(&story, "").graph.nodes;
    let drawn = nodes
        .iter()
        .map(|node| (&*node.target.name, node.steps, node.condition));
    assert_eq!(
        drawn.collect::<Vec<_>>(),
        [
            ("db", 1, Condition::ChangedAndFailing),
            ("payments", 0, Condition::Failing)
        ]
    );
}

#[test]
fn what_is_rolling_out_is_listed_and_a_deleted_workload_is_not_failing() {
    let story = Story::new().ran([timeout(30), workload("db")]);
    let story = story.failed(CrashLoop, [timeout(8)]);
    let mut found = troubles(&story.pending([workload("db").env("MODE", "new")]));
    assert_eq!((found.failing.len(), found.rolling_out.len()), (1, 1));
    found.drop_stopped(&"staging".into(), &crate::objects::Inventory::default());
    assert_eq!(found.failing.len(), 1);
    found.drop_stopped(&"prod".into(), &crate::objects::Inventory::default());
    assert_eq!(found.failing, []);
}

#[test]
fn a_workload_that_is_scaled_to_zero_is_not_failing() {
    let stopped = timeout(8).spec(json!({"replicas": 0}));
    let story = Story::new().ran([timeout(30)]).failed(CrashLoop, [stopped]);
    let mut found = troubles(&story);
    assert_eq!(found.failing.len(), 1);
    found.drop_stopped(&"prod".into(), &story.world().inventory);
    assert_eq!(found.failing, []);
}

#[test]
fn a_failure_that_outlasts_a_rollback_or_a_dismissal_has_no_cause_and_gets_no_rollback() {
    let failing = || {
        Story::new()
            .ran([timeout(30)])
            .failed(CrashLoop, [timeout(8)])
    };
    let dismissed = failing().with_records_edited(|record| {
        record.spec.dismissed = record.symptom().map(|_| "The bank was down.".into());
    });
    for story in [dismissed, failing().failed(CrashLoop, [timeout(30)])] {
        let trouble = troubles(&story).troubles.remove(0);
        assert_eq!((trouble.failing.len(), trouble.cause), (1, None));
        assert_eq!(
            trouble.next_step.command.unwrap(),
            "kubectl -n prod describe deploy/payments"
        );
    }
}

#[test]
fn a_healthy_workload_is_only_shown_a_neighbours_change() {
    let db = |mode| workload("db").env("MODE", mode);
    let story = Story::new().ran([app(), db("good")]).ran([db("strict")]);
    assert!(command(&story, Kind::Deployment).starts_with("precedent -n prod explain db-"));
}

#[test]
fn mere_timing_gives_no_command_for_another_namespace() {
    let db = |mode| workload("db").within("staging").env("MODE", mode);
    let story = Story::new().ran([app(), db("good")]).later(3);
    let story = relapse(story.pending([db("strict")]));
    assert_eq!(alerted(&story, "").suspects[0].record.namespace, "staging");
    assert_eq!(
        command(&story, Kind::Deployment),
        "kubectl -n prod describe deploy/payments"
    );
}

#[test]
fn one_edit_of_a_config_map_is_one_trouble_and_a_missing_one_is_named() {
    let settings = |size: &str| config_map("settings", json!({"POOL": size}));
    let readers = [app(), workload("cart")].map(|reader| reader.env_from("settings").json());
    let running = || Story::new().ran(readers.iter().cloned().chain([settings("20")]));
    let Lately { troubles, .. } = troubles(&running().failed(CrashLoop, [settings("90")]));
    let edited = troubles
        .iter()
        .map(|one| (one.failing.len(), one.edited().unwrap().to_string()));
    assert_eq!(
        edited.collect::<Vec<_>>(),
        [(2, "configmap/settings".into())]
    );

    let mut story = relapse(running());
    let inventory = &mut story.replay.world.inventory;
    inventory.remove("ConfigMap", "prod", "settings");
    let step = alerted(&story, "").next_step;
    assert!(
        step.lead().starts_with("It needs configmap/settings"),
        "{step}"
    );
}

#[test]
fn a_deleted_workload_is_not_rolling_out_where_nothing_else_is_going_on() {
    let story = Story::new().ran([app()]).applied([app().tag("2")]);
    let mut found = troubles(&story);
    assert_eq!(found.namespaces(), ["prod"]);
    found.drop_stopped(&"prod".into(), &story.world().inventory);
    assert_eq!((found.rolling_out.len(), found.stopped.len()), (1, 0));
    found.drop_stopped(&"prod".into(), &crate::objects::Inventory::default());
    assert_eq!((found.rolling_out.len(), found.stopped.len()), (0, 1));
}
