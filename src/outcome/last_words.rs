//! The few lines that say why a container died.

use serde_json::Value as Json;

use super::log_tail::CUT_SHORT;
use crate::{
    api::Text,
    change::{Cut, GivenSecrets},
    json::Nested,
    redact, text, words,
};

const MOST_LINES: usize = 4;
const LONGEST_LINE: usize = 400;
const MOST_BYTES: usize = 1024;

const ROUTINE: &str = "info debug trace notice";
const FATAL: &str =
    "panic panicked fatal ftl emerg alert crit critical uncaught unhandled segfault segmentation";
const WRONG: &str = "error err exception failed failure cannot unable refused denied invalid unknown missing must \
    unterminated timeout timed unrecognized unsupported unexpected illegal malformed required bad";

/// How much a line is likely to explain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// A frame of a stack trace.
    Frame,
    Plain,
    Wrong,
    Fatal,
}

/// A line that may be kept, and where it may have lost something before it was read.
struct Line {
    text: String,
    cut: Cut,
}

/// From a failing probe's answer, and the termination message or else the end of the log. Each is masked and plain.
pub fn last_words(probe: Option<&str>, output: &str, secrets: &GivenSecrets) -> Box<[Text]> {
    // The kubelet keeps only the start of a probe's answer.
    let cut = Cut {
        at_start: false,
        at_end: true,
    };
    let answer = probe.map(|answer| Line {
        text: answer.into(),
        cut,
    });
    let mut kept: Vec<Text> = Vec::new();
    let mut bytes = 0;
    for line in answer.into_iter().chain(most_telling(lines_of(output))) {
        if kept.len() == MOST_LINES {
            break;
        }
        let shown = shown(&line, secrets);
        if bytes + shown.len() <= MOST_BYTES && !kept.contains(&shown) {
            bytes += shown.len();
            kept.push(shown);
        }
    }
    // The output's lines were taken from the end, and are shown in the order of their writing.
    if let Some(from_output) = kept.get_mut(usize::from(probe.is_some())..) {
        from_output.reverse();
    }
    kept.into()
}

/// The lines that say something, without escapes, keys and certificates.
fn lines_of(output: &str) -> Vec<Line> {
    let (mut lines, mut is_in_key) = (Vec::new(), false);
    for (number, line) in output.lines().enumerate() {
        // Each by itself, since an escape that is never closed would take all that follows with it.
        let line = anstream::adapter::strip_str(line).to_string();
        let was_in_key = is_in_key || line.contains("-----BEGIN");
        is_in_key = was_in_key && !line.contains("-----END");
        if !was_in_key && line.contains(char::is_alphanumeric) {
            // The kubelet counts the end of a log or a message in bytes, so it may begin anywhere in a line.
            let cut = Cut {
                at_start: number == 0,
                at_end: line.ends_with(CUT_SHORT),
            };
            let line = line.trim_end_matches(CUT_SHORT);
            lines.push(Line {
                text: from_json(line).unwrap_or_else(|| line.into()),
                cut,
            });
        }
    }
    lines
}

/// Those of the greatest weight, last first.
fn most_telling(lines: Vec<Line>) -> impl Iterator<Item = Line> {
    let mut weighed: Vec<_> = lines
        .into_iter()
        .rev()
        .map(|line| (weight(&line.text), line))
        .collect();
    // Errors that the program outlived say less than how it ended.
    if !weighed.iter().any(|(weight, _)| *weight == Weight::Fatal) {
        weighed.truncate(20);
    }
    let heaviest = weighed.iter().map(|(weight, _)| *weight).max();
    let explanation = explanation_length(&weighed);
    let lines = weighed.into_iter().enumerate();
    lines
        .filter(move |(from_end, (weight, _))| Some(*weight) == heaviest || *from_end < explanation)
        .map(|(_, (_, line))| line)
        .take(50)
}

/// How many lines the program still wrote after a fatal one, if they are few and go on from it.
///
/// Redis, for one, first says that its file is wrong, and then which line of it. `weighed` are last first.
fn explanation_length(weighed: &[(Weight, Line)]) -> usize {
    let mut last = weighed.iter().take(MOST_LINES);
    let Some(fatal) = last.position(|(weight, _)| *weight == Weight::Fatal) else {
        return 0;
    };
    let goes_on = |(weight, line): &(Weight, Line)| {
        *weight != Weight::Frame && !mentions(&line.text, ROUTINE, 8)
    };
    if weighed.iter().take(fatal).all(goes_on) {
        fatal
    } else {
        0
    }
}

