//! One look at a workload in a cluster: has it changed, and how is its latest change doing?

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Recording, Sample, Snapshot, memory::PodsSinceChange};
use crate::{
    api::{Action, Decision, OutcomeResult, Record, Text, Trigger, Verdict},
    change::Transition,
    history::KnownBy,
    judge::{Override, judge},
    objects::{
        Meta,
        workload::{Replacement, Version},
    },
    outcome::{Evidence, Health, Pod},
    time::Saturating,
};

/// `kubectl replace --force` deletes, and then creates.
pub const REPLACEMENT_TIME: SignedDuration = SignedDuration::from_mins(1);

/// Kubernetes cuts its times to the second.
pub(super) const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Live<'a> {
    pub snapshot: &'a Snapshot,
    /// From the recorder's last snapshot of it. Working this out may take a while, so it is done beforehand.
    pub transition: &'a Transition,
    /// Oldest first.
    pub revisions: &'a [Revision],
    pub refusals: &'a [Refusal],
    pub samples: &'a [Sample],
    /// The answer to a step's question, with the record that it is for.
    pub measured: Option<&'a (Text, crate::outcome::signal::Measurement)>,
    /// The objects of its last few revisions, newest first, once a step has asked for them.
    pub earlier: Option<&'a [(u32, Snapshot)]>,
    /// The cluster has all the records that it may have.
    pub is_full: bool,
}

/// One version of a workload's template, and its pods.
#[derive(Clone, Debug)]
pub struct Revision {
    pub version: Version,
    pub pods: Vec<Arc<Pod>>,
}

/// An Event that says why a workload, or one of its Jobs, could not make a pod.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// The name of the workload or the Job.
    pub of: Text,
    pub at: Timestamp,
    pub message: Text,
}

impl<'a> Live<'a> {
    /// The revisions that it could go back to. A Job is none.
    pub fn kept(&self) -> &'a [Revision] {
        if self.snapshot.workload.kind.replacement == Replacement::NextJob {
            &[]
        } else {
            self.revisions
        }
    }

    pub fn kept_versions(&self) -> Vec<Version> {
        let revisions = self.kept().iter();
        revisions.map(|revision| revision.version.clone()).collect()
    }

    pub(super) fn current(&self) -> Option<&'a Revision> {
        let is_current = self.snapshot.workload.is_current();
        self.kept().iter().rfind(|it| is_current(&it.version))
    }

    pub(super) fn current_number(&self) -> Option<u32> {
        self.snapshot
            .workload
            .progress
            .revision
            .or_else(|| Some(self.current()?.version.number))
    }

    /// Why `name` cannot make pods, if it has made none of these since, and nothing has changed since.
    pub(super) fn refusal(
        &self,
        name: &Text,
        pods: &[Arc<Pod>],
        changed_at: Timestamp,
    ) -> Option<&'a str> {
        let stands = |it: &&Refusal| {
            it.of == *name
                && it.at.plus(CLOCK_SLACK) >= changed_at
                && pods.iter().all(|pod| pod.created() <= it.at)
        };
        self.refusals
            .iter()
            .find(stands)
            .map(|it| it.message.as_str())
    }
}

