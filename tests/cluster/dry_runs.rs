//! What the API server refuses in `check`, and the good changes that a careless dry run would have it refuse.

use serde_json::{Value as Json, json};

use crate::{
    installed, space,
    support::{
        Ran,
        cluster::{Space, list, named, of_kind, with},
    },
};

const REFUSED: &str = "the API server refuses";

fn object(api_version: &str, kind: &str, name: &str, mut fields: Json) -> Json {
    (fields["apiVersion"], fields["kind"]) = (api_version.into(), kind.into());
    fields["metadata"]["name"] = name.into();
    fields
}

/// It passes the `baseline` level of Pod Security, and starts no pod.
fn idle(space: &Space) -> Json {
    let mut app = with(space.app(), "volumeMounts", json!([]));
    app["spec"]["template"]["spec"]["volumes"] = json!([]);
    app["spec"]["replicas"] = 0.into();
    app
}

fn privileged(workload: Json) -> Json {
    with(
        workload,
        "securityContext",
        json!({"capabilities": {"add": ["SYS_ADMIN"]}}),
    )
}

fn job(name: &str, image: &str) -> Json {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": image, "env": [{"name": "DB_PASSWORD", "value": "planted-word"}]}]});
    object(
        "batch/v1",
        "Job",
        name,
        json!({"spec": {"suspend": true, "template": {"spec": pod}}}),
    )
}

/// Binds a `ValidatingAdmissionPolicy` to one resource in the namespace.
fn police(space: &Space, [group, resource]: [&str; 2], validations: &Json) {
    let (version, name) = ("admissionregistration.k8s.io/v1", &space.name);
    let rule = json!({"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource], "operations": ["CREATE", "UPDATE"]});
    let here = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}});
    let policy = json!({"spec": {"matchConstraints": {"resourceRules": [rule]}, "validations": validations}});
    let binding = json!({"spec": {"policyName": name, "validationActions": ["Deny"], "matchResources": here}});
    space
        .apply(&[
            object(version, "ValidatingAdmissionPolicy", name, policy),
            object(version, "ValidatingAdmissionPolicyBinding", name, binding),
        ])
        .exits(0);
}

fn check(space: &Space, objects: &[Json]) -> Ran {
    space.write("release.json", list(objects));
    space.run("precedent check -f release.json --fail-on canary")
}

#[track_caller]
fn is_refused(space: &Space, objects: &[Json], reason: &str) -> Ran {
    check(space, objects)
        .exits(1)
        .says("Verdict: Canary")
        .says(REFUSED)
        .says(reason)
}

#[test]
fn pods_that_pod_security_would_refuse_are_a_warning() {
    installed();
    let level = "pod-security.kubernetes.io/enforce";
    let space = Space::existing("baseline")
        .create(&json!({"precedent.dev/tenant": "baseline", level: "baseline"}));
    let legacy = privileged(named(idle(&space), "legacy"));
    space.apply(&[idle(&space), legacy.clone()]).exits(0);
    space.until("kubectl get serviceaccount default");

    let bad = privileged(idle(&space));
    let violation = r#"its pods: pods "payments-dry-run" is forbidden: violates PodSecurity "baseline:latest": non-default capabilities"#;
    for kind in ["Deployment", "StatefulSet", "CronJob"] {
        is_refused(&space, &[of_kind(bad.clone(), kind)], violation);
    }
    let mut with_account = bad.clone();
    with_account["spec"]["template"]["spec"]["serviceAccountName"] = "payments".into();
    let account = object("v1", "ServiceAccount", "payments", json!({}));
    is_refused(&space, &[account, with_account], violation);

    check(&space, &[with(legacy, "image", "localhost/app:2".into())]).exits(0);
    let namespace = |value| {
        object(
            "v1",
            "Namespace",
            "baseline",
            json!({"metadata": {"labels": {"precedent.dev/tenant": "baseline", level: value}}}),
        )
    };
    is_refused(&space, &[namespace("baseline"), bad.clone()], violation);
    check(&space, &[namespace("privileged"), bad.clone()])
        .exits(0)
        .says("another object must come first");
    let release = [namespace("baseline"), bad.clone()];
    is_refused(&space.as_user_with("edit"), &release, violation);
    check(&space.as_user_with("view"), &[bad])
        .exits(0)
        .says("you may not make every write");

    let stored = space.ok(
        "kubectl get pods,sts,cronjobs,deploy -o name; kubectl get sa/payments --ignore-not-found",
    );
    assert_eq!(
        stored.out,
        "deployment.apps/legacy\ndeployment.apps/payments\n"
    );
    space
        .ok("kubectl get deploy/payments ns/baseline -o yaml")
        .never_says("SYS_ADMIN")
        .never_says("privileged");
}

