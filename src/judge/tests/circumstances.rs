//! A Secret that changed with a failure may have been its cause.

use super::*;
use crate::{api::Symptom, commands::export};

fn release(tag: u32, password: &str) -> App {
    app()
        .tag(&tag.to_string())
        .annotated("checksum/secret", password)
}

fn broke(symptom: Symptom) -> Story {
    Story::new().broke(symptom, release(1, "right"), release(2, "wrong"))
}

#[test]
fn a_repeat_is_held_only_while_the_secret_is_as_it_was_then() {
    let mut story = broke(CrashLoop);
    story.ask([release(2, "wrong")]).is(Hold, "failed before");
    for password in ["right", "new"] {
        story.ask([release(2, password)]).is(
            Canary,
            "a Secret may have been the cause, or may be the fix: see checksum/secret",
        );
    }
}

#[test]
fn production_is_only_warned_whatever_its_own_secret_is() {
    let mut story = Story::new().ran([release(1, "right")]).broke(
        CrashLoop,
        staging(release(1, "right")),
        staging(release(2, "wrong")),
    );
    for password in ["right", "wrong"] {
        story
            .ask([release(2, password)])
            .is(Canary, "checksum/secret");
    }
}

#[test]
fn kustomizes_name_for_a_secret_is_a_checksum_and_a_commit_is_none() {
    let generated = |tag, hash: &str| {
        let source = json!({"secretRef": {"name": format!("login-{}", hash.repeat(10))}});
        app().tag(tag).container(json!({"envFrom": [source]}))
    };
    let mut story = Story::new().broke(CrashLoop, generated("1", "b"), generated("2", "c"));
    story.ask([generated("2", "c")]).is(Hold, "failed before");
    story.ask([generated("2", "b")]).is(Canary, "secret/login");

    let built = |tag, commit| app().tag(tag).annotated("git-sha", commit);
    Story::new()
        .broke(CrashLoop, built("1", "a1"), built("2", "b2"))
        .ask([built("2", "c3")])
        .is(Hold, "failed before");
}

#[test]
fn no_secret_explains_a_memory_kill_a_bad_spec_or_an_error_that_names_a_setting() {
    for symptom in [OutOfMemory, ConfigError] {
        broke(symptom)
            .ask([release(2, "right")])
            .is(Hold, "failed before");
    }
    let with = |mode, password| release(1, password).env("MODE", mode);
    Story::new()
        .broke(CrashLoop, with("a", "old"), with("b", "new"))
        .saying("FATAL invalid MODE")
        .ask([with("b", "old")])
        .is(Hold, "failed before");
}

#[test]
fn an_edited_config_map_accounts_for_one_checksum_but_never_for_a_secrets() {
    for (names, verdict, reason) in [
        (&["checksum/env"][..], Hold, "failed before"),
        (&["checksum/secret"], Canary, "see checksum/secret"),
        (
            &["checksum/config", "checksum/login"],
            Canary,
            "see checksum/login",
        ),
        (
            &["checksum/a", "checksum/b"],
            Canary,
            "see checksum/a, checksum/b",
        ),
    ] {
        let release = |pool: u32, sum: &str| {
            let mut workload = app().env_from("settings").json();
            for name in names {
                workload["spec"]["template"]["metadata"]["annotations"][name] = sum.into();
            }
            [
                config_map("settings", json!({"POOL": pool.to_string()})),
                workload,
            ]
        };
        let mut story = Story::new()
            .ran(release(5, "a"))
            .failed(CrashLoop, release(50, "b"))
            .ran(release(5, "a"));
        story.ask(release(50, "c")).is(verdict, reason);
    }
}

#[test]
fn a_checksum_that_moved_in_three_good_releases_says_nothing() {
    for (good_releases, verdict, reason) in
        [(2, Canary, "checksum/secret"), (3, Hold, "failed before")]
    {
        let random = |tag: u32| release(tag, &format!("r{tag}"));
        let story = (0..=good_releases).fold(Story::new(), |story, tag| story.ran([random(tag)]));
        story
            .failed(CrashLoop, [random(9)])
            .ran([random(good_releases)])
            .ask([release(9, "another")])
            .is(verdict, reason);
    }
}

#[test]
fn nothing_of_a_checksums_value_is_exported_or_shown() {
    let mut story = broke(CrashLoop);
    let failure = story.history().newest_first()[1].clone();
    assert!(json!(failure.to_resource()).to_string().contains("bits"));
    let exported = json!(export::manifests(story.world(), None, true));
    for copy in [
        exported,
        json!(failure),
        json!(crate::history::screened(&failure)),
    ] {
        let copy = copy.to_string();
        assert!(
            copy.contains("checksum/secret") && !copy.contains("bits"),
            "{copy}"
        );
    }
}
