//! Which other workloads are failing, and whether that points at an outage.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::Recording;
use crate::{
    api::{Record, Target, Text, Trigger},
    neighbours::{Link, Neighbours},
    outcome::{Health, OUTAGE_SPREAD, Trouble},
    time::Saturating,
};

/// Trouble that is over sooner than this is no sign of anything.
const BRIEF_TROUBLE: SignedDuration = SignedDuration::from_secs(5);
/// New pods feel an outage at once, and running ones within this time, through their probes and timeouts.
const NOTICED_WITHIN: SignedDuration = SignedDuration::from_mins(2);
/// However long the soak, a workload that has been healthy for the longer of these is well again.
const STEADY: [SignedDuration; 2] = [SignedDuration::from_secs(10), SignedDuration::from_mins(1)];

/// A workload's latest spell of serious trouble.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Spell {
    pub since: Timestamp,
    /// When its pods were last seen to become healthy, unless they have failed since.
    pub well_since: Option<Timestamp>,
    pub nodes: BTreeSet<Text>,
    /// It had been running well, and has had no change since.
    pub is_unchanged: bool,
    /// So much of it is failing that its callers would notice.
    pub is_down: bool,
    /// Its record names another object's change as the likeliest cause.
    pub is_explained: bool,
}

impl Spell {
    fn is_down_now(&self) -> bool {
        self.is_down && self.well_since.is_none()
    }

    /// A bystander is in trouble with no change. Several of them point at an outage.
    pub fn is_bystander(&self) -> bool {
        self.is_unchanged && self.well_since.is_none()
    }
}

impl Recording<'_> {
    /// How long pods must be healthy for a spell of trouble to be over. Those in a crash loop are often ready in between.
    pub(super) fn steady(&self) -> SignedDuration {
        self.recorder.timing.soak.clamp(STEADY[0], STEADY[1])
    }

    /// Whether the pods had been healthy for that long at the last look, or have been since.
    pub(super) fn has_been_well(&self) -> bool {
        let health = &self.memory.pods.health;
        matches!(health, Health::Healthy { since } if self.now.duration_since(*since) >= self.steady())
    }

    /// Whether the record's failure had given way to health, and this is another spell.
    pub(super) fn has_failed_anew(&self, record: &Record) -> bool {
        let failed_at = record.spec.outcome.at.filter(|_| record.has_failed_pods());
        failed_at.is_some_and(|at| self.onset() > at)
    }

    /// When the present trouble began.
    pub(super) fn onset(&self) -> Timestamp {
        let spell = self.memory.spell.as_ref();
        let present = spell.filter(|spell| !self.is_over(spell));
        present.map_or(self.now, |spell| spell.since)
    }

    fn is_over(&self, spell: &Spell) -> bool {
        let well_for = spell.well_since.map(|since| self.now.duration_since(since));
        well_for.is_some_and(|time| time >= self.steady())
    }

    /// Begins, carries on or ends the workload's spell. `is_served` says that old pods still take its calls.
    pub(super) fn note_spell(&mut self, record: &Record, health: &Health, is_served: bool) {
        match health {
            Health::Troubled(trouble) if self.is_serious(trouble) => {
                let mut since = self.onset().min(trouble.since);
                // A new leader has only the record to tell it that the trouble is not new.
                if self.memory.spell.is_none() && record.has_failed_pods() {
                    since = since.min(record.spec.outcome.at.unwrap_or(since));
                }
                self.memory.spell = Some(Spell {
                    since,
                    well_since: None,
                    nodes: trouble.spread.nodes.clone(),
                    // The pods of Flagger's target are its primary's, and must not count twice towards an outage.
                    is_unchanged: !self.is_flaggers_target()
                        && (record.passed_soak() || record.trigger() == Some(Trigger::Restarted)),
                    is_down: trouble.affects_half() && !is_served,
                    is_explained: record
                        .spec
                        .harm
                        .as_ref()
                        .is_some_and(|harm| harm.is_explained()),
                });
            }
            Health::Healthy { .. } => {
                if let Some(spell) = &mut self.memory.spell {
                    spell.well_since.get_or_insert(self.now);
                }
            }
            Health::Troubled(_) | Health::Unproven => {}
        }
    }

    /// A pod that is only starting is not ready either.
    fn is_serious(&self, trouble: &Trouble) -> bool {
        trouble.is_evident || trouble.after > BRIEF_TROUBLE || trouble.is_certain(self.now)
    }

    /// The unchanged workloads that began to fail at about the time that this one did, and that `change` cannot have
    /// brought down.
    pub(super) fn bystanders_of(&self, change: &Record) -> Vec<(&Target, &Spell)> {
        let onset = self.onset();
        let mut failing: Vec<_> = self.recorder.failing().collect();
        let is_news = |(other, spell): &(&Target, &Spell)| {
            *other != self.target
                && spell.is_bystander()
                && !spell.is_explained
                && (onset.minus(OUTAGE_SPREAD)..=onset.plus(NOTICED_WITHIN)).contains(&spell.since)
        };
        if !failing.iter().any(is_news) {
            return Vec::new();
        }
        // A victim's own callers are victims too, however far from the change that takes them.
        let neighbours = Neighbours::of(self.world);
        let mut reached = vec![neighbours.reached_by(change)];
        if let Some(stand_in) = self.world.inventory.stand_in_of(self.target) {
            reached.push([stand_in.target()].into());
        }
        while let Some(dependents) = reached.pop() {
            for (victim, _) in failing.extract_if(.., |(other, _)| dependents.contains(*other)) {
                let links = neighbours.dependents(victim).into_iter();
                reached.push(links.map(|link| link.target).collect());
            }
        }
        failing.retain(is_news);
        failing
    }

    /// Whether two bystanders share this workload's namespace or a dependency, or they are a tenth of the cluster.
    pub(super) fn is_outage(&self, bystanders: &[(&Target, &Spell)]) -> bool {
        if bystanders.len() < 2 {
            return false;
        }
        if bystanders.len() >= 3.max(self.recorder.workloads().div_ceil(10)) {
            return true;
        }
        let neighbours = Neighbours::of(self.world);
        let siblings = neighbours.siblings(self.target);
        let is_near =
            |other: &Target| other.namespace == self.target.namespace || siblings.contains(other);
        // One that fails with something that it calls is part of that one's failure, and no second sign.
        let is_down = |link: &Link| {
            self.recorder
                .spell(&link.target)
                .is_some_and(Spell::is_down_now)
        };
        let has_own_failure = |other: &Target| !neighbours.dependencies(other).iter().any(is_down);
        let signs = bystanders
            .iter()
            .filter(|(other, _)| is_near(other) && has_own_failure(other));
        signs.take(2).count() == 2
    }
}
