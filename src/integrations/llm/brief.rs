//! A brief of the evidence. What the evidence does not support is dropped.

use std::sync::Arc;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{Model, strict};
use crate::{
    api::{Record, Text, ThinText},
    redact, text,
};

const MOST_RECORDS: usize = 6;
const MOST_CLAIMS: usize = 5;
const INSTRUCTIONS: &str = "You brief an engineer on a change to a Kubernetes workload, from records of earlier changes. \
    Put what the records say under evidence, and what you conclude under inference. Each claim cites the ids of the records \
    that support it, and lists any consumers that it names. Do not give a verdict.";

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Brief {
    /// The model that wrote it. It changes no verdict, and may be wrong.
    pub model: String,
    pub summary: Option<Claim>,
    pub evidence: Vec<Claim>,
    pub inference: Vec<Claim>,
    pub canary_plan: Option<Claim>,
    pub rollback_plan: Option<Claim>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub text: String,
    pub records: Vec<Text>,
    #[serde(default)]
    pub consumers: Vec<Text>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Draft {
    summary: Claim,
    evidence: Vec<Claim>,
    inference: Vec<Claim>,
    canary_plan: Claim,
    rollback_plan: Claim,
}

impl Brief {
    /// Each claim under its label, with its citations.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let parts = [
            ("summary", self.summary.as_slice()),
            ("evidence", &self.evidence),
            ("inferred", &self.inference),
            ("canary", self.canary_plan.as_slice()),
            ("rollback", self.rollback_plan.as_slice()),
        ];
        let mut lines = Vec::new();
        for (label, claims) in parts {
            for claim in claims {
                let cited = claim.records.join(", ");
                lines.push((label, format!("{} [{cited}]", claim.text)));
            }
        }
        lines
    }

    pub fn heading(&self) -> String {
        format!(
            "Brief by the model {}, which may be wrong and changes no verdict",
            self.model
        )
    }
}

fn as_data(record: &Record) -> Json {
    let spec = crate::history::screened(record);
    let clipped = |text: &Option<ThinText>| text.as_ref().map(|text| text::clipped(text, 600));
    json!({
        "id": record.id(),
        "workload": spec.target_ref.shortest(),
        "date": record.date(),
        "changes": spec.changes.iter().take(8).map(ToString::to_string).collect::<Vec<_>>(),
        "description": clipped(&spec.description),
        "outcome": spec.outcome.to_string(),
        "seen": clipped(&spec.outcome.detail),
        "rootCause": clipped(&spec.root_cause),
        "lesson": clipped(&spec.lesson),
        "fixes": spec.fixes.iter().take(8).map(|fix| text::clipped(&fix.sentence(), 300)).collect::<Vec<_>>(),
    })
}

impl Model {
    /// `subject` is the change or the question.
    pub async fn brief(
        &self,
        subject: &str,
        records: &[Arc<Record>],
        consumers: &[Text],
    ) -> Result<Brief> {
        ensure!(!records.is_empty(), "there is no record for it to cite");
        let records = records.get(..MOST_RECORDS).unwrap_or(records);
        let evidence = Evidence {
            ids: records.iter().map(|record| record.id()).collect(),
            consumers,
        };
        let data = json!({
            "subject": redact::excerpt(subject, 2_000),
            "records": records.iter().map(|record| as_data(record)).collect::<Vec<_>>(),
            "consumers": consumers,
        });
        let draft: Draft = self.answer(INSTRUCTIONS, &data, evidence.schema()).await?;
        let brief = Brief {
            model: self.name.clone(),
            summary: evidence.supported(draft.summary),
            evidence: evidence.all_supported(draft.evidence),
            inference: evidence.all_supported(draft.inference),
            canary_plan: evidence.supported(draft.canary_plan),
            rollback_plan: evidence.supported(draft.rollback_plan),
        };
        ensure!(
            !brief.lines().is_empty(),
            "none of its claims cited the evidence"
        );
        Ok(brief)
    }
}

/// What a claim may cite and name.
struct Evidence<'a> {
    ids: Vec<Text>,
    consumers: &'a [Text],
}

impl Evidence<'_> {
    /// The JSON schema of a [`Draft`].
    fn schema(&self) -> Json {
        let list =
            |items: &Json, most: usize| json!({"type": "array", "items": items, "maxItems": most});
        let record = json!({"type": "string", "enum": self.ids});
        let consumer = json!({"type": "string", "maxLength": 80});
        let claim = strict(json!({
            "text": {"type": "string", "maxLength": 300},
            "records": list(&record, 3),
            "consumers": list(&consumer, self.consumers.len().min(3)),
        }));
        strict(json!({
            "summary": claim,
            "evidence": list(&claim, 3),
            "inference": list(&claim, 3),
            "canaryPlan": claim,
            "rollbackPlan": claim,
        }))
    }

    /// The claim without the citations and names that it made up, unless nothing then supports it.
    fn supported(&self, mut claim: Claim) -> Option<Claim> {
        // A claim about a consumer that does not exist would mislead even without the name in its list.
        let is_invented =
            |name: &Text| !self.consumers.contains(name) && claim.text.contains(name.as_str());
        if claim.consumers.iter().any(is_invented) {
            return None;
        }
        claim.records.retain(|id| self.ids.contains(id));
        claim.records.dedup();
        claim.consumers.retain(|name| self.consumers.contains(name));
        claim.text = text::clipped(&claim.text, 500);
        (!claim.records.is_empty() && !claim.text.is_empty()).then_some(claim)
    }

    fn all_supported(&self, claims: Vec<Claim>) -> Vec<Claim> {
        let supported = claims.into_iter().filter_map(|claim| self.supported(claim));
        supported.take(MOST_CLAIMS).collect()
    }
}
