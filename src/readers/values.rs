//! Readers of one value or one line.

use serde_json::json;

use super::parts;
use crate::{
    api::{Elapsed, TargetRef},
    change::GivenSecrets,
    commands::report::Since,
    judge::Override,
    model::{Amount, Path, Text, Value, image, path},
    objects::Quantity,
    outcome::{
        LogTail, last_words,
        log::{Reading, Sample, Stream},
    },
    redact, text, words,
};

pub const SECRETS: &[&str] = &[
    "login.password = \"x\"\nsecrets:\n  db: 'y'\n<password>z</password>",
    "curl -u me:x -H 'Authorization: Bearer y' https://me:z@host/?a=1&token=w; mysql -px",
    "{\"name\": \"DB_PASSWORD\", \"value\": \"x\"} setPassword(\"y\") the pin is 1234",
    "invalid type: integer `5`, expected \"x\" ${PASSWORD:-y} host:5432:db:me:z",
];

pub fn maskers(text: &str) {
    assert!(redact::is_secret(
        "env.ANYTHING",
        &format!("{text}\npostgres://app:hunter2@db\n{text}")
    ));
    let scrubbed = redact::scrub(&format!("{text}\npassword=hunter2\n{text}"));
    assert!(text.contains("hunter2") || !scrubbed.contains("hunter2"));
    let masked = redact::mask(text);
    assert_eq!(masked.split('\n').count(), text.split('\n').count());
    assert_eq!(redact::holds_secret(text), masked != text);
    assert!(!redact::without_quoted(&format!("{text} \"hunter2\"")).ends_with("hunter2\""));
    let [name, value] = parts(text);
    assert!(redact::is_secret(name, value) || !redact::holds_secret(value));
}

pub const AMOUNTS: &[&str] = &[
    "env.TIMEOUT\x001h30m",
    "resources.limits.memory\x000.25Gi",
    "args.-Xmx\x00129e6",
];

pub fn amounts(text: &str) {
    let [setting, value] = parts(text);
    for (setting, value) in [(setting, value), ("env.HEAP_SIZE", text)] {
        let setting = &Path::from(setting);
        let [ordered] = Amount::each_of(setting, [Some(&Value::plain(value))]);
        let Some(amount) = Amount::of(setting, value) else {
            continue;
        };
        assert!(ordered.is_none_or(|ordered| ordered == amount));
        // A spelling that is too long is not read, and one that is read is the same amount.
        assert!(
            Amount::of(setting, &Amount::canonical(setting, value))
                .is_none_or(|again| again == amount)
        );
    }
}

pub const QUANTITIES: &[&str] = &["500m", "1.5Gi", "12e3", "0"];

pub fn quantities(text: &str) {
    let Some(quantity) = Quantity::parse(text) else {
        return;
    };
    assert!(quantity.times(u32::MAX).and_a_tenth() >= quantity);
    for resource in ["cpu", "memory"] {
        // What is shown is rounded up.
        assert!(
            Quantity::parse(&quantity.of(resource).to_string())
                .is_none_or(|shown| shown >= quantity)
        );
    }
}

pub fn paths(text: &str) {
    let mut setting = "config.a.yaml:top".to_owned();
    for key in text.split('\0') {
        let parent = setting.clone();
        path::push_key(&mut setting, key);
        assert!(Path::from(setting.as_str()).is_within(&parent.into()));
    }
    assert!(text.contains(words::leaf(text)));
    assert_eq!(
        words::words(text).collect::<String>(),
        text.replace(|c: char| !c.is_alphanumeric(), "")
    );
    let path = Path::from(text);
    assert!(
        path.positional_list()
            .is_none_or(|list| text.starts_with(list.as_str()))
    );
    assert_eq!(path.origin().origin(), path.origin());
    // Whatever a user's text looks like, a record gives it back as it was.
    let value = Value::plain(text);
    assert_eq!(Value::from(Text::from(value.clone())), value);
}

pub fn images(text: &str) {
    assert!(text.ends_with(image::without_registry(text)));
    assert!(!image::repository(text).contains([':', '@']));
    assert!(image::tag(text).is_none_or(|tag| text.contains(&format!(":{tag}"))));
    assert!(!image::is_moving(&format!("{text}@sha256:ab")));
}

