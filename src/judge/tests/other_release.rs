//! Records that were made with another masker, other parsers and other digests.

use super::*;
use crate::{api::Change, model::Value};

/// The good state ran, and the bad one failed with what another release recorded as `changes`.
fn recorded_as(good: &[serde_json::Value], bad: &[serde_json::Value], changes: &[Change]) -> Story {
    let story = Story::new()
        .ran(good.to_vec())
        .failed(CrashLoop, bad.to_vec())
        .ran(good.to_vec());
    story
        .recorded_by_another_release()
        .with_records_edited(|record| {
            if record.symptom().is_some() {
                record.spec.changes = changes.into();
            }
        })
}

fn change(setting: &str, from: &str, to: &str) -> Change {
    Change {
        setting: setting.into(),
        from: Some(Value::plain(from)),
        to: Some(Value::plain(to)),
        ..Change::default()
    }
}

fn mounting(key: &str, text: &str) -> [serde_json::Value; 2] {
    [
        config_map("settings", json!({key: text})),
        app().mounts("settings").json(),
    ]
}

#[test]
fn a_value_that_is_masked_today_is_held_and_never_shown() {
    let with = |password: &str| [app().env("DB_PASSWORD", password).json()];
    let stored = change("env.DB_PASSWORD", "s3cret-Old1", "s3cret-Bad2");
    let mut story = recorded_as(&with("s3cret-Old1"), &with("s3cret-Bad2"), &[stored])
        .ran(with("s3cret-Live3"));

    let held = story
        .ask(with("s3cret-Bad2"))
        .is(Hold, "this change failed before");
    let finding = held.decisive().unwrap();
    let shown = format!(
        "{:?} {:?} {:?}",
        finding.matches,
        finding.record,
        crate::judge::safe_step(&held)
    );
    assert!(!shown.contains("s3cret"), "{shown}");
    assert_ne!(story.ask(with("s3cret-New4")).0.verdict, Hold);
}

#[test]
fn a_key_of_a_file_that_no_longer_parses_is_held_unless_something_else_changes() {
    let with = |size: u32, mode: &str| {
        mounting(
            "a.properties",
            &format!("a=1\na=2\nsize=s{size}\nmode={mode}\n"),
        )
    };
    let mut story = recorded_as(
        &with(1, "x"),
        &with(2, "x"),
        &[change("config.a.properties:size", "s1", "s2")],
    );

    story
        .ask(with(2, "x"))
        .is(Hold, "this change failed before");
    story
        .ask(with(2, "y"))
        .is(Canary, "also changes something else");
    assert!(!story.ask(with(3, "x")).0.verdict.is_risky());
}

#[test]
fn a_setting_that_is_a_stamp_today_still_counts_in_an_old_failure() {
    let with = |mode: &str, sum: &str| {
        [app()
            .env("MODE", mode)
            .annotated("checksum/config", sum)
            .json()]
    };
    let stored = [
        change("annotations.checksum/config", "a", "b"),
        change("env.MODE", "good", "bad"),
    ];
    let mut story = recorded_as(&with("good", "a"), &with("bad", "b"), &stored);

    story
        .ask(with("bad", "b"))
        .is(Hold, "this change failed before");
    story
        .ask(with("bad", "c"))
        .is(Canary, "part of a change that failed");
}

#[test]
fn a_good_state_is_known_by_the_changes_since_unless_one_is_missing() {
    let with = |tag, mode| app().tag(tag).env("MODE", mode);
    let story = || {
        Story::new()
            .ran([with("1", "a")])
            .ran([with("2", "a")])
            .ran([with("2", "b")])
            .ran([with("3", "b")])
    };
    let returns = |story: &mut Story, app| {
        story
            .ask([app])
            .0
            .headline()
            .contains("returns to a state that ran well")
    };

    let mut whole = story().recorded_by_another_release();
    assert!(returns(&mut whole, with("1", "a")));
    assert!(!returns(&mut whole, with("1", "b")));
    assert!(!returns(&mut whole, with("1", "a").env("NEW", 1)));

    // Without the record of the change of mode, the first tag with today's mode would seem to be the first state.
    let mut pruned = story().recorded_by_another_release();
    let change_of_mode = pruned.history().newest_first()[1].clone();
    pruned
        .history()
        .remove(&change_of_mode.namespace, &change_of_mode.name);
    assert!(!returns(&mut pruned, with("1", "b")));
}

#[test]
fn a_value_that_was_masked_then_does_not_stand_in_the_way_back() {
    let with = |algorithm, mode| app().env("JWT_ALG", algorithm).env("MODE", mode);
    let story = Story::new()
        .ran([with("ES", "ok")])
        .ran([with("HS", "ok")])
        .failed(CrashLoop, [with("RS", "bad")]);
    let mut story = story
        .recorded_by_another_release()
        .with_masked("env.JWT_ALG");
    story
        .ask([with("HS", "ok")])
        .is(Proceed, "returns to a state that ran well");
}

#[test]
fn a_line_that_was_masked_whole_is_still_warned_of() {
    let with = |host: &str| {
        mounting(
            "nginx.conf",
            &format!("listen 80;\nproxy_pass http://u:hunter22@{host};\n"),
        )
    };
    let stored = Change {
        setting: "config.nginx.conf:line[0a1b2c3d]".into(),
        from: Some(Value::SECRET),
        to: Some(Value::SECRET),
        ..Change::default()
    };
    recorded_as(&with("up"), &with("bad"), &[stored])
        .ask(with("bad"))
        .is(Canary, "this secret value failed before");
}
