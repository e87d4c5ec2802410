//! Each built-in source reads a workload's own series, once, and nobody else's.

use serde_json::{Value as Json, json};

use super::{
    ISTIO, Program, Traffic, connect, istio_labels,
    server::{ALWAYS, Backfill, NEW_POD, Scrape, Server, windows},
    subject,
};
use crate::{
    integrations::prometheus::Coverage,
    objects::{Inventory, Object},
    outcome::signal::{Series, rounded},
    testing::{object, other, service, workload},
};

const GRPC: Program = Program {
    good: r#"response_code="200",grpc_response_status="5""#,
    bad: r#"response_code="200",grpc_response_status="13""#,
    ..ISTIO
};
const GRPC_AND_HTTP: Program = Program {
    bad: r#"response_code="503",grpc_response_status="14""#,
    ..GRPC
};
const LINKERD: Program = Program {
    requests: "response_total",
    good: r#"classification="success""#,
    bad: r#"classification="failure""#,
    duration: "response_latency_ms",
    millisecond: 1.0,
};
const NGINX: Program = Program {
    requests: "nginx_ingress_controller_requests",
    good: r#"status="200""#,
    bad: r#"status="503""#,
    duration: "nginx_ingress_controller_request_duration_seconds",
    millisecond: 0.001,
};
const TRAEFIK: Program = Program {
    requests: "traefik_service_requests_total",
    good: r#"code="200""#,
    bad: r#"code="502""#,
    duration: "traefik_service_request_duration_seconds",
    millisecond: 0.001,
};
const TRAEFIK_GRPC: Program = Program {
    good: r#"code="0""#,
    bad: r#"code="14""#,
    ..TRAEFIK
};
const ENVOY: Program = Program {
    requests: "envoy_cluster_upstream_rq_xx",
    good: r#"envoy_response_code_class="2""#,
    bad: r#"envoy_response_code_class="5""#,
    duration: "envoy_cluster_upstream_rq_time",
    millisecond: 1.0,
};
const OTEL: Program = Program {
    requests: "http_server_request_duration_seconds_count",
    good: r#"http_response_status_code="404""#,
    bad: r#"http_response_status_code="500""#,
    duration: "http_server_request_duration_seconds",
    millisecond: 0.001,
};

const EVERY_MINUTE: Scrape = Scrape {
    interval: 60,
    life: ALWAYS,
    offset: 7,
};
const OWN: Traffic = Traffic {
    requests: 10.0,
    failing: 0.2,
    milliseconds: 40.0,
};
/// Any of this would move both signals.
const FOREIGN: Traffic = Traffic {
    requests: 10.0,
    failing: 0.9,
    milliseconds: 900.0,
};

