//! The few parts of an object's metadata that matter. The rest, `managedFields` above all, is skipped unread.

use jiff::Timestamp;
use serde::Deserialize;

use super::{or_default, scalar_text};
use crate::api::Text;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    #[serde(deserialize_with = "or_default")]
    pub name: Text,
    #[serde(deserialize_with = "or_default")]
    pub namespace: Text,
    pub uid: Option<Text>,
    pub resource_version: Option<Text>,
    pub generation: Option<i64>,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(deserialize_with = "or_default")]
    pub owner_references: Vec<Owner>,
    #[serde(deserialize_with = "or_default")]
    pub labels: Labels,
    #[serde(deserialize_with = "or_default")]
    pub annotations: Annotations,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub kind: Text,
    pub name: Text,
}

/// A struct of optional texts, each read from the key beside it.
macro_rules! keys {
    ($name:ident { $($field:ident: $key:literal,)* }) => {
        #[derive(Clone, Debug, Default, PartialEq, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $(#[serde(rename = $key, deserialize_with = "text")] pub $field: Option<Text>,)*
        }
    };
}

keys!(Labels {
    service: "precedent.dev/service",
    mode: "precedent.dev/mode",
    environment: "precedent.dev/environment",
    tenant: "precedent.dev/tenant",
    app: "app.kubernetes.io/name",
    component: "app.kubernetes.io/component",
    argo_instance: "argocd.argoproj.io/instance",
    flux_kustomization: "kustomize.toolkit.fluxcd.io/name",
    flux_release: "helm.toolkit.fluxcd.io/name",
    velero_restore: "velero.io/restore-name",
    template_hash: "pod-template-hash",
});

keys!(Annotations {
    r#override: "precedent.dev/override",
    verdict: "precedent.dev/verdict",
    experience: "precedent.dev/experience",
    trusted_clusters: "precedent.dev/trusted-clusters",
    change_cause: "kubernetes.io/change-cause",
    revision: "deployment.kubernetes.io/revision",
    helm_release: "meta.helm.sh/release-name",
    argo_tracking: "argocd.argoproj.io/tracking-id",
});

fn text<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Text>, D::Error> {
    Ok(scalar_text(&serde_json::Value::deserialize(input)?).filter(|text| !text.is_empty()))
}

/// The Helm release, Argo CD application or Flux object that an object belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub tool: Tool,
    pub name: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Helm,
    ArgoCd,
    Flux,
}

impl Meta {
    pub fn release(&self) -> Option<Release> {
        let Self { labels, annotations, .. } = self;
        let application = annotations.argo_tracking.as_ref().and_then(|id| id.split(':').next()).map(Text::from);
        // Flux installs with Helm and Argo CD renders with it, so they come first.
        [
            (Tool::Flux, labels.flux_release.clone().or_else(|| labels.flux_kustomization.clone())),
            (Tool::ArgoCd, application.or_else(|| labels.argo_instance.clone())),
            (Tool::Helm, annotations.helm_release.clone()),
        ]
        .into_iter()
        .find_map(|(tool, name)| Some(Release { tool, name: name? }))
    }

    pub fn owner(&self, kind: &str) -> Option<&Text> {
        self.owner_references.iter().find(|owner| owner.kind == kind).map(|owner| &owner.name)
    }

    pub fn revision(&self) -> Option<u32> {
        self.annotations.revision.as_ref()?.parse().ok()
    }
}
