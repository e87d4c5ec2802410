//! The rules around a dry run. What a real API server answers is in the suite `cluster`.

use kube::core::Status;
use serde_json::{Value as Json, json};

use super::{
    Reply, Trial, Untried, pod,
    refusal::{Ground, Refusal},
    request::{self, Write},
    server::{Collection, Validation},
    sum_up,
    words::without_secrets,
};
use crate::{
    api::{Kind, Target, TargetRef},
    import::Place,
    testing::app,
};

const POD_SECURITY: &str = r#"pods "payments-dry-run" is forbidden: violates PodSecurity "baseline:latest": privileged (container "payments" must not set securityContext.privileged=true)"#;
const POLICY: &str = r#"deployments.apps "payments" is forbidden: ValidatingAdmissionPolicy 'registry' with binding 'all' denied request: hub.example/app:1.2 is not ours"#;

fn reply(code: u16, message: &str) -> Reply {
    let status = Status::failure(message, "").with_code(code);
    Reply::of(Err(kube::Error::Api(status.boxed())), &[])
}

fn target(name: &str) -> Target {
    name.parse::<TargetRef>().unwrap().within(&"prod".into())
}

fn owned_by(manager: &str, operation: &str, fields: &Json, mut live: Json) -> Json {
    live["metadata"]["managedFields"] =
        json!([{"manager": manager, "operation": operation, "fieldsV1": fields}]);
    live
}

#[test]
fn only_a_verdict_on_the_object_is_a_refusal() {
    let forbidden = r#"pods is forbidden: User "ci" cannot create resource "pods" in API group """#;
    let held =
        r#"admission webhook "gate.precedent.dev" denied the request: held: it failed before"#;
    let no_dry_run = r#"admission webhook "old.example" does not support dry run"#;
    for (code, message, expected) in [
        (403, forbidden, Reply::Untried(Untried::NoRight)),
        (
            403,
            "user \"ci\" is attempting to grant RBAC permissions",
            Reply::Untried(Untried::NoRight),
        ),
        (
            404,
            "namespaces \"new\" not found",
            Reply::Untried(Untried::LacksObject),
        ),
        (400, no_dry_run, Reply::Untried(Untried::NoAnswer)),
        (
            500,
            "failed calling webhook",
            Reply::Untried(Untried::NoAnswer),
        ),
        (403, held, Reply::Passed(None)),
        (
            409,
            "jobs.batch \"seed\" already exists",
            Reply::Passed(None),
        ),
    ] {
        assert_eq!(reply(code, message), expected, "{message}");
    }
    let of_webhook = r#"admission webhook "x" denied the request: image "a" cannot be used"#;
    for (code, message) in [
        (403, POD_SECURITY),
        (422, POLICY),
        (403, of_webhook),
        (422, "field is immutable"),
    ] {
        assert_eq!(reply(code, message).refusal().unwrap().words, message);
    }
}

#[test]
fn a_refusal_counts_only_for_what_the_old_version_does_not_get() {
    let counts = |new: &str, old: Reply| reply(403, new).beyond(old).refusal().is_some();
    let wider = format!("{POD_SECURITY}, host namespaces (hostNetwork=true)");
    assert!(counts(POD_SECURITY, Reply::Passed(None)));
    assert!(counts(&wider, reply(403, POD_SECURITY)));
    assert!(counts(POLICY, reply(403, POD_SECURITY)));
    assert!(!counts(POD_SECURITY, reply(403, &wider)));
    assert!(!counts(
        &POLICY.replace("1.2", "2.0-rc"),
        reply(403, POLICY)
    ));
    assert!(!counts(POLICY, Reply::Untried(Untried::NoAnswer)));
}

