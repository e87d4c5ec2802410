//! Which object a manifest defines.

use serde::Serialize;
use serde_json::Value as Json;

use crate::{api::Text, json::Nested, objects::Object};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Key {
    pub kind: &'static str,
    pub namespace: Text,
    pub name: Text,
}

/// The kinds that are read from a repository.
pub fn kinds() -> impl Iterator<Item = &'static str> {
    Object::kinds().filter(|kind| *kind != "DeploymentExperience")
}

pub fn namespace_of(manifest: &Json) -> Option<Text> {
    manifest
        .at(&["metadata", "namespace"])
        .as_str()
        .map(Text::from)
}

/// Puts a manifest in a namespace, unless it has no name or is of a kind that is not read.
pub fn place(manifest: &mut Json, namespace: Text) -> Option<Key> {
    let kind = kinds().find(|kind| manifest.at(&["kind"]) == kind)?;
    let name = manifest.at(&["metadata", "name"]).as_str()?.into();
    manifest.put(&["metadata", "namespace"], namespace.as_str());
    Some(Key {
        kind,
        namespace,
        name,
    })
}
