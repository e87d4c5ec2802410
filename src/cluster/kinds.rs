//! The resources that Precedent reads and writes, each read into only the fields that it uses.

use std::{borrow::Cow, fmt::Debug};

use k8s_openapi::api::{apps::v1 as apps, core::v1 as core};
use kube::{
    Api, Client, Resource,
    api::{ApiResource, ObjectMeta, Patch, PatchParams},
    core::DynamicResourceScope,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{
    api::{
        ConsumerDependency, DependencySpec, DeploymentExperience, ExperienceSpec, Kind, Record, Target, Text, names,
    },
    change::{ConfigMap, Deployment, Meta, Namespace, Object, Service, secret},
    outcome::Pod,
};

/// A lean reading of one kind of object.
pub trait Lean: DeserializeOwned + Debug + Send + Sync + 'static {
    type Full: Resource<DynamicType = ()>;

    fn api(client: &Client, namespace: Option<&str>) -> Api<Stored<Self>> {
        let resource = ApiResource::erase::<Self::Full>(&());
        match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
            None => Api::all_with(client.clone(), &resource),
        }
    }

    fn kind() -> Cow<'static, str> {
        Self::Full::kind(&())
    }
}

#[derive(Debug, Deserialize)]
pub struct Experience {
    spec: ExperienceSpec,
}

#[derive(Debug, Deserialize)]
pub struct Dependency {
    spec: DependencySpec,
}

#[derive(Debug, Deserialize)]
pub struct ReplicaSetMeta {
    pub metadata: Meta,
}

#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub struct ReplicaSet(pub Deployment);

macro_rules! lean {
    ($($lean:ty => $full:ty,)*) => { $(impl Lean for $lean { type Full = $full; })* };
}

lean! {
    Deployment => apps::Deployment,
    ReplicaSet => apps::ReplicaSet,
    ReplicaSetMeta => apps::ReplicaSet,
    ConfigMap => core::ConfigMap,
    Service => core::Service,
    Namespace => core::Namespace,
    Pod => core::Pod,
    Experience => DeploymentExperience,
    Dependency => ConsumerDependency,
}

/// The kinds that make up a [`crate::replay::World`].
pub trait Worldly: Lean {
    fn into_object(self, meta: &ObjectMeta) -> Object;
}

macro_rules! worldly {
    ($($kind:ident),*) => {
        $(impl Worldly for $kind {
            fn into_object(self, _: &ObjectMeta) -> Object {
                Object::$kind(self.into())
            }
        })*
    };
}

worldly!(Deployment, ConfigMap, Service, Namespace);

impl Worldly for Dependency {
    fn into_object(self, meta: &ObjectMeta) -> Object {
        let (namespace, name) = key(meta);
        Object::Dependency { namespace, name, spec: self.spec }
    }
}

impl Worldly for Experience {
    fn into_object(self, meta: &ObjectMeta) -> Object {
        Object::Record(Box::new(self.into_record(meta)))
    }
}

impl Experience {
    pub fn into_record(mut self, meta: &ObjectMeta) -> Record {
        // A list that is read has room for four, and most of these have one.
        self.spec.changes.shrink_to_fit();
        self.spec.images.shrink_to_fit();
        let (namespace, name) = key(meta);
        Record { namespace, name, version: meta.resource_version.as_deref().map(Text::from), spec: self.spec }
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
    pub body: Result<T, String>,
}

/// kube asks for this of whatever it lists, and a watch never uses it.
impl<T> Clone for Stored<T> {
    fn clone(&self) -> Self {
        Self { meta: self.meta.clone(), body: Err("only the metadata was copied".into()) }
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
        }
        let raw = Box::<RawValue>::deserialize(input)?;
        let Names { name, namespace, uid, resource_version } =
            serde_json::from_str::<Head>(raw.get()).map_err(serde::de::Error::custom)?.metadata;
        let body = serde_json::from_str(raw.get()).map_err(|error| secret::without_quoted(&error.to_string()));
        Ok(Self { meta: ObjectMeta { name, namespace, uid, resource_version, ..ObjectMeta::default() }, body })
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
pub async fn get<T: Lean>(client: &Client, namespace: &str, name: &str) -> kube::Result<Option<T>> {
    Ok(T::api(client, Some(namespace)).get_opt(name).await?.and_then(|stored| stored.body.ok()))
}

/// Patches an object's metadata. A merge patch never creates the object, and removes a key whoever owns it.
pub async fn annotate(client: &Client, object: &Target, metadata: serde_json::Value) -> kube::Result<()> {
    let patch = Patch::Merge(serde_json::json!({"metadata": metadata}));
    let params = PatchParams { field_manager: Some(names::MANAGER.into()), ..PatchParams::default() };
    let namespace = Some(object.namespace.as_str());
    match object.kind {
        Kind::Deployment => Deployment::api(client, namespace).patch(&object.name, &params, &patch).await.map(drop),
        _ => ConfigMap::api(client, namespace).patch(&object.name, &params, &patch).await.map(drop),
    }
}

/// The HTTP status with which the API server refused a request.
pub fn status(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}