#[test]
fn a_refusal_that_another_object_of_the_release_may_lift_is_only_noted() {
    let no_account =
        r#"error looking up service account prod/payments: serviceaccount "payments" not found"#;
    let no_class = "no PriorityClass with name high was found";
    let too_large = "maximum memory usage per Container is 1Gi, but limit is 2Gi";
    for (message, (group, kind, name), is_lifted) in [
        (no_account, ("", "ServiceAccount", "payments"), true),
        (no_account, ("", "ServiceAccount", "other"), false),
        (no_account, ("", "ConfigMap", "payments"), false),
        (
            no_class,
            ("scheduling.k8s.io", "PriorityClass", "high"),
            true,
        ),
        (too_large, ("", "LimitRange", "limits"), true),
        (POD_SECURITY, ("", "Namespace", "prod"), true),
        (POD_SECURITY, ("", "Namespace", "staging"), false),
        (POD_SECURITY, ("", "LimitRange", "limits"), false),
        (POD_SECURITY, ("", "ServiceAccount", "payments"), false),
        (
            POLICY,
            (
                "admissionregistration.k8s.io",
                "ValidatingAdmissionPolicy",
                "any",
            ),
            true,
        ),
        (
            POLICY,
            (
                "apiextensions.k8s.io",
                "CustomResourceDefinition",
                "widgets.example.com",
            ),
            false,
        ),
    ] {
        for is_changed in [true, false] {
            let trial = |object, of_pod| Trial {
                object,
                place: Place::default(),
                is_changed,
                of_object: Reply::Passed(None),
                of_pod,
            };
            let other = Target::new(Kind::of(group, kind), "prod", name);
            let trials = [
                trial(target("payments"), reply(403, message)),
                trial(other, Reply::Passed(None)),
            ];
            let mut notes = Vec::new();
            let refused = sum_up(&trials, &mut notes);
            let is_noted = usize::from(is_lifted && is_changed);
            assert_eq!(
                (refused.len(), notes.len()),
                (1 - is_noted, is_noted),
                "{kind} {name}: {message}"
            );
        }
    }
}

