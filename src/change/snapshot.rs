use std::sync::Arc;

use super::{State, Transition};
use crate::objects::{ConfigMap, Inventory, Workload};

/// A workload with the ConfigMaps that it read. It shares them with the inventory until they change.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub workload: Arc<Workload>,
    pub config_maps: Vec<Arc<ConfigMap>>,
}

impl Snapshot {
    /// `earlier` is the workload's last recorded snapshot.
    pub fn take(inventory: &Inventory, workload: Arc<Workload>, earlier: Option<&Self>) -> Self {
        let names = workload.template.config_maps();
        let config_maps = names
            .iter()
            .filter_map(|name| {
                inventory
                    .config_map(&workload.meta.namespace, name)
                    .cloned()
            })
            .collect();
        let mut snapshot = Self {
            workload,
            config_maps,
        };
        if let Some(earlier) = earlier {
            snapshot.keep_deleted(earlier);
        }
        snapshot
    }

    /// A ConfigMap that is deleted under a workload is no change to it, and one that is replaced is an edit.
    fn keep_deleted(&mut self, earlier: &Self) {
        let is_deleted = |config_map: &&Arc<ConfigMap>| {
            let name = &config_map.meta.name;
            self.workload.template.refers_to(name) && self.find(name).is_none()
        };
        let deleted: Vec<_> = earlier
            .config_maps
            .iter()
            .filter(is_deleted)
            .cloned()
            .collect();
        self.config_maps.extend(deleted);
    }

    pub fn find(&self, name: &str) -> Option<Arc<ConfigMap>> {
        self.config_maps
            .iter()
            .find(|config_map| config_map.meta.name == name)
            .cloned()
    }

    pub fn state(&self) -> Arc<State> {
        Arc::new(State::resolve(&self.workload.template, |name| {
            self.find(name)
        }))
    }

    pub fn transition_from(&self, earlier: Option<&Self>) -> Transition {
        let before = earlier.map(|earlier| (&*earlier.workload, earlier.state()));
        let mut transition = Transition::of_workload(before, &self.workload, self.state());
        for config_map in &self.config_maps {
            if let Some(old) = earlier.and_then(|earlier| earlier.find(&config_map.meta.name)) {
                transition.describe(Some(&old.meta), &config_map.meta);
            }
        }
        transition
    }
}
