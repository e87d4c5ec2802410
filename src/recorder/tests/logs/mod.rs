//! Healthy pods whose log says otherwise.

mod benchmark;

use super::model::{Cluster, Faults, Logs, SOAK, Writer};
use crate::{
    api::{ConcernPhase, LogFinding, Verdict::*},
    gate::message::evidence,
    testing::{App, app, service, workload},
};

const ERROR: &str = "level=error msg=\"card declined by gateway\" password=hunter2x9";

fn shop(mode: &str) -> App {
    app().env("MODE", mode)
}

/// Three lines a second, of which one is an error while `is_failing`.
fn lines(is_failing: bool) -> String {
    let last = if is_failing {
        ERROR
    } else {
        "level=info msg=served"
    };
    format!("level=info msg=tick\nlevel=info msg=tock\n{last}")
}

fn started(log: impl Fn(&Writer) -> String + 'static) -> Cluster {
    let mut cluster = Cluster::with_nodes(1);
    cluster.logs = Some(Logs::of(log));
    cluster.soak(shop("old"));
    cluster
}

fn changed(log: impl Fn(&Writer) -> String + 'static) -> Cluster {
    let mut cluster = started(log);
    cluster.soak(shop("new"));
    cluster
}

fn new_mode_fails(writer: &Writer) -> String {
    lines(writer.mode == "new")
}

impl Cluster {
    fn phase(&self) -> Option<ConcernPhase> {
        Some(self.records()[1].spec.concerns.first()?.phase)
    }

    fn finding(&self) -> LogFinding {
        let latest = self.records().pop().unwrap();
        latest.spec.log.as_ref().unwrap().finding
    }

    fn logs(&mut self) -> &mut Logs {
        self.logs.as_mut().unwrap()
    }

    /// From now on.
    fn logging(&mut self, log: impl Fn(&Writer) -> String + 'static) -> &mut Self {
        self.logs = Some(Logs::of(log));
        self
    }
}

#[test]
fn new_errors_warn_a_promotion_and_are_held_once_an_undo_has_ended_them() {
    for loses_old_pods in [false, true] {
        let mut cluster = started(new_mode_fails);
        cluster.logs().loses_old_pods = loses_old_pods;
        cluster.soak(shop("new")).has("Succeeded Succeeded");
        assert_eq!(cluster.finding(), LogFinding::NewErrors);
        cluster.apply(shop("old").within("staging"), 0);
        let rise = "errors in its log rose from 0 to 60 a minute (0% to 33% of its lines)";
        let warned = cluster.ask(shop("new").within("staging")).is(Canary, rise);
        assert!(evidence(&warned).iter().all(|(label, _)| *label != "log"));
        cluster.ask(shop("old")).is(Proceed, "");

        cluster.apply(shop("old"), 300);
        cluster.has("Succeeded Failed/Degraded Pending");
        let held = evidence(&cluster.ask(shop("new")).is(Hold, "failed before"));
        let line = ERROR.replace("hunter2x9", "redacted");
        assert!(held.contains(&("log", line)), "{held:?}");
        let seen = format!("{rise}, and fell again when it was undone.");
        assert!(held.contains(&("seen", seen)), "{held:?}");
        cluster.ask(shop("new").tag("3")).is(Canary, "image");
    }
}

#[test]
fn a_good_state_keeps_no_text_and_a_workload_at_rest_is_not_read() {
    let mut cluster = changed(|_| lines(true));
    assert_eq!(cluster.finding(), LogFinding::NoNewErrors);
    let stored = serde_json::to_string(&cluster.records()).unwrap();
    assert!(stored.contains("digest") && !stored.contains("declined"));
    assert_eq!(cluster.logs().reads, 5 + 1 + 5);
    let writes = cluster.writes;
    assert_eq!(cluster.wait(48 * 3600).logs().reads, 11);
    assert_eq!(cluster.writes, writes);
}

