//! Copies of the ConfigMaps of good states, beside the originals so that no new reader gains their contents.

use std::collections::BTreeSet;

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
    change::{ConfigMap, Snapshot, base_name},
    history::World,
    rollback::copy,
};

/// The newest success may yet be overturned, and then the one before it is the way back.
const STATES_KEPT: usize = 2;

/// What a stored copy has of its original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kept {
    Whole,
    /// It lacks the labels and annotations, as those of version 0.1.0 do, and is made again while the original stands.
    OnlyData,
}

impl Kept {
    pub(super) fn in_copy(copy: &ConfigMap) -> Self {
        if copy.meta.annotations.original.is_some() { Self::Whole } else { Self::OnlyData }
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
        for part @ (base, digest) in good.rollout().into_iter().flat_map(|it| &it.after.config_maps) {
            let Some(original) = now.config_maps.iter().find(|it| base_name(&it.meta.name) == base) else { continue };
            let copy = Target::new(Kind::ConfigMap, good.namespace.clone(), ConfigMap::copy_name(base, *digest));
            let (kept, chore) = (self.copies.lock().get(&copy).copied(), Chore::on_target(Work::Copy, &copy));
            let is_stale = is_new || kept == Some(Kept::OnlyData) || self.has_failed(&chore);
            if kept.is_some() && !(is_stale && state.digests.config_maps.contains(part)) {
                continue;
            }
            if let Err(stalled) = self.attempt(&chore, self.write_copy(original, &copy, kept.is_some())).await {
                self.request(good.target(), Reason::Stalled(stalled.ask_again));
            }
        }
    }

    async fn write_copy(&self, original: &ConfigMap, copy: &Target, exists: bool) -> Result<(), WriteError> {
        let api = Api::<Manifest>::namespaced(self.client.clone(), &copy.namespace);
        // The watch keeps none of its labels and annotations. If it has been edited since, the next look will tell.
        let stored = json!(api.get_opt(&original.meta.name).await?);
        if !ConfigMap::deserialize(&stored).is_ok_and(|stored| stored.same_data(original)) {
            return Ok(());
        }
        let manifest = serde_json::from_value(copy::of(&stored, &copy.name)).map_err(kube::Error::SerdeError)?;
        let params = PostParams { field_manager: Some(names::MANAGER.into()), ..PostParams::default() };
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
        let copies: BTreeSet<_> = self.copies.lock().keys().cloned().collect();
        let choice = Chore::on_other(Work::Retention, "copies of", "ConfigMaps").given(&copies);
        let unneeded = self.contain(&choice, || unneeded(&self.world.read(), copies)).unwrap_or_default();
        for copy in unneeded.iter().take_while(|_| self.is_leading()) {
            let api = Api::<Manifest>::namespaced(self.client.clone(), &copy.namespace);
            let delete = async {
                match api.delete(&copy.name, &DeleteParams::default()).await {
                    Err(error) if status(&error) != Some(404) => Err(error.into()),
                    _ => Ok(()),
                }
            };
            let _ = self.attempt(&Chore::on_target(Work::Pruning, copy), delete).await;
        }
    }
}

fn unneeded(World { inventory, history }: &World, mut copies: BTreeSet<Target>) -> BTreeSet<Target> {
    let namespaces: BTreeSet<_> = copies.iter().map(|it| it.namespace.clone()).collect();
    for workload in namespaces.iter().flat_map(|namespace| inventory.workloads(namespace)) {
        let good = history.rollouts(&workload.target()).filter(|it| it.is_good()).take(STATES_KEPT);
        let read = workload.template.config_maps().into_iter().cloned();
        for name in good.flat_map(|it| copy::names(it)).chain(read) {
            copies.remove(&Target::new(Kind::ConfigMap, workload.meta.namespace.clone(), name));
        }
    }
    copies
}
