//! Reads a workload's pods, and concludes or revises its latest record.

use jiff::{SignedDuration, Timestamp};
use smol_str::format_smolstr;

use super::{
    Recording,
    causes::Explanation,
    live::{Live, Revision},
    observation::{EARLY_POD, memory_limit},
};
use crate::{
    api::{OutcomeResult, Record, Symptom, Trigger},
    change::State,
    objects::{Trial, workload::Replacement},
    outcome::{Evidence, Health, Observation, Pod, Trouble},
    time::Saturating,
};

/// A crash that is not repeated is over after a few seconds, and no event says so.
const AFTER_CRASH: SignedDuration = SignedDuration::from_secs(11);

/// How long a controller gets to replace a broken pod by itself.
const TIME_TO_REPLACE: SignedDuration = SignedDuration::from_secs(11);

impl Recording<'_> {
    pub(super) fn observe_pods(&mut self, live: &Live<'_>) {
        let workload = &live.snapshot.workload;
        // Until its controller acts on the new spec, the revision and the conditions are those of the template before.
        if !workload.progress.is_acted_on {
            return;
        }
        // `record` stays as this look found it. The steps below edit the draft.
        let (Some(current), Some(record)) = (live.current(), self.latest()) else {
            return;
        };
        let trial = self.trial_of(live, &record);
        let health = self.read_pods(live, current, &record, trial.as_ref());

        let awaits_metrics = self.consult_metrics(live, current, &record, &health);
        let is_respelt = fails_after_respelling(&record, &live.transition.after, &health);
        let explanation = match &health {
            Health::Troubled(trouble) if !is_respelt => {
                self.explain_trouble(current, &record, trouble)
            }
            _ => Explanation::default(),
        };
        if !awaits_metrics && !is_respelt && !explanation.acquits {
            let recheck = self.conclude(&record, Evidence::Pods(&health, self.recorder.timing));
            self.look_again(recheck);
        }
        if let Health::Troubled(trouble) = &health {
            self.watch_trouble(trouble);
            self.note_failed_undo(&record, trouble, current.pods());
            self.reconsider_harm();
            self.record_relapse(live, &record, trouble, explanation);
        }
        if let Some(trial) = &trial {
            self.hear_verdict(trial);
        } else if workload.kind.replacement != Replacement::Surge {
            self.note_blocking_pod(live, current, &record);
        }
        if let Health::Healthy { since } = health {
            self.note_healthy_pods(current, since);
            self.end_harm_if_steady(live, since);
        }
        self.follow_up_outcome(live, current, &record, &health);
    }

    /// Works out how the pods are, and remembers it.
    fn read_pods(
        &mut self,
        live: &Live<'_>,
        current: &Revision,
        record: &Record,
        trial: Option<&Trial>,
    ) -> Health {
        let older = current
            .pods()
            .filter(|pod| pod.created().plus(EARLY_POD) < record.spec.changed_at);
        let seen = &mut self.memory.pods;
        let at_change = seen
            .exits_before
            .get_or_insert_with(|| older.flat_map(Pod::exits).collect());
        let exits_before = [seen.usual_exits.as_slice(), at_change].concat();
        let observation = Observation {
            exits_before: &exits_before,
            ..self.observation(live, current, record)
        };
        let mut health = observation.health();
        let is_any_ready = observation.ready().next().is_some();
        let mut needed = self.memory.pods.needed.clone();
        if !matches!(&health, Health::Troubled(trouble) if trouble.is_evident) {
            // What healthy containers use is remembered for the rule that warns of too low a limit.
            needed.note(live, observation.started());
        }

        let is_on_trial = trial.is_some_and(|trial| *trial != Trial::Promoted);
        if is_on_trial && health != Health::Unproven {
            self.memory.pods.last_shown = health.clone();
        }
        match &mut health {
            Health::Healthy { .. } if is_on_trial => health = Health::Unproven,
            Health::Healthy { .. } => self.memory.pods.has_run = true,
            Health::Troubled(trouble) => {
                trouble.memory_limit = memory_limit(trouble, &live.transition.after);
            }
            Health::Unproven => {}
        }
        let is_served = live
            .old_pods(current)
            .any(|pod| pod.counts() && pod.ready_since().is_some());
        self.note_spell(record, &health, is_served);
        self.note_starts(live);
        self.note_stop(live, &health);
        if let Some(slowest) = live.pods().filter_map(Pod::startup).max() {
            self.memory.usual_startup = slowest;
        }
        self.memory.pods.was_ready |= is_any_ready;
        self.memory.pods.needed = needed;
        self.memory.pods.health = health.clone();
        health
    }

    fn note_starts(&mut self, live: &Live<'_>) {
        let steady_since = self.now.minus(self.steady());
        let is_steady = |pod: &&Pod| pod.ready_since().is_some_and(|since| since <= steady_since);
        let newest = live
            .pods()
            .filter(is_steady)
            .filter_map(Pod::last_start)
            .max();
        self.memory.started_well_at = self.memory.started_well_at.max(newest);
        let failed = live.pods().filter_map(Pod::last_failed_start).max();
        self.memory.started_badly_at = self.memory.started_badly_at.max(failed);
    }

    /// A count of replicas is no setting, so no record shows that a workload's callers have lost it.
    fn note_stop(&mut self, live: &Live<'_>, health: &Health) {
        if live.snapshot.workload.progress.replicas == 0 {
            if self.memory.pods.has_run && !self.is_flaggers_target() {
                self.memory.stopped_at.get_or_insert(self.now);
            }
        } else if matches!(health, Health::Healthy { .. }) {
            self.memory.stopped_at = None;
        }
    }

    /// Asks for a look when the trouble will have become a failure, or may be over.
    fn watch_trouble(&mut self, trouble: &Trouble) {
        self.look_again(trouble.certain_at.filter(|at| *at > self.now));
        let is_crash = matches!(trouble.symptom, Symptom::CrashLoop | Symptom::OutOfMemory);
        if is_crash && trouble.is_running {
            self.look_again(self.now.plus(AFTER_CRASH));
        }
    }

    /// Pods that fail outright while their record does not get a record of their own, which blames no setting.
    ///
    /// `before` is the latest record as it was before this look read the pods.
    fn record_relapse(
        &mut self,
        live: &Live<'_>,
        before: &Record,
        trouble: &Trouble,
        explanation: Explanation,
    ) {
        let Some(latest) = self.latest() else { return };
        let has_failed = trouble.is_outright() && trouble.is_certain(self.now);
        if latest.result() == OutcomeResult::Failed && before.result() != OutcomeResult::Failed {
            // Its own last change has just been blamed, since no dependency is known to explain it.
            if !explanation.is_empty() {
                self.note_harm(&latest, trouble, explanation);
            }
            return;
        }
        if !explanation.is_empty() {
            if has_failed || self.has_lost_readiness(live, trouble) {
                self.record_harm(live, trouble, explanation);
            }
            return;
        }
        // A fault that takes hours to show brings one crash at a time, and is still the failure that is on record.
        let is_new_failure =
            self.has_failed_anew(&latest) && self.now.duration_since(self.onset()) >= self.steady();
        if !has_failed || !(latest.result() == OutcomeResult::Succeeded || is_new_failure) {
            return;
        }
        self.reopen_harm();
        let scopes = self.world.history.scopes();
        if let Some(relapse) = self.draft.relapse(live.transition, scopes, self.now) {
            // How long the pods had run says nothing of how long they must run again to be trusted.
            let after = if relapse.trigger() == Some(Trigger::Restarted) {
                SignedDuration::ZERO
            } else {
                trouble.after
            };
            let health = Health::Troubled(Trouble {
                after,
                ..trouble.clone()
            });
            self.conclude(&relapse, Evidence::Pods(&health, self.recorder.timing));
        }
    }

    /// A pod that is replaced in place must first be ready, so one that a failed change broke waits for a person.
    fn note_blocking_pod(&mut self, live: &Live<'_>, current: &Revision, record: &Record) {
        let is_mending = record
            .rollout()
            .is_some_and(|rollout| rollout.mends.is_some());
        let is_broken = |pod: &&Pod| pod.counts() && pod.ready_since().is_none();
        let mut advice = None;
        if is_mending && let Some(pod) = live.old_pods(current).find(is_broken) {
            let due = record.spec.changed_at.plus(TIME_TO_REPLACE);
            if self.now < due {
                self.look_again(due);
            } else {
                advice = Some(format_smolstr!(
                    "Pod {pod} still has the failed revision, and Kubernetes will not replace it. Run: kubectl -n {} delete pod {pod}",
                    self.target.namespace,
                    pod = pod.name()
                ));
            }
        }
        // With no advice, this takes an earlier one off the record.
        self.conclude(record, Evidence::Blocked(advice));
    }

    /// Keeps on the latest record what the gate and a rollback need to know of its healthy pods.
    fn note_healthy_pods(&mut self, current: &Revision, since: Timestamp) {
        let Some(latest) = self.latest() else { return };
        let Some(rollout) = latest.rollout() else {
            return;
        };
        let is_new_revision = rollout
            .revision
            .is_some_and(|known| known != current.version.number);
        match latest.result() {
            OutcomeResult::Pending if rollout.trigger == Trigger::ConfigEdit => {
                self.update_rollout(&latest, |rollout| rollout.has_reached_pods = true);
            }
            // A new stamp or a generated Secret makes a revision and no record. A rollback must not go back past it.
            OutcomeResult::Succeeded if is_new_revision => {
                let soaked = since.plus(self.recorder.timing.soak);
                if self.now < soaked {
                    self.look_again(soaked);
                } else {
                    self.note_revision(&latest, current);
                }
            }
            _ => {}
        }
    }

    /// Notes the revision that an outcome is of, and lets a success clear the earlier failures that it disproves.
    ///
    /// `before` is the latest record as it was before this look read the pods.
    fn follow_up_outcome(
        &mut self,
        live: &Live<'_>,
        current: &Revision,
        before: &Record,
        health: &Health,
    ) {
        let Some(latest) = self.latest() else { return };
        if latest.result() == OutcomeResult::Pending {
            return;
        }
        let is_just_revised = latest.spec != before.spec;
        if is_just_revised {
            self.note_revision(&latest, current);
        }
        if latest.result() != OutcomeResult::Succeeded {
            return;
        }
        let is_idle = live.snapshot.workload.progress.replicas == 0;
        let running_since = match health {
            Health::Healthy { since } => *since,
            _ if is_idle && is_just_revised => latest.spec.changed_at,
            _ => return,
        };
        let later = self
            .draft
            .teach(&latest, &live.transition.after, running_since, self.now);
        self.look_again(later);
    }

    fn note_revision(&mut self, record: &Record, current: &Revision) {
        self.update_rollout(record, |rollout| {
            rollout.revision = Some(current.version.number);
        });
    }
}

/// Whether pods fail after a change of order or spelling alone. That is a new failure, and not the soaked record's.
fn fails_after_respelling(record: &Record, live: &State, health: &Health) -> bool {
    matches!(health, Health::Troubled(_))
        && record.passed_soak()
        && record
            .rollout()
            .is_some_and(|rollout| live.is_retyped(&rollout.after))
}
