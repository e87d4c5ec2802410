//! The score's features and reasons. No test here depends on a weight, beyond its being above zero.

use super::*;
use crate::{api::Record, judge::Features};

fn features(story: &mut Story, proposed: App) -> Features {
    story.ask([proposed]).0.judgements[0].features
}

fn reasons(story: &mut Story, proposed: App) -> String {
    let answer = story.ask([proposed]).0;
    let reasons = answer.judgements[0].score_reasons(story.history());
    reasons.join("; ")
}

fn search(round: u32) -> App {
    staging(app()).named("search").env("ROUND", round)
}

/// Twenty changes to `search`, all kept.
fn steady() -> Story {
    (0..20).fold(Story::new(), |story, round| story.ran([search(round)]))
}

fn payments(tag: &str) -> App {
    staging(app()).tag(tag)
}

/// Beside those, three images of `payments` that were undone.
fn flaky() -> Story {
    let story = steady().ran([payments("good")]);
    ["a", "b", "c"].into_iter().fold(story, |story, tag| {
        story.applied([payments(tag)]).applied([payments("good")])
    })
}

#[test]
fn a_workload_whose_changes_are_often_undone_ranks_above_a_steady_one() {
    let mut story = flaky();
    let risky = story.ask([payments("d")]).is(Unknown, "nothing relevant");
    let usual = story.ask([search(20)]).is(Unknown, "nothing relevant");
    assert!(risky.score > usual.score);
    assert!(features(&mut story, search(20)).undo_rate < 0.0);
    let reasons = reasons(&mut story, payments("d"));
    assert!(
        reasons.contains("of the changes to payments here, 3 in 3 failed or had to be undone"),
        "{reasons}"
    );
}

#[test]
fn a_new_flag_counts_as_a_command_and_a_new_workload_does_not() {
    let flagged = |app: App| app.container(json!({"args": ["--fast"]}));
    let mut story = steady();
    assert!(features(&mut story, flagged(search(19))).command > 0.0);
    assert!(reasons(&mut story, flagged(search(19))).contains("the command or its arguments"));
    assert!(features(&mut story, search(20)).command <= 0.0);
    let created = features(&mut story, flagged(payments("1")));
    assert!(created.command <= 0.0 && created.rare_setting <= 0.0);
}

#[test]
fn a_value_that_was_undone_counts_for_its_service_alone() {
    let mut story = steady()
        .ran([timeout(30)])
        .broke(CrashLoop, staging(timeout(30)), staging(timeout(8)))
        .later(400);
    assert!(features(&mut story, timeout(8)).retry > 0.0);
    assert!(reasons(&mut story, staging(timeout(8))).contains(
        "1 earlier change to a workload named payments did the same to env.GATEWAY_TIMEOUT_MS, and failed"
    ));
    assert!(features(&mut story, timeout(9)).retry <= 0.0);
    assert!(features(&mut story, search(19).env("GATEWAY_TIMEOUT_MS", 8)).retry <= 0.0);
}

#[test]
fn a_setting_is_called_rare_only_beside_many_changes() {
    let mut story = steady();
    let rare = || search(20).env("POOL", 1);
    let usual = features(&mut story, search(20));
    assert!(features(&mut story, rare()).rare_setting > usual.rare_setting);
    assert_eq!(
        reasons(&mut story, rare()),
        "none of the 20 changes on record touched env.POOL"
    );
    assert_eq!(reasons(&mut story, search(20)), "");
    assert_eq!(reasons(&mut Story::new().ran([search(0)]), rare()), "");
}

#[test]
fn an_undo_counts_in_its_namespace_and_halves_each_week() {
    let mut story = flaky().ran([app()]);
    let at_first = features(&mut story, search(20)).recent_undo;
    assert!(at_first > 0.9);
    assert_eq!(
        reasons(&mut story, search(20)),
        "a change in staging failed or was undone on 2026-01-07"
    );
    assert!(features(&mut story, app().tag("new")).recent_undo <= 0.0);
    let mut story = story.later(7);
    assert!((features(&mut story, search(20)).recent_undo - at_first / 2.0).abs() < 1e-9);
    assert!(features(&mut story.later(-30), search(20)).recent_undo <= 0.0);
}

#[test]
fn only_a_namespace_that_says_so_is_production() {
    let mut story = Story::new();
    assert_eq!(reasons(&mut story, app()), "this is production");
    let production = story.ask([app()]).0.score;
    for namespace in ["staging", "unlabelled"] {
        assert!(story.ask([app().within(namespace)]).0.score < production);
    }
}

#[test]
fn another_tenants_records_count_for_nothing() {
    let red = |tag| payments(tag).within("red");
    assert_eq!(
        features(&mut flaky().ran([red("good")]), red("a")),
        features(&mut Story::new().ran([red("good")]), red("a"))
    );
}

#[test]
fn a_dismissed_rollback_is_no_undo() {
    let mut story =
        flaky().with_records_edited(|record| record.spec.dismissed = Some("a drill".into()));
    let features = features(&mut story, payments("a"));
    assert!(features.retry <= 0.0 && features.recent_undo <= 0.0 && features.undo_rate <= 0.0);
}

#[test]
fn the_features_follow_from_the_records_that_are_left_in_any_order() {
    let mut story = flaky();
    let before = features(&mut story, payments("a"));
    let newest_first = story.history().newest_first();
    let records: Vec<_> = newest_first
        .into_iter()
        .map(|record| Record::clone(record))
        .collect();
    for record in &records {
        story.history().remove(&record.namespace, &record.name);
    }
    let mut blank = Story::new().ran([payments("good")]);
    assert_eq!(
        story.ask([payments("a")]).0.score,
        blank.ask([payments("a")]).0.score
    );
    for record in records {
        story.history().insert(record);
    }
    assert_eq!(features(&mut story, payments("a")), before);
}
