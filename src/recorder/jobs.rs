//! Reads a CronJob's Jobs, and concludes its latest record.

use jiff::SignedDuration;

use super::{Live, Recording, Revision, live::CLOCK_SLACK, observe::memory_limit};
use crate::{
    api::{OutcomeResult, Record, Symptom, Trigger},
    objects::workload::JobEnd,
    outcome::{Evidence, Health, Job, Observation, Timing},
    time::Saturating,
};

impl Recording<'_> {
    /// Each Job is a fresh start. So once one has completed, the failures of later ones are not the change's.
    pub(super) fn observe_jobs(&mut self, live: &Live<'_>) {
        let Some(record) = self.latest() else { return };
        let (changed_at, is_current) =
            (record.spec.changed_at, live.snapshot.workload.is_current());
        let is_since = |it: &Revision| match record.trigger() {
            Some(Trigger::Found) => true,
            Some(Trigger::ConfigEdit) => it.version.created > changed_at,
            _ => it.version.created.plus(CLOCK_SLACK.saturating_mul(2)) >= changed_at,
        };
        let (since, before): (Vec<_>, Vec<_>) = live
            .revisions
            .iter()
            .partition(|it| is_current(&it.version) && is_since(it));
        let jobs: Vec<_> = (since.iter())
            .map(|it| Job {
                version: &it.version,
                pods: it.pods.iter().map(AsRef::as_ref).collect(),
                refusal: live.refusal(&it.version.name, &it.pods, changed_at),
            })
            .collect();
        let ran_before = self.ran_before(&record, &before);

        let nodes = since
            .iter()
            .flat_map(|it| &it.pods)
            .filter_map(|pod| pod.node());
        let seen = Observation {
            suspect_nodes: self.suspect_nodes(nodes),
            ..self.circumstances_of(live, &record)
        };
        let mut health = seen.health_of_jobs(&jobs, ran_before);
        if let Health::Troubled(trouble) = &mut health {
            trouble.memory_limit = memory_limit(trouble, &live.transition.after);
            self.look_again(trouble.certain_at.filter(|at| *at > self.now));
        }
        if !record.passed_soak() {
            let timing = Timing {
                soak: SignedDuration::ZERO,
                ..self.recorder.timing
            };
            let recheck =
                self.draft
                    .conclude(&record.name, Evidence::Pods(&health, timing), self.now);
            self.look_again(recheck);
        }
        if let Some(success) = self
            .latest()
            .filter(|it| it.result() == OutcomeResult::Succeeded)
        {
            self.draft
                .teach(&success, &live.transition.after, changed_at, self.now);
        }
        self.step.memory.pods.needed.note(
            live,
            jobs.iter()
                .flat_map(|job| &job.pods)
                .copied()
                .filter(|pod| pod.counts()),
        );
        self.step.memory.pods.health = health;
    }

    /// Whether the last Job before the change completed. Failed Jobs are soon deleted, so that one failed is written down.
    fn ran_before(&mut self, record: &Record, jobs: &[&Revision]) -> bool {
        let mut earlier = jobs
            .iter()
            .rev()
            .filter(|it| it.version.created <= record.spec.changed_at);
        let last = earlier.find_map(|it| it.version.end.as_ref());
        if matches!(last, Some(JobEnd::Failed(..))) && record.result() == OutcomeResult::Pending {
            self.draft.update(&record.name, |spec| {
                spec.rollout
                    .iter_mut()
                    .for_each(|it| it.inherits = Some(Symptom::JobFailed));
            });
        }
        let was_good = || self.draft.rollouts().nth(1).is_some_and(|it| it.is_good());
        record
            .rollout()
            .is_some_and(|it| it.inherits != Some(Symptom::JobFailed))
            && last.map_or_else(was_good, |end| matches!(end, JobEnd::Completed(_)))
    }
}
