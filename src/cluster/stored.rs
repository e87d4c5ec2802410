//! An object as the API server sends it, with a body that may be unreadable.

use std::borrow::Cow;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{
    Resource,
    api::{ApiResource, ObjectMeta},
    core::DynamicResourceScope,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{
    panics::{
        Panicked, {self},
    },
    redact,
};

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
        let Head { metadata } =
            serde_json::from_str(raw.get()).map_err(serde::de::Error::custom)?;
        let parse = || {
            panics::inject("parsing", raw.get());
            serde_json::from_str(raw.get())
                .map_err(|error| Unreadable::Malformed(redact::without_quoted(&error.to_string())))
        };
        let body = panics::catch(parse).map_err(Unreadable::Panicked).flatten();
        let meta = ObjectMeta {
            name: metadata.name,
            namespace: metadata.namespace,
            uid: metadata.uid,
            resource_version: metadata.resource_version,
            creation_timestamp: metadata.creation_timestamp,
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
