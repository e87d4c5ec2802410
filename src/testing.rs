//! Builders of synthetic manifests and histories, for tests.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};

use crate::{
    api::{Digest, Fingerprint, Kind, OutcomeResult, Reading, Record, Symptom, Verdict},
    history::History,
    judge::Assessment,
    model::Value,
    objects::{Object, OtherObject, WorkloadKind},
    recorder::replay::{Replay, Step},
};

/// How many of a slow test's seeds to try: a fifth, unless `ALL_SEEDS` is set.
pub fn seeds_to_try(all: u32) -> u32 {
    match std::env::var_os("ALL_SEEDS") {
        Some(_) => all,
        None => all / 5,
    }
}

/// Random choices that follow from a seed.
pub struct Dice(Digest);

impl Dice {
    pub fn new(seed: u32) -> Self {
        Self(Digest::of([seed.to_be_bytes()]))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = Digest::of([self.0.bytes()]);
        usize::from(self.0.bytes()[0]) % limit
    }

    /// From 0 up to 1.
    pub fn fraction(&mut self) -> f64 {
        self.0 = Digest::of([self.0.bytes()]);
        let [bytes @ .., _, _, _, _] = self.0.bytes();
        f64::from(u32::from_be_bytes(bytes)) / (f64::from(u32::MAX) + 1.0)
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// So many of so many.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub hits: usize,
    pub all: usize,
}

impl Share {
    pub fn count(&mut self, is_hit: bool) {
        self.hits += usize::from(is_hit);
        self.all += 1;
    }

    pub fn is_at_least(self, percent: usize) -> bool {
        self.all > 0 && self.hits * 100 >= self.all * percent
    }

    pub fn is_at_most(self, percent: usize) -> bool {
        self.all > 0 && self.hits * 100 <= self.all * percent
    }
}

#[derive(Clone, Debug)]
pub struct App(Json);

/// `prod/payments`, with one container.
pub fn app() -> App {
    let container = json!({"name": "app", "image": "registry.example/payments:2.5.0", "env": []});
    App(json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "payments", "namespace": "prod"},
        "spec": {"template": {"metadata": {"labels": {"app": "payments"}}, "spec": {"containers": [container]}}},
    }))
}

pub fn config_map(name: &str, data: Json) -> Json {
    let mut manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "prod"}});
    manifest["data"] = data;
    manifest
}

/// One in `prod` whose pods have the label `app: NAME`.
pub fn workload(name: &str) -> App {
    let labels = json!({"labels": {"app": name}});
    app().named(name).merge("/spec/template/metadata", labels)
}

/// The Service that selects that workload.
pub fn service(name: &str) -> Json {
    let spec = json!({"selector": {"app": name}, "ports": [{"port": 8080}]});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "namespace": "prod"}, "spec": spec})
}

/// As one of the chart's `objects`.
pub fn other(manifest: &Json) -> Arc<OtherObject> {
    let text = |field: &Json| field.as_str().unwrap().to_owned();
    let api_version = text(&manifest["apiVersion"]);
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let kind = Kind::of(group, &text(&manifest["kind"]));
    let namespace = text(&manifest["metadata"]["namespace"]).into();
    Arc::new(OtherObject::read(kind, &namespace, manifest.clone()).unwrap())
}

pub fn object(manifest: &Json) -> Object {
    Object::read(manifest.clone(), "default").unwrap()
}

impl App {
    fn merge(mut self, pointer: &str, fields: Json) -> Self {
        let Json::Object(fields) = fields else {
            panic!("not an object")
        };
        self.0
            .pointer_mut(pointer)
            .unwrap()
            .as_object_mut()
            .unwrap()
            .extend(fields);
        self
    }

    pub fn variable(mut self, variable: Json) -> Self {
        self.0
            .pointer_mut("/spec/template/spec/containers/0/env")
            .unwrap()
            .as_array_mut()
            .unwrap()
            .push(variable);
        self
    }

    pub fn metadata(self, fields: Json) -> Self {
        self.merge("/metadata", fields)
    }

    pub fn pod(self, fields: Json) -> Self {
        self.merge("/spec/template/spec", fields)
    }

    pub fn container(self, fields: Json) -> Self {
        self.merge("/spec/template/spec/containers/0", fields)
    }

