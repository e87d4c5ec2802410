//! Foresight that needs the cluster to itself: more nodes, another API, or fewer rights.

use serde_json::{Value as Json, json};

use crate::{
    space,
    support::cluster::{OPERATOR, Space},
};

#[test]
fn a_limit_under_what_healthy_pods_used_warns_and_a_kind_that_cannot_be_listed_is_passed_over() {
    let space = space("usage", "");
    space
        .ok("precedent doctor")
        .says("metrics.k8s.io is not served");
    let _api = space.start("python3 $ROOT/tests/fixtures/metrics_api.py");
    space.ok("kubectl -n kube-system apply -f $ROOT/tests/fixtures/metrics-api.yaml");
    space.deploy(&[space.app()]);
    let lower = "kubectl set resources deploy/payments --limits=memory=12Mi --dry-run=server 2>&1";
    space.until(&format!(
        "{lower} | grep 'the limit of 12Mi is under the [0-9]*Mi that payments used while healthy'"
    ));
    space
        .ok("precedent history; precedent doctor")
        .says("app used ")
        .says("memory figures come from");
    space.ok("kubectl delete --ignore-not-found -f $ROOT/tests/fixtures/metrics-api.yaml");

    let account = "kubectl set serviceaccount deploy/payments absent --dry-run=server";
    space
        .run(account)
        .warns("ServiceAccount absent does not exist");
    space.ok(&format!(
        "kubectl get clusterrole precedent -o json | jq '.rules[].resources -= [\"serviceaccounts\"]' | kubectl apply --server-side --field-manager helm --force-conflicts -f -
        {OPERATOR} rollout restart deploy/precedent; {OPERATOR} rollout status deploy/precedent"
    ));
    space
        .until("precedent doctor")
        .says("may not list serviceaccounts, so those checks are off");
    space.until(&format!("[ -z \"$({account} 2>&1 >/dev/null)\" ]"));
}

struct Dice(u64);

