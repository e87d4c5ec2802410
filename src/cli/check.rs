use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, bail, ensure};

use super::{
    Format, Global,
    briefed::{Briefed, brief},
    print, report,
};
use crate::{
    api::{TargetRef, Text, Verdict},
    commands::{
        Backend,
        check::{Memory, Proposal, Report, check},
    },
    import::{display, manifests::Manifests},
    integrations::{
        hindsight,
        llm::{
            Model,
            brief::Brief,
            {self},
        },
    },
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  precedent check -f deploy/
  helm template payments ./chart | precedent check -f - -n prod
  precedent check -f new/ --old old/ --history records.yaml -o markdown
  precedent check deploy/orders --describe 'Build an index on the orders table'")]
#[expect(clippy::struct_excessive_bools, reason = "they are flags")]
pub struct Args {
    /// The workload of a change that has no manifest, such as deploy/NAME or sts/NAME
    #[arg(conflicts_with = "filename")]
    target: Option<TargetRef>,
    /// A file or folder of manifests, or - for standard input
    #[arg(short, long, value_name = "PATH")]
    filename: Vec<PathBuf>,
    /// The manifests as they were [default: the cluster's objects]
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,
    /// Take what is in --old and not in -f as deleted
    #[arg(long, requires = "old")]
    prune: bool,
    /// The change in words, to match against what people wrote
    #[arg(long, value_name = "TEXT")]
    describe: Option<Text>,
    /// Judge with no history, and cite nothing
    #[arg(long)]
    no_memory: bool,
    /// Show the answers with memory and without, side by side
    #[arg(long, conflicts_with = "no_memory")]
    compare: bool,
    /// The verdict at which to exit with status 1
    #[arg(long, value_enum, ignore_case = true, default_value = "hold")]
    fail_on: FailOn,
    /// Keep the assessment in the cluster; it is no outcome, and holds nothing
    #[arg(long, conflicts_with = "no_memory")]
    record: bool,
    /// Add a brief by the language model
    #[arg(long, requires = "llm_url")]
    explain: bool,
    #[command(flatten)]
    hindsight: hindsight::Options,
    #[command(flatten)]
    model: llm::Options,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum FailOn {
    Hold,
    Canary,
}

pub async fn run(global: &Global, args: Args) -> Result<ExitCode> {
    ensure!(
        !args.filename.is_empty() || (args.target.is_some() && args.describe.is_some()),
        "nothing to check; pass -f PATH, or deploy/NAME with --describe TEXT"
    );
    let backend = match global.backend().await {
        _ if args.no_memory && !args.old.is_empty() => global.offline(),
        Err(_) if args.no_memory => global.offline(),
        backend => backend?,
    };
    if args.record {
        backend.client()?;
    }
    let memory = match (args.no_memory, args.compare) {
        (true, _) => Memory::Without,
        (_, true) => Memory::Compared,
        _ => Memory::With,
    };
    let (mut answer, world) = check(
        &backend,
        args.hindsight.connect()?.as_ref(),
        args.proposal(&backend)?,
        memory,
    )
    .await?;
    answer.notes.iter().for_each(|note| print::note(note));
    if args.record {
        for record in answer.records(&world.history, backend.user().await.as_ref(), backend.now()) {
            print::note(&format!(
                "kept as {}",
                backend.save(None, record).await?.id()
            ));
        }
    }
    if matches!(global.output, Format::Markdown | Format::Github)
        && !world.history.scopes().shares_logs
    {
        answer
            .objects
            .iter_mut()
            .flat_map(|it| &mut it.records)
            .for_each(|record| *record = record.without_logs());
    }
    let model = if args.explain {
        args.model.connect()?
    } else {
        None
    };
    let briefed = Briefed {
        brief: explain(model.as_ref(), &answer).await,
        answer,
    };
    global.show(&briefed, |briefed| match global.output {
        Format::Markdown => briefed.markdown(report::markdown),
        Format::Github => report::github(&briefed.answer),
        _ => briefed.text(report::text),
    })?;
    let limit = match args.fail_on {
        FailOn::Hold => Verdict::Hold,
        FailOn::Canary => Verdict::Canary,
    };
    Ok(u8::from(briefed.answer.reaches(limit)).into())
}

/// A brief on the worst object.
async fn explain(model: Option<&Model>, report: &Report) -> Option<Brief> {
    let worst = report.objects.first()?;
    let changes = worst.changes.iter().take(12).map(ToString::to_string);
    let said = worst
        .assessment
        .own_transition
        .iter()
        .filter_map(|it| it.description.as_ref())
        .map(ToString::to_string);
    let subject = [format!("A change to {}:", worst.object)]
        .into_iter()
        .chain(said)
        .chain(changes)
        .collect::<Vec<_>>()
        .join("\n");
    brief(
        model,
        &subject,
        &worst.records,
        &worst
            .consumers
            .iter()
            .map(|it| it.name.clone())
            .collect::<Vec<_>>(),
    )
    .await
}

impl Args {
    fn proposal(&self, backend: &Backend) -> Result<Proposal> {
        let target = self
            .target
            .as_ref()
            .map(|target| target.within(&backend.namespace));
        let proposal = Proposal {
            target,
            description: self.describe.clone(),
            prune: self.prune,
            ..Proposal::default()
        };
        if self
            .filename
            .iter()
            .chain(&self.old)
            .filter(|path| path.as_os_str() == "-")
            .count()
            > 1
        {
            bail!("standard input can be read only once");
        }
        let read = |path: &PathBuf| Manifests::read(path, &backend.namespace);
        let new = self
            .filename
            .iter()
            .map(|path| Ok((display(path), read(path)?)))
            .collect::<Result<_>>()?;
        Ok(proposal.with(new, self.old.iter().map(read).collect::<Result<_>>()?)?)
    }
}
