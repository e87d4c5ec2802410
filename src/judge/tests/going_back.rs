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
