//! The operator as a process: it connects the parts, starts their tasks, and stops them in order.
//!
//! ```text
//! loading: probes, certificate, watches --> ready: gate, lease, controller --> draining --> stopped
//! ```

pub mod certificates;
pub mod issuer;
mod lease;
mod probes;
mod tasks;

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::{Mutex, mpsc, watch},
    task::JoinHandle,
};

use self::{
    certificates::{Keeper, Serving},
    lease::Lease,
    probes::Probes,
    tasks::Tasks,
};
use crate::{
    api::{Kind, Text},
    cluster::{Cluster, Installation, kinds, latch::Latch, mirror, requests::Request},
    controller::{
        Controller, alerts,
        fleet::Exchange,
        notices::Notifier,
        signals::Signals,
        {self},
    },
    gate::{
        Gate, server,
        tls::{Clients, Tls},
    },
    history::{History, Scopes, World},
    http::Token,
    integrations::{hindsight::Hindsight, notify, prometheus::Prometheus},
    objects::{ObjectResource, workload::KINDS},
    panics,
};

/// How long a replica that is stopping waits for the gate's notes to be written.
const PATIENCE_FOR_NOTES: Duration = Duration::from_secs(3);
/// How long it waits for a notice that is being sent.
const PATIENCE_FOR_NOTICE: Duration = Duration::from_secs(10);

pub struct Config {
    /// The name of the operator's Service, Lease and webhook configuration.
    pub name: String,
    /// This replica's name in the Lease.
    pub identity: String,
    /// If it names no kinds of workload, all those that may be listed are used.
    pub installation: Installation,
    pub scopes: Scopes,
    pub controller: controller::Config,
    pub gate_port: u16,
    pub http_port: u16,
    pub certificate: certificates::Source,
    /// Whom the gate answers, if not everyone.
    pub clients: Option<Clients>,
    /// Accounts whose dry runs are warned and not denied.
    pub lenient_dry_runs: Vec<Text>,
    pub alert_token: Option<Token>,
    /// How long to go on answering after being told to stop.
    pub drain: Duration,
    /// A bank, and this cluster's name in it.
    pub fleet: Option<(Hindsight, Text)>,
    pub notify: notify::Options,
    pub prometheus: Option<Prometheus>,
}

pub fn start_logging() {
    let filter = tracing_subscriber::EnvFilter::try_from_env("PRECEDENT_LOG")
        .unwrap_or_else(|_| "warn,precedent=info,kube_client=off".into());
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .init();
    panics::report_only_locations(|location| tracing::error!(location, "an internal error"));
}

/// Runs until it is told to stop, or until one of its tasks ends.
pub async fn run(kubernetes: kube::Config, mut config: Config) -> Result<()> {
    let (cluster, requests) = connect(kubernetes, &config).await?;
    let mut terminate = signal(SignalKind::terminate())?;
    let replica = Replica::new(cluster, &mut config);

    replica.serve_http(&config).await?;
    let certificate = tokio::select! {
        certificate = replica.load(&config) => certificate,
        task = replica.tasks.first_end() => bail!("{task} ended"),
        _ = terminate.recv() => return Ok(()),
    };
    let gate = replica.serve_gate(certificate, &mut config).await?;
    let recording = replica.start_recording(requests, &config);
    replica.start_integrations(&config);
    replica.ready.open();
    let records = replica.cluster.cache.world().history.len();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), records, "ready");

    // With a part missing, the replica would look well and do nothing. So it drains, and Kubernetes starts another.
    let fault = tokio::select! {
        task = replica.tasks.first_end() => Some(task),
        _ = terminate.recv() => None,
        _ = tokio::signal::ctrl_c() => None,
    };
    tracing::info!(fault, "draining");
    replica.stop_gate(gate, config.drain).await;
    replica.stop_recording(recording).await;
    match fault {
        Some(task) => bail!("{task} ended"),
        None => Ok(()),
    }
}

async fn connect(
    mut kubernetes: kube::Config,
    config: &Config,
) -> Result<(Cluster, mpsc::UnboundedReceiver<Request>)> {
    // Stalled chores and the watches try again by themselves.
    kubernetes.default_retry = false;
    let client = kubernetes.try_into()?;
    let mut installation = config.installation.clone();
    if installation.kinds.is_empty() {
        installation.kinds = kinds::listable(&client).await;
    }
    installation.kinds.retain(|kind| kind.is_workload());
    let is_workload = |listed: &ObjectResource| KINDS.iter().any(|kind| listed.is(kind.resource));
    installation.objects.retain(|listed| !is_workload(listed));

    let mut world = World {
        history: History::new(config.scopes.clone()),
        ..World::default()
    };
    let is_unjudged = |kind: &Kind| !installation.kinds.contains(kind);
    world.inventory.unjudged = Kind::WORKLOADS.into_iter().filter(is_unjudged).collect();
    Ok(Cluster::new(client, world, installation))
}

/// What the stages of one replica's life share.
struct Replica {
    cluster: Cluster,
    signals: Option<Arc<Signals>>,
    tasks: Tasks,
    started: Timestamp,
    ready: Latch,
    shutdown: server::Shutdown,
    /// Held from sending a notice until its record says so. A replica does not stop in between.
    sending_notice: Arc<Mutex<()>>,
}

