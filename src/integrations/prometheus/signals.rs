//! What to ask of each workload.

use jiff::SignedDuration;
use serde::Deserialize;

use crate::{
    api::{Target, Text, is_name},
    objects::{Inventory, WorkloadKind},
    outcome::signal::Worse,
};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Signal {
    pub name: Text,
    query: String,
    #[serde(default)]
    pub worse: Worse,
    pub least_effect: Option<f64>,
}

/// A workload's names. Each is a Kubernetes name, so none can end the quotes that a query puts it in.
#[derive(Clone, Debug)]
pub struct Subject {
    target: Target,
    services: Vec<Text>,
}

impl Subject {
    pub fn of(inventory: &Inventory, target: &Target) -> Option<Self> {
        if !is_name(&target.namespace) || !is_name(&target.name) {
            return None;
        }
        let mut services = Vec::new();
        if let Some(workload) = inventory.workload(target) {
            for service in inventory.services(&target.namespace) {
                if service.selects(&workload.template) && is_name(&service.meta.name) {
                    services.push(service.meta.name.clone());
                }
            }
        }
        Some(Self {
            target: target.clone(),
            services,
        })
    }
}

impl Signal {
    pub fn query_for(
        &self,
        Subject { target, services }: &Subject,
        window: SignedDuration,
    ) -> String {
        // An empty pattern would match every series that has no such label, and no Service is called `-`.
        let services = if services.is_empty() {
            "-".into()
        } else {
            services.join("|")
        };
        let kind = WorkloadKind::of(target.kind)
            .map(|kind| kind.resource.kind.to_lowercase())
            .unwrap_or_default();
        let window = format!("{}s", window.as_secs());
        self.query
            .replace("$namespace", &target.namespace)
            .replace("$workload", &target.name)
            .replace("$service", &services)
            .replace("$kind", &kind)
            .replace("$window", &window)
    }
}