#[test]
fn a_password_that_is_also_a_name_hides_nothing_from_the_rules() {
    let manifest = app().env("DB_PASSWORD", "payments").json();
    let message = r#"serviceaccount "payments" not found"#;
    let refusal = Refusal::new(Ground::Admission, message.into(), &[&manifest]);
    let account = Target::new(Kind::of("", "ServiceAccount"), "prod", "payments");
    assert!(refusal.may_be_lifted_by(&account, &target("payments")));
    assert_eq!(refusal.words, r#"serviceaccount "redacted" not found"#);
}

#[test]
fn a_patch_removes_what_the_deploy_tool_drops_and_nothing_else() {
    let live = json!({
        "metadata": {"labels": {"team": "a", "app.kubernetes.io/managed-by": "Helm", "by-hand": "x"}},
        "spec": {"minAvailable": 1, "volumeName": "pv-1", "selector": {"app": "a", "tier": "b"}, "limits": {"cpu": 1}},
    });
    let fields = json!({
        "f:metadata": {"f:labels": {".": {}, "f:team": {}, "f:app.kubernetes.io/managed-by": {}}},
        "f:spec": {"f:minAvailable": {}, "f:selector": {}, "f:limits": {".": {}, "f:cpu": {}}},
    });
    let manifest = json!({
        "metadata": {"name": "a", "namespace": "prod", "resourceVersion": "7", "labels": null},
        "spec": {"maxUnavailable": 1, "selector": {"app": "a"}, "volumeName": null},
        "status": {},
    });
    let expected = json!({
        "metadata": {"name": "a", "labels": {"team": null}},
        "spec": {"maxUnavailable": 1, "minAvailable": null, "selector": {"app": "a", "tier": null}, "limits": null},
    });
    let deployed = owned_by("helm", "Update", &fields, live.clone());
    assert_eq!(request::patch(&manifest, &deployed), expected);
    let restored = owned_by("velero-server", "Update", &fields, live);
    assert_eq!(
        request::patch(&manifest, &restored),
        request::creation(&manifest)
    );
}

#[test]
fn an_unknown_field_is_refused_unless_helm_3_may_be_the_tool() {
    let of_helm = json!({"metadata": {"labels": {"app.kubernetes.io/managed-by": "Helm"}}});
    let live = |manager, operation| Some(owned_by(manager, operation, &json!({}), json!({})));
    for (manifest, live, expected) in [
        (&of_helm, None, Validation::Ignore),
        (&of_helm, live("helm", "Update"), Validation::Ignore),
        (&of_helm, live("helm", "Apply"), Validation::Strict),
        (&json!({}), None, Validation::Strict),
    ] {
        assert_eq!(request::validation(manifest, live.as_ref()), expected);
    }
}

#[test]
fn a_hook_is_made_anew_or_not_at_all() {
    for (name, value, write) in [
        ("helm.sh/hook", "pre-install,pre-upgrade", Write::Anew),
        ("argocd.argoproj.io/hook", "PreSync", Write::Anew),
        ("kustomize.toolkit.fluxcd.io/force", "Enabled", Write::Anew),
        ("helm.sh/hook", "test", Write::Never),
        ("argocd.argoproj.io/hook", "SyncFail", Write::Never),
        ("team", "a", Write::InPlace),
    ] {
        assert_eq!(
            Write::of(&json!({"metadata": {"annotations": {name: value}}})),
            write,
            "{value}"
        );
    }
}

#[test]
fn a_pod_has_the_owner_and_the_volumes_that_its_controller_would_give_it() {
    let claims = json!({"volumeClaimTemplates": [{"metadata": {"name": "config"}}]});
    for (kind, owner) in [
        (Kind::Deployment, "ReplicaSet"),
        (Kind::StatefulSet, "StatefulSet"),
        (Kind::DaemonSet, "DaemonSet"),
        (Kind::CronJob, "Job"),
    ] {
        let pod = pod::of(&Target::new(kind, "prod", "payments"), &app().of_kind(kind)).unwrap();
        assert_eq!(pod["metadata"]["ownerReferences"][0]["kind"], owner);
        assert_eq!(pod["metadata"]["labels"]["app"], "payments");
    }
    let db = app()
        .mounts("settings")
        .spec(claims)
        .of_kind(Kind::StatefulSet);
    assert_eq!(
        pod::of(&target("sts/db"), &db).unwrap()["spec"]["volumes"],
        json!([{"name": "config", "persistentVolumeClaim": {"claimName": "config"}}])
    );
    assert_eq!(
        pod::of(&target("service.serving.knative.dev/a"), &app().json()),
        None
    );
}

#[test]
fn no_name_can_reach_past_its_own_part_of_an_address() {
    let pods = Collection::of_pods("prod");
    for name in ["a?", "a#", "a/status", "..", "", "a%2F", "a b"] {
        assert_eq!(pods.path_of(name), None, "{name}");
    }
    assert!(pods.path_of("system:reader").is_some());
}

#[test]
fn the_servers_words_lose_their_secrets_and_keep_their_reason() {
    let manifest = app()
        .env("DB_PASSWORD", "plain\"words")
        .env("DB_URL", "postgres://app:inurl99@db/x")
        .container(json!({"args": ["--token", "flagvalue"]}))
        .json();
    for (message, expected) in [
        (
            r#"spec.template: Invalid value: {"env":[{"name":"A","value":"x}: y"}]}: field is immutable"#,
            "spec.template: Invalid value: (…): field is immutable",
        ),
        (
            r#"[a: Invalid value: core.Pod{Env:[]core.EnvVar{Value:"x"}}: no, b: Invalid value: "Web_1": no]"#,
            r#"[a: Invalid value: (…): no, b: Invalid value: "Web_1": no]"#,
        ),
        (
            r#""" is invalid: patch: Invalid value: "{\"data\":{\"a\":\"b\"}}": unknown field "spec.x""#,
            r#"unknown field "spec.x""#,
        ),
        (
            r#"found plain"words and plain\"words"#,
            "found redacted and redacted",
        ),
        ("found inurl99 and flagvalue", "found redacted and redacted"),
        (POD_SECURITY, POD_SECURITY),
    ] {
        assert_eq!(without_secrets(message, &[&manifest]), expected);
    }
}

#[test]
fn what_helm_has_rendered_is_created_with_what_helm_adds_unless_it_is_a_hook() {
    for (comment, is_from_helm) in [
        ("# Source: shop/templates/app.yaml\r", true),
        ("# Source: the wiki", false),
    ] {
        let mut manifests = crate::import::manifests::Manifests::default();
        let text = format!(
            "---\n{comment}\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"
        );
        manifests.add(&text, "-", "prod").unwrap();
        let plain = "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}}";
        manifests.add(plain, "plain.yaml", "prod").unwrap();
        let expected = is_from_helm.then(|| target("configmap/settings"));
        assert_eq!(
            manifests.from_helm,
            expected.into_iter().collect(),
            "{comment}"
        );
    }

    let marked = |mut manifest: Json| {
        request::mark_as_helm_does(&mut manifest, &target("deploy/payments"));
        manifest
    };
    let installed = marked(json!({"metadata": {"labels": {"app.kubernetes.io/instance": "shop"}}}));
    assert!(request::is_labelled_as_helms(&installed));
    assert_eq!(
        installed["metadata"]["annotations"],
        json!({"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "prod"})
    );
    let hook = json!({"metadata": {"annotations": {"helm.sh/hook": "pre-install"}}});
    assert_eq!(marked(hook.clone()), hook);
}
