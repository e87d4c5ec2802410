use super::*;

fn keys(keys: &[&str]) -> serde_json::Value {
    helm(
        "courses",
        config_map("settings", keys.iter().map(|key| (*key, "on")).collect()),
    )
}

#[test]
fn a_key_that_another_release_needs_is_held_and_one_of_its_own_warns() {
    let story = |release| {
        Story::new().ran([
            keys(&["A", "B"]),
            helm(release, app().key_ref("A", "settings").json()),
        ])
    };
    story("learning")
        .ask([keys(&["B"])])
        .is(Hold, "potentially breaking: deploy/payments needs key A");
    story("courses")
        .ask([keys(&["B"])])
        .is(Canary, "potentially breaking");
    story("learning")
        .ask([keys(&["A"])])
        .is(Proceed, "no setting changes");
    story("learning")
        .ask([keys(&["B"]), app().json()])
        .is(Unknown, "nothing relevant");
}

#[test]
fn a_declared_setting_covers_all_below_it_but_never_holds_a_way_back() {
    let schema = |text: &str| config_map("api", json!({"api.yaml": text}));
    let spec = json!({"consumer": "E-Learning App", "targetRef": {"kind": "ConfigMap", "name": "api"}, "setting": "config.api.yaml:Course"});
    let declaration = json!({"kind": "ConsumerDependency", "metadata": {"name": "a", "namespace": "prod"}, "spec": spec});
    let mut story = Story::new()
        .ran([schema("Course: {id: 1}\nUser: 1")])
        .ran([schema("Course: {id: 1, text: 1}\nUser: 1"), declaration]);
    story
        .ask([schema("Course: {text: 1}\nUser: 1")])
        .is(Hold, "E-Learning App needs config.api.yaml:Course.id");
    story
        .ask([schema("Course: {id: 1}\nUser: 1")])
        .is(Canary, "E-Learning App");
    story
        .ask([schema("Course: {id: 2, text: 1}")])
        .is(Unknown, "nothing relevant");
    story = story.ran([schema("Course: {levels: [a, b]}")]);
    story
        .ask([schema("Course: {levels: [a]}")])
        .is(Canary, "E-Learning App needs config.api.yaml:Course.levels");
    story
        .ask([schema("Course: {levels: [a, b, c]}")])
        .is(Unknown, "nothing relevant");
}

#[test]
fn an_unchanged_workload_beside_an_edited_config_map_loses_nothing() {
    let spec =
        json!({"consumer": "Billing", "targetRef": {"kind": "Deployment", "name": "payments"}});
    let declaration = json!({"kind": "ConsumerDependency", "metadata": {"name": "a", "namespace": "prod"}, "spec": spec});
    let (size, reader) = (
        |size: u32| config_map("settings", json!({"SIZE": size})),
        app().env_from("settings").json(),
    );
    Story::new()
        .ran([size(1), reader.clone(), declaration])
        .ask([size(2), reader])
        .is(Unknown, "nothing relevant");
}

#[test]
fn a_service_needs_its_port_and_its_labels() {
    let service = |port: &str| json!({"kind": "Service", "metadata": {"name": "web", "namespace": "prod"}, "spec": {"selector": {"app": "payments"}, "ports": [{"port": 80, "targetPort": port}]}});
    let serving = |port: &str| {
        app()
            .container(json!({"ports": [{"name": port, "containerPort": 8080}]}))
            .json()
    };
    let mut story = Story::new().ran([service("http"), serving("http")]);
    story
        .ask([serving("web")])
        .is(Canary, "service/web needs port http");
    story
        .ask([serving("web"), service("web")])
        .is(Unknown, "nothing relevant");
    let mut relabelled = serving("http");
    relabelled["spec"]["template"]["metadata"]["labels"]["app"] = "pay".into();
    story
        .ask([relabelled])
        .is(Canary, "needs label app=payments");
}
