use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value as Json;

use super::{Format, Global, global::load, print, score_samples::Sample};
use crate::{
    api::{Record, Target, Text, Verdict},
    commands::Wanted,
    gate::message,
    history::History,
    import::{display, manifests::tidy},
    judge::Assessment,
    recorder::replay::{Played, Replay, Step},
    redact,
    text::{
        counted, {self},
    },
};

const LONGEST_LINE: u64 = 64 << 20;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  precedent replay examples/history.jsonl
  precedent import ../gitops --steps | precedent replay -")]
pub struct Args {
    /// Steps, one JSON object a line, or - for standard input
    file: PathBuf,

    /// Print what the score is fitted to instead: each step's features and how it went, as JSON lines
    #[arg(long)]
    features: bool,
}

#[derive(Serialize)]
struct Answer<'a> {
    line: usize,
    time: Timestamp,
    verdict: Verdict,
    score: u8,
    /// The worst object, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<&'a Target>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
    records: Vec<Text>,
    #[serde(rename = "notJudged", skip_serializing_if = "Vec::is_empty")]
    not_judged: Vec<&'a str>,
}

pub async fn run(global: &Global, args: &Args) -> Result<()> {
    let name = display(&args.file);
    let input: Box<dyn Read> = if args.file.as_os_str() == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(&args.file).with_context(|| format!("could not open {name}"))?)
    };
    let backend = global.offline();
    let mut replay = Replay::new(load(&backend, &Wanted::records()).await?, backend.namespace);
    let mut input = BufReader::new(encoding_rs_io::DecodeReaderBytes::new(input));
    let (mut verdicts, mut samples) = (Vec::new(), Vec::new());
    for line in 1.. {
        let place = format!("{name}:{line}");
        let mut text = String::new();
        let read = input.by_ref().take(LONGEST_LINE).read_line(&mut text);
        match read.with_context(|| format!("{place}: could not read line {line}"))? as u64 {
            0 => break,
            LONGEST_LINE => bail!("{place}: line {line} is longer than 64 MiB"),
            _ if text.trim().is_empty() => continue,
            _ => {}
        }
        let (step, label) = step(text.trim_start_matches('\u{feff}'))
            .map_err(|problem| anyhow!("{place}: line {line} is {problem}"))?;
        let time = step.time;
        let played = replay.play(step);
        for error in &played.skipped {
            print::note(&format!("{place}: skipped: {error}"));
        }
        let (verdict, worst) = verdict_of(&played);
        if args.features {
            samples.push(Sample::new(line, label, &played, worst));
            continue;
        }
        let answer = Answer {
            line,
            time,
            verdict,
            score: worst.map_or(0, |worst| worst.score),
            object: worst.map(|worst| &worst.object),
            summary: worst.map(Assessment::headline),
            records: worst.map(Assessment::cited_ids).unwrap_or_default(),
            not_judged: played
                .not_judged
                .iter()
                .map(|(object, _)| object.as_str())
                .collect(),
        };
        print::out(&match (global.output, worst) {
            (Format::Json, _) => text::json_line(&answer)?,
            (Format::Yaml, _) => format!("---\n{}", text::yaml(&answer)?),
            (_, Some(worst)) => describe(&answer, worst),
            (_, None) if verdict == Verdict::Unknown => describe_unjudged(&answer),
            (_, None) => String::new(),
        })?;
        verdicts.push((verdict, played.records));
    }
    if args.features {
        for sample in samples {
            print::out(&text::json_line(&sample.settled(&replay.world.history))?)?;
        }
    } else if global.output == Format::Text {
        print::out(&summary(&verdicts, &replay.world.history))?;
    }
    Ok(())
}

/// A step's verdict, and the assessment that gave it. A step is not safe while a part of it that matters is unjudged.
fn verdict_of(played: &Played) -> (Verdict, Option<&Assessment>) {
    let assessments = played.assessments.iter().rev();
    let worst = assessments.max_by_key(|assessment| (assessment.verdict, assessment.score));
    let has_unseen_pods = played.not_judged.iter().any(|(_, runs_pods)| *runs_pods);
    match worst {
        Some(worst) if worst.verdict == Verdict::Proceed && has_unseen_pods => {
            (Verdict::Unknown, None)
        }
        Some(worst) => (worst.verdict, Some(worst)),
        None if played.not_judged.is_empty() => (Verdict::Proceed, None),
        None => (Verdict::Unknown, None),
    }
}

