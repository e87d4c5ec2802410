//! The real queries against a real Prometheus, whose series are synthetic.

mod intervals;
mod server;
mod sources;

use clap::Parser;
use server::{Backfill, Scrape};

use super::{Options, Prometheus, Subject};
use crate::{
    api::{Kind, Target},
    objects::Inventory,
};

fn connect(url: &str, flags: &[&str]) -> Prometheus {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        options: Options,
    }
    let start = ["run", "--prometheus-url", url];
    let flags = Flags::parse_from(start.iter().chain(flags));
    flags.options.connect().unwrap().unwrap()
}

fn subject(inventory: &Inventory, name: &str) -> Subject {
    Subject::of(inventory, &Target::new(Kind::Deployment, "prod", name)).unwrap()
}

/// How one program names its series.
#[derive(Clone, Copy)]
struct Program {
    requests: &'static str,
    good: &'static str,
    bad: &'static str,
    duration: &'static str,
    /// A millisecond, in the unit of `duration`.
    millisecond: f64,
}

const ISTIO: Program = Program {
    requests: "istio_requests_total",
    good: r#"response_code="200""#,
    bad: r#"response_code="500""#,
    duration: "istio_request_duration_milliseconds",
    millisecond: 1.0,
};

fn istio_labels(reporter: &str, workload: &str) -> String {
    format!(
        r#"reporter="{reporter}",destination_workload_namespace="prod",destination_workload="{workload}""#
    )
}

/// One second of traffic.
#[derive(Clone, Copy)]
struct Traffic {
    requests: f64,
    failing: f64,
    milliseconds: f64,
}

impl Program {
    fn serves(
        self,
        backfill: &mut Backfill,
        labels: &str,
        scrape: Scrape,
        traffic: impl Fn(i32) -> Traffic,
    ) {
        for (outcome, is_bad) in [(self.good, false), (self.bad, true)] {
            let count = |second| {
                let Traffic {
                    requests, failing, ..
                } = traffic(second);
                requests * if is_bad { failing } else { 1.0 - failing }
            };
            let took = |second| count(second) * traffic(second).milliseconds * self.millisecond;
            let series = |name: &str| format!("{name}{{{labels},{outcome}}}");
            let timed = format!("{}_count", self.duration);
            backfill.counter(&series(&format!("{}_sum", self.duration)), scrape, took);
            backfill.counter(&series(&timed), scrape, count);
            if self.requests != timed {
                backfill.counter(&series(self.requests), scrape, count);
            }
        }
    }
}
