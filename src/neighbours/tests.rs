use serde_json::{Value as Json, json};

use super::*;
use crate::{
    objects::Object,
    settings::object::undo_patch,
    testing::{Dice, config_map, object, other, service, workload},
};

fn world_of(manifests: impl IntoIterator<Item = Json>) -> World {
    let mut world = World::default();
    for manifest in manifests {
        world.store(object(&manifest));
    }
    world
}

fn deploy(name: &str) -> Target {
    Target::new(Kind::Deployment, "prod", name)
}

fn dependents(world: &World, target: &Target) -> String {
    let links = Neighbours::of(world).dependents(target);
    let names: Vec<_> = links.iter().map(|link| link.as_seen_from("prod")).collect();
    names.join(", ")
}

fn calling(name: &str, host: &str) -> Json {
    workload(name)
        .env("UPSTREAM", format!("http://{host}:80"))
        .json()
}

#[test]
fn dependence_is_followed_for_two_steps() {
    let chain = [
        calling("api", "db"),
        calling("web", "api"),
        calling("edge", "web"),
    ];
    let services = ["db", "api", "web"].map(service);
    let world = world_of(
        chain
            .into_iter()
            .chain(services)
            .chain([workload("db").json()]),
    );
    let expected = "deploy/api, deploy/web (through deploy/api)";
    assert_eq!(dependents(&world, &deploy("db")), expected);
}

#[test]
fn it_never_crosses_tenants() {
    let red = json!({"kind": "Namespace", "metadata": {"name": "red", "labels": {"precedent.dev/tenant": "red"}}});
    let from = |namespace| {
        workload("api")
            .within(namespace)
            .env("DB_HOST", "db.prod")
            .json()
    };
    let world = world_of([
        red,
        from("red"),
        from("staging"),
        service("db"),
        workload("db").json(),
    ]);
    assert_eq!(dependents(&world, &deploy("db")), "deploy/api in staging");
    let stranger = Target::new(Kind::Deployment, "red", "api");
    assert_eq!(Neighbours::of(&world).dependencies(&stranger), []);
}

#[test]
fn a_config_map_an_alias_and_a_declaration_each_make_a_dependent() {
    let declared = |consumer: &str, name: &str| {
        json!({"kind": "ConsumerDependency", "metadata": {"name": name, "namespace": "prod"},
            "spec": {"consumer": consumer, "targetRef": {"kind": "Deployment", "name": "db"}}})
    };
    let alias = json!({"kind": "Service", "metadata": {"name": "store", "namespace": "prod"},
        "spec": {"type": "ExternalName", "externalName": "db.prod.svc.cluster.local"}});
    let world = world_of([
        workload("db").json(),
        service("db"),
        alias,
        calling("aliased", "store"),
        workload("reader").key_ref("DSN", "shared").json(),
        workload("other-key").key_ref("LEVEL", "shared").json(),
        config_map(
            "shared",
            json!({"DSN": "postgres://app:hunter2@db/orders", "LEVEL": "info"}),
        ),
        declared("sts/ledger", "one"),
        declared("billing", "two"),
    ]);
    let expected = "sts/ledger, deploy/reader, deploy/aliased";
    assert_eq!(dependents(&world, &deploy("db")), expected);
}

/// The oracle looks at the manifests that are left, and knows nothing of the order in which they came.
#[test]
fn the_graph_follows_any_order_of_edits() {
    const NAMES: [&str; 4] = ["a", "b", "c", "d"];
    for seed in 0..30 {
        let (mut dice, mut world) = (Dice::new(seed), World::default());
        let (mut calls, mut selects) = (crate::Map::default(), crate::Map::default());
        for _ in 0..40 {
            let (name, other) = (dice.pick(&NAMES), dice.pick(&NAMES));
            match dice.below(6) {
                0 => {
                    world.forget("Deployment", &"prod".into(), &name.into());
                    calls.remove(name);
                }
                1 => {
                    world.forget("Service", &"prod".into(), &name.into());
                    selects.remove(name);
                }
                2 | 3 => {
                    world.store(object(&calling(name, other)));
                    calls.insert(name, other);
                }
                _ => {
                    let mut selecting = service(name);
                    selecting["spec"]["selector"]["app"] = other.into();
                    world.store(object(&selecting));
                    selects.insert(name, other);
                }
            }
            for (callee, caller) in NAMES
                .iter()
                .flat_map(|one| NAMES.map(|other| (*one, other)))
            {
                let reaches = calls.get(caller).and_then(|host| selects.get(host)) == Some(&callee);
                let expected = reaches && caller != callee && calls.contains_key(callee);
                let has = |links: Vec<Link>, name| {
                    links.contains(&Link::direct(&deploy(name), Tie::Caller))
                };
                let neighbours = Neighbours::of(&world);
                assert_eq!(
                    has(neighbours.dependents(&deploy(callee)), caller),
                    expected,
                    "seed {seed}"
                );
                assert_eq!(
                    has(neighbours.dependencies(&deploy(caller)), callee),
                    expected,
                    "seed {seed}"
                );
            }
        }
    }
}

