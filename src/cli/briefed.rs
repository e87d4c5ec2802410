//! A plain answer, with a model's brief where there is one.

use std::sync::Arc;

use serde::Serialize;

use super::print::{
    Page, {self},
};
use crate::{
    api::{Record, Text},
    integrations::llm::{Model, brief::Brief},
    text,
};

#[derive(Serialize)]
pub struct Briefed<T> {
    #[serde(flatten)]
    pub answer: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brief: Option<Brief>,
}

/// Whatever goes wrong with the model costs one line.
pub async fn brief(
    model: Option<&Model>,
    subject: &str,
    records: &[Arc<Record>],
    consumers: &[Text],
) -> Option<Brief> {
    let brief = model?.brief(subject, records, consumers).await;
    brief
        .inspect_err(|error| {
            print::note(&format!("no brief from the model: {}", text::causes(error)));
        })
        .ok()
}

impl<T> Briefed<T> {
    pub fn text(&self, plain: impl FnOnce(&T) -> String) -> String {
        let Some(brief) = &self.brief else {
            return plain(&self.answer);
        };
        let mut page = Page::default();
        page.heading(&print::bold(&brief.heading()));
        brief
            .lines()
            .into_iter()
            .for_each(|(label, line)| page.lines(label, [line]));
        format!("{}\n{}", plain(&self.answer), page.finish())
    }

    pub fn markdown(&self, plain: impl FnOnce(&T) -> String) -> String {
        let Some(brief) = &self.brief else {
            return plain(&self.answer);
        };
        let claims = brief
            .lines()
            .into_iter()
            .map(|(label, line)| format!("- {label}: {}\n", text::markdown(&line)));
        format!(
            "{}\n## {}\n\n{}",
            plain(&self.answer),
            text::markdown(&brief.heading()),
            claims.collect::<String>()
        )
    }
}
