//! The live objects that can show a failure beforehand, as far as the user may list them.

use serde::de::DeserializeOwned;

use super::load::list;
use crate::{
    api::Text,
    cluster::kinds::{
        Reader, {self},
    },
    history::World,
    objects::{ConfigMap, NEIGHBOURS, Neighbour, Node, Object},
};

/// The ConfigMaps and Services of `namespaces` are in the world already.
pub(super) async fn load(
    client: &kube::Client,
    namespaces: &[Text],
    world: &mut World,
    notes: &mut Vec<String>,
) {
    world
        .inventory
        .listed
        .extend(["ConfigMap".into(), "Service".into()]);
    let (own, whole): (Vec<_>, _) = (
        namespaces.iter().map(|it| Some(it.as_str())).collect(),
        [None],
    );
    let mut unlisted = Vec::new();
    for kind in NEIGHBOURS {
        let places = if kind.is_namespaced { &own[..] } else { &whole };
        if !list_in(|| Reader::of_neighbours(kind), client, places, world, notes).await {
            unlisted.push(kind.plural);
        }
    }
    if !(look_for_autoscalers(client, world).await.is_ok()
        && list_in(Reader::<Node>::new, client, &whole, world, notes).await)
    {
        unlisted.push("nodes");
    }
    if !unlisted.is_empty() {
        notes.push(format!(
            "you may not read {}, so nothing is foreseen from them",
            unlisted.join(", ")
        ));
    }
}

async fn list_in<T: DeserializeOwned + std::fmt::Debug>(
    reader: impl Fn() -> Reader<T>,
    client: &kube::Client,
    places: &[Option<&str>],
    world: &mut World,
    notes: &mut Vec<String>,
) -> bool {
    for namespace in places {
        if list(reader(), client, *namespace, world, notes)
            .await
            .is_err()
        {
            return false;
        }
    }
    world.inventory.listed.insert(reader().resource.kind.into());
    true
}

/// Nodes say nothing until it is known that none will be added.
async fn look_for_autoscalers(client: &kube::Client, world: &mut World) -> kube::Result<()> {
    world.inventory.has_karpenter = kinds::is_served(client, "/apis/karpenter.sh").await?;
    if let Some(status) =
        kinds::get::<ConfigMap>(client, "kube-system", "cluster-autoscaler-status").await?
    {
        world.store(Object::Neighbour(Neighbour::config_map(
            &status.meta.namespace,
            &status.meta.name,
        )));
    }
    Ok(())
}