/// Each workload, what counts its requests, and under which labels.
#[rustfmt::skip]
fn own_series() -> Vec<(&'static str, Program, String)> {
    let mut series = vec![
        ("sidecar", ISTIO, istio_labels("destination", "sidecar")),
        ("ambient", ISTIO, istio_labels("waypoint", "ambient")),
        ("grpc", GRPC, istio_labels("destination", "grpc")),
        ("grpc-503", GRPC_AND_HTTP, istio_labels("destination", "grpc-503")),
    ];
    series.extend([
        ("linkerd", LINKERD, r#"direction="inbound",namespace="prod",deployment="linkerd",route_name="default""#),
        ("nginx", NGINX, r#"namespace="prod",service="nginx""#),
        ("nginx-a", NGINX, r#"namespace="ingress",exported_namespace="prod",service="nginx-a""#),
        ("nginx-b", NGINX, r#"namespace="ingress",service="metrics",exported_namespace="prod",exported_service="nginx-b""#),
        ("meshed", NGINX, r#"namespace="prod",service="meshed""#),
        ("shop", TRAEFIK, r#"service="prod-shop-8080@kubernetes",protocol="http""#),
        ("named", TRAEFIK, r#"service="metrics",exported_service="prod-named-web@kubernetes""#),
        ("rpc", TRAEFIK_GRPC, r#"service="prod-rpc-grpc-8080@kubernetesgateway",protocol="grpc""#),
        ("routed", ENVOY, r#"envoy_cluster_name="httproute/prod/site/rule/1""#),
        ("merged", ENVOY, r#"envoy_cluster_name="service/prod/merged/8080/http""#),
        ("promoted", OTEL, r#"k8s_namespace_name="prod",k8s_deployment_name="promoted""#),
        ("pushed", OTEL, r#"job="team/pushed",instance="a""#),
    ].map(|(name, program, labels)| (name, program, labels.into())));
    series
}

/// Series that look like those, or that count the same requests again.
#[rustfmt::skip]
fn foreign_series() -> Vec<(Program, String)> {
    let mut series = vec![
        (ISTIO, istio_labels("source", "sidecar")),
        (ISTIO, istio_labels("waypoint", "sidecar")),
        (ISTIO, istio_labels("waypoint", "ambient-v2")),
    ];
    series.extend([
        (OTEL, r#"k8s_namespace_name="prod",k8s_deployment_name="sidecar""#),
        (LINKERD, r#"direction="inbound",namespace="prod",deployment="linkerd",route_name="probe""#),
        (LINKERD, r#"direction="inbound",namespace="prod",deployment="linkerd",target_port="4191""#),
        (NGINX, r#"namespace="prod",service="nginx-admin""#),
        (TRAEFIK, r#"service="prod-shop-admin-8080@kubernetes""#),
        (TRAEFIK, r#"service="prod-shop-0a1b2c3d4e5f6a7b8c9d@kubernetescrd""#),
        (TRAEFIK, r#"service="prod-shop-8080@kubernetes",protocol="websocket""#),
        (TRAEFIK, r#"service="prod-eu-cart-8080@kubernetes""#),
        (TRAEFIK, r#"service="prod-shared-8080@kubernetes""#),
        (ENVOY, r#"envoy_cluster_name="httproute/prod/site/rule/0""#),
        (ENVOY, r#"envoy_cluster_name="httproute/prod/site/rule/2""#),
        (ENVOY, r#"envoy_cluster_name="httproute/prod/site/rule/3""#),
        (ENVOY, r#"envoy_cluster_name="httproute/prod/site/rule/10""#),
        (ENVOY, r#"envoy_cluster_name="httproute/prod/routed/rule/0""#),
        (ENVOY, r#"envoy_cluster_name="service/prod/merged-v2/8080/http""#),
        (OTEL, r#"k8s_namespace_name="staging",k8s_deployment_name="promoted""#),
        (OTEL, r#"job="team/pushed",instance="b""#),
    ].map(|(program, labels)| (program, labels.into())));
    series
}

fn server() -> Server {
    let mut backfill = Backfill::default();
    for (_, program, labels) in own_series() {
        program.serves(&mut backfill, &labels, EVERY_MINUTE, |_| OWN);
    }
    for (program, labels) in foreign_series() {
        program.serves(&mut backfill, &labels, EVERY_MINUTE, |_| FOREIGN);
    }
    // This change adds a sidecar, which has no baseline to be compared with.
    let since_change = Scrape {
        life: NEW_POD,
        ..EVERY_MINUTE
    };
    let labels = istio_labels("destination", "meshed");
    ISTIO.serves(&mut backfill, &labels, since_change, |_| FOREIGN);
    let labels = istio_labels("destination", "untimed");
    let untimed = format!("{}{{{labels}}}", ISTIO.requests);
    backfill.counter(&untimed, EVERY_MINUTE, |_| 1.0);
    for (instance, namespace) in [("a", "prod"), ("b", "staging")] {
        let info = format!(
            r#"target_info{{job="team/pushed",instance="{instance}",k8s_namespace_name="{namespace}",k8s_deployment_name="pushed"}}"#
        );
        backfill.counter(&info, EVERY_MINUTE, |_| 0.0);
    }
    Server::start(backfill)
}

/// Only the second rule leads to `routed` alone.
fn route() -> Json {
    let rules = json!([
        {"backendRefs": [{"name": "shop"}]},
        {"backendRefs": [{"name": "routed", "kind": "Service", "group": "", "port": 8080}]},
        {"backendRefs": [{"name": "routed"}, {"name": "shop"}]},
        {"backendRefs": [{"name": "routed", "namespace": "staging"}]},
    ]);
    json!({
        "apiVersion": "gateway.networking.k8s.io/v1",
        "kind": "HTTPRoute",
        "metadata": {"name": "site", "namespace": "prod"},
        "spec": {"rules": rules},
    })
}

fn inventory() -> Inventory {
    let mut inventory = Inventory::default();
    let names = own_series().into_iter().map(|(name, ..)| name);
    for name in names.chain(["eu-cart", "shared"]) {
        inventory.insert(object(&workload(name).json()));
        inventory.insert(object(&service(name)));
    }
    let mut with_port_name = service("named");
    with_port_name["spec"]["ports"][0]["name"] = "web".into();
    inventory.insert(Object::Listed(other(&with_port_name)));
    inventory.insert(Object::Listed(other(&route())));

    let mut namesake = service("cart");
    namesake["metadata"]["namespace"] = "prod-eu".into();
    inventory.insert(object(&namesake));
    inventory.insert(object(&workload("shared").named("shared-canary").json()));
    inventory
}

fn levels(series: &Series) -> Option<[f64; 2]> {
    let shift = series.compare()?;
    Some([shift.before, shift.after].map(rounded))
}

#[tokio::test]
#[ignore = "needs Prometheus, which `make test` installs"]
async fn each_source_gives_a_workloads_own_errors_and_latency() {
    let (server, inventory) = (server(), inventory());
    let prometheus = connect(&server.url, &[]);
    let read = async |name: &str| {
        let subject = subject(&inventory, name);
        let measurement = prometheus.measure(&subject, &[], windows()).await;
        measurement.series.iter().map(levels).collect::<Vec<_>>()
    };
    for (name, ..) in own_series() {
        assert_eq!(
            read(name).await,
            [Some([0.2; 2]), Some([40.0; 2])],
            "{name}"
        );
    }
    // Traefik's name for the first is also another Service's, and the second shares its Service.
    for name in ["eu-cart", "shared", "p.shed", "worker"] {
        assert_eq!(read(name).await, [None, None], "{name}");
    }

    // It has no failure yet, and no histogram.
    assert_eq!(read("untimed").await, [Some([0.0; 2]), None]);
    let untimed = subject(&inventory, "untimed");
    let coverage = prometheus.coverage(&untimed, windows()).await;
    assert_eq!(coverage["mean-latency-ms"], Ok(Coverage::HasData(false)));
}
