//! What is sent in place of the deploy tool's own request.
//!
//! A replacement would lose what the server filled in, such as a claim's volume. A server-side apply under another
//! name would keep what the manifest drops, such as a probe's old handler. So an object gets a merge patch, which
//! also removes the fields that its deploy tool owns and no longer lists.

use kube::api::ObjectMeta;
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::server::Validation;
use crate::{
    api::Target,
    cluster::deployers::Deployer,
    json::{Nested, fields},
};

/// What an exported manifest has from its server.
const SERVERS_METADATA: [&str; 6] = [
    "resourceVersion",
    "uid",
    "generation",
    "creationTimestamp",
    "managedFields",
    "selfLink",
];
const MANAGED_BY: [&str; 3] = ["metadata", "labels", "app.kubernetes.io/managed-by"];
/// How the labels and annotations begin that a tool adds to what it has rendered.
const ADDED_BY_TOOLS: [&str; 7] = [
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/instance",
    "meta.helm.sh/",
    "helm.toolkit.fluxcd.io/",
    "kustomize.toolkit.fluxcd.io/",
    "argocd.argoproj.io/",
    "kubectl.kubernetes.io/",
];

/// How a deploy tool writes an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Write {
    InPlace,
    /// It is deleted and made again, so none of its fields is immutable.
    Anew,
    /// It is a hook for another occasion, such as `helm test`.
    Never,
}

impl Write {
    pub fn of(manifest: &Json) -> Self {
        let annotation = |name| {
            let value = manifest.at(&["metadata", "annotations", name]);
            value.as_str().unwrap_or_default()
        };
        let (helm, argo) = (
            annotation("helm.sh/hook"),
            annotation("argocd.argoproj.io/hook"),
        );
        let is_of_deploy =
            helm.contains("install") || helm.contains("upgrade") || argo.ends_with("Sync");
        let is_forced = annotation("kustomize.toolkit.fluxcd.io/force")
            .eq_ignore_ascii_case("enabled")
            || annotation("argocd.argoproj.io/sync-options").contains("Force=true");
        if is_of_deploy || is_forced {
            Self::Anew
        } else if helm.is_empty() && argo.is_empty() {
            Self::InPlace
        } else {
            Self::Never
        }
    }
}

/// The manifest without what only a server writes. A null is a block that a template left empty.
pub(super) fn creation(manifest: &Json) -> Json {
    let mut manifest = without_nulls(manifest);
    if let Some(top) = manifest.as_object_mut() {
        top.remove("status");
    }
    if let Some(Json::Object(metadata)) = manifest.get_mut("metadata") {
        // The address has the namespace.
        metadata
            .retain(|field, _| field != "namespace" && !SERVERS_METADATA.contains(&field.as_str()));
    }
    manifest
}

pub(super) fn is_labelled_as_helms(manifest: &Json) -> bool {
    manifest.at(&MANAGED_BY) == "Helm"
}

/// Adds what Helm adds to all but a hook when it installs an object, since a policy may ask for that.
pub(super) fn mark_as_helm_does(manifest: &mut Json, object: &Target) {
    if !manifest
        .at(&["metadata", "annotations", "helm.sh/hook"])
        .is_null()
    {
        return;
    }
    // Most charts have the release's name in this label, and what Helm renders has it nowhere else.
    let instance = manifest.at(&["metadata", "labels", "app.kubernetes.io/instance"]);
    let release = instance.as_str().unwrap_or(&object.name).to_owned();
    manifest.put(&MANAGED_BY, "Helm");
    for (name, value) in [
        ("meta.helm.sh/release-name", release.as_str()),
        ("meta.helm.sh/release-namespace", object.namespace.as_str()),
    ] {
        manifest.put(&["metadata", "annotations", name], value);
    }
}

fn without_nulls(value: &Json) -> Json {
    let Json::Object(all) = value else {
        return value.clone();
    };
    let set = all.iter().filter(|(_, value)| !value.is_null());
    set.map(|(field, value)| (field.clone(), without_nulls(value)))
        .collect()
}

