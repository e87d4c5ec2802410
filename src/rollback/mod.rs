//! A plan to return a workload and its ConfigMaps to a good state.
//!
//! ```text
//! revisions ------------> template ---+
//!                                     +--> does it arrive at the good state? --> writes, obstacles
//! kept copies, records --> whole keys -+
//! ```
//!
//! All that a plan writes was there before, byte for byte. Nothing is made from settings, which are masked, cut short
//! and hashed for display. They serve only to check where the plan arrives, and to show it.

mod config_maps;
pub mod copy;
mod good_state;
mod last_applied;
mod leave_out;
mod obstacle;
mod rotated;
mod secrets;
mod template;
mod unneeded;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use config_maps::ConfigMapWrite;
pub use good_state::{GoodState, ONE_RELEASE, is_one_release};
use jiff::Timestamp;
pub use obstacle::Obstacle;
use rotated::Rotated;
use serde_json::Value as Json;
use template::TemplateWrite;
pub use unneeded::unneeded_copies;

use crate::{
    api::{Change, Text, names},
    change::{Snapshot, State},
    json::Nested,
    objects::ConfigMap,
    settings::base_name,
};

/// What a good state can be restored from.
#[derive(Debug, Default)]
pub struct Sources {
    /// The workload's revisions, newest first, each with the ConfigMaps that it reads as they are now.
    pub revisions: Vec<(u32, Snapshot)>,
    pub copies: Vec<Arc<ConfigMap>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requester {
    /// Nobody looks at its plan. So it takes no value from a record, which more people may write than may deploy.
    Operator,
    Person {
        allows_old_secrets: bool,
    },
}

impl Requester {
    fn allows_old_secrets(self) -> bool {
        matches!(
            self,
            Self::Person {
                allows_old_secrets: true
            }
        )
    }
}

#[derive(Debug)]
pub struct RollbackPlan {
    /// The objects that it was made from. No write is made on any other version of them.
    pub live: Snapshot,
    pub live_state: Arc<State>,
    pub config_maps: Vec<ConfigMapWrite>,
    template: Option<TemplateWrite>,
    /// The settings that its writes change.
    pub changes: Arc<[Change]>,
    /// Why its writes fall short of the good state.
    pub obstacles: Vec<Obstacle>,
    /// The secrets that were rotated apart from the failure, and keep their new values.
    pub kept_secrets: Vec<String>,
    /// By name, the stored ConfigMaps that either template reads.
    stored: BTreeMap<Text, Arc<ConfigMap>>,
    /// Pods may have read an edit that has since been taken back.
    has_stale_pods: bool,
    /// The pods that failed are still the workload's, whatever its ConfigMaps say by now.
    has_failed_pods: bool,
    may_write_workload: bool,
}

impl RollbackPlan {
    /// It takes time in step with the size of the objects, so the caller holds no lock.
    pub fn new(live: &Snapshot, good: &GoodState, sources: &Sources, requester: Requester) -> Self {
        let rotated = Rotated::since(good, &live.workload.template);
        let revision = template::good_revision(live, good, &sources.revisions);
        let then = revision.unwrap_or(live);
        let restored = config_maps::restore(then, good, &sources.copies, &rotated, requester);
        let template =
            TemplateWrite::new(&live.workload.template, &then.workload.template, &rotated);
        let read_by_either = live.config_maps.iter().chain(&then.config_maps);
        let stored =
            read_by_either.map(|config_map| (config_map.meta.name.clone(), config_map.clone()));
        let newest = sources.revisions.first();
        let mut plan = Self {
            live: live.clone(),
            live_state: live.state(),
            config_maps: restored.writes,
            template,
            changes: Arc::default(),
            obstacles: restored.obstacles,
            kept_secrets: Vec::new(),
            stored: stored.collect(),
            has_stale_pods: was_edited_in_place(live, then, good),
            has_failed_pods: newest.is_some_and(|(number, _)| good.has_failed_pods(*number)),
            may_write_workload: true,
        };
        plan.check_arrival(good, restored.unsure);
        plan.kept_secrets = rotated.untouched_by(&plan.changes);
        let lost_secrets = secrets::not_restored(good, &rotated, &plan, &restored.copied);
        plan.obstacles.extend(lost_secrets);
        plan.leave_out_unwritable();
        if !requester.allows_old_secrets() {
            plan.leave_out_superseded_secrets();
            plan.leave_out_old_secrets();
        }
        plan
    }

