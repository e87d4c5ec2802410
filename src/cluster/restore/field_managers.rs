//! Leaves a rollback out of an object's `managedFields`.
//!
//! The API server gives an update every field that it changes, and a server-side apply conflicts with any other owner of
//! a field. So a second write hands the fields back. An apply also deletes what its manager owns and no longer lists,
//! so when in doubt a field goes to nobody.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use crate::{api::names, json::Nested};

pub const ROLLBACK: &str = "precedent-rollback";

/// The steps to one field, as in `f:data`, `f:TIMEOUT`.
type Path = Vec<String>;

struct Manager<'a> {
    name: &'a str,
    applies: bool,
    fields: BTreeSet<Path>,
}

impl<'a> Manager<'a> {
    fn all_of(manifest: &'a Json) -> Vec<Self> {
        let entries = manifest
            .at(&["metadata", "managedFields"])
            .as_array()
            .into_iter()
            .flatten();
        let read = |entry: &'a Json| {
            let name = entry["manager"].as_str()?;
            Some(Self {
                name,
                applies: entry["operation"] == "Apply",
                fields: paths(&entry["fieldsV1"]),
            })
        };
        entries
            .filter(|entry| entry["subresource"].is_null())
            .filter_map(read)
            .collect()
    }

    fn has_part_of(&self, field: &[String]) -> bool {
        self.fields
            .range(field.to_vec()..)
            .next()
            .is_some_and(|first| first.starts_with(field))
    }
}

/// `before` is the object as it was before the rollback wrote to it.
pub fn hand_over(manifest: &mut Json, before: &Json) {
    let Some(entries) = manifest
        .pointer_mut("/metadata/managedFields")
        .and_then(Json::as_array_mut)
    else {
        return;
    };
    let managers = Manager::all_of(before);
    let ours: Vec<_> = entries
        .extract_if(.., |entry| entry["manager"] == ROLLBACK)
        .collect();
    for entry in &ours {
        for (heir, fields) in fields_by_heir(entry, &managers) {
            give(entries, heir, fields, entry);
        }
    }
    // An empty list would mean "as they were".
    if entries.is_empty() {
        entries.push(json!({}));
    }
}

fn fields_by_heir<'a>(ours: &Json, managers: &[Manager<'a>]) -> BTreeMap<&'a str, BTreeSet<Path>> {
    let mut by_heir: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for field in paths(ours.at(&["fieldsV1"]))
        .into_iter()
        .filter(is_restored)
    {
        for heir in heirs(&field, managers) {
            by_heir.entry(heir).or_default().insert(field.clone());
        }
    }
    by_heir
}

/// Adds fields to a manager's entry. The API server forgets a manager with no field, so one may be made from `ours`.
fn give(entries: &mut Vec<Json>, heir: &str, mut fields: BTreeSet<Path>, ours: &Json) {
    let is_heir = |entry: &mut Json| {
        entry["manager"] == heir && entry["operation"] == "Apply" && entry["subresource"].is_null()
    };
    let kept = entries.extract_if(.., is_heir).next();
    if let Some(kept) = &kept {
        fields.extend(paths(kept.at(&["fieldsV1"])));
    }
    let mut entry = kept.unwrap_or_else(|| ours.clone());
    entry.put(&["manager"], heir);
    entry.put(&["operation"], "Apply");
    entry.put(&["fieldsV1"], tree(&fields));
    entries.push(entry);
}

/// The rollback's mark and its restart stamp go to nobody. The next apply would take the stamp away, and restart the pods once more.
fn is_restored(field: &Path) -> bool {
    let is_stamp = |step: &str| {
        step == "f:annotations" || step.strip_prefix("f:") == Some(names::RESTARTED_AT)
    };
    field.first().is_some_and(|step| step != "f:metadata")
        && !field.last().is_some_and(|step| is_stamp(step))
}

/// The managers that applied a field get it back. One that the failed change removed goes to the main manager of what
/// lies nearest around it, if that is the only one to apply there.
fn heirs<'a>(field: &[String], managers: &[Manager<'a>]) -> Vec<&'a str> {
    let around = (0..=field.len())
        .rev()
        .filter_map(|length| field.get(..length));
    for part in around {
        let owners: Vec<_> = managers
            .iter()
            .filter(|manager| manager.has_part_of(part))
            .collect();
        let Some(main) = owners.iter().max_by_key(|manager| manager.fields.len()) else {
            continue;
        };
        let appliers: Vec<_> = owners
            .iter()
            .filter(|manager| manager.applies)
            .map(|manager| manager.name)
            .collect();
        return if part == field || (main.applies && appliers.len() == 1) {
            appliers
        } else {
            Vec::new()
        };
    }
    Vec::new()
}

