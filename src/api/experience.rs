use jiff::Timestamp;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use thin_vec::ThinVec;

use super::{
    Affects, AssessmentSummary, Blame, Change, Circumstance, Cleared, Concern, Decision,
    ExperienceStatus, Fix, Harm, LogSummary, Origin, Outcome, Rollback, Rollout, TargetRef, Text,
    ThinText, Usage, is_false,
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
    doc = "What one change to a workload, a ConfigMap or another object did. Precedent judges later changes by these records.",
    selectable = ".spec.targetRef.name",
    selectable = ".spec.outcome.result",
    printcolumn = r#"{"name": "Target", "type": "string", "jsonPath": ".spec.targetRef.name"}"#,
    printcolumn = r#"{"name": "Change", "type": "string", "jsonPath": ".spec.summary"}"#,
    printcolumn = r#"{"name": "Result", "type": "string", "jsonPath": ".spec.outcome.result"}"#,
    printcolumn = r#"{"name": "Symptom", "type": "string", "jsonPath": ".spec.outcome.symptom"}"#,
    printcolumn = r#"{"name": "Concern", "type": "string", "jsonPath": ".spec.concerns[0].dependent.name"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".spec.changedAt"}"#,
    printcolumn = r#"{"name": "Kind", "type": "string", "jsonPath": ".spec.targetRef.kind", "priority": 1}"#,
    printcolumn = r#"{"name": "Verdict", "type": "string", "jsonPath": ".spec.assessment.verdict", "priority": 1}"#,
    printcolumn = r#"{"name": "By", "type": "string", "jsonPath": ".spec.changedBy", "priority": 1}"#,
    printcolumn = r#"{"name": "Source", "type": "string", "jsonPath": ".spec.source", "priority": 1}"#
)]
#[serde(rename_all = "camelCase")]
pub struct ExperienceSpec {
    /// The object that was changed. An edit of a ConfigMap is a change to each workload that reads it.
    pub target_ref: TargetRef,
    /// When it was changed.
    pub changed_at: Timestamp,
    /// The settings that differed. An incident known only in prose has none.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Change>", length(max = 100))]
    pub changes: ThinVec<Change>,
    /// The change had more settings than a record holds. Such a failure warns, and never holds.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// The change in one line, for `kubectl get`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<Text>,
    /// What its author said of it: the change-cause annotation, or a commit's subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8192))]
    pub description: Option<ThinText>,
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "!has(self.symptom) || self.result == 'Failed'",
        "message": "only a Failed outcome has a symptom",
    }]))]
    pub outcome: Outcome,
    /// Harm that left its own pods healthy: dependents that failed soon after it, and new errors in its log.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Concern>", length(max = 20))]
    pub concerns: ThinVec<Concern>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harm: Option<Box<Harm>>,
    /// What the workload depends on, and was failing or had changed when it failed.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Circumstance>", length(max = 20))]
    pub circumstances: ThinVec<Circumstance>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub affects: Option<Box<Affects>>,
    /// How bad the failure was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8192))]
    pub root_cause: Option<ThinText>,
    /// The kind of cause, in a word of your own such as capacity, dependency or configuration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    pub root_cause_class: Option<ThinText>,
    /// What the next person should know. A denial quotes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8192))]
    pub lesson: Option<ThinText>,
    /// The whole text of the postmortem or row that it was imported from. It is searched, and decides nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 100_000))]
    pub document: Option<ThinText>,
    /// What was tried on the failed workload.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Fix>", length(max = 50))]
    pub fixes: ThinVec<Fix>,
    /// A person's reason why the failure had nothing to do with the change. It then counts for nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 2048))]
    pub dismissed: Option<ThinText>,
    /// Who dismissed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dismissed_by: Option<ThinText>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blame: Option<Box<Blame>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cleared: Option<Box<Cleared>>,
    /// Where the record came from. Only an observed failure holds a change in another namespace.
    #[serde(default)]
    pub source: Source,
    /// The cluster's name, if the chart gives it one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ThinText>,
    /// The workload's precedent.dev/service label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<ThinText>,
    /// The workload's app.kubernetes.io/name and component labels, as name/component.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app: Option<ThinText>,
    /// The namespace's environment at the time. Its labels prevail wherever they can be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<ThinText>,
    /// The namespace's tenant at the time. Its labels prevail wherever they can be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<ThinText>,
    /// The images that the workload ran after the change.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Text>")]
    pub images: ThinVec<Text>,
    /// What each container needed while it was healthy.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Usage>")]
    pub usage: ThinVec<Usage>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<Box<LogSummary>>,
    /// Who made the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_by: Option<ThinText>,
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
    #[schemars(with = "Vec<Text>")]
    pub notified: ThinVec<Text>,
}

impl ExperienceSpec {
    /// Whether its settings were read as they are today. A person may have spelt theirs for any release.
    pub fn is_read_as_today(&self) -> bool {
        self.rollout
            .as_ref()
            .is_some_and(|rollout| rollout.after.is_read_as_today())
    }

    /// The log lines of its own failure, or else of a concern.
    pub fn last_words(&self) -> &[Text] {
        let of_concerns = self.concerns.iter().map(|concern| &*concern.logs);
        let mut all = [&*self.outcome.logs].into_iter().chain(of_concerns);
        all.find(|logs| !logs.is_empty()).unwrap_or_default()
    }

    pub fn forget_logs(&mut self) {
        self.outcome.logs.clear();
        for concern in &mut self.concerns {
            concern.logs = Box::default();
        }
    }

    /// Takes out what it keeps of its checksums' values, which stays in the cluster.
    pub fn forget_checksums(&mut self) {
        for checksum in self
            .rollout
            .iter_mut()
            .flat_map(|rollout| &mut rollout.checksums)
        {
            checksum.bits = None;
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
