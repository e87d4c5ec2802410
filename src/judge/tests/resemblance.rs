use super::*;
use crate::history::Relation;

#[test]
fn an_amount_warns_only_until_the_nearest_good_one() {
    let mut story = Story::new()
        .broke(CrashLoop, timeout(30), timeout(8))
        .ran([timeout(15)])
        .ran([timeout(40)]);
    story
        .ask([timeout(12)])
        .is(Canary, "close to a value that failed");
    story.ask([timeout(20)]).is(Unknown, "nothing relevant");
}

#[test]
fn another_service_warns_by_image_or_distinctive_setting_alone() {
    let search = |app: App| app.named("search");
    let shared = |app: App| app.container(json!({"image": "nginx:1.27"}));
    let story = |good, bad| {
        Story::new()
            .ran([search(timeout(30).env("LOG_LEVEL", "info"))])
            .broke(CrashLoop, good, bad)
    };
    story(timeout(30), timeout(8))
        .ask([search(timeout(8).env("LOG_LEVEL", "info"))])
        .is(Canary, "same setting");
    story(app(), shared(app()))
        .ask([shared(search(timeout(30).env("LOG_LEVEL", "info")))])
        .is(Canary, "same image");
    let level = |level| timeout(30).env("LOG_LEVEL", level);
    story(level("info"), level("trace"))
        .ask([search(level("trace"))])
        .is(Unknown, "nothing relevant");
}

#[test]
fn another_tag_of_a_failed_image_is_none() {
    Story::new()
        .broke(CrashLoop, app(), app().tag("2.6.0"))
        .ask([app().tag("2.6.1")])
        .is(Unknown, "nothing relevant");
}

#[test]
fn prose_warns_and_never_holds() {
    let incident = json!({"outcome": {"result": "Failed", "detail": "Lowering the gateway timeouts debited customers twice."}});
    let mut story = Story::new().ran([timeout(30)]).told("prod", &incident);
    story
        .ask([timeout(8)])
        .is(Canary, "reads like a change that went wrong");
    story
        .ask([timeout(30).env("CACHE_SIZE", 1)])
        .is(Unknown, "nothing relevant");
    let described = timeout(30).tag("3").metadata(
        json!({"annotations": {"kubernetes.io/change-cause": "Debit customers in one call"}}),
    );
    story.ask([described]).is(Canary, "reads like");
}

#[test]
fn a_services_own_failures_are_cited_before_those_of_others() {
    let relations = |own_failures: u32| {
        let mut story = Story::new().ran([timeout(30)]);
        for seconds in 1..=own_failures {
            story = story.broke(CrashLoop, timeout(30), timeout(seconds));
        }
        for name in ["a", "b", "c", "d", "e", "f"] {
            story = story.broke(CrashLoop, timeout(30).named(name), timeout(20).named(name));
        }
        let assessment = story.ask([timeout(20)]).0;
        assert_eq!(assessment.verdict, Canary);
        let count = |relation| {
            let findings = assessment.findings().into_iter();
            findings
                .filter(|finding| finding.relation() == Some(relation))
                .count()
        };
        [Relation::SameWorkload, Relation::OtherService].map(count)
    };
    assert_eq!([0, 2, 7].map(relations), [[0, 5], [2, 3], [5, 0]]);
}
