//! The gate's only API calls: for what may have been written a moment before the object under review.

use std::{sync::Arc, time::Duration};

use futures::future::{join_all, try_join_all};

use super::{
    Gate,
    review::{Objects, Review},
};
use crate::{
    api::Text,
    change::{Bundle, Edit},
    cluster::kinds,
    objects::{ConfigMap, NeighbourKey, NeighbourKind, NeighbourSpec, Service},
};

const MOST: usize = 16;
/// A warning is not worth more of the review's time.
const PATIENCE: Duration = Duration::from_millis(700);

/// What is newer than the watches.
#[derive(Default)]
pub struct Fresh {
    pub config_maps: Vec<Arc<ConfigMap>>,
    services: Vec<Arc<Service>>,
    /// Those that were found, and those about which the API server did not answer.
    not_missing: Vec<NeighbourKey>,
    /// What is still missing now has been looked up.
    pub is_final: bool,
}

impl Fresh {
    pub fn add_to(&self, bundle: &mut Bundle<'_>) {
        bundle.fresh.clone_from(&self.config_maps);
        bundle.neighbours.extend(
            self.not_missing
                .iter()
                .map(|key| (key.clone(), Some(NeighbourSpec::Exists))),
        );
        for service in &self.services {
            bundle.services.entry(service.target()).or_insert(Edit {
                before: Some(service.clone()),
                after: Some(service.clone()),
            });
        }
    }
}

enum Found {
    ConfigMap(Box<ConfigMap>),
    Service(Box<Service>),
    Neighbour,
}

impl Gate {
    /// The ConfigMaps whose reference is new, or whose checksum stamp has moved.
    pub(super) async fn fetch_fresh(&self, review: &Review) -> Result<Fresh, String> {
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
            .take(MOST);
        let fetches: Vec<_> = names
            .map(|name| kinds::get::<ConfigMap>(&self.client, &review.namespace, name))
            .collect();
        let found = try_join_all(fetches)
            .await
            .map_err(|_| "its ConfigMaps could not be read")?;
        Ok(Fresh {
            config_maps: found.into_iter().flatten().map(Arc::new).collect(),
            ..Fresh::default()
        })
    }

    /// Looks up what a warning is about to call missing. A failed look-up concludes nothing.
    pub(super) async fn look_up(&self, lacking: Vec<NeighbourKey>, fresh: &mut Fresh) {
        let answers = join_all(
            lacking
                .iter()
                .map(|key| tokio::time::timeout(PATIENCE, self.find(key))),
        )
        .await;
        for (key, answer) in lacking.into_iter().zip(answers) {
            match answer {
                Ok(Ok(None)) => {}
                Ok(Ok(Some(Found::ConfigMap(found)))) => fresh.config_maps.insert(0, found.into()),
                Ok(Ok(Some(Found::Service(found)))) => fresh.services.push(found.into()),
                _ => fresh.not_missing.push(key),
            }
        }
        fresh.is_final = true;
    }

    async fn find(&self, (namespace, kind, name): &NeighbourKey) -> kube::Result<Option<Found>> {
        let client = &self.client;
        Ok(match NeighbourKind::named(kind) {
            _ if !crate::api::is_name(name) => None,
            Some(kind) => {
                let api = kinds::api::<serde::de::IgnoredAny>(
                    client,
                    kind.is_namespaced.then_some(namespace),
                    &kind.into(),
                );
                api.get_opt(name).await?.map(|_| Found::Neighbour)
            }
            None if *kind == "Service" => kinds::get(client, namespace, name)
                .await?
                .map(Box::new)
                .map(Found::Service),
            None => kinds::get(client, namespace, name)
                .await?
                .map(Box::new)
                .map(Found::ConfigMap),
        })
    }
}
