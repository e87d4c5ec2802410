//! A model of a cluster, in which the true cause of every failure is known. It stands in for the kubelet and the
//! workload controllers, so that faults of nodes and hours of time take milliseconds.

use std::{collections::BTreeMap, ops::DerefMut, sync::Arc};

use futures::FutureExt;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};

use crate::{
    api::{Kind, Record, Target, Text, names},
    change::{Bundle, Snapshot, State},
    history::{Mode, World, Write},
    judge::assess,
    objects::{
        ConfigMap, Edits, Node, Object, Quantity, WorkloadKind,
        workload::{
            JobEnd, Replacement, TemplateHash, {self},
        },
    },
    outcome::{Timing, signal::Measurement},
    recorder::{
        Alert, Driver, Input, Live, LogSource, Output, Question, Recorder, Refusal, Revision,
        Sample, Undo, reconcile,
    },
    rollback::{Requester, RollbackPlan, Sources},
    testing::{Answer, object},
};

pub const SOAK: i64 = 600;
const TIMING: Timing = Timing {
    soak: SignedDuration::from_secs(SOAK),
    rollback_window: SignedDuration::from_hours(24),
};
/// When a container that keeps crashing exits, in seconds. After these it does so every five minutes.
const EXITS: [i64; 5] = [3, 18, 45, 100, 200];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Runs,
    Crashes,
    RunsOutOfMemory,
    NeverReady,
    Unpulled,
    /// With the kubelet's message.
    NotCreated(&'static str),
    Gated,
}

/// What the settings alone do to a pod.
pub fn fate_of(state: &State) -> Fate {
    let value = |setting: &str| {
        state
            .values(&setting.into(), None)
            .next()
            .map(ToString::to_string)
            .unwrap_or_default()
    };
    match () {
        () if value("image").contains("typo") => Fate::Unpulled,
        () if value("resources.limits.memory") == "16Mi" => Fate::RunsOutOfMemory,
        () if value("image").contains("bad") || value("env.MODE") == "crash" => Fate::Crashes,
        () if value("env.TIMEOUT")
            .parse()
            .is_ok_and(|seconds: u32| seconds < 12) =>
        {
            Fate::Crashes
        }
        () if value("env.MODE") == "hang" => Fate::NeverReady,
        () => Fate::Runs,
    }
}

/// What goes wrong apart from any change.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// Every pod crashes.
    pub outage: bool,
    /// What becomes of the pods that start from now on, as after a Secret is rotated badly.
    pub of_new_pods: Option<Fate>,
    /// The API server's answer to every new pod.
    pub refusal: Option<&'static str>,
    /// Its pods crash.
    pub sick_node: Option<usize>,
}

#[derive(Clone, Debug)]
struct Pod {
    id: usize,
    node: usize,
    created: Timestamp,
    /// By the settings that it started with.
    own_fate: Fate,
    is_new_since_fault: bool,
    fate: Fate,
    since: Timestamp,
    earlier_exits: usize,
}

impl Pod {
    fn exits(&self, now: Timestamp) -> Vec<i64> {
        let age = now.duration_since(self.since).as_secs();
        let all = EXITS.into_iter().chain((1..50).map(|n| 200 + n * 300));
        all.take_while(|at| {
            *at <= age && matches!(self.fate, Fate::Crashes | Fate::RunsOutOfMemory)
        })
        .collect()
    }

    fn is_ready(&self, now: Timestamp) -> bool {
        self.fate == Fate::Runs && now.duration_since(self.since).as_secs() >= 2
    }

    fn suffer(&mut self, fate: Fate, now: Timestamp) {
        if fate != self.fate {
            (self.earlier_exits, self.fate, self.since) =
                (self.earlier_exits + self.exits(now).len(), fate, now);
        }
    }

