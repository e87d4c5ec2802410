//! A history of changes, played through the same judgement and the same learning as a live cluster's.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{
    api::{Kind, Outcome, OutcomeResult, Record, Symptom, Text},
    change::{Bundle, Inventory, Object, ObjectError, State, Transition, or_default},
    history::{Circumstances, History, Scope, Witness},
    judge::{Assessment, assess},
};

/// How long a change with no stated outcome must stand to have succeeded.
const ROLLBACK_WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub time: Timestamp,
    #[serde(default, deserialize_with = "or_default")]
    pub apply: Vec<Json>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub delete: Vec<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<OutcomeResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symptom: Option<Symptom>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<bool>,
    /// What its author said of it, such as a commit's subject.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "text_or_nothing")]
    pub description: Option<Text>,
}

fn text_or_nothing<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Text>, D::Error> {
    Ok(Json::deserialize(input)?.as_str().map(|text| crate::change::secret::scrub(text).into()))
}

#[derive(Debug, Default)]
pub struct Played {
    pub assessments: Vec<Assessment>,
    pub skipped: Vec<ObjectError>,
    /// The records that the step began.
    pub records: Vec<Arc<Record>>,
}

/// Objects and records, outside any cluster.
#[derive(Debug, Default)]
pub struct World {
    pub inventory: Inventory,
    pub history: History,
}

impl World {
    pub fn store(&mut self, object: Object) {
        match object {
            Object::Namespace(namespace) => {
                self.history.set_scope(&namespace.meta.name, Some(Scope::from(&namespace.meta)));
            }
            Object::Record(record) => self.history.insert(*record),
            object => self.inventory.insert(object),
        }
    }

    pub fn forget(&mut self, kind: &str, namespace: &Text, name: &Text) {
        match kind {
            "Namespace" => {
                self.inventory.remove_namespace(name);
                self.history.set_scope(name, None);
            }
            "DeploymentExperience" => drop(self.history.remove(namespace, name)),
            _ => self.inventory.remove(kind, namespace, name),
        }
    }
}

#[derive(Debug, Default)]
pub struct Replay {
    pub world: World,
    /// For objects that name none.
    pub namespace: Text,
    /// The changes with no stated outcome, oldest first, and the state that each made.
    waiting: VecDeque<(Arc<Record>, Arc<State>)>,
    unstated: std::collections::BTreeSet<Text>,
}

impl Replay {
    pub fn new(world: World, namespace: Text) -> Self {
        Self { world, namespace, ..Self::default() }
    }

    pub fn play(&mut self, step: Step) -> Played {
        let is_dry_run = step.dry_run == Some(true);
        self.settle(step.time);
        let mut played = Played::default();
        let read = |manifest| Object::read(manifest, &self.namespace).map_err(|error| played.skipped.push(error)).ok();
        let objects: Vec<Object> = step.apply.into_iter().filter_map(read).collect();
        let deleted: Vec<[Text; 3]> = step.delete.iter().map(|entry| self.deleted(entry)).collect();

        // A step's own namespaces count for it, and a dry run must leave them as they were.
        let mut scopes = BTreeMap::new();
        for object in &objects {
            if let Object::Namespace(namespace) = object {
                scopes
                    .entry(&namespace.meta.name)
                    .or_insert(self.world.history.scopes().get(&namespace.meta.name).cloned());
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
            it.target.kind == Kind::Deployment || it.causes.iter().all(|it| bundle.consumers(it).next().is_none())
        };
        let transitions: Vec<_> =
            bundle.transitions().into_iter().filter(|it| !it.anticipated && is_workload(it)).collect();
        played.records =
            transitions.iter().filter_map(|it| self.learn(it, step.time, step.outcome, step.symptom)).collect();
        for [kind, namespace, name] in &deleted {
            self.world.forget(kind, namespace, name);
        }
        for object in objects {
            self.world.store(object);
        }
        played
    }

    fn deleted(&self, entry: &Json) -> [Text; 3] {
        let field = |name: &str| entry[name].as_str().filter(|text| !text.is_empty()).map(Text::from);
        [
            field("kind").unwrap_or_default(),
            field("namespace").unwrap_or(self.namespace.clone()),
            field("name").unwrap_or_default(),
        ]
    }

    fn learn(
        &mut self,
        transition: &Transition,
        now: Timestamp,
        result: Option<OutcomeResult>,
        symptom: Option<Symptom>,
    ) -> Option<Arc<Record>> {
        let history = &mut self.world.history;
        let witness = |record: &Record| match record.result() {
            _ if self.unstated.contains(&record.id()) => Witness::Nobody,
            OutcomeResult::Pending => Witness::Pods { ran: false },
            _ => Witness::Given,
        };
        let circumstances =
            Circumstances { now, rollback_window: ROLLBACK_WINDOW, already_failing: false, witness: &witness };
        // A step that only restarts a workload gives the outcome of the edit that its pods pick up.
        let picked_up = |history: &History| {
            let latest = history.latest(&transition.target).filter(|_| transition.replaces_pods && result.is_some());
            latest.filter(|it| it.result() == OutcomeResult::Pending).cloned()
        };
        let record = history.begin(transition, circumstances).or_else(|| picked_up(history))?;
        let Some(result) = result else {
            self.unstated.insert(record.id());
            self.waiting.push_back((record.clone(), transition.after.clone()));
            return Some(record);
        };
        let mut outcome = Outcome::new(result, now);
        if result == OutcomeResult::Failed {
            outcome.symptom = symptom;
            outcome.memory_limit = (symptom == Some(Symptom::OutOfMemory)).then(|| memory_limit(transition)).flatten();
        }
        history.conclude(&record, outcome);
        if result == OutcomeResult::Succeeded {
            history.teach(&record, &transition.after, now, now);
        }
        Some(record)
    }

    /// A change that has stood for the whole window has succeeded.
    pub fn settle(&mut self, now: Timestamp) {
        let history = &mut self.world.history;
        while let Some((record, state)) =
            self.waiting.pop_front_if(|(record, _)| now.duration_since(record.spec.changed_at) > ROLLBACK_WINDOW)
        {
            self.unstated.remove(&record.id());
            if history.get(&record.namespace, &record.name).is_some_and(|it| it.result() == OutcomeResult::Pending) {
                let at = record.spec.changed_at + ROLLBACK_WINDOW;
                history.conclude(&record, Outcome::new(OutcomeResult::Succeeded, at));
                history.teach(&record, &state, record.spec.changed_at, at);
            }
        }
    }
}

/// The limit of the container that the change touched, or else of the first.
fn memory_limit(transition: &Transition) -> Option<Text> {
    let touched = transition.changes.iter().find_map(|change| change.container.as_ref());
    let container = touched.or(transition.after.containers.first().map(|(name, _)| name));
    transition.after.values(&"resources.limits.memory".into(), container).next().map(Text::from)
}
