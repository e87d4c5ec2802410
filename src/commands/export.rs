//! Everything that verdicts depend on, as manifests.

use serde_json::{Value as Json, json};

use crate::{
    Map,
    api::{Change, ConsumerDependency, Record, Text, names},
    blame::note_spoken_of,
    history::{History, Scope, World, exported, withhold_sensitive},
    json::Nested,
};

/// Namespaces first, so that the result can be applied as it stands. With `only`, one namespace's.
///
/// An export with logs is a backup, and has each record as it is stored.
pub fn manifests(world: &World, only: Option<&Text>, with_logs: bool) -> Vec<Json> {
    let (history, scopes) = (&world.history, world.history.scopes());
    let is_wanted = |namespace: &Text| only.is_none_or(|only| only == namespace);
    let namespace = |(name, scope): (&Text, &Scope)| {
        let mut manifest = Scope {
            environment: scopes.environment(name),
            ..scope.clone()
        }
        .manifest(name);
        if let Some(trusted) = scopes.trusted_from(name) {
            manifest.put(
                &["metadata", "annotations"],
                json!({names::TRUSTED_CLUSTERS: trusted.join(",") + ","}),
            );
        }
        manifest
    };
    let mut manifests: Vec<Json> = scopes
        .namespaces()
        .filter(|(name, _)| is_wanted(name))
        .map(namespace)
        .collect();
    for dependency in dependencies(world) {
        let namespace = dependency.metadata.namespace.as_deref().unwrap_or_default();
        if is_wanted(&namespace.into()) {
            manifests.push(json!(dependency));
        }
    }
    let changed = changes_by_name(history);
    for record in history.newest_first().into_iter().rev() {
        if is_wanted(&record.namespace) {
            let others = changed.get(&namesakes(history, record));
            let mut record = exported(record);
            if !with_logs {
                note_spoken_of(&mut record, others.into_iter().flatten().copied());
                withhold_sensitive(&mut record.spec);
            }
            manifests.push(json!(record.to_resource()));
        }
    }
    manifests
}

/// A tenant, and the name of objects in any of its namespaces.
type Namesakes<'a> = (Option<&'a Text>, &'a Text);

fn namesakes<'a>(history: &'a History, record: &'a Record) -> Namesakes<'a> {
    (
        history.scopes().tenant_of(record),
        &record.spec.target_ref.name,
    )
}

/// What has been changed on the objects of each name. The fix of a failure may be among it.
fn changes_by_name(history: &History) -> Map<Namesakes<'_>, Vec<&Change>> {
    let mut changed: Map<_, Vec<_>> = Map::default();
    for record in history.newest_first() {
        let all = changed.entry(namesakes(history, record)).or_default();
        all.extend(&record.spec.changes);
    }
    changed
}

/// By namespace and name.
pub fn dependencies(world: &World) -> Vec<ConsumerDependency> {
    let mut namespaces: Vec<_> = world.inventory.namespaces().collect();
    namespaces.sort_unstable();
    let mut dependencies = Vec::new();
    for namespace in namespaces {
        for (name, spec) in world.inventory.dependencies(namespace) {
            let mut dependency = ConsumerDependency::new(name, spec.clone());
            dependency.metadata.namespace = Some(namespace.to_string());
            dependencies.push(dependency);
        }
    }
    dependencies
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::{Symptom::CrashLoop, Verdict},
        objects::Object,
        testing::{Story, app, object},
    };

    #[test]
    fn a_fix_that_the_error_speaks_of_counts_without_the_log_lines() {
        for (variable, verdict) in [
            ("PAYMENTS_URL", Verdict::Canary),
            ("SEARCH_URL", Verdict::Hold),
            ("CACHE", Verdict::Hold),
        ] {
            // The error has this value, and says nothing of the variable at any other.
            let other = app().env("CACHE", "redis-main");
            let with = app().env(variable, "a");
            let mut story = Story::new()
                .broke(CrashLoop, app(), app().tag("3"))
                .saying("KeyError: 'PAYMENTS_URL', gave up on redis-main")
                .ran([other])
                .ran([with.clone()]);
            for manifest in manifests(story.world(), None, false) {
                assert!(!manifest.to_string().contains("KeyError"));
                if let Object::Record(record) = object(&manifest) {
                    story.history().insert(record);
                }
            }
            assert_eq!(story.ask([with.tag("3")]).0.verdict, verdict, "{variable}");
        }
    }

    #[test]
    fn another_tenants_settings_are_not_noted() {
        let theirs = app().within("red");
        let story = Story::new()
            .broke(CrashLoop, app(), app().tag("3"))
            .saying("KeyError: 'PAYMENTS_URL'")
            .ran([theirs.clone()])
            .ran([theirs.env("PAYMENTS_URL", "a")]);
        let export = Json::from(manifests(story.world(), Some(&"prod".into()), false)).to_string();
        assert!(
            export.contains("CrashLoop") && !export.contains("PAYMENTS_URL"),
            "{export}"
        );
    }

    #[test]
    fn a_secret_that_a_record_has_in_the_open_is_only_in_a_whole_export() {
        let change =
            json!({"setting": "env.DB_PASSWORD", "from": "planted-old1", "to": "planted-new2"});
        let outcome = json!({"result": "Failed", "symptom": "CrashLoop", "logs": ["FATAL password=planted-new2 refused"]});
        let story = Story::new().told("prod", &json!({"changes": [change], "outcome": outcome}));
        let [whole, export] = [true, false]
            .map(|with_logs| Json::from(manifests(story.world(), None, with_logs)).to_string());
        assert!(whole.contains("planted-old1"), "{whole}");
        assert!(
            export.contains("DB_PASSWORD") && !export.contains("planted"),
            "{export}"
        );
    }
}