    fn seen(&self, now: Timestamp) -> Arc<crate::outcome::Pod> {
        let at = |seconds| self.since + SignedDuration::from_secs(seconds);
        let (exits, is_ready) = (self.exits(now), self.is_ready(now));
        let reason = if self.fate == Fate::RunsOutOfMemory {
            "OOMKilled"
        } else {
            "Error"
        };
        let last = exits
            .last()
            .copied()
            .or((self.earlier_exits > 0).then_some(0));
        let exit = last.map(|last| json!({"reason": reason, "exitCode": 1, "startedAt": at(last - 1), "finishedAt": at(last)}));
        let state = match self.fate {
            Fate::Unpulled => json!({"waiting": {"reason": "ImagePullBackOff"}}),
            Fate::NotCreated(message) => {
                json!({"waiting": {"reason": "CreateContainerError", "message": message}})
            }
            _ if !exits.is_empty() => json!({"waiting": {"reason": "CrashLoopBackOff"}}),
            _ => json!({"running": {"startedAt": self.since}}),
        };
        let restarts = self.earlier_exits + exits.len().saturating_sub(1);
        let container = json!({"name": "app", "ready": is_ready, "restartCount": restarts, "state": state, "lastState": {"terminated": exit}});
        let (status, since) = if is_ready {
            ("True", at(2))
        } else {
            ("False", self.since)
        };
        let mut pod =
            json!({"metadata": {"name": self.id.to_string(), "creationTimestamp": self.created}});
        if self.fate == Fate::Gated {
            pod["status"] = json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "SchedulingGated"}]});
        } else {
            let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": since});
            pod["spec"] = json!({"nodeName": format!("node-{}", self.node)});
            pod["status"] = json!({"phase": "Running", "conditions": [ready], "containerStatuses": [container]});
        }
        Arc::new(serde_json::from_value(pod).unwrap())
    }
}

#[derive(Clone, Debug)]
struct Version {
    number: u32,
    manifest: Json,
    pods: Vec<Pod>,
}

impl Version {
    fn replicas(&self) -> usize {
        self.manifest["spec"]["replicas"]
            .as_u64()
            .map_or(1, |count| count.try_into().unwrap())
    }

    fn template(&self) -> &Json {
        template_of(&self.manifest)
    }

    fn seen(&self) -> workload::Version {
        let template = Some(TemplateHash::of(Some(
            &serde_json::value::to_raw_value(self.template()).unwrap(),
        )));
        workload::Version {
            number: self.number,
            template,
            ..workload::Version::default()
        }
    }
}

fn template_of(manifest: &Json) -> &Json {
    manifest
        .pointer(
            WorkloadKind::named(manifest["kind"].as_str().unwrap())
                .unwrap()
                .template,
        )
        .unwrap()
}

/// One run of a CronJob. It takes three seconds, unless its pod cannot be made or started.
#[derive(Clone, Debug)]
struct Job {
    version: workload::Version,
    pod: Option<Pod>,
}

impl Job {
    fn seen(&self, now: Timestamp) -> Revision {
        let ends = self.version.created + SignedDuration::from_secs(3);
        let end = match self
            .pod
            .as_ref()
            .map(|pod| pod.fate)
            .filter(|_| now >= ends)
        {
            Some(Fate::Runs) => Some(JobEnd::Completed(ends)),
            Some(Fate::Crashes | Fate::RunsOutOfMemory | Fate::NeverReady) => {
                Some(JobEnd::Failed(ends, "BackoffLimitExceeded".into()))
            }
            _ => None,
        };
        let pods = self.pod.iter().map(|pod| pod.seen(now.min(ends))).collect();
        Revision {
            version: workload::Version {
                end,
                ..self.version.clone()
            },
            pods,
        }
    }
}

pub struct Cluster {
    pub now: Timestamp,
    pub world: World,
    pub faults: Faults,
    /// The leader is lost after this many more writes.
    pub writes_left: Option<usize>,
    /// Whether its successor has been following, or has only just started.
    pub has_follower: bool,
    /// That of `payments`.
    pub kind: Kind,
    /// Nobody deletes the broken pod that stops a StatefulSet's rollout.
    pub leaves_broken_pods: bool,
    /// What `metrics.k8s.io` shows of every container.
    pub working_set: Option<&'static str>,
    /// What Prometheus answers, if it does.
    pub prometheus: Option<Measurement>,
    measured: Option<(Text, Measurement)>,
    pub writes: usize,
    pub copies: BTreeMap<Text, Arc<ConfigMap>>,
    /// Where each automatic rollback ended.
    pub rolled_back_to: Vec<State>,
    jobs: Vec<Job>,
    last_event: Timestamp,
    pub leader: Recorder,
    follower: Recorder,
    /// Each workload's revisions, the current one last.
    workloads: BTreeMap<Target, Vec<Version>>,
    refusals: BTreeMap<Target, Option<&'static str>>,
    due: BTreeMap<Target, Timestamp>,
    pods_made: usize,
}

