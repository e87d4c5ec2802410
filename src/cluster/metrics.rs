//! Prometheus metrics. No label names a workload or a namespace, so the number of series is fixed.

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

use crate::api::{Record, Verdict};

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    registry: Registry,
    reviews: Family<[(&'static str, &'static str); 2], Counter>,
    outcomes: Family<Labels<2>, Counter>,
    watch_up: Family<Labels<1>, Gauge>,
    watch_errors: Family<Labels<1>, Counter>,
    unreadable: Family<Labels<1>, Counter>,
    log_reads: Family<[(&'static str, &'static str); 1], Counter>,
    pub review_seconds: Histogram,
    pub unjudged: Counter,
    pub overrides: Counter,
    pub failed_writes: Counter,
    pub dropped_writes: Counter,
    pub records: Gauge,
    pub records_full: Gauge,
    pub leader: Gauge,
    pub failing_workloads: Gauge,
    pub refused_writes: Gauge,
    pub set_aside: Gauge,
    pub panics: Counter,
    pub certificate_expiry: Gauge,
    pub notice_errors: Counter,
    pub rollbacks: Counter,
    pub hindsight_errors: Counter,
    /// It has a series only where there is a Hindsight to reach.
    pub hindsight_up: Family<Labels<0>, Gauge>,
}

pub struct WatchHealth {
    pub up: Gauge,
    pub errors: Counter,
    pub unreadable: Counter,
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("precedent");
        let review_seconds = Histogram::new(exponential_buckets(0.000_1, 3.0, 10));
        let to = &mut registry;
        to.register(
            "review_duration_seconds",
            "Time to answer a review",
            review_seconds.clone(),
        );
        Self {
            review_seconds,
            reviews: add(
                to,
                "reviews",
                "Reviews judged, by verdict and by what the gate did",
            ),
            unjudged: add(
                to,
                "unjudged_reviews",
                "Reviews that were malformed or past a limit",
            ),
            overrides: add(to, "overrides", "Holds that an override admitted"),
            outcomes: add(to, "outcomes", "Results written to records"),
            watch_up: add(to, "watch_up", "Whether a watch is free of recent errors"),
            watch_errors: add(to, "watch_errors", "Failed lists and watches"),
            unreadable: add(
                to,
                "unreadable_objects",
                "Objects ignored because they could not be read",
            ),
            log_reads: add(
                to,
                "log_reads",
                "Reads of a healthy container's log, by whether they were read, failed or were skipped at the cap",
            ),
            failed_writes: add(
                to,
                "failed_writes",
                "Writes of records that the API server refused",
            ),
            dropped_writes: add(
                to,
                "dropped_writes",
                "Writes by the gate that were dropped because too many were queued",
            ),
            records: add(to, "records", "Records in memory"),
            records_full: add(
                to,
                "records_full",
                "Whether the cluster is at its cap with nothing that may be pruned",
            ),
            leader: add(
                to,
                "leader",
                "Whether this replica holds the lease, has listed the pods, and so records",
            ),
            failing_workloads: add(
                to,
                "failing_workloads",
                "Workloads whose records could not be written at the last try",
            ),
            refused_writes: add(
                to,
                "refused_writes",
                "Writes that the API server refused at the last try",
            ),
            set_aside: add(
                to,
                "set_aside_objects",
                "Objects set aside after an internal error, until they change",
            ),
            panics: add(
                to,
                "panics",
                "Internal errors that were confined to one object or one review",
            ),
            certificate_expiry: add(
                to,
                "certificate_expiry_timestamp_seconds",
                "When the serving certificate expires",
            ),
            notice_errors: add(to, "notice_errors", "Tries at sending a notice that failed"),
            rollbacks: add(to, "rollbacks", "Automatic rollbacks that were completed"),
            hindsight_errors: add(to, "hindsight_errors", "Failed calls to Hindsight"),
            hindsight_up: add(
                to,
                "hindsight_up",
                "Whether the last exchange with Hindsight worked",
            ),
            registry,
        }
    }

    pub fn count_review(&self, verdict: Verdict, action: &'static str) {
        self.reviews
            .get_or_create(&[("verdict", verdict.name()), ("action", action)])
            .inc();
    }

    pub fn count_outcome(&self, record: &Record) {
        let symptom = record
            .symptom()
            .map(|symptom| format!("{symptom:?}"))
            .unwrap_or_default();
        self.outcomes
            .get_or_create(&[
                ("result", format!("{:?}", record.result())),
                ("symptom", symptom),
            ])
            .inc();
    }

    pub fn count_log_read(&self, result: &'static str) {
        self.log_reads.get_or_create(&[("result", result)]).inc();
    }

    pub fn watch(&self, kind: &str) -> WatchHealth {
        let labels = [("kind", kind.to_owned())];
        WatchHealth {
            up: self.watch_up.get_or_create_owned(&labels),
            errors: self.watch_errors.get_or_create_owned(&labels),
            unreadable: self.unreadable.get_or_create_owned(&labels),
        }
    }

    /// For a kind that is no longer served, whose watch would otherwise seem to be down.
    pub fn forget_watch(&self, kind: &str) {
        self.watch_up.remove(&[("kind", kind.to_owned())]);
    }

    pub fn encode(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
