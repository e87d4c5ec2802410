//! Asks Hindsight, where there is one. A recall that fails is an error, and never an empty history.

use std::sync::Arc;

use anyhow::Result;

use crate::{
    api::Record,
    history::History,
    integrations::hindsight::{Hindsight, Query},
};

/// For a question asked in `namespace`.
pub async fn for_question(
    hindsight: Option<&Hindsight>,
    history: &History,
    namespace: &str,
    question: &str,
) -> Result<Vec<Arc<Record>>> {
    let Some(hindsight) = hindsight else {
        return Ok(Vec::new());
    };
    let tenant = history.scopes().tenant(namespace);
    let records = hindsight.recall(Query::Question(question), tenant).await?;
    Ok(history.resolve(records))
}
