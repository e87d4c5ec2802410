//! A model of a cluster, in which the true cause of every failure is known. It stands in for the kubelet and the
//! workload controllers, so that faults of nodes and hours of time take milliseconds.

mod canaries;
mod leader;
mod logs;
mod objects;
mod pods;
mod workloads;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
pub use logs::{Logs, Writer};
pub use pods::{Fate, Faults, Program};
use serde_json::{Value as Json, json};
use workloads::{Job, Version};

use crate::{
    api::{Kind, Record, Target, Text},
    change::Bundle,
    history::World,
    judge::assess,
    objects::{ConfigMap, Node, Object, flagger::Canary},
    outcome::{Timing, signal::Measurement},
    recorder::{Alert, Edits, Input, Recorder},
    testing::{Answer, object, other},
};

pub const SOAK: i64 = 600;
const TIMING: Timing = Timing {
    soak: SignedDuration::from_secs(SOAK),
    rollback_window: SignedDuration::from_hours(24),
};

#[derive(Default)]
pub struct Cluster {
    pub now: Timestamp,
    pub world: World,
    pub faults: Faults,
    /// What goes wrong for one workload alone, in place of those.
    pub own_faults: BTreeMap<Target, Faults>,
    edits: BTreeMap<Target, Edits>,
    /// In a large cluster, the only workloads whose pods may move. Whoever gives one a fault adds it here.
    pub restless: Option<BTreeSet<Target>>,
    /// The leader is lost after this many more writes.
    pub writes_left: Option<usize>,
    /// Whether its successor has been following, or has only just started.
    pub has_follower: bool,
    /// The kind of `payments`.
    pub kind: Kind,
    /// Nobody deletes the broken pod that stops a StatefulSet's rollout.
    pub leaves_broken_pods: bool,
    /// What `metrics.k8s.io` shows of every container.
    pub working_set: Option<&'static str>,
    /// What Prometheus answers, if it does.
    pub prometheus: Option<Measurement>,
    measured: Option<(Text, Measurement)>,
    /// What each Secret has, by its name.
    pub passwords: BTreeMap<String, String>,
    /// Whether a container that crashes says why.
    pub has_logs: bool,
    /// What healthy pods log, if that can be read.
    pub logs: Option<Logs>,
    pub writes: usize,
    pub copies: BTreeMap<Text, Arc<ConfigMap>>,
    /// Where each automatic rollback ended.
    pub rolled_back_to: Vec<Program>,
    pub argo: canaries::Argo,
    canary: Option<Canary>,
    jobs: Vec<Job>,
    last_event: Timestamp,
    pub leader: Recorder,
    follower: Recorder,
    /// Each workload's revisions, the current one last.
    workloads: BTreeMap<Target, Vec<Version>>,
    /// The workloads whose manifest the watches have shown, each with the refusal that its status had.
    published: BTreeMap<Target, Option<&'static str>>,
    /// When the leader has asked to look at each workload again.
    due: BTreeMap<Target, Timestamp>,
    pods_made: usize,
}

impl Cluster {
    pub fn with_nodes(nodes: usize) -> Self {
        let now = "2026-01-05T00:00:00Z".parse().unwrap();
        let mut cluster = Self {
            now,
            kind: Kind::Deployment,
            last_event: now,
            leader: Recorder::new(TIMING, now),
            follower: Recorder::new(TIMING, now),
            ..Self::default()
        };
        for node in 0..nodes {
            cluster.set_node(node, true);
        }
        for name in ["prod", "staging"] {
            let labels = json!({"precedent.dev/environment": name});
            cluster
                .store(json!({"kind": "Namespace", "metadata": {"name": name, "labels": labels}}));
        }
        cluster
    }

    pub fn payments(&self) -> Target {
        Target::new(self.kind, "prod", "payments")
    }

    pub fn set_node(&mut self, node: usize, is_healthy: bool) {
        self.world.store(Object::Node(Arc::new(Node {
            name: format!("node-{node}").into(),
            is_healthy,
            ..Node::default()
        })));
    }

    /// Applies the object, and lets this many seconds pass.
    pub fn apply(&mut self, manifest: impl Into<Json>, seconds: i64) -> &mut Self {
        self.store(manifest.into());
        self.wait(seconds)
    }

    pub fn store(&mut self, manifest: Json) {
        let target = match object(&manifest) {
            Object::Workload(workload) => workload.target(),
            other => return self.world.store(other),
        };
        if target.name == "payments" {
            self.kind = target.kind;
        }
        self.add_version(&target, manifest);
        self.leader.notice_change(&target, self.now);
        if let Some(restless) = &mut self.restless {
            restless.insert(target);
        }
    }

    /// Applies the object, and lets it pass its soak if it can.
    pub fn soak(&mut self, manifest: impl Into<Json>) -> &mut Self {
        self.apply(manifest, SOAK + 60)
    }

    /// From now on, the first `count` pods of `payments` have this fate whatever their settings.
    pub fn afflict(&mut self, count: usize, fate: Fate) -> &mut Self {
        for pod in self.current_pods(&self.payments()).iter_mut().take(count) {
            pod.own_fate = fate;
        }
        self
    }

