//! The model's workload controllers, which make and replace pods and Jobs.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};

use super::{
    Cluster,
    pods::{Fate, Pod, Program},
};
use crate::{
    api::{Digest, Kind, Target},
    objects::workload::{self, JobEnd, TemplateHash},
    recorder::Revision,
    testing::object,
};

/// One revision of a workload.
#[derive(Clone, Debug)]
pub struct Version {
    pub number: u32,
    pub manifest: Json,
    hash: TemplateHash,
    created: Timestamp,
    pub pods: Vec<Pod>,
}

impl Version {
    pub fn replicas(&self) -> usize {
        let replicas = self.manifest["spec"]["replicas"].as_u64();
        replicas.map_or(1, |count| count.try_into().unwrap())
    }

    pub fn seen(&self, now: Timestamp) -> Revision {
        Revision {
            version: workload::Version {
                number: self.number,
                created: self.created,
                template: Some(self.hash),
                ..workload::Version::default()
            },
            pods: self.pods.iter().map(|pod| pod.seen(now)).collect(),
        }
    }
}

fn template_of(manifest: &Json) -> &Json {
    let spec = &manifest["spec"];
    spec.get("template")
        .unwrap_or(&spec["jobTemplate"]["spec"]["template"])
}

fn count_pods(versions: &[Version]) -> usize {
    versions.iter().map(|version| version.pods.len()).sum()
}

/// One run of a CronJob. It takes three seconds, unless its pod cannot be made or started.
#[derive(Clone, Debug)]
pub struct Job {
    pub version: workload::Version,
    pub pod: Option<Pod>,
}

impl Job {
    pub fn seen(&self, now: Timestamp) -> Revision {
        let ends = self.version.created + SignedDuration::from_secs(3);
        let end = match self.pod.as_ref().map(|pod| pod.fate) {
            _ if now < ends => None,
            Some(Fate::Runs) => Some(JobEnd::Completed(ends)),
            Some(Fate::Crashes | Fate::RunsOutOfMemory | Fate::NeverReady) => {
                Some(JobEnd::Failed(ends, "BackoffLimitExceeded".into()))
            }
            _ => None,
        };
        Revision {
            version: workload::Version {
                end,
                ..self.version.clone()
            },
            pods: self.pod.iter().map(|pod| pod.seen(now.min(ends))).collect(),
        }
    }
}

impl Cluster {
    /// Makes the manifest the workload's current revision. A template that it had before keeps its pods.
    pub(super) fn add_version(&mut self, target: &Target, manifest: Json) {
        let template = serde_json::value::to_raw_value(template_of(&manifest)).unwrap();
        let hash = match target.kind {
            Kind::Rollout => TemplateHash::given(self.argo.take_up(template_of(&manifest))),
            _ => TemplateHash::of(Some(&template)),
        };
        let versions = self.workloads.entry(target.clone()).or_default();
        let is_same = |version: &Version| template_of(&version.manifest) == template_of(&manifest);
        let number = versions
            .last()
            .map_or(1, |last| last.number + u32::from(!is_same(last)));
        let known = versions
            .iter()
            .position(is_same)
            .map(|at| versions.remove(at));
        let (created, pods) =
            known.map_or((self.now, Vec::new()), |known| (known.created, known.pods));
        versions.push(Version {
            number,
            manifest,
            hash,
            created,
            pods,
        });
        self.published.remove(target);
    }

    pub(super) fn current(&self, target: &Target) -> &Version {
        self.workloads[target].last().unwrap()
    }

    /// What a pod of the workload would get if it started now.
    pub fn program(&self, target: &Target) -> Program {
        self.program_of(target, self.current(target))
    }

    pub(super) fn program_of(&self, target: &Target, version: &Version) -> Program {
        let template = template_of(&version.manifest);
        Program::of(template, &self.passwords, |name, key| {
            let config_map = self.world.inventory.config_map(&target.namespace, name)?;
            Some(config_map.content(key)?.text.to_string())
        })
    }

    /// What the workload's controller and the kubelets do. Returns whether a watch would have anything to show.
    pub(super) fn control(&mut self, target: &Target) -> bool {
        let is_edited = self.publish(target);
        if target.kind == Kind::CronJob {
            self.run_job(target);
            return true;
        }
        let before = (self.pods_made, count_pods(&self.workloads[target]));
        if target.kind == Kind::Deployment {
            self.replace_all_at_once(target);
        } else if target.kind == Kind::Rollout {
            self.run_rollout(target);
        } else {
            self.replace_one_by_one(target);
        }
        let mut is_busy = false;
        let faults = self.own_faults.get(target).unwrap_or(&self.faults);
        for version in self.workloads.get_mut(target).unwrap() {
            for pod in &mut version.pods {
                pod.suffer(faults, self.now);
                is_busy |= !pod.is_quiet(self.now);
            }
        }
        is_edited || is_busy || before != (self.pods_made, count_pods(&self.workloads[target]))
    }

