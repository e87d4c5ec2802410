//! Rule 7: removing or renaming what a consumer needs.

use schemars::JsonSchema;
use serde::Serialize;
use smol_str::format_smolstr;

use super::{Finding, Rule};
use crate::{
    api::{Change, DependencySpec, Kind, Target, Text, Verdict},
    change::{Bundle, Edit, Transition},
    objects::{ConfigMap, Inventory, Meta, Port, Service, Workload},
    settings::{ReadAs, Reference, base_name, path},
};

const EVERYTHING: &str = "all of it";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Consumer {
    pub name: Text,
    /// What it depends on.
    pub object: Target,
    /// The key, port, label or setting that it names.
    pub needs: Text,
    /// Whether a `ConsumerDependency` says so, or it was found in the cluster.
    pub declared: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contact: Option<Text>,
    /// It is declared, or is certain to break and belongs to another release.
    #[serde(skip)]
    pub(super) holds: bool,
}

impl Consumer {
    pub fn of_declaration(namespace: &Text, spec: &DependencySpec) -> Self {
        let (object, needs) = (
            spec.target_ref.within(namespace),
            declared_setting(spec).unwrap_or(EVERYTHING.into()),
        );
        Self {
            name: spec.consumer.clone(),
            object,
            needs,
            declared: true,
            contact: spec.contact.clone(),
            holds: true,
        }
    }

    fn found(kind: &str, consumer: &Meta, object: &Target, needs: Text) -> Self {
        Self {
            name: format_smolstr!("{kind}/{}", consumer.name),
            object: object.clone(),
            needs,
            declared: false,
            contact: None,
            holds: false,
        }
    }

    fn holding_if(self, is_certain: bool, consumer: &Meta, provider: &Meta) -> Self {
        let releases = consumer.release().zip(provider.release());
        Self {
            holds: is_certain
                && releases.is_some_and(|(theirs, ours)| {
                    theirs.tool == ours.tool && theirs.name != ours.name
                }),
            ..self
        }
    }

    /// As in "E-Learning App (#learning) needs config.a.yaml:description".
    pub fn sentence(&self) -> String {
        let contact = self
            .contact
            .as_ref()
            .map(|contact| format!(" ({contact})"))
            .unwrap_or_default();
        format!("{}{contact} needs {}", self.name, self.needs)
    }
}

pub(super) fn finding(consumers: &[Consumer], may_hold: bool) -> Option<Finding> {
    let first = consumers.first()?;
    let others = consumers
        .iter()
        .filter(|it| it.name != first.name)
        .map(|it| &it.name)
        .collect::<std::collections::BTreeSet<_>>()
        .len();
    let others = if others > 0 {
        format!(" (and {others} more)")
    } else {
        String::new()
    };
    let mut finding = Finding::new(
        Rule::Consumer,
        Verdict::Canary,
        format!(
            "potentially breaking: {} needs {}{others}",
            first.name, first.needs
        ),
    );
    if first.holds && may_hold {
        finding.verdict = Verdict::Hold;
    } else if !first.holds && !first.declared {
        finding
            .headline
            .push_str(", unless this release updates it too");
    }
    finding.score = match (finding.verdict, first.holds) {
        (Verdict::Hold, _) => 90,
        (_, true) => 70,
        (_, false) => 60,
    };
    Some(finding)
}

/// Those whom the edit of `object` may break, taking every object as it will be afterwards. The surest come first.
pub(super) fn affected(
    bundle: &Bundle<'_>,
    object: &Target,
    own: Option<&Transition>,
) -> Vec<Consumer> {
    let is_deleted = bundle.meta(object).1.is_none();
    let declared = bundle
        .declared(object)
        .filter(|_| is_deleted || own.is_some());
    let mut consumers: Vec<_> = declared
        .filter_map(|spec| declared_loss(&object.namespace, spec, own))
        .collect();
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
        let served = bundle
            .services_in(&object.namespace)
            .filter(|service| service.selects(&before.template));
        consumers.extend(served.filter_map(|service| service_loss(bundle, service, before, after)));
    }
    consumers.sort_by(|a, b| (!a.holds, a).cmp(&(!b.holds, b)));
    consumers.dedup();
    consumers
}

/// A declared setting in the spelling of its object's own settings: a ConfigMap's keys are all `config.KEY`.
pub fn declared_setting(spec: &DependencySpec) -> Option<Text> {
    Some(own_spelling(spec.target_ref.kind, spec.setting.as_ref()?))
}

fn own_spelling(kind: Kind, setting: &Text) -> Text {
    match kind {
        Kind::ConfigMap if !setting.starts_with("config.") => {
            format_smolstr!("config.{}", setting.trim_start_matches("env."))
        }
        _ => setting.clone(),
    }
}

fn declared_loss(
    namespace: &Text,
    spec: &DependencySpec,
    own: Option<&Transition>,
) -> Option<Consumer> {
    let (consumer, needed) = (
        Consumer::of_declaration(namespace, spec),
        declared_setting(spec),
    );
    let Some(transition) = own else {
        return Some(consumer);
    };
    // What became a subtree is still there, and so is a file whose lines were edited.
    let is_lost = |change: &&Change| {
        let whole = if path::is_line(&change.setting) {
            change.setting.split(':').next().unwrap_or_default().into()
        } else {
            change.setting.clone()
        };
        change.to.is_none() && !change.item && !transition.after.has_within(&whole)
    };
    let mut covered = transition.changes.iter().filter(|change| {
        needed
            .as_ref()
            .is_none_or(|needed| path::is_within(&change.setting, needed))
    });
    let Some(lost) = covered.clone().find(is_lost) else {
        // Nothing says which of a list's values the consumer needs, or what is in a file that stopped parsing.
        let was_there = |needed: &Text| {
            transition
                .before
                .as_ref()
                .is_some_and(|before| before.has_within(needed))
        };
        let unread = needed
            .clone()
            .filter(|needed| was_there(needed) && !transition.after.has_within(needed));
        let shortened = covered
            .find(|change| change.item && change.to.is_none())
            .map(|it| it.setting.clone());
        return Some(Consumer {
            needs: shortened.or(unread)?,
            holds: false,
            ..consumer
        });
    };
    let needs = needed
        .filter(|needed| !transition.after.has_within(needed))
        .unwrap_or_else(|| lost.setting.clone());
    Some(Consumer { needs, ..consumer })
}

