//! Copies of the ConfigMaps of good states, beside the originals so that no new reader gains their contents.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap as Manifest;
use kube::{
    Api,
    api::{DeleteParams, PostParams},
};
use serde::Deserialize;
use serde_json::json;

use super::{
    Cluster, Reason,
    chore::{Chore, Work},
    kinds::status,
    records::WriteError,
};
use crate::{
    api::{Kind, Record, Target, names},
    change::Snapshot,
    history::World,
    objects::ConfigMap,
    rollback::copy,
    settings::base_name,
};

/// The newest success may yet be overturned, and then the one before it is the way back.
const STATES_KEPT: usize = 2;

/// What is remembered of a stored copy.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kept {
    /// One that lacks the labels and annotations, as those of version 0.1.0 do, is made again while the original stands.
    is_whole: bool,
    created: Option<Timestamp>,
}

impl Kept {
    pub(super) fn in_copy(copy: &ConfigMap) -> Self {
        Self {
            is_whole: copy.meta.annotations.original.is_some(),
            created: copy.meta.creation_timestamp,
        }
    }
}

impl Cluster {
    #[cfg(test)]
    pub fn has_copy(&self, copy: &Target) -> bool {
        self.copies.lock().contains_key(copy)
    }

    /// `now` is in the state of `good`. A state that has just succeeded may have a newer secret than its copy.
    pub async fn keep_copies(&self, now: &Snapshot, good: &Record, is_new: bool) {
        let state = now.state();
        for part @ (base, digest) in good
            .rollout()
            .into_iter()
            .flat_map(|it| &it.after.config_maps)
        {
            let Some(original) = now
                .config_maps
                .iter()
                .find(|it| base_name(&it.meta.name) == base)
            else {
                continue;
            };
            let copy = Target::new(
                Kind::ConfigMap,
                good.namespace.clone(),
                ConfigMap::copy_name(&original.meta.name, *digest),
            );
            let (kept, chore) = (
                self.copies.lock().get(&copy).copied(),
                Chore::on_target(Work::Copy, &copy),
            );
            let is_stale =
                is_new || kept.is_some_and(|kept| !kept.is_whole) || self.has_failed(&chore);
            if kept.is_some() && !(is_stale && state.digests.config_maps.contains(part)) {
                continue;
            }
            if let Err(stalled) = self
                .attempt(&chore, self.write_copy(original, &copy, kept.is_some()))
                .await
            {
                self.request(good.target(), Reason::Stalled(stalled.ask_again));
            }
        }
    }

    async fn write_copy(
        &self,
        original: &ConfigMap,
        copy: &Target,
        exists: bool,
    ) -> Result<(), WriteError> {
        let api = Api::<Manifest>::namespaced(self.client.clone(), &copy.namespace);
        // The watch keeps none of its labels and annotations. If it has been edited since, the next look will tell.
        let stored = json!(api.get_opt(&original.meta.name).await?);
        if !ConfigMap::deserialize(&stored).is_ok_and(|stored| stored.same_data(original)) {
            return Ok(());
        }
        let manifest = serde_json::from_value(copy::of(&stored, &copy.name))
            .map_err(kube::Error::SerdeError)?;
        let params = PostParams {
            field_manager: Some(names::MANAGER.into()),
            ..PostParams::default()
        };
        let written = if exists {
            api.replace(&copy.name, &params, &manifest).await
        } else {
            api.create(&params, &manifest).await
        };
        match written {
            Err(error) if !matches!(status(&error), Some(404 | 409)) => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Deletes the copies that no workload's last good states name.
    pub async fn prune_copies(&self) {
        let copies: BTreeMap<_, _> = self
            .copies
            .lock()
            .iter()
            .map(|(copy, kept)| (copy.clone(), kept.created))
            .collect();
        let choice = Chore::on_other(Work::Retention, "copies of", "ConfigMaps").given(&copies);
        let unneeded = self
            .contain(&choice, || unneeded(&self.world.read(), &copies))
            .unwrap_or_default();
        for copy in unneeded.iter().take_while(|_| self.is_leading()) {
            let api = Api::<Manifest>::namespaced(self.client.clone(), &copy.namespace);
            let delete = async {
                match api.delete(&copy.name, &DeleteParams::default()).await {
                    Err(error) if status(&error) != Some(404) => Err(error.into()),
                    _ => Ok(()),
                }
            };
            let _ = self
                .attempt(&Chore::on_target(Work::Pruning, copy), delete)
                .await;
        }
    }
}

/// No record says which generation of a generated ConfigMap it had. So besides those that are in use, the newest are
/// kept: one for each good state that had their settings.
fn unneeded<'a>(
    World { inventory, history }: &'a World,
    copies: &'a BTreeMap<Target, Option<Timestamp>>,
) -> Vec<Target> {
    let namespaces: BTreeSet<_> = copies.keys().map(|copy| &copy.namespace).collect();
    let (mut places, mut read) = (BTreeMap::<_, usize>::new(), BTreeSet::new());
    for namespace in namespaces {
        for workload in inventory.workloads(namespace) {
            let good = history
                .rollouts(&workload.target())
                .filter(|record| record.is_good())
                .take(STATES_KEPT);
            for name in good.flat_map(|record| copy::base_names(record)) {
                *places.entry((namespace, name)).or_default() += 1;
            }
            read.extend(
                workload
                    .template
                    .config_maps()
                    .into_iter()
                    .map(|name| (namespace, name.as_str())),
            );
        }
    }
    let mut is_needed = |copy: &'a Target| {
        let Some((original, base)) = ConfigMap::split_copy_name(&copy.name) else {
            return false;
        };
        let is_read = |name| read.contains(&(&copy.namespace, name));
        let (is_generated, left) = (base != copy.name, places.get_mut(&(&copy.namespace, base)));
        match left {
            _ if is_read(&copy.name) => true,
            Some(_) if !is_generated || is_read(original) => true,
            None | Some(0) => false,
            Some(left) => {
                *left -= 1;
                true
            }
        }
    };
    let mut newest_first: Vec<_> = copies.iter().collect();
    newest_first.sort_by_key(|(_, created)| Reverse(**created));
    newest_first
        .into_iter()
        .map(|(copy, _)| copy)
        .filter(|copy| !is_needed(copy))
        .cloned()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Story, app, config_map};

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
        assert_eq!(unneeded(story.world(), &copies), oldest_first[..1]);
    }
}
