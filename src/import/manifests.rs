//! YAML and JSON manifests, from files, folders, lists and pipes.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use anyhow::{Result, anyhow, bail};
use serde_json::Value as Json;
use serde_saphyr::Spanned;

use super::{Lines, Place, dates, display, extension, files_in, read_text};
use crate::{
    Map,
    api::{Effect, ExperienceSpec, Kind, OutcomeResult, Severity, Symptom, Target, is_name},
    json::Nested,
    objects::{Object, ObjectError, OtherObject},
    redact,
};

#[derive(Debug, Default)]
pub struct Manifests {
    pub objects: Vec<(Object, Place)>,
    /// Documents that are no Kubernetes objects, such as a chart's values.
    pub strays: Vec<Place>,
    /// The objects as they were written, but for records.
    pub written: BTreeMap<Target, (Json, Place)>,
    /// The objects that may be among the chart's `objects`, read as such.
    pub others: Vec<(Arc<OtherObject>, Place)>,
    /// The files that have nothing in them, as after a command that failed.
    pub blank: Vec<String>,
    /// What a record says that is not understood, and so counts for nothing.
    pub remarks: Vec<String>,
    /// Those in a file that Helm rendered, as the comments show that it puts there.
    pub from_helm: BTreeSet<Target>,
}

pub fn is_manifest(path: &Path) -> bool {
    matches!(extension(path).as_str(), "yaml" | "yml" | "json" | "jsonl")
}

impl Manifests {
    pub fn read(path: &Path, namespace: &str) -> Result<Self> {
        let mut manifests = Self::default();
        for file in files_in(path, is_manifest)? {
            let text = read_text(&file)?;
            // /dev/null is how to say "none" on purpose.
            if text.trim().is_empty() && file != Path::new("/dev/null") {
                manifests.blank.push(display(&file));
            }
            manifests.add(&text, &display(&file), namespace)?;
        }
        Ok(manifests)
    }

    pub fn add(&mut self, text: &str, file: &str, namespace: &str) -> Result<()> {
        let names_template =
            |line: &str| line.starts_with("# Source: ") && line.contains("/templates/");
        let is_from_helm = text.lines().any(names_template);
        for (manifest, line) in documents(text, file)? {
            let place = Place {
                file: file.into(),
                line,
            };
            if let Some(target) = target_of(&manifest, namespace)
                && target.kind.name() != "DeploymentExperience"
            {
                self.from_helm.extend(is_from_helm.then(|| target.clone()));
                self.written
                    .insert(target, (manifest.clone(), place.clone()));
            }
            let unknown_field = unknown_field(&manifest);
            let other = as_other(&manifest, namespace);
            self.others
                .extend(other.map(|other| (Arc::new(other), place.clone())));
            match read_object(manifest, namespace) {
                Ok(object) => {
                    let unknown = unknown_field
                        .or_else(|| unknown_word(&object))
                        .or_else(|| impossible_name(&object));
                    self.remarks
                        .extend(unknown.map(|what| format!("{place}: {object} has {what}")));
                    self.objects.push((object, place));
                }
                Err(ObjectError::NoKind) => self.strays.push(place),
                Err(error) => bail!("{place}: {error}"),
            }
        }
        Ok(())
    }
}

/// An object whose name the server is to generate goes by the start of that name.
fn target_of(manifest: &Json, namespace: &str) -> Option<Target> {
    let api_version = manifest.at(&["apiVersion"]).as_str()?;
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let kind = Kind::of(group, manifest.at(&["kind"]).as_str()?);
    let metadata = |field| {
        let text = manifest.at(&["metadata", field]).as_str();
        text.filter(|text| !text.is_empty())
    };
    let name = metadata("name").or(metadata("generateName"))?;
    Some(Target::new(
        kind,
        metadata("namespace").unwrap_or(namespace),
        name,
    ))
}

fn as_other(manifest: &Json, namespace: &str) -> Option<OtherObject> {
    let Target {
        kind, namespace, ..
    } = target_of(manifest, namespace)?;
    let is_never_listed =
        kind.group() == "precedent.dev" || matches!(kind.short(), "secret" | "namespace");
    if !kind.is_other_object() || is_never_listed {
        return None;
    }
    OtherObject::read(kind, &namespace, manifest.clone()).ok()
}

