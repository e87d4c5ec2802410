//! `precedent run`: the operator's flags.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Global;
use crate::{
    api::{Elapsed, Kind, Text},
    cluster::Installation,
    controller,
    gate::tls::Clients,
    history::{Mode, Retention, Scopes},
    http::Token,
    integrations::{
        hindsight::{
            Hindsight, {self},
        },
        notify, prometheus,
    },
    objects::ObjectResource,
    operator::{
        certificates, {self},
    },
    outcome::Timing,
};

#[derive(Debug, clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "they are flags")]
pub struct Args {
    /// The name of the operator's Service, Lease and webhook configuration
    #[arg(long, default_value = "precedent")]
    name: String,
    /// This replica's name in the Lease
    #[arg(long, env = "POD_NAME", default_value = "precedent")]
    identity: String,
    /// The mode of a namespace with no precedent.dev/mode label: enforce, warn or off
    #[arg(long, default_value = "enforce")]
    mode: Mode,
    /// The environment of a namespace with no precedent.dev/environment label
    #[arg(long)]
    environment: Option<Text>,
    /// The cluster's name in its records
    #[arg(long)]
    cluster_name: Option<Text>,
    /// The kinds of workload to judge and record [default: all that it may list]
    #[arg(long, value_delimiter = ',', value_name = "KIND")]
    kinds: Vec<Kind>,
    /// Read the verdicts of Flagger's Canaries, where it is installed
    #[arg(long)]
    flagger: bool,
    /// The other resources whose edits and deletions are recorded, such as services or widgets.example.com
    #[arg(long, value_delimiter = ',', value_name = "RESOURCE")]
    objects: Vec<ObjectResource>,
    /// A namespace to neither judge nor record
    #[arg(long, value_name = "NAMESPACE")]
    exclude: Vec<Text>,
    /// A line for every denial, such as a channel or a link
    #[arg(long, value_name = "TEXT")]
    denial_help: Option<Text>,
    /// An account whose dry runs are warned and not denied
    #[arg(long, value_name = "USER")]
    warn_dry_runs_of: Vec<Text>,
    /// How long pods must stay healthy for a change to succeed
    #[arg(long, default_value = "10m")]
    soak: Elapsed,
    /// How long an undo counts as a rollback, and a crash as the change's
    #[arg(long, default_value = "24h")]
    rollback_window: Elapsed,
    /// Write no annotations on risky objects
    #[arg(long)]
    no_annotations: bool,
    /// Read no logs: keep no lines on failures, and look for no new errors
    #[arg(long)]
    no_logs: bool,
    /// Let log lines go to notices and Hindsight
    #[arg(long)]
    share_logs: bool,
    /// Keep copies of ConfigMaps, and roll back where the label precedent.dev/rollback is auto
    #[arg(long)]
    rollback: bool,
    /// The most records to keep for one workload
    #[arg(long, default_value_t = 50)]
    records_per_workload: usize,
    /// The most records to keep in all
    #[arg(long, default_value_t = 20_000)]
    records_per_cluster: usize,
    /// The port of the gate, over TLS
    #[arg(long, default_value_t = 10250)]
    port: u16,
    /// The port of /healthz, /readyz, /metrics, /stalls and /alerts
    #[arg(long, default_value_t = 8080)]
    http_port: u16,
    /// Take Alertmanager's webhook at /alerts, from whoever bears this token
    #[arg(
        long,
        env = "PRECEDENT_ALERT_TOKEN",
        hide_env_values = true,
        value_name = "TOKEN"
    )]
    alert_token: Option<Token>,
    /// A Secret with tls.crt, tls.key and ca.crt that something else renews [default: make and renew NAME-tls]
    #[arg(long)]
    tls_secret: Option<String>,
    /// Answer only clients whose certificate an authority in this PEM file has signed, such as the API server
    #[arg(long, value_name = "PATH")]
    client_ca_file: Option<PathBuf>,
    /// A common name that such a certificate must have [default: any]
    #[arg(long, value_name = "NAME", requires = "client_ca_file")]
    client_name: Vec<String>,
    /// How long a certificate of the operator's own making lasts
    #[arg(long, default_value = "90d")]
    certificate_lifetime: Elapsed,
    /// How long to go on answering after being told to stop, while the Service forgets this pod
    #[arg(long, default_value = "5s")]
    drain: Elapsed,
    /// A cluster whose failures may hold a change here; any other's only warn
    #[arg(long, value_name = "NAME")]
    trust_cluster: Vec<Text>,
    #[command(flatten)]
    hindsight: hindsight::Options,
    #[command(flatten)]
    notify: notify::Options,
    #[command(flatten)]
    prometheus: prometheus::Options,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    operator::start_logging();
    let (kubernetes, home) = global.config("").await?;
    operator::run(kubernetes, args.into_config(home)?).await
}

impl Args {
    fn into_config(self, home: Text) -> Result<operator::Config> {
        let fleet = self.fleet()?;
        let controller = self.controller();
        let mut scopes = Scopes::new(self.environment).in_fleet(home.clone(), self.trust_cluster);
        scopes.shares_logs = self.share_logs;
        let certificate = match self.tls_secret {
            Some(secret) => certificates::Source::External { secret },
            None => certificates::Source::Own {
                lifetime: self.certificate_lifetime.0,
            },
        };
        Ok(operator::Config {
            name: self.name,
            identity: self.identity,
            installation: Installation {
                home,
                name: self.cluster_name,
                default_mode: self.mode,
                excluded: self.exclude,
                help: self.denial_help,
                kinds: self.kinds,
                hears_flagger: self.flagger,
                objects: self.objects,
            },
            scopes,
            controller,
            gate_port: self.port,
            http_port: self.http_port,
            certificate,
            clients: self.client_ca_file.map(|authorities| Clients {
                authorities,
                names: self.client_name,
            }),
            lenient_dry_runs: self.warn_dry_runs_of,
            alert_token: self.alert_token,
            drain: self.drain.0.unsigned_abs(),
            fleet,
            notify: self.notify,
            prometheus: self.prometheus.connect()?,
        })
    }

    fn fleet(&self) -> Result<Option<(Hindsight, Text)>> {
        let Some(hindsight) = self.hindsight.connect()? else {
            return Ok(None);
        };
        let cluster_name = self
            .cluster_name
            .clone()
            .context("--hindsight-url needs --cluster-name")?;
        Ok(Some((hindsight, cluster_name)))
    }

    fn controller(&self) -> controller::Config {
        controller::Config {
            timing: Timing {
                soak: self.soak.0,
                rollback_window: self.rollback_window.0,
            },
            retention: Retention {
                per_workload: self.records_per_workload,
                per_cluster: self.records_per_cluster,
            },
            annotates: !self.no_annotations,
            reads_logs: !self.no_logs,
            rolls_back: self.rollback,
        }
    }
}
