//! Finds the operator, and how it is set up.

use k8s_openapi::api::core::v1::Service;
use kube::{
    Api, Client,
    api::{ListParams, ObjectMeta},
};

use crate::{
    api::{Kind, Text, names},
    cluster::kinds,
    objects::ObjectResource,
};

/// What the chart says on the operator's Service.
#[derive(Clone, Debug)]
pub struct Installation {
    pub namespace: Text,
    pub name: Text,
    pub mode: Text,
    pub environment: Option<Text>,
    pub trusted_clusters: Vec<Text>,
    pub excluded_namespaces: Vec<Text>,
    pub kinds: Vec<Kind>,
    pub objects: Vec<ObjectResource>,
    pub shares_logs: bool,
    pub has_signals: bool,
    pub may_roll_back: bool,
}

impl Installation {
    pub async fn find(client: &Client) -> kube::Result<Option<Self>> {
        let ours = ListParams::default().labels("app.kubernetes.io/name=precedent");
        let services = Api::<Service>::all(client.clone())
            .list_metadata(&ours)
            .await?;
        Ok(services
            .iter()
            .find_map(|service| Self::of(&service.metadata)))
    }

    fn of(service: &ObjectMeta) -> Option<Self> {
        let (namespace, name) = kinds::key(service);
        let annotations = service.annotations.as_ref()?;
        let value = |key: &str| {
            annotations
                .get(key)
                .map(String::as_str)
                .filter(|value| !value.is_empty())
        };
        let list = |key: &str| match value(key) {
            Some(list) => list.split(',').map(Text::from).collect(),
            None => Vec::new(),
        };
        Some(Self {
            namespace,
            name,
            mode: value(names::DEFAULT_MODE)?.into(),
            environment: value(names::DEFAULT_ENVIRONMENT).map(Text::from),
            trusted_clusters: list(names::TRUSTED_CLUSTERS),
            excluded_namespaces: list(names::EXCLUDED_NAMESPACES),
            kinds: value(names::KINDS)?
                .split(',')
                .filter_map(|kind| kind.parse().ok())
                .collect(),
            objects: value(names::OBJECTS)
                .unwrap_or_default()
                .split(',')
                .filter_map(|resource| resource.parse().ok())
                .collect(),
            shares_logs: value(names::SHARE_LOGS) == Some("true"),
            has_signals: value(names::SIGNALS) == Some("true"),
            may_roll_back: value(names::ROLLBACK_ENABLED) == Some("true"),
        })
    }
}