fn describe_unjudged(answer: &Answer<'_>) -> String {
    let day = answer.time.strftime("%Y-%m-%d");
    let verdict = print::verdict(answer.verdict);
    let objects = text::line(&answer.not_judged.join(", "));
    format!("{day}  {verdict}   0  not judged: {objects}\n")
}

/// The line's step, and its label if it has one.
fn step(line: &str) -> Result<(Step, Option<Text>), String> {
    let mut step: Json = serde_json::from_str(line)
        .map_err(|error| format!("not JSON, from column {}", error.column()))?;
    let mut manifests = step
        .as_object_mut()
        .ok_or("not a JSON object")?
        .remove("apply")
        .unwrap_or_default();
    let label = step.get("label").and_then(Json::as_str).map(Text::from);
    tidy(&mut step);
    for record in manifests
        .as_array_mut()
        .into_iter()
        .flatten()
        .filter(|manifest| manifest["kind"] == "DeploymentExperience")
    {
        tidy(record);
    }
    let read: Step = serde_path_to_error::deserialize(step)
        .map_err(|error| format!("not a step: {}", redact::without_quoted(&error.to_string())))?;
    match manifests {
        _ if read.outcome.is_some_and(|outcome| !outcome.was_applied()) => Err(
            "not a step: outcome is Pending, Succeeded, Failed, RolledBack or Superseded".into(),
        ),
        Json::Array(apply) => Ok((Step { apply, ..read }, label)),
        Json::Null => Ok((read, label)),
        _ => Err("not a step: apply is a list of objects".into()),
    }
}

fn describe(answer: &Answer<'_>, worst: &Assessment) -> String {
    let padding = " ".repeat(7_usize.saturating_sub(answer.verdict.name().len()));
    let change = match &worst.own_transition {
        None => "deleted".into(),
        Some(own) if own.before.is_none() => "created".into(),
        Some(own) => crate::history::summarise(&own.changes),
    };
    let what = text::line(&format!(
        "{}/{} {change}",
        worst.object.namespace,
        worst.object.reference().shortest()
    ));
    let mut lines = format!(
        "{}  {}{padding} {:>3}  {what}\n",
        answer.time.strftime("%Y-%m-%d"),
        print::verdict(answer.verdict),
        answer.score
    );
    if answer.verdict.is_risky() {
        // The first line names one setting, and the evidence may list the values of more.
        let has_several = worst.changes().len() > 1;
        let evidence = message::evidence(worst)
            .into_iter()
            .filter(|(label, _)| *label != "now" || has_several)
            .map(|(label, line)| format!("{label}: {line}"));
        lines.extend(
            [text::line(&worst.headline())]
                .into_iter()
                .chain(evidence)
                .map(|line| format!("{:25}{line}\n", "")),
        );
    }
    lines
}

fn summary(steps: &[(Verdict, Vec<Arc<Record>>)], history: &History) -> String {
    let went_badly = |record: &Arc<Record>| {
        history
            .get(&record.namespace, &record.name)
            .is_some_and(|stored| stored.went_badly())
    };
    let mut counts: BTreeMap<Verdict, (usize, usize)> = BTreeMap::new();
    for (verdict, records) in steps {
        let (all, bad) = counts.entry(*verdict).or_default();
        (*all, *bad) = (*all + 1, *bad + usize::from(records.iter().any(went_badly)));
    }
    let rows = counts
        .iter()
        .rev()
        .map(|(verdict, (all, bad))| vec![verdict.to_string(), all.to_string(), bad.to_string()]);
    let count = |verdict| counts.get(&verdict).map_or(0, |(all, _)| *all);
    let table = print::table(&["VERDICT", "STEPS", "THEN FAILED OR UNDONE"], rows);
    format!(
        "\n{table}\nSummary: of {}, the gate would have held {} and warned about {}.\n",
        counted(steps.len(), "step"),
        count(Verdict::Hold),
        count(Verdict::Canary)
    )
}