    /// Shows the workload to the watches, if its manifest or its status has changed. Returns whether it has.
    fn publish(&mut self, target: &Target) -> bool {
        let current = self.workloads[target].last().unwrap();
        let lacks_pods = current.pods.len() < current.replicas();
        let refusal = if lacks_pods {
            self.faults.refusal
        } else {
            None
        };
        if self.published.insert(target.clone(), refusal) == Some(refusal) {
            return false;
        }
        let failure = refusal
            .map(|message| json!({"type": "ReplicaFailure", "status": "True", "message": message}));
        let mut manifest = current.manifest.clone();
        manifest["metadata"]["annotations"]["deployment.kubernetes.io/revision"] =
            current.number.into();
        manifest["metadata"]["creationTimestamp"] = json!("2026-01-05T00:00:00Z");
        manifest["status"] =
            json!({"conditions": failure.as_slice(), "desiredNumberScheduled": current.replicas()});
        self.add_argos_status(target, &mut manifest);
        self.world.store(object(&manifest));
        true
    }

    /// A Deployment's old pods stay until all of the new ones are ready, unless they are broken or it recreates them.
    pub(super) fn replace_all_at_once(&mut self, target: &Target) {
        let replicas = self.current(target).replicas();
        self.scale_current(target, replicas);
        let (current, old) = self
            .workloads
            .get_mut(target)
            .unwrap()
            .split_last_mut()
            .unwrap();
        let is_done = current
            .pods
            .iter()
            .filter(|pod| pod.is_ready(self.now))
            .count()
            == replicas;
        let is_recreated = current.manifest["spec"]["strategy"]["type"] == "Recreate";
        for version in old {
            version
                .pods
                .retain(|pod| !is_done && !is_recreated && pod.own_fate.is_sound());
        }
    }

    /// One pod is replaced at a time, once the rest are ready. A broken one goes first, if it goes at all.
    fn replace_one_by_one(&mut self, target: &Target) {
        let (current, old) = self
            .workloads
            .get_mut(target)
            .unwrap()
            .split_last_mut()
            .unwrap();
        let replicas = current.replicas();
        current.pods.truncate(replicas);
        for version in old.iter_mut() {
            version
                .pods
                .retain(|pod| self.leaves_broken_pods || pod.own_fate.is_sound());
        }
        let old_pods = old.iter().flat_map(|version| &version.pods);
        let is_well = current
            .pods
            .iter()
            .chain(old_pods)
            .all(|pod| pod.is_ready(self.now));
        if is_well
            && count_pods(old) + current.pods.len() >= replicas
            && let Some(oldest) = old.iter_mut().find(|version| !version.pods.is_empty())
        {
            oldest.pods.remove(0);
        }
        let wanted = replicas
            .saturating_sub(count_pods(old))
            .max(current.pods.len());
        self.scale_current(target, wanted);
    }

    pub(super) fn scale_current(&mut self, target: &Target, replicas: usize) {
        self.current_pods(target).truncate(replicas);
        while self.current(target).pods.len() < replicas && self.faults.refusal.is_none() {
            let pod = self.start_pod(target, self.current(target).pods.len());
            self.current_pods(target).push(pod);
        }
    }

    pub(super) fn current_pods(&mut self, target: &Target) -> &mut Vec<Pod> {
        &mut self
            .workloads
            .get_mut(target)
            .unwrap()
            .last_mut()
            .unwrap()
            .pods
    }

    /// Pods go to the nodes in turn.
    fn start_pod(&mut self, target: &Target, turn: usize) -> Pod {
        self.pods_made += 1;
        let nodes = self.world.inventory.nodes().len();
        // In a large cluster, each workload has nodes of its own choosing.
        let first = if nodes > 5 {
            usize::from(Digest::of([&target.name]).sixteen_bits())
        } else {
            0
        };
        let node = (first + turn) % nodes;
        Pod::start(
            self.pods_made,
            node,
            self.program(target).fate(),
            self.own_faults.get(target).unwrap_or(&self.faults),
            self.now,
        )
    }

    /// Starts a Job, if one is due. They are close together after an event, to save time.
    fn run_job(&mut self, target: &Target) {
        let last = self.jobs.last().map(|job| job.version.created);
        let is_due = last.is_none_or(|last| self.now.duration_since(last).as_secs() >= 10);
        if !is_due || self.now <= self.last_event {
            return;
        }
        let pod = self.start_pod(target, self.pods_made);
        let version = workload::Version {
            name: self.pods_made.to_string().into(),
            created: self.now,
            template: Some(self.current(target).hash),
            ..workload::Version::default()
        };
        let pod = self.faults.refusal.is_none().then_some(pod);
        self.jobs.push(Job { version, pod });
        self.jobs.drain(..self.jobs.len().saturating_sub(6));
    }
}