    pub fn evict_all(&mut self, target: &Target) -> &mut Self {
        for version in self.workloads.get_mut(target).unwrap() {
            version.pods.clear();
        }
        self
    }

    pub fn with(&mut self, faults: Faults) -> &mut Self {
        self.faults = faults;
        self
    }

    pub fn measuring(&mut self, answer: Option<Measurement>) -> &mut Self {
        self.leader.has_metrics = true;
        self.prometheus = answer;
        self
    }

    /// The operator starts afresh, with only the records and the objects to go by.
    pub fn restart_leader(&mut self) -> &mut Self {
        self.leader = Recorder::new(TIMING, self.now);
        self.due.clear();
        for target in self.workloads.keys().cloned().collect::<Vec<_>>() {
            self.control(&target);
        }
        self
    }

    pub fn rolling_back(&mut self) -> &mut Self {
        self.leader.may_roll_back = true;
        self
    }

    pub fn alert(&mut self, waited: Option<i64>) -> &mut Self {
        let alert = Alert {
            detail: "HighErrorRate".into(),
            starts_at: self.now,
            waited: waited.map(SignedDuration::from_secs),
        };
        let output = self.leader.step(
            &self.world,
            &self.payments(),
            Input::Alert(&alert),
            self.now,
        );
        for write in output.writes {
            self.world.history.insert(write.new);
        }
        self
    }

    /// Lets time pass, in jumps from one moment at which something may happen to the next.
    pub fn wait(&mut self, seconds: i64) -> &mut Self {
        self.last_event = self.now;
        let end = self.now + SignedDuration::from_secs(seconds);
        loop {
            for target in self.worth_a_look() {
                let has_moved = self.control(&target)
                    || self.working_set.is_some()
                    || self.has_unseen_edit(&target);
                if has_moved || self.due.get(&target).is_none_or(|due| *due <= self.now) {
                    self.look(&target);
                } else if let Some(restless) = &mut self.restless {
                    // Its pods have settled since the last look, which a watch would show.
                    restless.remove(&target);
                    self.look(&target);
                }
            }
            let is_due =
                |object: &&Target| self.due.get(object).is_some_and(|due| *due <= self.now);
            for object in self
                .edits
                .keys()
                .filter(is_due)
                .cloned()
                .collect::<Vec<_>>()
            {
                self.look(&object);
            }
            if self.now >= end {
                return self;
            }
            self.now = self.next_moment(end);
        }
    }

    /// Whether every crashing pod of the workload waits in its back-off for this much longer.
    pub fn is_backing_off(&self, target: &Target, seconds: i64) -> bool {
        let later = self.now + SignedDuration::from_secs(seconds);
        let mut pods = self.workloads[target]
            .iter()
            .flat_map(|version| &version.pods);
        !pods.any(|pod| pod.restarts_between(self.now, later))
    }

    fn worth_a_look(&self) -> BTreeSet<Target> {
        let Some(restless) = &self.restless else {
            return self.workloads.keys().cloned().collect();
        };
        let due = self
            .due
            .iter()
            .filter(|(target, at)| **at <= self.now && target.kind.is_workload());
        restless
            .iter()
            .chain(due.map(|(target, _)| target))
            .cloned()
            .collect()
    }

    /// Pods move soon after an event, and for longer where they are replaced one by one.
    fn next_moment(&self, end: Timestamp) -> Timestamp {
        let delays: &[i64] = match self.kind {
            _ if self.restless.is_some() => &[],
            Kind::Deployment => &[5, 20, 50, 105],
            _ => &[5, 10, 20, 35, 50, 105],
        };
        delays
            .iter()
            .map(|seconds| self.last_event + SignedDuration::from_secs(*seconds))
            .chain(self.due.values().copied())
            .filter(|at| *at > self.now)
            .fold(end, Timestamp::min)
    }

    /// All the records of `payments`, oldest first.
    pub fn records(&self) -> Vec<Arc<Record>> {
        self.world.history.timeline(&self.payments()).to_vec()
    }

    /// The same in words, for the message of a test that fails.
    pub fn timeline(&self) -> String {
        let line = |record: &Arc<Record>| {
            let outcome = &record.spec.outcome;
            format!("  {}: {outcome}, doubt {:?}", record.title(), outcome.doubt)
        };
        self.records()
            .iter()
            .map(line)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Asserts their outcomes, as in "Succeeded Failed/CrashLoop".
    #[track_caller]
    pub fn has(&mut self, expected: &str) -> &mut Self {
        let records = self.records();
        let outcomes: Vec<_> = records
            .iter()
            .map(|record| record.spec.outcome.to_string())
            .collect();
        assert_eq!(outcomes.join(" "), expected);
        self
    }

    pub fn ask(&self, manifest: impl Into<Json>) -> Answer {
        self.judge(&object(&manifest.into()))
    }

    pub fn ask_of_other(&self, manifest: &Json) -> Answer {
        self.judge(&Object::Listed(other(manifest)))
    }

    fn judge(&self, proposed: &Object) -> Answer {
        let mut bundle = Bundle::new(&self.world.inventory);
        bundle.apply(proposed);
        Answer(
            assess(&bundle, &self.world.history, self.now)
                .pop()
                .unwrap(),
        )
    }
}
