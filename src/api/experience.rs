use std::{fmt, sync::Arc};

use jiff::Timestamp;
use kube::{CustomResource, core::ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AssessmentSummary, Blame, Cleared, Decision, Digest, ExperienceStatus, Fix, Origin, Outcome,
    OutcomeResult, Reading, Rollback, Rollout, Symptom, Target, TargetRef, Text, Trigger, Usage,
    is_false,
};

/// One change, and what came of it.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "precedent.dev",
    version = "v1alpha1",
    kind = "DeploymentExperience",
    shortname = "dexp",
    category = "precedent",
    namespaced,
    status = "ExperienceStatus",
    doc = "What one change to a workload or ConfigMap did. Precedent judges later changes by these records.",
    selectable = ".spec.targetRef.name",
    selectable = ".spec.outcome.result",
    printcolumn = r#"{"name": "Target", "type": "string", "jsonPath": ".spec.targetRef.name"}"#,
    printcolumn = r#"{"name": "Change", "type": "string", "jsonPath": ".spec.summary"}"#,
    printcolumn = r#"{"name": "Result", "type": "string", "jsonPath": ".spec.outcome.result"}"#,
    printcolumn = r#"{"name": "Symptom", "type": "string", "jsonPath": ".spec.outcome.symptom"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".spec.changedAt"}"#,
    printcolumn = r#"{"name": "Kind", "type": "string", "jsonPath": ".spec.targetRef.kind", "priority": 1}"#,
    printcolumn = r#"{"name": "Verdict", "type": "string", "jsonPath": ".spec.assessment.verdict", "priority": 1}"#,
    printcolumn = r#"{"name": "By", "type": "string", "jsonPath": ".spec.changedBy", "priority": 1}"#,
    printcolumn = r#"{"name": "Source", "type": "string", "jsonPath": ".spec.source", "priority": 1}"#
)]
#[serde(rename_all = "camelCase")]
pub struct ExperienceSpec {
    /// The workload that was changed. An edit of a ConfigMap is a change to each workload that reads it.
    pub target_ref: TargetRef,
    /// When it was changed.
    pub changed_at: Timestamp,
    /// The settings that differed. An incident known only in prose has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub changes: Vec<Change>,
    /// The change had more settings than a record holds. Such a failure warns, and never holds.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// The change in one line, for `kubectl get`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<Text>,
    /// What its author said of it: the change-cause annotation, or a commit's subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8192))]
    pub description: Option<Text>,
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "!has(self.symptom) || self.result == 'Failed'",
        "message": "only a Failed outcome has a symptom",
    }]))]
    pub outcome: Outcome,
    /// How bad the failure was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8192))]
    pub root_cause: Option<Text>,
    /// The kind of cause, in a word of your own such as capacity, dependency or configuration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    pub root_cause_class: Option<Text>,
    /// What the next person should know. A denial quotes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8192))]
    pub lesson: Option<Text>,
    /// The whole text of the postmortem or row that it was imported from. It is searched, and decides nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 100_000))]
    pub document: Option<Text>,
    /// What was tried on the failed workload.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50))]
    pub fixes: Vec<Fix>,
    /// A person's reason why the failure had nothing to do with the change. It then counts for nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 2048))]
    pub dismissed: Option<Text>,
    /// Who dismissed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dismissed_by: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blame: Option<Box<Blame>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cleared: Option<Box<Cleared>>,
    /// Where the record came from. Only an observed failure holds a change in another namespace.
    #[serde(default)]
    pub source: Source,
    /// The cluster's name, if the chart gives it one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Text>,
    /// The workload's precedent.dev/service label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<Text>,
    /// The workload's app.kubernetes.io/name and component labels, as name/component.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app: Option<Text>,
    /// The namespace's environment at the time. Its labels prevail wherever they can be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<Text>,
    /// The namespace's tenant at the time. Its labels prevail wherever they can be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    /// The images that the workload ran after the change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Text>,
    /// What each container needed while it was healthy.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub usage: Box<[Usage]>,
    /// Who made the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_by: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assessment: Option<Box<AssessmentSummary>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Box<Decision>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Box<Rollout>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Box<Origin>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Box<Rollback>>,
    /// The notices that have been sent about it, such as failure or rollback.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub notified: Box<[Text]>,
}

