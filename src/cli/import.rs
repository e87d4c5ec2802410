use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use futures::StreamExt;
use serde_json::json;

use super::{Format, Global, export::stream, global::load, print};
use crate::{
    api::TargetRef,
    commands::{
        Backend, Wanted,
        plan::{Plan, Planned},
        {self},
    },
    history::{MASKED, masked_count},
    import::{
        Flags,
        dates::{
            Order, {self},
        },
        git,
        harvest::Harvest,
        proposal::{
            Proposals, {self},
        },
    },
    integrations::llm::{
        Model, {self},
    },
    json::Nested,
    text::{
        counted, {self},
    },
};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Running it again adds nothing twice, so an interrupted import can simply be repeated.

Examples:
  precedent import ../gitops/prod -n prod --dry-run
  precedent import ../gitops -n prod --render 'kubectl kustomize overlays/prod'
  precedent import postmortems/ incidents.csv -n prod
  precedent import incidents.csv --to history/
  precedent import ../gitops --steps | precedent replay -"
)]
pub struct Args {
    /// Files (.md, .csv, .yaml, .json), folders of them, or a git repository or a folder in one
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Read a folder as this [default: a git log if git tracks Deployments in it, and otherwise files]
    #[arg(long, value_enum)]
    from: Option<From>,
    /// Show what would be imported, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Write to this folder, for --history, and not to the cluster
    #[arg(long, value_name = "FOLDER")]
    to: Option<PathBuf>,
    /// Print a git log as `replay` steps, and write nothing
    #[arg(long, conflicts_with_all = ["to", "dry_run"])]
    steps: bool,
    /// A shell command that prints the manifests; it is run in a copy of the folder at each commit
    #[arg(long, value_name = "COMMAND", conflicts_with = "from")]
    render: Option<String>,
    /// The workload of every incident, whatever its file says, such as deploy/NAME or sts/NAME
    #[arg(long)]
    target: Option<TargetRef>,
    /// The date of every incident, whatever its file says, such as 2026-03-06
    #[arg(long, value_parser = |text: &str| dates::parse(text, None))]
    date: Option<jiff::Timestamp>,
    /// How to read a date such as 03/06/2026
    #[arg(long, value_enum)]
    date_order: Option<Order>,
    /// Where a model's proposals go, for you to accept
    #[arg(long, default_value = "proposals.yaml", value_name = "FILE")]
    proposals: PathBuf,
    #[command(flatten)]
    model: llm::Options,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum From {
    Git,
    Files,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    if args.steps {
        return args
            .paths
            .iter()
            .try_for_each(|path| steps(path, args.render.as_deref(), &global.offline()));
    }
    let backend = args.destination(global).await?;
    let mut harvest = args.read(&backend)?;
    let account = std::mem::take(&mut harvest.account);
    for line in &account {
        print::note(line);
    }
    if let Some(model) = args.model.connect()?
        && !harvest.postmortems.is_empty()
    {
        propose(&model, &harvest, &args.proposals, args.dry_run).await?;
    }
    let mut plan = Plan::new(harvest, &load(&backend, &Wanted::records()).await?);
    ensure!(
        plan.conflicts.is_empty(),
        "nothing was written: {}",
        plan.conflicts.join("; ")
    );
    let mut refused = Vec::new();
    if args.dry_run {
        preview(global, &plan)?;
    } else if let Some(folder) = &args.to {
        write_files(folder, &plan)?;
    } else {
        refused = write_cluster(&backend, &plan).await?;
    }
    let (planned, known) = (
        plan.records.len() + plan.dependencies.len(),
        plan.already_there,
    );
    let written = planned.saturating_sub(refused.len());
    plan.skipped.extend(refused.iter().cloned());
    print_notes(&plan);
    if !args.dry_run || global.output == Format::Text {
        let verb = if args.dry_run { "Would write" } else { "Wrote" };
        let summary = format!(
            "{verb} {}; {known} already there; {} skipped.\n",
            counted(written, "resource"),
            plan.skipped.len()
        );
        global.show(&json!({"written": written, "alreadyThere": known, "skipped": plan.skipped, "read": account}), |_| summary)?;
    }
    ensure!(planned + known > 0, "found nothing to import");
    ensure!(
        refused.is_empty(),
        "the cluster refused {}",
        counted(refused.len(), "resource")
    );
    Ok(())
}

fn print_notes(plan: &Plan) {
    for reason in &plan.skipped {
        print::note(&format!("skipped {reason}"));
    }
    for (old, new) in &plan.records {
        if masked_count(&new.spec) > old.as_ref().map_or(0, |old| masked_count(&old.spec)) {
            print::note(&format!("{}: {MASKED}", new.id()));
        }
    }
    for note in &plan.misnamed {
        print::note(note);
    }
    for id in &plan.differing {
        print::note(&format!(
            "{id} is already there and differs from its source; to replace it, delete it and import again"
        ));
    }
}

/// A model that fails costs one line, and the import goes on.
async fn propose(model: &Model, harvest: &Harvest, file: &Path, is_preview: bool) -> Result<()> {
    if file.exists() {
        print::note(&format!(
            "the model was not asked, since {} exists; name another with --proposals",
            file.display()
        ));
        return Ok(());
    }
    let mut proposals = Vec::new();
    for (record, text) in print::progress(harvest.postmortems.len(), "Asking the model")
        .wrap_iter(harvest.postmortems.iter())
    {
        match model.propose(record, text).await {
            Ok(found) => proposals.extend(found),
            Err(error) => {
                print::note(&format!(
                    "no proposals from the model for {}: {}",
                    record.name,
                    text::causes(&error)
                ));
            }
        }
    }
    let count = counted(proposals.len(), "proposal");
    if proposals.is_empty() || is_preview {
        print::note(&format!("the model made {count} with a true quote"));
        return Ok(());
    }
    let yaml = serde_saphyr::to_string(&Proposals {
        kind: proposal::KIND.into(),
        proposals,
    })?;
    let yaml = format!(
        "# A model wrote these, and may be wrong. Set accept to true on those that are right, and import this file.\n{yaml}"
    );
    std::fs::write(file, yaml).with_context(|| format!("could not write {}", file.display()))?;
    print::note(&format!(
        "{} has the model's {count}; none counts until you accept it",
        file.display()
    ));
    Ok(())
}

impl Args {
    fn read(&self, backend: &Backend) -> Result<Harvest> {
        let namespace = &backend.namespace;
        let flags = Flags {
            namespace: namespace.clone(),
            target: self.target.clone(),
            date: self.date,
            date_order: self.date_order,
        };
        let mut harvest = Harvest::default();
        for path in &self.paths {
            if self.render.is_some()
                || self
                    .from
                    .map_or_else(|| git::tracks_workloads(path), |from| from == From::Git)
            {
                let (commits, mut walk) =
                    git::open(path, namespace.clone(), self.render.as_deref())?;
                let progress = print::progress(commits.len(), "Reading commits");
                harvest.add_commits(
                    path,
                    progress.wrap_iter(commits.iter()),
                    &mut *walk,
                    &flags,
                    backend.now(),
                )?;
            } else {
                harvest.add_files(path, &flags)?;
            }
        }
        Ok(harvest)
    }

