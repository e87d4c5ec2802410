//! `ask` and `postmortem`.

use anyhow::{Result, bail};
use serde_json::json;

use super::{
    Global,
    briefed::{Briefed, brief},
};
use crate::{
    commands::{Subject, ask, incident, postmortem, recall},
    history::prose::Corpus,
    integrations::{hindsight, llm},
    text,
};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  precedent ask 'What failed in prod since Monday?'\n  precedent ask 'What happened when we lowered the gateway timeout?'"
)]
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

pub async fn ask(global: &Global, args: AskArgs) -> Result<()> {
    let question = args.question.join(" ");
    if question.trim().is_empty() {
        bail!("the question is empty");
    }
    let (backend, world) = global.records().await?;
    let home = if global.all_namespaces {
        None
    } else {
        ask::home(&backend, &world.history, global.namespace.as_ref())
    };
    let recalled = recall::for_question(
        args.hindsight.connect()?.as_ref(),
        &world.history,
        &backend.namespace,
        &question,
    )
    .await?;
    let user = backend.user().await;
    let memory = ask::Memory {
        history: &world.history,
        corpus: &Corpus::of(world.history.newest_first()),
        recalled: &recalled,
        stopped: &incident::stopped(&backend, &world.history).await,
        home,
        user: user.as_ref(),
        now: backend.now(),
    };
    let answer = ask::ask(&memory, &question)?;
    let brief = brief(
        args.model.connect()?.as_ref(),
        &question,
        &answer.records,
        &[],
    )
    .await;
    global.show(&Briefed { answer, brief }, |briefed| {
        briefed.text(answer_text)
    })
}

fn answer_text(answer: &ask::Answer) -> String {
    let pairs = answer.read_as.pairs().into_iter();
    let pairs: Vec<_> = pairs
        .map(|(label, value)| format!("{} {value}", label.to_lowercase()))
        .collect();
    let mut paragraphs = Vec::new();
    if !pairs.is_empty() {
        paragraphs.push(text::line(&format!("Read as: {}.", pairs.join("; "))));
    }
    paragraphs.extend(answer.answer.lines().map(text::line));
    if answer.total > answer.records.len() {
        let (cited, total) = (answer.records.len(), answer.total);
        paragraphs.push(format!(
            "These are {cited} of {total} records. Narrow the question to see others."
        ));
    }
    paragraphs.join("\n\n") + "\n"
}

pub async fn postmortem(global: &Global, args: PostmortemArgs) -> Result<()> {
    let (backend, world) = global.records().await?;
    let namespace = global.namespace_of(&backend, &world.history, &args.subject);
    let record = args.subject.find(&world.history, &namespace, |records| {
        records
            .iter()
            .find(|record| record.symptom().is_some() || record.spec.outcome.undone_at.is_some())
            .copied()
    })?;
    if !record.result().was_applied() {
        bail!(
            "{} was never deployed, so it has no postmortem",
            record.name
        );
    }
    let draft = postmortem::draft(&world.history, record);
    let brief = brief(
        args.model.connect()?.as_ref(),
        "A postmortem of this record.",
        std::slice::from_ref(record),
        &[],
    )
    .await;
    let answer = json!({"record": record.id(), "markdown": draft});
    global.show(&Briefed { answer, brief }, |briefed| {
        briefed.markdown(|_| draft)
    })
}
