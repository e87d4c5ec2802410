use anyhow::Result;
use serde_json::{Value as Json, json};

use super::{Format, Global, print};
use crate::{
    api::Text,
    desk::export,
    hindsight::{
        self,
        document::{Document, is_finished},
    },
    import::spreadsheet,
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
    #[command(flatten)]
    hindsight: hindsight::Options,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let (_, world) = global.records().await?;
    let only = global.namespace.as_ref().filter(|_| !global.all_namespaces);
    if let (Some(cluster), Some(hindsight)) = (&args.retain_as, args.hindsight.connect()?) {
        let records =
            world.history.records().filter(|it| is_finished(it) && only.is_none_or(|only| *only == it.namespace));
        let documents: Vec<_> =
            records.map(|record| Document::of_record(cluster, world.history.scopes(), record)).collect();
        hindsight.prepare().await?;
        let batches = documents.chunks(10);
        for batch in print::progress(batches.len(), "Retaining").wrap_iter(batches) {
            hindsight.retain(batch).await?;
        }
        return Ok(());
    }
    if global.output == Format::Csv {
        let records =
            world.history.newest_first().into_iter().rev().filter(|it| only.is_none_or(|only| *only == it.namespace));
        let mut sheet = Vec::new();
        spreadsheet::write(records.map(AsRef::as_ref), &mut sheet)?;
        return print::out(&String::from_utf8(sheet)?);
    }
    print::out(&stream(&export::manifests(&world, only), global.output)?)
}

/// A JSON list, or YAML documents.
pub fn stream(manifests: &[Json], format: Format) -> Result<String> {
    if format == Format::Json {
        return Ok(
            serde_json::to_string_pretty(&json!({"apiVersion": "v1", "kind": "List", "items": manifests}))? + "\n"
        );
    }
    manifests.iter().map(|manifest| Ok(format!("---\n{}", serde_saphyr::to_string(manifest)?))).collect()
}
