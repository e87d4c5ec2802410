//! The workloads that an object with no pods is tied to.
//!
//! Kinds share their conventions, such as `selector` and `scaleTargetRef`. So these rules go by the names of fields, and
//! hold for custom kinds too.

use serde_json::Value as Json;

use crate::{
    api::{Affected, Affects, Kind, Target, Text, Tie},
    json::{Nested, fields, items, text_of},
    model::address::service_at,
    objects::{Inventory, OtherObject, Workload, WorkloadKind},
};

const MOST_LISTED: usize = 50;
const SELECTORS: [&str; 4] = [
    "selector",
    "podSelector",
    "endpointSelector",
    "workloadSelector",
];

/// Whom an edit reaches, given the object before it and after it.
pub fn affects<'a>(
    inventory: &Inventory,
    versions: impl IntoIterator<Item = &'a OtherObject>,
) -> Affects {
    let tied = versions
        .into_iter()
        .map(|object| tied_to(inventory, object));
    listing(tied.flatten().collect())
}

/// Each workload once, by its closest tie.
pub(super) fn listing(mut workloads: Vec<Affected>) -> Affects {
    workloads.sort();
    workloads.dedup_by(|later, first| later.workload == first.workload);
    let whole_namespace = workloads.len() > MOST_LISTED;
    if whole_namespace {
        workloads.clear();
    }
    Affects {
        workloads,
        whole_namespace,
    }
}

pub(super) fn tied_to(inventory: &Inventory, object: &OtherObject) -> Vec<Affected> {
    let (target, content) = (&object.target, object.content().unwrap_or_default());
    let mut references = References::default();
    references.collect("", content.at(&["spec"]), &target.namespace);
    let accounts = accounts(inventory, target, &content);
    let graph = inventory.graph();
    let tie_of = |workload: &Workload| {
        let own = workload.target();
        let mut owners = workload.meta.owner_references.iter();
        let mut services = graph.serves.to(&own).iter();
        if owners.any(|owner| owner.kind == target.kind.name() && owner.name == target.name) {
            Some(Tie::Owned)
        } else if references.workloads.contains(&own) {
            Some(Tie::Scaled)
        } else if accounts.iter().any(|account| account.is_of(workload)) {
            Some(Tie::Authorised)
        } else if selects(content.at(&["spec"]), workload) {
            Some(Tie::Selected)
        } else if services.any(|service| references.services.contains(service)) {
            Some(Tie::RoutedTo)
        } else {
            names(workload, target).then_some(Tie::NamesIt)
        }
    };
    let mut namespaces: Vec<_> = accounts.iter().map(|account| &account.namespace).collect();
    namespaces.push(&target.namespace);
    namespaces.sort();
    namespaces.dedup();
    let mut tied = Vec::new();
    for namespace in namespaces {
        for workload in inventory.workloads(namespace) {
            // Only a binding reaches beyond its own namespace.
            let is_in_reach = |tie: &Tie| *namespace == target.namespace || *tie == Tie::Authorised;
            if let Some(tie) = tie_of(workload).filter(is_in_reach) {
                let workload = workload.target();
                tied.push(Affected { workload, tie });
            }
        }
    }
    tied
}

/// The workloads and the Services that an object's spec points at.
#[derive(Default)]
struct References {
    workloads: Vec<Target>,
    services: Vec<Target>,
}

impl References {
    /// `key` is the field that `value` is of, or is an item of.
    fn collect(&mut self, key: &str, value: &Json, namespace: &Text) {
        let name = value.at(&["name"]).as_str();
        let kind = value.at(&["kind"]).as_str();
        // KEDA leaves the kind out for a Deployment.
        let kind = kind.or((key == "scaleTargetRef").then_some("Deployment"));
        if let Some((workload, name)) = kind.and_then(WorkloadKind::named).zip(name) {
            self.workloads
                .push(Target::new(workload.kind, namespace.clone(), name));
        }
        let host = match key {
            "service" | "services" | "backendRefs" | "to" => name.or(value.as_str()),
            "serviceName" | "host" => value.as_str(),
            _ => None,
        };
        self.services
            .extend(host.and_then(|host| service_at(host, namespace)));
        for item in items(value) {
            self.collect(key, item, namespace);
        }
        for (field, value) in fields(value) {
            self.collect(field, value, namespace);
        }
    }
}

