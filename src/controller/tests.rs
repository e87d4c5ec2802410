//! The controller against an API server in memory, one look at a time.

use clap::Parser;
use jiff::SignedDuration;
use serde_json::{Value as Json, json};

use super::{signals::Signals, *};
use crate::{
    api::{Kind, Verdict},
    change::Bundle,
    cluster::fake::{ApiServer, failure, until},
    gate::Gate,
    integrations::prometheus,
    judge::assess,
    outcome::signal::{Measurement, Series},
    testing::{App, app, config_map, object},
};

const RECORDS: &str = "deploymentexperiences";

struct Operator {
    server: ApiServer,
    cluster: Cluster,
    controller: Controller,
    pods: Arc<Pods>,
}

fn payments() -> Target {
    Target::new(Kind::Deployment, "prod", "payments")
}

/// A Prometheus that has no data.
async fn empty_prometheus() -> prometheus::Prometheus {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        prometheus: prometheus::Options,
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let flag = format!("--prometheus-url=http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new()).into_future());
    Flags::parse_from(["run", &flag, "--no-ready-made-signals"])
        .prometheus
        .connect()
        .unwrap()
        .unwrap()
}

impl Operator {
    /// With no soak, so that a change succeeds as soon as its pod is ready.
    async fn start(prometheus: Option<prometheus::Prometheus>) -> Self {
        let server = ApiServer::default();
        let (cluster, _) = server.leader().await;
        let config = Config {
            timing: Timing {
                soak: SignedDuration::ZERO,
                rollback_window: SignedDuration::from_hours(24),
            },
            retention: Retention {
                per_workload: 50,
                per_cluster: 1000,
            },
            annotates: true,
            reads_logs: false,
            rolls_back: true,
        };
        let signals = prometheus.map(|prometheus| Signals::new(prometheus, &cluster));
        let controller = Controller::new(cluster.clone(), config, signals, Timestamp::now());
        let pods = Arc::new(Pods::default());
        let listed = Latch::default();
        tokio::spawn({
            let (pods, cluster, listed) = (pods.clone(), cluster.clone(), listed.clone());
            async move { pods.watch(&cluster, &listed).await }
        });
        listed.opened().await;
        *controller.pods.write() = Some(pods.clone());
        Self {
            server,
            cluster,
            controller,
            pods,
        }
    }

    /// Stores `payments` at this revision, and waits until the watch has shown it.
    async fn apply(&self, workload: App, revision: u32) {
        let mut workload = workload.json();
        workload["metadata"]["annotations"]["deployment.kubernetes.io/revision"] =
            revision.to_string().into();
        workload["metadata"]["generation"] = revision.into();
        workload["status"] = json!({"observedGeneration": revision});
        let stored = self.server.put(workload);
        let version = || {
            self.cluster
                .cache
                .world()
                .inventory
                .workload(&payments())?
                .meta
                .resource_version
                .clone()
        };
        until("the workload is seen", || {
            version().as_deref() == stored["metadata"]["resourceVersion"].as_str()
        })
        .await;
    }

    async fn start_pod(&self, revision: u32) {
        let (name, now) = (format!("payments-{revision}"), Timestamp::now());
        let metadata = |kind: &str, owner: &str| {
            let annotations = json!({"deployment.kubernetes.io/revision": revision.to_string()});
            let owners = json!([{"kind": kind, "name": owner}]);
            json!({"namespace": "prod", "name": name, "ownerReferences": owners, "annotations": annotations})
        };
        self.server.put(json!({"kind": "ReplicaSet", "metadata": metadata("Deployment", "payments"), "spec": {}}));
        let container =
            json!({"name": "app", "ready": true, "state": {"running": {"startedAt": now}}});
        let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": now});
        let status =
            json!({"phase": "Running", "conditions": [ready], "containerStatuses": [container]});
        self.server.put(
            json!({"kind": "Pod", "metadata": metadata("ReplicaSet", &name), "status": status}),
        );
        let has_pod = |seen: &crate::recorder::Revision| {
            seen.version.number == revision && !seen.pods.is_empty()
        };
        until("the pod is seen", || {
            self.pods.revisions(&payments()).iter().any(has_pod)
        })
        .await;
    }

    /// Returns whether its writes arrived.
    async fn reconcile(&self) -> bool {
        self.controller
            .reconcile(&payments(), Some(&self.pods))
            .await
            .is_ok()
    }

    /// Records the workload's creation as a success.
    async fn deploy(&self, workload: App) {
        self.apply(workload, 1).await;
        self.start_pod(1).await;
        assert!(self.reconcile().await);
        assert_eq!(self.outcomes(), "Succeeded");
    }

    fn latest(&self) -> std::sync::Arc<crate::api::Record> {
        let world = self.cluster.cache.world();
        world.history.latest(&payments()).unwrap().clone()
    }

    /// Of the rollouts of `payments`, oldest first.
    fn outcomes(&self) -> String {
        let world = self.cluster.cache.world();
        let mut outcomes: Vec<_> = world
            .history
            .rollouts(&payments())
            .map(|record| record.spec.outcome.to_string())
            .collect();
        outcomes.reverse();
        outcomes.join(" ")
    }

    fn stalls(&self) -> Vec<String> {
        self.cluster
            .chores
            .stall_reports()
            .iter()
            .map(|report| format!("{}: {}", report.object, report.could_not))
            .collect()
    }

    async fn store_record(&self, record: Json) {
        let metadata = self.server.put(record)["metadata"].take();
        let [namespace, name, version] = ["namespace", "name", "resourceVersion"]
            .map(|field| Text::from(metadata[field].as_str().unwrap()));
        let seen = || {
            self.cluster
                .cache
                .world()
                .history
                .get(&namespace, &name)?
                .version
                .clone()
        };
        until("the record is seen", || seen().as_ref() == Some(&version)).await;
    }

    /// The gate's answer to a dry run of this update.
    async fn review(&self, before: App, after: App) -> Json {
        let request = json!({
            "uid": "1", "kind": {"kind": "Deployment"}, "namespace": "prod", "dryRun": true,
            "oldObject": before.json(), "object": after.json(),
        });
        let body = json!({"request": request}).to_string();
        json!(
            Gate::new(&self.cluster, Vec::new())
                .judge(body.as_bytes(), usize::MAX)
                .await
                .unwrap()
        )
    }
}

#[tokio::test]
async fn an_answer_from_prometheus_outlasts_a_write_that_fails() {
    let operator = Operator::start(Some(empty_prometheus().await)).await;
    operator.deploy(app()).await;
    operator.apply(app().tag("3"), 2).await;
    assert!(operator.reconcile().await);
    operator.start_pod(2).await;

    let record = operator.latest().name.clone();
    let errors = Series {
        name: "errors".into(),
        before: vec![0.01; 100],
        after: vec![0.2; 45],
        ..Series::default()
    };
    let answer = (
        record,
        Measurement {
            series: vec![errors],
            others_worse: 0,
        },
    );
    operator
        .controller
        .signals
        .as_ref()
        .unwrap()
        .answers
        .put(payments(), answer);
    operator.server.refuse(RECORDS, 503);
    assert!(!operator.reconcile().await);
    operator.server.allow_all();
    assert!(operator.reconcile().await);
    assert_eq!(operator.outcomes(), "Succeeded Failed/Degraded");
}

#[tokio::test]
async fn a_workload_that_is_deleted_and_made_again_still_has_its_config_map() {
    let operator = Operator::start(None).await;
    let reader = |mode| app().env_from("settings").env("MODE", mode);
    operator
        .server
        .put(config_map("settings", json!({"SIZE": "1"})));
    operator.deploy(reader("good")).await;
    operator
        .store_record(failure(
            "prod",
            "known",
            &json!({"changedAt": Timestamp::now()}),
        ))
        .await;

    operator.server.delete("deployments", "prod", "payments");
    operator.apply(reader("good"), 1).await;
    assert!(operator.reconcile().await);
    let answer = operator.review(reader("good"), reader("bad")).await;
    assert!(
        answer["status"]["message"]
            .as_str()
            .is_some_and(|said| said.contains("failed before")),
        "{answer}"
    );
}

#[tokio::test]
async fn a_record_from_the_future_stops_no_recording_and_no_hold() {
    let tomorrow = Timestamp::now()
        .checked_add(SignedDuration::from_hours(24))
        .unwrap();
    for date in [tomorrow, "9999-12-30T21:59:59Z".parse().unwrap()] {
        let operator = Operator::start(None).await;
        let with_mode = |mode| app().env("MODE", mode);
        operator.deploy(with_mode("good")).await;
        let mut first = operator.server.all(RECORDS).remove(0);
        first["spec"]["changedAt"] = json!(date);
        operator.store_record(first).await;

        operator.apply(with_mode("bad"), 2).await;
        operator.start_pod(2).await;
        assert!(operator.reconcile().await);
        assert_eq!(operator.outcomes(), "Succeeded Succeeded");
        let second = operator.latest();
        assert!(second.spec.changed_at <= Timestamp::now());

        let mut failed = json!(second.to_resource());
        failed["spec"]["outcome"] =
            json!({"result": "Failed", "symptom": "CrashLoop", "at": Timestamp::now()});
        operator.store_record(failed).await;
        operator.apply(with_mode("good"), 3).await;
        assert!(operator.reconcile().await);
        let world = operator.cluster.cache.world();
        let mut repeat = Bundle::new(&world.inventory);
        repeat.apply(&object(&with_mode("bad").json()));
        crate::testing::Answer(assess(&repeat, &world.history, Timestamp::now()).remove(0))
            .is(Verdict::Hold, "failed before");
    }
}

#[tokio::test]
async fn a_look_that_panics_is_tried_again_when_the_workload_its_config_map_or_its_records_change()
{
    let operator = Operator::start(None).await;
    let reader = || app().env_from("settings");
    let set_size = async |size: &str| {
        operator
            .server
            .put(config_map("settings", json!({"SIZE": size})));
        let seen = || {
            operator
                .cluster
                .cache
                .world()
                .inventory
                .config_map("prod", "settings")?
                .content("SIZE")
        };
        until("the ConfigMap is seen", || {
            seen().is_some_and(|content| content.text == size)
        })
        .await;
    };
    let panics_after_a_look = async || {
        operator.controller.look_at(&payments()).await;
        operator.cluster.metrics.panics.get()
    };
    operator.deploy(reader()).await;
    let cause = json!({"annotations": {"kubernetes.io/change-cause": "precedent-panic-in-look"}});
    operator.apply(reader().tag("3").metadata(cause), 2).await;
    assert_eq!(panics_after_a_look().await, 1);
    operator.start_pod(2).await;
    assert_eq!(panics_after_a_look().await, 1);
    set_size("2").await;
    assert_eq!(panics_after_a_look().await, 2);
    operator
        .store_record(failure("prod", "known", &json!({})))
        .await;
    assert_eq!(panics_after_a_look().await, 3);
    assert_eq!(
        operator.stalls(),
        ["Deployment prod/payments: record its changes"]
    );
    until("there is an Event", || {
        operator
            .server
            .all("events")
            .iter()
            .any(|event| event["reason"] == "SetAside")
    })
    .await;

    operator.apply(reader().tag("4"), 3).await;
    assert_eq!(panics_after_a_look().await, 3);
    assert_eq!(
        (operator.outcomes().as_str(), operator.stalls()),
        ("Succeeded Pending", vec![])
    );
}

#[tokio::test]
async fn an_object_that_a_watch_panics_on_is_left_out_until_it_changes_or_goes() {
    let operator = Operator::start(None).await;
    let has = |name: &str| {
        operator
            .cluster
            .cache
            .world()
            .history
            .get(&"prod".into(), &name.into())
            .is_some()
    };
    operator
        .store_record(failure("prod", "edited", &json!({})))
        .await;
    operator.server.put(failure(
        "prod",
        "edited",
        &json!({"lesson": "precedent-panic-in-parsing"}),
    ));
    operator
        .server
        .put(failure("prod", "precedent-panic-in-reading", &json!({})));
    operator
        .store_record(failure("prod", "next", &json!({})))
        .await;
    assert!(!has("edited") && !has("precedent-panic-in-reading"));
    let set_aside = ["edited", "precedent-panic-in-reading"]
        .map(|name| format!("DeploymentExperience prod/{name}: read it"));
    assert_eq!(operator.stalls(), set_aside);

    operator
        .server
        .delete(RECORDS, "prod", "precedent-panic-in-reading");
    operator
        .store_record(failure("prod", "edited", &json!({})))
        .await;
    assert_eq!(operator.stalls(), [""; 0]);
}

#[tokio::test]
async fn a_note_that_panics_is_not_tried_again() {
    let operator = Operator::start(None).await;
    let target = Target::new(Kind::Deployment, "prod", "precedent-panic-in-notes");
    let record =
        crate::recorder::held_record(&target, "token", crate::api::ExperienceSpec::default())
            .into();
    operator.cluster.notes.leave(
        &target,
        crate::recorder::Note::Denied {
            record,
            message: String::new(),
            uid: None,
        },
    );
    for _ in 0..2 {
        operator.controller.look_at(&target).await;
    }
    assert_eq!(
        operator.stalls(),
        ["Deployment prod/precedent-panic-in-notes: write down what the gate did"]
    );
    assert_eq!(operator.cluster.metrics.panics.get(), 1);
}

#[tokio::test]
async fn a_refused_copy_stops_neither_the_recording_nor_the_other_copies() {
    let operator = Operator::start(None).await;
    for name in ["files", "settings"] {
        operator.server.put(config_map(name, json!({"SIZE": "1"})));
    }
    operator.server.refuse("POST configmaps prod/files.", 422);
    operator
        .deploy(app().mounts("files").env_from("settings"))
        .await;
    assert_eq!(operator.server.all("configmaps").len(), 3);
    let report = operator.cluster.chores.stall_reports().remove(0);
    assert!(
        report.object.starts_with("ConfigMap prod/files.precedent-"),
        "{report:?}"
    );
    assert!(
        report.reason.contains("a house policy") && !report.reason.contains("planted"),
        "{report:?}"
    );

    operator.server.allow_all();
    while !operator.stalls().is_empty() {
        tokio::time::sleep(Duration::from_millis(50)).await;
        assert!(operator.reconcile().await);
    }
    assert_eq!(operator.server.all("configmaps").len(), 4);
}

#[tokio::test]
async fn a_copy_with_only_its_data_gains_the_labels_of_its_original() {
    let operator = Operator::start(None).await;
    let mut original = config_map("settings", json!({"SIZE": "1"}));
    original["metadata"]["labels"] = json!({"team": "billing"});
    operator.server.put(original);
    operator.deploy(app().env_from("settings")).await;
    let copy = || {
        operator
            .server
            .all("configmaps")
            .into_iter()
            .find(|object| object["metadata"]["name"] != "settings")
            .unwrap()
    };
    let mut bare = copy();
    bare["metadata"]["annotations"] = json!({});
    operator.server.put(bare);
    while !copy().to_string().contains("billing") {
        tokio::time::sleep(Duration::from_millis(20)).await;
        assert!(operator.reconcile().await);
    }
    assert_eq!(copy()["data"], json!({"SIZE": "1"}));
}

#[tokio::test]
async fn pruning_goes_on_past_a_refusal_and_past_a_panic() {
    let mut operator = Operator::start(None).await;
    operator.controller.config.retention.per_workload = 0;
    let replaced = |workload: &str| json!({"source": "Observed", "targetRef": {"name": workload}, "outcome": {"result": "Superseded", "symptom": null}});
    for namespace in ["frozen", "prod"] {
        let labels = json!({crate::api::names::COPY: "true"});
        let metadata =
            json!({"namespace": namespace, "name": "settings.precedent-1", "labels": labels});
        operator
            .server
            .put(json!({"kind": "ConfigMap", "metadata": metadata}));
        operator
            .store_record(failure(namespace, "old", &replaced("payments")))
            .await;
    }
    operator
        .store_record(failure(
            "odd",
            "old",
            &replaced("precedent-panic-in-retention"),
        ))
        .await;
    operator.server.refuse(" frozen/", 403);
    let has_copy = |namespace| {
        operator.cluster.copies.contains(&Target::new(
            Kind::ConfigMap,
            namespace,
            "settings.precedent-1",
        ))
    };
    until("the copies are seen", || has_copy("prod")).await;
    operator.controller.prune().await;
    let namespaces = |resource| {
        operator
            .server
            .all(resource)
            .iter()
            .map(|object| object["metadata"]["namespace"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(namespaces(RECORDS), ["frozen", "odd"]);
    assert_eq!(namespaces("configmaps"), ["frozen"]);
    let stalls = [
        "Deployment odd/precedent-panic-in-retention: choose what to prune",
        "ConfigMap frozen/settings.precedent-1: prune it",
        "DeploymentExperience frozen/old: prune it",
    ];
    assert_eq!(operator.stalls(), stalls);
}

#[tokio::test]
async fn one_refused_rescue_holds_up_no_other_and_is_made_later() {
    let operator = Operator::start(None).await;
    for name in ["payments", "search"] {
        operator
            .store_record(failure(
                "staging",
                name,
                &json!({"lesson": "Mind it.", "targetRef": {"name": name}}),
            ))
            .await;
    }
    operator.server.refuse("precedent/payments-", 500);
    operator
        .server
        .put(json!({"kind": "Namespace", "metadata": {"name": "staging", "deletionTimestamp": Timestamp::now()}}));
    until("it is tried again", || {
        operator.server.tries("precedent/payments-") > 1
    })
    .await;
    assert_eq!(operator.server.all(RECORDS).len(), 3);
    operator.server.allow_all();
    until("both are kept", || operator.server.all(RECORDS).len() == 4).await;
}

#[tokio::test]
async fn a_write_has_its_event_though_a_later_one_is_refused() {
    let operator = Operator::start(None).await;
    let writes = ["stored", "refused"].map(|name| {
        let spec = failure("prod", name, &json!({}))["spec"].take();
        let record = crate::api::Record {
            namespace: "prod".into(),
            name: name.into(),
            version: None,
            spec: serde_json::from_value(spec).unwrap(),
        };
        crate::history::Write {
            old: None,
            new: record.into(),
        }
    });
    operator.server.refuse("prod/refused", 500);
    let result = operator.controller.commit(&payments(), &writes, None).await;
    assert!(result.is_err());
    let events = operator.server.all("events");
    let messages: Vec<_> = events.iter().map(|event| &event["message"]).collect();
    assert_eq!(messages, ["Recorded as Failed/CrashLoop in stored."]);
}
