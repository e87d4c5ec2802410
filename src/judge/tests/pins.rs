//! Settings that a person or several errors name.

use super::*;
use crate::{
    api::{Blame, Record},
    history::exported,
    judge::safe_step,
};

const ERROR: &str = "FATAL invalid CACHE_MODE 'lfu'";

fn cache(tag: u32, mode: &str) -> App {
    app().tag(&tag.to_string()).env("CACHE_MODE", mode)
}

/// Each of these tags crashed with `lfu`, said this, and was rolled back.
fn crashed(tags: &[u32], said: &'static str) -> Story {
    let broke =
        |story: Story, tag: &u32| story.broke(CrashLoop, cache(1, "lru"), cache(*tag, "lfu"));
    tags.iter().fold(Story::new(), broke).saying(said)
}

fn named_by_person(story: Story, name: &'static str) -> Story {
    story.with_records_edited(|record| {
        let changes = record.spec.changes.iter();
        let named = changes.filter(|change| change.setting.leaf() == name);
        let settings = named.map(crate::api::Change::setting_ref).collect();
        if record.symptom().is_some() {
            record.spec.blame = Some(Box::new(Blame { settings, by: None }));
        }
    })
}

#[test]
fn two_errors_pin_a_setting_under_any_image_and_beside_any_change() {
    let mut story = crashed(&[2, 3], ERROR);
    story
        .ask([cache(4, "lfu")])
        .is(Hold, "the errors of several failures name it");
    story
        .ask([cache(4, "lfu").env("OTHER", "x")])
        .is(Hold, "name it");
    story.ask([cache(4, "arc")]).is(Unknown, "nothing relevant");
    story
        .ask([cache(2, "lru")])
        .is(Canary, "part of a change that failed");
}

#[test]
fn one_error_only_puts_it_first_in_the_warning() {
    let with = |flag, mode| {
        app()
            .env("A_FLAG", flag)
            .env("CACHE_MODE", mode)
            .env("B_FLAG", flag)
    };
    let mut story = Story::new()
        .broke(CrashLoop, with("off", "lru"), with("on", "lfu"))
        .saying(ERROR);
    let warned = story
        .ask([with("on", "lfu").tag("3")])
        .is(Canary, "a newer image");
    assert_eq!(
        warned.decisive().unwrap().matches[0].now.setting,
        "env.CACHE_MODE".into()
    );
}

#[test]
fn a_line_that_is_no_error_or_a_failure_that_could_not_hold_pins_nothing() {
    let doubt_first = |record: &mut Record| {
        if record.spec.images.iter().any(|image| image.ends_with(":2")) {
            record.spec.outcome.doubt = Some(crate::api::Doubt::OthersFailed);
        }
    };
    for mut story in [
        crashed(&[2, 3], "starting with CACHE_MODE=lfu"),
        crashed(&[2, 3], "FATAL cannot reach the database"),
        crashed(&[2, 3], ERROR).with_records_edited(doubt_first),
    ] {
        story
            .ask([cache(4, "lfu")])
            .is(Canary, "part of a change that failed");
    }
}

#[test]
fn a_person_pins_it_at_once_and_in_a_config_map_that_arrives_alone() {
    named_by_person(crashed(&[2], ""), "CACHE_MODE")
        .ask([cache(3, "lfu").env("OTHER", "x")])
        .is(Hold, "failed before");
    let mode = |mode: &str| helm("shop", config_map("settings", json!({"MODE": mode})));
    let story =
        Story::new()
            .ran([app().env_from("settings")])
            .broke(CrashLoop, mode("a"), mode("b"));
    named_by_person(story, "MODE")
        .ask([mode("b")])
        .is(Hold, "failed before");
}

#[test]
fn going_back_a_later_success_and_another_spelling_count_as_before() {
    let earlier = Story::new().ran([cache(9, "lfu")]);
    let broke = |story: Story, tag| story.broke(CrashLoop, cache(1, "lru"), cache(tag, "lfu"));
    [2, 3]
        .into_iter()
        .fold(earlier, broke)
        .saying(ERROR)
        .ask([cache(9, "lfu")])
        .is(Proceed, "returns to a state that ran well");

    let mut story = crashed(&[2, 3], ERROR)
        .ran([cache(4, "lfu")])
        .ran([cache(4, "lru")]);
    story.ask([cache(5, "lfu")]).is(Unknown, "nothing relevant");

    let limit = |value| app().env("GOMEMLIMIT", value);
    named_by_person(
        Story::new().broke(CrashLoop, app(), limit("600Mi")),
        "GOMEMLIMIT",
    )
    .ask([limit("600MiB")])
    .is(Canary, "another spelling");
}

#[test]
fn a_pin_outlasts_an_export_without_logs() {
    let mut story = crashed(&[2, 3], ERROR).with_records_edited(|record| {
        *record = exported(record);
        record.spec.outcome.logs.clear();
    });
    story.ask([cache(4, "lfu")]).is(Hold, "name it");
}

#[test]
fn the_advice_is_the_value_that_ran_well_and_not_the_one_that_is_crashing() {
    let pool = |size: u32| app().env("POOL", size);
    let mut story = Story::new().ran([pool(20)]).failed(CrashLoop, [pool(80)]);
    let held = story.ask([pool(95)]).is(Hold, "failed before");
    assert_eq!(safe_step(&held).unwrap(), "keep env.POOL at 20");
}
