//! Failures that pods do not show.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::model::{Cluster, Fate, SOAK};
use crate::{
    api::Verdict::*,
    outcome::signal::{Measurement, Series, Windows},
    testing::{App, app},
};

#[expect(clippy::unnecessary_wraps, reason = "no answer is the other case")]
fn errors(ratio: f64, others_worse: usize) -> Option<Measurement> {
    let series = Series {
        name: "errors".into(),
        before: vec![0.01; 100],
        after: vec![ratio; 45],
        ..Series::default()
    };
    Some(Measurement {
        series: vec![series],
        others_worse,
    })
}

fn checkout(version: &str) -> App {
    app()
        .metadata(json!({"labels": {"precedent.dev/rollback": "auto"}}))
        .env("CHECKOUT", version)
}

fn changed(answer: Option<Measurement>) -> Cluster {
    let mut cluster = Cluster::with_nodes(1);
    cluster
        .soak(checkout("old"))
        .measuring(answer)
        .soak(checkout("new"));
    cluster
}

#[test]
fn a_worse_signal_fails_the_change_and_holds_once_it_is_undone() {
    let mut cluster = changed(errors(0.2, 0));
    cluster
        .has("Succeeded Failed/Degraded")
        .measuring(errors(0.01, 0))
        .soak(checkout("old"))
        .has("Succeeded Failed/Degraded Succeeded");
    let held = cluster.ask(checkout("new")).is(Hold, "failed before");
    assert!(crate::gate::message::evidence(&held).contains(&(
        "seen",
        "errors went from 0.01 to 0.2, with every pod ready.".into()
    )));
}

#[test]
fn a_success_says_whether_metrics_were_looked_at_and_waits_under_a_minute_for_them() {
    for (answer, detail) in [
        (errors(0.01, 0), "no worse: errors"),
        (Some(Measurement::default()), "too little"),
        (None, "too little"),
    ] {
        assert!(
            changed(answer).has("Succeeded Succeeded").records()[1]
                .spec
                .outcome
                .detail
                .as_ref()
                .unwrap()
                .contains(detail)
        );
    }
}

#[test]
fn a_signal_that_is_scraped_too_seldom_is_no_evidence_and_the_record_says_so() {
    let mut answer = errors(0.2, 0).unwrap();
    answer.series[0].windows =
        Windows::ending_at(Timestamp::UNIX_EPOCH, SignedDuration::from_mins(10))
            .fitted_to(SignedDuration::from_mins(2));
    let mut cluster = changed(Some(answer));
    let records = cluster.has("Succeeded Succeeded").records();
    let detail = records[1].spec.outcome.detail.as_ref().unwrap();
    assert!(
        detail.contains("scrapes errors every 2m, too seldom"),
        "{detail}"
    );
}

#[test]
fn others_that_worsen_too_or_a_signal_that_stays_bad_point_at_an_outage() {
    changed(errors(0.2, 2))
        .measuring(errors(0.01, 0))
        .soak(checkout("old"))
        .ask(checkout("new"))
        .is(Canary, "unchanged workloads failed too");
    changed(errors(0.2, 0))
        .soak(checkout("old"))
        .has("Succeeded Failed/Degraded Succeeded")
        .ask(checkout("new"))
        .is(Canary, "the rollback failed too");
}

#[test]
fn a_later_change_that_leaves_it_as_bad_clears_nothing_and_a_crash_is_stronger() {
    let mut cluster = changed(errors(0.2, 0));
    cluster
        .soak(checkout("new").tag("3"))
        .has("Succeeded Failed/Degraded Failed/Degraded");
    assert_eq!(cluster.records()[1].spec.cleared, None);
    changed(errors(0.2, 0))
        .afflict(1, Fate::Crashes)
        .wait(120)
        .has("Succeeded Failed/CrashLoop");
}

#[test]
fn after_precedents_own_rollback_it_holds_only_for_the_rollback_window() {
    let mut cluster = Cluster::with_nodes(1);
    cluster
        .rolling_back()
        .soak(checkout("old"))
        .measuring(errors(0.2, 0))
        .soak(checkout("new"));
    cluster
        .measuring(errors(0.01, 0))
        .wait(SOAK)
        .has("Succeeded Failed/Degraded Succeeded")
        .ask(checkout("new"))
        .is(Hold, "failed before");
    cluster
        .wait(25 * 3600)
        .ask(checkout("new"))
        .is(Canary, "no person rolled it back");
}
