//! First failures that the live objects show, and good releases that only look like them.

use serde_json::{Value as Json, json};

use crate::{
    space,
    support::cluster::{Space, list, named, of_kind, with},
};

fn object(kind: &str, name: &str, mut fields: Json) -> Json {
    let version = if kind == "HorizontalPodAutoscaler" {
        "autoscaling/v2"
    } else {
        "v1"
    };
    (fields["apiVersion"], fields["kind"], fields["metadata"]) =
        (version.into(), kind.into(), json!({"name": name}));
    fields
}

#[test]
fn a_surge_past_a_quota_is_foreseen_and_kept_on_the_record_with_what_happened() {
    let space = space("surge");
    let quota = object(
        "ResourceQuota",
        "team",
        json!({"spec": {"hard": {"limits.memory": "300Mi"}}}),
    );
    space.deploy(&[quota, space.app()]);
    space
        .run("kubectl set resources deploy/payments --limits=memory=172Mi --dry-run=server")
        .is_silent();
    space.write(
        "new.json",
        with(
            space.app(),
            "resources",
            json!({"limits": {"memory": "200Mi"}}),
        )
        .to_string(),
    );
    let warning =
        "ResourceQuota team allows 300Mi of limits.memory, and this needs 328Mi during the rollout";
    space
        .ok("precedent check -f new.json")
        .says("Canary")
        .says(warning);

    let check = format!("precedent check -f {}/new.json", space.path().display());
    space
        .as_user_with("view")
        .ok(&check)
        .says(warning)
        .says("you may not read priorityclasses, runtimeclasses, nodes");

    space.run("kubectl apply -f new.json").warns(warning);
    let records = space.expect("Succeeded Failed/QuotaExceeded");
    assert_eq!(
        records[1]["spec"]["assessment"]["foreseen"],
        json!(["Quota"])
    );
    space
        .ok("precedent explain deploy/payments")
        .says("1 of 1 warning about a quota or a limit range came true here");
}

/// Every kind that Precedent reads, with `name` in each name, label, key and port.
fn release(space: &Space, name: &str) -> Vec<Json> {
    let source = json!({"configMapKeyRef": {"name": name, "key": name}});
    let variables = json!([{"name": "GATEWAY_TIMEOUT_MS", "valueFrom": source}, {"name": "SELF_URL", "value": format!("http://{name}")}]);
    let mut web = with(
        with(named(space.app(), name), "env", variables),
        "ports",
        json!([{"name": name, "containerPort": 8080}]),
    );
    web["spec"]["template"]["spec"]["serviceAccountName"] = name.into();
    let other = |kind: &str| {
        let mut workload = named(web.clone(), &format!("{name}-{}", kind.to_lowercase()));
        let claim = json!({"name": "data", "persistentVolumeClaim": {"claimName": name}});
        workload["spec"]["template"]["spec"]["volumes"]
            .as_array_mut()
            .unwrap()
            .extend((kind == "CronJob").then_some(claim));
        of_kind(workload, kind)
    };
    let metric = json!({"type": "Resource", "resource": {"name": "memory", "target": {"type": "Utilization", "averageUtilization": 80}}});
    let scaling = json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}, "maxReplicas": 2, "metrics": [metric]});
    vec![
        object(
            "ResourceQuota",
            name,
            json!({"spec": {"hard": {"limits.memory": "4Gi"}}}),
        ),
        object(
            "LimitRange",
            name,
            json!({"spec": {"limits": [{"type": "Container", "max": {"memory": "1Gi"}}]}}),
        ),
        object("ServiceAccount", name, json!({})),
        object("ConfigMap", name, json!({"data": {name: "30000"}})),
        object(
            "PersistentVolumeClaim",
            name,
            json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}}),
        ),
        object(
            "Service",
            name,
            json!({"spec": {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": name}]}}),
        ),
        other("StatefulSet"),
        other("DaemonSet"),
        other("CronJob"),
        object("HorizontalPodAutoscaler", name, json!({"spec": scaling})),
        web,
    ]
}

/// Installs it, renames all of it and uninstalls it. `$NOW` and `$OLD` are folders of its objects.
fn good_release(tool: &str, apply: &str, uninstall: &str) {
    let space = space(&format!("release-{tool}"));
    for name in ["shop", "store"] {
        let objects = release(&space, name);
        space.write(&format!("{name}/objects.json"), list(&objects));
        space.write(
            &format!("{name}/kustomization.yaml"),
            "resources: [objects.json]",
        );
        space.write(
            &format!("{name}.json"),
            json!({"objects": objects}).to_string(),
        );
    }
    let check = "precedent check --fail-on canary";
    let mut counts = Vec::new();
    for (checked, step) in [
        ("-f shop/objects.json", format!("NOW=shop OLD=; {apply}")),
        (
            "-f store/objects.json --old shop/objects.json --prune",
            format!("NOW=store OLD=shop; {apply}"),
        ),
        (
            "-f empty.yaml --old store/objects.json --prune",
            uninstall.into(),
        ),
    ] {
        space.ok(&format!("sleep 2; touch empty.yaml; {check} {checked}"));
        let ran = space.ok(&step);
        let warnings: Vec<_> = ran
            .err
            .lines()
            .filter(|line| line.contains("precedent: "))
            .collect();
        assert!(
            warnings
                .iter()
                .all(|line| line.contains("unless this release")
                    || line.contains(" needs configmap/")),
            "{ran}"
        );
        counts.push(warnings.len());
    }
    assert_eq!(counts[0], 0);
    println!("Warnings under {tool}, on the install, the renaming and the uninstall: {counts:?}");
}

#[test]
fn a_good_release_passes_check_under_helm() {
    good_release(
        "helm",
        "helm upgrade --install all $ROOT/tests/fixtures/chart -f $NOW.json",
        "helm uninstall all",
    );
}

#[test]
fn a_good_release_passes_check_under_kustomize() {
    good_release(
        "kustomize",
        "kubectl apply -k $NOW; [ -z $OLD ] || kubectl delete --wait=false -k $OLD",
        "kubectl delete --wait=false -k store",
    );
}

#[test]
fn a_good_release_passes_check_under_kubectl() {
    let apply = "kubectl apply -f $NOW/objects.json; [ -z $OLD ] || kubectl delete --wait=false -f $OLD/objects.json";
    good_release(
        "kubectl",
        apply,
        "kubectl delete --wait=false -f store/objects.json",
    );
}