/// Where one proxy counts a workload's requests.
struct Source {
    labels: &'static str,
    requests: &'static str,
    failed: &'static str,
    /// A histogram, and how many milliseconds its unit is.
    duration: (&'static str, u32),
}

const fn nginx(labels: &'static str) -> Source {
    let duration = ("nginx_ingress_controller_request_duration_seconds", 1000);
    Source {
        labels,
        requests: "nginx_ingress_controller_requests",
        failed: r#"status=~"5..""#,
        duration,
    }
}

const SOURCES: [Source; 5] = [
    Source {
        labels: r#"reporter="destination",destination_workload_namespace="$namespace",destination_workload="$workload""#,
        requests: "istio_requests_total",
        failed: r#"response_code=~"5..""#,
        duration: ("istio_request_duration_milliseconds", 1),
    },
    // 4191 is the proxy's own port.
    Source {
        labels: r#"direction="inbound",namespace="$namespace",$kind="$workload",target_port!="4191""#,
        requests: "response_total",
        failed: r#"classification="failure""#,
        duration: ("response_latency_ms", 1),
    },
    // A scrape that has labels of these names itself renames the controller's.
    nginx(r#"exported_namespace="$namespace",exported_service=~"$service""#),
    nginx(r#"exported_namespace="$namespace",exported_service="",service=~"$service""#),
    nginx(r#"exported_namespace="",namespace="$namespace",service=~"$service""#),
];

impl Source {
    fn error_ratio(&self) -> String {
        let all = rate(self.requests, self.labels);
        let failed = rate(self.requests, &format!("{},{}", self.labels, self.failed));
        format!("({failed} or 0 * {all}) / {all}")
    }

    fn mean_latency(&self) -> String {
        let (histogram, milliseconds) = self.duration;
        let sum = rate(&format!("{histogram}_sum"), self.labels);
        let count = rate(&format!("{histogram}_count"), self.labels);
        format!("{milliseconds} * {sum} / {count}")
    }
}

fn rate(metric: &str, labels: &str) -> String {
    format!("sum(rate({metric}{{{labels}}}[$window]))")
}

/// Each signal is taken from the first source that has series for the workload.
pub fn ready_made() -> [Signal; 2] {
    let signal = |name: &str, query: fn(&Source) -> String| Signal {
        name: name.into(),
        query: SOURCES.each_ref().map(query).join(" or "),
        worse: Worse::Higher,
        least_effect: None,
    };
    [
        signal("error-ratio", Source::error_ratio),
        signal("mean-latency-ms", Source::mean_latency),
    ]
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::api::Kind;

    /// How one proxy names a workload's series.
    struct Proxy {
        labels: &'static str,
        requests: &'static str,
        good_and_bad: [&'static str; 2],
        duration: &'static str,
        /// Forty milliseconds, in the histogram's unit.
        took: f64,
    }

    fn proxies() -> [Proxy; 5] {
        let nginx = |labels| Proxy {
            labels,
            requests: "nginx_ingress_controller_requests",
            good_and_bad: [r#"status="200""#, r#"status="503""#],
            duration: "nginx_ingress_controller_request_duration_seconds",
            took: 0.04,
        };
        [
            Proxy {
                labels: r#"reporter="destination",destination_workload_namespace="prod",destination_workload="web""#,
                requests: "istio_requests_total",
                good_and_bad: [r#"response_code="200""#, r#"response_code="500""#],
                duration: "istio_request_duration_milliseconds",
                took: 40.0,
            },
            Proxy {
                labels: r#"direction="inbound",namespace="prod",deployment="web",target_port="8080""#,
                requests: "response_total",
                good_and_bad: [r#"classification="success""#, r#"classification="failure""#],
                duration: "response_latency_ms",
                took: 40.0,
            },
            nginx(r#"namespace="prod",service="shop""#),
            nginx(r#"namespace="ingress",exported_namespace="prod",service="shop""#),
            nginx(
                r#"namespace="ingress",service="metrics",exported_namespace="prod",exported_service="shop""#,
            ),
        ]
    }

    /// Synthetic series, in which `failing` of every ten requests fail.
    fn input_series(proxy: &Proxy, failing: f64) -> Vec<Json> {
        let Proxy {
            labels,
            requests,
            duration,
            ..
        } = proxy;
        let [good, bad] = proxy.good_and_bad;
        let mut steps = vec![
            (format!("{requests}{{{labels},{good}}}"), 8.0),
            (format!("{duration}_count{{{labels}}}"), 10.0),
            (format!("{duration}_sum{{{labels}}}"), 10.0 * proxy.took),
        ];
        if failing > 0.0 {
            steps.push((format!("{requests}{{{labels},{bad}}}"), failing));
        }
        let series = |(name, step)| json!({"series": name, "values": format!("0+{step}x20")});
        steps.into_iter().map(series).collect()
    }

    /// A check that a signal gives this many hundredths for a workload, or nothing.
    fn expect(signal: &Signal, workload: &str, services: &[&str], value: Option<f64>) -> Json {
        let subject = Subject {
            target: Target::new(Kind::Deployment, "prod", workload),
            services: services.iter().map(Text::new).collect(),
        };
        let query = signal.query_for(&subject, SignedDuration::from_mins(1));
        let samples = Vec::from_iter(value.map(|value| json!({"labels": "{}", "value": value})));
        json!({"expr": format!("round(100 * ({query}))"), "eval_time": "4m", "exp_samples": samples})
    }

    #[test]
    #[ignore = "needs promtool, which `make test` installs"]
    fn the_ready_made_queries_read_each_proxys_series() {
        let [errors, latency] = ready_made();
        let mut tests = Vec::new();
        for proxy in proxies() {
            for failing in [2.0, 0.0] {
                let checks = [
                    expect(&errors, "web", &["other", "shop"], Some(failing * 10.0)),
                    expect(&latency, "web", &["other", "shop"], Some(4000.0)),
                    expect(&errors, "worker", &[], None),
                ];
                let input = input_series(&proxy, failing);
                tests.push(
                    json!({"interval": "15s", "input_series": input, "promql_expr_test": checks}),
                );
            }
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, json!({"tests": tests}).to_string()).unwrap();
        let ran = std::process::Command::new("promtool")
            .args(["test", "rules"])
            .arg(file.path())
            .output()
            .unwrap();
        assert!(
            ran.status.success(),
            "{}{}",
            String::from_utf8_lossy(&ran.stdout),
            String::from_utf8_lossy(&ran.stderr)
        );
    }
}