fn of_kind(api_version: &str, kind: &str, mut content: Json) -> Json {
    content["apiVersion"] = api_version.into();
    content["kind"] = kind.into();
    content["metadata"]["name"] = "it".into();
    content["metadata"]["namespace"] = "prod".into();
    content
}

#[test]
fn an_object_reaches_the_workloads_that_its_kind_ties_it_to() {
    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    let owner = json!({"ownerReferences": [{"kind": "Cache", "name": "it", "controller": true}]});
    let mut world = world_of([
        workload("api")
            .pod(json!({"serviceAccountName": "reader"}))
            .env("FLAGS", "it")
            .json(),
        workload("db").metadata(owner).json(),
        service("db"),
    ]);
    let binding = json!({"roleRef": {"kind": "Role", "name": "it"}, "subjects": [{"kind": "ServiceAccount", "name": "reader"}]});
    world.store(Object::Listed(other(&of_kind(
        RBAC,
        "RoleBinding",
        binding.clone(),
    ))));
    let backend = json!({"backend": {"service": {"name": "db"}}});
    let not_db =
        json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["db"]}]});
    for (api_version, kind, content, expected) in [
        (RBAC, "RoleBinding", binding, "api Authorised"),
        (RBAC, "Role", json!({"rules": []}), "api Authorised"),
        (
            "v1",
            "Service",
            json!({"spec": {"selector": {"app": "db"}}}),
            "db Selected",
        ),
        ("v1", "Service", json!({"spec": {"selector": {}}}), ""),
        (
            "networking.k8s.io/v1",
            "NetworkPolicy",
            json!({"spec": {"podSelector": {}}}),
            "api Selected, db Selected",
        ),
        (
            "networking.k8s.io/v1",
            "NetworkPolicy",
            json!({"spec": {"podSelector": not_db}}),
            "api Selected",
        ),
        (
            "networking.k8s.io/v1",
            "Ingress",
            json!({"spec": {"rules": [{"http": {"paths": [backend]}}]}}),
            "db RoutedTo",
        ),
        (
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            json!({"spec": {"scaleTargetRef": {"kind": "Deployment", "name": "db"}}}),
            "db Scaled",
        ),
        (
            "example.com/v1",
            "Cache",
            json!({"spec": {"size": 1}}),
            "api NamesIt, db Owned",
        ),
    ] {
        let object = other(&of_kind(api_version, kind, content));
        let affected = affects(&world.inventory, [&*object]).workloads;
        let found: Vec<_> = affected
            .iter()
            .map(|it| format!("{} {:?}", it.workload.name, it.tie))
            .collect();
        assert_eq!(found.join(", "), expected, "{kind}");
    }
}

#[test]
fn an_objects_settings_have_no_status_default_bookkeeping_or_secret() {
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": "{}", "example.com/timeout": "5s"});
    let stored = json!({"metadata": {"annotations": annotations, "labels": {"helm.sh/chart": "db-1"}}, "status": {"ready": true},
        "spec": {"type": "ClusterIP", "clusterIP": "10.0.0.1", "ports": [{"port": 80, "targetPort": 80, "protocol": "TCP"}], "password": "hunter2-x9"}});
    let settings = other(&of_kind("v1", "Service", stored)).settings();
    let read: Vec<_> = settings
        .iter()
        .map(|(key, entry)| format!("{}={}", key.setting, entry.value))
        .collect();
    let expected = [
        r#"metadata.annotations["example.com/timeout"]=5s"#,
        "spec.password=redacted",
        "spec.ports[0].port=80",
        "spec.ports[0].targetPort=80",
    ];
    assert_eq!(read, expected);
}

#[test]
fn an_undo_puts_back_exactly_what_was_there_or_is_not_given() {
    let annotated = json!({"metadata": {"annotations": {"a": "b"}}, "spec": {"size": 2}});
    let patch = undo_patch(&json!({"spec": {"size": 1}}), &annotated);
    let expected = json!({"metadata": {"annotations": {"a": null}}, "spec": {"size": 1}});
    assert_eq!(
        serde_json::from_str::<Json>(&patch.unwrap()).unwrap(),
        expected
    );
    let login = |value| json!({"spec": {"login": {"name": "DB_PASSWORD", "value": value}}});
    assert_eq!(undo_patch(&login("hunter2-x9"), &login("hunter3-x9")), None);
}
