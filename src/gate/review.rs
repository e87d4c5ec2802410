//! An `AdmissionReview`, read into only what the gate uses.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::unjudged::Unjudged;
use crate::{
    api::{Kind, Target, Text},
    change::Edit,
    cluster::cache::Cache,
    json::or_default,
    objects::{
        ConfigMap, Meta, OtherObject, Service, Tool, Workload, WorkloadKind, workload::Manifest,
    },
    settings::{ReadAs, Reference, base_name},
};

/// A template is read into a tree that may be a hundred times its size.
const LARGEST_OBJECT: usize = 1 << 20;

pub struct Review {
    pub uid: Text,
    pub namespace: Text,
    pub user: Text,
    pub field_manager: Text,
    pub is_dry_run: bool,
    pub objects: Objects,
}

pub enum Objects {
    Workload(Edit<Workload>),
    ConfigMap(Edit<ConfigMap>),
    /// A Service is also read as one of the chart's `objects`, if it is among them.
    Service(Edit<Service>, Option<Edit<OtherObject>>),
    Listed(Edit<OtherObject>),
    Other,
}

#[derive(Deserialize)]
struct Envelope<T> {
    request: Request<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request<T> {
    uid: Text,
    kind: Fields,
    #[serde(default)]
    namespace: Text,
    #[serde(default, deserialize_with = "or_default")]
    name: Text,
    #[serde(default)]
    sub_resource: Text,
    #[serde(default, deserialize_with = "or_default")]
    user_info: Fields,
    #[serde(default, deserialize_with = "or_default")]
    options: Fields,
    dry_run: Option<bool>,
    object: Option<T>,
    old_object: Option<T>,
}

/// The few fields that are read from `kind`, `userInfo` and `options`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    group: Text,
    kind: Text,
    username: Text,
    field_manager: Text,
}

fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Unjudged> {
    serde_json::from_str(json).map_err(|error| Unjudged::malformed(&error))
}

impl<T> Request<T> {
    /// The group and the kind of the object that is written. A write to a subresource, such as `scale`, has none.
    fn written_kind(&self) -> Option<(&str, &str)> {
        self.sub_resource
            .is_empty()
            .then_some((&self.kind.group, &self.kind.kind))
    }

    fn workload_kind(&self) -> Option<&'static WorkloadKind> {
        let (group, kind) = self.written_kind()?;
        WorkloadKind::named(kind).filter(|known| group.is_empty() || group == known.resource.group)
    }

    /// Reads the old object and then the new one, and puts each in the request's namespace.
    fn take_edit<O>(
        &mut self,
        mut read: impl FnMut(T) -> Result<O, Unjudged>,
        meta: fn(&mut O) -> &mut Meta,
    ) -> Result<Edit<O>, Unjudged> {
        let mut read_in_namespace = |given| -> Result<Arc<O>, Unjudged> {
            let mut object = read(given)?;
            meta(&mut object).namespace = self.namespace.clone();
            Ok(Arc::new(object))
        };
        let before = self
            .old_object
            .take()
            .map(&mut read_in_namespace)
            .transpose()?;
        let after = self.object.take().map(read_in_namespace).transpose()?;
        if before.is_none() && after.is_none() {
            return Err(Unjudged::NoObject);
        }
        Ok(Edit { before, after })
    }

    /// The watch has usually read the old template already, and the new one shares much with it.
    fn take_workloads(
        &mut self,
        kind: &'static WorkloadKind,
        cache: &Cache,
        manifest: impl Fn(T) -> Result<Manifest, Unjudged>,
    ) -> Result<Objects, Unjudged> {
        let target = Target::new(kind.kind, self.namespace.clone(), self.name.clone());
        let watched = cache.world().inventory.workload(&target).cloned();
        let mut earlier = watched.map(|watched| watched.template.clone());
        let read = |given| {
            let workload = kind
                .read_after(earlier.as_ref(), manifest(given)?)
                .map_err(|error| Unjudged::malformed(&error))?;
            earlier = Some(workload.template.clone());
            Ok(workload)
        };
        self.take_edit(read, |workload| &mut workload.meta)
            .map(Objects::Workload)
    }

    fn into_review(self, objects: Objects) -> Review {
        Review {
            uid: self.uid,
            namespace: self.namespace,
            user: self.user_info.username,
            field_manager: self.options.field_manager,
            is_dry_run: self.dry_run == Some(true),
            objects,
        }
    }
}

impl Request<&RawValue> {
    fn listed_edit(&self, kind: Kind) -> Result<Edit<OtherObject>, Unjudged> {
        let read_one = |raw: &RawValue| {
            let manifest = read_within_limit(kind.name(), raw)?;
            let object = OtherObject::read(kind, &self.namespace, manifest);
            object.map(Arc::new).map_err(Unjudged::Malformed)
        };
        Ok(Edit {
            before: self.old_object.map(read_one).transpose()?,
            after: self.object.map(read_one).transpose()?,
        })
    }