pub fn overrides(text: &str) {
    for text in [text.to_owned(), format!("3f2a: {}{text}", "x".repeat(505))] {
        assert!(
            Override::parse(&text)
                .is_none_or(|given| !given.reason.is_empty() && !given.token.is_empty())
        );
    }
}

/// What is typed on the command line, or into a form.
pub fn flags(text: &str) {
    if let Ok(elapsed) = text.parse::<Elapsed>() {
        assert_eq!(elapsed.to_string().parse().ok(), Some(elapsed));
    }
    if let Ok(target) = text.parse::<TargetRef>() {
        assert!(text.to_lowercase().contains(target.name.as_str()));
    }
    if let Ok(since @ Since::Ago(_)) = text.parse() {
        assert_eq!(since.at(jiff::Timestamp::MIN), jiff::Timestamp::MIN);
    }
}

pub fn printing(given: &str) {
    let line = text::line(given);
    assert!(!line.contains(char::is_control));
    assert!(text::clipped(given, 7).chars().count() <= 7);
    assert!(given.starts_with(text::first_bytes(given, 7)));
    assert_eq!(
        text::markdown(given).replace('\\', ""),
        line.replace('\\', "")
    );
    assert_eq!(shlex::split(&text::shell_word(given)), Some(vec![line]));
    assert_eq!(
        serde_json::from_str::<String>(&text::json(&given).unwrap()).unwrap(),
        given
    );
    let yaml = text::yaml(&json!({"lesson": given})).unwrap();
    assert!(!yaml.contains(|c: char| c.is_control() && c != '\n'));
}

pub const LOGS: &[&str] = &[
    "Readiness probe failed\0starting\n\x1b[31mFATAL\x1b[0m password=\"x\"\n\tat shop.Pool.open(Pool.java:41)",
    "\0{\"level\":60,\"msg\":\"no database\",\"err\":{\"message\":\"refused\"}}",
];

pub fn logs(text: &str) {
    let [probe, log] = parts(text);
    let mut secrets = GivenSecrets::default();
    let variables = json!([{"name": "PASSPHRASE", "value": "blue Zq81 horse"}, {"name": "PASSWORD", "value": probe}]);
    secrets.add_pod(&json!({"spec": {"containers": [{"env": variables, "args": text.split(' ').collect::<Vec<_>>()}]}}));
    let mut tail = LogTail::default();
    format!("{log} said blue Zq81 horse {log}")
        .as_bytes()
        .chunks(7)
        .for_each(|piece| tail.push(piece));
    let lines = last_words(
        Some(probe).filter(|probe| !probe.is_empty()),
        &tail.finish(),
        &secrets,
    );
    let all = lines.concat();
    assert!(lines.len() <= 4 && all.len() <= 1024 && !all.contains(char::is_control));
    // The input may spell the word itself, with escapes between its letters.
    assert!("Zq81".chars().all(|letter| text.contains(letter)) || !all.contains("Zq81"));
}

pub const HEALTHY_LOGS: &[&str] = &[
    "level=error msg=\"a \\\"b\"\napp | {\"level\":50,\"res\":{\"status\":502}}\nE0102 x\n<3>y",
    "[core:error] a\nTraceback (most recent call last):\n  File \"a\", line 1\nKeyError: b\n\"GET / HTTP/1.1\" 502 1",
];

pub fn healthy_logs(text: &str) {
    let start = jiff::Timestamp::UNIX_EPOCH;
    let stream = Stream {
        pod: "pod".into(),
        container: "app".into(),
        span: start..jiff::Timestamp::constant(60, 0),
    };
    let lines: Vec<_> = text.lines().map(|line| format!("{start} {line}")).collect();
    let reading = Reading::of(stream, lines.join("\n").as_bytes(), &[]).unwrap();
    let excerpt = reading.masked(Some(&GivenSecrets::default()));
    let counts = Sample::of(&"app".into(), [&excerpt]).total();
    assert!(counts.errors + counts.plain + counts.requests <= counts.lines);
    assert!(counts.lines as usize <= lines.len());
}
