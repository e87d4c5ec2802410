//! Keeps `last-applied-configuration` true of a restored object.
//!
//! `kubectl apply` and Argo CD work out what to delete from this annotation. If it still described the failed change,
//! the next apply would leave a restored field beside its replacement.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value as Json, json};

use super::template::RESTART_STAMPS;

const POINTER: &str = "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";

/// Edits the annotation, where the manifest has one.
pub(super) fn edit(manifest: &mut Json, edit: impl FnOnce(&mut Map<String, Json>)) {
    let Some(Json::String(text)) = manifest.pointer_mut(POINTER) else {
        return;
    };
    let Ok(mut applied) = serde_json::from_str(text) else {
        return;
    };
    edit(&mut applied);
    *text = Json::Object(applied).to_string() + "\n";
}

/// Makes in the annotation the edit that turned `stored` into `restored`.
pub(super) fn follow(stored: &Json, restored: &mut Json) {
    let now = restored.clone();
    edit(restored, |applied| follow_fields(applied, stored, &now));
}

/// Only what was applied follows the edit, and what the edit brings back. Any other field is the server's or another
/// tool's, and the next apply would delete it if it became kubectl's.
fn follow_fields(applied: &mut Map<String, Json>, before: &Json, after: &Json) {
    let fields = [before, after]
        .into_iter()
        .filter_map(Json::as_object)
        .flat_map(Map::keys);
    for field in fields.collect::<BTreeSet<_>>() {
        let (old, new) = (&before[field], &after[field]);
        if old != new && !RESTART_STAMPS.contains(&field.as_str()) {
            let value = followed(applied.remove(field), old, new);
            applied.extend(value.map(|value| (field.clone(), value)));
        }
    }
}

/// What the annotation is to have of one value, given what it has.
fn followed(applied: Option<Json>, before: &Json, after: &Json) -> Option<Json> {
    let was_applied = applied.is_some();
    let comes_back = before.is_null();
    if after.is_object() {
        let mut fields = match applied {
            Some(Json::Object(fields)) => fields,
            _ => Map::new(),
        };
        follow_fields(&mut fields, before, after);
        // An empty object, such as `emptyDir: {}`, says something by being there.
        let comes_back_empty = comes_back && *after == json!({});
        return (was_applied || comes_back_empty || !fields.is_empty()).then(|| fields.into());
    }
    if let Some(items) = followed_list(&applied.unwrap_or(json!([])), before, after) {
        return (was_applied || !items.is_empty()).then(|| items.into());
    }
    if after.is_null() {
        return None;
    }
    (was_applied || comes_back).then(|| after.clone())
}

/// Containers, variables and volumes are followed one by one. Any other list is one value.
fn followed_list(applied: &Json, before: &Json, after: &Json) -> Option<Vec<Json>> {
    let (applied, before) = (by_name(applied)?, by_name(before)?);
    by_name(after)?;
    let follow_item = |new: &Json| {
        let name = new["name"].as_str()?;
        match before.get(name) {
            Some(old) => followed(Some((*applied.get(name)?).clone()), old, new),
            None => Some(new.clone()),
        }
    };
    Some(after.as_array()?.iter().filter_map(follow_item).collect())
}

/// A list's items, if each has a name of its own.
fn by_name(list: &Json) -> Option<BTreeMap<&str, &Json>> {
    let items = list.as_array()?;
    let named: BTreeMap<_, _> = items
        .iter()
        .filter_map(|item| Some((item["name"].as_str()?, item)))
        .collect();
    (named.len() == items.len()).then_some(named)
}