/// In `fieldsV1`, an empty object says that the field itself is in the set, and so does a `.` beside its children.
fn paths(tree: &Json) -> BTreeSet<Path> {
    let mut paths_here = BTreeSet::new();
    for (step, below) in tree.as_object().into_iter().flatten() {
        if step == "." {
            paths_here.insert(Path::new());
        } else if *below == json!({}) {
            paths_here.insert(vec![step.clone()]);
        } else {
            paths_here.extend(
                paths(below)
                    .into_iter()
                    .map(|rest| [vec![step.clone()], rest].concat()),
            );
        }
    }
    paths_here
}

/// The reverse of [`paths`].
fn tree(paths: &BTreeSet<Path>) -> Json {
    let mut tree = json!({});
    // Children come before their parent this way round.
    for path in paths.iter().rev() {
        let mut steps: Vec<&str> = path.iter().map(String::as_str).collect();
        if tree.at(&steps).is_object() {
            steps.push(".");
        }
        tree.put(&steps, json!({}));
    }
    tree
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, operation: &str, keys: &[&str]) -> Json {
        let data: serde_json::Map<_, _> = keys
            .iter()
            .map(|key| (format!("f:{key}"), json!({})))
            .collect();
        json!({"manager": manager, "operation": operation, "fieldsV1": {"f:data": data}})
    }

    /// The managers once the key `timeout` is restored and handed over. `left` is what the first write leaves them.
    fn after_rollback(before: &[Json], left: &[Json]) -> Json {
        let ours = entry(ROLLBACK, "Update", &["timeout"]);
        let mut manifest = json!({"metadata": {"managedFields": ([left, &[ours]].concat())}});
        hand_over(
            &mut manifest,
            &json!({"metadata": {"managedFields": before}}),
        );
        manifest["metadata"]["managedFields"].take()
    }

    #[test]
    fn the_tool_that_applied_a_field_gets_it_back_even_if_it_was_left_with_none() {
        let (whole, single) = (
            [entry("flux", "Apply", &["pool", "timeout"])],
            [entry("flux", "Apply", &["timeout"])],
        );
        assert_eq!(
            after_rollback(&whole, &[entry("flux", "Apply", &["pool"])]),
            json!(whole)
        );
        assert_eq!(after_rollback(&single, &[]), json!(single));
        let shared = [
            entry("platform", "Apply", &["pool", "retries"]),
            entry("team", "Apply", &["timeout"]),
        ];
        assert_eq!(after_rollback(&shared, &shared[..1]), json!(shared));
    }

    #[test]
    fn no_tool_gets_a_field_that_a_person_had_set() {
        // After a rollback that was cut short, nobody knows who had.
        for setter in ["kubectl-set", ROLLBACK] {
            let before = [
                entry("helm", "Apply", &["pool", "retries"]),
                entry(setter, "Update", &["timeout"]),
            ];
            assert_eq!(after_rollback(&before, &before[..1]), json!(before[..1]));
        }
    }

    #[test]
    fn a_field_that_was_removed_goes_to_the_main_tool_only_if_no_other_applies_beside_it() {
        let alone = [entry("flux", "Apply", &["pool"])];
        assert_eq!(
            after_rollback(&alone, &alone),
            json!([entry("flux", "Apply", &["pool", "timeout"])])
        );
        for operation in ["Apply", "Update"] {
            let shared = [
                entry("helm", operation, &["pool", "retries"]),
                entry("injector", "Apply", &["ca"]),
            ];
            assert_eq!(after_rollback(&shared, &shared), json!(shared));
        }
    }

    #[test]
    fn with_no_manager_left_the_list_is_reset() {
        assert_eq!(
            after_rollback(&[entry("helm", "Update", &["timeout"])], &[]),
            json!([{}])
        );
    }

    #[test]
    fn a_set_of_fields_is_written_as_it_was_read() {
        let item = json!({".": {}, "f:name": {}, "f:resources": {}, "f:env": {"k:{\"name\":\"A\"}": {".": {}, "f:value": {}}}});
        let fields =
            json!({"f:spec": {"f:containers": {"k:{\"name\":\"app\"}": item}, "f:replicas": {}}});
        assert_eq!(tree(&paths(&fields)), fields);
    }
}
