//! A ConfigMap, key, claim, ServiceAccount, PriorityClass or RuntimeClass that is not there.

use super::{Problem, Subject, nearest};
use crate::{
    api::Text,
    objects::NeighbourKind,
    settings::{ReadAs, Reference},
};

pub const SETTINGS: &[&str] = &[
    "volumes",
    "serviceAccountName",
    "priorityClassName",
    "runtimeClassName",
];
const UNLESS: &str = "its pods cannot start, unless this release brings it too";

pub fn missing(it: &Subject<'_>, _: Option<&Subject<'_>>) -> Vec<Problem> {
    let pod = &it.pod;
    let volumes = pod.volumes.iter().flatten().filter(|volume| {
        !it.workload
            .progress
            .own_claims
            .contains(&volume.name.as_str().into())
    });
    let claims = volumes.filter_map(|volume| volume.persistent_volume_claim.as_ref());
    // Kubernetes makes `default` itself, a moment after the namespace.
    let account = pod
        .service_account_name
        .as_ref()
        .or(pod.service_account.as_ref())
        .filter(|name| *name != "default");
    let named = [
        ("ServiceAccount", account),
        ("PriorityClass", pod.priority_class_name.as_ref()),
        ("RuntimeClass", pod.runtime_class_name.as_ref()),
    ];
    let named = named
        .into_iter()
        .chain(claims.map(|claim| ("PersistentVolumeClaim", Some(&claim.claim_name))));
    let objects = named
        .filter_map(|(kind, name)| missing_object(it, NeighbourKind::named(kind)?, &name?.into()));
    let required = it
        .workload
        .template
        .references
        .iter()
        .filter(|reference| !reference.optional && it.knows("ConfigMap"));
    required
        .filter_map(|reference| missing_config(it, reference))
        .chain(objects)
        .collect()
}

fn missing_object(it: &Subject<'_>, kind: NeighbourKind, name: &Text) -> Option<Problem> {
    let key = kind.key(it.namespace(), name);
    let existing = it.bundle.neighbours_in(&key.0, kind.kind);
    (it.knows(kind.kind) && !name.is_empty() && !existing.contains_key(name)).then(|| {
        let about = format!("{} {name}", kind.kind);
        let sentence = format!(
            "{about} does not exist{}: {UNLESS}",
            nearest(name, existing.into_keys())
        );
        Problem {
            lacks: Some(key),
            ..Problem::new(about, sentence)
        }
    })
}

fn missing_config(it: &Subject<'_>, reference: &Reference) -> Option<Problem> {
    let (namespace, name) = (it.namespace(), &reference.config_map);
    let lacks = Some((namespace.clone(), "ConfigMap", name.clone()));
    // A look-up that failed leaves only this mark, and then nothing is concluded.
    if lacks
        .as_ref()
        .is_some_and(|key| it.bundle.neighbours.contains_key(key))
    {
        return None;
    }
    let Some(config_map) = it.bundle.config_map(namespace, name, true) else {
        let existing = it.bundle.neighbours_in(namespace, "ConfigMap");
        let others = existing.into_keys().filter(|other| *other != name);
        let sentence = format!(
            "ConfigMap {name} does not exist{}: {UNLESS}",
            nearest(name, others)
        );
        return Some(Problem {
            lacks,
            ..Problem::new(format!("ConfigMap {name}"), sentence)
        });
    };
    let keys = match &reference.usage {
        ReadAs::Variable { key, .. } => std::slice::from_ref(key),
        ReadAs::Files {
            keys,
            sub_path: false,
            ..
        } => keys,
        ReadAs::Files { .. } | ReadAs::Variables { .. } => &[],
    };
    let key = keys.iter().find(|key| !config_map.has(key))?;
    let sentence = format!(
        "ConfigMap {name} has no key {key}{}: {UNLESS}",
        nearest(key, config_map.keys())
    );
    Some(Problem {
        lacks,
        ..Problem::new(format!("ConfigMap {name} {key}"), sentence)
    })
}
