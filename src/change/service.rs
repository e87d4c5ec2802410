use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Meta, Template, or_default, scalar_text};
use crate::api::Text;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Manifest")]
pub struct Service {
    pub meta: Meta,
    pub selector: Vec<(Text, Text)>,
    /// The ports that it sends to.
    pub ports: Vec<Port>,
}

#[derive(Clone, Debug)]
pub enum Port {
    Named(Text),
    Numbered(Text),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    metadata: Meta,
    #[serde(deserialize_with = "or_default")]
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(deserialize_with = "or_default")]
    selector: BTreeMap<Text, Json>,
    #[serde(deserialize_with = "or_default")]
    ports: Vec<Json>,
}

impl From<Manifest> for Service {
    fn from(Manifest { metadata, spec }: Manifest) -> Self {
        let port = |port: &Json| {
            let target = scalar_text(&port["targetPort"]).or_else(|| scalar_text(&port["port"]))?;
            Some(if target.parse::<u16>().is_ok() { Port::Numbered(target) } else { Port::Named(target) })
        };
        Self {
            meta: metadata,
            selector: spec.selector.into_iter().filter_map(|(key, value)| Some((key, scalar_text(&value)?))).collect(),
            ports: spec.ports.iter().filter_map(port).collect(),
        }
    }
}

impl Service {
    pub fn selects(&self, template: &Template) -> bool {
        !self.selector.is_empty() && self.selector.iter().all(|label| template.labels.contains(label))
    }
}