impl Recording<'_> {
    pub(super) fn live(&mut self, live: &Live<'_>) {
        let transition = live.transition;
        self.settle();
        let latest = self.latest();
        let recorded = latest.as_ref().and_then(|latest| latest.rollout());
        let follows_record = transition
            .before
            .as_ref()
            .zip(recorded)
            .is_some_and(|(before, it)| before.is(&it.after));
        let is_ended = latest.as_ref().is_some_and(|it| !is_open(it));
        if !follows_record
            || !self.step.memory.is_caught_up
            || (is_ended && transition.changes.is_empty())
        {
            self.step.memory.pods = PodsSinceChange::default();
            self.catch_up(live);
            if self.step.waits_for.is_some() {
                return;
            }
        } else if !transition.changes.is_empty()
            || transition.replaces_pods
            || transition.only_respells()
        {
            // Someone may make the next change the moment that the first one's pods are ready.
            let memory = &mut self.step.memory;
            let seen = memory
                .snapshot
                .as_ref()
                .and_then(|it| it.workload.progress.revision)
                .unwrap_or(1);
            let are_ready = |it: &Revision| {
                it.version.number == seen && it.pods.iter().any(|pod| pod.ready_since().is_some())
            };
            let is_first = latest.is_some_and(|it| it.trigger() == Some(Trigger::Created));
            memory.pods.has_run |= is_first && live.revisions.iter().any(are_ready);
            self.record(
                transition,
                &live.snapshot.workload.meta,
                self.step.memory.changed_at.unwrap_or(self.now),
            );
        }
        let memory = &mut self.step.memory;
        (memory.snapshot, memory.changed_at, memory.is_caught_up) =
            (Some(live.snapshot.clone()), None, true);
        self.note_denied_config_map();
        self.observe(live);
        self.record_usage(&transition.after);
        self.settle();
        if let Some(latest) = self.latest() {
            self.step.memory.pods.has_soaked |= latest.passed_soak();
            self.ask_for_logs(
                &latest.name,
                &self.step.memory.pods.health.clone(),
                transition,
            );
        }
        self.consider_rollback(live);
    }

    fn settle(&mut self) {
        self.draft
            .settle(self.circumstances(self.now, &|_| KnownBy::Pods { ran: false }));
    }

    /// Ends the latest change on what its pods last showed, and begins the transition's record.
    pub(super) fn record(&mut self, transition: &Transition, meta: &Meta, at: Timestamp) {
        let pods = self.step.memory.pods.clone();
        let known_by = |_: &Record| KnownBy::Pods { ran: pods.has_run };
        let mut circumstances = self.circumstances(at, &known_by);
        if let Some(latest) = self.latest().filter(|_| !transition.changes.is_empty()) {
            self.draft
                .conclude(&latest.name, Evidence::LastLook(&pods.health), at);
            if !pods.was_ready
                && self
                    .draft
                    .reversed_by(transition, circumstances)
                    .iter()
                    .any(|it| it.name == latest.name)
            {
                let usual_startup = self.step.memory.usual_startup;
                self.draft.conclude(
                    &latest.name,
                    Evidence::GivenUp {
                        health: &pods.health,
                        usual_startup,
                    },
                    at,
                );
            }
            self.ask_for_logs(&latest.name, &pods.health, transition);
            self.settle();
        }
        if let Health::Troubled(trouble) = &pods.health {
            circumstances.failing_with = trouble.is_widespread().then_some(trouble.symptom);
        }
        let untried = self
            .latest()
            .filter(|latest| is_untried_edit(latest, &pods));
        let Some(record) = self.draft.begin(transition, circumstances) else {
            return;
        };
        // To take an edit out before it has done anything is no evidence against it.
        if let Some(edit) = untried.filter(|edit| {
            record
                .rollout()
                .is_some_and(|it| it.reverses.contains(&edit.name))
        }) {
            self.draft.conclude(&edit.name, Evidence::Replaced, at);
            self.draft.update(&edit.name, |spec| {
                spec.outcome.undone_at = Some(record.spec.changed_at);
            });
        }
        let assessment = judge(transition.clone(), Vec::new(), &self.world.history, at).summary();
        // Who wrote the override is added by the replica that saw it.
        let given = meta
            .annotations
            .r#override
            .as_deref()
            .and_then(Override::parse);
        let decision = given
            .filter(|_| assessment.verdict == Verdict::Hold)
            .map(|it| Decision {
                action: Action::Overridden,
                by: None,
                reason: Some(it.reason),
                token: Some(it.token),
            });
        self.draft.update(&record.name, |spec| {
            (spec.assessment, spec.decision) = (Some(Box::new(assessment)), decision.map(Box::new));
        });
        self.settle();
        self.step.memory.pods = PodsSinceChange::default();
    }

    /// The snapshot outlives its workload by a minute, in which a new one of that name is a change to it.
    pub(super) fn deleted(&mut self, since: Option<Timestamp>) {
        let memory = &mut self.step.memory;
        let (pods, was_seen) = (std::mem::take(&mut memory.pods), memory.snapshot.is_some());
        let forget_at = since
            .map(|since| since.plus(REPLACEMENT_TIME))
            .filter(|at| *at > self.now);
        memory.snapshot.take_if(|_| forget_at.is_none());
        memory.bystander = None;
        // A record that was restored before its workload is still waiting for it.
        if let Some(latest) = self.latest().filter(|_| was_seen) {
            self.draft
                .conclude(&latest.name, Evidence::LastLook(&pods.health), self.now);
            self.draft
                .conclude(&latest.name, Evidence::Replaced, self.now);
            self.settle();
            self.look_again(forget_at);
        }
    }
}

/// Whether the record is of a ConfigMap's edit that no pod has started with.
///
/// A running program may have reloaded a file. Its undo is then worth keeping, unless the edit is warned about already.
fn is_untried_edit(record: &Record, pods: &PodsSinceChange) -> bool {
    let has_file = record
        .spec
        .changes
        .iter()
        .any(|change| change.setting.starts_with("config."));
    let is_warned_about = record
        .spec
        .assessment
        .as_ref()
        .is_some_and(|it| it.verdict.is_risky());
    record.trigger() == Some(Trigger::ConfigEdit)
        && record.result() == OutcomeResult::Pending
        && pods.health == Health::Unproven
        && !(pods.was_ready || pods.has_run)
        && (!has_file || is_warned_about)
}

/// Whether the record is of the state that its workload is in, as far as is known.
pub(super) fn is_open(record: &Record) -> bool {
    !matches!(
        record.result(),
        OutcomeResult::Superseded | OutcomeResult::RolledBack
    )
}
