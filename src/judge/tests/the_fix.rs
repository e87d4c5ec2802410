use super::*;

#[test]
fn may_be_another_spelling_order_or_place() {
    let with = |fields| app().container(fields);
    let init = |names: [&str; 2]| {
        app()
            .pod(json!({"initContainers": names.map(|name| json!({"name": name, "image": "a:1"}))}))
    };
    for (bad, fixed) in [
        (
            app().env("GOMEMLIMIT", "600Mi"),
            app().env("GOMEMLIMIT", "600MiB"),
        ),
        (app().env("URL", "a\n"), app().env("URL", "a")),
        (
            app().env("URL", "$(HOST)").env("HOST", "a"),
            app().env("HOST", "a").env("URL", "$(HOST)"),
        ),
        (
            with(json!({"command": ["--debug"]})),
            with(json!({"args": ["--debug"]})),
        ),
        (
            with(json!({"args": ["--tls", "false"]})),
            with(json!({"args": ["--tls=false"]})),
        ),
        (
            with(json!({"args": ["--qps=5", "serve"]})),
            with(json!({"args": ["serve", "--qps=5"]})),
        ),
        (
            with(json!({"args": ["serve all"]})),
            with(json!({"args": ["serve", "all"]})),
        ),
        (init(["migrate", "wait"]), init(["wait", "migrate"])),
    ] {
        let mut story = Story::new().broke(CrashLoop, app(), bad.clone());
        story.ask([bad]).is(Hold, "failed before");
        story
            .ask([fixed])
            .is(Canary, "another spelling, order or place");
    }
    for (name, good, bad, fixed) in [
        ("a.properties", "a=1\n", "a=1\nb=x \n", "a=1\nb=x\n"),
        ("a.yaml", "a: 1", "a: 1\nb: 2", "a: 1\nb: '2'"),
        ("a.yaml", "a: 1", "a: 1\nb: no", "a: 1\nb: 'no'"),
        (
            "a.yaml",
            "[{name: a}]",
            "[{name: b}, {name: a}]",
            "[{name: a}, {name: b}]",
        ),
        ("a.yaml", "use: [a]", "use: [b, a]", "use: [a, b]"),
        ("a.yaml", "a: 1", "a: 1\nuse: b", "a: 1\nuse: [b]"),
        ("a.yaml", "a: 1", "a: 1\nat: 12:30", "a: 1\nat: '12:30'"),
        (
            "a.json",
            r#"{"a": "x"}"#,
            "\u{feff}{\"a\": \"y\"}",
            r#"{"a": "y"}"#,
        ),
        ("a.env", "A=1\n", "A=1\nB=x y\n", "A=1\nB=\"x y\"\n"),
        ("a.env", "A=1\n", "A=1\nB = x\n", "A=1\nB=x\n"),
        ("a.env", "A=1\n", "A=1\r\nB=x\r\n", "A=1\nB=x\n"),
        (
            "crontab",
            "@daily a\n@daily b\n",
            "@daily a\n@daily b\n@daily c",
            "@daily a\n@daily b\n@daily c\n",
        ),
    ] {
        let mut story = broke_file(name, good, bad);
        story.ask([file(name, bad)]).is(Hold, "failed before");
        story
            .ask([file(name, fixed)])
            .is(Canary, "another spelling, order or place");
    }
}

#[test]
fn may_mend_the_spelling_and_go_further() {
    let mut story = broke_file("a.yaml", "pool: 10", "pool: '20'");
    story
        .ask([file("a.yaml", "pool: 30")])
        .is(Canary, "another spelling");
    story
        .ask([file("a.yaml", "pool: '30'")])
        .is(Hold, "failed before");
    let workers = |count| app().env("WORKERS", count);
    Story::new()
        .broke(CrashLoop, workers("2"), workers("2.5"))
        .ask([workers("3")])
        .is(Canary, "another spelling");
}

#[test]
fn is_not_an_order_that_means_nothing_nor_a_quantitys_unit() {
    let mut story = Story::new().broke(
        CrashLoop,
        app().env("A", "x"),
        app().env("A", "x").env("B", "y"),
    );
    story
        .ask([app().env("B", "y").env("A", "x")])
        .is(Hold, "failed before");
    broke_file("a.yaml", "a: x", "a: x\nb: z")
        .ask([file("a.yaml", "# Again.\n{b: z, a: x}")])
        .is(Hold, "failed before");
    Story::new()
        .broke(OutOfMemory, app(), app().memory("256Mi"))
        .ask([app().memory("0.25Gi")])
        .is(Hold, "failed before");
}

#[test]
fn that_only_respells_does_not_clear_the_spelling_that_failed() {
    let limit = |value| app().env("GOMEMLIMIT", value);
    let mut story = Story::new()
        .ran([app()])
        .failed(CrashLoop, [limit("600Mi")])
        .ran([limit("600MiB")]);
    story
        .ask([limit("600Mi")])
        .is(Canary, "a state that failed");
    story
        .ran([app()])
        .ask([limit("600Mi")])
        .is(Hold, "failed before");
}

#[test]
fn may_come_beside_the_failed_setting_unless_that_is_an_amount() {
    let tls = || app().env("TLS", "on");
    Story::new()
        .broke(CrashLoop, app(), tls())
        .ask([tls().env("CERT", "/a")])
        .is(Canary, "may be the fix");
    let mut reported = Story::new().broke(Reported, app(), tls());
    reported
        .ask([tls().env("CERT", "/a")])
        .is(Canary, "may be the fix");
    reported.ask([tls().tag("3")]).is(Hold, "failed before");
}

