//! Copies of the ConfigMaps of good states, beside the originals so that no new reader gains their contents.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap as Manifest;
use kube::{Api, api::DeleteParams};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::{
    cache::Cache,
    chore::{Chore, Work},
    chores::Chores,
    kinds::{
        status, {self},
    },
    leadership::Leadership,
    records::WriteError,
    requests::{Reason, Requests},
};
use crate::{
    api::{Kind, Record, Target},
    change::{Snapshot, State},
    objects::ConfigMap,
    rollback::{copy, unneeded_copies},
    settings::base_name,
};

pub struct Copies {
    /// The copies that the watch has shown.
    kept: Mutex<BTreeMap<Target, Kept>>,
    client: kube::Client,
    chores: Arc<Chores>,
    requests: Requests,
}

/// What is remembered of a stored copy.
#[derive(Clone, Copy, Debug)]
struct Kept {
    /// One that lacks the labels and annotations, as those of version 0.1.0 do, is made again while the original stands.
    is_whole: bool,
    created: Option<Timestamp>,
}

impl Copies {
    pub(super) fn new(client: kube::Client, chores: Arc<Chores>, requests: Requests) -> Self {
        Self {
            kept: Mutex::default(),
            client,
            chores,
            requests,
        }
    }

    pub(super) fn remember(&self, copy: &ConfigMap) {
        let kept = Kept {
            is_whole: copy.meta.annotations.original.is_some(),
            created: copy.meta.creation_timestamp,
        };
        self.kept.lock().insert(copy.target(), kept);
    }

    pub(super) fn forget(&self, copy: &Target) {
        self.kept.lock().remove(copy);
    }

    #[cfg(test)]
    pub fn contains(&self, copy: &Target) -> bool {
        self.kept.lock().contains_key(copy)
    }

    /// Copies the ConfigMaps of `live`, which resolves to `state`, the state that `good` records.
    ///
    /// A state that has just succeeded is copied again, since it may have a newer secret than its copy.
    pub async fn keep(
        &self,
        live: &Snapshot,
        state: &State,
        good: &Record,
        has_just_succeeded: bool,
    ) {
        let Some(rollout) = good.rollout() else {
            return;
        };
        for part @ (base, digest) in &rollout.after.config_maps {
            let mut originals = live.config_maps.iter();
            let Some(original) = originals.find(|original| base_name(&original.meta.name) == base)
            else {
                continue;
            };
            let name = ConfigMap::copy_name(&original.meta.name, *digest);
            let copy = Target::new(Kind::ConfigMap, good.namespace.clone(), name);
            let chore = Chore::on_target(Work::Copy, &copy);
            let kept = self.kept.lock().get(&copy).copied();
            let is_due = kept.is_none_or(|kept| {
                let is_stale =
                    has_just_succeeded || !kept.is_whole || self.chores.has_failed(&chore);
                is_stale && state.digests.config_maps.contains(part)
            });
            if is_due
                && let Err(stalled) = self
                    .chores
                    .attempt(&chore, self.write(original, &copy, kept))
                    .await
            {
                self.requests
                    .send(good.target(), Reason::Stalled(stalled.ask_again));
            }
        }
    }

    fn api(&self, copy: &Target) -> Api<Manifest> {
        Api::namespaced(self.client.clone(), &copy.namespace)
    }

    async fn write(
        &self,
        original: &ConfigMap,
        copy: &Target,
        kept: Option<Kept>,
    ) -> Result<(), WriteError> {
        let api = self.api(copy);
        // The watch keeps none of the original's labels and annotations.
        let stored = json!(api.get_opt(&original.meta.name).await?);
        if !ConfigMap::deserialize(&stored).is_ok_and(|stored| stored.same_data(original)) {
            // It has been edited since, which the next look will see.
            return Ok(());
        }
        let manifest = serde_json::from_value(copy::of(&stored, &copy.name))
            .map_err(kube::Error::SerdeError)?;
        let params = kinds::post_params();
        let written = match kept {
            Some(_) => api.replace(&copy.name, &params, &manifest).await,
            None => api.create(&params, &manifest).await,
        };
        Ok(kinds::unless_overtaken(written)?)
    }

    /// Deletes the copies that no rollback will want, for as long as this replica leads.
    pub async fn prune(&self, cache: &Cache, leadership: &Leadership) {
        let copies = self.creation_times();
        let choice = Chore::on_other(Work::Retention, "copies of", "ConfigMaps").given(&copies);
        let unneeded = self
            .chores
            .contain(&choice, || unneeded_copies(&cache.world(), &copies));
        for copy in unneeded.unwrap_or_default() {
            if !leadership.is_held() {
                return;
            }
            let chore = Chore::on_target(Work::Pruning, &copy);
            // The next round of pruning asks again.
            let _ = self.chores.attempt(&chore, self.delete(&copy)).await;
        }
    }

    fn creation_times(&self) -> BTreeMap<Target, Option<Timestamp>> {
        self.kept
            .lock()
            .iter()
            .map(|(copy, kept)| (copy.clone(), kept.created))
            .collect()
    }

    async fn delete(&self, copy: &Target) -> Result<(), WriteError> {
        match self
            .api(copy)
            .delete(&copy.name, &DeleteParams::default())
            .await
        {
            Err(error) if status(&error) != Some(404) => Err(error.into()),
            _ => Ok(()),
        }
    }
}