/// Those of a failure's kept lines that say what went wrong, as opposed to what the program was doing until then.
pub fn error_lines(kept: &[Text]) -> Vec<&str> {
    let is_of_probe = |line: &&str| line.split_whitespace().nth(1) == Some("probe");
    let output = kept.iter().map(Text::as_str).skip_while(is_of_probe);
    output
        .skip_while(|line| weight(line) < Weight::Wrong)
        .collect()
}

/// Whether the last of those lines says that something else turned the program away.
pub fn was_turned_away(kept: &[Text]) -> bool {
    const PHRASES: [&str; 10] = [
        "connection refused",
        "econnrefused",
        "connection timed out",
        "could not connect",
        "no route to host",
        "authentication failed",
        "access denied for user",
        "invalid credentials",
        "wrongpass",
        "401 unauthorized",
    ];
    let last = error_lines(kept).last().map(|line| line.to_lowercase());
    last.is_some_and(|line| PHRASES.iter().any(|phrase| line.contains(phrase)))
}

/// The secrets that it was given go first. Once masked in part or clipped, one could no longer be found.
fn shown(line: &Line, secrets: &GivenSecrets) -> Text {
    let without_given = secrets.mask(&text::line(&line.text), line.cut);
    let excerpt = redact::excerpt(&redact::mask(&without_given), LONGEST_LINE);
    text::first_bytes(&excerpt, MOST_BYTES).into()
}

/// A structured logger's line as its level, message and error. Its other fields are the likeliest to be personal.
fn from_json(line: &str) -> Option<String> {
    let entry: Json = serde_json::from_str(line).ok()?;
    let field = |names: &[&str]| {
        names.iter().find_map(|name| {
            entry
                .at(&[name])
                .as_str()
                .or_else(|| entry.at(&[name, "message"]).as_str())
        })
    };
    // pino and bunyan number their levels.
    let numbered = entry.at(&["level"]).as_u64().map(|level| match level {
        ..50 => "info",
        50..60 => "error",
        60.. => "fatal",
    });
    let level = field(&["level", "severity", "lvl", "log.level", "levelname"]).or(numbered);
    let error = field(&["error", "err", "exception", "error.message"])
        .and_then(|error| error.lines().next());
    let parts: Vec<_> = [level, Some(field(&["msg", "message", "event"])?), error]
        .into_iter()
        .flatten()
        .collect();
    Some(parts.join(": "))
}

/// Whether one of the line's first few words is in the list.
fn mentions(line: &str, list: &str, within: usize) -> bool {
    words::words(line)
        .take(within)
        .any(|word| words::listed(word, list))
}

fn weight(line: &str) -> Weight {
    if is_frame(line) {
        Weight::Frame
    } else if is_thrown(line) {
        Weight::Fatal
    } else if mentions(line, ROUTINE, 8) {
        Weight::Plain
    } else if mentions(line, FATAL, 40) {
        Weight::Fatal
    } else if mentions(line, WRONG, 40) || line.contains("not found") || line.contains("No such") {
        Weight::Wrong
    } else {
        Weight::Plain
    }
}

/// As in `ValueError: ...`, `Error [ERR_X]: ...` and `java.net.ConnectException: ...`.
pub(super) fn is_thrown(line: &str) -> bool {
    let (first, _) = text::split_before(line, |c| c == ':' || c == ' ');
    first.ends_with("Error")
        || first.ends_with("Exception")
        || line.starts_with("Caused by")
        || line.starts_with("Exception in thread")
}

