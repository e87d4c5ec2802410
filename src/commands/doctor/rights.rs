//! What the operator may read and write.

use anyhow::Result;
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
};
use kube::{Api, api::PostParams};

use super::{Doctor, REINSTALL, Verdict, failed, ok, warning};
use crate::{
    cluster::kinds,
    objects::{NEIGHBOURS, workload},
};

impl Doctor<'_> {
    pub(super) async fn permissions(&self) -> Result<Verdict> {
        let shapes = workload::KINDS
            .into_iter()
            .filter(|shape| self.it.kinds.contains(&shape.kind));
        let of_kinds = shapes
            .flat_map(|it| [it.resource, it.revisions])
            .map(|it| format!("{}/{}", it.group, it.plural));
        let others = [
            "/configmaps",
            "/pods",
            "/services",
            "/namespaces",
            "precedent.dev/consumerdependencies",
        ];
        let watched: std::collections::BTreeSet<_> =
            of_kinds.chain(others.map(String::from)).collect();
        let written = ["list", "watch", "create", "patch", "delete"]
            .map(|verb| (verb, "precedent.dev/deploymentexperiences"));
        let mut lacking = Vec::new();
        for (verb, path) in watched
            .iter()
            .flat_map(|path| [("list", path.as_str()), ("watch", path)])
            .chain(written)
            .chain([("create", "/events")])
        {
            let (group, resource) = path.split_once('/').unwrap_or_default();
            lacking.extend(
                (!self.may(verb, group, resource).await?).then(|| format!("{verb} {resource}")),
            );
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

    /// Whether the operator may.
    async fn may(&self, verb: &str, group: &str, resource: &str) -> Result<bool> {
        let [verb, group, resource] = [verb, group, resource].map(|it| Some(it.into()));
        let spec = SubjectAccessReviewSpec {
            user: Some(format!(
                "system:serviceaccount:{}:{}",
                self.it.namespace, self.it.name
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

    pub(super) async fn foresight(&self) -> Result<Verdict> {
        let mut unlisted = Vec::new();
        for (group, plural) in NEIGHBOURS
            .map(|it| (it.group, it.plural))
            .into_iter()
            .chain([("", "nodes")])
        {
            unlisted.extend((!self.may("list", group, plural).await?).then_some(plural));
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

    pub(super) async fn usage(&self) -> Result<Verdict> {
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
