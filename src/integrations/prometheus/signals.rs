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
        let workload = inventory.workload(target);
        let services = inventory
            .services(&target.namespace)
            .filter(|it| workload.is_some_and(|workload| it.selects(&workload.template)));
        let services = services
            .map(|it| it.meta.name.clone())
            .filter(|name| is_name(name))
            .collect();
        (is_name(&target.namespace) && is_name(&target.name)).then(|| Self {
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
            .map(|shape| shape.resource.kind.to_lowercase())
            .unwrap_or_default();
        let window = format!("{}s", window.as_secs());
        [
            ("$namespace", target.namespace.as_str()),
            ("$workload", &target.name),
            ("$service", &services),
            ("$kind", &kind),
            ("$window", &window),
        ]
        .into_iter()
        .fold(self.query.clone(), |query, (variable, value)| {
            query.replace(variable, value)
        })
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

/// Each is taken from the first source that has series for the workload.
pub fn ready_made() -> [Signal; 2] {
    let rate = |metric: &str, labels: &str| format!("sum(rate({metric}{{{labels}}}[$window]))");
    let errors = SOURCES.map(
        |Source {
             labels,
             requests,
             failed,
             ..
         }| {
            let all = rate(requests, labels);
            format!(
                "({} or 0 * {all}) / {all}",
                rate(requests, &format!("{labels},{failed}"))
            )
        },
    );
    let latency = SOURCES.map(
        |Source {
             labels,
             duration: (metric, unit),
             ..
         }| {
            format!(
                "{unit} * {} / {}",
                rate(&format!("{metric}_sum"), labels),
                rate(&format!("{metric}_count"), labels)
            )
        },
    );
    [("error-ratio", errors), ("mean-latency-ms", latency)].map(|(name, parts)| Signal {
        name: name.into(),
        query: parts.join(" or "),
        worse: Worse::Higher,
        least_effect: None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::Kind;

    /// Synthetic series in each proxy's own shape: a fifth of the requests fail, and they take 40 ms.
    #[test]
    #[ignore = "needs promtool, which `make test` installs"]
    fn the_ready_made_queries_read_each_proxys_series() {
        let istio = r#"reporter="destination",destination_workload_namespace="prod",destination_workload="web""#;
        let linkerd = r#"direction="inbound",namespace="prod",deployment="web",target_port="8080""#;
        let nginx = |labels| {
            (
                labels,
                "nginx_ingress_controller_requests",
                [r#"status="200""#, r#"status="503""#],
                "nginx_ingress_controller_request_duration_seconds",
                0.04,
            )
        };
        let shapes = [
            (
                istio,
                "istio_requests_total",
                [r#"response_code="200""#, r#"response_code="500""#],
                "istio_request_duration_milliseconds",
                40.0,
            ),
            (
                linkerd,
                "response_total",
                [r#"classification="success""#, r#"classification="failure""#],
                "response_latency_ms",
                40.0,
            ),
            nginx(r#"namespace="prod",service="shop""#),
            nginx(r#"namespace="ingress",exported_namespace="prod",service="shop""#),
            nginx(
                r#"namespace="ingress",service="metrics",exported_namespace="prod",exported_service="shop""#,
            ),
        ];
        let subject = |name: &str, services: &[&str]| Subject {
            target: Target::new(Kind::Deployment, "prod", name),
            services: services.iter().map(Text::new).collect(),
        };
        let [errors, latency] = ready_made();
        let expect = |signal: &Signal, subject: Subject, value: Option<f64>| {
            let query = format!(
                "round(100 * ({}))",
                signal.query_for(&subject, SignedDuration::from_mins(1))
            );
            json!({"expr": query, "eval_time": "4m", "exp_samples": Vec::from_iter(value.map(|value| json!({"labels": "{}", "value": value})))})
        };
        let tests = shapes
            .into_iter()
            .flat_map(|shape| [(shape, 2.0), (shape, 0.0)])
            .map(
                |((labels, requests, [good, bad], duration, took), failing)| {
                    let series = [
                        (format!("{requests}{{{labels},{good}}}"), 8.0),
                        (format!("{requests}{{{labels},{bad}}}"), failing),
                        (format!("{duration}_count{{{labels}}}"), 10.0),
                        (format!("{duration}_sum{{{labels}}}"), 10.0 * took),
                    ];
                    let input: Vec<_> = series
                    .iter()
                    .filter(|(_, step)| *step > 0.0)
                    .map(|(name, step)| json!({"series": name, "values": format!("0+{step}x20")}))
                    .collect();
                    let web = || subject("web", &["other", "shop"]);
                    let checks = [
                        expect(&errors, web(), Some(failing * 10.0)),
                        expect(&latency, web(), Some(4000.0)),
                        expect(&errors, subject("worker", &[]), None),
                    ];
                    json!({"interval": "15s", "input_series": input, "promql_expr_test": checks})
                },
            );
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(
            &file,
            json!({"tests": tests.collect::<Vec<_>>()}).to_string(),
        )
        .unwrap();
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
