use anyhow::{Context, Result, bail};
use serde_json::json;

use super::Global;
use crate::{
    api::{OutcomeResult, TargetRef, Text, names},
    cluster::kinds,
    judge::Override,
    redact, text,
};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  precedent allow deploy/payments --reason 'The processor now answers in 2 s'"
)]
pub struct Args {
    /// The held object, such as deploy/NAME, sts/NAME or configmap/NAME
    target: TargetRef,
    /// Why the change is safe this time; it is recorded with your name
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The token from a denial or from `check` [default: that of the newest hold]
    #[arg(long)]
    token: Option<Text>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let (backend, world) = global.records().await?;
    let (client, target) = (backend.client()?, args.target.within(&backend.namespace));
    let holds = world
        .history
        .timeline(&target)
        .iter()
        .rev()
        .filter(|record| record.result() == OutcomeResult::Held);
    let mut tokens =
        holds.filter_map(|held| Some((held.spec.decision.as_ref()?.token.as_ref()?, held)));
    let held = tokens.find(|(token, _)| args.token.as_ref().is_none_or(|given| given == *token));
    let token = args.token.as_ref().or(held.map(|(token, _)| token));
    let token = token.with_context(|| format!("no change to {target} has been held in namespace {}; pass the --token that `check` gave", target.namespace))?;
    let given = Override::parse(&format!("{token}: {}", args.reason))
        .context("an override needs a reason")?;
    if given.reason.contains(redact::REDACTED) && !args.reason.contains(redact::REDACTED) {
        super::print::note(crate::history::MASKED);
    }
    let annotation = format!("{}: {}", given.token, text::line(&given.reason));
    match kinds::annotate(
        client,
        &target,
        json!({"annotations": {names::OVERRIDE: annotation}}),
    )
    .await
    {
        Err(error) if kinds::status(&error) == Some(404) => bail!(
            "{target} does not exist yet; add this to its manifest's annotations: {}: {}",
            names::OVERRIDE,
            json!(annotation)
        ),
        result => result.with_context(|| format!("could not annotate {target}"))?,
    }
    let change = held.map_or_else(
        || format!("the change with token {token}"),
        |(_, held)| held.title().to_string(),
    );
    global.show(
        &json!({"object": target, "token": given.token, "reason": given.reason}),
        |_| text::line(&format!("{target} now admits {change}. Apply it again.")) + "\n",
    )
}