#[test]
fn an_open_concern_is_followed_for_a_few_reads_and_then_left() {
    let mut cluster = changed(new_mode_fails);
    assert_eq!(cluster.wait(48 * 3600).logs().reads, 11 + 6);
    assert_eq!(cluster.phase(), Some(ConcernPhase::Open));
}

#[test]
fn an_undo_in_the_soak_is_judged_by_what_had_been_logged() {
    for (seconds, outcome) in [(90, "RolledBack"), (200, "Failed/Degraded")] {
        started(new_mode_fails)
            .apply(shop("new"), seconds)
            .soak(shop("old"))
            .has(&format!("Succeeded {outcome} Succeeded"));
    }
}

#[test]
fn errors_that_end_by_themselves_or_outlast_the_undo_are_dropped() {
    let mut cluster = changed(new_mode_fails);
    assert_eq!(cluster.logging(|_| lines(false)).wait(SOAK).phase(), None);

    let mut cluster = changed(new_mode_fails);
    cluster.logging(|_| lines(true)).soak(shop("old"));
    assert_eq!(cluster.has("Succeeded RolledBack Succeeded").phase(), None);

    // They end between two reads, and someone undoes the change all the same.
    let mut cluster = changed(new_mode_fails);
    let ended = cluster.now.as_second();
    cluster.logging(move |writer| lines(writer.mode == "new" && writer.second < ended));
    cluster.wait(220).soak(shop("old"));
    assert_eq!(cluster.has("Succeeded RolledBack Succeeded").phase(), None);
}

#[test]
fn errors_that_stop_with_the_traffic_have_not_ended() {
    let mut cluster = changed(new_mode_fails);
    cluster.logging(|_| String::new()).wait(3600);
    assert_eq!(cluster.phase(), Some(ConcernPhase::Open));
    cluster
        .soak(shop("old"))
        .has("Succeeded RolledBack Succeeded");
    cluster.ask(shop("new")).is(Canary, "raised a concern");
}

#[test]
fn an_undo_proves_nothing_of_errors_last_seen_long_before_it() {
    let mut cluster = changed(new_mode_fails);
    cluster.logs().loses_old_pods = true;
    cluster.wait(12 * 3600).soak(shop("old"));
    assert_eq!(cluster.phase(), Some(ConcernPhase::Unconfirmed));
    cluster.ask(shop("new")).is(Canary, "raised a concern");
}

#[test]
fn another_change_that_ends_them_is_their_fix_and_one_that_does_not_is_not_blamed() {
    let mut cluster = changed(new_mode_fails);
    cluster.soak(shop("new").tag("3"));
    assert_eq!(cluster.phase(), Some(ConcernPhase::Open));
    assert_eq!(cluster.finding(), LogFinding::NoNewErrors);

    cluster.soak(shop("old").tag("4"));
    assert_eq!(cluster.phase(), Some(ConcernPhase::Fixed));
    let repeat = shop("new").tag("4");
    cluster.ask(repeat).is(Canary, "fell again after a change");
}

#[test]
fn an_undo_after_an_unrelated_change_confirms_only_the_first() {
    let mut cluster = changed(new_mode_fails);
    let with_other = |mode| shop(mode).env("COLOUR", "red");
    cluster.soak(with_other("new")).soak(with_other("old"));
    cluster.has("Succeeded Failed/Degraded Succeeded Succeeded");
    cluster.ask(with_other("new")).is(Hold, "failed before");
}

#[test]
fn errors_that_began_before_the_change_are_not_its_doing() {
    for seconds_before in [20, 120, 3600] {
        let mut cluster = started(|_| lines(false));
        let began = cluster.wait(3600).now.as_second();
        cluster.logging(move |writer| lines(writer.second >= began));
        cluster.wait(seconds_before).soak(shop("new"));
        assert_eq!(cluster.phase(), None, "{seconds_before}");
    }
}

