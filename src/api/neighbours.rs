//! What a record says of other objects: those that its change harmed, and those that may have harmed it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Digest, NewErrors, Symptom, Target, Text, is_false};

/// Harm that was seen beside a change, while its own pods were healthy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Concern {
    /// The workload that failed. With new errors, that is the changed workload itself.
    pub dependent: Target,
    /// The record of that failure, in the dependent's namespace.
    pub record: Text,
    /// How it failed.
    pub symptom: Symptom,
    /// When it began to fail.
    pub since: Timestamp,
    /// When it was well again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// Open: the harm lasts. Confirmed: undoing this change alone ended it, so the change has failed.
    /// Unconfirmed: an undo ended it, but that does not prove the cause. Fixed: it ended after another change.
    pub phase: ConcernPhase,
    /// That other change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<RecordRef>,
    /// Nothing shows that the workload depends on the changed object. Its address may be in a Secret.
    #[serde(default, skip_serializing_if = "is_false")]
    pub inferred: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub errors: Option<Box<NewErrors>>,
    /// The commonest new errors, or the lines that say why the dependent died if it is in the same namespace.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(length(max = 10))]
    pub logs: Box<[Text]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConcernPhase {
    Open,
    Confirmed,
    Unconfirmed,
    Fixed,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Concern {
    /// As in "deploy/api crash-looped after it, and recovered when it was undone", for a reader in `namespace`.
    pub fn sentence(&self, namespace: &str) -> String {
        let (harm, ended) = if let Some(errors) = &self.errors {
            (errors.sentence(), "fell again")
        } else {
            let dependent = self.dependent.as_seen_from(namespace);
            let symptom = self.symptom.past_tense_after_running();
            (format!("{dependent} {symptom} after it"), "recovered")
        };
        match (self.phase, &self.fix) {
            (_, Some(fix)) => format!(
                "{harm}, and {ended} after a change to {} ({})",
                fix.target.as_seen_from(namespace),
                fix.record
            ),
            (ConcernPhase::Confirmed | ConcernPhase::Unconfirmed, None) => {
                format!("{harm}, and {ended} when it was undone")
            }
            _ => harm,
        }
    }

    /// The symptom of the change, once the concern is confirmed.
    pub fn as_symptom(&self) -> Symptom {
        match self.errors {
            Some(_) => Symptom::Degraded,
            None => Symptom::BrokeDependent,
        }
    }
}

/// A record, and the object that it is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RecordRef {
    pub target: Target,
    /// The record's name, in that object's namespace.
    pub record: Text,
}

/// The workload began to fail with no change of its own, soon after changes to other objects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Harm {
    /// When it began to fail.
    pub since: Timestamp,
    /// How it failed.
    pub symptom: Symptom,
    /// The changes that may be the cause, likeliest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    pub causes: Vec<PossibleCause>,
    /// When it was well again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// The changes to the workload, and to what it depends on, that may have ended it. The newest is first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    pub ended_after: Vec<RecordRef>,
}

impl Harm {
    /// Whether a change to a known dependency is its likeliest cause.
    pub fn is_explained(&self) -> bool {
        let first = self.causes.first();
        first.is_some_and(|cause| cause.suspicion == Suspicion::Likeliest)
    }

    pub fn suspicion_of(&self, change: &RecordRef) -> Option<Suspicion> {
        let cause = self.causes.iter().find(|cause| cause.change == *change)?;
        Some(cause.suspicion)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PossibleCause {
    #[serde(flatten)]
    pub change: RecordRef,
    /// Likeliest: no other is likelier. Possible: another is. Inferred: it was the only change in the namespace,
    /// though the workload is not known to depend on it.
    pub suspicion: Suspicion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Suspicion {
    Likeliest,
    Possible,
    Inferred,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

/// Something that the workload depends on, and that may explain its failure as well as its own change does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Circumstance {
    pub dependency: Target,
    /// Failing: it was failing too. Changed: it had just changed. ChangedEarlier: it had changed since the workload's
    /// pods last started well.
    #[expect(
        clippy::doc_markdown,
        reason = "kubectl explain shows this as plain text"
    )]
    pub was: Was,
    /// The record of that change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record: Option<Text>,
    /// The digest of its settings after that change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<Digest>,
}

impl Circumstance {
    /// As in "deploy/db had just changed", for a reader in `namespace`.
    pub fn sentence(&self, namespace: &str) -> String {
        let fact = match self.was {
            Was::Failing => "was failing",
            Was::Changed => "had just changed",
            Was::ChangedEarlier | Was::Other => "had changed",
        };
        format!("{} {fact}", self.dependency.as_seen_from(namespace))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Was {
    Failing,
    Changed,
    ChangedEarlier,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

/// Whom a change reaches, where the live objects may not show that afterwards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Affects {
    /// The workloads that were tied to the object, before the change or after it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workloads: Vec<Affected>,
    /// There were too many to list, so every workload in the namespace counts.
    #[serde(default, skip_serializing_if = "is_false")]
    pub whole_namespace: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Affected {
    pub workload: Target,
    /// What the workload is to the object.
    pub tie: Tie,
}

/// What makes a workload depend on an object.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub enum Tie {
    Owned,
    Caller,
    Declared,
    Scaled,
    Authorised,
    Selected,
    RoutedTo,
    NamesIt,
    Inferred,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Tie {
    /// Stands between the workload and the object, as in "deploy/api calls deploy/db".
    pub fn verb(self) -> &'static str {
        match self {
            Self::Owned => "is owned by",
            Self::Caller => "calls",
            Self::Declared => "is declared to need",
            Self::Scaled => "is scaled by",
            Self::Authorised => "is authorised by",
            Self::Selected => "is selected by",
            Self::RoutedTo => "gets its traffic from",
            Self::NamesIt => "names",
            Self::Inferred => "has been seen to fail with",
            Self::Other => "depends on",
        }
    }
}