/// One setting that differed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// Such as image, env.NAME, args.--flag, resources.limits.memory or config.app.yaml:database.poolSize.
    #[schemars(length(min = 1, max = 1024))]
    pub setting: Text,
    /// The container that it belongs to. Without one, it matches any container.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<Text>,
    /// The value before. An addition has none.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "scalar"
    )]
    #[schemars(length(max = 1024))]
    pub from: Option<Text>,
    /// The value after. A removal has none.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "scalar"
    )]
    #[schemars(length(max = 1024))]
    pub to: Option<Text>,
    /// The ConfigMap that the value comes from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map: Option<Text>,
    /// The setting is a list or a repeated flag, and this one value was added to it or removed from it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub item: bool,
    /// What is particular about how or where the new value is written. The same value written otherwise may be the fix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub written: Option<Text>,
    /// The value before was written in another way, so this way had not yet run.
    #[serde(default, skip_serializing_if = "is_false")]
    pub respelt: bool,
}

/// People leave the quotes off `to: 8000`.
fn scalar<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Text>, D::Error> {
    use serde_json::Value;
    match Value::deserialize(input)? {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.into())),
        value @ (Value::Bool(_) | Value::Number(_)) => Ok(Some(value.to_string().into())),
        Value::Array(_) | Value::Object(_) => {
            Err(serde::de::Error::custom("from and to are single values"))
        }
    }
}

impl Change {
    /// As in "30000 -> 8000".
    pub fn movement(&self) -> String {
        let shown = |value: &Text| {
            if value.is_empty() {
                "\"\"".into()
            } else {
                value.clone()
            }
        };
        match (self.from.as_ref().map(shown), self.to.as_ref().map(shown)) {
            (Some(from), Some(to)) => format!("{from} -> {to}"),
            (None, Some(to)) if self.item => format!("gains {to}"),
            (Some(from), None) if self.item => format!("loses {from}"),
            (None, Some(to)) => format!("(unset) -> {to}"),
            (Some(from), None) => format!("{from} -> (unset)"),
            (None, None) => "(unset)".into(),
        }
    }

    /// The change that takes this one back. How the old value was written is not known.
    pub fn reversed(&self) -> Self {
        Self {
            from: self.to.clone(),
            to: self.from.clone(),
            written: None,
            respelt: false,
            ..self.clone()
        }
    }

    /// The value that a list gains or loses.
    pub fn item(&self) -> Option<&Text> {
        self.to
            .as_ref()
            .or(self.from.as_ref())
            .filter(|_| self.item)
    }

