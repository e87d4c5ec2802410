//! Stands in for Flagger: it scales the target, copies it to a primary, and writes the documented status and Events.

use serde_json::{Value as Json, json};

use super::{Controller, now, owned_by, write_status};
use crate::support::cluster::{Space, named};

pub struct Flagger<'a> {
    space: &'a Space,
    canary: Json,
    /// The template that the primary was last given.
    promoted: Json,
}

impl<'a> Flagger<'a> {
    pub fn new(space: &'a Space) -> Self {
        let spec = json!({
            "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "payments"},
            "service": {"port": 8080},
            "analysis": {"interval": "1m", "threshold": 2, "iterations": 5},
        });
        let canary = json!({"apiVersion": "flagger.app/v1beta1", "kind": "Canary", "metadata": {"name": "payments"}, "spec": spec});
        space.apply(&[canary]).is_silent();
        Self {
            space,
            canary: space.ok("kubectl get canary payments -o json").json(),
            promoted: Json::Null,
        }
    }

    fn target_spec(&self) -> Json {
        let mut target = self.space.ok("kubectl get deploy/payments -o json").json();
        target["spec"].take()
    }

    fn enter(&self, phase: &str, is_promoted: &str, replicas: u32) {
        self.space.ok(&format!(
            "kubectl scale deploy/payments --replicas={replicas}"
        ));
        let condition = json!({"type": "Promoted", "status": is_promoted, "reason": phase, "lastTransitionTime": now()});
        let status = json!({"phase": phase, "failedChecks": 0, "lastTransitionTime": now(), "conditions": [condition]});
        write_status(self.space, &self.canary, &status);
    }

    fn copy_to_primary(&mut self) {
        let mut spec = self.target_spec();
        self.promoted = spec["template"].clone();
        spec["replicas"] = 1.into();
        let metadata = json!({"ownerReferences": owned_by(&self.canary)});
        let copy = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec});
        self.space
            .apply(&[named(copy, "payments-primary")])
            .exits(0);
    }

    fn warn(&self, message: &str) {
        let canary = json!({"apiVersion": "flagger.app/v1beta1", "kind": "Canary", "namespace": self.space.name, "name": "payments"});
        let event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"generateName": "payments."}, "involvedObject": canary,
            "type": "Warning", "reason": "Synced", "message": message, "lastTimestamp": now(),
        });
        self.space.write("event.json", event.to_string());
        self.space.ok("kubectl create -f event.json");
    }
}

impl Controller for Flagger<'_> {
    fn edited(&self) -> &'static str {
        "deploy/payments"
    }

    fn manifest(&self, deployment: Json) -> Json {
        deployment
    }

    fn take_up(&mut self) {
        if self.promoted.is_null() {
            self.copy_to_primary();
            self.enter("Initialized", "True", 0);
        } else if self.target_spec()["template"] != self.promoted {
            self.enter("Progressing", "Unknown", 1);
        }
    }

    fn promote(&mut self) {
        self.copy_to_primary();
        self.enter("Succeeded", "True", 0);
    }

    fn abort(&mut self) {
        let name = format!("payments.{}", self.space.name);
        self.warn(&format!("Halt {name} advancement error-rate 9.00 > 1"));
        self.warn(&format!("Canary failed! Scaling down {name}"));
        self.enter("Failed", "False", 0);
    }
}
