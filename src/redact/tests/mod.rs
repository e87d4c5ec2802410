mod kinds;

use super::*;
use crate::api::Digest;

/// The line of a corpus with made-up characters in it, and as it would be stored.
fn stored(line: &str) -> (String, String) {
    let (place, text) = line.split_once(' ').unwrap();
    let mut text = text.replace("\\n", "\n");
    for (marker, alphabet) in [
        (
            "RANDOM",
            "abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ0123456789",
        ),
        ("HEX", "0123456789abcdef"),
    ] {
        while let Some(at) = text.find(marker) {
            let digits = at + marker.len()..at + marker.len() + 2;
            let pick = |n: u8| {
                usize::from(Digest::of([text.as_bytes(), &[n]]).bytes()[0]) % alphabet.len()
            };
            let made: String = (0..text[digits.clone()].parse().unwrap())
                .map(|n| char::from(alphabet.as_bytes()[pick(n)]))
                .collect();
            text.replace_range(at..digits.end, &made);
        }
    }
    let plain = text.replace(['«', '»'], "");
    let stored = match place {
        "prose" => scrub(&plain),
        "error" => scrub(&mask(&plain)),
        "line" | "command" => mask(&plain).into(),
        setting if is_secret(setting, &plain) => REDACTED.into(),
        _ => plain,
    };
    (text, stored)
}

/// How many of a corpus's 300 lines are right. The others are shown.
fn count_right(corpus: &str, is_right: impl Fn(&str, &str) -> bool) -> usize {
    let (mut all, mut right) = (0, 0);
    for line in corpus.lines().filter(|line| !line.starts_with('#')) {
        let (text, stored) = stored(line);
        all += 1;
        if is_right(&text, &stored) {
            right += 1;
        } else {
            println!("{line}  =>  {stored}");
        }
    }
    assert_eq!(all, 300);
    println!("{right} of {all}");
    right
}

fn is_gone(text: &str, stored: &str) -> bool {
    let secret = text.split(['«', '»']).nth(1).unwrap();
    let around = text.replace(&format!("«{secret}»"), "");
    secret.split(' ').all(|part| {
        stored.matches(part).count()
            <= around.matches(part).count() + usize::from(REDACTED.contains(part))
    })
}

#[test]
fn nearly_every_secret_is_masked() {
    let right = count_right(
        include_str!("../../../tests/fixtures/secrets/secrets.txt"),
        is_gone,
    );
    assert!(right >= 299, "{right}");
}

#[test]
fn every_ordinary_setting_and_sentence_is_kept() {
    let right = count_right(
        include_str!("../../../tests/fixtures/secrets/ordinary.txt"),
        |text, stored| text == stored,
    );
    assert_eq!(right, 300);
}

#[test]
fn only_the_value_is_masked() {
    assert_eq!(
        scrub("Token refresh is slow.\nUse redis://:hunter2@cache"),
        "Token refresh is slow.\nUse redis://:redacted@cache"
    );
    assert_eq!(
        scrub("The password is hunter2, so rotate it."),
        "The password is redacted, so rotate it."
    );
    assert_eq!(
        mask("set $api_token \"a b\"; # edge"),
        "set $api_token \"redacted\"; # edge"
    );
    assert_eq!(
        mask("mysql -h db -phunter2 shop"),
        "mysql -h db -predacted shop"
    );
}

#[test]
fn an_address_can_hold_two_secrets() {
    assert_eq!(
        mask("https://shop:hunter2@rpc.example.com/v3/9aa3d95b3bc440fa88ea12eaa4456161"),
        "https://shop:redacted@rpc.example.com/v3/redacted"
    );
}

#[test]
fn a_password_is_found_in_less_common_places() {
    for text in [
        "DB_PASSWORD=${DB_PASSWORD:-hunter2}",
        "login ${DB_PASSWORD:-hunter2}",
        "password: ${DB_PASS:hunter2}",
        r#"{"type": "password", "value": "hunter2"}"#,
        "name: DB_PASSWORD\ntype: string\nvalue: hunter2",
        "password:?hunter2",
        "curl -uadmin:hunter2 http://cache",
        "curl --user=admin:hunter2 http://cache",
        "curl -su admin:hunter2 http://cache",
        "lftp -u admin,hunter2 files",
        "sshpass -phunter2 ssh files",
        "SECRET_KEY = (\n    'hunter2'\n)\nDEBUG = 0",
        "PlainLoginModule required\n  user_alice=\"hunter2\";",
        "\"alice\" \"hunter2\"",
        "secureJsonData:\n  httpHeaderValue1: hunter2",
    ] {
        assert!(!mask(text).contains("hunter2"), "{}", mask(text));
    }
    for text in [
        "password: ${DB_PASS:}",
        "password: ${env:DB_PASS}",
        "PASSWORD=${PASSWORD:?}",
        "type: password",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn a_secret_is_found_in_headers_at_the_end_of_an_address_and_in_a_file_of_secrets() {
    for line in [
        "env.OTEL_EXPORTER_OTLP_HEADERS x-team=HEX32",
        "env.RPC_URL https://rpc.example/v3/HEX32",
        "env.RPC_URL wss://rpc.example/ws/HEX32/?region=eu",
        "config.realm.properties:admin hunter2,operator",
        "config.artemis-users.properties:alice hunter2",
        "config.secrets.yaml:gateway hunter2",
    ] {
        assert_eq!(stored(line).1, REDACTED, "{line}");
    }
    assert_eq!(
        stored("line export OTEL_HEADERS=x-team=HEX32").1,
        "export OTEL_HEADERS=redacted"
    );
    for line in [
        "env.CORS_ALLOW_HEADERS Content-Type, X-B3-TraceId",
        "env.MAX_HEADERS 100",
        "env.SOURCE_URL https://git.example/shop/commit/HEX40",
        "env.CACHE_DIR /var/cache/HEX32",
        "config.secrets.yaml:refresh_interval 30m",
    ] {
        let (text, stored) = stored(line);
        assert_eq!(stored, text);
    }
}

#[test]
fn a_quoted_value_may_end_in_any_character() {
    assert_eq!(
        mask("login.password = \"Пароль\""),
        "login.password = \"redacted\""
    );
    assert_eq!(
        scrub("password: '密码密码' was refused"),
        "password: 'redacted' was refused"
    );
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(20_000))]

    #[test]
    fn a_short_amount_is_one_that_settings_compare_by_value(
        value in "[0-9.]{1,4} ?(|[eE]-?[0-9]{1,2}|[kmgEePx](i|iB|b)?|%|B|ns|ms|days?|h[0-9]{1,2}[ms]?)"
    ) {
        let is_amount = crate::model::Amount::of(&"".into(), &value).is_some();
        proptest::prop_assert_eq!(amount::is_short_amount(&value), is_amount && value.len() <= 6);
    }
}

#[test]
fn every_mark_that_a_stored_record_can_have_counts_as_masked() {
    for (value, expected) in [
        ("redacted", true),
        ("redis://:redacted@cache", true),
        ("mysql -predacted shop", true),
        ("redactedql://db", true),
        ("run --to… (5c1d) redacted", true),
        ("REDACTED", false),
        ("redact", false),
        ("", false),
    ] {
        assert_eq!(is_masked(value), expected, "{value}");
    }
}
