use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::{
    api::{Kind, Verdict},
    change::Bundle,
    history::World,
    judge::assess,
    objects::{NEIGHBOURS, Neighbour, Object},
    testing::{App, app, config_map, object},
};

struct TestCluster(World);

fn manifest(kind: &str, name: &str, fields: Json) -> Json {
    let group = NEIGHBOURS
        .iter()
        .find(|known| known.kind == kind)
        .map_or("", |known| known.group);
    let mut manifest = fields;
    manifest["apiVersion"] = format!("{group}/v1").trim_start_matches('/').into();
    (manifest["kind"], manifest["metadata"]) =
        (kind.into(), json!({"name": name, "namespace": "prod"}));
    manifest
}

fn service(name: &str, selector: &Json, port: u16, target: impl Into<Json>) -> Json {
    manifest(
        "Service",
        name,
        json!({"spec": {"selector": selector, "ports": [{"port": port, "targetPort": target.into()}]}}),
    )
}

fn requesting(memory: &str, replicas: u32) -> Json {
    let mut workload = app()
        .container(json!({"resources": {"requests": {"memory": memory}}}))
        .spec(json!({"replicas": replicas}))
        .json();
    workload["status"] =
        json!({"observedGeneration": 1, "replicas": replicas, "updatedReplicas": replicas});
    workload
}

fn listening() -> App {
    let probe = json!({"httpGet": {"port": "http"}});
    app().container(json!({"args": ["--listen=8080"], "ports": [{"name": "http", "containerPort": 8080}], "readinessProbe": probe}))
}

impl TestCluster {
    /// With two nodes in one zone, of which the larger is tainted.
    fn with(objects: impl IntoIterator<Item = Json>) -> Self {
        let mut world = World::default();
        world.inventory.listed.extend(
            NEIGHBOURS
                .map(|known| known.kind)
                .into_iter()
                .chain(["Node", "ConfigMap", "Service"])
                .map(Into::into),
        );
        for (name, memory, taints) in [
            ("small", "1Gi", json!([])),
            (
                "large",
                "8Gi",
                json!([{"key": "pool", "value": "db", "effect": "NoSchedule"}]),
            ),
        ] {
            let metadata = json!({"name": name, "labels": {"host": name, "zone": "north"}});
            let node = json!({"metadata": metadata, "spec": {"taints": taints}, "status": {"allocatable": {"memory": memory, "cpu": 2}}});
            world.store(Object::Node(Arc::new(
                serde_json::from_value(node).unwrap(),
            )));
        }
        for object in objects.into_iter().map(|manifest| object(&manifest)) {
            if let Object::ConfigMap(map) = &object {
                world.store(Object::Neighbour(Neighbour::config_map(
                    &map.meta.namespace,
                    &map.meta.name,
                )));
            }
            world.store(object);
        }
        Self(world)
    }

    fn foresees(&self, edit: impl Fn(&mut Bundle<'_>)) -> String {
        let mut bundle = Bundle::new(&self.0.inventory);
        edit(&mut bundle);
        let assessments = assess(&bundle, &self.0.history, jiff::Timestamp::UNIX_EPOCH);
        assert!(
            assessments
                .iter()
                .all(|assessment| assessment.verdict != Verdict::Hold)
        );
        let findings = assessments
            .iter()
            .flat_map(|assessment| assessment.findings())
            .filter(|finding| finding.foreseen.is_some());
        findings
            .map(|finding| finding.headline.clone())
            .collect::<Vec<_>>()
            .join("\n")
    }

    #[track_caller]
    fn warns(&self, proposed: impl Into<Json>, expected: &str) -> &Self {
        let proposed = object(&proposed.into());
        let said = self.foresees(|bundle| bundle.apply(&proposed));
        assert!(said.contains(expected), "{said:?}");
        self
    }

    #[track_caller]
    fn is_silent(&self, together: impl IntoIterator<Item = impl Into<Json>>) -> &Self {
        let objects: Vec<_> = together
            .into_iter()
            .map(|manifest| object(&manifest.into()))
            .collect();
        assert_eq!(
            self.foresees(|bundle| objects.iter().for_each(|object| bundle.apply(object))),
            ""
        );
        self
    }
}

#[test]
fn what_is_missing_is_named_with_the_nearest_that_exists() {
    let claiming = |name: &str| {
        app().pod(
            json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}),
        )
    };
    let account = |name: &str| manifest("ServiceAccount", name, json!({}));
    TestCluster::with([
        app().json(),
        config_map("settings", json!({"workers": "4"})),
        account("reader"),
    ])
    .warns(
        app().mounts("setings"),
        "ConfigMap setings does not exist (the nearest is settings): its pods cannot start, unless",
    )
    .warns(
        app().key_ref("worker", "settings"),
        "has no key worker (the nearest is workers)",
    )
    .warns(
        app().pod(json!({"serviceAccountName": "readr"})),
        "ServiceAccount readr does not exist (the nearest is reader)",
    )
    .warns(
        app().pod(json!({"priorityClassName": "high"})),
        "PriorityClass high does not exist",
    )
    .warns(
        app().pod(json!({"runtimeClassName": "gvisor"})),
        "RuntimeClass gvisor does not exist",
    )
    .warns(
        claiming("uploads"),
        "PersistentVolumeClaim uploads does not exist",
    )
    .is_silent([app()
        .container(json!({"envFrom": [{"configMapRef": {"name": "absent", "optional": true}}]}))])
    .is_silent([
        account("new"),
        app().pod(json!({"serviceAccountName": "new"})).json(),
    ])
    .is_silent([claiming("data")
        .spec(json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}))
        .of_kind(Kind::StatefulSet)]);
}

