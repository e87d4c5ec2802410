//! What StatefulSets and DaemonSets keep their old templates in.

use serde::Deserialize;

use super::{Manifest, Raw, Resource, TemplateHash, Version, parse};

pub const RESOURCE: Resource = Resource {
    group: "apps",
    version: "v1",
    kind: "ControllerRevision",
    plural: "controllerrevisions",
};
pub const POD_LABEL: &str = "controller-revision-hash";
pub const MARKS: &[(&str, &str)] = &[("", "$patch")];

/// A patch that restores the template.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Patch {
    spec: PatchSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PatchSpec {
    template: Option<Raw>,
}

pub fn read(manifest: &Manifest) -> serde_json::Result<(Version, Option<Raw>)> {
    let template = parse::<Patch>(manifest.data.as_deref())?.spec.template;
    let version = Version {
        number: manifest.revision.unwrap_or_default(),
        template: Some(TemplateHash::of(template.as_deref())),
        ..Version::of(&manifest.metadata)
    };
    Ok((version, template))
}
