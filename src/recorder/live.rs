//! What the leader's watches show of one workload.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{LogAnswer, StandIn};
use crate::{
    api::Text,
    change::{Snapshot, Transition},
    objects::{
        Quantity,
        flagger::Canary,
        workload::{Replacement, Version},
    },
    outcome::{Pod, signal::Measurement},
    time::Saturating,
};

/// Kubernetes cuts its times to the second.
pub(super) const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Live<'a> {
    pub snapshot: &'a Snapshot,
    /// From the recorder's last snapshot to this one. It may take a while to work out, so the caller does that first.
    pub transition: &'a Transition,
    /// Oldest first. A CronJob has its Jobs here.
    pub revisions: &'a [Revision],
    pub refusals: &'a [Refusal],
    /// The workload that runs this one's template, if another does.
    pub stand_in: Option<&'a StandIn>,
    /// What Flagger says of it, if it is a Canary's target.
    pub canary: Option<&'a Canary>,
    pub samples: &'a [Sample],
    /// Prometheus' answer to a step's question, with the name of the record that it is for.
    pub measured: Option<&'a (Text, Measurement)>,
    /// The answer to a step's request for logs.
    pub logged: Option<&'a LogAnswer>,
    /// The numbers and objects of the last few revisions, newest first, once a step has asked for them.
    pub earlier: Option<&'a [(u32, Snapshot)]>,
    /// The cluster has all the records that it may have.
    pub is_at_record_cap: bool,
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

/// One container's working set, as `metrics.k8s.io` last showed it.
#[derive(Clone, Debug)]
pub struct Sample {
    pub pod: Text,
    pub container: Text,
    pub memory: Quantity,
}

impl<'a> Live<'a> {
    /// The revisions that the workload could go back to. A CronJob has none.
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

    /// The revision of the workload's present template, once its controller has made one.
    pub(super) fn current(&self) -> Option<&'a Revision> {
        let is_current = self.snapshot.workload.is_current();
        self.kept()
            .iter()
            .rfind(|revision| is_current(&revision.version))
    }

    pub(super) fn current_number(&self) -> Option<u32> {
        let stated = self.snapshot.workload.progress.revision;
        stated.or_else(|| Some(self.current()?.version.number))
    }

    /// The pods of every revision.
    pub(super) fn pods(&self) -> impl Iterator<Item = &'a Pod> + use<'a> {
        self.revisions.iter().flat_map(Revision::pods)
    }

    /// The pods of every revision but `current`.
    pub(super) fn old_pods(
        &self,
        current: &'a Revision,
    ) -> impl Iterator<Item = &'a Pod> + use<'a> {
        self.revisions
            .iter()
            .filter(|revision| revision.version != current.version)
            .flat_map(Revision::pods)
    }

    /// Why `owner` cannot make pods. A refusal stands until the next change, or until one of `pods` is made after it.
    pub(super) fn refusal(
        &self,
        owner: &Text,
        pods: &[Arc<Pod>],
        changed_at: Timestamp,
    ) -> Option<&'a str> {
        let standing = self.refusals.iter().find(|refusal| {
            refusal.of == *owner
                && refusal.at.plus(CLOCK_SLACK) >= changed_at
                && pods.iter().all(|pod| pod.created() <= refusal.at)
        })?;
        Some(&standing.message)
    }
}

impl Revision {
    pub(super) fn pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().map(AsRef::as_ref)
    }
}
