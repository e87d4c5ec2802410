//! A history of changes, played through the same judgement and the same learning as a live cluster's.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Input, Recorder, observation::memory_limit_of};
use crate::{
    api::{Elapsed, Outcome, OutcomeResult, Record, Symptom, Target, Text, Usage},
    change::{Bundle, Edited, Transition},
    history::{Scope, World},
    json::or_default,
    judge::{Assessment, assess},
    objects::{Object, ObjectError, Quantity},
    outcome::Timing,
};

/// How long a change with no stated outcome must stand to have succeeded.
const ROLLBACK_WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);

/// One line of a history: what was applied and deleted at one time, and how that went.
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
    use k8s_openapi::apimachinery::pkg::api::resource::Quantity as Written;
    let Some(Written(text)) = Option::deserialize(input)? else {
        return Ok(None);
    };
    if Quantity::parse(&text).is_none() {
        return Err(serde::de::Error::custom(
            "expected a quantity such as 300Mi",
        ));
    }
    Ok(Some(text.into()))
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

    /// Judges the step and, unless it is a dry run, records and stores it.
    pub fn play(&mut self, mut step: Step) -> Played {
        self.settle(step.time);
        let mut played = Played::default();
        let objects = self.read_objects(std::mem::take(&mut step.apply), &mut played);
        let deleted: Vec<_> = step
            .delete
            .iter()
            .map(|entry| Deleted::read(entry, &self.namespace))
            .collect();
        // A step's own namespaces count for it, and a dry run must leave them as they were.
        let earlier_scopes = self.store_namespaces(&objects);

        let mut bundle = Bundle::new(&self.world.inventory);
        bundle.description = step.description.take();
        for object in &deleted {
            bundle.delete(&object.kind, &object.namespace, &object.name);
        }
        for object in &objects {
            bundle.apply(object);
        }
        played.assessments = assess(&bundle, &self.world.history, step.time);
        if step.dry_run == Some(true) {
            for (name, scope) in earlier_scopes {
                self.world.history.set_scope(name, scope);
            }
            return played;
        }

        let mut transitions = bundle.transitions();
        transitions.retain(|transition| gets_record(transition, &bundle));
        for transition in &transitions {
            played.records.extend(self.record(transition, &step));
        }
        for object in &deleted {
            self.world
                .forget(&object.kind, &object.namespace, &object.name);
        }
        for object in objects {
            self.world.store(object);
        }
        played
    }

    /// Notes in `played` the manifests that cannot be read, or will not be judged.
    fn read_objects(&self, manifests: Vec<Json>, played: &mut Played) -> Vec<Object> {
        let mut objects = Vec::new();
        for manifest in manifests {
            match Object::read(manifest, &self.namespace) {
                Ok(object) => objects.push(object),
                Err(error) => played.skipped.push(error),
            }
        }
        for object in &objects {
            match object {
                Object::Other { runs_pods, .. } => {
                    played.not_judged.push((object.to_string(), *runs_pods));
                }
                Object::Neighbour(_) => played.not_judged.push((object.to_string(), false)),
                _ => {}
            }
        }
        objects
    }

    /// Stores the namespaces among the objects, and returns the scopes that they had before.
    fn store_namespaces<'a>(&mut self, objects: &'a [Object]) -> BTreeMap<&'a Text, Option<Scope>> {
        let mut earlier = BTreeMap::new();
        for object in objects {
            if let Object::Namespace(namespace) = object {
                let name = &namespace.meta.name;
                let scope = self.world.history.scopes().get(name).cloned();
                earlier.entry(name).or_insert(scope);
                self.world.store(object.clone());
            }
        }
        earlier
    }

    /// Records one of the step's transitions, and returns the record that it began.
    fn record(&mut self, transition: &Transition, step: &Step) -> Option<Arc<Record>> {
        let outcome = step
            .outcome
            .map(|result| stated_outcome(transition, result, step));
        let usage = step.usage.as_ref().map(|stated| Usage {
            memory: stated.memory.clone(),
            startup: stated.startup,
            ..Usage::default()
        });
        let input = Input::Replayed(transition, outcome, usage.as_ref());
        self.feed(&transition.target, input, step.time)
    }

    /// Gives the recorder an input and stores its writes. Returns the record that it began.
    fn feed(&mut self, target: &Target, input: Input<'_>, now: Timestamp) -> Option<Arc<Record>> {
        let output = self.recorder.step(&self.world, target, input, now);
        let creation = output.writes.iter().find(|write| write.old.is_none());
        let begun = creation.map(|write| write.new.clone());
        for write in output.writes {
            self.world.history.insert(write.new);
        }
        self.recorder.keep(target, output.memory);
        if let Some(at) = output.look_again {
            self.due.insert((at, target.clone()));
        }
        begun
    }

    /// Lets time pass.
    pub fn settle(&mut self, now: Timestamp) {
        while self.due.first().is_some_and(|(at, _)| *at < now)
            && let Some((_, target)) = self.due.pop_first()
        {
            self.feed(&target, Input::TimePassed, now);
        }
    }
}

/// An object that a step deletes.
struct Deleted {
    kind: Text,
    namespace: Text,
    name: Text,
}

impl Deleted {
    fn read(entry: &Json, default_namespace: &Text) -> Self {
        let field = |name: &str| {
            entry[name]
                .as_str()
                .filter(|text| !text.is_empty())
                .map(Text::from)
        };
        Self {
            kind: field("kind").unwrap_or_default(),
            namespace: field("namespace").unwrap_or_else(|| default_namespace.clone()),
            name: field("name").unwrap_or_default(),
        }
    }
}

/// A ConfigMap's edit is recorded on the workloads that read it, and on the ConfigMap only if there are none.
fn gets_record(transition: &Transition, bundle: &Bundle<'_>) -> bool {
    let is_unread = |cause| bundle.consumers(cause).next().is_none();
    transition.edited != Edited::NextConfigMap
        && (transition.target.kind.is_workload() || transition.causes.iter().all(is_unread))
}

fn stated_outcome(transition: &Transition, result: OutcomeResult, step: &Step) -> Outcome {
    let mut outcome = Outcome::new(result, step.time);
    if result == OutcomeResult::Failed {
        outcome.symptom = step.symptom;
    }
    if outcome.symptom == Some(Symptom::OutOfMemory) {
        // A history does not name the container, so it is the one that the change touched, or else the first.
        let touched = transition
            .changes
            .iter()
            .find_map(|change| change.container.as_ref());
        let first = transition.after.containers.first().map(|(name, _)| name);
        outcome.memory_limit =
            memory_limit_of(&transition.after, touched.or(first)).map(Into::into);
    }
    outcome
}
