//! What a kept copy of a ConfigMap holds, and the original that it gives back.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::last_applied;
use crate::{
    api::{Digest, Record, Text, names},
    change::State,
    json::Nested,
    objects::{ConfigMap, Content},
    settings::{Template, base_name},
};

const DATA: [&str; 2] = ["data", "binaryData"];

/// The names of the copies that go with a good state, without Kustomize's hashes, which no record has.
pub fn base_names(good: &Record) -> impl Iterator<Item = Text> {
    let config_maps = good
        .rollout()
        .into_iter()
        .flat_map(|rollout| &rollout.after.config_maps);
    config_maps.map(|(name, digest)| ConfigMap::copy_name(name, *digest))
}

/// The name of the copy that this ConfigMap has, if it is one of the good state's.
pub fn name(good: &Record, config_map: &str) -> Option<Text> {
    let digest = digest_of(&good.rollout()?.after.config_maps, config_map)?;
    Some(ConfigMap::copy_name(config_map, digest))
}

/// A state's digests know a ConfigMap by its base name.
pub(super) fn digest_of(digests: &[(Text, Digest)], config_map: &str) -> Option<Digest> {
    let (_, digest) = digests
        .iter()
        .find(|(base, _)| base == base_name(config_map))?;
    Some(*digest)
}

pub(super) fn find<'a>(
    copies: &'a [Arc<ConfigMap>],
    name: &str,
    digest: Digest,
) -> Option<&'a Arc<ConfigMap>> {
    let name = ConfigMap::copy_name(name, digest);
    copies.iter().find(|copy| copy.meta.name == name)
}

/// A copy that version 0.1.0 made of a generated ConfigMap, under a name with no hash.
///
/// It may be of any generation, or another workload's. So it serves only if the digest covers all that is read from it.
pub(super) fn find_unhashed<'a>(
    copies: &'a [Arc<ConfigMap>],
    reader: &Arc<Template>,
    name: &Text,
    digest: Digest,
) -> Option<&'a Arc<ConfigMap>> {
    let base = Text::new(base_name(name));
    let copy =
        find(copies, &base, digest).filter(|copy| copy.meta.annotations.original.is_none())?;
    let state = State::resolve(reader, |read| (read == name).then(|| copy.clone()));
    (!state.has_secret_from(&base)).then_some(copy)
}

/// The manifest of a copy. The original's labels and annotations go into one annotation, since on the copy itself they
/// would make Helm, Argo CD or a sidecar take it for their own.
pub fn of(original: &Json, name: &str) -> Json {
    let mut rest = json!({
        "metadata": {
            "labels": original.at(&["metadata", "labels"]),
            "annotations": original.at(&["metadata", "annotations"]),
        },
        "immutable": original["immutable"],
    });
    if let Some(Json::Object(annotations)) = rest.pointer_mut("/metadata/annotations") {
        annotations.retain(|key, _| key != names::VERDICT && key != names::EXPERIENCE);
    }
    // It repeats the data, and an object's annotations have little room.
    last_applied::edit(&mut rest, |applied| {
        applied.retain(|field, _| !DATA.contains(&field.as_str()));
    });

    let mut copy = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": name,
            "labels": {names::COPY: "true"},
            "annotations": {names::ORIGINAL: rest.to_string()},
        },
    });
    for field in DATA {
        copy.put(&[field], original[field].clone());
    }
    copy
}

/// The manifest of the ConfigMap that was copied. `copy` has been given the original's name.
pub(super) fn original(copy: &ConfigMap) -> Json {
    let kept = copy.meta.annotations.original.as_ref();
    let rest: Json = kept
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default();
    let mut manifest = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": copy.meta.name,
            "namespace": copy.meta.namespace,
            "labels": rest.at(&["metadata", "labels"]),
            "annotations": rest.at(&["metadata", "annotations"]),
        },
        "immutable": rest.get("immutable"),
    });
    for key in copy.keys() {
        Content::write(copy.content(key).as_ref(), key, &mut manifest);
    }
    let data: Vec<_> = DATA
        .iter()
        .filter_map(|field| Some((field.to_string(), manifest.get(field)?.clone())))
        .collect();
    last_applied::edit(&mut manifest, |applied| applied.extend(data));
    manifest
}
