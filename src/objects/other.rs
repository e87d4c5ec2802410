//! An object that is neither a workload nor a ConfigMap, of any kind that the chart's `objects` lists.

use std::{fmt, str::FromStr};

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Meta, WorkloadKind, workload};
use crate::{
    api::{Digest, Kind, Target, Text, is_name},
    json::{Nested, fields, items, text_of},
    redact::without_quoted,
    settings::{Settings, object},
};

/// Of a larger object, only a digest is kept.
const LARGEST_CONTENT: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct OtherObject {
    pub target: Target,
    pub api_version: Text,
    pub meta: Meta,
    /// The field manager that wrote it last.
    pub manager: Text,
    content: Content,
}

/// All that people write of an object. It stays text until an edit needs it, since that is far smaller.
#[derive(Clone, Debug, PartialEq)]
enum Content {
    Json(Box<str>),
    TooLarge(Digest),
}

impl OtherObject {
    pub fn read(kind: Kind, namespace: &Text, mut manifest: Json) -> Result<Self, String> {
        let metadata = manifest.at(&["metadata"]);
        let mut meta =
            Meta::deserialize(metadata).map_err(|error| without_quoted(&error.to_string()))?;
        meta.namespace = namespace.clone();
        let manager = last_manager(metadata);
        let api_version = text_of(manifest.at(&["apiVersion"]));
        keep_content(&mut manifest);
        let text = manifest.to_string();
        let content = match text.len() {
            ..=LARGEST_CONTENT => Content::Json(text.into()),
            _ => Content::TooLarge(Digest::of([text])),
        };
        Ok(Self {
            target: Target::new(kind, namespace.clone(), meta.name.clone()),
            api_version,
            meta,
            manager,
            content,
        })
    }

    /// Its manifest without its status, and with no metadata but the annotations that set something.
    pub fn content(&self) -> Option<Json> {
        match &self.content {
            Content::Json(text) => serde_json::from_str(text).ok(),
            Content::TooLarge(_) => None,
        }
    }

    /// What the server would store, if this manifest were applied over that object.
    pub fn applied_over(&self, stored: &Self) -> Option<Self> {
        let mut content = self.content()?;
        object::keep_node_ports(&mut content, &stored.content()?);
        Some(Self {
            content: Content::Json(content.to_string().into()),
            ..self.clone()
        })
    }

    pub fn has_content_of(&self, other: &Self) -> bool {
        self.content == other.content
    }

    pub fn settings(&self) -> Settings {
        let read = self
            .content()
            .and_then(|content| object::settings(self.target.kind, content));
        read.unwrap_or_else(|| {
            object::opaque(match &self.content {
                Content::Json(text) => Digest::of([text.as_bytes()]),
                Content::TooLarge(digest) => *digest,
            })
        })
    }
}

fn last_manager(metadata: &Json) -> Text {
    let entries = items(metadata.at(&["managedFields"]));
    let of_content = entries.filter(|entry| entry.get("subresource").is_none());
    let last = of_content.max_by_key(|entry| entry.at(&["time"]).as_str());
    last.map(|entry| text_of(entry.at(&["manager"])))
        .unwrap_or_default()
}

/// Labels are left out, since a chart's version label moves on every object in every release.
fn keep_content(manifest: &mut Json) {
    let annotations: Vec<_> = fields(manifest.at(&["metadata", "annotations"]))
        .filter(|(key, value)| object::is_setting(key, value.as_str().unwrap_or_default()))
        .map(|(key, value)| (key.to_owned(), value.clone()))
        .collect();
    if let Some(fields) = manifest.as_object_mut() {
        fields.retain(|key, _| !matches!(&**key, "apiVersion" | "kind" | "metadata" | "status"));
    }
    if let Some(Json::Object(selector)) = manifest.pointer_mut("/spec/selector") {
        selector.retain(|label, _| !workload::switches_traffic(label));
    }
    for (key, value) in annotations {
        manifest.put(&["metadata", "annotations", &key], value);
    }
}

/// One entry of the chart's `objects`, spelt as `widgets.example.com`, or as `services` in the core group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectResource {
    pub group: Text,
    pub plural: Text,
}

impl ObjectResource {
    pub fn is(&self, resource: workload::Resource) -> bool {
        self.group == resource.group && self.plural == resource.plural
    }
}

impl FromStr for ObjectResource {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (plural, group) = text.split_once('.').unwrap_or((text, ""));
        let listed = Self {
            group: group.into(),
            plural: plural.into(),
        };
        let is_workloads = |kind: &&WorkloadKind| {
            let mut resources = [kind.resource, kind.revisions].into_iter();
            // A custom one may have been listed before it became a workload, and is then passed over.
            resources.any(|resource| !resource.is_custom() && listed.is(resource))
        };
        if !is_name(text) {
            Err("expected RESOURCE.GROUP, such as ingresses.networking.k8s.io")
        } else if text == "secrets" {
            Err("Secrets are never read, since even their metadata may hold their data")
        } else if matches!(text, "configmaps" | "pods")
            || group == "precedent.dev"
            || workload::KINDS.iter().any(is_workloads)
        {
            Err("Precedent already reads this resource in its own way")
        } else {
            Ok(listed)
        }
    }
}

impl fmt::Display for ObjectResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group.as_str() {
            "" => write!(f, "{}", self.plural),
            group => write!(f, "{}.{group}", self.plural),
        }
    }
}
