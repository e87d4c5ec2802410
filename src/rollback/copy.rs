//! What a kept copy of a ConfigMap holds, and the original that it gives back.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::{Value as Json, json};

use super::{GoodState, last_applied};
use crate::{
    api::{Digest, Record, Text, names},
    change::{ConfigMap, Content},
    json::Nested,
};

const DATA: [&str; 2] = ["data", "binaryData"];

/// The names of the copies that go with a good state.
pub fn names(good: &Record) -> impl Iterator<Item = Text> {
    let config_maps = good.rollout().into_iter().flat_map(|rollout| &rollout.after.config_maps);
    config_maps.map(|(name, digest)| ConfigMap::copy_name(name, *digest))
}

pub(super) fn find<'a>(copies: &'a [Arc<ConfigMap>], name: &str, digest: Digest) -> Option<&'a ConfigMap> {
    let name = ConfigMap::copy_name(name, digest);
    copies.iter().find(|copy| copy.meta.name == name).map(AsRef::as_ref)
}

/// The base names of the good state's ConfigMaps that have a copy.
pub(super) fn originals<'a>(good: &'a GoodState, copies: &[Arc<ConfigMap>]) -> BTreeSet<&'a Text> {
    let kept = good.digests.config_maps.iter().filter(|(name, digest)| find(copies, name, *digest).is_some());
    kept.map(|(name, _)| name).collect()
}

/// The manifest of a copy. The original's labels and annotations go into one annotation, since on the copy itself they
/// would make Helm, Argo CD or a sidecar take it for their own.
pub fn of(original: &Json, name: &str) -> Json {
    let [labels, annotations] = ["labels", "annotations"].map(|field| original.at(&["metadata", field]));
    let mut rest =
        json!({"metadata": {"labels": labels, "annotations": annotations}, "immutable": original["immutable"]});
    if let Some(Json::Object(annotations)) = rest.pointer_mut("/metadata/annotations") {
        annotations.retain(|key, _| key != names::VERDICT && key != names::EXPERIENCE);
    }
    // It repeats the data, and an object's annotations have little room.
    last_applied::edit(&mut rest, |applied| applied.retain(|field, _| !DATA.contains(&field.as_str())));

    let metadata =
        json!({"name": name, "labels": {names::COPY: "true"}, "annotations": {names::ORIGINAL: rest.to_string()}});
    let mut copy = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    for field in DATA {
        copy.put(&[field], original[field].clone());
    }
    copy
}

/// The manifest of the ConfigMap that was copied. `copy` has been given the original's name.
pub(super) fn original(copy: &ConfigMap) -> Json {
    let kept = copy.meta.annotations.original.as_ref();
    let rest: Json = kept.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let [labels, annotations] = ["labels", "annotations"].map(|field| rest.at(&["metadata", field]));
    let metadata =
        json!({"name": copy.meta.name, "namespace": copy.meta.namespace, "labels": labels, "annotations": annotations});
    let mut manifest =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "immutable": rest.get("immutable")});
    for key in copy.keys() {
        Content::write(copy.content(key).as_ref(), key, &mut manifest);
    }
    let data: Vec<_> =
        DATA.iter().filter_map(|field| Some((field.to_string(), manifest.get(field)?.clone()))).collect();
    last_applied::edit(&mut manifest, |applied| applied.extend(data));
    manifest
}
