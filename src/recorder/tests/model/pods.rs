//! The model's kubelet: what a pod is given, what that does to it, and the status that it then has.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};

use crate::outcome;

/// When a container that keeps crashing exits, in seconds. After these it does so every five minutes.
const EXITS: [i64; 5] = [3, 18, 45, 100, 200];

/// The seconds between the exit of a container that runs for a while and its next start.
const REST: i64 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Runs,
    /// It is ready after this many seconds.
    StartsIn(i64),
    /// It exits with status 0 whenever it has run for this many seconds.
    ExitsAfter(i64),
    Crashes,
    /// It crashes whenever it has tried to start for this many seconds.
    CrashesAfter(i64),
    RunsOutOfMemory,
    NeverReady,
    Unpulled,
    /// With the kubelet's message.
    NotCreated(&'static str),
    Gated,
}

impl Fate {
    /// Whether a controller would leave such a pod in place until its successor is ready.
    pub fn is_sound(self) -> bool {
        matches!(self, Self::Runs | Self::StartsIn(_) | Self::ExitsAfter(_))
    }
}

/// All that the model's program heeds. It is read from the manifests here, and not by the code under test.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub image: String,
    pub memory_limit: String,
    pub timeout: Option<u32>,
    pub mode: String,
    password: Option<String>,
}

impl Program {
    /// `key_of` gives a ConfigMap's present value for a key.
    pub fn of(
        template: &Json,
        passwords: &BTreeMap<String, String>,
        key_of: impl Fn(&str, &str) -> Option<String>,
    ) -> Self {
        let container = &template["spec"]["containers"][0];
        let text = |field: &Json| field.as_str().unwrap_or_default().to_owned();
        let mut sources = container["envFrom"].as_array().into_iter().flatten();
        Self {
            password: sources.find_map(|source| {
                passwords
                    .get(source["secretRef"]["name"].as_str()?)
                    .cloned()
            }),
            image: text(&container["image"]),
            memory_limit: text(&container["resources"]["limits"]["memory"]),
            timeout: variable(container, "TIMEOUT", &key_of).and_then(|value| value.parse().ok()),
            mode: variable(container, "MODE", &key_of).unwrap_or_default(),
        }
    }

    /// What the settings alone do to a pod.
    pub fn fate(&self) -> Fate {
        let is_impatient = self.timeout.is_some_and(|seconds| seconds < 12);
        let is_locked_out = self
            .password
            .as_ref()
            .is_some_and(|password| password.contains("wrong"));
        if self.image.contains("typo") {
            Fate::Unpulled
        } else if self.memory_limit == "16Mi" {
            Fate::RunsOutOfMemory
        } else if self.image.contains("bad")
            || self.mode == "crash"
            || is_impatient
            || is_locked_out
        {
            Fate::Crashes
        } else if self.mode == "hang" {
            Fate::NeverReady
        } else if let Some(seconds) = self.mode.strip_prefix("slow") {
            Fate::StartsIn(seconds.parse().unwrap())
        } else {
            match self.mode.as_str() {
                "recycle" => Fate::ExitsAfter(25),
                "quit" => Fate::ExitsAfter(1),
                _ => Fate::Runs,
            }
        }
    }

    pub fn last_words(&self) -> &'static str {
        if self.mode == "crash" {
            "FATAL invalid MODE"
        } else if self.image.contains("offline") {
            "FATAL connection refused"
        } else {
            "FATAL cannot start"
        }
    }
}

/// As in Kubernetes, `env` wins over `envFrom`, and a later entry over an earlier one.
fn variable(
    container: &Json,
    name: &str,
    key_of: impl Fn(&str, &str) -> Option<String>,
) -> Option<String> {
    let entries = |field: &str| container[field].as_array().into_iter().flatten().rev();
    let Some(entry) = entries("env").find(|entry| entry["name"] == name) else {
        return entries("envFrom")
            .find_map(|source| key_of(source["configMapRef"]["name"].as_str()?, name));
    };
    if let Some(value) = entry["value"].as_str() {
        return Some(value.to_owned());
    }
    let reference = &entry["valueFrom"]["configMapKeyRef"];
    key_of(reference["name"].as_str()?, reference["key"].as_str()?)
}

/// What goes wrong apart from any change.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// Every pod crashes.
    pub outage: bool,
    /// What becomes of every pod otherwise.
    pub of_all_pods: Option<Fate>,
    /// What becomes of the pods that start from now on, as after a Secret is rotated badly.
    pub of_new_pods: Option<Fate>,
    /// The API server's answer to every new pod.
    pub refusal: Option<&'static str>,
    /// The node whose pods crash.
    pub sick_node: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Pod {
    pub id: usize,
    node: usize,
    pub created: Timestamp,
    /// By the settings that it started with.
    pub own_fate: Fate,
    is_new_since_fault: bool,
    /// By its settings and the faults together, and since when.
    pub fate: Fate,
    since: Timestamp,
    earlier_exits: usize,
    /// When the last of those came.
    earlier_exit_at: Timestamp,
}

impl Pod {
    pub fn start(id: usize, node: usize, own_fate: Fate, faults: &Faults, now: Timestamp) -> Self {
        let mut pod = Self {
            id,
            node,
            created: now,
            own_fate,
            is_new_since_fault: faults.of_new_pods.is_some(),
            fate: own_fate,
            since: now,
            earlier_exits: 0,
            earlier_exit_at: now,
        };
        pod.suffer(faults, now);
        pod
    }

