//! The resources that Precedent reads and writes, each read into only the fields that it uses.

use std::fmt::Debug;

use k8s_openapi::api::core::v1 as core;
use kube::{
    Api, Client, Resource,
    api::{ApiResource, ListParams, ObjectMeta, Patch, PatchParams, PostParams},
    core::GroupVersionKind,
};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use super::{refusals, stored::Stored};
use crate::{
    api::{
        ConsumerDependency, DependencySpec, DeploymentExperience, ExperienceSpec, Kind, Record,
        Target, Text, names,
    },
    history::correct_date,
    json::Nested,
    objects::{
        ConfigMap, Namespace, NeighbourKind, Node, Object, OtherObject, Service, WorkloadKind,
        workload::{
            Manifest, {self},
        },
    },
    outcome::Pod,
    redact,
};

/// The few fields that are read of one kind of object.
pub trait Projection: DeserializeOwned + Debug + Send + Sync + 'static {
    type Full: Resource<DynamicType = ()>;

    fn resource() -> ApiResource {
        ApiResource::erase::<Self::Full>(&())
    }

    fn api(client: &Client, namespace: Option<&str>) -> Api<Stored<Self>> {
        api(client, namespace, &Self::resource())
    }
}

pub fn api<T>(client: &Client, namespace: Option<&str>, resource: &ApiResource) -> Api<Stored<T>> {
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    }
}

impl From<workload::Resource> for ApiResource {
    fn from(resource: workload::Resource) -> Self {
        let kind = GroupVersionKind::gvk(resource.group, resource.version, resource.kind);
        Self::from_gvk_with_plural(&kind, resource.plural)
    }
}

impl From<NeighbourKind> for ApiResource {
    fn from(neighbour: NeighbourKind) -> Self {
        let kind = GroupVersionKind::gvk(neighbour.group, neighbour.version, neighbour.kind);
        Self::from_gvk_with_plural(&kind, neighbour.plural)
    }
}

/// The version and the plural of a kind that is no workload are only guessed. Precedent writes to none.
pub fn resource_of(kind: Kind) -> ApiResource {
    match WorkloadKind::of(kind) {
        Some(workload) => workload.resource.into(),
        None => ApiResource::from_gvk(&GroupVersionKind::gvk(kind.group(), "v1", kind.name())),
    }
}

#[derive(Debug, Deserialize)]
pub struct Experience {
    pub(super) spec: ExperienceSpec,
}

#[derive(Debug, Deserialize)]
pub struct Dependency {
    spec: DependencySpec,
}

macro_rules! projection {
    ($($projection:ty => $full:ty,)*) => { $(impl Projection for $projection { type Full = $full; })* };
}

projection! {
    refusals::Event => core::Event,
    ConfigMap => core::ConfigMap,
    Service => core::Service,
    Namespace => core::Namespace,
    Node => core::Node,
    Pod => core::Pod,
    Experience => DeploymentExperience,
    Dependency => ConsumerDependency,
}

/// The kinds that make up a [`crate::history::World`].
pub trait IntoObject: Projection {
    fn into_object(self, meta: &ObjectMeta) -> Object;
}

macro_rules! into_object {
    ($($kind:ident),*) => {
        $(impl IntoObject for $kind {
            fn into_object(self, _: &ObjectMeta) -> Object {
                Object::$kind(self.into())
            }
        })*
    };
}

into_object!(ConfigMap, Service, Namespace, Node);

/// How the objects of one resource become a world's.
pub struct Reader<T> {
    pub resource: ApiResource,
    pub read: Read<T>,
}

type Read<T> = Box<dyn Fn(T, &ObjectMeta) -> Result<Object, String> + Send + Sync>;

impl<T: IntoObject> Reader<T> {
    pub fn new() -> Self {
        Self {
            resource: T::resource(),
            read: Box::new(|object, meta| Ok(object.into_object(meta))),
        }
    }
}

impl Reader<serde_json::Value> {
    pub fn of_neighbours(kind: NeighbourKind) -> Self {
        let read = move |manifest, meta: &ObjectMeta| {
            let (namespace, name) = key(meta);
            Ok(Object::Neighbour(kind.read(&namespace, &name, manifest)))
        };
        Self {
            resource: kind.into(),
            read: Box::new(read),
        }
    }

    /// For a kind in the chart's `objects`.
    pub fn of_listed(resource: ApiResource) -> Self {
        let kind = Kind::of(&resource.group, &resource.kind);
        let api_version = resource.api_version.clone();
        let read = move |mut manifest: serde_json::Value, meta: &ObjectMeta| {
            // The items of a list may leave it out.
            manifest.put(&["apiVersion"], api_version.as_str());
            let (namespace, _) = key(meta);
            Ok(Object::Listed(
                OtherObject::read(kind, &namespace, manifest)?.into(),
            ))
        };
        Self {
            resource,
            read: Box::new(read),
        }
    }
}

