//! A CronJob has no pods that last, so it is judged by its Jobs.

use smol_str::format_smolstr;

use super::{Health, Observation, Pod, Trouble};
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
    /// An eviction or a lost node says nothing about the change.
    fn has_failed(&self) -> bool {
        matches!(self.version.end, Some(JobEnd::Failed(..)))
            && !self.pods.iter().any(|pod| pod.is_disrupted())
    }
}

impl<'a> Observation<'a> {
    /// What the Jobs that have the change show, oldest first. They can fail it only if the Job before it completed.
    pub fn health_of_jobs(&self, jobs: &[Job<'a>], ran_before: bool) -> Health {
        let completed = |job: &Job<'_>| {
            if let Some(JobEnd::Completed(at)) = job.version.end {
                Some(at)
            } else {
                None
            }
        };
        if let Some(since) = jobs.iter().find_map(completed) {
            return Health::Healthy { since };
        }
        let trouble = || {
            self.of_failed(jobs)
                .or_else(|| jobs.iter().find_map(|job| self.of_stuck(job)))
        };
        ran_before
            .then(trouble)
            .flatten()
            .map_or(Health::Unproven, Health::Troubled)
    }

    fn of_failed(&self, jobs: &[Job<'a>]) -> Option<Trouble> {
        let failed: Vec<_> = jobs.iter().filter(|job| job.has_failed()).collect();
        let [_, .., last] = failed.as_slice() else {
            return None;
        };
        let Some(JobEnd::Failed(at, reason)) = &last.version.end else {
            return None;
        };
        let pods = || failed.iter().flat_map(|job| &job.pods);
        let mut trouble = Trouble::of_failed_job(self, &last.pods, *at);
        trouble.detail = format_smolstr!(
            "Two Jobs failed in a row, {} with {reason}. {}",
            last.version.name,
            trouble.detail
        )
        .trim_end()
        .into();
        trouble.spread.nodes = pods().filter_map(|pod| pod.node()).cloned().collect();
        let is_node_to_blame = matches!(Vec::from_iter(&trouble.spread.nodes).as_slice(), [node] if self.suspect_nodes.contains(node));
        trouble.doubt = (is_node_to_blame.then_some(Doubt::NodeFailed))
            .or(trouble.doubt)
            .or(self.others_fail.then_some(Doubt::OthersFailed));
        Some(trouble)
    }

    /// A Job whose pod cannot start never ends, and under `concurrencyPolicy: Forbid` no second one follows it.
    fn of_stuck(&self, job: &Job<'a>) -> Option<Trouble> {
        let alone = Observation {
            current: job.pods.clone(),
            refusal: job.refusal,
            stale: None,
            ..self.clone()
        };
        let changed_at = job.version.created.max(self.changed_at);
        let Health::Troubled(trouble) = (Observation {
            changed_at,
            ..alone
        })
        .health() else {
            return None;
        };
        let has_not_started =
            trouble.symptom == Symptom::ConfigError || !trouble.symptom.is_from_containers();
        (job.version.end.is_none() && has_not_started).then_some(trouble)
    }
}
