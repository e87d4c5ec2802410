//! What a failure's error says about a retry.

use super::*;

const ANSWERED: &str = "what its error speaks of is not as it was";

#[test]
fn a_setting_that_the_error_speaks_of_may_be_the_fix_even_of_an_amount() {
    let scraping =
        |interval, timeout| format!("scrape_interval: {interval}s\nscrape_timeout: {timeout}s\n");
    let mut story = broke_file("a.yaml", &scraping(30, 10), &scraping(5, 10))
        .saying("error: scrape timeout greater than scrape interval");
    story
        .ask([file("a.yaml", &scraping(5, 4))])
        .is(Canary, ANSWERED);
    story
        .ask([file("a.yaml", &(scraping(5, 10) + "log: debug\n"))])
        .is(Hold, "failed before");
}

#[test]
fn the_fix_may_have_been_shipped_first_or_be_there_in_production() {
    let broke_in = |namespace| {
        Story::new()
            .broke(
                CrashLoop,
                app().within(namespace),
                app().within(namespace).tag("3"),
            )
            .saying("KeyError: 'PAYMENTS_URL'")
    };
    for namespace in ["prod", "staging"] {
        for (variable, verdict, reason) in [
            ("PAYMENTS_URL", Canary, ANSWERED),
            ("SEARCH_URL", Hold, "this change failed"),
        ] {
            let with = app().env(variable, "a");
            broke_in(namespace)
                .ran([with.clone()])
                .ask([with.tag("3")])
                .is(verdict, reason);
        }
    }
    let routes = |receivers, route| format!("receivers: [{receivers}]\nroute: {route}\n");
    broke_file("a.yaml", &routes("ops", "ops"), &routes("ops", "search"))
        .saying(r#"level=error err="undefined receiver \"search\" used in route""#)
        .ran([file("a.yaml", &routes("ops, search", "ops"))])
        .ask([file("a.yaml", &routes("ops, search", "search"))])
        .is(Canary, ANSWERED);
}

#[test]
fn a_file_that_the_error_names_may_exist_in_a_volume_that_cannot_be_seen_into() {
    let with_volume = |source: serde_json::Value| {
        let mut volume = source;
        volume["name"] = "tls".into();
        app()
            .container(json!({"volumeMounts": [{"name": "tls", "mountPath": "/tls"}]}))
            .pod(json!({"volumes": [volume]}))
    };
    let error = "FATAL cannot load \"/tls/tls.crt\": No such file";
    for (good, verdict, reason) in [
        (
            with_volume(json!({"secret": {"secretName": "tls"}})),
            Canary,
            "the file that its error names may exist",
        ),
        (with_volume(json!({"emptyDir": {}})), Hold, "failed before"),
        (app(), Hold, "failed before"),
    ] {
        let bad = good.clone().env("CERT", "/tls/tls.crt");
        Story::new()
            .broke(CrashLoop, good, bad.clone())
            .saying(error)
            .ask([bad])
            .is(verdict, reason);
    }
    let (good, bad) = ("port 1\ndir /a\n", "port 1\ndir /a\ncert /tls/tls.crt\n");
    broke_file("a.conf", good, bad)
        .saying(error)
        .ask([file("a.conf", bad)])
        .is(Canary, "may exist");
}

#[test]
fn a_label_or_a_request_does_not_mend_a_value_that_the_program_refused() {
    let mode = |mode| app().env("MODE", mode);
    let retry = || mode("b").container(json!({"resources": {"requests": {"cpu": "1"}}}));
    let broke = || Story::new().broke(CrashLoop, mode("a"), mode("b"));
    broke().ask([retry()]).is(Canary, "may be the fix");
    let mut story = broke().saying("FATAL invalid MODE");
    story.ask([retry()]).is(Hold, "failed before");
    story
        .ask([mode("b").env("PLUGIN", "on")])
        .is(Canary, "may be the fix");
}

#[test]
fn a_secret_takes_no_share_of_the_blame_where_the_error_misses_a_setting() {
    let address = |name| app().env(name, "postgres://shop:hunter2x9@db/shop");
    Story::new()
        .broke(CrashLoop, address("DATABASE_URL"), address("DB_URL"))
        .saying("KeyError: 'DATABASE_URL'")
        .ask([address("DB_URL")])
        .is(Hold, "failed before");
}

#[test]
fn an_error_that_names_the_user_may_be_mended_by_another_password() {
    let login = |user, password| app().env("DB_USER", user).env("DB_PASSWORD", password);
    Story::new()
        .broke(
            CrashLoop,
            login("app", "hunter2x9"),
            login("shop", "hunter3y8"),
        )
        .saying("FATAL password authentication failed for user \"shop\"")
        .ask([login("shop", "hunter4z7")])
        .is(Canary, "fail");
}
