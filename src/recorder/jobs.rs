//! Reads a CronJob's Jobs, and concludes its latest record.

use jiff::{SignedDuration, Timestamp};

use super::{
    Recording,
    live::{Live, Revision},
    observation::{memory_limit, was_made_after},
};
use crate::{
    api::{OutcomeResult, Record, Symptom},
    objects::workload::JobEnd,
    outcome::{Evidence, Health, Job, Observation, Timing, Trouble},
};

impl Recording<'_> {
    pub(super) fn observe_jobs(&mut self, live: &Live<'_>) {
        let Some(record) = self.latest() else { return };
        let is_current = live.snapshot.workload.is_current();
        let (with_change, without): (Vec<_>, Vec<_>) = live.revisions.iter().partition(|job| {
            is_current(&job.version) && was_made_after(job.version.created, &record)
        });
        let ran_before = self.note_earlier_run(&record, &without);
        let (health, first_failure) = self.read_jobs(live, &record, &with_change, ran_before);
        if let Some(trouble) = &first_failure {
            self.note_failed_undo(
                &record,
                trouble,
                with_change.iter().flat_map(|job| job.pods()),
            );
        }

        if let Health::Troubled(trouble) = &health {
            self.look_again(trouble.certain_at.filter(|at| *at > self.now));
        }
        // Each Job is a fresh start. So once one has completed, the failures of later ones are not the change's.
        if !record.passed_soak() {
            let timing = Timing {
                soak: SignedDuration::ZERO,
                ..self.recorder.timing
            };
            let recheck = self.conclude(&record, Evidence::Pods(&health, timing));
            self.look_again(recheck);
        }
        if let Some(success) = self.latest_with(OutcomeResult::Succeeded) {
            self.draft.teach(
                &success,
                &live.transition.after,
                record.spec.changed_at,
                self.now,
            );
        }
        self.follow_later_jobs(live);
        let pods = with_change.iter().flat_map(|job| job.pods());
        self.memory
            .pods
            .needed
            .note(live, pods.filter(|pod| pod.counts()));
        self.memory.pods.failed_job =
            first_failure.filter(|_| ran_before && health == Health::Unproven);
        self.memory.pods.health = health;
    }

    /// A Job that fails after others have completed with the same settings counts as its CronJob failing.
    fn follow_later_jobs(&mut self, live: &Live<'_>) {
        let Some(record) = self.latest() else { return };
        let ended = live
            .revisions
            .iter()
            .filter(|job| job.version.end.is_some());
        let jobs: Vec<_> = ended
            .map(|job| Job {
                version: &job.version,
                pods: job.pods().collect(),
                refusal: None,
            })
            .collect();
        let Some(newest) = jobs.last() else { return };
        if let Some(since) = newest.completed_at() {
            self.note_spell(&record, &Health::Healthy { since }, false);
            self.memory.started_well_at = Some(newest.version.created);
            let last_failed = jobs.iter().rfind(|job| job.has_failed());
            let failed_at = last_failed.map_or(Timestamp::MIN, |job| job.version.created);
            return self.end_harm(live, failed_at, since);
        }
        let observation = self.observation_without_pods(live, &record);
        let failure = observation.failure_of_first(std::slice::from_ref(newest));
        let Some(trouble) = failure.filter(|_| record.result() == OutcomeResult::Succeeded) else {
            return;
        };
        self.note_spell(&record, &Health::Troubled(trouble.clone()), true);
        let explanation = self.explain(&record, true);
        if explanation.acquits && trouble.symptom.may_come_from_dependency() {
            self.record_harm(live, &trouble, explanation);
            self.memory.pods.health = Health::Troubled(trouble);
            if let Some(harmed) = self.latest() {
                self.ask_for_logs(&harmed.name, live.transition);
            }
        }
    }

    /// How the Jobs that have the record's change are doing, and how the first of them failed, if it did.
    fn read_jobs(
        &self,
        live: &Live<'_>,
        record: &Record,
        jobs: &[&Revision],
        ran_before: bool,
    ) -> (Health, Option<Trouble>) {
        let observation = Observation {
            suspect_nodes: self.suspect_nodes(record, jobs.iter().flat_map(|job| job.pods())),
            ..self.observation_without_pods(live, record)
        };
        let jobs: Vec<_> = jobs
            .iter()
            .map(|job| Job {
                version: &job.version,
                pods: job.pods().collect(),
                refusal: live.refusal(&job.version.name, &job.pods, record.spec.changed_at),
            })
            .collect();
        let mut health = observation.health_of_jobs(&jobs, ran_before);
        if let Health::Troubled(trouble) = &mut health {
            trouble.memory_limit = memory_limit(trouble, &live.transition.after);
        }
        (health, observation.failure_of_first(&jobs))
    }

    /// Returns whether the last Job before the change completed. Failed Jobs are soon deleted, so if it failed, that is
    /// written on the record.
    fn note_earlier_run(&mut self, record: &Record, jobs: &[&Revision]) -> bool {
        let last_end = jobs
            .iter()
            .rev()
            .filter(|job| job.version.created <= record.spec.changed_at)
            .find_map(|job| job.version.end.as_ref());
        if matches!(last_end, Some(JobEnd::Failed(..))) && record.result() == OutcomeResult::Pending
        {
            self.update_rollout(record, |rollout| {
                rollout.inherits = Some(Symptom::JobFailed);
            });
        }
        if record
            .rollout()
            .is_none_or(|rollout| rollout.inherits == Some(Symptom::JobFailed))
        {
            return false;
        }
        match last_end {
            Some(end) => matches!(end, JobEnd::Completed(_)),
            None => self
                .draft
                .rollouts()
                .nth(1)
                .is_some_and(|previous| previous.ran_well()),
        }
    }
}
