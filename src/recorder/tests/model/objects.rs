//! The model's watch of the chart's `objects`, and the leader's look at one of them.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value as Json;

use super::Cluster;
use crate::{
    api::Target,
    objects::Object,
    recorder::Input,
    testing::{object, other},
};

impl Cluster {
    /// Stores an object that has no pods, as the first list shows it.
    pub fn list_other(&mut self, manifest: &Json) -> &mut Self {
        self.world.store(object(manifest));
        self.world.store(Object::Listed(other(manifest)));
        self
    }

    /// Writes such an object, and lets this many seconds pass.
    pub fn write_other(&mut self, manifest: &Json, seconds: i64) -> &mut Self {
        let new = other(manifest);
        let old = self.world.inventory.other(&new.target).cloned();
        self.list_other(manifest);
        let edits = self.edits.entry(new.target.clone()).or_default();
        edits.add(old, Some(Arc::clone(&new)), self.now);
        self.look(&new.target);
        self.wait(seconds)
    }

    pub fn delete_other(&mut self, target: &Target, seconds: i64) -> &mut Self {
        self.world
            .forget(target.kind.name(), &target.namespace, &target.name);
        let old = self.world.inventory.remove_other(target);
        let edits = self.edits.entry(target.clone()).or_default();
        edits.add(old, None, self.now);
        self.look(target);
        self.wait(seconds)
    }

    pub(super) fn look_at_other(&mut self, target: &Target) {
        let edits = self.edits.entry(target.clone()).or_default();
        let output = self
            .leader
            .step(&self.world, target, Input::Object(edits), self.now);
        edits.acknowledge(self.now);
        for write in output.writes {
            self.world.history.insert(write.new);
        }
        let again = output.look_again.unwrap_or(Timestamp::MAX);
        self.due.insert(target.clone(), again);
    }
}
