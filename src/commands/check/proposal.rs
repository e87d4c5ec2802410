//! A change that someone asks about, and the bundle of edits that it amounts to.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::{Value as Json, json};

use super::dry_run::Refused;
use crate::{
    api::{Record, Target, Text},
    change::{Bundle, Edit, Intent},
    commands::{Refusal, Wanted},
    history::{History, Scope},
    import::{
        Place,
        manifests::{Manifests, clashes},
    },
    objects::{ConfigMap, Inventory, Meta, Object, OtherObject, Workload, WorkloadKind},
    redact, text,
};

#[derive(Clone, Debug, Default)]
pub struct Proposal {
    pub objects: Vec<(Object, Place)>,
    /// Those of them that may be among the chart's `objects`, read as such.
    pub others: Vec<(Arc<OtherObject>, Place)>,
    /// What the objects replace, in place of what the cluster has.
    pub old: Vec<Object>,
    /// Take what is in `old` and not in `objects` as deleted.
    pub prune: bool,
    /// The new objects and the old, as they were written.
    pub manifests: BTreeMap<Target, (Json, Place)>,
    pub old_manifests: BTreeMap<Target, (Json, Place)>,
    /// Those of the new ones that Helm rendered.
    pub from_helm: BTreeSet<Target>,
    /// What the API server has refused of them.
    pub refused: Vec<Refused>,
    /// For a change that has a description and no manifest.
    pub target: Option<Target>,
    pub description: Option<Text>,
    pub recalled: crate::Map<Target, Vec<Arc<Record>>>,
    /// Documents that are no Kubernetes objects.
    pub strays: Vec<Place>,
}

impl Proposal {
    /// Takes each source of manifests, by its name, and what they replace.
    pub fn with(
        mut self,
        new: Vec<(String, Manifests)>,
        old: Vec<Manifests>,
    ) -> Result<Self, Refusal> {
        for (name, manifests) in new {
            // A renderer that failed gives nothing, and that must not pass for a safe change.
            if manifests.objects.is_empty() && !self.prune {
                let cause = match manifests.strays.first() {
                    Some(place) => format!(": the document at {place} has no kind"),
                    None => String::new(),
                };
                return Err(Refusal::Invalid(format!(
                    "{name} has no Kubernetes objects{cause}"
                )));
            }
            self.objects.extend(manifests.objects);
            self.from_helm.extend(manifests.from_helm);
            self.others.extend(manifests.others);
            self.manifests.extend(manifests.written);
            self.strays.extend(manifests.strays);
        }
        let mut old_objects = Vec::new();
        for manifests in old {
            old_objects.extend(manifests.objects);
            self.old_manifests.extend(manifests.written);
        }
        // If an object is given twice, judging either version could hide what the other does.
        if let Some(clash) = clashes(&self.objects).chain(clashes(&old_objects)).next() {
            return Err(Refusal::Invalid(format!(
                "{clash}; render overlays first, or check each folder with its own -n"
            )));
        }
        self.old = old_objects.into_iter().map(|(object, _)| object).collect();
        Ok(self)
    }

    fn new_and_old(&self) -> impl Iterator<Item = &Object> {
        self.objects
            .iter()
            .map(|(object, _)| object)
            .chain(&self.old)
    }

    /// The namespaces in which something is to be judged.
    fn namespaces(&self) -> BTreeSet<Text> {
        let mut namespaces = BTreeSet::new();
        for (kind, namespace, _) in self.new_and_old().map(Object::key) {
            if matches!(kind, "ConfigMap" | "Service") || WorkloadKind::named(kind).is_some() {
                namespaces.insert(namespace.into());
            }
        }
        if let Some(target) = &self.target {
            namespaces.insert(target.namespace.clone());
        }
        namespaces
    }

    pub(super) fn wanted(&self, records: bool) -> Wanted {
        let namespaces = self.namespaces();
        let others = self.others.iter().map(|(object, _)| &object.target);
        let (other_kinds, mut listed): (BTreeSet<_>, BTreeSet<_>) = others
            .map(|other| (other.kind, other.namespace.clone()))
            .unzip();
        listed.extend(namespaces.iter().cloned());
        Wanted {
            other_kinds: other_kinds.into_iter().collect(),
            records,
            workloads_only: false,
            surroundings: !self.objects.is_empty() || self.prune,
            objects_in: listed.into_iter().map(Some).collect(),
            namespaces: namespaces.into_iter().collect(),
        }
    }

    /// The objects that exist before the change.
    pub(super) fn inventory(&self, live: &Inventory) -> Inventory {
        let mut inventory = live.clone();
        for object in &self.old {
            inventory.insert(object.clone());
        }
        inventory
    }

