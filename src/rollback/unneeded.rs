//! Which kept copies of ConfigMaps no rollback will want.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use jiff::Timestamp;

use super::copy;
use crate::{
    api::{Target, Text},
    history::World,
    objects::ConfigMap,
};

/// The newest success may yet be overturned, and then the one before it is the way back.
const STATES_KEPT: usize = 2;

/// The copies that no workload's last good states name. Each copy is given with the time of its creation.
///
/// No record says which generation of a generated ConfigMap it had. So besides those that are in use, the newest are
/// kept: one for each good state that had their settings.
pub fn unneeded_copies(world: &World, copies: &BTreeMap<Target, Option<Timestamp>>) -> Vec<Target> {
    let mut newest_first: Vec<_> = copies.iter().collect();
    newest_first.sort_by_key(|(_, created)| Reverse(**created));
    let mut needs = BTreeMap::new();
    let mut unneeded = Vec::new();
    for (copy, _) in newest_first {
        let needs = needs
            .entry(&copy.namespace)
            .or_insert_with(|| Needs::of(world, &copy.namespace));
        if !needs.claim(&copy.name) {
            unneeded.push(copy.clone());
        }
    }
    unneeded
}

/// What the workloads of one namespace need.
#[derive(Default)]
struct Needs<'a> {
    /// The ConfigMaps that they read.
    read: BTreeSet<&'a str>,
    /// By a copy's name without Kustomize's hash, how many good states have yet to claim one.
    unclaimed: BTreeMap<Text, usize>,
}

impl<'a> Needs<'a> {
    fn of(world: &'a World, namespace: &'a Text) -> Self {
        let mut needs = Self::default();
        for workload in world.inventory.workloads(namespace) {
            let target = workload.target();
            let good = world
                .history
                .rollouts(&target)
                .filter(|record| record.ran_well());
            for record in good.take(STATES_KEPT) {
                for name in copy::base_names(record) {
                    *needs.unclaimed.entry(name).or_default() += 1;
                }
            }
            needs.read.extend(
                workload
                    .template
                    .config_maps()
                    .into_iter()
                    .map(Text::as_str),
            );
        }
        needs
    }

    /// Returns whether the copy is needed.
    fn claim(&mut self, copy: &str) -> bool {
        let Some((original, base)) = ConfigMap::split_copy_name(copy) else {
            return false;
        };
        if self.read.contains(copy) {
            return true;
        }
        let Some(unclaimed) = self.unclaimed.get_mut(&base) else {
            return false;
        };
        let is_generated = base != copy;
        if !is_generated || self.read.contains(original) {
            return true;
        }
        if *unclaimed == 0 {
            return false;
        }
        *unclaimed -= 1;
        true
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        api::Kind,
        testing::{Story, app, config_map},
    };

    #[test]
    fn a_generated_config_map_keeps_the_copies_of_its_last_few_generations() {
        let names = ["b2c4d5f6g7", "h8k9m2t4b5", "c6d7f8g9h2", "k4m5t6b7c8"]
            .map(|hash| format!("settings-{hash}"));
        let (mut story, mut copies, mut oldest_first) = (Story::new(), BTreeMap::new(), Vec::new());
        for name in &names {
            let data = json!({"MODE": "good", "DB_PASSWORD": format!("s3cret-{name}")});
            story = story.ran([config_map(name, data), app().env_from(name).json()]);
            let good = story
                .world()
                .history
                .latest(&Target::new(Kind::Deployment, "prod", "payments"))
                .unwrap();
            let copy = Target::new(Kind::ConfigMap, "prod", copy::name(good, name).unwrap());
            copies.insert(copy.clone(), Some(story.now));
            oldest_first.push(copy);
        }
        assert_eq!(copies.len(), 4);
        assert_eq!(unneeded_copies(story.world(), &copies), oldest_first[..1]);
    }
}
