use jiff::{SignedDuration, Timestamp};

use super::{
    MOST_BYTES, Reading, Sample, Stream,
    entries::entries,
    fixtures::{PROGRAMS, Recorded},
    line::Level,
};
use crate::{api::Text, change::GivenSecrets};

fn levels(log: &str) -> Vec<Option<Level>> {
    let lines = log.lines().map(|line| (Timestamp::UNIX_EPOCH, line));
    entries(lines).iter().map(|entry| entry.level).collect()
}

fn errors(log: &str) -> u32 {
    let levels = levels(log).into_iter();
    levels
        .map(|level| u32::from(level == Some(Level::Error)))
        .sum()
}

#[test]
fn real_programs_log_errors_for_the_requests_that_failed_and_for_no_others() {
    for (program, lines, expected) in PROGRAMS {
        let recorded = Recorded::of(program);
        let routine = vec![Some(Level::Info); 4 * lines as usize];
        assert_eq!(levels(&recorded.works.join("\n")), routine, "{program}");
        for (failed, count) in [recorded.fails, recorded.fails_otherwise]
            .iter()
            .zip(expected)
        {
            assert_eq!(errors(&failed.join("\n")), 4 * count, "{}", failed[0]);
        }
    }
}

#[test]
fn synthetic_lines_of_each_style_are_errors() {
    let log = r#"{"severity":"ERROR","message":"no stock"}
{"level":50,"msg":"no stock"}
{"log":{"level":"error"},"message":"no stock"}
{"@l":"Error","@mt":"no stock"}
{"level":"info","msg":"request completed","res":{"statusCode":503}}
{"DownstreamStatus":502,"OriginStatus":0,"RequestPath":"/"}
{"message":"no stock","stack_trace":"java.io.IOException\n\tat shop.Stock.read(Stock.java:4)"}
ts=2026-01-05T10:00:00Z caller=main.go:9 msg="said level=info" level=ERROR
at=info method=GET path="/" status=503
E0105 10:00:00.000001       1 reflector.go:1] no stock
2026-01-05T10:00:00.000Z ERROR 1 --- [main] shop.Stock : no stock, INFO follows
05-Jan-2026 10:00:00.000 SEVERE [main] no stock
ERROR:shop.stock:no stock
2026-01-05 10:00:00,000 - shop - CRITICAL - no stock
2026/01/05 10:00:00 [crit] 1#1: open() failed
2026-01-05T10:00:00.000Z	error	shop/stock.go:9	no stock
[2026-01-05 10:00:00] production.ERROR: no stock
[10:00:00 ERR] no stock
fail: Shop.Stock[0]
E, [2026-01-05T10:00:00 #1] ERROR -- : no stock
2026-01-05 10:00:00 UTC [7] FATAL:  too many connections
Jan  5 10:00:00 shop sshd[9]: error: no stock
[2026-01-05T10:00:00.000Z] "GET /a HTTP/2" 503 UF 0 91 2 - "-"
INFO:     10.0.0.1:5000 - "POST /a HTTP/1.1" 500 Internal Server Error
[GIN] 2026/01/05 - 10:00:00 | 500 |  1.2ms | 10.0.0.1 | GET      "/a"
GET /a 500 12.3 ms - 40
TypeError: x is undefined
ОШИБКА level=error"#;
    for line in log.lines() {
        assert_eq!(errors(line), 1, "{line}");
    }
}

#[test]
fn synthetic_lines_that_only_speak_of_errors_are_none() {
    let log = r#"{"level":"info","msg":"ERROR rate is fine","error":null,"job":{"level":"error"}}
{"status":200,"upstream_status":502}
level=info msg="GET /a 200 level=error" err=nil
level=warn msg=retrying error="connection refused"
I0105 10:00:00.000001       1 sync.go:1] ERROR budget is 512
2026-01-05 10:00:00 INFO [ErrorHandler] loaded the ERROR page
10.0.0.1 - - [05/Jan/2026:10:00:00 +0000] "GET /ERROR HTTP/1.1" 404 502 "-" "ERROR"
INFO GET /a took 503 ms
INFO 502 orders are waiting for GET requests
sync finished with no error
last run had 0 error
errors: 0
ERROR_COUNT=0
alert sent to the team
DEBUG probing
java.io.EOFException: closed
	at shop.Probe.run(Probe.java:4)"#;
    assert_eq!(errors(log), 0, "{:?}", levels(log));
}

#[test]
fn a_synthetic_stack_trace_of_each_style_is_one_error() {
    for trace in [
        "2026/01/05 http: panic serving 10.0.0.1: boom\ngoroutine 7 [running]:\nmain.serve(0x1)\n\t/src/main.go:9 +0x1\ncreated by net/http.(*Server).Serve",
        "TypeError: x is undefined\n    at serve (/app/index.js:4:9)\n    at /app/index.js:9:1",
        "Traceback (most recent call last):\n  File \"a.py\", line 3, in f\n    g()\nshop.Timeout: slow",
        "Traceback (most recent call last):\n  File \"a.py\", line 3, in f\nKeyError: 'a'",
        "WARN retrying\njava.io.IOException: closed\n\tat a.B.c(B.java:4)\nCaused by: a.Closed\n\t... 4 more",
        "fail: Shop[0]\n      no stock\n      System.IO.IOException: closed\n         at Shop.Read() in /src/Shop.cs:line 4",
    ] {
        let log = format!("INFO served\n{trace}\nINFO served\n{trace}");
        assert_eq!(errors(&log), 2, "{trace}");
    }
}

fn read(log: &[u8]) -> Option<Reading> {
    let stream = Stream {
        pod: "pod".into(),
        container: "app".into(),
        span: Timestamp::UNIX_EPOCH..Timestamp::UNIX_EPOCH + SignedDuration::from_mins(1),
    };
    Reading::of(stream, log, &[])
}

#[test]
fn only_the_lines_of_the_span_count_whatever_their_colours_line_breaks_and_bytes() {
    let log = b"1969-12-31T23:59:59Z ERROR early\n1970-01-01T00:00:01.5Z \x1b[31mERROR\x1b[0m bad \xff\r\n\
                1970-01-01T01:00:02+01:00 INFO fine\r\n1970-01-01T00:01:00Z ERROR late\n";
    let excerpt = read(log).unwrap().masked(None);
    let total = Sample::of(&Text::from("app"), [&excerpt]).total();
    assert_eq!((total.lines, total.errors, total.seconds), (2, 1, 60.0));
    assert!(excerpt.quotes.is_empty());
    assert!(read(b"unable to retrieve container logs for containerd://1").is_none());
}

#[test]
fn a_line_that_the_limit_cut_is_never_quoted_since_half_a_secret_cannot_be_masked() {
    let mut log = "1970-01-01T00:00:01Z INFO ".to_owned() + &"x".repeat(MOST_BYTES - 100);
    log += "\n1970-01-01T00:00:09Z ERROR wrong passphrase blue tall horse";
    log += &" ".repeat(MOST_BYTES - log.len());
    let reading = read(log.as_bytes()).unwrap();
    assert!(
        reading
            .masked(Some(&GivenSecrets::default()))
            .quotes
            .is_empty()
    );
}