    /// A note for each namespace that the history lacks. A mistyped one would turn a hold into a warning, in silence.
    pub(super) fn unknown_namespaces(&self, history: &History) -> Vec<String> {
        let mut known: BTreeSet<_> = history
            .records()
            .map(|record| record.namespace.as_str())
            .collect();
        // An export lists every namespace, `default` among them, so only those with labels count.
        for (name, scope) in history.scopes().namespaces() {
            if *scope != Scope::default() {
                known.insert(name);
            }
        }
        let mut notes = Vec::new();
        for namespace in self.namespaces() {
            if known.contains(namespace.as_str()) {
                continue;
            }
            let hint = text::did_you_mean(text::nearest(&namespace, known.iter().copied()));
            notes.push(format!(
                "namespace {namespace} is not in the history, so nothing in it can be held{hint}"
            ));
        }
        notes
    }

    /// A namespace that comes with the change gives its labels, unless the history already knows better.
    pub(super) fn adopt_namespaces(&self, history: &mut History) {
        for object in self.new_and_old() {
            if let Object::Namespace(namespace) = object
                && history.scopes().get(&namespace.meta.name).is_none()
            {
                history.set_scope(&namespace.meta.name, Some(Scope::from(&namespace.meta)));
            }
        }
    }

    /// An apply keeps a service label that was put on the live object by hand, so the gate will see it.
    fn with_kept_label(
        &self,
        object: &Object,
        live: &Inventory,
        history: &History,
    ) -> Option<Object> {
        let Object::Workload(new) = object else {
            return None;
        };
        let had_label = |old: &Object| has_service_label(old) && old.key() == object.key();
        if has_service_label(object) || self.old.iter().any(had_label) {
            return None;
        }
        let label = match live.workload(&new.target()) {
            Some(workload) => workload.meta.labels.service.clone()?,
            None => history.latest(&new.target())?.spec.service.clone()?.into(),
        };
        let mut labelled = Workload::clone(new);
        labelled.meta.labels.service = Some(label);
        Some(Object::Workload(labelled.into()))
    }

    pub(super) fn bundle<'a>(
        &self,
        live: &Inventory,
        inventory: &'a Inventory,
        history: &History,
    ) -> Bundle<'a> {
        let mut bundle = Bundle::new(inventory);
        if self.prune {
            for (kind, namespace, name) in self.old.iter().map(Object::key) {
                bundle.delete(kind, &namespace.into(), &name.into());
            }
        }
        for (object, _) in &self.objects {
            let labelled = self.with_kept_label(object, live, history);
            bundle.apply(labelled.as_ref().unwrap_or(object));
        }
        for (object, _) in &self.others {
            if inventory.other_kinds.contains(&object.target.kind) {
                bundle.apply(&Object::Listed(object.clone()));
            }
        }
        bundle.recalled.clone_from(&self.recalled);
        bundle.description = self
            .description
            .as_ref()
            .map(|words| redact::scrub(words).into());
        if let Some(target) = &self.target
            && self.objects.is_empty()
        {
            add_described(&mut bundle, target, history);
        }
        bundle
    }
}

fn has_service_label(object: &Object) -> bool {
    matches!(object, Object::Workload(workload) if workload.meta.labels.service.is_some())
}

/// A change that is only described is an edit that leaves its object as it is.
fn add_described(bundle: &mut Bundle<'_>, target: &Target, history: &History) {
    let mut meta = Meta {
        namespace: target.namespace.clone(),
        name: target.name.clone(),
        ..Meta::default()
    };
    // With no cluster to ask, the workload's newest record says which service it is.
    if let Some(newest) = history.timeline(target).last() {
        meta.labels.service = newest.spec.service.clone().map(Into::into);
    }
    bundle.intent = Intent::Describe;
    if let Some(kind) = WorkloadKind::of(target.kind) {
        let live = bundle.inventory.workload(target).cloned();
        let workload = live.unwrap_or_else(|| Arc::new(Workload::empty(kind, meta)));
        bundle.workloads.insert(
            target.clone(),
            Edit {
                before: Some(workload.clone()),
                after: Some(workload),
            },
        );
    } else if target.kind.is_other_object() {
        let blank = OtherObject::read(
            target.kind,
            &target.namespace,
            json!({"metadata": {"name": target.name}}),
        );
        let blank = blank.ok().map(Arc::new);
        let unedited = Edit {
            before: blank.clone(),
            after: blank,
        };
        bundle.others.insert(target.clone(), unedited);
    } else {
        let live = bundle
            .inventory
            .config_map(&target.namespace, &target.name)
            .cloned();
        let config_map = live.unwrap_or_else(|| Arc::new(ConfigMap::empty(meta)));
        bundle.config_maps.insert(
            target.clone(),
            Edit {
                before: Some(config_map.clone()),
                after: Some(config_map),
            },
        );
    }
}
