//! Where meshes, gateways and OpenTelemetry count a workload's requests.

use super::{
    Subject,
    signals::Query,
    subject::{any_of, literal},
};

/// The gRPC statuses that are the server's fault: unknown, deadline exceeded, unimplemented, internal, unavailable and
/// data loss.
const GRPC_FAULTS: &str = "2|4|12|13|14|15";

/// One place that counts the requests. Several may see the same request, so they are never added up.
pub struct Source {
    meter: Meter,
    /// Matchers that pick out the workload's series.
    labels: String,
    /// Follows a selector, where its labels alone do not prove whose the series are.
    join: String,
}

/// What one program calls its metrics.
#[derive(Clone)]
struct Meter {
    requests: &'static str,
    /// A request has failed if any of these matchers fits it.
    failed: Vec<String>,
    duration: &'static str,
    /// How many milliseconds the unit of `duration` is.
    unit: u32,
}

/// Those that could have series of the workload, in the order of preference.
pub fn of(subject: &Subject) -> Vec<Source> {
    let programs = [
        istio,
        linkerd,
        ingress_nginx,
        traefik,
        envoy_gateway,
        open_telemetry,
    ];
    programs
        .iter()
        .flat_map(|sources| sources(subject))
        .collect()
}

/// A sidecar reports as `destination`. In ambient mode, a waypoint does.
fn istio(subject: &Subject) -> Vec<Source> {
    let meter = Meter {
        requests: "istio_requests_total",
        failed: vec![
            r#"response_code=~"5..""#.into(),
            format!(r#"grpc_response_status=~"{GRPC_FAULTS}""#),
        ],
        duration: "istio_request_duration_milliseconds",
        unit: 1,
    };
    let workload = subject
        .fill_in(r#"destination_workload_namespace="$namespace",destination_workload="$workload""#);
    let labels = |reporter| format!(r#"reporter="{reporter}",{workload}"#);
    meter.under(["destination", "waypoint"].map(labels))
}

/// 4191 is the proxy's own port, and the route `probe` has the kubelet's calls.
fn linkerd(subject: &Subject) -> Vec<Source> {
    let meter = Meter {
        requests: "response_total",
        failed: vec![r#"classification="failure""#.into()],
        duration: "response_latency_ms",
        unit: 1,
    };
    meter.under([subject.fill_in(
        r#"direction="inbound",namespace="$namespace",$kind="$workload",target_port!="4191",route_name!="probe""#,
    )])
}

fn ingress_nginx(subject: &Subject) -> Vec<Source> {
    if subject.services.is_empty() {
        return Vec::new();
    }
    let meter = Meter {
        requests: "nginx_ingress_controller_requests",
        failed: vec![r#"status=~"5..""#.into()],
        duration: "nginx_ingress_controller_request_duration_seconds",
        unit: 1000,
    };
    // A scrape that has labels of these names itself renames the controller's.
    let labels = [
        r#"exported_namespace="$namespace",exported_service=~"$service""#,
        r#"exported_namespace="$namespace",exported_service="",service=~"$service""#,
        r#"exported_namespace="",namespace="$namespace",service=~"$service""#,
    ];
    meter.under(labels.map(|labels| subject.fill_in(labels)))
}

fn traefik(subject: &Subject) -> Vec<Source> {
    let Some(names) = any_of(&subject.traefik_services) else {
        return Vec::new();
    };
    let meter = Meter {
        requests: "traefik_service_requests_total",
        // A gRPC call's `code` is its gRPC status.
        failed: vec![format!(r#"code=~"5..|{GRPC_FAULTS}""#)],
        duration: "traefik_service_request_duration_seconds",
        unit: 1000,
    };
    // A stream is counted when it closes, and lasts as long as its client likes.
    let labels = |label| {
        format!(r#"{label}=~"({names})@kubernetes(crd|gateway)?",protocol!~"websocket|sse""#)
    };
    meter.under(["exported_service", "service"].map(labels))
}

fn envoy_gateway(subject: &Subject) -> Vec<Source> {
    if subject.envoy_clusters.is_empty() {
        return Vec::new();
    }
    let meter = Meter {
        requests: "envoy_cluster_upstream_rq_xx",
        failed: vec![r#"envoy_response_code_class="5""#.into()],
        duration: "envoy_cluster_upstream_rq_time",
        unit: 1,
    };
    let clusters = subject.envoy_clusters.join("|");
    meter.under([format!(r#"envoy_cluster_name=~"{clusters}""#)])
}

/// The resource's attributes are labels of each series if the server promotes them, and otherwise of `target_info`.
fn open_telemetry(subject: &Subject) -> Vec<Source> {
    let meter = Meter {
        requests: "http_server_request_duration_seconds_count",
        failed: vec![r#"http_response_status_code=~"5..""#.into()],
        duration: "http_server_request_duration_seconds",
        unit: 1000,
    };
    let resource = subject.fill_in(r#"k8s_namespace_name="$namespace",k8s_$kind_name="$workload""#);
    // The job keeps the join from reading every series in the cluster.
    let job = format!(r#"job=~"(.+/)?{}""#, literal(&subject.target.name));
    let joined = Source {
        meter: meter.clone(),
        labels: format!(r#"{job},instance!="""#),
        join: format!(" and on(job,instance) target_info{{{resource}}}"),
    };
    let mut sources = meter.under([resource]);
    sources.push(joined);
    sources
}

impl Meter {
    /// A source for each way in which the workload's series may be labelled.
    fn under(&self, labels: impl IntoIterator<Item = String>) -> Vec<Source> {
        let source = |labels| Source {
            meter: self.clone(),
            labels,
            join: String::new(),
        };
        labels.into_iter().map(source).collect()
    }
}

impl Source {
    pub fn error_ratio(&self) -> Query {
        let Self { meter, labels, .. } = self;
        let all = self.rate(meter.requests, labels);
        let failures = |matcher| self.rate(meter.requests, &format!("{labels},{matcher}"));
        // `or` keeps a series once, though it fits two matchers.
        let failed = meter
            .failed
            .iter()
            .map(failures)
            .collect::<Vec<_>>()
            .join(" or ");
        let ratio = format!("(sum({failed}) or 0 * sum({all})) / sum({all})");
        self.query(ratio, meter.requests)
    }

    pub fn mean_latency(&self) -> Query {
        let Meter { duration, unit, .. } = self.meter;
        let sum = self.rate(&format!("{duration}_sum"), &self.labels);
        let timed = format!("{duration}_count");
        let count = self.rate(&timed, &self.labels);
        self.query(format!("{unit} * sum({sum}) / sum({count})"), &timed)
    }

    fn rate(&self, metric: &str, labels: &str) -> String {
        format!("(rate({metric}{{{labels}}}[$window]){})", self.join)
    }

    /// A signal has series where its `denominator` does. Many scrapes keep the counters and drop the histograms.
    fn query(&self, text: String, denominator: &str) -> Query {
        let Self { labels, join, .. } = self;
        Query {
            text,
            sample_times: vec![format!("timestamp({denominator}{{{labels}}}){join}")],
        }
    }
}
