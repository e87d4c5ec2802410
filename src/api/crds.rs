use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

use super::{ConsumerDependency, DeploymentExperience};

pub fn crds() -> [CustomResourceDefinition; 2] {
    let mut crds = [ConsumerDependency::crd(), DeploymentExperience::crd()];
    for version in crds.iter_mut().flat_map(|crd| &mut crd.spec.versions) {
        // The status follows from the spec, so one write carries both.
        version.subresources = None;
    }
    crds
}
