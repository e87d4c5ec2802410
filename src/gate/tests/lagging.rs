//! The object before this one in a release is stored, and the watch has yet to show it.

use serde_json::{Value as Json, json};

use super::harness::{Harness, Review};
use crate::testing::{self, app};

fn object(api_version: &str, kind: &str, name: &str, mut fields: Json) -> Json {
    fields["apiVersion"] = api_version.into();
    fields["kind"] = kind.into();
    fields["metadata"] = json!({"namespace": "prod", "name": name});
    fields
}

fn config_map(name: &str, url: &str) -> Json {
    testing::config_map(name, json!({"URL": url}))
}

fn reader(name: &str, config_map: &str) -> Json {
    app().named(name).env_from(config_map).json()
}

fn service(label: &str, port: &str) -> Json {
    let spec = json!({"selector": {"app": label}, "ports": [{"port": 80, "targetPort": port}]});
    object("v1", "Service", "stock", json!({"spec": spec}))
}

fn stock(label: &str, port: &str) -> Json {
    let ports = json!({"ports": [{"name": port, "containerPort": 8080}]});
    let mut stock = app().named("stock").container(ports).json();
    stock["spec"]["template"]["metadata"]["labels"]["app"] = label.into();
    stock
}

fn sized(resources: &Json) -> Json {
    app()
        .named("stock")
        .container(json!({"resources": resources}))
        .json()
}

fn deletion(object: Json) -> Review {
    Review::update(object.clone(), object).deletion()
}

/// The review is warned in these words among the live objects, and is silent once `first` has become `then`.
async fn is_mended(review: Review, words: &str, [first, then]: [Json; 2]) {
    let gate = Harness::start([review.old_object(), first.clone()]).await;
    gate.review(&review).await.is_warned(words);
    gate.server
        .put_unseen(&first, Some(then).filter(|then| !then.is_null()));
    gate.review(&review).await.is_admitted();
}

#[tokio::test]
async fn a_config_map_may_go_once_its_reader_has_moved_on_or_gone() {
    for then in [reader("api", "new"), Json::Null] {
        let review = deletion(config_map("old", "none"));
        let readers = [reader("api", "old"), then];
        is_mended(review, "deploy/api needs configmap/old", readers).await;
    }
}

#[tokio::test]
async fn the_warning_names_the_reader_that_is_left() {
    let (old, moved) = (config_map("old", "none"), reader("api", "old"));
    let gate = Harness::start([old.clone(), moved.clone(), reader("web", "old")]).await;
    gate.server.put_unseen(&moved, Some(reader("api", "new")));
    let reply = gate.review(&deletion(old)).await;
    reply.is_warned("deploy/web needs configmap/old, unless");
}

#[tokio::test]
async fn a_service_may_go_once_each_caller_names_another() {
    let caller = |name, url| app().named(name).env("URL", url).json();
    let (old, new) = ("http://stock", "http://depot");
    let stock = service("stock", "http");
    let gate = Harness::start([
        stock.clone(),
        caller("api", old),
        reader("web", "urls"),
        config_map("urls", old),
    ])
    .await;
    let (review, server) = (deletion(stock), &gate.server);

    let reply = gate.review(&review).await;
    reply.is_warned("deploy/api names Service stock");
    server.put_unseen(&caller("api", old), Some(caller("api", new)));
    let reply = gate.review(&review).await;
    reply.is_warned("deploy/web names Service stock");
    server.put_unseen(&config_map("urls", old), Some(config_map("urls", new)));
    gate.review(&review).await.is_admitted();
}

#[tokio::test]
async fn a_label_or_port_is_renamed_in_silence_by_the_second_object_whichever_that_is() {
    for (label, port, of_pods, of_service) in [
        (
            "depot",
            "http",
            "needs label app=stock",
            "selects app=depot",
        ),
        ("stock", "web", "renames to \"web\"", "to port \"web\""),
    ] {
        let pods = [stock("stock", "http"), stock(label, port)];
        let services = [service("stock", "http"), service(label, port)];
        let update = |[old, new]: [Json; 2]| Review::update(old, new);
        is_mended(update(pods.clone()), of_pods, services.clone()).await;
        is_mended(update(services), of_service, pods).await;
    }
}

#[tokio::test]
async fn a_quota_or_a_limit_range_that_was_just_raised_refuses_nothing() {
    let limited = |memory| sized(&json!({"limits": {"memory": memory}}));
    let review = Review::update(limited("1Gi"), limited("8Gi"));
    let quota = |most| {
        let spec = json!({"spec": {"hard": {"limits.memory": most}}});
        object("v1", "ResourceQuota", "team", spec)
    };
    let range = |most| {
        let spec = json!({"spec": {"limits": [{"type": "Container", "max": {"memory": most}}]}});
        object("v1", "LimitRange", "team", spec)
    };
    let (quotas, ranges) = (["4Gi", "64Gi"].map(quota), ["4Gi", "64Gi"].map(range));
    is_mended(review.clone(), "ResourceQuota team allows", quotas).await;
    is_mended(review, "LimitRange team", ranges).await;
}

#[tokio::test]
async fn an_autoscaler_that_was_just_deleted_needs_no_request() {
    let review = Review::update(sized(&json!({"requests": {"cpu": "1"}})), sized(&json!({})));
    let target = json!({"kind": "Deployment", "name": "stock"});
    let spec = json!({"spec": {"scaleTargetRef": target, "maxReplicas": 3}});
    let autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "stock", spec);
    is_mended(review, "it will stop scaling", [autoscaler, Json::Null]).await;
}

#[tokio::test]
async fn a_name_that_no_object_can_have_is_missing_with_no_look_up() {
    let review = Review::update(reader("api", "urls"), reader("api", "URLS"));
    let gate = Harness::start([review.old_object(), config_map("urls", "none")]).await;
    let reply = gate.review(&review).await;
    reply.is_warned("ConfigMap URLS does not exist");
}