#[test]
fn an_old_problem_is_not_this_changes_and_an_unlisted_kind_shows_nothing() {
    let lost = || {
        app()
            .mounts("absent")
            .pod(json!({"nodeSelector": {"zone": "south"}}))
    };
    TestCluster::with([lost().json()]).is_silent([lost().memory("64Mi")]);
    let mut blind = TestCluster::with([app().json()]);
    blind.0.inventory.listed.retain(|kind| kind == "Service");
    blind.is_silent([lost()]);
}

#[test]
fn a_pod_that_no_node_can_take_is_foreseen_unless_nodes_may_be_added() {
    let affinity = |need: Json| {
        app().pod(json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [need]}]}}}}))
    };
    let mut live = TestCluster::with([app().json()]);
    live.warns(
        app().pod(json!({"nodeSelector": {"zone": "south"}})),
        "has the label zone=south (there is only north)",
    )
    .warns(
        affinity(json!({"key": "zone", "operator": "NotIn", "values": ["north"]})),
        "node affinity (zone NotIn north)",
    )
    .warns(
        app().pod(json!({"nodeSelector": {"host": "large"}})),
        "such as pool=db:NoSchedule",
    )
    .warns(
        app().memory("2Gi"),
        "requests 2Gi of memory, and the largest node that fits has 1Gi",
    )
    .is_silent([app()
        .memory("2Gi")
        .pod(json!({"tolerations": [{"key": "pool", "operator": "Exists"}]}))])
    .is_silent([app().memory("2Gi").spec(json!({"replicas": 0}))]);
    live.0.store(Object::Neighbour(Neighbour::config_map(
        &"kube-system".into(),
        &"cluster-autoscaler-status".into(),
    )));
    live.is_silent([app().memory("2Gi")]);
}

#[test]
fn init_containers_run_one_at_a_time_and_sidecars_beside_all_that_follow() {
    let init = |name: &str, policy: Option<&str>| json!({"name": name, "image": "a:1", "restartPolicy": policy, "resources": {"limits": {"memory": "600Mi"}}});
    let with = |containers: Json| {
        app()
            .memory("100Mi")
            .pod(json!({"initContainers": containers}))
    };
    TestCluster::with([app().json()])
        .is_silent([with(json!([
            init("a", None),
            init("b", None),
            init("c", Some("Always"))
        ]))])
        .warns(
            with(json!([init("c", Some("Always")), init("a", None)])),
            "requests 1200Mi of memory",
        );
}

#[test]
fn pods_that_must_be_apart_need_as_many_places() {
    let apart = |key: &str, replicas: u32| {
        let term =
            json!({"labelSelector": {"matchLabels": {"app": "payments"}}, "topologyKey": key});
        let affinity =
            json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
        app()
            .pod(json!({"affinity": affinity, "tolerations": [{"operator": "Exists"}]}))
            .spec(json!({"replicas": replicas}))
    };
    TestCluster::with([app().json()])
        .warns(
            apart("host", 3),
            "anti-affinity on host leaves room for 2 pods, and it needs 3",
        )
        .warns(
            apart("zone", 1),
            "needs 1 pod and one more during a rollout",
        )
        .warns(
            app()
                .container(json!({"ports": [{"containerPort": 80, "hostPort": 80}]}))
                .spec(json!({"replicas": 2})),
            "hostPort 80 leaves room for 1",
        )
        .is_silent([apart("host", 2)])
        .is_silent([apart("rack", 9)]);
}

#[test]
fn a_quota_counts_the_surge_and_only_the_pods_in_its_scope() {
    let quota = |scopes: Json| {
        let hard = json!({"requests.memory": "160Mi"});
        manifest(
            "ResourceQuota",
            "team",
            json!({"spec": {"hard": hard, "scopes": scopes}, "status": {"used": {"requests.memory": "64Mi"}}}),
        )
    };
    let mut recreated = requesting("80Mi", 2);
    recreated["spec"]["strategy"] = json!({"type": "Recreate"});
    TestCluster::with([requesting("32Mi", 2), quota(Json::Null)])
        .warns(
            requesting("80Mi", 2),
            "allows 160Mi of requests.memory, and this needs 192Mi during the rollout",
        )
        .warns(
            app(),
            "needs requests.memory, which container app does not set",
        )
        .is_silent([requesting("64Mi", 2)])
        .is_silent([recreated]);
    TestCluster::with([requesting("32Mi", 2), quota(json!(["Terminating"]))])
        .is_silent([requesting("80Mi", 2)]);
}

