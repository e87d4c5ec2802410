//! `precedent run`: the operator, wired together.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use axum::{Router, http::StatusCode, routing::get};
use jiff::Timestamp;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::oneshot,
};
use tokio_util::sync::CancellationToken;

use super::Global;
use crate::{
    api::{Elapsed, Text},
    cluster::{
        self, Cluster,
        certificates::{Keeper, Policy, Serving},
    },
    controller::{self, Controller},
    gate::{Aftermath, Gate, server},
    hindsight::{self, sync::Sync},
    history::{History, Mode, Retention, Scopes},
    outcome::Timing,
    replay::World,
    token::Token,
};

#[derive(Debug, clap::Args)]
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
    /// A namespace to neither judge nor record
    #[arg(long, value_name = "NAMESPACE")]
    exclude: Vec<Text>,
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
    /// The most records to keep for one workload
    #[arg(long, default_value_t = 50)]
    records_per_workload: usize,
    /// The most records to keep in all
    #[arg(long, default_value_t = 20_000)]
    records_per_cluster: usize,
    /// The port of the gate, over TLS
    #[arg(long, default_value_t = 10250)]
    port: u16,
    /// The port of /healthz, /readyz, /metrics and /alerts
    #[arg(long, default_value_t = 8080)]
    http_port: u16,
    /// Take Alertmanager's webhook at /alerts, from whoever bears this token
    #[arg(long, env = "PRECEDENT_ALERT_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    alert_token: Option<Token>,
    /// A Secret with tls.crt, tls.key and ca.crt that something else renews [default: make and renew NAME-tls]
    #[arg(long)]
    tls_secret: Option<String>,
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
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let filter = tracing_subscriber::EnvFilter::try_from_env("PRECEDENT_LOG")
        .unwrap_or_else(|_| "warn,precedent=info,kube_client=off".into());
    tracing_subscriber::fmt().json().flatten_event(true).with_env_filter(filter).with_writer(std::io::stderr).init();
    let (client, home) = global.connect().await?;
    let fleet = args
        .hindsight
        .connect()?
        .map(|hindsight| {
            anyhow::Ok((hindsight, args.cluster_name.clone().context("--hindsight-url needs --cluster-name")?))
        })
        .transpose()?;
    let scopes = Scopes::new(args.environment.clone()).in_fleet(home.clone(), args.trust_cluster.clone());
    let world = World { history: History::new(scopes), ..World::default() };
    let settings = cluster::Settings {
        home,
        name: args.cluster_name.clone(),
        default_mode: args.mode,
        excluded: args.exclude.clone(),
    };
    let (cluster, stirs) = Cluster::new(client, world, settings);
    let (shutdown, ready, started) = (server::Shutdown::default(), CancellationToken::new(), Timestamp::now());
    let mut terminate = signal(SignalKind::terminate())?;

    let plain = operations(cluster.clone(), ready.clone(), shutdown.draining.clone());
    let alerts = args
        .alert_token
        .clone()
        .map(|token| controller::alerts::router(cluster.clone(), token, args.rollback_window.0));
    tokio::spawn(axum::serve(listen(args.http_port).await?, plain.merge(alerts.unwrap_or_default())).into_future());
    let serving = tokio::select! {
        (serving, ()) = async { tokio::join!(certificate(&cluster, &args), cluster.load()) } => serving,
        _ = terminate.recv() => return Ok(()),
    };
    let aftermath = Aftermath::new(cluster.clone(), args.rollback_window.0);
    let gate = Gate::new(cluster.clone(), aftermath.clone(), args.warn_dry_runs_of.clone());
    let server = tokio::spawn(server::serve(listen(args.port).await?, serving, gate.router(), shutdown.clone()));
    let (leadership, lease) =
        cluster::lease::contend(&cluster, &args.name, &args.identity).await.context("could not reach the Lease")?;
    let controller = Controller::new(cluster.clone(), args.controller(), started);
    let recording = tokio::spawn(async move { Box::pin(controller.run(stirs, leadership)).await });
    if let Some((hindsight, name)) = fleet {
        tokio::spawn(Sync::new(cluster.clone(), hindsight, name).run());
    }
    ready.cancel();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), records = cluster.world.read().history.len(), "ready");

    tokio::select! {
        _ = terminate.recv() => {}
        _ = tokio::signal::ctrl_c() => {}
    }
    tracing::info!("draining");
    shutdown.draining.cancel();
    tokio::time::sleep(args.drain.0.unsigned_abs()).await;
    shutdown.stopping.cancel();
    server.await??;
    let _ = tokio::time::timeout(Duration::from_secs(3), aftermath.flush()).await;
    recording.abort();
    let _ = tokio::time::timeout(Duration::from_secs(3), lease).await;
    Ok(())
}

impl Args {
    fn controller(&self) -> controller::Settings {
        controller::Settings {
            timing: Timing { soak: self.soak.0, rollback_window: self.rollback_window.0 },
            retention: Retention { per_workload: self.records_per_workload, per_cluster: self.records_per_cluster },
            annotate: !self.no_annotations,
        }
    }
}

/// On both address families, where the node has both.
async fn listen(port: u16) -> Result<TcpListener> {
    let addresses = [SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)), SocketAddr::from((Ipv4Addr::UNSPECIFIED, port))];
    TcpListener::bind(&addresses[..]).await.with_context(|| format!("could not listen on port {port}"))
}

/// Returns once there is one to serve, and keeps it fresh from then on.
async fn certificate(cluster: &Arc<Cluster>, args: &Args) -> Arc<Serving> {
    let (serving, (ready, is_ready)) = (Arc::<Serving>::default(), oneshot::channel());
    let host = format!("{}.{}.svc", args.name, cluster.settings.home);
    let keeper = Keeper {
        cluster: cluster.clone(),
        serving: serving.clone(),
        secret: args.tls_secret.clone().unwrap_or_else(|| format!("{}-tls", args.name)),
        webhook: args.name.clone(),
        policy: args.tls_secret.is_none().then_some(Policy { host, lifetime: args.certificate_lifetime.0 }),
    };
    tokio::spawn(keeper.keep(ready));
    let _ = is_ready.await;
    serving
}

fn operations(cluster: Arc<Cluster>, ready: CancellationToken, draining: CancellationToken) -> Router {
    let readiness = async move || match (ready.is_cancelled(), draining.is_cancelled()) {
        (true, false) => (StatusCode::OK, "ready\n"),
        (false, _) => (StatusCode::SERVICE_UNAVAILABLE, "loading\n"),
        (true, true) => (StatusCode::SERVICE_UNAVAILABLE, "draining\n"),
    };
    let content_type = [("content-type", "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Router::new()
        .route("/healthz", get(async || "alive\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(async move || (content_type, cluster.metrics.encode())))
}
