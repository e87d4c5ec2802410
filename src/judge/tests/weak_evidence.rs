use super::*;

#[test]
fn each_kind_only_warns_and_says_why() {
    let flag = || app().container(json!({"args": ["--qps=50"]}));
    let many = |value| (0..70).fold(app(), |app, n| app.env(&format!("V{n}"), value));
    let broke = |symptom, good, bad| Story::new().broke(symptom, good, bad);
    for (mut story, proposal, why) in [
        (
            broke(ImagePull, app(), app().tag("3")),
            app().tag("3"),
            "may have been pushed",
        ),
        (
            broke(CrashLoop, app(), app().tag("latest")),
            app().tag("latest"),
            "may name other code",
        ),
        (
            broke(CrashLoop, timeout(30), timeout(8)).later(400),
            timeout(8),
            "over a year ago",
        ),
        (
            broke(CrashLoop, many("a"), many("b")),
            many("b"),
            "only part of that change",
        ),
        (
            broke(CrashLoop, app(), app().tag("3")),
            timeout(1).tag("3"),
            "may be the fix",
        ),
        (
            broke(CrashLoop, app(), flag()),
            flag().tag("3"),
            "a newer image may understand",
        ),
        (
            broke(
                OutOfMemory,
                timeout(30).memory("1Gi"),
                timeout(90).memory("1Gi"),
            ),
            timeout(90).memory("2Gi"),
            "less memory then",
        ),
        (
            broke(
                OutOfMemory,
                staging(app().memory("2Gi")),
                staging(app().memory("1Gi")),
            )
            .ran([app().memory("2Gi")]),
            app().memory("1Gi"),
            "the load there",
        ),
        (
            Story::new()
                .failed(CrashLoop, [timeout(8)])
                .ran([timeout(30)]),
            timeout(8),
            "had never run",
        ),
        (
            Story::new()
                .ran([timeout(30)])
                .failed(CrashLoop, [timeout(8)])
                .failed(CrashLoop, [timeout(30)])
                .ran([timeout(40)]),
            timeout(8),
            "the rollback failed too",
        ),
        (
            Story::new()
                .ran([timeout(30), staging(timeout(30))])
                .failed(Alerted, [staging(timeout(8))]),
            timeout(8),
            "nobody rolled it back",
        ),
    ] {
        story.ask([proposal]).is(Canary, why);
    }
}

#[test]
fn a_removal_is_not_held_when_the_value_may_come_from_elsewhere() {
    let mut story = Story::new().broke(CrashLoop, timeout(30), app());
    story.ask([app()]).is(Hold, "failed before");
    story
        .ask([app().env_from("unseen")])
        .is(Canary, "a ConfigMap that has yet to arrive");
    story
        .ask([app().container(json!({"envFrom": [{"secretRef": {"name": "keys"}}]}))])
        .is(Canary, "from a Secret");

    let probed = |delay: u32| {
        app().container(
            json!({"livenessProbe": {"tcpSocket": {"port": 80}, "initialDelaySeconds": delay}}),
        )
    };
    let mut story = Story::new().broke(CrashLoop, probed(60), probed(0));
    story.ask([probed(0)]).is(Hold, "failed before");
    story.ask([app()]).is(Canary, "the whole probe is gone");
}

#[test]
fn a_secret_that_could_not_be_read_may_exist_now() {
    let reader = app().container(json!({"envFrom": [{"secretRef": {"name": "keys"}}]}));
    Story::new()
        .broke(ConfigError, app(), reader.clone())
        .ask([reader])
        .is(Canary, "may be about to arrive");
}

#[test]
fn a_nameless_item_is_held_only_while_its_list_keeps_its_shape() {
    let rules = |text: &str| config_map("rules", json!({"rules.yaml": text}));
    let good = rules("[{for: a, limit: 10}, {for: b, limit: 500}]");
    let bad = rules("[{for: a, limit: 200}, {for: b, limit: 500}]");
    let mut story = Story::new().ran([good.clone(), app().mounts("rules").json()]);
    story = story.failed(CrashLoop, [bad.clone()]).ran([good]);
    story.ask([bad]).is(Hold, "failed before");
    story
        .ask([rules("[{for: b, limit: 500}, {for: a, limit: 10}]")])
        .is(Canary, "another item of the list");

    let longer = |limit: u32| {
        rules(&format!(
            "[{{for: new, limit: {limit}}}, {{for: a, limit: 10}}, {{for: b, limit: 500}}]"
        ))
    };
    story = story.ran([longer(10)]);
    story
        .ask([longer(200)])
        .is(Canary, "another item of the list");
}

#[test]
fn an_alert_that_was_rolled_back_holds() {
    Story::new()
        .broke(Alerted, timeout(30), timeout(8))
        .ask([timeout(8)])
        .is(Hold, "failed before");
}

#[test]
fn a_config_map_is_not_held_while_its_workload_may_follow() {
    let (mode, reader) = (
        |mode: &str| helm("shop", config_map("settings", json!({"MODE": mode}))),
        || app().env_from("settings").json(),
    );
    let mut story = Story::new()
        .ran([reader()])
        .broke(CrashLoop, mode("a"), mode("b"));
    story
        .ask([mode("b")])
        .is(Canary, "may be about to bring an image");
    story.ask([mode("b"), reader()]).is(Hold, "failed before");
}
