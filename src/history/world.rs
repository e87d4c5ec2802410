use super::{History, Scope};
use crate::{
    api::Text,
    objects::{Inventory, Object},
};

/// The objects and records that verdicts are drawn from, whether a watch, a file or a replay brought them.
#[derive(Debug, Default)]
pub struct World {
    pub inventory: Inventory,
    pub history: History,
}

impl World {
    pub fn store(&mut self, object: Object) {
        match object {
            Object::Namespace(namespace) => {
                self.history
                    .set_scope(&namespace.meta.name, Some(Scope::from(&namespace.meta)));
            }
            Object::Record(record) => self.history.insert(*record),
            object => self.inventory.insert(object),
        }
    }

    pub fn forget(&mut self, kind: &str, namespace: &Text, name: &Text) {
        match kind {
            "Namespace" => {
                self.inventory.remove_namespace(name);
                self.history.set_scope(name, None);
            }
            "DeploymentExperience" => {
                self.history.remove(namespace, name);
            }
            _ => self.inventory.remove(kind, namespace, name),
        }
    }
}
