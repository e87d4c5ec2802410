use std::{collections::BTreeMap, fmt};

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Meta, workload::switches_traffic};
use crate::{
    api::{Kind, Target, Text},
    json::{or_default, scalar_text},
    settings::Template,
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "ServiceManifest")]
pub struct Service {
    pub meta: Meta,
    pub selector: Vec<(Text, Text)>,
    /// The ports that it sends to.
    pub ports: Vec<Port>,
    /// The ports that it takes calls on. A headless or external Service passes on any, and has no such list.
    pub exposed: Option<Vec<Text>>,
    /// The host that it is an alias of.
    pub external_name: Option<Text>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Port {
    Named(Text),
    Numbered(Text),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServiceManifest {
    metadata: Meta,
    #[serde(deserialize_with = "or_default")]
    spec: ServiceSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServiceSpec {
    #[serde(deserialize_with = "or_default")]
    selector: BTreeMap<Text, Json>,
    #[serde(deserialize_with = "or_default")]
    ports: Vec<Json>,
    #[serde(rename = "clusterIP")]
    cluster_ip: Option<Text>,
    r#type: Option<Text>,
    #[serde(rename = "externalName")]
    external_name: Option<Text>,
}

impl From<ServiceManifest> for Service {
    fn from(ServiceManifest { metadata, spec }: ServiceManifest) -> Self {
        let is_proxied = spec.cluster_ip.as_deref() != Some("None")
            && spec.r#type.as_deref() != Some("ExternalName");
        let exposed = spec
            .ports
            .iter()
            .filter_map(|port| scalar_text(&port["port"]));
        let selector = spec
            .selector
            .into_iter()
            .filter(|(key, _)| !switches_traffic(key))
            .filter_map(|(key, value)| Some((key, scalar_text(&value)?)));
        Self {
            meta: metadata,
            selector: selector.collect(),
            ports: spec.ports.iter().filter_map(target_port).collect(),
            exposed: is_proxied.then(|| exposed.collect()),
            external_name: spec.external_name,
        }
    }
}

fn target_port(port: &Json) -> Option<Port> {
    let target = scalar_text(&port["targetPort"]).or_else(|| scalar_text(&port["port"]))?;
    Some(Port::new(target))
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => write!(f, "\"{name}\""),
            Self::Numbered(number) => write!(f, "{number}"),
        }
    }
}

impl Port {
    pub fn new(text: Text) -> Self {
        if Self::is_number(&text) {
            Self::Numbered(text)
        } else {
            Self::Named(text)
        }
    }

    pub fn is_number(text: &str) -> bool {
        text.parse::<u16>().is_ok()
    }

    pub fn text(&self) -> &Text {
        let (Self::Named(text) | Self::Numbered(text)) = self;
        text
    }
}

impl Service {
    pub fn target(&self) -> Target {
        Target::new(
            Kind::Service,
            self.meta.namespace.clone(),
            self.meta.name.clone(),
        )
    }

    pub fn selects(&self, template: &Template) -> bool {
        !self.selector.is_empty()
            && self
                .selector
                .iter()
                .all(|label| template.labels.contains(label))
    }
}
