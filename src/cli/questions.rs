//! `incident`, `ask` and `postmortem`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;

use super::{
    Global,
    briefed::{Briefed, brief},
    print::{self, Page},
};
use crate::{
    api::TargetRef,
    desk::{
        Subject, ask,
        incident::{Incident, investigate},
        postmortem, recall,
    },
    hindsight,
    history::prose::Corpus,
    import::read_text,
    llm, text,
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  precedent incident deploy/payments 'gateway timeouts, duplicate debits'
  kubectl logs deploy/payments --tail=50 | precedent incident deploy/payments -f -")]
pub struct IncidentArgs {
    /// The workload in trouble, as deploy/NAME
    target: TargetRef,
    /// An alert, or what you see
    text: Vec<String>,
    /// Read such text from a file, or - for standard input
    #[arg(short, long, value_name = "PATH")]
    filename: Option<PathBuf>,
    #[command(flatten)]
    hindsight: hindsight::Options,
    #[command(flatten)]
    model: llm::Options,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  precedent ask 'What happened when we lowered the gateway timeout?'")]
pub struct AskArgs {
    /// The question; it is put to the records of the namespace's tenant, or with -A to all
    #[arg(required = true)]
    question: Vec<String>,
    #[command(flatten)]
    hindsight: hindsight::Options,
    #[command(flatten)]
    model: llm::Options,
}

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  precedent postmortem deploy/payments >draft.md; $EDITOR draft.md; precedent import draft.md"
)]
pub struct PostmortemArgs {
    /// A record, or deploy/NAME for its newest failure
    subject: Subject,
    #[command(flatten)]
    model: llm::Options,
}

pub async fn incident(global: &Global, args: IncidentArgs) -> Result<()> {
    let (desk, world) = global.records().await?;
    let text =
        args.text.into_iter().chain(args.filename.as_deref().map(read_text).transpose()?).collect::<Vec<_>>().join(" ");
    let recalled =
        recall::for_question(args.hindsight.connect()?.as_ref(), &world.history, &desk.namespace, &text).await?;
    let answer = investigate(
        &world.history,
        &Corpus::of(world.history.newest_first()),
        &args.target.within(&desk.namespace),
        &text,
        &recalled,
        desk.now(),
    );
    let mut cited: Vec<_> =
        answer.suspects.iter().take(2).map(|it| it.record.clone()).filter(|it| !answer.similar.contains(it)).collect();
    cited.extend(answer.similar.iter().cloned());
    let brief =
        brief(args.model.connect()?.as_ref(), &format!("An incident on {}:\n{text}", answer.target), &cited, &[]).await;
    global.show(&Briefed { answer, brief }, |briefed| briefed.text(incident_text))
}

fn incident_text(incident: &Incident) -> String {
    let mut page = Page::default();
    let mut section = |title: &str, header: &[&str], rows: Vec<Vec<String>>, none: &str| {
        page.heading(&format!(
            "{}\n{}",
            print::bold(title),
            if rows.is_empty() { none.into() } else { print::table(header, rows) }.trim_end()
        ));
    };
    let suspects = incident
        .suspects
        .iter()
        .map(|it| vec![it.record.name.to_string(), text::clipped(&it.record.title(), 90), it.reasons.join("; ")]);
    let none =
        text::line(&format!("No recent change to {} in {} is on record.", incident.target, incident.target.namespace));
    section("Suspects, likeliest first", &["RECORD", "CHANGE", "WHY"], suspects.collect(), &none);
    let cause = |spec: &crate::api::ExperienceSpec| {
        text::clipped(spec.root_cause.as_ref().or(spec.outcome.detail.as_ref()).map_or("", |it| it), 200)
    };
    let similar = incident
        .similar
        .iter()
        .map(|it| vec![it.id().to_string(), it.date(), text::clipped(&it.title(), 90), cause(&it.spec)]);
    section("Similar incidents", &["RECORD", "DATE", "CHANGE", "CAUSE"], similar.collect(), ask::NOTHING);
    let fixes = incident.fixes.iter().map(|it| vec![it.verdict(), it.action.to_string(), it.records.join(", ")]);
    section("What was tried", &["EFFECT", "FIX", "IN"], fixes.collect(), "No fix is on record.");
    page.finish()
}

pub async fn ask(global: &Global, args: AskArgs) -> Result<()> {
    let question = args.question.join(" ");
    if question.trim().is_empty() {
        bail!("the question is empty");
    }
    let (desk, world) = global.records().await?;
    let is_wanted =
        |it: &crate::api::Record| global.lists(&desk, it) || world.history.scopes().shares(&desk.namespace, it);
    let recalled =
        recall::for_question(args.hindsight.connect()?.as_ref(), &world.history, &desk.namespace, &question).await?;
    let answer = ask::ask(&Corpus::of(world.history.newest_first()), is_wanted, &question, &recalled);
    let brief = brief(args.model.connect()?.as_ref(), &question, &answer.records, &[]).await;
    let plain = |answer: &ask::Answer| answer.answer.lines().map(text::line).collect::<Vec<_>>().join("\n\n") + "\n";
    global.show(&Briefed { answer, brief }, |briefed| briefed.text(plain))
}

pub async fn postmortem(global: &Global, args: PostmortemArgs) -> Result<()> {
    let (desk, world) = global.records().await?;
    let namespace = global.namespace_of(&desk, &world.history, &args.subject);
    let record = args.subject.find(&world.history, &namespace, |records| {
        records.iter().find(|it| it.symptom().is_some() || it.spec.outcome.undone_at.is_some()).copied()
    })?;
    if !record.result().was_applied() {
        bail!("{} was never deployed, so it has no postmortem", record.name);
    }
    let draft = postmortem::draft(&world.history, record);
    let brief =
        brief(args.model.connect()?.as_ref(), "A postmortem of this record.", std::slice::from_ref(record), &[]).await;
    let answer = json!({"record": record.id(), "markdown": draft});
    global.show(&Briefed { answer, brief }, |briefed| briefed.markdown(|_| draft))
}