#[test]
fn a_limit_range_refuses_and_gives_defaults() {
    let item = json!({"type": "Container", "max": {"memory": "512Mi"}, "min": {"memory": "16Mi"}, "default": {"memory": "128Mi"}, "maxLimitRequestRatio": {"memory": 4}});
    TestCluster::with([
        app().json(),
        manifest("LimitRange", "sizes", json!({"spec": {"limits": [item]}})),
    ])
    .warns(
        app().memory("1Gi"),
        "allows a memory limit of 512Mi at most, and container app has 1Gi",
    )
    .warns(
        requesting("200Mi", 1),
        "a memory limit of 128Mi, under its request of 200Mi",
    )
    .warns(requesting("8Mi", 1), "a memory request of 16Mi at least")
    .warns(requesting("31Mi", 1), "4 times the request")
    .is_silent([requesting("32Mi", 1)]);
}

#[test]
fn an_autoscaler_needs_its_request() {
    let metric = json!({"type": "Resource", "resource": {"name": "memory", "target": {"type": "Utilization", "averageUtilization": 80}}});
    let spec = json!({"scaleTargetRef": {"kind": "Deployment", "name": "payments"}, "maxReplicas": 3, "metrics": [metric]});
    TestCluster::with([
        requesting("32Mi", 1),
        manifest("HorizontalPodAutoscaler", "scale", json!({"spec": spec})),
    ])
    .warns(
        app(),
        "divides by the memory request, and container app has none",
    )
    .is_silent([app().memory("64Mi")]);
}

#[test]
fn a_port_that_is_no_longer_reached_is_foreseen_from_either_side() {
    let (selector, probing) = (json!({"app": "payments"}), |port: Json| {
        listening().container(json!({"readinessProbe": {"httpGet": {"port": port}}}))
    });
    let renamed =
        probing("web".into()).container(json!({"ports": [{"name": "web", "containerPort": 8080}]}));
    TestCluster::with([listening().json(), service("web", &selector, 80, "http")])
        .warns(probing(8081.into()), "the readiness probe of container app asks port 8081, and the pod has only 8080")
        .warns(
            renamed.clone(),
            "Service web sends to port \"http\", which this change renames to \"web\": it will have no endpoints, unless",
        )
        .warns(listening().container(json!({"args": ["--listen=9090"]})), "args.--listen is now 9090")
        .warns(service("web", &selector, 80, 9090), "sends to port 9090, and deploy/payments has only http, 8080")
        .warns(service("web", &json!({"app": "payment"}), 80, "http"), "selects app=payment, and deploy/payments has app=payments")
        .is_silent([probing(8081.into()).env("HEALTH_PORT", 8081)])
        .is_silent([service("web", &selector, 80, 8080), service("new", &json!({"app": "later"}), 80, 80)])
        .is_silent([renamed.json(), service("web", &selector, 80, "web")]);
}

#[test]
fn an_address_must_go_on_reaching_its_service() {
    let calling = |url: &str, port: u16| {
        app()
            .env("STOCK_URL", url)
            .env("DB_HOST", "db.prod.svc")
            .env("DB_PORT", port)
    };
    let services = [("stock", 80), ("db", 5432), ("unused", 80)]
        .map(|(name, port)| service(name, &json!({"app": name}), port, port));
    let live = TestCluster::with(
        services
            .into_iter()
            .chain([calling("http://stock/v1", 5432).json()]),
    );
    live.warns(
        calling("http://stock:8080", 5432),
        "env.STOCK_URL names port 8080 of Service stock, which has only 80",
    )
    .warns(
        calling("http://stok", 5432),
        "Service stok, which does not exist (the nearest is stock)",
    )
    .warns(
        calling("http://stock/v1", 5433),
        "env.DB_PORT names port 5433 of Service db",
    )
    .warns(
        service("db", &json!({"app": "db"}), 5433, 5432),
        "deploy/payments names port 5432 of Service db in env.DB_HOST",
    )
    .is_silent([calling("https://stock.example", 5432)])
    .is_silent([calling("http://localhost:9000", 5432)]);
    let deleting = |name: &'static str| {
        live.foresees(|bundle| bundle.delete("Service", &"prod".into(), &name.into()))
    };
    assert!(deleting("stock").starts_with("deploy/payments names Service stock in env.STOCK_URL"));
    assert_eq!(deleting("unused"), "");
}

#[test]
fn another_tenants_callers_are_never_named() {
    let tenant = json!({"kind": "Namespace", "metadata": {"name": "red", "labels": {"precedent.dev/tenant": "red"}}});
    for (namespace, is_named) in [("red", false), ("staging", true)] {
        let live = TestCluster::with([
            tenant.clone(),
            service("stock", &json!({}), 80, 80),
            app()
                .within(namespace)
                .env("URL", "http://stock.prod")
                .json(),
        ]);
        assert_eq!(
            live.foresees(|bundle| bundle.delete("Service", &"prod".into(), &"stock".into()))
                .contains(namespace),
            is_named
        );
    }
}