/// The tasks that end before the lease is released.
struct Recording {
    controller: JoinHandle<()>,
    contending: JoinHandle<()>,
    lease: Lease,
}

impl Replica {
    fn new(cluster: Cluster, config: &mut Config) -> Self {
        let prometheus = config.prometheus.take();
        Self {
            signals: prometheus.map(|prometheus| Signals::new(prometheus, &cluster)),
            cluster,
            tasks: Tasks::default(),
            started: Timestamp::now(),
            ready: Latch::default(),
            shutdown: server::Shutdown::default(),
            sending_notice: Arc::default(),
        }
    }

    /// Serves all that needs no TLS.
    async fn serve_http(&self, config: &Config) -> Result<()> {
        let timing = config.controller.timing;
        let probes = Probes {
            tasks: self.tasks.clone(),
            ready: self.ready.clone(),
            draining: self.shutdown.draining.clone(),
            chores: self.cluster.chores.clone(),
            metrics: self.cluster.metrics.clone(),
        };
        let mut router = probes.router();
        if let Some(signals) = &self.signals {
            router = router.merge(signals.clone().router(timing.soak));
        }
        if let Some(token) = &config.alert_token {
            router = router.merge(alerts::router(&self.cluster, token.clone(), timing));
        }
        let server = axum::serve(listen(config.http_port).await?, router);
        self.tasks.spawn("the HTTP server", server.into_future());
        Ok(())
    }

    /// Returns once the cache is loaded and there is a certificate to serve. Both are kept fresh from then on.
    async fn load(&self, config: &Config) -> Arc<Serving> {
        let keeper = Keeper::new(&self.cluster, &config.name, &config.certificate);
        let certificate = keeper.serving();
        let has_certificate = Latch::default();
        self.tasks.spawn(
            "the certificate's renewal",
            keeper.run(has_certificate.clone()),
        );
        mirror::load(&self.cluster, &|name, task| {
            self.tasks.spawn(name, task);
        })
        .await;
        has_certificate.opened().await;
        certificate
    }

    async fn serve_gate(
        &self,
        certificate: Arc<Serving>,
        config: &mut Config,
    ) -> Result<JoinHandle<()>> {
        let tls = Tls::new(certificate, config.clients.take())?;
        let router = Gate::new(&self.cluster, config.lenient_dry_runs.clone()).router();
        let listener = listen(config.gate_port).await?;
        let server = server::serve(listener, tls, router, self.shutdown.clone());
        Ok(self.tasks.spawn_on_own_thread("the gate", server)?)
    }

    fn start_recording(
        &self,
        requests: mpsc::UnboundedReceiver<Request>,
        config: &Config,
    ) -> Recording {
        let lease = Lease::new(&self.cluster, &config.name, &config.identity);
        let (tell_leading, is_leading) = watch::channel(false);
        let contending = self
            .tasks
            .spawn("the lease", lease.clone().contend(tell_leading));
        let controller = Controller::new(
            self.cluster.clone(),
            config.controller,
            self.signals.clone(),
            self.started,
        );
        let controller = self.tasks.spawn("the controller", async move {
            Box::pin(controller.run(requests, is_leading)).await;
        });
        Recording {
            controller,
            contending,
            lease,
        }
    }

    fn start_integrations(&self, config: &Config) {
        if let Some((hindsight, cluster_name)) = config.fleet.clone() {
            let exchange = Exchange::new(&self.cluster, hindsight, cluster_name);
            self.tasks
                .spawn("the exchange with Hindsight", exchange.run());
        }
        match config.notify.connect() {
            Ok(Some(webhook)) => {
                let notifier = Notifier::new(&self.cluster, webhook, self.sending_notice.clone());
                self.tasks.spawn("the sending of notices", notifier.run());
            }
            Ok(None) => {}
            // A mistyped address must not take the gate down with it.
            Err(error) => tracing::error!(%error, "no notices will be sent"),
        }
    }

    /// Goes on answering while the Service forgets this pod, and then finishes the calls in flight.
    async fn stop_gate(&self, gate: JoinHandle<()>, drain: Duration) {
        self.shutdown.draining.cancel();
        tokio::time::sleep(drain).await;
        self.shutdown.stopping.cancel();
        let _ = gate.await;
    }

    /// Finishes what no other replica knows of, and then hands the lease over.
    async fn stop_recording(&self, recording: Recording) {
        let notes_written = async {
            while !self.cluster.notes.is_empty() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let _ = tokio::time::timeout(PATIENCE_FOR_NOTES, notes_written).await;
        let _no_more_notices =
            tokio::time::timeout(PATIENCE_FOR_NOTICE, self.sending_notice.lock()).await;
        recording.controller.abort();
        recording.contending.abort();
        recording.lease.release().await;
    }
}

/// Listens on both address families, where the node has both.
async fn listen(port: u16) -> Result<TcpListener> {
    let addresses = [
        SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)),
        SocketAddr::from((Ipv4Addr::UNSPECIFIED, port)),
    ];
    TcpListener::bind(&addresses[..])
        .await
        .with_context(|| format!("could not listen on port {port}"))
}
