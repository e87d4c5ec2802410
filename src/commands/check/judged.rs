//! The answer about one object.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    api::{
        Change, Digest, ExperienceSpec, Kind, Outcome, OutcomeResult, Record, Source, Target, Text,
        Verdict,
    },
    gate::message,
    history::{History, Relation, describe, sort_by_weight},
    import::Place,
    judge::{Advice, Assessment, Finding, Match, Rule, advise, consumers::Consumer},
    neighbours::{Link, Neighbours},
    text,
};

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Judged {
    #[serde(flatten)]
    pub object: Target,
    #[serde(flatten)]
    pub place: Option<Place>,
    pub verdict: Verdict,
    pub score: u8,
    pub risk: &'static str,
    pub summary: String,
    /// There was no earlier object to compare it with.
    pub is_new: bool,
    /// The most telling first.
    pub changes: Vec<Change>,
    /// What is inferred.
    pub reasons: Vec<Reason>,
    /// What raised the score within its band.
    pub score_reasons: Vec<String>,
    /// What happened: the cited records.
    pub records: Vec<Arc<Record>>,
    /// "potentially breaking" or "no known impact".
    pub impact: &'static str,
    pub consumers: Vec<Consumer>,
    /// The workloads that depend on what changes, nearest first.
    pub dependents: Vec<Link>,
    pub advice: Advice,
    /// The token of `precedent.dev/override: "TOKEN: reason"`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub override_token: Option<Text>,
    /// The manifest already carries that override, so the gate will admit it.
    pub overridden: bool,
    /// The gate's evidence, from records that the asker may not read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gate: Vec<String>,
    /// The workload under which the same change is shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown_with: Option<Target>,
    #[serde(skip)]
    pub(super) has_placeholder: bool,
    #[serde(skip)]
    pub assessment: Assessment,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Reason {
    pub rule: Rule,
    pub verdict: Verdict,
    pub text: String,
    /// As namespace/name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relation: Option<Relation>,
    pub matches: Vec<Match>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreseen: Option<crate::api::Foreseen>,
}

impl From<&Finding> for Reason {
    fn from(finding: &Finding) -> Self {
        Self {
            rule: finding.rule,
            verdict: finding.verdict,
            text: finding.sentence(),
            record: finding.record.as_ref().map(|(record, _)| record.id()),
            relation: finding.record.as_ref().map(|(_, relation)| *relation),
            matches: finding.matches.clone(),
            foreseen: finding.foreseen,
        }
    }
}

impl Judged {
    pub fn new(assessment: Assessment, neighbours: Neighbours<'_>) -> Self {
        let history = neighbours.history;
        let worst = assessment.judgements.first();
        // A ConfigMap's changes are shown as its worst consumer sees them.
        let changes = match worst {
            Some(worst) if !worst.transition.changes.is_empty() => &*worst.transition.changes,
            _ => assessment.changes(),
        };
        let mut changes = changes.to_vec();
        sort_by_weight(&mut changes);
        let namespace = &assessment.object.namespace;
        Self {
            object: assessment.object.clone(),
            place: None,
            verdict: assessment.verdict,
            score: assessment.score,
            risk: assessment.verdict.risk(),
            summary: assessment.headline(),
            is_new: assessment
                .own_transition
                .as_ref()
                .is_some_and(|own| own.before.is_none()),
            changes,
            reasons: assessment
                .findings()
                .into_iter()
                .map(Reason::from)
                .collect(),
            score_reasons: worst
                .map(|worst| worst.score_reasons(history))
                .unwrap_or_default(),
            records: assessment
                .records()
                .into_iter()
                .map(|record| record.as_seen_from(namespace))
                .collect(),
            impact: if assessment.consumers.is_empty() {
                "no known impact"
            } else {
                "potentially breaking"
            },
            consumers: assessment.consumers.clone(),
            dependents: assessment.dependents(neighbours),
            advice: advise(&assessment, history),
            override_token: assessment.token.clone(),
            overridden: false,
            has_placeholder: false,
            gate: Vec::new(),
            shown_with: None,
            assessment,
        }
    }

    /// How many containers the workload has whose changes are shown.
    pub fn containers(&self) -> usize {
        let worst = self.assessment.judgements.first();
        worst.map_or(0, |worst| worst.transition.after.containers.len())
    }

    pub fn is_unchanged(&self) -> bool {
        // The live objects can vouch for an edit of a Service, which is still worth showing.
        let is_service_edit =
            self.assessment.object.kind == Kind::Service && !self.changes.is_empty();
        self.verdict == Verdict::Proceed && self.score == 0 && !is_service_edit
    }

    /// A hold that its manifest overrides only warns, as at the gate.
    pub fn effective_verdict(&self) -> Verdict {
        if self.overridden {
            Verdict::Canary
        } else {
            self.verdict
        }
    }

    /// What each cited record says happened, as in "30000 -> 8000 crash-looped here on ...".
    pub fn evidence(&self) -> Vec<(&Arc<Record>, String)> {
        let findings = self.assessment.findings();
        let mut evidence = Vec::new();
        for record in &self.records {
            if let Some(finding) = findings.iter().find(|finding| cites(finding, record))
                && let Some(precedent) = finding.precedent(&self.object.namespace)
            {
                evidence.push((record, format!("{} {precedent}", title_in_sentence(record))));
            }
        }
        evidence
    }

    pub(super) fn to_record(
        &self,
        history: &History,
        user: Option<&Text>,
        now: Timestamp,
    ) -> Option<Record> {
        if self.score == 0 {
            return None;
        }
        let own = self.assessment.own_transition.as_ref()?;
        let outcome = Outcome::new(OutcomeResult::Assessed, now);
        let mut spec = ExperienceSpec {
            source: Source::Manual,
            changed_by: user.cloned().map(Into::into),
            assessment: Some(Box::new(self.assessment.summary())),
            ..describe(own, history.scopes(), outcome, now)
        };
        if own.changes.is_empty() && spec.description.is_some() {
            spec.summary = spec.description.clone().map(Into::into);
        }
        let identity = Digest::of([
            "assessed",
            &own.after.digest().to_string(),
            spec.description.as_deref().unwrap_or_default(),
            self.verdict.name(),
        ]);
        Some(Record::named(&self.object, identity, spec))
    }

    /// The reasons that need no record, but for the one that is the summary.
    pub fn foreseen(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for reason in &self.reasons {
            let needs_no_record = reason.foreseen.is_some() || reason.rule == Rule::DryRun;
            if needs_no_record && reason.text != self.summary {
                lines.push(reason.text.clone());
            }
        }
        lines
    }

    /// How to apply the change in spite of its verdict.
    pub fn way_round(&self) -> Option<String> {
        if self.shown_with.is_some() && self.override_token.is_none() {
            None
        } else if self.overridden {
            Some("overridden by its annotation, so the gate will admit it".into())
        } else if self.has_placeholder && self.override_token.is_some() {
            Some(message::OF_PLACEHOLDER.into())
        } else {
            Some(message::way_round(
                &self.object,
                self.override_token.as_ref()?,
                message::OverrideForm::Manifest,
            ))
        }
    }
}

fn cites(finding: &Finding, record: &Record) -> bool {
    finding
        .record
        .as_ref()
        .is_some_and(|(cited, _)| cited.id() == record.id())
}

/// A title that a person wrote is quoted, since it may be a sentence of its own.
fn title_in_sentence(record: &Record) -> String {
    let title = text::clipped(record.title().trim_end_matches('.'), 120);
    if record.spec.changes.is_empty() && record.rollout().is_none() {
        format!("“{title}”")
    } else {
        title
    }
}
