//! The flags that every command takes.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use kube::config::{KubeConfigOptions, Kubeconfig};

use super::print;
use crate::{
    api::{Record, Text},
    commands::{Backend, Source, Subject, Wanted},
    history::{History, World},
    import::dates,
};

const NO_CLUSTER: &str = "found no cluster: there is no usable kubeconfig; pass --kubeconfig";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The kubeconfig file
    #[arg(long, global = true, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The namespace, of objects that name none [default: the context's, or default]
    #[arg(short, long, global = true)]
    pub namespace: Option<Text>,
    /// Look in every namespace
    #[arg(short = 'A', long, global = true)]
    pub all_namespaces: bool,
    /// The output format; markdown is for `check` and `report`, github for `check`, and csv for `export`
    #[arg(
        short,
        long,
        global = true,
        value_enum,
        ignore_case = true,
        default_value_t,
        value_name = "FORMAT"
    )]
    pub output: Format,
    /// Read records from this file or folder, and need no cluster
    #[arg(long, global = true, value_name = "PATH")]
    pub history: Vec<PathBuf>,
    /// Take this as the time
    #[arg(long, global = true, value_name = "TIME", value_parser = |text: &str| dates::parse(text, None))]
    now: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Yaml,
    Markdown,
    Github,
    Csv,
}

impl Global {
    pub fn check_format(&self, special: &[Format]) -> Result<()> {
        if !matches!(self.output, Format::Text | Format::Json | Format::Yaml)
            && !special.contains(&self.output)
        {
            bail!(
                "this command has no {} output; use text, json or yaml",
                format!("{:?}", self.output).to_lowercase()
            );
        }
        Ok(())
    }

    /// Prints `value` as JSON or YAML if that was asked for, and otherwise calls `text`.
    pub fn show<T: serde::Serialize>(
        &self,
        value: &T,
        text: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        print::out(&match self.output {
            Format::Json => crate::text::json(value)?,
            Format::Yaml => crate::text::yaml(value)?,
            _ => text(value),
        })
    }

    fn kubeconfig(&self) -> Result<Kubeconfig> {
        Ok(self
            .kubeconfig
            .as_ref()
            .map_or_else(Kubeconfig::read, Kubeconfig::read_from)?)
    }

    /// How to reach the cluster, and the namespace of `-n` or of the context. With no kubeconfig, the error ends in
    /// `otherwise`: what else the command could be given.
    pub async fn config(&self, otherwise: &str) -> Result<(kube::Config, Text)> {
        let mut config = if self.kubeconfig.is_none() && self.context.is_none() {
            kube::Config::infer()
                .await
                .ok()
                .with_context(|| format!("{NO_CLUSTER}{otherwise}"))?
        } else {
            let options = KubeConfigOptions {
                context: self.context.clone(),
                ..KubeConfigOptions::default()
            };
            kube::Config::from_custom_kubeconfig(
                self.kubeconfig().context("could not read the kubeconfig")?,
                &options,
            )
            .await?
        };
        config.connect_timeout = Some(Duration::from_secs(10));
        let namespace = self
            .namespace
            .clone()
            .unwrap_or_else(|| config.default_namespace.as_str().into());
        Ok((config, namespace))
    }

    /// A backend over `--history` alone, which may name nothing.
    pub fn offline(&self) -> Backend {
        let of_context = || {
            let config = self.kubeconfig().ok()?;
            let name = self.context.clone().or(config.current_context)?;
            config
                .contexts
                .into_iter()
                .find(|context| context.name == name)?
                .context?
                .namespace
                .map(Text::from)
        };
        let namespace = self
            .namespace
            .clone()
            .or_else(of_context)
            .unwrap_or("default".into());
        Backend {
            source: Source::Files(self.history.clone()),
            namespace,
            now: self.now,
        }
    }

    pub async fn backend(&self) -> Result<Backend> {
        if !self.history.is_empty() {
            return Ok(self.offline());
        }
        self.cluster(", or --history to read records from files")
            .await
    }

    pub async fn cluster(&self, otherwise: &str) -> Result<Backend> {
        let (config, namespace) = self.config(otherwise).await?;
        Ok(Backend {
            source: Source::Cluster(config.try_into()?),
            namespace,
            now: self.now,
        })
    }

    pub async fn records(&self) -> Result<(Backend, World)> {
        let backend = self.backend().await?;
        let world = load(&backend, &Wanted::records()).await?;
        Ok((backend, world))
    }

    /// Files are read whole unless `-n` says otherwise.
    pub fn looks_everywhere(&self) -> bool {
        self.all_namespaces || (self.namespace.is_none() && !self.history.is_empty())
    }

    pub fn lists(&self, backend: &Backend, record: &Record) -> bool {
        self.looks_everywhere() || record.namespace == backend.namespace
    }

    /// Completes "nothing was found in ...".
    pub fn place(&self, backend: &Backend) -> String {
        if self.looks_everywhere() {
            "any namespace".into()
        } else {
            format!("namespace {}", backend.namespace)
        }
    }

    /// Where to look for a subject: in the one namespace that has it, if any may be looked in.
    pub fn namespace_of(&self, backend: &Backend, history: &History, subject: &Subject) -> Text {
        if self.looks_everywhere()
            && let Some(namespace) = subject.only_namespace(history)
        {
            return namespace;
        }
        backend.namespace.clone()
    }
}

pub async fn load(backend: &Backend, wanted: &Wanted) -> Result<World> {
    let mut notes = Vec::new();
    let world = backend.load(wanted, &mut notes).await?;
    for note in notes {
        print::note(&note);
    }
    Ok(world)
}
