use serde_json::{Value as Json, json};

use super::*;
use crate::{
    objects::{Inventory, Meta, Object, Release, Tool},
    testing::{app, config_map, object},
};

fn changes(before: &[Json], after: &[Json]) -> Vec<String> {
    let mut inventory = Inventory::default();
    for manifest in before {
        inventory.insert(object(manifest));
    }
    let mut bundle = Bundle::new(&inventory);
    for manifest in after {
        bundle.apply(&object(manifest));
    }
    let workloads = bundle
        .transitions()
        .into_iter()
        .filter(|transition| transition.target.kind == crate::api::Kind::Deployment);
    workloads
        .flat_map(|transition| transition.changes.to_vec())
        .map(|change| change.to_string())
        .collect()
}

#[test]
fn settings_are_spelt_as_documented() {
    let with = |n: u32| {
        app()
            .tag(&n.to_string())
            .env("WORKERS", n)
            .env("JAVA_OPTS", format!("-Xmx{n}g -Dk=v"))
            .memory(&format!("{n}Gi"))
            .container(
                json!({"args": ["--qps", n.to_string()], "livenessProbe": {"timeoutSeconds": n}}),
            )
            .json()
    };
    assert_eq!(
        changes(&[with(1)], &[with(2)]),
        [
            "args.--qps 1 -> 2",
            "env.JAVA_OPTS:-Xmx 1g -> 2g",
            "env.WORKERS 1 -> 2",
            "image registry.example/payments:1 -> registry.example/payments:2",
            "livenessProbe.timeoutSeconds 1 -> 2",
            "resources.limits.memory 1Gi -> 2Gi",
        ]
    );
}

#[test]
fn defaults_stamps_order_and_replicas_are_no_change() {
    let tolerations = [
        json!({"operator": "Exists"}),
        json!({"key": "a", "effect": "NoSchedule"}),
    ];
    let written = app()
        .env("A", "8s")
        .env("B", 1)
        .memory("0.25Gi")
        .container(
            json!({"ports": [{"containerPort": 80}], "readinessProbe": {"httpGet": {"port": 80}}}),
        )
        .pod(json!({"tolerations": tolerations}));
    let mut stored = app()
        .env("B", 1)
        .env("A", "8000ms")
        .env("STAKATER_X_CONFIGMAP", "1")
        .memory("256Mi")
        .container(json!({
            "ports": [{"containerPort": 80, "protocol": "TCP"}],
            "readinessProbe": {"httpGet": {"port": 80, "path": "/", "scheme": "HTTP"}, "timeoutSeconds": 1, "successThreshold": 1},
            "imagePullPolicy": "IfNotPresent",
            "terminationMessagePolicy": "File",
        }))
        .pod(json!({"restartPolicy": "Always", "securityContext": {}, "terminationGracePeriodSeconds": 30, "tolerations": [tolerations[1], tolerations[0]]}))
        .json();
    stored["spec"]["replicas"] = 9.into();
    stored["spec"]["strategy"] =
        json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%"}});
    stored["spec"]["template"]["metadata"]["annotations"] =
        json!({"kubectl.kubernetes.io/restartedAt": "now", "checksum/config": "ab"});
    assert_eq!(changes(&[stored], &[written.json()]), [""; 0]);
}

#[test]
fn the_defaults_of_ephemeral_and_image_volumes_are_no_change() {
    let with = |claim: Json, image: Json| {
        let ephemeral = json!({"name": "a", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}});
        app()
            .pod(json!({"volumes": [ephemeral, {"name": "b", "image": image}]}))
            .json()
    };
    let stored = with(
        json!({"volumeMode": "Filesystem"}),
        json!({"reference": "m:1", "pullPolicy": "IfNotPresent"}),
    );
    assert_eq!(
        changes(&[stored], &[with(json!({}), json!({"reference": "m:1"}))]),
        [""; 0]
    );
}

#[test]
fn the_instance_label_names_a_release_only_where_argo_cd_wrote_the_object() {
    let release = |manager: &str| {
        let meta = json!({"labels": {"app.kubernetes.io/instance": "shop"}, "managedFields": [{"manager": manager}]});
        serde_json::from_value::<Meta>(meta).unwrap().release()
    };
    assert_eq!(
        release("argocd-controller"),
        Some(Release {
            tool: Tool::ArgoCd,
            name: "shop".into()
        })
    );
    assert_eq!(release("kubectl"), None);
}

#[test]
fn the_workloads_that_mount_a_file_share_one_list_of_its_changes() {
    let file = |size: u32| {
        object(&config_map(
            "settings",
            json!({"a.yaml": format!("size: {size}")}),
        ))
    };
    let mut inventory = Inventory::default();
    inventory.insert(file(4));
    for name in ["a", "b"] {
        inventory.insert(object(&app().named(name).mounts("settings").json()));
    }
    let mut bundle = Bundle::new(&inventory);
    bundle.apply(&file(8));
    let [own, a, b] = &bundle.transitions()[..] else {
        panic!("expected three transitions")
    };
    assert!(
        std::sync::Arc::ptr_eq(&own.changes, &a.changes)
            && std::sync::Arc::ptr_eq(&a.changes, &b.changes)
    );
}

