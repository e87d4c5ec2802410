//! Any manifest, sorted into the kinds that Precedent reads.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value as Json;

use super::{
    ConfigMap, Meta, Neighbour, NeighbourKind, Node, OtherObject, Service, Workload, WorkloadKind,
    workload,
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
    /// Of a kind that the chart's `objects` lists.
    Listed(Arc<OtherObject>),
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
            .map(|kind| kind.resource.kind)
            .chain(KINDS)
    }

    /// Reads a manifest, which takes `namespace` if it names none.
    pub fn read(mut manifest: Json, namespace: &str) -> Result<Self, ObjectError> {
        let kind = kind_of(&manifest)?;
        let name = Text::from(metadata(&manifest, "name").unwrap_or_default());
        let namespace = match metadata(&manifest, "namespace") {
            None | Some("") => Text::from(namespace),
            Some(given) => Text::from(given),
        };
        let group = group_of(&manifest);
        if let Some(neighbour) = NeighbourKind::named(&kind)
            && neighbour.group == group.unwrap_or_default()
        {
            return Ok(Self::Neighbour(neighbour.read(&namespace, &name, manifest)));
        }
        if !is_read(&kind, group) {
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
        if let Some(kind) = WorkloadKind::named(kind) {
            check_template(manifest.pointer(kind.template).unwrap_or(&Json::Null))?;
            let workload = kind
                .read(typed(manifest)?)
                .map_err(|error| without_quoted(&error.to_string()))?;
            return Ok(Self::Workload(workload.into()));
        }
        let spec = manifest.at(&["spec"]);
        Ok(match kind {
            "ConfigMap" => Self::ConfigMap(typed(manifest)?),
            "Service" => Self::Service(typed(manifest)?),
            "Namespace" => Self::Namespace(typed(manifest)?),
            "ConsumerDependency" => Self::Dependency {
                namespace,
                name,
                spec: typed(spec)?,
            },
            _ => Self::Record(Box::new(Record {
                namespace,
                name,
                version: metadata(manifest, "resourceVersion").map(Text::from),
                spec: typed(spec)?,
            })),
        })
    }

    /// Its kind, namespace and name.
    pub fn key(&self) -> (&str, &str, &str) {
        match self {
            Self::Workload(workload) => (
                workload.kind.resource.kind,
                &workload.meta.namespace,
                &workload.meta.name,
            ),
            Self::ConfigMap(map) => ("ConfigMap", &map.meta.namespace, &map.meta.name),
            Self::Service(service) => ("Service", &service.meta.namespace, &service.meta.name),
            Self::Namespace(namespace) => ("Namespace", "", &namespace.meta.name),
            Self::Node(node) => ("Node", "", &node.name),
            Self::Neighbour(Neighbour {
                key: (namespace, kind, name),
                ..
            }) => (kind, namespace, name),
            Self::Listed(object) => {
                let target = &object.target;
                (target.kind.name(), &target.namespace, &target.name)
            }
            Self::Dependency {
                namespace, name, ..
            } => ("ConsumerDependency", namespace, name),
            Self::Record(record) => ("DeploymentExperience", &record.namespace, &record.name),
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

/// A kind that is read may be written in any letter case.
fn kind_of(manifest: &Json) -> Result<Text, ObjectError> {
    let written = manifest
        .at(&["kind"])
        .as_str()
        .ok_or(ObjectError::NoKind)?
        .trim();
    let known = Object::kinds().find(|kind| kind.eq_ignore_ascii_case(written));
    Ok(known.unwrap_or(written).into())
}

fn group_of(manifest: &Json) -> Option<&str> {
    let (group, _) = manifest.at(&["apiVersion"]).as_str()?.split_once('/')?;
    Some(group)
}

fn metadata<'a>(manifest: &'a Json, field: &str) -> Option<&'a str> {
    manifest.at(&["metadata", field]).as_str()
}

/// Another group may have a kind of the same name, as Knative has `Service`.
fn is_read(kind: &str, group: Option<&str>) -> bool {
    if let Some(workload) = WorkloadKind::named(kind) {
        return group.is_none_or(|group| group == workload.resource.group || group == "extensions");
    }
    match kind {
        "ConfigMap" | "Service" | "Namespace" => group.is_none(),
        "DeploymentExperience" | "ConsumerDependency" => {
            matches!(group, None | Some("precedent.dev"))
        }
        _ => false,
    }
}

fn typed<T: DeserializeOwned>(value: &Json) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| without_quoted(&error.to_string()))
}

/// A template is read leniently, so a list of the wrong shape would otherwise read as an empty one.
fn check_template(template: &Json) -> Result<(), String> {
    let spec = &template["spec"];
    let is_object = |part: &Json| part.is_object() || part.is_null();
    if !is_object(template) || !is_object(spec) {
        return Err("its template must be a pod template".into());
    }
    let containers = objects_in(spec, "containers")?;
    let init_containers = objects_in(spec, "initContainers")?;
    objects_in(spec, "volumes")?;
    for container in containers.iter().chain(init_containers) {
        objects_in(container, "env")?;
        objects_in(container, "envFrom")?;
    }
    Ok(())
}

fn objects_in<'a>(parent: &'a Json, field: &str) -> Result<&'a [Json], String> {
    match &parent[field] {
        Json::Null => Ok(&[]),
        Json::Array(items) if items.iter().all(Json::is_object) => Ok(items),
        _ => Err(format!("{field} must be a list of objects")),
    }
}