    fn take_objects(&mut self, cache: &Cache) -> Result<Objects, Unjudged> {
        if let Some(kind) = self.workload_kind() {
            return self.take_workloads(kind, cache, |raw| {
                read_within_limit(kind.resource.kind, raw)
            });
        }
        let kind = self.written_kind().and_then(|(group, name)| {
            let world = cache.world();
            let mut listed = world.inventory.other_kinds.iter().copied();
            listed.find(|kind| kind.group() == group && kind.name() == name)
        });
        let other = kind.map(|kind| self.listed_edit(kind)).transpose()?;
        match self.written_kind() {
            Some(("", "ConfigMap")) => self
                .take_edit(
                    |raw| read::<ConfigMap>(raw.get()),
                    |config_map| &mut config_map.meta,
                )
                .map(Objects::ConfigMap),
            Some(("", "Service")) => self
                .take_edit(
                    |raw| read::<Service>(raw.get()),
                    |service| &mut service.meta,
                )
                .map(|edit| Objects::Service(edit, other)),
            _ => Ok(other.map_or(Objects::Other, Objects::Listed)),
        }
    }
}

fn read_within_limit<T: DeserializeOwned>(
    kind: &'static str,
    raw: &RawValue,
) -> Result<T, Unjudged> {
    if raw.get().len() > LARGEST_OBJECT {
        return Err(Unjudged::LargeObject { kind });
    }
    read(raw.get())
}

impl Review {
    pub fn parse(body: &[u8], cache: &Cache) -> Result<Self, Unjudged> {
        let json = str::from_utf8(body).map_err(|_| Unjudged::NotUtf8)?;
        // Most reviews are of workloads, and most of their bytes are `managedFields`. One pass skips those only once.
        if json.len() <= LARGEST_OBJECT
            && let Ok(Envelope::<Manifest> { mut request }) = read(json)
            && let Some(kind) = request.workload_kind()
        {
            let objects = request.take_workloads(kind, cache, Ok)?;
            return Ok(request.into_review(objects));
        }
        let Envelope::<&RawValue> { mut request } = read(json)?;
        let objects = request.take_objects(cache)?;
        Ok(request.into_review(objects))
    }

    /// Each `envFrom` of an edited ConfigMap is filled in twice, with the old keys and with the new.
    pub fn variables_to_fill(&self, cache: &Cache) -> usize {
        let Objects::ConfigMap(Edit {
            before,
            after: Some(after),
        }) = &self.objects
        else {
            return 0;
        };
        let keys: usize = before
            .iter()
            .chain([after])
            .map(|side| side.keys().count())
            .sum();
        let base = base_name(&after.meta.name);
        let takes_all = |reference: &&Reference| {
            matches!(reference.usage, ReadAs::Variables { .. })
                && base_name(&reference.config_map) == base
        };
        let world = cache.world();
        let consumers = world.inventory.consumers(&self.namespace, base);
        let references = consumers.flat_map(|consumer| &consumer.template.references);
        keys.saturating_mul(references.filter(takes_all).count())
    }

    /// The tool that sent the write, where that is not kubectl or the like.
    pub fn tool(&self) -> Option<Tool> {
        let names = |word: &str| {
            self.field_manager.contains(word)
                || (self.is_from_program() && self.user.contains(word))
        };
        if self.is_from_kubectl() {
            None
        } else if names("argocd") {
            Some(Tool::ArgoCd)
        } else if names("kustomize-controller") || names("helm-controller") {
            Some(Tool::Flux)
        } else if self.field_manager.contains("helm") {
            Some(Tool::Helm)
        } else {
            None
        }
    }

    /// A service account may be Terraform or a pipeline, and may be a controller that keeps its state in a ConfigMap.
    pub fn is_from_unknown_program(&self) -> bool {
        self.is_from_program() && !self.is_from_kubectl() && self.tool().is_none()
    }

    fn is_from_program(&self) -> bool {
        self.user.starts_with("system:")
    }

    fn is_from_kubectl(&self) -> bool {
        self.field_manager.starts_with("kubectl")
    }
}

/// The request's uid, from the start of a review that could not be read whole. The API server writes it first.
pub fn uid_in(head: &[u8]) -> Option<Text> {
    let head = String::from_utf8_lossy(head);
    let (_, request) = head.split_once("\"request\"")?;
    let first_field = request.trim_start_matches([':', '{', ' ', '\n']);
    let value = first_field
        .strip_prefix("\"uid\"")?
        .trim_start_matches([':', ' ']);
    let (uid, _) = value.strip_prefix('"')?.split_once('"')?;
    Some(uid.into())
}
