use anyhow::Result;
use serde_json::{Value as Json, json};

use super::{Format, Global, print};
use crate::{
    api::{Record, Text},
    commands::export,
    import::spreadsheet,
    integrations::hindsight::{
        document::{Document, is_finished},
        {self},
    },
    text,
};

#[derive(Debug, clap::Args)]
#[command(after_help = "It takes every namespace, unless -n names one.

Examples:
  precedent export >records.yaml
  precedent export -n prod -o csv >changes.csv")]
pub struct Args {
    /// Retain them in Hindsight, as this cluster's, and print nothing; the operator does this by itself
    #[arg(long, value_name = "CLUSTER", requires = "hindsight_url")]
    retain_as: Option<Text>,
    /// Include the log lines that failures keep; masking may have missed personal data in them
    #[arg(long)]
    logs: bool,
    #[command(flatten)]
    hindsight: hindsight::Options,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let (backend, world) = global.records().await?;
    let only = if global.all_namespaces {
        None
    } else {
        global.namespace.as_ref()
    };
    let is_wanted = |record: &Record| only.is_none_or(|only| *only == record.namespace);
    if let (Some(cluster), Some(hindsight)) = (&args.retain_as, args.hindsight.connect()?) {
        let records = world
            .history
            .records()
            .filter(|record| is_finished(record) && is_wanted(record));
        let documents: Vec<_> = records
            .map(|record| Document::of_record(cluster, world.history.scopes(), record))
            .collect();
        hindsight.prepare().await?;
        let batches = documents.chunks(10);
        for batch in print::progress(batches.len(), "Retaining").wrap_iter(batches) {
            hindsight.retain(batch).await?;
        }
        return Ok(());
    }
    if global.output == Format::Csv {
        let records = world
            .history
            .newest_first()
            .into_iter()
            .rev()
            .filter(|record| is_wanted(record));
        let mut sheet = Vec::new();
        spreadsheet::write(records.map(AsRef::as_ref), backend.now(), &mut sheet)?;
        print::note(spreadsheet::LEFT_OUT);
        return print::out(&String::from_utf8(sheet)?);
    }
    if !args.logs
        && world
            .history
            .records()
            .any(|record| !record.spec.last_words().is_empty() && is_wanted(record))
    {
        print::note("the log lines of failures and concerns are left out; --logs includes them");
    }
    print::out(&stream(
        &export::manifests(&world, only, args.logs),
        global.output,
    )?)
}

/// A JSON list, or YAML documents. With no manifests it is an empty list, since an empty file means a failure.
pub fn stream(manifests: &[Json], format: Format) -> Result<String> {
    if format == Format::Json || manifests.is_empty() {
        return Ok(text::json(
            &json!({"apiVersion": "v1", "kind": "List", "items": manifests}),
        )?);
    }
    manifests
        .iter()
        .map(|manifest| Ok(format!("---\n{}", text::yaml(manifest)?)))
        .collect()
}
