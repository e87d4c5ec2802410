//! The live objects that can show a failure beforehand, as far as the user may list them.

use super::lister::Lister;
use crate::{
    api::Text,
    cluster::kinds::{
        Reader, {self},
    },
    objects::{ConfigMap, NEIGHBOURS, Neighbour, NeighbourKind, Node, Object},
};

/// The ConfigMaps and Services of `namespaces` are in the world already.
pub(super) async fn load(lister: &mut Lister<'_>, namespaces: &[Text]) {
    lister
        .world
        .inventory
        .listed
        .extend(["ConfigMap".into(), "Service".into()]);
    let mut unlisted = Vec::new();
    for kind in NEIGHBOURS {
        if list_neighbours(lister, kind, namespaces).await.is_err() {
            unlisted.push(kind.plural);
        }
    }
    if list_nodes(lister).await.is_err() {
        unlisted.push("nodes");
    }
    if !unlisted.is_empty() {
        let unlisted = unlisted.join(", ");
        lister.notes.push(format!(
            "you may not read {unlisted}, so nothing is foreseen from them"
        ));
    }
}

async fn list_neighbours(
    lister: &mut Lister<'_>,
    kind: NeighbourKind,
    namespaces: &[Text],
) -> kube::Result<()> {
    let reader = || Reader::of_neighbours(kind);
    if kind.is_namespaced {
        for namespace in namespaces {
            lister.list(reader(), Some(namespace)).await?;
        }
    } else {
        lister.list(reader(), None).await?;
    }
    lister
        .world
        .inventory
        .listed
        .insert(reader().resource.kind.into());
    Ok(())
}

/// Nodes say nothing until it is known that no autoscaler will add more, so autoscalers are looked for first.
async fn list_nodes(lister: &mut Lister<'_>) -> kube::Result<()> {
    let client = lister.client;
    lister.world.inventory.has_karpenter = kinds::is_served(client, "/apis/karpenter.sh").await?;
    let status =
        kinds::get::<ConfigMap>(client, "kube-system", "cluster-autoscaler-status").await?;
    if let Some(status) = status {
        let neighbour = Neighbour::config_map(&status.meta.namespace, &status.meta.name);
        lister.world.store(Object::Neighbour(neighbour));
    }
    lister.list(Reader::<Node>::new(), None).await?;
    lister.world.inventory.listed.insert("Node".into());
    Ok(())
}