/// A later release may have written it, so it is no error. But more often it is mistyped.
fn unknown_field(manifest: &Json) -> Option<String> {
    static SCHEMA: std::sync::LazyLock<Json> =
        std::sync::LazyLock::new(|| schemars::schema_for!(ExperienceSpec).to_value());
    if manifest.at(&["kind"]) != "DeploymentExperience" {
        return None;
    }
    let spec = manifest.at(&["spec"]).as_object()?;
    let field = spec
        .keys()
        .find(|field| SCHEMA.at(&["properties"]).get(field).is_none())?;
    Some(format!(
        "the unknown field {}, which is ignored",
        crate::text::clipped(field, 40)
    ))
}

fn unknown_word(object: &Object) -> Option<String> {
    let Object::Record(record) = object else {
        return None;
    };
    let results = OutcomeResult::ALL
        .map(|result| format!("{result:?}"))
        .join(", ");
    let spec = &record.spec;
    let has_unknown_effect = spec
        .fixes
        .iter()
        .any(|fix| matches!(fix.effect, Effect::Other(_)));
    let unknown = if record.result() == OutcomeResult::Other {
        format!("a result other than {results}")
    } else if spec.outcome.symptom == Some(Symptom::Other) {
        "an unknown symptom".into()
    } else if spec.severity == Some(Severity::Other) {
        "an unknown severity".into()
    } else if has_unknown_effect {
        "a fix's effect other than Worked, Temporary, Pending, Failed".into()
    } else {
        return None;
    };
    Some(format!("{unknown}, which is ignored"))
}

/// A record of `Prod` or of `Payments` would never be found for `prod` or `payments`.
fn impossible_name(object: &Object) -> Option<String> {
    let Object::Record(record) = object else {
        return None;
    };
    let target = record.target();
    let is_possible =
        is_name(&target.namespace) && (is_name(&target.name) || target.kind.is_other_object());
    (!is_possible).then(|| {
        "a namespace or a target whose name Kubernetes would refuse, so it matches nothing".into()
    })
}

/// Each workload, ConfigMap or record that is given again, and differently.
pub fn clashes(objects: &[(Object, Place)]) -> impl Iterator<Item = String> {
    let mut seen = Map::default();
    objects.iter().filter_map(move |(object, place)| {
        let (earlier, there) = seen.insert(object.key(), (object, place))?;
        let differs = match (earlier, object) {
            (Object::Workload(one), Object::Workload(other)) => one.template != other.template,
            (Object::ConfigMap(one), Object::ConfigMap(other)) => !one.same_data(other),
            (Object::Record(one), Object::Record(other)) => one.spec != other.spec,
            _ => false,
        };
        differs.then(|| format!("{place}: {object} differs from the one at {there}"))
    })
}

/// As [`Object::read`], for a manifest that no API server has checked.
pub fn read_object(mut manifest: Json, namespace: &str) -> Result<Object, ObjectError> {
    if manifest.at(&["kind"]) == "DeploymentExperience"
        || manifest.at(&["kind"]) == "ConsumerDependency"
    {
        manifest.get_mut("spec").into_iter().for_each(tidy);
    }
    Object::read(manifest, namespace)
}

/// Respells the words and dates that people type in their own way. An unknown word would be tolerated, and so lost.
pub fn tidy(value: &mut Json) {
    const WORDS: &[&str] = &[
        "Deployment",
        "StatefulSet",
        "DaemonSet",
        "CronJob",
        "JobFailed",
        "Degraded",
        "ConfigMap",
        "Pending",
        "Succeeded",
        "Failed",
        "RolledBack",
        "Superseded",
        "Held",
        "CrashLoop",
        "OutOfMemory",
        "ConfigError",
        "NotReady",
        "ImagePull",
        "Unschedulable",
        "QuotaExceeded",
        "Alerted",
        "Reported",
        "Worked",
        "Temporary",
        "Observed",
        "Imported",
        "Manual",
        "Low",
        "Medium",
        "High",
        "Critical",
    ];
    match value {
        Json::Array(items) => items.iter_mut().for_each(tidy),
        Json::Object(fields) => {
            for (field, value) in fields {
                let respelt = match (field.as_str(), value.as_str()) {
                    (
                        "kind" | "result" | "symptom" | "effect" | "source" | "severity"
                        | "outcome",
                        Some(text),
                    ) => WORDS
                        .iter()
                        .find(|word| {
                            word.eq_ignore_ascii_case(&text.replace([' ', '-', '_', '.'], ""))
                        })
                        .map(ToString::to_string),
                    ("changedAt" | "at" | "time", Some(text)) => {
                        dates::parse(text, None).ok().map(|time| time.to_string())
                    }
                    _ => None,
                };
                match respelt {
                    Some(text) => *value = text.into(),
                    None => tidy(value),
                }
            }
        }
        _ => {}
    }
}

