//! A policy in one namespace refuses the operator's writes.

use serde_json::{Value as Json, json};

use crate::{
    space,
    support::{
        cluster::{OPERATOR, Space, failure, settings, timeout},
        eventually,
        server::Mock,
    },
};

/// It refuses new ConfigMaps, and every update of a `Held` record.
fn freeze(space: &Space) {
    let rule = |group: &str, resource: &str, operation: &str| json!({"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": [operation]});
    let rules = [
        rule("", "configmaps", "CREATE"),
        rule("precedent.dev", "deploymentexperiences", "UPDATE"),
    ];
    let namespace = json!({"matchLabels": {"kubernetes.io/metadata.name": space.name}});
    let allowed = "has(object.spec) && object.spec.outcome.result != 'Held'";
    let policy = json!({
        "matchConstraints": {"namespaceSelector": namespace, "resourceRules": rules},
        "validations": [{"expression": allowed, "message": "frozen until Monday"}],
    });
    let binding = json!({"policyName": "freeze", "validationActions": ["Deny"]});
    let object = |kind: &str, spec: Json| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "freeze"}, "spec": spec});
    space
        .apply(&[
            object("ValidatingAdmissionPolicy", policy),
            object("ValidatingAdmissionPolicyBinding", binding),
        ])
        .exits(0);
    space.until_fails(
        "kubectl create configmap probe --dry-run=server",
        "frozen until Monday",
    );
}

/// Makes a denial, which is the quickest thing that has a notice.
fn be_held(space: &Space) {
    space
        .apply(&[failure("env.GATEWAY_TIMEOUT_MS", "30000", "20000")])
        .exits(0);
    space.write("bad.json", timeout(space.app(), 20_000).to_string());
    space.until_held("kubectl apply -f bad.json");
    space
        .run("kubectl apply -f bad.json")
        .is_held("payments-known");
}

#[test]
fn a_refused_write_stalls_only_itself_and_doctor_shows_it_until_it_goes_through() {
    let receiver = Mock::at("10.244.0.1", |_| (200, "{}".into()));
    Space::existing("default").ok(&format!(
        "kubectl apply -f $ROOT/manifests/namespace.yaml; {OPERATOR} create secret generic refusals --from-literal=url={}",
        receiver.url
    ));
    let frozen = space(
        "frozen",
        "--set rollback.enabled=true,notify.urlSecret=refusals,notify.format=json,notify.events={hold}",
    );
    let elsewhere = Space::new("unfrozen");
    let notices = |space: &Space| {
        let notices = receiver
            .calls()
            .into_iter()
            .map(|call| serde_json::from_str::<Json>(&call.body).unwrap());
        notices
            .filter(|notice| notice["namespace"] == space.name)
            .count()
    };
    let until_told = |space: &Space| {
        eventually(|| {
            if notices(space) > 0 {
                Ok(())
            } else {
                Err("no notice".into())
            }
        });
    };

    frozen.apply(&[settings(30_000)]).is_silent();
    freeze(&frozen);
    frozen.deploy(&[frozen.reader()]);
    be_held(&frozen);
    until_told(&frozen);
    be_held(&elsewhere);
    until_told(&elsewhere);
    for write in [
        "ConfigMap frozen/settings.precedent-.*keep this copy",
        "frozen/payments-.*mark its notice as sent",
    ] {
        frozen.until(&format!(
            "precedent doctor | grep 'writes .*{write}.*frozen until Monday'"
        ));
    }
    frozen
        .ok("precedent doctor")
        .says("could not be checked in namespace frozen");

    frozen.ok("kubectl delete validatingadmissionpolicy,validatingadmissionpolicybinding freeze");
    frozen.until_gone("precedent doctor", "frozen until Monday");
    frozen
        .ok("kubectl get configmaps -l precedent.dev/copy")
        .says("settings.precedent-");
    frozen
        .ok("kubectl get dexp -o jsonpath={..notified}")
        .says("hold");
    assert_eq!([&frozen, &elsewhere].map(notices), [1, 1]);
    let log = format!("{OPERATOR} logs -l app.kubernetes.io/name=precedent --tail=-1");
    assert_eq!(
        frozen
            .ok(&format!("{log} | grep -c 'frozen until Monday'"))
            .out,
        "2\n"
    );
}
