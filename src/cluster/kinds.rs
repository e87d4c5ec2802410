//! The resources that Precedent reads and writes, each read into only the fields that it uses.

use std::{borrow::Cow, fmt::Debug};

use k8s_openapi::{api::core::v1 as core, apimachinery::pkg::apis::meta::v1::Time};
use kube::{
    Api, Client, Resource,
    api::{ApiResource, ObjectMeta, Patch, PatchParams},
    core::DynamicResourceScope,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{
    api::{
        ConsumerDependency, DependencySpec, DeploymentExperience, ExperienceSpec, Kind, Record,
        Target, Text, names,
    },
    history::correct_date,
    objects::{
        ConfigMap, Namespace, NeighbourKind, Node, Object, Service, WorkloadKind,
        workload::{
            Manifest, {self},
        },
    },
    outcome::Pod,
    panics::{
        Panicked, {self},
    },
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
    fn from(
        workload::Resource {
            group,
            kind,
            plural,
        }: workload::Resource,
    ) -> Self {
        Self::from_gvk_with_plural(
            &kube::core::GroupVersionKind::gvk(group, "v1", kind),
            plural,
        )
    }
}

impl From<NeighbourKind> for ApiResource {
    fn from(
        NeighbourKind {
            group,
            version,
            kind,
            plural,
            ..
        }: NeighbourKind,
    ) -> Self {
        Self::from_gvk_with_plural(
            &kube::core::GroupVersionKind::gvk(group, version, kind),
            plural,
        )
    }
}

/// That of a workload, or else of a ConfigMap.
pub fn resource_of(kind: Kind) -> ApiResource {
    WorkloadKind::of(kind).map_or_else(ConfigMap::resource, |shape| shape.resource.into())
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
    super::refusals::Event => core::Event,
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
}

impl Reader<Manifest> {
    pub fn of_workloads(shape: &'static WorkloadKind) -> Self {
        let read = |manifest, _: &ObjectMeta| match shape.read(manifest) {
            Ok(workload) => Ok(Object::Workload(workload.into())),
            Err(error) => Err(redact::without_quoted(&error.to_string())),
        };
        Self {
            resource: shape.resource.into(),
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
        // A list that is read has room for four, and most of these have one.
        self.spec.changes.shrink_to_fit();
        self.spec.images.shrink_to_fit();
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

/// A stored object. One that cannot be read spoils neither the list nor the watch that it came in.
#[derive(Debug)]
pub struct Stored<T> {
    pub meta: ObjectMeta,
    pub body: Result<T, Unreadable>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    Panicked(Panicked),
}

/// kube asks for this of whatever it lists, and a watch never uses it.
impl<T> Clone for Stored<T> {
    fn clone(&self) -> Self {
        Self {
            meta: self.meta.clone(),
            body: Err(Unreadable::Malformed("only the metadata was copied".into())),
        }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Stored<T> {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Names,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Names {
            name: Option<String>,
            namespace: Option<String>,
            uid: Option<String>,
            resource_version: Option<String>,
            creation_timestamp: Option<Time>,
        }
        let raw = Box::<RawValue>::deserialize(input)?;
        let Names {
            name,
            namespace,
            uid,
            resource_version,
            creation_timestamp,
        } = serde_json::from_str::<Head>(raw.get())
            .map_err(serde::de::Error::custom)?
            .metadata;
        let parse = || {
            panics::inject("parsing", raw.get());
            serde_json::from_str(raw.get())
                .map_err(|error| Unreadable::Malformed(redact::without_quoted(&error.to_string())))
        };
        let body = panics::catch(parse).map_err(Unreadable::Panicked).flatten();
        let meta = ObjectMeta {
            name,
            namespace,
            uid,
            resource_version,
            creation_timestamp,
            ..ObjectMeta::default()
        };
        Ok(Self { meta, body })
    }
}

impl<T> Resource for Stored<T> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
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

/// The same, for a workload or a revision.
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
        let (api, one) = (
            api::<Manifest>(client, None, &resource_of(kind)),
            kube::api::ListParams::default().limit(1),
        );
        kinds.extend(
            (!api
                .list(&one)
                .await
                .is_err_and(|error| status(&error) == Some(403)))
            .then_some(kind),
        );
    }
    kinds
}

/// Whether the API server serves this path, such as `/apis/karpenter.sh`. Anyone may ask.
pub async fn is_served(client: &Client, path: &str) -> kube::Result<bool> {
    let request = axum::http::Request::get(path)
        .body(Vec::new())
        .map_err(kube::Error::HttpError)?;
    client
        .request_text(request)
        .await
        .map(|_| true)
        .or_else(|error| {
            if status(&error) == Some(404) {
                Ok(false)
            } else {
                Err(error)
            }
        })
}

/// Patches an object's metadata. A merge patch never creates the object, and removes a key whoever owns it.
pub async fn annotate(
    client: &Client,
    object: &Target,
    metadata: serde_json::Value,
) -> kube::Result<()> {
    let patch = Patch::Merge(serde_json::json!({"metadata": metadata}));
    let params = PatchParams {
        field_manager: Some(names::MANAGER.into()),
        ..PatchParams::default()
    };
    let api =
        api::<serde::de::IgnoredAny>(client, Some(&object.namespace), &resource_of(object.kind));
    api.patch(&object.name, &params, &patch).await.map(drop)
}

/// The HTTP status with which the API server refused a request.
pub fn status(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}
