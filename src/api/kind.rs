//! The kinds of object that have records, and how people and resources spell them.

use std::{
    cmp::Ordering,
    hash::{Hash, Hasher},
    str::FromStr,
};

use internment::Intern;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smol_str::{StrExt, format_smolstr};

use super::{Text, is_name};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(from = "GroupKind", into = "GroupKind")]
pub enum Kind {
    #[default]
    Deployment,
    StatefulSet,
    DaemonSet,
    CronJob,
    /// Argo Rollouts' kind.
    Rollout,
    ConfigMap,
    Service,
    /// Any other that the chart's `objects` may list.
    Other(OtherKind),
}

/// A kind as a resource refers to it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct GroupKind {
    /// The kind's API group. Kubernetes' own workloads, a ConfigMap and a Service need none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    api_group: Option<Text>,
    /// The object's kind.
    #[schemars(length(min = 1, max = 63))]
    kind: Text,
}

/// A cluster has few kinds, so each one's names are kept once, and a [`Kind`] stays a plain value.
#[derive(Clone, Copy, Debug)]
pub struct OtherKind(Intern<Names>);

#[derive(Debug, PartialEq, Eq, Hash)]
struct Names {
    group: Text,
    kind: Text,
    /// It alone tells one kind from another, since people type a kind in small letters.
    short: Text,
}

/// The group and the name of each kind that people spell without its group, and those spellings.
const WELL_KNOWN: [(&str, &str, &[&str]); 9] = [
    (
        "networking.k8s.io",
        "Ingress",
        &["ingress", "ingresses", "ing"],
    ),
    (
        "networking.k8s.io",
        "NetworkPolicy",
        &["networkpolicy", "networkpolicies", "netpol"],
    ),
    (
        "autoscaling",
        "HorizontalPodAutoscaler",
        &["hpa", "horizontalpodautoscaler", "horizontalpodautoscalers"],
    ),
    (Kind::RBAC_GROUP, "Role", &["role", "roles"]),
    (
        Kind::RBAC_GROUP,
        "RoleBinding",
        &["rolebinding", "rolebindings"],
    ),
    (
        "",
        "ServiceAccount",
        &["serviceaccount", "serviceaccounts", "sa"],
    ),
    (
        "",
        "PersistentVolumeClaim",
        &["pvc", "persistentvolumeclaim", "persistentvolumeclaims"],
    ),
    (
        "",
        "ResourceQuota",
        &["resourcequota", "resourcequotas", "quota"],
    ),
    ("", "LimitRange", &["limitrange", "limitranges", "limits"]),
];

impl Kind {
    pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

    pub const WORKLOADS: [Self; 5] = [
        Self::Deployment,
        Self::StatefulSet,
        Self::DaemonSet,
        Self::CronJob,
        Self::Rollout,
    ];

    fn built_in() -> impl Iterator<Item = Self> {
        Self::WORKLOADS
            .into_iter()
            .chain([Self::ConfigMap, Self::Service])
    }

    /// Another group may have a kind of the same name, as Knative has `Service`.
    pub fn of(group: &str, kind: &str) -> Self {
        let is_it =
            |known: &Self| known.group() == group && known.name().eq_ignore_ascii_case(kind);
        if let Some(known) = Self::built_in().find(is_it) {
            return known;
        }
        let mut well_known = WELL_KNOWN.iter();
        let well_known =
            well_known.find(|known| known.0 == group && known.1.eq_ignore_ascii_case(kind));
        let short = match well_known {
            Some((.., [usual, ..])) => Text::from(*usual),
            _ if group.is_empty() => kind.to_lowercase_smolstr(),
            _ => format_smolstr!("{}.{group}", kind.to_lowercase()),
        };
        Self::Other(OtherKind(Intern::new(Names {
            group: group.into(),
            kind: kind.into(),
            short,
        })))
    }

    pub fn is_workload(self) -> bool {
        Self::WORKLOADS.contains(&self)
    }

    /// Whether it is neither a workload nor a ConfigMap.
    pub fn is_other_object(self) -> bool {
        matches!(self, Self::Service | Self::Other(_))
    }