    /// Each value of a list counts as a setting of its own.
    pub fn same_setting(&self, other: &Self) -> bool {
        self.setting == other.setting
            && self
                .item()
                .zip(other.item())
                .is_none_or(|(ours, theirs)| ours == theirs)
            && (self.container == other.container
                || self.container.is_none()
                || other.container.is_none())
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.setting.as_str(), &self.container, &self.from, &self.to) {
            ("image", Some(container), None, Some(image)) => {
                write!(f, "new container {container}, with image {image}")
            }
            ("image", Some(container), Some(image), None) => {
                write!(f, "no container {container}, which had {image}")
            }
            _ => write!(f, "{} {}", self.setting, self.movement()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Source {
    Observed,
    Imported,
    #[default]
    Manual,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
    #[value(skip)]
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

/// A `DeploymentExperience` without the metadata that no verdict depends on.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Record {
    pub namespace: Text,
    pub name: Text,
    /// The stored object's `resourceVersion`, so that a write cannot undo one that it has not seen.
    #[serde(skip)]
    pub version: Option<Text>,
    #[serde(flatten)]
    pub spec: ExperienceSpec,
}

impl Record {
    /// The name follows from `identity`, so that whoever writes the record first writes the only one.
    pub fn named(target: &Target, identity: Digest, spec: ExperienceSpec) -> Self {
        Self {
            namespace: target.namespace.clone(),
            name: target.resource_name(identity),
            version: None,
            spec,
        }
    }

    pub fn target(&self) -> Target {
        self.spec.target_ref.within(&self.namespace)
    }

    /// As `namespace/name`.
    pub fn id(&self) -> Text {
        smol_str::format_smolstr!("{}/{}", self.namespace, self.name)
    }

    /// The shortest name that finds it from `namespace`.
    pub fn name_in(&self, namespace: &str) -> Text {
        if self.namespace == namespace {
            self.name.clone()
        } else {
            self.id()
        }
    }

    pub fn without_logs(self: &Arc<Self>) -> Arc<Self> {
        let mut record = self.clone();
        if !record.spec.outcome.logs.is_empty() {
            Arc::make_mut(&mut record).spec.outcome.logs = Box::default();
        }
        record
    }

    /// Masking misses personal data, so log lines are shown only in their own namespace.
    pub fn as_seen_from(self: &Arc<Self>, namespace: &str) -> Arc<Self> {
        if self.namespace == namespace {
            self.clone()
        } else {
            self.without_logs()
        }
    }

    /// Whether it is a success for which only pods vouch, since Prometheus was not asked.
    pub fn is_unmeasured(&self) -> bool {
        self.result() == OutcomeResult::Succeeded
            && self.spec.source == Source::Observed
            && self.spec.outcome.detail.is_none()
    }

    /// Whether it is a copy of another cluster's record, which only that cluster may amend.
    pub fn is_mirror(&self) -> bool {
        self.spec
            .origin
            .as_ref()
            .is_some_and(|origin| !origin.is_this_cluster())
    }

    /// Whether the gate saw the change. Only it knows who made one.
    pub fn was_reviewed(&self) -> bool {
        self.spec.changed_by.is_some()
    }

    pub fn is_overridden(&self) -> bool {
        self.spec
            .decision
            .as_ref()
            .is_some_and(|it| it.action == super::Action::Overridden)
    }

    pub fn result(&self) -> OutcomeResult {
        self.spec.outcome.result
    }

    /// The symptom of a failure. One that a person wrote down without a symptom is `Reported`.
    pub fn symptom(&self) -> Option<Symptom> {
        (self.result() == OutcomeResult::Failed)
            .then(|| self.spec.outcome.symptom.unwrap_or(Symptom::Reported))
    }

    pub fn rollout(&self) -> Option<&Rollout> {
        self.spec.rollout.as_deref()
    }

    pub fn trigger(&self) -> Option<Trigger> {
        self.rollout().map(|rollout| rollout.trigger)
    }

    pub fn is_undo(&self) -> bool {
        self.rollout()
            .is_some_and(|rollout| rollout.undoes.is_some())
    }

    /// How its settings were read. A person may have written theirs for either release.
    pub fn reading(&self) -> Option<Reading> {
        self.rollout().map(|rollout| rollout.after.reading)
    }

    /// Whether its pods stayed healthy for the soak, whatever happened afterwards.
    pub fn passed_soak(&self) -> bool {
        self.result() == OutcomeResult::Succeeded || self.spec.outcome.soaked_at.is_some()
    }

    /// Whether its state ran well, and nothing that is its own fault has happened since.
    pub fn is_good(&self) -> bool {
        let is_not_its_fault = self.spec.outcome.doubt.is_some() || self.spec.dismissed.is_some();
        self.result() == OutcomeResult::Succeeded || (self.passed_soak() && is_not_its_fault)
    }

    /// The time since the outcome was known.
    pub fn age(&self, now: Timestamp) -> jiff::SignedDuration {
        now.duration_since(self.spec.outcome.at.unwrap_or(self.spec.changed_at))
    }

    /// Completes "the change ...".
    pub fn past_tense(&self) -> &'static str {
        match self.result() {
            OutcomeResult::Failed => self.symptom().map_or("failed", Symptom::past_tense),
            OutcomeResult::Succeeded => "ran well",
            OutcomeResult::RolledBack => "was rolled back",
            OutcomeResult::Pending => "was applied, with no outcome yet,",
            OutcomeResult::Superseded => "was replaced",
            OutcomeResult::Held => "was held",
            OutcomeResult::Assessed | OutcomeResult::Other => "was assessed",
        }
    }

    /// Where it happened: the namespace, and the cluster if it is another one.
    pub fn place(&self) -> Text {
        let foreign = |origin: &Origin| match origin.cluster.as_str() {
            "" => smol_str::format_smolstr!("the deleted namespace {}", origin.namespace),
            cluster => smol_str::format_smolstr!("{} of cluster {cluster}", origin.namespace),
        };
        self.spec
            .origin
            .as_deref()
            .map_or_else(|| self.namespace.clone(), foreign)
    }

    /// The change in one line.
    pub fn title(&self) -> Text {
        let spec = &self.spec;
        let changed = || spec.changes.first().map(|change| change.to_string().into());
        let told = || {
            [&spec.description, &spec.outcome.detail, &spec.root_cause]
                .into_iter()
                .flatten()
                .next()
                .cloned()
        };
        spec.summary
            .clone()
            .or_else(changed)
            .or_else(told)
            .unwrap_or_default()
    }

    pub fn date(&self) -> String {
        self.spec.changed_at.strftime("%Y-%m-%d").to_string()
    }

    pub fn to_resource(&self) -> DeploymentExperience {
        let metadata = ObjectMeta {
            name: Some(self.name.to_string()),
            namespace: Some(self.namespace.to_string()),
            ..ObjectMeta::default()
        };
        DeploymentExperience {
            metadata,
            spec: self.spec.clone(),
            status: Some(ExperienceStatus::of(&self.spec)),
        }
    }
}
