//! Stored objects and their history, for trying plans on.

mod cases;
mod properties;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde_json::Value as Json;

use super::{GoodState, Requester, RollbackPlan, Sources, copy};
use crate::{
    api::{Kind, OutcomeResult, Record, Symptom, Target},
    change::Snapshot,
    objects::{ConfigMap, Object},
    testing::{Story, object},
};

const PERSON: Requester = Requester::Person {
    allows_old_secrets: false,
};
const WITH_OLD_SECRETS: Requester = Requester::Person {
    allows_old_secrets: true,
};

/// The manifests that the API server has.
#[derive(Clone, Debug, Default, PartialEq)]
struct Stored {
    workload: Json,
    config_maps: BTreeMap<String, Json>,
}

impl Stored {
    fn snapshot(&self, workload: &Json) -> Snapshot {
        let Object::Workload(workload) = object(workload) else {
            panic!("not a workload")
        };
        let read = workload
            .template
            .config_maps()
            .into_iter()
            .filter_map(|name| self.config_maps.get(name.as_str()));
        Snapshot {
            config_maps: read.map(config_map).collect(),
            workload,
        }
    }

    fn template(&self) -> &Json {
        &self.workload["spec"]["template"]
    }
}

fn config_map(manifest: &Json) -> Arc<ConfigMap> {
    Arc::new(serde_json::from_value(manifest.clone()).unwrap())
}

fn name_of(manifest: &Json) -> String {
    manifest["metadata"]["name"].as_str().unwrap().into()
}

/// One Deployment, from a good state on.
struct Scenario {
    story: Story,
    stored: Stored,
    good: Stored,
    /// Oldest first. One that is used again takes a new number, as in Kubernetes.
    revisions: Vec<(u32, Json)>,
    copies: Vec<Json>,
}

impl Scenario {
    fn running(objects: impl IntoIterator<Item = Json>) -> Self {
        let (stored, good, revisions, copies) = Default::default();
        let mut this = Self {
            story: Story::new(),
            stored,
            good,
            revisions,
            copies,
        }
        .apply(objects, Story::ran);
        this.good = this.stored.clone();
        this.keep_copies();
        this
    }

    /// As the operator does when the latest change passes its soak.
    fn keep_copies(&mut self) {
        let good = self.story.world().history.latest(&Self::target()).unwrap();
        for original in self.stored.snapshot(&self.stored.workload).config_maps {
            let name = copy::name(good, &original.meta.name).unwrap();
            self.copies.retain(|copy| name_of(copy) != name);
            self.copies.push(copy::of(
                &self.stored.config_maps[original.meta.name.as_str()],
                &name,
            ));
        }
    }

    /// The change passes its soak, and a person then reports that it failed.
    fn failed_late(self, objects: impl IntoIterator<Item = Json>) -> Self {
        let mut this = self.apply(objects, Story::ran);
        this.keep_copies();
        let mut latest = Record::clone(this.story.history().latest(&Self::target()).unwrap());
        let outcome = &mut latest.spec.outcome;
        (outcome.result, outcome.symptom, outcome.soaked_at) = (
            OutcomeResult::Failed,
            Some(Symptom::Reported),
            outcome.at.map(Box::new),
        );
        this.story.history().insert(latest);
        this
    }

    fn target() -> Target {
        Target::new(Kind::Deployment, "prod", "payments")
    }

    fn failed(self, objects: impl IntoIterator<Item = Json>) -> Self {
        self.apply(objects, |story, objects| {
            story.failed(Symptom::CrashLoop, objects)
        })
    }

    fn pending(self, objects: impl IntoIterator<Item = Json>) -> Self {
        self.apply(objects, Story::pending)
    }

    fn apply(
        mut self,
        objects: impl IntoIterator<Item = Json>,
        tell: impl Fn(Story, Vec<Json>) -> Story,
    ) -> Self {
        let objects: Vec<Json> = objects.into_iter().collect();
        for manifest in objects.iter().cloned() {
            if manifest["kind"] == "ConfigMap" {
                self.stored.config_maps.insert(name_of(&manifest), manifest);
            } else {
                self.stored.workload = manifest;
            }
        }
        let is_current =
            |(_, revision): &(u32, Json)| revision["spec"]["template"] == *self.stored.template();
        let last = self.revisions.last();
        let number = last.map_or(1, |last| last.0 + u32::from(!is_current(last)));
        self.revisions.retain(|revision| !is_current(revision));
        self.revisions.push((number, self.stored.workload.clone()));

        self.story = tell(self.story, objects);
        let mut latest = Record::clone(self.story.history().latest(&Self::target()).unwrap());
        if latest.spec.outcome.at == Some(self.story.now)
            && latest.result() != OutcomeResult::Pending
        {
            latest.spec.rollout.as_mut().unwrap().revision = Some(number);
            self.story.history().insert(latest);
        }
        self
    }

    fn without_copies(mut self) -> Self {
        self.copies.clear();
        self
    }

    fn pruning(mut self, name: &str) -> Self {
        self.stored.config_maps.remove(name);
        self
    }

    fn plan(&self, requester: Requester) -> RollbackPlan {
        let (history, live) = (
            &self.story.world().history,
            self.stored.snapshot(&self.stored.workload),
        );
        let good = history.last_good(&Self::target()).unwrap();
        let good = GoodState::new(good, history.rollouts(&Self::target())).unwrap();
        let revision = |(number, manifest): &(u32, Json)| {
            let mut revision = self.stored.workload.clone();
            revision["spec"]["template"] = manifest["spec"]["template"].clone();
            revision["spec"]["template"]["metadata"]["labels"]["pod-template-hash"] =
                number.to_string().into();
            (*number, self.stored.snapshot(&revision))
        };
        let sources = Sources {
            revisions: self.revisions.iter().rev().map(revision).collect(),
            copies: self.copies.iter().map(config_map).collect(),
        };
        RollbackPlan::new(&live, &good, &sources, requester)
    }

    /// What is stored once the plan's writes are made, whole or not.
    fn after(&self, plan: &RollbackPlan) -> Stored {
        let mut stored = self.stored.clone();
        for write in &plan.config_maps {
            match stored.config_maps.get_mut(write.name().as_str()) {
                Some(manifest) => write.edit(manifest),
                None => {
                    stored
                        .config_maps
                        .insert(write.name().to_string(), write.recreated());
                }
            }
        }
        plan.edit_workload(&mut stored.workload, Timestamp::UNIX_EPOCH);
        stored
    }
}