    /// Where the records go, and where to see what is already there. A preview needs no cluster.
    async fn destination(&self, global: &Global) -> Result<Backend> {
        match &self.to {
            Some(folder) => {
                let known = global
                    .history
                    .iter()
                    .chain(folder.exists().then_some(folder))
                    .cloned()
                    .collect();
                Ok(Backend {
                    source: commands::Source::Files(known),
                    ..global.offline()
                })
            }
            None if self.dry_run => Ok(global.backend().await.unwrap_or_else(|_| global.offline())),
            None if global.history.is_empty() => {
                global.cluster(", or --to FOLDER to write files").await
            }
            None => bail!("--history is read-only; pass --to FOLDER to write files"),
        }
    }
}

fn steps(path: &Path, render: Option<&str>, backend: &Backend) -> Result<()> {
    let (commits, mut walk) = git::open(path, backend.namespace.clone(), render)?;
    for commit in print::progress(commits.len(), "Reading commits").wrap_iter(commits.iter()) {
        let step = walk.step(commit)?;
        if !step.apply.is_empty() || !step.delete.is_empty() {
            print::out(&crate::text::json_line(&step)?)?;
        }
    }
    for reason in walk.skipped() {
        print::note(&format!("skipped {reason}"));
    }
    Ok(())
}

fn preview(global: &Global, plan: &Plan) -> Result<()> {
    if global.output != Format::Text {
        return print::out(&stream(&plan.manifests(), global.output)?);
    }
    let row = |(old, new): &Planned| {
        vec![
            if old.is_some() { "update" } else { "create" }.into(),
            new.id().into(),
            new.date(),
            text::clipped(&new.title(), 80),
            new.spec.outcome.to_string(),
        ]
    };
    let mut records: Vec<_> = plan.records.iter().collect();
    records.sort_by_key(|(_, new)| new.spec.changed_at);
    let rows: Vec<_> = records.into_iter().map(row).collect();
    if rows.is_empty() {
        Ok(())
    } else {
        print::out(&print::table(
            &["", "RECORD", "DATE", "CHANGE", "RESULT"],
            rows,
        ))
    }
}

/// One file a resource, each put in place whole.
fn write_files(folder: &Path, plan: &Plan) -> Result<()> {
    std::fs::create_dir_all(folder)
        .with_context(|| format!("could not create {}", folder.display()))?;
    let manifests = plan.manifests();
    for manifest in print::progress(manifests.len(), "Writing").wrap_iter(manifests.iter()) {
        let parts = [
            manifest.at(&["metadata", "namespace"]),
            manifest.at(&["metadata", "name"]),
            manifest.at(&["kind"]),
        ];
        let name = parts
            .iter()
            .filter_map(|part| part.as_str())
            .map(|part| text::clipped(part, 120))
            .collect::<Vec<_>>()
            .join("_")
            .to_lowercase();
        let (path, partial) = (
            folder.join(
                name.replace(['/', '\\'], "-")
                    .trim_start_matches('.')
                    .to_owned()
                    + ".yaml",
            ),
            folder.join(".partial"),
        );
        std::fs::write(&partial, serde_saphyr::to_string(manifest)?)
            .and_then(|()| std::fs::rename(&partial, &path))
            .with_context(|| format!("could not write {}", path.display()))?;
    }
    Ok(())
}

/// Whether the API server gave no answer, as opposed to a refusal.
fn is_unreachable(error: &anyhow::Error) -> bool {
    !matches!(error.downcast_ref(), None | Some(kube::Error::Api(_)))
}

/// Returns what the cluster refused, and why.
async fn write_cluster(backend: &Backend, plan: &Plan) -> Result<Vec<String>> {
    let mut refused = Vec::new();
    for namespace in &plan.namespaces {
        if let Err(error) = backend.restore_namespace(namespace).await {
            refused.push(text::causes(&error));
        }
    }
    for dependency in &plan.dependencies {
        if let Err(error) = backend.declare(dependency).await {
            refused.push(text::causes(&error));
        }
    }
    let progress = print::progress(plan.records.len(), "Writing records");
    let mut writes = futures::stream::iter(plan.records.iter().cloned())
        .map(|(old, new)| backend.save(old, new))
        .buffer_unordered(8);
    while let Some(result) = writes.next().await {
        if let Err(error) = result {
            if is_unreachable(&error) {
                return Err(error);
            }
            refused.push(text::causes(&error));
        }
        progress.inc(1);
    }
    Ok(refused)
}