    pub fn within(self, namespace: &str) -> Self {
        self.metadata(json!({"namespace": namespace}))
    }

    /// Another service, with an image of its own.
    pub fn named(self, name: &str) -> Self {
        self.metadata(json!({"name": name}))
            .container(json!({"image": format!("registry.example/{name}:1.0.0")}))
    }

    pub fn tag(self, tag: &str) -> Self {
        self.container(json!({"image": format!("registry.example/payments:{tag}")}))
    }

    pub fn memory(self, limit: &str) -> Self {
        self.container(json!({"resources": {"limits": {"memory": limit}}}))
    }

    pub fn env(self, name: &str, value: impl std::fmt::Display) -> Self {
        self.variable(json!({"name": name, "value": value.to_string()}))
    }

    pub fn key_ref(self, key: &str, config_map: &str) -> Self {
        self.variable(json!({"name": key, "valueFrom": {"configMapKeyRef": {"name": config_map, "key": key}}}))
    }

    pub fn env_from(self, config_map: &str) -> Self {
        self.container(json!({"envFrom": [{"configMapRef": {"name": config_map}}]}))
    }

    pub fn mounts(self, config_map: &str) -> Self {
        self.container(json!({"volumeMounts": [{"name": "config", "mountPath": "/etc/app"}]}))
            .pod(json!({"volumes": [{"name": "config", "configMap": {"name": config_map}}]}))
    }

    pub fn spec(self, fields: Json) -> Self {
        self.merge("/spec", fields)
    }

    pub fn annotated(self, key: &str, value: impl std::fmt::Display) -> Self {
        self.merge(
            "/spec/template/metadata",
            json!({"annotations": {key: value.to_string()}}),
        )
    }

    /// The same pods under a workload of another kind.
    pub fn of_kind(mut self, kind: Kind) -> Json {
        let resource = WorkloadKind::of(kind).unwrap().resource;
        (self.0["apiVersion"], self.0["kind"]) =
            (resource.api_version().into(), resource.kind.into());
        if kind == Kind::CronJob {
            let template = self.0["spec"]["template"].take();
            self.0["spec"] =
                json!({"schedule": "* * * * *", "jobTemplate": {"spec": {"template": template}}});
        }
        self.0
    }

    pub fn json(self) -> Json {
        self.0
    }
}

impl From<App> for Json {
    fn from(app: App) -> Self {
        app.0
    }
}

pub fn helm(release: &str, mut manifest: Json) -> Json {
    manifest["metadata"]["annotations"] = json!({"meta.helm.sh/release-name": release});
    manifest
}

/// A history, told a step every two hours.
pub struct Story {
    pub replay: Replay,
    pub now: Timestamp,
}

pub struct Answer(pub Assessment);

