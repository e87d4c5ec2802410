//! `precedent run`: the operator, wired together.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use axum::{Json, Router, http::StatusCode, routing::get};
use jiff::Timestamp;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::{oneshot, watch},
};
use tokio_util::sync::CancellationToken;

use super::Global;
use crate::{
    api::{Elapsed, Kind, Text},
    cluster::{
        Cluster,
        certificates::{Keeper, Policy, Serving},
        lease::Lease,
        {self},
    },
    controller::{
        Controller,
        signals::Signals,
        {self},
    },
    gate::{
        Gate, server,
        tls::{Clients, Tls},
    },
    history::{History, Mode, Retention, Scopes, World},
    http::Token,
    integrations::{
        hindsight::{
            sync::Sync,
            {self},
        },
        notify::{
            Notifier, {self},
        },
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
    /// Keep no log lines on failures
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
    prometheus: crate::integrations::prometheus::Options,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let filter = tracing_subscriber::EnvFilter::try_from_env("PRECEDENT_LOG")
        .unwrap_or_else(|_| "warn,precedent=info,kube_client=off".into());
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .init();
    crate::panics::report_only_locations(|location| tracing::error!(location, "an internal error"));
    let (mut config, home) = global.config("").await?;
    // Stalled chores and the watches try again by themselves.
    config.default_retry = false;
    let client = config.try_into()?;
    let fleet = args
        .hindsight
        .connect()?
        .map(|hindsight| {
            anyhow::Ok((
                hindsight,
                args.cluster_name
                    .clone()
                    .context("--hindsight-url needs --cluster-name")?,
            ))
        })
        .transpose()?;
    let mut kinds = if args.kinds.is_empty() {
        cluster::kinds::listable(&client).await
    } else {
        args.kinds.clone()
    };
    kinds.retain(|kind| kind.is_workload());
    let mut scopes =
        Scopes::new(args.environment.clone()).in_fleet(home.clone(), args.trust_cluster.clone());
    scopes.shares_logs = args.share_logs;
    let mut world = World {
        history: History::new(scopes),
        ..World::default()
    };
    world.inventory.unjudged = Kind::WORKLOADS
        .into_iter()
        .filter(|kind| !kinds.contains(kind))
        .collect();
    let settings = cluster::Settings {
        home,
        name: args.cluster_name.clone(),
        default_mode: args.mode,
        excluded: args.exclude.clone(),
        help: args.denial_help.clone(),
        kinds,
    };
    let (cluster, requests) = Cluster::new(client, world, settings);
    let (shutdown, ready, started) = (
        server::Shutdown::default(),
        CancellationToken::new(),
        Timestamp::now(),
    );
    let mut terminate = signal(SignalKind::terminate())?;

    let signals = args
        .prometheus
        .connect()?
        .map(|prometheus| Signals::new(prometheus, cluster.clone()));
    let coverage = signals.clone().map(|signals| signals.router(args.soak.0));
    let plain = operations(cluster.clone(), ready.clone(), shutdown.draining.clone())
        .merge(coverage.unwrap_or_default());
    let alerts = args
        .alert_token
        .clone()
        .map(|token| controller::alerts::router(cluster.clone(), token, args.controller().timing));
    let plain = axum::serve(
        listen(args.http_port).await?,
        plain.merge(alerts.unwrap_or_default()),
    );
    cluster.tasks.spawn("the HTTP server", plain.into_future());
    let serving = tokio::select! {
        (serving, ()) = async { tokio::join!(certificate(&cluster, &args), cluster.load()) } => serving,
        task = cluster.tasks.first_end() => bail!("{task} ended"),
        _ = terminate.recv() => return Ok(()),
    };
    let clients = args.client_ca_file.clone().map(|authorities| Clients {
        authorities,
        names: args.client_name.clone(),
    });
    let tls = Tls::new(serving, clients)?;
    let gate = Gate::new(cluster.clone(), args.warn_dry_runs_of.clone()).router();
    let server = cluster.tasks.spawn(
        "the gate",
        server::serve(listen(args.port).await?, tls, gate, shutdown.clone()),
    );
    let (lease, (leads, leadership)) = (
        Lease::new(&cluster, &args.name, &args.identity),
        watch::channel(false),
    );
    let contending = cluster
        .tasks
        .spawn("the lease", lease.clone().contend(leads));
    let controller = Controller::new(cluster.clone(), args.controller(), signals, started);
    let recording = cluster.tasks.spawn("the controller", async move {
        Box::pin(controller.run(requests, leadership)).await;
    });
    if let Some((hindsight, name)) = fleet {
        cluster.tasks.spawn(
            "the exchange with Hindsight",
            Sync::new(cluster.clone(), hindsight, name).run(),
        );
    }
    // A mistyped address must not take the gate down with it.
    match Notifier::new(cluster.clone(), args.notify.clone()) {
        Ok(notifier) => {
            drop(notifier.map(|it| cluster.tasks.spawn("the sending of notices", it.run())));
        }
        Err(error) => tracing::error!(%error, "no notices will be sent"),
    }
    ready.cancel();
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        records = cluster.world.read().history.len(),
        "ready"
    );

    // With a part missing, the replica would look well and do nothing. So it drains, and Kubernetes starts another.
    let fault = tokio::select! {
        task = cluster.tasks.first_end() => Some(task),
        _ = terminate.recv() => None,
        _ = tokio::signal::ctrl_c() => None,
    };
    tracing::info!(fault, "draining");
    shutdown.draining.cancel();
    tokio::time::sleep(args.drain.0.unsigned_abs()).await;
    shutdown.stopping.cancel();
    let _ = server.await;
    let notes_written = async {
        while !cluster.notes.is_empty() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let _ = tokio::time::timeout(Duration::from_secs(3), notes_written).await;
    let _not_sending = tokio::time::timeout(Duration::from_secs(10), cluster.sending.lock()).await;
    recording.abort();
    contending.abort();
    lease.release().await;
    fault.map_or(Ok(()), |task| bail!("{task} ended"))
}

impl Args {
    fn controller(&self) -> controller::Settings {
        controller::Settings {
            timing: Timing {
                soak: self.soak.0,
                rollback_window: self.rollback_window.0,
            },
            retention: Retention {
                per_workload: self.records_per_workload,
                per_cluster: self.records_per_cluster,
            },
            annotate: !self.no_annotations,
            reads_logs: !self.no_logs,
            rolls_back: self.rollback,
        }
    }
}

/// On both address families, where the node has both.
async fn listen(port: u16) -> Result<TcpListener> {
    let addresses = [
        SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)),
        SocketAddr::from((Ipv4Addr::UNSPECIFIED, port)),
    ];
    TcpListener::bind(&addresses[..])
        .await
        .with_context(|| format!("could not listen on port {port}"))
}

