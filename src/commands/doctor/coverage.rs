//! What is protected: each namespace's labels, and which production workloads a failure elsewhere can hold.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::finding::{Diagnosis, Finding, ok, warning};
use crate::{
    api::{ExperienceSpec, Outcome, Target, Text, names},
    change::{Identity, State, Transition},
    history::{Scope, Scopes, World, describe},
    model::image,
    objects::Workload,
    words,
};

const MOST_LISTED: usize = 30;

/// A workload, as the judge would tell it from others.
struct Known {
    target: Target,
    identity: Identity,
    spec: ExperienceSpec,
}

impl Known {
    fn new(workload: &Arc<Workload>, scopes: &Scopes) -> Self {
        let state = State::resolve(&workload.template, |_| None);
        let transition = Transition::of_workload(None, workload, state.into());
        let spec = describe(
            &transition,
            scopes,
            Outcome::default(),
            jiff::Timestamp::UNIX_EPOCH,
        );
        Self {
            target: transition.target,
            identity: transition.identity,
            spec,
        }
    }

    fn is_production(&self) -> bool {
        self.spec.environment.as_deref() == Some("production")
    }

    /// Whether its failures can hold its twin in production.
    fn can_hold(&self) -> bool {
        !matches!(self.spec.environment.as_deref(), None | Some("preview"))
    }

    /// Whether the other is in another namespace of the same tenant.
    fn shares_with(&self, other: &Self) -> bool {
        other.target.namespace != self.target.namespace && other.spec.tenant == self.spec.tenant
    }

    fn is_twin_of(&self, other: &Self) -> bool {
        self.shares_with(other) && self.identity.is_service_of(&other.spec)
    }

    fn place(&self) -> String {
        format!(
            "{}/{}",
            self.target.namespace,
            self.target.reference().shortest()
        )
    }

    fn label_as(&self, service: &str) -> String {
        let target = &self.target;
        format!(
            "kubectl -n {} label --overwrite {target} precedent.dev/service={service}",
            target.namespace
        )
    }

    fn repositories(&self) -> BTreeSet<&str> {
        self.identity
            .images
            .iter()
            .map(|name| image::repository(name))
            .collect()
    }
}

pub(super) fn findings(
    world: &World,
    default_mode: &str,
    is_watched: impl Fn(&Text) -> bool,
) -> Vec<Finding> {
    let scopes = world.history.scopes();
    let mut namespaces = Vec::new();
    let mut alike: BTreeMap<String, Vec<&Text>> = BTreeMap::new();
    for (name, scope) in scopes.namespaces() {
        let is_used =
            *scope != Scope::default() || world.inventory.workloads(name).next().is_some();
        if is_used && is_watched(name) {
            namespaces.push(name);
            let mode = scope.mode.as_deref().unwrap_or(default_mode);
            let environment = labelled("environment", scopes.environment(name).as_ref());
            let tenant = labelled("tenant", scope.tenant.as_ref());
            alike
                .entry(format!("{mode} mode, {environment}, {tenant}"))
                .or_default()
                .push(name);
        }
    }
    let mut findings = Vec::new();
    for (labels, names) in alike {
        findings.push(ok(format!("{}: {labels}", listed(&names))).of("namespace"));
    }
    for diagnosis in environments(scopes, &namespaces)
        .into_iter()
        .chain(twins(world, &namespaces))
    {
        findings.push(diagnosis.of("promotion"));
    }
    findings
}

fn labelled(label: &str, value: Option<&Text>) -> String {
    match value {
        Some(value) => format!("{label} {value}"),
        None => format!("no {label}"),
    }
}

pub(super) fn listed(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = names.iter().take(MOST_LISTED).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

fn label(namespace: &str, environment: &str) -> String {
    format!(
        "kubectl label --overwrite namespace {namespace} {}={environment}",
        names::ENVIRONMENT
    )
}

fn reads_as_production(name: &str) -> bool {
    let has = |list| {
        words::words(name).any(|word| words::listed(word.trim_end_matches(char::is_numeric), list))
    };
    has("prod prd production live") && !has("pre non not")
}

fn environments(scopes: &Scopes, namespaces: &[&Text]) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    let mut has_production = false;
    for name in namespaces {
        match scopes.environment(name) {
            Some(written) if written == "production" => has_production = true,
            Some(written) if reads_as_production(&written) => diagnoses.push(warning(
                format!("{name} has the environment {written}, which does not count as production"),
                format!("If it is, run: {}", label(name, "production")),
            )),
            _ => {}
        }
    }
    if !has_production {
        let guess = namespaces.iter().find(|name| reads_as_production(name));
        let command = label(guess.map_or("NAME", |name| name), "production");
        let detail = "no namespace is production, so a failure in staging holds nothing there";
        diagnoses.push(warning(detail, format!("Run: {command}")));
    }
    diagnoses
}

