//! What the operator may read and write.

use std::collections::BTreeSet;

use anyhow::Result;
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
};
use kube::{Api, api::PostParams};

use super::{
    Doctor, REINSTALL,
    finding::{Diagnosis, failed, ok, warning},
};
use crate::{
    cluster::{kinds, others},
    objects::{NEIGHBOURS, workload},
};

impl Doctor<'_> {
    pub(super) async fn permissions(&self) -> Result<Diagnosis> {
        let mut lacking = Vec::new();
        for (verb, (group, resource)) in self.needed_rights() {
            if !self.may(verb, group, resource).await? {
                lacking.push(format!("{verb} {resource}"));
            }
        }
        Ok(if lacking.is_empty() {
            ok("the operator may watch workloads and write records")
        } else {
            failed(
                format!("the operator may not {}", lacking.join(", ")),
                REINSTALL,
            )
        })
    }

    /// Each verb, with its API group and resource.
    fn needed_rights(&self) -> Vec<(&'static str, (&'static str, &'static str))> {
        let mut watched = BTreeSet::from([
            ("", "configmaps"),
            ("", "pods"),
            ("", "services"),
            ("", "namespaces"),
            ("precedent.dev", "consumerdependencies"),
        ]);
        for workloads in workload::KINDS {
            if self.installation.kinds.contains(&workloads.kind) {
                let resources = [workloads.resource, workloads.revisions];
                watched.extend(resources.map(|resource| (resource.group, resource.plural)));
            }
        }
        let mut rights = Vec::new();
        for resource in watched {
            rights.extend([("list", resource), ("watch", resource)]);
        }
        for verb in ["list", "watch", "create", "patch", "delete"] {
            rights.push((verb, ("precedent.dev", "deploymentexperiences")));
        }
        rights.push(("create", ("", "events")));
        rights
    }

    /// Whether the operator may.
    async fn may(&self, verb: &str, group: &str, resource: &str) -> Result<bool> {
        let [verb, group, resource] = [verb, group, resource].map(|name| Some(name.into()));
        let spec = SubjectAccessReviewSpec {
            user: Some(format!(
                "system:serviceaccount:{}:{}",
                self.installation.namespace, self.installation.name
            )),
            resource_attributes: Some(ResourceAttributes {
                verb,
                group,
                resource,
                ..ResourceAttributes::default()
            }),
            ..SubjectAccessReviewSpec::default()
        };
        let review = SubjectAccessReview {
            spec,
            ..SubjectAccessReview::default()
        };
        let answer = Api::<SubjectAccessReview>::all(self.client.clone())
            .create(&PostParams::default(), &review)
            .await?;
        Ok(answer.status.is_some_and(|status| status.allowed))
    }

    pub(super) async fn foresight(&self) -> Result<Diagnosis> {
        let mut unlisted = Vec::new();
        for (group, plural) in NEIGHBOURS
            .map(|kind| (kind.group, kind.plural))
            .into_iter()
            .chain([("", "nodes")])
        {
            if !self.may("list", group, plural).await? {
                unlisted.push(plural);
            }
        }
        Ok(if unlisted.is_empty() {
            ok("every check of the live objects is on")
        } else {
            warning(
                format!(
                    "the operator may not list {}, so those checks are off",
                    unlisted.join(", ")
                ),
                REINSTALL,
            )
        })
    }

    /// The other kinds whose edits are recorded.
    pub(super) async fn objects(&self) -> Result<Diagnosis> {
        let (mut recorded, mut off) = (Vec::new(), Vec::new());
        for listed in &self.installation.objects {
            if others::discover(self.client, listed).await?.is_none() {
                off.push(format!("{listed} is not installed, or not namespaced"));
            } else if self.may("list", &listed.group, &listed.plural).await? {
                recorded.push(listed.plural.as_str());
            } else {
                off.push(format!("the operator may not list {listed}"));
            }
        }
        Ok(if !off.is_empty() {
            warning(
                format!("some kinds are not recorded: {}", off.join("; ")),
                "Correct the chart's `objects`, or install what is missing.",
            )
        } else if recorded.is_empty() {
            ok("no other kind is recorded")
        } else {
            ok(recorded.join(", "))
        })
    }

    pub(super) async fn usage(&self) -> Result<Diagnosis> {
        let without = |why: &str| {
            format!("{why}, so no memory figure is kept and a low limit gets no warning")
        };
        Ok(
            if !kinds::is_served(self.client, "/apis/metrics.k8s.io/v1beta1")
                .await
                .unwrap_or(false)
            {
                warning(
                    without("metrics.k8s.io is not served"),
                    "Install metrics-server.",
                )
            } else if self.may("list", "metrics.k8s.io", "pods").await? {
                ok("memory figures come from metrics.k8s.io")
            } else {
                warning(
                    without("the operator may not list metrics.k8s.io"),
                    REINSTALL,
                )
            },
        )
    }
}