#[test]
fn a_value_added_to_a_list_or_a_flag_is_known_beside_others() {
    let mut story =
        broke_file("a.yaml", "use: [a]", "use: [a, old]").ran([file("a.yaml", "use: [a, b]")]);
    story
        .ask([file("a.yaml", "use: [a, b, old]")])
        .is(Hold, "failed before");
    story
        .ask([file("a.yaml", "use: [a, b, c]")])
        .is(Unknown, "nothing relevant");
    let flags = |values: &[&str]| {
        app().container(
            json!({"args": values.iter().map(|value| format!("--use={value}")).collect::<Vec<_>>()}),
        )
    };
    let mut story = Story::new()
        .broke(CrashLoop, app(), flags(&["old"]))
        .ran([flags(&["a"])]);
    story.ask([flags(&["a", "old"])]).is(Hold, "failed before");
    let mut story = Story::new()
        .broke(CrashLoop, flags(&["a", "b"]), flags(&["a"]))
        .ran([flags(&["a", "b", "c"])]);
    story.ask([flags(&["a", "c"])]).is(Hold, "failed before");
    story.ask([flags(&["a", "b"])]).is(Proceed, "ran well");
}

#[test]
fn a_closing_brace_is_no_evidence_and_a_missing_one_is() {
    let good = "a {\n  x 1\n}\n";
    let mut story = broke_file("Corefile", good, &format!("{good}b {{\n  y\n}}\n"));
    story
        .ask([file("Corefile", &format!("{good}c {{\n  z\n}}\n"))])
        .is(Unknown, "nothing relevant");
    broke_file("Corefile", good, "a {\n  x 1\n")
        .ask([file("Corefile", "a {\n  x 1\n")])
        .is(Hold, "failed before");
    let unclosed = format!("{good}b {{\n  c {{\n    y\n  }}\n");
    let mut story = broke_file("Corefile", good, &unclosed);
    story
        .ask([file("Corefile", &unclosed)])
        .is(Hold, "failed before");
    story
        .ask([file("Corefile", &format!("{unclosed}}}\n"))])
        .is(Unknown, "nothing relevant");
}

#[test]
fn a_state_that_failed_is_never_said_to_have_run_well() {
    let story = Story::new()
        .ran([timeout(30)])
        .failed(CrashLoop, [timeout(8)])
        .failed(CrashLoop, [timeout(8).tag("3")]);
    let mut story = story.ran([timeout(8).tag("4")]);
    story.ask([timeout(8).tag("3")]).is(Canary, "failed");
}

#[test]
fn may_be_a_respelt_config_though_only_the_image_was_blamed() {
    let release = |tag, text| {
        [
            app().tag(tag).mounts("settings").json(),
            file("lb.cfg", text),
        ]
    };
    let (unended, ended) = ("defaults\n  retries 3", "defaults\n  retries 3\n");
    let mut story = Story::new()
        .ran(release("1", unended))
        .failed(CrashLoop, release("2", unended))
        .ran(release("1", unended));
    story.ask(release("2", unended)).is(Hold, "failed before");
    story
        .ask(release("2", "# Again.\ndefaults\n  retries 3"))
        .is(Hold, "failed before");
    story.ask(release("2", ended)).is(Canary, "may be the fix");
    story
        .ran(release("1", ended))
        .ask(release("2", ended))
        .is(Canary, "may be the fix");
}

#[test]
fn of_a_memory_limit_may_be_a_smaller_heap_or_cache_with_it_or_before_it() {
    let with = |limit, heap: &str, cache| {
        app()
            .memory(limit)
            .env("JAVA_OPTS", format!("-Xmx{heap}"))
            .env("CACHE_MB", cache)
    };
    let mut story = Story::new().broke(OutOfMemory, with("4Gi", "2g", 900), with("2Gi", "2g", 900));
    story
        .ask([with("2Gi", "1g", 900)])
        .is(Canary, "may be the fix");
    story
        .ask([with("2Gi", "2g", 100)])
        .is(Canary, "may be the fix");
    story
        .ask([with("2Gi", "3g", 900).env("LOG", "x")])
        .is(Hold, "failed before");
    story
        .ran([with("4Gi", "1g", 900)])
        .ask([with("2Gi", "1g", 900)])
        .is(Canary, "may be the fix");
}

#[test]
fn of_a_probes_timing_may_be_another_probe() {
    let probe = |delay: u32| json!({"tcpSocket": {"port": 80}, "initialDelaySeconds": delay});
    let live = |delay| app().container(json!({"livenessProbe": probe(delay)}));
    let mut story = Story::new().broke(CrashLoop, live(60), live(5));
    story
        .ask([live(5).env("LOG", "x")])
        .is(Hold, "failed before");
    story
        .ask([live(5).container(json!({"startupProbe": probe(30)}))])
        .is(Canary, "may be the fix");
}

#[test]
fn is_no_new_order_of_flags_where_the_amount_goes_further() {
    let args = |words: [&str; 2]| app().container(json!({"args": words}));
    let mut story = Story::new().broke(
        CrashLoop,
        args(["serve", "--qps=5"]),
        args(["--qps=50", "serve"]),
    );
    story
        .ask([args(["serve", "--qps=50"])])
        .is(Canary, "another spelling, order or place");
    story
        .ask([args(["serve", "--qps=99"])])
        .is(Hold, "failed before");
}

#[test]
fn may_be_the_same_setting_in_another_container() {
    let pod = |ours: &str, theirs: &str| {
        let container = |name: &str, mode| json!({"name": name, "image": format!("{name}:1"), "env": [{"name": "TLS", "value": mode}]});
        app().pod(json!({"containers": [container("app", ours), container("proxy", theirs)]}))
    };
    Story::new()
        .broke(CrashLoop, pod("off", "off"), pod("on", "off"))
        .ask([pod("on", "on")])
        .is(Canary, "may be the fix");
}