#[test]
fn a_policy_is_quoted_without_the_secret_that_it_repeats() {
    let space = space("policed");
    let mut good = idle(&space);
    good["metadata"]["labels"] = json!({"team": "payments"});
    let legacy = named(idle(&space), "legacy");
    space.apply(&[good.clone(), legacy.clone()]).exits(0);

    let variables = "object.spec.template.spec.containers[0].env";
    let validations = json!([
        {"expression": "object.metadata.?labels.team.hasValue()", "message": "name a team"},
        {"expression": format!("{variables}[0].name != 'DB_PASSWORD'"), "messageExpression": format!("'move ' + {variables}[0].value + ' elsewhere'")},
    ]);
    police(&space, ["apps", "deployments"], &validations);
    space.until_fails(
        "kubectl label deploy/payments team- --dry-run=server",
        "name a team",
    );

    is_refused(
        &space,
        &[idle(&space)],
        "ValidatingAdmissionPolicy 'policed'",
    )
    .says("name a team");
    let leaking = with(
        good.clone(),
        "env",
        json!([{"name": "DB_PASSWORD", "value": "planted-word"}]),
    );
    is_refused(&space, &[leaking], "move redacted elsewhere").never_says("planted");
    let report = space
        .ok("precedent check -f release.json -o json")
        .never_says("planted")
        .json();
    assert_eq!(report["objects"][0]["reasons"][0]["rule"], "DryRun");
    let newer = [good, legacy].map(|app| with(app, "image", "localhost/app:2".into()));
    check(&space, &newer).exits(0);
}

#[test]
fn a_policy_may_ask_for_what_helm_adds_at_install() {
    let space = space("helm-only");
    let expression = "object.metadata.?labels[?'app.kubernetes.io/managed-by'].hasValue()";
    police(
        &space,
        ["apps", "deployments"],
        &json!([{"expression": expression, "message": "use Helm"}]),
    );
    space.write(
        "values.json",
        json!({"objects": [idle(&space)]}).to_string(),
    );
    let rendered = "helm template shop $ROOT/tests/fixtures/chart -f values.json";
    space.until_fails(
        &format!("{rendered} | kubectl apply -f - --dry-run=server"),
        "use Helm",
    );
    is_refused(&space, &[idle(&space)], "use Helm");
    space
        .ok(&format!(
            "{rendered} | precedent check -f - --fail-on canary"
        ))
        .never_says(REFUSED);
}

#[test]
fn an_immutable_field_or_a_bad_schema_is_a_warning_for_any_kind() {
    let space = space("invalid");
    space
        .apply(&[idle(&space), job("seed", "localhost/app:1")])
        .exits(0);
    let mut relabelled = named(idle(&space), "other");
    relabelled["metadata"]["name"] = "payments".into();
    let misspelt = with(
        with(idle(&space), "resorces", json!({})),
        "env",
        json!([{"name": "DB_PASSWORD", "value": "planted-word"}]),
    );
    let role = json!({"rules": [{"apiGroups": [""], "resources": ["pods"]}]});
    for (manifest, reason) in [
        (
            relabelled,
            "spec.selector: Invalid value: (…): field is immutable",
        ),
        (job("seed", "localhost/app:2"), "field is immutable"),
        (misspelt, "unknown field"),
        (
            object("policy/v1beta1", "PodDisruptionBudget", "old", json!({})),
            "serves no PodDisruptionBudget in policy/v1beta1",
        ),
        (
            object(
                "rbac.authorization.k8s.io/v1",
                "ClusterRole",
                "no-verbs",
                role,
            ),
            "verbs",
        ),
        (
            object("v1", "ServiceAccount", "what?", json!({})),
            "metadata.name",
        ),
    ] {
        is_refused(&space, &[manifest], reason)
            .never_says("planted")
            .never_says("Not judged");
    }
}

