//! Any manifest, sorted into the kinds that Precedent reads.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value as Json;

use super::{
    ConfigMap, Meta, Neighbour, NeighbourKind, Node, Service, Workload, WorkloadKind, workload,
};
use crate::{
    api::{DependencySpec, Record, Text},
    json::Nested,
    redact::without_quoted,
};

/// The kinds that are read, beside the workloads.
const KINDS: [&str; 5] = [
    "ConfigMap",
    "Service",
    "Namespace",
    "DeploymentExperience",
    "ConsumerDependency",
];

#[derive(Clone, Debug)]
pub enum Object {
    Workload(Arc<Workload>),
    ConfigMap(Arc<ConfigMap>),
    Service(Arc<Service>),
    Namespace(Box<Namespace>),
    /// Only a cluster has these. In a file, one is of a kind that is not judged.
    Node(Arc<Node>),
    /// It is not judged, and may show that a workload will fail.
    Neighbour(Neighbour),
    Dependency {
        namespace: Text,
        name: Text,
        spec: DependencySpec,
    },
    Record(Box<Record>),
    Other {
        kind: Text,
        name: Text,
        /// It has a pod template, so to pass over it in silence would mislead.
        runs_pods: bool,
    },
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
    Malformed {
        kind: Text,
        name: Text,
        problem: String,
    },
}

impl Object {
    /// The kinds that are read from a file.
    pub fn kinds() -> impl Iterator<Item = &'static str> {
        workload::KINDS
            .iter()
            .map(|shape| shape.resource.kind)
            .chain(KINDS)
    }

    /// Reads a manifest, which takes `namespace` if it names none.
    pub fn read(mut manifest: Json, namespace: &str) -> Result<Self, ObjectError> {
        let written = manifest
            .at(&["kind"])
            .as_str()
            .ok_or(ObjectError::NoKind)?
            .trim();
        let kind = Text::from(
            Self::kinds()
                .find(|kind| kind.eq_ignore_ascii_case(written))
                .unwrap_or(written),
        );
        let name: Text = manifest
            .at(&["metadata", "name"])
            .as_str()
            .unwrap_or_default()
            .into();
        let group = manifest
            .at(&["apiVersion"])
            .as_str()
            .and_then(|version| version.split_once('/'))
            .map(|(group, _)| group);
        let is_read = match kind.as_str() {
            "ConfigMap" | "Service" | "Namespace" => group.is_none(),
            "DeploymentExperience" | "ConsumerDependency" => {
                matches!(group, None | Some("precedent.dev"))
            }
            other => WorkloadKind::named(other).is_some_and(|shape| {
                group.is_none_or(|group| group == shape.resource.group || group == "extensions")
            }),
        };
        let given = manifest
            .at(&["metadata", "namespace"])
            .as_str()
            .filter(|given| !given.is_empty());
        let namespace = Text::from(given.unwrap_or(namespace));
        if let Some(kind) =
            NeighbourKind::named(&kind).filter(|it| it.group == group.unwrap_or_default())
        {
            return Ok(Self::Neighbour(kind.read(&namespace, &name, manifest)));
        }
        if !is_read {
            let runs_pods = manifest.at(&["spec", "template"]).is_object()
                || manifest.at(&["spec", "containers"]).is_array();
            return Ok(Self::Other {
                kind,
                name,
                runs_pods,
            });
        }
        if name.is_empty() {
            return Err(ObjectError::NoName(kind));
        }
        manifest.put(&["metadata", "namespace"], namespace.as_str());
        Self::of_kind(&kind, &manifest, namespace, name.clone()).map_err(|problem| {
            ObjectError::Malformed {
                kind,
                name,
                problem,
            }
        })
    }

    fn of_kind(kind: &str, manifest: &Json, namespace: Text, name: Text) -> Result<Self, String> {
        if let Some(shape) = WorkloadKind::named(kind) {
            check_shape(manifest.pointer(shape.template).unwrap_or(&Json::Null))?;
            let workload = shape
                .read(typed(manifest)?)
                .map_err(|error| without_quoted(&error.to_string()))?;
            return Ok(Self::Workload(workload.into()));
        }
        Ok(match kind {
            "ConfigMap" => Self::ConfigMap(typed(manifest)?),
            "Service" => Self::Service(typed(manifest)?),
            "Namespace" => Self::Namespace(typed(manifest)?),
            "ConsumerDependency" => Self::Dependency {
                namespace,
                name,
                spec: typed(manifest.at(&["spec"]))?,
            },
            _ => {
                let version = manifest
                    .at(&["metadata", "resourceVersion"])
                    .as_str()
                    .map(Text::from);
                Self::Record(Box::new(Record {
                    namespace,
                    name,
                    version,
                    spec: typed(manifest.at(&["spec"]))?,
                }))
            }
        })
    }

    /// Its kind, namespace and name.
    pub fn key(&self) -> (&str, &str, &str) {
        match self {
            Self::Workload(it) => (it.kind.resource.kind, &it.meta.namespace, &it.meta.name),
            Self::ConfigMap(it) => ("ConfigMap", &it.meta.namespace, &it.meta.name),
            Self::Service(it) => ("Service", &it.meta.namespace, &it.meta.name),
            Self::Namespace(it) => ("Namespace", "", &it.meta.name),
            Self::Node(it) => ("Node", "", &it.name),
            Self::Neighbour(Neighbour {
                key: (namespace, kind, name),
                ..
            }) => (kind, namespace, name),
            Self::Dependency {
                namespace, name, ..
            } => ("ConsumerDependency", namespace, name),
            Self::Record(it) => ("DeploymentExperience", &it.namespace, &it.name),
            Self::Other { kind, name, .. } => (kind, "", name),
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
    serde_path_to_error::deserialize(value).map_err(|error| without_quoted(&error.to_string()))
}

/// A template is read leniently, so a list of the wrong shape would otherwise read as an empty one.
fn check_shape(template: &Json) -> Result<(), String> {
    let list = |parent: &'_ Json, field: &str| match &parent[field] {
        Json::Null => Ok(()),
        Json::Array(items) if items.iter().all(Json::is_object) => Ok(()),
        _ => Err(format!("{field} must be a list of objects")),
    };
    if ![template, &template["spec"]]
        .iter()
        .all(|part| part.is_object() || part.is_null())
    {
        return Err("its template must be a pod template".into());
    }
    let spec = &template["spec"];
    ["containers", "initContainers", "volumes"]
        .iter()
        .try_for_each(|field| list(spec, field))?;
    let containers = ["containers", "initContainers"]
        .into_iter()
        .filter_map(|field| spec[field].as_array())
        .flatten();
    containers
        .flat_map(|container| ["env", "envFrom"].map(|field| list(container, field)))
        .collect()
}