impl Cluster {
    pub fn with_nodes(nodes: usize) -> Self {
        let now = "2026-01-05T00:00:00Z".parse().unwrap();
        let [leader, follower] = [(); 2].map(|()| Recorder::new(TIMING, now));
        let (world, faults, workloads, refusals, due) = Default::default();
        let mut this = Self {
            now,
            world,
            faults,
            writes_left: None,
            has_follower: false,
            kind: Kind::Deployment,
            leaves_broken_pods: false,
            working_set: None,
            prometheus: None,
            measured: None,
            writes: 0,
            copies: BTreeMap::new(),
            rolled_back_to: Vec::new(),
            jobs: Vec::new(),
            last_event: now,
            leader,
            follower,
            workloads,
            refusals,
            due,
            pods_made: 0,
        };
        (0..nodes).for_each(|node| this.set_node(node, true));
        for name in ["prod", "staging"] {
            let labels = json!({"precedent.dev/environment": name});
            this.world.store(object(
                &json!({"kind": "Namespace", "metadata": {"name": name, "labels": labels}}),
            ));
        }
        this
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
        match object(&manifest) {
            Object::Workload(workload) => {
                if workload.meta.name == "payments" {
                    self.kind = workload.kind.kind;
                }
                let versions = self.workloads.entry(workload.target()).or_default();
                let is_same = |it: &Version| it.template() == template_of(&manifest);
                let number = versions
                    .last()
                    .map_or(1, |last| last.number + u32::from(!is_same(last)));
                let pods = versions
                    .iter()
                    .position(is_same)
                    .map(|at| versions.remove(at).pods)
                    .unwrap_or_default();
                versions.push(Version {
                    number,
                    manifest,
                    pods,
                });
                self.refusals.remove(&workload.target());
                self.leader.notice_change(&workload.target(), self.now);
            }
            other => self.world.store(other),
        }
    }

    /// Applies the object, and lets it pass its soak if it can.
    pub fn soak(&mut self, manifest: impl Into<Json>) -> &mut Self {
        self.apply(manifest, SOAK + 60)
    }

    /// From now on, the first `count` pods of `payments` have this fate whatever their settings.
    pub fn afflict(&mut self, count: usize, fate: Fate) -> &mut Self {
        let pods = &mut self
            .workloads
            .get_mut(&self.payments())
            .unwrap()
            .last_mut()
            .unwrap()
            .pods;
        pods.iter_mut()
            .take(count)
            .for_each(|pod| pod.own_fate = fate);
        self
    }

    pub fn evict_all(&mut self, target: &Target) -> &mut Self {
        self.workloads
            .get_mut(target)
            .unwrap()
            .iter_mut()
            .for_each(|version| version.pods.clear());
        self
    }

    pub fn with(&mut self, faults: Faults) -> &mut Self {
        self.faults = faults;
        self
    }

    pub fn alert(&mut self, waited: Option<i64>) -> &mut Self {
        let alert = Alert {
            detail: "HighErrorRate".into(),
            starts_at: self.now,
            waited: waited.map(SignedDuration::from_secs),
        };
        for write in self
            .leader
            .step(
                &self.world,
                &self.payments(),
                Input::Alert(&alert),
                self.now,
            )
            .writes
        {
            self.world.history.insert(write.new);
        }
        self
    }

