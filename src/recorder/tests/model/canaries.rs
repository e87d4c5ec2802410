//! The model's Argo Rollouts and Flagger. A test says when they promote or abort, and they write the documented status.

use serde_json::{Value as Json, json};

use super::Cluster;
use crate::{
    api::{Digest, Kind, Target},
    objects::flagger::{Canary, Remark},
};

/// The state of the model's one Rollout.
#[derive(Default)]
pub struct Argo {
    current_hash: String,
    stable_hash: String,
    /// The fields that an abort adds to its status.
    abort: Option<Json>,
    /// The Deployment whose template it has by `workloadRef`. Its own manifest in the model has a copy.
    pub lender: Option<Target>,
}

impl Argo {
    /// Takes a template up, and returns its hash. The first one is promoted at once.
    pub(super) fn take_up(&mut self, template: &Json) -> &str {
        let hash = Digest::of([template.to_string()]).to_string();
        if hash != self.current_hash {
            self.abort = None;
        }
        if self.stable_hash.is_empty() {
            self.stable_hash.clone_from(&hash);
        }
        self.current_hash = hash;
        &self.current_hash
    }
}

impl Cluster {
    pub fn promote_rollout(&mut self) {
        self.argo.abort = None;
        self.argo.stable_hash.clone_from(&self.argo.current_hash);
        self.published.clear();
    }

    pub fn abort_rollout(&mut self, mut status: Json) {
        (status["abort"], status["abortedAt"]) = (true.into(), json!(self.now));
        self.argo.abort = Some(status);
        self.published.clear();
    }

    /// As in a blue-green update, all of the new pods run beside the stable ones until the verdict.
    pub(super) fn run_rollout(&mut self, target: &Target) {
        if self.argo.current_hash == self.argo.stable_hash {
            self.replace_all_at_once(target);
        } else if self.argo.abort.is_some() {
            self.scale_current(target, 0);
        } else {
            self.scale_current(target, self.current(target).replicas());
        }
    }

    pub(super) fn add_argos_status(&self, target: &Target, manifest: &mut Json) {
        let lender = self.argo.lender.as_ref();
        let generation = lender.map(|lender| self.current(lender).number);
        if lender == Some(target) {
            manifest["metadata"]["generation"] = json!(generation);
            manifest["status"]["observedGeneration"] = json!(generation);
        }
        if target.kind != Kind::Rollout {
            return;
        }
        let mut status = self.argo.abort.clone().unwrap_or_default();
        status["currentPodHash"] = json!(self.argo.current_hash);
        status["stableRS"] = json!(self.argo.stable_hash);
        if let Some((lender, generation)) = lender.zip(generation) {
            status["workloadObservedGeneration"] = generation.to_string().into();
            manifest["spec"]["template"].take();
            manifest["spec"]["workloadRef"] = json!({"kind": "Deployment", "name": lender.name});
        }
        manifest["status"] = status;
    }

    /// Moves the Canary of `payments` to a phase. Flagger allows it two failed checks.
    pub fn set_canary(&mut self, phase: &str, failed_checks: u32) {
        let manifest = json!({
            "spec": {"targetRef": {"kind": "Deployment", "name": "payments"}, "analysis": {"threshold": 2}},
            "status": {"phase": phase, "failedChecks": failed_checks, "lastTransitionTime": self.now},
        });
        let (manifest, earlier) = (
            serde_json::from_value(manifest).unwrap(),
            self.canary.take(),
        );
        let mut canary = Canary::read(&"prod".into(), manifest, earlier.as_ref()).unwrap();
        canary.last_remark = earlier.and_then(|earlier| earlier.last_remark);
        self.due.remove(&canary.target);
        self.canary = Some(canary);
    }

    pub fn add_canary_event(&mut self, message: &str) {
        self.canary.as_mut().unwrap().last_remark = Remark::read(message, self.now);
    }
}