/// The merge patch that makes of `live` what deploying the manifest would.
pub(super) fn patch(manifest: &Json, live: &Json) -> Json {
    let mut patch = creation(manifest);
    let metadata = metadata_of(live);
    let deployer =
        Deployer::all_of(&metadata).max_by_key(|tool| count_owned(&patch, tool.fields()));
    if let Some(deployer) = deployer {
        remove_dropped(&mut patch, live, deployer.fields());
    }
    // The server's default for one strategy is invalid under another.
    for strategy in ["strategy", "updateStrategy"] {
        let written = patch.at(&["spec", strategy]);
        let is_another = matches!(
            written.at(&["type"]).as_str(),
            Some("Recreate" | "OnDelete")
        );
        if is_another && written.get("rollingUpdate").is_none() {
            patch.put(&["spec", strategy, "rollingUpdate"], Json::Null);
        }
    }
    patch
}

fn metadata_of(object: &Json) -> ObjectMeta {
    ObjectMeta::deserialize(object.at(&["metadata"])).unwrap_or_default()
}

fn count_owned(written: &Json, owned: &Json) -> usize {
    let below = |(field, value)| Some(1 + count_owned(value, owned.get(format!("f:{field}"))?));
    fields(written).filter_map(below).sum()
}

fn remove_dropped(patch: &mut Json, live: &Json, owned: &Json) {
    let Json::Object(written) = patch else { return };
    // Some maps, such as a selector, are owned as a whole.
    let is_atomic = *owned == json!({}) && !written.is_empty();
    for (field, stored) in fields(live) {
        let owned = if is_atomic {
            Some(owned)
        } else {
            owned.get(format!("f:{field}"))
        };
        let Some(owned) = owned else { continue };
        if let Some(value) = written.get_mut(field) {
            remove_dropped(value, stored, owned);
        } else if field != "status" && !ADDED_BY_TOOLS.iter().any(|start| field.starts_with(start))
        {
            written.insert(field.into(), removal(stored, owned));
        }
    }
}

/// Null, unless the field has parts that are not the tool's to remove.
fn removal(stored: &Json, owned: &Json) -> Json {
    if !stored.is_object() || *owned == json!({}) {
        return Json::Null;
    }
    let mut parts = Json::Object(Map::new());
    remove_dropped(&mut parts, stored, owned);
    let is_whole = fields(stored).all(|(field, _)| parts.get(field).is_some_and(Json::is_null));
    if is_whole { Json::Null } else { parts }
}

/// Whether the manifest says anything that `live` does not have.
pub(super) fn adds_to(written: &Json, live: &Json) -> bool {
    match (written, live) {
        (Json::Object(_), _) => {
            fields(written).any(|(field, value)| adds_to(value, live.at(&[field])))
        }
        (Json::Array(new), Json::Array(old)) => {
            new.len() != old.len() || new.iter().zip(old).any(|(new, old)| adds_to(new, old))
        }
        _ => written != live,
    }
}

/// Helm 3 lets an unknown field pass, so a chart may have had one for years. Only a server-side apply shows Helm 4.
pub(super) fn validation(manifest: &Json, live: Option<&Json>) -> Validation {
    let is_strict = match live.map(metadata_of) {
        Some(live) => !Deployer::all_of(&live).any(|tool| tool.is_helm() && !tool.applies()),
        None => !is_labelled_as_helms(manifest),
    };
    if is_strict {
        Validation::Strict
    } else {
        Validation::Ignore
    }
}

/// The manifest that kubectl or Argo CD last applied.
pub(super) fn last_applied(live: &Json) -> Option<Json> {
    let annotation = "kubectl.kubernetes.io/last-applied-configuration";
    serde_json::from_str(live.at(&["metadata", "annotations", annotation]).as_str()?).ok()
}
