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
        let object = ObjectName {
            namespace: namespace.clone(),
            kind: Text::from(&resource.kind),
            name: name.clone(),
            api_version: Some(Text::from(&resource.api_version)),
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
    pub fn in_world(work: Work, world: &World, target: &Target) -> Self {
        let mut chore = Self::on_target(work, target);
        let mut config_maps = Vec::new();
        if let Some(workload) = world.inventory.workload(target) {
            chore.uid.clone_from(&workload.meta.uid);
            chore = chore.given((&workload.meta.uid, workload.meta.generation));
            config_maps.extend(workload.template.config_maps());
        } else if target.kind == Kind::ConfigMap {
            config_maps.push(&target.name);
        }
        for name in config_maps {
            if let Some(config_map) = world.inventory.config_map(&target.namespace, name) {
                chore = chore.given(&config_map.meta.resource_version);
            }
        }
        for record in world.history.timeline(target) {
            chore = chore.given(&record.version);
        }
        chore
    }

    /// Other work on the same object, which depends on the same things.
    pub fn with_work(&self, work: Work) -> Self {
        Self {
            work,
            ..self.clone()
        }
    }

    /// The same chore, which also depends on `input`.
    pub fn given(self, input: impl Hash) -> Self {
        Self {
            version: foldhash::quality::FixedState::default().hash_one((self.version, input)),
            ..self
        }
    }
}