fn is_frame(line: &str) -> bool {
    const STARTS: [&str; 7] = [
        "\t",
        "  ",
        "goroutine ",
        "created by ",
        "Traceback ",
        "During handling",
        "The above exception",
    ];
    let (function, _) = text::split_before(line, |c| c == '(');
    let is_call = line.ends_with(')') && !function.contains(' ');
    is_call || STARTS.iter().any(|start| line.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_words(probe: Option<&str>, output: &str) -> Box<[Text]> {
        super::last_words(probe, output, &GivenSecrets::default())
    }

    fn said(log: &str) -> String {
        last_words(
            None,
            &format!(
                "{}{log}",
                "INFO served a request with 0 errors\n".repeat(100)
            ),
        )
        .join(" | ")
    }

    #[test]
    fn the_lines_that_explain_are_picked_from_synthetic_logs_of_each_style() {
        let frames = "\tat shop.Pool.open(Pool.java:41)\n".repeat(60);
        for (log, expected) in [
            (
                "panic: runtime error: index out of range [3]\n\ngoroutine 1 [running]:\nmain.panicIfEmpty(0x0)\n\t/src/main.go:12 +0x1d\nexit status 2".into(),
                "panic: runtime error: index out of range [3]",
            ),
            (
                format!("Exception in thread \"main\" shop.StartException: no pool\n{frames}Caused by: java.net.ConnectException: Connection refused\n{frames}\t... 9 more"),
                "Exception in thread \"main\" shop.StartException: no pool | Caused by: java.net.ConnectException: Connection refused",
            ),
            (
                "Traceback (most recent call last):\n  File \"app.py\", line 3, in <module>\n    raise ValueError(x)\nValueError: invalid literal for int(): 'auto'".into(),
                "ValueError: invalid literal for int(): 'auto'",
            ),
            (
                "/app/index.js:4\n  throw err;\n  ^\n\nError: Cannot find module 'pg'\n    at Module._load (node:internal:1)\n\nNode.js v20.11.0".into(),
                "Error: Cannot find module 'pg'",
            ),
            (
                "2026/01/05 10:00:00 [notice] 1#1: start\nnginx: [emerg] unknown directive \"gzipp\" in /etc/nginx/nginx.conf:12".into(),
                "nginx: [emerg] unknown directive \"gzipp\" in /etc/nginx/nginx.conf:12",
            ),
            (
                "{\"level\":60,\"msg\":\"no database\",\"err\":{\"message\":\"refused\"},\"email\":\"a@example.com\"}\n{\"level\":30,\"msg\":\"bye\"}".into(),
                "fatal: no database: refused",
            ),
            (
                "\n*** FATAL CONFIG FILE ERROR ***\nReading the configuration file, at line 2\n>>> 'maxmemory 10xb'\nargument must be a memory value".into(),
                "*** FATAL CONFIG FILE ERROR *** | Reading the configuration file, at line 2 | >>> 'maxmemory 10xb' | argument must be a memory value",
            ),
            (
                "[ALERT] (1) : config : parsing [a:3]: Missing LF on last line\n[ALERT] (1) : config : Fatal errors found".into(),
                "[ALERT] (1) : config : parsing [a:3]: Missing LF on last line | [ALERT] (1) : config : Fatal errors found",
            ),
            ("starting\nunknown flag --batch-size\nusage: server".into(), "unknown flag --batch-size"),
        ] {
            assert_eq!(said(&log), expected);
        }
        assert_eq!(
            last_words(Some("Readiness probe failed: 404"), "one\ntwo").join(" | "),
            "Readiness probe failed: 404 | one | two"
        );
    }

    #[test]
    fn secrets_and_escapes_are_gone_and_the_whole_is_at_most_a_kibibyte() {
        let said = said(
            "\x1b[31mFATAL\x1b[0m \x1b]0;title\x07cannot open postgres://shop:hunter2x9@db/shop \u{202e}",
        );
        assert_eq!(said, "FATAL cannot open postgres://shop:redacted@db/shop");
        assert_eq!(
            last_words(None, "\x1b]0;title\nFATAL unknown mode").concat(),
            "FATAL unknown mode"
        );
        assert_eq!(
            last_words(
                None,
                "-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----"
            )
            .len(),
            0
        );
        let long: String = (0..9)
            .map(|number| "error é ".repeat(900 + number) + "\n")
            .collect();
        assert!(
            (1..=MOST_BYTES).contains(&last_words(Some(&"語 ".repeat(900)), &long).concat().len())
        );
    }

    #[test]
    fn no_part_of_a_secret_that_the_program_was_given_is_left() {
        let mut secrets = GivenSecrets::default();
        let variable = serde_json::json!({"name": "PASSPHRASE", "value": "blue tall horse"});
        secrets.add_pod(&serde_json::json!({"spec": {"containers": [{"env": [variable]}]}}));
        let said = |log: &str| {
            let mut tail = crate::outcome::LogTail::default();
            tail.push(log.as_bytes());
            super::last_words(None, &tail.finish(), &secrets).concat()
        };
        assert_eq!(
            said("FATAL password=blue tall horse"),
            "FATAL password=redacted"
        );
        assert_eq!(said("FATAL blue \x1b[1mtall\thorse"), "FATAL redacted");
        assert_eq!(
            said(r#"{"level": "fatal", "msg": "bad blue t\u0061ll horse"}"#),
            "fatal: bad redacted"
        );
        assert_eq!(said("tall horse is FATAL"), "redacted is FATAL");
        let clipped = said(&format!(
            "FATAL {} blue tall horse",
            "x".repeat(LONGEST_LINE - 14)
        ));
        assert!(clipped.ends_with("x redact…"), "{clipped}");
        assert_eq!(
            said(&format!(
                "FATAL{}blue tall horse",
                " ".repeat((32 << 10) - 12)
            )),
            "FATAL redacted"
        );
    }
}