#[test]
fn a_dependency_that_is_down_explains_the_errors() {
    let calling = |mode| shop(mode).env("DB_URL", "http://db:8080");
    let mut cluster = Cluster::with_nodes(1);
    cluster.logging(new_mode_fails).store(service("db"));
    cluster.apply(workload("db"), 0).soak(calling("old"));
    let outage = Faults {
        outage: true,
        ..Faults::default()
    };
    let db = crate::api::Target {
        name: "db".into(),
        ..cluster.payments()
    };
    cluster.own_faults.insert(db, outage);
    assert_eq!(cluster.soak(calling("new")).phase(), None);
    assert_eq!(cluster.finding(), LogFinding::DependencyFailing);
}

#[test]
fn what_only_looks_like_new_errors_is_nothing() {
    type Log = fn(&Writer, bool) -> String;
    let cases: [(&str, Log); 10] = [
        ("trouble that comes later", |writer, new| {
            lines(new && writer.age > 260)
        }),
        ("a job that fails now and then", |writer, _| {
            lines(writer.second % 100 < 10)
        }),
        ("a terser log at a busier hour", |_, new| {
            if new {
                format!("{ERROR}\n").repeat(3)
            } else {
                lines(true)
            }
        }),
        ("start-up", |writer, new| lines(new && writer.age < 180)),
        ("a burst", |writer, new| {
            lines(new && (300..400).contains(&writer.age))
        }),
        ("other words", |_, new| {
            lines(true).replace("card declined", if new { "no card" } else { "declined" })
        }),
        ("another level", |_, new| {
            lines(true).replace("error", if new { "error" } else { "warn" })
        }),
        ("more traffic", |_, new| {
            (lines(true) + "\n").repeat(if new { 5 } else { 1 })
        }),
        (
            "a terser log",
            |_, new| if new { ERROR.into() } else { lines(true) },
        ),
        ("a log that gains levels", |_, new| {
            lines(true).replace("level=", if new { "level=" } else { "kind=" })
        }),
    ];
    for (name, log) in cases {
        let mut cluster = started(move |writer| log(writer, writer.mode == "new"));
        cluster.store(shop("new").into());
        for _ in 0..12 {
            assert_eq!(cluster.wait(60).phase(), None, "{name}");
        }
    }
}

#[test]
fn one_pods_trouble_is_not_the_changes() {
    let two = |mode| shop(mode).spec(serde_json::json!({"replicas": 2}));
    let mut cluster = Cluster::with_nodes(1);
    cluster.logging(|writer| lines(writer.mode == "new" && writer.pod % 2 == 0));
    assert_eq!(cluster.soak(two("old")).soak(two("new")).phase(), None);
}

#[test]
fn a_record_says_why_its_log_is_no_evidence() {
    assert_eq!(changed(|_| String::new()).finding(), LogFinding::Silent);
    let flood = |writer: &Writer| (new_mode_fails(writer) + "\n").repeat(500);
    let busy = changed(flood);
    assert_eq!((busy.finding(), busy.phase()), (LogFinding::TooBusy, None));
    let first = started(new_mode_fails).finding();
    assert_eq!(first, LogFinding::NothingToCompare);
}

#[test]
fn a_silent_workload_that_now_logs_errors_gets_a_concern_that_silence_cannot_confirm() {
    let mut cluster = changed(|writer| ERROR.repeat((writer.mode == "new").into()));
    assert_eq!(cluster.phase(), Some(ConcernPhase::Open));
    let phase = cluster.soak(shop("old")).phase();
    assert_eq!(phase, Some(ConcernPhase::Unconfirmed));
}

#[test]
fn a_leader_lost_at_any_write_comes_to_the_same_hold() {
    for writes in 0..10 {
        let mut cluster = started(new_mode_fails);
        cluster.writes_left = Some(writes);
        cluster.soak(shop("new")).wait(120).soak(shop("old"));
        cluster.has("Succeeded Failed/Degraded Succeeded");
        cluster.ask(shop("new")).is(Hold, "failed before");
    }
}
