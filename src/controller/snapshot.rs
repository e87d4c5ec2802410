use std::sync::Arc;

use crate::change::{ConfigMap, Deployment, Inventory, State, Transition};

/// A Deployment with the ConfigMaps that it read. It shares them with the inventory until they change.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub deployment: Arc<Deployment>,
    pub config_maps: Vec<Arc<ConfigMap>>,
}

impl Snapshot {
    pub fn take(inventory: &Inventory, deployment: Arc<Deployment>) -> Self {
        let names = deployment.template.config_maps();
        let config_maps =
            names.iter().filter_map(|name| inventory.config_map(&deployment.meta.namespace, name).cloned()).collect();
        Self { deployment, config_maps }
    }

    /// A ConfigMap that is deleted under a workload is no change to it, and one that is replaced is an edit.
    pub fn keep_deleted(&mut self, earlier: &Self) {
        let is_deleted = |it: &&Arc<ConfigMap>| {
            self.deployment.template.refers_to(&it.meta.name) && self.find(&it.meta.name).is_none()
        };
        let deleted: Vec<_> = earlier.config_maps.iter().filter(is_deleted).cloned().collect();
        self.config_maps.extend(deleted);
    }

    fn find(&self, name: &str) -> Option<Arc<ConfigMap>> {
        self.config_maps.iter().find(|config_map| config_map.meta.name == name).cloned()
    }

    pub fn state(&self) -> Arc<State> {
        Arc::new(State::resolve(&self.deployment.template, |name| self.find(name)))
    }

    pub fn transition_from(&self, earlier: Option<&Self>) -> Transition {
        let before = earlier.map(|earlier| (&*earlier.deployment, earlier.state()));
        let mut transition = Transition::of_deployment(before, &self.deployment, self.state());
        for config_map in &self.config_maps {
            if let Some(old) = earlier.and_then(|earlier| earlier.find(&config_map.meta.name)) {
                transition.describe(Some(&old.meta), &config_map.meta);
            }
        }
        transition
    }
}