    pub fn wait(&mut self, seconds: i64) -> &mut Self {
        let (start, after) = (self.now, |time: Timestamp, seconds| {
            time + SignedDuration::from_secs(seconds)
        });
        let end = after(start, seconds);
        self.last_event = start;
        loop {
            for target in self.workloads.keys().cloned().collect::<Vec<_>>() {
                let has_moved = self.control(&target);
                if has_moved || self.due.get(&target).is_none_or(|due| *due <= self.now) {
                    self.look(&target);
                }
            }
            if self.now >= end {
                return self;
            }
            let events: &[i64] = if self.kind == Kind::Deployment {
                &[5, 20, 50, 105]
            } else {
                &[5, 10, 20, 35, 50, 105]
            };
            self.now = (events.iter().map(|seconds| after(start, *seconds)))
                .chain(self.due.values().copied())
                .filter(|at| *at > self.now)
                .fold(end, Timestamp::min);
        }
    }

    /// What the workload's controller and the kubelets do. Returns whether a watch would have anything to show.
    fn control(&mut self, target: &Target) -> bool {
        let (now, faults, versions) = (
            self.now,
            &self.faults,
            self.workloads.get_mut(target).unwrap(),
        );
        let count = |versions: &[Version]| versions.iter().map(|it| it.pods.len()).sum::<usize>();
        let (before, rollout) = (
            self.pods_made,
            WorkloadKind::of(target.kind).unwrap().replacement,
        );
        let (was_running, total) = (count(versions), versions.last().unwrap().replicas());
        let (current, old) = versions.split_last_mut().unwrap();
        let refusal = faults
            .refusal
            .filter(|_| current.pods.len() < current.replicas());
        let is_edited = self.refusals.insert(target.clone(), refusal) != Some(refusal);
        if is_edited {
            let mut manifest = current.manifest.clone();
            manifest["metadata"]["annotations"]["deployment.kubernetes.io/revision"] =
                current.number.into();
            manifest["metadata"]["creationTimestamp"] = json!("2026-01-05T00:00:00Z");
            let conditions = Vec::from_iter(
                refusal
                    .map(|it| json!({"type": "ReplicaFailure", "status": "True", "message": it})),
            );
            manifest["status"] = json!({"conditions": conditions, "desiredNumberScheduled": total});
            self.world.store(object(&manifest));
        }
        if rollout == Replacement::NextJob {
            return self.run_job(target);
        }
        current.pods.truncate(total);
        let mut replicas = total;
        if rollout != Replacement::Surge {
            // One pod is replaced at a time, once the rest are ready. A broken one goes first, if it goes at all.
            let keeps_broken = self.leaves_broken_pods;
            for version in old.iter_mut() {
                version
                    .pods
                    .retain(|pod| keeps_broken || pod.own_fate == Fate::Runs);
            }
            let is_well = current
                .pods
                .iter()
                .chain(old.iter().flat_map(|it| &it.pods))
                .all(|pod| pod.is_ready(now));
            if is_well && count(old) + current.pods.len() >= total {
                old.iter_mut()
                    .find(|it| !it.pods.is_empty())
                    .map(|it| it.pods.remove(0));
            }
            replicas = total.saturating_sub(count(old));
        }
        while current.pods.len() < replicas && refusal.is_none() {
            let own_fate = fate_of(&State::of_live(&self.world.inventory, target).unwrap());
            let (node, is_new_since_fault) = (
                current.pods.len() % self.world.inventory.nodes().len(),
                faults.of_new_pods.is_some(),
            );
            self.pods_made += 1;
            current.pods.push(Pod {
                id: self.pods_made,
                node,
                created: now,
                own_fate,
                is_new_since_fault,
                fate: own_fate,
                since: now,
                earlier_exits: 0,
            });
        }
        let is_done = current.pods.iter().filter(|pod| pod.is_ready(now)).count() == replicas;
        let is_recreated = current.manifest["spec"]["strategy"]["type"] == "Recreate";
        for version in old.iter_mut().filter(|_| rollout == Replacement::Surge) {
            version
                .pods
                .retain(|pod| !is_done && !is_recreated && pod.own_fate == Fate::Runs);
        }
        let mut is_busy = false;
        for pod in versions.iter_mut().flat_map(|version| &mut version.pods) {
            let is_hit = faults.outage || faults.sick_node == Some(pod.node);
            let imposed = faults
                .of_new_pods
                .filter(|_| pod.is_new_since_fault)
                .or(is_hit.then_some(Fate::Crashes));
            pod.suffer(
                imposed
                    .filter(|_| pod.own_fate == Fate::Runs)
                    .unwrap_or(pod.own_fate),
                now,
            );
            is_busy |= pod.fate != Fate::Runs || now.duration_since(pod.since).as_secs() <= 5;
        }
        is_edited
            || self.working_set.is_some()
            || is_busy
            || self.pods_made != before
            || count(versions) != was_running
            || self.leader.snapshot(target).is_none_or(|known| {
                known.config_maps.iter().any(|it| {
                    !Arc::ptr_eq(
                        it,
                        self.world
                            .inventory
                            .config_map(&target.namespace, &it.meta.name)
                            .unwrap(),
                    )
                })
            })
    }

