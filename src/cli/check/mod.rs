//! `precedent check`.

mod output;
mod sections;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, bail, ensure};

use super::{
    Format, Global,
    briefed::{Briefed, brief},
    print,
};
use crate::{
    api::{TargetRef, Text, Verdict},
    commands::{
        Backend, Refusal,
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
    let backend = args.backend(global).await?;
    let hindsight = args.hindsight.connect()?;
    let proposal = args.proposal(&backend)?;
    let (mut report, world) = check(&backend, hindsight.as_ref(), proposal, args.memory()).await?;
    for note in &report.notes {
        print::note(note);
    }
    if args.record {
        let user = backend.user().await;
        for record in report.records(&world.history, user.as_ref(), backend.now()) {
            let kept = backend.save(None, record).await?;
            print::note(&format!("kept as {}", kept.id()));
        }
    }
    let is_published = matches!(global.output, Format::Markdown | Format::Github);
    if is_published && !world.history.scopes().shares_logs {
        for record in report
            .objects
            .iter_mut()
            .flat_map(|judged| &mut judged.records)
        {
            *record = record.without_logs();
        }
    }
    let model = if args.explain {
        args.model.connect()?
    } else {
        None
    };
    let briefed = Briefed {
        brief: explain(model.as_ref(), &report).await,
        answer: report,
    };
    global.show(&briefed, |briefed| match global.output {
        Format::Markdown => briefed.markdown(output::markdown),
        Format::Github => output::github(&briefed.answer),
        _ => briefed.text(output::text),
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
    let mut subject = vec![format!("A change to {}:", worst.object)];
    if let Some(own) = &worst.assessment.own_transition
        && let Some(description) = &own.description
    {
        subject.push(description.to_string());
    }
    subject.extend(worst.changes.iter().take(12).map(ToString::to_string));
    let consumers: Vec<_> = worst
        .consumers
        .iter()
        .map(|consumer| consumer.name.clone())
        .collect();
    brief(model, &subject.join("\n"), &worst.records, &consumers).await
}

impl Args {
    /// With no memory, a cluster gives only the old objects, and a check can do without them.
    async fn backend(&self, global: &Global) -> Result<Backend> {
        let backend = if !self.no_memory {
            global.backend().await?
        } else if self.old.is_empty() {
            global.backend().await.unwrap_or_else(|_| global.offline())
        } else {
            global.offline()
        };
        if self.record && backend.is_offline() {
            bail!(Refusal::ReadOnly);
        }
        Ok(backend)
    }

    fn memory(&self) -> Memory {
        if self.no_memory {
            Memory::Without
        } else if self.compare {
            Memory::Compared
        } else {
            Memory::With
        }
    }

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
        let paths = self.filename.iter().chain(&self.old);
        if paths.filter(|path| path.as_os_str() == "-").count() > 1 {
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
