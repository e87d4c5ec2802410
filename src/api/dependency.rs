use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{TargetRef, Text};

/// Who needs an object or a setting, where Kubernetes cannot see it.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "precedent.dev",
    version = "v1alpha1",
    kind = "ConsumerDependency",
    plural = "consumerdependencies",
    shortname = "cdep",
    category = "precedent",
    namespaced,
    doc = "Declares that a consumer needs a setting. Precedent holds a change that removes it.",
    printcolumn = r#"{"name": "Consumer", "type": "string", "jsonPath": ".spec.consumer"}"#,
    printcolumn = r#"{"name": "Kind", "type": "string", "jsonPath": ".spec.targetRef.kind"}"#,
    printcolumn = r#"{"name": "Target", "type": "string", "jsonPath": ".spec.targetRef.name"}"#,
    printcolumn = r#"{"name": "Setting", "type": "string", "jsonPath": ".spec.setting"}"#,
    printcolumn = r#"{"name": "Contact", "type": "string", "jsonPath": ".spec.contact"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct DependencySpec {
    /// The consumer's name, as people know it.
    #[schemars(length(min = 1, max = 253))]
    pub consumer: Text,
    /// The object that it depends on.
    pub target_ref: TargetRef,
    /// The setting that it needs, with all below it. Without one, it needs every setting of the object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub setting: Option<Text>,
    /// Where to reach its owners.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub contact: Option<Text>,
}
