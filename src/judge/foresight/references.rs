//! A ConfigMap, key, claim, ServiceAccount, PriorityClass or RuntimeClass that is not there.

use super::view::{Hazard, WorkloadView, nearest};
use crate::{
    api::Text,
    objects::NeighbourKind,
    settings::{ReadAs, Reference},
};

const UNLESS: &str = "its pods cannot start, unless this release brings it too";

pub fn missing(view: &WorkloadView<'_>) -> Vec<Hazard> {
    let mut hazards = Vec::new();
    if view.knows_every("ConfigMap") {
        let references = view.workload.template.references.iter();
        let required = references.filter(|reference| !reference.optional);
        hazards.extend(required.filter_map(|reference| missing_config(view, reference)));
    }
    for (kind, name) in named_objects(view) {
        hazards.extend(missing_object(view, kind, &name.into()));
    }
    hazards
}

/// The kind and the name of each object that must exist before a pod can, other than a ConfigMap.
fn named_objects<'a>(view: &'a WorkloadView<'_>) -> Vec<(&'static str, &'a String)> {
    let pod = &view.pod;
    let mut named = Vec::new();
    // Kubernetes makes `default` itself, a moment after the namespace.
    if let Some(account) = pod
        .service_account_name
        .as_ref()
        .or(pod.service_account.as_ref())
        && account != "default"
    {
        named.push(("ServiceAccount", account));
    }
    if let Some(class) = &pod.priority_class_name {
        named.push(("PriorityClass", class));
    }
    if let Some(class) = &pod.runtime_class_name {
        named.push(("RuntimeClass", class));
    }
    let own_claims = &view.workload.progress.own_claims;
    for volume in pod.volumes.iter().flatten() {
        if let Some(claim) = &volume.persistent_volume_claim
            && !own_claims.contains(&volume.name.as_str().into())
        {
            named.push(("PersistentVolumeClaim", &claim.claim_name));
        }
    }
    named
}

fn missing_object(view: &WorkloadView<'_>, kind: &'static str, name: &Text) -> Option<Hazard> {
    if name.is_empty() || !view.knows_every(kind) {
        return None;
    }
    let key = NeighbourKind::named(kind)?.key(view.namespace(), name);
    let (namespace, ..) = &key;
    let existing = view.bundle.neighbours_in(namespace, kind);
    if existing.contains_key(name) {
        return None;
    }
    let hint = nearest(name, existing.into_keys());
    let sentence = format!("{kind} {name} does not exist{hint}: {UNLESS}");
    Some(Hazard::new(format!("{kind} {name}"), sentence).resting_on(key))
}

fn missing_config(view: &WorkloadView<'_>, reference: &Reference) -> Option<Hazard> {
    let (namespace, name) = (view.namespace(), &reference.config_map);
    let object = view.neighbour("ConfigMap", name);
    // A look-up that failed leaves only this mark, and then nothing is concluded.
    if view.bundle.neighbours.contains_key(&object) {
        return None;
    }
    let Some(config_map) = view.bundle.config_map(namespace, name, true) else {
        let existing = view.bundle.neighbours_in(namespace, "ConfigMap");
        let hint = nearest(name, existing.into_keys().filter(|other| *other != name));
        let sentence = format!("ConfigMap {name} does not exist{hint}: {UNLESS}");
        return Some(Hazard::new(format!("ConfigMap {name}"), sentence).resting_on(object));
    };
    let key = required_keys(reference)
        .iter()
        .find(|key| !config_map.has(key))?;
    let hint = nearest(key, config_map.keys());
    let sentence = format!("ConfigMap {name} has no key {key}{hint}: {UNLESS}");
    Some(Hazard::new(format!("ConfigMap {name} {key}"), sentence).resting_on(object))
}

fn required_keys(reference: &Reference) -> &[Text] {
    match &reference.usage {
        ReadAs::Variable { key, .. } => std::slice::from_ref(key),
        ReadAs::Files {
            keys,
            sub_path: false,
            ..
        } => keys,
        ReadAs::Files { .. } | ReadAs::Variables { .. } => &[],
    }
}
