//! Each kind of text that is easily mistaken, with the secrets and the settings that look alike in it.

use super::{is_gone, stored};
use crate::settings::File;

fn assert_right(corpus: &str) {
    for line in corpus.lines().filter(|line| !line.starts_with('#')) {
        let (text, stored) = stored(line);
        if text.contains('«') {
            assert!(is_gone(&text, &stored), "{line}  =>  {stored}");
        } else {
            assert_eq!(stored, text, "{line}");
        }
    }
}

#[test]
fn a_setting_is_kept_among_secrets() {
    assert_right(include_str!(
        "../../../tests/fixtures/secrets/kinds/under-a-group.txt"
    ));
}

#[test]
fn a_setting_about_a_secret_is_kept() {
    assert_right(include_str!(
        "../../../tests/fixtures/secrets/kinds/about-a-secret.txt"
    ));
}

#[test]
fn a_placeholder_is_no_secret() {
    assert_right(include_str!(
        "../../../tests/fixtures/secrets/kinds/placeholders.txt"
    ));
}

#[test]
fn a_login_needs_no_scheme() {
    assert_right(include_str!(
        "../../../tests/fixtures/secrets/kinds/logins.txt"
    ));
}

#[test]
fn a_neighbour_names_a_secret_in_text() {
    assert_right(include_str!(
        "../../../tests/fixtures/secrets/kinds/neighbours.txt"
    ));
}

#[test]
fn a_link_to_a_page_is_kept() {
    assert_right(include_str!(
        "../../../tests/fixtures/secrets/kinds/links.txt"
    ));
}

#[test]
fn plain_english_is_kept() {
    assert_right(include_str!(
        "../../../tests/fixtures/secrets/kinds/sentences.txt"
    ));
}

#[test]
fn a_directive_loses_only_its_secret() {
    assert_right(include_str!(
        "../../../tests/fixtures/secrets/kinds/directives.txt"
    ));
}

#[test]
fn an_error_keeps_the_setting_that_it_names() {
    assert_right(include_str!(
        "../../../tests/fixtures/secrets/kinds/errors.txt"
    ));
}

#[test]
fn a_neighbour_names_a_secret_in_a_parsed_file() {
    for (yaml, is_secret) in [
        ("- header: {key: x-api-key, value: maple}", true),
        ("auth: {header: Authorization, value: maple}", true),
        ("a: {headerName: X-Api-Key, headerValue: maple}", true),
        (
            "a: {httpHeaderName1: X-Token, httpHeaderValue1: maple}",
            true,
        ),
        ("a: {name: X-Api-Key, values: [maple]}", true),
        ("a: {key: db.password, value: {stringValue: maple}}", true),
        ("- {ParameterKey: DbPassword, ParameterValue: maple}", true),
        ("- {name: A, value: maple, sensitive: true}", true),
        ("- [X-Api-Key, maple42]", true),
        ("- header: {key: x-source, value: maple}", false),
        ("a: {name: DB_PASSWORD, owner: maple}", false),
        ("a: {name: TOKEN_TTL, value: maple}", false),
        ("a: {secretName: db-password, defaultValue: maple}", false),
        ("a: [password, maple]", false),
    ] {
        let file = File::new("a.yaml", &format!("{yaml}\n").into(), "a".into());
        let mut values = file.settings.iter().map(|(_, entry)| entry.value.text());
        assert_eq!(
            values.any(|value| value.contains("maple")),
            !is_secret,
            "{yaml}"
        );
    }
}
