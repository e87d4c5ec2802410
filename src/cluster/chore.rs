//! One kind of work on one object. It is the unit that fails, waits and is tried again.

use std::{
    fmt,
    hash::{BuildHasher, Hash},
};

use kube::api::ApiResource;

use super::kinds::{Experience, Projection, resource_of};
use crate::{
    api::{Kind, Record, Target, Text},
    history::World,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    Reading,
    Recording,
    Notes,
    Alert,
    Annotation,
    Copy,
    Retention,
    Pruning,
    Rescue,
    Notice,
    NoticeMark,
    Document,
    Mirror,
    Sharing,
    Recall,
}

impl Work {
    /// Completes "Precedent could not ...".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Reading | Self::Document => "read it",
            Self::Recording => "record its changes",
            Self::Notes => "write down what the gate did",
            Self::Alert => "record an alert",
            Self::Annotation => "annotate it",
            Self::Copy => "keep this copy for rollbacks",
            Self::Retention => "choose what to prune",
            Self::Pruning => "prune it",
            Self::Rescue => "keep this record of a deleted namespace",
            Self::Notice => "word a notice",
            Self::NoticeMark => "mark its notice as sent",
            Self::Mirror => "mirror another cluster's record",
            Self::Sharing => "send it to Hindsight",
            Self::Recall => "add what Hindsight recalls",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectName {
    pub namespace: Text,
    pub kind: Text,
    pub name: Text,
    /// What is no Kubernetes object has none, and gets no Event.
    pub api_version: Option<Text>,
}

/// As in "Deployment prod/payments".
impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Chore {
    pub work: Work,
    pub object: ObjectName,
    /// For an Event, which `kubectl describe` finds by it.
    pub uid: Option<Text>,
    /// A digest of what the work depends on. A chore that has failed is tried again as soon as this differs.
    pub version: u64,
}

impl Chore {
    pub fn on_object(work: Work, resource: &ApiResource, namespace: &Text, name: &Text) -> Self {
        let (kind, api_version) = (
            Text::from(&resource.kind),
            Some(Text::from(&resource.api_version)),
        );
        let object = ObjectName {
            namespace: namespace.clone(),
            kind,
            name: name.clone(),
            api_version,
        };
        Self {
            work,
            object,
            uid: None,
            version: 0,
        }
    }

    pub fn on_target(work: Work, target: &Target) -> Self {
        Self::on_object(
            work,
            &resource_of(target.kind),
            &target.namespace,
            &target.name,
        )
    }

    pub fn on_record(work: Work, record: &Record) -> Self {
        Self::on_object(
            work,
            &Experience::resource(),
            &record.namespace,
            &record.name,
        )
        .given(&record.version)
    }

    /// On something that is no Kubernetes object, such as a document in Hindsight.
    pub fn on_other(work: Work, kind: &str, name: &str) -> Self {
        let object = ObjectName {
            namespace: Text::default(),
            kind: kind.into(),
            name: name.into(),
            api_version: None,
        };
        Self {
            work,
            object,
            uid: None,
            version: 0,
        }
    }

    /// On a workload or a ConfigMap. It depends on the object, its ConfigMaps and its records, but not on its status or
    /// its pods, which may move every second.
    pub fn in_world(work: Work, World { inventory, history }: &World, target: &Target) -> Self {
        let workload = inventory.workload(target);
        let mut names = workload
            .map(|workload| workload.template.config_maps())
            .into_iter()
            .flatten()
            .collect::<Vec<_>>();
        names.extend((target.kind == Kind::ConfigMap).then_some(&target.name));
        let config_maps = names
            .into_iter()
            .filter_map(|name| inventory.config_map(&target.namespace, name));
        let records = history
            .timeline(target)
            .iter()
            .map(|record| &record.version);
        let versions: Vec<_> = config_maps
            .map(|config_map| &config_map.meta.resource_version)
            .chain(records)
            .collect();
        let meta = workload.map(|workload| &workload.meta);
        let uid = meta.and_then(|meta| meta.uid.clone());
        Self {
            uid,
            ..Self::on_target(work, target)
        }
        .given((meta.map(|meta| (&meta.uid, meta.generation)), versions))
    }

    /// The same chore, which also depends on `input`.
    pub fn given(self, input: impl Hash) -> Self {
        Self {
            version: foldhash::quality::FixedState::default().hash_one((self.version, input)),
            ..self
        }
    }
}