#[test]
fn a_policy_that_refuses_the_asker_every_pod_says_nothing_of_a_new_workload() {
    let space = space("no-pods");
    space.apply(&[idle(&space)]).exits(0);
    let only_controllers = json!([{"expression": "request.userInfo.username.startsWith('system:')", "message": "use a controller"}]);
    police(&space, ["", "pods"], &only_controllers);
    space.until_fails(
        "kubectl run bare --image=localhost/app:1 --dry-run=server",
        "use a controller",
    );
    check(&space, &[named(idle(&space), "new")])
        .exits(0)
        .says("what runs now would be refused in the same way")
        .never_says(REFUSED);
}

/// Two versions of a release, of which the second drops or replaces much that the first has or the server gave it.
fn releases(space: &Space) -> [Vec<Json>; 2] {
    let storage =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}});
    let mut db = with(
        named(idle(space), "db"),
        "volumeMounts",
        json!([{"name": "data", "mountPath": "/data"}]),
    );
    db["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": storage}]);
    let db = of_kind(db, "StatefulSet");
    let service = |port: u16| {
        object(
            "v1",
            "Service",
            "payments",
            json!({"spec": {"type": "NodePort", "ports": [{"name": "http", "port": port}]}}),
        )
    };
    let budget = |field: &str| {
        object(
            "policy/v1",
            "PodDisruptionBudget",
            "payments",
            json!({"spec": {field: 1, "selector": {}}}),
        )
    };
    let unchanged = [
        object(
            "v1",
            "ResourceQuota",
            "none",
            json!({"spec": {"hard": {"pods": 0}}}),
        ),
        object(
            "v1",
            "PersistentVolumeClaim",
            "files",
            json!({"spec": storage}),
        ),
        job("seed", "localhost/app:1"),
    ];
    let old = [idle(space), db.clone(), service(80), budget("minAvailable")];

    let mut app = with(
        idle(space),
        "readinessProbe",
        json!({"exec": {"command": ["true"]}}),
    );
    app["spec"]["strategy"] = json!({"type": "Recreate"});
    app["spec"]["template"]["spec"]["serviceAccountName"] = "payments".into();
    let mut urgent = with(db, "image", "localhost/app:2".into());
    urgent["spec"]["template"]["spec"]["priorityClassName"] = "yet-to-come".into();
    let mut hook = job("migrate", "localhost/app:2");
    hook["metadata"]["annotations"] = json!({"helm.sh/hook": "pre-upgrade"});
    let mut generated = job("once", "localhost/app:2");
    generated["metadata"] = json!({"generateName": "once-"});
    let mut elsewhere = idle(space);
    elsewhere["metadata"]["namespace"] = "yet-to-come".into();
    let new = [
        app,
        urgent,
        service(81),
        budget("maxUnavailable"),
        hook,
        generated,
        elsewhere,
        object("v1", "ServiceAccount", "payments", json!({})),
        object(
            "scheduling.k8s.io/v1",
            "PriorityClass",
            "yet-to-come",
            json!({"value": 1}),
        ),
        object("v1", "Namespace", "yet-to-come", json!({})),
        object("yet-to-come.example/v1", "Gizmo", "one", json!({})),
    ];
    [
        [&unchanged[..], &old].concat(),
        [&unchanged[..], &new].concat(),
    ]
}

#[test]
fn a_good_release_is_refused_nothing_whatever_deployed_the_last() {
    for tool in ["kubectl", "helm"] {
        let space = space(&format!("dry-{tool}"));
        let [old, new] = releases(&space);
        let deployed = if tool == "helm" {
            space.helm("shop", &old)
        } else {
            space.apply(&old)
        };
        deployed.exits(0);
        space.apply(&[job("migrate", "localhost/app:1")]).exits(0);
        space.ok(r#"kubectl patch pvc/files -p '{"spec": {"volumeName": "bound"}}'"#);
        space.until("kubectl get sa/default; kubectl get quota/none -o jsonpath={.status.used.pods} | grep 0");
        check(&space, &old)
            .never_says(REFUSED)
            .never_says("no dry run");
        check(&space, &new)
            .never_says(REFUSED)
            .never_says("gave no verdict")
            .says("Verdict: ");
    }
}