/// Each manifest with its first line. Lists are opened, and empty documents dropped.
pub fn documents(text: &str, file: &str) -> Result<Vec<(Json, usize)>> {
    let as_json = text
        .trim_start()
        .starts_with(['{', '['])
        .then(|| json(text, file));
    let found = match as_json {
        // YAML may open with a brace too.
        Some(Err(error)) => yaml(text, file).map_err(|_| error)?,
        Some(found) => found?,
        None => yaml(text, file)?,
    };
    let open = |(document, line): (Json, usize)| {
        let items = match document {
            Json::Array(items) => items,
            Json::Object(mut list)
                if list
                    .get("kind")
                    .and_then(Json::as_str)
                    .is_some_and(|kind| kind.ends_with("List"))
                    && list.contains_key("items") =>
            {
                list.remove("items")
                    .and_then(|items| serde_json::from_value(items).ok())
                    .unwrap_or_default()
            }
            document => vec![document],
        };
        items
            .into_iter()
            .filter(|item| !item.is_null())
            .map(move |item| (item, line))
    };
    Ok(found.into_iter().flat_map(open).collect())
}

fn json(text: &str, file: &str) -> Result<Vec<(Json, usize)>> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter();
    let mut lines = Lines::of(text);
    let mut found = Vec::new();
    loop {
        let unread = text.get(stream.byte_offset()..).unwrap_or_default();
        let line = lines.at(text.len() - unread.trim_start().len());
        match stream.next() {
            Some(document) => {
                found.push((
                    document
                        .map_err(|error| anyhow!("{file}:{}: not JSON: {error}", error.line()))?,
                    line,
                ));
            }
            None => return Ok(found),
        }
    }
}

/// The line of a document's second `kind`. Read as YAML, the manifest before it would vanish.
fn joined_at(text: &str) -> Option<usize> {
    let mut has_kind = false;
    let is_second = |line: &str| {
        has_kind &= !line.starts_with("---");
        line.starts_with("kind:") && std::mem::replace(&mut has_kind, true)
    };
    text.lines().position(is_second).map(|at| at + 1)
}

