//! The gate's only API calls: for what may have been written a moment before the object under review.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::future::{join_all, try_join_all};
use serde::de::IgnoredAny;
use tokio::time::timeout;

use super::{
    Gate,
    review::{Objects, Review},
    unjudged::Unjudged,
};
use crate::{
    api::{Text, is_name},
    change::{Bundle, Edit},
    cluster::kinds,
    objects::{ConfigMap, NeighbourKey, NeighbourKind, NeighbourSpec, Service},
};

/// Of the ConfigMaps that one review fetches.
const MOST_FETCHED: usize = 16;
/// A warning is not worth more of the review's time.
const PATIENCE: Duration = Duration::from_millis(700);

/// What is newer than the watches.
#[derive(Default)]
pub struct Fresh {
    pub config_maps: Vec<Arc<ConfigMap>>,
    services: Vec<Arc<Service>>,
    /// The neighbours that were found, and those about which the API server did not answer.
    not_missing: Vec<NeighbourKey>,
    /// The look-ups are done, so whatever is still missing really is.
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
    ConfigMap(Arc<ConfigMap>),
    Service(Arc<Service>),
    Neighbour,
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

    /// Looks up what a warning is about to call missing. A failed look-up concludes nothing.
    pub(super) async fn look_up(&self, lacking: BTreeSet<NeighbourKey>, fresh: &mut Fresh) {
        let look_ups = lacking.iter().map(|key| timeout(PATIENCE, self.find(key)));
        let answers = join_all(look_ups).await;
        for (key, answer) in lacking.into_iter().zip(answers) {
            match answer {
                Ok(Ok(None)) => {}
                Ok(Ok(Some(Found::ConfigMap(found)))) => fresh.config_maps.insert(0, found),
                Ok(Ok(Some(Found::Service(found)))) => fresh.services.push(found),
                _ => fresh.not_missing.push(key),
            }
        }
        fresh.is_final = true;
    }

    async fn find(&self, (namespace, kind, name): &NeighbourKey) -> kube::Result<Option<Found>> {
        let client = &self.client;
        // The name comes from the object under review, and is about to be part of a URL.
        if !is_name(name) {
            return Ok(None);
        }
        if let Some(kind) = NeighbourKind::named(kind) {
            let namespace = kind.is_namespaced.then_some(namespace.as_str());
            let api = kinds::api::<IgnoredAny>(client, namespace, &kind.into());
            return Ok(api.get_opt(name).await?.map(|_| Found::Neighbour));
        }
        if *kind == "Service" {
            let service = kinds::get(client, namespace, name).await?;
            return Ok(service.map(Arc::new).map(Found::Service));
        }
        let config_map = kinds::get(client, namespace, name).await?;
        Ok(config_map.map(Arc::new).map(Found::ConfigMap))
    }
}