/// Returns once there is one to serve, and keeps it fresh from then on.
async fn certificate(cluster: &Arc<Cluster>, args: &Args) -> Arc<Serving> {
    let (serving, (ready, is_ready)) = (Arc::<Serving>::default(), oneshot::channel());
    let host = format!("{}.{}.svc", args.name, cluster.settings.home);
    let keeper = Keeper {
        cluster: cluster.clone(),
        serving: serving.clone(),
        secret: args
            .tls_secret
            .clone()
            .unwrap_or_else(|| format!("{}-tls", args.name)),
        webhook: args.name.clone(),
        policy: args.tls_secret.is_none().then_some(Policy {
            host,
            lifetime: args.certificate_lifetime.0,
        }),
    };
    cluster
        .tasks
        .spawn("the certificate's renewal", keeper.keep(ready));
    let _ = is_ready.await;
    serving
}

fn operations(
    cluster: Arc<Cluster>,
    ready: CancellationToken,
    draining: CancellationToken,
) -> Router {
    let readiness = async move || match (ready.is_cancelled(), draining.is_cancelled()) {
        (true, false) => (StatusCode::OK, "ready\n"),
        (false, _) => (StatusCode::SERVICE_UNAVAILABLE, "loading\n"),
        (true, true) => (StatusCode::SERVICE_UNAVAILABLE, "draining\n"),
    };
    let supervised = cluster.clone();
    let liveness = async move || match supervised.tasks.ended() {
        None => (StatusCode::OK, "alive\n".to_owned()),
        Some(task) => (StatusCode::SERVICE_UNAVAILABLE, format!("{task} ended\n")),
    };
    let content_type = [(
        "content-type",
        "application/openmetrics-text; version=1.0.0; charset=utf-8",
    )];
    let measured = cluster.clone();
    let metrics = async move || {
        measured.count_stalls();
        (content_type, measured.metrics.encode())
    };
    Router::new()
        .route("/healthz", get(liveness))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route("/stalls", get(async move || Json(cluster.stall_reports())))
}
