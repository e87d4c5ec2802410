//! From a bundle's edits to the move that each workload makes.

use std::{collections::BTreeMap, sync::Arc};

use super::{Bundle, Edit, Edited, Intent, State, Transition, resolve::Supplied};
use crate::{
    Map,
    api::{Kind, Target, Text},
    objects::{ConfigMap, Workload},
    settings::{Reference, base_name},
};

/// Newly generated ConfigMaps that nothing refers to yet, by their base names.
type Successors<'a> = BTreeMap<Target, &'a Arc<ConfigMap>>;

/// Which version of its ConfigMaps a workload gets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Version {
    Stored,
    Proposed,
    /// The same, with a newly generated one in the place of the one that it follows.
    Successor,
}

/// A ConfigMap's consumers often refer to it alike, and then it is read once for them all.
type Supplies<'a> = Map<(&'a Text, Version, &'a [Reference]), Supplied>;

impl Bundle<'_> {
    /// A transition for each workload that is edited or reads an edited ConfigMap, and for each other object.
    pub fn transitions(&self) -> Vec<Transition> {
        let edited = self
            .workloads
            .values()
            .filter_map(|edit| edit.after.as_ref());
        let mut moved: BTreeMap<Target, &Arc<Workload>> = edited
            .map(|workload| (workload.target(), workload))
            .collect();
        let mut successors = Successors::new();
        let mut transitions = Vec::new();
        for (target, edit) in &self.config_maps {
            let Some(after) = &edit.after else { continue };
            transitions.push(self.of_config_map(target, after));
            if !self.is_edited(edit.before.as_deref(), after) {
                continue;
            }
            if edit.before.is_none() && self.is_next_generation(target) {
                successors.insert(without_hash(target), after);
            }
            moved.extend(
                self.consumers(target)
                    .map(|consumer| (consumer.target(), consumer)),
            );
        }
        let mut supplies = Supplies::default();
        transitions.reserve(moved.len());
        for (target, workload) in moved {
            let transition = self.of_workload(&target, workload, &successors, &mut supplies);
            if !transition.causes.is_empty() {
                transitions.push(transition);
            }
        }
        for Edit { before, after } in self.others.values() {
            transitions.extend(Transition::of_other(before.as_deref(), after.as_deref()));
        }
        for transition in &mut transitions {
            if self.description.is_some() {
                transition.description.clone_from(&self.description);
            }
            transition.intent = self.intent;
            transition.recalled = self
                .recalled
                .get(&transition.target)
                .cloned()
                .unwrap_or_default();
        }
        transitions
    }

    fn is_edited(&self, before: Option<&ConfigMap>, after: &ConfigMap) -> bool {
        self.intent == Intent::Describe || before.is_none_or(|before| !before.same_data(after))
    }

    /// Whether the ConfigMap has a generated name, which no workload refers to yet.
    fn is_next_generation(&self, config_map: &Target) -> bool {
        let name = &config_map.name;
        base_name(name) != name
            && !self
                .consumers(config_map)
                .any(|consumer| consumer.template.refers_to(name))
    }

    fn of_config_map(&self, target: &Target, after: &Arc<ConfigMap>) -> Transition {
        let before = self.predecessor(target);
        let state = |config_map| Arc::new(State::of_config_map(config_map));
        let mut transition = Transition::new(
            without_hash(target),
            &after.meta,
            before.as_ref().map(state),
            state(after),
        );
        transition.describe(before.as_ref().map(|before| &before.meta), &after.meta);
        transition.causes.push(target.clone());
        transition
    }

    fn of_workload<'a>(
        &'a self,
        target: &Target,
        now: &'a Workload,
        successors: &Successors<'_>,
        supplies: &mut Supplies<'a>,
    ) -> Transition {
        let namespace = &now.meta.namespace;
        let edit = self.workloads.get(target);
        let old = edit.map_or(Some(now), |edit| edit.before.as_deref());
        // A template in place of a borrowed one is the workload's first.
        let old = old.filter(|old| old.borrowed().is_none());
        let find = |name: &Text, version| {
            let base = || Target::new(Kind::ConfigMap, namespace.clone(), base_name(name));
            match version {
                Version::Successor if let Some(&successor) = successors.get(&base()) => {
                    Some(successor.clone())
                }
                _ => self.config_map(namespace, name, version != Version::Stored),
            }
        };
        let mut state = |workload: &'a Workload, version| {
            let references = workload.template.references.as_slice();
            let given = supplies
                .entry((namespace, version, references))
                .or_insert_with(|| Supplied::to(references, |name| find(name, version)));
            Arc::new(State::of_template(&workload.template, given))
        };
        let afterwards = edit.map_or(Version::Successor, |_| Version::Proposed);
        let before = old.map(|old| (old, state(old, Version::Stored)));
        let mut transition = Transition::of_workload(before, now, state(now, afterwards));
        match edit {
            Some(_) => transition.before_edit = old.and_then(|old| self.state_before_edit(old)),
            None => transition.edited = Edited::ConfigMap,
        }
        for reference in &now.template.references {
            if let Some(config_map) = find(&reference.config_map, afterwards) {
                self.add_cause(&mut transition, &reference.config_map, &config_map);
            }
        }
        if edit.is_some() && (transition.changes_template() || transition.causes.is_empty()) {
            transition.causes.push(target.clone());
        }
        transition
    }

    /// Makes the ConfigMap a cause of the transition, if the bundle edits it. The workload knows it as `referred_to`.
    fn add_cause(&self, transition: &mut Transition, referred_to: &Text, config_map: &ConfigMap) {
        let cause = config_map.target();
        let Some(Edit { before, .. }) = self.config_maps.get(&cause) else {
            return;
        };
        if transition.causes.contains(&cause) || !self.is_edited(before.as_deref(), config_map) {
            return;
        }
        let meta = &config_map.meta;
        if meta.name != *referred_to {
            transition.edited = Edited::NextConfigMap;
        }
        if transition.is_config_map_alone() {
            transition.release = meta.release();
            transition.is_owned = meta.controller().is_some();
        }
        transition.describe(before.as_ref().map(|before| &before.meta), meta);
        transition.causes.push(cause);
    }

    /// A release's workload comes a few milliseconds after its ConfigMap, whose edit is stored but not yet recorded.
    fn state_before_edit(&self, workload: &Workload) -> Option<Arc<State>> {
        let (namespace, template) = (&workload.meta.namespace, &workload.template);
        let recorded = |name: &Text| {
            let replaced = self.inventory.replaced(namespace, name);
            replaced.or_else(|| self.inventory.config_map(namespace, name).cloned())
        };
        let is_edited = |name: &Text| {
            let versions = recorded(name).zip(self.config_map(namespace, name, false));
            versions.is_some_and(|(recorded, stored)| !recorded.same_data(&stored))
        };
        let has_edit = template.config_maps().into_iter().any(is_edited);
        has_edit.then(|| Arc::new(State::resolve(template, recorded)))
    }
}

fn without_hash(config_map: &Target) -> Target {
    Target {
        name: base_name(&config_map.name).into(),
        ..config_map.clone()
    }
}
