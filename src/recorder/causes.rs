//! What, outside a workload, may have made it fail.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use super::{Recording, file_changes, outage::Spell};
use crate::{
    api::{OutcomeResult, PossibleCause, Record, Suspicion, Target, Trigger},
    neighbours::{NearbyChange, Neighbours, is_far_fetched},
    time::Saturating,
};

/// However short the soak, harm that begins this soon after a change may be its doing.
pub(super) const HARM_WINDOW: SignedDuration = SignedDuration::from_mins(10);
/// A rollout that has not passed its soak by now is stuck or idle, and no longer news.
const LONGEST_ROLLOUT: SignedDuration = SignedDuration::from_hours(1);
/// Changes that are this close together are one release, and their order says nothing.
const RELEASE: SignedDuration = SignedDuration::from_mins(1);
/// Two workloads that fall together may be seen to do so in either order.
const AT_ONCE: SignedDuration = SignedDuration::from_secs(30);
/// Pods' times are cut to the second.
pub(super) const SLACK: SignedDuration = SignedDuration::from_secs(1);
const MOST_CAUSES: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Explanation {
    /// Likeliest first.
    pub causes: Vec<PossibleCause>,
    /// Something that the workload depends on has changed or gone down since its own last change, which is not to blame.
    pub acquits: bool,
}

impl Explanation {
    pub fn is_empty(&self) -> bool {
        self.causes.is_empty() && !self.acquits
    }
}

impl<'a> Recording<'a> {
    /// Why the workload, which had been running as `own` left it, may have begun to fail.
    ///
    /// `is_at_start` says that it is failing to start, which shows changes that its running pods had never noticed.
    pub(super) fn explain(&self, own: &Record, is_at_start: bool) -> Explanation {
        if !self.dependencies_stopped().is_empty() {
            return Explanation {
                causes: Vec::new(),
                acquits: true,
            };
        }
        let onset = self.onset();
        // What came with its own change, before that had passed its soak, is no likelier than it is.
        let since = if own.passed_soak() {
            own.spec.changed_at
        } else {
            own.spec.changed_at.plus(RELEASE)
        };
        let earliest =
            since.max(onset.minus(self.recorder.timing.rollback_window.max(HARM_WINDOW)));
        let last_start = self.memory.started_well_at.unwrap_or(since);
        let mut changes = Neighbours::of(self.world).changes_around(self.target, earliest);
        changes.retain(|NearbyChange { record, .. }| {
            let is_first_felt = is_at_start && record.spec.changed_at > last_start;
            was_in_effect(record, onset) && (self.is_recent(record, onset) || is_first_felt)
        });

        let mut down = self.dependencies_down();
        down.retain(|(_, spell)| spell.since >= since.max(onset.minus(HARM_WINDOW)));
        changes.retain(|change| self.accounts_for_all(change.record, &down));
        if changes.is_empty() && down.is_empty() {
            return Explanation {
                causes: self.only_change_beside(own, onset).into_iter().collect(),
                acquits: false,
            };
        }
        Explanation {
            causes: self.rank(changes, &down),
            acquits: true,
        }
    }

    /// A far-fetched change comes last. The one that accounts for most of what fell at once comes first, and then one to
    /// what is down, one that no healthy workload stands in front of, and the latest.
    fn rank(
        &self,
        changes: Vec<NearbyChange<'_>>,
        down: &[(Target, &Spell)],
    ) -> Vec<PossibleCause> {
        let (neighbours, onset) = (Neighbours::of(self.world), self.onset());
        let mut fallen: Vec<_> = self.recorder.failing().collect();
        fallen.retain(|(_, spell)| onset.duration_since(spell.since).abs() <= AT_ONCE);
        let is_down = |target: &Target| down.iter().any(|(dependency, _)| dependency == target);
        let mut ranked = Vec::new();
        for NearbyChange { record, link } in changes {
            let mut reached = neighbours.reached_by(record);
            reached.insert(record.target());
            let nearness = (
                !is_far_fetched(record, link.tie),
                fallen
                    .iter()
                    .filter(|(other, _)| reached.contains(*other))
                    .count(),
                is_down(&link.target),
                link.through.as_ref().is_none_or(is_down),
            );
            ranked.push((nearness, record.spec.changed_at, record.reference()));
        }
        ranked.sort_by_key(|(nearness, time, _)| Reverse((*nearness, *time)));
        let Some(&(nearest, latest, _)) = ranked.first() else {
            return Vec::new();
        };
        let causes = ranked.into_iter().map(|(nearness, time, change)| {
            let suspicion = if nearness == nearest && time.plus(RELEASE) >= latest {
                Suspicion::Likeliest
            } else {
                Suspicion::Possible
            };
            PossibleCause { change, suspicion }
        });
        causes.take(MOST_CAUSES).collect()
    }

