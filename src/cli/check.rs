use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, bail, ensure};

use super::{
    Format, Global,
    briefed::{Briefed, brief},
    global::load,
    print, report,
};
use crate::{
    api::{TargetRef, Text, Verdict},
    desk::{
        Desk,
        check::{Proposal, Report},
        export::dependencies,
        recall,
    },
    hindsight,
    import::manifests::{Manifests, clashes},
    llm::{self, Model, brief::Brief},
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  precedent check -f deploy/
  helm template payments ./chart | precedent check -f - -n prod
  precedent check -f new/ --old old/ --history records.yaml -o markdown
  precedent check deploy/orders --describe 'Build an index on the orders table'")]
#[expect(clippy::struct_excessive_bools, reason = "they are flags")]
pub struct Args {
    /// The workload of a change that has no manifest, as deploy/NAME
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
    let desk = match global.desk().await {
        _ if args.no_memory && !args.old.is_empty() => global.offline(),
        Err(_) if args.no_memory => global.offline(),
        desk => desk?,
    };
    if args.record {
        desk.client()?;
    }
    let mut proposal = args.proposal(&desk)?;
    let mut world = load(&desk, &proposal.wanted(!args.no_memory)).await?;
    if !args.no_memory && world.history.len() == 0 && dependencies(&world).is_empty() {
        print::note("the history has no records, and no history is not the same as safe");
    }
    proposal.adopt_namespaces(&mut world.history);
    let now = desk.now();
    let (hindsight, live) = (args.hindsight.connect()?.filter(|_| !args.no_memory), &world.inventory);
    recall::for_changes(hindsight.as_ref(), live, &world.history, &mut proposal, now).await?;
    let mut answer = if args.no_memory {
        proposal.judge_without_memory(live, now)
    } else {
        proposal.judge(live, &world.history, now)
    };
    answer.without_memory = args.compare.then(|| Box::new(proposal.judge_without_memory(live, now)));
    if desk.client().is_err() && args.old.is_empty() && answer.objects.iter().any(|it| it.is_new) {
        print::note("with no cluster and no --old, objects are judged as new");
    }
    if args.record {
        for record in answer.records(&world.history, desk.user().await.as_ref(), now) {
            print::note(&format!("kept as {}", desk.save(None, record).await?.id()));
        }
    }
    let model = if args.explain { args.model.connect()? } else { None };
    let briefed = Briefed { brief: explain(model.as_ref(), &answer).await, answer };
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
    let said = worst.assessment.own_transition.iter().filter_map(|it| it.description.as_ref()).map(ToString::to_string);
    let subject = [format!("A change to {}:", worst.object)]
        .into_iter()
        .chain(said)
        .chain(changes)
        .collect::<Vec<_>>()
        .join("\n");
    brief(model, &subject, &worst.records, &worst.consumers.iter().map(|it| it.name.clone()).collect::<Vec<_>>()).await
}

impl Args {
    fn proposal(&self, desk: &Desk) -> Result<Proposal> {
        let target = self.target.as_ref().map(|target| target.within(&desk.namespace));
        let mut proposal =
            Proposal { target, description: self.describe.clone(), prune: self.prune, ..Proposal::default() };
        if self.filename.iter().chain(&self.old).filter(|path| path.as_os_str() == "-").count() > 1 {
            bail!("standard input can be read only once");
        }
        for path in &self.filename {
            let Manifests { objects, strays } = Manifests::read(path, &desk.namespace)?;
            for place in strays {
                print::note(&format!("{place}: skipped, since it has no kind"));
            }
            // A renderer that failed gives nothing, and that must not pass for a safe change.
            if objects.is_empty() && !self.prune {
                bail!("{} has no Kubernetes objects", crate::import::display(path));
            }
            proposal.objects.extend(objects);
        }
        let mut old = Vec::new();
        for path in &self.old {
            old.extend(Manifests::read(path, &desk.namespace)?.objects);
        }
        // Judging either one could hide what the other does.
        if let Some(clash) = clashes(&proposal.objects).chain(clashes(&old)).next() {
            bail!("{clash}; render overlays first, or check each folder with its own -n");
        }
        proposal.old = old.into_iter().map(|(object, _)| object).collect();
        Ok(proposal)
    }
}
