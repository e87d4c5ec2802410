//! The gate's only API calls: for what may have been written a moment before the object under review.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::future::{join_all, try_join_all};
use serde_json::Value as Json;
use tokio::time::{Instant, timeout_at};

use super::{
    Gate,
    review::{Objects, Review},
    unjudged::Unjudged,
};
use crate::{
    api::{Kind, Target, Text, is_name},
    change::{Bundle, Edit},
    cluster::kinds,
    objects::{
        ConfigMap, NeighbourKey, NeighbourKind, NeighbourSpec, Service, Workload, WorkloadKind,
    },
};

/// Of the ConfigMaps that one review fetches beforehand, and of the objects that it looks up afterwards.
const MOST_FETCHED: usize = 16;
/// For all of a review's look-ups together. A warning is not worth more of its time.
pub const PATIENCE: Duration = Duration::from_millis(700);

/// What is newer than the watches.
#[derive(Default)]
pub struct Fresh {
    pub config_maps: Vec<Arc<ConfigMap>>,
    /// What each look-up found.
    found: Vec<(NeighbourKey, Found)>,
}

/// An object as the API server has it now, or `None` if it has none.
enum Found {
    ConfigMap(Option<Arc<ConfigMap>>),
    Service(Option<Arc<Service>>),
    Workload(Kind, Option<Arc<Workload>>),
    Neighbour(Option<NeighbourSpec>),
    /// No object can have that name, so the inventory is right to have none.
    InvalidName,
    NoAnswer,
}

impl Fresh {
    /// Those of the objects that have yet to be looked up, as far as the limit allows.
    pub fn still_to_look_up(&self, mut objects: BTreeSet<NeighbourKey>) -> Vec<NeighbourKey> {
        for (known, _) in &self.found {
            objects.remove(known);
        }
        let room = MOST_FETCHED.saturating_sub(self.found.len());
        objects.into_iter().take(room).collect()
    }

    pub fn add_to(&self, bundle: &mut Bundle<'_>) {
        bundle.fresh.clone_from(&self.config_maps);
        for (key, found) in &self.found {
            let (namespace, _, name) = key;
            let target = |kind| Target::new(kind, namespace.clone(), name.clone());
            match found {
                Found::ConfigMap(None) | Found::InvalidName => {}
                Found::ConfigMap(Some(config_map)) => bundle.fresh.insert(0, config_map.clone()),
                Found::Service(service) => {
                    let unedited = Edit {
                        before: service.clone(),
                        after: service.clone(),
                    };
                    let services = &mut bundle.services;
                    services.entry(target(Kind::Service)).or_insert(unedited);
                }
                Found::Workload(kind, workload) => {
                    bundle
                        .fresh_workloads
                        .insert(target(*kind), workload.clone());
                }
                Found::Neighbour(spec) => {
                    bundle.neighbours.insert(key.clone(), spec.clone());
                }
                // It must not be called missing.
                Found::NoAnswer => {
                    bundle
                        .neighbours
                        .insert(key.clone(), Some(NeighbourSpec::Exists));
                }
            }
        }
    }
}

impl Gate {
    /// Fetches the ConfigMaps whose reference is new, or whose checksum stamp has moved.
    pub(super) async fn fetch_fresh(&self, review: &Review) -> Result<Fresh, Unjudged> {
        let Objects::Workload(Edit {
            before,
            after: Some(after),
        }) = &review.objects
        else {
            return Ok(Fresh::default());
        };
        let is_settled = |name: &Text| {
            before.as_ref().is_some_and(|old| {
                old.template.refers_to(name) && old.template.checksums == after.template.checksums
            })
        };
        let names = after
            .template
            .config_maps()
            .into_iter()
            .filter(|name| !is_settled(name))
            .take(MOST_FETCHED);
        let fetches: Vec<_> = names
            .map(|name| kinds::get::<ConfigMap>(&self.client, &review.namespace, name))
            .collect();
        let found = try_join_all(fetches)
            .await
            .map_err(|_| Unjudged::ConfigMapsUnread)?;
        Ok(Fresh {
            config_maps: found.into_iter().flatten().map(Arc::new).collect(),
            ..Fresh::default()
        })
    }

    /// Looks up the objects that a warning or a hold rests on. A tool writes one object of a release within
    /// milliseconds of the last, which is sooner than a busy watch shows it.
    pub(super) async fn look_up(
        &self,
        objects: Vec<NeighbourKey>,
        deadline: Instant,
        fresh: &mut Fresh,
    ) {
        let look_ups = objects
            .iter()
            .map(|key| timeout_at(deadline, self.find(key)));
        let answers = join_all(look_ups).await.into_iter();
        let found = answers.map(|answer| match answer {
            Ok(Ok(found)) => found,
            _ => Found::NoAnswer,
        });
        fresh.found.extend(objects.into_iter().zip(found));
    }

    async fn find(&self, (namespace, kind, name): &NeighbourKey) -> kube::Result<Found> {
        // The name may come from the object under review, and is about to be part of a URL.
        if !is_name(name) {
            return Ok(Found::InvalidName);
        }
        if let Some(kind) = WorkloadKind::named(kind) {
            let manifest =
                kinds::get_manifest(&self.client, kind.resource, namespace, name).await?;
            let workload = manifest.and_then(|manifest| kind.read(manifest).ok());
            return Ok(Found::Workload(kind.kind, workload.map(Arc::new)));
        }
        if let Some(kind) = NeighbourKind::named(kind) {
            let within = kind.is_namespaced.then_some(namespace.as_str());
            let api = kinds::api::<Json>(&self.client, within, &kind.into());
            let stored = api.get_opt(name).await?;
            let manifest = stored.map(|stored| stored.body.unwrap_or_default());
            let spec = manifest.map(|manifest| kind.read(namespace, name, manifest).spec);
            return Ok(Found::Neighbour(spec));
        }
        if *kind == "Service" {
            let service = kinds::get(&self.client, namespace, name).await?;
            return Ok(Found::Service(service.map(Arc::new)));
        }
        let config_map = kinds::get(&self.client, namespace, name).await?;
        Ok(Found::ConfigMap(config_map.map(Arc::new)))
    }
}
