//! A record as the rules see it.

use std::sync::Arc;

use jiff::Timestamp;
use kube::core::ObjectMeta;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Change, Concern, ConcernPhase, DeploymentExperience, Digest, ExperienceSpec, ExperienceStatus,
    MovedChecksum, NewErrors, Origin, OutcomeResult, RecordRef, Rollout, Source, Symptom, Target,
    Text, ThinText, Trigger,
};

/// A `DeploymentExperience` without the metadata that no verdict depends on.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Record {
    pub namespace: Text,
    pub name: Text,
    /// The stored object's `resourceVersion`, so that a write cannot undo one that it has not seen.
    #[serde(skip)]
    pub version: Option<Text>,
    #[serde(flatten, serialize_with = "without_checksums")]
    pub spec: ExperienceSpec,
}

/// A record is serialised only to be shown. It is stored as [`Record::to_resource`] gives it.
fn without_checksums<S: serde::Serializer>(
    spec: &ExperienceSpec,
    out: S,
) -> Result<S::Ok, S::Error> {
    let mut shown = spec.clone();
    shown.forget_checksums();
    shown.serialize(out)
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

    pub fn reference(&self) -> RecordRef {
        RecordRef {
            target: self.target(),
            record: self.name.clone(),
        }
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
        if !record.spec.last_words().is_empty() {
            Arc::make_mut(&mut record).spec.forget_logs();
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

    /// What was looked at beside its pods, and what was not, in sentences.
    pub fn coverage(&self) -> impl Iterator<Item = &'static str> {
        let log = self.spec.log.as_ref().map(|log| log.finding.sentence());
        let metrics = self.is_unmeasured();
        log.into_iter()
            .chain(metrics.then_some("Its metrics were not looked at."))
    }

    /// Whether it is a success about which Prometheus was not asked.
    fn is_unmeasured(&self) -> bool {
        self.result() == OutcomeResult::Succeeded
            && self.spec.source == Source::Observed
            && self.spec.target_ref.kind.is_workload()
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
            .is_some_and(|decision| decision.action == super::Action::Overridden)
    }

    /// Why the change was applied although its verdict is `Hold`.
    pub fn how_it_got_in(&self) -> Option<&'static str> {
        let verdict = self.spec.assessment.as_ref()?.verdict;
        if self.is_overridden() {
            Some("overridden")
        } else if verdict != super::Verdict::Hold || !self.result().was_applied() {
            None
        } else if self.was_reviewed() {
            Some("only warned")
        } else {
            Some("not reviewed")
        }
    }

    /// Whether a person has dismissed or cleared it.
    pub fn is_set_aside(&self) -> bool {
        let cleared = self.spec.cleared.as_deref();
        self.spec.dismissed.is_some() || cleared.is_some_and(super::Cleared::is_by_person)
    }

    /// When the change was made or, if it was held, last denied. However often that was, it has one record.
    pub fn last_tried_at(&self) -> Timestamp {
        match self.spec.outcome.at {
            Some(denied_at) if self.result() == OutcomeResult::Held => denied_at,
            _ => self.spec.changed_at,
        }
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

    /// Whether the record is of a change that was seen to be applied here.
    pub fn is_rollout(&self) -> bool {
        let spec = &self.spec;
        spec.source == Source::Observed
            && spec.rollout.is_some()
            && spec.origin.is_none()
            && self.result().was_applied()
    }

    /// Whether it is a failure that pods showed, so that healthy pods can also disprove it.
    pub fn has_failed_pods(&self) -> bool {
        self.symptom().is_some_and(Symptom::is_from_pods)
    }

    /// Whether it is a failure because an undo confirmed its concern. Its own pods were healthy all along.
    pub fn has_failed_by_concern(&self) -> bool {
        let mut concerns = self.spec.concerns.iter();
        match self.symptom() {
            Some(Symptom::BrokeDependent) => true,
            Some(Symptom::Degraded) => concerns.any(|concern| {
                concern.errors.is_some() && concern.phase == ConcernPhase::Confirmed
            }),
            _ => false,
        }
    }

    /// Whether a program was seen to go wrong with the change: in its pods or a dependent's, its log, or a canary.
    pub fn has_broken_pods(&self) -> bool {
        // Precedent's own comparison of metrics is the one that leaves a signal.
        let has_failed_analysis = self.symptom() == Some(Symptom::Degraded)
            && self.spec.source == Source::Observed
            && self.spec.outcome.signal.is_none();
        self.has_failed_pods() || self.has_failed_by_concern() || has_failed_analysis
    }

    /// Whether pods have been healthy with the change, for its soak or for less.
    pub fn has_reached_pods(&self) -> bool {
        self.passed_soak()
            || self
                .rollout()
                .is_some_and(|rollout| rollout.has_reached_pods)
    }

    /// Whether it is an edit of a ConfigMap that no pod is known to have run.
    pub fn is_only_stored(&self) -> bool {
        self.trigger() == Some(Trigger::ConfigEdit) && !self.has_reached_pods()
    }

    /// The harm that began after the change, and is going on still.
    pub fn open_concerns(&self) -> impl Iterator<Item = &Concern> {
        let concerns = self.spec.concerns.iter();
        concerns.filter(|concern| concern.phase == ConcernPhase::Open)
    }

    pub fn has_open_concern(&self) -> bool {
        self.open_concerns().next().is_some()
    }

    /// The new errors in its log, unless they have been seen to end.
    pub fn open_errors(&self) -> Option<&NewErrors> {
        self.open_concerns()
            .find_map(|concern| concern.errors.as_deref())
    }

    /// The changes to other objects that may have made its workload fail, likeliest first.
    pub fn possible_causes(&self) -> impl Iterator<Item = &RecordRef> {
        let causes = self.spec.harm.iter().flat_map(|harm| &harm.causes);
        causes.map(|cause| &cause.change)
    }

    /// The earlier changes that no healthy pod had run when this one was made.
    pub fn untested(&self) -> &[Change] {
        self.rollout().map_or(&[], |rollout| &rollout.untested)
    }

    /// Whether it changed this setting.
    pub fn touches(&self, change: &Change) -> bool {
        self.spec.changes.iter().any(|own| own.same_setting(change))
    }

    /// What else had to change before its blamed values ran well.
    pub fn fix(&self) -> &[Change] {
        self.spec
            .cleared
            .as_ref()
            .map_or(&[], |cleared| &cleared.fix)
    }

    pub fn trigger(&self) -> Option<Trigger> {
        self.rollout().map(|rollout| rollout.trigger)
    }

    pub fn is_undo(&self) -> bool {
        self.rollout()
            .is_some_and(|rollout| rollout.undoes.is_some())
    }

    pub fn is_read_as_today(&self) -> bool {
        self.spec.is_read_as_today()
    }

    /// Whether its changes say how their values were written, which the first release and people leave out.
    pub fn notes_spelling(&self) -> bool {
        self.rollout()
            .is_some_and(|rollout| !rollout.after.is_of_first_release())
    }

    /// The checksums that moved with its change.
    pub fn checksums(&self) -> &[MovedChecksum] {
        self.rollout().map_or(&[], |rollout| &rollout.checksums)
    }

    /// Whether its pods stayed healthy for the soak, whatever happened afterwards.
    pub fn passed_soak(&self) -> bool {
        self.result() == OutcomeResult::Succeeded || self.spec.outcome.soaked_at.is_some()
    }

    /// Who made the change. A service account goes by its own name.
    pub fn short_author(&self) -> Option<&str> {
        self.spec.changed_by.as_ref()?.rsplit(':').next()
    }

    /// The time since the outcome was known.
    pub fn age(&self, now: Timestamp) -> jiff::SignedDuration {
        now.duration_since(self.spec.outcome.at.unwrap_or(self.spec.changed_at))
    }

    /// Completes "the change ...".
    pub fn past_tense(&self) -> &'static str {
        match self.result() {
            OutcomeResult::Failed if self.spec.harm.is_some() => self
                .symptom()
                .map_or("failed", Symptom::past_tense_after_running),
            OutcomeResult::Failed
                if self.symptom() == Some(Symptom::Degraded) && self.has_failed_by_concern() =>
            {
                "logged new errors"
            }
            OutcomeResult::Failed => self.symptom().map_or("failed", Symptom::past_tense),
            OutcomeResult::Succeeded if !self.spec.concerns.is_empty() => "raised a concern",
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
                .map(ThinText::to_text)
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
            status: Some(ExperienceStatus::of(
                &self.spec.outcome,
                self.spec.changed_at,
            )),
        }
    }
}
