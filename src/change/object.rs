//! Any manifest, sorted into the kinds that Precedent reads.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value as Json;

use super::{ConfigMap, Deployment, Meta, Service};
use crate::api::{DependencySpec, Record, Text};

const KINDS: [&str; 6] =
    ["Deployment", "ConfigMap", "Service", "Namespace", "DeploymentExperience", "ConsumerDependency"];

#[derive(Clone, Debug)]
pub enum Object {
    Deployment(Arc<Deployment>),
    ConfigMap(Arc<ConfigMap>),
    Service(Arc<Service>),
    Namespace(Box<Namespace>),
    Dependency { namespace: Text, name: Text, spec: DependencySpec },
    Record(Box<Record>),
    Other { kind: Text, name: Text },
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Namespace {
    #[serde(rename = "metadata")]
    pub meta: Meta,
}

#[derive(Debug, thiserror::Error)]
pub enum ObjectError {
    #[error("not a Kubernetes object: it has no kind")]
    NoKind,
    #[error("a {0} has no metadata.name")]
    NoName(Text),
    #[error("{kind} {name} is malformed: {problem}")]
    Malformed { kind: Text, name: Text, problem: String },
}

impl Object {
    /// Reads a manifest, which takes `namespace` if it names none.
    pub fn read(mut manifest: Json, namespace: &str) -> Result<Self, ObjectError> {
        let written = manifest["kind"].as_str().ok_or(ObjectError::NoKind)?.trim();
        let kind = Text::from(KINDS.into_iter().find(|kind| kind.eq_ignore_ascii_case(written)).unwrap_or(written));
        let name: Text = manifest["metadata"]["name"].as_str().unwrap_or_default().into();
        let group = manifest["apiVersion"].as_str().and_then(|version| version.split_once('/')).map(|(group, _)| group);
        let is_read = match kind.as_str() {
            "Deployment" => matches!(group, None | Some("apps" | "extensions")),
            "ConfigMap" | "Service" | "Namespace" => group.is_none(),
            "DeploymentExperience" | "ConsumerDependency" => matches!(group, None | Some("precedent.dev")),
            _ => false,
        };
        if !is_read {
            return Ok(Self::Other { kind, name });
        }
        if name.is_empty() {
            return Err(ObjectError::NoName(kind));
        }
        let given = manifest["metadata"]["namespace"].as_str().filter(|given| !given.is_empty());
        let namespace = Text::from(given.unwrap_or(namespace));
        manifest["metadata"]["namespace"] = namespace.as_str().into();
        Self::of_kind(&kind, &manifest, namespace, name.clone()).map_err(|problem| ObjectError::Malformed {
            kind,
            name,
            problem,
        })
    }

    fn of_kind(kind: &str, manifest: &Json, namespace: Text, name: Text) -> Result<Self, String> {
        Ok(match kind {
            "Deployment" => {
                check_shape(&manifest["spec"]["template"])?;
                Self::Deployment(typed(manifest)?)
            }
            "ConfigMap" => Self::ConfigMap(typed(manifest)?),
            "Service" => Self::Service(typed(manifest)?),
            "Namespace" => Self::Namespace(typed(manifest)?),
            "ConsumerDependency" => Self::Dependency { namespace, name, spec: typed(&manifest["spec"])? },
            _ => {
                let version = manifest["metadata"]["resourceVersion"].as_str().map(Text::from);
                Self::Record(Box::new(Record { namespace, name, version, spec: typed(&manifest["spec"])? }))
            }
        })
    }

    /// Its kind, namespace and name.
    pub fn key(&self) -> (&str, &str, &str) {
        match self {
            Self::Deployment(it) => ("Deployment", &it.meta.namespace, &it.meta.name),
            Self::ConfigMap(it) => ("ConfigMap", &it.meta.namespace, &it.meta.name),
            Self::Service(it) => ("Service", &it.meta.namespace, &it.meta.name),
            Self::Namespace(it) => ("Namespace", "", &it.meta.name),
            Self::Dependency { namespace, name, .. } => ("ConsumerDependency", namespace, name),
            Self::Record(it) => ("DeploymentExperience", &it.namespace, &it.name),
            Self::Other { kind, name } => (kind, "", name),
        }
    }
}

impl std::fmt::Display for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (kind, _, name) = self.key();
        write!(f, "{kind}/{name}")
    }
}

fn typed<T: DeserializeOwned>(value: &Json) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| super::secret::without_quoted(&error.to_string()))
}

/// A template is read leniently, so a list of the wrong shape would otherwise read as an empty one.
fn check_shape(template: &Json) -> Result<(), String> {
    let list = |parent: &'_ Json, field: &str| match &parent[field] {
        Json::Null => Ok(()),
        Json::Array(items) if items.iter().all(Json::is_object) => Ok(()),
        _ => Err(format!("{field} must be a list of objects")),
    };
    if ![template, &template["spec"]].iter().all(|part| part.is_object() || part.is_null()) {
        return Err("spec.template must be a pod template".into());
    }
    let spec = &template["spec"];
    ["containers", "initContainers", "volumes"].iter().try_for_each(|field| list(spec, field))?;
    let containers = ["containers", "initContainers"].into_iter().filter_map(|field| spec[field].as_array()).flatten();
    containers.flat_map(|container| ["env", "envFrom"].map(|field| list(container, field))).collect()
}
