//! Where Precedent is installed, and what it has been asked to look after.

use crate::{
    api::{Kind, Text, names},
    history::{Mode, World},
    objects::{ObjectResource, WorkloadKind, workload},
};

#[derive(Clone, Debug, Default)]
pub struct Installation {
    /// The operator's own namespace.
    pub home: Text,
    /// The cluster's name in its records.
    pub name: Option<Text>,
    pub default_mode: Mode,
    /// Namespaces that are neither judged nor recorded, as well as the platform's and the operator's own.
    pub excluded: Vec<Text>,
    /// A line for every denial, such as a channel or a link.
    pub help: Option<Text>,
    /// The kinds of workload in use.
    pub kinds: Vec<Kind>,
    /// Whether Flagger's verdicts are read, where it is installed.
    pub hears_flagger: bool,
    /// The other resources whose edits are recorded.
    pub objects: Vec<ObjectResource>,
}

impl Installation {
    pub fn workload_kinds(&self) -> impl Iterator<Item = &'static WorkloadKind> {
        workload::KINDS
            .into_iter()
            .filter(|known| self.kinds.contains(&known.kind))
    }

    pub fn is_excluded(&self, namespace: &str) -> bool {
        names::is_platforms(namespace)
            || namespace == self.home
            || self.excluded.iter().any(|excluded| excluded == namespace)
    }

    pub fn mode(&self, world: &World, namespace: &str) -> Mode {
        if self.is_excluded(namespace) {
            return Mode::Off;
        }
        let scope = world.history.scopes().get(namespace);
        match scope.and_then(|scope| scope.mode.as_ref()) {
            // Whoever mistypes the label was not asking for denials.
            Some(label) => label.parse().unwrap_or(Mode::Warn),
            None => self.default_mode,
        }
    }
}
