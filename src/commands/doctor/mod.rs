//! Whether the installation works, and what to do where it does not.

mod coverage;
mod finding;
mod operator;
mod replicas;
mod rights;
mod rollback;
mod signals;
mod stalls;
mod webhook;

use anyhow::{Context, Result};
use finding::{Diagnosis, failed, ok, warning};
pub use finding::{Finding, Status};
use kube::Client;

use super::{Backend, Installation, Wanted};
use crate::{
    api::{Text, names},
    cluster::definitions::is_installed,
    history::{Mode, World},
    objects::WorkloadKind,
    panics,
    text::counted,
};

const REINSTALL: &str = "Run `helm upgrade` on the chart again.";
const REPORT_IT: &str = "This is a fault in Precedent, so please report it.";

struct Doctor<'a> {
    client: &'a Client,
    installation: Installation,
}

pub async fn examine(backend: &Backend) -> Result<Vec<Finding>> {
    let client = backend.client()?;
    let found = Installation::find(client).await;
    let Some(installation) = found.context("could not list the cluster's Services")? else {
        let missing = failed(
            "Precedent is not installed: no namespace has its Service",
            "Install the chart, as the README shows.",
        );
        return Ok(vec![missing.of("install")]);
    };
    let doctor = Doctor {
        client,
        installation,
    };
    let (resources, mut world) = read_records(backend).await;
    doctor.await_leader().await;
    let mut findings = vec![
        resources.of("resources"),
        Finding::tried("replicas", doctor.replicas().await),
        Finding::tried("gate", doctor.gate(&world, &backend.namespace).await),
        Finding::tried("certificate", doctor.certificate().await),
        Finding::tried("permissions", doctor.permissions().await),
        Finding::tried("foresight", doctor.foresight().await),
        Finding::tried("usage", doctor.usage().await),
        Finding::tried("lease", doctor.lease().await),
        Finding::tried("kinds", doctor.kinds().await),
        Finding::tried("objects", doctor.objects().await),
        doctor.modes(&world).of("modes"),
    ];
    findings.extend(doctor.operator().await);
    findings.extend(doctor.stalls().await);

    let workloads = Wanted {
        objects_in: vec![None],
        workloads_only: true,
        ..Wanted::default()
    };
    match backend.load(&workloads, &mut Vec::new()).await {
        Ok(live) => {
            world.inventory = live.inventory;
            findings.push(doctor.rollback(&world).of("rollback"));
            findings.extend(doctor.coverage(&world));
            findings.extend(doctor.signals(&world).await);
        }
        Err(error) => findings.push(Finding::unchecked("promotion", &error)),
    }
    Ok(findings)
}

async fn read_records(backend: &Backend) -> (Diagnosis, World) {
    let mut notes = Vec::new();
    match backend.load(&Wanted::records(), &mut notes).await {
        Ok(world) if notes.is_empty() => {
            let records = counted(world.history.len(), "record");
            (ok(format!("both are served; {records}")), world)
        }
        Ok(world) => {
            let remedy = "Mend or delete what cannot be read, or run this with more permissions.";
            (warning(notes.join("; "), remedy), world)
        }
        Err(error) => {
            let remedy = "Run `helm upgrade` with crds.install=true.";
            (failed(format!("{error:#}"), remedy), World::default())
        }
    }
}

impl Doctor<'_> {
    fn is_watched(&self, namespace: &Text) -> bool {
        *namespace != self.installation.namespace
            && !namespace.starts_with("kube-")
            && !names::is_platforms(namespace)
            && !self.installation.excluded_namespaces.contains(namespace)
    }

    /// The command that shows the operator's log.
    fn logs(&self) -> String {
        let Installation {
            namespace, name, ..
        } = &self.installation;
        format!("kubectl -n {namespace} logs deploy/{name}")
    }

    /// One whose definition is not installed is left out.
    async fn kinds(&self) -> Result<Diagnosis> {
        let mut plurals = Vec::new();
        let kinds = self.installation.kinds.iter();
        for kind in kinds.filter_map(|kind| WorkloadKind::of(*kind)) {
            if is_installed(self.client, kind.resource).await? {
                plurals.push(format!("{}s", kind.resource.kind));
            }
        }
        Ok(ok(plurals.join(", ")))
    }

    fn modes(&self, world: &World) -> Diagnosis {
        let (mut labelled, mut mistyped) = (Vec::new(), Vec::new());
        for (name, scope) in world.history.scopes().namespaces() {
            match &scope.mode {
                Some(mode) if mode.parse::<Mode>().is_ok() => {
                    labelled.push(format!("{name}: {mode}"));
                }
                Some(mode) => mistyped.push(format!("{name}: {mode}")),
                None => {}
            }
        }
        labelled.truncate(10);
        mistyped.truncate(10);
        if !mistyped.is_empty() {
            return warning(
                format!(
                    "these labels are no mode, and only warn: {}",
                    mistyped.join(", ")
                ),
                format!("Set {} to enforce, warn or off.", names::MODE),
            );
        }
        let others = if labelled.is_empty() {
            "no namespace differs".into()
        } else {
            labelled.join(", ")
        };
        ok(format!("{} by default; {others}", self.installation.mode))
    }

    fn rollback(&self, world: &World) -> Diagnosis {
        rollback::diagnosis(world, self.installation.may_roll_back, |namespace| {
            self.is_watched(namespace)
        })
    }

    fn coverage(&self, world: &World) -> Vec<Finding> {
        let is_watched = |namespace: &Text| self.is_watched(namespace);
        match panics::catch(|| coverage::findings(world, &self.installation.mode, is_watched)) {
            Ok(findings) => findings,
            Err(panicked) => {
                let detail = format!("could not be checked: {panicked}");
                vec![warning(detail, REPORT_IT).of("promotion")]
            }
        }
    }
}
