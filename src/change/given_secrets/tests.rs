use serde_json::json;

use super::*;
use crate::{
    objects::Object,
    testing::{App, app, config_map, object},
};

fn given(workload: App, data: Json) -> GivenSecrets {
    let (Object::Workload(workload), Object::ConfigMap(settings)) = (
        object(&workload.json()),
        object(&config_map("settings", data)),
    ) else {
        panic!()
    };
    let mut secrets = GivenSecrets::default();
    secrets.add_state(&State::resolve(&workload.template, |_| {
        Some(settings.clone())
    }));
    secrets
}

fn args(args: Json) -> App {
    app().container(Json::from_iter([("args", args)]))
}

fn file(key: &str, text: &str) -> GivenSecrets {
    given(app().mounts("settings"), json!({key: text}))
}

fn alone(workload: App) -> GivenSecrets {
    given(workload, json!({}))
}

#[test]
fn a_secret_is_masked_however_it_was_given() {
    let renamed = json!({"name": "DB_PASSWORD", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "x"}}});
    let probe = json!({"httpGet": {"httpHeaders": [{"name": "Authorization", "value": "Bearer hunter22"}]}});
    for (secrets, printed) in [
        (alone(app().env("API_TOKEN", "hunter22")), "hunter22"),
        (
            alone(app().env("PASSPHRASE", "blue  tall horse")),
            "blue tall horse",
        ),
        (alone(app().env("PASSWORD", "Пароль")), "Пароль"),
        (
            alone(app().env("PASSWORD", r#"say "when""#)),
            r#"say \"when\""#,
        ),
        (
            alone(app().env("PASSWORD", "blue&tall horse")),
            r"blue\u0026tall horse",
        ),
        (
            alone(app().env("PASSWORD", "blue&tall horse")),
            "blue%26tall+horse",
        ),
        (alone(app().env("PASSWORD", "blue/tall")), r"blue\/tall"),
        (
            alone(app().env("PASSWORD", "Zoë🦀x")),
            r"Zo\u00eb\ud83e\udd80x",
        ),
        (
            alone(app().env("DATABASE_URL", "postgres://shop:hunter22@db/shop")),
            "hunter22",
        ),
        (
            alone(app().env("DATABASE_URL", "postgres://shop:p%40ss%20word@db/shop")),
            "p@ss word",
        ),
        (
            alone(app().env("FEED", "https://feed.example/all?limit=5&token=hunter22")),
            "hunter22",
        ),
        (
            alone(app().env("JAVA_OPTS", "-Xmx1g -Ddb.password='blue tall horse'")),
            "blue tall horse",
        ),
        (
            alone(args(json!(["--password", "blue tall horse"]))),
            "blue tall horse",
        ),
        (
            alone(args(json!(["redis-cli", "-a", "blue tall horse"]))),
            "blue tall horse",
        ),
        (
            alone(args(json!(["sh", "-c", "migrate && mysql -phunter22"]))),
            "hunter22",
        ),
        (
            alone(app().container(json!({"readinessProbe": probe}))),
            "hunter22",
        ),
        (
            given(
                app().env_from("settings"),
                json!({"DB_PASSWORD": "blue tall horse\n"}),
            ),
            "blue tall horse",
        ),
        (
            given(
                app().container(json!({"env": [renamed]})),
                json!({"x": "hunter22"}),
            ),
            "hunter22",
        ),
        (
            file("app.yaml", "db:\n  password: blue tall horse\n"),
            "blue tall horse",
        ),
        (
            file("app.yaml", "passphrase: |\n  first verse\n  second verse\n"),
            "second verse",
        ),
        (
            file("app.json", r#"{"tokens": ["opensesame", "swordfish"]}"#),
            "swordfish",
        ),
        (
            file("redis.conf", "port 6379\nrequirepass hunter22\n"),
            "hunter22",
        ),
        (
            file("password", "first verse\nsecond verse\n"),
            "first verse",
        ),
    ] {
        assert_eq!(
            secrets.mask(&format!("refused '{printed}'."), Cut::default()),
            "refused 'redacted'.",
            "{printed}"
        );
    }
}

#[test]
fn ordinary_values_stay_readable() {
    let workload = app()
        .mounts("settings")
        .env(
            "DATABASE_URL",
            "postgres://shop:hunter22@orders-db:5432/orders",
        )
        .env("ADMIN_PASSWORD", "postgres")
        .env("PASSPHRASE", "blue tall horse")
        .env("TOKEN_TTL", "3600")
        .env("CACHE_KEY", "orders")
        .container(json!({"args": ["--mode", "turbo", "--password-file", "/run/password"]}));
    let secrets = given(
        workload,
        json!({"app.yaml": "auth: basic\npool: {size: 1000}\npassword: swordfish\n"}),
    );
    let line = "postgresql: shop on orders-db:5432/orders is blue, turbo, basic, 1000, 3600, /run/password";
    assert_eq!(secrets.mask(line, Cut::default()), line);
    assert_eq!(
        secrets.mask("postgres://shop:hunter22@db", Cut::default()),
        "redacted://shop:redacted@db"
    );
}

#[test]
fn the_part_of_a_secret_that_a_cut_leaves_is_masked() {
    let secrets = given(app().env("PASSPHRASE", "blue tall horse"), json!({}));
    let line = "ll horse was not blue ta";
    assert_eq!(
        secrets.mask(
            line,
            Cut {
                at_start: true,
                at_end: true
            }
        ),
        "redacted was not redacted"
    );
    assert_eq!(secrets.mask(line, Cut::default()), line);
}
