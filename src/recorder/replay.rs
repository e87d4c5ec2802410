//! A history of changes, played through the same judgement and the same learning as a live cluster's.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Input, Recorder};
use crate::{
    api::{Elapsed, Outcome, OutcomeResult, Record, Symptom, Target, Text, Usage},
    change::{Bundle, Transition},
    history::World,
    json::or_default,
    judge::{Assessment, assess},
    objects::{Object, ObjectError, Quantity},
    outcome::Timing,
};

/// How long a change with no stated outcome must stand to have succeeded.
const ROLLBACK_WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub time: Timestamp,
    #[serde(default, deserialize_with = "or_default")]
    pub apply: Vec<Json>,
    #[serde(
        default,
        deserialize_with = "or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub delete: Vec<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<OutcomeResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symptom: Option<Symptom>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<StatedUsage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<bool>,
    /// What its author said of it, such as a commit's subject.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "text_or_nothing"
    )]
    pub description: Option<Text>,
}

/// What each container of a step's workloads was seen to need.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct StatedUsage {
    #[serde(default, deserialize_with = "quantity")]
    pub memory: Option<Text>,
    pub startup: Option<Elapsed>,
}

fn quantity<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Text>, D::Error> {
    let written =
        Option::<k8s_openapi::apimachinery::pkg::api::resource::Quantity>::deserialize(input)?;
    let read = |text: String| {
        Quantity::parse(&text)
            .map(|_| text.into())
            .ok_or_else(|| serde::de::Error::custom("expected a quantity such as 300Mi"))
    };
    written.map(|it| read(it.0)).transpose()
}

fn text_or_nothing<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Text>, D::Error> {
    Ok(Json::deserialize(input)?
        .as_str()
        .map(|text| crate::redact::scrub(text).into()))
}

#[derive(Debug, Default)]
pub struct Played {
    pub assessments: Vec<Assessment>,
    pub skipped: Vec<ObjectError>,
    /// The objects of kinds that are not judged, as Kind/name, and whether each runs pods.
    pub not_judged: Vec<(String, bool)>,
    /// The records that the step began.
    pub records: Vec<Arc<Record>>,
}

#[derive(Debug)]
pub struct Replay {
    pub world: World,
    /// For objects that name none.
    pub namespace: Text,
    recorder: Recorder,
    /// When to look at which workload again.
    due: BTreeSet<(Timestamp, Target)>,
}

impl Replay {
    pub fn new(world: World, namespace: Text) -> Self {
        let timing = Timing {
            rollback_window: ROLLBACK_WINDOW,
            ..Timing::default()
        };
        Self {
            world,
            namespace,
            recorder: Recorder::new(timing, Timestamp::MIN),
            due: BTreeSet::new(),
        }
    }

    pub fn play(&mut self, step: Step) -> Played {
        let is_dry_run = step.dry_run == Some(true);
        self.settle(step.time);
        let mut played = Played::default();
        let read = |manifest| {
            Object::read(manifest, &self.namespace)
                .map_err(|error| played.skipped.push(error))
                .ok()
        };
        let objects: Vec<Object> = step.apply.into_iter().filter_map(read).collect();
        for object in &objects {
            if matches!(object, Object::Other { .. } | Object::Neighbour(_)) {
                played.not_judged.push((
                    object.to_string(),
                    matches!(
                        object,
                        Object::Other {
                            runs_pods: true,
                            ..
                        }
                    ),
                ));
            }
        }
        let deleted: Vec<[Text; 3]> = step
            .delete
            .iter()
            .map(|entry| self.deleted(entry))
            .collect();

        // A step's own namespaces count for it, and a dry run must leave them as they were.
        let mut scopes = BTreeMap::new();
        for object in &objects {
            if let Object::Namespace(namespace) = object {
                scopes.entry(&namespace.meta.name).or_insert(
                    self.world
                        .history
                        .scopes()
                        .get(&namespace.meta.name)
                        .cloned(),
                );
                self.world.store(object.clone());
            }
        }
        let mut bundle = Bundle::new(&self.world.inventory);
        bundle.description = step.description;
        for [kind, namespace, name] in &deleted {
            bundle.delete(kind, namespace, name);
        }
        for object in &objects {
            bundle.apply(object);
        }
        played.assessments = assess(&bundle, &self.world.history, step.time);
        if is_dry_run {
            for (name, scope) in scopes {
                self.world.history.set_scope(name, scope);
            }
            return played;
        }

        let is_workload = |it: &Transition| {
            it.target.kind.is_workload()
                || it
                    .causes
                    .iter()
                    .all(|it| bundle.consumers(it).next().is_none())
        };
        let transitions: Vec<_> = bundle
            .transitions()
            .into_iter()
            .filter(|it| !it.anticipated && is_workload(it))
            .collect();
        let usage = step.usage.map(|StatedUsage { memory, startup }| Usage {
            memory,
            startup,
            ..Usage::default()
        });
        for transition in &transitions {
            let outcome = step
                .outcome
                .map(|result| stated(transition, result, step.symptom, step.time));
            played.records.extend(self.take_step(
                &transition.target,
                Input::Replayed(transition, outcome, usage.as_ref()),
                step.time,
            ));
        }
        for [kind, namespace, name] in &deleted {
            self.world.forget(kind, namespace, name);
        }
        for object in objects {
            self.world.store(object);
        }
        played
    }

    fn deleted(&self, entry: &Json) -> [Text; 3] {
        let field = |name: &str| {
            entry[name]
                .as_str()
                .filter(|text| !text.is_empty())
                .map(Text::from)
        };
        [
            field("kind").unwrap_or_default(),
            field("namespace").unwrap_or(self.namespace.clone()),
            field("name").unwrap_or_default(),
        ]
    }

    /// Carries a step out, and returns the record that it began.
    fn take_step(
        &mut self,
        target: &Target,
        seen: Input<'_>,
        now: Timestamp,
    ) -> Option<Arc<Record>> {
        let step = self.recorder.step(&self.world, target, seen, now);
        let begun = step
            .writes
            .iter()
            .find(|write| write.old.is_none())
            .map(|write| write.new.clone());
        step.writes
            .into_iter()
            .for_each(|write| self.world.history.insert(write.new));
        self.recorder.keep(target, step.memory);
        self.due
            .extend(step.look_again.map(|at| (at, target.clone())));
        begun
    }

    /// Lets time pass.
    pub fn settle(&mut self, now: Timestamp) {
        while self.due.first().is_some_and(|(at, _)| *at < now)
            && let Some((_, target)) = self.due.pop_first()
        {
            self.take_step(&target, Input::TimePassed, now);
        }
    }
}

fn stated(
    transition: &Transition,
    result: OutcomeResult,
    symptom: Option<Symptom>,
    now: Timestamp,
) -> Outcome {
    let symptom = symptom.filter(|_| result == OutcomeResult::Failed);
    let memory_limit = memory_limit(transition).filter(|_| symptom == Some(Symptom::OutOfMemory));
    Outcome {
        symptom,
        memory_limit,
        ..Outcome::new(result, now)
    }
}

/// The limit of the container that the change touched, or else of the first.
fn memory_limit(transition: &Transition) -> Option<Text> {
    let touched = transition
        .changes
        .iter()
        .find_map(|change| change.container.as_ref());
    let container = touched.or(transition.after.containers.first().map(|(name, _)| name));
    transition
        .after
        .values(&"resources.limits.memory".into(), container)
        .next()
        .map(Text::from)
}
