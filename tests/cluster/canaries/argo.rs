//! Stands in for Argo Rollouts' controller: it makes real ReplicaSets, and writes the documented status.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value as Json, json};

use super::{Controller, now, owned_by, write_status};
use crate::support::cluster::Space;

const HASH_LABEL: &str = "rollouts-pod-template-hash";

pub struct Argo<'a> {
    space: &'a Space,
    has_workload_ref: bool,
    /// The hash of each template that it has taken up, the current one last.
    revisions: Vec<String>,
    stable: String,
}

fn rollout(mut spec: Json) -> Json {
    spec["strategy"] = json!({"canary": {"steps": [{"setWeight": 50}, {"pause": {}}]}});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "payments"}, "spec": spec})
}

impl<'a> Argo<'a> {
    pub fn with_template(space: &'a Space) -> Self {
        Self {
            space,
            has_workload_ref: false,
            revisions: Vec::new(),
            stable: String::new(),
        }
    }

    pub fn with_workload_ref(space: &'a Space) -> Self {
        let referent = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "payments"});
        space
            .apply(&[rollout(json!({"workloadRef": referent}))])
            .is_silent();
        let mut argo = Self::with_template(space);
        argo.has_workload_ref = true;
        argo
    }

    fn get(&self, object: &str) -> Json {
        let get = format!("kubectl get {object} -o json");
        self.space.ok(&get).json()
    }

    fn current(&self) -> &str {
        self.revisions.last().unwrap()
    }

    fn stop(&self, selector: &str) {
        self.space
            .ok(&format!("kubectl scale rs --replicas=0 -l {selector}"));
    }

    fn report(&self, mut status: Json) {
        let rollout = self.get("rollout/payments");
        let generation = |object: &Json| object["metadata"]["generation"].to_string().into();
        status["observedGeneration"] = generation(&rollout);
        if self.has_workload_ref {
            status["workloadObservedGeneration"] = generation(&self.get("deploy/payments"));
        }
        (status["currentPodHash"], status["stableRS"]) =
            (json!(self.current()), json!(self.stable));
        write_status(self.space, &rollout, &status);
    }
}

impl Controller for Argo<'_> {
    fn edited(&self) -> &'static str {
        if self.has_workload_ref {
            "deploy/payments"
        } else {
            "rollout/payments"
        }
    }

    fn manifest(&self, mut deployment: Json) -> Json {
        if self.has_workload_ref {
            deployment["spec"]["replicas"] = 0.into();
            return deployment;
        }
        rollout(deployment["spec"].take())
    }

    fn take_up(&mut self) {
        let mut template = self.get(self.edited())["spec"]["template"].take();
        let mut hasher = DefaultHasher::new();
        template.to_string().hash(&mut hasher);
        let hash = format!("{:x}", hasher.finish());
        self.revisions.push(hash.clone());
        if self.stable.is_empty() {
            self.stable.clone_from(&hash);
        }

        template["metadata"]["labels"][HASH_LABEL] = json!(hash);
        let labels = &template["metadata"]["labels"];
        let metadata = json!({
            "name": format!("payments-{hash}"),
            "labels": labels,
            "annotations": {"rollout.argoproj.io/revision": self.revisions.len().to_string()},
            "ownerReferences": owned_by(&self.get("rollout/payments")),
        });
        let spec =
            json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": template});
        let replica_set = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec});
        self.space.apply(&[replica_set]).exits(0);

        if hash == self.stable {
            self.report(json!({"phase": "Healthy"}));
        } else {
            let pause = json!({"reason": "CanaryPauseStep", "startTime": now()});
            self.report(
                json!({"phase": "Paused", "pauseConditions": [pause], "controllerPause": true}),
            );
        }
    }

    fn promote(&mut self) {
        self.stable = self.current().into();
        self.stop(&format!("{HASH_LABEL},{HASH_LABEL}!={}", self.stable));
        self.report(json!({"phase": "Healthy"}));
    }

    fn abort(&mut self) {
        let message = format!(
            "Rollout aborted update to revision {}: Step-based analysis phase error/failed: \
             Metric \"error-rate\" assessed Failed due to failed (1) > failureLimit (0)",
            self.revisions.len()
        );
        let condition = json!({
            "type": "Progressing", "status": "False", "reason": "RolloutAborted", "message": message,
            "lastTransitionTime": now(), "lastUpdateTime": now(),
        });
        self.report(json!({"phase": "Degraded", "abort": true, "abortedAt": now(), "conditions": [condition]}));
        self.stop(&format!("{HASH_LABEL}={}", self.current()));
    }
}

/// The garbage collector takes a while to learn of a new kind.
impl Drop for Argo<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.space.run("kubectl delete rollouts --all --wait=false");
        }
        self.space
            .run(&format!("kubectl scale rs --replicas=0 -l {HASH_LABEL}"));
    }
}