    pub fn group(self) -> &'static str {
        match self {
            Self::Deployment | Self::StatefulSet | Self::DaemonSet => "apps",
            Self::CronJob => "batch",
            Self::Rollout => "argoproj.io",
            Self::ConfigMap | Self::Service => "",
            Self::Other(other) => &other.0.as_ref().group,
        }
    }

    /// As a manifest's `kind` has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Deployment => "Deployment",
            Self::StatefulSet => "StatefulSet",
            Self::DaemonSet => "DaemonSet",
            Self::CronJob => "CronJob",
            Self::Rollout => "Rollout",
            Self::ConfigMap => "ConfigMap",
            Self::Service => "Service",
            Self::Other(other) => &other.0.as_ref().kind,
        }
    }

    /// The spelling that kubectl users type.
    pub fn short(self) -> &'static str {
        match self {
            Self::Deployment => "deploy",
            Self::StatefulSet => "sts",
            Self::DaemonSet => "ds",
            Self::CronJob => "cronjob",
            Self::Rollout => "rollout",
            Self::ConfigMap => "configmap",
            Self::Service => "service",
            Self::Other(other) => &other.0.as_ref().short,
        }
    }
}

/// In any of kubectl's spellings. A custom kind needs its group.
impl FromStr for Kind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.to_ascii_lowercase();
        let word = text.trim_end_matches(".apps").trim_end_matches(".batch");
        if let Some((group, kind, _)) = WELL_KNOWN.iter().find(|known| known.2.contains(&word)) {
            return Ok(Self::of(group, kind));
        }
        Ok(match word {
            "deploy" | "deployment" | "deployments" => Self::Deployment,
            "sts" | "statefulset" | "statefulsets" => Self::StatefulSet,
            "ds" | "daemonset" | "daemonsets" => Self::DaemonSet,
            "cj" | "cronjob" | "cronjobs" => Self::CronJob,
            "ro" | "rollout" | "rollouts" | "rollouts.argoproj.io" => Self::Rollout,
            "cm" | "configmap" | "configmaps" => Self::ConfigMap,
            "svc" | "service" | "services" => Self::Service,
            _ => match word.split_once('.') {
                Some((kind, group)) if is_name(word) => Self::of(group, kind),
                _ => {
                    return Err(
                        "the kind is one of deploy, sts, ds, cronjob, rollout, configmap and service, \
                        or has its group, as in widget.example.com",
                    );
                }
            },
        })
    }
}

impl From<GroupKind> for Kind {
    fn from(GroupKind { api_group, kind }: GroupKind) -> Self {
        match Self::built_in().find(|known| known.name() == kind) {
            Some(known) if api_group.is_none() => known,
            _ => Self::of(&api_group.unwrap_or_default(), &kind),
        }
    }
}

impl From<Kind> for GroupKind {
    fn from(kind: Kind) -> Self {
        Self {
            api_group: matches!(kind, Kind::Rollout | Kind::Other(_)).then(|| kind.group().into()),
            kind: kind.name().into(),
        }
    }
}

impl PartialEq for OtherKind {
    fn eq(&self, other: &Self) -> bool {
        self.0.short == other.0.short
    }
}

impl Eq for OtherKind {}

impl PartialOrd for OtherKind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for OtherKind {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.short.cmp(&other.0.short)
    }
}

impl Hash for OtherKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.short.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::TargetRef;

    #[test]
    fn what_is_shown_of_a_kind_finds_it_again() {
        for (group, name, short) in [
            ("", "Service", "service"),
            (Kind::RBAC_GROUP, "RoleBinding", "rolebinding"),
            ("autoscaling", "HorizontalPodAutoscaler", "hpa"),
            ("argoproj.io", "Rollout", "rollout"),
            (
                "rollouts.kruise.io",
                "Rollout",
                "rollout.rollouts.kruise.io",
            ),
            ("example.com", "Widget", "widget.example.com"),
            (
                "serving.knative.dev",
                "Service",
                "service.serving.knative.dev",
            ),
        ] {
            let kind = Kind::of(group, name);
            assert_eq!(kind.short(), short);
            assert_eq!(short.parse(), Ok(kind));
        }
        assert!("deplyo".parse::<Kind>().is_err());
    }

    #[test]
    fn only_another_kind_is_stored_with_its_group() {
        for stored in [
            json!({"kind": "Deployment", "name": "api"}),
            json!({"apiGroup": "apps.kruise.io", "kind": "StatefulSet", "name": "api"}),
        ] {
            let read: TargetRef = serde_json::from_value(stored.clone()).unwrap();
            assert_eq!(read.kind.is_workload(), stored.get("apiGroup").is_none());
            assert_eq!(json!(read), stored);
        }
    }
}
