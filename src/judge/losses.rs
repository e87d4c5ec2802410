//! Rule 6: removing or renaming what a consumer needs.

use std::collections::BTreeSet;

use super::{
    Finding, Rule,
    consumers::{Consumer, Need, declared_setting, named_keys},
};
use crate::{
    api::{Change, DependencySpec, Target, Text, Verdict},
    change::{Bundle, Edit, State, Transition},
    model::Path,
    objects::{ConfigMap, Meta, Port, Service, Workload},
    settings::ReadAs,
};

/// `consumers` are the surest first.
pub fn finding(consumers: &[Consumer], may_hold: bool) -> Option<Finding> {
    let first = consumers.first()?;
    let names: BTreeSet<_> = consumers.iter().map(|consumer| &consumer.name).collect();
    let others = match names.len() - 1 {
        0 => String::new(),
        count => format!(" (and {count} more)"),
    };
    let unless = if first.holds || first.declared {
        ""
    } else {
        ", unless this release updates it too"
    };
    let headline = format!(
        "potentially breaking: {} needs {}{others}{unless}",
        first.name, first.needs
    );
    let (verdict, score) = match (first.holds, may_hold) {
        (true, true) => (Verdict::Hold, 90),
        (true, false) => (Verdict::Canary, 70),
        (false, _) => (Verdict::Canary, 60),
    };
    let found_in = |consumer: &Consumer| consumer.found_in.clone();
    Some(Finding {
        score,
        rests_on: consumers.iter().filter_map(found_in).collect(),
        ..Finding::new(Rule::Consumer, verdict, headline)
    })
}

/// Those whom the edit of `object` may break, taking every object as it will be afterwards. The surest come first.
pub fn affected(bundle: &Bundle<'_>, object: &Target, own: Option<&Transition>) -> Vec<Consumer> {
    let (_, afterwards) = bundle.meta(object);
    let mut consumers = Vec::new();
    for spec in bundle.declared(object) {
        match own {
            Some(transition) => {
                consumers.extend(declared_loss(&object.namespace, spec, transition));
            }
            None if afterwards.is_none() => {
                consumers.push(Consumer::of_declaration(&object.namespace, spec));
            }
            None => {}
        }
    }
    if let Some(edit) = bundle.config_maps.get(object) {
        consumers.extend(key_losses(bundle, object, edit));
    }
    if let Some(Edit {
        before: Some(before),
        after: Some(after),
    }) = bundle.workloads.get(object)
        && (before.template.labels != after.template.labels
            || before.template.ports != after.template.ports)
    {
        let serving = bundle
            .services_in(&object.namespace)
            .filter(|service| service.selects(&before.template));
        consumers
            .extend(serving.filter_map(|service| service_loss(bundle, service, before, after)));
    }
    consumers.sort_by(|one, other| (!one.holds, one).cmp(&(!other.holds, other)));
    consumers.dedup();
    consumers
}

fn declared_loss(
    namespace: &Text,
    spec: &DependencySpec,
    transition: &Transition,
) -> Option<Consumer> {
    let mut consumer = Consumer::of_declaration(namespace, spec);
    let needed = declared_setting(spec);
    let is_needed = |change: &&Change| {
        needed
            .as_ref()
            .is_none_or(|needed| change.setting.is_within(needed))
    };
    let mut removals = transition
        .changes
        .iter()
        .filter(is_needed)
        .filter(|change| change.to.is_none());
    let gone = needed
        .clone()
        .filter(|needed| !transition.after.has_within(needed));

    if let Some(lost) = removals
        .clone()
        .find(|removal| is_lost(removal, &transition.after))
    {
        return Some(consumer.needing(Need::Setting(gone.unwrap_or_else(|| lost.setting.clone()))));
    }
    // Nothing says which of a list's values the consumer needs, or what is in a file that stopped parsing.
    let shortened_list = removals
        .find(|removal| removal.item)
        .map(|removal| removal.setting.clone());
    let was_there = |needed: &Path| {
        transition
            .before
            .as_ref()
            .is_some_and(|before| before.has_within(needed))
    };
    let unsure = shortened_list.or(gone.filter(was_there))?;
    consumer.holds = false;
    Some(consumer.needing(Need::Setting(unsure)))
}

/// What became a subtree is still there, and so is a file whose lines were edited.
fn is_lost(removal: &Change, after: &State) -> bool {
    let setting = &removal.setting;
    let whole = if setting.is_line() {
        setting.origin()
    } else {
        setting.clone()
    };
    !removal.item && !after.has_within(&whole)
}

fn key_losses(bundle: &Bundle<'_>, object: &Target, edit: &Edit<ConfigMap>) -> Vec<Consumer> {
    let Some(before) = bundle.predecessor(object) else {
        return Vec::new();
    };
    let provider = match &edit.after {
        Some(after) if after.meta.release().is_some() => &after.meta,
        _ => &before.meta,
    };
    let mut losses = Vec::new();
    for workload in bundle.consumers(object) {
        let mut lose = |need, is_certain: bool| {
            let mut consumer = Consumer::of_workload(workload, object, need);
            consumer.holds = is_certain && are_of_other_releases(&workload.meta, provider);
            losses.push(consumer);
        };
        for reference in workload
            .template
            .references
            .iter()
            .filter(|reference| reference.config_map == object.name)
        {
            let Some(after) = &edit.after else {
                if !reference.optional {
                    lose(Need::Object(object.clone()), true);
                }
                continue;
            };
            // A `subPath` mount of a key that is gone is empty, and its pods still start.
            let is_required = !reference.optional
                && !matches!(reference.usage, ReadAs::Files { sub_path: true, .. });
            for key in named_keys(reference)
                .iter()
                .filter(|key| before.has(key) && !after.has(key))
            {
                lose(Need::Key(key.clone()), is_required);
            }
        }
    }
    losses
}

fn service_loss(
    bundle: &Bundle<'_>,
    service: &Service,
    before: &Workload,
    after: &Workload,
) -> Option<Consumer> {
    let loss = |need, is_certain: bool| {
        let mut consumer = Consumer::of_service(service, after, need);
        consumer.holds = is_certain && are_of_other_releases(&service.meta, &after.meta);
        Some(consumer)
    };
    if let Some((key, value)) = service
        .selector
        .iter()
        .find(|label| !after.template.labels.contains(label))
        .cloned()
    {
        let mut workloads = bundle.workloads_in(&service.meta.namespace);
        let is_left_empty = !workloads.any(|other| service.selects(&other.template));
        return loss(Need::Label { key, value }, is_left_empty);
    }
    let is_lost =
        |port: &Text| before.template.ports.contains(port) && !after.template.ports.contains(port);
    service.ports.iter().find_map(|port| match port {
        Port::Named(name) if is_lost(name) => loss(Need::Port(name.clone()), true),
        // A container may listen on a port that it does not declare.
        Port::Numbered(number) if is_lost(number) => loss(Need::Port(number.clone()), false),
        _ => None,
    })
}

/// One release may be about to update both, but it cannot update another's objects.
fn are_of_other_releases(consumer: &Meta, provider: &Meta) -> bool {
    match (consumer.release(), provider.release()) {
        (Some(theirs), Some(ours)) => theirs.tool == ours.tool && theirs.name != ours.name,
        _ => false,
    }
}
