//! Fetches what a rollback is made from.

use std::{collections::BTreeSet, sync::Arc};

use kube::Client;

use crate::{
    api::Record,
    blame::GOOD_STATES,
    change::Snapshot,
    cluster::kinds,
    objects::{ConfigMap, Workload, workload::Version},
    rollback::{Sources, copy},
};

pub async fn sources(
    client: &Client,
    now: &Snapshot,
    versions: &[Version],
    good: &Record,
) -> kube::Result<Sources> {
    let revisions = old_revisions(client, now, versions.iter()).await?;
    let mut names: BTreeSet<_> = copy::base_names(good).collect();
    for snapshot in revisions.iter().map(|(_, revision)| revision).chain([now]) {
        for config_map in snapshot.workload.template.config_maps() {
            names.extend(copy::name(good, config_map));
        }
    }
    let mut copies = Vec::new();
    for name in names {
        if let Some(copy) = kinds::get::<ConfigMap>(client, &good.namespace, &name).await? {
            copies.push(Arc::new(copy));
        }
    }
    Ok(Sources { revisions, copies })
}

/// The last few of these revisions, newest first, each with its number.
pub async fn old_revisions<'a>(
    client: &Client,
    now: &Snapshot,
    oldest_first: impl DoubleEndedIterator<Item = &'a Version>,
) -> kube::Result<Vec<(u32, Snapshot)>> {
    let mut revisions = Vec::new();
    for version in oldest_first.rev().take(GOOD_STATES + 1) {
        if let Some(snapshot) = old_revision(client, now, version).await? {
            revisions.push((version.number, snapshot));
        }
    }
    Ok(revisions)
}

/// The workload with a revision's template, and that template's ConfigMaps as they are now.
async fn old_revision(
    client: &Client,
    now: &Snapshot,
    version: &Version,
) -> kube::Result<Option<Snapshot>> {
    let kind = now.workload.kind;
    let namespace = &now.workload.meta.namespace;
    let stored = kinds::get_manifest(client, kind.revisions, namespace, &version.name).await?;
    let Some(stored) = stored else {
        return Ok(None);
    };
    let Ok((_, pods)) = kind.read_revision(&stored) else {
        return Ok(None);
    };
    let template = now.workload.template.with_pods(pods);

    let mut config_maps = now.config_maps.clone();
    for name in template.config_maps() {
        if !now.workload.template.refers_to(name)
            && let Some(config_map) = kinds::get::<ConfigMap>(client, namespace, name).await?
        {
            config_maps.push(Arc::new(config_map));
        }
    }
    let mut workload = Workload::clone(&now.workload);
    workload.template = template;
    workload.meta.annotations = stored.metadata.annotations;
    workload.meta.creation_timestamp = Some(version.created);
    Ok(Some(Snapshot {
        workload: Arc::new(workload),
        config_maps,
    }))
}
