//! What is protected: each namespace's labels, and which production workloads a failure elsewhere can hold.

use std::collections::{BTreeMap, BTreeSet};

use super::{Finding, Verdict, finding, ok, warning};
use crate::{
    api::{ExperienceSpec, Outcome, Target, Text, names},
    change::{Identity, State, Transition},
    history::{World, describe},
    settings::image,
    words,
};

const MOST_LISTED: usize = 30;

struct Known {
    target: Target,
    identity: Identity,
    spec: ExperienceSpec,
    is_production: bool,
}

pub(super) fn findings(
    world: &World,
    default_mode: &str,
    is_watched: impl Fn(&Text) -> bool,
) -> Vec<Finding> {
    let (scopes, inventory) = (world.history.scopes(), &world.inventory);
    let is_used = |name: &Text| {
        inventory.workloads(name).next().is_some()
            || scopes
                .get(name)
                .is_some_and(|it| *it != crate::history::Scope::default())
    };
    let namespaces: Vec<_> = scopes
        .namespaces()
        .filter(|(name, _)| is_watched(name) && is_used(name))
        .collect();
    let mut alike: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (name, scope) in &namespaces {
        let environment = scopes
            .environment(name)
            .map_or("no environment".into(), |it| format!("environment {it}"));
        let tenant = scope
            .tenant
            .as_ref()
            .map_or("no tenant".into(), |it| format!("tenant {it}"));
        let mode = scope.mode.as_deref().unwrap_or(default_mode);
        alike
            .entry(format!("{mode} mode, {environment}, {tenant}"))
            .or_default()
            .push(name);
    }
    let line = |(labels, names): (String, Vec<&str>)| format!("{}: {labels}", listed(&names));
    let mut findings: Vec<_> = alike
        .into_iter()
        .map(|it| finding("namespace", Ok(ok(line(it)))))
        .collect();
    let names: Vec<_> = namespaces.iter().map(|(name, _)| *name).collect();
    let verdicts = environments(world, &names)
        .into_iter()
        .chain(twins(world, &names));
    findings.extend(verdicts.map(|verdict| finding("promotion", Ok(verdict))));
    findings
}

fn listed(names: &[impl AsRef<str>]) -> String {
    let more =
        (names.len() > MOST_LISTED).then(|| format!(" and {} more", names.len() - MOST_LISTED));
    names
        .iter()
        .take(MOST_LISTED)
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join(", ")
        + &more.unwrap_or_default()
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

fn environments(world: &World, namespaces: &[&Text]) -> Vec<Verdict> {
    let environment = |name: &Text| world.history.scopes().environment(name);
    let almost = |name: &&Text| {
        let written =
            environment(name).filter(|it| it != "production" && reads_as_production(it))?;
        Some(warning(
            format!("{name} has the environment {written}, which does not count as production"),
            format!("If it is, run: {}", label(name, "production")),
        ))
    };
    let mut verdicts: Vec<_> = namespaces.iter().filter_map(almost).collect();
    if !namespaces
        .iter()
        .any(|name| environment(name).is_some_and(|it| it == "production"))
    {
        let guess = namespaces
            .iter()
            .find(|name| reads_as_production(name))
            .map_or("NAME", |name| name);
        let detail = "no namespace is production, so a failure in staging holds nothing there";
        verdicts.push(warning(
            detail,
            format!("Run: {}", label(guess, "production")),
        ));
    }
    verdicts
}

fn twins(World { inventory, history }: &World, namespaces: &[&Text]) -> Vec<Verdict> {
    let scopes = history.scopes();
    let known = |workload: &std::sync::Arc<crate::objects::Workload>| {
        let transition = Transition::of_workload(
            None,
            workload,
            State::resolve(&workload.template, |_| None).into(),
        );
        let spec = describe(
            &transition,
            scopes,
            Outcome::default(),
            jiff::Timestamp::UNIX_EPOCH,
        );
        Known {
            is_production: spec.environment.as_deref() == Some("production"),
            target: transition.target,
            identity: transition.identity,
            spec,
        }
    };
    let all: Vec<_> = namespaces
        .iter()
        .flat_map(|name| inventory.workloads(name))
        .map(known)
        .collect();
    let (mut paired, mut alone, mut verdicts) = (Vec::new(), Vec::new(), Vec::new());
    for it in all.iter().filter(|it| it.is_production) {
        let others = all.iter().filter(|other| {
            other.target.namespace != it.target.namespace && other.spec.tenant == it.spec.tenant
        });
        let mut same = others
            .clone()
            .filter(|other| it.identity.is_service_of(&other.spec));
        let place = |it: &Known| {
            format!(
                "{}/{}",
                it.target.namespace,
                it.target.reference().shortest()
            )
        };
        if let Some(twin) = same.clone().find(|other| {
            other
                .spec
                .environment
                .as_ref()
                .is_some_and(|it| it != "preview")
        }) {
            paired.push(format!("{} with {}", place(it), place(twin)));
            continue;
        }
        alone.push(place(it));
        if let Some(twin) = same.find(|other| other.spec.environment.is_none()) {
            let detail = format!(
                "a failure of {} cannot hold {}, because its namespace has no environment",
                place(twin),
                place(it)
            );
            verdicts.push(warning(
                detail,
                format!("Run: {}", label(&twin.target.namespace, "staging")),
            ));
        } else if let Some((other, name)) = others
            .filter(|other| !other.is_production)
            .find_map(|other| Some((other, shared_name(it, other)?)))
        {
            let label = |it: &Known| {
                format!(
                    "kubectl -n {} label --overwrite {} precedent.dev/service={name}",
                    it.target.namespace, it.target
                )
            };
            let detail = format!(
                "{} and {} look like one service, and count as two",
                place(it),
                place(other)
            );
            verdicts.push(warning(
                detail,
                format!(
                    "If they are one, put this label in both manifests, or run: {} && {}",
                    label(it),
                    label(other)
                ),
            ));
        }
    }
    let lists = [
        ("protected by a twin", paired),
        ("with no twin elsewhere", alone),
    ]
    .into_iter();
    verdicts.extend(
        lists
            .filter(|(_, names)| !names.is_empty())
            .map(|(lead, names)| ok(format!("{lead}: {}", listed(&names)))),
    );
    verdicts
}

/// What is left of two names that differ by a word, as `staging-shop` and `prod-shop` do, if both run one image.
fn shared_name(one: &Known, other: &Known) -> Option<String> {
    let [ours, theirs] = [one, other].map(|it| it.target.name.split('-').collect::<Vec<_>>());
    let shared: Vec<_> = ours
        .iter()
        .filter(|word| theirs.contains(word))
        .copied()
        .collect();
    let [our_images, their_images] = [one, other].map(|it| {
        it.identity
            .images
            .iter()
            .map(|it| image::repository(it))
            .collect::<BTreeSet<_>>()
    });
    let is_alike = !shared.is_empty() && ours.len().max(theirs.len()) <= shared.len() + 1;
    (is_alike && one.target.kind == other.target.kind && our_images == their_images)
        .then(|| shared.join("-"))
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
            .map(|it| format!("{} {:?}\n", it.detail, it.remedy))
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
