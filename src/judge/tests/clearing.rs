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
    let story =
        Story::new()
            .ran([timeout(30)])
            .broke(CrashLoop, staging(timeout(30)), staging(timeout(8)));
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
    let story =
        Story::new()
            .ran([timeout(30)])
            .broke(CrashLoop, staging(timeout(30)), staging(timeout(8)));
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
    let mut story =
        Story::new()
            .ran([timeout(2)])
            .broke(CrashLoop, staging(timeout(30)), staging(timeout(8)));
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