fn selects(spec: &Json, workload: &Workload) -> bool {
    let mut selectors = SELECTORS
        .iter()
        .filter_map(|key| Some((*key, spec.get(key)?)));
    selectors.any(|(key, selector)| match fields(selector).next() {
        // An empty selector is every pod for a network policy, and none for a Service.
        None => matches!(key, "podSelector" | "endpointSelector"),
        Some(_) => matches_labels(selector, &workload.template.labels),
    })
}

/// A selector is a `LabelSelector`, or only the labels.
fn matches_labels(selector: &Json, labels: &[(Text, Text)]) -> bool {
    let value_of = |wanted: &str| {
        let label = labels.iter().find(|(key, _)| key == wanted);
        label.map(|(_, value)| value.as_str())
    };
    let holds = |expression: &Json| {
        let value = value_of(expression.at(&["key"]).as_str().unwrap_or_default());
        let mut listed = items(expression.at(&["values"]));
        let is_listed = value.is_some() && listed.any(|listed| listed.as_str() == value);
        match expression.at(&["operator"]).as_str() {
            Some("In") => is_listed,
            Some("NotIn") => !is_listed,
            Some("Exists") => value.is_some(),
            _ => value.is_none(),
        }
    };
    fields(selector).all(|(key, wanted)| match key {
        "matchExpressions" => items(wanted).all(holds),
        "matchLabels" | "labels" if wanted.is_object() => matches_labels(wanted, labels),
        _ => value_of(key) == Some(&text_of(wanted)),
    })
}

/// A service account, or with no name, every one in its namespace.
struct Account {
    namespace: Text,
    name: Option<Text>,
}

impl Account {
    fn of_subject(subject: &Json, own_namespace: &Text) -> Option<Self> {
        let name = subject.at(&["name"]).as_str()?;
        let (namespace, name) = match subject.at(&["kind"]).as_str()? {
            "ServiceAccount" => {
                let namespace = subject.at(&["namespace"]).as_str();
                (namespace.unwrap_or(own_namespace), Some(name))
            }
            "Group" => (name.strip_prefix("system:serviceaccounts:")?, None),
            _ => {
                let account = name.strip_prefix("system:serviceaccount:")?;
                let (namespace, name) = account.split_once(':')?;
                (namespace, Some(name))
            }
        };
        Some(Self {
            namespace: namespace.into(),
            name: name.map(Text::from),
        })
    }

    fn is_of(&self, workload: &Workload) -> bool {
        let runs_as = |name: &Text| {
            let account = workload.pod().and_then(|pod| pod.service_account_name);
            account.as_deref().unwrap_or("default") == name
        };
        workload.meta.namespace == self.namespace && self.name.as_ref().is_none_or(runs_as)
    }
}

/// Those that a binding names, or that the bindings of a Role do.
fn accounts(inventory: &Inventory, object: &Target, content: &Json) -> Vec<Account> {
    let of_binding = |binding: &Json| -> Vec<Account> {
        let subjects = items(binding.at(&["subjects"]));
        subjects
            .filter_map(|subject| Account::of_subject(subject, &object.namespace))
            .collect()
    };
    if object.kind != Kind::of(Kind::RBAC_GROUP, "Role") {
        return of_binding(content);
    }
    let bindings = inventory.others(Kind::of(Kind::RBAC_GROUP, "RoleBinding"), &object.namespace);
    let binds_it = |binding: &Json| {
        let role = binding.at(&["roleRef"]);
        role.at(&["kind"]) == "Role" && role.at(&["name"]) == object.name.as_str()
    };
    let bindings = bindings.filter_map(|binding| binding.content());
    bindings
        .filter(binds_it)
        .flat_map(|binding| of_binding(&binding))
        .collect()
}

/// Whether one of the template's values is the object's name. Pods never name a kind that finds them by itself.
fn names(workload: &Workload, object: &Target) -> bool {
    let finds_its_own = object.kind == Kind::Service
        || matches!(
            object.kind.group(),
            Kind::RBAC_GROUP | "networking.k8s.io" | "autoscaling"
        );
    let mut settings = workload.template.settings.iter();
    !finds_its_own && settings.any(|(_, entry)| entry.value.text() == object.name)
}
