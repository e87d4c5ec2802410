use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

use super::{ConsumerDependency, DeploymentExperience};

pub fn crds() -> [CustomResourceDefinition; 2] {
    let mut crds = [ConsumerDependency::crd(), DeploymentExperience::crd()];
    for crd in &mut crds {
        // Deleting a definition deletes every record with it.
        let keep = [
            ("helm.sh/resource-policy", "keep"),
            (
                "argocd.argoproj.io/sync-options",
                "Prune=false,Delete=false",
            ),
        ];
        crd.metadata.annotations = Some(
            keep.into_iter()
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        );
    }
    for version in crds.iter_mut().flat_map(|crd| &mut crd.spec.versions) {
        // The status follows from the spec, so one write carries both.
        version.subresources = None;
    }
    crds
}
