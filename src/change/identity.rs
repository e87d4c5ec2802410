//! Which workloads are the same service.

use smol_str::format_smolstr;

use super::State;
use crate::{
    api::{ExperienceSpec, Kind, Target, Text},
    model::image,
    objects::Meta,
    settings::{Template, base_name},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Identity {
    pub kind: Kind,
    pub name: Text,
    pub service: Option<Text>,
    pub app: Option<Text>,
    pub images: Vec<Text>,
}

impl Identity {
    pub(super) fn new(target: &Target, meta: &Meta, state: &State) -> Self {
        Self {
            kind: target.kind,
            name: base_name(&target.name).into(),
            service: meta.labels.service.clone(),
            app: app_name(meta.labels.app.as_ref(), meta.labels.component.as_ref()),
            images: state.images().cloned().collect(),
        }
    }

    /// Some charts put these labels on the pods alone.
    pub(super) fn fill_from_pods(&mut self, template: &Template) {
        let label = |key: &str| {
            let (_, value) = template.labels.iter().find(|(name, _)| name == key)?;
            Some(value)
        };
        if self.service.is_none() {
            self.service = label("precedent.dev/service").cloned();
        }
        if self.app.is_none() {
            self.app = app_name(
                label("app.kubernetes.io/name"),
                label("app.kubernetes.io/component"),
            );
        }
    }

    pub fn is_service_of(&self, record: &ExperienceSpec) -> bool {
        if let (Some(ours), Some(theirs)) = (&self.service, &record.service) {
            return ours == theirs.text();
        }
        if self.kind.is_other_object() {
            return record.target_ref.kind == self.kind && record.target_ref.name == self.name;
        }
        // A server and its nightly job often share a name and an image, and what breaks one need not break the other.
        if !self.kind.is_workload() || record.target_ref.kind != self.kind {
            return false;
        }
        let same_name = self.name == record.target_ref.name;
        // A record that a person wrote may name no image.
        if self.images.is_empty() || record.images.is_empty() {
            return same_name;
        }
        let same_app = self.app.is_some() && self.app.as_deref() == record.app.as_deref();
        // One side may have a sidecar more, but a shared sidecar alone makes no service.
        (same_name || same_app)
            && (are_among(&self.images, &record.images) || are_among(&record.images, &self.images))
    }
}

/// Whatever their tags.
fn are_among(images: &[Text], others: &[Text]) -> bool {
    let has_repository = |wanted: &str| {
        others
            .iter()
            .any(|other| image::repository(other) == wanted)
    };
    images
        .iter()
        .all(|image| has_repository(image::repository(image)))
}

fn app_name(name: Option<&Text>, component: Option<&Text>) -> Option<Text> {
    let name = name?;
    Some(match component {
        Some(component) => format_smolstr!("{name}/{component}"),
        None => name.clone(),
    })
}
