//! A brief of the evidence. What the evidence does not support is dropped.

use std::sync::Arc;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{Model, strict};
use crate::{
    api::{Record, Text},
    redact, text,
};

const MOST_RECORDS: usize = 6;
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
        parts
            .into_iter()
            .flat_map(|(label, claims)| {
                claims.iter().map(move |claim| {
                    (
                        label,
                        format!("{} [{}]", claim.text, claim.records.join(", ")),
                    )
                })
            })
            .collect()
    }

    pub fn heading(&self) -> String {
        format!(
            "Brief by the model {}, which may be wrong and changes no verdict",
            self.model
        )
    }
}

fn as_data(record: &Record) -> Json {
    let spec = crate::history::screened(&record.spec);
    let clipped = |text: &Option<Text>| text.as_ref().map(|text| text::clipped(text, 600));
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
        let ids: Vec<Text> = records.iter().map(|record| record.id()).collect();
        let list =
            |items: Json, most: usize| json!({"type": "array", "items": items, "maxItems": most});
        let words = json!({"type": "string", "maxLength": 300});
        let claim = strict(
            json!({"text": words, "records": list(json!({"type": "string", "enum": ids}), 3), "consumers": list(json!({"type": "string", "maxLength": 80}), consumers.len().min(3))}),
        );
        let schema = strict(
            json!({"summary": claim, "evidence": list(claim.clone(), 3), "inference": list(claim.clone(), 3), "canaryPlan": claim, "rollbackPlan": claim}),
        );
        let data = json!({"subject": redact::excerpt(subject, 2_000), "records": records.iter().map(|it| as_data(it)).collect::<Vec<_>>(), "consumers": consumers});
        let draft: Draft = self.answer(INSTRUCTIONS, &data, schema).await?;

        let supported = |mut claim: Claim| {
            // A claim about a consumer that does not exist would mislead even without the name in its list.
            let invents = claim
                .consumers
                .iter()
                .any(|name| !consumers.contains(name) && claim.text.contains(name.as_str()));
            claim.records.retain(|id| ids.contains(id));
            claim.records.dedup();
            claim.consumers.retain(|name| consumers.contains(name));
            claim.text = text::clipped(&claim.text, 500);
            (!invents && !claim.records.is_empty() && !claim.text.is_empty()).then_some(claim)
        };
        let brief = Brief {
            model: self.name.clone(),
            summary: supported(draft.summary),
            evidence: draft
                .evidence
                .into_iter()
                .filter_map(supported)
                .take(5)
                .collect(),
            inference: draft
                .inference
                .into_iter()
                .filter_map(supported)
                .take(5)
                .collect(),
            canary_plan: supported(draft.canary_plan),
            rollback_plan: supported(draft.rollback_plan),
        };
        ensure!(
            !brief.lines().is_empty(),
            "none of its claims cited the evidence"
        );
        Ok(brief)
    }
}