#[test]
fn a_variable_is_one_setting_wherever_it_is_written() {
    let map = config_map("settings", json!({"WORKERS": "4"}));
    for moved in [
        app().env_from("settings"),
        app().key_ref("WORKERS", "settings"),
    ] {
        assert_eq!(
            changes(
                &[app().env("WORKERS", 4).json()],
                &[map.clone(), moved.json()]
            ),
            [""; 0]
        );
    }
}

#[test]
fn a_generated_config_map_is_compared_with_the_one_it_replaces() {
    let (old, new) = ("settings-7f9c6b5d2m", "settings-h8k2t4g6bc");
    let before = [
        config_map(old, json!({"a.yaml": "size: 4"})),
        app().mounts(old).json(),
    ];
    let generated = config_map(new, json!({"a.yaml": "size: 8"}));
    assert_eq!(
        changes(&before, &[generated.clone(), app().mounts(new).json()]),
        ["config.a.yaml:size 4 -> 8"]
    );
    assert_eq!(
        changes(&before, &[generated]),
        ["config.a.yaml:size 4 -> 8"]
    );
}

#[test]
fn only_the_keys_that_reach_the_pod_count() {
    let volume = json!({"volumes": [{"name": "v", "projected": {"sources": [{"configMap": {"name": "settings", "items": [{"key": "A", "path": "a"}]}}]}}]});
    let before = [
        config_map("settings", json!({"A": "1", "B": "1"})),
        app().pod(volume).json(),
    ];
    assert_eq!(
        changes(
            &before,
            &[config_map("settings", json!({"A": "2", "B": "2"}))]
        ),
        ["config.A 1 -> 2"]
    );
}

#[test]
fn a_change_says_what_really_changed() {
    let file = |text: &str| config_map("settings", json!({"a.yaml": text}));
    let broken = changes(
        &[file("a: 1\nb: 2\n"), app().mounts("settings").json()],
        &[file("a: 1\nb: 2\nc: [\n")],
    );
    assert!(
        matches!(&broken[..], [format, line] if format.ends_with("(not read as YAML)") && line.ends_with("gains c: [")),
        "{broken:?}"
    );

    let command = app().container(json!({"command": ["sh", "-c", "migrate && serve"]}));
    assert_eq!(
        changes(&[app().json()], &[command.json()]),
        ["command (unset) -> sh -c migrate && serve"]
    );
    let proxied = app().pod(json!({"initContainers": [{"name": "proxy", "image": "proxy:1"}]}));
    assert_eq!(
        changes(&[app().json()], &[proxied.json()]),
        ["new container proxy, with image proxy:1"]
    );
}

#[test]
fn a_changed_secret_is_a_change_that_shows_nothing() {
    let with = |password: &str| {
        let command = json!({"command": ["mysql", format!("-p{password}"), "--token", password]});
        app()
            .env("DB_PASSWORD", password)
            .env("JAVA_OPTS", format!("-Ddb.password={password}"))
            .container(command)
            .json()
    };
    let seen = changes(&[with("hunter2")], &[with("swordfish")]);
    assert_eq!(seen.len(), 4);
    assert!(
        seen.iter()
            .all(|change| change.ends_with(" redacted -> redacted")),
        "{seen:?}"
    );

    let fingerprint = |manifest: Json| match object(&manifest) {
        Object::Workload(workload) => State::resolve(&workload.template, |_| None).fingerprint(),
        _ => unreachable!(),
    };
    assert_eq!(fingerprint(with("hunter2")), fingerprint(with("swordfish")));
}

#[test]
fn a_malformed_object_is_named_and_its_values_are_not() {
    let manifest =
        json!({"kind": "ConfigMap", "metadata": {"name": "settings"}, "data": "hunter2"});
    let error = Object::read(manifest, "default").unwrap_err().to_string();
    assert_eq!(
        error,
        "ConfigMap settings is malformed: data: invalid type: string (…), expected a map"
    );
}

#[test]
fn consumers_that_refer_to_a_config_map_alike_keep_their_own_variables() {
    let settings = |workers: &str| config_map("settings", json!({"WORKERS": workers}));
    let reader = |name| app().named(name).env_from("settings");
    let mut elsewhere = settings("2");
    elsewhere["metadata"]["namespace"] = "staging".into();
    let before = [
        settings("4"),
        elsewhere.clone(),
        reader("a").json(),
        reader("b").env("WORKERS", 1).json(),
        reader("c").json(),
        reader("d").within("staging").json(),
    ];
    elsewhere["data"]["WORKERS"] = "3".into();
    let mut changes = changes(&before, &[settings("8"), elsewhere]);
    changes.sort();
    assert_eq!(
        changes,
        [
            "env.WORKERS 2 -> 3",
            "env.WORKERS 4 -> 8",
            "env.WORKERS 4 -> 8"
        ]
    );
}