    /// Starts a Job on the next node, if one is due. They are close together after an event, to save time.
    fn run_job(&mut self, target: &Target) -> bool {
        let (now, faults, count) = (self.now, &self.faults, self.pods_made);
        let is_due = self
            .jobs
            .last()
            .is_none_or(|last| now.duration_since(last.version.created).as_secs() >= 10);
        if is_due && now > self.last_event {
            let own_fate = fate_of(&State::of_live(&self.world.inventory, target).unwrap());
            let node = count % self.world.inventory.nodes().len();
            let is_hit = faults.outage || faults.sick_node == Some(node);
            let imposed = faults
                .of_new_pods
                .or(is_hit.then_some(Fate::Crashes))
                .filter(|_| own_fate == Fate::Runs);
            let fate = imposed.unwrap_or(own_fate);
            let pod = Pod {
                id: count,
                node,
                created: now,
                own_fate,
                is_new_since_fault: false,
                fate,
                since: now,
                earlier_exits: 0,
            };
            let template = self.workloads[target].last().unwrap().seen().template;
            let version = workload::Version {
                name: count.to_string().into(),
                created: now,
                template,
                ..Default::default()
            };
            self.jobs.push(Job {
                version,
                pod: faults.refusal.is_none().then_some(pod),
            });
            self.jobs.drain(..self.jobs.len().saturating_sub(6));
            self.pods_made += 1;
        }
        true
    }

    /// What the controller does.
    fn look(&mut self, target: &Target) {
        let (inventory, versions) = (&self.world.inventory, &self.workloads[target]);
        let workload = inventory.workload(target).unwrap().clone();
        let snapshot = Snapshot::take(inventory, workload, self.leader.snapshot(target));
        let transition = snapshot.transition_from(self.leader.snapshot(target));
        let revision = |it: &Version| Revision {
            version: it.seen(),
            pods: it.pods.iter().map(|pod| pod.seen(self.now)).collect(),
        };
        let (revisions, refused): (Vec<_>, Option<Text>) = if target.kind == Kind::CronJob {
            let refused = self
                .jobs
                .last()
                .filter(|job| job.pod.is_none())
                .map(|job| job.version.name.clone());
            (
                self.jobs.iter().map(|job| job.seen(self.now)).collect(),
                refused,
            )
        } else {
            (
                versions.iter().map(revision).collect(),
                Some(target.name.clone()),
            )
        };
        let refusal = |(of, message): (Text, &str)| Refusal {
            of,
            at: self.now,
            message: message.into(),
        };
        let refusals = Vec::from_iter(refused.zip(self.faults.refusal).map(refusal));
        let sample = |pod: &Arc<crate::outcome::Pod>| {
            let memory = Quantity::parse(self.working_set?)?;
            Some(Sample {
                pod: pod.name().clone(),
                container: "app".into(),
                memory,
            })
        };
        let samples: Vec<_> = revisions
            .iter()
            .flat_map(|it| &it.pods)
            .filter_map(sample)
            .collect();
        let measured = self.measured.take();
        let (revisions, refusals, samples) = (&revisions, &refusals, &samples);
        let live = Live {
            snapshot: &snapshot,
            transition: &transition,
            revisions,
            refusals,
            samples,
            measured: measured.as_ref(),
            earlier: None,
            is_full: false,
        };
        self.due.insert(target.clone(), Timestamp::MAX);
        let mut look = Look {
            cluster: self,
            target,
            live,
            others: Vec::new(),
        };
        let result = reconcile(&mut look, live).now_or_never().unwrap();
        let others = look.others;
        match result {
            Ok(again) => self.look_by(target, again.unwrap_or(Timestamp::MAX)),
            Err(LeaderLost) => return self.fail_over(target),
        }
        for other in others {
            self.look(&other);
        }
    }

