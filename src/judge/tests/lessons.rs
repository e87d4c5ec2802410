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
    let mut story =
        Story::new()
            .ran([timeout(30)])
            .broke(CrashLoop, staging(timeout(30)), staging(timeout(8)));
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
    for record in records
        .iter()
        .filter(|record| record.namespace == "staging")
    {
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
