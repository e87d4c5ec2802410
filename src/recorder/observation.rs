//! Chooses which pods say something about a change, and gathers what `outcome` needs to read them.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{
    Recording, file_changes,
    live::{CLOCK_SLACK, Live, Revision},
};
use crate::{
    api::{Record, Symptom, Text, Trigger},
    blame::{Position, blamed},
    change::State,
    history::Draft,
    model::Path,
    objects::{Workload, workload::Replacement},
    outcome::{Observation, Pod, Trouble},
    settings::{ReadAs, base_name},
    time::Saturating,
};

/// A change's first pods may be dated this long before its record is.
pub(super) const EARLY_POD: SignedDuration = SignedDuration::from_secs(2);
/// Kubernetes' default for `progressDeadlineSeconds`.
const USUAL_DEADLINE: SignedDuration = SignedDuration::from_mins(10);
/// However short the soak, a pod has this long to become ready.
const LEAST_PATIENCE: SignedDuration = SignedDuration::from_secs(30);

impl Recording<'_> {
    /// What the pods of a workload with revisions show of `record`, its latest.
    pub(super) fn observation<'b>(
        &'b self,
        live: &Live<'b>,
        current: &'b Revision,
        record: &'b Record,
    ) -> Observation<'b> {
        let workload = &live.snapshot.workload;
        let needed = workload.progress.needed as usize;
        let lost = live
            .pods()
            .filter(|pod| self.is_lost(workload, pod))
            .count();
        let by_event = || live.refusal(&workload.meta.name, &current.pods, record.spec.changed_at);
        Observation {
            replicas: needed.saturating_sub(lost).max(needed.min(1)),
            current: current
                .pods()
                .filter(|pod| !self.is_lost(workload, pod))
                .collect(),
            old: self.witnesses(live, current, record),
            stale: stale_span(&self.draft, record, &live.transition.after),
            reaches_running_pods: reaches_running_pods(workload, record),
            refusal: workload.progress.refusal.as_deref().or_else(by_event),
            suspect_nodes: self.suspect_nodes(record, current.pods()),
            ..self.observation_without_pods(live, record)
        }
    }

    /// The part of an observation that is the same for revisions and for Jobs.
    pub(super) fn observation_without_pods<'b>(
        &'b self,
        live: &Live<'b>,
        record: &'b Record,
    ) -> Observation<'b> {
        let progress = &live.snapshot.workload.progress;
        let state = &live.transition.after;
        let outcome = &record.spec.outcome;
        let soaked_at = if record.passed_soak() {
            outcome.soaked_at().or(outcome.at)
        } else {
            None
        };
        let untested = record
            .rollout()
            .into_iter()
            .flat_map(|rollout| &rollout.untested);
        let deadline = progress.deadline_seconds.map_or(USUAL_DEADLINE, |seconds| {
            SignedDuration::from_secs(seconds.into())
        });
        let soak = self.recorder.timing.soak.max(LEAST_PATIENCE);
        Observation {
            now: self.now,
            changed_at: record.spec.changed_at,
            soaked_at,
            changes: record.spec.changes.iter().chain(untested).collect(),
            replicas: progress.needed as usize,
            containers: state.containers.iter().map(|(name, _)| name).collect(),
            lacks_config: state.lacks_config(),
            patience: deadline
                .min(soak.saturating_add(state.startup_allowance()))
                .max(self.least_patience(state)),
            others_fail: self.is_outage(&self.bystanders_of(record)),
            ..Observation::default()
        }
    }

    /// A DaemonSet's pod on a lost node never becomes ready, and a large cluster always has one.
    fn is_lost(&self, workload: &Workload, pod: &Pod) -> bool {
        workload.kind.replacement == Replacement::PerNode
            && pod.node().is_some_and(|node| self.is_unhealthy(node))
    }

    pub(super) fn is_unhealthy(&self, node: &Text) -> bool {
        let known = self.world.inventory.nodes().get(node);
        known.is_some_and(|node| !node.is_healthy)
    }

    /// The old pods whose trouble would point at an outage. Those of a change that failed by its own fault do not,
    /// and nor do those that have got an edit of a ConfigMap with it.
    fn witnesses<'b>(
        &self,
        live: &Live<'b>,
        current: &'b Revision,
        record: &Record,
    ) -> Vec<&'b Pod> {
        let mut pods: Vec<_> = live.old_pods(current).collect();
        if let Some(failure) = self.mended_by(record)
            && !blamed(failure).is_empty()
        {
            pods.retain(|pod| pod.created() < failure.spec.changed_at.minus(EARLY_POD));
        }
        if let Some(edit) = self.unproven_edit(record) {
            let is_mounted = edits_mounted_file(&live.snapshot.workload, edit);
            // A pod reads its variables again only when it restarts, so its first crash was with the old ones.
            let restarts_anyway = self.exits_as_usual();
            pods.retain(|pod| {
                !is_mounted
                    && !restarts_anyway
                    && pod.created().plus(CLOCK_SLACK) < edit.spec.changed_at
            });
        }
        pods
    }

    /// The earliest record since the workload last ran well that edits a ConfigMap in place, up to `latest`.
    fn unproven_edit<'b>(&'b self, latest: &'b Record) -> Option<&'b Record> {
        let is_carried = |record: &&Record| {
            record.spec.changes.iter().any(|change| {
                latest
                    .untested()
                    .iter()
                    .any(|untested| untested.same_setting(change))
            })
        };
        let earlier = self
            .draft
            .rollouts()
            .skip(1)
            .map(AsRef::as_ref)
            .take_while(is_carried);
        let edits = |record: &&Record| {
            record
                .rollout()
                .is_some_and(|rollout| !rollout.edited_keys.is_empty())
        };
        let unproven = [latest]
            .into_iter()
            .chain(earlier)
            .take_while(|record| !record.passed_soak());
        unproven.filter(edits).last()
    }

    /// Those of these pods' nodes that are unhealthy, or on which unchanged workloads are failing.
    pub(super) fn suspect_nodes<'b>(
        &self,
        change: &Record,
        pods: impl Iterator<Item = &'b Pod>,
    ) -> BTreeSet<&'b Text> {
        // Where there is only one node, that other workloads fail on it says nothing about the node.
        let has_several = self.world.inventory.nodes().len() > 1;
        let bystanders = self.bystanders_of(change);
        let others_fail_on = |node: &Text| {
            bystanders
                .iter()
                .any(|(_, spell)| spell.nodes.contains(node))
        };
        pods.filter_map(Pod::node)
            .filter(|node| self.is_unhealthy(node) || (has_several && others_fail_on(node)))
            .collect()
    }
}

