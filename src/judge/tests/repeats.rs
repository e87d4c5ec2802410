use super::*;

#[test]
fn the_failed_amount_and_any_beyond_it_are_held() {
    let mut story = Story::new().broke(CrashLoop, timeout(30), timeout(8));
    story.ask([timeout(8)]).is(Hold, "failed before");
    story
        .ask([timeout(5).tag("9").env("LOG_LEVEL", "debug")])
        .is(Hold, "failed before");
    story.ask([timeout(45)]).is(Unknown, "nothing relevant");
}

#[test]
fn only_a_real_environment_holds_and_only_production_is_held() {
    let broke_in = |namespace| {
        Story::new()
            .ran([timeout(30), timeout(30).within("other")])
            .broke(
                CrashLoop,
                timeout(30).within(namespace),
                timeout(8).within(namespace),
            )
    };
    broke_in("staging")
        .ask([timeout(8)])
        .is(Hold, "failed in staging");
    broke_in("staging")
        .ask([timeout(8).within("other")])
        .is(Canary, "this is not production");
    broke_in("preview")
        .ask([timeout(8)])
        .is(Canary, "that was a preview");
    broke_in("unlabelled")
        .ask([timeout(8)])
        .is(Canary, "has no environment");
}

#[test]
fn a_service_is_known_by_its_label_or_by_its_image_and_name() {
    let label =
        |app: App, service| app.metadata(json!({"labels": {"precedent.dev/service": service}}));
    let mirrored =
        |ms| staging(timeout(ms)).container(json!({"image": "mirror.example:5000/payments:2.5.0"}));
    Story::new()
        .ran([timeout(30)])
        .broke(CrashLoop, mirrored(30), mirrored(8))
        .ask([timeout(8)])
        .is(Hold, "failed in staging");
    let renamed = |ms| label(staging(timeout(ms)).named("pay"), "billing");
    let mut story = Story::new()
        .ran([timeout(30)])
        .broke(CrashLoop, renamed(30), renamed(8));
    story
        .ask([label(timeout(8), "billing")])
        .is(Hold, "failed in staging");
    story
        .ask([label(timeout(8), "shop")])
        .is(Canary, "another service");
}

#[test]
fn a_sidecars_failure_is_not_the_applications() {
    let pod = |ours: &str, theirs: &str| {
        let container = |name: &str, memory| json!({"name": name, "image": format!("{name}:1"), "resources": {"limits": {"memory": memory}}});
        app().pod(json!({"containers": [container("app", ours), container("proxy", theirs)]}))
    };
    let mut story = Story::new().broke(OutOfMemory, pod("1Gi", "1Gi"), pod("1Gi", "64Mi"));
    story.ask([pod("1Gi", "32Mi")]).is(Hold, "failed before");
    story
        .ask([pod("64Mi", "1Gi")])
        .is(Unknown, "nothing relevant");
}

#[test]
fn removing_a_container_does_not_repeat_the_removal_of_its_variable() {
    let with_proxy = |env: serde_json::Value| {
        let mut manifest = app().json();
        let proxy = json!({"name": "proxy", "image": "proxy:1", "env": env});
        manifest["spec"]["template"]["spec"]["containers"]
            .as_array_mut()
            .unwrap()
            .push(proxy);
        manifest
    };
    let (good, bad) = (
        with_proxy(json!([{"name": "UPSTREAM", "value": "a"}])),
        with_proxy(json!([])),
    );
    let mut story = Story::new().broke(CrashLoop, good.clone(), bad.clone());
    story.ask([bad]).is(Hold, "failed before");
    story.ask([app()]).is(Unknown, "nothing relevant");
    Story::new()
        .broke(CrashLoop, good, app().json())
        .ask([app()])
        .is(Hold, "failed before");
}

#[test]
fn a_file_is_not_blamed_for_its_namesake_in_another_config_map() {
    let pool = |name, size: u32| config_map(name, json!({"app.yaml": format!("pool: {size}")}));
    let volumes = ["a", "b"].map(|name| json!({"name": name, "configMap": {"name": name}}));
    let mut story = Story::new().ran([
        pool("b", 4),
        app().pod(json!({"volumes": volumes[1..]})).json(),
    ]);
    story = story.failed(CrashLoop, [pool("b", 64)]).ran([pool("b", 4)]);
    story = story.ran([pool("a", 4), app().pod(json!({"volumes": volumes})).json()]);
    story.ask([pool("a", 64)]).is(Unknown, "nothing relevant");
}

#[test]
fn a_record_that_a_person_wrote_holds_here_and_can_be_dismissed() {
    let change = json!({"changes": [{"setting": "env.GATEWAY_TIMEOUT_MS", "from": 30, "to": 8}]});
    Story::new()
        .ran([timeout(30)])
        .told("prod", &change)
        .ask([timeout(8)])
        .is(Hold, "failed before");
    Story::new()
        .ran([timeout(30)])
        .told("staging", &change)
        .ask([timeout(8)])
        .is(Canary, "did not see it fail");
    let dismissed = json!({"changes": change["changes"], "dismissed": "The database was down."});
    Story::new()
        .ran([timeout(30)])
        .told("prod", &dismissed)
        .ask([timeout(8)])
        .is(Unknown, "nothing relevant");
}

#[test]
fn a_secret_matches_nothing_and_moving_it_again_warns() {
    let password = |value| app().env("DB_PASSWORD", value);
    let mut story = Story::new().broke(CrashLoop, password("a"), password("b"));
    story
        .ask([password("b")])
        .is(Canary, "this secret value failed before");
    story
        .ran([password("c")])
        .ask([password("d")])
        .is(Unknown, "nothing relevant");
}

#[test]
fn a_secret_keeps_its_share_of_the_blame() {
    let with = |ms, password| timeout(ms).env("DB_PASSWORD", password);
    Story::new()
        .broke(CrashLoop, with(30, "a"), with(8, "b"))
        .ask([with(8, "a")])
        .is(Canary, "part of a change");
}

#[test]
fn a_token_survives_a_hotfix_admits_nothing_else_and_lapses_on_failure() {
    let mut story = Story::new().broke(CrashLoop, timeout(30), timeout(8));
    let token = story.ask([timeout(8)]).is(Hold, "failed").token;
    story = story.ran([timeout(30).tag("hotfix1")]);
    assert_eq!(
        story
            .ask([timeout(8).tag("hotfix1")])
            .is(Hold, "failed")
            .token,
        token
    );
    assert_ne!(
        story
            .ask([timeout(7).tag("hotfix1")])
            .is(Hold, "failed")
            .token,
        token
    );
    story = story.broke(
        CrashLoop,
        timeout(30).tag("hotfix1"),
        timeout(8).tag("hotfix1"),
    );
    assert_ne!(
        story
            .ask([timeout(8).tag("hotfix1")])
            .is(Hold, "failed")
            .token,
        token
    );
}

#[test]
fn the_undo_of_a_secret_is_not_called_a_state_that_failed() {
    let password = |value| app().env("DB_PASSWORD", value);
    let story = Story::new().ran([password("a")]);
    story
        .failed(CrashLoop, [password("b")])
        .ask([password("a")])
        .is(Unknown, "nothing relevant");
}
