//! Answers from the records, with no model.
//!
//! ```text
//! question --parse--> pieces --interpretation--> filters and a topic --inquiry--> records --telling--> sentences
//! ```

mod context;
mod happening;
mod inquiry;
mod interpretation;
mod names;
mod parse;
mod period;
mod ranking;
mod telling;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::{collections::BTreeSet, sync::Arc};

use inquiry::{Found, Inquiry};
pub use interpretation::Interpretation;
use jiff::Timestamp;
pub use ranking::{interleave, relevant};
use schemars::JsonSchema;
use serde::Serialize;
pub use telling::{excerpt, story, unnamed_change};

use super::Refusal;
use crate::{
    api::{Record, Text},
    history::{History, prose::Corpus},
    text::clipped,
};

pub const NOTHING: &str = "Nothing relevant is remembered.";
const NOT_UNDERSTOOD: &str = "The question gives nothing to look for. Name a workload, a namespace, a result, a symptom, \
    a person, a time or a topic.";
const MOST_CITED: usize = 5;

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_field_names, reason = "they name the JSON fields")]
pub struct Answer {
    pub question: String,
    /// How the question was read.
    pub read_as: Interpretation,
    /// A sentence for each record, which it cites. With no record, it says why there is none.
    pub answer: String,
    /// The best five or, where the question has no topic, the newest.
    pub records: Vec<Arc<Record>>,
    /// How many records answer the question.
    pub total: usize,
}

/// What a question is put to, and by whom.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    pub history: &'a History,
    /// Of the history's records, newest first.
    pub corpus: &'a Corpus,
    /// What a search by meaning has found.
    pub recalled: &'a [Arc<Record>],
    /// The records of workloads that no longer run, and so are neither failing now nor rolling out.
    pub stopped: &'a [Arc<Record>],
    /// The namespace whose tenant is asked, unless they all are.
    pub home: Option<&'a Text>,
    /// Who is meant by "I".
    pub user: Option<&'a Text>,
    pub now: Timestamp,
}

/// The namespace whose tenant a question is put to. Files of a single tenant need none.
pub fn home<'a>(
    backend: &'a super::Backend,
    history: &History,
    given: Option<&'a Text>,
) -> Option<&'a Text> {
    let tenants: BTreeSet<_> = history
        .records()
        .map(|record| history.scopes().tenant_of(record))
        .collect();
    let needs_one = !backend.is_offline() || tenants.len() > 1;
    given.or(needs_one.then_some(&backend.namespace))
}

/// A name that the records lack is an error, since "nothing is remembered" would pass for an answer.
pub fn ask(memory: &Memory<'_>, question: &str) -> Result<Answer, Refusal> {
    let is_partial = memory.history.is_partial;
    let inquiry = Inquiry::new(memory, question).map_err(|refusal| match refusal {
        Refusal::NotFound(unknown) if is_partial => {
            Refusal::NotFound(format!("you may not read every namespace, and {unknown}"))
        }
        other => other,
    })?;
    let Some(Found { read_as, records }) = inquiry.answer() else {
        return Ok(Answer {
            question: question.into(),
            read_as: Interpretation::default(),
            answer: NOT_UNDERSTOOD.into(),
            records: Vec::new(),
            total: 0,
        });
    };
    let total = records.len();
    let as_seen =
        |record: &Arc<Record>| record.as_seen_from(memory.home.unwrap_or(&record.namespace));
    let records: Vec<_> = records.iter().take(MOST_CITED).map(as_seen).collect();
    let mut sentences = Vec::new();
    let unknown = read_as.ignored.join("” or “");
    match (records.is_empty(), unknown.is_empty()) {
        (true, true) => sentences.push(NOTHING.into()),
        (true, false) => sentences.push(format!("{NOTHING} No record has the word “{unknown}”.")),
        (false, false) => sentences.push(format!(
            "No record has the word “{unknown}”. These fit the rest of the question."
        )),
        (false, true) => {}
    }
    if is_partial && records.is_empty() {
        sentences
            .push("You may not read every namespace, so some records were not searched.".into());
    }
    for record in &records {
        let quote = excerpt(record, question).map(|line| format!(" Its text says: “{line}”"));
        let also = unnamed_change(record, question)
            .map(|change| format!(" It also changed {}.", clipped(&change.to_string(), 200)));
        sentences.push(format!(
            "{}{}{} [{}]",
            story(record),
            also.unwrap_or_default(),
            quote.unwrap_or_default(),
            record.id()
        ));
    }
    Ok(Answer {
        question: question.into(),
        read_as,
        answer: sentences.join("\n"),
        records,
        total,
    })
}