    fn look_by(&mut self, target: &Target, at: Timestamp) {
        let due = self.due.entry(target.clone()).or_insert(at);
        *due = at.min(*due);
    }

    /// Whether the leader lasts for one more write.
    fn survives(&mut self) -> bool {
        let is_lost = self.writes_left.take_if(|left| *left == 0).is_some();
        (self.writes, self.writes_left) = (self.writes + 1, self.writes_left.map(|left| left - 1));
        !is_lost
    }

    fn commit(&mut self, target: &Target, writes: &[Write]) -> bool {
        for write in writes {
            if !self.survives() {
                return false;
            }
            let stored = self.world.history.get(&target.namespace, &write.new.name);
            assert_eq!(
                stored.map(|it| &it.spec),
                write.old.as_ref().map(|it| &it.spec),
                "a write must follow what is stored"
            );
            self.world.history.insert(write.new.clone());
        }
        true
    }

    fn old_revisions(&self, target: &Target) -> Vec<(u32, Snapshot)> {
        let old = |it: &Version| match object(&it.manifest) {
            Object::Workload(old) => (it.number, Snapshot::take(&self.world.inventory, old, None)),
            other => panic!("{other}"),
        };
        self.workloads[target].iter().rev().map(old).collect()
    }

    /// What the controller does with a rollback. There is nothing if the leader is lost on the way.
    fn roll_back(&mut self, now: &Snapshot, undo: &Undo) -> Option<()> {
        let (target, name) = (now.workload.target(), &undo.failure.name);
        let sources = Sources {
            revisions: self.old_revisions(&target),
            copies: self.copies.values().cloned().collect(),
        };
        let plan = RollbackPlan::new(now, &undo.good, &sources, Requester::Operator);
        let step = self.leader.step(
            &self.world,
            &target,
            Input::Planned(undo, &plan, Mode::Enforce),
            self.now,
        );
        self.commit(&target, &step.writes).then_some(())?;
        if !step.starts_rollback {
            return Some(());
        }
        let mut manifest = self.workloads[&target].last()?.manifest.clone();
        let write = |cluster: &mut Self, manifest: &Json| {
            cluster.survives().then_some(())?;
            cluster.store(manifest.clone());
            cluster.control(&target);
            cluster
                .due
                .insert(target.clone(), cluster.now + SignedDuration::from_secs(1));
            Some(())
        };
        manifest["metadata"]["annotations"][names::ROLLING_BACK] = name.as_str().into();
        write(self, &manifest)?;
        for restored in &plan.config_maps {
            self.survives().then_some(())?;
            self.world.store(Object::ConfigMap(Arc::new(
                restored.stored.as_ref()?.with(&restored.edits),
            )));
        }
        // Pods start a little after the ConfigMaps are written.
        self.now += SignedDuration::from_secs(1);
        plan.edit_workload(&mut manifest, undo.failure.spec.outcome.at?);
        write(self, &manifest)?;
        let step = self.leader.step(
            &self.world,
            &target,
            Input::RolledBack(name, None),
            self.now,
        );
        self.commit(&target, &step.writes).then_some(())?;
        self.rolled_back_to
            .push(State::of_live(&self.world.inventory, &target)?);
        Some(())
    }

    pub fn measuring(&mut self, answer: Option<Measurement>) -> &mut Self {
        (self.leader.has_metrics, self.prometheus) = (true, answer);
        self
    }

    pub fn rolling_back(&mut self) -> &mut Self {
        (self.leader.may_roll_back, self.follower.may_roll_back) = (true, true);
        self
    }

