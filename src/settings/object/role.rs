//! A Role as what it allows on each resource, however its rules are grouped and ordered.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use crate::{
    json::{Nested, items},
    settings::{Entry, Settings},
};

/// A rule grants every combination of its groups, resources and names, which may be far more than its text suggests.
const MOST_GRANTS: usize = 20_000;

/// Such as `rules[jobs.batch].verbs`, or `rules[configmaps (leader)].verbs` for one object.
pub(super) fn settings(rules: &Json) -> Option<Settings> {
    let mut allowed: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    let mut grants = 0;
    for rule in items(rules) {
        let verbs = listed(rule, "verbs");
        for resource in resources(rule) {
            grants += verbs.len().max(1);
            if grants > MOST_GRANTS {
                return None;
            }
            allowed.entry(resource).or_default().extend(&verbs);
        }
    }
    let mut settings = Settings::default();
    for (resource, verbs) in allowed {
        let verbs = Vec::from_iter(verbs);
        let entry = Entry::public(&format!("[{}]", verbs.join(", "))).listing(verbs);
        settings.insert(None, format!("rules[{resource}].verbs"), entry);
    }
    Some(settings)
}

fn resources(rule: &Json) -> impl Iterator<Item = String> {
    let kinds = listed(rule, "apiGroups").into_iter().flat_map(|group| {
        let resources = listed(rule, "resources").into_iter();
        resources.map(move |resource| match group {
            "" => resource.to_owned(),
            group => format!("{resource}.{group}"),
        })
    });
    kinds.flat_map(|kind| match listed(rule, "resourceNames").as_slice() {
        [] => vec![kind],
        names => names
            .iter()
            .map(|name| format!("{kind} ({name})"))
            .collect(),
    })
}

fn listed<'a>(rule: &'a Json, field: &str) -> Vec<&'a str> {
    items(rule.at(&[field])).filter_map(Json::as_str).collect()
}
