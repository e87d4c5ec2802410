//! A CronJob has no pods that last, so it is judged by its Jobs.

use jiff::Timestamp;
use smol_str::format_smolstr;

use super::{Health, Observation, Pod, Trouble, symptoms};
use crate::{
    api::{Doubt, Symptom},
    objects::workload::{JobEnd, Version},
};

#[derive(Debug)]
pub struct Job<'a> {
    pub version: &'a Version,
    pub pods: Vec<&'a Pod>,
    /// Why its pods cannot be made.
    pub refusal: Option<&'a str>,
}

impl Job<'_> {
    pub fn completed_at(&self) -> Option<Timestamp> {
        match self.version.end {
            Some(JobEnd::Completed(at)) => Some(at),
            Some(JobEnd::Failed(..)) | None => None,
        }
    }

    /// An eviction or a lost node says nothing about the change.
    pub fn has_failed(&self) -> bool {
        matches!(self.version.end, Some(JobEnd::Failed(..)))
            && !self.pods.iter().any(|pod| pod.is_disrupted())
    }
}

impl<'a> Observation<'a> {
    /// What the Jobs that have the change show, oldest first. They can fail it only if the Job before it completed.
    pub fn health_of_jobs(&self, jobs: &[Job<'a>], ran_before: bool) -> Health {
        if let Some(since) = jobs.iter().find_map(Job::completed_at) {
            return Health::Healthy { since };
        }
        if !ran_before {
            return Health::Unproven;
        }
        let stuck = || jobs.iter().find_map(|job| self.stuck(job));
        let trouble = self.failed_twice(jobs).or_else(stuck);
        trouble.map_or(Health::Unproven, Health::Troubled)
    }

    /// How the first of these Jobs to end failed, if it did.
    pub fn failure_of_first(&self, jobs: &[Job<'a>]) -> Option<Trouble> {
        let first = jobs.iter().find(|job| job.version.end.is_some())?;
        match &first.version.end {
            Some(JobEnd::Failed(at, _)) if first.has_failed() => {
                Some(symptoms::of_failed_job(self, &first.pods, *at))
            }
            _ => None,
        }
    }

    fn failed_twice(&self, jobs: &[Job<'a>]) -> Option<Trouble> {
        let failed: Vec<_> = jobs.iter().filter(|job| job.has_failed()).collect();
        let [_, .., last] = failed.as_slice() else {
            return None;
        };
        let Some(JobEnd::Failed(at, reason)) = &last.version.end else {
            return None;
        };
        let mut trouble = symptoms::of_failed_job(self, &last.pods, *at);
        let (name, exit) = (&last.version.name, &trouble.detail);
        let detail = format_smolstr!("Two Jobs failed in a row, {name} with {reason}. {exit}");
        trouble.detail = detail.trim_end().into();

        let pods = failed.iter().flat_map(|job| &job.pods);
        trouble.spread.nodes = pods.filter_map(|pod| pod.node()).cloned().collect();
        let only_node = trouble.spread.only_node();
        if only_node.is_some_and(|node| self.suspect_nodes.contains(node)) {
            trouble.doubt = Some(Doubt::NodeFailed);
        } else if self.others_fail {
            trouble.doubt.get_or_insert(Doubt::OthersFailed);
        }
        Some(trouble)
    }

    /// A Job whose pod cannot start never ends, and under `concurrencyPolicy: Forbid` no second one follows it.
    fn stuck(&self, job: &Job<'a>) -> Option<Trouble> {
        if job.version.end.is_some() {
            return None;
        }
        let alone = Observation {
            current: job.pods.clone(),
            refusal: job.refusal,
            stale: None,
            changed_at: job.version.created.max(self.changed_at),
            ..self.clone()
        };
        let Health::Troubled(trouble) = alone.health() else {
            return None;
        };
        let has_not_started =
            trouble.symptom == Symptom::ConfigError || !trouble.symptom.is_from_containers();
        has_not_started.then_some(trouble)
    }
}