    fn fail_over(&mut self, target: &Target) {
        let may_roll_back = self.leader.may_roll_back;
        let follower = std::mem::replace(&mut self.follower, Recorder::new(TIMING, self.now));
        self.leader = if self.has_follower {
            follower
        } else {
            Recorder::new(TIMING, self.now)
        };
        (self.leader.may_roll_back, self.follower.may_roll_back) = (may_roll_back, may_roll_back);
        self.due.clear();
        self.look(target);
    }

    /// The rollouts of `payments`, oldest first.
    pub fn records(&self) -> Vec<Arc<Record>> {
        self.world.history.timeline(&self.payments()).to_vec()
    }

    /// Asserts their outcomes, as in "Succeeded Failed/CrashLoop".
    #[track_caller]
    pub fn has(&mut self, expected: &str) -> &mut Self {
        let outcomes: Vec<_> = self
            .records()
            .iter()
            .map(|it| it.spec.outcome.to_string())
            .collect();
        assert_eq!(outcomes.join(" "), expected);
        self
    }

    pub fn ask(&self, manifest: impl Into<Json>) -> Answer {
        let mut bundle = Bundle::new(&self.world.inventory);
        bundle.apply(&object(&manifest.into()));
        Answer(
            assess(&bundle, &self.world.history, self.now)
                .pop()
                .unwrap(),
        )
    }
}

struct LeaderLost;

/// The leader's look at one workload, through which the real [`reconcile`] reaches the model.
struct Look<'a> {
    cluster: &'a mut Cluster,
    target: &'a Target,
    live: Live<'a>,
    /// The workloads to look at next.
    others: Vec<Target>,
}

impl Driver for Look<'_> {
    type Error = LeaderLost;

    fn recorder(&mut self) -> impl DerefMut<Target = Recorder> {
        &mut self.cluster.leader
    }

    fn step(&mut self, input: Input<'_>) -> Output {
        let cluster = &self.cluster;
        cluster
            .leader
            .step(&cluster.world, self.target, input, cluster.now)
    }

    fn latest_record(&self) -> Option<Arc<Record>> {
        self.cluster.world.history.latest(self.target).cloned()
    }

    async fn old_revisions(&mut self) -> Result<Vec<(u32, Snapshot)>, LeaderLost> {
        let mut earlier = self.cluster.old_revisions(self.target);
        earlier.truncate(self.live.kept().len());
        Ok(earlier)
    }

    fn ask_prometheus(&mut self, question: Question) {
        if let Some(answer) = self.cluster.prometheus.clone() {
            self.cluster.measured = Some((question.record, answer));
            let soon = self.cluster.now + SignedDuration::from_secs(1);
            self.cluster.look_by(self.target, soon);
        }
    }

    async fn commit(&mut self, writes: &[Write]) -> Result<(), LeaderLost> {
        if !self.cluster.commit(self.target, writes) {
            return Err(LeaderLost);
        }
        let seen = (self.live.snapshot.clone(), &*self.live.transition.after);
        let cluster = &mut *self.cluster;
        cluster
            .follower
            .follow(&cluster.world.history, self.target, Some(seen));
        Ok(())
    }

    fn acknowledge(&mut self) {}

    fn enqueue(&mut self, other: Target) {
        self.others.push(other);
    }

    async fn read_logs(&mut self, _: &LogSource) -> Option<Box<[Text]>> {
        None
    }

    async fn roll_back(&mut self, undo: &Undo) -> Result<(), LeaderLost> {
        self.cluster
            .roll_back(self.live.snapshot, undo)
            .ok_or(LeaderLost)
    }

    async fn tidy_rollback(&mut self) -> Result<(), LeaderLost> {
        Ok(())
    }

    async fn keep_copies(&mut self, good: &Record, _: bool) {
        for (name, digest) in &good.rollout().unwrap().after.config_maps {
            let mut copy = self.live.snapshot.find(name).unwrap().with(&Edits::new());
            copy.meta.name = ConfigMap::copy_name(name, *digest);
            self.cluster
                .copies
                .insert(copy.meta.name.clone(), Arc::new(copy));
        }
    }
}
