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
mod obstacle;
mod secrets;
mod template;
mod unneeded;

use std::{collections::BTreeMap, sync::Arc};

pub use config_maps::ConfigMapWrite;
pub use good_state::{GoodState, is_one_release};
use jiff::Timestamp;
pub use obstacle::Obstacle;
use secrets::Rotated;
use serde_json::Value as Json;
use template::TemplateWrite;
pub use unneeded::unneeded_copies;

use crate::{
    api::{Change, Target, Text, names},
    change::{Snapshot, State},
    json::Nested,
    objects::{ConfigMap, workload::Replacement},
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
pub enum Asker {
    /// Nobody looks at its plan. So it takes no value from a record, which more people may write than may deploy.
    Operator,
    Person {
        allows_old_secrets: bool,
    },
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
    pub fn new(live: &Snapshot, good: &GoodState, sources: &Sources, asker: Asker) -> Self {
        let rotated = Rotated::since(good, &live.workload.template);
        let revision = template::good_revision(live, good, &sources.revisions);
        let then = revision.unwrap_or(live);
        let stored = live.config_maps.iter().chain(&then.config_maps);
        let restored = config_maps::restore(then, good, &sources.copies, &rotated, asker);
        let mut plan = Self {
            live: live.clone(),
            live_state: live.state(),
            config_maps: restored.writes,
            template: TemplateWrite::new(
                &live.workload.template,
                &then.workload.template,
                &rotated,
            ),
            changes: Arc::default(),
            obstacles: restored.obstacles,
            kept_secrets: Vec::new(),
            stored: stored
                .map(|config_map| (config_map.meta.name.clone(), config_map.clone()))
                .collect(),
            has_stale_pods: was_edited_in_place(live, then, good),
            has_failed_pods: sources
                .revisions
                .first()
                .is_some_and(|(newest, _)| good.has_failed_pods(*newest)),
            may_write_workload: true,
        };
        plan.check_arrival(good, restored.unsure);
        plan.kept_secrets = rotated.untouched_by(&plan.changes);
        plan.obstacles.extend(secrets::not_restored(
            good,
            &rotated,
            &plan,
            &restored.copied,
        ));
        plan.leave_out_unwritable();
        if asker
            != (Asker::Person {
                allows_old_secrets: true,
            })
        {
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
            && self.live.workload.kind.replacement != Replacement::NextJob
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

    /// Gives up the writes that the API server refused in a dry run, each with its reason.
    pub fn leave_out_refused(&mut self, refusals: Vec<(Target, String)>) {
        if refusals.is_empty() {
            return;
        }
        for (object, reason) in refusals {
            if object.kind.is_workload() {
                self.may_write_workload = false;
                self.leave_out_template();
            } else {
                self.leave_out_config_map(&object.name);
            }
            self.obstacles.push(Obstacle::Refused { object, reason });
        }
        self.update_changes();
    }

    /// What the pods would get once its writes are made.
    fn result(&self) -> State {
        let template = self
            .template
            .as_ref()
            .map_or(&self.live.workload.template, |write| &write.template);
        let written: BTreeMap<_, _> = self
            .config_maps
            .iter()
            .map(|write| (write.name(), &write.result))
            .collect();
        State::resolve(template, |name| {
            written
                .get(name)
                .copied()
                .or(self.stored.get(name))
                .cloned()
        })
    }

    fn update_changes(&mut self) -> State {
        let result = self.result();
        self.changes = self.live_state.changes_to(&result);
        result
    }

    /// `unsure` are the keys that someone may have put back by hand, which only the digests can tell.
    fn check_arrival(&mut self, good: &GoodState, unsure: Vec<Obstacle>) {
        let result = self.update_changes();
        let has_template = result.has_template_of(&good.digests);
        let has_settings = result.is(&good.digests);
        if !has_template {
            self.obstacles
                .push(Obstacle::Template(self.live.workload.kind.replacement));
        }
        if !has_settings || result.is_respelt(&good.digests) {
            self.obstacles.extend(unsure);
            if self.is_whole() {
                self.obstacles.push(if has_settings {
                    Obstacle::Spelling
                } else {
                    good.still_differing(&result)
                });
            }
            // Only arriving could have vouched for such a copy.
            self.config_maps.retain(|write| !write.is_from_altered_copy);
            self.update_changes();
        }
    }

    fn leave_out_unwritable(&mut self) {
        let is_immutable = |write: &&ConfigMapWrite| {
            write
                .stored
                .as_ref()
                .is_some_and(|stored| stored.is_immutable)
        };
        let immutable: Vec<Text> = self
            .config_maps
            .iter()
            .filter(is_immutable)
            .map(|it| it.name().clone())
            .collect();
        let lacks_config_map = self
            .obstacles
            .iter()
            .any(|obstacle| matches!(obstacle, Obstacle::Gone { .. }));
        if immutable.is_empty() && !lacks_config_map {
            return;
        }
        for config_map in immutable {
            self.leave_out_config_map(&config_map);
            self.obstacles.push(Obstacle::Immutable { config_map });
        }
        // New pods could not start without it.
        if lacks_config_map {
            self.may_write_workload = false;
            self.leave_out_template();
        }
        self.update_changes();
    }

    /// An old secret may come with a key, or with a template that has it or points at it. So this may take two rounds.
    fn leave_out_old_secrets(&mut self) {
        let superseded = self
            .template
            .as_ref()
            .map(|write| write.superseded_secrets.clone())
            .unwrap_or_default();
        if !superseded.is_empty() {
            self.leave_out_template();
            self.obstacles.extend(
                superseded
                    .into_iter()
                    .map(|name| Obstacle::SupersededSecret { name }),
            );
            self.update_changes();
        }
        for _ in 0..2 {
            let old: Vec<Change> = self
                .changes
                .iter()
                .filter(|it| secrets::brings_back(it))
                .cloned()
                .collect();
            if old.is_empty() {
                return;
            }
            let sources: std::collections::BTreeSet<_> =
                old.iter().map(|it| it.config_map.as_deref()).collect();
            for source in sources {
                let is_source = |write: &&ConfigMapWrite| source == Some(base_name(write.name()));
                match self
                    .config_maps
                    .iter()
                    .find(is_source)
                    .map(|write| write.name().clone())
                {
                    Some(name) => self.leave_out_config_map(&name),
                    None => self.leave_out_template(),
                }
            }
            self.obstacles
                .extend(secrets::named(&old).map(|setting| Obstacle::OldSecret { setting }));
            self.obstacles.dedup();
            self.update_changes();
        }
    }

    fn leave_out_config_map(&mut self, name: &Text) {
        let left_out = self
            .config_maps
            .extract_if(.., |write| write.name() == name)
            .last();
        // The template must not come to point at a ConfigMap that is not there.
        if left_out.is_some_and(|write| write.stored.is_none()) {
            self.leave_out_template();
        }
    }

    fn leave_out_template(&mut self) {
        self.template = None;
        let read = self.live.workload.template.config_maps();
        self.config_maps.retain(|write| read.contains(write.name()));
    }
}

/// Whether a ConfigMap that both templates read has changed since the good state.
fn was_edited_in_place(live: &Snapshot, then: &Snapshot, good: &GoodState) -> bool {
    let edited: std::collections::BTreeSet<_> = good
        .changes()
        .filter_map(|it| it.config_map.as_deref())
        .collect();
    let (read_now, read_then) = (
        live.workload.template.config_maps(),
        then.workload.template.config_maps(),
    );
    read_now
        .intersection(&read_then)
        .any(|name| edited.contains(base_name(name)))
}

#[cfg(test)]
mod tests;
