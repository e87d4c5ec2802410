//! A Role as what it allows on each resource, however its rules are grouped and ordered.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use crate::{
    json::{Nested, items},
    model::Path,
    redact,
    settings::{Entry, Settings},
};

/// A rule grants every combination of its groups, resources and names, which may be far more than its text suggests.
const MOST_GRANTS: usize = 20_000;

pub(super) fn settings(rules: &Json) -> Option<Settings> {
    let mut allowed: BTreeMap<Path, BTreeSet<&str>> = BTreeMap::new();
    let mut grants = 0;
    for rule in items(rules) {
        let [groups, resources, names, verbs] =
            ["apiGroups", "resources", "resourceNames", "verbs"].map(|field| listed(rule, field));
        let sizes = [&groups, &resources, &names, &verbs].map(|list| list.len().max(1));
        grants = sizes
            .into_iter()
            .fold(1, usize::saturating_mul)
            .saturating_add(grants);
        if grants > MOST_GRANTS {
            return None;
        }
        for setting in combinations(&groups, &resources, &names) {
            allowed.entry(setting).or_default().extend(&verbs);
        }
    }
    let mut settings = Settings::default();
    for (setting, verbs) in allowed {
        let verbs = Vec::from_iter(verbs);
        let entry = Entry::public(&format!("[{}]", verbs.join(", "))).listing(verbs);
        settings.insert(None, setting, entry);
    }
    Some(settings)
}

/// The settings of a Role whose verbs count for this one's resource too, itself among them.
pub fn grants_covering(setting: &Path) -> Option<Vec<Path>> {
    let inner = setting
        .as_str()
        .strip_prefix("rules[")?
        .strip_suffix("].verbs")?;
    let (kind, name) = inner.split_once(" (").unwrap_or((inner, ""));
    let (resource, group) = kind.split_once('.').unwrap_or((kind, ""));
    let names = ["", name.trim_end_matches(')')];
    Some(combinations(&[group, "*"], &[resource, "*"], &names))
}

/// Such as `rules[jobs.batch].verbs`, or `rules[configmaps (leader)].verbs` for one object.
fn combinations(groups: &[&str], resources: &[&str], names: &[&str]) -> Vec<Path> {
    let names = if names.is_empty() { &[""] } else { names };
    let mut settings = Vec::new();
    for group in groups {
        let dot = if group.is_empty() { "" } else { "." };
        for resource in resources {
            settings.extend(names.iter().map(|name| match *name {
                "" => format!("rules[{resource}{dot}{group}].verbs").into(),
                name => format!("rules[{resource}{dot}{group} ({name})].verbs").into(),
            }));
        }
    }
    settings
}

fn listed<'a>(rule: &'a Json, field: &str) -> Vec<&'a str> {
    let screened = |text| {
        if redact::holds_secret(text) {
            redact::REDACTED
        } else {
            text
        }
    };
    let texts = items(rule.at(&[field])).filter_map(Json::as_str);
    texts.map(screened).collect()
}
