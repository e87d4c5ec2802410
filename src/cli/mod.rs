//! The command line.

mod allow;
mod briefed;
mod check;
mod consumers;
mod doctor;
mod export;
mod generate;
mod global;
mod history;
mod import;
mod incident;
mod notes;
mod outcome;
mod print;
mod questions;
mod replay;
mod report;
mod rollback;
mod run;
mod score_samples;
mod ui;
mod wait;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use global::{Format, Global};

/// Remembers what each workload and ConfigMap change did, and stops the one that already failed.
#[derive(Debug, Parser)]
#[command(name = "precedent", version, max_term_width = 110)]
#[command(
    after_help = "Exit status: 0 fine, 2 error, and 1 from `check` for a hold or from `wait` for a failure."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Judge manifests, or a described change, as the gate would
    Check(check::Args),
    /// Wait for the outcome of the change that was last deployed
    Wait(wait::Args),
    /// Show what the gate would have said about a history of changes
    Replay(replay::Args),
    /// List a workload's changes, and what came of each
    History(history::ListArgs),
    /// Show the trail behind a recorded verdict
    Explain(history::ExplainArgs),
    /// Override a hold, with a reason
    Allow(allow::Args),
    /// Return a workload and its ConfigMaps to their last good state
    Rollback(rollback::Args),
    /// Report a failure, or add a cause, a lesson or a fix to a record
    Outcome(outcome::Args),
    /// Declare a consumer that Kubernetes cannot see
    Depend(consumers::DependArgs),
    /// Show who needs an object or a setting
    Consumers(consumers::ListArgs),
    /// Rank recent changes as suspects, and show what helped in similar incidents
    Incident(incident::Args),
    /// Answer a question from the records
    Ask(questions::AskArgs),
    /// Draft a postmortem from a record
    Postmortem(questions::PostmortemArgs),
    /// Read a git log, postmortems, a CSV of incidents, or exported records
    Import(import::Args),
    /// Write the records, declared consumers and namespaces' labels
    Export(export::Args),
    /// Count a period's changes, holds, overrides, warnings and rollbacks
    Report(report::Args),
    /// Check that the installation works
    Doctor,
    /// Serve the web page and the HTTP API
    Ui(ui::Args),
    /// Run the webhook and the controller, as the chart does
    Run(Box<run::Args>),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(precedent completions bash)")]
    Completions { shell: clap_complete::Shell },
    #[command(hide = true, subcommand)]
    Generate(generate::What),
}

pub fn main() -> ExitCode {
    crate::panics::report_only_locations(|location| {
        eprintln!("precedent: an internal error at {location}");
    });
    let program = std::env::args_os().next().unwrap_or_default();
    let is_plugin = program
        .to_string_lossy()
        .rsplit('/')
        .next()
        .is_some_and(|name| name.starts_with("kubectl-"));
    let matches = Cli::command()
        .bin_name(if is_plugin {
            "kubectl precedent"
        } else {
            "precedent"
        })
        .get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match tokio::runtime::Runtime::new()
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(cli.run()))
    {
        Ok(code) => code,
        Err(error) => {
            print::error(&error);
            ExitCode::from(2)
        }
    }
}

impl Cli {
    async fn run(self) -> Result<ExitCode> {
        let global = &self.global;
        global.check_format(match self.command {
            Command::Check(_) => &[Format::Markdown, Format::Github],
            Command::Export(_) => &[Format::Csv],
            Command::Postmortem(_) | Command::Report(_) => &[Format::Markdown],
            _ => &[],
        })?;
        match self.command {
            Command::Check(args) => return check::run(global, args).await,
            Command::Wait(args) => return wait::run(global, args).await,
            Command::Doctor => return doctor::run(global).await,
            Command::Replay(args) => replay::run(global, &args).await,
            Command::History(args) => history::list(global, args).await,
            Command::Explain(args) => history::explain(global, args).await,
            Command::Allow(args) => allow::run(global, args).await,
            Command::Rollback(args) => rollback::run(global, args).await,
            Command::Outcome(args) => outcome::run(global, args).await,
            Command::Depend(args) => consumers::depend(global, args).await,
            Command::Consumers(args) => consumers::list(global, args).await,
            Command::Incident(args) => incident::run(global, args).await,
            Command::Ask(args) => questions::ask(global, args).await,
            Command::Postmortem(args) => questions::postmortem(global, args).await,
            Command::Import(args) => import::run(global, args).await,
            Command::Report(args) => report::run(global, args).await,
            Command::Export(args) => export::run(global, args).await,
            Command::Ui(args) => ui::run(global, args).await,
            Command::Run(args) => run::run(global, *args).await,
            Command::Completions { shell } => generate::completions(shell),
            Command::Generate(what) => generate::run(&what),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
