use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use futures::StreamExt;
use serde_json::json;

use super::{Format, Global, export::stream, global::load, print};
use crate::{
    api::{ConsumerDependency, OutcomeResult, Record, Source, TargetRef},
    desk::{self, Desk, Wanted, postmortem::take_back},
    import::{Defaults, dates::Order, git, harvest::Harvest},
    replay::World,
    text::{self, counted},
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Running it again adds nothing twice, so an interrupted import can simply be repeated.

Examples:
  precedent import ../gitops/prod -n prod --dry-run
  precedent import postmortems/ incidents.csv -n prod
  precedent import incidents.csv --to history/
  precedent import ../gitops --steps | precedent replay -")]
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
    /// The workload of incidents that name none, as deploy/NAME
    #[arg(long)]
    target: Option<TargetRef>,
    /// How to read a date such as 03/06/2026
    #[arg(long, value_enum)]
    date_order: Option<Order>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum From {
    Git,
    Files,
}

/// A record to write, and the one that it replaces.
type Planned = (Option<std::sync::Arc<Record>>, Record);

pub async fn run(global: &Global, args: Args) -> Result<()> {
    if args.steps {
        return args.paths.iter().try_for_each(|path| steps(path, &global.offline()));
    }
    let desk = args.destination(global).await?;
    let defaults =
        Defaults { namespace: desk.namespace.clone(), target: args.target.clone(), date_order: args.date_order };
    let mut harvest = Harvest::default();
    for path in &args.paths {
        if args.from.map_or_else(|| git::tracks_workloads(path), |from| from == From::Git) {
            let commits = git::log(path)?;
            let progress = print::progress(commits.len(), "Reading commits");
            harvest.add_commits(path, progress.wrap_iter(commits.iter()), &defaults, desk.now())?;
        } else {
            harvest.add_files(path, &defaults)?;
        }
    }
    let world = load(&desk, &Wanted::records()).await?;
    let found = harvest.records.len() + harvest.drafts.len() + harvest.dependencies.len();
    let planned = plan(&mut harvest, &world);
    harvest.dependencies.retain(|new| {
        !desk::export::dependencies(&world).iter().any(|old| old.metadata == new.metadata && old.spec == new.spec)
    });
    let (mut written, known) = (
        planned.len() + harvest.dependencies.len(),
        found.saturating_sub(planned.len() + harvest.dependencies.len() + harvest.unplaced),
    );
    let read = harvest.skipped.len();
    if args.dry_run {
        preview(global, &planned, &harvest.dependencies)?;
    } else if let Some(folder) = &args.to {
        write_files(folder, &planned, &harvest)?;
    } else {
        let refused = write_cluster(&desk, planned, &harvest).await?;
        written = written.saturating_sub(refused.len());
        harvest.skipped.extend(refused);
    }
    harvest.skipped.iter().for_each(|reason| print::note(&format!("skipped {reason}")));
    let skipped = &harvest.skipped;
    if !args.dry_run || global.output == Format::Text {
        let verb = if args.dry_run { "Would write" } else { "Wrote" };
        let summary =
            format!("{verb} {}; {known} already there; {} skipped.\n", counted(written, "resource"), skipped.len());
        global.show(&json!({"written": written, "alreadyThere": known, "skipped": skipped}), |_| summary)?;
    }
    match (found - harvest.unplaced, skipped.len() - read) {
        (0, _) => bail!("found nothing to import"),
        (_, refused @ 1..) => bail!("the cluster refused {}", counted(refused, "resource")),
        _ => Ok(()),
    }
}

impl Args {
    /// Where the records go, and where to see what is already there. A preview needs no cluster.
    async fn destination(&self, global: &Global) -> Result<Desk> {
        match &self.to {
            Some(folder) => {
                let known = global.history.iter().chain(folder.exists().then_some(folder)).cloned().collect();
                Ok(Desk { source: desk::Source::Files(known), ..global.offline() })
            }
            None if self.dry_run => Ok(global.desk().await.unwrap_or_else(|_| global.offline())),
            None if global.history.is_empty() => global.desk().await,
            None => bail!("--history is read-only; pass --to FOLDER to write files"),
        }
    }
}

fn steps(path: &Path, desk: &Desk) -> Result<()> {
    let (commits, mut walk) = (git::log(path)?, git::Walk::new(path, desk.namespace.clone())?);
    for commit in print::progress(commits.len(), "Reading commits").wrap_iter(commits.iter()) {
        let step = walk.step(commit)?;
        if !step.apply.is_empty() || !step.delete.is_empty() {
            print::out(&(serde_json::to_string(&step)? + "\n"))?;
        }
    }
    walk.skipped.values().for_each(|reason| print::note(&format!("skipped {reason}")));
    Ok(())
}

/// What is already there stays, but for an imported change whose outcome has since become known.
fn plan(harvest: &mut Harvest, world: &World) -> Vec<Planned> {
    let mut planned = BTreeMap::new();
    for record in harvest.records.drain(..) {
        let old = world.history.get(&record.namespace, &record.name);
        let is_open = |old: &Record| {
            old.spec.source == Source::Imported && old.rollout().is_some() && old.result() != OutcomeResult::Failed
        };
        let new = match old {
            None => record,
            Some(old) if is_open(old) => {
                let crate::api::ExperienceSpec { outcome, blame, cleared, .. } = record.spec;
                let outcome = crate::api::Outcome { detail: old.spec.outcome.detail.clone(), ..outcome };
                Record {
                    spec: crate::api::ExperienceSpec {
                        outcome,
                        blame,
                        cleared: old.spec.cleared.clone().or(cleared),
                        ..old.spec.clone()
                    },
                    ..Record::clone(old)
                }
            }
            Some(_) => continue,
        };
        planned.insert(new.id(), (old.cloned(), new));
    }
    for (file, id, notes) in harvest.drafts.drain(..) {
        if let Some(old) = world.history.by_id(&id) {
            planned.insert(id, (Some(old.clone()), take_back(old, notes)));
        } else {
            harvest.skipped.push(format!("{file}:2: it was drafted from {id}, which is not there"));
            harvest.unplaced += 1;
        }
    }
    planned.into_values().filter(|(old, new)| old.as_ref().is_none_or(|old| old.spec != new.spec)).collect()
}

fn preview(global: &Global, planned: &[Planned], dependencies: &[ConsumerDependency]) -> Result<()> {
    if global.output != Format::Text {
        let manifests: Vec<_> = dependencies
            .iter()
            .map(|it| json!(it))
            .chain(planned.iter().map(|(_, new)| json!(new.to_resource())))
            .collect();
        return print::out(&stream(&manifests, global.output)?);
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
    let mut rows: Vec<_> = planned.iter().map(row).collect();
    rows.sort_by(|a, b| a[2].cmp(&b[2]));
    if rows.is_empty() { Ok(()) } else { print::out(&print::table(&["", "RECORD", "DATE", "CHANGE", "RESULT"], rows)) }
}

/// One file a resource, each put in place whole.
fn write_files(folder: &Path, planned: &[Planned], harvest: &Harvest) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("could not create {}", folder.display()))?;
    let records = planned.iter().map(|(_, new)| json!(new.to_resource()));
    let manifests: Vec<_> = harvest
        .namespaces
        .iter()
        .cloned()
        .chain(harvest.dependencies.iter().map(|it| json!(it)))
        .chain(records)
        .collect();
    for manifest in print::progress(manifests.len(), "Writing").wrap_iter(manifests.iter()) {
        let parts = [&manifest["metadata"]["namespace"], &manifest["metadata"]["name"], &manifest["kind"]];
        let name = parts
            .iter()
            .filter_map(|part| part.as_str())
            .map(|part| text::clipped(part, 120))
            .collect::<Vec<_>>()
            .join("_")
            .to_lowercase();
        let (path, partial) = (
            folder.join(name.replace(['/', '\\'], "-").trim_start_matches('.').to_owned() + ".yaml"),
            folder.join(".partial"),
        );
        std::fs::write(&partial, serde_saphyr::to_string(manifest)?)
            .and_then(|()| std::fs::rename(&partial, &path))
            .with_context(|| format!("could not write {}", path.display()))?;
    }
    Ok(())
}

/// Returns what the cluster refused, and why.
async fn write_cluster(desk: &Desk, planned: Vec<Planned>, harvest: &Harvest) -> Result<Vec<String>> {
    let mut refused = Vec::new();
    for namespace in &harvest.namespaces {
        refused.extend(desk.restore_namespace(namespace).await.err().map(|error| text::causes(&error)));
    }
    for dependency in &harvest.dependencies {
        refused.extend(desk.declare(dependency).await.err().map(|error| text::causes(&error)));
    }
    let progress = print::progress(planned.len(), "Writing records");
    let mut writes = futures::stream::iter(planned).map(|(old, new)| desk.save(old, new)).buffer_unordered(8);
    while let Some(result) = writes.next().await {
        match result {
            Err(error)
                if error.downcast_ref::<kube::Error>().is_some_and(|error| !matches!(error, kube::Error::Api(_))) =>
            {
                return Err(error);
            }
            result => refused.extend(result.err().map(|error| text::causes(&error))),
        }
        progress.inc(1);
    }
    Ok(refused)
}