    /// The faults decide the fate of a pod that would otherwise run.
    pub fn suffer(&mut self, faults: &Faults, now: Timestamp) {
        let fate = match faults.of_new_pods {
            _ if self.own_fate != Fate::Runs => self.own_fate,
            Some(fate) if self.is_new_since_fault => fate,
            _ if faults.outage || faults.sick_node == Some(self.node) => Fate::Crashes,
            _ => faults.of_all_pods.unwrap_or(Fate::Runs),
        };
        if fate != self.fate {
            self.earlier_exit_at = self.last_exit_at(now);
            self.earlier_exits += self.exits(now).len();
            self.fate = fate;
            self.since = now;
        }
    }

    pub fn is_ready(&self, now: Timestamp) -> bool {
        self.ready_at(now).is_some()
    }

    /// The second at which it last became ready, if it is.
    fn ready_at(&self, now: Timestamp) -> Option<i64> {
        let age = self.seconds_in_fate(now);
        let ready_at = match self.fate {
            Fate::Runs => 2,
            Fate::StartsIn(seconds) => seconds,
            Fate::ExitsAfter(run) if age % (run + REST) < run => age - age % (run + REST) + 2,
            _ => return None,
        };
        (age >= ready_at).then_some(ready_at)
    }

    /// Whether its status has stopped changing.
    pub fn is_quiet(&self, now: Timestamp) -> bool {
        self.fate == Fate::Runs && self.seconds_in_fate(now) > 5
    }

    pub fn restarts_between(&self, now: Timestamp, later: Timestamp) -> bool {
        self.exits(later).len() > self.exits(now).len()
    }

    fn last_exit_at(&self, now: Timestamp) -> Timestamp {
        let last = self.exits(now).pop();
        last.map_or(self.earlier_exit_at, |at| self.after(at))
    }

    fn seconds_in_fate(&self, now: Timestamp) -> i64 {
        now.duration_since(self.since).as_secs()
    }

    fn after(&self, seconds: i64) -> Timestamp {
        self.since + SignedDuration::from_secs(seconds)
    }

    fn exits(&self, now: Timestamp) -> Vec<i64> {
        if !matches!(self.fate, Fate::Crashes | Fate::RunsOutOfMemory) {
            return Vec::new();
        }
        let age = self.seconds_in_fate(now);
        let all = EXITS
            .into_iter()
            .chain((1..50).map(|count| 200 + count * 300));
        all.take_while(|at| *at <= age).collect()
    }

    /// As a watch would show it.
    pub fn seen(&self, now: Timestamp) -> Arc<outcome::Pod> {
        let mut pod =
            json!({"metadata": {"name": self.id.to_string(), "creationTimestamp": self.created}});
        if self.fate == Fate::Gated {
            pod["status"] = json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "SchedulingGated"}]});
        } else {
            let (status, since) = match self.ready_at(now) {
                Some(seconds) => ("True", self.after(seconds)),
                None => ("False", self.since),
            };
            pod["spec"] = json!({"nodeName": format!("node-{}", self.node)});
            pod["status"] = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": status, "lastTransitionTime": since}]});
            pod["status"]["containerStatuses"] = vec![self.container_status(now)].into();
        }
        Arc::new(serde_json::from_value(pod).unwrap())
    }

    fn status_between_exits(&self, run: i64, code: i32, now: Timestamp) -> Json {
        let age = self.seconds_in_fate(now);
        let (restarts, started) = (age / (run + REST), age - age % (run + REST));
        let reason = if code == 0 { "Completed" } else { "Error" };
        let exit = |started: i64| json!({"terminated": {"reason": reason, "exitCode": code, "startedAt": self.after(started), "finishedAt": self.after(started + run)}});
        let mut status =
            json!({"name": "app", "ready": self.is_ready(now), "restartCount": restarts});
        if age >= started + run {
            status["state"] = json!({"waiting": {"reason": "CrashLoopBackOff"}});
            status["lastState"] = exit(started);
        } else {
            status["state"] = json!({"running": {"startedAt": self.after(started)}});
            if restarts > 0 {
                status["lastState"] = exit(started - run - REST);
            }
        }
        status
    }

    fn container_status(&self, now: Timestamp) -> Json {
        match self.fate {
            Fate::ExitsAfter(run) => return self.status_between_exits(run, 0, now),
            Fate::CrashesAfter(run) => return self.status_between_exits(run, 1, now),
            _ => {}
        }
        let exits = self.exits(now);
        let restarts = self.earlier_exits + exits.len().saturating_sub(1);
        let mut status =
            json!({"name": "app", "ready": self.is_ready(now), "restartCount": restarts});
        status["state"] = match self.fate {
            Fate::Unpulled => json!({"waiting": {"reason": "ImagePullBackOff"}}),
            Fate::NotCreated(message) => {
                json!({"waiting": {"reason": "CreateContainerError", "message": message}})
            }
            _ if !exits.is_empty() => json!({"waiting": {"reason": "CrashLoopBackOff"}}),
            _ => json!({"running": {"startedAt": self.since}}),
        };
        if !exits.is_empty() || self.earlier_exits > 0 {
            let last = self.last_exit_at(now);
            let reason = if self.fate == Fate::RunsOutOfMemory {
                "OOMKilled"
            } else {
                "Error"
            };
            status["lastState"]["terminated"] = json!({"reason": reason, "exitCode": 1, "startedAt": last - SignedDuration::from_secs(1), "finishedAt": last});
        }
        status
    }
}