fn yaml(text: &str, file: &str) -> Result<Vec<(Json, usize)>> {
    // Files that were saved on Windows and then joined have a byte order mark each.
    let text = &text.replace("\n\u{feff}", "\n");
    if let Some(line) = joined_at(text) {
        bail!("{file}:{line}: a second manifest starts with no --- line before it");
    }
    // Aliases may repeat a file's parts a few times over, and no more.
    let room = text.len() * 8 + 10_000;
    let options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        legacy_octal_numbers: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! { max_depth: 100, max_documents: room, max_nodes: room, max_events: room, max_total_scalar_bytes: room, enforce_alias_anchor_ratio: false },
    };
    let found: Vec<Spanned<Json>> = serde_saphyr::from_multiple_with_options(text, options)
        .map_err(|error| {
            let line = error.location().map_or(1, |at| at.line());
            let hint = if text.contains("{{") {
                " (render a chart with `helm template` first)"
            } else {
                ""
            };
            anyhow!(
                "{file}:{line}: not YAML: {}{hint}",
                redact::without_quoted(&error.to_string())
            )
        })?;
    Ok(found
        .into_iter()
        .map(|document| {
            (
                document.value,
                usize::try_from(document.referenced.line())
                    .unwrap_or(1)
                    .max(1),
            )
        })
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(text: &str) -> Vec<(String, usize)> {
        documents(text, "a")
            .unwrap()
            .iter()
            .map(|(document, line)| (document["kind"].as_str().unwrap().into(), *line))
            .collect()
    }

    #[test]
    fn streams_and_lists_give_their_objects_and_lines() {
        assert_eq!(
            kinds("---\n# empty\n---\nkind: A\n---\nkind: List\nitems: [{kind: B}]\n"),
            [("A".into(), 4), ("B".into(), 6)]
        );
        assert_eq!(
            kinds("{\"kind\": \"A\"}\n\n[{\"kind\": \"B\"}]"),
            [("A".into(), 1), ("B".into(), 3)]
        );
        assert_eq!(kinds("{kind: A}"), [("A".into(), 1)]);
    }

    #[test]
    fn an_error_has_the_line_and_not_the_text() {
        let error = documents("kind: A\ndata:\n  password: \"hunter2\n  b: [\n", "a.yaml")
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("a.yaml:")
                && error.contains("not YAML")
                && !error.contains("hunter2"),
            "{error}"
        );
    }

    #[test]
    fn joined_files_are_read_whole_or_refused() {
        assert_eq!(kinds("kind: A\n---\n\u{feff}kind: B\n").len(), 2);
        assert_eq!(
            kinds(&format!(
                "kind: A\nd: &d {{t: 1}}\nl:\n{}",
                "- *d\n".repeat(200)
            ))
            .len(),
            1
        );
        let error = documents("kind: A\nspec: {}\nkind: B\n", "a.yaml").unwrap_err();
        assert_eq!(
            error.to_string(),
            "a.yaml:3: a second manifest starts with no --- line before it"
        );
    }

    #[test]
    fn what_a_record_mistypes_is_named() {
        for (typed, remark) in [
            ("outcome: {result: Failure}", "a result other than"),
            (
                "outcome: {result: Failed}, severity: Huge",
                "an unknown severity",
            ),
            (
                "outcome: {result: Failed}, fixes: [{action: Wait, effect: Faild}]",
                "a fix's effect other than",
            ),
            (
                "outcome: {result: Failed}, lessons: x",
                "the unknown field lessons",
            ),
        ] {
            let mut manifests = Manifests::default();
            let spec = format!(
                "{{targetRef: {{kind: Deployment, name: a}}, changedAt: 2026-03-06, {typed}}}"
            );
            manifests
                .add(
                    &format!("kind: DeploymentExperience\nmetadata: {{name: a}}\nspec: {spec}"),
                    "a",
                    "prod",
                )
                .unwrap();
            assert!(
                manifests.remarks[0].contains(remark),
                "{:?}",
                manifests.remarks
            );
        }
    }

    #[test]
    fn a_record_that_can_match_nothing_is_named() {
        for (namespace, target, remarks) in
            [("Prod", "a", 1), ("prod", "My App", 1), ("prod", "a", 0)]
        {
            let text = format!(
                "kind: DeploymentExperience\nmetadata: {{name: a}}\n\
                 spec: {{targetRef: {{kind: Deployment, name: {target}}}, changedAt: 2026-03-06, outcome: {{result: Failed.}}}}"
            );
            let mut manifests = Manifests::default();
            manifests.add(&text, "a", namespace).unwrap();
            assert_eq!(manifests.remarks.len(), remarks, "{:?}", manifests.remarks);
        }
    }

    #[test]
    fn a_record_may_be_typed_loosely() {
        let mut manifests = Manifests::default();
        let spec = "{targetRef: {kind: deployment, name: a}, changedAt: 6 March 2026, outcome: {result: rolled back}}";
        manifests
            .add(
                &format!("kind: DeploymentExperience\nmetadata: {{name: a}}\nspec: {spec}"),
                "a",
                "prod",
            )
            .unwrap();
        let Object::Record(record) = &manifests.objects[0].0 else {
            panic!("not a record")
        };
        assert_eq!(
            (record.date().as_str(), record.result()),
            ("2026-03-06", crate::api::OutcomeResult::RolledBack)
        );
    }
}