/// Whether a pod or a Job that was made at this time is late enough to have the record's change.
pub(super) fn was_made_after(made: Timestamp, record: &Record) -> bool {
    match record.trigger() {
        Some(Trigger::Found) => true,
        Some(Trigger::ConfigEdit) => made > record.spec.changed_at,
        _ => made.plus(EARLY_POD) >= record.spec.changed_at,
    }
}

/// The limit that a container ran into, if it ran out of memory.
pub(super) fn memory_limit(trouble: &Trouble, state: &State) -> Option<Text> {
    if trouble.symptom != Symptom::OutOfMemory {
        return None;
    }
    memory_limit_of(state, Some(trouble.container.as_ref()?))
}

pub(super) fn memory_limit_of(state: &State, container: Option<&Text>) -> Option<Text> {
    state
        .values(&Path::MEMORY_LIMIT, container)
        .next()
        .map(|limit| limit.text().into())
}

/// Whether the kubelet updates a ConfigMap that is read in this way while the pod runs.
pub(super) fn is_updated_in_place(usage: &ReadAs) -> bool {
    matches!(
        usage,
        ReadAs::Files {
            sub_path: false,
            ..
        }
    )
}

/// Whether the record is of an edit to a file that running pods get with no restart.
fn reaches_running_pods(workload: &Workload, record: &Record) -> bool {
    record.trigger() == Some(Trigger::ConfigEdit) && edits_mounted_file(workload, record)
}

fn edits_mounted_file(workload: &Workload, record: &Record) -> bool {
    let is_mounted = |config_map: &Text| {
        workload.template.references.iter().any(|reference| {
            base_name(&reference.config_map) == config_map && is_updated_in_place(&reference.usage)
        })
    };
    file_changes(record).any(|change| change.config_map.as_ref().is_some_and(is_mounted))
}

/// A container that started in this span of time does not have the ConfigMaps' present values.
fn stale_span(draft: &Draft, latest: &Record, state: &State) -> Option<(Timestamp, Timestamp)> {
    let edit = if latest.trigger() == Some(Trigger::ConfigEdit) || is_missed_edit(draft, latest) {
        latest
    } else {
        let unproven = draft
            .rollouts()
            .skip(1)
            .take_while(|record| !record.passed_soak());
        unproven
            .take(10)
            .find(|record| has_standing_edit(record, state))?
    };
    // An undo restores what the containers from before the undone edit still have.
    let undone = edit
        .rollout()?
        .undoes
        .as_ref()
        .and_then(|name| draft.get(name.text()));
    let start = undone.map_or(Timestamp::MIN, |undone| {
        undone.spec.changed_at.minus(CLOCK_SLACK)
    });
    Some((start, edit.spec.changed_at))
}

/// Whether the record edited a ConfigMap, and `state` still has one of the values that it set.
fn has_standing_edit(record: &Record, state: &State) -> bool {
    record.trigger() != Some(Trigger::Created)
        && record.spec.changes.iter().any(|change| {
            change.config_map.is_some()
                && Position::of_value(change, state.value_of(change)) == Position::At
        })
}

/// Whether the workload was found with the template that it had, so that only its ConfigMaps can have changed.
fn is_missed_edit(draft: &Draft, latest: &Record) -> bool {
    let previous = draft.rollouts().nth(1).and_then(|record| record.rollout());
    let (Some(found), Some(previous)) = (latest.rollout(), previous) else {
        return false;
    };
    found.trigger == Trigger::Found
        && found.after.template == previous.after.template
        && found.after.settings != previous.after.settings
}