    /// Whether its writes lead to the good state itself.
    pub fn is_whole(&self) -> bool {
        self.obstacles.is_empty()
    }

    /// Whether it would change anything that pods get. Stamps alone are not worth a rollout.
    pub fn changes_anything(&self) -> bool {
        let differs = |write: &TemplateWrite| {
            !write.template.has_settings_of(&self.live.workload.template)
                || !write.superseded_secrets.is_empty()
        };
        !self.config_maps.is_empty()
            || self.template.as_ref().is_some_and(differs)
            || (self.has_failed_pods && self.restarts())
    }

    pub fn restores_template(&self) -> bool {
        self.template.is_some()
    }

    /// Whether the pods are replaced so that they read restored values. A CronJob's next Job reads them anyway.
    pub fn restarts(&self) -> bool {
        let edits_in_place = self.config_maps.iter().any(|write| write.stored.is_some());
        self.may_write_workload
            && !self.live.workload.kind.runs_jobs()
            && (edits_in_place || (self.has_stale_pods && self.is_whole()))
    }

    /// Makes its write on the stored workload. A second try with the same `stamp` restarts no pod again.
    pub fn edit_workload(&self, manifest: &mut Json, stamp: Timestamp) {
        let pointer = self.live.workload.kind.template;
        if let Some(write) = &self.template {
            let stored = manifest.clone();
            if let Some(template) = manifest.pointer_mut(pointer) {
                template.clone_from(&write.manifest);
            }
            last_applied::follow(&stored, manifest);
        }
        if self.restarts()
            && let Some(template) = manifest.pointer_mut(pointer)
        {
            template.put(
                &["metadata", "annotations", names::RESTARTED_AT],
                stamp.to_string(),
            );
        }
    }

    /// What the pods would get once its writes are made.
    fn result(&self) -> State {
        let template = match &self.template {
            Some(write) => &write.template,
            None => &self.live.workload.template,
        };
        let mut config_maps: BTreeMap<_, _> = self.stored.iter().collect();
        for write in &self.config_maps {
            config_maps.insert(write.name(), &write.result);
        }
        State::resolve(template, |name| config_maps.get(name).copied().cloned())
    }

    fn update_changes(&mut self) {
        self.changes = self.live_state.changes_to(&self.result());
    }

    /// `unsure` are the keys that someone may have put back by hand, which only the digests can tell.
    fn check_arrival(&mut self, good: &GoodState, unsure: Vec<Obstacle>) {
        let (live, result) = (self.live_state.clone(), self.result());
        let past = good.seen_from(&live);
        if !past.has_template_of(&result) {
            self.obstacles
                .push(Obstacle::no_template(self.live.workload.kind));
        }
        let has_settings = past.is(&result);
        if has_settings && !result.is_respelt(&good.digests) {
            self.changes = self.live_state.changes_to(&result);
            return;
        }
        self.obstacles.extend(unsure);
        if self.obstacles.is_empty() {
            let unexplained = if has_settings {
                Obstacle::Spelling
            } else {
                good.still_differing(&result)
            };
            self.obstacles.push(unexplained);
        }
        // Only arriving could have vouched for such a copy.
        self.config_maps.retain(|write| !write.is_from_altered_copy);
        self.update_changes();
    }
}

/// Whether a ConfigMap that both templates read has changed since the good state.
fn was_edited_in_place(live: &Snapshot, then: &Snapshot, good: &GoodState) -> bool {
    let edited: BTreeSet<_> = good
        .changes()
        .filter_map(|change| change.config_map.as_deref())
        .collect();
    let read_now = live.workload.template.config_maps();
    let read_then = then.workload.template.config_maps();
    read_now
        .intersection(&read_then)
        .any(|name| edited.contains(base_name(name)))
}

#[cfg(test)]
mod tests;