    /// What the workload depends on, and was down when it began to fail, or had only just been.
    pub(super) fn dependencies_down(&self) -> Vec<(Target, &'a Spell)> {
        let (neighbours, onset) = (Neighbours::of(self.world), self.onset());
        let dependents = neighbours.dependents(self.target);
        let mut down = Vec::new();
        for link in neighbours.dependencies(self.target) {
            let Some(spell) = self.recorder.spell(&link.target) else {
                continue;
            };
            // Where two call each other, the one that fell later is the victim.
            let is_mutual = dependents.iter().any(|other| other.target == link.target);
            let latest_start = if is_mutual {
                onset
            } else {
                onset.plus(AT_ONCE)
            };
            let had_ended = spell
                .well_since
                .is_some_and(|well| well.plus(AT_ONCE) < onset);
            if spell.is_down && spell.since <= latest_start && !had_ended {
                down.push((link.target, spell));
            }
        }
        down
    }

    /// What the workload depends on, and was scaled to zero shortly before it began to fail.
    pub(super) fn dependencies_stopped(&self) -> Vec<Target> {
        let shortly_before = self.onset().minus(HARM_WINDOW)..=self.onset().plus(AT_ONCE);
        let has_stopped = |dependency: &Target| {
            let stopped_at = self
                .recorder
                .memory(dependency)
                .and_then(|memory| memory.stopped_at);
            stopped_at.is_some_and(|at| shortly_before.contains(&at))
        };
        let dependencies = Neighbours::of(self.world)
            .dependencies(self.target)
            .into_iter();
        dependencies
            .map(|link| link.target)
            .filter(has_stopped)
            .collect()
    }

    /// Whether the change is within its soak or ten minutes, whichever is longer.
    fn is_recent(&self, change: &Record, onset: Timestamp) -> bool {
        let outcome = &change.spec.outcome;
        let age = onset.duration_since(change.spec.changed_at);
        let was_soaking = match change.result() {
            OutcomeResult::Pending => true,
            _ => outcome
                .soaked_at()
                .or(outcome.at)
                .is_some_and(|at| at >= onset),
        };
        // An edit of a ConfigMap may wait for days until pods start with it, and its soak begins then.
        let has_waited = change.trigger() == Some(Trigger::ConfigEdit) && change.has_reached_pods();
        age <= self.recorder.timing.soak.max(HARM_WINDOW)
            || (was_soaking && (age <= LONGEST_ROLLOUT || has_waited))
    }

    /// A change is no cause where there is an outage, or where a dependency went down that it cannot have reached.
    pub(super) fn accounts_for_all(&self, change: &Record, down: &[(Target, &Spell)]) -> bool {
        let explains_down = down.is_empty() || {
            let reached = Neighbours::of(self.world).reached_by(change);
            down.iter().all(|(dependency, spell)| {
                let is_reached = *dependency == change.target() || reached.contains(dependency);
                is_reached && spell.since.plus(SLACK) >= change.spec.changed_at
            })
        };
        explains_down && !self.is_outage(&self.bystanders_of(change))
    }

    /// An address is often in a Secret, so the only change in the namespace may be to something that the workload calls.
    fn only_change_beside(&self, own: &Record, onset: Timestamp) -> Option<PossibleCause> {
        let history = &self.world.history;
        let mut changes = history
            .since(&self.target.namespace, onset.minus(HARM_WINDOW))
            .filter(|record| record.is_rollout() && was_in_effect(record, onset));
        let (Some(only), None) = (changes.next(), changes.next()) else {
            return None;
        };
        let is_later = own.passed_soak() && only.spec.changed_at > own.spec.changed_at;
        // A known dependency has been ruled out already. Others in the namespace may well be its unseen callers too.
        let is_known = Neighbours::of(self.world)
            .reached_by(only)
            .contains(self.target);
        let mut elsewhere = self.bystanders_of(only);
        elsewhere.retain(|(other, _)| other.namespace != self.target.namespace);
        (is_later && !is_known && !self.is_outage(&elsewhere)).then(|| PossibleCause {
            change: only.reference(),
            suspicion: Suspicion::Inferred,
        })
    }
}

/// Whether the record is of a change that anything could have felt at this time.
fn was_in_effect(record: &Record, time: Timestamp) -> bool {
    let spec = &record.spec;
    let is_only_stored = spec.target_ref.kind.is_workload()
        && record.trigger() == Some(Trigger::ConfigEdit)
        && !record.has_reached_pods()
        && !record.has_failed_pods()
        && file_changes(record).next().is_none();
    !spec.changes.is_empty()
        && record.trigger() != Some(Trigger::Created)
        && !is_only_stored
        && spec.changed_at <= time.plus(SLACK)
        && spec.outcome.undone_at().is_none_or(|undone| undone > time)
}
