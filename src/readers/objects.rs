//! Readers of Kubernetes objects.

use std::sync::{Arc, LazyLock};

use serde_json::{Value as Json, json};

use super::{
    edited, parts, records,
    samples::{config_map, deployment},
};
use crate::{
    api::Fingerprint,
    change::{GivenSecrets, State},
    cluster::{Cluster, Installation},
    gate::Gate,
    history::in_words,
    objects::{ConfigMap, Object, flagger::Remark},
};

/// As [`edited`] reads them.
pub const EDITS: &[&str] = &[
    "aaПароль\0bb-1\0cc{}",
    "dd9999-12-30T21:59:59Z\0ee4294967295\0ffpassword=\"é\"",
];

fn read_config_map(data: &Json) -> Arc<ConfigMap> {
    Arc::new(serde_json::from_value(config_map(data)).unwrap())
}

/// `None` if it is no workload that can be read.
fn resolve(workload: Json, config_map: &Arc<ConfigMap>) -> Option<State> {
    let Object::Workload(workload) = Object::read(workload, "prod").ok()? else {
        return None;
    };
    Some(State::resolve(&workload.template, |_| {
        Some(config_map.clone())
    }))
}

/// The same text gives the same settings, and a change from `other` undoes the one to it.
fn compare(read: impl Fn() -> Option<State>, other: &State) {
    let (Some(state), Some(again)) = (read(), read()) else {
        return;
    };
    GivenSecrets::default().add_state(&state);
    assert_eq!(state.fingerprint(), again.fingerprint());
    assert!(state.changes_to(&again).is_empty());
    let changes = other.changes_to(&state);
    assert_eq!(state.changes_to(other).is_empty(), changes.is_empty());
    assert_eq!(in_words(&changes, 2).is_empty(), changes.is_empty());
    // What another release stored is looked for in the same text, by other ways.
    let first_release = Fingerprint::default();
    assert_eq!(
        state.digests_like(&first_release),
        again.digests_like(&first_release)
    );
    for change in changes.iter().take(20) {
        assert_eq!(state.recognise(change, None), again.recognise(change, None));
    }
}

pub const COMMANDS: &[&str] = &[
    "java\0-Xmx2g\0-Dk=v\0-XX:+UseG1GC\0-jar\0app.jar\0--\0x",
    "sh\0-c\0mysql -px --host 'a b' --user=me:y",
    "-a 1 --password=\"x\" -b",
];

pub fn arguments(text: &str) {
    let with = |text: &str| {
        let variables = json!([{"name": "MYSQL_OPTS", "value": text}]);
        let container =
            json!({"name": "app", "args": text.split('\0').collect::<Vec<_>>(), "env": variables});
        let spec = json!({"template": {"spec": {"containers": [container]}}});
        resolve(
            json!({"kind": "Deployment", "metadata": {"name": "app"}, "spec": spec}),
            &Arc::default(),
        )
    };
    compare(|| with(text), &with("--pool=5").unwrap());
}

pub const FILES: &[&str] = &[
    "a.yaml\0db: &db\n  password: \"x\"\n  hosts: [a, b]\nroutes:\n- {name: a, on: 'yes'}\n- *db\n",
    "a.json\0{\"db\": {\"a.b\": 20, \"token\": \"x\"}, \"args\": [\"-p\", 1]}",
    "a.toml\0[db]\nsize = 20\nwhen = 2026-03-06\n[[route]]\nname = \"a\"\n",
    "my.cnf\0[mysqld]\nskip-name-resolve\npassword = 'x'\nsize: 2\n",
    "a.properties\0login.password = \"x\"\nname: Zo\\u00eb \\\n  more\n",
    ".env\0export SIZE=\"$HOME\" # why\nTOKEN='x'\n",
    "nginx.conf\0server {\n  listen 80;\n  auth_basic \"x\";\n}\n",
    "a.xml\0<a>\n<password>x</password>\n</a>",
];

/// Under a name of the input's own, and as one of the formats, which its length picks.
pub fn files(text: &str) {
    let [name, contents] = parts(text);
    let formats = [
        "a.yaml",
        "a.json",
        "a.toml",
        "a.ini",
        "a.properties",
        "a.env",
        "a.conf",
        "a.txt",
    ];
    let keys = [name, formats[contents.len() % formats.len()]];
    let with = |text: &str| {
        State::of_config_map(&read_config_map(
            &keys.into_iter().map(|key| (key, text)).collect(),
        ))
    };
    compare(|| Some(with(contents)), &with("size = 5"));
}

pub fn templates(edits: &str) {
    let settings = read_config_map(&json!({"MODE": "fast"}));
    let plain = resolve(deployment("30s"), &settings).unwrap();
    compare(
        || resolve(edited(deployment("30s"), edits), &settings),
        &plain,
    );
}

pub fn rollouts(edits: &str) {
    let message = "aborted: Metric \"rate\" assessed Failed due to failed (1) > failureLimit (0)";
    let condition = json!({"type": "Progressing", "status": "False", "reason": "RolloutAborted", "message": message});
    let status = json!({"observedGeneration": "2", "abort": true, "conditions": [condition]});
    let mut rollout = deployment("30s");
    (rollout["apiVersion"], rollout["kind"]) = ("argoproj.io/v1alpha1".into(), "Rollout".into());
    rollout["status"] = edited(status, edits);
    // No status is a setting.
    let settings = read_config_map(&json!({"MODE": "fast"}));
    if let Some(state) = resolve(rollout.clone(), &settings) {
        rollout["status"].take();
        assert_eq!(
            state.digest(),
            resolve(rollout, &settings).unwrap().digest()
        );
    }
}

pub fn canaries(message: &str) {
    let read = |message: &str| Remark::read(message, jiff::Timestamp::UNIX_EPOCH);
    assert_eq!(
        read(message),
        read(&format!("(combined from similar events): {message}"))
    );
}

/// The gate, after the history of [`records::world`]. Its API server is a router with no routes.
static GATE: LazyLock<(tokio::runtime::Runtime, Gate)> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap();
    let client = runtime.block_on(async { kube::Client::new(axum::Router::new(), "default") });
    let (cluster, _) = Cluster::new(client, records::world(), Installation::default());
    (runtime, Gate::new(&cluster, Vec::new()))
});

pub fn reviews(edits: &str) {
    let (runtime, gate) = &*GATE;
    let settings =
        |pool: &str| config_map(&json!({"MODE": "fast", "app.yaml": format!("pool: {pool}")}));
    for (old, new) in [
        (deployment("30s"), deployment("8s")),
        (settings("5"), settings("1")),
    ] {
        let request = json!({
            "kind": {"kind": new["kind"]},
            "namespace": "prod",
            "userInfo": {"username": "ada"},
            "options": {"fieldManager": "helm"},
            "object": new,
        });
        let mut request = edited(request, edits);
        (request["uid"], request["dryRun"], request["oldObject"]) = ("1".into(), true.into(), old);
        if let Ok(answer) = runtime.block_on(gate.judge(
            json!({"request": request}).to_string().as_bytes(),
            usize::MAX,
        )) {
            assert_eq!(json!(answer)["uid"], "1");
        }
    }
}
