//! Takes out of a plan the writes that cannot or must not be made, and those that depend on them.

use std::collections::BTreeSet;

use super::{ConfigMapWrite, Obstacle, RollbackPlan, secrets};
use crate::{
    api::{Change, Target, Text},
    settings::base_name,
};

impl RollbackPlan {
    /// Gives up the writes that the API server refused in a dry run, each with its reason.
    pub fn leave_out_refused(&mut self, refusals: Vec<(Target, String)>) {
        if refusals.is_empty() {
            return;
        }
        for (object, reason) in refusals {
            if object.kind.is_workload() {
                self.leave_out_workload();
            } else {
                self.leave_out_config_map(&object.name);
            }
            self.obstacles.push(Obstacle::Refused { object, reason });
        }
        self.update_changes();
    }

    pub(super) fn leave_out_unwritable(&mut self) {
        let immutable = self
            .config_maps
            .iter()
            .filter(|write| write.is_on_immutable());
        let immutable: Vec<Text> = immutable.map(|write| write.name().clone()).collect();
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
        // New pods could not start without the ConfigMap.
        if lacks_config_map {
            self.leave_out_workload();
        }
        self.update_changes();
    }

    pub(super) fn leave_out_superseded_secrets(&mut self) {
        let Some(write) = &self.template else {
            return;
        };
        if write.superseded_secrets.is_empty() {
            return;
        }
        for name in write.superseded_secrets.iter().cloned() {
            self.obstacles.push(Obstacle::SupersededSecret { name });
        }
        self.leave_out_template();
        self.update_changes();
    }

    /// An old secret may come with a key, or with a template that has it or points at it. So this may take two rounds.
    pub(super) fn leave_out_old_secrets(&mut self) {
        for _ in 0..2 {
            let changes = self.changes.clone();
            let old: Vec<&Change> = changes
                .iter()
                .filter(|change| secrets::brings_back(change))
                .collect();
            if old.is_empty() {
                return;
            }
            let sources: BTreeSet<_> = old
                .iter()
                .map(|change| change.config_map.as_deref())
                .collect();
            for source in sources {
                self.leave_out_source(source);
            }
            for setting in secrets::named(old) {
                self.obstacles.push(Obstacle::OldSecret { setting });
            }
            self.obstacles.dedup();
            self.update_changes();
        }
    }

    /// Gives up the write to the ConfigMap with this base name. If there is no such write, the template is the source.
    fn leave_out_source(&mut self, source: Option<&str>) {
        let mut names = self.config_maps.iter().map(ConfigMapWrite::name);
        match names.find(|name| source == Some(base_name(name))).cloned() {
            Some(name) => self.leave_out_config_map(&name),
            None => self.leave_out_template(),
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

    /// Gives up the restart as well as the template.
    fn leave_out_workload(&mut self) {
        self.may_write_workload = false;
        self.leave_out_template();
    }

    fn leave_out_template(&mut self) {
        self.template = None;
        let read = self.live.workload.template.config_maps();
        self.config_maps.retain(|write| read.contains(write.name()));
    }
}