impl Story {
    /// With namespaces `prod`, `staging` and `preview`, and `red` of another tenant.
    pub fn new() -> Self {
        let namespace = |name: &str, environment: &str, tenant: Option<&str>| {
            let labels =
                json!({"precedent.dev/environment": environment, "precedent.dev/tenant": tenant});
            json!({"kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        };
        let namespaces = ["prod", "staging", "preview"].map(|name| namespace(name, name, None));
        let story = Self {
            replay: Replay::new(crate::history::World::default(), "default".into()),
            now: "2026-01-05T00:00:00Z".parse().unwrap(),
        };
        story.ran(
            namespaces
                .into_iter()
                .chain([namespace("red", "staging", Some("red"))]),
        )
    }

    fn step(
        mut self,
        objects: impl IntoIterator<Item = impl Into<Json>>,
        outcome: Option<OutcomeResult>,
        symptom: Option<Symptom>,
    ) -> Self {
        self.now += SignedDuration::from_hours(2);
        let apply = objects.into_iter().map(Into::into).collect();
        let played = self.replay.play(Step {
            time: self.now,
            apply,
            outcome,
            symptom,
            ..Step::default()
        });
        assert!(played.skipped.is_empty(), "{:?}", played.skipped);
        self
    }

    /// With no stated outcome, as in git.
    pub fn applied(self, objects: impl IntoIterator<Item = impl Into<Json>>) -> Self {
        self.step(objects, None, None)
    }

    pub fn pending(self, objects: impl IntoIterator<Item = impl Into<Json>>) -> Self {
        self.step(objects, Some(OutcomeResult::Pending), None)
    }

    pub fn ran(self, objects: impl IntoIterator<Item = impl Into<Json>>) -> Self {
        self.step(objects, Some(OutcomeResult::Succeeded), None)
    }

    pub fn failed(
        self,
        symptom: Symptom,
        objects: impl IntoIterator<Item = impl Into<Json>>,
    ) -> Self {
        self.step(objects, Some(OutcomeResult::Failed), Some(symptom))
    }

    /// The good state ran, the bad one failed, and the good one was put back.
    pub fn broke<T: Into<Json> + Clone>(self, symptom: Symptom, good: T, bad: T) -> Self {
        self.ran([good.clone()]).failed(symptom, [bad]).ran([good])
    }

    /// A person writes down a failure of `payments`.
    pub fn told(self, namespace: &str, fields: &Json) -> Self {
        let mut spec = json!({"targetRef": {"kind": "Deployment", "name": "payments"}, "changedAt": self.now, "outcome": {"result": "Failed"}});
        spec.as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        self.ran([json!({"kind": "DeploymentExperience", "metadata": {"name": "told", "namespace": namespace}, "spec": spec})])
    }

    /// As after an upgrade that changes how everything is read: no digest on record matches any of today's.
    pub fn recorded_by_another_release(self) -> Self {
        let scramble = |digest: &mut Digest| *digest = Digest::of([digest.bytes()]);
        let age = |state: &mut Fingerprint| {
            state.reading = Reading::Other;
            scramble(&mut state.settings);
            state
                .template
                .iter_mut()
                .chain(&mut state.spelling)
                .chain(&mut state.text)
                .for_each(scramble);
            state
                .config_maps
                .iter_mut()
                .for_each(|(_, digest)| scramble(digest));
        };
        self.with_records_edited(|record| {
            if let Some(rollout) = &mut record.spec.rollout {
                rollout
                    .before
                    .iter_mut()
                    .chain([&mut rollout.after])
                    .chain(&mut rollout.earlier)
                    .for_each(age);
            }
        })
    }

    /// As if the masker that made the records had taken this setting for a secret.
    pub fn with_masked(self, setting: &str) -> Self {
        self.with_records_edited(|record| {
            let changes = record.spec.changes.iter_mut();
            for change in changes.filter(|change| change.setting == setting.into()) {
                for value in change.from.iter_mut().chain(&mut change.to) {
                    *value = Value::SECRET;
                }
            }
        })
    }

    /// Every failure so far ended with this line in its log.
    pub fn saying(self, line: &str) -> Self {
        self.with_records_edited(|record| {
            if record.symptom().is_some() {
                record.spec.outcome.logs = [line.into()].into();
            }
        })
    }

    pub fn with_records_edited(mut self, edit: impl Fn(&mut Record)) -> Self {
        let records: Vec<Record> = self
            .history()
            .records()
            .map(|record| Record::clone(record))
            .collect();
        for mut record in records {
            edit(&mut record);
            self.history().insert(record);
        }
        self
    }

    pub fn later(mut self, days: i64) -> Self {
        self.now += SignedDuration::from_hours(24 * days);
        self
    }

    pub fn world(&self) -> &crate::history::World {
        &self.replay.world
    }

    pub fn history(&mut self) -> &mut History {
        &mut self.replay.world.history
    }

    /// The worst object's assessment, with nothing applied.
    pub fn ask(&mut self, objects: impl IntoIterator<Item = impl Into<Json>>) -> Answer {
        let apply = objects.into_iter().map(Into::into).collect();
        let played = self.replay.play(Step {
            time: self.now + SignedDuration::from_hours(1),
            apply,
            dry_run: Some(true),
            ..Step::default()
        });
        Answer(
            played
                .assessments
                .into_iter()
                .max_by_key(|assessment| (assessment.verdict, assessment.score))
                .unwrap(),
        )
    }
}

impl Answer {
    #[track_caller]
    pub fn is(self, verdict: Verdict, reason: &str) -> Assessment {
        let headline = self.0.headline();
        assert!(
            self.0.verdict == verdict && headline.contains(reason),
            "expected {verdict} for {reason:?}, got {}: {headline}",
            self.0.verdict
        );
        self.0
    }
}
