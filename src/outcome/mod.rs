//! What a workload's pods show, and what that makes of its latest change.

mod pod;
mod trouble;

use jiff::{SignedDuration, Timestamp};
pub use pod::Pod;
pub use trouble::Trouble;

use crate::api::{Doubt, Outcome, OutcomeResult, Record, Symptom, Text, Trigger};

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How long pods must stay healthy.
    pub soak: SignedDuration,
    /// How long a success may still turn out to be a rollback or a crash.
    pub rollback_window: SignedDuration,
}

/// One workload, as it is now.
#[derive(Debug)]
pub struct Observation<'a> {
    pub now: Timestamp,
    pub changed_at: Timestamp,
    pub replicas: usize,
    /// The pods of the current template, and of earlier ones.
    pub current: Vec<&'a Pod>,
    pub old: Vec<&'a Pod>,
    /// The containers in the template. Any other was injected.
    pub containers: Vec<&'a Text>,
    /// A container that started in this span does not have the ConfigMaps' present values.
    pub stale: Option<(Timestamp, Timestamp)>,
    /// The change is to mounted files, which reach running pods by themselves.
    pub reaches_running_pods: bool,
    /// The template needs a ConfigMap or a key that does not exist.
    pub lacks_config: bool,
    /// Why the ReplicaSet cannot make pods.
    pub replica_failure: Option<&'a str>,
    /// How long a pod may take to become ready.
    pub patience: SignedDuration,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Health {
    /// Rolling out, scaled to nothing, or not yet started with the change.
    #[default]
    Unproven,
    Healthy {
        since: Timestamp,
    },
    Troubled(Trouble),
}

impl Observation<'_> {
    fn is_fresh(&self, started: Timestamp) -> bool {
        self.stale.is_none_or(|(from, until)| started < from || started > until)
    }

    fn has_change(&self, pod: &Pod) -> bool {
        pod.last_start().is_none_or(|started| self.is_fresh(started))
    }

    /// The kubelet reads a container's variables a moment before it starts it.
    fn may_have_missed_change(&self, pod: &Pod) -> bool {
        const START_UP: SignedDuration = SignedDuration::from_secs(5);
        self.stale.zip(pod.last_start()).is_some_and(|((_, until), started)| {
            pod.created() + SignedDuration::from_secs(1) < until && (until..until + START_UP).contains(&started)
        })
    }

    pub fn health(&self) -> Health {
        let current = || self.current.iter().copied().filter(|pod| pod.counts());
        let troubles = current()
            .filter(|pod| self.reaches_running_pods || (self.has_change(pod) && !self.may_have_missed_change(pod)))
            .filter_map(|pod| Trouble::of_pod(self, pod));
        if let Some(mut trouble) =
            troubles.chain(Trouble::of_replica_set(self)).min_by_key(|it| (it.certain_at.is_none(), it.certain_at))
        {
            trouble.doubt = trouble.doubt.or_else(|| self.old_pods_fail().then_some(Doubt::OldPodsFailed));
            return Health::Troubled(trouble);
        }
        let is_complete = current().filter(|pod| pod.ready_since().is_some()).count() >= self.replicas;
        let proving = current().filter(|pod| self.has_change(pod)).filter_map(Pod::ready_since).min();
        match proving.filter(|_| is_complete && self.replicas > 0) {
            Some(ready) => Health::Healthy {
                since: current().filter_map(Pod::last_crash).fold(ready.max(self.changed_at), Timestamp::max),
            },
            None => Health::Unproven,
        }
    }

    /// Whether pods that do not have the change are in trouble too.
    fn old_pods_fail(&self) -> bool {
        let stale = self.current.iter().filter(|pod| !self.reaches_running_pods && !self.has_change(pod));
        self.old.iter().chain(stale).any(|pod| pod.counts() && pod.is_failing_since(self.changed_at))
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Decision {
    pub outcome: Option<Outcome>,
    /// When time alone could change the answer.
    pub recheck: Option<Timestamp>,
}

/// The outcome that `health` gives the workload's latest record, if it is a new one.
pub fn decide(record: &Record, health: &Health, timing: Timing, now: Timestamp) -> Decision {
    let outcome = &record.spec.outcome;
    let due = |at: Timestamp, outcome: Outcome| {
        if now >= at {
            Decision { outcome: Some(outcome), recheck: None }
        } else {
            Decision { outcome: None, recheck: Some(at) }
        }
    };
    let success = Outcome::new(OutcomeResult::Succeeded, now);
    let is_found = record.trigger() == Some(Trigger::Found);
    match (record.result(), health) {
        (OutcomeResult::Pending, Health::Healthy { .. }) if is_found => due(now, success),
        (OutcomeResult::Pending, Health::Healthy { since }) => due(*since + timing.soak, success),
        (OutcomeResult::Pending, Health::Troubled(trouble)) => {
            trouble.certain_at.map(|at| due(at, trouble.outcome(now))).unwrap_or_default()
        }
        // A full cluster or a lost registry, long after the rollout, says nothing about the change.
        (OutcomeResult::Succeeded, Health::Troubled(trouble))
            if !is_found
                && record.age(now) <= timing.rollback_window
                && matches!(trouble.symptom, Symptom::CrashLoop | Symptom::OutOfMemory | Symptom::ConfigError) =>
        {
            trouble.certain_at.map(|at| due(at, trouble.outcome(now))).unwrap_or_default()
        }
        (OutcomeResult::Failed, _) if !record.symptom().is_some_and(Symptom::is_from_pods) => Decision::default(),
        // It has recovered unaided once it has run for longer than it took to fail.
        (OutcomeResult::Failed, Health::Healthy { since }) => {
            let since = (*since).max(outcome.at.unwrap_or(*since));
            let detail = Some(smol_str::format_smolstr!("Recovered unaided after it {}.", record.past_tense()));
            due(since + timing.soak.max(outcome.failed_after.unwrap_or_default().0), Outcome { detail, ..success })
        }
        (OutcomeResult::Failed, Health::Troubled(trouble @ Trouble { certain_at: Some(at), .. }))
            if progress(Some(trouble.symptom), trouble.doubt) > progress(outcome.symptom, outcome.doubt)
                && record.age(now) <= timing.rollback_window =>
        {
            let doubt = trouble.doubt.or(outcome.doubt.filter(|doubt| doubt.is_outage()));
            due(*at, Outcome { doubt, ..trouble.outcome(now) })
        }
        (OutcomeResult::Failed, Health::Troubled(trouble))
            if outcome.doubt.is_none() && trouble.doubt.is_some_and(Doubt::is_outage) =>
        {
            due(now, Outcome { doubt: trouble.doubt, ..outcome.clone() })
        }
        _ => Decision::default(),
    }
}

/// How far pods got before they failed. Those that later get further, and fail there, say more about the change.
fn progress(symptom: Option<Symptom>, doubt: Option<Doubt>) -> u8 {
    match (symptom, doubt) {
        (_, Some(Doubt::NeverStarted)) => 0,
        (Some(Symptom::QuotaExceeded | Symptom::Unschedulable | Symptom::ImagePull), _)
        | (_, Some(Doubt::MissingSecret)) => 1,
        // A container that is about to crash is not ready either.
        (Some(Symptom::NotReady), _) => 2,
        _ => 3,
    }
}

#[cfg(test)]
mod tests;