/// Which workloads in production have a twin elsewhere whose failures can hold them.
fn twins(world: &World, namespaces: &[&Text]) -> Vec<Diagnosis> {
    let workloads = namespaces
        .iter()
        .flat_map(|name| world.inventory.workloads(name));
    let all: Vec<_> = workloads
        .filter(|workload| workload.borrowed().is_none() && workload.flagger_target().is_none())
        .map(|workload| Known::new(workload, world.history.scopes()))
        .collect();
    let (mut paired, mut alone, mut diagnoses) = (Vec::new(), Vec::new(), Vec::new());
    for workload in all.iter().filter(|workload| workload.is_production()) {
        if let Some(twin) = all
            .iter()
            .find(|other| workload.is_twin_of(other) && other.can_hold())
        {
            paired.push(format!("{} with {}", workload.place(), twin.place()));
        } else {
            alone.push(workload.place());
            diagnoses.extend(unlabelled_twin(workload, &all).or_else(|| lookalike(workload, &all)));
        }
    }
    for (lead, names) in [
        ("protected by a twin", paired),
        ("with no twin elsewhere", alone),
    ] {
        if !names.is_empty() {
            diagnoses.push(ok(format!("{lead}: {}", listed(&names))));
        }
    }
    diagnoses
}

fn unlabelled_twin(workload: &Known, all: &[Known]) -> Option<Diagnosis> {
    let twin = all
        .iter()
        .find(|other| workload.is_twin_of(other) && other.spec.environment.is_none())?;
    Some(warning(
        format!(
            "a failure of {} cannot hold {}, because its namespace has no environment",
            twin.place(),
            workload.place()
        ),
        format!("Run: {}", label(&twin.target.namespace, "staging")),
    ))
}

fn lookalike(workload: &Known, all: &[Known]) -> Option<Diagnosis> {
    let (other, service) = all
        .iter()
        .filter(|other| workload.shares_with(other) && !other.is_production())
        .find_map(|other| Some((other, shared_name(workload, other)?)))?;
    Some(warning(
        format!(
            "{} and {} look like one service, and count as two",
            workload.place(),
            other.place()
        ),
        format!(
            "If they are one, put this label in both manifests, or run: {} && {}",
            workload.label_as(&service),
            other.label_as(&service)
        ),
    ))
}

/// What is left of two names that differ by a word, as `staging-shop` and `prod-shop` do, if both run one image.
fn shared_name(one: &Known, other: &Known) -> Option<String> {
    if one.target.kind != other.target.kind || one.repositories() != other.repositories() {
        return None;
    }
    let [ours, theirs] = [one, other].map(|known| known.target.name.split('-').collect::<Vec<_>>());
    let mut shared = ours.clone();
    shared.retain(|word| theirs.contains(word));
    let is_alike = !shared.is_empty() && ours.len().max(theirs.len()) <= shared.len() + 1;
    is_alike.then(|| shared.join("-"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{app, object};

    fn said(environments: [Option<&str>; 2], names: [&str; 2]) -> String {
        let mut world = World::default();
        for ((namespace, environment), name) in
            ["staging", "prod"].into_iter().zip(environments).zip(names)
        {
            world.store(object(&json!({"kind": "Namespace", "metadata": {"name": namespace, "labels": {names::ENVIRONMENT: environment}}})));
            world.store(object(
                &app()
                    .metadata(json!({"name": name, "namespace": namespace}))
                    .json(),
            ));
        }
        findings(&world, "enforce", |_| true)
            .iter()
            .map(|finding| format!("{} {:?}\n", finding.detail, finding.remedy))
            .collect::<Vec<_>>()
            .concat()
    }

    #[test]
    fn each_gap_in_a_promotions_protection_is_named_with_its_command() {
        let (labelled, same) = ([Some("staging"), Some("prod")], ["shop"; 2]);
        for (said, expected) in [
            (
                said([None; 2], same),
                "namespace prod precedent.dev/environment=production",
            ),
            (
                said([Some("preprod"), Some("prod-eu")], same),
                "prod has the environment prod-eu",
            ),
            (
                said([None, Some("prod")], same),
                "namespace staging precedent.dev/environment=staging",
            ),
            (
                said(labelled, ["staging-shop", "prod-shop"]),
                "deploy/staging-shop precedent.dev/service=shop",
            ),
            (
                said(labelled, ["cart", "shop"]),
                "with no twin elsewhere: prod/shop",
            ),
            (
                said(labelled, same),
                "protected by a twin: prod/shop with staging/shop",
            ),
        ] {
            assert!(
                said.contains(expected) && !said.contains("environment preprod, which"),
                "{said}"
            );
        }
    }
}
