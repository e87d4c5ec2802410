//! The few parts of an object's metadata that matter. The rest is skipped unread.

use jiff::Timestamp;
use serde::Deserialize;

use super::NeighbourKey;
use crate::{
    api::Text,
    json::{or_default, scalar_text},
};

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
    #[serde(rename = "managedFields", deserialize_with = "has_argo_manager")]
    pub is_written_by_argo: bool,
}

fn has_argo_manager<'de, D: serde::Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    #[derive(Deserialize)]
    struct ManagedFields {
        #[serde(default)]
        manager: Text,
    }
    Ok(or_default::<_, Vec<ManagedFields>>(input)?
        .iter()
        .any(|entry| entry.manager.starts_with("argocd")))
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub kind: Text,
    pub name: Text,
    pub controller: Option<bool>,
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
    rollback: "precedent.dev/rollback",
    copy: "precedent.dev/copy",
    app: "app.kubernetes.io/name",
    component: "app.kubernetes.io/component",
    instance: "app.kubernetes.io/instance",
    argo_instance: "argocd.argoproj.io/instance",
    flux_kustomization: "kustomize.toolkit.fluxcd.io/name",
    flux_release: "helm.toolkit.fluxcd.io/name",
    velero_restore: "velero.io/restore-name",
    rollout_hash: "rollouts-pod-template-hash",
});

keys!(Annotations {
    r#override: "precedent.dev/override",
    verdict: "precedent.dev/verdict",
    rolling_back: "precedent.dev/rolling-back",
    experience: "precedent.dev/experience",
    original: "precedent.dev/original",
    trusted_clusters: "precedent.dev/trusted-clusters",
    change_cause: "kubernetes.io/change-cause",
    revision: "deployment.kubernetes.io/revision",
    rollout_revision: "rollout.argoproj.io/revision",
    ephemeral_metadata: "rollout.argoproj.io/ephemeral-metadata",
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
    pub fn key(&self, kind: &'static str) -> NeighbourKey {
        (self.namespace.clone(), kind, self.name.clone())
    }

    pub fn release(&self) -> Option<Release> {
        let release = |tool, name: &str| Release {
            tool,
            name: name.into(),
        };
        // Flux installs with Helm and Argo CD renders with it, so they come first.
        let labels = &self.labels;
        if let Some(name) = labels
            .flux_release
            .as_ref()
            .or(labels.flux_kustomization.as_ref())
        {
            return Some(release(Tool::Flux, name));
        }
        if let Some(name) = self.argo_application() {
            return Some(release(Tool::ArgoCd, name));
        }
        Some(release(Tool::Helm, self.annotations.helm_release.as_ref()?))
    }

    fn argo_application(&self) -> Option<&str> {
        if let Some(id) = &self.annotations.argo_tracking {
            return id.split(':').next();
        }
        match &self.labels.argo_instance {
            Some(name) => Some(name),
            // Before 3.0, Argo CD tracks by a label that any chart may set.
            None if self.is_written_by_argo => self.labels.instance.as_deref(),
            None => None,
        }
    }

    pub fn owner(&self, kind: &str) -> Option<&Text> {
        self.owner_references
            .iter()
            .find(|owner| owner.kind == kind)
            .map(|owner| &owner.name)
    }

    /// The resource that manages it, and would put back any edit.
    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references
            .iter()
            .find(|owner| owner.controller == Some(true))
    }
}
