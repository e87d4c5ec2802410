//! Changes are judged alike at each usual scrape interval.

use axum::{Json, Router, extract::Query, routing::get};
use jiff::SignedDuration;
use serde_json::json;

use super::{
    ISTIO, Traffic, connect, istio_labels,
    server::{Backfill, NEW_POD, OLD_POD, Scrape, Server, windows},
    subject,
};
use crate::{
    Map,
    api::Elapsed,
    integrations::prometheus::Coverage,
    objects::Inventory,
    outcome::signal::{Measurement, Series},
};

const CHANGES: [&str; 5] = ["harmless", "burst", "failing", "slow", "idle"];
const OWN_SIGNAL: &str = r#"{"name": "own", "query": "sum(rate(istio_requests_total{destination_workload='$workload',response_code='500'}[$window]))"}"#;

/// It wavers by a fifth, and every change has a cold first minute and a half.
fn traffic(change: &str, second: i32) -> Traffic {
    let wave = |period: f64| (f64::from(second) / period).sin();
    let (failing, slow) = match (change, second) {
        (_, ..0) => (1.0, 1.0),
        (_, ..120) | ("burst", 360..420) => (8.0, 5.0),
        ("failing", _) => (3.0, 1.0),
        ("slow", _) => (1.0, 2.0),
        _ => (1.0, 1.0),
    };
    let wavering = 1.0 + 0.1 * (wave(17.0) + wave(71.0));
    Traffic {
        requests: if change == "idle" { 0.0 } else { 20.0 },
        failing: 0.01 * failing * wavering,
        milliseconds: 40.0 * slow * wavering,
    }
}

/// One server scrapes each workload at its own interval. Each has two pods, which its change replaces.
fn server() -> Server {
    let mut backfill = Backfill::default();
    let pods = [(OLD_POD, 3), (OLD_POD, 41), (NEW_POD, 11), (NEW_POD, 52)];
    for interval in [15, 30, 60, 120] {
        for change in CHANGES {
            let labels = istio_labels("destination", &format!("{change}-{interval}"));
            for (life, offset) in pods {
                let labels = format!(r#"{labels},pod="{offset}""#);
                let scrape = Scrape {
                    interval,
                    life,
                    offset,
                };
                ISTIO.serves(&mut backfill, &labels, scrape, |second| {
                    traffic(change, second)
                });
            }
        }
    }
    Server::start(backfill)
}

/// What each signal says: the user's own, the error ratio and the latency.
fn verdicts(measurement: &Measurement) -> String {
    let verdict = |series: &Series| match series.compare() {
        Some(shift) if shift.is_worse => "worse",
        Some(_) => "same",
        None if series.windows.is_scraped_too_seldom() => "seldom",
        None => "none",
    };
    measurement
        .series
        .iter()
        .map(verdict)
        .collect::<Vec<_>>()
        .join(" ")
}

#[tokio::test]
#[ignore = "needs Prometheus, which `make test` installs"]
async fn a_regression_is_caught_at_each_interval_and_too_few_scrapes_are_no_evidence() {
    let server = server();
    let prometheus = connect(&server.url, &["--signal", OWN_SIGNAL]);
    let named = |name: &str| subject(&Inventory::default(), name);
    for interval in [15, 30, 60] {
        for (change, expected) in [
            ("harmless", "same same same"),
            ("burst", "same same same"),
            ("failing", "worse worse same"),
            ("slow", "same same worse"),
            ("idle", "same none none"),
        ] {
            let workload = named(&format!("{change}-{interval}"));
            let measurement = prometheus.measure(&workload, &[], windows()).await;
            assert_eq!(verdicts(&measurement), expected, "{change} at {interval} s");
            for series in measurement.series {
                assert_eq!(series.windows.interval.as_secs(), interval);
            }
        }
    }
    let seldom = prometheus
        .measure(&named("failing-120"), &[], windows())
        .await;
    assert_eq!(verdicts(&seldom), "seldom seldom seldom");

    // Other workloads are read at their own intervals.
    let others = ["slow-30", "slow-60", "harmless-60"].map(named);
    let outage = prometheus
        .measure(&named("slow-15"), &others, windows())
        .await;
    assert_eq!(outage.others_worse, 2);

    let too_seldom = Coverage::TooSeldom {
        interval: Elapsed(SignedDuration::from_mins(2)),
        least_soak: Elapsed(SignedDuration::from_mins(17)),
    };
    for (workload, expected) in [
        ("harmless-60", Coverage::HasData(true)),
        ("harmless", Coverage::HasData(false)),
        ("idle-60", Coverage::Sparse),
        ("harmless-120", too_seldom),
    ] {
        let coverage = prometheus.coverage(&named(workload), windows()).await;
        assert_eq!(coverage["error-ratio"], Ok(expected), "{workload}");
    }
}

#[tokio::test]
async fn a_server_that_will_not_tell_the_interval_is_still_asked_for_the_signals() {
    let answer = async |Query(asked): Query<Map<String, String>>| {
        if asked["query"].contains("timestamp(") {
            return Json(json!({"status": "error", "error": "no subqueries here"}));
        }
        assert!(asked["query"].contains("[60s]"));
        let points = if asked["query"].contains("web") {
            40
        } else {
            0
        };
        let values = (0..points)
            .map(|step| json!([step, "1"]))
            .collect::<Vec<_>>();
        Json(json!({"data": {"result": [{"values": values}]}}))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let router = Router::new().route("/api/v1/query_range", get(answer));
    tokio::spawn(axum::serve(listener, router).into_future());

    let prometheus = connect(&url, &["--signal", OWN_SIGNAL]);
    let workload = subject(&Inventory::default(), "web");
    let measurement = prometheus.measure(&workload, &[], windows()).await;
    assert_eq!(verdicts(&measurement), "same same same");

    let without_data = subject(&Inventory::default(), "worker");
    let coverage = prometheus.coverage(&without_data, windows()).await;
    let problem = "Prometheus answered 200 OK: no subqueries here";
    assert_eq!(
        coverage["own"],
        Ok(Coverage::IntervalUnknown(problem.into()))
    );
}