impl Reader<Manifest> {
    pub fn of_workloads(kind: &'static WorkloadKind) -> Self {
        let read = |manifest, _: &ObjectMeta| match kind.read(manifest) {
            Ok(workload) => Ok(Object::Workload(workload.into())),
            Err(error) => Err(redact::without_quoted(&error.to_string())),
        };
        Self {
            resource: kind.resource.into(),
            read: Box::new(read),
        }
    }
}

impl IntoObject for Dependency {
    fn into_object(self, meta: &ObjectMeta) -> Object {
        let (namespace, name) = key(meta);
        Object::Dependency {
            namespace,
            name,
            spec: self.spec,
        }
    }
}

impl IntoObject for Experience {
    fn into_object(self, meta: &ObjectMeta) -> Object {
        Object::Record(Box::new(self.into_record(meta)))
    }
}

impl Experience {
    pub fn into_record(mut self, meta: &ObjectMeta) -> Record {
        if let Some(created) = &meta.creation_timestamp {
            correct_date(&mut self.spec, created.0);
        }
        let (namespace, name) = key(meta);
        Record {
            namespace,
            name,
            version: meta.resource_version.as_deref().map(Text::from),
            spec: self.spec,
        }
    }
}

pub fn key(meta: &ObjectMeta) -> (Text, Text) {
    let text = |field: &Option<String>| field.as_deref().map(Text::from).unwrap_or_default();
    (text(&meta.namespace), text(&meta.name))
}

/// The object, if it exists and can be read.
pub async fn get<T: Projection>(
    client: &Client,
    namespace: &str,
    name: &str,
) -> kube::Result<Option<T>> {
    Ok(T::api(client, Some(namespace))
        .get_opt(name)
        .await?
        .and_then(|stored| stored.body.ok()))
}

/// A workload or a revision, if it exists and can be read.
pub async fn get_manifest(
    client: &Client,
    resource: workload::Resource,
    namespace: &str,
    name: &str,
) -> kube::Result<Option<Manifest>> {
    Ok(api(client, Some(namespace), &resource.into())
        .get_opt(name)
        .await?
        .and_then(|stored| stored.body.ok()))
}

/// The kinds of workload that the API server does not refuse to list.
pub async fn listable(client: &Client) -> Vec<Kind> {
    let mut kinds = Vec::new();
    for kind in Kind::WORKLOADS {
        let api = api::<Manifest>(client, None, &resource_of(kind));
        match api.list(&ListParams::default().limit(1)).await {
            Err(error) if status(&error) == Some(403) => {}
            _ => kinds.push(kind),
        }
    }
    kinds
}

/// Whether the API server serves this path, such as `/apis/karpenter.sh`. Anyone may ask.
pub async fn is_served(client: &Client, path: &str) -> kube::Result<bool> {
    let request = axum::http::Request::get(path).body(Vec::new());
    match client
        .request_text(request.map_err(kube::Error::HttpError)?)
        .await
    {
        Ok(_) => Ok(true),
        Err(error) if status(&error) == Some(404) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Patches an object's metadata. A merge patch never creates the object, and removes a key whoever owns it.
pub async fn annotate(
    client: &Client,
    object: &Target,
    metadata: serde_json::Value,
) -> kube::Result<()> {
    let patch = Patch::Merge(serde_json::json!({"metadata": metadata}));
    let api = api::<IgnoredAny>(client, Some(&object.namespace), &resource_of(object.kind));
    api.patch(&object.name, &patch_params(), &patch).await?;
    Ok(())
}

/// For a create or a replace in Precedent's own name.
pub fn post_params() -> PostParams {
    PostParams {
        field_manager: Some(names::MANAGER.into()),
        ..PostParams::default()
    }
}

/// For a patch in Precedent's own name.
pub fn patch_params() -> PatchParams {
    PatchParams {
        field_manager: Some(names::MANAGER.into()),
        ..PatchParams::default()
    }
}

/// Takes a write as done if its object is gone, or someone else wrote first. A watch will show what they did.
pub fn unless_overtaken<T>(written: kube::Result<T>) -> kube::Result<()> {
    match written {
        Err(error) if !matches!(status(&error), Some(404 | 409)) => Err(error),
        _ => Ok(()),
    }
}

/// The HTTP status with which the API server refused a request.
pub fn status(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}