/// The keys that a reference names, and whether pods cannot start without them.
fn named_keys(reference: &Reference) -> (&[Text], bool) {
    match &reference.usage {
        ReadAs::Variable { key, .. } => (std::slice::from_ref(key), !reference.optional),
        ReadAs::Files { keys, sub_path, .. } => (keys, !reference.optional && !sub_path),
        ReadAs::Variables { .. } => (&[], false),
    }
}

fn key_losses(bundle: &Bundle<'_>, object: &Target, edit: &Edit<ConfigMap>) -> Vec<Consumer> {
    let Some(before) = bundle.predecessor(object) else {
        return Vec::new();
    };
    let provider = edit
        .after
        .as_deref()
        .filter(|after| after.meta.release().is_some())
        .unwrap_or(&before);
    let mut losses = Vec::new();
    for consumer in bundle.consumers(object) {
        let found =
            |needs, is_certain| {
                Consumer::found(consumer.kind.kind.short(), &consumer.meta, object, needs)
                    .holding_if(is_certain, &consumer.meta, &provider.meta)
            };
        for reference in consumer
            .template
            .references
            .iter()
            .filter(|reference| reference.config_map == object.name)
        {
            let (keys, is_certain) = named_keys(reference);
            match &edit.after {
                Some(after) => {
                    let lost = keys.iter().filter(|key| before.has(key) && !after.has(key));
                    losses.extend(lost.map(|key| found(format_smolstr!("key {key}"), is_certain)));
                }
                None if reference.optional => {}
                None => losses.push(found(format_smolstr!("{object}"), true)),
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
    let found = |needs, is_certain| {
        Consumer::found("service", &service.meta, &after.target(), needs).holding_if(
            is_certain,
            &service.meta,
            &after.meta,
        )
    };
    if let Some((key, value)) = service
        .selector
        .iter()
        .find(|label| !after.template.labels.contains(label))
    {
        let is_alone = !bundle
            .workloads_in(&service.meta.namespace)
            .any(|other| service.selects(&other.template));
        return Some(found(format_smolstr!("label {key}={value}"), is_alone));
    }
    let is_lost =
        |port: &Text| before.template.ports.contains(port) && !after.template.ports.contains(port);
    service.ports.iter().find_map(|port| match port {
        Port::Named(name) => is_lost(name).then(|| found(format_smolstr!("port {name}"), true)),
        // A container may listen on a port that it does not declare.
        Port::Numbered(number) => {
            is_lost(number).then(|| found(format_smolstr!("port {number}"), false))
        }
    })
}

/// Everyone who is known to need `object`, or one setting or key of it.
pub fn of(inventory: &Inventory, object: &Target, setting: Option<Text>) -> Vec<Consumer> {
    let setting = setting.map(|setting| own_spelling(object.kind, &setting));
    let needs = |it: &Consumer, setting: &str| {
        let needed = it.needs.replacen("key ", "config.", 1);
        it.needs == EVERYTHING
            || path::is_within(setting, &needed)
            || path::is_within(&needed, setting)
    };
    let mut consumers = within(inventory, &object.namespace);
    consumers.retain(|it| {
        it.object.kind == object.kind && base_name(&it.object.name) == base_name(&object.name)
    });
    consumers.retain(|it| setting.as_ref().is_none_or(|setting| needs(it, setting)));
    consumers
}

/// Every known need in a namespace, the declared ones first.
pub fn within(inventory: &Inventory, namespace: &Text) -> Vec<Consumer> {
    let mut consumers: Vec<_> = inventory
        .dependencies(namespace)
        .map(|(_, spec)| Consumer::of_declaration(namespace, spec))
        .collect();
    for workload in inventory.workloads(namespace) {
        for reference in &workload.template.references {
            let object = Target::new(
                Kind::ConfigMap,
                namespace.clone(),
                base_name(&reference.config_map),
            );
            let needs = match named_keys(reference).0 {
                [] => vec![EVERYTHING.into()],
                keys => keys
                    .iter()
                    .map(|key| format_smolstr!("key {key}"))
                    .collect(),
            };
            consumers.extend(needs.into_iter().map(|needs| {
                Consumer::found(workload.kind.kind.short(), &workload.meta, &object, needs)
            }));
        }
        for service in inventory
            .services(namespace)
            .filter(|service| service.selects(&workload.template))
        {
            let labels = service
                .selector
                .iter()
                .map(|(key, value)| format_smolstr!("label {key}={value}"));
            let ports = service
                .ports
                .iter()
                .map(|(Port::Named(port) | Port::Numbered(port))| format_smolstr!("port {port}"));
            consumers.extend(
                labels.chain(ports).map(|needs| {
                    Consumer::found("service", &service.meta, &workload.target(), needs)
                }),
            );
        }
    }
    consumers.sort_by(|a, b| (!a.declared, a).cmp(&(!b.declared, b)));
    consumers.dedup();
    consumers
}