impl Dice {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        choices[usize::try_from(self.0 >> 33).unwrap() % choices.len()].clone()
    }

    fn amounts(&mut self) -> Json {
        let amounts = json!({"cpu": self.pick(&["100m", "250m", "0.5", "1"]), "memory": self.pick(&["64Mi", "200M", "512Mi", "1Gi"])});
        self.pick(&[
            amounts.clone(),
            amounts.clone(),
            json!({"memory": amounts["memory"]}),
            json!({}),
        ])
    }

    fn container(&mut self, name: &str) -> Json {
        let side = self.pick(&["requests", "limits"]);
        json!({"name": name, "image": "localhost/app:1", "resources": {side: self.amounts()}})
    }

    /// No kubelet runs these nodes. The scheduler and the API server are real.
    fn node(&mut self, number: usize) -> Json {
        let labels = json!({"synthetic": "yes", "host": number.to_string(), "zone": self.pick(&["a", "b"]), "cores": self.pick(&["2", "8"])});
        let taint = json!({"key": "pool", "value": self.pick(&["db", "web"]), "effect": self.pick(&["NoSchedule", "NoExecute", "PreferNoSchedule"])});
        let room = json!({"cpu": self.pick(&["1", "2"]), "memory": self.pick(&["1Gi", "1500Mi"]), "pods": "200"});
        let (metadata, status) = (
            json!({"name": format!("synthetic-{number}"), "labels": labels}),
            json!({"allocatable": room, "capacity": room}),
        );
        json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": {"taints": self.pick(&[vec![], vec![taint]])}, "status": status})
    }

    fn deployment(&mut self, name: &str, is_placed: bool) -> Json {
        let labels = json!({"app": name});
        let mut init = [self.container("first"), self.container("second")];
        init[self.pick(&[0, 1])]["restartPolicy"] = self.pick(&[json!("Always"), Json::Null]);
        let passing = ["not-ready", "unreachable"].map(
            |taint| json!({"key": format!("node.kubernetes.io/{taint}"), "operator": "Exists"}),
        );
        let toleration = self.pick(&[
            json!({"key": "pool", "value": "db"}),
            json!({"key": "pool", "operator": "Exists", "effect": "NoSchedule"}),
            json!({"operator": "Exists"}),
        ]);
        let mut pod = json!({
            "containers": [self.container("app")],
            "initContainers": init[..self.pick(&[0, 1, 2])],
            "runtimeClassName": self.pick(&[None, Some("heavy")]),
            "nodeSelector": {"synthetic": "yes"},
            "tolerations": [passing[0], passing[1], toleration],
            "terminationGracePeriodSeconds": 0,
        });
        if is_placed {
            let need = self.pick(&[
                ("zone", "In", "a"),
                ("zone", "NotIn", "a"),
                ("cores", "Gt", "4"),
                ("cores", "Lt", "2"),
                ("host", "In", "1"),
            ]);
            let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": need.0, "operator": need.1, "values": [need.2]}]}]});
            let apart = json!([{"labelSelector": {"matchLabels": labels}, "topologyKey": self.pick(&["host", "zone"])}]);
            let required = "requiredDuringSchedulingIgnoredDuringExecution";
            pod["affinity"] = self.pick(&[
                json!({"nodeAffinity": {required: terms}}),
                json!({"podAntiAffinity": {required: apart}}),
                json!({}),
            ]);
            pod["containers"][0]["ports"] =
                json!([{"containerPort": 80, "hostPort": self.pick(&[0, 0, 80])}]);
        }
        let spec = json!({"replicas": self.pick(&[1, 2, 3]), "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
    }

    fn limits(&mut self) -> Json {
        let hard = json!({self.pick(&["requests.cpu", "cpu", "limits.cpu"]): self.pick(&["1", "3"]), self.pick(&["memory", "limits.memory"]): self.pick(&["1Gi", "3Gi"])});
        let scopes = self.pick(&[
            vec![],
            vec!["NotTerminating"],
            vec!["Terminating"],
            vec!["NotBestEffort"],
        ]);
        let range = self.pick(&[
            json!({"type": "Container", "default": {"cpu": "500m", "memory": "256Mi"}}),
            json!({"type": "Container", "max": {"cpu": "1", "memory": "512Mi"}, "min": {"cpu": "200m"}}),
            json!({"type": "Container", "default": {"cpu": "1", "memory": "1Gi"}, "maxLimitRequestRatio": {"memory": "4"}}),
            json!({"type": "PersistentVolumeClaim", "max": {"storage": "1Gi"}}),
        ]);
        json!([
            {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team"}, "spec": {"hard": hard, "scopes": scopes}},
            {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "sizes"}, "spec": {"limits": [range]}},
        ])
    }
}

/// Each case has the nodes to itself, so that a pod is refused only for its own sake.
#[test]
#[ignore = "slow"]
fn whenever_it_warns_of_a_random_pod_the_scheduler_or_the_api_server_refuses() {
    let (first, mut dice) = (space("random", ""), Dice(7));
    let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "heavy"}, "handler": "runc", "overhead": {"podFixed": {"cpu": "250m", "memory": "128Mi"}}});
    first
        .apply(
            &(0..4)
                .map(|number| dice.node(number))
                .chain([class])
                .collect::<Vec<_>>(),
        )
        .exits(0);
    let mut counts = std::collections::BTreeMap::new();
    for case in 0..120 {
        let (space, is_placed) = (Space::new(&format!("random-{case}")), case % 2 == 0);
        if !is_placed {
            space.apply(dice.limits().as_array().unwrap()).exits(0);
            space.until("kubectl get quota team -o jsonpath={.status.used} | grep .");
        }
        let workload = dice.deployment("shop", is_placed);
        let (said, wanted) = (
            space.apply(std::slice::from_ref(&workload)).exits(0).err,
            &workload["spec"]["replicas"],
        );
        let fate = space.until(&format!(
            "kubectl get deploy,pods -o json | jq -er '[.items[].status.conditions[]?] | if any(.type == \"ReplicaFailure\") then \"refused\"
            elif any(.reason == \"Unschedulable\") then \"unschedulable\"
            elif map(select(.type == \"PodScheduled\")) | length == {wanted} then \"placed\" else null end'"
        ));
        let (is_refusal, is_pending) = (
            said.contains("will be refused"),
            said.contains("stay Pending"),
        );
        assert!(
            (!is_refusal || fate.out == "refused\n") && (!is_pending || fate.out != "placed\n"),
            "{said}{}{workload:#}",
            fate.out
        );
        *counts
            .entry((fate.out, is_refusal || is_pending))
            .or_insert(0) += 1;
        space.ok("kubectl delete deploy shop; kubectl delete replicasets --all; kubectl delete pods --all --force --grace-period=0");
    }
    first.ok("kubectl delete nodes -l synthetic; kubectl delete runtimeclass heavy");
    println!("By fate, and whether it was warned of: {counts:?}");
    assert!(
        ["refused\n", "unschedulable\n"]
            .iter()
            .all(|fate| counts[&((*fate).to_owned(), true)] >= 10),
        "{counts:?}"
    );
}
